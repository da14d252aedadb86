"""A curve's estimate at each step, and what the runs show of its errors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.types import Bounds, Floats
from howsure.data.task_runs import TaskRuns
from howsure.frequentist.estimate import Estimate, mean_variance
from howsure.resampling.aggregates import interquartile_mean
from howsure.resampling.within_tasks import Series, run_loadings


@dataclass(frozen=True, eq=False)
class CurveEstimate:
    """One config's curve.

    Attributes
    ----------
    loadings : array
        As (run, step): each independent run's part in the error. Their squares sum to its variance.
    df : float
    resolution : float
    """

    steps: Floats
    values: Floats
    loadings: Floats
    df: float
    resolution: float

    @classmethod
    def of_runs(cls, steps: Floats, scores: Floats, resolution: float) -> Self:
        """The mean of scores shaped (run, step)."""
        count, means = len(scores), scores.mean(axis=0)
        loadings = (scores - means) / np.sqrt(count * (count - 1))
        return cls(steps, means, loadings[np.lexsort(loadings.T)], count - 1, resolution)

    @classmethod
    def of_tasks(cls, steps: Floats, runs: TaskRuns, scores: Floats, resolution: float) -> Self:
        """The interquartile mean of scores shaped (score, step), which lie as in `runs`."""
        each = [interquartile_mean(TaskRuns(x, runs.sizes, runs.folds, runs.run)) for x in scores.T]
        loadings = np.transpose([run_loadings(one)[0] for one in each])
        last, zero = each[-1], np.zeros((1, 1))
        df = Series([last], False, (-np.inf, np.inf), zero, zero + len(scores), zero).df.item()
        return cls(steps, np.array([one.estimates[0] for one in each]), loadings, df, resolution)

    @cached_property
    def variances(self) -> Floats:
        """Of each step's estimate."""
        count = len(self.loadings)
        return mean_variance((self.loadings**2).sum(axis=0) * count, count, self.resolution)

    def intervals(self, level: float, bounds: Bounds) -> dict[str, list[Interval]]:
        """The pointwise t intervals, and Bonferroni's band."""
        each = [
            Estimate(*pair, self.df)
            for pair in zip(self.values, np.sqrt(self.variances), strict=True)
        ]
        together = (one.interval(1 - (1 - level) / len(each), SIMULTANEOUS) for one in each)
        return {
            "t": [one.interval(level, "t").within(bounds) for one in each],
            SIMULTANEOUS: [replace(one, level=level).within(bounds) for one in together],
        }
