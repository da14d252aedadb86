"""What is the mean of these scores?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import (
    check_choice,
    check_count,
    check_level,
    check_missing,
    check_rng,
    check_unused,
)
from howsure.core.errors import InputError
from howsure.core.interval import Interval, by_method
from howsure.core.notes import Caution
from howsure.core.refusals import refusing_once
from howsure.core.scale import Scale, resolve_bounds, resolve_resolution
from howsure.core.types import UNBOUNDED, Bounds, Engine, Missing, Rng, Weight
from howsure.data.items import OF_ITEMS, Items, read_items
from howsure.data.observations import Question
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.items import mean_of_items, reported_mean
from howsure.frequentist.means import summary_estimate
from howsure.frequentist.serial import Spectrum, without_trend
from howsure.frequentist.skew import SAME_WIDTH, mean_interval, skewness
from howsure.inference.engines import infer
from howsure.models.base import Model
from howsure.models.beta_priors import UNIFORM
from howsure.models.means.outcomes import as_outcomes, outcomes_model
from howsure.models.means.shape import Series, UnitMeans
from howsure.models.means.student import StudentMeans
from howsure.models.means.units import Units
from howsure.results.outcomes import outcome_part, outcome_quantities
from howsure.results.priors import normal_prior
from howsure.results.result import Result
from howsure.results.slices import Part, Slicing, with_slices
from howsure.results.text.mean import describe_mean

type NormalPrior = tuple[float, float] | None


@refusing_once
def mean(
    values: Any = None,
    *,
    estimate: float | None = None,
    se: float | None = None,
    sd: float | None = None,
    n: int | None = None,
    score: Any = None,
    item: Any = None,
    cluster: Any = None,
    by: Any = None,
    weight: Weight = "item",
    serial: bool = False,
    prior: Any = None,
    percent: bool | None = None,
    bounds: Bounds | None = None,
    resolution: float | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """Intervals for a mean, from values or from an estimate with its standard error.

    The posterior is the Bayesian bootstrap's, with a little prior mass on values that were not
    seen, beside the t interval. Where the values are skewed or lie on a bound, both reach further
    on the side of the long tail. Summary figures, a series or a `prior` get Student's t. The
    values count as a random sample. Related values and correlated series count for less, by as
    much as the data shows them to agree. Zeros and ones get the intervals of `accuracy`.

    Parameters
    ----------
    values : array-like, data frame or path, optional
        The values, or a table of them. Leave out to give summary figures.
    estimate : float, optional
        A mean that is already worked out, with `se`, or with `sd` and `n`.
    se : float, optional
        The standard error of `estimate`. Without `n` it is taken as known.
    sd : float, optional
        The standard deviation of single values.
    n : int, optional
        The number of values behind `estimate`.
    score : column, optional
        The column of values in a table.
    item : column, list of columns or array-like, optional
        Item ids. Values with one id are attempts at one item, and are averaged.
    cluster : column, array-like, function or pattern, optional
        Groups related items. A function or a regular expression is applied to each item id.
    by : column, list of columns or array-like, optional
        Slices of the items, such as their task or a field of a log. Several columns are crossed.
    weight : {"item", "cluster"}, default "item"
        Whether items or clusters count equally in the mean.
    serial : bool, default False
        Whether the values are a series, in order, whose neighbours may be correlated.
    prior : (mean, sd), optional
        A Normal prior on the mean, in the data's units. By default it is flat.
    percent : bool, optional
        Whether the values run from 0 to 100.
    bounds : (float, float), optional
        The values' range. By default it is 0 to 1 where all lie within that, and have a share's
        name or none.
    resolution : float, optional
        The step to which the values were rounded. By default, their last digit.
    where : dict, optional
        Keeps the rows of a table that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with empty values.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "exact", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With the quantity `mean`. `by` adds `slice` and `shrunk_slice`.

    Examples
    --------
    >>> import howsure as hs
    >>> interval = hs.mean(estimate=2, se=1).credible()
    >>> round(interval.lower, 2), round(interval.upper, 2)
    (0.04, 3.96)
    >>> hs.mean([41.2, 39.8, 40.5, 42.1, 40.9]).probability(above=40) > 0.9
    True
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_choice("serial", serial, (True, False))
    check_missing(missing)
    belief, slicing, owner = normal_prior(prior), None, None
    if values is None:
        check_unused("without values", score=score, item=item, cluster=cluster, where=where)
        check_unused("without values", ignore=ignore, resolution=resolution, serial=serial or None)
        check_unused("without values", by=by)
        check_choice("weight", weight, ("item",))
        found, limits = summary_estimate(None, estimate, se, sd, n), UNBOUNDED
        if bounds is not None or check_choice("percent", percent, (None, True, False)):
            limits = resolve_bounds(np.array([found.value]), None, bounds, percent)
        scale = Scale(percent=bool(percent), bounds=limits)
        basis = f"From a standard error of {found.se:.3g}, which is taken as known."
        if n is not None:
            found = replace(found, df=check_count("n", n, minimum=2) - 1)
            basis = f"From the summary of {n:,.0f} values, which are treated as a random sample."
        design = _of_summary(found, basis, limits, belief, level)
    else:
        check_unused("together with values", estimate=estimate, se=se, sd=sd, n=n)
        if serial:
            check_unused("with serial=True", cluster=cluster, by=by)
        items = read_items(
            "values",
            values,
            Question("item", (*OF_ITEMS.uses, "step")) if serial else OF_ITEMS,
            score=score,
            item=item,
            cluster=cluster,
            by=by,
            weight=weight,
            where=where,
            missing=missing,
            ignore=ignore,
            bounds=bounds,
            percent=percent,
        )
        notes += items.notes
        owner = items.model or None
        scale, step = items.scale, resolve_resolution(items.raw, resolution)
        if items.summaries is not None:
            found = reported_mean(items, step)
            design = _of_summary(found, f"From {items.extent()}.", scale.bounds, belief, level)
        elif serial:
            design = _of_series(items, step, belief, level, notes)
        elif outcomes := as_outcomes(items, scale.bounds):
            design = _of_outcomes(outcomes, weight, belief)
        else:
            design = _of_values(items, weight, step, belief, level, notes)
        if items.by is not None:
            slicing = Slicing.of_items([items], [items.by], partial(_part, weight, step))

    model, limits, informative = design.model, scale.bounds, belief is not None
    sample = infer(model, engine, generator)
    if design.intervals:
        confidence = by_method(*(interval.within(limits) for interval in design.intervals))
        options: Any = {"confidence": confidence, "bounds": limits, "uses_median": informative}
        quantities = [Quantity("mean", sample["mean"], **options)]
        if bounds is None and not scale.percent:
            notes += _cut_off(design.intervals[0], limits)
    else:
        quantities = outcome_quantities(model, sample, "mean", level, limits, informative)
    about = {"estimate": design.estimate, "model": owner}
    result = Result.of(
        "mean", model, sample, quantities, level, generator, notes, scale=scale, about=about
    )
    result.with_prior_checked().described(describe_mean, model, design.basis)
    return with_slices(result, slicing) if slicing else result


@dataclass(frozen=True)
class _Design:
    """A model, a sentence on its data, and but for outcomes the t estimate and its intervals."""

    model: Model
    basis: str
    estimate: Estimate | None = None
    intervals: Sequence[Interval] = ()


def _part(weight: str, step: float, items: Items) -> Part:
    """One slice, as if it were all the data. A prior is for the whole."""
    bounds = items.scale.bounds
    if outcomes := as_outcomes(items, bounds):
        return outcome_part(_of_outcomes(outcomes, weight, None).model, "mean", bounds)

    def design(level: float) -> _Design:
        if items.summaries is not None:
            return _of_summary(reported_mean(items, step), "", bounds, None, level)
        return _of_values(items, weight, step, None, level, [])

    return Part(design(0.95).model, "mean", lambda level: design(level).intervals)


def _of_summary(
    estimate: Estimate, basis: str, bounds: Bounds, prior: NormalPrior, level: float
) -> _Design:
    interval = estimate.interval(level, "t" if np.isfinite(estimate.df) else "z")
    return _Design(
        StudentMeans.of("mean", estimate, bounds, prior=prior), basis, estimate, [interval]
    )


def _of_series(
    items: Items, step: float, prior: NormalPrior, level: float, notes: list[str]
) -> _Design:
    values = items.values.copy()
    estimate = Spectrum.of(values, step).estimate
    effective_n = np.clip(values.var(ddof=1) / estimate.se**2, 1, len(values))
    if np.ptp(values) > 0 and (effective_n < 3 or without_trend(values).var() < values.var() / 2):
        notes.append(
            Caution(
                "The series does not show where it settles. If it is still drifting, it "
                "has no one mean, and these intervals do not hold."
            )
        )
    series = Series(values, estimate.se)
    model = StudentMeans.of("mean", estimate, items.scale.bounds, prior=prior, sample=series)
    basis = f"From a series of {len(values):,} values, as good as {effective_n:,.0f} independent."
    return _Design(model, basis, estimate, [estimate.interval(level, "serial-t")])


def _of_outcomes(outcomes: Items, weight: str, prior: NormalPrior) -> _Design:
    """Scores that all lie on their bounds. A prior's mean and sd become those of a Beta."""
    low, high = bounds = outcomes.scale.bounds
    shapes = UNIFORM
    if prior is not None:
        share, sd = (prior[0] - low) / (high - low), prior[1] / (high - low)
        if (size := share * (1 - share) / sd**2 - 1) <= 0:
            raise InputError(
                f"The values are all {low:g} or {high:g}, and no prior between those has mean "
                f"{prior[0]:g} and sd {prior[1]:g}. Narrow it, leave it out, or give the values' "
                "true range as bounds=."
            )
        shapes = share * size, (1 - share) * size
    basis = (
        f"From {outcomes.extent(weight)}, which are all {low:g} or {high:g}, so the intervals are "
        "those of a proportion."
    )
    return _Design(outcomes_model(outcomes, weight, shapes, "mean", bounds), basis)


def _of_values(
    items: Items, weight: str, step: float, prior: NormalPrior, level: float, notes: list[str]
) -> _Design:
    estimate, bounds = mean_of_items(items, items.values, weight, step), items.scale.bounds
    units = Units.of([items], weight, bounds, step)
    sample = units.sample("cluster" if items.grouped else "item", float(items.values.var()))
    model: Model
    if prior is None:
        model = units.model("mean", sample=sample)
    else:
        model = StudentMeans.of("mean", estimate, bounds, prior=prior, sample=sample)

    plain = estimate.interval(level, "t" if items.simple else "cluster-robust")
    skewed = mean_interval(estimate, sample.values, bounds, level)
    if abs(skewed.width / plain.width - 1) < SAME_WIDTH:
        return _Design(model, items.basis(weight), estimate, [plain])
    notes += _very_skewed(sample)
    return _Design(model, items.basis(weight), estimate, [skewed, plain])


def _very_skewed(sample: UnitMeans) -> list[str]:
    """Cochran's rule, for a skewness that normal values would seldom show."""
    n, units = len(sample.values), f"{sample.unit}s"
    if n < 3 or np.ptp(sample.values) == 0:
        return []
    skew, standard_error = skewness(sample.values, n)
    if n >= 25 * skew**2 or abs(skew) <= 2.55 * standard_error:
        return []
    return [
        f"The {units} are very skewed for only {n:,} of them, so the mean may be "
        f"{'higher' if skew > 0 else 'lower'} than even these intervals allow. "
        f"More {units} would settle it."
    ]


def _cut_off(interval: Interval, bounds: Bounds) -> list[str]:
    """A note where a range that was only inferred shortens the intervals."""
    passed = [end for end in bounds if interval.lower < end < interval.upper]
    return [
        f"The intervals stop at {end:g}, which is taken as a limit of the score. If it is none, "
        "give the true range as bounds=."
        for end in passed
    ]
