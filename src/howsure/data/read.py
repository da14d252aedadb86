"""`howsure.read`."""

import logging
import os
import re
from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd

from howsure.core.checks import check_choice
from howsure.core.errors import InputError
from howsure.core.refusals import refusing_once
from howsure.core.scale import is_cost, is_share
from howsure.data.choosing import chosen_rows
from howsure.data.frames import load
from howsure.data.numbers import Numbers, is_scores, read_scores
from howsure.data.rows import Rows
from howsure.data.status import Kept

_LABEL = re.compile(
    r"(.*[ _./])?(model|config|run|task|item|question|problem|name|id|version|hash|file|filter"
    r"|cluster|revision)",
    re.I,
)
_SCORE = re.compile(r"(.*[ _./])?(score|value|reward|return|mean|s[de]|std|prob\w*|conf)", re.I)


@refusing_once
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
    check_choice("missing", missing, ("keep", "raise", "drop"))
    source = load(given, list(where) if isinstance(where, Mapping) else [], sheet)
    rows = chosen_rows(Rows(source, source.frame), where, missing, None)
    frame, percent = _with_numbers(rows)
    for note in rows.notes:
        logging.getLogger("howsure").warning(note)
    # An analysis decides for itself about runs that were kept.
    notes = [str(note) for note in rows.notes if not isinstance(note, Kept)]
    frame.attrs = {**source.about, "notes": notes, **({"percent": percent} if percent else {})}
    return frame


def _with_numbers(rows: Rows) -> tuple[pd.DataFrame, dict[Any, list[float]]]:
    """The frame with its numbers as such, and the values of the columns that had a percent sign."""
    columns, percent = [], {}
    for name, cells in rows.frame.reset_index(drop=True).items():
        if (numbers := _numbers(cells)) is None:
            columns.append(cells)
            continue
        values = pd.Series(numbers.values, name=name)
        whole = cells.notna().all() and cells.str.fullmatch(r"-?\d{1,15}").all()
        columns.append(values.astype(int) if whole else values)
        if numbers.spreads is not None:
            columns.append(pd.Series(numbers.spreads, name=f"{name}_sd"))
        if numbers.percent:
            percent[name] = values.dropna().unique().tolist()
    return pd.concat(columns, axis="columns"), percent


def _numbers(column: pd.Series) -> Numbers | None:
    """A column of text as numbers, where that cannot change a label."""
    name = str(column.name)
    if _LABEL.fullmatch(name) or pd.api.types.infer_dtype(column) != "string":
        return None
    text = column.dropna()
    named_like_a_score = bool(_SCORE.fullmatch(name) or is_share(name) or is_cost(name))
    if not is_scores(text):
        return None
    try:
        numbers = read_scores(column)
    except InputError:
        return None
    if named_like_a_score or numbers.spreads is not None:
        return numbers
    # Under any other name, "007", "1.10", "yes" and "NA" could be labels.
    plain = r"-?(0|[1-9]\d{0,14})([.,](0|\d*[1-9]))?([eE][-+]?\d+)?|[-\d.,]+ ?%"
    distinct = pd.Series(numbers.values).nunique()
    return numbers if text.str.fullmatch(plain).all() and text.nunique() == distinct else None
