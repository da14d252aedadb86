"""A table's columns as numbers and categories, for fitting and for predicting."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from howsure.analyses.regression.design import MOST_COEFFICIENTS, Columns, Predictor, RegressionRows
from howsure.core.checks import LARGEST_SCORE, as_floats
from howsure.core.errors import Fix, InputError, counted, listing, plain
from howsure.core.groups import Factor, is_blank, label_text
from howsure.core.notes import Dropped
from howsure.core.types import Label
from howsure.data.columns import find_column, names_of
from howsure.data.frames import as_frame
from howsure.data.items import is_table
from howsure.data.numbers import parse_numbers, read_numbers
from howsure.data.observations import Question
from howsure.data.observe import observe

# Rows of one model, or repeats of one setting, are what a regression is made of.
_QUESTION = Question("row", ("model", "attempt"))
_SAMPLED_CELLS = 2000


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
    values = {target: _numbers(held[target]).astype(float, copy=False)}
    levels = {}
    for name in used:
        if name in forced or _is_categorical(held[name]):
            values[name], levels[name] = _categories(held.pop(name))
        else:
            values[name] = _numbers(held[name])
    masks = ((name, v < 0 if name in levels else np.isnan(v)) for name, v in values.items())
    empty = {name: mask for name, mask in masks if mask.any()}
    numbers = frame.index
    if empty:
        keep = _complete(empty, numbers, missing, notes)
        numbers = numbers[keep]
        for name in values:
            values[name] = values[name][keep]
    for name, known in levels.items():
        present = np.bincount(values[name], minlength=len(known)) > 0
        levels[name] = tuple(level for level, seen in zip(known, present, strict=True) if seen)
        values[name] = (np.cumsum(present) - 1).astype(values[name].dtype)[values[name]]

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
            columns[predictor.name] = _known_levels(column, predictor.levels)
            empty = columns[predictor.name] < 0
        else:
            columns[predictor.name] = _numbers(column)
            empty = np.isnan(columns[predictor.name])
        if empty.any():
            raise InputError(
                f"Column {column.name!r} of new is empty in row {listing(frame.index[empty], 5)}. "
                "A prediction needs every input."
            )
    return columns, len(frame)


def _once(names: list[Any], target: Label) -> list[Any]:
    if twice := [name for i, name in enumerate(names) if name == target or name in names[:i]]:
        raise InputError(f"Column {twice[0]!r} is given twice. Give each column one role.")
    return names


def _complete(
    empty: Mapping[Label, np.ndarray], numbers: pd.Index, missing: str, notes: list[str]
) -> np.ndarray:
    """Apply `missing=` to rows with an empty cell, and return those to keep."""
    lacking = np.logical_or.reduce(list(empty.values()))
    found = (
        f"{counted(int(lacking.sum()), 'row')} with an empty cell in column {listing(empty)} "
        f"(row {listing(numbers[lacking], 5)})"
    )
    if lacking.all():
        raise InputError(f"No row is complete: the data has {found}.")
    if missing == "raise":
        raise InputError(
            f"The data has {found}. Fill them in, or use missing='drop'.", Fix(missing="drop")
        )
    notes.append(Dropped.of(f"Dropped {found}.", f"{lacking.sum():,} of {len(lacking):,} rows"))
    return ~lacking


def _numbers(column: pd.Series) -> np.ndarray:
    """A column's numbers. NumPy's own types are kept, as narrow ones save memory."""
    if column.dtype.kind in "mMc":
        raise InputError(
            f"Column {column.name!r} holds {column.dtype} values. Turn them into plain numbers, "
            "such as days since the start."
        )
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        values = column.to_numpy()
        if float(values.min()) >= -LARGEST_SCORE and float(values.max()) <= LARGEST_SCORE:
            return values
    return read_numbers(column)


def _is_categorical(column: pd.Series) -> bool:
    """Text that is mostly numbers counts as numbers, so that a stray word in it is refused."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if pd.api.types.is_numeric_dtype(column) or column.dtype.kind in "mM":
        return False
    some = column.iloc[:: len(column) // _SAMPLED_CELLS + 1]
    cells = [cell for cell in _factorize(some)[1] if not is_blank(cell)]
    return 2 * parse_numbers(pd.Series(cells, dtype=object)).count() < len(cells)


def _factorize(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    try:
        codes, levels = pd.factorize(column)
    except TypeError:
        raise InputError(f"Column {column.name!r} holds lists or dicts, not values.") from None
    if isinstance(column.dtype, pd.CategoricalDtype):
        return codes, levels
    # The code -1 of an empty cell picks the blank that is added last.
    tidy = Factor.tidied(str(column.name), codes, [*levels.tolist(), None])
    return tidy.codes, pd.Index(tidy.levels, dtype=object, tupleize_cols=False)


def _categories(column: pd.Series) -> tuple[np.ndarray, tuple[Label, ...]]:
    """Each row's position among the levels, or -1 where it is empty, and the levels in order."""
    codes, found = _factorize(column)
    if len(found) > MOST_COEFFICIENTS:
        raise InputError(
            f"Column {column.name!r} has {len(found):,} different labels, such as "
            f"{listing(found[:3])}, past the limit of {MOST_COEFFICIENTS:,} coefficients."
        )
    labels = list(map(plain, found))
    if isinstance(column.dtype, pd.CategoricalDtype):
        order = column.cat.categories.get_indexer(found)
    else:
        sizes = parse_numbers(pd.Series(labels, dtype=object)).to_numpy()
        order = np.argsort(np.lexsort((np.array(list(map(str, labels)), dtype=str), sizes)))
    levels = tuple(labels[i] for i in np.argsort(order) if not is_blank(labels[i]))
    return _positions(codes, [-1 if is_blank(x) else levels.index(x) for x in labels]), levels


def _known_levels(column: pd.Series, levels: Sequence[Label]) -> np.ndarray:
    """Positions among the fitted levels. Labels from a file are text, so 8 also finds "8"."""
    codes, found = _factorize(column)
    known = {key: i for i, level in enumerate(levels) for key in (label_text(level), level)}
    places = [known.get(label, known.get(label_text(label), -1)) for label in found]
    if unseen := [x for x, i in zip(found, places, strict=True) if i < 0 and not is_blank(x)]:
        raise InputError(
            f"Column {column.name!r} of new has {listing(unseen, 3)}, which the fitted data did "
            f"not, so nothing is known of its effect. The levels are {listing(levels)}."
        )
    return _positions(codes, places)


def _positions(codes: np.ndarray, places: Sequence[int]) -> np.ndarray:
    return np.array([*places, -1], np.int16)[codes]
