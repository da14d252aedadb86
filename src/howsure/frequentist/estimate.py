"""An estimate with its standard error: what every t and z interval is made from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from howsure.core.checks import check_level
from howsure.core.interval import Interval
from howsure.core.types import Floats


@dataclass(frozen=True)
class Estimate:
    """A value, its standard error, and that error's degrees of freedom (infinite for z)."""

    value: float
    se: float
    df: float = np.inf

    @classmethod
    def of_mean(cls, values: Floats, resolution: float) -> Self:
        """The mean of independent values that were rounded to `resolution`."""
        n = len(values)
        variance = mean_variance(values.var(ddof=1), n, resolution)
        return cls(float(values.mean()), float(np.sqrt(variance)), n - 1)

    def __sub__(self, other: Self) -> "Estimate":
        """The difference from an independent estimate, with Welch's degrees of freedom."""
        se = float(np.hypot(self.se, other.se))
        df = satterthwaite(((self.se / se) ** 2, self.df), ((other.se / se) ** 2, other.df))
        return Estimate(self.value - other.value, se, float(df))

    def interval(self, level: float, method: str, *, test: bool = False) -> Interval:
        """The t interval; with `test`, also the two-sided p-value for a true value of zero."""
        margin = special.stdtrit(self.df, (1 + check_level(level)) / 2) * self.se
        p_value = two_sided_p(self.value, self.se, self.df) if test else None
        ends = self.value - margin, self.value + margin
        return Interval(self.value, *ends, level, "confidence", method, p_value)


def mean_variance(variance: float | Floats, n: float | np.ndarray, resolution: float) -> Floats:
    """The variance of a mean of n rounded values with this sample variance."""
    return np.maximum(variance / n, _rounding_variance(variance, n, resolution))


def rounding_error(values: Floats, resolution: float) -> float:
    """The least standard error that a mean of these rounded values can have."""
    variance = values.var(ddof=min(len(values) - 1, 1))
    return float(np.sqrt(_rounding_variance(variance, len(values), resolution)))


def _rounding_variance(variance: float | Floats, n: float | np.ndarray, step: float) -> Floats:
    """What rounding gives a mean. Values that all tie share one error, which n does not shrink.

    The sharing fades as their sum of squares grows past a few squared steps.
    """
    with np.errstate(over="ignore"):
        shared = np.exp(-np.divide(variance * np.maximum(n - 1, 1), step**2 or 1))
    return step**2 / 12 * np.maximum(1 / n, shared)


def satterthwaite(*parts: tuple[float | Floats, float | Floats]) -> Floats:
    """The degrees of freedom of a sum of independent (variance, degrees of freedom) parts."""
    total = sum(variance for variance, _ in parts)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(1, sum(np.divide(variance, total) ** 2 / df for variance, df in parts))


def two_sided_p[T: (float, Floats)](value: T, se: T, df: T) -> T:
    """The t test of a true value of zero."""
    return 2 * special.stdtr(df, -np.abs(value) / se)


def student_inflation(df: Any, level: float) -> Any:
    """The factor on a variance that makes a normal interval as wide as Student's."""
    tail = (1 + level) / 2
    return (special.stdtrit(df, tail) / special.ndtri(tail)) ** 2


def chi_squared_sds(variance: Any, df: Any, level: float) -> Floats:
    """The ends of the χ² interval for each sd, as (lower, upper)."""
    tails = (1 - level) / 2, (1 + level) / 2
    return np.sqrt([variance * df / special.chdtri(df, tail) for tail in tails])
