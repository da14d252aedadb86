"""Normal noise: sample the few hyperparameters alone, then the effects from their conditional."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from howsure.core.blocks import blocks
from howsure.core.progress import Progress
from howsure.core.types import Floats
from howsure.inference.diagnostics import Diagnostics
from howsure.inference.importance import resampled_points
from howsure.inference.mixed.conditional import Expansion, with_effects
from howsure.inference.mixed.newton import Quadratic
from howsure.inference.proposal import Proposal
from howsure.models.equations import BATCH_CELLS
from howsure.models.parameters import Parameters

# Draws for each hyperparameter that the proposal is fitted to, and how often.
_PILOT_DRAWS, _PILOTS = 200, 2


def sample_collapsed(
    expansion: Expansion, mode: Quadratic, draws: int, rng: np.random.Generator, bar: Progress
) -> tuple[Parameters, Diagnostics] | None:
    """Importance sampling of the exact marginal; None where that cannot be computed."""
    if not len(mode.point):
        points, diagnostics = np.empty((draws, 0)), Diagnostics("exact", ess=draws, draws=draws)
    elif found := marginal_points(expansion.log_marginal, mode, draws, rng, bar):
        points, diagnostics = found[0], replace(found[1], engine="collapsed")
    else:
        return None
    effects = np.empty((draws, len(expansion.effects)))
    for some in blocks(draws, expansion.equations.cells, BATCH_CELLS):
        white = rng.standard_normal(effects[some].shape)
        effects[some] = expansion.conditional(points[some]).effects(white)
    return with_effects(expansion.model, points, effects), diagnostics


def marginal_points(
    log_density: Callable[[Floats], Floats],
    mode: Quadratic,
    draws: int,
    rng: np.random.Generator,
    bar: Progress,
) -> tuple[Floats, Diagnostics] | None:
    """Draws of the hyperparameters, from a proposal that starts at their mode."""
    size, proposal = len(mode.point), Proposal.normal(mode.point, 1.5 * mode.covariance)
    try:
        for _ in range(_PILOTS):
            points, density, z = proposal.draw(_PILOT_DRAWS * (size + 1), rng)
            log_weights = log_density(points) - density
            # Truncated weights keep one far point from taking over the fit (Ionides 2008).
            weights = np.exp(log_weights - log_weights.max())
            weights = np.minimum(weights, weights.mean() * np.sqrt(len(weights)))
            proposal = proposal.fitted(points, z, weights / weights.sum())
    except (FloatingPointError, np.linalg.LinAlgError, ValueError):
        return None
    return resampled_points(log_density, size, rng, bar, proposal, draws)
