"""The one call by which every analysis reads a table."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.checks import check_missing, check_unused, present
from howsure.core.errors import Fix, InputError, listing
from howsure.core.scale import Scale, is_cost
from howsure.data import labelling
from howsure.data.choosing import ROLE_OF_OPTION, chosen_rows, is_rule, named_rows
from howsure.data.columns import find_column, matching_columns, names_of
from howsure.data.conditions import limit_notes, shots_notes, stated
from howsure.data.curves import with_curves_unpacked
from howsure.data.independence import require_independent
from howsure.data.measures import metric_names
from howsure.data.observations import Observations, Question
from howsure.data.roles import LABELS, with_roles
from howsure.data.rows import Rows
from howsure.data.runs import CROSSED, as_runs, at_last_steps
from howsure.data.scores import read_values, with_graded_predictions, with_score
from howsure.data.splits import split_metric, with_repeats, with_splits
from howsure.data.status import FAILED
from howsure.data.summaries import is_summarised, with_summary_columns

_OF_RUNS = {"run": True, "trial": True, "curve": True, "item": False, "any": None}


def observe(
    data: Any,
    question: Question,
    roles: Mapping[str, Any] | None = None,
    *,
    score: Any = None,
    columns: Mapping[str, Any] | None = None,
    wide: str | None = None,
    folds: int | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: str = "raise",
    ignore: Any = None,
    bounds: Any = None,
    percent: bool | None = None,
) -> Observations:
    """Read a table's rows, find their roles, and refuse what the question cannot allow for.

    Parameters
    ----------
    data : path, data frame or the like
    question : Question
    roles : mapping
        The analysis's options that label rows, each a column, a list of columns, an array with a
        label for each row, None to infer it, or False not to.
    score : column or list of columns, optional
        In a log it names metrics.
    columns : mapping
        Its other options that name columns, such as a regression's `x`.
    wide : str, optional
        The role whose labels are the names of several score columns.
    folds : int, optional
        The number of folds in each repeat of scikit-learn's splits.
    where, missing, ignore, bounds, percent
        The shared options.
    """
    check_missing(missing)
    roles = roles or {}
    rows = named_rows(data, score, roles, columns or {}, where, ignore)
    of_runs = question.unit in ("run", "trial")
    keeps_failures = question.unit == "curve" or (question.unit == "trial" and missing == "raise")
    labelled = [*LABELS, *(role for role in roles if role not in (*LABELS, *ROLE_OF_OPTION))]

    if question.unit == "row":
        rows = with_roles(chosen_rows(rows, where, missing, []), of_runs=False)
        found = _labelled(rows, labelled)
    else:
        rows, wide = scored_rows(
            rows, question, score, wide, where, "mark" if keeps_failures and of_runs else missing
        )
        has_items = bool(rows.of("item", "crossed"))
        may_diverge = question.may_diverge and wide is None and not has_items
        found, logged = _scored(
            rows, _labelled(rows, labelled), wide, may_diverge or keeps_failures
        )
        if FAILED in rows.frame:
            found = replace(found, values=np.where(rows.frame[FAILED], np.nan, found.values))
    if not _OF_RUNS.get(question.unit) and "item" not in rows.ignored and not is_summarised(found):
        found = labelling.with_tasks_as_items(found)
    found = found.noting(*labelling.label_notes(found))
    if of_runs:
        found = with_repeats(found, folds)
        found = at_last_steps(found, logged) if "step" in found.labels else found
    rule = roles.get("cluster") if is_rule(roles.get("cluster"), rows.frame) else None
    found = labelling.with_whole_labels(found, rule)
    if "crossed clusters" not in question.uses:
        labelling.refuse_crossed_clusters(found)
    if found.is_log:
        labelling.refuse_changed_items(found)
        found = found.noting(
            *limit_notes(found.frame), *shots_notes([stated(found.frame, "shots")])
        )
    if question.unit != "row":
        found = _without_diverged(found) if may_diverge and missing == "raise" else found
        if not keeps_failures or np.isnan(found.values).all():
            found = _without_empty_scores(found, missing)
        found = as_runs(found) if of_runs else found
        scores = found.values[~np.isnan(found.values)] if keeps_failures else found.values
        found = replace(found, scale=found.scale.with_range(scores, bounds, percent))
    require_independent(found, question)
    return found


def scored_rows(
    rows: Rows,
    question: Question,
    score: Any,
    wide: str | None,
    where: Mapping[Any, Any] | None,
    missing: str,
) -> tuple[Rows, str | None]:
    """Choose the rows, and give every column its role. Also returns the role of wide columns."""
    names, metrics = names_of(score), []
    if rows.source.is_log and not any(matching_columns(rows.frame, name) for name in names):
        names, metrics = ["score"], names
    if (rows := with_splits(rows, names)).of("score"):
        wide = "fold"
    elif names:
        found = [find_column(rows.frame, "score", name) for name in names]
        if twice := [c for i, c in enumerate(found) if c in rows.of(*rows.columns) + found[:i]]:
            raise InputError(f"Column {twice[0]!r} is given twice. Give each column one role.")
        rows = replace(rows, columns={**rows.columns, "score": found})
    several = len(rows.of("score")) > 1
    if several and wide is None and question.unit == "item" and "model" in question.uses:
        wide = "model"
    if wide is not None and rows.of(wide):
        option = rows.options.get(wide, wide)
        raise InputError(f"The score columns are already the {wide}s, so leave out {option}=.")
    if wide is not None:
        rows = replace(rows, ignored=rows.ignored | {wide})

    rows = with_curves_unpacked(chosen_rows(rows, where, missing, metrics))
    rows = with_roles(rows, of_runs=_OF_RUNS[question.unit])
    if "truth" in question.uses:
        rows = with_graded_predictions(rows)
    rows, wide = with_score(rows, wide, question)
    if len(rows.of("score")) == 1:
        check_unused("with one column of scores", columns=wide)
    elif wide is None:
        raise InputError(
            f"score= names {len(names)} columns. Give one, or say what they are with columns=.",
            Fix(columns="model"),
            Fix(score=names[0]),
        )
    return with_summary_columns(rows), wide


def _labelled(rows: Rows, roles: list[str]) -> Observations:
    labels = labelling.labels_of(rows, [role for role in roles if rows.of(role)])
    labels |= {f"{CROSSED}{column}": rows.factor(column) for column in rows.of("crossed")}
    count, source = len(rows.frame), rows.source
    return Observations(
        rows.frame,
        rows.columns,
        labels,
        rows.notes,
        positions=np.arange(count, dtype=np.int32),
        total=count,
        index=source.index,
        inferred=rows.inferred,
        is_log=source.is_log,
    )


def _scored(
    rows: Rows, found: Observations, wide: str | None, may_diverge: bool
) -> tuple[Observations, np.ndarray]:
    """Add the scores in long form. Also returns which of their cells held anything."""
    columns, frame = rows.of("score"), rows.frame
    if may_diverge:
        is_infinite = pd.to_numeric(frame[columns[0]], errors="coerce").eq(np.inf).fillna(False)
        if is_infinite.any():
            rows = replace(rows, frame=frame.copy(deep=False))
            rows.frame[columns[0]] = frame[columns[0]].mask(is_infinite)
    numbers, notes = read_values(rows)
    logged = frame[columns].notna().to_numpy().ravel(order="F")
    metrics, better = metric_names(rows)
    names = list(map(str, columns))
    if wide is not None:
        # Wide columns are named after models or tasks, and one may sound like a loss by chance.
        names = [name for name in names if not is_cost(name) or all(map(is_cost, names))]
        names = [metric] if (metric := split_metric(columns)) else names
        found = replace(
            found,
            frame=frame.drop(columns=columns).iloc[np.tile(np.arange(len(frame)), len(columns))],
            labels=labelling.lengthened(found.labels, wide, columns, len(frame)),
            positions=np.arange(len(logged)),
            total=len(logged),
            inferred=found.inferred | {wide},
        )
    names += [name for name in rows.source.names if name not in map(str, frame.columns)]
    scale = Scale(tuple(dict.fromkeys([*names, *metrics])), numbers.percent, better=better)
    found = replace(found, values=numbers.values, spreads=numbers.spreads, scale=scale)
    return found.noting(*notes), logged


def _without_diverged(found: Observations) -> Observations:
    """Count each model's runs that have no finite loss, and leave them out."""
    if not (empty := np.isnan(found.values)).any() or empty.all():
        return found
    model = found.labels["model"].take(empty) if "model" in found.labels else None
    counts: dict[Hashable, int] = {None: int(empty.sum())}
    if model:
        counts = dict(zip(model.levels, model.counts().tolist(), strict=True))
    note = (
        "A loss that is empty or infinite counts as a collapse, and is not in the mean. If those "
        "runs were only not made, give missing='drop'."
    )
    return replace(_without_empty_scores(found, "drop"), diverged=counts).noting(note)


def _without_empty_scores(found: Observations, missing: str) -> Observations:
    if not (empty := np.isnan(found.values)).any():
        return found
    numbers, notes = found.frame.index.to_numpy(dtype=object, copy=True), list[str]()
    if found.is_log:
        # The numbers of a log's rows mean nothing to its user.
        keys = found.frame.loc[empty, found.frame.columns.intersection(["model", "task", "item"])]
        numbers[empty] = [" ".join(map(str, row)) for row in keys.to_numpy()]
    name = f"column {listing(found.columns['score'], 3)}"
    kept = found.take(present(name, found.values, missing, notes, rows=numbers))
    if kept.count("model") < found.count("model"):
        lost = set(found.labels["model"].levels) - set(kept.labels["model"].levels)
        notes.append(f"No score is left for {listing(sorted(lost, key=str))}.")
    return kept.noting(*notes)
