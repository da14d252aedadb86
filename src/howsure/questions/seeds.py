"""What does each config score, over seeds, and which differences are real?"""

from collections.abc import Mapping
from typing import Any, Literal

from howsure.core.checks import check_choice, check_count, check_level, check_rng
from howsure.core.refusals import refusing_once
from howsure.core.scale import resolve_better
from howsure.core.types import Better, Bounds, Engine, Missing, Rng
from howsure.data.observations import Question
from howsure.data.observe import observe
from howsure.data.summaries import summary_columns
from howsure.frequentist.multiplicity import ADJUSTMENTS
from howsure.results.result import Result
from howsure.results.seed_priors import SeedBeliefs
from howsure.results.seed_study import SeedOptions, seed_study

_WIDE = {None: None, "model": "model", "config": "model", "seed": "seed", "fold": "fold"}


@refusing_once
def seeds(
    data: Any,
    *,
    score: Any = None,
    config: Any = None,
    seed: Any = None,
    fold: Any = None,
    item: Any = None,
    crossed: Any = None,
    step: Any = None,
    folds: int | None = None,
    same_folds: bool = False,
    n: int | None = None,
    sd: Any = None,
    runs: Any = None,
    baseline: Any = None,
    columns: Literal["model", "seed", "fold"] | None = None,
    better: Better | None = None,
    noise: Literal["normal", "student"] = "normal",
    adjust: Literal["holm", "bonferroni", "bh"] = "holm",
    prior: Any = None,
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
    and interactions. Noise sds are pooled as far as they are alike; means are not pooled.
    The mean is the expected score on this test set. With items or folds, it is the expected score
    on new data.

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
        Item ids, where each run has a row for each item. They count as a random sample.
    crossed : column or list of columns, optional
        Further factors that the runs share and that are a sample too, such as prompts or raters.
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
    sd : float or name, optional
        For published means, their sd over runs, or its column. That is empty for a raw run.
    runs : int or name, optional
        The number of runs behind each published mean, or its column.
    baseline : label, optional
        The config with which the others are compared. Only those comparisons are allowed for.
    columns : {"model", "seed", "fold"}, optional
        What the score columns of a wide table are.
    better : {"higher", "lower"}, optional
        Higher by default. It must be stated for a score that is named like a loss.
    noise : {"normal", "student"}, default "normal"
        With "student", wild runs are discounted, and the mean is the typical score.
    adjust : {"holm", "bonferroni", "bh"}, default "holm"
        How the frequentist tests allow for the number of pairs; "bh" is Benjamini-Hochberg.
    prior : dict or Result, optional
        An earlier study, or in the data's units: mean= and difference=, each a Normal's (mean,
        sd), and seed_sd=, a known sd or (sd, number of runs). pooling= is "weak", "light" (the
        default) or "strong", for the noise sds, and noise= the scale of their half-Cauchy prior.
    percent : bool, optional
        Whether scores run from 0 to 100.
    bounds : (float, float), optional
        The score's range. By default it follows from the score's name and values.
    resolution : float, optional
        The step to which scores were rounded. By default, their last digit.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with empty scores. By default, an empty or infinite loss is a collapse.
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
        spread, `sd` and `share`. Where runs collapse, also `collapse_rate` and `typical_score`.
        Its `compare(a, b)` adds `run_wins`, the probability that one run of a beats one run of b,
        and its `effects()` gives those of the config columns.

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
    level, generator = check_level(level), check_rng(rng)
    check_choice("adjust", adjust, ADJUSTMENTS)
    student = check_choice("noise", noise, ("normal", "student")) == "student"
    beliefs, wide = SeedBeliefs.of(prior), _WIDE[check_choice("columns", columns, _WIDE)]
    found = observe(
        data,
        Question("run", ("model", "seed", "fold", "truth"), may_diverge=better == "lower"),
        {"config": config, "seed": seed, "fold": fold, "item": item, "step": step},
        score=score,
        columns=summary_columns(runs, sd, None) | {"crossed": crossed},
        wide=wide,
        folds=folds,
        where=where,
        missing=missing,
        ignore=ignore,
        bounds=bounds,
        percent=percent,
    )
    options = SeedOptions(
        better=resolve_better(better, found.scale),
        level=level,
        engine=engine,
        beliefs=beliefs,
        resolution=resolution,
        missing=missing,
        adjust=adjust,
        student=student,
        same_folds=same_folds,
        n=None if n is None else check_count("n", n, minimum=1),
        sd=sd,
        runs=runs,
        baseline=baseline,
    )
    return seed_study(found, options, generator)
