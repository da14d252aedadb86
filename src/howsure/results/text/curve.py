"""What a study of learning curves prints."""

import numpy as np

from howsure.core.errors import counted
from howsure.results.answer import Answer
from howsure.results.derived.curve import gap, stretches
from howsure.results.display import collapse_sentence, label_table, quantity_columns, ranking_table
from howsure.results.document import Block


def describe_curves(result: Answer, runs: np.ndarray) -> list[Block]:
    """The final scores, where one of two is ahead, and the other figures of a run."""
    about, final = result.about, result.quantity("final")
    sizes = " to ".join(f"{size:,}" for size in sorted({runs.min(), runs.max()}))
    extent = f"{counted(len(final), 'config')} × {sizes} runs"
    kind = "mean"
    if about["tasks"] > 1:
        extent, kind = f"{extent} × {about['tasks']:,} fixed tasks", "interquartile mean"
    blocks: list[Block] = [
        f"{about['score']} by {about['step']}: {extent} ({result.better} is better)",
        f"Each figure is the {kind} over runs, which are random. plot() draws the curves.",
        "",
        *(ranking_table if len(final) > 1 else label_table)(result, final, "config"),
    ]
    if len(final) == 2:
        blocks.append(stretches(result, *final.labels, gap(result, *final.labels)))  # type: ignore[call-arg, arg-type]
    titles = {
        "area": "area",
        "steps_to_target": "steps to target",
        "reach_rate": "runs that reach it",
    }
    blocks += [
        *filter(None, [collapse_sentence(result)]),
        "",
        *quantity_columns(result, "config", titles),
    ]
    if (span := about["area"])[0] < span[1]:
        blocks.append(f"The area is the mean score from {span[0]:,.10g} to {span[1]:,.10g}.")
    if about["target"] is not None:
        blocks.append(
            f"A run that never reaches {about['target']:g} counts as {about['horizon']:,.10g} "
            "steps, so where some do not, the steps are a lower limit."
        )
    return blocks
