"""The entrance: whatever is passed as data, as one pandas frame with what its source knows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.checks import check_unused
from howsure.core.errors import InputError
from howsure.data.columns import matching_columns
from howsure.data.file_names import with_named_roles
from howsure.data.formats.logs import KEYS, Log
from howsure.data.formats.nested import nested_frame
from howsure.data.formats.paths import is_paths, open_paths
from howsure.data.formats.tables import read_tables, with_index_columns
from howsure.data.names import columns_named


@dataclass(frozen=True, eq=False)
class Source:
    """A table as it came.

    Attributes
    ----------
    frame : pandas.DataFrame
        Its index is the row's number, for messages: as a spreadsheet shows it for a file, and else
        its position. Named levels of the user's index are columns.
    about : mapping
        What the format had to say, as `howsure.read` leaves it in a frame's `attrs`: "notes" and
        their "note_scopes", declared "roles", the "file_column" and its "paths", and the values of
        the columns that had a "percent" sign.
    index : pandas.Index or None
        The index of the user's own frame or Series.
    names : tuple of str
        The names of the Series in a dict, which say what its columns measure.
    """

    frame: pd.DataFrame
    about: Mapping[Any, Any] = field(default_factory=dict)
    index: pd.Index | None = None
    names: tuple[str, ...] = ()

    @property
    def is_log(self) -> bool:
        """Whether it has the columns of an evaluation log."""
        return self.frame.columns.is_unique and {*KEYS, "score"} <= set(self.frame.columns)

    @property
    def file_column(self) -> Any:
        """The column that names each row's file, where several were joined."""
        column = self.about.get("file_column")
        return column if column in self.frame.columns else None


def load(data: Any, wanted: Sequence[object] = (), sheet: str | None = None) -> Source:
    """Read paths, or take any data frame, xarray object, dict of columns or list of rows.

    The `wanted` columns help to find a table's header, and pick a log's metadata.
    """
    if isinstance(data, Source):
        return data
    frame = _read_paths(data, wanted, sheet) if is_paths(data) else _in_memory(data)
    if frame.empty:
        raise InputError("data has no rows.")
    source = Source(frame, frame.attrs)
    # pandas copies `attrs` at every step.
    frame.attrs = {}
    if isinstance(data, pd.DataFrame | pd.Series):
        source = replace(source, index=data.index)
    elif isinstance(data, Mapping):
        names = (getattr(column, "name", None) for column in data.values())
        source = replace(source, names=tuple(str(name) for name in names if name is not None))
    if source.is_log:
        return source
    return replace(source, frame=with_named_roles(frame, source.file_column))


def as_frame(data: Any, wanted: Sequence[object] = ()) -> pd.DataFrame:
    """A table that holds no observations, such as one of reference scores or of rows to predict."""
    return load(data, wanted).frame


def named_by_index(data: Any, published: bool) -> Any:
    """Published scores whose models are a dict's keys, or an index of text, as a table."""
    if isinstance(data, Mapping) and all(map(np.isscalar, data.values())):
        return {"model": list(data), "score": list(data.values())}
    if isinstance(data, pd.Series | pd.DataFrame) and data.index.inferred_type == "string":
        frame = data.to_frame(data.name or "score") if isinstance(data, pd.Series) else data
        if (published or columns_named(frame, "n")) and not matching_columns(frame, "model"):
            return frame.rename_axis("model")
    return data


def _read_paths(paths: Any, wanted: Sequence[object], sheet: str | None) -> pd.DataFrame:
    found = open_paths(paths, wanted)
    if not isinstance(found, Log):
        return read_tables(found, wanted, sheet)
    check_unused("with evaluation logs", sheet=sheet)
    return found.frame()


def _in_memory(data: Any) -> pd.DataFrame:
    if hasattr(data, "data_vars"):
        data = data.to_dataframe()
    elif hasattr(data, "dims") and hasattr(data, "coords"):
        data = data.to_dataframe(name=data.name or "score")
    elif isinstance(data, list | tuple) and data and all(hasattr(part, "columns") for part in data):
        data = _joined(data)
    elif any(hasattr(data, name) for name in ("to_pandas", "collect", "columns")):
        data = _from_other_library(data)
    if isinstance(data, pd.Series):
        data = data.to_frame("score" if data.name is None else data.name)
    return with_index_columns(data if isinstance(data, pd.DataFrame) else _from_plain(data))


def _from_other_library(data: Any) -> Any:
    if isinstance(data, pd.DataFrame):
        return data
    import narwhals

    found = narwhals.from_native(data, allow_series=True, pass_through=True)
    found = found.collect() if isinstance(found, narwhals.LazyFrame) else found
    # A Hugging Face data set is not known to narwhals, and has this method too.
    return found.to_pandas() if hasattr(found, "to_pandas") else found


def _joined(frames: Sequence[Any]) -> pd.DataFrame:
    """Several frames under each other, as if each were a file."""
    parts = [_in_memory(frame).assign(table=f"table {i}") for i, frame in enumerate(frames, 1)]
    joined = pd.concat(parts, ignore_index=True)
    joined.attrs = {"file_column": "table"}
    return joined


def _from_plain(data: Any) -> pd.DataFrame:
    if is_matrices(data):
        return _of_matrices(data)
    if isinstance(data, Mapping) and (nested := nested_frame(data)) is not None:
        return nested
    try:
        frame = pd.DataFrame(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"data must be a data frame, a path or columns by name: {error}") from None
    if not isinstance(data, Mapping) and list(frame.columns) == [0]:
        frame.columns = pd.Index(["score"])
    return frame


def is_matrices(data: Any) -> bool:
    """Whether the data is rliable's form: for each model, a matrix of runs × tasks."""
    if not isinstance(data, Mapping) or not data:
        return False
    return all(len(getattr(one, "shape", ())) == 2 for one in data.values())


def _of_matrices(matrices: Mapping[Any, Any]) -> pd.DataFrame:
    """Matrices of runs × tasks, as a table with a row for each run."""
    columns: dict[str, list[Any]] = {"model": [], "task": [], "seed": [], "score": []}
    for model, matrix in matrices.items():
        runs, tasks = matrix.shape
        columns["model"] += [model] * (runs * tasks)
        columns["task"] += list(getattr(matrix, "columns", range(tasks))) * runs
        columns["seed"] += np.repeat(range(runs), tasks).tolist()
        columns["score"] += np.asanyarray(matrix).ravel().tolist()
    return pd.DataFrame(columns)
