"""From a table of models × tasks × seeds to each model's runs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from howsure.analyses.suite.runs import TaskRuns
from howsure.analyses.suite.shared_runs import move_together
from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import Factor, crossed
from howsure.core.types import Floats, Integers, Label
from howsure.data.observations import Observations
from howsure.data.runs import refuse_repeats


@dataclass(frozen=True, eq=False)
class SuiteRuns:
    """Every model's runs on the same tasks. If `paired`, they line up split by split."""

    models: tuple[Label, ...]
    tasks: tuple[Label, ...]
    runs: tuple[TaskRuns, ...]
    paired: bool


def arrange(
    scores: Observations, values: Floats, shared: bool | None, missing: str, notes: list[str]
) -> SuiteRuns:
    """Group `values`, one for each of the scores, in an order that they alone decide."""
    labels = dict(scores.labels)
    labels.setdefault("model", Factor("model", np.zeros(len(values), np.intp), ("all",)))
    if splits := [role for role in ("seed", "fold") if role in labels]:
        refuse_repeats(scores, ["model", "task", *splits])
    else:
        notes.append("With no seed=, each row is taken as an independent run.")
    if not (keep := _supported(labels["model"], labels["task"], missing, notes)).all():
        labels, values = {role: one.take(keep) for role, one in labels.items()}, values[keep]

    model, task = labels["model"], labels["task"]
    shape = len(model.levels), len(task.levels)
    cell = model.codes * shape[1] + task.codes
    sizes, folds = np.bincount(cell).reshape(shape), np.zeros(shape, np.intp)
    paired = False
    if "fold" in labels:
        first = np.unique(crossed(cell, labels["fold"].codes), return_index=True)[1]
        folds = np.bincount(cell[first]).reshape(shape)
        folds[folds == 1] = 0
        split = crossed(task.codes, *(labels[role].codes for role in splits))
        paired = bool(folds.all() and (np.bincount(split) == shape[0]).all())
        if folds.any() and not paired and shape[0] > 1:
            notes.append("The models do not share all their folds, so they are not paired.")

    # Sums are taken over sorted values, so that not even their last digit depends on row order.
    ascending = values[np.lexsort((values, cell))]
    totals = np.add.reduceat(ascending, np.cumsum(sizes) - sizes.ravel()).reshape(shape)
    lowest = ascending[np.cumsum(sizes) - sizes.ravel()].reshape(shape)
    tasks = np.lexsort([*np.sort(lowest, axis=0), *np.sort(totals / sizes, axis=0)])
    models = np.lexsort([*lowest[:, tasks].T, *totals[:, tasks].T])
    within: np.ndarray = values
    if paired:
        table = np.empty((shape[0], split.max() + 1))
        table[model.codes, split] = values
        within = np.argsort(np.lexsort(table[models]))[split]
    place = np.argsort(tasks)[task.codes]
    order = np.lexsort((within, place, model.codes))
    pieces = np.split(values[order], np.cumsum(sizes.sum(axis=1))[:-1])
    span, tables = 1, None if shared is False else _by_seed(labels, place, values, sizes, folds)
    if shared and tables is None:
        raise InputError(
            "shared_runs=True needs seed= and no fold=, and each of a model's seeds on every task."
        )
    if tables and (shared or move_together([tables[i] for i in models])):
        pieces, span = [table[:, np.lexsort(table)].ravel() for table in tables], shape[1]
        if shared is None:
            notes.append(
                "The same seeds score high or low on several tasks, so each is taken as one run "
                "that all tasks scored. If every task had its own runs, say shared_runs=False."
            )
    return SuiteRuns(
        tuple(model.levels[i] for i in models),
        tuple(task.levels[i] for i in tasks),
        tuple(TaskRuns(pieces[i], sizes[i, tasks], folds[i, tasks], span) for i in models),
        paired,
    )


def _by_seed(
    labels: Mapping[str, Factor], task: Integers, values: Floats, sizes: Integers, folds: Integers
) -> list[Floats] | None:
    """Each model's scores as (task, seed); None unless each of its seeds ran once on every task."""
    if "seed" not in labels or folds.any() or (sizes != sizes[:, :1]).any():
        return None
    names = list(map(str, labels["seed"].levels))
    number = np.argsort(np.lexsort((names, list(map(len, names)))))
    run = crossed(labels["model"].codes, number[labels["seed"].codes])
    if run.max() + 1 != sizes[:, 0].sum():
        return None
    table = np.empty((sizes.shape[1], run.max() + 1))
    table[task, run] = values
    return np.hsplit(table, np.cumsum(sizes[:-1, 0]))


def _supported(model: Factor, task: Factor, missing: str, notes: list[str]) -> np.ndarray:
    """The rows of tasks on which every model has at least two runs."""
    cells, counts = np.unique(task.codes * len(model.levels) + model.codes, return_counts=True)
    owners, models = np.divmod(cells[counts > 1], len(model.levels))
    whole = np.bincount(owners, minlength=len(task.levels)) == len(model.levels)
    if whole.all():
        return whole[task.codes]
    short = np.flatnonzero(~whole)
    lacking = np.setdiff1d(np.arange(len(model.levels)), models[owners == short[0]])[0]
    count = int(((model.codes == lacking) & (task.codes == short[0])).sum())
    problem = (
        f"{model.levels[lacking]!r} has {counted(count, 'run')} on {task.levels[short[0]]!r}. "
        "Every model needs at least 2 on every task, to show how much runs vary."
    )
    if not whole.any():
        raise InputError(
            f"{problem} For one score a task, use howsure.leaderboard with the tasks as item=.",
            Fix("leaderboard", task=None),
        )
    names = sorted((task.levels[i] for i in short), key=str)
    named = f"{counted(len(short), 'task')} ({listing(names)})"
    if missing == "raise":
        raise InputError(
            f"{problem} Add runs, or leave out {named} with missing='drop'.", Fix(missing="drop")
        )
    notes.append(f"Dropped {named} for all models, as some model has fewer than 2 runs there.")
    return whole[task.codes]
