"""What a formula model expects of rows, on the score's own scale."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from scipy import sparse

from howsure.core.blocks import blocks
from howsure.core.groups import cells_of, first_rows
from howsure.core.types import Floats, Label
from howsure.data.covariates import Covariates
from howsure.models.families import Auxiliary, LogNormal
from howsure.models.mixed import MixedModel
from howsure.models.parameters import Parameters

# Rows that differ only in their fixed part are averaged within this many quantiles of it.
_BINS = 200
_BATCH_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Prediction:
    """The linear predictor of some rows, whose levels are either known or new.

    Attributes
    ----------
    design : array
        [X Z], where Z is zero for a new level.
    new : list of array
        For each grouping, the rows' effect columns where their level is new, and else zeros.
    """

    model: MixedModel
    covariates: Covariates
    design: Any
    new: list[Floats]

    @classmethod
    def of(cls, model: MixedModel, covariates: Covariates) -> Self:
        """For rows in which a new level is -1."""
        parts, new = [model.design.fixed.matrix(covariates)], []
        for group in model.design.groupings:
            parts.append(group.matrix(covariates))
            is_new = group.index(covariates) < 0
            new.append(group.effects.matrix(covariates).toarray() * is_new[:, None])
        return cls(model, covariates, sparse.hstack(parts, format="csr"), new)

    def location(self, draws: Parameters) -> Floats:
        """η without what new levels add, and without any offset."""
        size = draws.coefficient.shape[1]
        location = self.design[:, :size] @ draws.coefficient.T
        if (known := self.design[:, size:]).nnz:
            used = np.unique(known.indices)
            location += known[:, used] @ draws.deviation[:, used].T
        return location.T

    def variance(self, draws: Parameters) -> Floats:
        """The variance that new levels add to η, with one column where all rows share it."""
        total = np.zeros((len(draws), 1))
        for columns, root in zip(self.new, draws.roots, strict=True):
            columns = columns[:1] if (columns == columns[0]).all() else columns
            total = total + ((columns @ root) ** 2).sum(axis=2)
        return total

    def auxiliary(self, draws: Parameters) -> Auxiliary:
        """What the likelihood needs beside η."""
        return self.model.auxiliary(draws, self.covariates)


@dataclass(frozen=True, eq=False)
class MarginalMeans:
    """Each cell's expected score, averaged over the fitted rows as if all of them were in it.

    Attributes
    ----------
    labels : tuple
    cells : list of (Prediction, array)
        Each cell's rows, and their weights.
    """

    labels: tuple[Label, ...]
    cells: list[tuple[Prediction, Floats]]

    @classmethod
    def of(
        cls, model: MixedModel, by: Sequence[str], fixed: Sequence[str], typical: Floats
    ) -> Self:
        """`fixed` factors keep their levels. `typical` are coefficients near the posterior's."""
        design, covariates = model.design, model.rows.covariates
        kept = kept_factors(model, by, fixed)
        varying = [name for name in (*design.predictors, *kept) if name not in by]
        rows, weights = _distinct(covariates, varying)
        new = dict.fromkeys(set(design.factors) - {*design.predictors, *kept}, -1)
        # A grouping that is made only of predictors, such as arch:mixup, counts as new too.
        is_new = [not set(g.factors) & set(kept) for g in design.groupings]
        entries, labels = zip(*map(covariates.values, by), strict=True) if by else ((), ())
        cells = []
        for cell in product(*entries):
            setting: Mapping[str, float] = new | dict(zip(by, cell, strict=True))
            prediction = _with_new(Prediction.of(model, rows.setting(setting)), is_new)
            cells.append(_condensed(prediction, weights, typical))
        return cls(tuple(x if x[1:] else x[0] for x in product(*labels) if x), cells)

    def __call__(self, draws: Parameters) -> Floats:
        """The means, as (draw, cell)."""
        means = np.empty((len(draws), len(self.cells)))
        for i, (prediction, weights) in enumerate(self.cells):
            for some in blocks(len(draws), len(weights), _BATCH_CELLS):
                part = draws[some]
                location, variance = prediction.location(part), prediction.variance(part)
                expected = prediction.model.family.mean(
                    location, variance, prediction.auxiliary(part)
                )
                means[some, i] = expected @ weights
        return means


def kept_factors(model: MixedModel, by: Iterable[str], fixed: Iterable[str]) -> list[str]:
    """The grouping factors that keep the levels that were seen."""
    design = model.design
    named = {*fixed, *(set(by) - set(design.predictors))}
    return [name for name in design.factors if name in named]


def _distinct(covariates: Covariates, names: Sequence[str]) -> tuple[Covariates, Floats]:
    """One row for each combination of these columns' entries, and its share of the rows."""
    codes = [np.unique(covariates.columns[name], return_inverse=True)[1] for name in names]
    cells = cells_of(codes, covariates.size)
    return covariates.take(first_rows(cells)), np.bincount(cells) / len(cells)


def _with_new(prediction: Prediction, is_new: list[bool]) -> Prediction:
    model, covariates = prediction.model, prediction.covariates
    sizes = [levels * size for levels, size in model.shapes]
    mask = np.repeat([1.0, *(not one for one in is_new)], sizes)
    design = prediction.design @ sparse.diags_array(mask)
    design.eliminate_zeros()
    new = [
        group.effects.matrix(covariates).toarray() if one else columns
        for group, one, columns in zip(model.design.groupings, is_new, prediction.new, strict=True)
    ]
    return Prediction(model, covariates, design.tocsr(), new)


def _condensed(
    prediction: Prediction, weights: Floats, typical: Floats
) -> tuple[Prediction, Floats]:
    """Average the rows before the link where that changes nothing, or next to nothing."""
    model, size = prediction.model, len(typical)
    is_linear = model.family.link == "identity" and not isinstance(model.family, LogNormal)
    is_alike = all((columns == columns[0]).all() for columns in prediction.new)
    is_alike &= model.design.noise is None and not prediction.design[:, size:].nnz
    if is_linear:
        bins = np.zeros(len(weights), np.intp)
    elif is_alike and len(weights) > 2 * _BINS:
        location = prediction.design[:, :size] @ typical
        edges = np.union1d(
            np.quantile(location, np.linspace(0, 1, _BINS // 2)),
            np.linspace(location.min(), location.max(), _BINS // 2),
        )
        bins = np.unique(np.searchsorted(edges, location), return_inverse=True)[1]
    else:
        return prediction, weights
    totals, first = np.bincount(bins, weights), first_rows(bins)
    average = sparse.csr_array((weights / totals[bins], (bins, np.arange(len(bins)))))
    new = [columns[first] for columns in prediction.new]
    return Prediction(
        model, prediction.covariates.take(first), average @ prediction.design, new
    ), totals
