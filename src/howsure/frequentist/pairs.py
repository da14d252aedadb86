"""Tests and intervals for every difference among several estimates."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.numerics import difference_variances
from howsure.core.types import Floats, Integers
from howsure.frequentist.estimate import Estimate, satterthwaite, two_sided_p
from howsure.frequentist.multiplicity import adjust_p_values, level_of_each


class AdjustedPairs(ABC):
    """Tests and intervals for all pairs of some labels, adjusted by the method named `adjust`."""

    # The plain estimates, in which NaN marks one that is unknown.
    values: Floats
    adjust: str

    def __len__(self) -> int:
        return len(self.values)

    @abstractmethod
    def alone(self, a: int, b: int, level: float) -> Interval | None:
        """The interval and test for a - b, with no allowance for other pairs."""

    @abstractmethod
    def _p_values(self, a: Integers, b: Integers) -> Floats:
        """The unadjusted tests of these pairs."""

    @property
    def _family(self) -> tuple[Integers, Integers]:
        """The pairs that are tested: all, or those with the `baseline` of a type that has one."""
        a, b = np.triu_indices(len(self), 1)
        if (baseline := getattr(self, "baseline", None)) is None:
            return a, b
        made = (a == baseline) | (b == baseline)
        return a[made], b[made]

    @cached_property
    def adjusted(self) -> Floats:
        """The adjusted p-values, as a symmetric matrix with 1 on its diagonal."""
        a, b = self._family
        matrix = np.ones((len(self), len(self)))
        matrix[a, b] = matrix[b, a] = adjust_p_values(self._p_values(a, b), method=self.adjust)
        return matrix

    def significant(self, level: float) -> np.ndarray:
        """A symmetric matrix that is True where the adjusted test separates two labels."""
        return self.adjusted <= 1 - level

    def intervals(self, a: int, b: int, level: float) -> list[Interval]:
        """For a - b: the recommended interval, and then any that allows for all pairs."""
        if (alone := self.alone(a, b, level)) is None:
            return []
        if len(self) == 2:
            return [alone]
        family = self.adjusted[self._family]
        together = self.alone(a, b, level_of_each(family, self.adjust, level)) or alone
        p_value = max(self.adjusted[a, b], alone.p_value or 0)
        return [alone, replace(together, level=level, method=SIMULTANEOUS, p_value=p_value)]


@dataclass(frozen=True, eq=False)
class Pairs(AdjustedPairs):
    """Estimates, and each difference's variance and degrees of freedom; NaN where it has none."""

    values: Floats
    variance: Floats
    df: Floats
    method: str = "t"
    adjust: str = "holm"
    baseline: int | None = None

    @classmethod
    def of(
        cls,
        values: Floats,
        covariance: Floats,
        df: Floats,
        method: str = "t",
        adjust: str = "holm",
        *,
        independent: bool = False,
    ) -> Self:
        """From estimates with their covariance, and the degrees of freedom of each one's variance.

        A difference of `independent` estimates has Welch's degrees of freedom. Otherwise their
        errors come from the same few clusters, and it has the smaller of the two.
        """
        own = np.diag(covariance)
        if independent:
            pair_df = satterthwaite((own[:, None], df[:, None]), (own, df))
        else:
            pair_df = np.minimum(df[:, None], df)
        variance = np.maximum(difference_variances(covariance), 1e-300)
        return cls(values, variance, pair_df, method, adjust)

    def take(self, places: Integers) -> Self:
        """With the labels in another order."""
        cells = np.ix_(places, places)
        return replace(
            self, values=self.values[places], variance=self.variance[cells], df=self.df[cells]
        )

    def gap(self, a: int, b: int) -> Estimate:
        """The estimate of a - b."""
        se = float(np.sqrt(self.variance[a, b]))
        return Estimate(self.values[a] - self.values[b], se, self.df[a, b])

    def alone(self, a: int, b: int, level: float) -> Interval | None:
        if np.isnan(self.variance[a, b]):
            return None
        return self.gap(a, b).interval(level, self.method, test=True)

    def _p_values(self, a: Integers, b: Integers) -> Floats:
        gaps, errors = self.values[a] - self.values[b], np.sqrt(self.variance[a, b])
        return np.nan_to_num(two_sided_p(gaps, errors, self.df[a, b]), nan=1)


def level_for_pairs(level: float, models: int) -> float:
    """The level of each comparison, for all among the models to hold together (Bonferroni)."""
    return 1 - (1 - level) / max(models * (models - 1) // 2, 1)
