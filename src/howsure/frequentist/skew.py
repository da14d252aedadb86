"""The t interval for the mean of skewed values.

A sample that misses a long tail has both its mean and its sd too small, so the t interval falls
short on that side. There the standard error is stretched, by about the skewness over √n, as the
Edgeworth series of the t statistic says (Johnson 1978; Hall 1992).
"""

from dataclasses import replace

import numpy as np
from scipy import special

from howsure.core.interval import Interval
from howsure.core.scale import share_on_bounds
from howsure.core.types import Bounds, Floats
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.proportions import wilson_ends

SKEWED_T = "skewed-t"
# An allowance for skew that changes the width by less than this share is not worth its own name.
SAME_WIDTH = 0.002
# The t interval tolerates this much of the skewness that a bound implies.
_TOLERATED = 0.5
# The series gives about 0.4 for a known skewness. A sample understates it; the audit set this.
_STRETCH = 0.6
# The skewness that a bound implies is believed up to this multiple of the sample's own.
_BELIEVED = 2.5


def mean_interval(estimate: Estimate, values: Floats, bounds: Bounds, level: float) -> Interval:
    """`skewed_t` for these values' mean. It turns into Wilson's as they come to lie on bounds."""
    interval = skewed_t(estimate, skew_stretches(values, bounds), level)
    if not (weight := float(share_on_bounds(values, bounds))):
        return interval
    low, high = bounds
    shares = wilson_ends((estimate.value - low) / (high - low), estimate.df + 1, level)
    ends = low + (high - low) * np.array(shares)
    lower, upper = weight * ends + (1 - weight) * np.array([interval.lower, interval.upper])
    return replace(interval, lower=lower, upper=upper)


def skewed_t(estimate: Estimate, stretches: tuple[float, float], level: float) -> Interval:
    """The interval with these factors on the standard error below and above the estimate."""
    below, above = (
        replace(estimate, se=factor * estimate.se).interval(level, SKEWED_T) for factor in stretches
    )
    return replace(below, upper=above.upper)


def skew_stretches(values: Floats, bounds: Bounds, n: float | None = None) -> tuple[float, float]:
    """The factors on the standard error below and above the mean of independent values.

    They are continuous in the values, and 1 where those look symmetric. Where the values are
    weighted pseudo-values, `n` is the number of equal values that they are worth.
    """
    n = n or len(values)
    if np.ptp(values) <= 1e-12 * np.abs(values).max():
        return 1.0, 1.0
    skew, standard_error = skewness(values, n)
    sd = float(np.sqrt(n / len(values)) * values.std())
    if skew >= 0:
        implied = _implied_skewness(values, sd, bounds[0])
    else:
        implied = _implied_skewness(-values, sd, -bounds[1])
    implied = min(implied, _BELIEVED * abs(skew))
    excess = max(abs(skew) - 2 * standard_error, implied - _TOLERATED, 0)
    stretch = float(1 + _STRETCH * special.stdtrit(n - 1, 0.975) * excess / np.sqrt(n))
    return (1.0, stretch) if skew > 0 else (stretch, 1.0)


def skewness(values: Floats, n: float) -> tuple[float, float]:
    """That of values that vary and are worth `n`, and its standard error were they normal."""
    scores = (values - values.mean()) / np.ptp(values)
    squares = scores**2
    skew = np.sqrt(n / len(values)) * (squares @ scores) / len(values) / squares.mean() ** 1.5
    return float(skew), float(np.sqrt(6 * max(n - 2, 0) / ((n + 1) * (n + 3))))


def _implied_skewness(values: Floats, sd: float, lower: float) -> float:
    """That of the Gamma distribution with this mean and sd, which starts at the lower bound."""
    mean = float(values.mean())
    if np.isfinite(lower):
        return 2 * sd / max(mean - lower, 1e-9 * sd)
    # Values of one sign may well stop at zero. That belief fades as they reach below it.
    start = min(float(values.min()), 0)
    belief = np.exp(10 * start / sd)
    return float(belief * 2 * sd / (mean - start))
