"""Tables in JSON and JSON Lines."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.errors import InputError
from howsure.data.formats import files
from howsure.data.formats.json_values import flattened, lines, parse
from howsure.data.formats.nested import nested_rows


def read_json_lines(path: Path) -> pd.DataFrame:
    """A row for each line."""
    with files.opened(path) as file:
        return records_frame(
            ((n, parse(data, path, line=n)) for n, data in lines(file, path)), path
        )


def read_json(value: Any, path: Path) -> pd.DataFrame:
    """A list of rows, perhaps under one key; pandas' "split" form; nested keys; or columns."""
    if isinstance(value, dict):
        lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
            names = list(map(str, value["columns"]))
            if any(not isinstance(row, list) or len(row) != len(names) for row in value["data"]):
                raise InputError(f"A row of {path} does not have one value for each column.")
            if len(set(names)) < len(names):
                by_position = records_frame(enumerate(value["data"], 1), path)
                return by_position.set_axis(names, axis="columns") if value["data"] else by_position
            value = [dict(zip(names, row, strict=True)) for row in value["data"]]
        elif len(lists) == 1:
            value = lists[0]
        elif (nested := nested_rows(value)) is not None:
            value = nested
        else:
            value = _rows_of_columns(value, path)
    if not isinstance(value, list):
        raise InputError(f"{path} holds a single value, not a table.")
    return records_frame(enumerate(value, 1), path)


def _rows_of_columns(columns: Mapping[str, Any], path: Path) -> list[Any]:
    parts = list(columns.values())
    if parts and all(isinstance(part, dict) for part in parts):
        keys = list(dict.fromkeys(key for part in parts for key in part))
        files.check_cells(path, len(keys) * len(parts))
        numbered = keys == list(map(str, range(len(keys))))
        return [
            ({} if numbered else {"index": key}) | {n: part.get(key) for n, part in columns.items()}
            for key in keys
        ]
    if not (sizes := {len(part) for part in parts if isinstance(part, list)}):
        return [columns]
    if len(sizes) > 1:
        raise InputError(
            f"The lists in {path} differ in length, so they are not a table's columns."
        )
    # A single value beside the lists, such as the model's name, holds for every row.
    return [
        {name: part[i] if isinstance(part, list) else part for name, part in columns.items()}
        for i in range(sizes.pop())
    ]


def records_frame(rows: Iterator[tuple[int, Any]], path: Path) -> pd.DataFrame:
    """Rows that are objects, lists or single scores. Nested keys are joined with a dot."""
    columns: dict[Any, list[Any]] = {}
    numbers: list[int] = []
    for number, row in rows:
        record = row if isinstance(row, list | dict) else {"score": row}
        cells = enumerate(record) if isinstance(record, list) else flattened(record)
        for name, cell in cells:
            if (column := columns.get(name)) is None:
                column = columns[name] = []
            if gap := len(numbers) - len(column):
                if gap < 0:
                    raise InputError(f"Row {number} of {path} gives {name!r} twice.")
                column += [None] * gap
            column.append(cell)
        numbers.append(number)
        files.check_cells(path, len(numbers) * len(columns))
    return pd.DataFrame({name: _column(cells, numbers) for name, cells in columns.items()})


def _column(cells: list[Any], numbers: list[int]) -> pd.Series:
    """Numbers get their own type. Anything else stays as it is, so that 1 does not become 1.0.

    Beside empty cells a NaN is the text "NaN", which tells a run that diverged from a step at
    which nothing was logged.
    """
    values = np.fromiter(cells + [None] * (len(numbers) - len(cells)), object, len(numbers))
    kinds = set(map(type, values))
    if {float, type(None)} <= kinds:
        is_nan = [isinstance(value, float) and math.isnan(value) for value in values]
        values[is_nan] = "NaN"
        kinds = set(map(type, values))
    column = pd.Series(values, numbers, dtype=object)
    if kinds <= {int, float, type(None)} and float in kinds:
        with suppress(OverflowError):
            return column.astype(float)
    return column.infer_objects() if kinds in ({int}, {bool}) else column
