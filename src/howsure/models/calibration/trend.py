"""The prior of a trend in the gaps: intercept = z₁ᵖ and tilt = z₂ᵖ / 2, for standard normal z.

An error is the length of a vector of parameters. Were three of them normal, its prior density
would vanish at zero, and no data could make a small error credible. With the power p = 3, each has
a density ∝ |x|^(−2/3) near zero, and the length's density is flat there, as is usual for an sd.
"""

from typing import Any

import numpy as np
from scipy import special

from howsure.core.types import Floats

POWER = 3
# A tilt of −1/2 is a temperature of 2, which overconfident networks commonly need.
TILT_SCALE = 0.5
# Keeps the ends of the unit cube at finite values.
_EDGE = 1e-15


def define_trend(pm: Any, covariate: Floats, power: int, prefix: str = "") -> Any:
    """intercept + tilt × covariate, with their variables in the open model."""
    intercept = pm.Deterministic(f"{prefix}intercept", pm.Normal(f"{prefix}z_intercept") ** power)
    tilt = pm.Deterministic(f"{prefix}tilt", TILT_SCALE * pm.Normal(f"{prefix}z_tilt") ** power)
    return intercept + tilt * covariate


def trend_quantile(share: Floats, power: int) -> Floats:
    """The quantiles of zᵖ, for an odd power."""
    return special.ndtri(np.clip(share, _EDGE, 1 - _EDGE)) ** power


def trend_root(value: Floats, power: int) -> Floats:
    """The z of a value of zᵖ."""
    return np.sign(value) * np.abs(value) ** (1 / power)
