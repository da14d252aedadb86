"""What a judged score prints."""

import numpy as np

from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import (
    column_table,
    estimate_cells,
    estimate_text,
    interval_table,
    ranking,
    statement,
    with_interval,
)
from howsure.results.document import Block, Description

_TITLES = {
    "judge_score": "the judge's score",
    "bias": "its bias",
    "agreement": "its kappa with people",
    "alpha": "its alpha with people",
    "human_agreement": "kappa among people",
    "human_alpha": "alpha among people",
}
_BY_MODEL = ("bias", "agreement", "human_agreement")


def describe_judged(result: Answer, extent: str, labels: np.ndarray) -> Description:
    """The score that people would give, how good the judge is, and what it was worth."""
    score, worth = result.quantity(), result.about["worth"]
    shown = [one for one in result.quantities if one.name in _TITLES]
    assumed = "The items are a random sample, and the labelled ones a random part of it."
    if len(score) == 1:
        blocks: list[Block] = [
            interval_table(result, score, f"score {estimate_text(result, score)}"),
            *(f"{_TITLES[x.name].capitalize()}: {with_interval(result, x)}." for x in shown),
            f"With the judge, {labels[0]:,} human labels are worth about {worth[0]:,.0f}.",
        ]
        return Description(
            statement(result, score, "The score that people would give"),
            [f"From {extent}.", *blocks],
            assumed,
        )
    columns = {
        f"{_TITLES[one.name]}\n{level_text(result.level)} HPD": estimate_cells(result, one)
        for one in shown
        if one.name in _BY_MODEL
    }
    columns["labels"] = [f"{count:,}" for count in labels]
    columns["worth"] = [f"{count:,.0f}" for count in worth]
    ranked = ranking(result, score, "model", "the score that people would give")
    return Description(
        ranked.conclusion,
        [f"From {extent} ({result.better} is better)", *ranked.summary],
        assumed,
        [*ranked.further, "", *column_table("the judge on", score.labels, columns)],
    )
