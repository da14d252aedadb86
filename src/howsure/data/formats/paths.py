"""From files and folders to either a log or a list of tables."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from howsure.core.errors import InputError, counted, listing
from howsure.data.formats import files, run_folders
from howsure.data.formats.logs import Log

EXCEL_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")
ARRAY_SUFFIXES = (".npy", ".npz")
MARKDOWN_SUFFIXES = (".md", ".markdown")
# What a folder is searched for. Markdown is not, as a README or a report is not data.
_SUFFIXES = (
    ".csv",
    ".tsv",
    ".eval",
    *ARRAY_SUFFIXES,
    *files.JSON_SUFFIXES,
    *EXCEL_SUFFIXES,
    *PARQUET_SUFFIXES,
)


@dataclass(frozen=True)
class TableFile:
    """A table's file, its name among the others, and its content if that is one JSON value."""

    path: Path
    name: str
    value: Any = None


@dataclass(frozen=True)
class Tables:
    """Files that are not logs, and what is to be said of those that were left out."""

    files: list[TableFile]
    notes: list[str] = field(default_factory=list)


def is_paths(data: Any) -> bool:
    """Whether data is a path or a list of paths, as opposed to a list of values."""
    if isinstance(data, list | tuple) and data and isinstance(data[0], str | os.PathLike):
        return not isinstance(data[0], str) or (
            files.suffix_of(Path(data[0])) in (*_SUFFIXES, *MARKDOWN_SUFFIXES)
            or os.path.isdir(data[0])  # noqa: PTH112
        )
    return isinstance(data, str | os.PathLike)


def open_paths(data: Any, wanted: Sequence[object] = ()) -> Log | Tables:
    """Read the logs at these paths. Where there are none, list the tables.

    Of the fields of a log's items, the `wanted` columns are kept, or without any, all short ones.
    """
    given = list(data) if isinstance(data, list | tuple) else [data]
    if strays := [path for path in given if not isinstance(path, str | os.PathLike) or path == ""]:
        raise InputError(f"{strays[0]!r:.60} is not a path.")
    given = [Path(path).expanduser() for path in given]
    paths = list({file.resolve(): file for path in given for file in _files(path)}.values())
    named = dict(zip(paths, _names(paths), strict=True))
    if not any(files.suffix_of(path) in (".eval", *files.JSON_SUFFIXES) for path in paths):
        return _tables([TableFile(path, name) for path, name in named.items()], given)

    from howsure.data.formats.log_files import read_logs

    log, not_logs = read_logs(named, wanted)
    tables = [TableFile(path, name, value) for path, name, value in not_logs]
    if len(tables) == len(paths):
        return _tables(tables, given)
    if listed := [table.path for table in tables if table.path in given]:
        raise InputError(
            f"{listed[0]} is a table, among evaluation logs. Read the two kinds apart."
        )
    if tables:
        others = listing((table.path.name for table in tables), 3)
        log.note(f"Left out {counted(len(tables), 'file')} beside the logs ({others}).")
    if not log.blocks:
        reasons = " ".join(text for text, _ in log.notes[:3])
        raise InputError(f"There are no scores in {listing(map(str, given), 3)}. {reasons}".strip())
    return log


def _tables(found: Sequence[TableFile], given: Sequence[Path]) -> Tables:
    """The files that hold the data, under names that tell their runs apart."""
    notes: list[str] = []
    values = {file.path: file.value for file in found}
    kept = run_folders.training_files(list(values), given, notes)
    kept = run_folders.latest_states({path: values[path] for path in kept}, notes)
    names = run_folders.run_names(kept) or _names(kept)
    if len(set(names)) < len(names):
        names = list(map(str, kept))
    tables = [TableFile(path, name, values[path]) for path, name in zip(kept, names, strict=True)]
    return Tables(tables, notes)


def _files(path: Path) -> list[Path]:
    """A file itself, or the files of known kinds in a folder and those under it."""
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"{path} is not there.")
    if not path.is_dir():
        return [path]

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.")

    found = []
    for folder, folders, names in path.walk(on_error=refuse):
        # Hidden files are other programs' own, and "~$" marks a workbook that is open.
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [folder / name for name in names if not name.startswith((".", "~$"))]
    if not (found := sorted(file for file in found if files.suffix_of(file) in _SUFFIXES)):
        raise InputError(f"The folder {path} holds no tables or logs ({', '.join(_SUFFIXES)}).")
    return found


def _names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem, or its place under their common folder where stems repeat."""
    stems = [files.stem_of(path) for path in paths]
    counts = Counter(stems)
    full = list(map(files.absolute, paths))
    root = os.path.commonpath(full) if len(counts) < len(stems) else ""
    return [
        stem if counts[stem] == 1 else path.relative_to(root).as_posix()
        for stem, path in zip(stems, full, strict=True)
    ]
