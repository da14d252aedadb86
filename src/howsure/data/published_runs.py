"""Published means and sds of runs, alone or beside raw runs.

Under normal noise, a mean, an sd and a count say all that the runs would. So each summary becomes
so many runs with just that mean and sd, whose seeds no other config shares.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from howsure.core.checks import check_number
from howsure.core.errors import Fix, InputError, Placeholder, listing
from howsure.core.groups import Factor, crossed
from howsure.core.types import Floats
from howsure.data.numbers import read_scores
from howsure.data.observations import Observations
from howsure.data.summaries import MOST_RUNS, PLUS_MINUS, is_summarised, spreads_of

_MOST_STATED_RUNS = 100_000


def with_summaries_as_runs(
    found: Observations, sd: Any, runs: Any
) -> tuple[Observations, np.ndarray]:
    """Also returns which of the observations only stand for a summary."""
    sds, counts = _figures(found, sd, runs)
    if not (is_summary := ~np.isnan(sds)).any():
        return found, is_summary
    if "fold" in found.labels or found.parts is not None:
        raise InputError("sd= is for rows that each sum up whole runs, without folds or items.")
    copies = np.where(is_summary, counts, 1).astype(int)
    rows = np.repeat(np.arange(len(found)), copies)
    offsets = np.concatenate([_standard_scores(count) for count in copies])
    values = found.values[rows] + np.nan_to_num(sds)[rows] * offsets

    seed = found.labels.get("seed") or Factor.of("seed", found.frame.index)
    own = np.where(is_summary[rows], len(seed.levels) + np.arange(len(rows)), seed.codes[rows])
    names = (*seed.levels, *(f"published {i}" for i in range(len(rows))))
    spelled = found.take(rows)
    labels = {**spelled.labels, "seed": Factor(seed.name, own, names).take(np.arange(len(rows)))}
    note = f"{is_summary.sum():,} of {len(found):,} scores are means of runs, with their sd."
    return replace(spelled, values=values, labels=labels).noting(note), is_summary[rows]


def _figures(found: Observations, sd: Any, runs: Any) -> tuple[Floats, Floats]:
    """Each score's sd, which is NaN for a raw run, and its number of runs."""
    none = np.full(len(found), np.nan)
    if found.is_log and sd is None:
        return none, none
    sds, counts = _column(found, "sd", sd, "sd"), _column(found, "runs", runs, "n")
    if sd is None:
        if is_summarised(found) and "se" in found.columns and np.isnan(sds).all():
            raise InputError(
                "Each score has a standard error. Use howsure.leaderboard, or give sd= and runs=.",
                Fix("leaderboard"),
                Fix("mean"),
            )
        # One run's row may hold the sd of its episodes, so only a config's sole row is a summary.
        models = crossed(found.cells("model"))
        sds = np.where(np.bincount(models)[models] == 1, sds, np.nan)
    is_summary = ~np.isnan(sds)
    if isinstance(runs, str) and (unexplained := ~is_summary & (counts > 1)).any():
        raise InputError(f"Row {_rows(found, unexplained)} has several runs and no sd. Give sd=.")
    if (unknown := is_summary & np.isnan(counts)).any():
        raise InputError(
            f"Row {_rows(found, unknown)} has an sd, and nothing says of how many runs. Give that "
            "as runs=. For a known sd of single runs, give prior={'seed_sd': sd}.",
            Fix(runs=Placeholder(5)),
        )
    most = MOST_RUNS if runs is None else _MOST_STATED_RUNS
    if (
        wrong := is_summary & ((counts < 2) | (counts > most) | (counts % 1 > 0) | (sds < 0))
    ).any():
        raise InputError(
            f"Row {_rows(found, wrong)} has an sd of {sds[wrong][0]:g} over {counts[wrong][0]:g} "
            f"runs. It needs an sd of 0 or more and 2 to {most:,} runs, which runs= can give. For "
            "a known sd of single runs, give prior={'seed_sd': sd}."
        )
    return sds, counts


def _column(found: Observations, option: str, given: Any, role: str) -> Floats:
    """An option's value for each score: one number, or a column that is named or found."""
    if given is not None and not isinstance(given, str):
        return np.full(len(found), check_number(option, given))
    if given == PLUS_MINUS or (option == "sd" and given is None and found.spreads is not None):
        return spreads_of(found, option)
    if role not in found.columns:
        return np.full(len(found), np.nan)
    return read_scores(found.frame[found.columns[role][0]]).values


def _rows(found: Observations, mask: np.ndarray) -> str:
    return listing(found.frame.index[mask], 4)


def _standard_scores(count: int) -> Floats:
    """Even quantiles of the normal, scaled to a sample sd of 1."""
    scores = special.ndtri((np.arange(count) + 0.5) / count)
    return scores / scores.std(ddof=1) if count > 1 else scores
