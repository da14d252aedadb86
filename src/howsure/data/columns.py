"""Finding a column by name, and reading it as numbers or as labels."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.errors import InputError, listing, plain
from howsure.core.groups import Factor, crossed, is_blank
from howsure.data.numbers import parse_numbers


def names_of(columns: Any) -> list[Any]:
    """An option that takes a column or a list of columns, as a list."""
    if columns is None:
        return []
    return list(columns) if isinstance(columns, list | tuple | pd.Index) else [columns]


def matching_columns(frame: pd.DataFrame, name: Any) -> list[Any]:
    """The columns with this name, or failing that, with this name in another letter case."""
    exact = [column for column in frame.columns if column == name]
    wanted = str(name).strip().casefold()
    return exact or [column for column in frame.columns if str(column).strip().casefold() == wanted]


def find_column(frame: pd.DataFrame, option: str, name: Any) -> Any:
    """The column that `option=name` means."""
    if np.ndim(name):
        raise InputError(f"{option}= must name a column. Add these values to the table as one.")
    found = matching_columns(frame, name)
    if len(found) > 1:
        raise InputError(f"{option}={name!r} matches {len(found)} columns. Rename all but one.")
    if not found:
        close = get_close_matches(str(name), map(str, frame.columns), 1)
        guess = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(
            f"{option}={name!r} is not a column.{guess} "
            f"The columns are {listing(frame.columns, 20)}."
        )
    return found[0]


def read_labels(frame: pd.DataFrame, option: str, columns: Sequence[Any]) -> Factor:
    """One column's labels, or tuples from several, in which a blank is the level None."""
    parts = []
    for column in columns:
        try:
            codes, levels = pd.factorize(frame[column], use_na_sentinel=False)
        except TypeError:
            raise InputError(f"Column {column!r} holds lists or dicts, not labels.") from None
        labels = [None if is_blank(level) else plain(level) for level in levels.tolist()]
        merged = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        parts.append(Factor(str(column), np.array([merged[x] for x in labels])[codes], (*merged,)))
    if len(parts) == 1:
        (only,) = parts
        if None in only.levels:
            row = frame.index[only.codes == only.levels.index(None)][0]
            raise InputError(
                f"Column {only.name!r} is empty in row {row}. Every row needs its {option}."
            )
        return only
    codes = crossed(*(part.codes for part in parts))
    first = np.unique(codes, return_index=True)[1]
    levels = zip(
        *([part.levels[code] for code in part.codes[first]] for part in parts), strict=True
    )
    return Factor(" / ".join(part.name for part in parts), codes, tuple(levels))


def rows_where(frame: pd.DataFrame, where: Mapping[Any, Any] | None) -> pd.DataFrame:
    """Keep the rows that have a given value, or one of a list of values, in each given column."""
    if where is not None and not isinstance(where, Mapping):
        raise InputError(f"where={where!r} must be a dict, such as {{'split': 'test'}}.")
    for name, choice in (where or {}).items():
        column = frame[find_column(frame, "where", name)]
        keep = pd.Series(False, frame.index)
        for value in choice if isinstance(choice, list | tuple | set) else [choice]:
            matches = column.astype(str) == str(value)
            if isinstance(value, int | float) or pd.api.types.is_numeric_dtype(column):
                matches |= parse_numbers(column) == parse_numbers(pd.Series([value])).iloc[0]
            if not matches.any():
                raise InputError(
                    f"where: no row has {column.name} = {value!r}. "
                    f"Its values are {listing(column.unique())}."
                )
            keep |= matches
        frame = frame[keep]
    return frame
