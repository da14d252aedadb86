"""A user's function as a statistic."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from howsure.core.errors import InputError
from howsure.core.groups import first_rows
from howsure.core.types import Floats, Integers
from howsure.data.alignment import take
from howsure.resampling.scheme import Scheme
from howsure.resampling.statistic import Statistic

# Rounding Exponential(1) weights at random to whole counts adds this much to their variance of 1.
_ROUNDING_VARIANCE = (3 - np.e) / (np.e - 1)
# One set of weights serves a resample for each so many items, and at most so many resamples. Two
# of those have a correlation of about 1 / √n, which adds under 5% to the Monte Carlo variance.
_ITEMS_FOR_A_TURN, _MOST_TURNS = 20, 50


@dataclass(frozen=True, kw_only=True, eq=False)
class Function(Statistic):
    """`function(*shared, output)` for each system's output.

    The bootstrap repeats items. The posterior passes `sample_weight` if the function is
    `weighted`, and otherwise rounds each weight, up or down at random, to a number of repeats.

    With `classes`, which lists the items of each true class, a pseudo-item is a guess: one item's
    truth with the output for another, both from any class alike, however rare. Without them it
    is any item, once more. `floor` is the sd of a system's value, where no resample moves it.

    After `on`, the arrays are in the order in which the function sees them, and `unit` has each
    row's unit.
    """

    python: ClassVar[bool] = True

    function: Callable[..., Any]
    shared: Sequence[Any]
    outputs: Sequence[Any]
    weighted: bool
    classes: Sequence[Integers]
    serial: bool
    floor: float | Floats = 0
    unit: Any = None

    @property
    def merges(self) -> bool:
        return False

    @property
    def rounding_variance(self) -> float:
        return 0 if self.weighted else _ROUNDING_VARIANCE

    def on(self, scheme: Scheme) -> Self:
        # Items are sorted by their truth, which a function that breaks ties by order would see.
        units = len(scheme.copies)
        place = np.arange(units) if self.serial else np.random.default_rng(0).permutation(units)
        order = np.argsort(place[scheme.unit], kind="stable")
        items, unit = scheme.items[order], scheme.unit[order]
        classes = [np.sort(np.argsort(items)[members]) for members in self.classes]
        return replace(
            self,
            scheme=scheme,
            shared=[take(array, items) for array in self.shared],
            outputs=[take(array, items) for array in self.outputs],
            classes=classes,
            unit=unit,
        )

    def estimates(self) -> Floats:
        return np.array([number_from(self.function(*self.shared, y)) for y in self.outputs])

    def draw_prior(
        self, rows: int, strength: float, scale: Floats, order: Integers, rng: np.random.Generator
    ) -> Floats:
        """An offset for rounding, an error for `floor`, then what `_pseudo_items` reads."""
        shape = rows, self.systems, len(self.prior)
        offset = np.broadcast_to(rng.random((rows, 1, 1)), (rows, self.systems, 1))
        error = rng.standard_normal((rows, self.systems, 1))
        weights = super().draw_prior(rows, strength, scale, order, rng)
        if self.classes:
            sizes = np.array([len(members) for members in self.classes])
            picked = rng.integers(len(sizes), size=(2, *shape))
            places = np.cumsum(sizes)[picked] - 1 - rng.integers(sizes[picked])
            truths, outputs = np.concatenate(self.classes)[places]
        else:
            truths = outputs = rng.integers(self.count, size=shape)
        return np.concatenate([offset, error, weights, truths, outputs], axis=-1)

    def reduce(self, weights: Floats, prior: Floats | None) -> Floats:
        return self._values(weights, prior, len(weights))

    def reduce_many(
        self, rows: int, weights: Callable[[slice], Floats], prior: Floats | None, shuffled: bool
    ) -> Floats:
        """Making a resample's rows takes longer than most functions do, so weights are reused.

        Where all items are alike, weights that are moved round by some places are as likely as
        they were, and all but independent of them.
        """
        turns = min(self.count // _ITEMS_FOR_A_TURN, _MOST_TURNS)
        alike = not (self.scheme.clustered or self.scheme.stratum[-1] or self.serial)
        if not (shuffled and alike and turns > 1):
            return super().reduce_many(rows, weights, prior, shuffled)
        return self._values(weights(slice(0, -(-rows // turns))), prior, rows)

    def finish(self, reduced: Floats, prior: Floats | None) -> Floats:
        return reduced if prior is None else reduced + self.floor * prior[..., 1]

    def _values(self, weights: Floats, prior: Floats | None, count: int) -> Floats:
        """So many values, from each row of `weights` in turn."""
        weights = weights[:, self.unit[self._firsts]]
        with warnings.catch_warnings():
            # Whatever the function has to say about the real data, it has said once.
            warnings.simplefilter("ignore")
            if prior is None:
                values = self._resampled(weights.astype(np.intp), count)
            else:
                values = (self._weighted if self.weighted else self._rounded)(weights, prior)
            return np.fromiter(values, float).reshape(count, self.systems)

    def _resampled(self, counts: Integers, count: int) -> Iterator[float]:
        shared, outputs = self._twice if count > len(counts) else (self.shared, self.outputs)
        for rows in self._rows(counts, count):
            arrays = [take(array, rows) for array in shared]
            for output in outputs:
                yield self._call(*arrays, take(output, rows))

    def _weighted(self, weights: Floats, prior: Floats) -> Iterator[float]:
        """The pseudo-items come after the items, and all weights together count as the items do."""
        rows, of_rows = np.arange(self.count), weights.repeat(self._sizes, axis=1)
        extra, truths, guesses = _pseudo_items(prior)
        for draw, (source, shift) in enumerate(self._turns(len(weights), len(prior))):
            for system, output in enumerate(self.outputs):
                at = draw, system
                amounts = np.append(np.roll(of_rows[source], shift), extra[at])
                amounts *= self.count / amounts.sum()
                arrays = [take(array, np.append(rows, truths[at])) for array in self.shared]
                arrays.append(take(output, np.append(rows, guesses[at])))
                yield self._call(*arrays, sample_weight=amounts)

    def _rounded(self, weights: Floats, prior: Floats) -> Iterator[float]:
        """Pseudo-items take the place of their share of the rows, so a total keeps its size."""
        count, offsets = len(prior), prior[:, :1, :1]
        shared, outputs = self._twice if count > len(weights) else (self.shared, self.outputs)
        sources = [source for source, _ in self._turns(len(weights), count)]
        amounts = weights * (weights.shape[1] / weights.sum(axis=1, keepdims=True))
        counts = _whole(amounts, offsets[first_rows(np.array(sources)), 0])

        extra, truths, guesses = _pseudo_items(prior)
        totals = (weights @ self._sizes)[sources, None, None] + extra.sum(axis=-1, keepdims=True)
        repeats = _whole(extra / totals * (counts @ self._sizes)[sources, None, None], offsets)
        replaced = repeats.sum(axis=-1).tolist()
        # An offset's first digits decide the rounding, and its later ones where the rows are taken.
        starts = (offsets.ravel() * 2**48).astype(np.int64).tolist()
        for draw, rows in enumerate(self._rows(counts, count)):
            for system, output in enumerate(outputs):
                truth_rows = output_rows = rows
                if size := replaced[draw][system]:
                    at, start = (draw, system), starts[draw] % len(rows)
                    places = np.arange(start - size, start)
                    truth_rows, output_rows = rows.copy(), rows.copy()
                    truth_rows[places] = truths[at].repeat(repeats[at])
                    output_rows[places] = guesses[at].repeat(repeats[at])
                arrays = [take(array, truth_rows) for array in shared]
                yield self._call(*arrays, take(output, output_rows))

    def _turns(self, sets: int, count: int) -> list[tuple[int, int]]:
        """For each of so many resamples, which set of weights it has and how far that is moved."""
        sources = np.arange(count) * sets // count
        turns = np.arange(count) - sources.searchsorted(sources)
        shifts = turns * (self.count // (turns.max() + 1))
        return list(zip(sources.tolist(), shifts.tolist(), strict=True))

    def _rows(self, counts: Integers, count: int) -> Iterator[Integers]:
        """The rows of so many resamples. Those of a turned one are rows of `_twice`."""
        for source, shift in self._turns(len(counts), count):
            if not shift:
                rows = self._repeated(counts[source])
            yield rows + shift if shift else rows

    def _repeated(self, counts: Integers) -> Integers:
        """The rows of each unit, as often as it counts. A unit's rows stay together, in order."""
        if not self.scheme.clustered:
            return self._firsts.repeat(counts)
        sizes = self._sizes.repeat(counts)
        shifts = self._firsts.repeat(counts) - (np.cumsum(sizes) - sizes)
        return np.arange(sizes.sum()) + shifts.repeat(sizes)

    @cached_property
    def _sizes(self) -> Integers:
        """The number of rows in each unit."""
        return np.diff(self._firsts, append=self.count)

    @cached_property
    def _firsts(self) -> Integers:
        """The row at which each unit starts."""
        return np.flatnonzero(np.diff(self.unit, prepend=-1))

    @cached_property
    def _twice(self) -> tuple[list[Any], list[Any]]:
        """The arrays with their rows twice over, so that a turn needs no remainder."""
        rows = np.tile(np.arange(self.count), 2)
        return [take(x, rows) for x in self.shared], [take(y, rows) for y in self.outputs]

    def _call(self, *arrays: Any, **weights: Floats) -> float:
        try:
            value = self.function(*arrays, **weights)
        except (ValueError, ArithmeticError):
            # This is how a metric says that it is undefined, such as with one class left.
            return np.nan
        return number_from(value)


def _pseudo_items(prior: Floats) -> tuple[Floats, Integers, Integers]:
    """From `Function.draw_prior`, their weights and the rows of their truths and outputs."""
    weights, truths, outputs = np.split(prior[..., 2:], 3, axis=-1)
    return weights, truths.astype(np.intp), outputs.astype(np.intp)


def _whole(amounts: Floats, offset: float | Floats) -> Integers:
    """Systematic rounding along the last axis. With a uniform `offset`, each keeps its mean."""
    totals = np.floor(amounts.cumsum(axis=-1) + offset).astype(np.intp)
    return np.diff(totals, prepend=0)


def number_from(value: Any) -> float:
    """A function's value, or the `statistic` of what a function of SciPy's returns."""
    if isinstance(value := getattr(value, "statistic", value), float):
        return value
    try:
        return float(np.asarray(value, dtype=float).item())
    except (TypeError, ValueError):
        raise InputError(
            f"The function must return one number, but gave {str(value)[:60]!r}. "
            "Wrap it in one that picks or averages."
        ) from None
