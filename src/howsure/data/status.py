"""Runs that did not finish, by the status that their tracker gave them."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.notes import Dropped
from howsure.data.columns import matching_columns
from howsure.data.names import columns_named
from howsure.data.rows import Rows

# The words of Weights & Biases, MLflow, Optuna and Ray Tune. Only a tracker uses the first three.
_FINISHED = {"finished", "complete", "completed"}
_SUCCEEDED = {"success", "succeeded", "successful", "done", "ok", "terminated"}
_UNFINISHED = {"failed", "fail", "error", "errored", "crashed", "killed", "running", "pending"}
_UNFINISHED |= {"scheduled", "waiting", "preempted", "preempting", "pruned", "cancelled", "timeout"}
_KNOWN = _FINISHED | _SUCCEEDED | _UNFINISHED
# The column in which missing="mark" says which rows did not finish.
FAILED = "did not finish"
_RUN_NAMES = ("tags.mlflow.runName", "name", "run_name", "run name", "run", "run_id", "run id")


def status_columns(rows: Rows) -> list[Any]:
    """The columns that say how each run ended.

    "success" and "failed" can also say how an answer did, so they count only in a table of runs.
    """
    if "status" in rows.ignored:
        return []
    if rows.source.is_log:
        return matching_columns(rows.frame, "status")
    frame = rows.frame
    named = columns_named(frame, "status", rows.taken)
    states = {column: set(_states(rows, column)) - {""} for column in named}
    if not states:
        return []
    has_runs = _name_column(rows) is not None or columns_named(frame, "seed")
    of_runs = has_runs and not columns_named(frame, "item", tier=0)
    found = [c for c in named if states[c] & _FINISHED or (of_runs and states[c] & _KNOWN)]
    # A tag of the user's own may be called status too.
    return [c for c in found if states[c] <= _KNOWN] or [
        c for c in found if states[c] & (_FINISHED | _SUCCEEDED)
    ]


def finished(rows: Rows, statuses: list[Any], missing: str, picked: Container[Any]) -> Rows:
    """Apply `missing=` to runs that did not finish. They stay if `where=` picked their status."""
    for column in statuses:
        rows = _finished(rows, column, "keep" if column in picked else missing)
    return rows


def _states(rows: Rows, column: Any) -> list[str]:
    """Each level of a column as one word. Optuna's own type prints as "TrialState.PRUNED"."""
    levels = rows.factor(column).levels
    return ["" if x is None else str(x).lower().removeprefix("trialstate.") for x in levels]


def _name_column(rows: Rows) -> Any:
    names = ("run",) if rows.source.is_log else _RUN_NAMES
    found = (matching_columns(rows.frame, name) for name in names)
    return next((columns[0] for columns in found if len(columns) == 1), None)


def _finished(rows: Rows, status: Any, missing: str) -> Rows:
    factor, states = rows.factor(status), np.array(_states(rows, status))
    failed = ~np.isin(states, ["", *_FINISHED, *_SUCCEEDED])[factor.codes]
    if not failed.any():
        return rows
    if missing == "mark":
        marked = rows.frame.assign(**{FAILED: failed | rows.frame.get(FAILED, False)})
        return replace(rows.having(marked), ignored=rows.ignored | {FAILED})
    names = np.array([f"row {number}" for number in rows.frame.index[failed]], dtype=object)
    total = len(failed)
    if (column := _name_column(rows)) is not None:
        # A log or a history has many rows for each run.
        named = rows.factor(column)
        labels = [named.levels[code] for code in named.codes[failed]]
        names = np.array([label or row for label, row in zip(labels, names, strict=True)], object)
        total = len(set(named.codes[~failed])) + len(set(names))
    pairs = zip(names, states[factor.codes[failed]], strict=True)
    runs = list(dict.fromkeys(f"{name} ({state})" for name, state in pairs))
    noun = "row" if column is None and columns_named(rows.frame, "item", tier=0) else "run"
    which = f"{counted(len(runs), noun)} that did not finish: {listing(runs, 10)}"
    if missing == "keep":
        return rows.noting(Kept(f"Kept {which}."))
    if failed.all():
        where = {status: factor.levels[factor.codes[0]]}
        raise InputError(
            f"There is nothing but {which}. To use such scores, give where={where!r}.",
            Fix(where=where),
        )
    if missing == "raise":
        raise InputError(
            f"Found {which}. Leave such {noun}s out with missing='drop', or list the values of "
            f"{status!r} to use in where=.",
            Fix(missing="drop"),
        )
    note = Dropped.of(f"Dropped {which}.", f"{len(runs):,} of {counted(total, noun)}")
    return rows.keeping(~failed).noting(note)


class Kept(str):
    """A note on unfinished runs that are still among the rows."""
