"""Counts of events with their exposure, from numbers, arrays or a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from howsure.core.checks import (
    LARGEST_COUNT,
    as_floats,
    check_count,
    check_lengths,
    check_positive,
    check_unused,
    present,
)
from howsure.core.errors import InputError, plain
from howsure.core.groups import crossed
from howsure.core.types import Floats
from howsure.data.alignment import aligned
from howsure.data.items import is_table
from howsure.data.observations import Question

# Related rows are added up, by the first of these roles that they have.
_UNITS = ("seed", "run", "cluster", "item")
_QUESTION = Question("item", (*_UNITS, "task", "step"))


@dataclass(frozen=True, eq=False)
class Events:
    """A count and its exposure for each independent unit."""

    events: Floats
    exposure: Floats
    notes: tuple[str, ...]


def read_events(
    events: Any,
    exposure: Any,
    *,
    score: Any,
    where: Mapping[Any, Any] | None,
    missing: str,
    ignore: Any,
) -> Events:
    """`exposure` is one number for every row, an array, or a column of the table."""
    numbers = unit = None
    if is_table(events):
        from howsure.data.numbers import read_numbers
        from howsure.data.observe import observe

        columns = {} if isinstance(plain(exposure), Real) else {"exposure": [exposure]}
        shared = {"where": where, "missing": missing, "ignore": ignore}
        found = observe(events, _QUESTION, score=score, columns=columns, **shared)
        if columns:
            exposure = read_numbers(found.frame[found.columns["exposure"][0]])
        counts, numbers, notes = found.values, found.frame.index.to_numpy(), list(found.notes)
        unit = next((found.labels[role] for role in _UNITS if found.count(role) > 1), None)
    else:
        check_unused("here, as events is not a table", score=score, where=where, ignore=ignore)
        if isinstance(plain(events), Real):
            hint = "Give the number of events first, then the exposure."
            events = [check_count("events", events, hint=hint)]
        given, notes = aligned({"events": events, "exposure": exposure})
        counts, exposure = as_floats("events", events), given["exposure"]
    if np.ndim(exposure) == 0:
        exposure = np.full(len(counts), check_positive("exposure", exposure))
    sizes = as_floats("exposure", exposure)
    check_lengths(events=counts, exposure=sizes)

    keep = present("events or exposure", counts + sizes, missing, notes, rows=numbers)
    places = np.arange(len(counts)) if numbers is None else numbers

    def refuse(name: str, values: Floats, bad: np.ndarray, rule: str) -> None:
        if (found := np.flatnonzero(bad & keep)).size:
            place = f"{'position' if numbers is None else 'row'} {places[found[0]]}"
            raise InputError(f"{name} is {values[found[0]]:g} at {place}, but must be {rule}.")

    whole = (counts >= 0) & (counts == np.round(counts)) & (counts <= LARGEST_COUNT)
    refuse("events", counts, ~whole, f"a whole number from 0 to {LARGEST_COUNT:.0e}")
    refuse("exposure", sizes, sizes <= 0, "above 0")
    counts, sizes = counts[keep], sizes[keep]
    if unit is not None and len(unit.levels) < len(unit):
        notes.append(f"The rows of each {unit.name!r} are added up, as they are related.")
        codes = crossed(unit.codes[keep])
        counts, sizes = np.bincount(codes, counts), np.bincount(codes, sizes)
    return Events(counts, sizes, tuple(notes))
