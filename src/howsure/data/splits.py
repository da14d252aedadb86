"""scikit-learn's `cv_results_`, which has a column for each split of each metric."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core.checks import check_count, check_unused
from howsure.core.errors import Fix, InputError, Placeholder, listing
from howsure.core.groups import Factor
from howsure.data.columns import plain_name
from howsure.data.observations import Observations
from howsure.data.rows import Rows

_SPLIT = re.compile(r"split(\d+)_(test_.+)", re.IGNORECASE)
# The table does not record k. More splits than this are usually repeats of a k-fold.
MOST_FOLDS = 10


def with_splits(rows: Rows, score: Sequence[Any]) -> Rows:
    """Take the splits of a metric, named as "test_f1", "mean_test_f1" or "f1", as the scores."""
    metrics: dict[str, list[Any]] = {}
    for column in rows.free:
        if match := _SPLIT.fullmatch(str(column)):
            metrics.setdefault(match[2], []).append(column)
    if not metrics or len(score) > 1 or "fold" in rows.ignored:
        return rows
    if score:
        metrics = {m: c for m, c in metrics.items() if score[0] in (m, f"mean_{m}", m[5:])}
    if len(metrics) > 1:
        raise InputError(
            f"The splits have several metrics: {listing(metrics)}. Pick one with score=.",
            Fix(score=next(iter(metrics))),
        )
    if not metrics:
        return rows
    params = [column for column in rows.free if plain_name(column) == "params"]
    if rows.is_open("model") and params:
        rows = rows.inferring("model", params[:1])
    return rows.inferring("score", *metrics.values())


def split_metric(columns: Sequence[Any]) -> str | None:
    """The metric that these columns are the splits of, if they are."""
    matches = [_SPLIT.fullmatch(str(column)) for column in columns]
    return matches[0][2] if len(columns) > 1 and all(matches) and matches[0] else None


def with_repeats(found: Observations, folds: Any) -> Observations:
    """Divide the splits into repeats of `folds` each, in the order in which they are made."""
    if not split_metric(found.columns["score"]):
        check_unused("without scikit-learn's columns for each split", folds=folds)
        return found
    fold = found.labels["fold"]
    splits = len(found.columns["score"])
    if folds is None:
        if splits > MOST_FOLDS:
            k = next((k for k in (5, 10, 3, 2) if splits % k == 0), splits)
            raise InputError(
                f"The table does not say whether its {splits} splits are one {splits}-fold "
                "cross-validation or repeats of a smaller one. Give the folds of each as folds=.",
                Fix("seeds", folds=Placeholder(k)),
            )
        return found.noting(
            f"The {splits} splits are taken as one {splits}-fold cross-validation. If they are "
            "repeats of a smaller one, give folds=."
        )
    if splits % (k := check_count("folds", folds, minimum=2)):
        raise InputError(f"folds={k} does not divide the {splits} splits.")
    if k == splits:
        return found
    numbers = np.array([int(re.findall(r"\d+", str(name))[0]) for name in fold.levels])
    repeat = Factor.of("repeat", numbers[fold.codes] // k)
    return replace(found, labels={**found.labels, "seed": repeat})
