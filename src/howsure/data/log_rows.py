"""Fitting a log's rows to an analysis, so that unlike scores are never pooled."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.checks import present
from howsure.core.errors import InputError, listing
from howsure.core.groups import Factor, crossed
from howsure.core.scale import is_cost
from howsure.data.formats.logs import KEYS, changed_item, count_behind, directed
from howsure.data.numbers import parse_numbers, read_numbers

ITEM_COLUMNS = ("item", "item_hash", "attempt")


def one_measure_a_task(
    frame: pd.DataFrame, used: Sequence[Any], picked: Sequence[Any]
) -> list[str]:
    """Require one metric and filter for each task, and return the metrics' names.

    Tasks may differ in their metric where all are shares, or where the user `picked` them.
    """
    kinds = frame[["task", "metric", "filter", *frame.columns.intersection(["better"])]]
    kinds = kinds.drop_duplicates()
    for column in (column for column in ("metric", "filter") if column not in used):
        values = list(kinds[column].unique())
        mixed = kinds.groupby("task", observed=True)[column].nunique().max() > 1
        if column == "metric" and len(values) > 1 and not mixed and column not in picked:
            shares = parse_numbers(frame["score"]).dropna().between(0, 1).all()
            mixed = not shares or any(map(is_cost, values))
        if mixed:
            raise several_values(column, values)
    if "metric" in used:
        return []
    stated = kinds.drop(columns=["task", "filter"]).drop_duplicates().to_dict("records")
    return [directed(kind["metric"], kind.get("better")) for kind in stated]


def several_values(column: Any, values: Sequence[Any]) -> InputError:
    """The error for rows that differ in a column that they must share."""
    return InputError(
        f"Column {column!r} has several values: {listing(values)}. "
        f"Pick one, such as where={{{column!r}: {values[0]!r}}}."
    )


def of_one_kind(frame: pd.DataFrame) -> pd.DataFrame:
    """Require rows that are all items or all summaries, and drop the other kind's columns."""
    if "item" not in frame.columns:
        return frame
    summaries = frame["item"].isna().to_numpy()
    if summaries.any() and not summaries.all():
        lacking = frame[summaries].iloc[0]
        raise InputError(
            f"Run {lacking['run']!r} has only a summary of task {lacking['task']!r}, where others "
            "have each item's score. Pick tasks or runs with where=, or give only results files."
        )
    unused = ITEM_COLUMNS if summaries.all() else ("n", "se")
    return frame.drop(columns=list(unused), errors="ignore")


def run_means(
    frame: pd.DataFrame, used: Sequence[Any], missing: str, notes: list[str]
) -> pd.DataFrame:
    """For an analysis of runs: each run's mean on each task, with attempts averaged first."""
    if "item" not in frame.columns:
        return frame
    scores = read_numbers(frame["score"])
    keep = present("column 'score'", scores, missing, notes, rows=row_names(frame, scores))
    keys = list(dict.fromkeys([*KEYS, *used]))
    rows = frame.assign(score=scores)[keep]
    options: dict[str, Any] = {"sort": False, "dropna": False, "observed": True, "as_index": False}
    items = rows.groupby([*keys, "item"], **options)[["score"]].mean()
    notes.append("Each run's score is the mean over its items.")
    return items.groupby(keys, **options)[["score"]].mean()


def summary_counts(frame: pd.DataFrame) -> list[tuple[int, int] | None]:
    """Each summary as (right answers, items), or None where it is not a count."""
    figures = (read_numbers(column) for _, column in _figures(frame).items())
    rows = zip(*figures, frame["metric"], strict=True)
    return [
        None if (right := count_behind(score, n, se, metric)) is None else (right, round(n))
        for score, n, se, metric in rows
    ]


def summary_options(frame: pd.DataFrame) -> tuple[str | None, str | None]:
    """`n=` and `se=` for a log's summaries: their sizes if all are counts, or else their errors."""
    if all(summary_counts(frame)):
        return "n", None
    if (unknown := ~(read_numbers(_figures(frame)["se"]) > 0)).any():
        row = frame[unknown].iloc[0]
        raise InputError(
            f"Not all of these scores are counts, and {row['metric']!r} of {row['model']!r} on "
            f"{row['task']!r} has no standard error. Give each item's score, or se=."
        )
    return None, "se"


def _figures(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reindex(columns=["score", "n", "se"])


def row_names(frame: pd.DataFrame, scores: np.ndarray) -> np.ndarray:
    """What to call the rows that have no score, as their numbers mean nothing in a log."""
    names = np.empty(len(frame), dtype=object)
    empty = frame.loc[np.isnan(scores), frame.columns.intersection(["model", "task", "item"])]
    names[np.isnan(scores)] = [" ".join(map(str, row)) for row in empty.to_numpy()]
    return names


def refuse_runs_as_attempts(frame: pd.DataFrame, labels: Mapping[str, Factor], column: Any) -> None:
    """Refuse an item that has scores from several runs or files, which `column` names."""
    runs, names = pd.factorize(frame[column], use_na_sentinel=False)
    if len(names) > 1:
        cells = crossed(*(factor.codes for factor in labels.values()))
        if (clash := _first_clash(cells, runs)) is not None:
            raise InputError(
                f"The same items have scores from {column}s {listing(names[runs[list(clash)]])}, "
                f"which are not attempts at them. Pick one with where={{{column!r}: ...}}, or "
                "study how runs vary with howsure.seeds."
            )


def refuse_changed_items(frame: pd.DataFrame, items: Factor) -> None:
    """Refuse an id that stands for different questions in different rows."""
    hashes = pd.factorize(frame["item_hash"])[0]
    known = np.flatnonzero(hashes >= 0)
    if len(known) and (clash := _first_clash(items.codes[known], hashes[known])) is not None:
        rows = known[list(clash)]
        raise changed_item(items.levels[items.codes[rows[0]]], listing(frame["run"].iloc[rows]))


def _first_clash(groups: np.ndarray, values: np.ndarray) -> tuple[int, int] | None:
    """Two rows of one group with different values."""
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    clashes = np.flatnonzero(values[first][codes] != values)
    return (int(first[codes[clashes[0]]]), int(clashes[0])) if len(clashes) else None
