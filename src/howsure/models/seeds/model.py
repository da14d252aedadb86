"""The mixed model of a seed study.

    expected = study_mean[config] + seed + fold + seed_fold + own_seed + own_fold
    score ~ Normal(expected, noise[config]), or Student's t

Each effect is Normal(0, sd). The first three are shared by the configs, and the other two have an
sd for each config. A design has only the terms that it can tell apart.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from howsure.core.groups import coordinate, first_rows
from howsure.core.types import Bounds, Floats
from howsure.frequentist.seeds.study import OWN_TERMS, TERMS, Study
from howsure.models.base import Joint, Model, NamedDraws, Observed, Reduction, add_dim
from howsure.models.means.dirichlet import DirichletMeans
from howsure.models.means.units import Units
from howsure.models.sd_prior import SdPrior
from howsure.models.seeds.marginal import CompleteTable
from howsure.models.seeds.priors import POOLING, PriorChoices, SeedPriors, define_log_f
from howsure.models.seeds.quantities import STUDENT_DF, InDraws, InGraph, Quantities
from howsure.models.seeds.symptoms import seed_symptoms
from howsure.models.symptoms import Symptom

# The variable that holds each term's sds. `seed_sd` is a quantity: all that the seed changes.
SD_NAMES = {term: f"{term}_effect_sd" for term in TERMS} | {"noise": "noise"}
# With more sds than this, the Gibbs sampler is faster than importance sampling.
_MOST_REDUCED = 20
# Every draw has several values for each config, so half the usual number are made.
_DRAWS = 4000
# A config's runs show two modes or a rare collapse only from about this many.
_TELLING_RUNS = 10


@dataclass(frozen=True, eq=False)
class SeedModel(Model):
    """A study with normal or `student` noise, whose means lie within `bounds`."""

    kind: ClassVar = "rows"
    sampler: ClassVar = "seeds"

    study: Study
    bounds: Bounds
    student: bool
    choices: PriorChoices

    @cached_property
    def priors(self) -> SeedPriors:
        """The priors, scaled to this study."""
        return SeedPriors.of(self.study, self.choices, self.bounds)

    @cached_property
    def lone_mean(self) -> DirichletMeans | None:
        """One config's seeds are a plain sample, whose mean has the model that `mean` gives it."""
        study, runs = self.study, self.study.runs
        is_plain = len(runs.means) == 1 and runs.level == "seed" and not study.test_variance.any()
        if not is_plain or self.student or self.choices.noise is not None:
            return None
        units = Units.plain(runs.values, self.bounds, study.resolution)
        return units.model("mean", labels=tuple(runs.config.levels), dim="config")

    def define(self, pm: Any) -> None:
        import pytensor.tensor as pt

        study, runs, priors = self.study, self.study.runs, self.priors
        add_dim(pm, "config", runs.config.levels)
        add_dim(pm, "source", study.sources)
        add_dim(pm, "row", range(len(runs.values)))
        config = runs.in_input_order(runs.config.codes)

        study_mean = pm.Uniform("study_mean", priors.lowest, priors.highest, dims="config")
        expected, sds = study_mean[config], {}
        for term in study.terms[:-1]:
            codes, dim = runs.codes(term), add_dim(pm, term, runs.labels(term))
            if term in OWN_TERMS:
                sds[term] = priors.sds[term].define(pm, SD_NAMES[term], dims="config")
                sd = sds[term][runs.config.codes[first_rows(codes)]]
            else:
                sd = sds[term] = _scalar(priors.sds[term]).define(pm, SD_NAMES[term])
            z = pm.Normal(f"{term}_z", dims=dim)
            effect = pm.Deterministic(f"{term}_effect", sd * z, dims=dim)
            expected += study.loadings(term)[config] * effect[runs.in_input_order(codes)]

        unrounded = _scalar(priors.sds["typical"]).define(pm, "typical_noise")
        if priors.is_pooled:
            gap = define_log_f(pm, "noise_log_ratio", priors.below, priors.above, dims="config")
            unrounded = pt.exp(priors.noise_centre(pt.log(unrounded)) + gap)
        noise = pm.Deterministic("noise", pt.sqrt(unrounded**2 + study.floor), dims="config")

        given = {"mu": expected, "sigma": noise[config], "observed": self.observed().values}
        if self.student:
            pm.StudentT("score", nu=STUDENT_DF, **given, dims="row")
        else:
            pm.Normal("score", **given, dims="row")
        mean = None
        if self.lone_mean:
            self.lone_mean.define(pm)
            mean = pm.modelcontext(None)["mean"]
        self._quantities(sds | {"noise": noise}, InGraph(pm, pt)).given(study_mean, mean)

    def observed(self) -> Observed:
        runs = self.study.runs
        return Observed("score", "row", runs.in_input_order(runs.values))

    def constants(self) -> Mapping[str, Any]:
        runs = self.study.runs
        factors = {"config": runs.config, "seed": runs.seed.labels, "fold": runs.fold.labels}
        return {
            f"run_{name}": ("row", coordinate(factor.levels)[runs.in_input_order(factor.codes)])
            for name, factor in factors.items()
            if name != "fold" or runs.level != "seed"
        }

    def reduction(self) -> Reduction | None:
        study, table = self.study, CompleteTable(self.study, self.priors)
        is_regular = study.runs.ran.all() and (study.participation == 1).all()
        if self.student or not is_regular or table.size > _MOST_REDUCED:
            return None

        def complete(points: Floats, rng: np.random.Generator) -> NamedDraws:
            return self.variables(*table.means_and_sds(points, rng), rng)

        return Reduction(table.log_density, np.zeros(table.size), None, complete, _DRAWS)

    def variables(
        self, study_mean: Floats, sds: Mapping[str, Floats], rng: np.random.Generator
    ) -> dict[str, Floats]:
        """Draws under the graph's names, from a sampler's, whose noise is that before rounding."""
        study = self.study
        by_term = {term: sds[term] for term in study.terms}
        by_term["noise"] = np.sqrt(sds["noise"] ** 2 + study.floor)
        sizes = {None: 1, "config": study_mean.shape[1], "source": len(study.terms)}
        count, mean = len(study_mean), None
        if self.lone_mean:
            mean = replace(self.lone_mean, draws=count).closed_form(rng)["mean"]
        found = self._quantities(by_term, InDraws(rng, count, sizes)).given(study_mean, mean)
        found |= {"study_mean": study_mean, "typical_noise": sds["typical"]}
        return found | {SD_NAMES[term]: sd for term, sd in by_term.items()}

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        """The effects, unless the sampler drew them itself."""
        if all(f"{term}_effect" in draws for term in self.study.terms[:-1]):
            return {}
        variances = {term: sd**2 for term, sd in term_sds(draws).items()}
        table = CompleteTable(self.study, self.priors)
        effects = table.effects(draws["study_mean"], variances, rng)
        return {f"{term}_effect": values for term, values in effects.items()}

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        """Of the logs of the sds at the top of the hierarchy. The means' prior is flat."""
        names = SD_NAMES | {"typical": "typical_noise"}
        return {
            f"log_{names[term]}": prior.log_density(draws[names[term]])
            for term, prior in self.priors.sds.items()
        }

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        return seed_symptoms(self.study, term_sds(draws), self.student, rng)

    def too_small(self) -> str | None:
        most = int(self.study.runs.config.counts().max())
        if most >= _TELLING_RUNS:
            return None
        return (
            f"With at most {most} runs of a config, a pass does not mean much: two modes would not "
            "show, nor would a collapse that these runs happened to avoid."
        )

    def other_priors(self) -> Mapping[str, Model]:
        choices, typical = self.choices, float(np.sqrt(np.median(self.study.total_variance)))
        others = {
            f"{name} pooling of the noise": replace(choices, pooling=name)
            for name in POOLING
            if self.priors.is_pooled
        }
        others |= {
            "smaller effects": replace(choices, effect_upper=choices.effect_upper / 3),
            "larger effects": replace(choices, effect_upper=choices.effect_upper * 10),
            "noise from the data alone": replace(choices, noise=None),
            "noise near its sample value": replace(choices, noise=2 * typical),
        }
        return {name: replace(self, choices=one) for name, one in others.items() if one != choices}

    def _quantities(self, sds: Mapping[str, Any], new: InGraph | InDraws) -> Quantities:
        variances = {term: sd**2 for term, sd in sds.items()}
        return Quantities(self.study, self.bounds, self.student, variances, new)


def term_sds(draws: NamedDraws) -> dict[str, Floats]:
    """The draws of each term's sds, as (draw, config) or (draw, 1)."""
    return {term: draws[name] for term, name in SD_NAMES.items() if name in draws}


def seed_model(model: Model | None) -> SeedModel:
    """A result's model of the runs, without the pooling that may stand beside it."""
    part = model.parts[0] if isinstance(model, Joint) else model
    assert isinstance(part, SeedModel)
    return part


def _scalar(prior: SdPrior) -> SdPrior:
    return SdPrior(prior.lower[0], prior.upper[0])
