"""The mean of a series whose neighbouring values are correlated.

The mean is the series' slowest cosine component. The next slowest are nearly independent normals,
and their sizes show how much the mean varies. They are given the spectrum of an AR(1) process with
an unknown memory. Faster components are not used, so the series need not be AR(1) itself.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy import special

from howsure.core.errors import InputError
from howsure.core.types import Floats
from howsure.frequentist.estimate import Estimate, rounding_error

SHORTEST = 10
# The number of slow components is the root of the length, within these limits.
COMPONENTS = (24, 1000)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A series' mean, and the variance of each of its cosine components, slowest first."""

    estimate: Estimate
    variances: Floats

    @classmethod
    def of(cls, values: Floats, resolution: float) -> Self:
        """Average over the memory, then match the mean's uncertain variance by a t estimate."""
        n, centre = len(values), float(values.mean())
        if n < SHORTEST:
            raise InputError(
                f"serial=True needs at least {SHORTEST} values to show how they are correlated, "
                f"but there are {n}."
            )
        count = min(int(np.clip(np.sqrt(n), *COMPONENTS)), n - 1)
        least = rounding_error(values, resolution)
        power = np.square(scipy.fft.dct(values - centre, norm="ortho")[1:]) + 1e-6 * least**2
        frequencies = 2 * np.sin(np.pi * np.arange(1, count + 1) / (2 * n))
        # Log-uniform, from too short to show to about two thirds of the series.
        memories = np.geomspace(0.1 / frequencies[-1], 2 / frequencies[0], 40)
        shapes = 1 / (1 + (memories[:, None] * frequencies) ** 2)
        log_heights = np.log((power[:count] / shapes).mean(axis=1))
        weights = special.softmax(-(count * log_heights + np.log(shapes).sum(axis=1)) / 2)

        typical = weights @ log_heights
        doubt = weights @ (log_heights - typical) ** 2 + special.polygamma(1, count / 2)
        df = scipy.optimize.brentq(lambda df: special.polygamma(1, df / 2) - doubt, 0.01, count + 1)
        height = np.exp(typical + _log_bias(count) - _log_bias(df))
        estimate = Estimate(centre, max(float(np.sqrt(height / n)), least), max(df, 1.0))

        slow = np.exp(weights @ (log_heights[:, None] + np.log(shapes)))
        bands = np.array_split(power[count:], len(power) // count) if n - 1 > count else []
        fast = [np.full(len(band), band.mean()) for band in bands]
        return cls(estimate, np.concatenate([[np.exp(typical)], slow, *fast]))


def simulate_series(variances: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Series around zero whose cosine components have these variances, as (count, step)."""
    components = np.sqrt(variances) * rng.standard_normal((count, len(variances)))
    return scipy.fft.idct(components, norm="ortho")


def without_trend(series: Floats) -> Floats:
    """Less the least-squares line, along the last axis."""
    time = np.linspace(-1, 1, series.shape[-1])
    centred = series - series.mean(axis=-1, keepdims=True)
    return centred - (centred @ time / (time @ time))[..., None] * time


def _log_bias(df: float) -> float:
    """How far the log of a variance lies above that of its estimate, on average."""
    return np.log(df / 2) - special.digamma(df / 2)
