"""From a leaderboard's table to its scores: overall, on each task, and within k attempts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from howsure.analyses.leaderboard.grid import ItemGrid, tasks_of
from howsure.analyses.leaderboard.sampling import (
    Sampled,
    ScoreScale,
    on_items,
    on_one_cluster,
    over_tasks,
    require_two_clusters,
)
from howsure.analyses.leaderboard.standings import Standings
from howsure.core.checks import check_count
from howsure.core.errors import InputError, counted
from howsure.core.groups import label_text
from howsure.core.scale import is_binary, resolve_resolution, rounded_size
from howsure.core.types import UNIT, Bounds, Floats, Integers, Label
from howsure.data.conditions import EVEN_GROUPS, even_groups, task_weights
from howsure.data.observations import Observations
from howsure.data.runs import refuse_repeats
from howsure.data.summaries import Summaries
from howsure.results.display import name_list

SHARES = ScoreScale(UNIT, shares=True)
_ONE_CLUSTER = "A task with one {} is given the spread that each model shows over all items."
_USUAL_K = (*range(1, 11), 16, 20, 32, 50, 64, 100, 128, 200, 256, 512, 1000)


@dataclass(frozen=True, eq=False)
class Breakdown:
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
    only : array or None
        As in `ModelPairs`.
    items : int
        The number of shared items; 0 for published scores.
    of_runs : bool
        Whether published scores are means over runs, with the error that those show.
    """

    models: tuple[Label, ...]
    overall: Standings
    basis: str
    items: int = 0
    only: np.ndarray | None = None
    tasks: Sequence[Breakdown] = ()
    passes: Sequence[Breakdown] = ()
    of_runs: bool = False

    def ordered(self, better: str) -> "Board":
        """With the best model first, and the tasks from the highest scoring to the lowest."""
        order = self.overall.order(better)
        places = np.argsort(order)

        def moved(part: Breakdown) -> Breakdown:
            rows = np.argsort(places[part.models])
            return Breakdown(part.key, places[part.models][rows], part.standings.take(rows))

        tasks = sorted(self.tasks, key=lambda task: -round(task.standings.estimate.mean(), 11))
        return replace(
            self,
            models=tuple(self.models[i] for i in order),
            overall=self.overall.take(order),
            only=None if self.only is None else self.only[np.ix_(order, order)],
            tasks=tuple(map(moved, tasks)),
            passes=tuple(map(moved, self.passes)),
        )


def from_items(grid: ItemGrid, scale: ScoreScale, weight: str, k: Any, notes: list[str]) -> Board:
    """Per-item scores."""
    overall, tasks = _standings(grid, scale, weight, notes)
    only = None
    if overall.counted:
        both = grid.values @ grid.values.T
        only = (np.diag(both)[:, None] - both).round().astype(np.int64)
    passes = [
        Breakdown(size, np.arange(len(grid.models)), _pass_at(grid, size, weight, overall))
        for size in _attempt_counts(grid, scale, k, notes)
    ]
    grouped = len(grid.cluster.levels) < len(grid.cluster)
    basis = f"paired on {grid.extent()}"
    if tasks:
        basis += f" from {counted(len(tasks), 'task')}"
    if tasks or grouped:
        basis += f", weighted by {weight}"
    _note_gaps(grid.models, grid.attempts > 0, "item", notes)
    return Board(grid.models, overall, basis, len(grid.cluster), only, tasks, passes)


def from_published(
    found: Observations,
    summaries: Summaries,
    bounds: Bounds,
    resolution: float | None,
    weight: str,
    notes: list[str],
) -> Board:
    """One score for each model, or for each model and task, with `n` or `se`."""
    task, model, values = tasks_of(found), found.labels["model"], found.values
    refuse_repeats(found, ["model", "task"])
    n, se = summaries.n, summaries.se
    # The spacing of a few published scores is chance, so only their digits show their rounding.
    step = min(resolve_resolution(value, resolution) for value in np.unique(values)[:, None])
    items = np.ones(len(values)) if n is None else n
    df = np.full(len(values), np.inf)
    if se is None:
        unit, worth = bounds[1], _rounded_worth(values / bounds[1], items, step / bounds[1], notes)
        # Half an item each way keeps a perfect score from having no variance.
        share = (values / unit * worth + 0.5) / (worth + 1)
        variance = unit**2 * share * (1 - share) / worth
    else:
        variance, worth = np.maximum(se**2, step**2 / 12), items
        df = df if n is None else np.maximum(items - 1, 1)

    scale = ScoreScale(bounds, shares=se is None)
    present = np.zeros((len(model.levels), len(task.levels)), bool)
    present[model.codes, task.codes] = True
    rows = np.split(np.lexsort((model.codes, task.codes)), np.cumsum(task.counts())[:-1])
    parts = [Sampled.independent(values[r], variance[r], df[r], worth[r]) for r in rows]
    standings = [Standings.of(part, scale, counted=se is None, grouped=False) for part in parts]
    basis = "from published scores"
    if "task" not in found.labels:
        if n is not None:
            counts = dict.fromkeys(f"{size:,.0f}" for size in (items.min(), items.max()))
            basis += f" on {' to '.join(counts)} {'runs' if summaries.of_runs else 'items'}"
        return Board(model.levels, standings[0], basis, of_runs=summaries.of_runs)

    by_size = weight == "item" and n is not None and not summaries.of_runs
    sizes = np.array([items[r].max() if by_size else 1.0 for r in rows])
    weights = _task_weights(task.levels, sizes, even_groups(found.frame), notes)
    total = over_tasks(parts, present, weights, scale, model.levels)
    overall = Standings.of(total, scale, counted=False, grouped=False)
    basis += f" on {counted(len(rows), 'task')}, weighted by {weight if by_size else 'task'}"
    _note_gaps(model.levels, present, "task", notes)
    tasks = _by_task(task.levels, present, standings)
    return Board(model.levels, overall, basis, tasks=tasks, of_runs=summaries.of_runs)


def _task_weights(
    tasks: Sequence[Label], sizes: Floats, groups: Mapping[Label, Any], notes: list[str]
) -> Floats:
    weights = task_weights(tasks, sizes, groups)
    if not np.allclose(weights, sizes / sizes.sum()):
        notes.append(EVEN_GROUPS)
    return weights


def _standings(
    grid: ItemGrid, scale: ScoreScale, weight: str, notes: list[str]
) -> tuple[Standings, list[Breakdown]]:
    """The overall scores, and those on each task if there are tasks."""
    tasks, grouped = grid.task.levels, len(grid.cluster.levels) < len(grid.cluster)
    parts, standings, present = [], [], []
    for code in range(len(tasks)):
        values, attempts, cluster = grid.values, grid.attempts, grid.cluster.codes
        ran = np.ones(len(values), bool)
        if len(tasks) > 1:
            chosen = grid.task.codes == code
            ran = attempts[:, chosen].any(axis=1)
            cells = np.ix_(ran, chosen)
            values, attempts, cluster = values[cells], attempts[cells], cluster[chosen]
        single, own = bool(attempts.max() == 1), scale
        if len(tasks) > 1 and scale.bounds == UNIT and _all_counts(values, attempts):
            own = SHARES
        models = [grid.models[i] for i in np.flatnonzero(ran)]
        if len(np.unique(cluster)) > 1:
            parts.append(on_items(values, attempts, cluster, weight, own, models))
        else:
            require_two_clusters(grid.cluster.codes, grouped)
            parts.append(on_one_cluster(values, grid.values[ran], own))
            notes.append(_ONE_CLUSTER.format("cluster" if grouped else "item"))
        plain = own.shares and single and not grouped and is_binary(values)
        related = grouped or (own.shares and not single)
        standings.append(Standings.of(parts[-1], own, counted=plain, grouped=related))
        present.append(ran)
    table = np.column_stack(present)
    breakdown = [] if tasks == (None,) else _by_task(tasks, table, standings)
    if len(tasks) == 1:
        return standings[0], breakdown
    sizes = {
        "item": grid.task.counts(),
        "cluster": np.array([max(len(part.clusters), 1) for part in parts]),
        "task": np.ones(len(tasks)),
    }[weight]
    if not scale.shares:
        parts = [replace(part, padding=0 * part.padding) for part in parts]
    weights = _task_weights(tasks, sizes, grid.even_groups if weight == "item" else {}, notes)
    total = over_tasks(parts, table, weights, scale, grid.models)
    related = any(one.method == "cluster-robust" for one in standings)
    return Standings.of(total, scale, counted=False, grouped=related), breakdown


def _all_counts(values: Floats, attempts: np.ndarray) -> bool:
    """Whether a task is marked right or wrong, though others in the table may be graded."""
    totals = (values * attempts)[attempts > 0]
    return bool(np.abs(totals - totals.round()).max() < 1e-9)


def _by_task(
    tasks: Sequence[Label], present: np.ndarray, standings: Sequence[Standings]
) -> list[Breakdown]:
    rows = zip(tasks, map(np.flatnonzero, present.T), standings, strict=True)
    return [Breakdown(*row) for row in rows]


def _attempt_counts(grid: ItemGrid, scale: ScoreScale, k: Any, notes: list[str]) -> list[int]:
    """The values of k for pass@k, which needs k attempts at every item that a model ran."""
    fewest, most = grid.attempts.min(initial=10**9, where=grid.attempts > 0), grid.attempts.max()
    if k is None:
        if scale.shares and fewest == 1 < most:
            notes.append("There is no pass@k, as some items have only one attempt.")
        usual = sorted({int(fewest), *(size for size in _USUAL_K if size < fewest)})
        return usual if scale.shares and fewest > 1 else []
    if not scale.shares:
        raise InputError("k= needs attempts that are right or wrong, scored 1 or 0.")
    sizes = sorted({check_count("k", size, minimum=1) for size in (k if np.ndim(k) else [k])})
    if sizes and sizes[-1] > fewest:
        raise InputError(
            f"k={sizes[-1]} needs as many attempts at every item, but one has {fewest}. "
            "Attempts are rows with the same model and item."
        )
    return sizes


def _pass_at(grid: ItemGrid, k: int, weight: str, overall: Standings) -> Standings:
    """The chance that any of k attempts is right, by the unbiased estimate of Chen et al. 2021."""
    if k == 1:
        return overall
    tries = np.maximum(grid.attempts, k)
    wrong = np.round(tries * (1 - grid.values))
    # C(wrong, k) / C(tries, k), which is 0 where fewer than k attempts are wrong.
    log_ratio = special.betaln(tries - k + 1, k) - special.betaln(np.maximum(wrong - k, 0) + 1, k)
    passed = 1 - np.where(wrong < k, 0, np.exp(log_ratio))
    # Each item's attempts hold about tries / k independent sets of k.
    sets = np.ceil(grid.attempts / k)
    return _standings(replace(grid, values=passed, attempts=sets), SHARES, weight, [])[0]


def _rounded_worth(share: Floats, items: Floats, step: float, notes: list[str]) -> Floats:
    """As in `accuracy`, rounding puts a floor under the noise, however many items there were."""
    worth = rounded_size(share, items, step)
    if (coarse := worth < items).any():
        notes.append(
            f"Rounding makes {counted(int(coarse.sum()), 'score')} less precise than n= would, "
            "which the intervals allow for. Give more digits, or resolution=."
        )
    return worth


def _note_gaps(models: Sequence[Label], ran: np.ndarray, unit: str, notes: list[str]) -> None:
    counts = ran.sum(axis=1)
    partial = np.flatnonzero(counts < ran.shape[1]).tolist()
    if names := sorted((counts[i], label_text(models[i])) for i in partial):
        notes.append(
            f"Of the {ran.shape[1]:,} {unit}s, some are missing for "
            f"{name_list([f'{name} (has {count:,})' for count, name in names], 4)}. Every score is "
            f"for all {unit}s: a gap is predicted from how the other models did there, assuming "
            "that the model stands as far from them as elsewhere."
        )
