"""The partially pooled value that stands beside each score, and corrects for picking the winner."""

from dataclasses import replace

import numpy as np
from scipy import special

from howsure.core.types import Floats
from howsure.inference.engines import sample
from howsure.models.closed_forms.grids import zoomed
from howsure.models.closed_forms.posterior import Draws, reflected
from howsure.comparisons.band import quantiles
from howsure.inference.recipe import Recipe
from howsure.comparisons.quantity import Quantity

_GRID = 400


def shrink(scores: Quantity, name: str, engine: str, rng: np.random.Generator) -> Quantity:
    """Pool the labels of a quantity whose posterior came from flat priors.

    That posterior is then the likelihood, taken as normal. Only the labels' distances from each
    other are pooled: the error that all share, as from one test set, is carried over as it is.
    """
    if len(scores) == 1:
        return replace(scores, name=name, confidence={}, simultaneous=())
    draws = scores.draws
    some = draws[:: max(len(draws) // 2000, 1)]
    weights = 1 / _variance(some)
    weights /= weights.sum()
    estimate = quantiles(some.T, 0.5)
    variance = _variance(some - (some @ weights)[:, None]) / np.maximum(1 - weights, 1e-12)
    unit = np.sqrt(max(estimate.var(), np.median(variance)))
    data = {"estimate": (estimate - weights @ estimate) / unit, "variance": variance / unit**2}
    if engine == "nuts":
        truth = sample(Recipe("shrinkage.partial_pooling", data), engine, rng)["truth"]
        truth = np.resize(truth, draws.shape)
    else:
        truth = by_quadrature(data["estimate"], data["variance"], len(draws), rng)
    truth *= unit
    truth += (draws @ weights - truth @ weights)[:, None]
    values = reflected(truth, scores.bounds).reshape(scores.posterior.values.shape)
    reason = "pooling has no frequentist counterpart"
    return replace(
        scores,
        name=name,
        posterior=Draws(values),
        confidence={},
        no_confidence=reason,
        simultaneous=(),
    )


def _variance(draws: Floats) -> Floats:
    """The variance of the normal with the same 95% interval, which exists for any tails."""
    width = np.ptp(quantiles(draws.T, np.array([0.025, 0.975])), axis=1)
    return np.maximum(width / 3.92, 1e-9 * width.max() or 1e-150) ** 2


def by_quadrature(y: Floats, error: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draws of `models.shrinkage.partial_pooling`, whose one parameter fits on a grid."""

    def given(logs: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        squared = np.exp(2 * logs)[:, None]
        precision = 1 / (error + squared)
        total = precision.sum(axis=1)
        return squared, precision, total, precision @ y / total

    def log_density(logs: Floats) -> Floats:
        squared, precision, total, average = given(logs)
        misfit = (precision * (y - average[:, None]) ** 2).sum(axis=1)
        likelihood = (np.log(precision).sum(axis=1) - np.log(total) - misfit) / 2
        return likelihood + logs - np.log1p(squared[:, 0])

    logs, density = zoomed(log_density, np.linspace(np.log(np.median(error)) / 2 - 8, 7, _GRID))
    squared, precision, total, average = given(logs)
    chosen = rng.choice(_GRID, count, p=special.softmax(density))
    centre = (average[chosen] + rng.standard_normal(count) / np.sqrt(total[chosen]))[:, None]
    kept = squared * precision
    truth = rng.standard_normal((count, len(y))) * np.sqrt(kept * error)[chosen]
    truth += centre + kept[chosen] * (y - centre)
    return truth
