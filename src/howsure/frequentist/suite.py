"""Confidence intervals for a suite's aggregates, from the bootstrap of Agarwal et al. (2021).

Theirs is the percentile interval, with each task resampled by itself. The corrected one is a t
interval on the bootstrap's variance with Bessel's correction, and keeps shared runs whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from howsure.core.interval import Interval, confidence_intervals
from howsure.core.types import Floats
from howsure.frequentist.pairs import Pairs
from howsure.resampling.within_tasks import Series, resampled

METHODS = ("corrected", "percentile")
# A standard error needs fewer resamples than a percentile does. So many give it to about 1%.
_FOR_A_VARIANCE = 4000


@dataclass(frozen=True, eq=False)
class Counterparts:
    """A series and its resamples, as (resample, model, figure).

    `by_task` has each task resampled by itself, and `by_run` keeps shared runs whole.
    """

    series: Series
    by_task: Floats
    by_run: Floats

    def intervals(self, level: float) -> dict[str, list[Interval]]:
        """By each method, the interval of each model and figure in turn."""
        ends = {"corrected": self._corrected(level), "percentile": _tails(self.by_task, level)}
        intervals = {}
        for method, (lower, upper) in ends.items():
            rows = np.clip([self.series.estimates, lower, upper], *self.series.bounds)
            estimates, *clipped = rows.reshape(3, -1).tolist()
            intervals[method] = confidence_intervals(estimates, clipped, level, method)
        return intervals

    def pairs(self) -> Pairs:
        """The differences between the models, for a series of one figure."""
        series = self.series
        # This is what one more score at each bound adds (Agresti and Caffo 2000).
        at_bounds = series.on_bounds * self._range / (series.scores + 2)
        covariance = np.diag((series.own_variance + at_bounds**2)[:, 0])
        sds = np.sqrt(self._variance[:, 0])
        correlation = self._correlation() if series.paired else np.eye(len(sds))
        covariance += np.outer(sds, sds) * correlation
        values, df = series.estimates[:, 0], series.df[:, 0]
        return Pairs.of(values, covariance, df, "corrected", independent=not series.paired)

    @property
    def _range(self) -> float:
        """The distance between the bounds, or 0 where one is lacking."""
        low, high = self.series.bounds
        return high - low if np.isfinite(high - low) else 0.0

    @cached_property
    def _variance(self) -> Floats:
        """The bootstrap's variance in full, with that of unseen extreme scores and of any bias."""
        series = self.series
        seen = self.by_run.var(axis=0) / series.variance_share(bayesian=False)
        unseen = 2 * series.extreme_mass * series.farthest**2
        return seen + unseen + series.bias_sd(self.by_run, bayesian=False) ** 2

    def _correlation(self) -> Floats:
        deviations = (self.by_run - self.by_run.mean(axis=0))[..., 0]
        deviations /= np.maximum(np.linalg.norm(deviations, axis=0), 1e-300)
        correlation = deviations.T @ deviations
        np.fill_diagonal(correlation, 1)
        return correlation

    def _corrected(self, level: float) -> Floats:
        """The t interval, which turns into Wilson's (1927) as the scores come to lie on bounds."""
        series, tail = self.series, (1 + level) / 2
        margin = special.stdtrit(series.df, tail) * np.sqrt(self._variance + series.own_variance)
        centre = series.estimates
        if self._range:
            z_squared = special.ndtri(tail) ** 2
            pull = series.on_bounds * z_squared / (series.scores + z_squared)
            centre = centre + pull * (np.mean(series.bounds) - centre)
            margin = np.hypot((1 - pull) * margin, pull * self._range / 2)
        return np.array([centre - margin, centre + margin])


def counterparts_of(
    series: Sequence[Series], resamples: int, rng: np.random.Generator
) -> list[Counterparts]:
    """Resample several series of the same runs together."""
    if any(aggregate.runs.is_shared for aggregate in series[0].aggregates):
        by_task = resampled([one.unshared() for one in series], resamples, rng)
        by_run = resampled(series, min(resamples, _FOR_A_VARIANCE), rng)
    else:
        by_task = by_run = resampled(series, resamples, rng)
    return list(map(Counterparts, series, by_task, by_run))


def percentile_difference(
    series: Series, a: int, b: int, resamples: int, level: float, rng: np.random.Generator
) -> Interval:
    """The uncorrected interval for the figure of the model at position a less that at b."""
    (values,) = resampled([series.of_models([a, b]).unshared()], resamples, rng)
    lower, upper = _tails(values[:, 0, 0] - values[:, 1, 0], level)
    estimate = series.estimates[a, 0] - series.estimates[b, 0]
    return Interval(estimate, lower, upper, level, "confidence", "percentile")


def _tails(values: Floats, level: float) -> Floats:
    # NumPy sorts far faster than it selects.
    ordered = np.sort(values.T, axis=-1).T
    places = np.array([1 - level, 1 + level]) / 2 * (len(ordered) - 1)
    return ordered[np.rint(places).astype(int)]
