"""Whatever an analysis returns, as rows of numbers beside the truth."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_lengths
from howsure.core.errors import InputError, listing, plain
from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.types import Floats, Integers, Label
from howsure.results.result import Result

# A row is (truth, estimate, lower, upper, claimed level, covered).
type Row = tuple[float, float, float, float, float, bool]
# The rows under each name, or the reason why the data set was refused.
type Trial = dict[Label, list[Row]] | str

_UNNAMED = "interval"


@dataclass(frozen=True)
class Stack:
    """All the intervals of one name, in the order of their data sets. NaN ends mean none."""

    data_set: Integers
    truth: Floats
    estimate: Floats
    lower: Floats
    upper: Floats
    covered: np.ndarray
    claimed: float


def judged(found: Any, truth: Any, quantity: str | None, level: float) -> Trial:
    """One data set's rows, by name."""
    rows = defaultdict(list)
    for path, interval, value in _pairs(found, truth, quantity, ()):
        name = path[0] if len(path) == 1 else path or _UNNAMED
        rows[name].append(_row(interval, value, level))
    return dict(rows)


def stacks_of(trials: Sequence[Trial]) -> dict[Label, Stack]:
    """Gather the rows of each name. A refused data set is a miss under every name."""
    rows: dict[Label, list[tuple[Any, ...]]] = defaultdict(list)
    for i, trial in enumerate(trials):
        for name, found in ({} if isinstance(trial, str) else trial).items():
            rows[name] += [(i, *row) for row in found]
    refused = [(i, *[math.nan] * 5, False) for i, t in enumerate(trials) if isinstance(t, str)]
    stacks = {}
    for name, found in rows.items():
        if all(math.isnan(row[3]) for row in found):
            continue
        table = np.array(found + refused, dtype=float)
        data_set, truth, estimate, lower, upper, claimed, covered = table[
            table[:, 0].argsort(kind="stable")
        ].T
        stacks[name] = Stack(
            data_set.astype(np.intp),
            truth,
            estimate,
            lower,
            upper,
            covered.astype(bool),
            float(np.nanmax(claimed)),
        )
    if not stacks:
        raise InputError("The analysis gave no interval for any data set. Does it return one?")
    return stacks


def _pairs(
    found: Any, truth: Any, quantity: str | None, path: tuple[Label, ...]
) -> Iterator[tuple[tuple[Label, ...], Any, Any]]:
    """Each interval with its truth, and the names that lead to it."""
    if found is None or isinstance(found, Interval) or _is_ends(found):
        yield path, found, truth
    elif isinstance(found, Result):
        yield from _of_result(found, truth, quantity, path)
    elif isinstance(found, Mapping):
        by_name = isinstance(truth, Mapping) and any(name in truth for name in found)
        if by_name and (absent := [name for name in found if name not in truth]):
            raise InputError(f"truth has no value for {listing(absent)}.")
        for name, part in found.items():
            yield from _pairs(part, truth[name] if by_name else truth, quantity, (*path, name))
    elif isinstance(found, list | tuple) or (isinstance(found, np.ndarray) and found.ndim):
        each = isinstance(truth, list | tuple | np.ndarray) and np.shape(truth)[:1]
        truths = truth if each else [truth] * len(found)
        check_lengths("Give one truth, or one for each interval.", analysis=found, truth=truths)
        for part, value in zip(found, truths, strict=True):
            yield from _pairs(part, value, quantity, path)
    else:
        raise InputError(
            f"The analysis returned {type(found).__name__}. It must return a Result, an Interval, "
            "a pair (lower, upper), or a list or dict of these."
        )


def _of_result(
    result: Result, truth: Any, name: str | None, path: tuple[Label, ...]
) -> Iterator[tuple[tuple[Label, ...], Any, Any]]:
    quantity = result.quantity(name)
    if hasattr(truth, "items"):
        truths = [(quantity.position(label), value) for label, value in truth.items()]
    elif quantity.labels and np.ndim(truth):
        raise InputError(
            f"{quantity.name!r} has the labels {listing(quantity.labels)}, whose order can change. "
            "Give truth as a dict from label to value."
        )
    else:
        truths = [(position, truth) for position in range(len(quantity))]
    for title, intervals in printed_intervals(quantity, result.level).items():
        for position, value in truths:
            yield (*path, title), intervals[position], value


def printed_intervals(quantity: Quantity, level: float) -> dict[str, Sequence[Interval | None]]:
    """Each label's default intervals, by the names that a Coverage gives them."""
    methods = {"HPD": "hpd", "equal-tailed": "eti"}
    if quantity.is_rank:
        methods = {"credible": SIMULTANEOUS}
    credible = {title: quantity.credible(level, method) for title, method in methods.items()}
    return {**credible, "confidence": quantity.recommended}


def _is_ends(found: Any) -> bool:
    if isinstance(found, np.ndarray):
        return found.shape == (2,) and found.dtype.kind in "fiu"
    sized = isinstance(found, list | tuple) and len(found) == 2
    return sized and all(isinstance(plain(end), Real) for end in found)


def _row(interval: Any, truth: Any, level: float) -> Row:
    if not isinstance(truth := plain(truth), Real) or math.isnan(truth):
        raise InputError(f"The truth of an interval must be one number, but is {truth!r:.60}.")
    truth = float(truth)
    if isinstance(interval, Interval):
        estimate, lower, upper = interval.estimate, interval.lower, interval.upper
        level, covered = interval.level, truth in interval
    else:
        lower, upper = (math.nan, math.nan) if interval is None else map(float, interval)
        estimate, covered = math.nan, lower <= truth <= upper
    if lower > upper:
        raise InputError(f"The interval ({lower:g}, {upper:g}) must have its lower end first.")
    if math.isnan(lower) or math.isnan(upper):
        return truth, math.nan, math.nan, math.nan, math.nan, False
    return truth, estimate, lower, upper, level, covered
