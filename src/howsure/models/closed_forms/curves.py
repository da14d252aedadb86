"""Distribution functions and interpolation, on `scipy.special` alone.

Importing `scipy.stats` or `scipy.interpolate` takes longer than a whole closed-form analysis.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from howsure.core.types import Floats

# The number of shapes, the support, the distribution function and its inverse.
_FAMILIES: dict[str, tuple[int, tuple[float, float], Any, Any]] = {
    "beta": (2, (0, 1), special.betainc, special.betaincinv),
    # That of 2x / (1 + x) for a beta's x, which is how F1 follows from the share of hits.
    "dice": (
        2,
        (0, 1),
        lambda a, b, x: special.betainc(a, b, x / (2 - x)),
        lambda a, b, p: 2 - 2 / (1 + special.betaincinv(a, b, p)),
    ),
    "gamma": (1, (0, np.inf), special.gammainc, special.gammaincinv),
    "norm": (0, (-np.inf, np.inf), special.ndtr, special.ndtri),
    "t": (1, (-np.inf, np.inf), special.stdtr, special.stdtrit),
}


def family_cdf(family: str, x: float | Floats, parameters: Sequence[Any]) -> Floats:
    """The probability below x. Parameters are as in SciPy: shapes, then location and scale."""
    count, support, cdf, _ = _FAMILIES[family]
    location, scale = _placed(*parameters[count:])
    return cdf(*parameters[:count], np.clip((x - location) / scale, *support))


def family_quantile(family: str, p: float | Floats, parameters: Sequence[Any]) -> Floats:
    """The inverse of `family_cdf`."""
    count, (lowest, highest), _, inverse = _FAMILIES[family]
    location, scale = _placed(*parameters[count:])
    inside = inverse(*parameters[:count], p)
    return location + scale * np.where(p <= 0, lowest, np.where(p >= 1, highest, inside))


def _placed(location: Any = 0.0, scale: Any = 1.0) -> tuple[Floats, Floats]:
    return np.asarray(location), np.asarray(scale)


class MonotoneCurve:
    """The piecewise cubic through increasing points that never turns back, as SciPy's PCHIP."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self.x, self.y = x, y
        gaps = np.diff(x)
        rises = np.diff(y) / gaps
        self.slopes = np.full(len(x), rises[0])
        if len(x) > 2:
            left, right = 2 * gaps[1:] + gaps[:-1], gaps[1:] + 2 * gaps[:-1]
            self.slopes[1:-1] = (left + right) / (left / rises[:-1] + right / rises[1:])
            for end, inner in ((0, 1), (-1, -2)):
                bend = (rises[end] - rises[inner]) * gaps[end] / (gaps[end] + gaps[inner])
                self.slopes[end] = max(rises[end] + bend, 0)

    def __call__(self, x: Floats) -> Floats:
        i = self.x[1:-1].searchsorted(x, side="right")
        gap, rise = self.x[i + 1] - self.x[i], self.y[i + 1] - self.y[i]
        t = (x - self.x[i]) / gap
        first, second = self.slopes[i] * gap - rise, self.slopes[i + 1] * gap - rise
        return self.y[i] + t * (rise + (1 - t) * (first * (1 - t) - second * t))
