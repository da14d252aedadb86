"""Telling from a table's column names what each column is."""

import re
from dataclasses import replace
from typing import Any

from howsure.core.errors import Fix, InputError, listing
from howsure.core.groups import repeats, varies_within
from howsure.data.columns import is_setting, matching_columns, plain_name
from howsure.data.names import columns_named, has_role_name
from howsure.data.rows import Rows

# The roles that label rows, in the order in which they are listed.
LABELS = ("model", "task", "item", "attempt", "seed", "fold", "run", "step", "cluster")
# Together, these say which training run, and which test set, a row is from.
RUN_KEYS = ("model", "task", "seed", "fold", "run")
_OF_LOGS = ("model", "task", "item", "attempt", "run", "cluster")
_FIXED_IN_A_RUN = re.compile(r"batch_size|weight_decay|warmup|drop_?out|(num|n)_\w*(epochs|layers)")


def with_roles(rows: Rows, *, of_runs: bool | None) -> Rows:
    """Add the roles that a format declares or that names suggest, where no option gives them.

    `of_runs` says that the rows are to be compared as runs, so that their settings matter. With
    None they are where they have seeds, folds or steps.
    """
    if rows.source.is_log:
        return _with_declared(rows, {role: role for role in _OF_LOGS})
    rows = _with_declared(rows, rows.source.about.get("roles", {}))
    rows = _with_item(rows)
    for role in ("task", "seed", "fold", "run", "cluster"):
        rows = _with_role(rows, role)
    rows = _with_constant(rows, "task")
    # Beside items, an epoch is an attempt at each, as in Inspect. Elsewhere it is a step.
    rows = _with_role(rows, "attempt", tier=None if rows.of("item") else 0)
    rows = _without_trials(_with_role(rows, "step"))
    if of_runs is None:
        of_runs = bool(rows.of("seed", "fold", "step", "run"))
    rows = _with_model(_with_run_ids(rows, of_runs))
    rows = _with_files(_with_settings(rows) if of_runs else rows)
    return _with_constant(rows, "model")


def _with_declared(rows: Rows, declared: dict[str, Any]) -> Rows:
    for role, column in declared.items():
        there = role in LABELS and column in rows.frame.columns and rows.frame[column].notna().any()
        if there and rows.is_open(role) and column not in _taken_from(rows, role):
            rows = rows.inferring(role, [column])
    return rows


def _taken_from(rows: Rows, role: str) -> set[Any]:
    """The columns that a role cannot have. Tasks that are also clusters still number the items.

    A column that slices the rows keeps the role that it would have had.
    """
    taken = rows.taken - set(rows.of("by")) | set(rows.of(*set(rows.columns) - {"by"}))
    return taken - set(rows.of("cluster")) if role == "task" else taken


def _candidates(rows: Rows, role: str, tier: int | None = None) -> list[Any]:
    """The free columns with a role's name that tell any rows apart, the finest first."""
    taken = _taken_from(rows, role)
    while named := columns_named(rows.frame, role, taken, tier):
        if varying := [column for column in named if len(rows.factor(column).levels) > 1]:
            return sorted(varying, key=lambda column: -len(rows.factor(column).levels))
        taken = taken | set(named)
    return []


def _with_role(rows: Rows, role: str, tier: int | None = None) -> Rows:
    if not rows.is_open(role) or not (found := _candidates(rows, role, tier)):
        return rows
    # An id beside its text is one reading, not two. Any measure of progress serves as the step.
    if role == "step" or rows.count(*found) == rows.count(found[0]):
        return rows.inferring(role, found[:1])
    return _with_all(rows, role, found)


def _with_all(rows: Rows, role: str, columns: list[Any]) -> Rows:
    """Several columns with one role's name are ambiguous where an option could settle it."""
    if role not in rows.options:
        return rows.inferring(role, columns)
    raise _ambiguous(rows, role, columns, Fix(**{role: columns}))


def _ambiguous(rows: Rows, role: str, columns: list[Any], fix: Fix) -> InputError:
    advice = "Switch the others off with ignore=."
    if option := rows.options.get(role):
        advice = f"Name them together with {option}=, or switch some off with ignore=."
    message = f"The columns {listing(columns)} could each be the {role}. {advice}"
    return InputError(message, fix, Fix(ignore=columns[1:]))


def _with_item(rows: Rows) -> Rows:
    """The finest of the columns named like items is the item, and a coarser one clusters them."""
    if rows.is_open("item") and (found := _candidates(rows, "item")):
        # A `prompt` can be one of a few templates, each of which is tried on every `id`.
        ids = [c for c in _candidates(rows, "item", tier=1) if c not in found]
        finer = [c for c in ids if rows.count(found[0]) < rows.count(c) < rows.count(c, found[0])]
        found = finer + found
        if rows.count(*found) > rows.count(found[0]):
            raise _ambiguous(rows, "item", found, Fix(item=found[0]))
        rows = rows.inferring("item", found[:1])
    if not rows.of("item") or not rows.is_open("cluster") or _candidates(rows, "cluster"):
        return rows
    for column in reversed(_candidates(rows, "item", tier=0)):
        items = rows.cells(*rows.of("item"))
        if rows.count(column) <= items.max() and not varies_within(items, rows.cells(column)):
            return rows.inferring("cluster", [column])
    return rows


def _without_trials(rows: Rows) -> Rows:
    """An `iteration` along which the batch size or the like changes numbers a search's trials."""
    if "step" not in rows.inferred or not plain_name(rows.of("step")[0]).startswith("iter"):
        return rows
    files = [rows.source.file_column] * (rows.source.file_column is not None)
    fixed = [column for column in rows.free if _FIXED_IN_A_RUN.search(plain_name(column))]
    is_search = not repeats(rows.cells(*files, *rows.of("step"))) and any(
        varies_within(rows.cells(*files), rows.cells(column)) for column in fixed
    )
    return (
        replace(rows.without("step"), ignored=rows.ignored | {*rows.of("step")})
        if is_search
        else rows
    )


def _with_run_ids(rows: Rows, of_runs: bool) -> Rows:
    """In a tracker's table, `ID` and `Name` belong to runs."""
    item = rows.of("item") if "item" in rows.inferred else []
    is_id = of_runs and item and plain_name(item[0]) == "id"
    if is_id and not repeats(rows.cells(*item, *rows.of("step", "task", "fold"))):
        rows = rows.without("item")
        return rows.inferring("run", item) if rows.is_open("run") else rows
    names = [c for c in matching_columns(rows.frame, "name") if c not in rows.taken]
    if rows.is_open("run") and len(names) == 1 and rows.of("step") and not rows.of("item"):
        return rows.inferring("run", names)
    return rows


def _with_model(rows: Rows) -> Rows:
    if "model" in rows.ignored:
        return rows
    found = [column for column in _candidates(rows, "model") if _tells_models(rows, column)]
    if given := rows.of("model"):
        # Beside the models that were named, another such column would be pooled over.
        within = rows.cells(*given, *rows.of("item"))
        pooled = [c for c in found if varies_within(within, rows.cells(c))]
        _refuse_pooling(rows, [column for column in pooled if not _names_runs(rows, column)])
        return rows
    if len(found) > 1 and rows.count(*found) > rows.count(found[0]):
        return _with_all(rows, "model", found)
    return rows.inferring("model", found[:1]) if found else rows


def _with_constant(rows: Rows, role: str) -> Rows:
    """A model or a task that is the same throughout still has a name, to print or to match."""
    named = [c for c in columns_named(rows.frame, role, rows.taken) if rows.count(c) == 1]
    named = [column for column in named if None not in rows.factor(column).levels]
    return rows.inferring(role, named[:1]) if named and rows.is_open(role) else rows


def _refuse_pooling(rows: Rows, columns: list[Any]) -> None:
    if columns:
        given, option = rows.of("model"), rows.options.get("model", "model")
        raise InputError(
            f"Rows with one {listing(given)} differ in {listing(columns)}, so they are not one "
            f"system. Add that to {option}=, or pick one value with where=, or pool them with "
            "ignore=.",
            Fix(model=[*given, *columns]),
            Fix(ignore=columns),
        )


def _tells_models(rows: Rows, column: Any) -> bool:
    """A `config` or `system` that is the same whenever an item comes belongs to the item."""
    if not rows.of("item") or plain_name(column) not in ("config", "system"):
        return True
    items = rows.cells(*rows.of("task", "item"))
    others = set(_candidates(rows, "model")) - {column} | set(rows.of("model"))
    return not (others and repeats(items)) or varies_within(items, rows.cells(column))


def _names_runs(rows: Rows, column: Any) -> bool:
    """Whether a column only gives each run a name of its own, as the path of its output does."""
    runs = rows.of("model", "seed", "fold", "run")
    if not rows.of("seed", "fold", "run"):
        return not repeats(rows.cells(column))
    return rows.count(column) == rows.count(*runs) == rows.count(column, *runs)


def _with_settings(rows: Rows) -> Rows:
    """Runs that a tracker lists with different settings are different configs."""
    if "model" in rows.ignored:
        return rows
    settings = [c for c in rows.free if is_setting(c) and not has_role_name(c)]
    models = rows.cells(*rows.of("model"))
    varying = [c for c in settings if varies_within(models, rows.cells(c))]
    if rows.of("seed"):
        # A setting that changes with every seed, such as a path, names the run.
        varying = [c for c in varying if varies_within(rows.cells(c), rows.cells(*rows.of("seed")))]
    if rows.of("model") and "model" not in rows.inferred:
        _refuse_pooling(rows, varying)
    return rows.inferring("model", rows.of("model") + varying) if varying else rows


def _with_files(rows: Rows) -> Rows:
    """Each file of a folder is a model, unless columns or its name say what else it is."""
    file = rows.source.file_column
    if file is None or file in rows.taken or rows.count(file) == 1:
        return rows
    if rows.of("model") and not varies_within(rows.cells(*rows.of("model")), rows.cells(file)):
        return rows
    others = rows.of(*RUN_KEYS)
    if rows.count(file) == rows.count(*others) == rows.count(file, *others):
        return rows
    if rows.is_open("model"):
        return rows.inferring("model", [file])
    return rows.inferring("run", [file]) if rows.is_open("run") else rows
