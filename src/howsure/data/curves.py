"""Records that each hold a whole learning curve, as lists of steps and scores."""

from typing import Any

import numpy as np
import pandas as pd

from howsure.data.names import columns_named
from howsure.data.rows import Rows


def with_curves_unpacked(rows: Rows) -> Rows:
    """A row for each step, where a list that rises stands beside other lists as long.

    Records whose score is a single number stay as they are.
    """
    frame = rows.frame
    lists = [c for c in frame.columns.drop_duplicates(keep=False) if _holds_lists(frame[c])]
    if len(lists) < 2 or "step" in rows.ignored or not set(rows.of("score")) <= set(lists):
        return rows
    named = rows.of("step") or columns_named(frame[lists], "step")
    steps = [c for c in named or lists if c in lists and frame[c].map(_rises).all()]
    if not steps or (len(steps) > 1 and not named):
        return rows
    lengths = frame[steps[0]].map(len)
    curves = [column for column in lists if frame[column].map(len).equals(lengths)]
    if len(curves) < 2:
        return rows
    if not (rows.of("seed") or columns_named(frame, "seed") or columns_named(frame, "run")):
        frame = frame.assign(run=np.arange(1, len(frame) + 1))
    rows = rows.having(frame.explode(curves).infer_objects())
    return rows if rows.of("step") else rows.inferring("step", steps[:1])


def _holds_lists(column: pd.Series) -> bool:
    return column.dtype == object and all(isinstance(cell, list | np.ndarray) for cell in column)


def _rises(values: Any) -> bool:
    """Whether a list could count steps: whole numbers that never fall."""
    steps = pd.Series(values)
    return steps.dtype.kind in "iuf" and steps.is_monotonic_increasing and not (steps % 1).any()
