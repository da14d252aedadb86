"""`Result.means`: a formula model's expected scores, on the score's own scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.core.errors import InputError, listing
from howsure.core.interval import by_methods
from howsure.core.notes import Caution
from howsure.core.scale import best_first, is_share, resolve_better, resolve_bounds
from howsure.core.types import POSITIVE, UNBOUNDED, UNIT, Better, Bounds, Floats, Label
from howsure.data.columns import names_of
from howsure.frequentist.estimates import Estimates
from howsure.inference.mixed import counterparts
from howsure.inference.mixed.likelihood import LikelihoodFit
from howsure.models.closed_forms.posterior import Draws
from howsure.models.expectations import MarginalMeans, kept_factors
from howsure.models.families import LogNormal, Ordinal
from howsure.models.mixed import MixedModel
from howsure.models.quantities import parameters_of
from howsure.results.answer import Answer
from howsure.results.derived.difference import Counterpart
from howsure.results.display import name_list, ranking
from howsure.results.document import Description

MOST_CELLS = 3000


@dataclass(frozen=True, eq=False)
class CellMeans:
    """The posterior and the estimates of the means in each cell of some columns."""

    labels: tuple[Label, ...]
    draws: Floats
    estimates: Estimates | None
    no_confidence: str

    @classmethod
    def of(cls, source: Answer, by: Sequence[str], fixed: Sequence[str]) -> "CellMeans":
        """From the Result of `model`. The draws are shaped (chain, draw, cell)."""
        model, likelihood = mixed_model(source), likelihood_of(source)
        draws = parameters_of(model, source.named_draws)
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

    def best_first(self, better: Better | None) -> "CellMeans":
        """In the order of every ranking's table."""
        if not self.labels:
            return self
        medians = np.median(self.draws, axis=(0, 1))
        order = best_first(medians, better)
        estimates = self.estimates and self.estimates.linear(np.eye(len(order))[order])
        labels = tuple(self.labels[i] for i in order)
        return CellMeans(labels, self.draws[..., order], estimates, self.no_confidence)


def means[R: Answer](source: R, by: Any, fixed: Any) -> R:
    """`Result.means`: check the columns, and find the means."""
    model = mixed_model(source)
    design = model.design
    by = _among("by", by, [*design.predictors, *design.factors])
    fixed = _among("fixed", fixed, design.factors)
    if (cells := prod(len(model.rows.covariates.values(name)[0]) for name in by)) > MOST_CELLS:
        raise InputError(
            f"{listing(by)} would give {cells:,} means, past the limit of {MOST_CELLS:,}. For "
            "chosen values, use predict()."
        )
    better = resolve_better(None, source.scale) if cells > 1 else source.scale.better
    return derive(source, by, fixed, better)


def derive[R: Answer](
    source: R, by: tuple[str, ...], fixed: tuple[str, ...], better: Better | None
) -> R:
    """The means by some columns, with the levels of the `fixed` factors as they were seen."""
    model, level = mixed_model(source), source.level
    cells = CellMeans.of(source, by, fixed).best_first(better)
    mean = _mean(model, cells, by, level)
    ranks = [Comparisons(mean, level).ranks(better or "higher")] if len(mean) > 1 else []
    result = source.derived("means", (by, fixed, better), [mean, *ranks], better)
    result.scale = replace(source.scale, bounds=mean.bounds)
    result.about = {"basis": averaged_over(model, by, fixed)}
    low, high = mean.bounds
    if ((cells.draws < low) | (cells.draws > high)).mean(axis=(0, 1)).max() > (1 - level) / 2:
        result.noting(
            Caution(
                f"Means are cut off at {low:g} and {high:g}, which this family does not know of. "
                "Near such a limit, family='beta' or 'binomial' suits better."
            )
        )
    return result.described(_describe, model, by)


def counterpart(result: Answer, quantity: Quantity, a: int, b: int) -> Counterpart:
    """A difference of two means says what they are averaged over."""
    return Counterpart(remarks=[result.about["basis"]])


def mixed_model(source: Answer) -> MixedModel:
    """The model of a result of `hs.model`."""
    assert isinstance(source.model, MixedModel)
    return source.model


def likelihood_of(source: Answer) -> LikelihoodFit | None:
    """Its frequentist fit, without the sds' intervals."""
    arrays = source.about["likelihood"]
    return arrays and LikelihoodFit.of_arrays(arrays)


def _mean(model: MixedModel, cells: CellMeans, by: tuple[str, ...], level: float) -> Quantity:
    bounds, method = score_range(model), counterparts.method_of(model)
    confidence, pairs = {}, None
    if (estimates := cells.estimates) is not None:
        intervals = counterparts.intervals_within(estimates, link_range(model), level, method)[1]
        confidence = by_methods([one and one.within(bounds) for one in intervals])
        pairs = estimates.pairs(method) if confidence else None
    is_reserved = set(by) & {"mean", "rank", "chain", "draw"}
    return Quantity(
        "mean",
        Draws(cells.draws.clip(*bounds)),
        cells.labels,
        "level" if is_reserved else " × ".join(by).replace("/", "_"),
        confidence,
        cells.no_confidence,
        bounds=bounds,
        percent=is_proportion(model),
        pairs=pairs,
        uses_median=bool(model.priors.coefficients.set),
    )


def _describe(result: Answer, model: MixedModel, by: tuple[str, ...]) -> Description:
    mean, basis = result.quantity(), result.about["basis"]
    subject = f"expected {model.rows.outcome}{per_unit(model)}"
    ranked = ranking(result, mean, " / ".join(by), subject)
    heading = [f"By {name_list(by)} ({result.better} is better)"] if len(mean) > 1 else []
    return ranked._replace(summary=[*heading, *ranked.summary], random=f"{basis} {result.random}")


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
