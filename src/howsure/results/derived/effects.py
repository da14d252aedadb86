"""`Result.effects`: what each factor of a formula model does to the score."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import ClassVar

import numpy as np

from howsure.analyses.model import counterparts
from howsure.analyses.model.fit import FormulaFit
from howsure.results.derived.means import CellMeans, averaged_over, is_proportion, per_unit
from howsure.core.errors import InputError
from howsure.core.groups import label_text
from howsure.core.interval import Interval
from howsure.core.scale import resolve_better
from howsure.core.types import UNIT, Floats
from howsure.data.expressions import columns_in
from howsure.data.model_matrix import factor_in
from howsure.models.closed_forms.posterior import Draws
from howsure.models.mixed import MixedModel
from howsure.comparisons.comparisons import Comparisons
from howsure.results.digits import level_text
from howsure.results.display import digits_for, label_table
from howsure.results.document import Block
from howsure.results.fit import DerivedFit, Solution
from howsure.comparisons.quantity import Quantity, by_methods
from howsure.results.result import Result


@dataclass(frozen=True, eq=False)
class ModelEffects(DerivedFit):
    """Contrasts of the means, for each of these sets of columns."""

    analysis: ClassVar[str] = "effects"

    terms: tuple[tuple[str, ...], ...]

    @property
    def model(self) -> MixedModel:
        assert isinstance(self.source.fit, FormulaFit)
        return self.source.fit.model

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        model, method = self.model, counterparts.method_of(self.model)
        labels, intervals = list[str](), list[Interval | None]()
        draws, variances = [], []
        for term in self.terms:
            levels = [model.rows.covariates.values(name)[1] for name in term]
            cells = CellMeans.of(self.source, term, ())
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
            effect = replace(effect, simultaneous=Comparisons(effect, None).together(level))
        shares = np.stack(variances, axis=2)
        share = Quantity(
            "share",
            Draws(shares / shares.sum(axis=2, keepdims=True)),
            tuple(map(":".join, self.terms)),
            "factor",
            bounds=UNIT,
            percent=True,
            better="higher",
        )
        return Solution([effect, *[share] * (len(share) > 1)], self.source.diagnostics)

    def describe(self, result: Result) -> list[Block]:
        effect, model, level = result.quantity(), self.model, level_text(result.level)
        judged = effect.simultaneous or effect.credible(result.level, "eti")
        signs = ("better", "worse") if result.better == "higher" else ("worse", "better")
        verdicts = [
            signs[0] if one.lower > 0 else signs[1] if one.upper < 0 else "unclear"
            for one in judged
        ]
        extra = {"verdict": verdicts}
        if effect.simultaneous:
            extra = {
                f"{level} credible\nall at once": list(map(digits_for(result, effect).span, judged))
            } | extra
        factors = [name for term in self.terms for name in term]
        blocks: list[Block] = [
            f"Effects on {model.rows.outcome}{per_unit(model)}, against each factor's first level "
            f"({result.better} is better)",
            f"{averaged_over(model, factors, ())} Each is averaged over the other factors too.",
            "",
            *label_table(result, effect, "term", extra),
        ]
        if len(self.terms) > 1:
            blocks += [
                "",
                "Of the variance among the factors' means:",
                *label_table(result, result.quantity("share"), "factor"),
            ]
        return blocks


def effects(source: Result) -> Result:
    """The effects of each factor, and of each interaction of factors that the formula has."""
    assert isinstance(source.fit, FormulaFit)
    model = source.fit.model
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
    return source.derived(ModelEffects(source, tuple(terms.values())), better)


def _kronecker(matrices: list[Floats]) -> Floats:
    return reduce(np.kron, matrices)  # type: ignore[arg-type]


def _against_first(count: int) -> Floats:
    return np.eye(count)[1:] - np.eye(count)[0]
