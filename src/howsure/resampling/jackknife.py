"""The jackknife: how much a statistic changes without each unit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.core.types import Floats, Integers

# Values this close, for their size, differ only by rounding in floating point.
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Jackknife:
    """The influence of each unit, or group of units, on each system's value.

    Attributes
    ----------
    influence : array
        Shaped (unit, system). For a mean, a value's distance from it, over n.
    copies : array
        How many units have each row.
    stratum_sizes : array
        The number of units in each one's stratum.
    """

    influence: Floats
    copies: Integers
    stratum_sizes: Floats

    @classmethod
    def of(cls, values: Floats, copies: Integers, strata: Integers) -> Self:
        """From the values without each unit. One that is undefined counts as no influence."""
        defined = np.isfinite(values)
        weights, values = copies[:, None] * defined, np.where(defined, values, 0)
        first = np.flatnonzero(np.diff(strata, prepend=-1))
        totals = np.maximum(np.add.reduceat(weights, first), 1)
        gaps = (np.add.reduceat(weights * values, first) / totals)[strata] - values
        real = defined & (np.abs(gaps) > ROUNDING * np.abs(values))
        sizes = np.bincount(strata, copies)[strata]
        return cls(gaps * real * (1 - 1 / sizes)[:, None], copies, sizes)

    @property
    def variances(self) -> Floats:
        """Each system's sampling variance."""
        return self.variance(self.influence)

    def variance(self, influence: Floats) -> Floats:
        """The sampling variance of what has this influence, such as a difference of two columns."""
        sizes = self.stratum_sizes
        return (self.copies * sizes / np.maximum(sizes - 1, 1)) @ influence**2

    def moment(self, influence: Floats, order: int) -> float:
        """The sum of one column's powers, scaled so that its squares sum to 1."""
        if not (largest := np.abs(influence).max()):
            return 0.0
        scaled = influence / largest
        return float(self.copies @ scaled**order / (self.copies @ scaled**2) ** (order / 2))
