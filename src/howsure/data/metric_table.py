"""The arrays of a metric, from the columns of a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.checks import present
from howsure.core.errors import InputError
from howsure.data.columns import names_of
from howsure.data.metric_arrays import Form
from howsure.data.numbers import parse_numbers, read_scores
from howsure.data.observations import Question
from howsure.data.observe import observe
from howsure.data.scores import in_one_unit

_QUESTION = Question("row", ("item", "cluster", "task"))


def from_table(
    data: Any,
    forms: Sequence[Form],
    arrays: Sequence[Any],
    groups: Mapping[str, Any],
    **options: Any,
) -> tuple[list[Any], dict[str, Any], list[str]]:
    """The arrays that these column names stand for, the groups' labels, and the notes.

    A list of columns is several references, or multilabel truth; in last place, several systems.
    `options` are `where`, `missing` and `ignore`.
    """
    *first, last = arrays
    systems = last if isinstance(last, Mapping) else None
    if isinstance(last, list | tuple):
        systems = {name: name for name in last} if all(map(np.isscalar, last)) else {"": last}
    given = [*first, *(systems.values() if systems else [last])]
    if not all(np.isscalar(name) for names in given for name in names_of(names) or [None]):
        raise InputError("With data=, give the name of a column in place of each array.")
    named = {f"column {i + 1}": names for i, names in enumerate(given)}
    found = observe(data, _QUESTION, groups, columns=named, **options)
    columns, notes = [found.columns[option] for option in named], list(found.notes)
    rows, kinds = found.frame, [*forms[:-1], *[forms[-1]] * (len(given) - len(first))]
    cells = {
        (form, column): _cells(rows[column], form)
        for form, names in zip(kinds, columns, strict=True)
        for column in names
    }
    _labels_as_numbers(cells)
    _in_one_unit(cells, rows, notes)

    keep = np.ones(len(rows), bool)
    for (form, column), values in cells.items():
        if form != "references":
            blanks = np.where(values.isna(), np.nan, 0)
            keep &= present(
                f"column {column!r}", blanks, options["missing"], notes, rows=rows.index
            )
    read = [
        pd.concat([cells[form, name] for name in names], axis="columns")[keep].squeeze("columns")
        for form, names in zip(kinds, columns, strict=True)
    ]
    outputs = dict(zip(systems, read[len(first) :], strict=True)) if systems else read[-1]
    labels = {role: found.labels[role].take(keep) for role in groups if role in found.labels}
    return [*read[: len(first)], outputs], labels, notes


def _cells(column: pd.Series, form: Form) -> pd.Series:
    # In a table, a system that wrote nothing leaves an empty cell.
    return column.astype(object).fillna("") if form == "text" else column


def _in_one_unit(
    cells: dict[tuple[Form, Any], pd.Series], rows: pd.DataFrame, notes: list[str]
) -> None:
    columns = [column for form, column in cells if form == "numbers"]
    found, said = in_one_unit({repr(column): read_scores(rows[column]) for column in columns})
    notes += said
    for column, numbers in zip(columns, found, strict=True):
        cells["numbers", column] = pd.Series(numbers.values, rows.index, name=column)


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
