"""A user's function as a statistic."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from howsure.core.errors import InputError
from howsure.core.types import Floats, Integers
from howsure.data.alignment import take
from howsure.resampling.scheme import Scheme
from howsure.resampling.statistic import Statistic

# Rounding Exponential(1) weights at random to whole counts adds this much to their variance of 1.
ROUNDING_VARIANCE = (3 - np.e) / (np.e - 1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Function(Statistic):
    """`function(*shared, output)` for each system's output.

    The bootstrap repeats items. The posterior passes `sample_weight` if the function is
    `weighted`, and otherwise rounds each weight, up or down at random, to a number of repeats.

    A pseudo-item is a guess: one item's truth with the output for another. `classes` lists the
    items of each true class, and both are drawn from any class alike, however rare.
    """

    function: Callable[..., Any]
    shared: Sequence[Any]
    outputs: Sequence[Any]
    weighted: bool
    classes: Sequence[Integers]
    serial: bool
    items: Any = None
    unit: Any = None

    @property
    def merges(self) -> bool:
        return False

    def on(self, scheme: Scheme) -> Self:
        # Items are sorted by their truth, which a function that breaks ties by order would see.
        units = len(scheme.copies)
        place = np.arange(units) if self.serial else np.random.default_rng(0).permutation(units)
        order = np.argsort(place[scheme.unit], kind="stable")
        classes = [m[np.argsort(np.argsort(scheme.items)[m])] for m in self.classes]
        items, unit = scheme.items[order], scheme.unit[order]
        return replace(self, scheme=scheme, items=items, unit=unit, classes=classes)

    def estimates(self) -> Floats:
        return np.array([number_from(self.function(*self.shared, y)) for y in self.outputs])

    def draw_prior(
        self, rows: int, strength: float, scale: float, order: Integers, rng: np.random.Generator
    ) -> Floats:
        """A number for rounding, then each guess's weight, true item and guessed item."""
        shape = rows, self.systems, len(self.prior)
        parts = [np.broadcast_to(rng.random((rows, 1, 1)), (rows, self.systems, 1))]
        if self.classes:
            sizes = np.array([len(members) for members in self.classes])
            picked = rng.integers(len(sizes), size=(2, *shape))
            places = np.cumsum(sizes)[picked] - 1 - rng.integers(sizes[picked])
            weights = super().draw_prior(rows, strength, scale, order, rng)
            parts += [weights, *np.concatenate(self.classes)[places]]
        return np.concatenate(parts, axis=-1)

    def reduce(self, weights: Floats, prior: Floats | None) -> Floats:
        values = np.empty((len(weights), self.systems))
        with warnings.catch_warnings():
            # Whatever the function has to say about the real data, it has said once.
            warnings.simplefilter("ignore")
            if prior is None:
                for row, counts in enumerate(weights.astype(np.intp)):
                    items = self._repeated(counts)
                    shared = [take(array, items) for array in self.shared]
                    values[row] = [self._call(*shared, take(y, items)) for y in self.outputs]
            else:
                for system, output in enumerate(self.outputs):
                    values[:, system] = list(self._draws(output, weights, prior[:, system]))
        return values

    def _draws(self, output: Any, weights: Floats, prior: Floats) -> Iterator[float]:
        units, (extra, *picked) = weights.shape[1], np.split(prior[:, 1:], 3, axis=1)
        true, guessed = np.array(picked, np.intp)
        scales = units / (weights.sum(axis=1) + extra.sum(axis=1) * units / len(self.items))
        order = self.unit if self.weighted else self.unit[self._firsts]
        amounts = np.hstack([weights[:, order], extra]) * scales[:, None]
        if not self.weighted:
            counts = np.diff(np.floor(amounts.cumsum(axis=1) + prior[:, :1]), prepend=0)
            own, repeats = np.split(counts.astype(np.intp), [units], axis=1)
            own = own[:, np.argsort(order)]
        for row, amount in enumerate(amounts):
            truths = outputs = self.items if self.weighted else self._repeated(own[row])
            if extra.size:
                times = 1 if self.weighted else repeats[row]
                truths = np.concatenate([truths, true[row].repeat(times)])
                outputs = np.concatenate([outputs, guessed[row].repeat(times)])
            arrays = [take(array, truths) for array in self.shared]
            options = {"sample_weight": amount} if self.weighted else {}
            yield self._call(*arrays, take(output, outputs), **options)

    def _repeated(self, counts: Integers) -> Integers:
        """The items of each unit, as often as it counts. A unit's items stay together, in order."""
        if not self.scheme.clustered:
            return self.items.repeat(counts[self.unit])
        firsts = self._firsts
        repeats = counts[self.unit[firsts]]
        sizes = np.diff(firsts, append=len(self.items)).repeat(repeats)
        shifts = firsts.repeat(repeats) - (np.cumsum(sizes) - sizes)
        return self.items[np.arange(sizes.sum()) + shifts.repeat(sizes)]

    @property
    def _firsts(self) -> Any:
        """Where each unit starts."""
        if not self.scheme.clustered:
            return slice(None)
        return np.flatnonzero(np.diff(self.unit, prepend=-1))

    def _call(self, *arrays: Any, **weights: Floats) -> float:
        try:
            value = self.function(*arrays, **weights)
        except (ValueError, ArithmeticError):
            # This is how a metric says that it is undefined, such as with one class left.
            return np.nan
        return number_from(value)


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
