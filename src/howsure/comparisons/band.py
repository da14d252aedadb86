"""Comparing many labels at once, from their joint draws."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.types import UNBOUNDED, Bounds, Floats, Integers

# With many labels, a draw's largest standardised gap is sought among this many at each extreme.
_EXTREMES = 12
# A band's sds come from 2,000 draws or more, and so may fall short by about this factor.
_MONTE_CARLO_MARGIN = 1.015


@dataclass(frozen=True, eq=False)
class Band:
    """Intervals for all pairwise differences that hold together with a given probability.

    Each is the difference of `centres`, plus or minus `critical` of its own posterior sds. With a
    `baseline`, only the differences from the label at that position are covered (Dunnett 1955).
    """

    centres: Floats
    sds: Floats
    critical: float
    baseline: int | None = None

    @classmethod
    def of(
        cls, draws: Floats, level: float, least_critical: float = 0.0, baseline: int | None = None
    ) -> Self:
        """Find the band from draws shaped (draw, label), by the largest standardised gap."""
        if draws.shape[1] == 2:
            # One pair needs no adjustment: its band is the equal-tailed interval.
            lower, upper = np.quantile(
                draws[:, 0] - draws[:, 1], [(1 - level) / 2, (1 + level) / 2]
            )
            return cls(np.array([(lower + upper) / 2, 0]), np.full((2, 2), (upper - lower) / 2), 1)
        errors = np.array(draws.T, float, order="C")
        centres = quantiles(errors, 0.5)
        errors -= centres[:, None]
        # What all labels share cancels in a difference, and would hide which are extreme.
        errors -= quantiles(errors.T, 0.5)
        # A posterior from two or three runs has no variance, so the sds ignore its far tails.
        trimmed = np.clip(errors, *quantiles(errors, np.array([0.005, 0.995])).T[..., None])
        covariance = trimmed @ trimmed.T / len(draws)
        own = np.diag(covariance)
        unpaired = own + own[:, None]
        sds = np.sqrt(np.maximum(unpaired - 2 * covariance, 1e-12 * unpaired) + 1e-300)

        gaps: Iterable[Floats]
        if baseline is not None:
            gaps = [np.abs(errors - errors[baseline]) / sds[baseline, :, None]]
        elif len(centres) <= 3 * _EXTREMES:
            gaps = (np.abs(errors[:a] - errors[a]) / sds[a, :a, None] for a in range(1, len(sds)))
        else:
            order, rows = np.argsort(errors.T / np.sqrt(own + 1e-300)), np.arange(len(draws))
            low, high = order[:, :_EXTREMES].T, order[:, -_EXTREMES:].T
            lowest = errors[low, rows]
            gaps = ((errors[a, rows] - lowest) / sds[a, low] for a in high)
        largest = np.max([gap.max(axis=0) for gap in gaps], axis=0)
        return cls(centres, sds, max(float(quantiles(largest, level)), least_critical), baseline)

    def interval(self, a: int, b: int) -> tuple[float, float]:
        """The band's interval for a - b."""
        gap, margin = self.centres[a] - self.centres[b], self.critical * self.sds[a, b]
        return float(gap - margin), float(gap + margin)

    def beats(self, better: str) -> np.ndarray:
        """A matrix that is True where the row's label is credibly better than the column's."""
        above = self.centres[:, None] - self.centres > self.critical * self.sds
        if self.baseline is not None:
            is_baseline = np.arange(len(above)) == self.baseline
            above &= is_baseline[:, None] | is_baseline
        return above if better == "higher" else above.T


def bonferroni_critical(labels: int, df: float, posterior_df: float, level: float) -> float:
    """Bonferroni's bound on the largest of all pairs' t statistics, in a `Band`'s sds.

    It is the `least_critical` for a posterior that takes the errors' correlations as known. Each
    pair's variance is really estimated by itself, so the largest gap has heavier tails. Without it,
    20 equal models on 8 graded items got a false verdict 20% of the time.
    """
    pairs = labels * (labels - 1) / 2
    trimmed_sd = special.stdtrit(posterior_df, np.clip(np.linspace(0, 1, 401), 0.005, 0.995)).std()
    return float(-special.stdtrit(df, (1 - level) / 2 / pairs) / trimmed_sd * _MONTE_CARLO_MARGIN)


def rank_limits(beats: np.ndarray) -> tuple[Integers, Integers]:
    """The best and worst rank that each label can have, given who beats whom."""
    return 1 + beats.sum(axis=0), len(beats) - beats.sum(axis=1)


def ranks(values: np.ndarray, better: str) -> np.ndarray:
    """Rank along the last axis, with 1 for the best."""
    order = np.argsort(-values if better == "higher" else values, axis=-1)
    ranked = np.empty(values.shape, dtype=np.int32)
    np.put_along_axis(ranked, order, np.arange(1, values.shape[-1] + 1), axis=-1)
    return ranked


def chance_of_best(draws: Floats, better: str) -> Floats:
    """The share of draws in which each label is best. A tie is split evenly."""
    best = draws == (draws.max if better == "higher" else draws.min)(axis=1, keepdims=True)
    return (best / best.sum(axis=1, keepdims=True)).mean(axis=0)


def quantiles(values: Floats, shares: float | Floats) -> Floats:
    """`np.quantile` along the last axis, which sorting finds several times faster."""
    ordered, place = np.sort(values), np.multiply(shares, values.shape[-1] - 1)
    below, above = (ordered[..., end(place).astype(int)] for end in (np.floor, np.ceil))
    return below + (above - below) * (place % 1)


def whole_curve(
    draws: Floats, level: float, bounds: Bounds = UNBOUNDED, stated: float | None = None
) -> list[Interval]:
    """Intervals that hold all the points of a curve at once, from draws shaped (draw, point).

    Each reaches the same multiple of its own spread on each side (Montiel Olea and
    Plagborg-Møller 2019). `stated` is their level, where `level` allows for other curves too.
    """
    low, centres, high = quantiles(np.array(draws.T, order="C"), np.array([0.05, 0.5, 0.95])).T
    # A side that a bound cuts off has the other's spread.
    below = np.maximum(np.where(low <= bounds[0], high - centres, centres - low), 1e-300)
    above = np.maximum(np.where(high >= bounds[1], below, high - centres), 1e-300)
    largest = np.maximum((draws - centres) / above, (centres - draws) / below).max(axis=1)
    reach = float(quantiles(largest, level))
    rows = zip(centres, centres - reach * below, centres + reach * above, strict=True)
    return [
        Interval(*row, stated or level, "credible", SIMULTANEOUS).within(bounds) for row in rows
    ]
