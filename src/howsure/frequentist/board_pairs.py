"""Tests and intervals for all pairs of models, from right and wrong answers or published scores."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from howsure.core.interval import Interval
from howsure.core.types import Floats, Integers
from howsure.frequentist.estimate import Estimate, satterthwaite, two_sided_p
from howsure.frequentist.pairs import AdjustedPairs
from howsure.frequentist.proportions import (
    bonett_price,
    difference_of_intervals,
    newcombe,
    sign_test,
    wilson_for_size,
)


@dataclass(frozen=True, eq=False)
class OutcomePairs(AdjustedPairs):
    """One answer from every model to every item: McNemar's exact test, and Bonett-Price.

    Attributes
    ----------
    only : array
        The number of items that the row's model got right and the column's did not.
    reach : float
        What a right answer scores above a wrong one.
    """

    values: Floats
    only: np.ndarray
    items: int
    reach: float
    adjust: str

    def alone(self, a: int, b: int, level: float) -> Interval:
        interval = bonett_price(self.only[a, b], self.only[b, a], self.items, level=level)
        return interval.rescaled((0, self.reach))

    def _p_values(self, a: Integers, b: Integers) -> Floats:
        return sign_test(self.only[a, b], self.only[b, a])


@dataclass(frozen=True, eq=False)
class PublishedPairs(AdjustedPairs):
    """Independent scores: Newcombe's interval for shares of `items`, and otherwise Welch's.

    Unlike `Pairs`, it holds no matrix, as a published table may have thousands of models.
    """

    values: Floats
    variance: Floats
    df: Floats
    items: Floats | None
    reach: float
    adjust: str

    def alone(self, a: int, b: int, level: float) -> Interval:
        if self.items is None:
            gap = Estimate(*map(float, self._gaps(a, b)))
            return gap.interval(level, "welch" if np.isfinite(gap.df) else "z", test=True)
        share, size = self.values[[a, b]] / self.reach, self.items[[a, b]]
        counts = np.column_stack([share * size, size]).ravel()
        if np.allclose(counts, counts.round(), rtol=0, atol=1e-6):
            return newcombe(*counts.round().astype(int), level=level).rescaled((0, self.reach))
        sides = (wilson_for_size(*side, level, "") for side in zip(share, size, strict=True))
        p_value = self._p_values(np.array([a]), np.array([b]))[0]
        return replace(difference_of_intervals(*sides), p_value=p_value).rescaled((0, self.reach))

    def _p_values(self, a: Integers, b: Integers) -> Floats:
        if self.items is None:
            return two_sided_p(*self._gaps(a, b))
        # With Yates's correction this is close to Fisher's test, and quick for a million pairs.
        share, items = self.values / self.reach, self.items
        pooled = (share[a] * items[a] + share[b] * items[b]) / (items[a] + items[b])
        inverse = 1 / items[a] + 1 / items[b]
        gap = np.maximum(np.abs(share[a] - share[b]) - inverse / 2, 0)
        return 2 * special.ndtr(-gap / np.sqrt(np.maximum(pooled * (1 - pooled) * inverse, 1e-300)))

    def _gaps(self, a: Integers | int, b: Integers | int) -> tuple[Floats, Floats, Floats]:
        """The differences a - b, with their standard errors and degrees of freedom."""
        first, second = self.variance[a], self.variance[b]
        df = satterthwaite((first, self.df[a]), (second, self.df[b]))
        return self.values[a] - self.values[b], np.sqrt(first + second), df
