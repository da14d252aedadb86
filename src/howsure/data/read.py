"""`howsure.read`."""

import logging
import os
import re
from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd

from howsure.core.errors import InputError
from howsure.core.scale import is_cost, is_share
from howsure.data.formats.paths import open_paths
from howsure.data.frames import frame_of_paths
from howsure.data.numbers import parse_numbers, read_numbers
from howsure.data.summary_rows import without_any_summary_rows
from howsure.data.trackers import chosen_rows, is_log

_LABEL = re.compile(
    r"(.*[ _./])?(model|config|run|task|item|question|problem|name|id|version|hash|file|filter)",
    re.I,
)
_SCORE = re.compile(r"(.*[ _./])?(score|value|reward|return|mean|s[de]|std|prob\w*|conf)", re.I)


def read(
    path: str | os.PathLike[str],
    *paths: str | os.PathLike[str],
    where: Mapping[Any, Any] | None = None,
    missing: Literal["keep", "raise", "drop"] = "keep",
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read tables, exports of runs, or evaluation logs into a pandas frame.

    Every analysis takes the same paths itself, so this is for looking at the data or reshaping it.

    Parameters
    ----------
    path, *paths : path
        Files or folders: CSV, TSV, JSON, JSON Lines, Parquet, Excel or NPY, also gzipped; results
        and samples of lm-evaluation-harness; or logs of Inspect AI.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"keep", "raise", "drop"}, default "keep"
        What to do with runs that did not finish. Those that are kept keep their status, so an
        analysis of the frame still knows them.
    sheet : str, optional
        The sheet of an Excel workbook that has several.

    Returns
    -------
    pandas.DataFrame
        A table has its own columns, without rows of averages. Logs have `model`, `run`, `task`,
        `metric`, `filter` and `score`, with `item`, `item_hash` and `attempt` for each item's
        score, or `n` and `se` for a summary. `attrs["notes"]` lists what was left out or looks
        wrong; each note is also logged as a warning.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import howsure as hs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "runs.csv")
    ...     _ = path.write_text("model;acc\\n007;87,5%\\nNA;90%\\n")
    ...     hs.read(path)
      model   acc
    0   007  87.5
    1    NA  90.0
    """
    given = [*path, *paths] if isinstance(path, list | tuple) else [path, *paths]
    if not given:
        raise InputError("The list of paths is empty.")
    notes: list[str] = []
    wanted = list(where) if isinstance(where, Mapping) else []
    frame = frame_of_paths(open_paths(given), wanted, sheet)
    if not is_log(frame) and "file_column" not in frame.attrs:
        frame = without_any_summary_rows(frame, notes)
    frame = chosen_rows(frame, where, missing, notes).reset_index(drop=True)
    for position in range(frame.shape[1]):
        frame.isetitem(position, _typed(frame.iloc[:, position]).array)
    for note in notes:
        logging.getLogger("howsure").warning(note)
    # An analysis decides for itself about runs that were kept.
    frame.attrs["notes"] = [note for note in notes if not note.startswith("Kept ")]
    return frame


def _typed(column: pd.Series) -> pd.Series:
    """A column of text as numbers, where that cannot change a label."""
    name = str(column.name)
    if _LABEL.fullmatch(name) or pd.api.types.infer_dtype(column) != "string":
        return column
    text = column.dropna()
    if parse_numbers(text.head(100)).isna().all():
        return column
    try:
        numbers = pd.Series(read_numbers(column), column.index)
    except InputError:
        return column
    if not (_SCORE.fullmatch(name) or is_share(name) or is_cost(name)):
        # Under any other name, "007", "1.10" and "NA" could be labels.
        plain = r"-?(0|[1-9]\d{0,14})([.,](0|\d*[1-9]))?([eE][-+]?\d+)?|[-\d.,]+ ?%"
        if not text.str.fullmatch(plain).all() or text.nunique() != numbers.nunique():
            return column
    whole = len(text) == len(column) and text.str.fullmatch(r"-?\d{1,15}").all()
    return numbers.astype(int) if whole else numbers
