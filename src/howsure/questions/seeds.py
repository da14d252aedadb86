"""What does each config score, over seeds, and which differences are real?"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from howsure.comparisons.band import quantiles
from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_choice, check_count, check_level, check_positive, check_rng
from howsure.core.errors import InputError
from howsure.core.groups import label_text
from howsure.core.interval import by_methods
from howsure.core.refusals import refusing_once
from howsure.core.scale import is_binary, resolve_better, resolve_resolution
from howsure.core.types import POSITIVE, UNIT, Better, Bounds, Engine, Floats, Missing, Rng
from howsure.data.observations import Question
from howsure.data.observe import observe
from howsure.data.seed_runs import Runs
from howsure.data.seed_tables import refuse_summaries, separate_runs
from howsure.frequentist.anova import widened
from howsure.frequentist.multiplicity import ADJUSTMENTS
from howsure.frequentist.seeds.intervals import SeedEstimates
from howsure.frequentist.seeds.study import Study
from howsure.inference.engines import infer
from howsure.inference.sample import Sample
from howsure.models.base import Joint, Model
from howsure.models.pooling import PartialPooling
from howsure.models.seeds.model import SeedModel
from howsure.models.seeds.priors import POOLING, PriorChoices
from howsure.results.result import Result
from howsure.results.text.seeds import describe_study

_WIDE = {None: None, "model": "model", "config": "model", "seed": "seed", "fold": "fold"}
_QUESTION = Question("run", ("model", "seed", "fold", "truth"))
# The second stage is set up from this many draws of the means, and these quantiles of them.
_POOLING_DRAWS, _POOLING_SHARES = 4000, np.array([0.005, 0.025, 0.5, 0.975, 0.995])


@refusing_once
def seeds(
    data: Any,
    *,
    score: Any = None,
    config: Any = None,
    seed: Any = None,
    fold: Any = None,
    item: Any = None,
    step: Any = None,
    folds: int | None = None,
    same_folds: bool = False,
    n: int | None = None,
    columns: Literal["model", "seed", "fold"] | None = None,
    better: Better | None = None,
    noise: Literal["normal", "student"] = "normal",
    adjust: Literal["holm", "bonferroni", "bh"] = "holm",
    prior: Mapping[str, Any] | None = None,
    percent: bool | None = None,
    bounds: Bounds | None = None,
    resolution: float | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """Each config's expected score over seeds, which differences are real, and what varies.

    The model is score = mean[config] + seed + noise[config], and with folds also their effects
    and interactions. Each config has its own noise sd, lightly pooled; means are not pooled.
    Without folds, the mean is the expected score on this test set. With folds, it is the expected
    score on new data, and allows for their overlapping training sets.

    Parameters
    ----------
    data : data frame, path or array-like
        A row for each run, or for each of its steps or items; or a folder with a file for each.
    score : column or list of columns
        The scores. Several columns make a wide table; see `columns`.
    config : column or list of columns, optional
        What is compared. Leave out for one config.
    seed : column, optional
        Each run's seed. Configs are paired on seeds that they share.
    fold : column, optional
        Each run's fold of k-fold cross-validation.
    item : column, optional
        Item ids, where each run has a row for each item. Its score is then their mean.
    step : column, optional
        The step of training, where each run has a row for each. Its last score is used.
    folds : int, optional
        For a scikit-learn search with repeated cross-validation, the folds of each repeat.
    same_folds : bool, default False
        Whether every seed used one and the same split into folds. By default each is taken to
        have had its own, as in repeated cross-validation, which gives wider intervals.
    n : int, optional
        The test set's size, for a score that is a share of its items. It adds that set's
        sampling error.
    columns : {"model", "seed", "fold"}, optional
        What the score columns of a wide table are.
    better : {"higher", "lower"}, optional
        Higher by default. It must be stated for a score that is named like a loss.
    noise : {"normal", "student"}, default "normal"
        With "student", wild runs are discounted, and the mean is the typical score.
    adjust : {"holm", "bonferroni", "bh"}, default "holm"
        How the frequentist tests allow for the number of pairs; "bh" is Benjamini-Hochberg.
    prior : dict, optional
        pooling= is "weak", "light" (the default) or "strong", for the configs' noise sds. noise=
        is the scale of a half-Cauchy prior on the typical sd, in the data's units.
    percent : bool, optional
        Whether scores run from 0 to 100.
    bounds : (float, float), optional
        The score's range. By default it follows from the score's name and values.
    resolution : float, optional
        The step to which scores were rounded. By default, their last digit.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with empty scores.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level, which the verdicts also use.
    engine : {"auto", "importance", "nuts"}, default "auto"
        How to compute the posterior. Where importance sampling does not apply, Gibbs sampling does.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        For each config, `mean`, `shrunk_mean`, `seed_sd`, `new_run` and `rank`; for each source of
        spread, `sd` and `share`. Its `compare(a, b)` adds `run_wins`, the probability that one
        run of a beats one run of b.

    Examples
    --------
    >>> import howsure as hs
    >>> runs = {
    ...     "net": ["wide"] * 4 + ["deep"] * 4,
    ...     "seed": [0, 1, 2, 3] * 2,
    ...     "acc": [0.912, 0.915, 0.908, 0.911, 0.871, 0.868, 0.875, 0.873],
    ... }
    >>> result = hs.seeds(runs, score="acc", config="net", seed="seed")
    >>> round(result.credible("mean", "deep").estimate, 3)
    0.872
    >>> result.compare("wide", "deep").verdict
    'better'
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_choice("adjust", adjust, ADJUSTMENTS)
    student = check_choice("noise", noise, ("normal", "student")) == "student"
    choices, wide = _prior(prior), _WIDE[check_choice("columns", columns, _WIDE)]
    roles = {"config": config, "seed": seed, "fold": fold, "item": item, "step": step}
    shared = {"where": where, "missing": missing, "ignore": ignore}
    shared |= {"bounds": bounds, "percent": percent}
    found = observe(data, _QUESTION, roles, score=score, wide=wide, folds=folds, **shared)
    refuse_summaries(found)
    notes += found.notes
    better, limits = resolve_better(better, found.scale), found.scale.bounds
    several = len(found.columns["score"]) > 1 and len(found.scale.names) != 1
    name = "score" if several else label_text(found.scale.name)
    runs = separate_runs(found, name, better, notes)
    if n is not None:
        n = check_count("n", n, minimum=1)
        if "fold" in found.labels:
            raise InputError("n= cannot be used with fold=, as folds already hold that noise.")
    if resolution is None and is_binary(runs.values) and np.ptp(runs.values):
        # Runs that succeed or fail are rounded to whole numbers, however few digits that leaves.
        resolution = 1
    study = Study(
        runs,
        resolve_resolution(runs.values, resolution),
        _test_variance(runs, n, limits, found.scale.percent, notes),
        _check_same_folds(same_folds, runs),
    )
    if study.reshuffled and runs.fold.crossed:
        notes.append(
            "Each seed is taken to have its own split into folds. If not, same_folds=True."
        )

    of_runs = SeedModel(study, limits, student, choices)
    model: Model = of_runs
    sample = infer(of_runs, engine, generator)
    if len(runs.means) > 1:
        pooling = _pooling(of_runs, sample["mean"].flat)
        model = Joint((of_runs, pooling))
        sample = sample.beside(infer(pooling, "auto", generator), generator)
    quantities = _quantities(of_runs, sample, adjust, better, level)
    facts: dict[str, Any] = {"better": better, "scale": found.scale, "about": {"score": name}}
    result = Result.of("seeds", model, sample, quantities, level, generator, notes, **facts)
    return result.described(describe_study, study, name, n, student).checked()


def _quantities(
    model: SeedModel, sample: Sample, adjust: str, better: Better, level: float
) -> list[Quantity]:
    study, bounds, labels = model.study, model.bounds, model.study.runs.config.levels
    estimates, confidence = SeedEstimates(study, adjust), {}
    reason = "t intervals assume normal noise" if model.student else "it needs two runs"
    if not model.student:
        seed_sds, sds = estimates.seed_sds(level), study.mean_squares.sd_intervals(level)
        confidence = {
            "mean": by_methods(estimates.means(level, bounds)),
            "seed_sd": by_methods(widened(seed_sds, study.seed_spreads), seed_sds),
            "new_run": by_methods(estimates.new_runs(level, bounds)),
            "sd": by_methods(widened(sds, study.source_spreads), sds),
        }

    def by_config(name: str, **options: Any) -> Quantity:
        options = {"bounds": bounds, "no_confidence": reason} | options
        return Quantity(name, sample[name], labels, "config", confidence.get(name, {}), **options)

    def by_source(name: str, **options: Any) -> Quantity:
        intervals = confidence.get(name, {})
        return Quantity(name, sample[name], study.sources, "source", intervals, **options)

    of_sds = {"bounds": POSITIVE, "better": "lower", "uses_median": model.choices.noise is not None}
    mean = by_config("mean", pairs=None if model.student else estimates)
    found = [mean, by_config("shrunk_mean", no_confidence="pooling has no frequentist counterpart")]
    if "seed_sd" in sample:
        found.append(by_config("seed_sd", **of_sds))
    found.append(by_config("new_run"))
    if len(mean) > 1:
        found.append(Comparisons(mean, level).ranks(better))
    found.append(by_source("sd", **of_sds))
    if "share" in sample:
        found.append(by_source("share", bounds=UNIT, percent=True))
    return found


def _pooling(model: SeedModel, means: Floats) -> PartialPooling:
    """The means' posterior came from flat priors, so it is the likelihood of a second stage.

    It is taken as the normal with the same 95% intervals, which exists for any tails.
    """
    some = np.array(means[:: max(len(means) // _POOLING_DRAWS, 1)].T, order="C")
    far_low, low, medians, high, far_high = quantiles(some, _POOLING_SHARES).T
    sds = (high - low) / (2 * 1.96)
    standardised = (some.T.clip(far_low, far_high) - medians) / sds
    covariance = np.corrcoef(standardised.T) * np.outer(sds, sds)
    labels = model.study.runs.config.levels
    return PartialPooling.of(
        "shrunk_mean", "config", labels, medians, covariance, bounds=model.bounds, draws=len(means)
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
    """The binomial variance of each mean, with Agresti and Coull's padding for 0 and 1."""
    if n is None:
        return np.zeros(len(runs.means))
    unit = bounds[1] if bounds[0] == 0 and np.isfinite(bounds[1]) else 1.0
    if runs.values.min() < 0 or runs.values.max() > unit:
        raise InputError(
            "n= needs scores that are shares of the test set. For percentages, give percent=True."
        )
    if unit == 100 and not percent:
        notes.append("For n=, the scores are read as percentages.")
    if len(runs.means) > 1:
        notes.append(
            "The configs' test-set errors count as independent. Per-item scores would pair them."
        )
    share = (runs.means / unit * n + 2) / (n + 4)
    return unit**2 * share * (1 - share) / (n + 4)


def _prior(prior: Any) -> PriorChoices:
    if prior is None:
        return PriorChoices()
    if not isinstance(prior, Mapping) or set(prior) - {"pooling", "noise"}:
        raise InputError(f"prior={prior!r} must be a dict with 'pooling', 'noise' or both.")
    noise = check_positive("the prior's noise", prior["noise"]) if "noise" in prior else None
    return PriorChoices(check_choice("pooling", prior.get("pooling", "light"), POOLING), noise)
