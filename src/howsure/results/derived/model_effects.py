"""The effects of a formula model's factors."""

from functools import reduce
from itertools import product

import numpy as np

from howsure.core.errors import InputError
from howsure.core.groups import label_text
from howsure.core.interval import Interval
from howsure.core.scale import resolve_better
from howsure.core.types import Floats
from howsure.data.expressions import columns_in
from howsure.data.model_matrix import factor_in
from howsure.inference.mixed import counterparts
from howsure.results.answer import Answer
from howsure.results.derived.effects import FactorEffects, derive
from howsure.results.derived.means import (
    CellMeans,
    averaged_over,
    is_proportion,
    mixed_model,
    per_unit,
)


def factor_effects(source: Answer, terms: tuple[tuple[str, ...], ...]) -> FactorEffects:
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
    factors = [name for term in terms for name in term]
    return FactorEffects(
        f"{model.rows.outcome}{per_unit(model)}",
        labels,
        np.concatenate(draws, axis=2),
        intervals,
        dict(zip(map(":".join, terms), variances, strict=True)),
        f"{averaged_over(model, factors, ())} Each is averaged over the other factors too.",
        cells.no_confidence,
        percent=is_proportion(model),
    )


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
