"""A variance study's mean and effects given its sds, by the equations of its `MixedModel`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.cluster.vq import vq

from howsure.core.blocks import blocks
from howsure.core.types import Floats
from howsure.data.covariates import Covariates
from howsure.data.formula_rows import FormulaDesign, FormulaRows
from howsure.data.model_matrix import Grouping, ModelMatrix
from howsure.frequentist.henderson import Anova
from howsure.models.equations import BATCH_CELLS, MOST_EXACT_OPERATIONS, Equations, Factored
from howsure.models.mixed import MixedModel
from howsure.models.priors import ModelPriors, NormalPrior


@dataclass(frozen=True, eq=False)
class SourceEffects:
    """`order` has the source of each of the mixed model's groupings, whose largest is last."""

    mixed: MixedModel
    order: list[int]
    anova: Anova

    @classmethod
    def of(cls, values: Floats, anova: Anova, mean_prior_sd: float) -> Self:
        """The model `score ~ 1 + (1 | source) + ...`. The priors of its sds are not needed."""
        effects = anova.effects
        order = sorted(range(len(effects)), key=lambda j: len(effects[j].levels))
        columns = {effect.name: effect.codes for effect in effects}
        covariates = Covariates(len(values), columns, {one.name: one.levels for one in effects})
        intercept = ModelMatrix.of([()], covariates)
        groupings = tuple(
            Grouping((effect.name,), np.arange(len(effect.levels))[:, None], intercept, False)
            for effect in (effects[j] for j in order)
        )
        design = FormulaDesign(intercept, groupings)
        rows = FormulaRows("", "score", values, (), covariates, design, np.arange(len(values)))
        mean = NormalPrior(np.array([anova.mean]), np.array([[mean_prior_sd]]))
        return cls(
            MixedModel(rows, "normal", ModelPriors(mean, mean, (), None, None)), order, anova
        )

    @cached_property
    def equations(self) -> Equations:
        """For noise of unit variance."""
        return Equations.of(self.mixed.matrix, np.ones(len(self._centred)), self.mixed.shapes)

    def marginal(self, study_sds: Floats) -> Floats:
        """The exact `variance.Marginal`."""
        batches = blocks(len(study_sds), self.equations.cells + len(self._centred), BATCH_CELLS)
        return np.vstack([self._marginal(study_sds[some]) for some in batches])

    def drawn(self, study_sds: Floats, means: Floats, rng: np.random.Generator) -> list[Floats]:
        """Each source's effects over its sd, as (draw, level), given draws of the sds and mean.

        Where factoring is dear, draws with similar sds share the effects' conditional.
        """
        count, equations = len(means), self.equations
        totals = self.mixed.summed(np.stack([self._centred, np.ones(len(self._centred))]))
        sums = totals[0] - np.outer(means - self.anova.mean, totals[1])
        affordable = max(int(count * MOST_EXACT_OPERATIONS / equations.operations), 1)
        if affordable >= count:
            batches = [(some, some) for some in blocks(count, equations.cells, BATCH_CELLS)]
        else:
            nearest = vq(np.log(study_sds), np.log(study_sds[:affordable]))[0]
            batches = [(nearest == i, slice(i, i + 1)) for i in np.unique(nearest)]

        effects = np.empty(sums.shape)
        for some, centres in batches:
            factored, noise_variance = self._factored(study_sds[centres], 0.0)
            white = factored.whitened(factored.pulled_back(sums[some] / noise_variance[:, None]))
            white += rng.standard_normal(white.shape)
            effects[some] = factored.effects(factored.coloured(white))
        ends = np.cumsum([levels for levels, _ in self.mixed.shapes])
        parts = dict(zip(self.order, np.split(effects, ends, axis=1)[1:], strict=False))
        return [parts[j] / study_sds[:, [j]] for j in range(len(parts))]

    @cached_property
    def _centred(self) -> Floats:
        return self.mixed.rows.values - self.anova.mean

    def _factored(self, study_sds: Floats, mean_sd: float) -> tuple[Factored, Floats]:
        """The factor at each row of sds, and the noise's variance. A mean with no sd is held."""
        residual = study_sds[:, len(self.order) :]
        noise_variance = self.anova.squares.floor[0] + (residual**2).sum(axis=1)
        roots = [np.full((1, 1, 1), mean_sd), *(study_sds[:, j, None, None] for j in self.order)]
        return self.equations.factored(roots, 1 / noise_variance), noise_variance

    def _marginal(self, study_sds: Floats) -> Floats:
        """From the penalised residual sum of squares (Bates et al. 2015, equation 34)."""
        mixed, centred = self.mixed, self._centred
        factored, noise_variance = self._factored(study_sds, mixed.priors.coefficients.sds[0])
        gradient = mixed.summed(centred[None]) / noise_variance[:, None]
        standard = factored.coloured(factored.whitened(factored.pulled_back(gradient)))
        effects = factored.effects(standard)
        squares = np.square(centred - mixed.combined(effects)).sum(axis=1)
        deviance = len(centred) * np.log(noise_variance) + squares / noise_variance
        deviance += np.square(standard).sum(axis=1) + 2 * factored.half_log_det

        along_mean = np.zeros_like(effects)
        along_mean[:, 0] = 1
        variance = np.square(factored.whitened(factored.pulled_back(along_mean))).sum(axis=1)
        centre = self.anova.mean + effects[:, 0]
        return np.column_stack([-deviance / 2, centre, np.log(variance) / 2])
