"""Two models' difference on each task of a suite, and the prediction interval for another task."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howsure.core.errors import InputError, counted
from howsure.core.interval import Interval
from howsure.core.scale import share_on_bounds
from howsure.core.types import Bounds, Floats, Label
from howsure.data.task_runs import SuiteRuns, TaskRuns
from howsure.frequentist.estimate import Estimate, mean_variance

FEWEST_TASKS = 3


@dataclass(frozen=True, eq=False)
class TaskGaps:
    """Each task's mean difference.

    Attributes
    ----------
    tasks : tuple
    differences : array
    errors : array
        The standard errors of the noise that each task has to itself.
    shared_error, shared_df : float
        The standard error of the luck that shared runs have on all tasks, and its degrees of
        freedom.
    """

    tasks: tuple[Label, ...]
    differences: Floats
    errors: Floats
    shared_error: float = 0.0
    shared_df: float = 30.0

    @classmethod
    def of(cls, data: SuiteRuns, a: int, b: int, bounds: Bounds, resolution: float) -> Self:
        """From the runs of the models at positions a and b."""
        if len(data.tasks) < FEWEST_TASKS:
            raise InputError(
                f"{counted(len(data.tasks), 'task')} cannot show how much tasks vary. "
                f"over='new_task' needs at least {FEWEST_TASKS}."
            )
        one, other = data.runs[a], data.runs[b]
        differences = one.means(one.values) - other.means(other.values)
        if data.paired:
            variances, df = one.errors(one.values - other.values) ** 2, one.df
        else:
            variances = one.errors(one.values) ** 2 + other.errors(other.values) ** 2
            df = one.df + other.df

        shared = max(_covariance_of_tasks(one) + _covariance_of_tasks(other), 0.0)
        if shared:
            variances *= max(1 - shared / variances.mean(), 0)
        # A few runs can agree by luck, so each task borrows a degree of freedom from the rest.
        variances = (df * variances + np.median(variances)) / (df + 1)
        variances = np.maximum(variances, _at_bounds(one, bounds) + _at_bounds(other, bounds))
        errors = np.sqrt(mean_variance(variances * one.sizes, one.sizes, resolution))
        gaps = cls(data.tasks, differences, errors)
        if not data.is_shared:
            return gaps
        return replace(gaps, shared_error=float(np.sqrt(shared)), shared_df=float(np.median(df)))

    def prediction_interval(self, level: float) -> Interval:
        """That of a random-effects meta-analysis (Higgins et al. 2009), with equal weights.

        It assumes normal differences, so it is extended to hold the middle of those that were seen.
        """
        count, total = len(self.tasks), self.differences.var(ddof=1)
        mean, noise = self.differences.mean(), np.mean(self.errors**2)
        # Noise can hide a spread of about this size, so less than that is never assumed.
        between = max(total - noise, noise * np.sqrt(2 / (count - 1)))
        estimate = Estimate(mean, np.sqrt(between + (between + noise) / count), count - 1)
        if self.shared_error:
            estimate -= Estimate(0.0, self.shared_error, self.shared_df)
        normal = estimate.interval(level, "prediction")
        # Without its noise, each difference would lie about this far from the mean.
        seen = mean + (self.differences - mean) * np.sqrt(between / (between + self.errors**2))
        lower, upper = np.quantile(seen, [(1 - level) / 2, (1 + level) / 2])
        return replace(normal, lower=min(normal.lower, lower), upper=max(normal.upper, upper))


def _at_bounds(runs: TaskRuns, bounds: Bounds) -> Floats:
    """The variance that an unseen score at each bound gives a task's mean, if scores lie there."""
    if not (on_bounds := share_on_bounds(runs.values, bounds)):
        return np.zeros(len(runs.sizes))
    return on_bounds * ((bounds[1] - bounds[0]) / (runs.sizes + 2)) ** 2


def _covariance_of_tasks(runs: TaskRuns) -> float:
    """The covariance of two tasks' mean scores, averaged over all pairs of tasks."""
    if not runs.is_shared:
        return 0.0
    count, sizes = len(runs.sizes), runs.sizes[runs.task]
    terms = runs.residuals(runs.values) / np.sqrt(sizes * (sizes - 1))
    products = np.sum(np.bincount(runs.run, terms) ** 2) - np.sum(terms**2)
    return float(products / (count * (count - 1)))
