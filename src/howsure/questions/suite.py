"""How do models do on a suite of tasks, from a few runs on each?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from howsure.comparisons.comparisons import Comparisons, against_baseline
from howsure.core.checks import (
    check_choice,
    check_count,
    check_level,
    check_number,
    check_rng,
    check_unused,
    complete,
)
from howsure.core.errors import Fix, InputError, listing
from howsure.core.refusals import refusing_once
from howsure.core.scale import Scale, best_first, resolve_better, resolve_bounds, resolve_resolution
from howsure.core.types import UNBOUNDED, Better, Bounds, Missing, Rng
from howsure.data.columns import names_of
from howsure.data.frames import is_matrices
from howsure.data.observations import Question
from howsure.data.observe import observe
from howsure.data.reference_scores import reference_scores
from howsure.data.suite import arrange, outsized_task_note, with_published_baseline
from howsure.data.task_runs import SuiteRuns
from howsure.frequentist.suite import METHODS
from howsure.inference.engines import infer
from howsure.models.suite import AGGREGATES, SuiteBootstrap
from howsure.resampling.aggregates import interquartile_mean
from howsure.results.derived.suite import quantities_of
from howsure.results.result import Result
from howsure.results.text.suite import describe_suite

# Resamples are held in memory, for each model and figure.
MOST_RESAMPLED = 100_000_000
_QUESTION = Question("run", ("model", "task", "seed", "fold", "truth"))


@refusing_once
def suite(
    data: Any,
    *,
    score: Any = None,
    model: Any = None,
    task: Any = None,
    seed: Any = None,
    fold: Any = None,
    item: Any = None,
    step: Any = None,
    columns: Literal["model", "task", "seed", "fold"] | None = None,
    shared_runs: bool | None = None,
    baseline: Any = None,
    reference: Any = None,
    anchors: Any = None,
    target: float | None = None,
    thresholds: Any = None,
    method: Literal["corrected", "percentile"] = "corrected",
    resamples: int = 10_000,
    better: Better | None = None,
    bounds: Bounds | None = None,
    resolution: float | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    rng: Rng = 0,
) -> Result:
    """Aggregate scores of models on a suite of tasks, with a few runs on each.

    Runs are resampled within tasks, by the Bayesian bootstrap for the posterior and by the
    stratified bootstrap of Agarwal et al. (2021) for the confidence interval. Both allow
    for few runs. Tasks count equally and are fixed, so the intervals are about these tasks; for
    another like them, use `compare(a, b, over="new_task")` on the result.

    Parameters
    ----------
    data : data frame, path or dict
        A row for each run. Or, as rliable takes it, an array of runs × tasks for each model.
        Or a dict of models, each with a list of scores for each task.
    score : column or list of columns, optional
        The score. Several columns make a wide table, and need `columns`.
    model, task : column or list of columns, optional
        What was run, and on what. By default, the columns of these names.
    seed : column, optional
        Numbers the runs.
    fold : column, optional
        Numbers the folds of a cross-validation. Intervals then allow for their overlap, and
        models that share their folds are paired.
    item : column, optional
        Item ids, where each run has a row for each item. Its score is then their mean.
    step : column, optional
        The step of training, where each run has a row for each. Its last score is used.
    columns : {"model", "task", "seed", "fold"}, optional
        What the score columns of a wide table are.
    shared_runs : bool, optional
        Whether a seed is one trained model that every task scored, so that its scores are
        resampled together. By default it is, wherever tasks have seeds with the same label or
        arrays have the same row. False gives narrower intervals, for tasks with their own runs.
    baseline : label, optional
        The model with which the others are compared. It may have one published score on a task,
        which then counts as exact.
    reference : dict, data frame or path, optional
        Two scores for each task, which become 0 and 1, such as a random agent's and a human's:
        `{task: (random, human)}`, or a table with the task's column and two more.
    anchors : two columns, optional
        The reference table's columns that become 0 and 1. By default, its other two in order.
    target : float, optional
        The score from which the optimality gap is measured, after normalising. By default 1, or
        100 for percentages, or 0 where lower is better.
    thresholds : floats, optional
        Adds the quantity `profile`: the share of runs that beat each of these scores.
    method : {"corrected", "percentile"}, default "corrected"
        The confidence interval to show. "percentile" is rliable's, which resamples each task by
        itself, and is too narrow for few runs or shared ones.
    resamples : int, default 10000
        The number of bootstrap resamples.
    better : {"higher", "lower"}, optional
        Which way the scores are better. Higher normalised scores always are.
    bounds : (float, float), optional
        The range of the scores, after normalising. By default it is judged from their name and
        values, and normalised scores have none.
    resolution : float, optional
        The step to which the scores were rounded. By default, their last digit.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with empty scores, and with tasks on which some model has fewer than two runs.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With each model's `iqm` (the mean of the middle half of its runs), `median` and `mean` of
        its task means, `optimality_gap`, and `rank` by `iqm`. `compare(a, b)` adds the
        `probability_of_improvement`.

    Examples
    --------
    >>> import numpy as np
    >>> import howsure as hs
    >>> noise = np.random.default_rng(1).normal(0, 0.1, (2, 5, 8))
    >>> tasks = np.linspace(0.2, 1.2, 8)
    >>> result = hs.suite({"new": tasks + 0.2 + noise[0], "old": tasks + noise[1]})
    >>> round(result.confidence("iqm", "new").estimate, 2)
    0.9
    >>> result.compare("new", "old").verdict
    'better'
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_choice("method", method, METHODS)
    check_choice("columns", columns, (None, "model", "task", "seed", "fold"))
    check_choice("shared_runs", shared_runs, (None, True, False))
    resamples = check_count("resamples", resamples, minimum=1000)
    roles = {"model": model, "task": task, "seed": seed, "fold": fold, "item": item, "step": step}
    if is_matrices(data):
        check_unused("with an array for each model", score=score, columns=columns, **roles)
    shared = {"where": where, "missing": missing, "ignore": ignore}
    scores = observe(data, _QUESTION, roles, score=score, wide=columns, **shared)
    if "task" not in scores.labels:
        raise InputError(
            f"Name the column of tasks with task=, from {listing(scores.frame.columns, 20)}. "
            "For runs on a single task, use howsure.seeds.",
            Fix("seeds"),
        )
    scores = scores if baseline is None else with_published_baseline(scores, baseline)
    notes += scores.notes
    values, tasks, scale = scores.values, scores.labels["task"], scores.scale
    better, rounding = resolve_better(better, scale), resolve_resolution(values, resolution)
    if reference is None:
        check_unused("without reference=", anchors=anchors)
        bounds = scale.with_range(values, bounds).bounds
    else:
        keys = ["task"] if columns == "task" else names_of(task) or [tasks.name]
        common = reference_scores(reference, anchors, tasks, keys, better, notes)
        values = common.normalised(values, tasks.codes)
        better, scale, rounding = "higher", Scale(), common.rounding(rounding)
        bounds = UNBOUNDED if bounds is None else resolve_bounds(values, None, bounds)
    if target is None:
        best = bounds[better == "higher"]
        target = best if reference is None and np.isfinite(best) else float(better == "higher")

    runs = _ranked(arrange(scores, values, shared_runs, missing, notes), better)
    levels = () if thresholds is None else np.unique(complete("thresholds", np.ravel(thresholds)))
    if len(runs.models) * (4 + len(levels)) * max(resamples, 10_000) > MOST_RESAMPLED:
        raise InputError(
            f"{len(runs.models):,} models × {4 + len(levels):,} figures × {resamples:,} resamples "
            f"is past the limit of {MOST_RESAMPLED:,}. Use fewer of one of these."
        )
    notes += outsized_task_note(runs, reference is not None)

    target = check_number("target", target)
    bootstrap = SuiteBootstrap(runs, better, target, tuple(map(float, levels)), bounds, rounding)
    sample = infer(bootstrap, "auto", generator)
    about = {"normalised": reference is not None, "method": method, "resamples": resamples}
    quantities = quantities_of(bootstrap, bootstrap.series, sample, about, level, generator)
    if baseline is not None:
        position = quantities[0].position(baseline)
        quantities = [
            against_baseline(one, position) if one.name in AGGREGATES else one for one in quantities
        ]
    if len(runs.models) > 1:
        quantities.insert(len(AGGREGATES), Comparisons(quantities[0], level).ranks(better))
    result = Result.of(
        "suite",
        bootstrap,
        sample,
        quantities,
        level,
        generator,
        notes,
        better=better,
        scale=replace(scale, bounds=bounds),
        about=about,
    )
    return result.described(describe_suite, bootstrap)


def _ranked(data: SuiteRuns, better: Better) -> SuiteRuns:
    scores = np.array([interquartile_mean(runs).estimates[0] for runs in data.runs])
    order = best_first(scores, better)
    return replace(
        data, models=tuple(data.models[i] for i in order), runs=tuple(data.runs[i] for i in order)
    )
