"""A table in any format, or several joined."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from howsure.core.errors import InputError, counted
from howsure.data.formats import arrays, files, paths, training
from howsure.data.formats.delimited import read_delimited
from howsure.data.formats.grids import as_seen
from howsure.data.formats.json_tables import read_json, read_json_lines
from howsure.data.formats.paths import TableFile, Tables
from howsure.data.summary_rows import is_summary_name, without_any_summary_rows

# Formats that people have, which are not read.
_OTHERS = (".xls", ".xlsb", ".ods", ".numbers", ".pkl", ".pickle", ".pt", ".zip", ".tar")
_MOST_NAMED = 3


def read_tables(tables: Tables, wanted: Sequence[object], sheet: str | None) -> pd.DataFrame:
    """One table as it is, or several under each other, with a column that names each row's file.

    Its `attrs` are "notes", a list of sentences; "paths", each file's path by its name; "roles",
    the columns whose role the format knows; and for several files, "file_column".
    """
    frames = {file.name: _read_table(file, wanted, sheet) for file in tables.files}
    frame = _joined(frames) if len(frames) > 1 else frames[tables.files[0].name]
    frame.attrs["notes"] = [*tables.notes, *frame.attrs.get("notes", [])]
    frame.attrs["paths"] = {file.name: str(file.path) for file in tables.files}
    frame.attrs.setdefault("roles", {})
    return training.with_parallel_environments_joined(frame)


def with_index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Make named index levels into columns, and number the rows from 0.

    An unnamed index that ends in a word such as "mean" becomes the column "index", as nothing else
    shows that this row is a summary.
    """
    if frame.index.names == [None] and len(frame) and is_summary_name(frame.index[-1]):
        frame = frame.rename_axis(index="index")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    return _without_copied_columns(frame.reset_index(drop=True))


def _without_copied_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop each column that has the name and the values of an earlier one."""
    if frame.columns.is_unique:
        return frame
    seen: dict[Any, list[pd.Series]] = defaultdict(list)
    keep = []
    for name, column in frame.items():
        keep.append(not any(column.equals(earlier) for earlier in seen[name]))
        seen[name].append(column)
    return frame.loc[:, keep]


def _joined(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    files_by_note = defaultdict(list)
    parts = []
    for name, frame in frames.items():
        notes = list(frame.attrs.get("notes", []))
        parts.append(without_any_summary_rows(frame, notes))
        for note in notes:
            files_by_note[note].append(name)
    joined = _stacked(parts)

    column = "file"
    while column in (str(name).strip().casefold() for name in joined.columns):
        column = f"source_{column}"
    names = pd.Series(np.repeat(list(frames), list(map(len, parts))), joined.index, name=column)
    joined = pd.concat([joined, names], axis="columns")
    joined.index = pd.Index(joined[column] + ":" + joined.index.astype(str)).rename(None)

    notes = [f"{_some_of(names)}: {note}" for note, names in files_by_note.items()]
    notes.append(f"Joined {counted(len(frames), 'file')}, which column {column!r} names.")
    first, *others = (frame.attrs.get("roles", {}) for frame in frames.values())
    roles = {r: name for r, name in first.items() if all(other.get(r) == name for other in others)}
    joined.attrs = {"notes": notes, "file_column": column, "roles": roles}
    return joined


def _some_of(names: Sequence[str]) -> str:
    shown, hidden = ", ".join(names[:_MOST_NAMED]), len(names) - _MOST_NAMED
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def _stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Frames under each other. Names match in any letter case, unless a frame has both forms."""
    case_matters = set()
    for frame in frames:
        forms = Counter(name.casefold() for name in set(map(str, frame.columns)))
        case_matters |= {name for name, count in forms.items() if count > 1}

    # A name that a frame has twice is told apart by its occurrence.
    places: dict[tuple[str, int], int] = {}
    names: dict[int, Any] = {}
    parts = []
    for frame in frames:
        occurrences = Counter[str]()
        columns = []
        for name in frame.columns:
            key = str(name) if str(name).casefold() in case_matters else str(name).casefold()
            occurrences[key] += 1
            place = places.setdefault((key, occurrences[key]), len(places))
            names.setdefault(place, name)
            columns.append(place)
        parts.append(frame.set_axis(columns, axis="columns"))
    return pd.concat(parts).rename(columns=names)


def _read_table(file: TableFile, wanted: Sequence[object], sheet: str | None) -> pd.DataFrame:
    path, suffix = file.path, files.suffix_of(file.path)
    if suffix in paths.EXCEL_SUFFIXES:
        from howsure.data.formats.workbooks import read_workbook

        frame = read_workbook(path, wanted, sheet)
    elif sheet is not None:
        raise InputError(f"sheet= cannot be used with {path}, which is not an Excel workbook.")
    elif suffix in _OTHERS:
        raise InputError(f"{suffix} files are not read. Save {path} as CSV, .xlsx or Parquet.")
    elif suffix in files.JSON_SUFFIXES:
        frame = _json(file)
    elif suffix in paths.PARQUET_SUFFIXES:
        frame = _parquet(path)
    elif suffix in paths.ARRAY_SUFFIXES:
        frame = arrays.read_npy(path) if suffix == ".npy" else arrays.read_npz(path)
    else:
        frame = _text_table(path, wanted)
    if not frame.empty:
        frame = training.in_usual_layout(_without_copied_columns(frame), path)
    if frame.empty:
        raise InputError(f"{path} has no rows of data.")
    return frame


def _text_table(path: Path, wanted: Sequence[object]) -> pd.DataFrame:
    text, suffix = as_seen(files.read_text(path)), files.suffix_of(path)
    if suffix not in (".csv", ".tsv"):
        from howsure.data.formats import markdown

        if suffix in paths.MARKDOWN_SUFFIXES or markdown.has_table(text):
            return markdown.read_markdown(text, path, wanted)
    return read_delimited(text, path, wanted)


def _json(file: TableFile) -> pd.DataFrame:
    with files.refusing(file.path):
        if file.value is None:
            return read_json_lines(file.path)
        if training.is_trainer_state(file.value):
            return training.read_trainer_state(file.value, file.path)
        return read_json(file.value, file.path)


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
