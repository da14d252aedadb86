"""From runs to the Result of a seed study, for every question whose data has seeds."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from howsure.comparisons.comparisons import Comparisons, against_baseline
from howsure.comparisons.quantity import POOLED, Quantity
from howsure.core.checks import check_choice
from howsure.core.errors import InputError
from howsure.core.groups import Factor, label_text
from howsure.core.interval import by_methods
from howsure.core.scale import is_binary, resolve_resolution, share_on_bounds
from howsure.core.types import POSITIVE, UNIT, Better, Bounds, Floats, Label
from howsure.data.observations import Observations, Parts
from howsure.data.published_runs import with_summaries_as_runs
from howsure.data.seed_runs import Runs
from howsure.data.seed_tables import on_shared_items, separate_runs
from howsure.frequentist.anova import widened
from howsure.frequentist.proportions import padded_variance
from howsure.frequentist.seeds.collapses import collapsed_runs
from howsure.frequentist.seeds.crossed import CrossedFactor
from howsure.frequentist.seeds.intervals import SeedEstimates
from howsure.frequentist.seeds.study import Study
from howsure.inference.engines import infer
from howsure.inference.sample import Sample
from howsure.models.base import Joint, Model, Submodel
from howsure.models.binomial import BetaBinomial
from howsure.models.informed import InformedMeans, normal_like
from howsure.models.means.dirichlet import DirichletMeans
from howsure.models.means.units import unseen_reach
from howsure.models.pooling import PartialPooling
from howsure.models.seeds.model import SeedModel
from howsure.results.outcomes import share_quantity
from howsure.results.result import Result
from howsure.results.seed_priors import SeedBeliefs
from howsure.results.text.seeds import describe_study, family_notes


@dataclass(frozen=True, kw_only=True)
class SeedOptions:
    """Those of `howsure.seeds` that do not concern reading. `main` names the means."""

    better: Better
    level: float
    engine: str
    beliefs: SeedBeliefs = field(default_factory=lambda: SeedBeliefs.of(None))
    resolution: float | None = None
    missing: str = "raise"
    adjust: str = "holm"
    main: str = "mean"
    student: bool = False
    same_folds: bool = False
    n: int | None = None
    sd: Any = None
    runs: Any = None
    baseline: Any = None


def seed_study(found: Observations, options: SeedOptions, rng: np.random.Generator) -> Result:
    """Each observation is a run."""
    several = len(found.columns["score"]) > 1 and len(found.scale.names) != 1
    name = "score" if several else label_text(found.scale.name)
    found, notes, level = on_shared_items(found, options.missing), list[str](), options.level
    model = runs_model(found, name, options, notes)
    sample = infer(model, options.engine, rng)
    means = means_of(model, sample, options)
    if terms := options.beliefs.terms(means, notes):
        informed = InformedMeans.of(options.main, means.labels, means.draws, terms, model.bounds)
        sample = infer(model := replace(model, informed=informed), options.engine, rng)
        means = replace(means, posterior=sample[options.main], uses_median=True)

    collapses = _Collapses.of(model, found, options)
    apart = tuple(map(means.position, collapses.counts)) if collapses else ()
    parts: list[Model] = [replace(_pooling(model, means), apart=apart)] if len(means) > 1 else []
    parts += collapses.models if collapses else []
    for part in parts:
        sample = sample.beside(infer(part, "auto", rng), rng)
    quantities = _quantities(model, means, sample, options)
    quantities += collapses.quantities(sample, means, options) if collapses else []
    about: dict[str, Any] = {
        "score": name,
        "factors": list(map(str, found.columns.get("model", []))),
    }
    about |= {"collapses": collapses.counts} if collapses else {}
    facts: dict[str, Any] = {"better": options.better, "scale": found.scale, "about": about}
    joint = Joint((model, *parts)) if parts else model
    result = Result.of("seeds", joint, sample, quantities, level, rng, notes, **facts)
    result = result.described(describe_study, model, options.n)
    # What the checks would find is then in the conclusion already.
    return result.with_prior_checked() if collapses else result.checked()


def runs_model(found: Observations, name: str, options: SeedOptions, notes: list[str]) -> SeedModel:
    """The model of these runs. `name` is that of a lone config."""
    step = _resolution(found.values, options.resolution)
    found, is_summary = with_summaries_as_runs(found, options.sd, options.runs)
    notes += found.notes
    runs = separate_runs(found, name, options.better, notes, bool(options.beliefs.earlier))
    published = tuple(runs.config.take(is_summary[runs.rows]).levels)
    model = _model(runs, found, options, step, published, notes)
    notes += family_notes(model.study)
    return model


def _resolution(values: Floats, given: float | None) -> float:
    """Runs that succeed or fail are rounded to whole numbers, however few digits that leaves."""
    is_whole = given is None and is_binary(values) and np.ptp(values)
    return resolve_resolution(values, 1 if is_whole else given)


def _model(
    runs: Runs,
    found: Observations,
    options: SeedOptions,
    step: float,
    published: tuple[Label, ...],
    notes: list[str],
) -> SeedModel:
    bounds, beliefs = found.scale.bounds, options.beliefs
    if beliefs.earlier and runs.level != "seed":
        raise InputError(
            "A prior on seed_sd is for studies without folds. Give noise= in its place."
        )
    crossed, over_levels = _crossed(runs, found.parts, bounds, options.main)
    if options.n is not None and (crossed or runs.level != "seed"):
        source = "the items" if crossed else "folds"
        raise InputError(f"n= cannot be used here, as {source} already hold that noise.")
    study = Study(
        runs,
        step,
        _test_variance(runs, options.n, bounds, found.scale.percent, notes),
        _check_same_folds(options.same_folds, runs),
        crossed,
        published,
        beliefs.earlier,
    )
    if study.reshuffled and runs.fold.crossed:
        notes.append(
            "Each seed is taken to have its own split into folds. If not, same_folds=True."
        )
    return SeedModel(study, bounds, options.student, beliefs.choices, options.main, over_levels)


def _crossed(
    runs: Runs, parts: Parts | None, bounds: Bounds, main: str
) -> tuple[tuple[CrossedFactor, ...], tuple[DirichletMeans, ...]]:
    """The items or their clusters, and any further factors. Folds already hold their error."""
    if parts is None or runs.level != "seed":
        return (), ()
    places = np.full(max(parts.run.max(), runs.rows.max()) + 1, -1)
    places[runs.rows] = np.arange(len(runs.rows))
    kept = places[parts.run] >= 0
    run, scores, factors, models = (
        places[parts.run[kept]],
        parts.values[kept],
        [],
        list[DirichletMeans](),
    )
    for role, labels in parts.labels.items():
        if role == "item" and "cluster" in parts.labels:
            continue
        if (factor := CrossedFactor.of(labels.take(kept), run, scores, runs, bounds)) is None:
            continue
        size = len(scores) / len(runs.means) / factor.levels
        model = DirichletMeans.of(
            f"{main}_over_crossed_{len(models)}",
            runs.means,
            factor.loadings,
            factor.df,
            bounds=bounds,
            on_bounds=factor.on_bounds,
            reach=unseen_reach(factor.on_bounds, share_on_bounds(scores, bounds), size),
            labels=runs.config.levels,
            dim="config",
        )
        factors.append(factor)
        models.append(model)
    return tuple(factors), tuple(models)


@dataclass(frozen=True)
class _Collapses:
    """A two-part model: whether each run collapses, and the seed study of those that do not."""

    rate: BetaBinomial
    typical: Submodel

    @classmethod
    def of(cls, model: SeedModel, found: Observations, options: SeedOptions) -> "_Collapses | None":
        study, runs = model.study, model.study.runs
        collapsed, labels = collapsed_runs(study, options.better), runs.config.levels
        only = found.diverged.get(None, 0)
        diverged = np.array([found.diverged.get(label, only) for label in labels], float)
        if not (counts := diverged + np.bincount(runs.config.codes, collapsed)).any():
            return None
        rate = BetaBinomial(
            counts,
            runs.config.counts() + diverged,
            name="collapse_rate",
            labels=labels,
            dim="config",
            outcome="collapses",
        )
        kept = np.flatnonzero(~collapsed)
        factors: list[Factor] = [
            x.take(kept) for x in (runs.config, runs.seed.labels, runs.fold.labels)
        ]
        healthy = Runs.of(runs.values[kept], *factors, options.better, [])  # type: ignore[call-arg, arg-type]
        healthy = replace(healthy, rows=runs.rows[kept][healthy.rows])
        inner = _model(healthy, found, options, study.resolution, study.published, [])
        places = np.array([healthy.config.levels.index(label) for label in labels])
        return cls(
            rate, Submodel(inner, "healthy", options.main, "typical_score", places, "config")
        )

    @property
    def models(self) -> list[Model]:
        return [self.rate, self.typical]

    @property
    def counts(self) -> dict[Label, tuple[int, int]]:
        """The collapses and runs of each config that has any."""
        rows = zip(self.rate.labels, self.rate.correct, self.rate.n, strict=True)
        return {label: (int(count), int(runs)) for label, count, runs in rows if count}

    def quantities(self, sample: Sample, means: Quantity, options: SeedOptions) -> list[Quantity]:
        healthy = self.typical.model
        assert isinstance(healthy, SeedModel)
        intervals = SeedEstimates(healthy.study).means(options.level, means.bounds)
        confidence = (
            {} if options.student else by_methods([intervals[i] for i in self.typical.places])
        )
        return [
            share_quantity(self.rate, sample, options.level, "lower"),
            replace(
                means,
                name=self.typical.name,
                posterior=sample[self.typical.name],
                confidence=confidence,
                pairs=None,
                uses_median=False,
            ),
        ]


def means_of(model: SeedModel, sample: Sample, options: SeedOptions) -> Quantity:
    """The configs' means, with their t intervals."""
    means = Quantity(
        model.main,
        sample[model.main],
        model.study.runs.config.levels,
        "config",
        no_confidence="t intervals assume normal noise" if model.student else "it needs two runs",
        bounds=model.bounds,
    )
    if not model.student:
        estimates = SeedEstimates(model.study, options.adjust)
        confidence = by_methods(estimates.means(options.level, model.bounds))
        means = replace(means, confidence=confidence, pairs=estimates)
    if options.baseline is None:
        return means
    return against_baseline(means, means.position(options.baseline))


def _quantities(
    model: SeedModel, means: Quantity, sample: Sample, options: SeedOptions
) -> list[Quantity]:
    study, level, confidence = model.study, options.level, {}
    if isinstance(estimates := means.pairs, SeedEstimates):
        seed_sds = estimates.seed_sds(level)
        confidence = {
            "seed_sd": by_methods(widened(seed_sds, study.seed_spreads), seed_sds),
            "new_run": by_methods(estimates.new_runs(level, model.bounds)),
        }
        if study.runs.config.counts().max() > 1:
            sds = study.mean_squares.sd_intervals(level)
            confidence["sd"] = by_methods(widened(sds, study.source_spreads), sds)

    def by_config(name: str, **changes: Any) -> Quantity:
        changes = {"confidence": confidence.get(name, {}), "pairs": None} | changes
        return replace(means, name=name, posterior=sample[name], **changes)

    def by_source(name: str, **changes: Any) -> Quantity:
        intervals = confidence.get(name, {})
        return Quantity(name, sample[name], study.sources, "source", intervals, **changes)

    has_prior = model.choices.noise is not None or study.earlier is not None
    of_sds = {"bounds": POSITIVE, "better": "lower", "uses_median": has_prior}
    reason = POOLED
    found = [means, by_config(f"shrunk_{model.main}", no_confidence=reason)]
    if "seed_sd" in sample:
        found.append(by_config("seed_sd", **of_sds))
    found.append(by_config("new_run"))
    if len(means) > 1:
        found.append(Comparisons(means, level).ranks(options.better))
    found.append(by_source("sd", **of_sds))
    if "share" in sample:
        found.append(by_source("share", bounds=UNIT, percent=True))
    return found


def _pooling(model: SeedModel, means: Quantity) -> PartialPooling:
    """The means' posterior is the likelihood of a second stage."""
    medians, covariance = normal_like(means.draws)
    options: dict[str, Any] = {"bounds": model.bounds, "draws": len(means.draws)}
    return PartialPooling.of(
        f"shrunk_{model.main}", "config", means.labels, medians, covariance, **options
    )


def _check_same_folds(same_folds: bool, runs: Runs) -> bool:
    if check_choice("same_folds", same_folds, (False, True)):
        if runs.level == "seed":
            raise InputError("same_folds=True needs folds. Name their column with fold=.")
        if not runs.fold.crossed:
            name = runs.fold.labels.name
            raise InputError(f"same_folds=True, but each seed has its own values of {name!r}.")
    return same_folds


def _test_variance(
    runs: Runs, n: int | None, bounds: Bounds, percent: bool | None, notes: list[str]
) -> Floats:
    """The binomial variance of each mean."""
    if n is None:
        return np.zeros(len(runs.means))
    variance = padded_variance(runs.means, n, bounds)
    if bounds == (0, 100) and not percent:
        notes.append("For n=, the scores are read as percentages.")
    if len(runs.means) > 1:
        notes.append(
            "The configs' test-set errors count as independent. Per-item scores would pair them."
        )
    return variance
