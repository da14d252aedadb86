"""How accurate is this system?"""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from howsure.core.checks import (
    check_choice,
    check_count,
    check_level,
    check_missing,
    check_number,
    check_rng,
    check_successes,
    check_unused,
)
from howsure.core.errors import Fix, InputError, plain
from howsure.core.refusals import refusing_once
from howsure.core.scale import Scale, resolve_resolution, rounded_size
from howsure.core.types import UNIT, Engine, Missing, Rng, Weight
from howsure.data.items import OF_ITEMS, Items, read_items
from howsure.data.observations import Question
from howsure.inference.engines import infer
from howsure.models.base import Joint
from howsure.models.beta_priors import UNIFORM, is_informative
from howsure.models.binomial import BetaBinomial
from howsure.models.means.outcomes import as_outcomes, outcomes_model
from howsure.results.attempts import with_attempts
from howsure.results.outcomes import outcome_part, outcome_quantities
from howsure.results.priors import beta_prior
from howsure.results.result import Result
from howsure.results.sequential import sequence_of_accuracy, with_sequence
from howsure.results.slices import Part, Slicing, with_slices
from howsure.results.text.accuracy import describe_accuracy
from howsure.results.text.mean import model_text

_QUESTION = Question("item", (*OF_ITEMS.uses, "truth"))


@refusing_once
def accuracy(
    correct: Any = None,
    n: int | None = None,
    *,
    score: Any = None,
    item: Any = None,
    cluster: Any = None,
    by: Any = None,
    k: Any = None,
    weight: Weight = "item",
    percent: bool | None = None,
    resolution: float | None = None,
    prior: Any = None,
    discount: float | None = None,
    sequential: bool = False,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """Intervals for an accuracy, from counts, per-item outcomes or a published score.

    The model is accuracy ~ Beta(a, b) and correct ~ Binomial(n, accuracy), beside Wilson's
    interval. The items count as a random sample of the items that you care about. Related items
    and repeated attempts count for less, by as much as the data shows them to agree.

    Parameters
    ----------
    correct : int, array-like, data frame or path
        The number of correct answers, or each item's outcome as 0 or 1, or a table of outcomes.
    n : int, optional
        The number of items, with a count or a published score.
    score : float or column, optional
        A published accuracy, or the column of outcomes in a table.
    item : column, list of columns or array-like, optional
        Item ids. Outcomes with one id are attempts at one item, and are averaged.
    cluster : column, array-like, function or pattern, optional
        Groups related items, such as questions on one passage. A function or a regular
        expression is applied to each item id.
    by : column, list of columns or array-like, optional
        Slices of the items, such as their task or a field of a log. Several columns are crossed.
    k : int or list of int, optional
        With several attempts at each item, gives pass@k and pass^k for these numbers of attempts.
    weight : {"item", "cluster"}, default "item"
        Whether items or clusters count equally in the score.
    percent : bool, optional
        Whether a published score is in percent. By default, one above 1 is. The result is a
        fraction either way.
    resolution : float, optional
        The step to which a published score was rounded. By default, its last digit.
    prior : {"uniform", "jeffreys"}, (a, b) or Result, default "uniform"
        A Beta prior by name or by its two shapes, or an earlier result of this function.
    discount : float, default 1
        The share of an earlier result's evidence to keep, from 0 to 1.
    sequential : bool, default False
        Give a confidence interval that stays valid however often you look as items come
        in, and whenever you stop. It is wider than one for a size fixed in advance.
    where : dict, optional
        Keeps the rows of a table that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with empty outcomes.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "exact", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With the quantity `accuracy`, and for clusters the `correlation` within them.
        `by` adds `slice` and `shrunk_slice`, and `k` adds `pass_at_k` and `pass_all_k`.

    Examples
    --------
    >>> import howsure as hs
    >>> hs.accuracy(873, 1000)
    The accuracy is estimated at 87.3%, and lies between 85.1% and 89.3% with probability 95%.
    <BLANKLINE>
    accuracy 87.3% (873 of 1,000)       95% interval
      credible     HPD                  85.1% to 89.3%
      credible     equal-tailed         85.1% to 89.2%
      confidence   Wilson               85.1% to 89.2%
    The items are treated as a random sample. The model has a Beta(1, 1) prior.
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_missing(missing)
    belief = beta_prior(prior, discount, notes)
    model: BetaBinomial | Joint
    scale, counts, basis, about, outcomes = Scale(bounds=UNIT), "", "", {}, None
    if correct is None or isinstance(plain(correct), Real):
        check_unused(
            "without per-item outcomes", item=item, cluster=cluster, where=where, ignore=ignore
        )
        check_unused("without per-item outcomes", by=by, k=k)
        check_choice("weight", weight, ("item",))
        if n is None or (correct is None and score is None):
            raise InputError(
                "Give the number correct and n, or score= and n=, or each item's outcome."
            )
        if correct is None:
            right, size = _published(score, n, percent, resolution, notes)
        else:
            check_unused("with a count", score=score, percent=percent, resolution=resolution)
            hint = f"For a published score, use score={plain(correct)!r} with n={plain(n)!r}."
            right, size = check_successes("correct", correct, n, hint=hint)
        model = BetaBinomial(np.array([right], float), np.array([size], float), belief)
    else:
        check_unused("with per-item outcomes", n=n, percent=percent, resolution=resolution)
        items = read_items(
            "correct",
            correct,
            _QUESTION,
            score=score,
            item=item,
            cluster=cluster,
            by=by,
            weight=weight,
            where=where,
            missing=missing,
            ignore=ignore,
        )
        notes += items.notes
        scale = replace(items.scale, percent=False, bounds=UNIT)
        outcomes = _outcomes(items)
        model = outcomes_model(outcomes, weight, belief, "accuracy")
        about = {"model": items.model or None}
        if isinstance(model, Joint):
            basis = items.basis(weight)
            about["unit"] = "attempt" if items.attempts.max() > 1 else "item"
    if isinstance(model, BetaBinomial):
        right, size = model.correct[0], model.n[0]
        counts = f"{right:,.0f} of {size:,.0f}" if model.is_whole else f"n = {size:,.0f}"
    if check_choice("sequential", sequential, (False, True)):
        check_unused("with sequential=True", by=by, k=k)

    sample, informative = infer(model, engine, generator), is_informative(belief)
    quantities = outcome_quantities(model, sample, "accuracy", level, UNIT, informative)
    result = Result.of(
        "accuracy", model, sample, quantities, level, generator, notes, scale=scale, about=about
    )
    if sequential:
        result = with_sequence(result, sequence_of_accuracy(result))
    result.with_prior_checked().described(describe_accuracy, counts, model_text(model), basis)
    if outcomes is not None and k is not None:
        result = with_attempts(result, outcomes, k, weight)
    if outcomes is not None and outcomes.by is not None:

        def part(own: Items) -> Part:
            return outcome_part(outcomes_model(own, weight, UNIFORM, "accuracy"), "accuracy", UNIT)

        result = with_slices(result, Slicing.of_items([outcomes], [outcomes.by], part))
    return result


def _outcomes(items: Items) -> Items:
    """Require right and wrong answers, which may be written as 100% and 0%."""
    if items.summaries is not None:
        raise InputError(
            f"The data holds only a summary, and {items.values[0]:.6g} is not known to be a count. "
            "Give each item's score, or use howsure.mean.",
            Fix("mean"),
        )
    in_percent = as_outcomes(items, (0.0, 100.0)) if items.scale.percent else None
    if (outcomes := in_percent or as_outcomes(items, UNIT)) is None:
        stray = items.raw[(items.raw != 0) & (items.raw != 1)][0]
        raise InputError(
            f"The outcomes must be 0 or 1, but one is {stray:g}. For graded scores use "
            "howsure.mean, and for the accuracies of several runs howsure.seeds.",
            Fix("mean"),
        )
    return outcomes


def _published(
    score: Any,
    n: Any,
    percent: bool | None,
    resolution: float | None,
    notes: list[str],
) -> tuple[float, float]:
    """The count and n behind a rounded score, or the nearest thing to one."""
    given, size = check_number("score", score, minimum=0), check_count("n", n, minimum=1)
    if check_choice("percent", percent, (None, True, False)) is None and (percent := given > 1):
        notes.append(f"score={given:g} is read as a percentage.")
    unit = 100 if percent else 1
    if given > unit:
        raise InputError(f"score={given:g} is above {unit}. Give a fraction, or a percentage.")
    share, step = given / unit, resolve_resolution(np.array([given]), resolution) / unit
    if (worth := float(rounded_size(share, size, step))) < size:
        notes.append(
            f"A score rounded to {step * unit:g} is no more precise than one from {worth:,.0f} "
            "items, and is treated as that. Give more digits, or resolution=."
        )
        return share * worth, worth
    if abs((count := round(share * size)) / size - share) <= step * 0.501:
        return count, size
    notes.append(f"No count out of {size:,} rounds to {given:g}, so the score is used as it is.")
    return share * size, size
