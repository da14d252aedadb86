"""Credible intervals: by ArviZ for draws, and from its quantiles for a closed form."""

from collections.abc import Callable

import numpy as np

from howsure.core.types import Bounds, Floats
from howsure.models.closed_forms.posterior import Posterior, equal_tails

# An HPD interval of draws reaches a bound if it leaves out under this share of a tail's mass there,
# and stops short by under this share of its width. Both are within Monte Carlo error.
_LEFT_OUT, _SHORT_BY = 0.02, 0.05


def equal_tailed(posterior: Posterior, level: float) -> Floats:
    """The interval that leaves out equal tails, as (lower, upper) rows."""
    if posterior.is_exact:
        return equal_tails(posterior, level)
    from arviz_stats.base import array_stats

    return array_stats.eti(posterior.ordered, level).T  # type: ignore[union-attr]


def highest_density(posterior: Posterior, level: float, bounds: Bounds) -> Floats:
    """The shortest interval, as (lower, upper) rows."""
    if posterior.is_exact:
        return shortest(posterior.quantile, level)
    from arviz_stats.base import array_stats

    lower, upper = array_stats.hdi(posterior.ordered, level).T  # type: ignore[union-attr]
    # No draw falls exactly on a bound, even where the density is highest there.
    left_out, near = (1 - level) * _LEFT_OUT, (upper - lower) * _SHORT_BY
    at_low = (lower <= posterior.quantile(left_out)) & (lower - bounds[0] < near)
    at_high = (upper >= posterior.quantile(1 - left_out)) & (bounds[1] - upper < near)
    return np.array([np.where(at_low, bounds[0], lower), np.where(at_high, bounds[1], upper)])


def shortest(quantile: Callable[[Floats], Floats], level: float) -> Floats:
    """Close in on the lower tail that makes the interval shortest. It may be 0 or 1 - level."""
    steps = np.arange(9)[:, None] / 8
    low, high = np.zeros(1), np.full(1, 1 - level)
    for _ in range(11):
        tails = low + steps * (high - low)
        ends = quantile(np.array([tails, np.minimum(tails + level, 1)]))
        widths = ends[1] - ends[0]
        best, labels = widths.argmin(axis=0), np.arange(widths.shape[1])
        step, tail = (high - low) / 8, low + best / 8 * (high - low)
        # Far enough from both ends, the width is as good as a parabola.
        if (np.minimum(tail, 1 - level - tail) > 150 * step).all() and (best % 8).all():
            left, middle, right = (widths[best + i, labels] for i in (-1, 0, 1))
            tail += step / 2 * (left - right) / np.maximum(left - 2 * middle + right, 1e-300)
            return quantile(np.array([tail, tail + level]))
        low, high = np.maximum(tail - step, low), np.minimum(tail + step, high)
    return ends[:, best, labels]
