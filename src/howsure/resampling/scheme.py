"""What is resampled, and the three kinds of weight on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from types import ModuleType
from typing import Self

import numpy as np

from howsure.core.groups import first_rows
from howsure.core.interrupts import holding_ctrl_c
from howsure.core.types import Floats, Integers
from howsure.resampling import loops
from howsure.resampling.pooled import FEWEST_UNITS, ROWS, gamma_quantiles

type Columns = Sequence[np.ndarray] | np.ndarray

# With more units than this, the jackknife leaves out a group of them at a time.
JACKKNIFE_GROUPS = 1000
# From this many weights in all, Numba saves more time than it takes to load.
COMPILED_FROM = 40_000_000
# One draw for several identical units costs about as much as this many for single ones.
_MERGED_COST = 16


@dataclass(frozen=True, eq=False)
class Scheme:
    """The units that are resampled: items, clusters of items, or sets of identical items.

    Attributes
    ----------
    items : array
        The items that a statistic must hold. Of identical ones, one stands for all.
    unit : array
        The unit of each of those.
    copies : array
        How many interchangeable items each unit stands for; all 1 unless items are merged.
    stratum : array
        Each unit's stratum, in rising order.
    large : bool
        Whether to use the compiled loops.
    """

    items: Integers
    unit: Integers
    copies: Integers
    stratum: Integers
    large: bool = False

    @classmethod
    def as_given(cls, count: int) -> Self:
        """Each item as its own unit, in the order given."""
        items = np.arange(count)
        return cls(items, items, np.ones(count, np.intp), np.zeros(count, np.intp))

    @classmethod
    def of(
        cls,
        kinds: Integers,
        clusters: Integers | None = None,
        strata: Integers | None = None,
        *,
        merge: bool = False,
        serial: bool = False,
    ) -> Self:
        """Put units in an order that depends on what they hold, and not on rows or labels.

        `kinds` numbers the distinct items, as `kinds_of` does. With `merge`, identical items
        become one unit where that saves time. With `serial`, the given order stays.
        """
        count = len(kinds)
        strata = np.zeros(count, np.intp) if strata is None else _by_content(strata, kinds)
        ones = np.ones(count, np.intp)
        if clusters is not None:
            units = kinds_of([strata, clusters if serial else _by_content(clusters, kinds)])
            items = np.lexsort((ones if serial else kinds, units))
            first = first_rows(units)
            return cls(items, units[items], ones[: len(first)], strata[first])
        cells = strata * (kinds.max() + 1) + kinds
        items = np.argsort(cells)
        first = np.flatnonzero(np.diff(cells[items], prepend=-1))
        if merge and len(first) * _MERGED_COST <= count:
            items, ones = items[first], np.diff(first, append=count)
        return cls(items, np.arange(len(items)), ones, strata[items])

    def sized_for(self, resamples: int) -> Self:
        """The same scheme, with the loops that suit so many sets of weights."""
        if large := resamples * len(self.items) >= COMPILED_FROM:
            # Here, as only the main thread can hold Ctrl-C.
            _compiled()
        return replace(self, large=large)

    @property
    def loops(self) -> ModuleType:
        """The module of inner loops."""
        return _compiled() if self.large else loops

    @cached_property
    def merged(self) -> bool:
        """Whether a unit may stand for several items."""
        return bool(self.copies.max() > 1)

    @property
    def cost(self) -> int:
        """The work of one set of weights, in single items."""
        return len(self.items) * (_MERGED_COST if self.merged else 1)

    @cached_property
    def clustered(self) -> bool:
        """Whether a unit may hold several different items."""
        return len(self.items) > len(self.copies)

    @property
    def pools(self) -> bool:
        """Whether the units are many and alike enough for `pooled` weights."""
        return len(self.copies) >= FEWEST_UNITS and not self.merged and not self.stratum[-1]

    @cached_property
    def stratum_sizes(self) -> Integers:
        """The number of independent units in each stratum."""
        return np.add.reduceat(self.copies, self._edges[:-1])

    @cached_property
    def _edges(self) -> Integers:
        return np.searchsorted(self.stratum, np.arange(self.stratum[-1] + 2))

    def counts(self, rows: int, rng: np.random.Generator) -> Floats:
        """The bootstrap's weights: how often each unit is drawn, within its stratum."""
        if self.merged:
            parts = np.split(self.copies, self._edges[1:-1])
            counts = [resampled_copies(part, rows, rng) for part in parts]
            return np.hstack(counts, dtype=float)
        return self.loops.tally(self._bits(rows, np.uint32, rng), *self._ranges)

    def dirichlet(
        self, rows: int, rng: np.random.Generator, concentration: float | Floats = 1
    ) -> Floats:
        """The Bayesian bootstrap's weights, before they are divided by their sum.

        An item's is Gamma(`concentration`), which is one number or one for each row.
        """
        if self.merged or np.ndim(concentration):
            shapes = np.multiply.outer(concentration, self.copies)
            weights = rng.standard_gamma(shapes, (rows, len(self.copies)))
        else:
            places = self._bits(rows, np.uint16, rng)
            places &= ROWS - 1
            weights = self.loops.look_up(places, gamma_quantiles(float(concentration)))
        if len(sizes := self.stratum_sizes) > 1:
            # The strata keep their shares, while the total varies as it does without them.
            totals = np.add.reduceat(weights, self._edges[:-1], axis=1)
            scales = sizes / totals * (totals.sum(axis=1, keepdims=True) / sizes.sum())
            weights *= scales.take(self.stratum, axis=1)
        return weights

    @cached_property
    def left_out(self) -> tuple[list[Integers], Integers]:
        """The jackknife's groups of units, each within a stratum, and how often each occurs."""
        if len(self.copies) <= JACKKNIFE_GROUPS:
            return list(np.arange(len(self.copies))[:, None]), self.copies
        units = np.repeat(np.arange(len(self.copies)), self.copies)
        # Units are sorted, and groups must be random. Their seed is no part of the answer.
        shuffle = np.random.default_rng(0).permutation
        groups = []
        for part in np.split(units, np.cumsum(self.stratum_sizes)[:-1]):
            share = round(JACKKNIFE_GROUPS * len(part) / len(units))
            groups += np.array_split(shuffle(part), min(max(share, 2), len(part)))
        return groups, np.ones(len(groups), np.intp)

    def without(self, start: int, rows: int) -> Floats:
        """The jackknife's weights, for so many groups from `start` on."""
        weights = np.tile(self.copies.astype(float), (rows, 1))
        groups = self.left_out[0][start : start + rows]
        places = np.arange(rows).repeat(list(map(len, groups))), np.concatenate(groups)
        np.subtract.at(weights, places, 1)
        return weights

    @cached_property
    def _ranges(self) -> tuple[np.ndarray, np.ndarray]:
        starts, sizes = self._edges[self.stratum], self.stratum_sizes[self.stratum]
        return starts.astype(np.uint64), sizes.astype(np.uint64)

    def _bits(self, rows: int, kind: type, rng: np.random.Generator) -> np.ndarray:
        count = rows * len(self.copies)
        words = self.loops.random_words(rng, -(-count * np.dtype(kind).itemsize // 8))
        return words.view(kind)[:count].reshape(rows, -1)


def kinds_of(columns: Columns) -> Integers:
    """Number the distinct rows of these columns, in sorted order."""
    order = np.lexsort(columns[::-1])
    changes = np.zeros(len(order), bool)
    for column in columns:
        values = column[order]
        changes[1:] |= values[1:] != values[:-1]
    kinds = np.empty(len(order), np.intp)
    kinds[order] = np.cumsum(changes)
    return kinds


def _by_content(groups: Integers, kinds: Integers) -> Integers:
    """Renumber groups by a fingerprint of the items in them."""
    marks = np.random.default_rng(0).bit_generator.random_raw(kinds.max() + 1)
    fingerprints = np.zeros(groups.max() + 1, np.uint64)
    np.add.at(fingerprints, groups, marks[kinds])
    return np.argsort(np.argsort(fingerprints))[groups]


@cache
def _compiled() -> ModuleType:
    with holding_ctrl_c():
        from howsure.resampling import compiled

        # Numba loads its registries on the first call.
        compiled.random_words(np.random.default_rng(0), 1)
    return compiled


def resampled_copies(copies: Integers, rows: int, rng: np.random.Generator) -> Integers:
    """Multinomial counts for units with so many copies each, with the same total in each row."""
    total, units = int(copies.sum()), len(copies)
    if units < 20 or total > min(3 * units, 500) ** 2:
        return rng.multinomial(total, copies / total, rows)
    # Poisson counts are multinomial given their sum, and quicker to draw. Aim a little short, draw
    # again where they overshoot, and top each row up with single items: exactly a multinomial.
    rates = copies * (1 - 1.3 / np.sqrt(total))
    counts = rng.poisson(rates, (rows, units))
    while (over := np.flatnonzero((short := total - counts.sum(axis=1)) < 0)).size:
        counts[over] = rng.poisson(rates, (len(over), units))
    extra = np.repeat(np.arange(units), copies)[rng.integers(total, size=short.sum())]
    extra += np.repeat(np.arange(rows) * units, short)
    return counts + np.bincount(extra, minlength=counts.size).reshape(counts.shape)
