"""A suite's aggregates, and a difference on a new task, from format version 1."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.data.task_runs import SuiteRuns, TaskRuns
from howsure.frequentist.new_task import TaskGaps
from howsure.frequentist.pairs import Pairs
from howsure.models.suite import SuiteBootstrap
from howsure.models.task_differences import TaskDifferences
from howsure.results.answer import Answer


def upgrade(old: SimpleNamespace, result: Answer) -> Answer:
    """Give a result today's model, and the frequentist side of its differences."""
    if old.type == "NewTask":
        gaps = TaskGaps(old.tasks, old.differences, old.errors)
        model = TaskDifferences(gaps, old.centre, old.scale, old.reach, old.tail_rate)
        return replace(result, model=model, latent={})

    runs = tuple(map(_task_runs, old.data.runs))
    data = SuiteRuns(old.data.models, old.data.tasks, runs, old.data.paired)
    return replace(
        result,
        model=SuiteBootstrap(
            data, old.better, old.target, old.thresholds, old.bounds, old.resolution
        ),
        quantities=[_with_pairs(one, result, data.paired) for one in result.quantities],
        latent={},
        about={"normalised": old.normalised, "method": old.method, "resamples": old.resamples},
    )


def _task_runs(old: SimpleNamespace) -> TaskRuns:
    """A `span` past 1 meant that every task scored the same runs, in the same order."""
    run = np.arange(len(old.values))
    if getattr(old, "span", 1) > 1:
        run %= old.sizes[0]
    return TaskRuns(old.values, old.sizes, old.folds, run)


def _with_pairs(quantity: Quantity, result: Answer, paired: bool) -> Quantity:
    if (covariance := result.latent.get(f"{quantity.name} covariance")) is None:
        return quantity
    values = np.array(quantity.estimates(result.level))
    df = result.latent[f"{quantity.name} df"][:, 0]
    pairs = Pairs.of(values, covariance, df, "corrected", independent=not paired)
    return replace(quantity, pairs=pairs)
