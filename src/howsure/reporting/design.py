"""Working out what kind of experiment some rows hold, and so which analysis fits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.checks import check_unused
from howsure.core.errors import Fix, InputError, Placeholder, counted, listing
from howsure.core.groups import crossed, first_rows, repeats, varies_within
from howsure.data.choosing import named_rows
from howsure.data.columns import matching_columns, plain_name, rows_where
from howsure.data.frames import Source
from howsure.data.measures import main_filters, main_metrics
from howsure.data.names import columns_named, names_items
from howsure.data.numbers import parse_numbers, read_scores
from howsure.data.observations import Question, one_or_all
from howsure.data.observe import scored_rows
from howsure.data.roles import LABELS
from howsure.data.rows import Rows
from howsure.data.summaries import summary_columns
from howsure.results.display import name_list

_ANY_DESIGN = Question("any", (*LABELS, "truth"))
# A column with more labels than this is a measurement or an id, and not a condition.
_MOST_CONDITIONS = 20
# Runs with fewer steps than this are compared at their last, and not as curves.
_FEWEST_STEPS = 5


@dataclass(frozen=True)
class Experiment:
    """An analysis with its arguments, and sentences on what led to it.

    The analysis finds the same roles as the report did, so `options` has only what it needs.
    """

    analysis: str
    arguments: tuple[Any, ...]
    options: Mapping[str, Any]
    found: list[str]
    notes: tuple[str, ...] = field(default_factory=tuple)
    # The options of `classifier`, where the data has labels and predictions.
    classifier: Mapping[str, Any] | None = None


def design_of(source: Source, given: Mapping[str, Any], shared: Mapping[str, Any]) -> Experiment:
    """`given` has the options that say what the columns are, and `shared` those that pick rows.

    Two possible readings are an error.
    """
    score, where, found = given["score"], shared["where"], list[str]()
    if source.is_log:
        score, where, found = _main_measure(source, score, where)
    roles = {role: given[role] for role in LABELS if role in given}
    figures = {name: given[name] for name in ("n", "sd", "se")}
    rows = named_rows(source, score, roles, summary_columns(**figures), where, shared["ignore"])
    rows, wide = scored_rows(rows, _ANY_DESIGN, score, given["columns"], where, shared["missing"])
    layout = _Layout(rows, wide)
    found += layout.description()
    options = {name: value for name, value in (roles | figures).items() if value is not None}
    options |= {"score": score, "where": where}
    if options.pop("attempt", None) is not None:
        # Any repeats of an item are averaged, so the column need only be kept from other roles.
        options["ignore"] = [*rows.ignored - {wide}, *rows.of("attempt")]

    if layout.has_runs(stated=given["seed"] is not None):
        analysis = "suite" if layout.count("task") > 1 else "seeds"
        analysis = "curve" if layout.has_curves() else analysis
        if not rows.of("model") and wide is None and (group := _only_grouping(rows)) is not None:
            found.append(
                f"{counted(rows.count(group), 'model').capitalize()}, by column {group!r}."
            )
            options["model"] = group
    elif layout.has_summaries(figures):
        analysis = _of_summaries(layout, stated=bool(options.keys() & figures))
    else:
        analysis = _of_items(layout, found)
    if wide is not None and "score" in rows.inferred and wide != "fold":
        options["score"] = rows.of("score")
    if wide is not None and analysis != "compare":
        options["columns"] = wide
    if analysis in ("seeds", "curve") and "model" in options:
        options["config"] = options.pop("model")
    elif analysis in ("accuracy", "mean", "compare"):
        options = _without_task(options, rows, one_model=analysis != "compare")
    classifier = None
    if analysis == "accuracy" and rows.of("truth") and not given["cluster"]:
        labels, predictions = rows.of("truth")[0], columns_named(source.frame, "prediction")
        # Free answers are mostly unlike each other, and are no classes.
        if len(predictions) == 1 and 2 * rows.count(labels) <= len(rows.frame):
            classifier = {"data": source, "labels": labels, "predictions": predictions[0]}
    return Experiment(analysis, (source,), options, found, rows.notes, classifier)


def of_votes(source: Source, given: Mapping[str, Any]) -> Experiment | None:
    """Rows with a winner are votes between pairs of models."""
    if given["score"] is not None or not matching_columns(source.frame, "winner"):
        return None
    check_unused("with votes", **{k: v for k, v in given.items() if k != "cluster"})
    found = [f"{counted(len(source.frame), 'vote')} between pairs of models."]
    return Experiment("arena", (source,), {"cluster": given["cluster"]}, found)


@dataclass(frozen=True)
class _Layout:
    """Rows with their roles. `wide` is the role that the score columns have, if several."""

    rows: Rows
    wide: str | None

    def count(self, role: str) -> int:
        if role == self.wide:
            return len(self.rows.of("score"))
        return self.rows.count(*self.rows.of(role))

    @property
    def metrics(self) -> list[str]:
        return list(map(str, self.rows.factor("metric").levels)) if self.rows.source.is_log else []

    @property
    def scores(self) -> pd.Series:
        cells = (self.rows.frame[column] for column in self.rows.of("score"))
        return pd.concat(pd.Series(read_scores(column).values) for column in cells).dropna()

    def description(self) -> list[str]:
        rows, scores = self.rows, listing(self.rows.of("score"))
        if rows.source.is_log:
            first = f"Evaluation logs, scored by {name_list(self.metrics)}."
        elif self.wide:
            first = f"The {self.wide}s are the columns {scores}."
        else:
            first = f"The score is column {scores}."
        roles = (role for role in LABELS if rows.of(role))
        return [
            first,
            *(
                self._counted(role)
                for role in roles
                if role in ("model", "task") or self.count(role) > 1
            ),
        ]

    def _counted(self, role: str) -> str:
        rows = self.rows
        count = rows.count(*rows.of("task", "item")) if role == "item" else self.count(role)
        return f"{counted(count, role).capitalize()}, by column {listing(rows.of(role))}."

    def has_runs(self, stated: bool) -> bool:
        """Whether a model has several training runs, folds or steps. `stated`: seed= was given."""
        rows, has_items = self.rows, bool(self.rows.of("item"))
        systems = rows.cells(*rows.of("model", "task"))
        has_steps = varies_within(systems, rows.cells(*rows.of("step")))
        if self.count("fold") > 1 or (not has_items and (stated or has_steps)):
            return True
        keys = rows.of("seed", "run")
        # Graded trials on each of several tasks are runs. Right or wrong ones are attempts.
        if not has_items and self.count("task") > 1 and not self.is_binary:
            keys += rows.of("attempt")
        if not varies_within(systems, rows.cells(*keys)):
            return False
        if has_items and not self._items_number_rows() and not self._runs_hold_items(keys):
            return False
        return self._runs_are_meant(stated)

    def has_curves(self) -> bool:
        """Whether each model has several runs, all of many steps."""
        rows = self.rows
        if self.wide or rows.of("fold", "item") or not (rows.of("step") and rows.of("seed", "run")):
            return False
        runs, models = (
            rows.cells(*rows.of("model", "task", "seed", "run")),
            rows.cells(*rows.of("model", "task")),
        )
        steps = np.bincount(runs[first_rows(crossed(runs, rows.cells(*rows.of("step"))))])
        fewest_runs = np.bincount(models[first_rows(runs)]).min()
        return bool(steps.min() >= _FEWEST_STEPS and fewest_runs > 1)

    def _items_number_rows(self) -> bool:
        """Whether an inferred id is only each graded row's own, as that of a run would be."""
        is_unique = not repeats(self.rows.cells(*self.rows.of("item")))
        return "item" in self.rows.inferred and is_unique and not self.is_binary

    def _runs_hold_items(self, keys: list[Any]) -> bool:
        """False where each answer has a seed or an id of its own, which tells attempts apart."""
        rows = self.rows
        several_items = repeats(rows.cells(*rows.of("model"), *keys))
        same_items = varies_within(rows.cells(*rows.of("model", "task", "item")), rows.cells(*keys))
        return several_items and (same_items or bool(rows.of("seed")))

    def _runs_are_meant(self, stated: bool) -> bool:
        """Two runs of a model in logs may be repeats, or may differ in their settings."""
        if not self.rows.source.is_log or stated:
            return True
        runs = self.rows.factor("run").levels
        raise InputError(
            f"A model has several runs of one task ({listing(runs, 4)}). If they are seeds, give "
            "seed='run'; if different systems, model=['model', 'run']. Or pick one with where=.",
            Fix(model=["model", "run"]),
        )

    def has_summaries(self, figures: Mapping[str, Any]) -> bool:
        """Whether each score stands for several items or runs."""
        rows = self.rows
        if any(figure is not None for figure in figures.values()):
            return not rows.of("item") or not repeats(rows.cells(*rows.of("model", "task")))
        if rows.of("item"):
            return False
        return rows.source.is_log or bool(rows.of("n", "se")) or self.has_sds()

    def has_sds(self) -> bool:
        """Whether a column, or a ± in the scores' cells, gives the spread of runs."""
        cells = self.rows.frame[self.rows.of("score")[0]]
        return bool(self.rows.of("sd")) or read_scores(cells).spreads is not None

    def has_counts(self) -> bool:
        """Whether summaries are shares of right answers."""
        return bool(self.scores.between(0, 1).all()) and not self.rows.of("sd", "se")

    @property
    def is_binary(self) -> bool:
        return bool(self.scores.isin([0, 1]).all())


def _main_measure(source: Source, score: Any, where: Any) -> tuple[Any, Any, list[str]]:
    """Where a log has several metrics or filters and none is picked, each task's first."""
    frame, found = rows_where(source.frame, where), []
    picked = {str(name).lower() for name in where or ()}
    if score is None and "metric" not in picked and frame["metric"].nunique() > 1:
        score = main_metrics(frame)
        if others := [name for name in frame["metric"].unique() if name not in score]:
            found.append(f"Each task has its first metric. score= can pick {listing(others, 5)}.")
    if (
        "filter" not in picked
        and frame.drop_duplicates(["task", "filter"]).duplicated("task").any()
    ):
        where = {**(where or {}), "filter": (filters := main_filters(frame))}
        found.append(
            f"Each task has its first filter, {listing(filters)}. where= can pick another."
        )
    return score, where, found


def _only_grouping(rows: Rows) -> Any:
    """Without a column of models, the one column of text that sorts whole runs into groups."""
    runs = rows.cells(*rows.of("task", "seed", "fold", "run"))
    groups = [
        column
        for column in _conditions(rows)
        if parse_numbers(rows.frame[column]).isna().all()
        and rows.of("run")
        and not varies_within(runs, rows.cells(column))
        and 2 * rows.count(column) <= runs.max() + 1
        and plain_name(column) not in ("state", "status")
    ]
    if len(groups) > 1:
        raise InputError(
            f"The runs differ in {listing(groups)}. Name what is compared with model=, or give "
            "ignore= for what does not matter.",
            Fix(model=groups),
        )
    return groups[0] if groups else None


def _conditions(rows: Rows) -> list[Any]:
    """The free columns with a few labels, each of several rows."""
    most = min(_MOST_CONDITIONS, len(rows.frame) - 1)
    return [column for column in rows.free if 1 < rows.count(column) <= most]


def _of_summaries(layout: _Layout, stated: bool) -> str:
    """The analysis of scores that each stand for several items or runs."""
    models = layout.count("model")
    if models == 2 and layout.has_sds() and layout.count("task") == 1 and not stated:
        return "compare"
    if models > 1 or stated:
        return "leaderboard"
    return "accuracy" if layout.has_counts() else "mean"


def _of_items(layout: _Layout, found: list[str]) -> str:
    """The analysis of rows that are items, or attempts at them."""
    rows, models = layout.rows, layout.count("model")
    keys = rows.of("model", "task", "item")
    tasks_are_items = layout.count("task") > 1 and (
        layout.wide == "task"
        or names_items(rows.of("task")[0])
        or not repeats(rows.cells(*keys, *rows.of("attempt")))
    )
    if rows.of("item"):
        _require_attempts(rows, keys, found)
    elif models > 1 and layout.wide != "model" and not tasks_are_items:
        if 2 * rows.count(*keys) > len(rows.frame):
            raise InputError(
                "One score for each model shows no spread. Give the test set's size as n=, or se=.",
                Fix(n=Placeholder(1000)),
            )
        raise InputError(
            "The rows could be test items or separate runs. Name the column of item ids with "
            f"item=, or of runs with seed=. The columns are {listing(rows.frame.columns, 20)}.",
            Fix("seeds"),
        )
    if models == 1:
        return "accuracy" if layout.is_binary else "mean"
    return "compare" if models == 2 and layout.wide != "task" else "leaderboard"


def _require_attempts(rows: Rows, keys: list[Any], found: list[str]) -> None:
    """Repeats of an item are attempts, unless another column may say that they are more."""
    if not repeats(rows.cells(*keys)):
        return
    cells = rows.cells(*keys, *rows.of("attempt", "seed", "run"))
    if varying := [c for c in _conditions(rows) if varies_within(cells, rows.cells(c))]:
        raise InputError(
            f"An item has several rows, which differ in {listing(varying)}. Say what that is: "
            f"attempt={varying[0]!r} to average them, or name it in model=, or pick one value "
            "with where=.",
            Fix(model=one_or_all([*rows.of("model"), varying[0]])),
        )
    found.append("An item's rows are attempts at it, and are averaged.")


def _without_task(options: dict[str, Any], rows: Rows, one_model: bool) -> dict[str, Any]:
    """For the analyses without `task=`, a named task joins the item's id."""
    if options.pop("task", None) is not None:
        options["item"] = one_or_all(rows.of("task", "item"))
    if one_model:
        options.pop("model", None)
    return options
