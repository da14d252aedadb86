"""Scores that stand for several items or runs, with their number, sd or standard error."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from howsure.core.checks import check_count, check_positive, check_unused
from howsure.core.errors import Fix, InputError, Placeholder, counted, listing
from howsure.core.groups import repeats
from howsure.core.types import Floats
from howsure.data.alignment import index_of, on_index
from howsure.data.columns import plain_name
from howsure.data.formats.logs import count_behind
from howsure.data.names import NAMES, columns_named
from howsure.data.numbers import read_numbers, read_scores
from howsure.data.observations import Observations
from howsure.data.rows import Rows

# As the value of `sd=` or `se=`, the figure that follows this sign in each score's cell.
PLUS_MINUS = "±"
# Beside an sd, a larger n is more likely a test set's size than the number of runs.
MOST_RUNS = 100
_FIGURES = ("n", "sd", "se")


@dataclass(frozen=True, eq=False)
class Summaries:
    """What each score stands for. Without `se`, it is a share of `n` right or wrong answers.

    `of_runs` says that `se` comes from an sd over `n` runs.
    """

    n: Floats | None
    se: Floats | None
    of_runs: bool = False
    notes: tuple[str, ...] = ()

    def take(self, rows: np.ndarray) -> Self:
        """Those of some scores."""
        n, se = (None if figure is None else figure[rows] for figure in (self.n, self.se))
        return replace(self, n=n, se=se)

    def times(self, factor: float) -> Self:
        """Those of the scores in another unit."""
        return replace(self, se=None if self.se is None else self.se * factor)

    def extent(self) -> str:
        """Such as "a summary of 5 runs"."""
        count = len(self.se if self.n is None else self.n)  # type: ignore[arg-type]
        text = "a summary" if count == 1 else f"{count:,} summaries"
        if self.n is None:
            return text
        return f"{text} of {counted(round(self.n.sum()), 'run' if self.of_runs else 'item')}"


def with_summary_columns(rows: Rows) -> Rows:
    """Find `n`, and the score's `sd` or `se`: "std", or "acc_std" beside "acc" or "acc_mean"."""
    if rows.source.is_log or rows.of("item"):
        return rows
    stem = re.sub(r"^mean_|_mean$", "", plain_name(rows.of("score")[0]))
    for role in _FIGURES:
        pattern = f"{re.escape(stem)}_({NAMES[role][0]})|({NAMES[role][0]})_{re.escape(stem)}"
        own = [column for column in rows.free if re.fullmatch(pattern, plain_name(column))]
        found = own or columns_named(rows.frame, role, rows.taken)
        if rows.is_open(role) and found and (role == "n" or len(rows.of("score")) == 1):
            rows = rows.inferring(role, found[:1])
    return rows


def is_summarised(found: Observations) -> bool:
    """Whether there is one row for each model and task, which says what it stands for."""
    if "item" in found.labels or not len(found.values):
        return False
    if found.is_log:
        return True
    described = found.spreads is not None or any(role in found.columns for role in _FIGURES)
    return described and not repeats(found.cells("model", "task"))


def summaries_of(found: Observations, n: Any = None, sd: Any = None, se: Any = None) -> Summaries:
    """Each score's `n` and standard error, from these options or else from its row."""
    if sd is not None:
        check_unused("together with sd=", se=se)
    if found.is_log and n in (None, "n") and se is None and sd is None:
        return _of_log(found)
    inferred = {role: found.columns[role][0] for role in _FIGURES if role in found.columns}
    if found.spreads is not None:
        inferred["sd"] = PLUS_MINUS
    given, taken = {"n": n, "sd": sd, "se": se}, dict[str, Any]()
    if se is None and sd is None:
        usable = ["sd"] if n is not None else ["se", "sd"]
        taken |= next(({role: inferred[role]} for role in usable if role in inferred), {})
    if n is None and se is None and "n" in inferred:
        taken["n"] = inferred["n"]
    figures = {
        role: _row_values(found, role, source)
        for role, source in (given | taken).items()
        if source is not None
    }
    listed = "; ".join(f"{role} from {column!r}" for role, column in taken.items())
    notes = (f"Each score is a summary, with {listed}.",) if taken else ()
    if "sd" not in figures:
        return Summaries(figures.get("n"), figures.get("se"), notes=notes)
    _require_runs(figures.get("n"), taken.get("sd"))
    return Summaries(figures["n"], figures["sd"] / np.sqrt(figures["n"]), True, notes)


def _require_runs(n: Floats | None, inferred_sd: Any) -> None:
    if n is None:
        other = f" If it is a standard error, give se={inferred_sd!r}." if inferred_sd else ""
        raise InputError(
            f"Each score has an sd, and nothing says of how many runs. Give that as n=.{other}",
            Fix(n=Placeholder(5)),
        )
    if n.min() < 2:
        raise InputError("An sd needs at least 2 runs, but one score has n=1.")
    if inferred_sd is not None and n.max() > MOST_RUNS:
        raise InputError(
            f"n is {n.max():,.0f}, which may count test items, while the sd in {inferred_sd!r} may "
            f"be over runs. Give the number of runs as n=. If the sd is over that many values, "
            f"give sd={inferred_sd!r}.",
            Fix(n=Placeholder(5)),
        )


def _of_log(found: Observations) -> Summaries:
    """A log's reported scores go by their sizes if all are counts, and else by their errors."""
    frame = found.frame
    n, se = (read_numbers(column) for _, column in frame.reindex(columns=["n", "se"]).items())
    rows = zip(found.values, n, se, frame["metric"], strict=True)
    counts = np.array([count_behind(*row) is not None for row in rows])
    if counts.all():
        return Summaries(n, None)
    # A count of none or all reports no error, and half an answer each way gives it one.
    share = (found.values * n + 0.5) / (n + 1)
    se = np.where(counts & ~(se > 0), np.sqrt(np.abs(share * (1 - share)) / n), se)
    if (unknown := ~(se > 0)).any():
        row = frame[unknown].iloc[0]
        others = sorted(set(frame["task"]) - set(frame["task"][unknown]))
        raise InputError(
            f"{row['metric']!r} of {row['model']!r} on {row['task']!r} is not known to be a count, "
            "and has no standard error. Give each item's score.",
            *[Fix(where={"task": others})] * bool(others),
        )
    return Summaries(None if np.isnan(n).any() else n, se)


def _row_values(found: Observations, option: str, given: Any) -> Floats:
    """An option's value for each score: from one number, a column, a list, or a dict by task."""

    def check(name: str, value: Any) -> float:
        if option == "n":
            return check_count(name, value, minimum=1)
        # Runs that all tie have an sd of zero, and then only their rounding is left.
        return 0.0 if option == "sd" and value == 0 else check_positive(name, value)

    if isinstance(given, Mapping):
        if (task := found.labels.get("task")) is None:
            raise InputError(f"{option}= gives a number for each task, so it needs task=.")
        if absent := [label for label in task.levels if label not in given]:
            raise InputError(f"{option}= has no number for the task {listing(absent)}.")
        return np.array([check(option, given[label]) for label in task.levels], float)[task.codes]
    if index_of(given) is not None and found.index is not None:
        given = np.asarray(on_index(option, given, found.index, "the scores"))[found.frame.index]
        return np.array([check(option, value) for value in given], float)
    if np.ndim(given):
        if len(given) != found.total:
            raise InputError(f"{option}= has {len(given):,} values for {found.total:,} scores.")
        return np.array([check(option, value) for value in given], float)[found.positions]
    if not isinstance(given, str):
        return np.full(len(found), check(option, given), float)
    if given != PLUS_MINUS:
        values = read_scores(found.frame[found.columns[option][0]]).values
    else:
        values = spreads_of(found, option)
    for row, value in zip(found.frame.index, values, strict=True):
        check(f"In row {row}, {option}", value)
    return values


def spreads_of(found: Observations, option: str) -> Floats:
    """The figures after each score's `PLUS_MINUS`, which this option asks for."""
    if found.spreads is None:
        raise InputError(f"{option}={PLUS_MINUS!r} needs scores that are written as 91.2 ± 0.4.")
    return found.spreads


def summary_columns(n: Any, sd: Any, se: Any) -> dict[str, Any]:
    """Those of these options that name a column, for `observe`."""
    options = {"n": n, "sd": sd, "se": se}
    return {k: v for k, v in options.items() if isinstance(v, str) and v != PLUS_MINUS}
