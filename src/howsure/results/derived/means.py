"""`Result.means`: a formula model's expected scores, on the score's own scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, ClassVar

import numpy as np

from howsure.analyses.model import counterparts
from howsure.analyses.model.fit import FormulaFit
from howsure.core.errors import InputError, listing
from howsure.core.scale import is_share, resolve_better, resolve_bounds
from howsure.core.types import POSITIVE, UNBOUNDED, UNIT, Bounds, Floats, Label
from howsure.data.columns import names_of
from howsure.frequentist.estimates import Estimates
from howsure.models.closed_forms.posterior import Draws
from howsure.models.expectations import MarginalMeans, kept_factors
from howsure.models.families import LogNormal, Ordinal
from howsure.models.mixed import MixedModel
from howsure.comparisons.comparisons import Comparisons
from howsure.results.display import digits_for, interval_table, name_list, ranking_table
from howsure.results.document import Block
from howsure.results.fit import Counterpart, DerivedFit, Solution
from howsure.comparisons.quantity import Quantity, by_methods
from howsure.results.result import Result

MOST_CELLS = 3000


@dataclass(frozen=True, eq=False)
class CellMeans:
    """The posterior and the estimates of the means in each cell of some columns."""

    labels: tuple[Label, ...]
    draws: Floats
    estimates: Estimates | None
    no_confidence: str

    @classmethod
    def of(cls, source: Result, by: Sequence[str], fixed: Sequence[str]) -> "CellMeans":
        """From the Result of `model`. The draws are shaped (chain, draw, cell)."""
        fit = source.fit
        assert isinstance(fit, FormulaFit)
        model, draws, likelihood = fit.model, fit.parameters(source), fit.likelihood(source)
        means = MarginalMeans.of(model, by, fixed, np.median(draws.coefficient, axis=0))
        chains = len(source.quantity().posterior.values)
        values = means(draws).reshape(chains, -1, len(means.cells))
        if kept := kept_factors(model, by, fixed):
            reason = (
                f"levels of {kept[0]} that were seen are not parameters unless it is a fixed term"
            )
            return cls(means.labels, values, None, reason)
        if likelihood is None:
            return cls(means.labels, values, None, counterparts.NO_MAXIMUM)
        estimates = counterparts.estimates_through(model, likelihood, means)
        estimates = counterparts.intervals_within(estimates, link_range(model), source.level, "")[0]
        return cls(means.labels, values, estimates, counterparts.SEPARATED)


@dataclass(frozen=True, eq=False)
class ModelMeans(DerivedFit):
    """The means by some columns, with the levels of the `fixed` factors as they were seen."""

    analysis: ClassVar[str] = "means"

    by: tuple[str, ...]
    fixed: tuple[str, ...]
    better: str

    @property
    def model(self) -> MixedModel:
        assert isinstance(self.source.fit, FormulaFit)
        return self.source.fit.model

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        cells, model = self._cells, self.model
        bounds, confidence = score_range(model), {}
        if cells.estimates is not None:
            method = counterparts.method_of(model)
            intervals = counterparts.intervals_within(
                cells.estimates, link_range(model), level, method
            )[1]
            confidence = by_methods([one and one.within(bounds) for one in intervals])
        mean = Quantity(
            "mean",
            Draws(cells.draws.clip(*bounds)),
            cells.labels,
            "level"
            if set(self.by) & {"mean", "rank", "chain", "draw"}
            else " × ".join(self.by).replace("/", "_"),
            confidence,
            cells.no_confidence,
            bounds=bounds,
            percent=is_proportion(model),
        )
        ranks = (
            [Comparisons(mean, cells.estimates).ranks(self.better, level)] if len(mean) > 1 else []
        )
        return Solution([mean, *ranks], self.source.diagnostics)

    def describe(self, result: Result) -> list[Block]:
        mean, model = result.quantity(), self.model
        subject = f"Expected {model.rows.outcome}{per_unit(model)}"
        basis = averaged_over(model, self.by, self.fixed)
        if len(mean) == 1:
            estimate = (mean.recommended[0] or result.credible()).estimate
            return [
                f"{subject}.",
                basis,
                interval_table(result, mean, f"mean {digits_for(result, mean)(estimate)}"),
            ]
        heading = f"{subject}, by {name_list(self.by)} ({result.better} is better)"
        return [heading, basis, "", *ranking_table(result, mean, " / ".join(self.by))]

    def contrast(self, result: Result, quantity: Quantity, a: int, b: int) -> Counterpart:
        estimates = (
            self._cells.estimates if quantity.name == "mean" and quantity.confidence else None
        )
        counterpart = Comparisons(quantity, estimates).counterpart(a, b, result.level)
        return replace(counterpart, remarks=[averaged_over(self.model, self.by, self.fixed)])

    @cached_property
    def _cells(self) -> CellMeans:
        """Best first, as the tables of every ranking are."""
        cells = CellMeans.of(self.source, self.by, self.fixed)
        if not cells.labels:
            return cells
        medians = np.median(cells.draws, axis=(0, 1))
        order = np.argsort(-medians if self.better == "higher" else medians, kind="stable")
        estimates = cells.estimates and cells.estimates.linear(np.eye(len(order))[order])
        labels = tuple(cells.labels[i] for i in order)
        return CellMeans(labels, cells.draws[..., order], estimates, cells.no_confidence)


def means(source: Result, by: Any, fixed: Any) -> Result:
    """Check the columns, and find the means."""
    assert isinstance(source.fit, FormulaFit)
    model = source.fit.model
    design = model.design
    by = _among("by", by, [*design.predictors, *design.factors])
    fixed = _among("fixed", fixed, design.factors)
    if (cells := prod(len(model.rows.covariates.values(name)[0]) for name in by)) > MOST_CELLS:
        raise InputError(
            f"{listing(by)} would give {cells:,} means, past the limit of {MOST_CELLS:,}. For "
            "chosen values, use predict()."
        )
    better = resolve_better(None, source.scale) if cells > 1 else source.scale.better
    fit = ModelMeans(source, by, fixed, better or "higher")
    result = source.derived(fit, better)
    result.scale = replace(source.scale, bounds=score_range(model))
    draws, (low, high) = fit._cells.draws, result.scale.bounds
    if ((draws < low) | (draws > high)).mean(axis=(0, 1)).max() > (1 - source.level) / 2:
        result.notes.append(
            f"Means are cut off at {low:g} and {high:g}, which this family does not know of. "
            "Near such a limit, family='beta' or 'binomial' suits better."
        )
    return result


def link_range(model: MixedModel) -> Bounds:
    """The range that the family's link keeps a mean in."""
    family = model.family
    if isinstance(family, Ordinal):
        return family.values[0], family.values[-1]
    if isinstance(family, LogNormal) or family.link == "log":
        return POSITIVE
    return UNIT if family.link == "logit" else UNBOUNDED


def score_range(model: MixedModel) -> Bounds:
    """That, or else the range of an outcome that is named like a share."""
    name = model.rows.outcome
    if link_range(model) == UNBOUNDED and is_share(name) and "(" not in name:
        return resolve_bounds(model.rows.values, name)
    return link_range(model)


def is_proportion(model: MixedModel) -> bool:
    """Whether means are shares of right answers, which print as percentages."""
    return model.family_name in ("bernoulli", "binomial", "betabinomial")


def per_unit(model: MixedModel) -> str:
    """What a mean is of, where that is not one row as it stands."""
    return " per trial" * model.family.has_trials + " at an offset of zero" * bool(
        model.design.offsets
    )


def averaged_over(model: MixedModel, by: Sequence[str], fixed: Sequence[str]) -> str:
    """The sentence on what the means hold still, and what they treat as random."""
    design, kept = model.design, kept_factors(model, by, fixed)
    seen = [name for name in (*design.predictors, *kept) if name not in by]
    is_kept = (
        set(g.factors) & set(kept) and set(g.factors) <= {*kept, *design.predictors}
        for g in design.groupings
    )
    new = dict.fromkeys(g.name for g, one in zip(design.groupings, is_kept, strict=True) if not one)
    parts = [f"new levels of {name_list(list(new))}"] if new else []
    if seen:
        parts.append(f"the fitted rows' {name_list(list(dict.fromkeys(seen)))}")
    return f"Averaged over {', and over '.join(parts or ['new rows'])}."


def _among(option: str, given: Any, known: Sequence[str]) -> tuple[str, ...]:
    names, spellings = [], {name.casefold(): name for name in known}
    for name in map(str, names_of(given)):
        if name not in known and name.casefold() not in spellings:
            kind = "grouping factors" if option == "fixed" else "columns"
            listed = listing(dict.fromkeys(known), 20) or "none"
            raise InputError(f"{option}={name!r} is not in the formula, whose {kind} are {listed}.")
        names.append(name if name in known else spellings[name.casefold()])
    return tuple(dict.fromkeys(names))
