"""The prior of a source's sd: a half-Cauchy whose scale is log-uniform between two ends.

Its density is proportional to (arctan(upper / sd) - arctan(lower / sd)) / sd. That is flat below
`lower`, where the data cannot resolve an sd; falls as 1 / sd between the ends, which gives t-like
intervals; and falls as 1 / sd² past `upper`. With equal ends it is a half-Cauchy (Gelman 2006).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.core.types import Floats

# The upper end, in sds of one score: for an effect, and for noise that is the only source. The
# latter is as good as none, so that one group's mean gets its t interval.
EFFECT_UPPER, NOISE_UPPER = 3.0, 1000.0


@dataclass(frozen=True, eq=False)
class SdPrior:
    """The ends for each of several sds, in the data's units."""

    lower: Floats
    upper: Floats

    def define(self, pm: Any, name: str, **options: Any) -> Any:
        """Add the sds to the open PyMC model, with `name`_scale_quantile above them."""
        quantile = pm.Uniform(f"{name}_scale_quantile", 0, 1, **options)
        return pm.HalfCauchy(name, self.lower * (self.upper / self.lower) ** quantile, **options)

    def log_density(self, sds: Floats) -> Floats:
        """Of the logs of sds shaped (draw, sd), summed and up to a constant."""
        return np.log(np.arctan(self._width * sds / (sds**2 + self.lower * self.upper))).sum(axis=1)

    def scale_quantiles(self, sds: Floats, rng: np.random.Generator) -> Floats:
        """Draws of that variable given the sds, under which arctan(scale / sd) is uniform."""
        upper = self.lower + self._width
        angles = rng.uniform(np.arctan(self.lower / sds), np.arctan(upper / sds))
        quantiles = np.log(sds * np.tan(angles) / self.lower) / np.log(upper / self.lower)
        return quantiles.clip(1e-9, 1 - 1e-9)

    @property
    def _width(self) -> Floats:
        """Never quite zero, so that equal ends give the density's limit."""
        return np.maximum(self.upper - self.lower, 1e-6 * self.lower)
