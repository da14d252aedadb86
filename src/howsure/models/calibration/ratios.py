"""The true ratio of errors to claimed sds in each bin of similar sds, and ENCE.

log ratio ~ Normal(intercept + tilt × centred log sd, spread)
spread ~ HalfNormal(1/2)
estimate ~ Normal(log ratio, standard error)
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from howsure.core.types import Floats
from howsure.frequentist.calibration.ratios import ErrorRatios
from howsure.models.base import Model, Observed
from howsure.models.calibration.curve import CURVE_DRAWS
from howsure.models.calibration.trend import POWER, TILT_SCALE, define_trend, trend_quantile
from howsure.models.closed_forms.unit_cube import cube_draws, midpoints

# The spread's prior is flat near zero. With a spike there, heavy-tailed errors' ENCE was too low.
_SPREAD_SCALE = 0.5
_CELLS = (32, 32, 16)


@dataclass(frozen=True, eq=False)
class CalibrationRatios(Model):
    """Each bin's unbiased estimate of its log ratio, with its standard error and its claimed sd."""

    kind: ClassVar = "estimates"

    estimates: Floats
    errors: Floats
    sds: Floats

    @classmethod
    def of(cls, ratios: ErrorRatios) -> Self:
        """From the bins' mean squared errors."""
        return cls(*ratios.log_estimates(), ratios.rmv)

    def define(self, pm: Any) -> None:
        observed = self.add_observed_dim(pm)
        trend = define_trend(pm, self._covariate, POWER, "ratio_")
        spread = pm.HalfNormal("ratio_spread", _SPREAD_SCALE)
        log_ratio = trend + spread * pm.Normal("ratio_z", dims="bin")
        ratio = pm.Deterministic("ratio", pm.math.exp(log_ratio), dims="bin")
        pm.Deterministic("ence", abs(ratio - 1).mean())
        pm.Normal(observed.name, log_ratio, self.errors, observed=observed.values, dims="bin")

    def observed(self) -> Observed:
        return Observed("log_ratio", "bin", self.estimates)

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        u_intercept, u_tilt, u_spread = cube_draws(self._log_masses, _CELLS, CURVE_DRAWS, rng)
        trend, variance = self._trend(u_intercept, u_tilt), _spread(u_spread)[:, None] ** 2
        reliability = variance / (variance + self.errors**2)
        mean = trend + reliability * (self.estimates - trend)
        log_ratio = rng.normal(mean, np.sqrt(reliability) * self.errors)
        return {"ence": np.abs(np.expm1(log_ratio)).mean(axis=1)}

    @property
    def _covariate(self) -> Floats:
        logs = np.log(self.sds)
        return logs - np.average(logs, weights=self.errors**-2)

    def _trend(self, u_intercept: Floats, u_tilt: Floats) -> Floats:
        """For these quantiles of the priors, with a last axis of bins."""
        intercept = trend_quantile(u_intercept, POWER)
        tilt = TILT_SCALE * trend_quantile(u_tilt, POWER)
        return intercept[..., None] + tilt[..., None] * self._covariate

    def _log_masses(self, intercepts: Floats, tilts: Floats, spreads: Floats) -> Floats:
        trend = self._trend(midpoints(intercepts)[:, None], midpoints(tilts))
        variance = self.errors[:, None] ** 2 + _spread(midpoints(spreads)) ** 2
        deviance = (self.estimates - trend) ** 2 @ (1 / variance) + np.log(variance).sum(axis=0)
        volume = np.diff(intercepts)[:, None, None] * np.diff(tilts)[:, None] * np.diff(spreads)
        return np.log(np.maximum(volume, 1e-300)) - deviance / 2


def _spread(share: Floats) -> Floats:
    """The quantiles of the spread's prior."""
    return -_SPREAD_SCALE * special.ndtri(np.maximum(1 - share, 1e-15) / 2)
