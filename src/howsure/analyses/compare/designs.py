"""Choosing the model of a comparison from what the two sides hold."""

from dataclasses import replace
from typing import Any

import numpy as np

from howsure.analyses.accuracy.fits import CountedAccuracy
from howsure.models.beta_priors import beta_prior
from howsure.analyses.compare.fits import (
    PAIRED_PRIOR,
    Comparison,
    IndependentOutcomes,
    IndependentResults,
    MeanDifference,
    PairedOutcomes,
)
from howsure.analyses.mean.fits import EstimatedMean, MeanOfValues, cluster_variances
from howsure.analyses.normal_means import NormalMeans, normal_prior
from howsure.analyses.reported import reported_mean
from howsure.core.checks import check_numbers, check_positive
from howsure.core.errors import InputError
from howsure.core.scale import is_binary
from howsure.core.types import UNBOUNDED, UNIT, Floats
from howsure.data.items import Items
from howsure.frequentist.clustered import jackknife
from howsure.frequentist.estimate import Estimate, rounding_error
from howsure.frequentist.proportions import difference_of_intervals
from howsure.results.result import Result


def paired_on(a: Items, b: Items, weight: str, prior: Any, reach: float, step: float) -> Comparison:
    """Scores on the same items, whose difference is at most `reach` and is rounded to `step`."""
    basis = f"paired on {replace(a, attempts=np.ones(1)).extent(weight)}"
    if is_binary(a.values) and is_binary(b.values) and a.simple:
        form = "four Dirichlet counts: only a right, only b, both, neither"
        shapes = PAIRED_PRIOR if prior is None else check_numbers("prior", prior, 4, form)
        neither, only_b, only_a, both = np.bincount(
            (2 * a.values + b.values).astype(int), minlength=4
        )
        counts = int(only_a), int(only_b), int(both), int(neither)
        return PairedOutcomes(basis, counts, tuple(check_positive("prior", s) for s in shapes))
    binary = a.binary and b.binary
    estimate = _mean_of(a, a.values - b.values, weight, step, binary)
    model = NormalMeans("difference", (estimate,), (-reach, reach), normal_prior(prior))
    method = "cluster-robust" if a.grouped else "paired-t"
    return MeanDifference(
        basis,
        model,
        method,
        binary,
        (len(a),),
        (_checkable(a, a.values - b.values, weight, model, binary),),
    )


def independent(
    a: Items, b: Items, weight: str, prior: Any, reach: float, step: float
) -> Comparison:
    """Scores on different items."""
    basis = f"independent samples of {a.extent(weight)} and {b.extent(weight)}"
    grouped, binary = a.grouped or b.grouped, a.binary and b.binary
    reported = a.summaries is not None or b.summaries is not None
    if is_binary(a.values) and is_binary(b.values) and a.simple and b.simple and not reported:
        belief = beta_prior(prior, None, [])
        first, second = (CountedAccuracy(int(s.values.sum()), len(s), prior=belief) for s in (a, b))
        return IndependentOutcomes(basis, first, second)
    estimates = tuple(_mean_of(side, side.values, weight, step, binary) for side in (a, b))
    model = NormalMeans("difference", estimates, (-reach, reach), normal_prior(prior))
    method = "cluster-robust" if grouped else "welch"
    means = tuple(
        _checkable(side, side.values, weight, NormalMeans("mean", (one,), UNBOUNDED), binary)
        for side, one in zip((a, b), estimates, strict=True)
    )
    return MeanDifference(basis, model, method, binary, (len(a), len(b)), means)


def of_results(a: Result, b: Result, level: float, notes: list[str]) -> Comparison:
    """The main quantities of two Results."""
    first, second = a.quantity(), b.quantity()
    if len(first) > 1 or len(second) > 1:
        raise InputError("A Result with several labels compares them itself: result.compare(a, b).")
    if first.name != second.name:
        raise InputError(
            f"a estimates {first.name!r} and b {second.name!r}. Compare like with like."
        )
    for signed, plain in ((a, b), (b, a)):
        if signed.scale.percent and plain.quantity().bounds == UNIT:
            raise InputError("One Result is in percent and the other from 0 to 1. Use one unit.")
    basis = "as independent results"
    notes.append("If both used the same items, pair their per-item scores for a sharper answer.")
    if isinstance(a.fit, CountedAccuracy) and isinstance(b.fit, CountedAccuracy):
        return IndependentOutcomes(basis, a.fit, b.fit)

    interval = None
    if (one := a.fit.estimate()) and (other := b.fit.estimate()):
        interval = (one - other).interval(level, "welch", test=True)
    elif a.level == b.level == level and first.recommended[0] and second.recommended[0]:
        interval = difference_of_intervals(a.confidence(), b.confidence())
    return IndependentResults(basis, first, second, interval, a.diagnostics.weakest(b.diagnostics))


def _checkable(
    items: Items, values: Floats, weight: str, model: NormalMeans, binary: bool
) -> EstimatedMean:
    """One sample's Fit, for `check`. Right and wrong answers have no shape to check."""
    if binary or items.summaries is not None:
        return EstimatedMean(model, "t", "")
    if not items.grouped:
        return MeanOfValues(model, "t", "", values, np.ones(len(values)))
    clusters = items.clusters(weight, values)
    variances = cluster_variances(clusters, float(values.var()))
    return MeanOfValues(model, "cluster-robust", "", clusters.means, variances)


def _mean_of(items: Items, values: Floats, weight: str, step: float, binary: bool) -> Estimate:
    """The mean of per-item values, with an error that allows for clusters."""
    if items.summaries is not None:
        return reported_mean(items, step)
    if len(items) < 2:
        raise InputError("One item cannot show how much scores vary. An interval needs at least 2.")
    if items.simple and not binary:
        return Estimate.of_mean(values, step)
    clusters = items.clusters(weight, values)
    if not binary:
        return jackknife(clusters, rounding_error(values, step))
    # As in Bonett-Price, allow for two more disagreements, each the smallest that was seen.
    # Otherwise systems that seldom disagree get an interval that is far too narrow.
    departures = clusters.weights * np.abs(clusters.means - round(clusters.mean))
    seen = departures[departures > 1e-12]
    smallest = seen.min() if len(seen) else clusters.weights.mean()
    estimate = jackknife(clusters)
    return replace(estimate, se=float(np.sqrt(estimate.se**2 + 2 * smallest**2)))
