"""Adaptive importance sampling, for models with up to a few dozen parameters."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from scipy import optimize, special

from howsure.core.types import Floats
from howsure.inference.diagnostics import DRAWS, FEWEST_EFFECTIVE, LARGEST_PARETO_K, Diagnostics
from howsure.inference.proposal import Proposal
from howsure.inference.sample import Sample
from howsure.models.base import Reduction

MOST_ROUNDS = 30
MOST_BATCHES = 8
# The effective draws that are wanted, as a share of those kept.
WANTED_EFFECTIVE = 0.5625
ATTEMPTS = 4


def sample_importance(reduction: Reduction, rng: np.random.Generator, bar: Any) -> Sample | None:
    """`resampled_points` of a model's marginal density, as the model's variables."""
    start, size, draws = reduction.start, len(reduction.start), reduction.draws or DRAWS
    proposal = None
    if reduction.covariance is not None:
        proposal = Proposal.normal(np.zeros(size), reduction.covariance)

    log_density = offset_density(reduction)
    if (found := resampled_points(log_density, size, rng, bar, proposal, draws)) is None:
        return None
    offsets, diagnostics = found
    return Sample.of(reduction.complete(start + offsets, rng), diagnostics)


def offset_density(reduction: Reduction) -> Callable[[Floats], Floats]:
    """The log density at offsets from the start, which is -inf wherever it cannot be computed."""

    def log_density(offsets: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = reduction.log_density(reduction.start + offsets)
        return np.where(np.isfinite(values), values, -np.inf)

    return log_density


def resampled_points(
    log_density: Callable[[Floats], Floats],
    size: int,
    rng: np.random.Generator,
    bar: Any,
    start: Proposal | None = None,
    draws: int = DRAWS,
) -> tuple[Floats, Diagnostics] | None:
    """Adapt a proposal, weight its draws by a density of `size` parameters, and resample them.

    A proposal that is given as `start` is adapted only if its weights fail their checks.
    Returns None where the density cannot be computed at enough points to adapt to it.
    """
    wanted, enough = max(WANTED_EFFECTIVE * draws, 2 * FEWEST_EFFECTIVE), 1.5 * FEWEST_EFFECTIVE

    def weigh(proposal: Proposal, count: int) -> tuple[Floats, Floats, Floats]:
        points, density, z = proposal.draw(count, rng)
        log_weights = log_density(points) - density
        bar.update(count)
        if np.isfinite(log_weights).sum() < count / 4:
            raise FloatingPointError
        return points, z, log_weights

    try:
        proposal = start or Proposal.standard(size)
        count = 600 + 100 * size
        for _ in range(0 if start else MOST_ROUNDS):
            points, z, log_weights = weigh(proposal, count)
            power = _tempering(log_weights, count / 8)
            proposal = proposal.fitted(points, z, special.softmax(power * log_weights))
            if power == 1:
                break

        for attempts_left in reversed(range(ATTEMPTS)):
            batches = [weigh(proposal, draws)]
            while len(batches) < MOST_BATCHES:
                so_far = np.concatenate([batch[2] for batch in batches])
                effective = _effective(so_far)
                # A poor proposal is better refitted than drawn from again.
                if effective >= wanted or (attempts_left and effective < len(so_far) / 10):
                    break
                batches.append(weigh(proposal, draws // 2))
            points, z, log_weights = map(np.concatenate, zip(*batches, strict=True))
            weights, pareto_k = _smooth(log_weights)
            if pareto_k <= LARGEST_PARETO_K and _effective(log_weights) >= enough:
                break
            proposal = proposal.fitted(points, z, weights)
            if pareto_k > LARGEST_PARETO_K:
                proposal = replace(proposal, lightness=proposal.lightness * 0.6)

        chosen = np.searchsorted(np.cumsum(weights)[:-1], (np.arange(draws) + rng.random()) / draws)
    except (FloatingPointError, np.linalg.LinAlgError):
        return None
    # A point that was resampled k times counts as one draw of weight k.
    ess = draws**2 / float(np.square(np.bincount(chosen)).sum())
    diagnostics = Diagnostics("importance", ess=ess, pareto_k=pareto_k, draws=draws)
    return points[rng.permutation(chosen)], diagnostics


def _effective(log_weights: Floats) -> float:
    weights = special.softmax(log_weights)
    return 1 / float(weights @ weights)


def _tempering(log_weights: Floats, wanted: float) -> float:
    """The largest power of the weights, up to 1, that leaves `wanted` effective draws."""
    if _effective(log_weights) >= wanted:
        return 1.0

    def surplus(log_power: float) -> float:
        return _effective(np.exp(log_power) * log_weights) - wanted

    return float(np.exp(optimize.brentq(surplus, -700, 0, xtol=0.02)))


def _smooth(log_weights: Floats) -> tuple[Floats, float]:
    """Pareto-smoothed weights that sum to 1, and their tail index."""
    # ArviZ takes log-likelihoods, which it negates.
    with np.errstate(all="ignore"):
        smoothed, pareto_k = array_stats.psislw(-np.maximum(log_weights, log_weights.max() - 700))
    return special.softmax(smoothed), float(pareto_k)
