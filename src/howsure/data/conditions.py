"""How a log's tasks were run: their limits, their shots, and their weight in a group."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.errors import counted, listing
from howsure.core.notes import Caution
from howsure.core.types import Floats, Label
from howsure.data.numbers import parse_numbers
from howsure.data.rows import Rows

EVEN_GROUPS = "The tasks of a group count equally, as they do in its log."


def with_shots_apart(rows: Rows) -> Rows:
    """One model with different numbers of shots is several systems, and not several runs."""
    shots = stated(rows.frame, "shots")
    if not shots.duplicated(["model", "task"]).any():
        return rows
    frame = rows.frame
    most = parse_numbers(frame["shots"]).groupby(rows.cells("model", "run")).transform("max")
    suffix = most.map(" ({:.0f}-shot)".format, na_action="ignore").fillna("").astype(object)
    return rows.having(frame.assign(model=frame["model"].astype(object) + suffix))


def stated(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each model and task's "value" in one of a log's numeric columns, where it has any."""
    if column not in frame.columns:
        return pd.DataFrame(columns=["model", "task", "value"])
    values = frame[["model", "task"]].assign(value=parse_numbers(frame[column]))
    return values.dropna().drop_duplicates()


def limit_notes(frame: pd.DataFrame) -> list[str]:
    """Say which models saw only the start of a task."""
    if (limits := stated(frame, "limit")).empty:
        return []
    return [
        Caution(
            f"{listing(limits['model'].unique(), 3)} ran with --limit on "
            f"{counted(limits['task'].nunique(), 'task')}. The first items of a task may not be a "
            "random sample of it."
        )
    ]


def shots_notes(shots: Iterable[pd.DataFrame]) -> list[str]:
    """Say where systems had different numbers of examples in their prompts."""
    if not (parts := [part for part in shots if len(part)]):
        return []
    kinds = pd.concat(parts).drop_duplicates(["task", "value"])
    if (differing := kinds[kinds.duplicated("task", keep=False)]).empty:
        return []
    counts = " against ".join(f"{count:.0f}-shot" for count in sorted(set(differing["value"])))
    return [
        Caution(
            f"The runs differ in their shots on {listing(differing['task'].unique(), 3)} "
            f"({counts}), "
            "so a difference is not the models' alone."
        )
    ]


def even_groups(frame: pd.DataFrame) -> dict[Label, Any]:
    """The group of each task that the harness counts equally with the others of that group."""
    if not {"weight_by_size", "group"} <= set(frame.columns):
        return {}
    even = frame[(parse_numbers(frame["weight_by_size"].astype(object)) == 0).to_numpy()]
    return dict(even[["task", "group"]].drop_duplicates().itertuples(index=False))


def task_weights(tasks: Sequence[Label], sizes: Floats, groups: Mapping[Label, Any]) -> Floats:
    """Each task's share of a score: by its size, but evened out within each of these groups."""
    weights = np.array(sizes, dtype=float)
    for group in set(groups.values()):
        if members := [i for i, task in enumerate(tasks) if groups.get(task) == group]:
            weights[members] = weights[members].mean()
    return weights / weights.sum()
