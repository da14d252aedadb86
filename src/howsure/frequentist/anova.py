"""Variance components from mean squares, with confidence intervals that allow for kurtosis.

A sample variance's own variance is 2 / df + kurtosis / n, in units of its square (Scheffé 1959,
section 10.2). Normal theory has only the first term, and can cover under 70% however large the
sample. Here the second term is a log-normal factor on the variance, whose log has the sd `spread`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from howsure.core.groups import crossed
from howsure.core.interval import Interval
from howsure.core.types import Floats, Integers
from howsure.frequentist.estimate import Estimate

# A sample that misses the tails shows neither their variance nor their kurtosis. So the estimate
# starts from this excess kurtosis, which is worth this many values.
_PRIOR_KURTOSIS, _PRIOR_VALUES = 3.0, 20.0


@dataclass(frozen=True)
class MeanSquares:
    """Independent mean squares, whose expectations are `expected` @ the sources' variances.

    `floor` is the variance of the scores' rounding, as it shows in each mean square.
    """

    sources: tuple[str, ...]
    squares: Floats
    df: Floats
    expected: Floats
    floor: Floats

    @cached_property
    def estimator(self) -> Floats:
        """What turns the squares into variances: ANOVA, or else weighted least squares."""
        fitted = np.maximum(self.squares, self.floor)
        fitted = np.full(len(fitted), fitted.mean())
        for _ in range(1 if len(fitted) == len(self.sources) else 12):
            weights = np.sqrt(self.df) / fitted
            weighted = self.expected * weights[:, None]
            sizes = np.linalg.norm(weighted, axis=0)
            estimator = np.linalg.pinv(weighted / sizes) / sizes[:, None] * weights
            variances = np.maximum(estimator @ self.squares, 0)
            fitted = np.sqrt(fitted * (self.expected @ variances + self.floor))
        return estimator

    @property
    def variances(self) -> Floats:
        """The ANOVA estimates, with negative ones set to zero."""
        return np.maximum(self.estimator @ self.squares, 0)

    @property
    def expectations(self) -> Floats:
        """Of the squares, under the estimated variances."""
        return self.expected @ self.variances + self.floor

    @property
    def unit(self) -> float:
        """The sd of one score."""
        return float(np.sqrt(max(self.variances.sum(), self.floor.max())))

    @property
    def detectable(self) -> Floats:
        """The sd at which each source rivals everything else in the squares that hold it."""
        without_own = self.variances[:, None] * (1 - np.eye(len(self.sources)))
        others = self.expected @ without_own + self.floor[:, None]
        precision = self.df @ (self.expected / others) / (self.df @ (self.expected > 1e-9))
        return np.minimum(precision**-0.5, self.unit)

    def sd_intervals(self, level: float) -> list[Interval | None]:
        """Modified large-sample intervals (Graybill and Wang 1980; Ting and others 1990).

        Each variance is a difference of two sums of squares, and each sum counts as one χ².
        """
        tail, intervals = (1 - level) / 2, list[Interval | None]()
        for i, row in enumerate(self.estimator):
            (plus, m), (minus, n) = (self._sum(np.maximum(side, 0)) for side in (row, -row))
            g1, g2 = 1 - np.array([m, n]) / special.chdtri([m, n], tail)
            h1, h2 = np.array([m, n]) / special.chdtri([m, n], 1 - tail) - 1
            high, low = special.fdtri(m, n, [1 - tail, tail])
            g12 = ((high - 1) ** 2 - (g1 * high) ** 2 - h2**2) / high
            h12 = ((1 - low) ** 2 - (h1 * low) ** 2 - g2**2) / low
            below = (g1 * plus) ** 2 + (h2 * minus) ** 2 + g12 * plus * minus
            above = (h1 * plus) ** 2 + (g2 * minus) ** 2 + h12 * plus * minus
            ends = plus - minus + np.array([-1, 1]) * np.sqrt(np.maximum([below, above], 0))
            # By chance the whole interval can be negative. It then ends where that of a
            # difference of zero would.
            upper = ends[1] if ends[1] > 0 else minus * np.sqrt(max(h1**2 + g2**2 + h12, g2**2))
            sd, lower, upper = np.sqrt(np.maximum([self.variances[i], ends[0], upper], 0))
            intervals.append(Interval(sd, lower, upper, level, "confidence", "anova"))
        return intervals

    def estimate(self, value: float, weights: Floats) -> Estimate:
        """A value whose variance is `weights` @ the sources' variances."""
        combination = weights @ self.estimator
        variance = max(float(weights @ self.variances), float(weights.min() * self.floor.max()))
        df = self._sum(np.maximum(combination, 0))[1]
        return Estimate(value, float(np.sqrt(variance)), df)

    def _sum(self, coefficients: Floats) -> tuple[float, float]:
        """A positive combination of the squares, with Satterthwaite's degrees of freedom."""
        parts = coefficients * self.expectations
        if not parts.any():
            return 0.0, float(self.df.sum())
        shares = parts / parts.sum()
        total = coefficients @ np.maximum(self.squares, self.floor)
        return float(total), float(1 / (shares**2 / self.df).sum())


def tail_spread(deviations: Floats, df: float | Floats) -> Floats:
    """The `spread` for each column of deviations from a fit, in which NaN is no value."""
    n = (~np.isnan(deviations)).sum(axis=0)
    squares = (
        np.nan_to_num(deviations / np.fmax(np.nanmax(np.abs(deviations), axis=0), 1e-300)) ** 2
    )
    total, df = squares.sum(axis=0), np.maximum(df, 1e-9)
    # Fitting mixes the values, which hides all but this share of their kurtosis.
    shown = (df / n) ** 2
    excess = n * (squares**2).sum(axis=0) / np.maximum(total, 1) ** 2 * (df + 2) / df - 3
    weight = n * shown * (total > 0)
    return kurtosis_spread(weight * excess, weight * shown, n)


def kurtosis_spread(excess: Any, weight: Any, n: Any) -> Floats:
    """The `spread` of n values, whose excess kurtosis is estimated as `excess` / `weight`."""
    kurtosis = (excess + _PRIOR_VALUES * _PRIOR_KURTOSIS) / (weight + _PRIOR_VALUES)
    return np.sqrt(np.log1p(np.maximum(kurtosis, 0) / (n + 2)))


def source_spreads(values: Floats, sources: Sequence[Integers]) -> Floats:
    """The `spread` of each source, from its levels' means, less those of the coarser sources."""
    left, spreads, freedom = values - values.mean(), np.empty(len(sources)), dict[int, int]()
    for i in sorted(range(len(sources)), key=lambda i: sources[i].max()):
        codes = sources[i]
        outer = sum(
            df for j, df in freedom.items() if crossed(codes, sources[j]).max() == codes.max()
        )
        freedom[i] = max(int(codes.max()) - outer, 1)
        effects = np.bincount(codes, left) / np.bincount(codes)
        left = left - effects[codes]
        spreads[i] = tail_spread(effects, freedom[i])
    return spreads


def widened(intervals: Sequence[Interval | None], spreads: Floats) -> list[Interval | None]:
    """Confidence intervals of sds, with the factor's error added to each side on the log scale."""

    def widen(one: Interval, spread: float) -> Interval:
        margin, shift = special.ndtri((1 + one.level) / 2) * spread / 2, spread**2 / 4
        centre = one.estimate or one.upper
        upper = centre * np.exp(np.hypot(np.log(one.upper / centre), margin) + shift)
        lower = one.lower and centre * np.exp(shift - np.hypot(np.log(centre / one.lower), margin))
        return replace(
            one, lower=min(lower, one.lower), upper=upper, method=f"widened-{one.method}"
        )

    return [one and widen(one, spread) for one, spread in zip(intervals, spreads, strict=True)]
