"""The effects given the hyperparameters, as a function of variates that are nearly standard normal.

With the log-likelihood replaced by a quadratic in η, the effects' conditional is a normal, with
mean m and precision L L'. Writing them as m + L⁻ᵀ z is a change of variables, so the density of the
hyperparameters and z is exactly the model's. For normal noise, z is independent of the
hyperparameters, and otherwise nearly so.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from howsure.core.blocks import blocks
from howsure.core.types import Floats
from howsure.inference.mixed.row_blocks import RowBlocks
from howsure.models.equations import BATCH_CELLS, Equations, Factored, pick
from howsure.models.families import Auxiliary
from howsure.models.mixed import MixedModel
from howsure.models.parameters import Parameters

# The rows from which the weights' change with the noise is judged.
_PROBES = 32


@dataclass(frozen=True, eq=False)
class Expansion:
    """The log-likelihood to second order, about some effects and hyperparameters.

    Effects are measured from their prior mean.

    Attributes
    ----------
    effects, eta : array
        The centre.
    gradient : array
        A' times the score there.
    about : Parameters
        One draw of the hyperparameters, which `gradient` and `equations` hold for.
    """

    model: MixedModel
    effects: Floats
    eta: Floats
    gradient: Floats
    equations: Equations
    about: Parameters

    @classmethod
    def of(cls, model: MixedModel, effects: Floats, draws: Parameters) -> Self:
        """About the average of some draws. Averaged derivatives suit a skewed conditional."""
        score, weights = np.zeros((2, len(model.response)))
        for some in blocks(len(draws), len(score), BATCH_CELLS):
            at = model.response, predictor(model, effects[some]), model.auxiliary(draws[some])
            score += model.family.score(*at).sum(axis=0) / len(draws)
            weights += model.family.information(*at).sum(axis=0) / len(draws)
        equations = Equations.of(model.matrix, weights, model.shapes)
        middle = draws[np.argsort(draws.noise.sum(axis=1))[[len(draws) // 2]]]
        gradient = model.summed(score[None])[0]
        centre = effects.mean(axis=0)
        return cls(model, centre, predictor(model, centre[None])[0], gradient, equations, middle)

    @classmethod
    def rough(cls, model: MixedModel, about: Parameters) -> Self:
        """About each row's own outcome, which is where fitting a GLM starts."""
        eta, given = (model.rough_predictor + model.offset)[None], model.auxiliary(about)
        effects = np.zeros(model.matrix.shape[1])
        weights = model.family.information(model.response, eta, given)[0]
        start = predictor(model, effects[None])[0]
        gradient = model.summed(weights * (eta - start))[0]
        equations = Equations.of(model.matrix, weights, model.shapes)
        return cls(model, effects, start, gradient, equations, about)

    def conditional(self, points: Floats, *, rough: bool = False) -> "Conditional":
        """The conditional at each of these points of the hyperparameters."""
        model = self.model
        draws = model.space.parameters(points)
        scale = self.scale(draws)
        factored = self.equations.factored([self._prior_root, *draws.roots], scale)
        gradient = scale[:, None] * self.right_side
        if self._follows_shape and not rough:
            gradient += self._gradient_at(draws) - scale[:, None] * self._own_gradient
        mode = factored.whitened(factored.pulled_back(gradient))
        log_prior = model.space.log_density(points) - factored.half_log_det
        return Conditional(self, points, factored, mode, log_prior)

    def log_marginal(self, points: Floats) -> Floats:
        """Laplace's approximation to the hyperparameters' posterior, exact for normal noise."""
        width = self.equations.cells + (0 if self.model.is_gaussian else 4 * len(self.eta))
        parts = (self.conditional(points[some]) for some in blocks(len(points), width, BATCH_CELLS))
        return np.concatenate([part.log_density(np.zeros_like(part.mode)) for part in parts])

    def scale(self, draws: Parameters) -> Floats:
        """How much larger the rows' weights are under each draw than in `equations`."""
        if not (self.model.has_noise or self._follows_shape):
            return np.ones(len(draws))
        if self.model.is_gaussian:
            return (self.about.noise / draws.noise)[:, 0] ** 2
        return self._probed(draws) / self._own_probe

    def log_likelihood(self, effects: Floats, draws: Parameters, given: Auxiliary) -> Floats:
        """Of all rows together, up to a constant. For normal noise it needs no pass over them."""
        model = self.model
        if not model.is_gaussian:
            return self._rows.log_likelihood(effects, given)
        shift = effects - self.effects
        squares = self._squares + (
            shift * ((self.equations.matrix @ shift.T).T - 2 * self.gradient)
        ).sum(axis=1)
        scale = self.scale(draws)
        return (len(self.eta) * np.log(scale) - scale * squares) / 2

    @cached_property
    def _rows(self) -> RowBlocks:
        return RowBlocks.of(self.model)

    @cached_property
    def gradient_rows(self) -> RowBlocks:
        """The rows, in the precision that gradients need."""
        return RowBlocks.of(self.model, self.model.family.score_dtype)

    @cached_property
    def _prior_root(self) -> Floats:
        return self.model.priors.coefficients.root[None]

    @cached_property
    def right_side(self) -> Floats:
        """The equations' right-hand side."""
        return self.equations.matrix @ self.effects + self.gradient

    @cached_property
    def _squares(self) -> float:
        noise = self.model.auxiliary(self.about).noise
        return float((((self.model.response - self.eta) / noise) ** 2).sum())

    @property
    def _follows_shape(self) -> bool:
        """Whether hyperparameters change the score by more than a common factor."""
        return not self.model.is_gaussian and bool(self.model.has_noise or self.model.space.gaps)

    def _gradient_at(self, draws: Parameters) -> Floats:
        model = self.model
        eta = np.broadcast_to(self.eta, (len(draws), len(self.eta)))
        return model.summed(model.family.score(model.response, eta, model.auxiliary(draws)))

    @cached_property
    def _own_gradient(self) -> Floats:
        return self._gradient_at(self.about)

    @cached_property
    def _probes(self) -> tuple[np.ndarray, Any]:
        ranks = np.linspace(0, len(self.eta) - 1, _PROBES + 2)[1:-1].astype(np.intp)
        rows = np.lexsort((self.model.response, self.eta))[ranks]
        return rows, self.model.rows.covariates.take(rows)

    def _probed(self, draws: Parameters) -> Floats:
        (rows, covariates), model = self._probes, self.model
        noise = draws.noise if model.design.se is None else covariates.numbers(model.design.se)
        given = Auxiliary(noise, draws.nu, draws.cutpoints, model.trials(covariates))
        eta = np.broadcast_to(self.eta[rows], (len(draws), len(rows)))
        return model.family.information(model.response[rows], eta, given).sum(axis=1)

    @cached_property
    def _own_probe(self) -> Floats:
        return self._probed(self.about)


@dataclass(frozen=True, eq=False)
class Conditional:
    """The change of variables at some points. `mode` is L' m, and `log_prior` has its Jacobian."""

    expansion: Expansion
    points: Floats
    factored: Factored
    mode: Floats
    log_prior: Floats

    @cached_property
    def draws(self) -> Parameters:
        """The hyperparameters."""
        return self.expansion.model.space.parameters(self.points)

    @cached_property
    def given(self) -> Auxiliary:
        """What the likelihood needs of them."""
        return self.expansion.model.auxiliary(self.draws)

    def effects(self, white: Floats) -> Floats:
        """The effects that these z stand for."""
        return self.factored.effects(self.factored.coloured(self.mode + white))

    def log_density(self, white: Floats) -> Floats:
        """The posterior of the points and z, up to a constant."""
        return self.evaluated(white)[0]

    def evaluated(self, white: Floats) -> tuple[Floats, Floats]:
        """`log_density` and `effects` together."""
        standard = self.factored.coloured(self.mode + white)
        effects = self.factored.effects(standard)
        log_likelihood = self.expansion.log_likelihood(effects, self.draws, self.given)
        total = self.log_prior + log_likelihood - (standard**2).sum(axis=1) / 2
        return np.where(np.isfinite(total), total, -np.inf), effects

    def gradient(self, white: Floats) -> Floats:
        """The gradient of `log_density` by z."""
        standard = self.factored.coloured(self.mode + white)
        effects = self.factored.effects(standard)
        gradient = self.expansion.gradient_rows.gradient(effects, self.given)
        return self.factored.whitened(self.factored.pulled_back(gradient) - standard)

    def where(self, chosen: np.ndarray, other: Self) -> "Conditional":
        """This one's points where `chosen` holds, and the other's elsewhere."""
        points, mode, log_prior = (
            pick(chosen, getattr(self, name), getattr(other, name))
            for name in ("points", "mode", "log_prior")
        )
        factored = self.factored.where(chosen, other.factored)
        return Conditional(self.expansion, points, factored, mode, log_prior)


def predictor(model: MixedModel, effects: Floats) -> Floats:
    """η for effects that are measured from their prior mean."""
    eta = model.combined(effects)
    eta += model.prior_predictor
    return eta


def with_effects(model: MixedModel, points: Floats, effects: Floats) -> Parameters:
    """Whole draws, from points and their effects."""
    mean = model.priors.coefficients.mean
    coefficient, deviation = mean + effects[:, : len(mean)], effects[:, len(mean) :]
    return replace(model.space.parameters(points), coefficient=coefficient, deviation=deviation)
