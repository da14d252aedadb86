"""The slices of a result: each one's own value, its pooled value, and which stand out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from howsure.comparisons.quantity import Quantity
from howsure.core.errors import InputError, counted, listing
from howsure.core.groups import Factor, label_text, rows_by_level
from howsure.core.interval import SIMULTANEOUS, Interval, by_methods
from howsure.core.scale import sign_of
from howsure.core.types import Bounds, Floats, Label
from howsure.data.items import Items
from howsure.frequentist.estimate import Estimate
from howsure.inference.engines import infer
from howsure.models.base import Joint, Model
from howsure.models.closed_forms.posterior import Draws, Posterior, equal_tails
from howsure.models.means.student import StudentMeans
from howsure.models.pooling import PartialPooling
from howsure.models.slices import Slices, posterior_of
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import name_list
from howsure.results.text.slices import add_slices

MOST_SLICES = 2000
# Draws place a tail of this share well. Further out, it is taken as exponential.
_SEEN_TAIL = 0.01
# Past so many items, a slice's own spread is trusted more and more.
_SMALL = 100
_ONE_SD = 0.6827


@dataclass(frozen=True)
class Part:
    """One slice's model and its variable, and its confidence intervals at any level, best first."""

    model: Model
    variable: str
    intervals: Callable[[float], Sequence[Interval]]


@dataclass(frozen=True)
class Slicing:
    """How an analysis answers for the slice at each position of `labels`.

    `part` raises `InputError` for a slice too small to show its own spread. `value` is then its
    plain value, and raises too if it has none.
    """

    name: str
    labels: tuple[Label, ...]
    sizes: Floats
    part: Callable[[int], Part]
    value: Callable[[int], float]

    @classmethod
    def of_items(
        cls,
        sides: Sequence[Items],
        factors: Sequence[Factor],
        part: Callable[..., Part],
    ) -> "Slicing":
        """For one system or the difference of two. `part` takes each one's items of a slice."""
        first = factors[0]
        rows = [_rows_by_label(factor) for factor in factors]

        def items(i: int) -> list[Items]:
            text = label_text(first.levels[i])
            if not all(text in own for own in rows):
                raise InputError("Only one side has this slice.")
            found = zip(sides, factors, rows, strict=True)
            return [_taken(side, factor, own[text]) for side, factor, own in found]

        def value(i: int) -> float:
            own, *other = (float(side.values.mean()) for side in items(i))
            return own - sum(other)

        reported = sides[0].summaries.n if sides[0].summaries else None
        sizes = np.bincount(first.codes, reported).astype(float)
        return cls(first.name, first.levels, sizes, lambda i: part(*items(i)), value)


@dataclass(frozen=True, eq=False)
class _Slice:
    label: Label
    size: float
    part: Part
    posterior: Posterior
    # The two kinds of interval, at the level that allows for the number of slices.
    credible: Interval
    confidence: Interval

    @property
    def widest(self) -> Interval:
        """Only what both kinds leave out counts, as neither's far tail is sure in a small slice."""
        ends = (
            min(self.credible.lower, self.confidence.lower),
            max(self.credible.upper, self.confidence.upper),
        )
        return replace(self.confidence, lower=ends[0], upper=ends[1])


def with_slices[R: Answer](result: R, slicing: Slicing, whole: Quantity | None = None) -> R:
    """Add the quantities `slice` and `shrunk_slice`. `whole` is their like for all the items."""
    whole, level, rng = whole or result.quantity(), result.level, result.generator()
    if not 2 <= len(slicing.labels) <= MOST_SLICES:
        raise InputError(
            f"by= makes {counted(len(slicing.labels), 'slice')}, and needs from 2 to "
            f"{MOST_SLICES:,}. Put a number such as an age into bands first."
        )
    slices, notes = _fitted(slicing, whole, level, rng)
    if len(slices) < 2:
        raise InputError(f"Fewer than two slices of {slicing.name!r} have a value. {notes[0]}")
    sizes = np.array([one.size for one in slices])
    pooling = PartialPooling.of_groups(
        "shrunk_slice",
        "by",
        np.array([one.confidence.estimate for one in slices]),
        np.array([_sd(one.posterior) for one in slices]),
        sizes,
        _sd(whole.posterior),
        whole.bounds,
    )
    sign = sign_of(result.better)
    pooled = pooling.closed_form(rng)["shrunk_slice"].mean(axis=0)
    order = np.argsort(sign * pooled, kind="stable")
    slices = [slices[i] for i in order]
    labels = tuple(one.label for one in slices)

    parts = [one.part for one in slices]
    models, variables = zip(*((part.model, part.variable) for part in parts), strict=True)
    added = Slices(models, variables, labels, "by"), pooling.in_order(order, labels)
    main = result.quantity().posterior
    sample = infer(Joint(added), "auto", rng)
    sample = replace(sample, posteriors={"main": main}).beside(sample, rng)
    plain = [part.intervals(level)[0].within(whole.bounds) for part in parts]
    if len({one.method for one in plain}) > 1:
        plain = [replace(one, method="by slice") for one in plain]
    together = [replace(one.confidence, level=level, method=SIMULTANEOUS) for one in slices]
    shared = Quantity("", main, labels, "by", bounds=whole.bounds, percent=whole.percent)
    own = replace(
        shared,
        name="slice",
        posterior=sample["slice"],
        confidence=by_methods(plain, together),
        simultaneous=[replace(one.credible, level=level) for one in slices],
        uses_median=whole.uses_median,
    )
    shrunk = replace(shared, name="shrunk_slice", posterior=sample["shrunk_slice"])

    result.quantities = [*result.quantities, own, shrunk]
    result.model = result.model and Joint((result.model, *added))
    result.noting(*notes)
    about = {
        "by": slicing.name,
        "slice_sizes": sizes[order],
        "slice_sides": _sides(slices, whole, level),
    }
    result.about = {**result.about, **about}
    add_slices(result, whole.name == "difference")
    return result


def with_slices_of[R: Answer](result: R, source: Answer, is_reversed: bool) -> R:
    """Give a difference the slices that its source has of the same two, in either order."""
    quantities = [source.quantity(name) for name in ("slice", "shrunk_slice")]
    sides = source.about["slice_sides"] * (-1 if is_reversed else 1)
    result.quantities = [
        *result.quantities,
        *(map(_negated, quantities) if is_reversed else quantities),
    ]
    result.about = {**source.about, "slice_sides": sides}
    add_slices(result, True, is_reversed)
    return result


def _negated(quantity: Quantity) -> Quantity:
    def each(intervals: Sequence[Any]) -> list[Interval]:
        return [one.negated() for one in intervals]

    return replace(
        quantity,
        posterior=Draws(-quantity.posterior.values),
        confidence={method: each(own) for method, own in quantity.confidence.items()},
        simultaneous=each(quantity.simultaneous),
    )


def fallen_tasks(result: Answer, slicing: Slicing) -> list[str]:
    """A sentence that names the tasks on which a is worse than b, if there are any."""
    if not 2 <= len(slicing.labels) <= MOST_SLICES or result.contrast is None:
        return []
    whole, sign = result.quantity(), sign_of(result.better)
    slices, _ = _fitted(slicing, whole, result.level, result.generator())
    sides = _sides(slices, whole, result.level)
    fallen = [one for one, side in zip(slices, sides, strict=True) if side == -sign]
    fallen.sort(key=lambda one: sign * one.confidence.estimate)
    form = "+.1%" if whole.percent else "+.3g"
    names = [f"{label_text(one.label)} ({one.confidence.estimate:{form}})" for one in fallen]
    sentence = (
        f"{result.contrast.a} is worse on {len(names):,} of {len(slicing.labels):,} tasks "
        f"({level_text(result.level)} for all at once): {name_list(names or [''])}."
    )
    return [sentence] * bool(names)


def _fitted(
    slicing: Slicing, whole: Quantity, level: float, rng: np.random.Generator
) -> tuple[list[_Slice], list[str]]:
    """Each slice that has a value, in an order that the rows' own does not affect, and notes."""
    each = 1 - (1 - level) / len(slicing.labels)
    slices, borrowed, without = [], [], []
    for i, label in sorted(enumerate(slicing.labels), key=lambda pair: label_text(pair[1])):
        try:
            part = slicing.part(i)
        except InputError:
            try:
                part = _with_borrowed_spread(slicing, i, whole)
                borrowed.append(label)
            except InputError as error:
                without.append((label, error))
                continue
        posterior = posterior_of(part.model, part.variable, rng)
        ends = _far_tails(posterior, each, whole.bounds)
        credible = Interval(posterior.quantile(0.5)[0], *ends, each, "credible", SIMULTANEOUS)
        # Wilson's interval is far too short in a far tail.
        first, *others = part.intervals(each)
        confidence = next((one for one in others if one.method == "clopper-pearson"), first)
        adjusted = confidence.p_value and min(confidence.p_value * len(slicing.labels), 1)
        confidence = replace(confidence.within(whole.bounds), p_value=adjusted)
        slices.append(_Slice(label, slicing.sizes[i], part, posterior, credible, confidence))
    notes = []
    if without:
        names = listing([label for label, _ in without], 3)
        notes.append(f"No value for {counted(len(without), 'slice')} ({names}). {without[0][1]}")
    if borrowed:
        notes.append(
            f"The spread of all items stands in for that of {counted(len(borrowed), 'slice')} "
            f"too small to show any ({listing(borrowed, 3)})."
        )
    return _with_typical_spread(slices, whole.bounds), notes


def _with_typical_spread(slices: list[_Slice], bounds: Bounds) -> list[_Slice]:
    """Confidence intervals that take no small slice for steadier than the typical one.

    A few skewed scores that miss their tail have both a small spread and a mean that is off.
    Without this, 50 equal slices of exponential values had a false flag in 30% of studies.
    """
    if not slices:
        return []
    sizes, sds = np.array([(one.size, _sd(one.posterior)) for one in slices]).T
    typical = np.average(sds**2 * sizes, weights=sizes) / sizes * np.minimum(_SMALL / sizes, 1)
    margins = special.ndtri((1 + slices[0].confidence.level) / 2) * np.sqrt(typical)
    widened = []
    for one, margin in zip(slices, margins, strict=True):
        own = one.confidence
        lower, upper = min(own.lower, own.estimate - margin), max(own.upper, own.estimate + margin)
        confidence = replace(own, lower=lower, upper=upper).within(bounds)
        widened.append(replace(one, confidence=confidence))
    return widened


def _with_borrowed_spread(slicing: Slicing, i: int, whole: Quantity) -> Part:
    se = _sd(whole.posterior) * np.sqrt(slicing.sizes.sum() / slicing.sizes[i])
    # One unit's error is no mean's, so it keeps the heavy tails that scores may have.
    estimate = Estimate(slicing.value(i), se, min(slicing.sizes.sum() - 1, 4))
    model = StudentMeans.of("mean", estimate, whole.bounds)
    return Part(model, "mean", lambda level: [estimate.interval(level, "t")])


def _sides(slices: Sequence[_Slice], whole: Quantity, level: float) -> Floats:
    """-1 or 1 for a slice that is shown to lie below or above zero, or else the whole's value."""
    estimates, lower, upper = np.array(
        [(x.widest.estimate, x.widest.lower, x.widest.upper) for x in slices]
    ).T
    if whole.name == "difference":
        is_open = np.array([(one.confidence.p_value or 0) > 1 - level for one in slices])
        return np.where(is_open, 0.0, 1.0 * (lower > 0) - (upper < 0))
    # With a share w of the items, var(slice - whole) = (1 - 2 w) var(slice) + var(whole).
    shares = np.array([one.size for one in slices]) / sum(one.size for one in slices)
    gaps = estimates - whole.estimates(level)[0]
    own = np.where(gaps < 0, upper - estimates, estimates - lower)
    of_whole = np.ptp(_far_tails(whole.posterior, slices[0].credible.level, whole.bounds)) / 2
    margins = np.sqrt(np.maximum((1 - 2 * shares) * own**2 + of_whole**2, 0))
    return np.sign(gaps) * (np.abs(gaps) > np.maximum(margins, (1 - shares) * own))


def _far_tails(posterior: Posterior, level: float, bounds: Bounds) -> Bounds:
    """The equal-tailed interval, at a level that may be beyond the reach of the draws."""
    tail = (1 - level) / 2
    if not isinstance(posterior, Draws) or tail >= _SEEN_TAIL:
        lower, upper = equal_tails(posterior, level)[:, 0]
        return lower, upper
    draws = posterior.ordered[0]
    count, reach = round(_SEEN_TAIL * len(draws)), np.log(_SEEN_TAIL / tail)
    lower = draws[count] + reach * (draws[:count].mean() - draws[count])
    upper = draws[-count - 1] + reach * (draws[-count:].mean() - draws[-count - 1])
    return max(lower, bounds[0]), min(upper, bounds[1])


def _sd(posterior: Posterior) -> float:
    """From quantiles, as the posterior of two items has no variance."""
    return float(np.ptp(equal_tails(posterior, _ONE_SD))) / 2


def _rows_by_label(factor: Factor) -> dict[str, np.ndarray]:
    rows = rows_by_level(factor.codes)
    return dict(zip(map(label_text, factor.levels), rows, strict=True))


def _taken(items: Items, factor: Factor, rows: np.ndarray) -> Items:
    """Where the slices are the clusters, each is fixed, and its items are the sample."""
    is_cluster = items.cluster is not None and np.array_equal(items.cluster.codes, factor.codes)
    taken = items.take(rows)
    weights = None if taken.weights is None or np.ptp(taken.weights) == 0 else taken.weights
    return replace(taken, cluster=None if is_cluster else taken.cluster, weights=weights)
