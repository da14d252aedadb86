"""What does each config score, over seeds, and which differences are real?"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from howsure.analyses.seeds.fit import SeedStudy
from howsure.analyses.seeds.runs import Runs
from howsure.analyses.seeds.study import POOLING, SeedPrior, Study
from howsure.core.checks import check_choice, check_count, check_level, check_positive, check_rng
from howsure.core.errors import InputError, counted, listing
from howsure.core.groups import Factor
from howsure.core.scale import is_binary, resolve_better, resolve_bounds, resolve_resolution
from howsure.core.types import Better, Bounds, Engine, Floats, Missing, Rng
from howsure.data.columns import matching_columns
from howsure.data.scores import Scores, read_scores
from howsure.frequentist.multiplicity import ADJUSTMENTS
from howsure.results.quantity import label_text
from howsure.results.result import Result

_WIDE = {None: None, "model": "config", "config": "config", "seed": "seed", "fold": "fold"}


def seeds(
    data: Any,
    *,
    score: Any = None,
    config: Any = None,
    seed: Any = None,
    fold: Any = None,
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
        A row for each run.
    score : column or list of columns
        The scores. Several columns make a wide table; see `columns`.
    config : column or list of columns, optional
        What is compared. Leave out for one config.
    seed : column, optional
        Each run's seed. Configs are paired on seeds that they share.
    fold : column, optional
        Each run's fold of k-fold cross-validation.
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
    roles = {"config": config, "seed": seed, "fold": fold}
    found = read_scores(
        data, score, roles, notes, wide=wide, implied=["seed"], where=where, missing=missing
    )
    better = resolve_better(better, *found.names)
    several = isinstance(score, list | tuple) and len(score) > 1
    name = "score" if several else label_text(found.names[-1])
    runs = _runs(found, name, better, notes)
    limits = resolve_bounds(runs.values, found.names[-1], bounds, percent)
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
        _test_variance(runs, n, limits, percent, notes),
    )
    fit = SeedStudy(study, name, limits, better, n, student, belief, adjust)
    return Result.of(fit, level, engine, generator, notes, better).checked()


def _runs(found: Scores, name: str, better: Better, notes: list[str]) -> Runs:
    """Require rows that are separate runs, with repeats to learn the noise from."""
    labels, same = found.labels, np.zeros(len(found.values), np.intp)
    if "seed" in labels:
        advice = "Name that column as fold= or config=, or pick one of its values with where=."
        found.refuse_repeats(["config", "seed", "fold"], advice)
    elif "fold" not in labels:
        for column in matching_columns(found.frame, "fold"):
            if found.frame[column].nunique() > 1:
                raise InputError(
                    f"Folds are not separate seeds. Give fold={column!r}, or pick one with where=."
                )
    config = labels.get("config", Factor("config", same, (name,)))
    # Without seeds, each row of the table is one.
    seed = labels["seed"] if "seed" in labels else Factor.of("seed", found.frame.index)
    fold = labels.get("fold", Factor("fold", same, (0,)))
    if (counts := config.counts()).max() == 1:
        raise InputError(
            "No config has more than one run, so nothing shows how much runs vary. Repeat some "
            "with other seeds, or check that config= leaves out the seed and the run's name."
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
