"""Runs tables from Weights & Biases and MLflow, and runs that did not finish."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from howsure.core.checks import check_choice
from howsure.core.errors import InputError, counted, listing
from howsure.data.columns import matching_columns, rows_where
from howsure.data.formats.logs import KEYS, concerning

_UNFINISHED = {"failed", "crashed", "killed", "running", "pending", "scheduled", "preempted"}
_RUN_NAMES = ("tags.mlflow.runName", "name", "run_name", "run name", "run", "run_id", "run id")


def is_log(frame: pd.DataFrame) -> bool:
    """Whether a frame has the columns that `howsure.read` gives an evaluation log."""
    return frame.columns.is_unique and {*KEYS, "score"} <= set(frame.columns)


def unescaped(frame: pd.DataFrame) -> pd.DataFrame:
    """Remove the apostrophe that MLflow's download puts before text that looks like a formula."""
    if "Run ID" not in frame.columns:
        return frame
    return frame.apply(lambda column: column.str.replace(r"^'([-=+@])", r"\1", regex=True))


def chosen_rows(
    frame: pd.DataFrame, where: Mapping[Any, Any] | None, missing: str, notes: list[str]
) -> pd.DataFrame:
    """Apply `where=`, then `missing=` to runs that did not finish, and pass on the reader's notes.

    Such runs stay if `where` picks their status, or if `missing` is "keep".
    """
    check_choice("missing", missing, ("raise", "drop", "keep"))
    said, scopes = frame.attrs.get("notes", []), frame.attrs.get("note_scopes", {})
    said = said if isinstance(said, list) else []
    status = _status_column(frame)
    frame = rows_where(frame, where)
    if status is not None:
        picked = any(status in matching_columns(frame, name) for name in where or ())
        frame = _finished(frame, status, "keep" if picked else missing, notes)
    narrowed = where and scopes and is_log(frame)
    kinds = frame[list(KEYS)].drop_duplicates().to_dict("records") if narrowed else []
    notes += concerning(((text, scopes.get(text, {})) for text in said), kinds)
    return frame


def _states(column: pd.Series) -> pd.Series:
    states = {state: str(state).strip().lower() for state in column.dropna().unique()}
    return column.astype(object).map(states)


def _status_column(frame: pd.DataFrame) -> Any:
    """The column that says how each run ended. One that says how an answer did is not it."""
    if is_log(frame) and "status" in frame.columns:
        return "status"
    for name in ("state", "status"):
        for column in matching_columns(frame, name):
            values = frame[column]
            if values.ndim > 1 or pd.api.types.infer_dtype(values.astype(object)) != "string":
                continue
            states = set(_states(values).dropna())
            named = _name_column(frame) is not None
            if "finished" in states or (named and states <= _UNFINISHED):
                return column
    return None


def _name_column(frame: pd.DataFrame) -> Any:
    names = ("run",) if is_log(frame) else _RUN_NAMES
    found = (matching_columns(frame, name) for name in names)
    return next((columns[0] for columns in found if len(columns) == 1), None)


def _finished(frame: pd.DataFrame, status: Any, missing: str, notes: list[str]) -> pd.DataFrame:
    states = _states(frame[status])
    failed = (states.notna() & ~states.isin(["finished", "success", ""])).to_numpy()
    if not failed.any():
        return frame
    rows = pd.Series([f"row {row}" for row in frame.index[failed]])
    if (column := _name_column(frame)) is not None:
        rows = frame[column][failed].reset_index(drop=True).astype(object).fillna(rows)
    runs = [f"{name} ({state})" for name, state in zip(rows, states[failed], strict=True)]
    # A log has a row for each item, and a runs table one for each run.
    runs = list(dict.fromkeys(runs)) if is_log(frame) else runs
    which = f"{counted(len(runs), 'run')} that did not finish: {listing(runs, 10)}"
    if missing == "keep":
        notes.append(f"Kept {which}.")
        return frame
    use = f"where={{{status!r}: {frame[status][failed].iloc[0]!r}}}"
    if failed.all():
        raise InputError(f"There is nothing but {which}. To use such scores, give {use}.")
    if missing == "raise":
        raise InputError(
            f"Found {which}. Leave such runs out with missing='drop', or list the values of "
            f"{status!r} to use in where=."
        )
    notes.append(f"Dropped {which}.")
    return frame[~failed]
