"""A generalised linear mixed model: its rows, its family and its priors."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from howsure.core.types import Floats, Label
from howsure.data.covariates import Covariates
from howsure.data.formula_rows import FormulaDesign, FormulaRows
from howsure.models.families import FAMILIES, Auxiliary, Family, Normal, Ordinal, Student
from howsure.models.hyperparameters import HyperSpace
from howsure.models.parameters import Parameters
from howsure.models.priors import HalfStudent, ModelPriors, NormalPrior

# A design matrix with no more cells than this is faster dense.
_MOST_DENSE_CELLS = 20_000
# Added to each side's count before the prior is centred, so that a count of zero is not used twice.
# Twenty right answers of twenty then get about the interval of Jeffreys' prior.
_CENTRE_EVENTS = 6


@dataclass(frozen=True, eq=False)
class MixedModel:
    """outcome ~ family(η), with η = offset + X coefficient + Z deviation.

    Each grouping's deviations are normal about zero, independently for each level.
    """

    rows: FormulaRows
    family_name: str
    priors: ModelPriors

    @classmethod
    def of(cls, rows: FormulaRows, family_name: str, prior: Any = None) -> Self:
        """The model under its default priors, but for those that `prior=` sets."""
        # The defaults follow from the rows and the family alone.
        bare = cls(rows, family_name, None)  # type: ignore[arg-type]
        others = ["correlation"] * bool(bare.labels["correlation"])
        others += [bare.family.noise] * bare.has_noise  # type: ignore[list-item]
        others += ["nu"] * isinstance(bare.family, Student)
        others += ["cutpoint"] * isinstance(bare.family, Ordinal)
        names: Any = {**bare.labels, "sd": bare.sources}
        return replace(bare, priors=bare._default_priors().having(prior, names, others))

    @property
    def design(self) -> FormulaDesign:
        """How covariates become predictors."""
        return self.rows.design

    @cached_property
    def family(self) -> Family:
        """The likelihood. An ordinal score counts as its number, or else as its rank from 1."""
        if self.family_name != "ordinal":
            return FAMILIES[self.family_name]()
        values = np.unique(self.rows.values) + bool(self.rows.categories)
        return Ordinal(tuple(values.tolist()))

    @cached_property
    def outcomes(self) -> np.ndarray:
        """The outcomes as the likelihood has them: for an ordinal one, positions from 0."""
        values = self.rows.values
        if isinstance(self.family, Ordinal):
            return np.unique(values, return_inverse=True)[1]
        return values.astype(np.int64) if self.family.is_discrete else values

    @cached_property
    def response(self) -> Floats:
        """The `y` of the family's methods."""
        return self.family.response(self.outcomes.astype(float))

    @property
    def has_noise(self) -> bool:
        """Whether the noise's size is a parameter."""
        return self.family.noise is not None and self.design.se is None

    @property
    def is_gaussian(self) -> bool:
        """Whether the effects integrate out, under row weights that differ only by a factor."""
        return isinstance(self.family, Normal) and self.design.noise is None

    @cached_property
    def sources(self) -> list[str]:
        """A name for each grouped effect that has an sd."""
        return [source for grouping in self.design.groupings for source in grouping.sources]

    @cached_property
    def labels(self) -> dict[str, tuple[Label, ...]]:
        """The labels of each quantity that can have several, and none where the model lacks it."""
        design, groupings = self.design, self.design.groupings
        residual = ["residual"] * (self.has_noise and self.family.noise == "residual")
        pairs = (
            (group.sources[j], group.sources[i])
            for group in groupings
            if group.correlated
            for i, j in zip(*np.tril_indices(group.shape[1], -1), strict=True)
        )
        deviations = (
            (source, level)
            for group in groupings
            for level in group.levels(self.rows.covariates)
            for source in group.sources
        )
        categories = self.rows.categories or np.unique(self.rows.values).tolist()
        steps = (
            [f"{_text(a)} | {_text(b)}" for a, b in pairwise(categories)]
            if self.family_name == "ordinal"
            else []
        )
        components = [*dict.fromkeys(group.name for group in groupings), "residual"]
        return {
            "coefficient": design.fixed.names,
            "sd": (*self.sources, *residual),
            "share": tuple(components) if groupings else (),
            "correlation": tuple(pairs),
            "deviation": tuple(deviations),
            "log_sd_slope": design.noise.names[1:] if design.noise else (),
            "cutpoint": tuple(steps),
        }

    @cached_property
    def space(self) -> HyperSpace:
        """The hyperparameters."""
        groupings = tuple((group.shape[1], group.correlated) for group in self.design.groupings)
        gaps = max(len(self.labels["cutpoint"]) - 1, 0)
        return HyperSpace(self.priors, groupings, isinstance(self.family, Student), gaps)

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """The numbers of levels and of their effects: of the coefficients, then each grouping."""
        return [(1, len(self.design.fixed.names)), *(g.shape for g in self.design.groupings)]

    @cached_property
    def matrix(self) -> Any:
        """[X Z], sparse unless it is small or mostly filled."""
        parts: list[Any] = [self.design.fixed, *self.design.groupings]
        matrix = sparse.hstack([part.matrix(self.rows.covariates) for part in parts], format="csr")
        cells = matrix.shape[0] * matrix.shape[1]
        return matrix.toarray() if cells <= max(_MOST_DENSE_CELLS, 3 * matrix.nnz) else matrix

    @cached_property
    def offset(self) -> Floats:
        """Each row's offset."""
        return self.design.offset(self.rows.covariates)

    def trials(self, covariates: Covariates) -> Any:
        """Each row's number of trials, or one number for all."""
        trials = self.design.trials
        return covariates.numbers(trials) if isinstance(trials, str) else float(trials or 1)

    def noise_columns(self, covariates: Covariates) -> Floats:
        """What the noise's slopes multiply: its predictors, less their means in the fitted rows."""
        if covariates is self.rows.covariates:
            return self._noise_matrix[0]
        assert self.design.noise is not None
        return self.design.noise.matrix(covariates).toarray()[:, 1:] - self._noise_matrix[1]

    def auxiliary(self, draws: Parameters, covariates: Covariates | None = None) -> Auxiliary:
        """What the likelihood needs beside η, by default for the fitted rows."""
        covariates, noise = covariates or self.rows.covariates, draws.noise
        if self.design.se is not None:
            noise = covariates.numbers(self.design.se)
        elif self.design.noise is not None:
            slopes = draws.noise_slopes @ self.noise_columns(covariates).T
            noise = noise * np.exp(slopes.clip(-100, 100))
        cutpoints = draws.cutpoints if isinstance(self.family, Ordinal) else None
        return Auxiliary(noise, draws.nu, cutpoints, self.trials(covariates))

    def predictor(self, draws: Parameters) -> Floats:
        """η of the fitted rows, as (draw, row)."""
        return self.combined(np.hstack([draws.coefficient, draws.deviation])) + self.offset

    def combined(self, effects: Floats) -> Floats:
        """[X Z] times each row of effects."""
        return _times(self.matrix, effects)

    def summed(self, values: Floats) -> Floats:
        """[X Z]' times each row of values."""
        return _times(self._transposed, values)

    @cached_property
    def prior_predictor(self) -> Floats:
        """η where every effect is at its prior mean."""
        mean = self.priors.coefficients.mean
        return self.matrix @ np.pad(mean, (0, self.matrix.shape[1] - len(mean))) + self.offset

    @cached_property
    def _transposed(self) -> Any:
        return self.matrix.T.tocsr() if sparse.issparse(self.matrix) else self.matrix.T

    def log_likelihood(self, draws: Parameters) -> Floats:
        """Of each fitted row under each draw."""
        given = self.auxiliary(draws)
        kernel = self.family.log_kernel(self.response, self.predictor(draws), given)
        return kernel + self.family.log_constant(self.response, given.trials)

    def simulate(self, draws: Parameters, rng: np.random.Generator) -> Floats:
        """New outcomes for the fitted rows and levels, one set for each draw."""
        return self.family.simulate(self.predictor(draws), self.auxiliary(draws), rng)

    def prior_draws(self, count: int, rng: np.random.Generator) -> Parameters:
        """Draws of every parameter from its prior."""
        draws, prior = self.space.parameters(self.space.draw(count, rng)), self.priors.coefficients
        coefficient = prior.mean + rng.standard_normal((count, len(prior.mean))) @ prior.root.T
        deviations = [
            (rng.standard_normal((count, *shape)) @ root.mT).reshape(count, -1)
            for shape, root in zip(self.shapes[1:], draws.roots, strict=True)
        ]
        deviation = np.hstack([np.empty((count, 0)), *deviations])
        return replace(draws, coefficient=coefficient, deviation=deviation)

    @cached_property
    def rough_predictor(self) -> Floats:
        """An η for each row from its outcome alone, less its offset."""
        trials = self.trials(self.rows.covariates)
        return self.family.rough_predictor(self.response, trials) - self.offset

    @cached_property
    def centre(self) -> float:
        """The η of the average outcome, less the offset."""
        trials = self.trials(self.rows.covariates)
        if not self.family.is_discrete or isinstance(self.family, Ordinal):
            return float(self.rough_predictor.mean())
        events = self.response.sum() + _CENTRE_EVENTS
        if self.family.link == "log":
            return float(np.log(events / np.exp(self.offset).sum()))
        misses = (trials - self.response).sum() + _CENTRE_EVENTS
        return float(np.log(events / misses) - self.offset.mean())

    @cached_property
    def _noise_matrix(self) -> tuple[Floats, Floats]:
        assert self.design.noise is not None
        columns = self.design.noise.matrix(self.rows.covariates).toarray()[:, 1:]
        return columns - columns.mean(axis=0), columns.mean(axis=0)

    def _default_priors(self) -> ModelPriors:
        covariates, spread = self.rows.covariates, float(self.rough_predictor.std())
        if self.design.se is not None:
            spread = float(np.hypot(spread, np.median(covariates.numbers(self.design.se))))
        # The sd of few groups' scores can be far below the truth, which a Cauchy tail allows for.
        # On the logit and log scales, the data often has no upper limit for an sd to offer.
        if self.family.link == "identity":
            unit, sd = 3 * spread, HalfStudent(1, 2.5 * spread)
        else:
            unit = max(spread, 1)
            sd = HalfStudent(3, 2.5 * unit)
        coefficients = NormalPrior.weak(self.design.fixed, covariates, self.centre, unit)
        sds = []
        for group in self.design.groupings:
            columns = group.effects.matrix(covariates).toarray()
            sds += [replace(sd, scale=sd.scale * reach) for reach in _reaches(columns)]
        noise = sd if self.family.noise == "residual" else HalfStudent(3, 1.0)
        slopes = None
        if self.design.noise is not None:
            whole = NormalPrior.weak(self.design.noise, covariates, 0, 0.7)
            slopes = NormalPrior(whole.mean[1:], whole.root[1:, 1:])
        return ModelPriors(
            coefficients, coefficients, tuple(sds), noise if self.has_noise else None, slopes
        )


def _times(matrix: Any, vectors: Floats) -> Floats:
    if not sparse.issparse(matrix):
        return vectors @ matrix.T
    # SciPy multiplies a few vectors faster one at a time, and that keeps each one contiguous.
    if len(vectors) <= 8:
        return np.array([matrix @ vector for vector in vectors])
    return np.ascontiguousarray((matrix @ vectors.T).T)


def _reaches(columns: Floats) -> list[float]:
    """How large each grouped effect must be to move η by one.

    An intercept far from the data must also undo what the slopes add there.
    """
    means, sds = columns.mean(axis=0), columns.std(axis=0)
    is_indicator = np.isin(columns, (0, 1)).all(axis=0) | (sds == 0)
    distance = np.sqrt(1 + ((means / np.where(is_indicator, np.inf, sds)) ** 2).sum())
    slopes = 1 / np.where(is_indicator, np.abs(columns).max(axis=0), sds)
    return np.where(sds == 0, distance * slopes, slopes).tolist()


def _text(category: Label) -> str:
    return f"{category:g}" if isinstance(category, float) else str(category)
