"""Tests and intervals for every difference among several estimates."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.types import UNBOUNDED, Bounds, Floats, Integers
from howsure.frequentist.estimate import Estimate, satterthwaite, two_sided_p
from howsure.frequentist.multiplicity import adjust_p_values, level_of_each


class AdjustedPairs(ABC):
    """Tests and intervals for all pairs of some labels, adjusted by the method named `adjust`."""

    adjust: str

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _p_values(self, a: Integers, b: Integers) -> Floats:
        """The unadjusted tests of these pairs."""

    @cached_property
    def adjusted(self) -> Floats:
        """The adjusted p-values, as a symmetric matrix with 1 on its diagonal."""
        a, b = np.triu_indices(len(self), 1)
        matrix = np.ones((len(self), len(self)))
        matrix[a, b] = matrix[b, a] = adjust_p_values(self._p_values(a, b), method=self.adjust)
        return matrix

    def significant(self, level: float) -> np.ndarray:
        """A symmetric matrix that is True where the adjusted test separates two labels."""
        return self.adjusted <= 1 - level

    def both(
        self, a: int, b: int, level: float, interval: Callable[[float], Interval]
    ) -> list[Interval]:
        """A pair's `interval` at this level, then any that allows for all pairs."""
        alone = interval(level)
        if len(self) == 2:
            return [alone]
        family = self.adjusted[np.triu_indices(len(self), 1)]
        together = interval(level_of_each(family, self.adjust, level))
        p_value = max(self.adjusted[a, b], alone.p_value or 0)
        return [alone, replace(together, level=level, method=SIMULTANEOUS, p_value=p_value)]


@dataclass(frozen=True, eq=False)
class Pairs(AdjustedPairs):
    """Estimates, and each difference's variance and degrees of freedom; NaN where it has none."""

    values: Floats
    variance: Floats
    df: Floats
    adjust: str = "holm"

    def __len__(self) -> int:
        return len(self.values)

    def difference(
        self, a: int, b: int, level: float, method: str, bounds: Bounds = UNBOUNDED
    ) -> dict[str, list[Interval]]:
        """`Quantity.confidence` for a - b."""
        if np.isnan(self.variance[a, b]):
            return {}
        gap = Estimate(self.values[a] - self.values[b], np.sqrt(self.variance[a, b]), self.df[a, b])
        found = self.both(a, b, level, lambda at: gap.interval(at, method, test=True))
        return {interval.method: [interval.within(bounds)] for interval in found}

    def _p_values(self, a: Integers, b: Integers) -> Floats:
        gaps, errors = self.values[a] - self.values[b], np.sqrt(self.variance[a, b])
        return np.nan_to_num(two_sided_p(gaps, errors, self.df[a, b]), nan=1)


@dataclass(frozen=True, eq=False)
class JointEstimates:
    """Estimates with their covariance, and the degrees of freedom of each one's variance.

    A difference of `independent` estimates has Welch's degrees of freedom. Otherwise their errors
    come from the same few clusters, and it has the smaller of the two.
    """

    values: Floats
    covariance: Floats
    df: Floats
    independent: bool = False

    def intervals(self, level: float, method: str) -> list[Interval]:
        """The t interval of each estimate."""
        rows = zip(self.values, np.sqrt(np.diag(self.covariance)), self.df, strict=True)
        return [Estimate(*row).interval(level, method) for row in rows]

    @cached_property
    def pairs(self) -> Pairs:
        """Their differences."""
        own = np.diag(self.covariance)
        if self.independent:
            df = satterthwaite((own[:, None], self.df[:, None]), (own, self.df))
        else:
            df = np.minimum(self.df[:, None], self.df)
        return Pairs(self.values, np.maximum(own[:, None] + own - 2 * self.covariance, 1e-300), df)
