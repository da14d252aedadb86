"""`sequential=True`: choosing a confidence sequence for the data, and adding it to a Result."""

from dataclasses import replace

import numpy as np

from howsure.core.errors import InputError
from howsure.core.interval import Interval
from howsure.core.scale import difference_bounds, is_binary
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
from howsure.frequentist.skew import skew_stretches
from howsure.models.binomial import BetaBinomial
from howsure.models.means.outcomes import clusters_in
from howsure.results.answer import Answer


def sequence_of_accuracy(result: Answer) -> Interval:
    """For one accuracy."""
    return _of_result(result).interval(result.level)


def sequence_of_results(a: Answer, b: Answer, level: float) -> Interval:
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
        return evidence(a, a.values - b.values, difference_bounds(bounds)).interval(
            level, test=True
        )
    first, second = (evidence(side, side.values, bounds) for side in (a, b))
    return independent_difference(first, second, level)


def with_sequence[R: Answer](result: R, interval: Interval) -> R:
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


def _of_result(result: Answer) -> Evidence:
    model = result.model
    if isinstance(model, BetaBinomial) and model.bounds == UNIT and not model.labels:
        return CountEvidence(model.correct[0] / model.n[0], model.n[0])
    if (clusters := clusters_in(model)) is not None and result.quantity().bounds == UNIT:
        return BettingEvidence.of(clusters.means, clusters.weights, UNIT)
    if (estimate := result.about.get("estimate")) is None or not np.isfinite(estimate.df):
        raise InputError(
            f"sequential=True needs accuracies or means of a known number of items, which this "
            f"result of {result.analysis} does not hold. Give the per-item scores."
        )
    return StudentEvidence.of(estimate, result.quantity().bounds)
