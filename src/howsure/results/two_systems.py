"""Choosing the model and the confidence interval of a comparison, from what its two sides hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from howsure.core.checks import check_numbers, check_positive
from howsure.core.errors import InputError
from howsure.core.interval import Interval
from howsure.core.scale import share_on_bounds
from howsure.core.types import Bounds, Floats
from howsure.data.items import Items
from howsure.data.pairing import Pair
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.items import mean_of_items, padded
from howsure.frequentist.proportions import (
    bonett_price,
    difference_of_intervals,
    newcombe,
    wilson_for_size,
)
from howsure.models.base import Model
from howsure.models.beta_priors import is_informative
from howsure.models.binomial import BetaBinomial
from howsure.models.difference import Difference, PairedMeans, Side
from howsure.models.means.outcomes import as_outcomes
from howsure.models.means.student import StudentMeans
from howsure.models.means.units import Units
from howsure.models.paired import PAIRED_PRIOR, PairedOutcomes, cells_of
from howsure.results.priors import beta_prior, normal_prior
from howsure.results.slices import Part, Slicing

# Scores that lie on their bounds less than this change no digit of an interval.
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Design:
    """A difference's model and counterpart. It is at most `reach`; `basis` names its data."""

    model: Model | None
    basis: str
    interval: Interval | None
    reach: float
    percent: bool
    informative: bool
    about: Mapping[str, Any] = field(default_factory=dict)


def paired_design(
    a: Items, b: Items, weight: str, prior: Any, bounds: Bounds, step: float, level: float
) -> Design:
    """Scores on the same items, which lie within `bounds` and are rounded to `step`."""
    basis = f"paired on {replace(a, attempts=np.ones(1)).extent(weight)}"
    reach, percent = bounds[1] - bounds[0], a.binary and b.binary
    if (first := _right(a, bounds)) is not None and (second := _right(b, bounds)) is not None:
        form = "four Dirichlet counts: only a right, only b, both, neither"
        given = PAIRED_PRIOR if prior is None else check_numbers("prior", prior, 4, form)
        shapes = tuple(check_positive("prior", shape) for shape in given)
        counts = np.bincount(cells := cells_of(first, second), minlength=4)
        interval = bonett_price(counts[0], counts[1], len(cells), level=level).rescaled((0, reach))
        outcomes = PairedOutcomes(counts, shapes, reach, cells)
        return Design(outcomes, basis, interval, reach, percent, max(shapes) > 1)

    gaps, belief = a.values - b.values, normal_prior(prior)
    estimate = _estimate(a, gaps, np.concatenate([a.raw, b.raw]), weight, bounds, step)
    units = Units.of([a, b], weight, bounds, step)
    sample = units.sample("cluster" if a.grouped else "item", float(gaps.var()))
    model: Model
    if belief is None:
        model = units.model("mean", PairedMeans, labels=("a", "b"), dim="system", sample=sample)
    else:
        model = StudentMeans.of(
            "difference", estimate, (-reach, reach), prior=belief, sample=sample
        )
    interval = estimate.interval(level, "cluster-robust" if a.grouped else "paired-t", test=True)
    about = {"estimate": estimate, "estimates": (estimate,), "items": (len(a),)}
    return Design(model, basis, interval, reach, percent, belief is not None, about)


def independent_design(
    a: Items, b: Items, weight: str, prior: Any, bounds: Bounds, step: float, level: float
) -> Design:
    """Scores on different items."""
    basis = f"independent samples of {a.extent(weight)} and {b.extent(weight)}"
    reach, percent = bounds[1] - bounds[0], a.binary and b.binary
    if (first := _right(a, bounds)) is not None and (second := _right(b, bounds)) is not None:
        shapes = beta_prior(prior, None, [])
        one, other = (
            BetaBinomial(
                np.full(1, right.sum(), float), np.full(1, len(right), float), shapes, bounds=bounds
            )
            for right in (first, second)
        )
        interval, informative = counts_interval(one, other, level), is_informative(shapes)
        return Design(Difference.of(one, other), basis, interval, reach, percent, informative)

    belief = normal_prior(prior)
    estimates = tuple(
        _estimate(side, side.values, side.raw, weight, bounds, step, bounds[0]) for side in (a, b)
    )
    estimate = estimates[0] - estimates[1]
    model: Model
    if belief is None:
        sides = zip((a, b), estimates, strict=True)
        model = Difference.of(*(_side(side, one, weight, bounds, step) for side, one in sides))
    else:
        model = StudentMeans.of("difference", estimate, (-reach, reach), prior=belief)
    method = "cluster-robust" if a.grouped or b.grouped else "welch"
    about = {"estimate": estimate, "estimates": estimates, "items": (len(a), len(b))}
    interval = estimate.interval(level, method, test=True)
    return Design(model, basis, interval, reach, percent, belief is not None, about)


def slicing_of(both: Pair, weight: str, bounds: Bounds, step: float) -> Slicing | None:
    """The difference in each slice, or without slices in each task. A prior is for the whole."""
    a, b = both.a, both.b
    first, second = (a.by, b.by) if a.by else (a.task, b.task)
    if both.paired:
        second = first
    if a.by and not second:
        raise InputError("Only a has the slices. For separate items, give paired=False.")
    if not (first and second):
        return None
    choose = paired_design if both.paired else independent_design

    def part(one: Items, other: Items) -> Part:
        design: Any = partial(choose, one, other, weight, None, bounds, step)
        return Part(design(0.95).model, "difference", lambda level: [design(level).interval])

    return Slicing.of_items([a, b], [first, second], part)


def counts_interval(a: BetaBinomial, b: BetaBinomial, level: float) -> Interval:
    """Newcombe's interval for two independent counts, or its like where they are not whole."""
    if a.is_whole and b.is_whole:
        counts = (int(count[0]) for count in (a.correct, a.n, b.correct, b.n))
        interval = newcombe(*counts, level=level)
    else:
        sides = (wilson_for_size(x.correct[0] / x.n[0], x.n[0], level, "wilson") for x in (a, b))
        interval = difference_of_intervals(*sides)
    return interval.rescaled((0, a.bounds[1] - a.bounds[0]))


def _right(items: Items, bounds: Bounds) -> np.ndarray | None:
    """Whether each item is right, where the items are independent and each is right or wrong."""
    outcomes = as_outcomes(items, bounds) if items.simple else None
    if outcomes is None or not np.isin(outcomes.values, (0, 1)).all():
        return None
    return outcomes.values.astype(np.intp)


def _estimate(
    items: Items,
    values: Floats,
    scores: Floats,
    weight: str,
    bounds: Bounds,
    step: float,
    origin: float = 0.0,
) -> Estimate:
    """The mean of per-item values, padded in so far as the `scores` behind them lie on bounds."""
    estimate, reach = mean_of_items(items, values, weight, step), bounds[1] - bounds[0]
    on_bounds = 0.0 if items.summaries is not None else float(share_on_bounds(scores, bounds))
    if on_bounds < _NEGLIGIBLE:
        return estimate
    return padded(estimate, items, (values - origin) / reach, weight, on_bounds * reach)


def _side(items: Items, estimate: Estimate, weight: str, bounds: Bounds, step: float) -> Side:
    if items.summaries is not None:
        return StudentMeans.of("mean", estimate, bounds)
    units = Units.of([items], weight, bounds, step)
    sample = units.sample("cluster" if items.grouped else "item", float(items.values.var()))
    return units.model("mean", sample=sample)
