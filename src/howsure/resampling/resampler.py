"""Computing a statistic under many sets of weights, in bounded memory and on several workers."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from howsure.core.blocks import blocks
from howsure.core.parallel import through_joblib
from howsure.core.progress import progress_bar
from howsure.core.threads import blas_libraries
from howsure.core.types import Floats, Integers
from howsure.resampling.jackknife import Jackknife
from howsure.resampling.pooled import MOST_RESAMPLES, ROWS, Pool, gamma_quantiles, poisson_quantiles
from howsure.resampling.statistic import Statistic

type Kind = Literal["bootstrap", "posterior", "jackknife", "pseudo-items"]

# A task holds at most so many weights, results and resamples. Each has its own seed, and none of
# these limits depends on the number of workers, so neither do the results.
_TASK_WEIGHTS, _TASK_RESULTS, _TASK_ROWS = 5_000_000, 500_000, 1000
_FUNCTION_TASK_ROWS = 100
# Fewer weights than this are done before threads or a progress bar would have paid for themselves.
_QUICK_WEIGHTS = 4_000_000
# So many sets of pseudo-items give the size of their effect to within about 10%.
PSEUDO_SAMPLES = 400


@dataclass(frozen=True, eq=False)
class _Weights:
    """Which weights to make. The last three are as in `Resampler.posterior`."""

    kind: Kind
    seed: int = 0
    strength: float = 1
    scale: float | Floats = 1
    concentration: float | Floats = 1


@dataclass(frozen=True, eq=False)
class Resampler:
    """Runs a statistic that is prepared for its scheme. Values come as (resample, system).

    Systems come in the given `order`, and what each draws follows its place in that.
    """

    statistic: Statistic
    order: Integers
    n_jobs: int | None = None

    def bootstrap(self, count: int, rng: np.random.Generator) -> Floats:
        """The statistic of so many resamples."""
        return self._run(count, _Weights("bootstrap", int(rng.integers(2**63))))

    def posterior(
        self,
        count: int,
        strength: float,
        scale: float | Floats,
        rng: np.random.Generator,
        concentration: float | Floats = 1,
    ) -> Floats:
        """Bayesian bootstrap draws, with `strength` times the pseudo-items, each `scale` items.

        `scale` may have a value for each system, and an item's `concentration` one for each draw.
        """
        seed = int(rng.integers(2**63))
        return self._run(count, _Weights("posterior", seed, strength, scale, concentration))

    def with_pseudo_items(self, scale: float | Floats) -> Floats:
        """The statistic of the sample as it is, with each of a fixed series of sets added."""
        return self._run(PSEUDO_SAMPLES, _Weights("pseudo-items", scale=scale))

    def jackknife(self) -> Jackknife:
        """The effect of leaving out each unit, or each of a bounded number of groups."""
        scheme = self.statistic.scheme
        groups, copies = scheme.left_out
        strata = scheme.stratum[[group[0] for group in groups]]
        if (added := self.statistic.unit_sums()) is None:
            return Jackknife.of(self._run(len(groups), _Weights("jackknife")), copies, strata)
        starts = np.cumsum([0, *map(len, groups[:-1])])
        whole = self.statistic.reduce(scheme.copies[None].astype(float), None)
        with np.errstate(all="ignore"):
            left = whole - np.add.reduceat(added[np.concatenate(groups)], starts)
            return Jackknife.of(self.statistic.finish(left, None)[:, self.order], copies, strata)

    def _run(self, count: int, weights: _Weights) -> Floats:
        statistic = self.statistic
        cost = statistic.scheme.cost
        most = _FUNCTION_TASK_ROWS if statistic.python else _TASK_ROWS
        rows = max(min(_TASK_WEIGHTS // cost, _TASK_RESULTS // statistic.width, most), 1)
        if pooled := statistic.pools and _are_shuffled(weights):
            rows = MOST_RESAMPLES
        task = partial(_task, statistic, self.order, weights, pooled)
        tasks = [partial(task, part) for part in blocks(count, 1, rows)]
        work = (ROWS * len(tasks) if pooled else count) * cost
        if not statistic.python and work < _QUICK_WEIGHTS:
            return np.concatenate([task() for task in tasks])
        if statistic.python:
            found = through_joblib(tasks, self.n_jobs)
        elif statistic.scheme.large or statistic.scheme.merged:
            found = _in_threads(tasks, self.n_jobs)
        else:
            found = (task() for task in tasks)
        values, done = np.empty((count, statistic.systems)), 0
        # Threads that each silence warnings could leave them silenced; this puts them back.
        title = weights.kind.capitalize()
        with progress_bar(title, count, "resamples") as bar, warnings.catch_warnings():
            for part in found:
                values[done : (done := done + len(part))] = part
                bar.update(len(part))
        return values


def _in_threads(tasks: Sequence[Callable[[], Floats]], n_jobs: int | None) -> Iterator[Floats]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = n_jobs or min(cores or 1, 8)
    if workers < 0:
        workers = max((cores or 1) + 1 + workers, 1)
    # BLAS's own threads would only fight with these.
    with blas_libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(workers) as pool:
        yield from pool.map(lambda task: task(), tasks)


def _are_shuffled(weights: _Weights) -> bool:
    """Whether each row's weights are drawn from the same distribution."""
    return weights.kind in ("bootstrap", "posterior") and not np.ndim(weights.concentration)


def _task(
    statistic: Statistic, order: Integers, weights: _Weights, pooled: bool, part: slice
) -> Floats:
    scheme, kind, rows = statistic.scheme, weights.kind, part.stop - part.start
    rng = np.random.Generator(np.random.SFC64([weights.seed, part.start]))
    prior = None
    if kind in ("posterior", "pseudo-items"):
        scale = np.broadcast_to(weights.scale, statistic.systems)
        prior = statistic.draw_prior(rows, weights.strength, scale, order, rng)
        prior = prior[:, np.argsort(order)]

    def of_units(chunk: slice) -> Floats:
        size, concentration = chunk.stop - chunk.start, weights.concentration
        match kind:
            case "bootstrap":
                return scheme.counts(size, rng)
            case "jackknife":
                return scheme.without(part.start + chunk.start, size)
            case "pseudo-items":
                return np.tile(scheme.copies.astype(float), (size, 1))
        if isinstance(concentration, np.ndarray):
            concentration = concentration[part][chunk]
        return scheme.dirichlet(size, rng, concentration)

    with np.errstate(all="ignore"):
        if pooled and kind == "bootstrap":
            sums = statistic.pooled(Pool.of(poisson_quantiles(), rng), rows)
        elif pooled:
            quantiles = gamma_quantiles(float(weights.concentration))
            sums = statistic.pooled(Pool.of(quantiles, rng), rows)
        elif kind == "pseudo-items" and statistic.pools:
            # What can be pooled adds its pseudo-items in `finish`, so one pass serves every row.
            sums = statistic.reduce(of_units(slice(0, 1)), None).repeat(rows, axis=0)
        else:
            sums = statistic.reduce_many(rows, of_units, prior, _are_shuffled(weights))
        return statistic.finish(sums, prior)[:, order]
