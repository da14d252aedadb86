"""The scores of predictions that are means over items, such as a log loss."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howsure.core.interval import Interval
from howsure.core.types import POSITIVE, UNBOUNDED, Bounds, Floats
from howsure.data.classified import LEAST_PROBABILITY, Classified, Outputs
from howsure.data.forecasts import Judged
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.skew import skew_stretches, skewed_t

# Predictions often come as float32, so a mean is known to no better than this share of itself.
_ROUNDING = 1e-7


@dataclass(frozen=True, eq=False)
class Score:
    """Each item's score, and the `extremes` that an item which was not seen could well have.

    Losses come mostly from rare items, which a small sample may lack.
    """

    name: str
    values: Floats
    extremes: Bounds
    bounds: Bounds

    @classmethod
    def reaching(cls, name: str, values: Floats, bounds: Bounds, factor: float) -> Self:
        """An unseen item may lie `factor` times as far out as the furthest on its side."""
        mean, rounding = values.mean(), _rounding(values)
        low = mean - factor * (mean - values.min()) - 3 * rounding
        high = mean + factor * (values.max() - mean) + 3 * rounding
        return cls(name, values, (float(max(low, bounds[0])), float(high)), bounds)

    @property
    def rounding(self) -> float:
        """The least standard error of the mean."""
        return _rounding(self.values)

    @property
    def is_constant(self) -> bool:
        """Whether every item, seen or not, has the same score."""
        return self.extremes[1] - self.extremes[0] < 10 * self.rounding

    def interval(self, level: float) -> Interval:
        """The skew-corrected t interval. Its upper side allows for an item at the high extreme."""
        values, n = self.values, len(self.values)
        se = float(np.hypot(values.std(ddof=1) / np.sqrt(n), self.rounding))
        estimate = Estimate(float(values.mean()), se, n - 1)
        unseen_error = (self.extremes[1] - estimate.value) / n
        below, above = skew_stretches(values, self.bounds)
        interval = skewed_t(estimate, (below, float(np.hypot(above, unseen_error / se))), level)
        return replace(interval, method="adjusted-t").within(self.bounds)


def classifier_scores(items: Classified, probabilities: Floats) -> tuple[Score, Score]:
    """The Brier score, which for two classes is that of the positive one, and the log loss."""
    n, classes = probabilities.shape
    given = probabilities[np.arange(n), items.truth]
    others = np.maximum(np.einsum("ij,ij->i", probabilities, probabilities) - given**2, 0)
    worst = 1.0 if classes == 2 else 2.0
    brier = (others + (1 - given) ** 2) * worst / 2

    loss, most = -np.log(np.maximum(given, LEAST_PROBABILITY)), -np.log(LEAST_PROBABILITY)
    if items.outputs.name == "logits":
        # Logits keep a loss that a probability rounds away.
        tiny = np.flatnonzero(given < LEAST_PROBABILITY)
        logs = Outputs("logits", items.outputs.values[tiny]).logits()
        true = logs[np.arange(len(tiny)), items.truth[tiny]]
        loss[tiny] = np.where(true == -most, most, np.log(np.exp(logs).sum(axis=1)) - true)
    # An outcome too rare to have been seen has a probability of about 1 / n.
    highest = float(max(loss.max(), np.log(n)))
    return (
        Score("brier", brier, (0.0, worst), (0.0, worst)),
        Score("log_loss", loss, (0.0, highest), POSITIVE),
    )


def forecast_scores(sd: Floats, judged: Judged) -> tuple[Score, ...]:
    """Sharpness and the coefficient of variation are means too, of each item's influence."""
    relative = sd / sd.mean()
    rms, cv = np.sqrt(np.mean(relative**2)), float(relative.std(ddof=1))
    cv = cv if cv > 1e-12 else 0.0
    influence = (relative - 1) ** 2 / (2 * cv) - cv * relative if cv else np.zeros(len(sd))
    # The factors rise with the weight of each score's tail. The audit set them.
    return (
        Score.reaching("sharpness", sd.mean() * (relative**2 / rms + rms) / 2, POSITIVE, 1.5),
        Score.reaching("crps", judged.crps, POSITIVE, 2),
        Score.reaching("nll", judged.nll, UNBOUNDED, 2.5),
        Score.reaching("cv", cv + influence - influence.mean(), POSITIVE, 2),
    )


def _rounding(values: Floats) -> float:
    return _ROUNDING * (abs(float(values.mean())) or 1)
