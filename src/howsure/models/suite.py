"""A suite's aggregates: Rubin's (1981) Bayesian bootstrap within tasks, for a few runs on each.

    weights   ~ Dirichlet(1, ..., 1)              on a task's runs, or on the runs that tasks share
    precision ~ Gamma(df / 2, df / 2)             the sample's variance over the population's
    bias      ~ Normal(0, bias sd)                of a median of means
    high, low ~ Gamma(extreme mass)               the weights of two unseen extreme scores
    seen      = estimate + spread × (error(weights) + own error) + bias + (high − low) × farthest
    aggregate = seen + on_bounds × unseen_share × (unseen_mean − seen)

The error is the weighted aggregate less its expectation. `spread` restores the variance that
Dirichlet weights lack, and through `precision` gives Student's tails. The last line is the prior
mass at the bounds: two unseen scores, whose mean is uniform over the range. These are the terms of
`DirichletMeans`, with the other tasks' extremes in place of its tail. The mean of one task is that
model itself.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from howsure.core.groups import coordinate
from howsure.core.scale import share_on_bounds
from howsure.core.types import UNIT, Better, Bounds, Floats
from howsure.data.task_runs import SuiteRuns, TaskRuns
from howsure.frequentist.estimate import mean_variance
from howsure.models.base import BootstrapModel
from howsure.models.closed_forms.posterior import DRAWS
from howsure.models.means.units import Units
from howsure.resampling import aggregates
from howsure.resampling.aggregates import Aggregate
from howsure.resampling.within_tasks import Series, resampled, run_loadings

AGGREGATES = ("iqm", "median", "mean", "optimality_gap")
# The prior mass at the bounds, in scores. It makes the prior of a share uniform.
UNSEEN_AT_BOUNDS = 2


@dataclass(frozen=True, eq=False)
class SuiteBootstrap(BootstrapModel):
    """Each model's runs, best model first. The other fields are `suite`'s options, settled."""

    data: SuiteRuns
    better: Better
    target: float
    thresholds: tuple[float, ...]
    bounds: Bounds
    resolution: float
    figures: tuple[str, ...] = AGGREGATES

    def closed_form(self, rng: np.random.Generator) -> Mapping[str, Floats]:
        draws = posterior_draws(self.series, rng)
        if "mean" in draws and len(self.data.tasks) == 1 and not self.data.has_folds:
            units = (
                Units.plain(one.values, self.bounds, self.resolution) for one in self.data.runs
            )
            draws["mean"] = np.hstack([one.model("mean").closed_form(rng)["mean"] for one in units])
        return draws

    def constants(self) -> Mapping[str, Any]:
        runs = self.data.runs
        columns = {
            "score": np.concatenate([one.values for one in runs]),
            "run_model": coordinate(self.data.models).repeat([len(one.values) for one in runs]),
            "run_task": coordinate(self.data.tasks)[np.concatenate([one.task for one in runs])],
        }
        return {name: ("run", values) for name, values in columns.items()}

    @cached_property
    def series(self) -> dict[str, Series]:
        """The aggregates named by `figures`, and the profile if there are thresholds."""
        kinds: dict[str, Callable[[TaskRuns], Aggregate]] = {
            "iqm": aggregates.interquartile_mean,
            "median": aggregates.median_of_means,
            "mean": lambda runs: aggregates.average(runs, runs.values),
        }
        series = {
            name: self._of_scores(list(map(kinds[name], self.data.runs)), self.bounds)
            if name in kinds
            else self._optimality_gap()
            for name in self.figures
        }
        return series | {"profile": self.profile()} if self.thresholds else series

    def profile(self) -> Series:
        """The share of each model's runs that are better than each threshold."""
        beats = np.greater if self.better == "higher" else np.less
        thresholds = np.array(self.thresholds)[:, None]
        every = self.data.runs
        shares = [aggregates.average(runs, beats(runs.values, thresholds)) for runs in every]
        return self._of_shares(shares, _independent_scores(every))

    def improvement(self, a: int, b: int) -> Series:
        """The chance that a run of the model at position a is better than one of that at b."""
        high, low = (self.data.runs[i] for i in ((a, b) if self.better == "higher" else (b, a)))
        chance = aggregates.improvement(high, low, self.data.paired)
        return self._of_shares([chance], _independent_scores([high, low]).min(keepdims=True))

    def __getstate__(self) -> dict[str, Any]:
        """The series hold functions, and are made again when they are asked for."""
        return {name: value for name, value in vars(self).items() if name != "series"}

    def _optimality_gap(self) -> Series:
        """How far the runs fall short of the target on average. Passing it earns nothing."""
        sign, worst = (1, self.bounds[0]) if self.better == "higher" else (-1, self.bounds[1])
        largest = sign * (self.target - worst)
        gaps, hidden = [], []
        for runs in self.data.runs:
            shortfall = sign * (self.target - runs.values)
            gaps.append(aggregates.average(runs, np.maximum(shortfall, 0)))
            # Runs that pass the target show no noise, but the next may miss it by about their sd.
            noise = runs.weights @ (runs.residuals(runs.values) * (shortfall < 0)) ** 2
            hidden.append([noise / len(shortfall) ** 2])
        series = self._of_scores(gaps, (0.0, largest if largest > 0 else np.inf))
        return replace(series, own_variance=series.own_variance + hidden)

    def _of_scores(self, kind: Sequence[Aggregate], bounds: Bounds) -> Series:
        scores = _independent_scores(self.data.runs)
        on_bounds = np.array([share_on_bounds(one.terms, bounds) for one in kind])
        seen = np.array([(run_loadings(one) ** 2).sum(axis=1) for one in kind])
        rounding = mean_variance(seen * scores, scores, self.resolution) - seen
        # Paired models that agree on every split may still differ by their rounding.
        least = self.data.paired * self.resolution**2 / 12 / scores
        own = np.maximum(rounding, least) * (1 - on_bounds)
        return Series(kind, self.data.paired, bounds, on_bounds, scores, own)

    def _of_shares(self, kind: Sequence[Aggregate], scores: Floats) -> Series:
        ones = np.ones((len(kind), len(kind[0].estimates)))
        return Series(kind, self.data.paired, UNIT, ones, scores, 0 * ones)


def posterior_draws(series: Mapping[str, Series], rng: np.random.Generator) -> dict[str, Floats]:
    """Independent draws of several series of the same runs, each as (draw, model, figure)."""
    weighted = resampled(list(series.values()), DRAWS, rng, bayesian=True)
    first = next(iter(series.values()))
    # A model's figures share their unseen scores, as do paired models.
    shape = DRAWS, 1 if first.paired else len(first.aggregates), 1
    high, low = rng.standard_gamma(first.extreme_mass, (2, *shape))
    draws = {}
    for (name, one), values in zip(series.items(), weighted, strict=True):
        seen = _seen(one, values, high - low, rng)
        if one.on_bounds.any():
            unseen_share = rng.beta(UNSEEN_AT_BOUNDS, one.scores[: shape[1]], shape)
            unseen_mean = rng.uniform(*one.bounds, (DRAWS, len(one.aggregates), 1))
            seen += one.on_bounds * unseen_share * (unseen_mean - seen)
        draws[name] = seen
    return draws


def _seen(series: Series, weighted: Floats, extremes: Floats, rng: np.random.Generator) -> Floats:
    """The aggregate of a population like the runs that were seen, within its range."""
    error = weighted - weighted.mean(axis=0)
    share = series.variance_share(bayesian=True)
    if (series.own_variance > 1e-12 * error.var(axis=0)).any():
        error += np.sqrt(series.own_variance * share) * rng.standard_normal(error.shape)

    df = series.df[: extremes.shape[1]]
    precision = rng.chisquare(df, (DRAWS, *df.shape)) / df
    # Scores on the bounds have a known spread, as in a binomial, given two unseen ones on each
    # task. A suite has only two in all.
    known = series.on_bounds / series.tasks
    spread = known + (1 - known) / np.sqrt(share * precision)

    seen = series.estimates + spread * error + extremes * series.farthest
    if (bias_sd := series.bias_sd(weighted, bayesian=True)).any():
        seen += bias_sd * rng.standard_normal(extremes.shape)
    return seen.clip(*series.bounds)


def _independent_scores(models: Sequence[TaskRuns]) -> Floats:
    """How many scores each model has, as a column. Repeats of a fold count once."""
    return np.array([[np.sum(runs.df + 1.0)] for runs in models])
