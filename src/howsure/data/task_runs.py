"""Each model's runs on a suite of tasks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from howsure.core.groups import first_rows
from howsure.core.types import Floats, Integers, Label


@dataclass(frozen=True, eq=False)
class TaskRuns:
    """One model's scores, task after task.

    Attributes
    ----------
    values : array
    sizes : array
        The number of scores on each task.
    folds : array
        The number of cross-validation folds on each task, or 0 where it has none.
    run : array
        Numbers the independent runs. Scores have one number if one trained model gave them.
    """

    values: Floats
    sizes: Integers
    folds: Integers
    run: Integers

    @cached_property
    def starts(self) -> Integers:
        """Where each task's scores begin."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def task(self) -> Integers:
        """Each score's task."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def weights(self) -> Floats:
        """Each score's share of the suite. Tasks count equally, however many runs they have."""
        return 1 / (len(self.sizes) * self.sizes[self.task])

    @property
    def is_shared(self) -> bool:
        """Whether any run was scored on several tasks."""
        return bool(self.run.max() + 1 < len(self.run))

    @cached_property
    def stratum(self) -> Integers:
        """Numbers the sets of tasks that have runs in common, and gives each task's set."""
        stratum = np.arange(len(self.sizes))
        while True:
            of_run = np.full(self.run.max() + 1, len(stratum))
            np.minimum.at(of_run, self.run, stratum[self.task])
            joined = np.minimum.reduceat(of_run[self.run], self.starts)
            if (joined == stratum).all():
                return np.unique(stratum, return_inverse=True)[1]
            stratum = joined

    @cached_property
    def run_stratum(self) -> Integers:
        """Each run's stratum."""
        first_scores = first_rows(self.run)
        return self.stratum[self.task[first_scores]]

    @property
    def overlap(self) -> Floats:
        """How much overlapping training sets multiply the standard error of each task's mean.

        Its variance is s² (1/n + n_test/n_train) in place of s²/n (Nadeau and Bengio 2003).
        """
        return np.sqrt(1 + (self.folds > 0) * self.sizes / np.maximum(self.folds - 1, 1))

    @property
    def df(self) -> Integers:
        """The degrees of freedom of each task's variance. Repeating the folds adds none."""
        return np.where(self.folds > 0, self.folds, self.sizes) - 1

    def sums(self, values: Floats) -> Floats:
        """Add up each task's values, along the last axis."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def means(self, values: Floats) -> Floats:
        """Average each task's values, along the last axis."""
        return self.sums(values) / self.sizes

    def residuals(self, values: Floats) -> Floats:
        """Each value less its task's mean."""
        return values - self.means(values)[..., self.task]

    def errors(self, values: Floats) -> Floats:
        """The standard error of each task's mean."""
        return self.overlap * np.sqrt(self.means(self.residuals(values) ** 2) / (self.sizes - 1))

    def unshared(self) -> "TaskRuns":
        """The same scores, as if every task had runs of its own."""
        return TaskRuns(self.values, self.sizes, self.folds, np.arange(len(self.values)))


@dataclass(frozen=True, eq=False)
class SuiteRuns:
    """Every model's runs on the same tasks. If `paired`, they line up split by split."""

    models: tuple[Label, ...]
    tasks: tuple[Label, ...]
    runs: tuple[TaskRuns, ...]
    paired: bool

    @property
    def is_shared(self) -> bool:
        """Whether any run was scored on several tasks."""
        return any(runs.is_shared for runs in self.runs)

    @property
    def has_folds(self) -> bool:
        """Whether any task's runs are the folds of a cross-validation."""
        return any(runs.folds.any() for runs in self.runs)
