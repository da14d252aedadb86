"""Normal noise, where one factoring is dear: the hyperparameters' density is interpolated."""

from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.interpolate import RBFInterpolator

from howsure.core.progress import Progress
from howsure.core.types import Floats
from howsure.inference.diagnostics import Diagnostics
from howsure.inference.mixed.collapsed import marginal_points
from howsure.inference.mixed.conditional import Expansion, with_effects
from howsure.inference.mixed.newton import Quadratic
from howsure.inference.proposal import Proposal
from howsure.models.parameters import Parameters

# The sd of the interpolant's error in the log-density, at fresh draws, that is accepted. Importance
# weights with this sd would cost 1% of the effective draws.
LARGEST_ERROR = 0.1
_MOST_ROUNDS = 15
# The effects are drawn at this many centres of the hyperparameters, as time allows.
_FEWEST_CENTRES, _MOST_CENTRES, _CENTRES_OPERATIONS = 24, 400, 2e10


def sample_interpolated(
    expansion: Expansion, mode: Quadratic, draws: int, rng: np.random.Generator, bar: Progress
) -> tuple[Parameters, Diagnostics] | None:
    """Add exact values until the interpolant predicts fresh ones; None if it never does."""
    space, size = expansion.model.space, len(mode.point)

    def log_likelihood(points: Floats) -> Floats:
        bar.update(len(points))
        return expansion.log_marginal(points) - space.log_density(points)

    def smooth(points: Floats) -> Floats:
        """Coordinates in which an sd's long way to zero is short, as it is for the likelihood."""
        moved, sds = points - mode.point, space.places["sd"]
        moved[:, sds] = np.sqrt(2) * (np.arcsinh(np.exp(moved[:, sds])) - np.arcsinh(1))
        return moved

    whiten = np.linalg.inv(np.linalg.cholesky(mode.covariance)).T
    nodes = Proposal.normal(mode.point, 2 * mode.covariance).draw((size + 2) ** 2, rng)[0]
    values = log_likelihood(nodes)
    for _ in range(_MOST_ROUNDS):
        usable = values > np.nanmax(values) - 1000
        nodes, values = nodes[usable], values[usable]
        curve = RBFInterpolator(smooth(nodes) @ whiten, values, kernel="quintic", smoothing=1e-6)

        def log_density(points: Floats, curve: RBFInterpolator = curve) -> Floats:
            # Far from its nodes, a polynomial can rise without limit.
            interpolated = np.minimum(curve(smooth(points) @ whiten), curve.d.max() + 2)
            return interpolated + space.log_density(points)

        found = marginal_points(log_density, mode, draws, rng, Progress(None))
        if found is None:
            fresh = Proposal.normal(mode.point, 3 * mode.covariance).draw(6 * size, rng)[0]
        else:
            fresh = fresh_points(found[0], 4 * size)
        exact = log_likelihood(fresh)
        errors = exact + space.log_density(fresh) - log_density(fresh)
        if found is not None and found[1].ok and errors.std() < LARGEST_ERROR:
            effects = _effects(expansion, found[0], smooth(found[0]), rng)
            diagnostics = replace(found[1], engine="interpolated")
            return with_effects(expansion.model, found[0], effects), diagnostics
        nodes, values = np.vstack([nodes, fresh]), np.concatenate([values, exact])
    return None


def fresh_points(points: Floats, count: int) -> Floats:
    """Some draws, and those that lie in each parameter's tails."""
    tails = np.argsort(points, axis=0)[[len(points) // 100, -(len(points) // 100)]]
    return np.unique(points[np.r_[:count, tails.ravel()]], axis=0)


def _effects(
    expansion: Expansion, points: Floats, places: Floats, rng: np.random.Generator
) -> Floats:
    """Each draw's effects, from their conditional at the centre of its cluster of draws."""
    affordable = _CENTRES_OPERATIONS / expansion.equations.operations
    distinct = np.unique(places, axis=0)
    count = int(min(np.clip(affordable, _FEWEST_CENTRES, _MOST_CENTRES), len(distinct)))
    cluster = kmeans2(places, rng.permutation(distinct)[:count], iter=4, minit="matrix")[1]
    effects = np.empty((len(points), len(expansion.effects)))
    for one in np.unique(cluster):
        members = np.flatnonzero(cluster == one)
        # The mean of the variances keeps the effects' variance.
        centre = points[members].mean(axis=0)
        sds = expansion.model.space.places["sd"]
        centre[sds] = np.log(np.exp(2 * points[members, sds]).mean(axis=0)) / 2
        white = rng.standard_normal((len(members), effects.shape[1]))
        effects[members] = expansion.conditional(centre[None]).effects(white)
    return effects
