"""What a study of sources of variance prints."""

import numpy as np

from howsure.comparisons.band import chance_of_best
from howsure.core.groups import label_text
from howsure.results.answer import Answer
from howsure.results.display import (
    estimate_text,
    interval_table,
    label_table,
    name_list,
    with_interval,
)
from howsure.results.document import Block, Description


def describe_variance(result: Answer, score: str, runs: int) -> Description:
    """The sources, the largest of them, and the mean."""
    mean = result.quantity("mean")
    return Description(
        _largest(result, score),
        [f"{score}: {runs:,} runs", *source_table(result)],
        "Each source's levels count as random.",
        [interval_table(result, mean, f"mean {estimate_text(result, mean)}")],
    )


def source_table(result: Answer) -> list[Block]:
    """Each source's sd, and its share of the variance."""
    sd, extra = result.quantity("sd"), {}
    if len(sd) > 1:
        shares = result.quantity("share").credible(result.level, "hpd")
        extra["share of\nvariance (HPD)"] = [
            f"{s.estimate:.0%} ({s.lower:.0%} to {s.upper:.0%})" for s in shares
        ]
    return label_table(result, sd, "source", extra)


def _largest(result: Answer, score: str) -> str:
    """The fewest sources that hold the largest one with probability `level`."""
    if len(sd := result.quantity("sd")) < 2:
        return f"The sd of {score} is {with_interval(result, sd)}."
    chances = chance_of_best(sd.draws, "higher")
    order = np.argsort(-chances)
    count = 1 + np.searchsorted(np.cumsum(chances[order]), result.level)
    leaders = [label_text(sd.labels[i]) for i in order[:count]]
    if len(leaders) == 1:
        return (
            f"The largest source of spread in {score} is {leaders[0]}, with an sd of "
            f"{with_interval(result, sd, int(order[0]))}."
        )
    return (
        f"These data can't tell which of {name_list(leaders)} is the largest source of spread in "
        f"{score}."
    )
