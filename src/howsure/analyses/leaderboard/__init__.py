"""Which of a leaderboard's gaps are real?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from howsure.models.beta_priors import beta_prior
from howsure.analyses.leaderboard.designs import SHARES, from_items, from_published
from howsure.analyses.leaderboard.fit import Leaderboard
from howsure.analyses.leaderboard.grid import item_grid, numeric_columns, of_shared_tasks
from howsure.analyses.leaderboard.sampling import ScoreScale
from howsure.core.checks import check_choice, check_level, check_rng, check_unused
from howsure.core.errors import Fix, InputError
from howsure.core.groups import Factor, varies_within
from howsure.core.refusals import refusing_once
from howsure.core.scale import (
    is_binary,
    resolve_better,
    resolve_resolution,
)
from howsure.core.types import UNIT, Better, Bounds, Engine, Missing, Rng
from howsure.data.frames import named_by_index
from howsure.data.observations import Observations, Question
from howsure.data.observe import observe
from howsure.data.summaries import Summaries, is_summarised, summaries_of, summary_columns
from howsure.frequentist.multiplicity import ADJUSTMENTS
from howsure.results.result import Result

_USES = ("model", "item", "cluster", "task", "truth")


@refusing_once
def leaderboard(
    data: Any,
    *,
    score: Any = None,
    model: Any = None,
    item: Any = None,
    task: Any = None,
    cluster: Any = None,
    n: Any = None,
    sd: Any = None,
    se: Any = None,
    columns: Literal["model", "task"] | None = None,
    weight: Literal["item", "cluster", "task"] = "item",
    k: int | Sequence[int] | None = None,
    adjust: Literal["holm", "bonferroni", "bh"] = "holm",
    better: Better | None = None,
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
    """Scores and ranks of many models, and which of the gaps between them are real.

    Models are paired on the items that they share, repeated attempts at an item count as one
    cluster, and a model that skipped items is judged on all of them. Ranks and verdicts allow for
    every pairwise comparison. The items count as a random sample, and any tasks as fixed.

    Parameters
    ----------
    data : data frame or path
        Per-item scores, long or wide. With `n` or `se`, published scores: a table, or a dict.
    score : column or list of columns, optional
        The column of scores, or in a wide table each model's column.
    model : column or list of columns, optional
        The model's name. Published scores without one are named by their row.
    item : column or list of columns, optional
        Item ids. Scores of a model with one id are attempts at one item. In a wide table, each
        row is by default an item.
    task : column or list of columns, optional
        Splits the items into tasks, each of which gets its own scores.
    cluster : column, array-like, function or pattern, optional
        Groups related items. A function or a regular expression is applied to each item id.
    n : int, name or dict, optional
        For published shares of right answers, the number of items: one number, the name of a
        column, a list with one for each row, or a dict with one for each task.
    sd : float, name or dict, optional
        For published means over `n` runs, their sds, in the same forms. Scores may also be written
        as 91.2 ± 0.4.
    se : float, name or dict, optional
        For published scores of any kind, their standard errors, in the same forms.
    columns : {"model", "task"}, optional
        What the columns of a wide table are; by default, models.
    weight : {"item", "cluster", "task"}, default "item"
        What counts equally in the overall score.
    k : int or list of int, optional
        The values of k for pass@k. By default the usual ones, up to the number of attempts.
    adjust : {"holm", "bonferroni", "bh"}, default "holm"
        How the frequentist tests allow for the number of pairs; "bh" is Benjamini-Hochberg.
    better : {"higher", "lower"}, optional
        Higher by default. It must be stated for a score that is named like a loss.
    prior : {"uniform", "jeffreys"} or (a, b), optional
        For shares of right answers, each model's Beta prior; by default uniform.
    percent : bool, optional
        Whether scores run from 0 to 100. By default, published shares do if any is above 1.
    bounds : (float, float), optional
        The range of a graded score.
    resolution : float, optional
        The step to which scores were rounded. By default, their last digit.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with empty scores. One that is dropped counts as not run, like an absent row.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level, which the ranks and verdicts also use.
    engine : {"auto", "exact", "importance", "nuts"}, default "auto"
        How to compute the posterior of the overall scores.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With `score`, `shrunk_score` and `rank` for each model, in the data's units. With tasks,
        `task_score` for each (model, task); with attempts, `pass_at_k` for each (model, k).

    Examples
    --------
    >>> import howsure as hs
    >>> table = {"model": ["a", "b", "c"], "score": [0.873, 0.861, 0.792]}
    >>> result = hs.leaderboard(table, n=1000)
    >>> rank = result.credible("rank", "b")
    >>> rank.lower, rank.upper
    (1.0, 2.0)
    >>> result.compare("a", "b").verdict, result.compare("a", "c").verdict
    ('unclear', 'better')
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_choice("adjust", adjust, ADJUSTMENTS)
    check_choice("weight", weight, ("item", "cluster", "task"))
    check_choice("columns", columns, (None, "model", "task"))
    roles = {"model": model, "item": item, "task": task, "cluster": cluster}
    if published := any(figure is not None for figure in (n, sd, se)):
        check_unused("with published scores", item=item, cluster=cluster, k=k)
        roles |= {"item": False, "cluster": False}
    if model is None:
        data = named_by_index(data, published)
    found = observe(
        data,
        Question("item", _USES, needs_models=not published),
        roles,
        score=score,
        columns=summary_columns(n, sd, se),
        wide=columns,
        where=where,
        missing=missing,
        ignore=ignore,
    )
    if weight != "item" and weight not in found.labels:
        raise InputError(f"weight={weight!r} needs {weight}=.")
    if (
        "item" not in found.labels
        and found.count("seed") > 1
        and varies_within(found.cells("model"), found.labels["seed"].codes)
    ):
        raise InputError(
            f"The rows are runs, by {found.labels['seed'].name!r}. Use howsure.seeds for those.",
            Fix("suite" if found.count("task") > 1 else "seeds"),
        )
    found = of_shared_tasks(found)
    notes += found.notes
    better, scale = resolve_better(better, found.scale), found.scale

    others: dict[Any, np.ndarray] = {}
    if published or is_summarised(found):
        found, summaries = _with_models(found, notes), summaries_of(found, n, sd, se)
        notes += summaries.notes
        limits = _published_bounds(found, summaries, bounds, percent, notes)
        board = from_published(found, summaries, limits, resolution, weight, notes)
        others = {} if board.tasks else numeric_columns(found)
    else:
        item_scale, grid = _item_scale(found, bounds, percent, resolution), item_grid(found, notes)
        limits = item_scale.bounds
        del found
        board = from_items(grid, item_scale, weight, k, notes)
    if not board.overall.scale.shares:
        check_unused("with graded scores or se=, whose priors are flat", prior=prior)
    belief = None if prior is None else beta_prior(prior, None, notes)
    order = board.overall.order(better)
    others = {name: values[order] for name, values in others.items()}
    fit = Leaderboard(board.ordered(better), better, adjust, level, belief, others)
    return Result.of(
        fit, level, engine, generator, notes, better, scale=replace(scale, bounds=limits)
    )


def _with_models(found: Observations, notes: list[str]) -> Observations:
    """Points that were read off a figure may have no names."""
    if "model" in found.labels:
        return found
    if "task" in found.labels:
        raise InputError("Name the column of models with model=.")
    notes.append("The models are named by their row. To use a column, give model=.")
    rows = Factor.of("model", [f"row {row}" for row in found.frame.index])
    return replace(found, labels={**found.labels, "model": rows})


def _published_bounds(
    found: Observations,
    summaries: Summaries,
    bounds: Bounds | None,
    percent: bool | None,
    notes: list[str],
) -> Bounds:
    if summaries.se is not None:
        return found.scale.with_range(found.values, bounds, percent).bounds
    if percent is None and found.scale.percent:
        percent = True
    check_unused("with n= alone, which is for shares. Give se=", bounds=bounds)
    if check_choice("percent", percent, (None, True, False)) is None and (
        percent := bool(found.values.max() > 1)
    ):
        notes.append("The scores are read as percentages.")
    limit = 100.0 if percent else 1.0
    if (stray := found.values[(found.values < 0) | (found.values > limit)]).size:
        raise InputError(
            f"With n=, a score is a share of right answers from 0 to {limit:g}, but one is "
            f"{stray[0]:g}. For other scores give se=."
        )
    return 0.0, limit


def _item_scale(
    found: Observations, bounds: Bounds | None, percent: bool | None, resolution: float | None
) -> ScoreScale:
    limits = found.scale.with_range(found.values, bounds, percent).bounds
    stated = bounds or percent or found.scale.percent
    if is_binary(found.values) and (limits == UNIT or not stated):
        check_unused("with scores of 0 and 1", resolution=resolution)
        return SHARES
    step = resolve_resolution(found.values, resolution)
    return ScoreScale(limits, shares=False, step=step, span=float(np.ptp(found.values)))
