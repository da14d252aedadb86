"""From a run's steps and items to its one score."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import Factor, crossed, first_rows, repeats, varies_within
from howsure.core.types import Floats, Integers
from howsure.data.columns import factor_of, plain_name
from howsure.data.numbers import parse_number
from howsure.data.observations import Observations, Parts, one_or_all

_WITHIN_A_RUN = ("item", "attempt", "step", "cluster")
# The role of each column that `crossed=` names starts with this.
CROSSED = "crossed "
_LIKE_ITEMS = re.compile(r"(eval_|test_)?episode|sample|.+_(id|idx|index)")
_MARKED = re.compile(r"[, ']")
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}([, ']\d{3})+")
_HELD_OUT = ("test", "val", "valid", "validation", "eval", "dev")


def step_numbers(step: Factor) -> Floats:
    """Each row's step, also from a label such as "checkpoint-500". NaN where it has none."""
    texts = list(map(str, step.levels))
    # Steps are mostly whole numbers, so "1,500" is not one and a half unless another cell says so.
    if all(_IN_THOUSANDS.fullmatch(text) for text in texts if _MARKED.search(text)):
        texts = [_MARKED.sub("", text) for text in texts]
    numbers = []
    for label, text in zip(step.levels, texts, strict=True):
        number = np.nan if label is None else parse_number(text)
        if label is not None and np.isnan(number):
            if len(digits := re.findall(r"\d+", str(label))) != 1:
                raise InputError(
                    f"Column {step.name!r} has {label!r}, which is not a step's number. Pick one "
                    "value with where=.",
                    Fix(where={step.name: step.levels[-1]}),
                )
            number = float(digits[0])
        numbers.append(number)
    return np.array(numbers)[step.codes]


def at_last_steps(found: Observations, logged: np.ndarray) -> Observations:
    """Each run's rows at its last step with a score. `logged` marks the cells that hold anything.

    A history has empty cells at the steps at which only other metrics were logged.
    """
    run = _run_of(found)
    step = found.labels["step"]
    if not varies_within(run, step.codes):
        return found.without("step")
    steps = np.nan_to_num(step_numbers(step), nan=-np.inf)
    if not {"seed", "run"} & set(found.labels):
        _require_even_steps(found, run, logged)
    last, final = _largest(run, np.where(logged, steps, -np.inf)), _largest(run, steps)
    # A frame holds a diverged loss as an empty cell, at a step for which others have a score.
    last = np.where(np.isinf(last) | np.isin(final, steps[logged]), final, last)
    cell = crossed(run, step.codes, found.cells("item", "attempt"))
    superfluous = ~logged & (np.bincount(cell, logged) > 0)[cell]
    ends = " to ".join(dict.fromkeys(f"{end:,.10g}" for end in (last.min(), last.max())))
    note = f"Each run's score is that at its last {step.name!r} ({ends})."
    return found.take((steps == last[run]) & ~superfluous).without("step").noting(note)


def as_runs(found: Observations) -> Observations:
    """One score for each run, with a seed wherever any column tells the runs apart."""
    if "item" not in found.labels and not {"seed", "run"} & set(found.labels):
        # Then a repeat is a run, and in cross-validation a new split into folds.
        found = _renamed(found, "attempt", "seed" if "fold" in found.labels else "run")
    if {"item", "attempt"} & set(found.labels) or _crossed(found):
        found = _averaged(found)
    if "seed" in found.labels or "run" not in found.labels:
        return found.without("run")
    # Run 1 of one config has nothing in common with run 1 of another.
    run, own = found.labels["run"], found.cells("model", "run")
    if varies_within(run.codes, own):
        run = Factor(run.name, own, tuple(range(own.max() + 1)))
    return _renamed(replace(found, labels={**found.labels, "run": run}), "run", "seed")


def refuse_repeats(found: Observations, roles: Sequence[str], noun: str = "model") -> None:
    """Require one score for each combination of these roles, and name what tells repeats apart."""
    if not repeats(cells := found.cells(*roles)):
        return
    rows = np.flatnonzero(cells == cells[np.argmax(np.bincount(cells)[cells] > 1)])
    factors = [found.labels[role] for role in roles if role in found.labels]
    cell = ", ".join(f"{f.name} = {f.levels[f.codes[rows[0]]]!r}" for f in factors)
    varying = _telling_apart(found, cells)
    clue = "Remove the extra rows."
    if varying:
        clue = (
            f"They differ in {listing(varying)}. Say what that is, as part of the {noun} or "
            "with another role's option, or pick one of its values with where=."
        )
    raise InputError(
        f"{len(rows):,} rows have {cell} (row {listing(found.frame.index[rows], 4)}), "
        f"so they are not separate runs. {clue}",
        *_fixes(found, varying),
    )


def _run_of(found: Observations) -> Integers:
    within = *_WITHIN_A_RUN, *_crossed(found)
    return found.cells(*(role for role in found.labels if role not in within))


def _crossed(found: Observations) -> list[str]:
    return [role for role in found.labels if role.startswith(CROSSED)]


def _largest(groups: Integers, values: Floats) -> Floats:
    largest = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(largest, groups, values)
    return largest


def _require_even_steps(found: Observations, run: Integers, logged: np.ndarray) -> None:
    """Runs that no column tells apart can be counted only if every step has all of them."""
    step = found.labels["step"]
    cell = crossed(run, step.codes)[logged]
    if logged.any() and varies_within(crossed(run[logged]), np.bincount(cell)[cell]):
        raise InputError(
            f"No column tells the runs apart, so it is not known which {step.name!r} is each one's "
            f"last. Name that column as seed=. If each row is a whole run, give "
            f"ignore={step.name!r}.",
            Fix(ignore=step.name),
        )


def _renamed(found: Observations, role: str, new: str) -> Observations:
    if role not in found.labels:
        return found
    labels = {**found.labels, new: found.labels[role]}
    columns = {**found.columns, new: found.columns.get(role, [])}
    return replace(found, labels=labels, columns=columns).without(role)


def _averaged(found: Observations) -> Observations:
    """Each run's mean over its items, with attempts averaged first."""
    run, others = _run_of(found), _crossed(found)
    if not repeats(run):
        return found.without(*_WITHIN_A_RUN, *others)
    refuse_repeats(found, list(found.labels))
    item = crossed(run, found.cells("item", *others))
    rows, values = first_rows(item), np.bincount(item, found.values) / np.bincount(item)
    sizes = np.bincount(run[rows])
    means = np.bincount(run[rows], values) / sizes
    runs = found.without(*_WITHIN_A_RUN, *others).take(first_rows(run))
    runs = replace(runs, values=means, spreads=None)
    if "item" not in found.labels and not others:
        return runs.noting("Each run's score is the mean over its attempts.")
    roles = [role for role in ("item", "cluster", *others) if role in found.labels]
    parts = Parts(values, run[rows], {role: found.labels[role].take(rows) for role in roles})
    note = "Each run's score is the mean over its items."
    if varies_within(runs.cells("task", "fold"), sizes):
        note += f" The runs have from {sizes.min():,} to {counted(int(sizes.max()), 'item')}."
    return replace(runs, parts=parts).noting(note)


def _telling_apart(found: Observations, cells: Integers) -> list[Any]:
    """The columns without a role that differ within a cell, those with few labels first."""
    frame, free = found.frame, found.free
    factors = {column: factor_of(frame, [column]) for column in free}
    varying = [column for column in free if varies_within(cells, factors[column].codes)]
    # A column with another value in most rows is a measurement or an id.
    labels = [column for column in varying if len(factors[column].levels) <= len(frame) / 2]
    return sorted(labels or varying, key=lambda column: len(factors[column].levels))


def _fixes(found: Observations, varying: list[Any]) -> list[Fix]:
    if not varying:
        return []
    fixes = []
    for column in varying:
        levels = factor_of(found.frame, [column]).levels
        if held_out := [name for name in _HELD_OUT if name in levels]:
            fixes.append(Fix(where={column: held_out[0]}))
        elif "item" not in found.labels and _LIKE_ITEMS.fullmatch(plain_name(column)):
            fixes.append(Fix(item=column))
    # The fewest columns that tell all rows apart.
    needed, cells = list[Any](), found.cells(*found.labels)
    for column in varying:
        finer = crossed(cells, factor_of(found.frame, [column]).codes)
        if finer.max() > cells.max():
            needed, cells = [*needed, column], finer
    return [*fixes, Fix(model=one_or_all([*found.columns.get("model", []), *needed]))]
