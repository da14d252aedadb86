"""Frequentist tests and intervals for every pair of models, adjusted for their number."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from howsure.analyses.leaderboard.standings import Standings
from howsure.core.interval import Interval
from howsure.core.types import Floats, Integers
from howsure.frequentist.estimate import two_sided_p
from howsure.frequentist.pairs import AdjustedPairs
from howsure.frequentist.proportions import (
    bonett_price,
    difference_of_intervals,
    newcombe,
    wilson_for_size,
)


@dataclass(frozen=True, eq=False)
class ModelPairs(AdjustedPairs):
    """The comparisons that `compare` would make, for all pairs at once.

    `only` is given for one right or wrong answer from every model to every item: the number of
    items that the row's model got right and the column's did not.
    """

    standings: Standings
    adjust: str
    only: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.standings)

    def intervals(self, a: int, b: int, level: float) -> list[Interval]:
        """For a - b: the interval for this pair alone, then any that allows for all pairs."""
        return self.both(a, b, level, lambda at: self.alone(a, b, at))

    @property
    def _independent_counts(self) -> bool:
        return self.standings.counted and self.standings.correlation is None

    def _p_values(self, a: Integers, b: Integers) -> Floats:
        standings = self.standings
        if self.only is not None:
            first, second = self.only[a, b], self.only[b, a]
            return np.minimum(2 * special.bdtr(np.minimum(first, second), first + second, 0.5), 1)
        if not self._independent_counts:
            return two_sided_p(*standings.gaps(a, b))
        # With Yates's correction this is close to Fisher's test, and quick for a million pairs.
        assert standings.items is not None
        share, items = standings.estimate / standings.scale.bounds[1], standings.items
        pooled = (share[a] * items[a] + share[b] * items[b]) / (items[a] + items[b])
        inverse = 1 / items[a] + 1 / items[b]
        gap = np.maximum(np.abs(share[a] - share[b]) - inverse / 2, 0)
        return 2 * special.ndtr(-gap / np.sqrt(np.maximum(pooled * (1 - pooled) * inverse, 1e-300)))

    def alone(self, a: int, b: int, level: float) -> Interval:
        """The interval for a - b, with no allowance for other pairs."""
        standings, items = self.standings, self.standings.items
        reach = standings.scale.bounds[1] - standings.scale.bounds[0]
        if self.only is not None and items is not None:
            return bonett_price(self.only[a, b], self.only[b, a], round(items[a]), level=level)
        if not self._independent_counts or items is None:
            method = "welch" if standings.correlation is None else "paired-t"
            method = standings.method if standings.method in ("cluster-robust", "z") else method
            return standings.gap(a, b).interval(level, method, test=True).within((-reach, reach))
        share, size = standings.estimate[[a, b]] / reach, items[[a, b]]
        counts = np.column_stack([share * size, size]).ravel()
        if np.allclose(counts, counts.round(), rtol=0, atol=1e-6):
            found = newcombe(*counts.round().astype(int), level=level)
        else:
            sides = (wilson_for_size(*side, level, "") for side in zip(share, size, strict=True))
            p_value = self._p_values(np.array([a]), np.array([b]))[0]
            found = replace(difference_of_intervals(*sides), p_value=p_value)
        ends = {name: reach * getattr(found, name) for name in ("estimate", "lower", "upper")}
        return replace(found, **ends)
