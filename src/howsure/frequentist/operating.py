"""The curves that a moving threshold traces, their confidence intervals, and safe thresholds."""

from typing import NamedTuple

import numpy as np
from scipy import special

from howsure.core.interval import Interval, confidence_intervals
from howsure.core.types import Floats
from howsure.data.score_bins import ScoreBins
from howsure.frequentist.proportions import wilson_ends


class Curve(NamedTuple):
    """The axes' names, and whether x is a share of the positives and of the negatives."""

    x: str
    y: str
    along: tuple[int, int]

    def base(self, positives: Floats, negatives: Floats) -> Floats:
        """The count of which x is a share."""
        return self.along[0] * positives + self.along[1] * negatives

    def at(self, points: Floats, positives: Floats, negatives: Floats) -> tuple[Floats, Floats]:
        """At each x, the positives that are passed, and the count of which y is their share.

        The running counts start at 0, and have a row for each curve.
        """
        base, is_roc = self.base(positives, negatives), not self.along[0]
        # Where the curve is upright at a point, its better end counts.
        targets = points * base[:, -1:] + (1e-9 if is_roc else -1e-9)

        def passed(counts: Floats) -> Floats:
            return np.array(list(map(np.interp, targets, base, counts)))

        if is_roc:
            return passed(positives), positives[:, -1:] + 0 * targets
        if self.along[1]:
            return passed(positives), targets
        return targets, targets + passed(negatives)

    def intervals(self, bins: ScoreBins, points: Floats, level: float) -> list[Interval]:
        """Wilson's interval at each x, widened in quadrature by the doubt about where x lies.

        These are the two terms of Hsieh and Turnbull's (1996) variance.
        """
        running = [np.r_[0, x.cumsum()][None] * 1.0 for x in (bins.positives, bins.negatives)]
        (hits,), (total,) = self.at(points, *running)
        value = np.clip((hits / total).round(8), 0, 1)
        shifted = wilson_ends(points, self.base(*running)[0, -1], level).clip(1e-6, 1)
        moves = np.array([np.divide(*self.at(x, *running))[0] - value for x in shifted])
        low, high = wilson_ends(value, total, level)
        lower = value - np.hypot(value - low, moves.min(axis=0).clip(max=0))
        upper = value + np.hypot(high - value, moves.max(axis=0).clip(min=0))
        return confidence_intervals(value, np.clip([lower, upper], 0, 1), level, "widened-wilson")


# For risk and coverage, the scores are confidences and the positives are the wrong answers.
CURVES = {
    "roc": Curve("false_positive_rate", "true_positive_rate", (0, 1)),
    "precision_recall": Curve("recall", "precision", (1, 0)),
    "risk_coverage": Curve("coverage", "risk", (1, 1)),
}


def assured(bins: ScoreBins, quantity: str, target: float, level: float) -> Floats:
    """At each threshold, the recall or precision that is reached with probability `level`.

    One unseen item counts against each, which gives Clopper and Pearson's bound. For recall that
    is exact. Any of many thresholds may pass for precision by luck, so its tail allows for the
    search (Miller and Siegmund 1982).
    """
    hits, tail = bins.positives.cumsum(), 1 - level
    errors = hits[-1] - hits
    if quantity == "precision":
        errors = bins.negatives.cumsum()
        # The fewest items that could pass, and the most.
        fewest, most = np.log(tail) / np.log(target), min(hits[-1] / target, (hits + errors)[-1])
        z = np.linspace(8, 1, 701)
        crossings = np.exp(-(z**2) / 2) / np.sqrt(8 * np.pi) * z * np.log(max(most / fewest, 1))
        tail = min(special.ndtr(-np.interp(tail, special.ndtr(-z) + crossings, z)), tail)
    return np.nan_to_num(special.betaincinv(hits, errors + 1, tail))
