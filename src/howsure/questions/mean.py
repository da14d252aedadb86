"""What is the mean of these scores?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.analyses.mean.fits import EstimatedMean, MeanOfSeries, MeanOfValues, cluster_variances
from howsure.analyses.mean.outcomes import mean_of_outcomes
from howsure.frequentist.serial import Spectrum, without_trend
from howsure.analyses.mean.skewed import allowing_for_skew
from howsure.analyses.normal_means import NormalMeans, normal_prior
from howsure.analyses.reported import reported_mean
from howsure.core.checks import check_choice, check_count, check_level, check_rng, check_unused
from howsure.core.errors import InputError
from howsure.core.refusals import refusing_once
from howsure.core.scale import Scale, resolve_bounds, resolve_resolution
from howsure.core.types import UNBOUNDED, UNIT, Bounds, Engine, Missing, Rng, Weight
from howsure.data.items import OF_ITEMS, Items, read_items
from howsure.data.observations import Question
from howsure.frequentist.clustered import jackknife
from howsure.frequentist.estimate import Estimate, rounding_error
from howsure.frequentist.means import summary_estimate
from howsure.results.fit import Fit
from howsure.results.result import Result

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

    The posterior is Student's t, kept within the score's range, beside the t interval. Where
    the values are skewed or crowd a bound, both reach further on the side of the long tail. The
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
    weight : {"item", "cluster"}, default "item"
        Whether items or clusters count equally in the mean.
    serial : bool, default False
        Whether the values are a series, in order, whose neighbours may be correlated.
    prior : (mean, sd), optional
        A Normal prior on the mean, in the data's units. By default it is flat.
    percent : bool, optional
        Whether the values run from 0 to 100.
    bounds : (float, float), optional
        The values' range. By default it is 0 to 1 where all lie within that.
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
        With the quantity `mean`.

    Examples
    --------
    >>> import howsure as hs
    >>> interval = hs.mean(estimate=2, se=1).credible()
    >>> round(interval.lower, 2), round(interval.upper, 2)
    (0.04, 3.96)
    >>> round(hs.mean([41.2, 39.8, 40.5, 42.1, 40.9]).probability(above=40), 2)
    0.96
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_choice("serial", serial, (True, False))
    check_choice("missing", missing, ("raise", "drop"))
    belief = normal_prior(prior)
    fit: Fit
    if values is None:
        check_unused("without values", score=score, item=item, cluster=cluster, where=where)
        check_unused("without values", ignore=ignore, resolution=resolution, serial=serial or None)
        check_choice("weight", weight, ("item",))
        found, limits = summary_estimate(None, estimate, se, sd, n), UNBOUNDED
        if bounds is not None or check_choice("percent", percent, (None, True, False)):
            limits = resolve_bounds(np.array([found.value]), None, bounds, percent)
        scale = Scale(percent=bool(percent), bounds=limits)
        method, extent = "z", f"From a standard error of {found.se:.3g}, which is taken as known."
        if n is not None:
            found = replace(found, df=check_count("n", n, minimum=2) - 1)
            method, extent = "t", f"From the summary of {n:,.0f} independent values."
        fit = EstimatedMean(NormalMeans("mean", (found,), limits, belief), method, extent)
    else:
        check_unused("together with values", estimate=estimate, se=se, sd=sd, n=n)
        if serial:
            check_unused("with serial=True", cluster=cluster)
        items = read_items(
            "values",
            values,
            Question("item", (*OF_ITEMS.uses, "step")) if serial else OF_ITEMS,
            score=score,
            item=item,
            cluster=cluster,
            weight=weight,
            where=where,
            missing=missing,
            ignore=ignore,
            bounds=bounds,
            percent=percent,
        )
        notes += items.notes
        scale, step = items.scale, resolve_resolution(items.raw, resolution)
        if items.summaries is not None:
            found = reported_mean(items, step)
            model = NormalMeans("mean", (found,), scale.bounds, belief)
            fit = EstimatedMean(
                model, "t" if np.isfinite(found.df) else "z", f"From {items.extent()}."
            )
        elif items.binary and scale.bounds == UNIT and not serial:
            fit = mean_of_outcomes(items, weight, belief)
        else:
            fit = _fit_values(items, weight, serial, step, scale.bounds, belief, notes)
    return Result.of(fit, level, engine, generator, notes, scale=scale)


def _fit_values(
    items: Items,
    weight: str,
    serial: bool,
    step: float,
    bounds: Bounds,
    prior: NormalPrior,
    notes: list[str],
) -> EstimatedMean:
    if len(items) < 2:
        raise InputError(
            "One value cannot show how much values vary. An interval needs at least 2."
        )

    def model(estimate: Estimate) -> NormalMeans:
        return NormalMeans("mean", (estimate,), bounds, prior)

    values, extent = items.values.copy(), items.extent(weight)
    if serial:
        spectrum = Spectrum.of(values, step)
        worth = np.clip(values.var(ddof=1) / spectrum.estimate.se**2, 1, len(values))
        if np.ptp(values) > 0 and (worth < 3 or without_trend(values).var() < values.var() / 2):
            notes.append(
                "The series does not show where it settles. If it is still drifting, it "
                "has no one mean, and these intervals do not hold."
            )
        extent = f"From a series of {len(values):,} values, as good as {worth:,.0f} independent."
        return MeanOfSeries(
            model(spectrum.estimate), "serial-t", extent, values, spectrum.variances
        )
    if not items.simple:
        clusters = items.clusters(weight)
        estimate = jackknife(clusters, rounding_error(values, step))
        variances = cluster_variances(clusters, float(values.var()))
        units = "clusters" if items.grouped else "items"
        extent = f"From {extent}. The {units} are treated as a random sample."
        fit = MeanOfValues(model(estimate), "cluster-robust", extent, clusters.means, variances)
        return allowing_for_skew(fit, clusters.means, notes)
    extent = f"From {extent}, which are treated as a random sample."
    fit = MeanOfValues(
        model(Estimate.of_mean(values, step)), "t", extent, values, np.ones(len(values))
    )
    return allowing_for_skew(fit, values, notes)
