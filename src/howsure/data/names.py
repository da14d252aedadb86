"""The names by which a column's role is known."""

import re
from collections.abc import Container
from functools import lru_cache
from typing import Any

import pandas as pd

from howsure.data.columns import plain_name, unprefixed

# For each role, the names that mean it, and then those that do only where none of these is there.
NAMES = {
    "item": (
        "item|question|doc|problem|instance|example|prompt",
        "(sample|sentence|segment)_id|id",
    ),
    "model": ("model|config|system|arch|architecture|method|algorithm|algo|agent|llm",),
    "task": ("task|game|env|environment|dataset|benchmark|subject",),
    "seed": ("seed|random_seed|random_state",),
    "fold": ("(cv_|k_?)?fold",),
    "run": ("run|replicate|replication",),
    "attempt": ("attempt|trial|repeat", "epoch"),
    "step": ("(global_)?step|(total_)?timesteps?", "(training_)?iteration|iter", "epoch"),
    "cluster": ("cluster",),
    "status": ("status|state",),
    "n": ("n|(n|num)_?(runs|seeds)",),
    "sd": ("sd|std|stdev|std_?dev|standard_deviation",),
    "se": ("se|stderr|sem|std_err|standard_error",),
    "truth": ("labels?|truth|target|gold|y_?true|(true|gold|gt)_?(label|class)|ground_truth",),
    "prediction": ("preds?|predictions?|predicted|y_?pred|(pred|predicted)_(label|class)",),
}
_SUFFIX = r"([_.]?(id|name|idx|index|no|num))?"
# Behind a prefix, these are something else: "model.id", "metrics.task", "params.n".
_NEVER_PREFIXED = ("id", "sample_id", "n")
_MEASURED = ("metrics.", "loss/", "tags.mlflow.source.")


def columns_named(
    frame: pd.DataFrame, role: str, taken: Container[Any] = (), tier: int | None = None
) -> list[Any]:
    """The free columns whose names suggest a role: in one tier, or else the first that has any."""
    twice = set(frame.columns[frame.columns.duplicated()])
    free = [column for column in frame.columns if column not in taken and column not in twice]
    for pattern in NAMES[role] if tier is None else NAMES[role][tier : tier + 1]:
        if found := [column for column in free if _is_named(pattern, str(column))]:
            return found
    return []


def has_role_name(column: Any) -> bool:
    """Whether a column is named like any role that is not a score."""
    return any(names_role(column, role) for role in NAMES if role != "prediction")


def names_role(column: Any, role: str) -> bool:
    """Whether a column has one of a role's names."""
    return any(_is_named(pattern, str(column)) for pattern in NAMES[role])


def names_items(task_column: Any) -> bool:
    """Whether a task's column holds ids of items, as `task_id` does in HumanEval and tau-bench."""
    return plain_name(task_column).endswith("_id")


@lru_cache(2**14)
def _is_named(pattern: str, column: str) -> bool:
    whole, last = plain_name(column), unprefixed(column)
    if re.fullmatch(f"({pattern}){_SUFFIX}", whole):
        return True
    if last in _NEVER_PREFIXED or (whole.startswith(_MEASURED) and last not in ("step", "epoch")):
        return False
    return bool(re.fullmatch(f"({pattern}){_SUFFIX}", last))
