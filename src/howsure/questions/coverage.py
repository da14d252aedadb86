"""How often do these intervals hold the truth?"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from howsure.core.blocks import blocks
from howsure.core.checks import check_count, check_level, check_rng, seed_from
from howsure.core.errors import InferenceError, InputError, counted
from howsure.core.parallel import check_jobs, through_joblib
from howsure.core.progress import progress_bar
from howsure.core.types import Rng
from howsure.results.coverage.answer import Coverage
from howsure.results.coverage.judging import Trial, judged, stacks_of
from howsure.results.coverage.outcomes import Outcomes

MOST_REPEATS = 1_000_000
# Outcomes are enumerated up to this many, or up to `repeats` if that is more.
MOST_ENUMERATED = 20_000
_TASKS = 200


def coverage(
    simulate: Any,
    analyse: Callable[[Any], Any] | None = None,
    *,
    truth: Any = None,
    quantity: str | None = None,
    repeats: int = 1000,
    level: float = 0.95,
    rng: Rng = 0,
    n_jobs: int | None = None,
) -> Coverage:
    """Measure how often an analysis's intervals hold a known truth.

    Coverage is the share of data sets whose interval holds the truth. A data set that howsure
    refuses, or that gets no interval, counts as a miss; any other error is raised.

    Parameters
    ----------
    simulate : function, distribution, tuple of distributions, or dict
        A function takes a NumPy Generator and returns `(data, truth)`, or the data alone if
        `truth=` is given. For an exact answer, give the data's distribution: a frozen discrete
        one from `scipy.stats`, such as `binom(20, 0.9)` or `multinomial`; a dict from each outcome
        to its probability; or a tuple of these, which are independent.
    analyse : function, optional
        Takes the data and returns a Result, an Interval, a pair `(lower, upper)`, a list of these,
        or a dict of them by name. Without it, `simulate` returns `(intervals, truth)`, which
        suits a truth that depends on what the analysis picks.
    truth : float, sequence or dict, optional
        A list of intervals may have a truth for each, a dict one for each name, and a Result
        with labels a dict from label to truth.
    quantity : str, optional
        Which quantity of a Result to judge; by default the main one.
    repeats : int, default 1000
        The number of simulated data sets. Where outcomes are enumerated, each is analysed once.
    level : float, default 0.95
        The level of the interval for the coverage, and the one that a bare pair claims.
    rng : int or numpy.random.Generator, default 0
        Each data set has its own stream, so neither `n_jobs` nor more `repeats` changes it.
    n_jobs : int, optional
        The number of joblib's workers. Inside `joblib.parallel_config(backend="dask")`, the data
        sets go to the cluster.

    Returns
    -------
    Coverage
        With `table()`, `intervals()` and `plot()`.

    Examples
    --------
    >>> import howsure as hs
    >>> from scipy import stats
    >>> def wald(correct):
    ...     return hs.frequentist.wald(correct, 20)
    >>> found = hs.coverage(stats.binom(20, 0.95), wald, truth=0.95)
    >>> round(float(found.table()["coverage"][0]), 3)
    0.639

    >>> def simulate(rng):
    ...     return rng.normal(3.0, 1.0, size=5), 3.0
    >>> hs.coverage(simulate, hs.mean, repeats=200).ok
    True
    """
    repeats, level = check_count("repeats", repeats, minimum=1), check_level(level)
    n_jobs, seed = check_jobs(n_jobs), seed_from(check_rng(rng))
    if repeats > MOST_REPEATS:
        raise InputError(f"repeats={repeats:,} is past the limit of {MOST_REPEATS:,}.")
    if analyse is not None and not callable(analyse):
        raise InputError(f"analyse={analyse!r} must be a function of the data, such as hs.mean.")

    cases: Sequence[Any] = range(repeats)
    notes, weights = [], None
    if (outcomes := Outcomes.of(simulate)) is not None:
        if truth is None or analyse is None:
            raise InputError("A distribution gives only data, so it needs analyse and truth=.")
        simulate, most = outcomes.draw, max(repeats, MOST_ENUMERATED)
        if outcomes.count <= most:
            cases, weights = outcomes.listed()
        else:
            notes.append(f"There are over {most:,} outcomes, so they were simulated, not listed.")
    source = partial(_simulated, simulate, seed, truth)
    if weights is not None:
        source = partial(_given, truth)

    tasks = (
        partial(_trials, source, analyse, quantity, level, cases[block])
        for block in blocks(len(cases), _TASKS, len(cases))
    )
    trials: list[Trial] = []
    with progress_bar("Analysing", len(cases), "data sets") as bar:
        for batch in through_joblib(tasks, n_jobs):
            trials += batch
            bar.update(len(batch))

    if refusals := [trial for trial in trials if isinstance(trial, str)]:
        if len(refusals) == len(trials):
            raise InputError(f"Every data set was refused. The first: {refusals[0]}")
        noun = "data set" if weights is None else "outcome"
        notes.append(
            f"{counted(len(refusals), noun)} could not be analysed, which counts as a miss. "
            f"The first: {refusals[0]}"
        )
    return Coverage(stacks_of(trials), len(trials), weights, level, notes)


def _given(truth: Any, outcome: Any) -> tuple[Any, Any]:
    return outcome, truth


def _simulated(simulate: Any, seed: int, truth: Any, repeat: int) -> tuple[Any, Any]:
    made = simulate(np.random.default_rng([seed, repeat]))
    return (made, truth) if truth is not None else made


def _trials(
    source: Callable[[Any], Any],
    analyse: Callable[[Any], Any] | None,
    quantity: str | None,
    level: float,
    cases: Sequence[Any],
) -> list[Trial]:
    """Each case's judged intervals, or the reason why it was refused."""
    trials: list[Trial] = []
    for case in cases:
        # Errors in how the functions were written must surface, so only they are in the `try`.
        try:
            made = source(case)
            paired = isinstance(made, tuple) and len(made) == 2
            found = (analyse(made[0]) if analyse else made[0]) if paired else None
        except (InputError, InferenceError) as error:
            trials.append(str(error))
            continue
        if not paired:
            raise InputError(
                f"simulate returned {type(made).__name__}. It must return (data, truth), "
                "unless truth= is given."
            )
        trials.append(judged(found, made[1], quantity, level))
    return trials
