"""What a suite prints, and a difference on a new task."""

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.errors import counted
from howsure.data.task_runs import SuiteRuns
from howsure.models.suite import SuiteBootstrap
from howsure.results.answer import Answer
from howsure.results.digits import chance, level_text
from howsure.results.display import (
    column_table,
    label_table,
    ranking,
    row_digits,
    span_cells,
    value_cells,
    with_interval,
)
from howsure.results.document import Block, Description
from howsure.results.text.difference import describe_difference

TITLES = {"iqm": "IQM", "median": "median", "mean": "mean", "optimality_gap": "optimality gap"}


def describe_suite(result: Answer, model: SuiteBootstrap) -> Description:
    """The ranking by IQM, the other aggregates, and what was taken as random."""
    data, level = model.data, level_text(result.level)
    sizes = np.array([runs.sizes for runs in data.runs])
    extent = " to ".join(f"{size:,}" for size in sorted({sizes.min(), sizes.max()}))
    columns = {}
    for name, short in [("median", "median"), ("mean", "mean"), ("optimality_gap", "gap")]:
        quantity = result.quantity(name)
        digits, hpd = row_digits(result, quantity), quantity.credible(result.level, "hpd")
        columns[TITLES[name]] = value_cells(digits, quantity.estimates(result.level))
        columns[f"{level} HPD of\n{short}"] = span_cells(digits, hpd)
    scores = "normalised scores" if result.about["normalised"] else "scores"
    has_folds = data.has_folds
    tasks = counted(len(data.tasks), "task")
    ranked = ranking(result, result.quantity(), "model", f"interquartile mean over {tasks}")
    return Description(
        ranked.conclusion,
        [
            f"Interquartile mean (IQM) of {scores} on {tasks}, {extent} runs each "
            f"({model.better} is better)",
            *ranked.summary,
        ],
        f"Runs{', which the tasks share,' * data.is_shared} are treated as random and tasks as "
        f"fixed, so the intervals are about {these_tasks(data)} only."
        + " They allow for the overlap between folds."
        * has_folds,
        [
            *ranked.further,
            *column_table("model", data.models, columns),
            f"The optimality gap is the mean shortfall from a score of {model.target:g}.",
            "The posterior is a Bayesian bootstrap's, with Student's scale for few runs and a bias "
            "term for the median. Its prior mass is up to one unseen extreme score, and up to two "
            "at the bounds.",
        ],
    )


def these_tasks(data: SuiteRuns) -> str:
    """The words for a suite's own tasks."""
    return "this task" if len(data.tasks) == 1 else f"these {len(data.tasks):,} tasks"


def improvement_remarks(result: Answer, improvement: Quantity, a: str, b: str) -> list[str]:
    """What follows the verdict of a difference on a suite's own tasks."""
    return [
        f"Probability of improvement: a run of {a} beats one of {b} "
        f"{with_interval(result, improvement)} of the time on these tasks.",
        "This is about these tasks only. For another like them, use over='new_task'.",
    ]


def describe_new_task(result: Answer, tasks: int) -> Description:
    """The difference on a new task, and on a typical one."""
    assert result.contrast is not None
    typical = result.quantity("typical_difference")
    basis = f"in mean score on a new task like these {tasks:,}"
    by_task: list[Block] = []
    if result.has("shrunk_difference"):
        pooled = label_table(result, result.quantity("shrunk_difference"), "task")
        by_task = ["Each data set's own difference, partially pooled:", *pooled]
    random = (
        "The model is of each task's estimated difference. Tasks are treated as a random sample, "
        "and nothing is adjusted for other comparisons. For these tasks only, use "
        "over='these_tasks'."
    )
    found = describe_difference(result, basis, random, "a new task")
    on_typical = (
        f"On a typical task the difference is {with_interval(result, typical)}, and "
        f"P({result.contrast.a} > {result.contrast.b}) is "
        f"{chance(result.probability(typical.name, above=0))}."
    )
    return found._replace(summary=[*found.summary, on_typical], further=by_task)
