"""A classifier's curves and thresholds."""

from dataclasses import replace
from typing import Any

import numpy as np

from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_choice, check_share
from howsure.core.errors import InputError, counted
from howsure.core.groups import label_text
from howsure.core.types import UNIT, Label
from howsure.data.score_bins import ScoreBins
from howsure.frequentist.operating import CURVES, assured
from howsure.inference.engines import infer
from howsure.models.binomial import BetaBinomial
from howsure.models.operating_curve import OperatingCurve
from howsure.results.answer import Answer
from howsure.results.derived.difference import Counterpart
from howsure.results.text.classifier import describe_operating_curve
from howsure.results.threshold import Threshold

_ENDS = np.array([0.001, 0.002, 0.005])
_POINTS = np.r_[_ENDS, np.arange(1, 100) / 100, 1 - _ENDS[::-1]].round(3)
# The posterior has at most twice this many bins.
_CUTS = 60


def curve(result: Any, kind: str, label: Label) -> Any:
    """One curve, at those of the points that at least one item lies on each side of."""
    axes = CURVES[check_choice("kind", kind, CURVES)]
    label, bins = _bins(result, label, of_errors=kind == "risk_coverage")
    count = axes.base(bins.positives, bins.negatives).sum()  # type: ignore[arg-type]
    points = _POINTS[np.minimum(_POINTS, 1 - _POINTS) * max(count, 2) > 0.999]
    model, rng = OperatingCurve(kind, *bins.coarsened(_CUTS), points), result.generator()
    sample, plain = infer(model, "auto", rng), axes.intervals(bins, points, result.level)
    quantity = Quantity(
        axes.y,
        sample[axes.y],
        tuple(points.tolist()),
        axes.x,
        {plain[0].method: plain},
        bounds=UNIT,
        percent=True,
    )
    # No draw falls on 0 or 1, so the band is made to hold the plain curve.
    band = [
        replace(one, lower=min(one.lower, seen.estimate), upper=max(one.upper, seen.estimate))
        for one, seen in zip(Comparisons(quantity, result.level).together(), plain, strict=True)
    ]
    quantities, about = [replace(quantity, simultaneous=band)], {"kind": kind, "label": label}
    found = result.of("operating_curve", model, sample, quantities, result.level, rng, about=about)
    return replace(found, dropped=result.dropped).described(describe_operating_curve)


def threshold(result: Answer, label: Label, precision: Any, recall: Any) -> Threshold:
    """The threshold that reaches one of the two, and gives up the least of the other."""
    if (precision is None) == (recall is None):
        raise InputError("Give one target, as precision= or as recall=.")
    name, target = ("recall", recall) if precision is None else ("precision", precision)
    target, (label, bins) = check_share(name, target), _bins(result, label, of_errors=False)
    reached = assured(bins, name, target, result.level)
    passing = np.flatnonzero((reached >= target) & (bins.positives > 0))
    if not len(passing):
        raise InputError(
            f"No threshold is shown to reach {name}={target:g}. With "
            f"{counted(int(bins.positives.sum()), 'item')} of {label_text(label)}, the most that "
            f"is assured is about {np.floor(1000 * reached.max()) / 1000:g}. Lower the target, "
            "or test on more items."
        )
    last = passing[-1 if name == "precision" else 0]
    hits, alarms = (counts[: last + 1].sum() for counts in (bins.positives, bins.negatives))
    sizes = np.array([hits + alarms, bins.positives.sum()], float)
    shares = BetaBinomial(np.full(2, float(hits)), sizes, labels=("precision", "recall"), dim="of")
    both = Quantity("share", infer(shares, "auto", result.generator())[shares.name], bounds=UNIT)
    pairs = zip(both.credible(result.level, "hpd"), hits / sizes, strict=True)
    intervals = [replace(one, estimate=plain) for one, plain in pairs]
    return Threshold(float(bins.thresholds[last]), label, name, target, *intervals)


def counterpart(result: Answer, quantity: Quantity, a: int, b: int) -> Counterpart:
    """A class's difference between the two classifiers has its own confidence interval."""
    if quantity is result.quantity():
        return Counterpart(f"accuracy paired on {counted(result.about['items'], 'item')}")
    half, name = len(quantity) // 2, f"{quantity.name}_difference"
    gaps = [one for one in result.quantities if one.name == name and abs(a - b) == half]
    if not gaps or (one := gaps[0].recommended[min(a, b)]) is None:
        return Counterpart(f"in {quantity.name}")
    return Counterpart(f"in {quantity.name}", {one.method: [one.negated() if a > b else one]})


def _bins(result: Answer, label: Label, of_errors: bool) -> tuple[Label, ScoreBins]:
    """The label in full, and its bins. A lone classifier of two classes stands for the second."""
    key, quantity = ("confidence_bins", "accuracy") if of_errors else ("class_bins", "auc")
    if not (bins := result.about[key]):
        needed = "probabilities or confidence=" if of_errors else "each class's probabilities"
        raise InputError(f"This needs {needed}, and not only the predicted classes.")
    found = result.quantity(quantity)
    is_binary = not of_errors and len(bins) == 2 and len(result.quantity()) == 1
    position = 1 if label is None and is_binary else found.position(label)
    return (found.labels or [None])[position], bins[position]
