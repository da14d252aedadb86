"""Putting every task on one scale, by two reference scores for each."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from howsure.core.checks import check_numbers, check_unused
from howsure.core.errors import InputError, listing
from howsure.core.groups import Factor, label_text
from howsure.core.notes import Caution
from howsure.core.types import Floats
from howsure.data.columns import find_column, names_of, read_labels
from howsure.data.frames import as_frame
from howsure.data.numbers import read_numbers


class Anchors(NamedTuple):
    """For each task, the score that becomes 0, and how far from it lies the one that becomes 1."""

    zero: Floats
    span: Floats

    def normalised(self, scores: Floats, tasks: Any) -> Floats:
        """Scores of the tasks at these positions, on the common scale."""
        return (scores - self.zero[tasks]) / self.span[tasks]

    def rounding(self, step: float) -> float:
        """A typical task's rounding step on the common scale."""
        return step / float(np.median(np.abs(self.span)))


def reference_scores(
    reference: Any,
    anchors: Any,
    task: Factor,
    columns: Sequence[Any],
    better: str,
    notes: list[str],
) -> Anchors:
    """For each level of `task`, the scores that become 0 and 1. `columns` name the task."""
    if isinstance(reference, Mapping) and not all(column in reference for column in columns):
        check_unused("with a dict of reference scores", anchors=anchors)
        known = {label_text(label): pair for label, pair in reference.items()}
    else:
        known = _from_table(reference, names_of(anchors), columns)
    if absent := [label for label in task.levels if label_text(label) not in known]:
        raise InputError(
            f"reference has no scores for the task {listing(absent, 5)}. "
            f"Its tasks are {listing(known, 5)}."
        )
    form = "the score that becomes 0 and the score that becomes 1"
    zero, one = np.transpose(
        [check_numbers(f"reference[{t!r}]", known[label_text(t)], 2, form) for t in task.levels]
    )
    if (equal := np.flatnonzero(zero == one)).size:
        raise InputError(
            f"Both reference scores of {task.levels[equal[0]]!r} are {zero[equal[0]]:g}, "
            "so they set no scale."
        )
    if (against := (one > zero) != (better == "higher")).all():
        opposite = "lower" if better == "higher" else "higher"
        raise InputError(
            "On every task, the reference score that becomes 1 is worse than the one that becomes "
            f"0. Give the poor one first, or say better={opposite!r}."
        )
    if against.any():
        tasks = sorted((task.levels[i] for i in np.flatnonzero(against)), key=str)
        notes.append(Caution(f"By the reference scores, {better} is worse on {listing(tasks)}."))
    return Anchors(zero, one - zero)


def _from_table(reference: Any, anchors: list[Any], columns: Sequence[Any]) -> dict[str, Any]:
    try:
        frame = as_frame(reference, [*columns, *anchors])
        keys = [find_column(frame, "task", column) for column in columns]
        others = [column for column in frame.columns if column not in keys]
        if len(anchors := anchors or others) != 2:
            raise InputError(
                "Name the two columns whose scores become 0 and 1 with anchors=, "
                f"from {listing(others)}."
            )
        pairs = np.column_stack(
            [read_numbers(frame[find_column(frame, "anchors", name)]) for name in anchors]
        )
        task = read_labels(frame, "task", keys)
    except InputError as error:
        raise InputError(f"In reference: {error}") from None
    known: dict[str, Any] = {}
    for code, pair in zip(task.codes, pairs, strict=True):
        label = label_text(task.levels[code])
        if not np.array_equal(known.setdefault(label, pair), pair, equal_nan=True):
            raise InputError(f"reference has rows that disagree for {label!r}. Keep one.")
    return known
