"""How does each config's score change over training, and where is one ahead?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.comparisons.band import whole_curve
from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.core.checks import (
    check_choice,
    check_count,
    check_level,
    check_number,
    check_rng,
    check_unused,
)
from howsure.core.errors import InputError, counted
from howsure.core.groups import Factor, label_text
from howsure.core.refusals import end_of_input, refusing_once
from howsure.core.scale import Scale, resolve_better, resolve_resolution
from howsure.core.types import Better, Bounds, Floats, Label, Missing, Rng
from howsure.data.columns import names_of
from howsure.data.observations import Question
from howsure.data.observe import observe
from howsure.data.reference_scores import reference_scores
from howsure.data.run_curves import RunCurves
from howsure.data.suite import task_runs_of
from howsure.frequentist.curves import CurveEstimate
from howsure.inference.engines import infer
from howsure.models.base import Joint
from howsure.models.binomial import BetaBinomial
from howsure.models.curves import MeanCurves
from howsure.results.outcomes import share_quantity
from howsure.results.result import Result
from howsure.results.run_figures import run_figure
from howsure.results.seed_study import SeedOptions
from howsure.results.text.curve import describe_curves

MOST_POINTS, MOST_MEANS = 1000, 20_000
_QUESTION = Question(
    "curve", ("model", "task", "seed", "run", "step", "item", "attempt", "cluster", "truth")
)


@refusing_once
def curve(
    data: Any,
    *,
    score: Any = None,
    step: Any = None,
    config: Any = None,
    seed: Any = None,
    task: Any = None,
    target: float | None = None,
    points: int = 60,
    shared_runs: bool | None = None,
    reference: Any = None,
    anchors: Any = None,
    better: Better | None = None,
    percent: bool | None = None,
    bounds: Bounds | None = None,
    resolution: float | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    rng: Rng = 0,
) -> Result:
    """Each config's mean learning curve, with a band that holds the whole curve.

    The run is the unit, never the step. Runs may be logged at different steps. One that stops
    early keeps its last score, and one that diverges is counted and left out.

    Parameters
    ----------
    data : data frame or path
        A row for each step of each run, or a folder with a file for each run.
    score, step : column, optional
        The scores, and the step of training at which each was logged.
    config : column or list of columns, optional
        What is compared. Leave out for one config.
    seed : column, optional
        What tells a config's runs apart.
    task : column, optional
        With several tasks, the curve is that of the interquartile mean of `suite`.
    target : float, optional
        A score to reach, for `steps_to_target`.
    points : int, default 60
        The most steps at which the curve is given. The other figures use every step.
    shared_runs : bool, optional
        With tasks, whether one seed label is one run on all of them, as by default.
    reference : table or dict, optional
        With tasks, two scores for each, which become 0 and 1, as in `suite`.
    anchors : two columns, optional
        Those two in a table of `reference`.
    better : {"higher", "lower"}, optional
        Higher by default. It must be stated for a score that is named like a loss.
    percent : bool, optional
        Whether scores run from 0 to 100.
    bounds : (float, float), optional
        The score's range. By default it follows from the score's name and values.
    resolution : float, optional
        The step to which scores were rounded. By default, their last digit.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with runs that their tracker marks as unfinished.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred.
    level : float, default 0.95
        The level of the intervals and of the band.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With `mean` for each (config, step), whose "simultaneous" interval is the band, and for
        each config `final` and `area`; with a target, also `steps_to_target` and `reach_rate`.
        Its `compare(a, b)` is of the final scores, and adds their `gap` at each step.

    Examples
    --------
    >>> import howsure as hs
    >>> history = {
    ...     "seed": [0, 0, 0, 1, 1, 1, 2, 2, 2],
    ...     "step": [100, 200, 300] * 3,
    ...     "acc": [0.52, 0.71, 0.80, 0.49, 0.74, 0.82, 0.55, 0.70, 0.81],
    ... }
    >>> round(hs.curve(history).confidence("final").estimate, 2)
    0.81
    """
    level, generator = check_level(level), check_rng(rng)
    check_choice("shared_runs", shared_runs, (None, True, False))
    target = None if target is None else check_number("target", target)
    if (points := check_count("points", points, minimum=2)) > MOST_POINTS:
        raise InputError(f"points={points:,} is past the limit of {MOST_POINTS:,}.")
    roles = {"config": config, "seed": seed, "step": step, "task": task}
    shared = {"where": where, "missing": missing, "ignore": ignore}
    found = observe(data, _QUESTION, roles, score=score, bounds=bounds, percent=percent, **shared)
    name, better = label_text(found.scale.name), resolve_better(better, found.scale)
    curves, axis = RunCurves.of(found), found.labels["step"].name
    del found
    runs, notes = curves.runs, list(curves.runs.notes)
    rounding = resolve_resolution(
        np.concatenate([x[:: len(x) // 500 + 1] for x in curves.scores]), resolution
    )
    if "model" not in runs.labels:
        only = Factor("config", np.zeros(len(runs), np.intp), (name,))
        runs = replace(runs, labels={**runs.labels, "model": only})
    if reference is None:
        check_unused("without reference=", anchors=anchors)
    elif (tasks := runs.labels.get("task")) is None:
        raise InputError("reference= needs task=.")
    else:
        keys = names_of(task) or [tasks.name]
        common = reference_scores(reference, anchors, tasks, keys, better, notes)
        scaled = list(map(common.normalised, curves.scores, tasks.codes))
        curves, runs = replace(curves, scores=scaled), replace(runs, scale=Scale())
        better, rounding = "higher", common.rounding(rounding)
        name = f"normalised {name}"
    curves = replace(curves, runs=runs)
    options = SeedOptions(better=better, level=level, engine="auto", resolution=rounding)

    members, spans = _members(curves, notes)
    grid = curves.grid(points)
    if len(grid) * len(members) > MOST_MEANS:
        raise InputError(
            f"configs × steps is past the limit of {MOST_MEANS:,}. Give fewer points=."
        )
    end_of_input()
    finished = np.flatnonzero(~curves.diverged)
    finals = replace(runs.take(finished), values=np.array([curves.scores[i][-1] for i in finished]))
    first, sample, final = run_figure("final", finals, None, options, shared_runs, notes, generator)
    configs, parts, quantities = final.labels, [first], [final]

    start, end = max(x for x, _ in spans.values()), min(x for _, x in spans.values())
    figures = {}
    if start < end:
        areas = np.array([curves.area(i, start, end) for i in finished.tolist()])
        figures["area"] = replace(finals, values=areas), options
    horizon = max(x for _, x in spans.values())
    if target is not None:
        needed = curves.steps_to(target, better)
        capped = replace(
            runs, values=np.minimum(needed, horizon), scale=Scale(bounds=(min(grid[0], 0), horizon))
        )
        spacing = float(
            np.median(
                [np.median(np.diff(curves.steps[i])) for i in finished if len(curves.steps[i]) > 1]
            )
        )
        figures["steps_to_target"] = capped, replace(options, better="lower", resolution=spacing)
    for figure, (values, settings) in figures.items():
        part, drawn, quantity = run_figure(
            figure, values, configs, settings, shared_runs, [], generator
        )
        sample = sample.beside(drawn, generator)
        own_way: Better | None = "lower" if figure == "steps_to_target" else None
        quantities.append(replace(quantity, posterior=sample[figure], better=own_way))
        parts.append(part)
    counts = np.array(
        [
            np.bincount(runs.labels["model"].codes)[runs.labels["model"].levels.index(x)]
            for x in configs
        ]
    )
    if target is not None:
        reached = np.bincount(runs.labels["model"].codes, needed <= horizon)
        reached = reached[[runs.labels["model"].levels.index(x) for x in configs]]
        rate = BetaBinomial(
            reached,
            counts * 1.0,
            name="reach_rate",
            labels=configs,
            dim="config",
            outcome="reached",
        )
        sample = sample.beside(infer(rate, "auto", generator), generator)
        quantities.append(share_quantity(rate, sample, level, "higher"))
        parts.append(rate)

    estimates = [
        _estimate(curves, members[x], grid, spans[x], shared_runs, rounding) for x in configs
    ]
    labels = [
        (x, _plain(at)) for x, one in zip(configs, estimates, strict=True) for at in one.steps
    ]
    model = replace(MeanCurves.of(estimates, labels, runs.scale.bounds), draws=len(final.draws))
    sample = sample.beside(infer(model, "auto", generator), generator)
    quantities.insert(0, _mean(model, sample["mean"], estimates, level))
    if len(configs) > 1:
        quantities.append(Comparisons(final, level).ranks(better))
    diverged = {
        x: (int(n - len(members[x])), int(n))
        for x, n in zip(configs, counts, strict=True)
        if n > len(members[x])
    }
    about: dict[str, Any] = {
        "score": name,
        "step": axis,
        "compared": "final",
        "target": target,
        "area": (start, end),
        "horizon": horizon,
    }
    about |= {"collapses": diverged, "tasks": runs.count("task")}
    facts: dict[str, Any] = {"better": better, "scale": runs.scale, "about": about}
    result = Result.of(
        "curve", Joint((*parts, model)), sample, quantities, level, generator, notes, **facts
    )
    return result.described(describe_curves, counts // runs.count("task"))


def _members(
    curves: RunCurves, notes: list[str]
) -> tuple[dict[Label, np.ndarray], dict[Label, Bounds]]:
    """Each config's runs that did not diverge, and the steps that its curve spans."""
    config, members, spans, stopped = curves.runs.labels["model"], {}, {}, 0
    for code, label in enumerate(config.levels):
        members[label] = own = np.flatnonzero((config.codes == code) & ~curves.diverged)
        if len(own) < 2:
            raise InputError(
                f"{label!r} has {counted(len(own), 'finished run')}. A band needs at least 2, as a "
                "run's steps are not separate results. Add runs, or leave it out with where=."
            )
        spans[label] = start, end = curves.span(own)
        if start >= end:
            raise InputError(f"The runs of {label!r} have no stretch of steps in common.")
        stopped += sum(curves.steps[i][-1] < end - 0.05 * (end - start) for i in own)
    if stopped:
        notes.append(
            f"{counted(stopped, 'run')} stopped early, and kept the last score from there on."
        )
    return members, spans


def _estimate(
    curves: RunCurves,
    own: np.ndarray,
    grid: Floats,
    span: Bounds,
    shared_runs: bool | None,
    rounding: float,
) -> CurveEstimate:
    steps = np.unique(np.r_[span, grid[(grid > span[0]) & (grid < span[1])]])
    scores = curves.at(own, steps)
    if curves.runs.count("task") == 1:
        return CurveEstimate.of_runs(steps, scores, rounding)
    runs, order = task_runs_of(curves.runs.take(own), scores[:, -1], shared_runs)
    return CurveEstimate.of_tasks(steps, runs, scores[order], rounding)


def _mean(
    model: MeanCurves, posterior: Any, estimates: list[CurveEstimate], level: float
) -> Quantity:
    """The band holds one config's whole curve."""
    confidence = [one.intervals(level, model.bounds) for one in estimates]
    each = np.split(posterior.flat, np.cumsum([len(one.steps) for one in estimates])[:-1], axis=1)
    return Quantity(
        "mean",
        posterior,
        model.labels,
        "config_step",
        {method: [x for one in confidence for x in one[method]] for method in confidence[0]},
        simultaneous=[x for draws in each for x in whole_curve(draws, level, model.bounds)],
        bounds=model.bounds,
    )


def _plain(step: float) -> float:
    return int(step) if step % 1 == 0 else float(step)
