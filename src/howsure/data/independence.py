"""A column that shows rows to be related is used by the analysis, or it stops the analysis."""

from typing import Any

import numpy as np

from howsure.core.errors import Fix, InputError, ValueOf, counted, listing
from howsure.core.groups import crossed, repeats, split_rows, varies_within
from howsure.data.columns import factor_of
from howsure.data.observations import Observations, Question, has_seeds, one_or_all
from howsure.data.runs import step_numbers
from howsure.data.summaries import is_summarised

_CAUSES = {
    "step": "The rows are from {count} ({name!r}), and a run's steps are not separate results.",
    "model": "Column {name!r} has several values: {levels}. They are not one system.",
    "seed": "The rows are from {count} ({name!r}), and those of one seed are not independent.",
    "run": "Column {name!r} has several values: {levels}. Runs are not attempts at items.",
    "fold": "The rows are from {count} ({name!r}), whose training sets overlap.",
    "task": "Column {name!r} has several values: {levels}. The rows of one task are related.",
    "item": "Items repeat in {name!r}, and the rows of one item are not independent.",
    "cluster": "Column {name!r} puts the rows in clusters, within which they are not independent.",
    "attempt": "Column {name!r} numbers attempts, and no column says at which items.",
}
_OF_RUNS = ("step", "seed", "run", "fold")


def require_independent(found: Observations, question: Question) -> None:
    """Refuse rows that a role relates, where the analysis does not allow for that role."""
    uses = (
        (*question.uses, "seed") if question.has_seed_model and has_seeds(found) else question.uses
    )
    for role in _CAUSES:
        if role not in uses and found.count(role) > 1 and _relates(found, question, role):
            raise _refusal(found, question, role)


def _relates(found: Observations, question: Question, role: str) -> bool:
    codes = found.labels[role].codes
    if role == "step":
        # A table of runs may say how long each one trained.
        return varies_within(found.cells(*set(found.labels) - {"step", "cluster"}), codes)
    if role in ("model", "fold"):
        return True
    if role == "attempt":
        return "item" not in found.labels and repeats(_within_model(found, question, role))
    if role in ("seed", "run"):
        if not varies_within(found.cells("model", "task"), codes):
            return "task" not in question.uses and repeats(_within_model(found, question, role))
        if role == "run" and "item" in found.labels and "run" in found.inferred:
            # Runs that each hold other items are the parts of one evaluation.
            shared = split_rows(found.cells("model", "item"), codes)
            return bool(shared.size) and repeats(_within_model(found, question, role))
    return repeats(_within_model(found, question, role))


def _within_model(found: Observations, question: Question, role: str) -> np.ndarray:
    return found.cells(role, *["model"] * ("model" in question.uses and question.unit != "row"))


def _refusal(found: Observations, question: Question, role: str) -> InputError:
    factor, columns = found.labels[role], found.columns.get(role, [])
    count, levels = counted(len(factor.levels), role), listing(factor.levels, 5)
    cause = _CAUSES[role].format(count=count, name=factor.name, levels=levels)
    remedies, fixes = [], []
    if function := _better_function(found, question, role):
        remedies.append(f"use howsure.{function}")
        wide = len(found.columns.get("score", ())) > 1 and "score" not in found.inferred
        fixes.append(Fix(function, **{"columns": "model"} if wide and columns else {}))
    if role == "step" and question.unit == "item" and len(found.labels) == 1:
        remedies.append("take them as a series in howsure.mean with serial=True")
        fixes.insert(0, Fix(serial=True))
    if role == "attempt":
        remedies.append("name the items with item=")
        fixes += [Fix(item=column) for column in possible_items(found)]
    # Clusters of whole runs need rows that are items, and each item in only one run.
    holds_items = not is_summarised(found) and not (
        "item" in found.labels and varies_within(found.cells("item"), factor.codes)
    )
    if (
        role in ("seed", "run", "attempt")
        and "cluster" in question.uses
        and columns
        and holds_items
    ):
        remedies.append(f"give cluster={one_or_all(columns)!r}")
        fixes.append(Fix(cluster=one_or_all(columns)))
    if "x" in found.columns and columns and role != "cluster":
        remedies.append("add that column to x=")
        categorical = [*found.columns.get("categorical", []), *columns * (role != "step")]
        fixes.append(Fix(x=[*found.columns["x"], *columns], categorical=categorical or None))
    if "formula" in found.columns and columns:
        term = _term_for(role, columns)
        remedies.append(f"add {term} to the formula")
        fixes.append(Fix(formula=ValueOf("formula", f" + {term}")))
    if where := _one_level(found, role):
        remedies.append(f"pick one value, such as where={where!r}")
        fixes.append(Fix(where=where))
    advice = ", or ".join(remedies) or "keep one row of each"
    off = f"ignore={one_or_all(columns) if columns else role!r}"
    return InputError(
        f"{cause} {advice[0].upper()}{advice[1:]}. If they are unrelated after all, give {off}.",
        *fixes,
    )


def _term_for(role: str, columns: list[Any]) -> str:
    """Models are compared, and the levels of any other role are a sample."""
    from howsure.data.expressions import quoted

    names = ":".join(map(quoted, columns))
    return f"C({names})" if role == "model" and len(columns) == 1 else f"(1 | {names})"


def _better_function(found: Observations, question: Question, role: str) -> str | None:
    """The analysis that allows for this role, for a question about scores."""
    if question.unit == "row":
        return None
    several_runs = any(found.count(other) > 1 for other in ("seed", "run", "fold"))
    if question.unit == "item" and role in _OF_RUNS and several_runs:
        return "suite" if found.count("task") > 1 else "seeds"
    if role == "task":
        return "suite"
    if role == "model" and question.unit == "item":
        return "seeds" if several_runs and "item" not in found.labels else "leaderboard"
    return None


def _one_level(found: Observations, role: str) -> dict[Any, Any]:
    """`where=` for the rows of the last step, or of any other role's first level."""
    if role in ("item", "cluster"):
        return _one_level(found, "attempt") if found.count("attempt") > 1 else {}
    row = int(np.nanargmax(step_numbers(found.labels[role]))) if role == "step" else 0
    factors = (factor_of(found.frame, [column]) for column in found.columns.get(role, []))
    return {
        column: factor.levels[factor.codes[row]]
        for column, factor in zip(found.columns.get(role, []), factors, strict=True)
    }


def possible_items(found: Observations) -> list[Any]:
    """The columns that, together with the roles, tell every row from every other."""
    frame, free, cells = found.frame, found.free, found.cells(*found.labels)
    codes = {column: factor_of(frame, [column]).codes for column in free}
    return [c for c in free if repeats(codes[c]) and not repeats(crossed(cells, codes[c]))]
