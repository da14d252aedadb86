"""The aggregates of Agarwal et al. (2021), as functions of weights on a suite's scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from howsure.core.types import Floats, Integers
from howsure.data.task_runs import TaskRuns


@dataclass(frozen=True, eq=False)
class Aggregate:
    """One or more figures from the same scores.

    Attributes
    ----------
    runs : TaskRuns
    evaluate : function
        From weights shaped (score, resample) to values shaped (figure, resample).
    terms : array
        The values that each figure is an average of, as (figure, score).
    influence : array
        The empirical influence of each score, times its weight, as (figure, score).
    farthest : array
        How far each figure is moved by one more score as extreme as any that was seen.
    is_biased : bool
        Whether noise in the scores shifts the figure, as it does a median of means.
    """

    runs: TaskRuns
    evaluate: Callable[[Floats], Floats]
    terms: Floats
    influence: Floats
    farthest: Floats
    is_biased: bool = False

    @cached_property
    def estimates(self) -> Floats:
        """The plain sample values."""
        return self.evaluate(self.runs.weights[:, None])[:, 0]


def average(runs: TaskRuns, terms: Floats) -> Aggregate:
    """The mean over tasks and runs of each row of `terms`."""
    terms = np.atleast_2d(terms).astype(float)
    influence = _influence(runs, terms)
    farthest = np.abs(influence).max(axis=1)
    return Aggregate(runs, lambda weights: terms @ weights, terms, influence, farthest)


def interquartile_mean(runs: TaskRuns) -> Aggregate:
    """The mean of the middle half of all scores.

    Whole scores are cut from each end, as in `scipy.stats.trim_mean`.
    """
    order = np.argsort(runs.values, kind="stable")
    ordered, cut = runs.values[order], len(order) // 4 / len(order)
    steps = np.diff(ordered, append=ordered[-1]) / (1 - 2 * cut)
    totals = np.cumsum(runs.weights[order])
    plain = np.clip(totals, cut, 1 - cut)
    kept = np.diff(plain, prepend=cut) / (1 - 2 * cut)
    kept[kept < 1e-12] = 0
    estimate, middle = kept @ ordered, ordered[kept > 0]

    # Weight that moves below a step between two scores takes that step out of the mean. Only the
    # steps within 5 sds of a cut can cross it, and the others' effect is linear.
    shares = np.bincount(runs.run, runs.weights * runs.overlap[runs.task])
    reach = 5 * np.linalg.norm(shares) / 2 + 5 * shares.max()
    near = np.abs(np.abs(totals - 0.5) - (0.5 - cut)) < reach
    slopes = np.empty(len(order))
    slopes[order] = np.cumsum((steps * (~near & (plain == totals)))[::-1])[::-1]
    edges = np.append(0, np.flatnonzero(near) + 1)
    gather = sparse.csr_array((np.ones(len(order)), order, edges), (len(edges) - 1, len(order)))
    origin = estimate + slopes @ runs.weights
    steps, plain = steps[near], plain[near, None]

    def evaluate(weights: Floats) -> Floats:
        below = _running_totals(gather @ weights)
        np.clip(below, cut, 1 - cut, out=below)
        below -= plain
        return origin - slopes @ weights - steps[None] @ below

    winsorised = np.clip(runs.values, middle[0], middle[-1])[None]
    influence = _influence(runs, winsorised) / (1 - 2 * cut)
    return Aggregate(runs, evaluate, winsorised, influence, np.abs(influence).max(axis=1))


def median_of_means(runs: TaskRuns) -> Aggregate:
    """The median of the tasks' mean scores."""
    means, tasks = runs.means(runs.values), len(runs.sizes)
    summing = task_sums(runs, runs.values * tasks)

    def evaluate(weights: Floats) -> Floats:
        ordered = np.sort(np.ascontiguousarray((summing @ weights).T), axis=1)
        return (ordered[None, :, (tasks - 1) // 2] + ordered[None, :, tasks // 2]) / 2

    # A task counts by how likely it is to be the middle one.
    distances = np.abs(means - np.median(means))
    reach = np.hypot(runs.errors(runs.values), np.sort(distances)[:2].max())
    reach += 1e-9 * reach.max() or 1.0
    shares = np.exp(-((distances / reach) ** 2) / 2) / reach
    shares /= shares.sum()
    on_own_task = _influence(runs, runs.values) * tasks
    largest = np.maximum.reduceat(np.abs(on_own_task), runs.starts, axis=1)
    farthest = largest @ shares * np.sqrt(shares @ shares)
    influence = on_own_task * shares[runs.task]
    return Aggregate(runs, evaluate, runs.values[None], influence, farthest, is_biased=tasks > 2)


def improvement(a: TaskRuns, b: TaskRuns, paired: bool) -> Aggregate:
    """The chance that a run of a scores above a run of b, on a task picked at random.

    A tie counts as half. If `paired`, the two runs share their split.
    """
    if paired:
        return average(a, (1 + np.sign(a.values - b.values)) / 2)
    tasks, split = len(a.sizes), len(a.values)
    both = TaskRuns(
        np.append(a.values, b.values),
        np.append(a.sizes, b.sizes),
        np.append(a.folds, b.folds),
        np.append(a.run, b.run + a.run.max() + 1),
    )
    order, left, right = _places(a, b)

    def evaluate(weights: Floats) -> Floats:
        below = np.pad(_running_totals(weights[split + order]), ((1, 0), (0, 0)))
        beaten = (below[left] + below[right]) / 2 - below[b.starts[a.task]]
        # Each model has half of the weight.
        return 4 * tasks * np.einsum("ij,ij->j", weights[:split], beaten)[None]

    wins, losses = _share_beaten(a, b), _share_beaten(b, a)
    influence = np.hstack([_influence(a, wins), -_influence(b, losses)])
    terms = np.append(wins, 1 - losses)[None]
    return Aggregate(both, evaluate, terms, influence, np.abs(influence).max(axis=1))


def task_sums(runs: TaskRuns, values: Floats) -> sparse.csr_array:
    """The matrix that turns weights, as (score, resample), into each task's weighted sum."""
    count = len(values)
    return sparse.csr_array((values, np.arange(count), np.append(runs.starts, count)))


def _running_totals(rows: Floats) -> Floats:
    """`rows.cumsum(axis=0)` in place, which NumPy would add up one number at a time."""
    depth = int(np.sqrt(len(rows)))
    blocks = rows[: len(rows) // depth * depth].reshape(-1, depth, rows.shape[1])
    for row in range(1, depth):
        blocks[:, row] += blocks[:, row - 1]
    blocks[1:] += blocks[:-1, -1:].cumsum(axis=0)
    for row in range(len(blocks) * depth, len(rows)):
        rows[row] += rows[row - 1]
    return rows


def _influence(runs: TaskRuns, values: Floats) -> Floats:
    return np.atleast_2d(runs.residuals(values) * runs.weights * runs.overlap[runs.task])


def _share_beaten(one: TaskRuns, other: TaskRuns) -> Floats:
    """For each of one model's scores, the share of the other's on that task that it is above."""
    _, low, high = _places(one, other)
    return ((low + high) / 2 - other.starts[one.task]) / other.sizes[one.task]


def _places(a: TaskRuns, b: TaskRuns) -> tuple[Integers, Integers, Integers]:
    """The order of b's scores by task and size, and the span that each of a's ties with there."""
    distinct, ranks = np.unique(np.concatenate([a.values, b.values]), return_inverse=True)
    keys = np.concatenate([a.task, b.task]) * len(distinct) + ranks
    own, other = np.split(keys, [len(a.values)])
    order = np.argsort(other, kind="stable")
    return order, other[order].searchsorted(own, "left"), other[order].searchsorted(own, "right")
