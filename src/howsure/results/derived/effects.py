"""`Result.effects`: what each factor of a formula model does to the score."""

from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np

from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.core.errors import InputError
from howsure.core.groups import label_text
from howsure.core.interval import Interval, by_methods
from howsure.core.scale import resolve_better
from howsure.core.types import UNIT, Better, Floats
from howsure.data.expressions import columns_in
from howsure.data.model_matrix import factor_in
from howsure.inference.mixed import counterparts
from howsure.models.closed_forms.posterior import Draws
from howsure.models.mixed import MixedModel
from howsure.results.answer import Answer
from howsure.results.derived.means import (
    CellMeans,
    averaged_over,
    is_proportion,
    mixed_model,
    per_unit,
)
from howsure.results.digits import level_text
from howsure.results.display import digits_for, label_table
from howsure.results.document import Block


def derive[R: Answer](source: R, terms: tuple[tuple[str, ...], ...], better: Better) -> R:
    """Contrasts of the means, for each of these sets of columns."""
    model, level = mixed_model(source), source.level
    method = counterparts.method_of(model)
    labels, intervals = list[str](), list[Interval | None]()
    draws, variances = [], []
    for term in terms:
        levels = [model.rows.covariates.values(name)[1] for name in term]
        cells = CellMeans.of(source, term, ())
        words = [
            [f"{name}[{label_text(x)}]" for x in some[1:]]
            for name, some in zip(term, levels, strict=True)
        ]
        labels += map(":".join, product(*words))
        contrasts = _kronecker([_against_first(len(some)) for some in levels])
        draws.append(cells.draws @ contrasts.T)
        if cells.estimates is None:
            intervals += [None] * len(contrasts)
        else:
            intervals += cells.estimates.linear(contrasts).intervals(level, method, test=True)
        centring = _kronecker([np.eye(len(some)) - 1 / len(some) for some in levels])
        variances.append(((cells.draws @ centring) ** 2).mean(axis=2))
    effect = Quantity(
        "effect",
        Draws(np.concatenate(draws, axis=2)),
        tuple(labels),
        "term",
        by_methods(intervals),
        cells.no_confidence,
        percent=is_proportion(model),
    )
    if len(effect) > 1:
        effect = replace(effect, simultaneous=Comparisons(effect, level).together())
    shares = np.stack(variances, axis=2)
    share = Quantity(
        "share",
        Draws(shares / shares.sum(axis=2, keepdims=True)),
        tuple(map(":".join, terms)),
        "factor",
        bounds=UNIT,
        percent=True,
        better="higher",
    )
    quantities = [effect, share] if len(share) > 1 else [effect]
    result = source.derived("effects", (terms, better), quantities, better)
    return result.described(_describe, model, terms)


def _describe(result: Answer, model: MixedModel, terms: tuple[tuple[str, ...], ...]) -> list[Block]:
    effect, level = result.quantity(), level_text(result.level)
    judged = effect.simultaneous or effect.credible(result.level, "eti")
    signs = ("better", "worse") if result.better == "higher" else ("worse", "better")
    verdicts = [
        signs[0] if one.lower > 0 else signs[1] if one.upper < 0 else "unclear" for one in judged
    ]
    extra = {"verdict": verdicts}
    if effect.simultaneous:
        extra = {
            f"{level} credible\nall at once": list(map(digits_for(result, effect).span, judged))
        } | extra
    factors = [name for term in terms for name in term]
    blocks: list[Block] = [
        f"Effects on {model.rows.outcome}{per_unit(model)}, against each factor's first level "
        f"({result.better} is better)",
        f"{averaged_over(model, factors, ())} Each is averaged over the other factors too.",
        "",
        *label_table(result, effect, "term", extra),
    ]
    if len(terms) > 1:
        blocks += [
            "",
            "Of the variance among the factors' means:",
            *label_table(result, result.quantity("share"), "factor"),
        ]
    return blocks


def effects[R: Answer](source: R) -> R:
    """The effects of each factor, and of each interaction of factors that the formula has."""
    model = mixed_model(source)
    covariates = model.rows.covariates

    def is_factor(variable: str) -> bool:
        names = columns_in(variable)
        has_two_values = len(names) == 1 and len(covariates.values(names[0])[0]) == 2
        return has_two_values or factor_in(variable, covariates) is not None

    crossings = [
        tuple(dict.fromkeys(columns_in(v)[0] for v in one.variables if is_factor(v)))
        for one in model.design.fixed.products
    ]
    singles = [(name,) for crossing in crossings for name in crossing]
    terms = {frozenset(term): term for term in (*singles, *crossings) if term}
    if not terms:
        raise InputError(
            "The formula has no factor, nor a column of two values. To take a column's numbers as "
            "levels, write C(column)."
        )
    better = resolve_better(None, source.scale)
    return derive(source, tuple(terms.values()), better)


def _kronecker(matrices: list[Floats]) -> Floats:
    return reduce(np.kron, matrices)  # type: ignore[arg-type]


def _against_first(count: int) -> Floats:
    return np.eye(count)[1:] - np.eye(count)[0]
