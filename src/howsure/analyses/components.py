"""Variance components from mean squares: their posterior, and the ANOVA intervals beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from howsure.analyses.scales import NOISE_REACH, REACH, Scales
from howsure.core.interval import Interval
from howsure.core.types import POSITIVE, UNIT, Floats
from howsure.frequentist.estimate import Estimate
from howsure.models.closed_forms.posterior import Draws
from howsure.inference.recipe import Recipe
from howsure.results.display import label_table
from howsure.results.document import Block
from howsure.comparisons.quantity import Quantity, by_methods
from howsure.results.result import Result


@dataclass(frozen=True)
class MeanSquares:
    """Independent mean squares, whose expectations are `expected` @ the sources' variances.

    `floor` is the variance of the scores' rounding, as it shows in each mean square.
    """

    sources: tuple[str, ...]
    squares: Floats
    df: Floats
    expected: Floats
    floor: Floats

    @cached_property
    def estimator(self) -> Floats:
        """What turns the squares into variances: ANOVA, or else weighted least squares."""
        fitted = np.maximum(self.squares, self.floor)
        fitted = np.full(len(fitted), fitted.mean())
        for _ in range(1 if len(fitted) == len(self.sources) else 12):
            weights = np.sqrt(self.df) / fitted
            weighted = self.expected * weights[:, None]
            sizes = np.linalg.norm(weighted, axis=0)
            estimator = np.linalg.pinv(weighted / sizes) / sizes[:, None] * weights
            variances = np.maximum(estimator @ self.squares, 0)
            fitted = np.sqrt(fitted * (self.expected @ variances + self.floor))
        return estimator

    @property
    def variances(self) -> Floats:
        """The ANOVA estimates, with negative ones set to zero."""
        return np.maximum(self.estimator @ self.squares, 0)

    @property
    def unit(self) -> float:
        """The sd of one score, in which the model works."""
        return float(np.sqrt(max(self.variances.sum(), self.floor.max())))

    def scales(self, prior: Mapping[str, float], reach: float = REACH) -> Scales:
        """The priors in `unit`s. A source in `prior` gets a half-Cauchy of that scale."""
        variances = self.variances
        others = (
            self.expected @ (variances[:, None] * (1 - np.eye(len(variances))))
            + self.floor[:, None]
        )
        # An sd shows once it rivals everything else in the squares that hold it.
        shows = self.df @ (self.expected / others) / (self.df @ (self.expected > 1e-9))
        knee = np.minimum(1 / np.sqrt(shows) / self.unit, 1)
        start = np.maximum(np.sqrt(variances) / self.unit, knee)
        limit = np.full(len(knee), reach if len(knee) > 1 else NOISE_REACH)
        for source, scale in prior.items():
            i = self.sources.index(source)
            knee[i] = limit[i] = scale / self.unit
        return Scales(start, knee, limit)

    def recipe(self, scales: Scales, mean_weights: Floats | None = None) -> Recipe:
        """The model, in `unit`s."""
        data = {
            "squares": self.squares / self.unit**2,
            "floor": self.floor / self.unit**2,
            "df": self.df,
            "expected": self.expected,
            "mean_weights": np.zeros(len(self.sources)) if mean_weights is None else mean_weights,
        }
        return Recipe("variance.variance_components", data | vars(scales))

    def sd_intervals(self, level: float) -> list[Interval | None]:
        """Modified large-sample intervals (Graybill and Wang 1980; Ting and others 1990).

        Each variance is a difference of two sums of squares, and each sum counts as one χ².
        """
        tail, intervals = (1 - level) / 2, list[Interval | None]()
        for i, row in enumerate(self.estimator):
            (plus, m), (minus, n) = (self._sum(np.maximum(side, 0)) for side in (row, -row))
            g1, g2 = 1 - np.array([m, n]) / special.chdtri([m, n], tail)
            h1, h2 = np.array([m, n]) / special.chdtri([m, n], 1 - tail) - 1
            high, low = special.fdtri(m, n, [1 - tail, tail])
            g12 = ((high - 1) ** 2 - (g1 * high) ** 2 - h2**2) / high
            h12 = ((1 - low) ** 2 - (h1 * low) ** 2 - g2**2) / low
            below = (g1 * plus) ** 2 + (h2 * minus) ** 2 + g12 * plus * minus
            above = (h1 * plus) ** 2 + (g2 * minus) ** 2 + h12 * plus * minus
            ends = plus - minus + np.array([-1, 1]) * np.sqrt(np.maximum([below, above], 0))
            # By chance the whole interval can be negative. It then ends where that of a
            # difference of zero would.
            upper = ends[1] if ends[1] > 0 else minus * np.sqrt(max(h1**2 + g2**2 + h12, g2**2))
            sd, lower, upper = np.sqrt(np.maximum([self.variances[i], ends[0], upper], 0))
            intervals.append(Interval(sd, lower, upper, level, "confidence", "anova"))
        return intervals

    def estimate(self, value: float, weights: Floats) -> Estimate:
        """A value whose variance is `weights` @ the sources' variances."""
        combination = weights @ self.estimator
        variance = max(float(weights @ self.variances), float(weights.min() * self.floor.max()))
        df = self._sum(np.maximum(combination, 0))[1]
        return Estimate(value, float(np.sqrt(variance)), df)

    def _sum(self, coefficients: Floats) -> tuple[float, float]:
        """A positive combination of the squares, with Satterthwaite's degrees of freedom."""
        parts = coefficients * (self.expected @ self.variances + self.floor)
        if not parts.any():
            return 0.0, float(self.df.sum())
        shares = parts / parts.sum()
        total = coefficients @ np.maximum(self.squares, self.floor)
        return float(total), float(1 / (shares**2 / self.df).sum())


def source_quantities(
    sources: tuple[str, ...], sds: Floats, *intervals: Sequence[Interval | None]
) -> list[Quantity]:
    """The quantities `sd` and `share`, from draws shaped (chain, draw, source)."""
    confidence = by_methods(*intervals)
    found = [
        Quantity("sd", Draws(sds), sources, "source", confidence, bounds=POSITIVE, better="lower")
    ]
    if len(sources) > 1:
        shares = Draws(sds**2 / (sds**2).sum(axis=-1, keepdims=True))
        found.append(Quantity("share", shares, sources, "source", bounds=UNIT, percent=True))
    return found


def source_table(result: Result) -> list[Block]:
    """Each source's sd, and its share of the variance."""
    sd, extra = result.quantity("sd"), {}
    if len(sd) > 1:
        shares = result.quantity("share").credible(result.level, "hpd")
        extra["share of\nvariance (HPD)"] = [
            f"{s.estimate:.0%} ({s.lower:.0%} to {s.upper:.0%})" for s in shares
        ]
    return label_table(result, sd, "source", extra)
