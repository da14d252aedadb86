"""A table of scores, with the labels that say what each one is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.checks import check_choice, present
from howsure.core.errors import InputError, listing
from howsure.core.groups import Factor, cluster_by_rule, crossed, is_cluster_rule
from howsure.core.types import Floats, Integers
from howsure.data import log_rows
from howsure.data.columns import find_column, matching_columns, names_of, read_labels
from howsure.data.formats.logs import metric_choice
from howsure.data.frames import as_frame
from howsure.data.numbers import read_numbers
from howsure.data.summary_rows import without_summary_rows
from howsure.data.trackers import chosen_rows, is_log

# Rows that differ in a column with one of these names measure different things.
_MEASURES = ("metric", "filter")
_RUN_ROLES = ("seed", "fold")
_LOG_ROLES = {"model": "model", "config": "model", "item": "item", "task": "task"}


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores in long form.

    Attributes
    ----------
    names : list
        The score's column or columns, and any metric that was picked. These hint at `better=`.
    values : array
    labels : mapping of str to Factor
        For each role that was given, such as "config" or "item".
    frame : pandas.DataFrame
        The row of the table that each score came from.
    positions : array
        Each score's place among the `rows` scores that there were before any were dropped.
    """

    names: list[Any]
    values: Floats
    labels: Mapping[str, Factor]
    frame: pd.DataFrame
    positions: Integers
    rows: int

    def refuse_repeats(self, roles: Sequence[str], advice: str) -> None:
        """Require one score for each combination of these roles; name what tells repeats apart."""
        factors = [self.labels[role] for role in roles if role in self.labels]
        cells = crossed(*(factor.codes for factor in factors))
        counts = np.bincount(cells)
        if counts.max() == 1:
            return
        rows = np.flatnonzero(cells == cells[np.argmax(counts[cells] > 1)])
        cell = ", ".join(f"{f.name} = {f.levels[f.codes[rows[0]]]!r}" for f in factors)
        repeats = self.frame.iloc[rows].astype(str)
        varying = [c for c, n in repeats.nunique().items() if n > 1 and c not in self.names]
        clue = (
            f"They differ in {listing(varying)}. {advice}" if varying else "Remove the extra rows."
        )
        raise InputError(
            f"{len(rows):,} rows have {cell} (row {listing(repeats.index, 4)}), "
            f"so they are not separate runs. {clue}"
        )


def read_scores(
    data: Any,
    score: Any,
    roles: Mapping[str, Any],
    notes: list[str],
    *,
    wide: str | None = None,
    implied: Sequence[str] = (),
    constant: Sequence[str] = (),
    where: Mapping[Any, Any] | None = None,
    missing: str = "raise",
    numbered: bool = False,
) -> Scores:
    """Read scores and their labels from a table.

    An evaluation log fills the roles "model", "config", "item" and "task" itself. For an analysis
    with roles but without items, its scores are each run's mean on each task.

    Parameters
    ----------
    data : path, data frame or the like
    score : column, list of columns, or None
        May be None where only one column is left to choose. In a log it may name a metric.
    roles : mapping
        For each role, a column, a list of columns, an array with a label for each row, or None.
    notes : list of str
        Receives a sentence on anything that is dropped or assumed.
    wide : str, optional
        The role whose labels are the names of several score columns.
    implied : sequence of str
        Roles that a column of the same name fills, when they are not given.
    constant : sequence of str
        Columns that must hold one value where they exist and have no role, such as "model".
    where, missing
        The shared options.
    numbered : bool
        Whether data already comes from `as_frame`, and so has the row numbers for messages.
    """
    check_choice("missing", missing, ("raise", "drop"))
    named = {role: names_of(given) for role, given in roles.items()}
    picked = list(where) if isinstance(where, Mapping) else []
    wanted = [name for names in (names_of(score), *named.values(), picked) for name in names]
    frame = data if numbered else as_frame(data, [name for name in wanted if isinstance(name, str)])
    arrays = {role: given for role, given in roles.items() if _is_array(given, frame)}
    rule = roles.get("cluster")
    if is_cluster_rule(rule) and not matching_columns(frame, rule):
        del named["cluster"]
    else:
        rule = None
    for role, labels in arrays.items():
        if len(labels) != len(frame):
            raise InputError(f"{role} has {len(labels):,} labels for {len(frame):,} rows.")
        if isinstance(labels, pd.Series) and isinstance(data, pd.DataFrame | pd.Series):
            labels = aligned(role, labels, data.index)
        frame, named[role] = frame.assign(**{role: list(labels)}), [role]
    columns = {role: [find_column(frame, role, n) for n in names] for role, names in named.items()}
    used = [column for found in columns.values() for column in found]
    if log := is_log(frame):
        score, where = metric_choice(score, where, frame.columns)
    scores = _score_columns(frame, score, used)
    if log:
        frame = chosen_rows(frame, where, missing, notes)
        names = [*scores, *log_rows.one_measure_a_task(frame, used, list(where or ()))]
        by_item = "item" in (*roles, *implied, *used) or "item_hash" in used
        if roles and not by_item and scores == ["score"]:
            frame = log_rows.run_means(frame, used, missing, notes)
        frame = log_rows.of_one_kind(frame)
        columns = _with_log_roles(frame, columns, implied, wide)
        used = [column for found in columns.values() for column in found]
        # A run has one model, and the items of several tasks can be pooled.
        _one_value(frame, used, ["model"] * ("run" not in used) + ["task"] * (not by_item))
    else:
        for role in implied:
            found = [c for c in matching_columns(frame, role) if c not in used + scores]
            if len(found) == 1 and not columns.get(role) and role != wide:
                columns[role] = found
                notes.append(f"Column {found[0]!r} is taken as {role}=.")
        runs = [column for role in _RUN_ROLES for column in columns.get(role, [])]
        frame = frame[frame.notna().any(axis="columns") | (frame.shape[1] == 1)]
        if frame.empty:
            raise InputError("Every row of the data is empty.")
        frame = chosen_rows(without_summary_rows(frame, scores, runs, notes), where, missing, notes)
        names = [*scores, *_one_value(frame, used + scores, (*_MEASURES, *constant))]
    values = np.concatenate([read_numbers(frame[column]) for column in scores])
    labels = {role: read_labels(frame, role, found) for role, found in columns.items() if found}
    if rule is not None:
        labels["cluster"] = cluster_by_rule(rule, labels.get("item"))
    # Item ids start again in each task.
    tasks = columns.get("task") or matching_columns(frame, "task")
    if "item" in labels and (tasks := [c for c in tasks if c not in columns["item"] + scores]):
        paired = read_labels(frame, "item", tasks + columns["item"])
        if log or len(paired.levels) > len(labels["item"].levels):
            labels["item"] = paired
        if log and rule is not None:
            task = read_labels(frame, "task", tasks)
            pairs = zip(task.codes.tolist(), labels["cluster"].codes.tolist(), strict=True)
            labels["cluster"] = Factor.of("cluster", pairs)
    if "item" in labels:
        source = "run" if log else frame.attrs.get("file_column")
        if source in frame.columns:
            log_rows.refuse_runs_as_attempts(frame, labels, source)
        if log and "item_hash" in frame.columns:
            if "item" in columns["item"]:
                log_rows.refuse_changed_items(frame, labels["item"])
            else:
                frame = frame.drop(columns="item_hash")
    if len(scores) > 1:
        labels = _lengthened(labels, scores, wide, len(frame))
        frame = frame.drop(columns=scores).iloc[np.tile(np.arange(len(frame)), len(scores))]

    rows = log_rows.row_names(frame, values) if log else frame.index
    keep = present(f"column {listing(scores, 3)}", values, missing, notes, rows=rows)
    if not keep.all():
        for role, factor in list(labels.items()):
            labels[role] = factor.take(keep)
            lost = set(factor.levels) - set(labels[role].levels)
            if lost and role in ("config", "model"):
                notes.append(f"No score is left for {listing(sorted(lost, key=str))}.")
        values, frame = values[keep], frame[keep]
    return Scores(names, values, labels, frame, np.flatnonzero(keep), len(keep))


def aligned(name: str, labels: pd.Series, index: pd.Index) -> pd.Series:
    """A Series of labels in the order of the scores' index."""
    if labels.index.equals(index):
        return labels
    if not labels.index.is_unique or not index.isin(labels.index).all():
        raise InputError(
            f"{name} has another index than the scores. To match by position, pass its to_numpy()."
        )
    return labels.loc[index]


def _is_array(given: Any, frame: pd.DataFrame) -> bool:
    """Whether a role is given as a label for each row, and not as columns."""
    if isinstance(given, list | tuple | pd.Index):
        return len(given) == len(frame) > 3 and not matching_columns(frame, given[0])
    return len(getattr(given, "shape", ())) == 1


def _score_columns(frame: pd.DataFrame, score: Any, used: Sequence[Any]) -> list[Any]:
    if names := names_of(score):
        columns = [find_column(frame, "score", name) for name in names]
        if twice := [c for i, c in enumerate(columns) if c in used or c in columns[:i]]:
            raise InputError(f"Column {twice[0]!r} is given twice. Give each column one role.")
        return columns
    others = [column for column in frame.columns if column not in used]
    if len(others) != 1 and len(others := matching_columns(frame, "score")) != 1:
        raise InputError(f"Name the score's column with score=, from {listing(frame.columns, 20)}.")
    return others


def _with_log_roles(
    frame: pd.DataFrame, columns: Mapping[str, list[Any]], implied: Sequence[str], wide: str | None
) -> dict[str, list[Any]]:
    """A log's own columns fill the roles that the analysis has and the user left open."""
    filled = dict(columns)
    for role, column in _LOG_ROLES.items():
        free = column in frame.columns and all(column not in found for found in filled.values())
        if free and role in (*columns, *implied) and not columns.get(role) and role != wide:
            filled[role] = [column]
    for role, found in filled.items():
        if absent := [column for column in found if column not in frame.columns]:
            raise InputError(f"{role}={absent[0]!r} is empty in the chosen rows of this log.")
    return filled


def _one_value(frame: pd.DataFrame, used: Sequence[Any], constant: Sequence[str]) -> list[Any]:
    """Refuse rows that differ in these columns, and return the metric's name where one has it."""
    names = []
    for measure in constant:
        for column in set(matching_columns(frame, measure)) - set(used):
            kinds = frame[column].dropna().unique()
            if len(kinds) > 1 and all(isinstance(kind, str) for kind in kinds):
                raise log_rows.several_values(column, list(kinds))
            names += list(kinds) if measure == "metric" else []
    return names


def _lengthened(
    labels: Mapping[str, Factor], scores: Sequence[Any], wide: str | None, rows: int
) -> dict[str, Factor]:
    """The labels of a wide table's scores, taken column after column."""
    if wide is None:
        raise InputError(
            f"score= names {len(scores)} columns. Give one, or say what they are with columns=."
        )
    if wide in labels:
        raise InputError(f"The score columns are already the {wide}s, so leave out {wide}=.")
    stacked = {role: f.take(np.tile(np.arange(rows), len(scores))) for role, f in labels.items()}
    return stacked | {wide: Factor(wide, np.repeat(np.arange(len(scores)), rows), tuple(scores))}
