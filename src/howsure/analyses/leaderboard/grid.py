"""A leaderboard's table, as a grid of models by items or as published scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.errors import Fix, InputError, Placeholder, counted, listing
from howsure.core.groups import Factor, first_rows, split_rows
from howsure.core.types import Floats, Label
from howsure.data.conditions import even_groups
from howsure.data.independence import possible_items
from howsure.data.numbers import parse_numbers
from howsure.data.observations import Observations

MOST_MODELS = 5_000
MOST_CELLS = 200_000_000
MOST_TASK_SCORES = 50_000


@dataclass(frozen=True, eq=False)
class ItemGrid:
    """Per-item scores.

    Attributes
    ----------
    values, attempts : array
        Shaped (model, item): the mean score, NaN where there is none, and the scores behind it.
    cluster, task : Factor
        Of each item. Without them, each item is its own cluster and all are one task.
    even_groups : mapping
        As `data.conditions.even_groups` gives them.
    """

    models: tuple[Label, ...]
    values: Floats
    attempts: np.ndarray
    cluster: Factor
    task: Factor
    even_groups: Mapping[Label, Any]

    def extent(self) -> str:
        """Such as "60 items in 12 clusters"."""
        items, clusters = self.values.shape[1], len(self.cluster.levels)
        text = counted(items, "item")
        if clusters < items:
            text += f" in {clusters:,} clusters"
        if (most := self.attempts.max()) > 1:
            text += f" with {'up to ' * int(self.attempts.min() < most)}{most:,} attempts each"
        return text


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


def item_grid(found: Observations, notes: list[str]) -> ItemGrid:
    """Average each model's attempts at each item."""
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
    cluster = Factor("item", np.arange(shape[1]), item.levels)
    if "cluster" in found.labels:
        cluster = _of_each_item(found.labels["cluster"], item, "cluster")
    task = _of_each_item(task, item, "task")
    return ItemGrid(model.levels, values, attempts, cluster, task, even_groups(found.frame))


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
    if len(split := split_rows(item.codes, factor.codes)):
        raise InputError(
            f"Item {item.levels[item.codes[split[0]]]!r} is in more than one {role}. If ids start "
            f"again in each {role}, give both columns as item=."
        )
    return Factor(factor.name, factor.codes[first_rows(item.codes)], factor.levels)
