"""The scores behind a mean, and the checks of whether one mean describes them."""

from dataclasses import dataclass

import numpy as np
import scipy

from howsure.core.types import Bounds, Floats
from howsure.frequentist.serial import Spectrum, simulate_series, without_trend
from howsure.models.base import Observed
from howsure.models.symptoms import (
    Symptom,
    replicates_of,
    too_few,
    two_modes,
    worst_outlier,
)

# With fewer values or clusters, the checks miss even gross faults.
FEWEST_TO_CHECK = 15


@dataclass(frozen=True, eq=False)
class UnitMeans:
    """Independent values or clusters' means, with variances in proportion to `variances`.

    For two paired systems they are the differences. The Bayesian bootstrap assumes no distribution
    for them, so the checks set them beside the normal one that the t interval assumes.
    """

    values: Floats
    variances: Floats
    unit: str
    bounds: Bounds

    def observed(self) -> Observed:
        """The values."""
        return Observed("value", self.unit, self.values)

    def simulated(self, means: Floats, rng: np.random.Generator) -> Floats:
        """For each draw of the mean, normal values that are spread like these."""
        sds = self._sds(np.full((len(means), 1), self.values.mean()), rng)
        return rng.normal(means, sds).clip(*self.bounds)

    def log_density(self, means: Floats) -> Floats:
        """Of each value under a normal about each draw of the mean."""
        sds = self._sds(means, np.random.default_rng(len(means)))
        return scipy.stats.norm.logpdf(self.values, means, sds)

    def _sds(self, means: Floats, rng: np.random.Generator) -> Floats:
        """Each value's sd, from its posterior given each of these means."""
        precisions = 1 / self.variances
        centre = np.average(self.values, weights=precisions)
        squares = (self.values - centre) ** 2 @ precisions + precisions.sum() * (
            means - centre
        ) ** 2
        squares = np.maximum(squares, 1e-24 * (centre**2 or 1))
        return np.sqrt(squares / rng.chisquare(len(self.values), means.shape) * self.variances)

    def symptoms(self, rng: np.random.Generator) -> list[Symptom]:
        """An outlier, two modes and skew, beside normal values, which the t interval assumes."""
        values, variances, unit = self.values, self.variances, self.unit
        if len(values) < 4 or np.ptp(values) == 0:
            return []
        normal = rng.standard_normal((replicates_of(len(values)), len(values))) * np.sqrt(variances)
        scores = np.vstack([values - values.mean(), normal])
        scores -= np.average(scores, axis=1, weights=1 / variances, keepdims=True)
        scores /= np.sqrt(variances)
        scores /= scores.std(axis=1, keepdims=True)
        statistics = {
            "worst outlier": (
                worst_outlier(scores),
                f"One {unit} lies far from the others. Look at it.",
            ),
            "two modes": (
                two_modes(scores),
                f"The {unit}s fall in separate groups, which one mean hides. "
                "Look for what tells them apart.",
            ),
            "skew": (
                np.abs((scores**2 * scores).mean(axis=1)),
                f"The {unit}s are skewed, so with few of them the interval may be too short on the "
                f"side of the long tail. Try logs, or more {unit}s.",
            ),
        }
        return [Symptom.of(name, v, finding) for name, (v, finding) in statistics.items()]

    def too_small(self) -> str | None:
        """Why a pass would not mean much, if so."""
        return too_few(len(self.values), self.unit, FEWEST_TO_CHECK)


@dataclass(frozen=True, eq=False)
class Series:
    """Values in order, and the standard error of their mean."""

    values: Floats
    se: float

    def symptoms(self, rng: np.random.Generator) -> list[Symptom]:
        """Drift and an outlier, beside stationary series with the same spectrum."""
        values = self.values
        if np.ptp(values) == 0:
            return []
        # A trend would pass for a long memory, so the simulations follow what is left without it.
        steady = Spectrum.of(without_trend(values), 1e-9 * np.ptp(values)).variances
        simulated = simulate_series(steady, replicates_of(len(values)), rng)
        series = np.vstack([values - values.mean(), simulated])
        rest = without_trend(series)
        slow_power = np.square(scipy.fft.dct(rest, norm="ortho")[:, 1:9]).mean(axis=1)
        trend = series.var(axis=1) - rest.var(axis=1)
        statistics = {
            "drift": (
                len(values) * trend / np.maximum(slow_power, 1e-12 * values.var()),
                "The series drifts, so it has no one mean. Leave out any warm-up, or fit the "
                "trend with howsure.regression.",
            ),
            "worst outlier": (
                worst_outlier(rest),
                "One value lies far from the others. Look at it, or try logs.",
            ),
        }
        return [Symptom.of(name, v, finding) for name, (v, finding) in statistics.items()]

    def too_small(self) -> str | None:
        """Why a pass would not mean much, if so."""
        if self.values.var() >= FEWEST_TO_CHECK * self.se**2:
            return None
        return "The series is short for its correlation, so a pass does not mean much."
