"""The mixed model of a seed study.

    expected = study_mean[config] + seed + fold + seed_fold + family effects + own_seed + own_fold
    score ~ Normal(expected, noise[config]), or Student's t

Each effect is Normal(0, sd). The first three are shared by all configs, and a family's by its
members. The last two have an sd for each config. A design has only the terms that it can tell
apart.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from howsure.core.groups import coordinate, first_rows
from howsure.core.types import Bounds, Floats, Label
from howsure.frequentist.seeds.study import OWN_TERMS, SHARED_IN, TERMS, Study
from howsure.models.base import Joint, Model, NamedDraws, Observed, Reduction, add_dim
from howsure.models.informed import InformedMeans
from howsure.models.means.dirichlet import DirichletMeans
from howsure.models.means.units import Units
from howsure.models.sd_prior import SdPrior
from howsure.models.seeds.marginal import CompleteTable
from howsure.models.seeds.priors import PriorChoices, SeedPriors
from howsure.models.seeds.quantities import STUDENT_DF, InDraws, InGraph, Quantities
from howsure.models.seeds.symptoms import seed_symptoms
from howsure.models.symptoms import Symptom

# The variable that holds each term's sds. `seed_sd` is a quantity: all that the seed changes.
_FAMILY_TERMS = [f"family_{term}" for term in SHARED_IN.values()]
SD_NAMES = {term: f"{term}_effect_sd" for term in (*TERMS, *_FAMILY_TERMS)} | {"noise": "noise"}
# With more sds than this, the Gibbs sampler is faster than importance sampling: with seeds and
# folds, and with one of them. There few runs leave long tails, so it is also at most the third
# number plus the runs of a config.
_MOST_REDUCED, _MOST_REDUCED_PLAIN, _LEAST_REDUCED = 21, 10, 4
# Every draw has several values for each config, so half the usual number are made.
_DRAWS = 4000
# A config's runs show two modes or a rare collapse only from about this many.
_TELLING_RUNS = 10


@dataclass(frozen=True, eq=False)
class SeedModel(Model):
    """A study with normal or `student` noise, whose means lie within `bounds`.

    Attributes
    ----------
    main : str
        The variable of the means.
    over_levels : tuple of DirichletMeans
        For each crossed factor, the means over all its levels, were the runs those that were seen.
    informed : InformedMeans, optional
        The model of the means, where they have an informative prior.
    """

    kind: ClassVar = "rows"
    sampler: ClassVar = "seeds"

    study: Study
    bounds: Bounds
    student: bool
    choices: PriorChoices
    main: str = "mean"
    over_levels: tuple[DirichletMeans, ...] = ()
    informed: InformedMeans | None = None

    @cached_property
    def priors(self) -> SeedPriors:
        """The priors, scaled to this study."""
        return SeedPriors.of(self.study, self.choices, self.bounds)

    @cached_property
    def own_mean(self) -> InformedMeans | DirichletMeans | None:
        """The means' own model, if any. One config's plain sample has that of `howsure.mean`."""
        study, runs = self.study, self.study.runs
        is_plain = len(runs.means) == 1 and runs.level == "seed" and not self.student
        has_more = study.test_variance.any() or study.crossed or study.published or study.earlier
        if self.informed or not is_plain or has_more or self.choices.noise is not None:
            return self.informed
        units = Units.plain(runs.values, self.bounds, study.resolution)
        return units.model(self.main, labels=tuple(runs.config.levels), dim="config")

    def define(self, pm: Any) -> None:
        import pytensor.tensor as pt

        study, runs, priors = self.study, self.study.runs, self.priors
        graph, dims = (
            pm.modelcontext(None),
            {None: None}
            | {dim: add_dim(pm, dim, labels) for dim, labels in self._dimensions.items()},
        )
        config, by_config = runs.in_input_order(runs.config.codes), {"dims": dims["config"]}

        study_mean = pm.Uniform("study_mean", priors.lowest, priors.highest, **by_config)
        expected, sds = study_mean[config], {}
        for term in study.effects:
            sd = sds[term] = self._define_sd(pm, term, by_config)
            codes, dim = study.codes(term), add_dim(pm, term, study.labels(term))
            if sd.ndim:
                sd = sd[study.owners(term)[runs.config.codes[first_rows(codes)]]]
            effect = pm.Deterministic(
                f"{term}_effect", sd * pm.Normal(f"{term}_z", dims=dim), dims=dim
            )
            expected += study.loadings(term)[config] * effect[runs.in_input_order(codes)]

        typical = _scalar(priors.sds["typical"]).define(pm, "typical_noise")
        variance = typical**2 + priors.added["noise"]
        if priors.is_pooled:
            variance = priors.noise.define(pm, typical, dims["config"])
        noise = pm.Deterministic("noise", pt.sqrt(variance), **by_config)
        if study.earlier:
            (earlier, df), of_a_run = study.earlier, typical**2 + sds.get("seed", 0) ** 2
            pm.Gamma("earlier_variance", df / 2, df / 2 / of_a_run, observed=earlier**2)

        given = {"mu": expected, "sigma": noise[config], "observed": self.observed().values}
        if self.student:
            pm.StudentT(self.observed().name, nu=STUDENT_DF, **given, dims=dims["row"])
        else:
            pm.Normal(self.observed().name, **given, dims=dims["row"])

        def defined(model: Any) -> Any:
            model.define(pm)
            return graph[model.name]

        self._quantities(study_mean, sds | {"noise": noise}, InGraph(pm, pt, dims), defined)

    def _define_sd(self, pm: Any, term: str, by_config: Mapping[str, Any]) -> Any:
        prior, name = self.priors.sds[term], SD_NAMES[term]
        if term in self.study.families:
            return prior.define(pm, name, shape=len(prior.lower))
        if term not in OWN_TERMS:
            return _scalar(prior).define(pm, name)
        if not (least := self.priors.added[term]).any():
            return prior.define(pm, name, **by_config)
        free = prior.define(pm, f"free_{name}", **by_config)
        return pm.Deterministic(name, pm.math.sqrt(free**2 + least), **by_config)

    @property
    def _dimensions(self) -> dict[str, Sequence[Label]]:
        study, runs = self.study, self.study.runs
        groups = {
            f"{term}_group": range(one.group.max() + 1) for term, one in study.families.items()
        }
        rows = range(len(runs.values))
        return {"config": runs.config.levels, "source": study.sources, "row": rows, **groups}

    def observed(self) -> Observed:
        runs = self.study.runs
        name = "run_score" if self.main == "score" else "score"
        return Observed(name, "row", runs.in_input_order(runs.values))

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
        most = _MOST_REDUCED
        if study.runs.level != "both":
            most = min(_MOST_REDUCED_PLAIN, _LEAST_REDUCED + study.runs.config.counts()[0])
        if self.student or study.families or not is_regular or table.size > most:
            return None

        def complete(points: Floats, rng: np.random.Generator) -> NamedDraws:
            return self.variables(*table.means_and_sds(points, rng), rng)

        return Reduction(table.log_density, np.zeros(table.size), None, complete, _DRAWS)

    def variables(
        self, study_mean: Floats, sds: Mapping[str, Floats], rng: np.random.Generator
    ) -> dict[str, Floats]:
        """Draws under the graph's names, from a sampler's, whose noise is that before rounding."""
        study, count = self.study, len(study_mean)
        by_term = {
            term: np.sqrt(sds[term] ** 2 + self.priors.added[term])
            if term in OWN_TERMS
            else sds[term]
            for term in (*study.effects, "noise")
        }
        sizes = {None: 1} | {dim: len(labels) for dim, labels in self._dimensions.items()}

        def drawn(model: Any) -> Floats:
            return replace(model, draws=count).closed_form(rng)[model.name]

        found = self._quantities(study_mean, by_term, InDraws(rng, count, sizes), drawn)
        found |= {"study_mean": study_mean, "typical_noise": sds["typical"]}
        return found | {SD_NAMES[term]: sd for term, sd in by_term.items()}

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        """The effects, unless the sampler drew them itself."""
        if all(f"{term}_effect" in draws for term in self.study.effects):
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
        found = seed_symptoms(self.study, term_sds(draws), self.student, rng)
        return found + (self.informed.symptoms(draws, rng) if self.informed else [])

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
            for name in ("weak", "light", "strong")
            if self.priors.is_pooled
        }
        others |= {
            "smaller effects": replace(choices, effect_upper=choices.effect_upper / 3),
            "larger effects": replace(choices, effect_upper=choices.effect_upper * 10),
            "noise from the data alone": replace(choices, noise=None),
            "noise near its sample value": replace(choices, noise=2 * typical),
        }
        if self.informed:
            return {k: replace(self, informed=v) for k, v in self.informed.other_priors().items()}
        found = {name: replace(self, choices=one) for name, one in others.items() if one != choices}
        if self.study.earlier:
            vaguer = replace(
                self.study, earlier=(self.study.earlier[0], min(self.study.earlier[1] / 4, 10))
            )
            found["a less certain seed sd"] = replace(self, study=vaguer)
        return found

    def _quantities(
        self,
        study_mean: Any,
        sds: Mapping[str, Any],
        new: InGraph | InDraws,
        means_of: Callable[[Model], Any],
    ) -> dict[str, Any]:
        """`means_of` gives the variable, or the draws, of a part that is a model of its own."""
        variances = {term: sd**2 for term, sd in sds.items()}
        crossed = {
            crossed_error(i): means_of(one) - one.estimate for i, one in enumerate(self.over_levels)
        }
        quantities = Quantities(
            self.study, self.bounds, self.student, variances, new, self.main, crossed
        )
        mean = means_of(self.own_mean) if self.own_mean else None
        return quantities.given(study_mean, mean, self.informed is not None)


def crossed_error(position: int) -> str:
    """The variable of the error that one of a study's crossed factors adds to the means."""
    return f"crossed_error_{position}"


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
