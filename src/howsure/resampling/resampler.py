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
from howsure.resampling.intervals import Jackknife
from howsure.resampling.pooled import MOST_RESAMPLES, ROWS, Pool
from howsure.resampling.statistic import Statistic

type Kind = Literal["bootstrap", "posterior", "jackknife"]

# Weights are made this many at a time. NumPy's temporary arrays must fit the processor's cache,
# while compiled loops gain from longer spells without the interpreter's lock.
_CHUNK, _COMPILED_CHUNK = 15_000, 130_000
# A task holds at most so many weights, results and resamples. Each has its own seed, and none of
# these limits depends on the number of workers, so neither do the results.
_TASK_WEIGHTS, _TASK_RESULTS, _TASK_ROWS = 5_000_000, 500_000, 1000
_FUNCTION_TASK_ROWS = 100
# Fewer weights than this are done before threads or a progress bar would have paid for themselves.
_QUICK_WEIGHTS = 4_000_000


@dataclass(frozen=True, eq=False)
class Resampler:
    """Runs a statistic that is prepared for its scheme. Values come as (resample, system).

    Systems come in the given `order`, and what each draws follows its place in that.
    `python` marks a statistic that holds the interpreter, and so needs joblib's processes.
    """

    statistic: Statistic
    order: Integers
    n_jobs: int | None = None
    python: bool = False

    def bootstrap(self, count: int, rng: np.random.Generator) -> Floats:
        """The statistic of so many resamples."""
        return self._run("bootstrap", count, int(rng.integers(2**63)))

    def posterior(
        self, count: int, strength: float, scale: float, rng: np.random.Generator
    ) -> Floats:
        """Bayesian bootstrap draws, with `strength` times the pseudo-items, each `scale` items."""
        return self._run("posterior", count, int(rng.integers(2**63)), strength, scale)

    def jackknife(self) -> Jackknife:
        """The effect of leaving out each unit, or each of a bounded number of groups."""
        scheme = self.statistic.scheme
        groups, copies = scheme.left_out
        strata = scheme.stratum[[group[0] for group in groups]]
        return Jackknife.of(self._run("jackknife", len(groups)), copies, strata)

    def _run(
        self, kind: Kind, count: int, seed: int = 0, strength: float = 1, scale: float = 1
    ) -> Floats:
        statistic = self.statistic
        cost = statistic.scheme.cost
        most = _FUNCTION_TASK_ROWS if self.python else _TASK_ROWS
        rows = max(min(_TASK_WEIGHTS // cost, _TASK_RESULTS // statistic.width, most), 1)
        if pooled := statistic.pools and kind != "jackknife":
            rows = MOST_RESAMPLES
        task = partial(_task, statistic, self.order, kind, pooled, seed, strength, scale)
        tasks = [partial(task, part) for part in blocks(count, 1, rows)]
        work = (ROWS * len(tasks) if pooled else count) * cost
        if not self.python and work < _QUICK_WEIGHTS:
            return np.concatenate([task() for task in tasks])
        if self.python:
            found = through_joblib(tasks, self.n_jobs)
        elif statistic.scheme.large or statistic.scheme.merged:
            found = _in_threads(tasks, self.n_jobs)
        else:
            found = (task() for task in tasks)
        values, done = np.empty((count, statistic.systems)), 0
        # Threads that each silence warnings could leave them silenced; this puts them back.
        with progress_bar(kind.capitalize(), count, "resamples") as bar, warnings.catch_warnings():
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


def _task(
    statistic: Statistic,
    order: Integers,
    kind: Kind,
    pooled: bool,
    seed: int,
    strength: float,
    scale: float,
    part: slice,
) -> Floats:
    scheme, rng = statistic.scheme, np.random.Generator(np.random.SFC64([seed, part.start]))
    prior, rows = None, part.stop - part.start
    if kind == "posterior":
        prior = statistic.draw_prior(rows, strength, scale, order, rng)[:, np.argsort(order)]

    def reduced(chunk: slice) -> Floats:
        size = chunk.stop - chunk.start
        if kind == "jackknife":
            weights = scheme.without(part.start + chunk.start, size)
        else:
            weights = (scheme.counts if kind == "bootstrap" else scheme.dirichlet)(size, rng)
        return statistic.reduce(weights, None if prior is None else prior[chunk])

    with np.errstate(all="ignore"):
        if pooled:
            sums = statistic.pooled(Pool.of(kind == "bootstrap", rng), rows)
        else:
            chunks = blocks(rows, len(scheme.items), _COMPILED_CHUNK if scheme.large else _CHUNK)
            sums = np.concatenate(list(map(reduced, chunks)))
        return statistic.finish(sums, prior)[:, order]
