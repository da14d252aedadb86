"""A leaderboard's table, as a grid of models by items or as published scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.checks import check_count, check_positive
from howsure.core.errors import InputError, counted, listing
from howsure.core.groups import Factor
from howsure.core.types import Floats, Label
from howsure.data.columns import find_column, matching_columns, names_of
from howsure.data.frames import as_frame
from howsure.data.numbers import parse_numbers, read_numbers
from howsure.data.scores import Scores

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
    """

    models: tuple[Label, ...]
    values: Floats
    attempts: np.ndarray
    cluster: Factor
    task: Factor

    def extent(self) -> str:
        """Such as "60 items in 12 clusters"."""
        items, clusters = self.values.shape[1], len(self.cluster.levels)
        text = counted(items, "item")
        if clusters < items:
            text += f" in {clusters:,} clusters"
        if (most := self.attempts.max()) > 1:
            text += f" with {'up to ' * int(self.attempts.min() < most)}{most:,} attempts each"
        return text


def model_columns(data: Any, roles: Mapping[str, Any], stated: bool) -> list[Any] | None:
    """Where no score is named: the columns of a wide table, or None for a long one.

    Unless the user `stated` that the columns are models, all of them must lie between 0 and 1, so
    that a column of ids is never ranked.
    """
    frame = as_frame(data)
    if not stated and any(matching_columns(frame, name) for name in ("model", "score")):
        return None
    named = [name for given in roles.values() for name in names_of(given) if not np.ndim(name)]
    index = getattr(getattr(data, "index", None), "names", [])
    used = {c for name in (*named, *index, "item") for c in matching_columns(frame, name)}
    columns = [column for column in frame.columns if column not in used]
    for column, cells in () if stated else frame[columns].items():
        values = parse_numbers(cells).dropna()
        if values.empty or not values.between(0, 1).all():
            raise InputError(
                f"Column {column!r} may not hold a model's scores. For a long table give score=, "
                "model= and item=; for a wide one, give the models' columns as score=."
            )
    return columns


def named_by_index(data: Any) -> Any:
    """Published scores whose models are a dict's keys, or an index of text, as a table."""
    if isinstance(data, Mapping) and all(map(np.isscalar, data.values())):
        return {"model": list(data), "score": list(data.values())}
    if isinstance(data, pd.Series | pd.DataFrame) and data.index.inferred_type == "string":
        frame = data.to_frame(data.name or "score") if isinstance(data, pd.Series) else data
        return frame if matching_columns(frame, "model") else frame.rename_axis("model")
    return data


def tasks_of(found: Scores) -> Factor:
    """Each score's task, after checking the table against the limits."""
    models = found.labels["model"].levels
    task = found.labels.get("task") or Factor("task", np.zeros(len(found.values), np.intp), (None,))
    if len(models) < 2:
        raise InputError(
            f"There is only one model, {listing(models)}. Use howsure.accuracy or howsure.mean."
        )
    if len(models) > MOST_MODELS:
        raise InputError(
            f"{len(models):,} models is past the limit of {MOST_MODELS:,}. Pick some with where=."
        )
    if len(models) * len(task.levels) > MOST_TASK_SCORES:
        raise InputError(
            f"{len(models):,} models × {len(task.levels):,} tasks is past the limit of "
            f"{MOST_TASK_SCORES:,} task scores. For many small tasks, use cluster=."
        )
    return task


def item_grid(found: Scores, notes: list[str]) -> ItemGrid:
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
    return ItemGrid(model.levels, values, attempts, cluster, _of_each_item(task, item, "task"))


def row_values(found: Scores, option: str, given: Any) -> Floats:
    """`n=` or `se=` for each published score: one number, a column, a list, or a dict by task."""
    check = check_positive if option == "se" else lambda name, n: check_count(name, n, minimum=1)
    if isinstance(given, Mapping):
        if (task := found.labels.get("task")) is None:
            raise InputError(f"{option}= gives a number for each task, so it needs task=.")
        if absent := [label for label in task.levels if label not in given]:
            raise InputError(f"{option}= has no number for the task {listing(absent)}.")
        return np.array([check(option, given[label]) for label in task.levels], float)[task.codes]
    if np.ndim(given):
        if len(given) != found.rows:
            raise InputError(f"{option}= has {len(given):,} values for {found.rows:,} scores.")
        return np.array([check(option, value) for value in given], float)[found.positions]
    if not isinstance(given, str):
        return np.full(len(found.values), check(option, given), float)
    values = read_numbers(found.frame[find_column(found.frame, option, given)])
    for row, value in zip(found.frame.index, values, strict=True):
        check(f"In row {row}, {option}", value)
    return values


def numeric_columns(found: Scores) -> dict[Any, Floats]:
    """The other numbers in a table of one row for each model, in the order of the models."""
    rows = found.frame.iloc[np.argsort(found.labels["model"].codes)]
    parsed = {name: parse_numbers(column) for name, column in rows.items() if not _nested(column)}
    return {name: values.to_numpy() for name, values in parsed.items() if values.notna().any()}


def _nested(column: pd.Series) -> bool:
    return not pd.api.types.is_scalar(column.iloc[0])


def _items(found: Scores) -> Factor:
    """The items' ids; in a wide table without any, its rows."""
    if "item" in found.labels:
        return found.labels["item"]
    model = found.labels["model"]
    if not set(model.levels) <= set(found.names):
        if model.counts().max() == 1:
            raise InputError(
                "There is one score for each model. Give the number of items as n=, or the "
                "standard errors as se=."
            )
        raise InputError("Name the column of item ids with item=, so that the models are paired.")
    codes, rows = pd.factorize(found.frame.index)
    return Factor("item", codes, tuple(rows))


def _of_each_item(factor: Factor, item: Factor, role: str) -> Factor:
    codes = np.empty(len(item.levels), np.intp)
    codes[item.codes] = factor.codes
    if (split := np.flatnonzero(codes[item.codes] != factor.codes)).size:
        raise InputError(
            f"Item {item.levels[item.codes[split[0]]]!r} is in more than one {role}. If ids start "
            f"again in each {role}, give both columns as item=."
        )
    return Factor(factor.name, codes, factor.levels)
