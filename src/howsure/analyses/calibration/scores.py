"""The mean of a skewed score over items, such as a log loss."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from howsure.analyses.calibration.shares import ROUNDING
from howsure.core.interval import Interval
from howsure.core.types import Bounds, Floats
from howsure.models.closed_forms.posterior import Exact, equal_tails, seed_from
from howsure.comparisons.quantity import Quantity, by_method


@dataclass(frozen=True)
class MeanScore:
    """A score's plain mean, and its moments once half an item is added at each extreme.

    Losses come mostly from rare items, which a small sample may lack. The added halves keep the
    intervals open to them.
    """

    name: str
    estimate: float
    n: int
    mean: float
    sd: float
    skewness: float
    kurtosis: float
    bounds: Bounds
    constant: bool = False

    @classmethod
    def of(cls, name: str, values: Floats, bounds: Bounds, worst: float) -> Self:
        """Reduce the items' scores. `worst` is one that an unseen item could well reach."""
        estimate, n = float(values.mean()), len(values)
        low, high = values.min() - estimate, max(values.max(), worst) - estimate
        shift = (low + high) / 2 / (n + 1)
        offsets, ends = values - (estimate + shift), np.array([low, high]) - shift
        sd = np.sqrt((offsets @ offsets + ends @ ends / 2) / (n + 1))
        if sd <= (floor := ROUNDING * (abs(estimate) or 1)):
            return cls(
                name, estimate, n, estimate, floor * float(np.sqrt(n)), 0.0, 3.0, bounds, True
            )
        offsets, ends = offsets / sd, ends / sd
        squares = offsets * offsets
        skewness = float(squares @ offsets + (ends**3).sum() / 2) / (n + 1)
        kurtosis = float(squares @ squares + (ends**4).sum() / 2) / (n + 1)
        return cls(
            name, estimate, n, float(estimate + shift), float(sd), skewness, kurtosis, bounds
        )

    def quantity(self, level: float, rng: np.random.Generator) -> Quantity:
        """The posterior, whose equal tails also serve as the confidence interval."""
        posterior = self._posterior(rng)
        (lower,), (upper,) = equal_tails(posterior, level)
        ends = min(lower, self.estimate), max(upper, self.estimate)
        confidence = Interval(self.estimate, *ends, level, "confidence", "adjusted-t")
        return Quantity(self.name, posterior, confidence=by_method(confidence), bounds=self.bounds)

    def _posterior(self, rng: np.random.Generator) -> Exact:
        """A gamma with the Bayesian bootstrap's mean and skewness, or a t if it has no skew."""
        se, seed = self.sd / np.sqrt(self.n), seed_from(rng)
        skewness = 2 * self.skewness * np.sqrt(self.n + 2) / (self.n + 3)
        if skewness < 0.01:
            return Exact("t", (self.n - 1, self.mean, float(se)), seed, self.bounds)
        # Heavy tails leave the sd itself uncertain, as few degrees of freedom do in a t.
        df = max(2 * self.n / max(self.kurtosis - 1, 2), 4)
        se *= max(np.sqrt(df / (df - 2)), special.stdtrit(self.n - 1, 0.975) / special.ndtri(0.975))
        shape, scale = float(4 / skewness**2), float(se * skewness / 2)
        return Exact("gamma", (shape, self.mean - shape * scale, scale), seed, self.bounds)
