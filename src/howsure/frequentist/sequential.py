"""Confidence sequences: intervals that hold at every sample size at once.

Against each candidate value, the data builds up evidence: a likelihood ratio whose expectation is
at most 1 if that value is true. By Ville's inequality it then reaches 1 / α with probability at
most α, however long one watches. The interval is the candidates that have not reached it. Every
ratio here is a mixture with fixed weights, so none depends on the order of the data.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy import special

from howsure.core.errors import InputError
from howsure.core.interval import Interval
from howsure.core.numerics import log_mean
from howsure.core.types import UNBOUNDED, UNIT, Bounds, Floats
from howsure.frequentist.estimate import Estimate

SEQUENTIAL = "sequential"
# The mixtures' priors are worth this many items. Each gives its narrowest interval at about eight
# times as many, and together they serve from a handful of items to millions.
_PRIOR_SIZES = np.array([1.5, 40.0, 1000.0])
# The shares of its capital that a bettor stakes, and how much capital follows each.
_STAKES = 0.95 * 0.7 ** np.arange(26)
_CAPITAL = np.sqrt(_STAKES) / np.sqrt(_STAKES).sum()
# The first few graded scores may not show a long tail yet. At this many, their variance is doubled.
_EARLY_ITEMS = 20


class Evidence(ABC):
    """The evidence against each value of a mean, which grows with its distance from `value`."""

    value: float
    bounds: Bounds

    @abstractmethod
    def against(self, mean: float) -> float:
        """The log of the likelihood ratio."""

    @abstractmethod
    def scale(self) -> float:
        """A distance that is not large beside the interval."""

    def interval(self, level: float, *, test: bool = False) -> Interval:
        """The confidence sequence at this sample size; with `test`, the p-value of zero."""
        lower, upper = (self.limit(-np.log1p(-level), side) for side in (-1, 1))
        return _interval(self.value, lower, upper, level, self.against(0) if test else None)

    def limit(self, threshold: float, side: int) -> float:
        """Where the evidence reaches a threshold, below the estimate (-1) or above it (1)."""
        bound, step = self.bounds[side > 0], self.scale()
        if self.against(self.value) >= threshold:
            return self.value
        for _ in range(30):
            far = float(np.clip(self.value + side * step, *self.bounds))
            if self.against(far) > threshold:
                return scipy.optimize.brentq(
                    lambda mean: self.against(mean) - threshold, self.value, far, xtol=1e-9 * step
                )
            if far == bound:
                break
            step *= 4
        return bound


@dataclass(frozen=True)
class CountEvidence(Evidence):
    """Independent right and wrong answers: the beta-binomial mixture of Howard et al. 2021."""

    value: float
    n: float
    bounds: Bounds = UNIT

    def against(self, mean: float) -> float:
        p = float(np.clip(mean, 1e-300, 1 - 1e-16))
        right, wrong = self.value * self.n, (1 - self.value) * self.n
        a, b = _PRIOR_SIZES * p, _PRIOR_SIZES * (1 - p)
        mixed = log_mean(special.betaln(a + right, b + wrong) - special.betaln(a, b))
        return mixed - right * np.log(p) - wrong * np.log1p(-p)

    def scale(self) -> float:
        return 1 / np.sqrt(self.n)


@dataclass(frozen=True, eq=False)
class BettingEvidence(Evidence):
    """Independent bounded values of any distribution (after Waudby-Smith and Ramdas 2024).

    The ratio is the capital of bettors who stake a fixed share on each value falling above the
    candidate, or below it. A value with less than the greatest weight gets a smaller stake.
    """

    value: float
    bounds: Bounds
    values: Floats
    weights: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats, bounds: Bounds) -> Self:
        """Gather equal values, of which right and wrong answers have few."""
        rows = np.column_stack([values, weights / weights.max()]).round(12)
        distinct, counts = np.unique(rows, axis=0, return_counts=True)
        mean = float(np.clip(np.average(values, weights=weights), *bounds))
        return cls(mean, bounds, distinct[:, 0], distinct[:, 1], counts.astype(float))

    def against(self, mean: float) -> float:
        low, high = self.bounds
        gains = self.weights * (self.values - mean)
        returns = np.array([gains / max(mean - low, 1e-12), -gains / max(high - mean, 1e-12)])
        growth = np.log1p(_STAKES[:, None, None] * returns) @ self.counts
        return float(log_mean((growth + np.log(_CAPITAL * len(_CAPITAL))[:, None]).ravel()))

    def scale(self) -> float:
        return (self.bounds[1] - self.bounds[0]) / np.sqrt(self.counts.sum())


@dataclass(frozen=True)
class StudentEvidence(Evidence):
    """Normal values of unknown variance: the t mixture of Wang and Ramdas 2025.

    `stretches` multiply the standard error below and above the estimate, for other values.
    """

    value: float
    se: float
    df: float
    bounds: Bounds = UNBOUNDED
    stretches: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def of(cls, estimate: Estimate, bounds: Bounds, skew: tuple[float, float] = (1.0, 1.0)) -> Self:
        """From an estimate with finite degrees of freedom, and the stretches of its t interval.

        A sequence reaches further into the tail than that interval, where skew counts for more.
        """
        early = float(np.sqrt(1 + _EARLY_ITEMS / (estimate.df + 1)))
        stretches = early * skew[0] ** 2, early * skew[1] ** 2
        return cls(estimate.value, estimate.se, estimate.df, bounds, stretches)

    def against(self, mean: float) -> float:
        se = self.se * self.stretches[int(mean > self.value)]
        n, squared = self.df + 1, ((self.value - mean) / se) ** 2
        kept = _PRIOR_SIZES / (n + _PRIOR_SIZES)
        fit = np.log1p(squared / self.df) - np.log1p(kept * squared / self.df)
        return float(log_mean((np.log(kept) + n * fit) / 2))

    def scale(self) -> float:
        return self.se


def independent_difference(a: Evidence, b: Evidence, level: float) -> Interval:
    """The confidence sequence for a - b, from samples that may grow at any rates.

    The ratio against a pair of means is the product of the two, and a difference is ruled out
    when every pair with that difference is.
    """
    threshold = -np.log1p(-level)
    least = a.against(a.value), threshold - b.against(b.value)

    def farthest(side: int) -> float:
        def nearness(part: float) -> float:
            return -side * (a.limit(part, side) - b.limit(threshold - part, -side))

        if not np.isfinite(edge := min(map(nearness, least))):
            return -side * edge
        found = scipy.optimize.minimize_scalar(nearness, bounds=least, options={"xatol": 1e-3})
        return -side * min(found.fun, edge)

    def against_both(share: float) -> float:
        mean = a.value + share * (b.value - a.value)
        return a.against(mean) + b.against(mean)

    equal = scipy.optimize.minimize_scalar(against_both, bounds=(0, 1)).fun
    return _interval(a.value - b.value, farthest(-1), farthest(1), level, equal)


def _interval(
    value: float, lower: float, upper: float, level: float, against_zero: float | None
) -> Interval:
    if not np.isfinite(upper - lower):
        raise InputError(
            "These scores are too few for a sequential interval, which would be endless. "
            "Collect a few more, or give the scores' bounds=."
        )
    p_value = None if against_zero is None else np.exp(-max(against_zero, 0))
    return Interval(value, lower, upper, level, "confidence", SEQUENTIAL, p_value)
