"""What a search prints."""

import numpy as np

from howsure.comparisons.band import Band
from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.data.trials import Trials
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import digits_for, label_table, name_list, with_interval
from howsure.results.document import Block, Description


def describe_sweep(
    result: Answer, trials: Trials, source: str, apart: tuple[int, ...]
) -> Description:
    """What matters, what the winner is worth, and what a budget buys."""
    importance, shrunk = result.quantity(), result.quantity("shrunk_score")
    count = len(trials.settings)
    first = int(np.argmax(importance.estimates(result.level)[:count]))
    conclusion = (
        f"Of the variance in {result.about['score']}, {label_text(importance.labels[first])} "
        f"accounts for the most among the settings: {with_interval(result, importance, first)}."
    )
    summary: list[Block] = [
        f"{result.about['score']}: {counted(len(shrunk), 'trial')} of {counted(count, 'setting')} "
        f"({result.better} is better)",
        *label_table(result, importance, "setting"),
        "",
        f"The winner, row {label_text(trials.labels[0])} ({trials.text(0)}), scored "
        f"{digits_for(result, shrunk)(trials.scores[0])}.",
        f"Run again, it would be expected to score {with_interval(result, shrunk)}.",
        _rivals(result, apart),
        f"The noise of a trial is taken from {source}.",
    ]
    blocks: list[Block] = []
    if result.has("best_of"):
        best = result.quantity("best_of")
        blocks += label_table(result, best, best.dim.replace("_", " / "))
        blocks.append(
            "That is the median of the best score seen in n trials, luck included. It holds for "
            "trials that were drawn at random, not for an adaptive search."
        )
    random = "Each share is of the variance over this search's ranges, in which trials are random."
    return Description(conclusion, summary, random, blocks)


def _rivals(result: Answer, apart: tuple[int, ...]) -> str:
    """The trials that the winner does not credibly beat, allowing for their number."""
    shrunk = result.quantity("shrunk_score")
    near = np.setdiff1d(np.arange(len(shrunk)), apart)
    beats = Band.of(shrunk.draws[:, near], result.level, baseline=0).beats(result.direction(shrunk))
    rivals = [shrunk.labels[i] for i in near[~beats[0]][1:]]
    result.about = {**result.about, "rivals": rivals}
    scope = f"({level_text(result.level)} credible for all at once)"
    if not rivals:
        return f"It beats every other trial {scope}."
    rows = name_list(list(map(label_text, rivals)))
    return f"It can't be told from {counted(len(rivals), 'trial')} {scope}: row {rows}."
