"""Working out what kind of experiment some files hold, and so which analysis fits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from howsure.core.checks import check_unused
from howsure.core.errors import InputError, counted, listing
from howsure.data.columns import matching_columns, rows_where
from howsure.data.formats.logs import metric_choice
from howsure.data.numbers import parse_numbers
from howsure.data.trackers import is_log
from howsure.reporting.roles import find_roles
from howsure.results.display import name_list
from howsure.results.quantity import label_text


@dataclass(frozen=True)
class Experiment:
    """An analysis with its options, and sentences on what led to it.

    Attributes
    ----------
    subject : str
        What is scored.
    sides : list of DataFrame
        For `compare`, each model's rows.
    """

    analysis: str
    options: Mapping[str, Any]
    subject: str
    found: list[str]
    sides: list[pd.DataFrame] = field(default_factory=list)


def infer_design(
    frame: pd.DataFrame, given: Mapping[str, Any], where: Any, wide: bool
) -> Experiment:
    """`given` has the roles that the user named, and `wide` says that columns are models.

    Two possible readings are an error.
    """
    if is_log(frame):
        return _of_log(frame, given, where)
    design = _of_table(rows_where(frame, where), given, wide)
    idle = {key: given[key] for key in ("n", "se") if design.options.get(key) is None}
    check_unused(f"with this design, which calls for {design.analysis}", **idle)
    return design


def _of_table(rows: pd.DataFrame, given: Mapping[str, Any], wide: bool) -> Experiment:
    if matching_columns(rows, "winner") and given["score"] is None:
        check_unused("with votes", **given)
        return Experiment(
            "arena", {}, "rating", [f"{counted(len(rows), 'vote')} between pairs of models."]
        )
    size = {key: given[key] for key in ("n", "se") if isinstance(given[key], int | float)}
    roles = find_roles(
        rows, {role: names for role, names in given.items() if role not in size}, wide
    )
    if "fold" in roles or "item" not in roles:
        # In a table of runs, an epoch is a step of training and not an attempt.
        roles.pop("attempt", None)
    counts = {role: len(rows[columns].drop_duplicates()) for role, columns in roles.items()}
    wide = len(roles["score"]) > 1
    models = len(roles["score"]) if wide else counts.get("model", 1)
    several = {role for role in ("task", "seed", "fold") if counts.get(role, 1) > 1}
    subject = "score" if wide else label_text(roles["score"][0])
    found = [
        f"The {'models are the columns' if wide else 'score is column'} {listing(roles['score'])}."
    ]
    found += [
        f"{counted(counts[role], role).capitalize()}, by column {listing(columns)}."
        for role, columns in roles.items()
        if role not in ("score", "n", "se")
    ]

    def options(*names: str) -> dict[str, Any]:
        picked = {n: roles[n] if len(roles[n]) > 1 else roles[n][0] for n in names if n in roles}
        return picked | ({"columns": "model"} if wide else {})

    scores = pd.concat([parse_numbers(rows[column]) for column in roles["score"]]).dropna()
    binary = bool(scores.isin([0, 1]).all())
    if "item" in roles and (
        given["item"] is not None or "seed" not in several or rows.duplicated(roles["item"]).any()
    ):
        _require_attempts(rows, roles, found)
        if models <= 2 and "task" in several:
            # These analyses take no task, so it joins the id wherever tasks reuse ids.
            keys = roles["task"] + roles["item"]
            if len(rows[keys].drop_duplicates()) > counts["item"]:
                roles["item"] = keys
        if models == 1:
            return Experiment(
                "accuracy" if binary else "mean", options("score", "item"), subject, found
            )
        if models > 2:
            tasks = ["task"] * ("task" in several)
            return Experiment(
                "leaderboard", options("score", "model", "item", *tasks), subject, found
            )
        if wide:
            return Experiment(
                "compare", {"score": roles["score"], "item": roles["item"]}, subject, found
            )
        return _two_models(rows, roles["model"], options("score", "item"), subject, found)
    if several & {"seed", "fold"}:
        if "task" in several:
            return Experiment(
                "suite", options("score", "model", "task", "seed", "fold"), subject, found
            )
        folds = ["fold"] * ("fold" in several)
        chosen = options("score", "seed", *folds) | {
            "config": roles.get("model"),
            "n": size.get("n"),
        }
        return Experiment("seeds", chosen, subject, found)
    named = {key: given[key] for key in ("se", "n") if given[key] is not None}
    if sizes := named or {key: roles[key][0] for key in ("se", "n") if key in roles}:
        key = next(iter(sizes))
        found.append(f"Each score is a summary, with {key}={sizes[key]!r}.")
        chosen = options("score", "model", *["task"] * ("task" in several)) | {key: sizes[key]}
        return Experiment("leaderboard", chosen, subject, found)
    if binary and (wide or models == 1):
        found.append("Each row is an item that is right or wrong.")
        analysis = {1: "accuracy", 2: "compare"}.get(models, "leaderboard")
        return Experiment(analysis, {"score": roles["score"]}, subject, found)
    if not wide and len(rows) == models * counts.get("task", 1):
        raise InputError(
            "One score for each model shows no spread. Give the test set's size as n=, or se=."
        )
    raise InputError(
        "The rows could be test items or separate runs. Name the column of item ids with item=, "
        f"or of runs with seed=. The columns are {listing(rows.columns, 20)}."
    )


def _require_attempts(rows: pd.DataFrame, roles: Mapping[str, list[Any]], found: list[str]) -> None:
    """Repeats of an item are attempts, unless another column may say that they are more."""
    keys = [column for role in ("model", "task", "item") for column in roles.get(role, [])]
    if not rows.duplicated(keys).any():
        return
    if rows.duplicated(keys + roles.get("attempt", [])).any():
        distinct = len(rows.drop_duplicates(keys))
        labels = [
            c for c in rows.columns if c not in keys + roles["score"] and rows[c].nunique() <= 20
        ]
        if varying := [c for c in labels if len(rows.drop_duplicates([*keys, c])) > distinct]:
            raise InputError(
                f"An item has several rows, which differ in {listing(varying)}. Say what that "
                f"is: attempt={varying[0]!r} to average them, or name it in model=, or pick one "
                "value with where=."
            )
    found.append("An item's rows are attempts at it, and are averaged.")


def _two_models(
    rows: pd.DataFrame, columns: list[Any], options: dict[str, Any], subject: str, found: list[str]
) -> Experiment:
    groups = sorted(rows.groupby(columns, dropna=False), key=lambda group: str(group[0]))
    names = [label_text(key if len(columns) > 1 else key[0]) for key, _ in groups]
    sides = [side.drop(columns=[c for c in columns if c == "file"]) for _, side in groups]
    return Experiment("compare", options | {"names": names}, subject, found, sides)


def _of_log(frame: pd.DataFrame, given: Mapping[str, Any], where: Any) -> Experiment:
    check_unused(
        "with evaluation logs", **{k: given[k] for k in ("task", "fold", "attempt", "n", "se")}
    )
    rows = rows_where(frame, metric_choice(given["score"], where, frame.columns)[1])
    model = find_roles(rows[["model", "run", "score"]], {"model": given["model"]}, False)["model"]
    models, tasks = len(rows[model].drop_duplicates()), rows["task"].nunique()
    metrics = list(map(str, rows["metric"].unique()))
    subject = metrics[0] if len(metrics) == 1 else "score"
    found = [
        f"Evaluation logs of {counted(models, 'model')} on {counted(tasks, 'task')}, "
        f"scored by {name_list(metrics)}."
    ]
    options: dict[str, Any] = {"score": given["score"]}
    runs = rows.groupby([*model, "task"])["run"].nunique()
    if given["seed"] is not None:
        found.append("Each run counts as a seed, with its mean score on each task.")
        role = "model" if tasks > 1 else "config"
        return Experiment(
            "suite" if tasks > 1 else "seeds",
            options | {role: model, "seed": given["seed"]},
            subject,
            found,
        )
    if runs.max() > 1:
        raise InputError(
            f"{label_text(runs.index[int(runs.argmax())][0])} has {runs.max()} runs of one task "
            f"({listing(rows['run'].unique(), 4)}). If they are seeds, give seed='run'; if "
            "different systems, model=['model', 'run']. Or pick one with where={'run': ...}."
        )
    if "item" not in rows or rows["item"].isna().all():
        found.append("They hold only summary scores, and none for each item.")
        if models == 1:
            return Experiment("accuracy", options, subject, found)
        return Experiment("leaderboard", options | {"model": model}, subject, found)
    items = len(rows[["task", "item"]].drop_duplicates())
    attempts = f", with up to {rows['attempt'].max():.0f} attempts each" * bool(
        rows["attempt"].max() > 1
    )
    found.append(f"{counted(items, 'item')}{attempts}.")
    options["item"] = given["item"]
    if models == 1:
        binary = rows["score"].dropna().isin([0, 1]).all()
        return Experiment("accuracy" if binary else "mean", options, subject, found)
    if models == 2:
        return _two_models(rows, model, options, subject, found)
    return Experiment("leaderboard", options | {"model": model}, subject, found)
