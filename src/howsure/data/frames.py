"""Whatever is passed as `data`, as a pandas frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from howsure.core.checks import check_unused
from howsure.core.errors import InputError
from howsure.data.formats.logs import Log
from howsure.data.formats.paths import Tables, is_paths, open_paths
from howsure.data.formats.tables import read_tables, with_index_columns


def as_frame(data: Any, wanted: Sequence[object] = ()) -> pd.DataFrame:
    """Read paths, or convert any data frame, xarray object, dict of columns or list of rows.

    Named index levels become columns. The index of what is returned is the row's number, for
    messages: as a spreadsheet shows it for a file, and else its position. Pass it on to
    `trackers.chosen_rows`, which deals with failed runs and with what the reader had to say.
    """
    if is_paths(data):
        data = open_paths(data, wanted)
    if isinstance(data, Log | Tables):
        return frame_of_paths(data, wanted)
    if hasattr(data, "data_vars"):
        frame = data.to_dataframe()
    elif hasattr(data, "dims") and hasattr(data, "coords"):
        frame = data.to_dataframe(name=data.name or "score")
    elif isinstance(data, pd.DataFrame):
        frame = data
    elif isinstance(data, pd.Series):
        frame = data.to_frame("score" if data.name is None else data.name)
    elif hasattr(data, "to_pandas"):
        frame = data.to_pandas()
    elif hasattr(data, "collect"):
        frame = data.collect().to_pandas()
    else:
        frame = _from_plain(data)
    frame = with_index_columns(frame)
    if frame.empty:
        raise InputError("data has no rows.")
    return frame


def frame_of_paths(
    found: Log | Tables, wanted: Sequence[object] = (), sheet: str | None = None
) -> pd.DataFrame:
    """The rows of what `open_paths` found. The `wanted` columns help to find a table's header."""
    if isinstance(found, Tables):
        return read_tables(found, wanted, sheet)
    check_unused("with evaluation logs", sheet=sheet)
    return found.frame()


def _from_plain(data: Any) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"data must be a data frame, a path or columns by name: {error}") from None
    if not isinstance(data, Mapping) and list(frame.columns) == [0]:
        frame.columns = pd.Index(["score"])
    return frame
