"""What a seed study prints."""

import numpy as np

from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.core.types import Floats
from howsure.frequentist.seeds.study import FOLD_TERMS, Study
from howsure.models.seeds.model import SeedModel, crossed_error
from howsure.results.answer import Answer
from howsure.results.display import (
    collapse_sentence,
    name_list,
    quantity_columns,
    ranking,
)
from howsure.results.document import Description
from howsure.results.text.variance import source_table

_MOST_FAMILIES_NAMED = 4


def describe_study(result: Answer, model: SeedModel, n: int | None) -> Description:
    """The means and their differences, what one run does, and where the spread comes from."""
    study, runs, mean = model.study, model.study.runs, result.quantity()
    sizes = [counted(len(mean), "config")] * (len(mean) > 1) + [_range(runs.seeds, "seed")]
    sizes += [_range(runs.folds, "fold")] * (runs.level != "seed")
    sizes += [f"{factor.levels:,} values of {factor.name}" for factor in study.crossed]
    score = result.about["score"]
    ranked = ranking(result, mean, runs.config.name, score if len(mean) > 1 else f"mean {score}")
    summary = [f"{score}: {' × '.join(sizes)} ({result.better} is better)", *ranked.summary]
    conclusion, blocks = ranked.conclusion, [*ranked.further, ""] * bool(ranked.further)
    if sentence := collapse_sentence(result):
        titles = {"collapse_rate": "chance of a collapse", "typical_score": "score without one"}
        conclusion += f" {sentence}"
        summary += ["", *quantity_columns(result, runs.config.name, titles)]
    if study.crossed:
        pair = [0, mean.baseline or 1] if len(mean) > 1 else [0]
        summary.append(doubt(result, study, *pair))
    titles = {
        "seed_sd": "sd between repeats" if study.reshuffled else "seed sd",
        "new_run": "a new run",
    }
    titles = {f"shrunk_{mean.name}": "pooled mean"} | titles if len(mean) > 1 else titles
    blocks += quantity_columns(result, runs.config.name, titles)
    if len(study.terms) > 1:
        blocks += ["", "The spread of one config's runs, by source:", *source_table(result)]
        blocks.append(_sources(result, study))
    return Description(conclusion, summary, _meaning(study, n, model.student), blocks)


def doubt(result: Answer, study: Study, a: int, b: int | None = None) -> str:
    """What more of each factor would do for one config's mean, or for a difference."""
    names = ["seeds could remove", *(f"values of {factor.name}" for factor in study.crossed)]
    parts = [
        result.latent[name]
        for name in ("study_mean", *map(crossed_error, range(len(study.crossed))))
    ]
    errors = [part[:, a] - (0 if b is None else part[:, b]) for part in parts]
    squares = np.ptp(np.quantile(errors, [0.025, 0.975], axis=1), axis=0) ** 2
    shares = [
        f"more {name} {share:.0%}"
        for name, share in zip(names, squares / squares.sum(), strict=True)
    ]
    labels = [label_text(result.quantity().labels[i]) for i in (a, b) if i is not None]
    subject = "the mean" if b is None else " \N{MINUS SIGN} ".join(labels)
    return f"Of the doubt about {subject}, as a variance, {name_list(shares)}."


def family_notes(study: Study) -> list[str]:
    """Which configs are paired more closely than the others."""
    labels, named = study.runs.config.levels, dict[str, None]()
    for families in study.families.values():
        for group in range(families.count):
            members = [label_text(labels[i]) for i in np.flatnonzero(families.group == group)]
            named[name_list(members)] = None
    listed = "; ".join(list(named)[:_MOST_FAMILIES_NAMED])
    listed += "; and others" * (len(named) > _MOST_FAMILIES_NAMED)
    return [f"These configs move together, and are paired closely: {listed}."] * bool(named)


def _meaning(study: Study, n: int | None, student: bool) -> str:
    kind = "typical score, discounting wild runs," if student else "expected score"
    score = f"The mean is the {kind}"
    if study.runs.level != "seed":
        random = "folds" if study.runs.level == "fold" else "seeds and folds"
        return (
            f"{score} on new data: {random} are random, and training sets overlap. If the folds "
            "were stratified, it is on new data with these class shares."
        )
    if study.crossed:
        factors = name_list([factor.name for factor in study.crossed])
        return f"{score} over new seeds and new values of {factors}, which are all random."
    if n is None:
        return f"{score} over random seeds on this test set. n= or item= adds that set's own error."
    return f"{score} over random seeds and test sets like this one of {n:,} items."


def _sources(result: Answer, study: Study) -> str:
    """Which of the spread is seed noise."""
    level, shares = study.runs.level, result.quantity("share").draws
    if level != "both":
        noise = "seed noise" if level == "seed" else "noise from fold to fold"
        shared = np.median(shares[:, 0])
        return f"All of it is {noise}, of which {shared:.0%} is shared by the configs."
    share = np.median(shares[:, [term in FOLD_TERMS for term in study.terms]].sum(axis=1))
    if study.reshuffled:
        return (
            f"About {share:.0%} of the variance stays with a fold's number. The rest changes with "
            "each repeat, whose new split cannot be told from its seed."
        )
    return (
        f"About {share:.0%} of the variance comes from folds, and {1 - share:.0%} from seeds "
        "(all that changes when only the seed does)."
    )


def _range(counts: Floats, noun: str) -> str:
    fewest, most = int(counts.min()), int(counts.max())
    return counted(most, noun) if fewest == most else f"{fewest:,} to {counted(most, noun)}"
