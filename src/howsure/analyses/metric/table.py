"""The arrays of a metric, from the columns of a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from howsure.analyses.metric.inputs import Form
from howsure.core.checks import present
from howsure.core.errors import InputError
from howsure.data.columns import find_column, names_of
from howsure.data.frames import as_frame
from howsure.data.numbers import parse_numbers, read_numbers
from howsure.data.scores import aligned, read_scores

_ROW = "\0row"


def from_table(
    data: Any,
    forms: Sequence[Form],
    arrays: Sequence[Any],
    groups: Mapping[str, Any],
    where: Mapping[Any, Any] | None,
    missing: str,
    notes: list[str],
) -> tuple[list[Any], dict[str, Any]]:
    """The arrays that these column names stand for, and the groups' labels.

    A list of columns is several references, or multilabel truth; in last place, several systems.
    """
    *first, last = arrays
    systems = last if isinstance(last, Mapping) else None
    if isinstance(last, list | tuple):
        systems = {name: name for name in last} if all(map(np.isscalar, last)) else {"": last}
    given = [*first, *(systems.values() if systems else [last])]
    if not all(np.isscalar(name) for names in given for name in names_of(names) or [None]):
        raise InputError("With data=, give the name of a column in place of each array.")
    wanted = [name for names in (*given, *groups.values()) for name in names_of(names)]
    frame = as_frame(data, [name for name in wanted if isinstance(name, str)])
    columns = [[find_column(frame, "column", name) for name in names_of(names)] for names in given]

    # `read_scores` picks rows and reads groups. Labels and text need a stand-in for its score.
    score = columns[-1][0] if forms[-1] == "numbers" else _ROW
    if score == _ROW:
        frame = frame.assign(**{_ROW: np.where(frame.notna().any(axis="columns"), 0, np.nan)})
    groups = {role: _in_order(role, labels, data) for role, labels in groups.items()}
    found = read_scores(
        frame,
        [score],
        groups,
        notes,
        implied=["item"],
        constant=["model"],
        where=where,
        missing=missing,
        numbered=True,
    )
    rows, kinds = found.frame, [*forms[:-1], *[forms[-1]] * (len(given) - len(first))]
    cells = {
        (form, column): _cells(rows[column], form)
        for form, names in zip(kinds, columns, strict=True)
        for column in names
    }
    _labels_as_numbers(cells)

    keep = np.ones(len(rows), bool)
    for (form, column), values in cells.items():
        if form != "references":
            blanks = np.where(values.isna(), np.nan, 0)
            keep &= present(f"column {column!r}", blanks, missing, notes, rows=rows.index)
    read = [
        pd.concat([cells[form, name] for name in names], axis="columns")[keep].squeeze("columns")
        for form, names in zip(kinds, columns, strict=True)
    ]
    outputs = dict(zip(systems, read[len(first) :], strict=True)) if systems else read[-1]
    return [*read[: len(first)], outputs], {r: f.take(keep) for r, f in found.labels.items()}


def _in_order(role: str, labels: Any, data: Any) -> Any:
    """A Series of labels as an array, since the frame that is read has lost the user's index."""
    if not isinstance(labels, pd.Series):
        return labels
    return (aligned(role, labels, data.index) if hasattr(data, "iloc") else labels).to_numpy()


def _cells(column: pd.Series, form: Form) -> pd.Series:
    if form == "numbers":
        return pd.Series(read_numbers(column), column.index, name=column.name)
    # In a table, a system that wrote nothing leaves an empty cell.
    return column.astype(object).fillna("") if form == "text" else column


def _labels_as_numbers(cells: dict[tuple[Form, Any], pd.Series]) -> None:
    """A file's cells are text, in which "1", "1.0" and "TRUE" would be three classes."""
    for key, column in cells.items():
        if key[0] == "any" and (parsed := parse_numbers(column)).count() == column.count():
            cells[key] = column if pd.api.types.is_numeric_dtype(column) else parsed
    labels = {key: column for key, column in cells.items() if key[0] == "labels"}
    numbers = {key: parse_numbers(column) for key, column in labels.items()}
    if all(numbers[key].count() == column.count() for key, column in labels.items()):
        cells |= numbers
        return
    for key, column in labels.items():
        # One stray word must not turn the numbers beside it into text that no longer matches.
        spelled = numbers[key].map("{:.15g}".format, na_action="ignore").astype(object)
        cells[key] = spelled.where(spelled.notna(), column.astype(object))
