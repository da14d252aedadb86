"""A table's columns as numbers and categories, for fitting and for predicting."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.checks import as_floats
from howsure.core.errors import InputError, listing, plain
from howsure.core.groups import without_gaps
from howsure.core.types import Label
from howsure.data.columns import find_column, names_of
from howsure.data.frames import as_frame
from howsure.data.items import is_table
from howsure.data.linear_design import MOST_COEFFICIENTS, Columns, Predictor, RegressionRows
from howsure.data.observations import Question
from howsure.data.observe import observe
from howsure.data.variables import (
    categories_of,
    complete_rows,
    is_categorical,
    known_levels,
    numbers_of,
    require_inputs,
)

# Rows of one model, or repeats of one setting, are what a regression is made of.
_QUESTION = Question("row", ("model", "attempt"))


def read_rows(
    data: Any,
    y: Any,
    inputs: Mapping[str, Any],
    categorical: Any,
    where: Mapping[Any, Any] | None,
    missing: str,
    ignore: Any,
    notes: list[str],
) -> tuple[Label, RegressionRows, dict[str, list[Predictor]]]:
    """The outcome's name, the complete rows, and the predictors of each option in `inputs`."""
    if len(names_of(y)) != 1:
        raise InputError(f"y={y!r} must name one column.")
    columns = {"y": y, **inputs, "categorical": categorical}
    found = observe(data, _QUESTION, columns=columns, where=where, missing=missing, ignore=ignore)
    notes += found.notes
    frame, (target,) = found.frame, found.columns["y"]
    chosen = {option: _once(found.columns.get(option, []), target) for option in inputs}
    used = list(dict.fromkeys(name for names in chosen.values() for name in names))
    forced = _once(found.columns.get("categorical", []), target)
    if unused := [name for name in forced if name not in used]:
        raise InputError(f"categorical= names {listing(unused)}, which x= does not.")

    # The rows outlive this call, so they must not change with the caller's frame. From version 3,
    # pandas sees to that for as long as a column is held.
    copy = int(pd.__version__.partition(".")[0]) < 3
    held = {name: frame[name].copy(deep=copy) for name in (target, *used)}
    values = {target: numbers_of(held[target]).astype(float, copy=False)}
    levels = {}
    for name in used:
        if name in forced or is_categorical(held[name]):
            values[name], levels[name] = categories_of(held.pop(name), MOST_COEFFICIENTS)
        else:
            values[name] = numbers_of(held[name])
    masks = ((name, v < 0 if name in levels else np.isnan(v)) for name, v in values.items())
    empty = {name: mask for name, mask in masks if mask.any()}
    numbers = frame.index
    if empty:
        keep = complete_rows(empty, numbers, missing, notes)
        numbers = numbers[keep]
        for name in values:
            values[name] = values[name][keep]
    for name, known in levels.items():
        values[name], levels[name] = without_gaps(values[name], known)

    rows = RegressionRows(values.pop(target), values, numbers, held)
    made = {name: Predictor.of(plain(name), values[name], levels.get(name, ())) for name in used}
    return plain(target), rows, {o: [made[n] for n in names] for o, names in chosen.items()}


def read_new(new: Any, predictors: Sequence[Predictor]) -> tuple[Columns, int]:
    """The predictors' columns in rows to predict for, and the number of those."""
    names = list(dict.fromkeys(predictor.name for predictor in predictors))
    if isinstance(new, Mapping) and not any(map(np.ndim, new.values())):
        new = [new]
    elif not is_table(new):
        if len(names) > 1:
            raise InputError(f"new must be a table or a dict with the columns {listing(names)}.")
        cells = np.atleast_1d(new)
        new = {names[0]: cells.ravel() if predictors[0].levels else as_floats("new", cells)}
    frame, columns = as_frame(new, names), {}
    for predictor in predictors:
        column = frame[find_column(frame, "x", predictor.name)]
        if predictor.levels:
            columns[predictor.name] = known_levels(column, predictor.levels)
            empty = columns[predictor.name] < 0
        else:
            columns[predictor.name] = numbers_of(column)
            empty = np.isnan(columns[predictor.name])
        require_inputs(column.name, frame.index[empty])
    return columns, len(frame)


def _once(names: list[Any], target: Label) -> list[Any]:
    if twice := [name for i, name in enumerate(names) if name == target or name in names[:i]]:
        raise InputError(f"Column {twice[0]!r} is given twice. Give each column one role.")
    return names
