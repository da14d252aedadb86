"""Variance components: a mixed model with an intercept and a scalar effect for each source.

Beyond `MixedModel`, each source has a `tail_factor`, the noise is at least the scores' rounding,
and the mean keeps within the scores' bounds. A reduction's points hold the log of each source's sd
in this study, and then the standard normal behind each tail factor.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy import special

from howsure.core.groups import Factor
from howsure.core.types import UNBOUNDED, Bounds, Floats
from howsure.frequentist.anova import source_spreads
from howsure.frequentist.henderson import Anova
from howsure.models.base import Model, NamedDraws, Observed, Reduction, add_dim
from howsure.models.kurtosis import define_tail_factor, tail_factor
from howsure.models.sd_prior import EFFECT_UPPER, NOISE_UPPER, SdPrior
from howsure.models.symptoms import Symptom, too_few
from howsure.models.variance_symptoms import symptoms

# A balanced layout is fitted without the mixed model, which takes 0.1 s to import.
if TYPE_CHECKING:
    from howsure.models.variance_effects import SourceEffects

# The sd of the mean's prior, in sds of one score. It narrows a t interval of 3 runs by under 2%.
MEAN_PRIOR_SDS = 20.0
# With fewer runs, passing the checks says little.
_FEWEST_CHECKED = 20

# From rows of the study's sds to rows of: the log-likelihood with the effects and the mean
# integrated out, and the centre and log sd of the mean's normal conditional. Bounds are left aside.
type Marginal = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class VarianceModel(Model):
    """score = mean + an effect for each source + residual.

    Attributes
    ----------
    prior : mapping
        The scales of half-Cauchy priors, for any of the sources.
    upper : float
        The `SdPrior.upper` of the others, in sds of one score.
    """

    kind: ClassVar = "rows"
    sampler: ClassVar[str] = "variance"

    values: Floats
    anova: Anova
    bounds: Bounds
    prior: Mapping[str, float]
    upper: float = EFFECT_UPPER

    @cached_property
    def sd_prior(self) -> SdPrior:
        """Flat where the other sources would hide an sd."""
        squares = self.anova.squares
        lower = squares.detectable
        upper = np.full(len(lower), squares.unit * (self.upper if len(lower) > 1 else NOISE_UPPER))
        for source, scale in self.prior.items():
            place = squares.sources.index(source)
            lower[place] = upper[place] = scale
        return SdPrior(lower, upper)

    @cached_property
    def tail_spreads(self) -> Floats:
        """The sd of each source's log tail factor."""
        codes = [*(effect.codes for effect in self.anova.effects), np.arange(len(self.values))]
        return source_spreads(self.values, codes[: len(self.anova.squares.sources)])

    @cached_property
    def effects(self) -> "SourceEffects":
        """The mixed model at given sds."""
        from howsure.models.variance_effects import SourceEffects

        return SourceEffects.of(self.values, self.anova, self._mean_prior_sd)

    def define(self, pm: Any) -> None:
        anova, dims = self.anova, add_dim(pm, "source", self.anova.squares.sources)
        add_dim(pm, "row", range(len(self.values)))
        centre, spread = anova.mean, self._mean_prior_sd
        if self.bounds == UNBOUNDED:
            mean = pm.Normal("mean", centre, spread)
        else:
            lower, upper = (end if np.isfinite(end) else None for end in self.bounds)
            mean = pm.TruncatedNormal("mean", centre, spread, lower=lower, upper=upper)

        unrounded_sd = self.sd_prior.define(pm, "unrounded_sd", dims=dims)
        variances = unrounded_sd**2 + self._rounding
        pm.Deterministic("sd", pm.math.sqrt(variances), dims=dims)
        if len(self._rounding) > 1:
            pm.Deterministic("share", variances / variances.sum(), dims=dims)
        study_sd = unrounded_sd * pm.math.sqrt(define_tail_factor(pm, self.tail_spreads, dims=dims))

        expected, noise_variance = mean, anova.squares.floor[0]
        for j, (name, effect) in enumerate(self._named_effects.items()):
            levels, index = self._drawn_levels(effect)
            dim = add_dim(pm, f"{name}_level", [effect.levels[level] for level in levels])
            z = pm.Normal(f"{name}_z", dims=dim)
            deviation = study_sd[j] * z[pm.Data(f"{name}_index", index.clip(0), dims="row")]
            if (index < 0).any():
                is_alone = pm.Data(f"{name}_is_alone", 1.0 * (index < 0), dims="row")
                deviation *= 1 - is_alone
                noise_variance += is_alone * study_sd[j] ** 2
            expected += deviation
        if anova.has_residual:
            noise_variance += study_sd[-1] ** 2
        pm.Normal("score", expected, pm.math.sqrt(noise_variance), observed=self.values, dims="row")

    def observed(self) -> Observed:
        return Observed("score", "row", self.values)

    def reduction(self) -> Reduction | None:
        return self.reduction_with(self.anova_marginal) if self.anova.is_balanced else None

    def anova_marginal(self, study_sds: Floats) -> Floats:
        """The `Marginal` if the mean squares are independent χ², as in a balanced layout."""
        anova, squares, variances = self.anova, self.anova.squares, study_sds**2
        expectations = squares.floor + variances @ squares.expected.T
        log_likelihood = -(np.log(expectations) + squares.squares / expectations) @ squares.df / 2
        error_variance = variances @ anova.mean_weights + squares.floor[0] / len(self.values)
        log_likelihood -= np.log(error_variance + self._mean_prior_sd**2) / 2
        log_sd = -np.log(1 / error_variance + self._mean_prior_sd**-2) / 2
        return np.column_stack([log_likelihood, np.full(len(log_sd), anova.mean), log_sd])

    def reduction_with(self, marginal: Marginal) -> Reduction:
        """The posterior under this likelihood."""
        count, squares = len(self.tail_spreads), self.anova.squares

        def parts(points: Floats) -> tuple[Floats, Floats, Floats]:
            study_sds = np.exp(points[:, :count])
            factors = tail_factor(points[:, count:], self.tail_spreads)
            return marginal(study_sds).T, study_sds / np.sqrt(factors), factors

        def log_density(points: Floats) -> Floats:
            (log_likelihood, centre, log_sd), unrounded_sds, _ = parts(points)
            below, above = self._below_bounds(centre, np.exp(log_sd))
            log_prior = self.sd_prior.log_density(unrounded_sds)
            log_prior -= (points[:, count:] ** 2).sum(axis=1) / 2
            return log_prior + log_likelihood + np.log(above - below)

        def complete(points: Floats, rng: np.random.Generator) -> NamedDraws:
            (_, centre, log_sd), unrounded_sds, factors = parts(points)
            quantiles = rng.uniform(*self._below_bounds(centre, np.exp(log_sd)))
            variances = unrounded_sds**2 + self._rounding
            shares = {"share": variances / variances.sum(axis=1, keepdims=True)}
            return {
                "sd": np.sqrt(variances),
                **(shares if count > 1 else {}),
                "mean": centre + np.exp(log_sd) * special.ndtri(quantiles),
                "unrounded_sd": unrounded_sds,
                "unrounded_sd_scale_quantile": self.sd_prior.scale_quantiles(unrounded_sds, rng),
                "tail_factor": factors,
            }

        start = np.log(np.maximum(np.sqrt(squares.variances), squares.detectable))
        return Reduction(log_density, np.r_[start, np.zeros(count)], None, complete)

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        if all(f"{name}_z" in draws for name in self._named_effects):
            return {}
        standard = self.effects.drawn(self.study_sds(draws), draws["mean"][:, 0], rng)
        return {
            f"{name}_z": z[:, self._drawn_levels(effect)[0]]
            for (name, effect), z in zip(self._named_effects.items(), standard, strict=True)
        }

    def study_sds(self, draws: NamedDraws) -> Floats:
        """The sds that this study's effects and noise have, before rounding."""
        return draws["unrounded_sd"] * np.sqrt(draws["tail_factor"])

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        sds = np.sqrt(self.study_sds(draws) ** 2 + self._rounding)
        return symptoms(self.values, self.anova, sds, rng)

    def too_small(self) -> str | None:
        return too_few(len(self.values), "run", _FEWEST_CHECKED)

    def other_priors(self) -> Mapping[str, Model]:
        others = {
            "smaller effects": replace(self, upper=self.upper / 3),
            "larger effects": replace(self, upper=self.upper * 10),
        }
        return others | ({"the default": replace(self, prior={})} if self.prior else {})

    @property
    def _mean_prior_sd(self) -> float:
        return MEAN_PRIOR_SDS * self.anova.squares.unit

    @property
    def _rounding(self) -> Floats:
        """The variance that rounding adds to each source, which is to the residual alone."""
        squares = self.anova.squares
        return squares.floor[0] * (np.arange(len(squares.sources)) == len(self.anova.effects))

    @cached_property
    def _named_effects(self) -> dict[str, Factor]:
        """The sources with effects, by distinct names that PyMC allows."""
        from howsure.models.variable_names import safe_name

        named: dict[str, Factor] = {}
        for effect in self.anova.effects:
            name = safe_name(effect.name)
            while name in named:
                name += "_"
            named[name] = effect
        return named

    def _drawn_levels(self, effect: Factor) -> tuple[np.ndarray, np.ndarray]:
        """The levels that have a variable, and each run's place among them, or -1.

        Without a residual, a level that only one run used is that run's noise.
        """
        is_drawn = (effect.counts() > 1) | self.anova.has_residual
        places = np.where(is_drawn, np.cumsum(is_drawn) - 1, -1)
        return np.flatnonzero(is_drawn), places[effect.codes]

    def _below_bounds(self, centre: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """A normal's mass below each of the bounds."""
        lower, upper = self.bounds
        return special.ndtr((lower - centre) / sd), special.ndtr((upper - centre) / sd)
