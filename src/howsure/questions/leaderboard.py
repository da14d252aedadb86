"""Which of a leaderboard's gaps are real?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from howsure.comparisons.band import bonferroni_critical
from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import POOLED, Quantity
from howsure.core.checks import check_choice, check_level, check_rng, check_unused
from howsure.core.errors import InputError
from howsure.core.interval import Interval
from howsure.core.refusals import refusing_once
from howsure.core.scale import resolve_better
from howsure.core.types import UNIT, Better, Bounds, Engine, Floats, Missing, Rng
from howsure.data.frames import named_by_index
from howsure.data.leaderboard import (
    attempt_counts,
    item_grid,
    numeric_columns,
    of_shared_tasks,
    published_bounds,
    refuse_runs,
    with_models,
)
from howsure.data.observations import Question, has_seeds
from howsure.data.observe import observe
from howsure.data.runs import as_runs
from howsure.data.summaries import is_summarised, summaries_of, summary_columns
from howsure.frequentist.board import Board, Part, from_items, from_published
from howsure.frequentist.multiplicity import ADJUSTMENTS
from howsure.inference.diagnostics import affordable_draws
from howsure.inference.engines import infer
from howsure.inference.sample import Sample
from howsure.models.beta_priors import BetaPrior, is_informative
from howsure.models.closed_forms.mixture import JointDraws
from howsure.models.leaderboard import NUMBERS_DRAWN, Breakdown, counted_margins, leaderboard_model
from howsure.results.priors import beta_prior
from howsure.results.result import Result
from howsure.results.text.leaderboard import describe_board, gap_notes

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
    Where the models were run with several seeds, the model is that of `seeds`.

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
        Question("item", _USES, needs_models=not published, has_seed_model=True),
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
    if has_seeds(found):
        check_unused("with seeds", k=k, prior=prior, weight=None if weight == "item" else weight)
        from howsure.results.seed_study import SeedOptions, seed_study

        options = SeedOptions(
            better=resolve_better(better, found.scale),
            level=level,
            engine=engine,
            resolution=resolution,
            missing=missing,
            adjust=adjust,
            main="score",
        )
        runs = replace(as_runs(found), scale=found.scale.with_range(found.values, bounds, percent))
        return seed_study(runs, options, generator)
    refuse_runs(found)
    found = of_shared_tasks(found)
    notes += found.notes
    better, scale = resolve_better(better, found.scale), found.scale

    others: dict[Any, Floats] = {}
    if published or is_summarised(found):
        found, summaries = with_models(found, notes), summaries_of(found, n, sd, se)
        notes += summaries.notes
        limits = published_bounds(found, summaries, bounds, percent, notes)
        board = from_published(found, summaries, limits, resolution, weight, notes)
        others = {} if board.tasks else numeric_columns(found)
    else:
        grid = item_grid(found, bounds, percent, resolution, notes)
        del found
        board = from_items(grid, weight, attempt_counts(grid, k, notes), notes)
        del grid
    if not board.overall.is_share.all():
        check_unused("with graded scores or se=, as it is for shares", prior=prior)
    belief = beta_prior(prior, None, notes)
    order = board.overall.order(better)
    board = board.ordered(order)
    notes += gap_notes(board)

    labels = len(board.models) + sum(len(part.models) for part in (*board.tasks, *board.passes))
    joint = leaderboard_model(board, belief, affordable_draws(NUMBERS_DRAWN // labels))
    sample = infer(joint, engine, generator)
    scores = _scores(board, sample, belief, adjust, level)
    quantities = [scores, _shrunk(scores, sample), Comparisons(scores, level).ranks(better)]
    about = {
        "basis": board.basis,
        "items": board.items,
        "columns": {name: values[order] for name, values in others.items()},
    }
    breakdowns = filter(None, (board.tasks, board.passes))
    for breakdown, parts in zip(joint.parts[2:], breakdowns, strict=True):
        assert isinstance(breakdown, Breakdown)
        quantities.append(_broken_down(breakdown, parts, scores, sample, level))
        about[breakdown.name] = {part.key: part.standings.pairs(adjust) for part in parts}
    return Result.of(
        "leaderboard",
        joint,
        sample,
        quantities,
        level,
        generator,
        notes,
        better=better,
        scale=replace(scale, bounds=board.overall.bounds),
        about=about,
    ).described(describe_board, board)


def _scores(board: Board, sample: Sample, prior: BetaPrior, adjust: str, level: float) -> Quantity:
    """The overall scores."""
    overall, posterior = board.overall, sample["score"]
    if overall.is_counted and overall.is_paired and sample.diagnostics.engine == "exact":
        posterior = JointDraws(posterior.values, counted_margins(overall, prior))
    df = float(np.median(overall.df))
    # The posterior of right and wrong answers has no Student tails to widen its sds.
    posterior_df = np.inf if overall.is_counted else df
    return Quantity(
        "score",
        posterior,
        board.models,
        "model",
        _by_methods(overall.confidence(level)),
        bounds=overall.bounds,
        percent=bool(overall.is_share.all()) and overall.bounds == UNIT,
        least_critical=bonferroni_critical(len(overall), df, posterior_df, level),
        pairs=overall.pairs(adjust),
        uses_median=is_informative(prior),
    )


def _shrunk(scores: Quantity, sample: Sample) -> Quantity:
    """Their partially pooled values."""
    return Quantity(
        "shrunk_score",
        sample["shrunk_score"],
        scores.labels,
        scores.dim,
        no_confidence=POOLED,
        bounds=scores.bounds,
        percent=scores.percent,
    )


def _broken_down(
    model: Breakdown, parts: Sequence[Part], scores: Quantity, sample: Sample, level: float
) -> Quantity:
    """A quantity whose labels are (model, task) or (model, k)."""
    posterior = sample[model.name]
    for name, places in zip(model.parts, model.places, strict=True):
        # pass@1 is the overall score, as is that on an only task, so they share their draws.
        if name == scores.name:
            posterior.values[..., places] = scores.posterior.values
    intervals = [interval for part in parts for interval in part.standings.confidence(level)]
    order = np.argsort(np.concatenate(model.places))
    return Quantity(
        model.name,
        posterior,
        model.labels,
        model.dim,
        _by_methods([intervals[i] for i in order]),
        bounds=scores.bounds,
        percent=scores.percent,
        uses_median=scores.uses_median,
    )


def _by_methods(intervals: list[Interval]) -> dict[str, list[Interval]]:
    """One column of intervals, under the names of all the methods in it."""
    return {" or ".join(sorted({interval.method for interval in intervals})): intervals}
