"""Resampling a suite's runs within its tasks, and what few runs leave unknown about the result."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from howsure.core.groups import sums_by_level
from howsure.core.types import Bounds, Floats, Integers
from howsure.data.task_runs import TaskRuns
from howsure.resampling.aggregates import Aggregate, task_sums
from howsure.resampling.resampler import Resampler
from howsure.resampling.scheme import Scheme
from howsure.resampling.statistic import Statistic

# The sd of a figure's unknown bias, in units of the shift that resampling gives it. For a
# half-normal size, this makes the shift its mean.
BIAS_ALLOWANCE = 1.25


@dataclass(frozen=True, eq=False)
class Series:
    """One kind of aggregate for each model. Arrays are shaped (model, figure).

    Attributes
    ----------
    aggregates : sequence of Aggregate
    paired : bool
        Whether the models ran on the same splits, and so are resampled together.
    bounds : (float, float)
    on_bounds : array
        How far the scores lie on those bounds, from 0 to 1.
    scores : array
        The number of independent scores that each figure rests on.
    own_variance : array
        Any variance that the runs do not show, such as that of their rounding.
    """

    aggregates: Sequence[Aggregate]
    paired: bool
    bounds: Bounds
    on_bounds: Floats
    scores: Floats
    own_variance: Floats

    @property
    def estimates(self) -> Floats:
        """The plain sample values."""
        return np.array([one.estimates for one in self.aggregates])

    @property
    def farthest(self) -> Floats:
        """How far one more score, as extreme as any that was seen, moves each figure."""
        return np.array([one.farthest for one in self.aggregates])

    @property
    def tasks(self) -> int:
        """The number of tasks."""
        return len(self.aggregates[0].runs.sizes)

    @property
    def extreme_mass(self) -> float:
        """The weight, in scores, that goes on each side to an unseen one as far out as any seen.

        A few runs seldom show a task's tail, so it borrows the other tasks'. Half a score adds one
        to three points of coverage on skewed and failing runs.
        """
        return (1 - 1 / self.tasks) / 2

    @cached_property
    def df(self) -> Floats:
        """Satterthwaite's degrees of freedom, which are few when a few tasks hold the noise."""
        df = np.array([_satterthwaite(one.runs, one.influence) for one in self.aggregates])
        if not self.paired:
            return df
        # One figure must serve each model and their differences, which other tasks may dominate.
        common = np.mean([one.influence for one in self.aggregates], axis=0)
        own = [_satterthwaite(one.runs, one.influence - common) for one in self.aggregates]
        return np.broadcast_to(np.min([*df, *own], axis=0), df.shape)

    def variance_share(self, *, bayesian: bool) -> Floats:
        """The part of its variance that resampling gives each figure.

        With n runs on every task it is (n - 1) / n, or by Dirichlet weights (n - 1) / (n + 1).
        """
        rows = []
        for aggregate in self.aggregates:
            runs, units = aggregate.runs, _stratum_sizes(aggregate.runs)
            of_task = (1 - 1 / runs.sizes) * units / (units + bayesian)
            rows.append(_variance_shares(runs, aggregate.influence) @ of_task)
        return np.array(rows)

    def bias_sd(self, values: Floats, *, bayesian: bool) -> Floats:
        """The likely size of each figure's bias, from the shift in its resampled `values`."""
        if not self.aggregates[0].is_biased:
            return np.zeros(values.shape[1:])
        shift = np.abs(values.mean(axis=0) - self.estimates)
        return BIAS_ALLOWANCE * shift / self.variance_share(bayesian=bayesian)

    def of_models(self, positions: list[int]) -> "Series":
        """Only the models at these positions."""
        aggregates = [self.aggregates[i] for i in positions]
        arrays = (one[positions] for one in (self.on_bounds, self.scores, self.own_variance))
        return Series(aggregates, self.paired, self.bounds, *arrays)

    def unshared(self) -> "Series":
        """As if every task had runs of its own."""
        aggregates = [replace(one, runs=one.runs.unshared()) for one in self.aggregates]
        return replace(self, aggregates=aggregates)


def resampled(
    series: Sequence[Series], count: int, rng: np.random.Generator, *, bayesian: bool = False
) -> list[Floats]:
    """Series of the same runs under so many sets of weights, each as (resample, model, figure)."""
    designs = defaultdict(list)
    for model, aggregate in enumerate(series[0].aggregates):
        runs = aggregate.runs
        designs[runs.sizes.tobytes(), runs.folds.tobytes(), runs.run.tobytes()].append(model)

    estimates = [one.estimates for one in series]
    values = np.empty((*np.hstack(estimates).shape, count))
    for models in designs.values():
        statistic = _OnOneDesign.of([one.aggregates[model] for model in models for one in series])
        resampler = Resampler(statistic, np.arange(statistic.systems))
        if bayesian:
            drawn = resampler.posterior(count, strength=0, scale=1, rng=rng)
        else:
            drawn = resampler.bootstrap(count, rng)
        # Weights are the dearest part, so models share them. Shuffling unties the models.
        for model, own in zip(models, np.hsplit(drawn, len(models)), strict=True):
            values[model] = own.T if series[0].paired else own.take(rng.permutation(count), 0).T
    ends = np.cumsum([one.shape[1] for one in estimates])
    return np.split(values.transpose(2, 0, 1), ends[:-1], axis=2)


def run_loadings(aggregate: Aggregate) -> Floats:
    """Each run's part in each figure's error, as (figure, run). The squares sum to its variance."""
    runs = aggregate.runs
    bessel = np.sqrt(runs.sizes / (runs.sizes - 1))[runs.task]
    return sums_by_level(aggregate.influence * bessel, runs.run)


@dataclass(frozen=True, kw_only=True, eq=False)
class _OnOneDesign(Statistic):
    """Aggregates whose scores have the same tasks, folds and runs. Each figure is a system."""

    aggregates: Sequence[Aggregate]

    @classmethod
    def of(cls, aggregates: Sequence[Aggregate]) -> Self:
        runs = aggregates[0].runs
        order = np.argsort(runs.run_stratum, kind="stable")
        scheme = Scheme(
            items=np.arange(len(runs.run)),
            unit=np.argsort(order)[runs.run],
            copies=np.ones(len(order), np.intp),
            stratum=runs.run_stratum[order],
        )
        figures = [[terms] for aggregate in aggregates for terms in aggregate.terms]
        return cls(aggregates=aggregates, scheme=scheme, system_keys=figures)

    @property
    def width(self) -> int:
        # So `finish` gets about 100,000 weights at a time, which stay in the processor's cache.
        return 5 * len(self.scheme.items)

    def draw_prior(
        self, rows: int, strength: float, scale: Floats, order: Integers, rng: np.random.Generator
    ) -> Floats:
        # The model adds its unseen scores to each figure itself.
        return np.empty((rows, self.systems, 0))

    def reduce(self, weights: Floats, prior: Floats | None) -> Floats:
        # Aggregates are quicker on many resamples at once, so they wait for `finish`.
        return weights

    def finish(self, reduced: Floats, prior: Floats | None) -> Floats:
        weights = self._score_weights(reduced)
        return np.vstack([aggregate.evaluate(weights) for aggregate in self.aggregates]).T

    def _score_weights(self, run_weights: Floats) -> Floats:
        """From (resample, run) to (score, resample), with the same total on every task."""
        runs = self.aggregates[0].runs
        relative = run_weights.T[self.scheme.unit]
        relative /= run_weights.mean(axis=1)
        if self._is_rescaled:
            task_means = task_sums(runs, 1 / runs.sizes[runs.task]) @ relative
            relative = 1 + runs.overlap[runs.task, None] * (relative - task_means[runs.task])
        relative *= runs.weights[:, None]
        return relative

    @cached_property
    def _is_rescaled(self) -> bool:
        """Whether folds overlap, or a task lacks some runs of its stratum.

        Weights are then rescaled about each task's mean weight, as in Rao and Wu (1988).
        """
        runs = self.aggregates[0].runs
        return bool(runs.folds.any() or (runs.sizes < _stratum_sizes(runs)).any())


def _stratum_sizes(runs: TaskRuns) -> Integers:
    """For each task, the number of runs in its stratum."""
    return np.bincount(runs.run_stratum)[runs.stratum]


def _variance_shares(runs: TaskRuns, influence: Floats) -> Floats:
    """Each task's share of each figure's variance, as (figure, task); equal where there is none.

    A stratum's variance is divided among its tasks as their own variances are.
    """
    influence = influence / np.maximum(np.abs(influence).max(axis=1, keepdims=True), 1e-300)
    of_task = runs.sums(influence**2) + 1e-24
    of_stratum = sums_by_level(sums_by_level(influence, runs.run) ** 2, runs.run_stratum) + 1e-24
    variances = of_task * (of_stratum / sums_by_level(of_task, runs.stratum))[:, runs.stratum]
    variances *= runs.sizes / (runs.sizes - 1)
    return variances / variances.sum(axis=1, keepdims=True)


def _satterthwaite(runs: TaskRuns, influence: Floats) -> Floats:
    """Strata are independent, and each has the harmonic mean of its tasks' degrees of freedom."""
    shares = _variance_shares(runs, influence)
    of_stratum = sums_by_level(shares, runs.stratum)
    return 1 / np.vecdot(of_stratum, sums_by_level(shares / runs.df, runs.stratum))
