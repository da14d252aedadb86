"""Unbalanced variance components: the mean squares' posterior, corrected to the exact one.

The exact likelihood takes a factoring at each point. Its difference from that of the mean squares
is small and smooth, so radial basis functions stand in for it once they predict it at fresh draws.
"""

from dataclasses import replace

import numpy as np
from scipy.interpolate import RBFInterpolator

from howsure.core.progress import Progress, progress_bar
from howsure.core.types import Floats
from howsure.inference.importance import sample_importance
from howsure.inference.mixed.engine import with_few_threads
from howsure.inference.mixed.interpolated import LARGEST_ERROR, fresh_points
from howsure.inference.sample import Sample
from howsure.models.equations import MOST_EXACT_OPERATIONS
from howsure.models.variance import Marginal, VarianceModel

_MOST_ROUNDS = 8
# The draws for each source that a round adds to those in the tails, where exact values are cheap.
_CHEAP_NODES = 20


def sample_variance(model: VarianceModel, rng: np.random.Generator) -> Sample | None:
    """Draws of every variable but the effects; None where the algebra breaks down."""
    effects = model.effects
    is_dear = effects.equations.operations > MOST_EXACT_OPERATIONS
    with progress_bar("Fitting") as bar, np.errstate(all="ignore"), with_few_threads(effects.mixed):
        try:
            sample = _interpolated(model, 1 if is_dear else _CHEAP_NODES, rng, bar)
        except np.linalg.LinAlgError:
            sample = None
        if sample is not None or is_dear:
            return sample
        return sample_importance(model.reduction_with(effects.marginal), rng, bar)


def _interpolated(
    model: VarianceModel, each: int, rng: np.random.Generator, bar: Progress
) -> Sample | None:
    """Add exact values until they are predicted; None if they never are."""
    size = len(model.tail_spreads)
    marginal: Marginal = model.anova_marginal
    nodes, exact = np.empty((0, size)), np.empty((0, 3))
    for _ in range(_MOST_ROUNDS):
        if (sample := sample_importance(model.reduction_with(marginal), rng, bar)) is None:
            return None
        # The first round must settle a quadratic.
        count = max(each * size, 0 if len(nodes) else size * (size + 1) // 2 + 2)
        fresh = fresh_points(model.study_sds(sample.draws), count)
        values = model.effects.marginal(fresh)
        if not np.isfinite(values).all():
            return None
        if len(nodes) and sample.diagnostics.ok and _agree(marginal(fresh), values):
            return replace(sample, diagnostics=replace(sample.diagnostics, engine="interpolated"))
        nodes, exact = np.vstack([nodes, fresh]), np.vstack([exact, values])
        marginal = _corrected(model, nodes, exact)
    return None


def _agree(predicted: Floats, exact: Floats) -> bool:
    """Whether the errors are negligible: in the density, and in the mean in units of its sd."""
    log_density, centre, log_sd = (predicted - exact).T
    in_mean = np.hypot(centre / np.exp(exact[:, 2]), log_sd)
    return bool(log_density.std() < LARGEST_ERROR and in_mean.mean() < LARGEST_ERROR / 4)


def _corrected(model: VarianceModel, nodes: Floats, exact: Floats) -> Marginal:
    """The mean squares' marginal, plus the interpolant of its error at the nodes."""
    detectable = model.anova.squares.detectable

    def smooth(sds: Floats) -> Floats:
        """Coordinates in which an sd's long way to zero is short, as it is for the likelihood."""
        return np.log(np.hypot(sds, detectable))

    places = smooth(nodes)
    lowest, width = places.min(axis=0), np.ptp(places, axis=0)
    errors = exact - model.anova_marginal(nodes)
    curve = RBFInterpolator(
        (places - lowest) / width, errors, kernel="cubic", degree=2, smoothing=1e-9
    )

    def marginal(sds: Floats) -> Floats:
        # Far from its nodes, a polynomial can rise without limit.
        near = ((smooth(sds) - lowest) / width).clip(-0.25, 1.25)
        return model.anova_marginal(sds) + curve(near)

    return marginal
