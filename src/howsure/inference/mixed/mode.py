"""Where the posterior's bulk is: the start of every engine, and of the likelihood's maximum."""

import numpy as np

from howsure.core.types import Floats
from howsure.inference.mixed.conditional import Conditional, Expansion
from howsure.inference.mixed.newton import Quadratic
from howsure.models.mixed import MixedModel

_MOST_STEPS = 40
# A tenth of a squared standard error from the mode is close enough to start from.
_CLOSE = 0.1


def posterior_mode(model: MixedModel) -> tuple[Expansion, Quadratic]:
    """The expansion about the effects' mode, and the hyperparameters' mode with its curvature."""
    point = _start(model)
    rough = Expansion.rough(model, model.space.parameters(point[None]))
    effects = rough.conditional(point[None], rough=True).effects(np.zeros((1, len(rough.effects))))
    expansion = Expansion.of(model, effects, rough.about)
    for _ in range(_MOST_STEPS):
        if not model.is_gaussian:
            expansion = _recentred(expansion, point)
        local = Quadratic.at(expansion.log_marginal, point)
        if local.decrement < _CLOSE or (higher := local.uphill(expansion.log_marginal)) is None:
            break
        point = higher
    return expansion, local


def _recentred(expansion: Expansion, point: Floats) -> Expansion:
    """Newton's method on the effects, with the hyperparameters held at a point."""
    for _ in range(_MOST_STEPS):
        conditional = expansion.conditional(point[None])
        start = _variates_of(conditional, expansion.effects)
        before = conditional.log_density(start)[0]
        for share in 0.5 ** np.arange(12):
            (after,), effects = conditional.evaluated((1 - share) * start)
            if after >= before:
                break
        expansion = Expansion.of(expansion.model, effects, conditional.draws)
        if after - before < _CLOSE:
            break
    return expansion


def _variates_of(conditional: Conditional, effects: Floats) -> Floats:
    """The z of some effects: L' v is L⁻¹ P v."""
    factored, expansion = conditional.factored, conditional.expansion
    parts = np.split(effects, np.cumsum([levels * size for levels, size in expansion.model.shapes]))
    standard = [
        np.linalg.solve(root[0], part.reshape(-1, root.shape[1]).T).T.ravel()
        for root, part in zip(factored.roots, parts, strict=False)
    ]
    weighted = expansion.scale(conditional.draws)[:, None] * (expansion.equations.matrix @ effects)
    return (
        factored.whitened(factored.pulled_back(weighted) + np.concatenate(standard))
        - conditional.mode
    )


def _start(model: MixedModel) -> Floats:
    """Each sd from its levels' mean outcomes, less what the noise would put there."""
    space, rough, covariates = model.space, model.rough_predictor, model.rows.covariates
    point, sds = np.zeros(space.size), []
    scales = iter(prior.scale for prior in model.priors.sds)
    within = spread = float(rough.std()) or 1.0
    for group in model.design.groupings:
        index = group.index(covariates)
        counts = np.bincount(index)
        means = np.bincount(index, rough) / counts
        noise = float(
            np.sqrt(((rough - means[index]) ** 2).sum() / max(len(rough) - len(means), 1))
        )
        between = np.sqrt(max(means.var() - np.mean(noise**2 / counts), 0.01 * spread**2))
        within = min(within, noise or within)
        share = between / spread / 2.5 if model.family.link == "identity" else 0.3
        sds += [share * next(scales) / (1 + 2 * bool(i)) for i in range(group.shape[1])]
    point[space.places["sd"]] = np.log(sds)
    point[space.places["noise"]] = np.log(within if model.family.link == "identity" else 0.3)
    point[space.places["nu"]] = np.log(model.priors.nu - 2)
    if space.gaps:
        below = np.cumsum(np.bincount(model.outcomes))[:-1] / len(rough)
        point[space.places["gaps"]] = np.log(np.diff(np.log(below / (1 - below))))
    return point
