"""A leaderboard's table, as a grid of models by items or as published scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from howsure.core.checks import check_choice, check_counts, check_unused
from howsure.core.errors import Fix, InputError, Placeholder, counted, listing
from howsure.core.groups import Factor, first_rows, require_nested, varies_within
from howsure.core.scale import is_binary, resolve_resolution
from howsure.core.types import UNIT, Bounds, Floats, Integers, Label
from howsure.data.conditions import even_groups
from howsure.data.independence import possible_items
from howsure.data.numbers import parse_numbers
from howsure.data.observations import Observations
from howsure.data.summaries import Summaries

MOST_MODELS = 5_000
MOST_CELLS = 200_000_000
MOST_TASK_SCORES = 50_000
_USUAL_K = (*range(1, 11), 16, 20, 32, 50, 64, 100, 128, 200, 256, 512, 1000)


@dataclass(frozen=True, eq=False)
class ItemGrid:
    """Per-item scores.

    Attributes
    ----------
    values, attempts : array
        Shaped (model, item): the mean score, NaN where there is none, and the scores behind it.
    is_graded : array of bool
        Shaped (model, item): whether any of those scores lies between the bounds.
    cluster : array of int
        Of each item. Unless `is_grouped`, each item is its own.
    task : Factor
        Of each item. Without tasks, all are one.
    step : float
        The scores' rounding.
    even_groups : mapping
        As `data.conditions.even_groups` gives them.
    """

    models: tuple[Label, ...]
    values: Floats
    attempts: np.ndarray
    is_graded: np.ndarray
    cluster: Integers
    is_grouped: bool
    task: Factor
    even_groups: Mapping[Label, Any]
    bounds: Bounds
    step: float

    @property
    def is_share(self) -> np.ndarray:
        """Whether each model's scores are all right or wrong."""
        return ~self.is_graded.any(axis=1)

    def by_task(self) -> Iterator[tuple[np.ndarray, Self]]:
        """For each task, which models ran it, and their grid on its items."""
        if len(self.task.levels) == 1:
            yield np.ones(len(self.models), bool), self
            return
        for code, name in enumerate(self.task.levels):
            chosen = np.flatnonzero(self.task.codes == code)
            ran = self.attempts[:, chosen].any(axis=1)
            cells = np.ix_(np.flatnonzero(ran), chosen)
            own = replace(
                self,
                models=tuple(self.models[i] for i in np.flatnonzero(ran)),
                values=self.values[cells],
                attempts=self.attempts[cells],
                is_graded=self.is_graded[cells],
                cluster=self.cluster[chosen],
                task=Factor(self.task.name, np.zeros_like(chosen), (name,)),
            )
            yield ran, own

    def extent(self) -> str:
        """Such as "60 items in 12 clusters"."""
        items, clusters = self.values.shape[1], len(np.unique(self.cluster))
        text = counted(items, "item")
        if clusters < items:
            text += f" in {clusters:,} clusters"
        if (most := self.attempts.max()) > 1:
            text += f" with {'up to ' * int(self.attempts.min() < most)}{most:,} attempts each"
        return text


def refuse_runs(found: Observations) -> None:
    """Refuse a table whose rows are seeds and not items."""
    if (
        "item" not in found.labels
        and found.count("seed") > 1
        and varies_within(found.cells("model"), found.labels["seed"].codes)
    ):
        raise InputError(
            f"The rows are runs, by {found.labels['seed'].name!r}. Use howsure.seeds for those.",
            Fix("suite" if found.count("task") > 1 else "seeds"),
        )


def with_models(found: Observations, notes: list[str]) -> Observations:
    """Points that were read off a figure may have no names."""
    if "model" in found.labels:
        return found
    if "task" in found.labels:
        raise InputError("Name the column of models with model=.")
    notes.append("The models are named by their row. To use a column, give model=.")
    rows = Factor.of("model", [f"row {row}" for row in found.frame.index])
    return replace(found, labels={**found.labels, "model": rows})


def published_bounds(
    found: Observations,
    summaries: Summaries,
    bounds: Bounds | None,
    percent: bool | None,
    notes: list[str],
) -> Bounds:
    """The range of published scores, which for shares is 0 to 1 or 0 to 100."""
    if summaries.se is not None:
        return found.scale.with_range(found.values, bounds, percent).bounds
    if percent is None and found.scale.percent:
        percent = True
    check_unused("with n= alone, which is for shares. Give se=", bounds=bounds)
    if check_choice("percent", percent, (None, True, False)) is None and (
        percent := bool(found.values.max() > 1)
    ):
        notes.append("The scores are read as percentages.")
    limit = 100.0 if percent else 1.0
    if (stray := found.values[(found.values < 0) | (found.values > limit)]).size:
        raise InputError(
            f"With n=, a score is a share of right answers from 0 to {limit:g}, but one is "
            f"{stray[0]:g}. For other scores give se=."
        )
    return 0.0, limit


def of_shared_tasks(found: Observations) -> Observations:
    """Two models are compared on the tasks that both have. With more, the others fill the gaps."""
    if found.count("model") != 2 or found.count("task") < 2:
        return found
    task = found.labels["task"]
    shared = np.bincount(task.codes[first_rows(found.cells("model", "task"))]) == 2
    if shared.all() or not shared.any():
        return found
    alone = sorted((task.levels[i] for i in np.flatnonzero(~shared)), key=str)
    return found.take(shared[task.codes]).noting(
        f"Compared on the {counted(int(shared.sum()), 'task')} that both have, without "
        f"{len(alone):,} that only one has ({listing(alone, 3)})."
    )


def tasks_of(found: Observations) -> Factor:
    """Each score's task, after checking the table against the limits."""
    models = found.labels["model"].levels
    task = found.labels.get("task") or Factor("task", np.zeros(len(found.values), np.intp), (None,))
    if len(models) < 2:
        raise InputError(
            f"There is only one model, {listing(models)}. Use howsure.accuracy or howsure.mean.",
            Fix("accuracy"),
        )
    if len(models) > MOST_MODELS:
        raise InputError(
            f"{len(models):,} models is past the limit of {MOST_MODELS:,}. Pick some with where=."
        )
    if len(models) * len(task.levels) > MOST_TASK_SCORES:
        raise InputError(
            f"{len(models):,} models × {len(task.levels):,} tasks is past the limit of "
            f"{MOST_TASK_SCORES:,} task scores. For many small tasks, use cluster=.",
            Fix(cluster=found.columns.get("task"), task=None),
        )
    return task


def item_grid(
    found: Observations,
    bounds: Bounds | None,
    percent: bool | None,
    resolution: float | None,
    notes: list[str],
) -> ItemGrid:
    """Average each model's attempts at each item."""
    limits = found.scale.with_range(found.values, bounds, percent).bounds
    if is_binary(found.values) and (
        limits == UNIT or not (bounds or percent or found.scale.percent)
    ):
        check_unused("with scores of 0 and 1", resolution=resolution)
        limits, step = UNIT, 1.0
    else:
        step = resolve_resolution(found.values, resolution)
    if "model" not in found.labels:
        raise InputError("Name the column of models with model=, or give a wide table's as score=.")
    model, task, item = found.labels["model"], tasks_of(found), _items(found)
    shape = len(model.levels), len(item.levels)
    if shape[0] * shape[1] > MOST_CELLS:
        raise InputError(
            f"{shape[0]:,} models × {shape[1]:,} items is past the limit of {MOST_CELLS:,} cells."
        )
    cells = model.codes * shape[1] + item.codes
    attempts = np.bincount(cells, minlength=shape[0] * shape[1]).astype(np.int32).reshape(shape)
    values = np.bincount(cells, found.values, attempts.size).reshape(shape)
    with np.errstate(invalid="ignore"):
        values /= attempts
    if repeated := int(np.count_nonzero(attempts > 1)):
        notes.append(
            f"Repeated scores of a model on an item are averaged, as attempts at it "
            f"({counted(repeated, 'such pair')})."
        )
    is_graded = np.zeros(attempts.size, bool)
    is_on_bound = np.isin(found.values, limits) & np.isfinite(limits[1] - limits[0])
    is_graded[cells[~is_on_bound]] = True
    cluster = np.arange(shape[1])
    if "cluster" in found.labels:
        cluster = _of_each_item(found.labels["cluster"], item, "cluster").codes
    return ItemGrid(
        model.levels,
        values,
        attempts,
        is_graded.reshape(shape),
        cluster,
        len(np.unique(cluster)) < len(cluster),
        _of_each_item(task, item, "task"),
        even_groups(found.frame),
        limits,
        step,
    )


def attempt_counts(grid: ItemGrid, k: Any, notes: list[str]) -> list[int]:
    """The values of k for pass@k, which needs k attempts at every item that a model ran."""
    fewest, most = grid.attempts.min(initial=10**9, where=grid.attempts > 0), grid.attempts.max()
    are_shares = grid.is_share.all()
    if k is None:
        if are_shares and fewest == 1 < most:
            notes.append("There is no pass@k, as some items have only one attempt.")
        usual = sorted({int(fewest), *(size for size in _USUAL_K if size < fewest)})
        return usual if are_shares and fewest > 1 else []
    if not are_shares:
        raise InputError("k= needs attempts that are right or wrong, scored 1 or 0.")
    sizes = check_counts("k", k, minimum=1)
    if sizes and sizes[-1] > fewest:
        raise InputError(
            f"k={sizes[-1]} needs as many attempts at every item, but one has {fewest}. "
            "Attempts are rows with the same model and item."
        )
    return sizes


def numeric_columns(found: Observations) -> dict[Any, Floats]:
    """The other numbers in a table of one row for each model, in the order of the models."""
    rows = found.frame.iloc[np.argsort(found.labels["model"].codes)]
    parsed = {name: parse_numbers(column) for name, column in rows.items() if not _nested(column)}
    return {name: values.to_numpy() for name, values in parsed.items() if values.notna().any()}


def _nested(column: pd.Series) -> bool:
    return not pd.api.types.is_scalar(column.iloc[0])


def _items(found: Observations) -> Factor:
    """The items' ids; in a wide table without any, its rows."""
    if "item" in found.labels:
        return found.labels["item"]
    model = found.labels["model"]
    if len(found.columns["score"]) == 1:
        if model.counts().max() == 1:
            raise InputError(
                "There is one score for each model. Give the number of items as n=, or the "
                "standard errors as se=.",
                Fix(n=Placeholder(1000)),
            )
        raise InputError(
            "Name the column of item ids with item=, so that the models are paired. If the rows "
            "are runs, use howsure.seeds.",
            *[Fix(item=column) for column in possible_items(found)],
            Fix("seeds"),
        )
    codes, rows = pd.factorize(found.frame.index)
    return Factor("item", codes, tuple(rows))


def _of_each_item(factor: Factor, item: Factor, role: str) -> Factor:
    require_nested(item, factor, ("item", role))
    return Factor(factor.name, factor.codes[first_rows(item.codes)], factor.levels)
