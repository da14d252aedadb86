"""From a table of models × tasks × seeds to each model's runs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import Factor, crossed, first_rows, label_text
from howsure.core.notes import Caution
from howsure.core.types import Floats, Integers
from howsure.data.observations import Observations
from howsure.data.runs import refuse_repeats
from howsure.data.task_runs import SuiteRuns, TaskRuns

# A task whose scores are this many times the typical task's is pointed out.
OUTSIZED = 20
# Runs in order of score are pointed out where independent ones would be so less often than this.
_SORTED_BY_CHANCE = 1e-3


def arrange(
    scores: Observations, values: Floats, shared: bool | None, missing: str, notes: list[str]
) -> SuiteRuns:
    """Group `values`, one for each of the scores, in an order that they alone decide.

    Unless `shared` is False, a model's scores with one seed label come from one run.
    """
    labels = dict(scores.labels)
    labels.setdefault("model", Factor("model", np.zeros(len(values), np.intp), ("all",)))
    if splits := [role for role in ("seed", "fold") if role in labels]:
        refuse_repeats(scores, ["model", "task", *splits])
    else:
        notes.append("With no seed=, each row is taken as an independent run.")
    dropped: list[str] = []
    if not (keep := _supported(labels["model"], labels["task"], missing, dropped)).all():
        labels, values = {role: one.take(keep) for role, one in labels.items()}, values[keep]

    model, task = labels["model"], labels["task"]
    shape = len(model.levels), len(task.levels)
    cell = model.codes * shape[1] + task.codes
    sizes = np.bincount(cell).reshape(shape)
    models, tasks = _order_by_content(values, cell, sizes)
    place = np.argsort(tasks)[task.codes]
    folds = _fold_counts(labels, cell).reshape(shape)

    within_task: np.ndarray = values
    run = None
    paired = False
    if folds.any():
        split = crossed(task.codes, *(labels[role].codes for role in splits))
        paired = bool(folds.all() and (np.bincount(split) == shape[0]).all())
        if paired:
            table = np.empty((shape[0], split.max() + 1))
            table[model.codes, split] = values
            within_task = np.argsort(np.lexsort(table[models]))[split]
        elif shape[0] > 1:
            notes.append("The models do not share all their folds, so they are not paired.")
    elif shared is not False and "seed" in labels:
        within_task = run = _run_numbers(model.codes, labels["seed"].codes, place, values)

    order = np.lexsort((within_task, place, model.codes))
    rows = np.split(order, np.cumsum(sizes.sum(axis=1))[:-1])
    runs = []
    for i in models:
        numbers = np.arange(len(rows[i])) if run is None else run[rows[i]] - run[rows[i]].min()
        runs.append(TaskRuns(values[rows[i]], sizes[i, tasks], folds[i, tasks], numbers))
    data = SuiteRuns(
        tuple(model.levels[i] for i in models),
        tuple(task.levels[i] for i in tasks),
        tuple(runs),
        paired,
    )
    if shared and shape[1] > 1 and not data.is_shared:
        raise InputError(
            "shared_runs=True needs seed= and no fold=, and the same seeds on several tasks."
        )
    if shared is None and data.is_shared:
        notes.append(_sharing_note(model, labels["seed"], cell, values))
    notes += dropped
    return data


def with_published_baseline(scores: Observations, baseline: Any) -> Observations:
    """A baseline's one score on a task stands for as many tied runs as the others have."""
    names = list(map(label_text, scores.labels["model"].levels)) if "model" in scores.labels else []
    if label_text(baseline) not in names:
        raise InputError(f"baseline={baseline!r} is not one of the models {listing(names)}.")
    cells = scores.cells("model", "task")
    sizes = np.bincount(cells)[cells]
    is_single = (sizes == 1) & (scores.labels["model"].codes == names.index(label_text(baseline)))
    if not is_single.any():
        return scores
    rows = np.repeat(np.arange(len(scores)), np.where(is_single, sizes.max(initial=2), 1))
    repeated = scores.take(rows)
    labels = dict(repeated.labels)
    if role := next((role for role in ("seed", "fold") if role in labels), None):
        old = labels[role]
        codes = np.where(is_single[rows], len(old.levels) + np.arange(len(rows)), old.codes)
        labels[role] = Factor.of(old.name, codes)
    return replace(repeated, labels=labels).noting(
        f"The single scores of {baseline!r} count as exact. If each is from one run, its luck is "
        "in no interval here."
    )


def outsized_task_note(data: SuiteRuns, normalised: bool) -> list[str]:
    """A note on a task whose scores dwarf the others', if there is one."""
    sizes = np.mean([runs.means(np.abs(runs.values)) for runs in data.runs], axis=0)
    if not sizes.max() > OUTSIZED * np.median(sizes) > 0:
        return []
    advice = "" if normalised else " To put tasks on one scale, give reference=."
    return [
        f"Scores on {data.tasks[sizes.argmax()]!r} are {sizes.max() / np.median(sizes):,.0f} "
        f"times those on a typical task, so it weighs heavily in the mean.{advice}"
    ]


def _order_by_content(values: Floats, cell: Integers, sizes: Integers) -> tuple[Integers, Integers]:
    """An order of the models and one of the tasks, which no label or row order affects."""
    # Sums are taken over sorted values, so that not even their last digit depends on row order.
    ascending = values[np.lexsort((values, cell))]
    starts = np.cumsum(sizes) - sizes.ravel()
    totals = np.add.reduceat(ascending, starts).reshape(sizes.shape)
    lowest = ascending[starts].reshape(sizes.shape)
    tasks = np.lexsort([*np.sort(lowest, axis=0), *np.sort(totals / sizes, axis=0)])
    return np.lexsort([*lowest[:, tasks].T, *totals[:, tasks].T]), tasks


def _fold_counts(labels: Mapping[str, Factor], cell: Integers) -> Integers:
    """The number of folds that each model has on each task; 0 for none or one."""
    if "fold" not in labels:
        return np.zeros(cell.max() + 1, np.intp)
    first = first_rows(crossed(cell, labels["fold"].codes))
    counts = np.bincount(cell[first])
    return np.where(counts > 1, counts, 0)


def _run_numbers(model: Integers, seed: Integers, task: Integers, values: Floats) -> Integers:
    """Number the seeds of each model in turn, in an order that their scores decide."""
    run = crossed(model, seed)
    by_task = np.argsort(task, kind="stable")
    first = by_task[first_rows(run[by_task])]
    fingerprints = np.bincount(run[by_task], (values * np.sqrt(task + np.pi))[by_task])
    return np.argsort(np.lexsort((fingerprints, values[first], task[first], model[first])))[run]


def _sharing_note(model: Factor, seed: Factor, cell: Integers, values: Floats) -> str:
    names = list(map(str, seed.levels))
    number = np.argsort(np.lexsort((names, list(map(len, names)))))[seed.codes]
    by_seed = np.lexsort((number, cell))
    of_model = np.split(by_seed, np.cumsum(np.bincount(model.codes))[:-1])
    ranked = [
        label
        for label, rows in zip(model.levels, of_model, strict=True)
        if _is_sorted(values[rows], cell[rows])
    ]
    if ranked:
        return Caution(
            "Scores with one seed label are taken as one run, but on every task the seeds of "
            f"{listing(sorted(ranked, key=str))} are in order of score. If the table was sorted, "
            "they are ranks and not runs, and the intervals are too wide: say shared_runs=False."
        )
    return (
        "Scores with one seed label are taken as one run that those tasks scored. If every task "
        "had runs of its own, say shared_runs=False, which gives narrower intervals."
    )


def _is_sorted(values: Floats, task: Integers) -> bool:
    """Whether scores rise within every task, or fall, as in some published tables."""
    same_task = np.diff(task) == 0
    steps = np.sign(np.diff(values))[same_task]
    distinct_scores = 1 + np.bincount(task[1:][same_task], steps != 0)
    log_chance = -special.gammaln(1 + distinct_scores).sum()
    return bool(np.ptp(steps) < 2 and log_chance < np.log(_SORTED_BY_CHANCE))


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
        "Every model needs at least 2 on every task, to show how much runs vary, but for a "
        "published baseline=."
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


def task_runs_of(
    scores: Observations, values: Floats, shared: bool | None
) -> tuple[TaskRuns, Integers]:
    """One model's runs, and the position among `scores` of each one's value."""
    task, is_shared = scores.labels["task"], shared is not False and "seed" in scores.labels
    run = scores.labels["seed"].codes if is_shared else np.arange(len(values))
    order = np.lexsort((values, task.codes))
    return TaskRuns(values[order], task.counts(), 0 * task.counts(), run[order]), order
