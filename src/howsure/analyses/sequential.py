"""`sequential=True`: choosing a confidence sequence for the data, and adding it to a Result."""

from dataclasses import replace

import numpy as np

from howsure.analyses.accuracy.fits import ClusteredAccuracy, CountedAccuracy
from howsure.analyses.skew import skew_stretches
from howsure.core.errors import InputError
from howsure.core.interval import Interval
from howsure.core.scale import is_binary
from howsure.core.types import UNIT, Bounds, Floats
from howsure.data.items import Items
from howsure.frequentist.clustered import jackknife
from howsure.frequentist.estimate import rounding_error
from howsure.frequentist.sequential import (
    SEQUENTIAL,
    BettingEvidence,
    CountEvidence,
    Evidence,
    StudentEvidence,
    independent_difference,
)
from howsure.results.result import Result


def sequence_of_accuracy(result: Result) -> Interval:
    """For one accuracy."""
    return _of_result(result).interval(result.level)


def sequence_of_results(a: Result, b: Result, level: float) -> Interval:
    """For the difference of two independent Results."""
    return independent_difference(_of_result(a), _of_result(b), level)


def sequence_of_items(
    a: Items, b: Items, paired: bool, weight: str, bounds: Bounds, step: float, level: float
) -> Interval:
    """For the difference of two systems' scores, which are aligned if `paired`."""
    if a.summaries is not None or b.summaries is not None:
        raise InputError("sequential=True needs each item's score, which a summary does not hold.")
    binary, span = a.binary and b.binary, float(np.ptp(np.concatenate([a.raw, b.raw])))
    bounds = UNIT if binary else bounds

    def evidence(items: Items, values: Floats, within: Bounds) -> Evidence:
        if binary and not paired and items.simple and is_binary(values):
            return CountEvidence(float(values.mean()), len(values))
        if binary and items.simple:
            return BettingEvidence.of(values, np.ones(len(values)), within)
        clusters = items.clusters(weight, values)
        if binary:
            return BettingEvidence.of(clusters.means, clusters.weights, within)
        estimate = jackknife(clusters, rounding_error(values, step))
        # Early on, scores that mostly tie show too little spread. Allow for one that does not tie.
        tied = (np.unique(values, return_counts=True)[1].max() - 1) / len(values)
        se = float(np.sqrt(estimate.se**2 + tied * (span / len(values)) ** 2))
        skew = skew_stretches(clusters.means, within)
        return StudentEvidence.of(replace(estimate, se=se), within, skew)

    if paired:
        reach = bounds[1] - bounds[0]
        return evidence(a, a.values - b.values, (-reach, reach)).interval(level, test=True)
    first, second = (evidence(side, side.values, bounds) for side in (a, b))
    return independent_difference(first, second, level)


def with_sequence(result: Result, interval: Interval) -> Result:
    """Make a confidence sequence the recommended interval, and the ground of any verdict."""
    main, *others = result.quantities
    main = replace(main, confidence={SEQUENTIAL: [interval], **main.confidence})
    holding = "interval and the verdict hold" if result.contrast else "interval holds"
    note = (
        f"The sequential {holding} however often you look and whenever you stop, if items come "
        "in random order. The credible intervals make no such promise."
    )
    contrast = result.contrast and replace(result.contrast, sequence=interval)
    notes = [*result.notes, note]
    return replace(result, quantities=[main, *others], contrast=contrast, notes=notes)


def _of_result(result: Result) -> Evidence:
    fit = result.fit
    if isinstance(fit, CountedAccuracy):
        return CountEvidence(fit.correct / fit.n, fit.n)
    if isinstance(fit, ClusteredAccuracy):
        return BettingEvidence.of(fit.clusters.means, fit.clusters.weights, UNIT)
    if (estimate := fit.estimate()) is None or not np.isfinite(estimate.df):
        raise InputError(
            f"sequential=True needs accuracies or means of a known number of items, which this "
            f"result of {fit.analysis} does not hold. Give the per-item scores."
        )
    return StudentEvidence.of(estimate, result.quantity().bounds)
