"""What a seed study prints."""

import numpy as np

from howsure.core.errors import counted
from howsure.core.types import Floats
from howsure.frequentist.seeds.study import FOLD_TERMS, Study
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import (
    column_table,
    digits_for,
    estimate_text,
    interval_table,
    ranking_table,
)
from howsure.results.document import Block
from howsure.results.text.variance import source_table


def describe_study(
    result: Answer, study: Study, score: str, n: int | None, student: bool
) -> list[Block]:
    """The means and their differences, what one run does, and where the spread comes from."""
    runs, mean = study.runs, result.quantity()
    sizes = [counted(len(mean), "config")] * (len(mean) > 1) + [_range(runs.seeds, "seed")]
    sizes += [_range(runs.folds, "fold")] * (runs.level != "seed")
    blocks: list[Block] = [
        f"{score}: {' × '.join(sizes)} ({result.better} is better)",
        _meaning(study, n, student),
        "",
    ]
    if len(mean) > 1:
        blocks += ranking_table(result, mean, runs.config.name)
    else:
        blocks.append(interval_table(result, mean, f"mean {estimate_text(result, mean)}"))
    blocks += ["", *_single_runs(result, runs.config.name)]
    if len(study.terms) > 1:
        blocks += ["", "The spread of one config's runs, by source:", *source_table(result)]
    if runs.level == "both":
        from_folds = [term in FOLD_TERMS for term in study.terms]
        share = np.median(result.quantity("share").draws[:, from_folds].sum(axis=1))
        blocks.append(
            f"About {share:.0%} of the variance comes from folds, and {1 - share:.0%} from seeds "
            "(all that changes when only the seed does)."
        )
    return blocks


def _meaning(study: Study, n: int | None, student: bool) -> str:
    kind = "typical score, discounting wild runs," if student else "expected score"
    score = f"The mean is the {kind}"
    if study.runs.level != "seed":
        random = "folds" if study.runs.level == "fold" else "seeds and folds"
        return f"{score} on new data: {random} are random, and training sets overlap."
    if n is None:
        return f"{score} over seeds on this test set; n= adds that set's own error."
    return f"{score} over seeds and over test sets like this one of {n:,} items."


def _single_runs(result: Answer, heading: str) -> list[Block]:
    level, columns = level_text(result.level), {}
    titles = {"seed_sd": "seed sd", "new_run": "a new run", "shrunk_mean": "pooled mean"}
    for quantity in result.quantities:
        if quantity.name not in titles or (quantity.name == "shrunk_mean" and len(quantity) == 1):
            continue
        digits, intervals = digits_for(result, quantity), quantity.credible(result.level, "hpd")
        cells = list(map(digits.span, intervals))
        if quantity.name != "new_run":
            estimates = map(digits, quantity.estimates(result.level))
            cells = [f"{value} ({span})" for value, span in zip(estimates, cells, strict=True)]
        columns[f"{titles[quantity.name]}\n{level} HPD"] = cells
    return column_table(heading, result.quantity().labels, columns)


def _range(counts: Floats, noun: str) -> str:
    fewest, most = int(counts.min()), int(counts.max())
    return counted(most, noun) if fewest == most else f"{fewest:,} to {counted(most, noun)}"
