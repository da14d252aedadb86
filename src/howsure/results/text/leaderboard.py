"""What a leaderboard prints."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import numpy as np

from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.frequentist.board import Board, Part
from howsure.frequentist.skew import SKEWED_T
from howsure.models.closed_forms.posterior import Draws
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import (
    MOST_ROWS,
    column_table,
    contenders,
    digits_for,
    estimate_cells,
    label_table,
    leader_sentence,
    name_list,
    rank_columns,
    score_name,
    with_interval,
)
from howsure.results.document import Block, Description

ADJUSTMENT_NAMES = {
    "holm": "Holm",
    "bonferroni": "Bonferroni",
    "bh": "Benjamini\N{EN DASH}Hochberg",
}
_SKEWED = "Where a model's scores are skewed, its intervals reach further on the long side."
# A breakdown prints this many models and tasks; `table()` has them all.
_MOST_MODELS, _IN_ONE_TABLE = 12, 4
_MOST_TASKS = 100


def describe_board(result: Answer, board: Board) -> Description:
    """The table of scores and ranks, which gaps are real, and any breakdowns."""
    score, shrunk = result.quantity(), result.quantity("shrunk_score")
    estimates = enumerate(shrunk.estimates(result.level)[:MOST_ROWS])
    pooled = (digits_for(result, score, i)(value) for i, value in estimates)
    extra = {"shrunk\nscore": list(pooled), **rank_columns(result, score)}
    source = "The items are treated as a random sample; the noise of retraining is not included."
    if board.of_runs:
        source = "Each model's runs are treated as a random sample; the test set is fixed."
    elif not board.items:
        source = (
            "Each model's items are treated as a random sample of its own. If the models shared "
            "their items, per-item scores would separate more of them."
        )
    summary = [
        f"{len(score):,} models, {board.basis} ({result.better} is better)",
        *label_table(result, score, "model", extra, contenders(result, score)),
    ]
    further = [
        *_real_gaps(result),
        f"Allowing for its being picked as the best, {label_text(score.labels[0])} scores "
        f"{with_interval(result, shrunk)}.",
        *[_SKEWED] * any(one and one.method == SKEWED_T for one in score.recommended),
        *_breakdown(result, "task_score", board.tasks, "{}"),
        *_breakdown(result, "pass_at_k", board.passes, "pass@{}"),
    ]
    return Description(leader_sentence(result, score, score_name(result)), summary, source, further)


def gap_notes(board: Board) -> list[str]:
    """Which models did not run everything, and what is assumed of them."""
    counts, total = board.ran.sum(axis=1), board.ran.shape[1]
    partial = sorted(
        (counts[i], label_text(board.models[i])) for i in np.flatnonzero(counts < total)
    )
    if not partial:
        return []
    names = name_list([f"{name} (has {count:,})" for count, name in partial], 4)
    unit = "item" if board.items else "task"
    return [
        f"Of the {total:,} {unit}s, some are missing for {names}. Every score is for all {unit}s: "
        "a gap is predicted from how the other models did there, assuming that the model stands as "
        "far from them as elsewhere."
    ]


def adjustment_remarks(adjust: str, models: int) -> list[str]:
    """What the adjusted confidence interval of a difference means."""
    if models == 2:
        return []
    family = f"{ADJUSTMENT_NAMES[adjust]}'s over {models * (models - 1) // 2:,} pairs"
    if adjust == "bh":
        return [
            f"The adjusted p-value is {family}. Its confidence interval limits the share of "
            "findings whose interval misses, and not the chance that any does."
        ]
    return [f"The adjusted p-value is {family}, beside Bonferroni's confidence interval."]


def _real_gaps(result: Answer) -> list[str]:
    score = result.quantity()
    leader, *others = map(label_text, score.labels)
    beats = score.band(result.level).beats(result.direction(score))
    count, level = len(score) * len(others) // 2, level_text(result.level)
    rivals = [others[i] for i in np.flatnonzero(~beats[0, 1:])]
    if not rivals:
        lead = f"{leader} is better than {others[0] if count == 1 else 'every other model'}."
    elif len(rivals) == len(others) > 1:
        lead = f"These data can't tell the leader, {leader}, from any other model."
    else:
        lead = f"These data can't tell the leader, {leader}, from {name_list(rivals, 8)}."
    if count == 1:
        return [lead]
    pairs = score.pairs
    assert pairs is not None
    tested = np.count_nonzero(pairs.significant(result.level)) // 2
    return [
        lead,
        f"A gap is established for {beats.sum():,} of {count:,} pairs ({level} credible for all "
        f"at once, as are the ranks); tests with {ADJUSTMENT_NAMES[pairs.adjust]}'s adjustment "
        f"find {tested:,}.",
    ]


def _breakdown(result: Answer, name: str, parts: Sequence[Part], title: str) -> list[Block]:
    """The leading models' scores on each task, or at each k."""
    if not parts:
        return []
    quantity, models = result.quantity(name), result.quantity().labels[:_MOST_MODELS]
    keys = [part.key for part in parts[:_MOST_TASKS]]
    # Only the cells that are shown get their intervals, as there may be tens of thousands.
    wanted = {(model, key) for model in models for key in keys}
    places = [i for i, label in enumerate(quantity.labels) if label in wanted]
    some = replace(
        quantity,
        posterior=Draws(quantity.posterior.values[..., places]),
        labels=tuple(quantity.labels[i] for i in places),
        confidence={quantity.recommended_method: [quantity.recommended[i] for i in places]},
    )
    cells = dict(zip(some.labels, estimate_cells(result, some), strict=True)) if places else {}
    names, blocks = [title.format(label_text(key)) for key in keys], list[Block]()
    for group in batched(models, _IN_ONE_TABLE):
        columns = {label_text(x): [cells.get((x, key), "not run") for key in keys] for x in group}
        blocks += ["", *column_table(f"{name} ({level_text(result.level)} HPD)", names, columns)]
    if hidden := len(quantity) - len(cells):
        blocks.append(f"{counted(hidden, 'further score')} of models or tasks are not shown.")
    return blocks
