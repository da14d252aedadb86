"""From a leaderboard's table to its scores: overall, on each task, and within k attempts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.core.errors import InputError, counted
from howsure.core.scale import resolve_resolution, rounded_size
from howsure.core.types import Bounds, Floats, Integers, Label
from howsure.data.conditions import EVEN_GROUPS, even_groups, task_weights
from howsure.data.leaderboard import ItemGrid, tasks_of
from howsure.data.observations import Observations
from howsure.data.runs import refuse_repeats
from howsure.data.summaries import Summaries
from howsure.frequentist.proportions import all_among
from howsure.frequentist.standings import Standings, on_items, on_one_cluster, over_tasks

_ONE_CLUSTER = "A task with one {} is given the spread that each model shows over all items."


@dataclass(frozen=True, eq=False)
class Part:
    """The scores that some `models`, given by position, have on one task or at one k."""

    key: Label
    models: Integers
    standings: Standings


@dataclass(frozen=True, eq=False)
class Board:
    """A leaderboard's reduced data.

    Attributes
    ----------
    basis : str
        What the scores come from, in words.
    ran : array of bool
        Which models ran which items or, for published scores, which tasks.
    items : int
        The number of shared items; 0 for published scores.
    of_runs : bool
        Whether published scores are means over runs, with the error that those show.
    """

    models: tuple[Label, ...]
    overall: Standings
    basis: str
    ran: np.ndarray
    items: int = 0
    tasks: Sequence[Part] = ()
    passes: Sequence[Part] = ()
    of_runs: bool = False

    def ordered(self, order: Integers) -> "Board":
        """With the models in this order, and the tasks from the highest scoring to the lowest."""
        places, overall = np.argsort(order), self.overall.take(order)

        def moved(part: Part) -> Part:
            rows = np.argsort(places[part.models])
            standings = overall if part.standings is self.overall else part.standings.take(rows)
            return Part(part.key, places[part.models][rows], standings)

        tasks = sorted(self.tasks, key=lambda task: -round(task.standings.estimate.mean(), 11))
        return replace(
            self,
            models=tuple(self.models[i] for i in order),
            overall=overall,
            ran=self.ran[order],
            tasks=tuple(map(moved, tasks)),
            passes=tuple(map(moved, self.passes)),
        )


def from_items(grid: ItemGrid, weight: str, ks: Sequence[int], notes: list[str]) -> Board:
    """Per-item scores, with pass@k for each of `ks`."""
    overall, tasks = _standings(grid, weight, notes)
    everyone = np.arange(len(grid.models))
    passes = [
        Part(k, everyone, overall if k == 1 else _standings(_pass_at(grid, k), weight, [])[0])
        for k in ks
    ]
    basis = f"paired on {grid.extent()}"
    if tasks:
        basis += f" from {counted(len(tasks), 'task')}"
    if tasks or grid.is_grouped:
        basis += f", weighted by {weight}"
    return Board(grid.models, overall, basis, grid.attempts > 0, len(grid.cluster), tasks, passes)


def from_published(
    table: Observations,
    summaries: Summaries,
    bounds: Bounds,
    resolution: float | None,
    weight: str,
    notes: list[str],
) -> Board:
    """One score for each model, or for each model and task, with `n` or `se`."""
    task, model, values = tasks_of(table), table.labels["model"], table.values
    refuse_repeats(table, ["model", "task"])
    n, se, of_runs = summaries.n, summaries.se, summaries.of_runs
    # The spacing of a few published scores is chance, so only their digits show their rounding.
    step = min(resolve_resolution(value, resolution) for value in np.unique(values)[:, None])
    items = np.ones(len(values)) if n is None else n
    df = np.full(len(values), np.inf)
    if se is None:
        sizes = _rounded_sizes(values / bounds[1], items, step / bounds[1], notes)
        variance = values * (bounds[1] - values) / sizes
    else:
        variance, sizes = np.maximum(se**2, step**2 / 12), items
        df = df if n is None else np.maximum(items - 1, 1)
    scores = Standings.independent(values, variance, df, sizes, bounds, shares=se is None)
    scores = replace(scores, is_counted=se is None)

    present = np.zeros((len(model.levels), len(task.levels)), bool)
    present[model.codes, task.codes] = True
    rows = np.split(np.lexsort((model.codes, task.codes)), np.cumsum(task.counts())[:-1])
    standings, basis = [scores.take(own) for own in rows], "from published scores"
    if "task" not in table.labels:
        if n is not None:
            counts = dict.fromkeys(f"{size:,.0f}" for size in (items.min(), items.max()))
            basis += f" on {' to '.join(counts)} {'runs' if of_runs else 'items'}"
        return Board(model.levels, standings[0], basis, present, of_runs=of_runs)

    by_size = weight == "item" and n is not None and not of_runs
    task_sizes = np.array([items[own].max() if by_size else 1.0 for own in rows])
    weights = _task_weights(task.levels, task_sizes, even_groups(table.frame), notes)
    overall = over_tasks(standings, present, weights, model.levels)
    basis += f" on {counted(len(rows), 'task')}, weighted by {weight if by_size else 'task'}"
    tasks = _by_task(task.levels, present, standings)
    return Board(model.levels, overall, basis, present, tasks=tasks, of_runs=of_runs)


def _standings(grid: ItemGrid, weight: str, notes: list[str]) -> tuple[Standings, list[Part]]:
    """The overall scores, and those on each task if there are tasks."""
    unit = "cluster" if grid.is_grouped else "item"
    if np.ptp(grid.cluster) == 0:
        raise InputError(f"The table has one {unit}, and an interval needs at least 2.")
    standings, columns = [], []
    for ran, own in grid.by_task():
        if np.ptp(own.cluster) > 0:
            standings.append(on_items(own, weight))
        else:
            standings.append(on_one_cluster(own, grid.values[ran]))
            notes.append(_ONE_CLUSTER.format(unit))
        columns.append(ran)
    present, tasks = np.column_stack(columns), grid.task.levels
    parts = [] if tasks == (None,) else _by_task(tasks, present, standings)
    if len(tasks) == 1:
        return standings[0], parts
    sizes = {
        "item": grid.task.counts(),
        "cluster": np.array([max(len(task.clusters), 1) for task in standings]),
        "task": np.ones(len(tasks)),
    }[weight]
    weights = _task_weights(tasks, sizes, grid.even_groups if weight == "item" else {}, notes)
    return over_tasks(standings, present, weights, grid.models), parts


def _task_weights(
    tasks: Sequence[Label], sizes: Floats, groups: Mapping[Label, Any], notes: list[str]
) -> Floats:
    weights = task_weights(tasks, sizes, groups)
    if not np.allclose(weights, sizes / sizes.sum()):
        notes.append(EVEN_GROUPS)
    return weights


def _by_task(
    tasks: Sequence[Label], present: np.ndarray, standings: Sequence[Standings]
) -> list[Part]:
    rows = zip(tasks, map(np.flatnonzero, present.T), standings, strict=True)
    return [Part(*row) for row in rows]


def _pass_at(grid: ItemGrid, k: int) -> ItemGrid:
    """The chance that any of k attempts is right, by the unbiased estimate of Chen et al. 2021."""
    (low, high), tries = grid.bounds, np.maximum(grid.attempts, k)
    wrong = np.round(tries * (high - grid.values) / (high - low))
    all_wrong = all_among(wrong, tries, k)
    # Each item's attempts hold about tries / k independent sets of k.
    sets = np.ceil(grid.attempts / k)
    return replace(grid, values=high - (high - low) * all_wrong, attempts=sets)


def _rounded_sizes(share: Floats, items: Floats, step: float, notes: list[str]) -> Floats:
    """As in `accuracy`, rounding puts a floor under the noise, however many items there were."""
    sizes = rounded_size(share, items, step)
    if (coarse := sizes < items).any():
        notes.append(
            f"Rounding makes {counted(int(coarse.sum()), 'score')} less precise than n= would, "
            "which the intervals allow for. Give more digits, or resolution=."
        )
    return sizes
