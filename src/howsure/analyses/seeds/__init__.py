"""What does each config score, over seeds, and which differences are real?"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from howsure.analyses.seeds.fit import SeedStudy
from howsure.analyses.seeds.runs import Runs
from howsure.analyses.seeds.study import POOLING, SeedPrior, Study
from howsure.core.checks import check_choice, check_count, check_level, check_positive, check_rng
from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import Factor, label_text
from howsure.core.refusals import refusing_once
from howsure.core.scale import is_binary, resolve_better, resolve_resolution
from howsure.core.types import Better, Bounds, Engine, Floats, Missing, Rng
from howsure.data.observations import Observations, Question
from howsure.data.observe import observe
from howsure.data.runs import refuse_repeats
from howsure.data.summaries import is_summarised
from howsure.frequentist.multiplicity import ADJUSTMENTS
from howsure.results.result import Result

_WIDE = {None: None, "model": "model", "config": "model", "seed": "seed", "fold": "fold"}
_QUESTION = Question("run", ("model", "seed", "fold", "truth"))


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
        How to compute the posterior.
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
    belief, wide = _prior(prior), _WIDE[check_choice("columns", columns, _WIDE)]
    roles = {"config": config, "seed": seed, "fold": fold, "item": item, "step": step}
    shared = {"where": where, "missing": missing, "ignore": ignore}
    shared |= {"bounds": bounds, "percent": percent}
    found = observe(data, _QUESTION, roles, score=score, wide=wide, folds=folds, **shared)
    if (
        is_summarised(found)
        and not found.is_log
        and (found.spreads is not None or {"sd", "se"} & set(found.columns))
    ):
        raise InputError(
            "Each row is a summary of several runs. Use howsure.leaderboard for those.",
            Fix("leaderboard"),
            Fix("mean"),
        )
    notes += found.notes
    better, limits = resolve_better(better, found.scale), found.scale.bounds
    several = len(found.columns["score"]) > 1 and len(found.scale.names) != 1
    name = "score" if several else label_text(found.scale.name)
    runs = _runs(found, name, better, notes)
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
    )
    fit = SeedStudy(study, name, limits, better, n, student, belief, adjust)
    return Result.of(fit, level, engine, generator, notes, better, scale=found.scale).checked()


def _runs(found: Observations, name: str, better: Better, notes: list[str]) -> Runs:
    """Require rows that are separate runs, with repeats to learn the noise from."""
    labels, same = found.labels, np.zeros(len(found), np.intp)
    if "seed" in labels:
        refuse_repeats(found, ["model", "seed", "fold"], "config")
    config = labels.get("model", Factor("config", same, (name,)))
    # Without seeds, each row of the table is one.
    seed = labels["seed"] if "seed" in labels else Factor.of("seed", found.frame.index)
    fold = labels.get("fold", Factor("fold", same, (0,)))
    if (counts := config.counts()).max() == 1:
        raise InputError(
            "No config has more than one run, so nothing shows how much runs vary. Repeat some "
            "with other seeds, or check that config= leaves out the seed and the run's name.",
            *_other_readings(found),
        )
    runs = Runs.of(found.values, config, seed, fold, better, notes)
    if "fold" in labels and runs.level == "seed":
        raise InputError(f"No config has more than one {fold.name!r}. Leave out fold=.")
    if runs.level == "both" and not runs.residual_df.any():
        raise InputError("Too few runs share a seed and a fold to tell their effects apart.")
    if single := [label for label, count in zip(config.levels, counts, strict=True) if count == 1]:
        names = listing(sorted(single, key=str), 4)
        notes.append(f"One run shows no noise, so the others' noise is assumed for {names}.")
    if runs.level == "fold":
        notes.append("Each fold has one run, so seed noise cannot be told from fold noise.")
    if gaps := int(runs.gaps.sum()):
        notes.append(
            f"{counted(gaps, 'run')} missing from seeds × folds, filled in by seed and fold."
        )
    return runs


def _other_readings(found: Observations) -> list[Fix]:
    """Files that were taken for configs may be runs, and the rows may be a model's items."""
    models = found.columns.get("model", []) if "model" in found.inferred else []
    as_runs = [Fix(seed="file", ignore="config")] * (models in (["file"], ["file.model"]))
    return [*as_runs, *[Fix("leaderboard")] * (found.count("model") > 1)]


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


def _prior(prior: Any) -> SeedPrior:
    if prior is None:
        return SeedPrior()
    if not isinstance(prior, Mapping) or set(prior) - {"pooling", "noise"}:
        raise InputError(f"prior={prior!r} must be a dict with 'pooling', 'noise' or both.")
    noise = check_positive("the prior's noise", prior["noise"]) if "noise" in prior else None
    return SeedPrior(check_choice("pooling", prior.get("pooling", "light"), POOLING), noise)
