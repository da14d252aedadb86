"""The mean of skewed values, whose standard error is larger on the side of the long tail."""

from dataclasses import dataclass, replace

import numpy as np

from howsure.analyses.mean.fits import MeanOfValues
from howsure.analyses.skew import skew_stretches, skewness
from howsure.core.types import Floats
from howsure.inference.diagnostics import EXACT
from howsure.inference.engines import sample, wants_exact
from howsure.models.closed_forms.posterior import Draws, Posterior
from howsure.models.closed_forms.quadrature import integrated, student_kernel
from howsure.inference.recipe import Recipe
from howsure.results.fit import Solution
from howsure.comparisons.quantity import Quantity, by_method


@dataclass(frozen=True, eq=False)
class SkewedMean(MeanOfValues):
    """A mean with its standard error towards lower values, and that towards higher ones."""

    errors: tuple[float, float]

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        estimate, bounds = self.estimate(), self.model.bounds
        posterior: Posterior
        if wants_exact(engine):
            near = estimate.value, estimate.se
            posterior = integrated(self._log_likelihood, *near, self.model.prior, bounds, rng)
            diagnostics = EXACT
        else:
            found = sample(self.recipe(), engine, rng)
            posterior, diagnostics = Draws.within(found["mean"], bounds, rng), found.diagnostics
        low, high = (replace(estimate, se=e).interval(level, "skewed-t") for e in self.errors)
        intervals = replace(low, upper=high.upper), estimate.interval(level, self.method)
        confidence = by_method(*(interval.within(bounds) for interval in intervals))
        quantity = Quantity("mean", posterior, confidence=confidence, bounds=bounds)
        return Solution([quantity], diagnostics)

    def recipe(self) -> Recipe:
        estimate, prior = self.estimate(), self.model.prior
        data = {"estimate": estimate.value, "errors": self.errors, "df": float(estimate.df)}
        options = {"informative": prior is not None}
        return Recipe("skewed_mean.two_piece_t", data | {"prior": prior or (0.0, 1.0)}, options)

    def _log_likelihood(self, means: Floats) -> Floats:
        gaps = means - self.estimate().value
        return student_kernel(gaps / np.where(gaps < 0, *self.errors), self.estimate().df)


def allowing_for_skew(fit: MeanOfValues, values: Floats, notes: list[str]) -> MeanOfValues:
    """The fit as it is, unless these values or clusters' means are skewed or crowd a bound."""
    below, above = skew_stretches(values, fit.model.bounds)
    if below == above:
        return fit
    n, se = len(values), fit.estimate().se
    skew, chance = skewness(values, n)
    # Cochran's rule, for a skewness that normal values would seldom show.
    if n < 25 * skew**2 and abs(skew) > 2.55 * chance and n > 2:
        notes.append(
            f"The {fit.unit}s are very skewed for only {n:,} of them, so the mean may be "
            f"{'higher' if skew > 0 else 'lower'} than even these intervals allow. "
            f"More {fit.unit}s would settle it."
        )
    side = "above" if above > below else "below"
    extent = f"{fit.extent} The intervals are longer {side} the mean, to allow for skew."
    errors = below * se, above * se
    return SkewedMean(fit.model, fit.method, extent, fit.values, fit.variances, errors)
