"""What score would people have given, where a judge scored everything and they a few?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_level, check_rng
from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.core.interval import Interval, by_methods
from howsure.core.refusals import refusing_once
from howsure.core.scale import best_first, is_binary, resolve_better, resolve_resolution
from howsure.core.types import UNBOUNDED, Better, Bounds, Floats, Integers, Missing, Rng
from howsure.data.judgements import Judgements
from howsure.frequentist.estimate import Estimate, rounding_error
from howsure.frequentist.pairs import Pairs
from howsure.frequentist.prediction_powered import JudgedSums
from howsure.inference.engines import infer
from howsure.models.judged import JudgedScores
from howsure.results.result import Result
from howsure.results.text.judged import describe_judged

_METHOD = "prediction-powered"
# A note says that the labelled items do not look random, where chance gives as much this seldom.
_UNLIKELY = 0.001


@refusing_once
def judged(
    data: Any,
    *,
    judge: Any,
    human: Any,
    model: Any = None,
    item: Any = None,
    cluster: Any = None,
    better: Better | None = None,
    percent: bool | None = None,
    bounds: Bounds | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    rng: Rng = 0,
) -> Result:
    """The score that people would have given, from a judge's scores and a few human labels.

    The labelled items show how the judge errs on each model, and the judge's other scores then
    sharpen the answer. The credible intervals come from the Bayesian bootstrap, beside those of
    prediction-powered inference. The labelled items must be a random part of all.

    Parameters
    ----------
    data : data frame or path
        A row for each answer.
    judge : column or list of columns
        The scores of one or more judges, for every row.
    human : column or list of columns
        The labels of one or more raters, which are empty where none was given. An item's label
        is their mean. Right and wrong answers, ratings and continuous scores all serve.
    model : column or list of columns, optional
        What tells several models apart.
    item : column or list of columns, optional
        Item ids, on which models are paired.
    cluster : column, function or pattern, optional
        Groups related items.
    better : {"higher", "lower"}, optional
        Higher by default. It must be stated for a score that is named like a loss.
    percent : bool, optional
        Whether the labels run from 0 to 100.
    bounds : (float, float), optional
        The labels' range. By default it is 0 to 1 where all lie within that.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with rows that a judge did not score.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred.
    level : float, default 0.95
        The intervals' level.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With `score`, `judge_score`, the judge's `bias`, and its `agreement` (kappa) and `alpha`
        with people. Where items have several raters, also `human_agreement` and `human_alpha`.

    Examples
    --------
    >>> import howsure as hs
    >>> rows = {
    ...     "judge": [1, 0] * 500,
    ...     "human": [1, 0] * 40 + [0, 0] * 10 + [None] * 900,
    ... }
    >>> result = hs.judged(rows, judge="judge", human="human")
    >>> round(result.confidence().estimate, 2), result.probability("bias", above=0) > 0.99
    (0.4, True)
    """
    level, generator = check_level(level), check_rng(rng)
    roles = {"model": model, "item": item, "cluster": cluster}
    shared = {"where": where, "missing": missing, "ignore": ignore}
    rows = Judgements.read(data, judge, human, roles, bounds, percent, shared)
    names, scale = rows.model.levels, rows.scale
    if len(names) > 1 or better is not None:
        better = resolve_better(better, scale)
    order = np.argsort(list(map(label_text, names)))
    sums = JudgedSums.of(rows, order)
    values = sums.score(sums.totals).clip(*scale.bounds)
    ranked = best_first(values, better)
    order, values, sums = order[ranked], values[ranked], sums.of_models(ranked)

    ratings = [rows.raters[rows.model.codes == code] for code in order]
    given = [own[~np.isnan(own)] for own in ratings]
    step = resolve_resolution(np.concatenate(given))
    tied = [rounding_error(own, step) * np.exp(-own.var() * len(own) / step**2) for own in given]
    units = rows.labelled_units()[order]
    df = units - 1.0 - sums.judges
    fit = JudgedScores(sums, float(df.min()), tied * (1 - sums.on_bounds), scale.bounds)
    sample = infer(fit, "auto", generator)

    centres, covariance, of_others = sums.padded_jackknife()
    covariance += np.diag(fit.rounding**2)
    labels = tuple(names[code] for code in order) if len(names) > 1 else ()
    score = Quantity(
        "score",
        sample["score"],
        labels,
        "model" if labels else "",
        by_methods(_intervals(values, centres, covariance, df, scale.bounds, level)),
        bounds=scale.bounds,
        percent=is_binary(np.concatenate(given)),
        pairs=Pairs.of(values, covariance, df, _METHOD) if labels else None,
    )
    plain = replace(score, confidence={}, pairs=None, bounds=UNBOUNDED)
    quantities = [
        score,
        *(replace(plain, name=x, posterior=sample[x]) for x in ("judge_score", "bias")),
    ]
    has_pairs = all(((~np.isnan(own)).sum(axis=1) > 1).any() for own in ratings)
    agreement = replace(plain, bounds=(-1, 1), percent=False, better="higher")
    for name in ["agreement", "alpha", *["human_agreement", "human_alpha"] * has_pairs]:
        quantities.append(replace(agreement, name=name, posterior=sample[name]))
    if labels:
        quantities.append(Comparisons(score, level).ranks(better or "higher"))

    counts = np.bincount(rows.model.codes, rows.is_labelled).astype(int)[order]
    items = int(rows.model.counts().min())
    of_items = of_others * items / max(items - counts.min(), 1)
    about = {
        "worth": counts * sample["labels_alone"].flat.var(axis=0) / score.draws.var(axis=0),
        "label_covariance": (covariance - of_items) * counts.min(),
        "item_covariance": of_items,
        "items": items,
        "df": fit.df,
    }
    notes = [*rows.notes, *_not_random(rows, order)]
    result = Result.of(
        "judged",
        fit,
        sample,
        quantities,
        level,
        generator,
        notes,
        better=better,
        scale=scale,
        about=about,
    )
    extent = f"{counted(len(rows.unit), 'judged answer')} and {counts.sum():,} with human labels"
    if rows.unit_name == "cluster":
        extent += f", in {rows.unit.max() + 1:,} clusters"
    return result.described(describe_judged, extent, counts)


def _intervals(
    values: Floats, centres: Floats, covariance: Floats, df: Floats, bounds: Bounds, level: float
) -> list[Interval]:
    """About the padded centres, and never without the plain values."""
    intervals = []
    for value, *estimate in zip(values, centres, np.sqrt(covariance.diagonal()), df, strict=True):
        padded = Estimate(*estimate).interval(level, _METHOD).within(bounds)
        lower, upper = min(padded.lower, value), max(padded.upper, value)
        intervals.append(replace(padded, estimate=value, lower=lower, upper=upper))
    return intervals


def _not_random(rows: Judgements, order: Integers) -> list[str]:
    """A note where the judge scores the labelled items unlike the others."""
    odd = []
    for code in order:
        own = rows.model.codes == code
        is_labelled, scores = rows.is_labelled[own], rows.judges[own].mean(axis=1)
        pulls = np.bincount(
            rows.unit[own], (is_labelled - is_labelled.mean()) * (scores - scores.mean())
        )
        unclustered = len(scores) * is_labelled.var() * scores.var()
        se = np.sqrt(max(pulls @ pulls, unclustered))
        odd.append(abs(pulls.sum()) > -special.ndtri(_UNLIKELY / 2 / len(order)) * se + 1e-12)
    return [
        "The judge scores the labelled items unlike the rest, so they may not be a random part. "
        "The score holds only if nothing but the judge's own verdict decided which were labelled."
    ] * any(odd)
