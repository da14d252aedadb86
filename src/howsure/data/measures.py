"""Which metric and filter each task is scored by, so that unlike scores are never pooled."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.scale import is_cost
from howsure.core.types import Better
from howsure.data.columns import matching_columns, rows_where
from howsure.data.formats.logs import KEYS
from howsure.data.numbers import parse_numbers
from howsure.data.rows import Rows

# Rows that differ in a column with one of these names measure different things.
MEASURES = ("metric", "filter")
_OF_ITEMS = ("item", "item_hash", "attempt")


def with_one_measure(rows: Rows, metrics: Sequence[Any], where: Mapping[Any, Any]) -> Rows:
    """A log's rows with one metric and one filter for each task.

    Each task takes the first of `metrics` that it has. `where` picks metrics and filters outright.
    Tasks may differ in their metric where all are shares, or where the user listed them.
    """
    tasks = rows.frame["task"].unique()
    if metrics:
        rows = _by_preference(rows, metrics)
    rows = rows.having(rows_where(rows.frame, where))
    kinds = _kinds(rows.frame)
    if len(lost := pd.Index(tasks).difference(kinds["task"], sort=False)):
        rows = rows.noting(
            f"Left out {counted(len(lost), 'task')} with no such score ({listing(lost, 5)})."
        )
    listed = bool(metrics) or "metric" in map(str.lower, map(str, where))
    if "metric" not in rows.taken and kinds["metric"].nunique() > 1:
        several = kinds.drop_duplicates(["task", "metric"])["task"].duplicated().any()
        if several or not (listed or set(kinds["metric"]) <= set(_shares(rows.frame))):
            main = main_metrics(rows.frame)
            raise InputError(
                f"Column 'metric' has several values: {listing(kinds['metric'].unique())}. Pick "
                "one with score=, or list several, of which each task takes the first that it has.",
                Fix(score=main[0] if len(main) == 1 else main),
            )
    if "filter" not in rows.taken and kinds.duplicated(["task", "metric"]).any():
        first = main_filters(rows.frame)
        raise several_values("filter", kinds["filter"].unique(), first if first[1:] else first[0])
    return rows


def main_metrics(frame: pd.DataFrame) -> list[str]:
    """Each task's first share; or where no task has one, the first metric of all."""
    kinds = _kinds(frame)
    shares = kinds[kinds["metric"].isin(_shares(frame))]
    return list(shares.drop_duplicates("task")["metric"].unique()) or [kinds["metric"].iloc[0]]


def main_filters(frame: pd.DataFrame) -> list[str]:
    """Each task's first filter."""
    return list(_kinds(frame).drop_duplicates("task")["filter"].unique())


def refuse_mixed_measures(rows: Rows) -> None:
    """A table that is not a log may have only one value in a column such as `metric`."""
    for column in _measure_columns(rows, MEASURES):
        kinds = [level for level in rows.factor(column).levels if level is not None]
        if len(kinds) > 1 and all(isinstance(kind, str) for kind in kinds):
            raise several_values(column, kinds, kinds[0])


def metric_names(rows: Rows) -> tuple[list[str], Better | None]:
    """The metrics that the rows name, and which way they say is better."""
    levels = (rows.factor(column).levels for column in _measure_columns(rows, ["metric"]))
    names = [name for some in levels for name in some if isinstance(name, str)]
    if not (rows.source.is_log and names and "better" in rows.frame.columns):
        return names, None
    stated = set(rows.factor("better").levels) & {"higher", "lower"}
    if len(stated) > 1:
        raise InputError(
            f"The metrics {listing(names)} disagree on which way is better. Pick ones that agree.",
            Fix(score=names[0]),
        )
    return names, stated.pop() if stated else None  # type: ignore[return-value]


def several_values(column: Any, values: Iterable[Any], choice: Any) -> InputError:
    """The error for rows that differ in a column that they must share."""
    where = {column: choice}
    return InputError(
        f"Column {column!r} has several values: {listing(values)}. "
        f"Pick one, such as where={where!r}.",
        Fix(where=where),
    )


def of_one_kind(rows: Rows) -> Rows:
    """Require a log's rows to be all items or all summaries, and drop the other kind's columns."""
    frame = rows.frame
    if "item" not in frame.columns:
        return rows
    summaries = frame["item"].isna().to_numpy()
    if summaries.any() and not summaries.all():
        lacking, whole = frame[summaries], frame[~summaries]
        kept = {key: sorted(set(whole[key]) - set(lacking[key])) for key in ("task", "run")}
        raise InputError(
            f"Run {lacking['run'].iloc[0]!r} has only a summary of task "
            f"{lacking['task'].iloc[0]!r}, where others have each item's score. Pick tasks or runs "
            "with where=, or give only results files.",
            *[Fix(where={key: values}) for key, values in kept.items() if values],
        )
    unused = _OF_ITEMS if summaries.all() else ("n", "se")
    for role, columns in rows.columns.items():
        if absent := [column for column in columns if column in unused]:
            raise InputError(f"{role}={absent[0]!r} is empty in the chosen rows of this log.")
    return rows.having(frame.drop(columns=list(unused), errors="ignore"))


def readers_notes(rows: Rows) -> list[str]:
    """What the format had to say, without the notes on parts of a log that were not chosen."""
    said, scopes = rows.source.about.get("notes", []), rows.source.about.get("note_scopes", {})
    said = said if isinstance(said, list) else []
    if not (scopes and rows.source.is_log):
        return said
    kinds = rows.frame[list(KEYS)].drop_duplicates().to_dict("records")
    return [text for text in said if any(scopes.get(text, {}).items() <= k.items() for k in kinds)]


def _kinds(frame: pd.DataFrame) -> pd.DataFrame:
    """The tasks with their metrics and filters, in the log's order."""
    return frame[["task", *MEASURES]].drop_duplicates()


def _shares(frame: pd.DataFrame) -> list[str]:
    """The metrics that run from 0 to 1 with higher better, which tasks can be pooled on."""
    scores = parse_numbers(frame["score"])
    other = (scores < 0) | (scores > 1)
    if "better" in frame.columns:
        other |= frame["better"] == "lower"
    excluded = set(frame["metric"][other])
    return [name for name in frame["metric"].unique() if not (name in excluded or is_cost(name))]


def _by_preference(rows: Rows, metrics: Sequence[Any]) -> Rows:
    frame = rows.frame
    known = list(frame["metric"].unique())
    if not (present := [metric for metric in metrics if metric in known]):
        raise InputError(
            f"score={listing(metrics)} is not a metric of these logs, which have {listing(known)}.",
            Fix(score=None),
        )
    place = frame["metric"].astype(object).map({name: i for i, name in enumerate(present)})
    best = place.groupby(rows.cells("task")).transform("min")
    others = frame[best.isna().to_numpy()]
    if len(others) and set(present) <= set(_shares(frame)) and _shares(others):
        tasks = others["task"][others["metric"].isin(_shares(others))].unique()
        own = main_metrics(others)
        raise InputError(
            f"{listing(metrics)} leaves out {counted(len(tasks), 'task')} of "
            f"{frame['task'].nunique():,} ({listing(tasks, 3)}), scored by {listing(own)}. List "
            "those metrics in score= too, so that each task has its own, or leave the tasks out "
            f"with where={{'metric': {present[0]!r}}}.",
            Fix(score=[*metrics, *own]),
        )
    return rows.keeping((place == best).to_numpy())


def _measure_columns(rows: Rows, names: Iterable[str]) -> list[Any]:
    return [c for name in names for c in matching_columns(rows.frame, name) if c in rows.free]
