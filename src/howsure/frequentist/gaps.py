"""Predicting the cells that a model did not run, so that running easy items gains it nothing.

Columns that the same models ran form a block. A cell's expected score is link⁻¹(model + block),
which carries a model's distance from the others over to the blocks that it missed. With an effect
for each item in place of each block, the distances would be biased where models are few.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import scipy
from scipy import special

from howsure.core.errors import InputError, listing
from howsure.core.types import Bounds, Floats, Label

# Prior sds in logits, which keep a model or a block with a perfect score finite.
MODEL_SD = 2.0
BLOCK_SD = 5.0
_MOST_STEPS = 60


@dataclass(frozen=True, eq=False)
class Completion:
    """A table with its gaps filled.

    Attributes
    ----------
    estimate : array
        Each model's weighted mean over all columns.
    influence : array
        Shaped (model, column): each column's part in the estimates' sampling error.
    prior_variance : array
        What the data leave of the prior's variance in each estimate.
    misfit_variance : array
        How much worse than chance the same prediction does for models that did run these cells.
    leverage : array
        The factor by which a model's own scores count for more because they also fill its gaps.
    residual_variance : float
        The mean squared distance of the observed cells from their expected scores.
    """

    estimate: Floats
    influence: Floats
    prior_variance: Floats
    misfit_variance: Floats
    leverage: Floats
    residual_variance: float


@dataclass(frozen=True, eq=False)
class _Blocks:
    """The weight and mean of each observed (model, block) cell, with zeros for the others."""

    weight: Floats
    means: Floats


@dataclass(frozen=True, eq=False)
class _TwoWay:
    """The expected scores, their link, and the priors' precisions."""

    expected: Floats
    logit: bool
    model_precision: float
    block_precision: float

    @property
    def slope(self) -> Floats | float:
        """Of the expected scores in the effects."""
        return self.expected * (1 - self.expected) if self.logit else 1.0

    def curvature(self, blocks: _Blocks) -> tuple[Floats, Floats, Floats]:
        """The Hessian's cross terms, its block diagonal, and its model part less the blocks."""
        cross = blocks.weight * self.slope
        of_blocks = cross.sum(axis=0) + self.block_precision
        of_models = np.diag(cross.sum(axis=1) + self.model_precision)
        return cross, of_blocks, of_models - (cross / of_blocks) @ cross.T


def completed(
    values: Floats, weights: Floats, bounds: Bounds, models: Sequence[Label]
) -> Completion:
    """Estimate each row's weighted mean, where NaN marks a gap. The weights sum to 1.

    The link is the logit between two bounds, and otherwise the identity.
    """
    observed, count = ~np.isnan(values), len(weights)
    if observed.all():
        # Equal weights become exactly 1, so that a share is the same number as in `accuracy`.
        relative, none = weights / weights.max(), np.zeros(len(values))
        estimate = values @ relative / relative.sum()
        return Completion(
            estimate, (values - estimate[:, None]) * weights, none, none, none + 1, 0.0
        )

    bounded = np.isfinite(bounds[1] - bounds[0])
    low, high = bounds if bounded else (np.nanmin(values), np.nanmax(values))
    reach = (high - low) or 1.0
    scaled = np.where(observed, (values - low) / reach, 0)
    _, first, block = np.unique(
        np.packbits(observed.T, axis=1), axis=0, return_index=True, return_inverse=True
    )
    seen, sizes = observed[:, first], np.bincount(block, weights * count)
    means = np.array([np.bincount(block, row * weights * count) / sizes for row in scaled])
    blocks = _Blocks(seen * sizes, means)
    _require_connected(blocks, models)

    # Graded scores vary less than right and wrong ones with the same mean, and so say more.
    mean = scaled[observed].mean()
    dispersion = max(scaled[observed].var() / max(mean * (1 - mean), 1e-12), 1e-6)
    fit = _fitted(blocks, dispersion, logit=bool(bounded))

    expected = fit.expected[:, block]
    residuals = np.where(observed, scaled - expected, 0)
    influence = residuals + expected
    del scaled, expected
    estimate = influence @ weights
    influence -= estimate[:, None]
    cross, of_blocks, hessian = fit.curvature(blocks)
    # For each model's gaps (rows), the leverage that each model (columns) would have with them.
    leverages = cross.sum(axis=1) / np.maximum(seen @ cross.T, 1e-12)
    misfit = _misfit_on_others(residuals, observed, weights, leverages)

    # A column also moves the effects, and through them every cell that is filled in.
    unseen = ~seen * sizes * fit.slope
    inverse, column_sums = np.linalg.inv(hessian), residuals.sum(axis=0)
    response = (np.diag(unseen.sum(axis=1)) - (unseen / of_blocks) @ cross.T) @ inverse
    influence += response @ residuals
    influence += ((unseen - response @ cross) / of_blocks)[:, block] * column_sums
    influence -= (influence @ weights)[:, None]
    leverage = 1 + np.maximum(np.diag(response), 0)
    return Completion(
        np.clip(low + reach * estimate, *bounds),
        influence * (reach * weights),
        (response**2).sum(axis=1) * fit.model_precision * dispersion * (reach / count) ** 2,
        misfit * reach**2,
        leverage,
        float(np.square(residuals).sum() / observed.sum() * reach**2),
    )


def _misfit_on_others(
    residuals: Floats, observed: np.ndarray, weights: Floats, leverages: Floats
) -> Floats:
    """Give each model's gaps to the models that ran most of them, and see how far those miss.

    Returns the mean squared miss, less what noise explains. It is large where models specialise,
    or where the items were picked by one model's answers.
    """
    own = residuals - residuals.sum(axis=0) / observed.sum(axis=0)
    own *= observed
    gaps = ~observed * weights
    share = gaps.sum(axis=1, keepdims=True)
    misses = gaps @ own.T - share * (own @ weights)
    own **= 2
    own *= weights
    noise = (1 - 2 * share) * (gaps @ own.T) + share**2 * (own @ weights)
    inside = gaps @ observed.T
    peers = (inside > share / 2) & (observed @ weights - inside > (1 - share) / 2)
    # The peers' residuals sum to zero, which costs one degree of freedom.
    excess = np.where(peers, (misses**2 - noise) * leverages**2, 0).sum(axis=1)
    return np.maximum(excess, 0) / np.maximum(peers.sum(axis=1) - 1, 1)


def _fitted(blocks: _Blocks, dispersion: float, *, logit: bool) -> _TwoWay:
    """The effects of greatest quasi-posterior, by Newton's method."""
    precisions = (dispersion / MODEL_SD**2, dispersion / BLOCK_SD**2) if logit else (1e-7, 0.0)
    mean = ((blocks.weight * blocks.means).sum() + 0.5) / (blocks.weight.sum() + 1)
    offset = special.logit(mean) if logit else mean
    model, block = (np.zeros(size) for size in blocks.means.shape)
    for _ in range(_MOST_STEPS):
        expected = offset + model[:, None] + block
        expected = special.expit(expected) if logit else expected
        fit = _TwoWay(expected, logit, *precisions)
        cross, of_blocks, hessian = fit.curvature(blocks)
        misses = blocks.weight * (blocks.means - expected)
        block_step = (misses.sum(axis=0) - precisions[1] * block) / of_blocks
        gradient = misses.sum(axis=1) - precisions[0] * model - cross @ block_step
        model_step = np.linalg.solve(hessian, gradient)
        block_step -= model_step @ cross / of_blocks
        del cross, misses
        if (largest := max(np.abs(model_step).max(), np.abs(block_step).max())) < 1e-4:
            break
        # A step of over 2 logits can overshoot.
        share = min(1, 2 / largest) if logit else 1
        model, block = model + share * model_step, block + share * block_step
    return fit


def _require_connected(blocks: _Blocks, models: Sequence[Label]) -> None:
    linked = blocks.weight @ blocks.weight.T > 0
    count, group = scipy.sparse.csgraph.connected_components(linked, directed=False)
    if count > 1:
        smallest = group == np.argmin(np.bincount(group))
        apart, rest = (list(compress(models, side)) for side in (smallest, ~smallest))
        raise InputError(
            f"No items link {listing(apart, 3)} to {listing(rest, 3)}, so nothing shows whose "
            "were harder. Check the item ids, or rank each group by itself with where=."
        )
