"""A table in any format, or several joined."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from howsure.core.errors import InputError, counted
from howsure.data.columns import matching_columns
from howsure.data.formats import files, paths
from howsure.data.formats.delimited import read_delimited
from howsure.data.formats.paths import TableFile, Tables
from howsure.data.summary_rows import without_any_summary_rows
from howsure.data.trackers import unescaped

# Formats that people have, which are not read.
_OTHERS = (".xls", ".xlsb", ".ods", ".numbers", ".npz", ".pkl", ".pickle", ".pt", ".zip", ".tar")


def read_tables(tables: Tables, wanted: Sequence[object], sheet: str | None) -> pd.DataFrame:
    """One table as it is, or several under each other, with a column that names each row's file."""
    frames = [_read_table(file, wanted, sheet) for file in tables.files]
    if len(frames) == 1:
        return frames[0]
    notes: list[str] = []
    spelling: dict[str, Any] = {}
    for i, (file, frame) in enumerate(zip(tables.files, frames, strict=True)):
        names = [spelling.setdefault(str(name).casefold(), name) for name in frame.columns]
        if len(set(names)) < len(names):
            raise InputError(f"{file.path} has two columns of one name. Rename one.")
        said: list[str] = []
        frames[i] = without_any_summary_rows(frame.set_axis(names, axis="columns"), said)
        notes += [f"{file.name}: {note}" for note in said]
    joined = pd.concat(frames)
    column = "file"
    while matching_columns(joined, column):
        column = f"source_{column}"
    joined[column] = np.repeat([file.name for file in tables.files], list(map(len, frames)))
    joined.index = pd.Index(joined[column] + ":" + joined.index.astype(str))
    notes.append(f"Joined {counted(len(frames), 'file')}, which column {column!r} names.")
    joined.attrs = {"notes": notes, "file_column": column}
    return joined


def with_index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Make named index levels into columns, and number the rows from 0."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(levels) if levels else frame).reset_index(drop=True)


def _read_table(file: TableFile, wanted: Sequence[object], sheet: str | None) -> pd.DataFrame:
    path, suffix = file.path, files.suffix_of(file.path)
    if suffix in paths.EXCEL_SUFFIXES:
        from howsure.data.formats.workbooks import read_workbook

        return read_workbook(path, wanted, sheet)
    if sheet is not None:
        raise InputError(f"sheet= cannot be used with {path}, which is not an Excel workbook.")
    if suffix in _OTHERS:
        raise InputError(f"{suffix} files are not read. Save {path} as CSV, .xlsx or Parquet.")
    if suffix in paths.JSON_SUFFIXES:
        with files.refusing(path):
            frame = _json_lines(path) if file.value is None else _json(file.value, path)
    elif suffix in paths.PARQUET_SUFFIXES:
        frame = _parquet(path)
    elif suffix == ".npy":
        frame = _npy(path)
    else:
        frame = unescaped(read_delimited(path, wanted))
    if frame.empty:
        raise InputError(f"{path} has no rows of data.")
    return frame


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with files.opened(path) as file:
        try:
            parquet = ParquetFile(file)
            about = parquet.metadata
            groups = [about.row_group(i) for i in range(about.num_row_groups)]
            files.check_expansion(path, path.stat().st_size, sum(g.total_byte_size for g in groups))
            columns = range(about.num_columns)
            files.check_cells(path, sum(g.column(i).num_values for g in groups for i in columns))
            return with_index_columns(parquet.read().to_pandas())
        except InputError:
            raise
        except (pa.ArrowException, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def _npy(path: Path) -> pd.DataFrame:
    with files.opened(path) as file:
        try:
            array = np.lib.format.read_array(file, allow_pickle=False)
        except Exception as error:
            # NumPy's parser of the header fails in many ways, and a vast shape as a MemoryError.
            raise InputError(f"{path} cannot be read as an array of numbers: {error}") from None
    files.check_cells(path, array.size)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    fields = [array[name] for name in array.dtype.names or ()]
    if array.ndim not in (1, 2) or any(field.ndim > 1 for field in fields):
        raise InputError(f"{path} has shape {array.shape}. A table has rows and columns.")
    if any(part.dtype.kind not in "biufU" for part in fields or [array]):
        raise InputError(f"{path} holds {array.dtype} values, where numbers or text are needed.")
    return pd.DataFrame({"score": array} if array.ndim == 1 and not fields else array)


def _json_lines(path: Path) -> pd.DataFrame:
    from howsure.data.formats.json_values import lines, parse

    with files.opened(path) as file:
        return _records(((n, parse(data, path, line=n)) for n, data in lines(file, path)), path)


def _json(value: Any, path: Path) -> pd.DataFrame:
    """A list of rows, perhaps under one key; pandas' "split" form; or columns by name."""
    if isinstance(value, dict):
        lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
            names = list(map(str, value["columns"]))
            if any(not isinstance(row, list) or len(row) != len(names) for row in value["data"]):
                raise InputError(f"A row of {path} does not have one value for each column.")
            value = [dict(zip(names, row, strict=True)) for row in value["data"]]
        elif len(lists) == 1:
            value = lists[0]
        else:
            value = _rows_of_columns(value, path)
    if not isinstance(value, list):
        raise InputError(f"{path} holds a single value, not a table.")
    return _records(enumerate(value, 1), path)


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


def _records(rows: Iterator[tuple[int, Any]], path: Path) -> pd.DataFrame:
    """Rows that are objects, lists or single scores. Nested keys are joined with a dot."""
    columns: dict[Any, list[Any]] = {}
    numbers: list[int] = []
    for number, row in rows:
        cells = enumerate(row) if isinstance(row, list) else _flat(row, "")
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


def _flat(value: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        yield "score", value
        return
    for key, part in value.items():
        if isinstance(part, dict):
            yield from _flat(part, f"{prefix}{key}.")
        else:
            yield prefix + key, part


def _column(cells: list[Any], numbers: list[int]) -> pd.Series:
    """Numbers get their own type. Anything else stays as it is, so that 1 does not become 1.0."""
    values = np.fromiter(cells + [None] * (len(numbers) - len(cells)), object, len(numbers))
    column = pd.Series(values, numbers, dtype=object)
    kinds = set(map(type, values))
    if kinds <= {int, float, type(None)} and float in kinds:
        with suppress(OverflowError):
            return column.astype(float)
    return column.infer_objects() if kinds in ({int}, {bool}) else column
