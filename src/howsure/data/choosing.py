"""From a source and the options to the rows that are meant, with the columns that options name."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from howsure.core.errors import Fix, InputError, listing
from howsure.core.groups import is_cluster_rule
from howsure.data.alignment import on_index
from howsure.data.columns import (
    check_where,
    find_column,
    matching_columns,
    names_of,
    possible_columns,
    rows_where,
)
from howsure.data.conditions import with_shots_apart
from howsure.data.frames import Source, load
from howsure.data.measures import (
    MEASURES,
    of_one_kind,
    readers_notes,
    refuse_mixed_measures,
    with_one_measure,
)
from howsure.data.names import NAMES
from howsure.data.rows import Rows
from howsure.data.status import finished, status_columns
from howsure.data.summary_rows import without_any_summary_rows, without_summary_rows

# `seeds` calls its models configs, and `sweep` names them by their settings.
ROLE_OF_OPTION = {"config": "model", "settings": "model"}
# A longer table is no spreadsheet, and is not searched for blank rows or rows of averages.
_LONGEST_SHEET = 200_000


def source_of(data: Any, *options: Any) -> Source:
    """Load the data, with the columns in mind that these options name."""
    names = [list(given) if isinstance(given, Mapping) else names_of(given) for given in options]
    return load(
        data, [name for some in names for name in some if isinstance(name, str)] or ["score"]
    )


def named_rows(
    data: Any,
    score: Any,
    options: Mapping[str, Any],
    others: Mapping[str, Any],
    where: Any,
    ignore: Any,
) -> Rows:
    """Load the data, and find the columns that the roles' `options` and the `others` name.

    Labels that come as an array become a column.
    """
    source = source_of(data, score, *options.values(), *others.values(), where)
    frame = source.frame
    columns = {
        option: [find_column(frame, option, name) for name in names_of(names)]
        for option, names in others.items()
        if names_of(names)
    }
    ignored = set(ignored_in(source, ignore))
    if unknown := [name for name in names_of(ignore) if not ignored_in(source, name)]:
        find_column(frame, "ignore", unknown[0])
    for option, given in options.items():
        role = ROLE_OF_OPTION.get(option, option)
        if given is False:
            ignored.add(role)
        elif _is_array(given, frame):
            if len(given) != len(frame):
                raise InputError(f"{option} has {len(given):,} labels for {len(frame):,} rows.")
            name = option if option not in frame.columns else f"{option}="
            labels = on_index(option, given, source.index, "the scores")
            frame, columns[role] = frame.assign(**{name: list(labels)}), [name]
            ignored.add(option)
        elif given is not None and not (role == "cluster" and is_rule(given, frame)):
            columns[role] = [find_column(frame, option, name) for name in names_of(given)]
    spelled = {ROLE_OF_OPTION.get(option, option): option for option in options}
    if "item_hash" in ignored:
        frame = frame.drop(columns="item_hash")
    return Rows(source, frame, spelled, columns, ignored=frozenset(ignored))


def ignored_in(source: Source, ignore: Any) -> list[Any]:
    """The roles and the columns that `ignore=` switches off."""
    found = []
    for name in names_of(ignore):
        role = ROLE_OF_OPTION.get(name, name)
        found += [role] * (role in NAMES) + possible_columns(source.frame, name)
    if source.file_column is not None and source.file_column in found:
        found += [c for c in source.frame.columns if str(c).startswith(f"{source.file_column}.")]
    return found


def is_rule(cluster: Any, frame: pd.DataFrame) -> bool:
    """Whether `cluster=` is to be applied to the item ids, and names no column."""
    return is_cluster_rule(cluster) and not matching_columns(frame, cluster)


def chosen_rows(
    rows: Rows, where: Mapping[Any, Any] | None, missing: str, metrics: list[Any] | None
) -> Rows:
    """Leave out summaries, apply `where=` and `missing=`, and pass on the format's notes.

    With `metrics`, even an empty list, the rows must be of one measure for each task.
    """
    is_log, where = rows.source.is_log, check_where(where)
    if not is_log and len(rows.frame) <= _LONGEST_SHEET:
        rows = _without_summaries(rows)
    statuses = status_columns(rows)
    picked = [find_column(rows.frame, "where", name) for name in where]
    of_measures = {k: v for k, v in where.items() if str(k).lower() in MEASURES}
    if not is_log or metrics is None:
        of_measures = {}
    others = {name: choice for name, choice in where.items() if name not in of_measures}
    rows = finished(rows.having(rows_where(rows.frame, others)), statuses, missing, picked)
    if metrics is not None and rows.source.file_column is not None:
        _refuse_unlike_files(rows)
    if metrics is not None and is_log:
        rows = with_shots_apart(of_one_kind(with_one_measure(rows, metrics, of_measures)))
    elif metrics is not None:
        refuse_mixed_measures(rows)
    said = readers_notes(rows) if where or metrics else rows.source.about.get("notes", [])
    return rows.noting(*said if isinstance(said, list) else ())


def _refuse_unlike_files(rows: Rows) -> None:
    """Tables that share under half of their columns are not parts of one."""
    file = rows.source.file_column
    filled = rows.frame.notna().groupby(rows.frame[file].to_numpy(), sort=False).any()
    filled = filled.drop(columns=file).loc[:, lambda table: table.any()]
    if 2 * filled.all().sum() >= filled.sum(axis="columns").max():
        return
    paths = rows.source.about.get("paths", {})
    fitting = filled.index[
        filled[filled.columns.intersection(rows.of(*rows.columns))].all(axis="columns")
    ]
    raise InputError(
        f"The files {listing(filled.index, 4)} have different columns, so they are not parts of "
        "one table. Give one of them.",
        *[Fix(data=paths[name], paths=None) for name in fitting if name in paths],
    )


def _without_summaries(rows: Rows) -> Rows:
    frame, notes = rows.frame, list[str]()
    if frame.shape[1] > 1 and not (filled := frame.notna().to_numpy().any(axis=1)).all():
        if not filled.any():
            raise InputError("Every row of the data is empty.")
        frame = frame[filled]
    if scores := rows.of("score") or rows.of("y"):
        frame = without_summary_rows(frame, scores, rows.of("seed", "fold"), notes)
    elif rows.source.file_column is None:
        frame = without_any_summary_rows(frame, notes)
    return replace(rows.having(frame), notes=(*rows.notes, *notes))


def _is_array(given: Any, frame: pd.DataFrame) -> bool:
    """Whether a role is given as a label for each row, and not as columns."""
    if isinstance(given, list | tuple | pd.Index):
        return len(given) == len(frame) > 3 and not matching_columns(frame, given[0])
    return len(getattr(given, "shape", ())) == 1
