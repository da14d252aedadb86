"""The models' scores and their joint sampling error, on one task and over several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.analyses.leaderboard.gaps import completed
from howsure.core.errors import InputError
from howsure.core.types import Bounds, Floats, Integers, Label
from howsure.frequentist.clustered import jackknife_df
from howsure.frequentist.estimate import mean_variance, satterthwaite


@dataclass(frozen=True)
class ScoreScale:
    """What kind of number a score is.

    Attributes
    ----------
    shares : bool
        Whether it is a share of right answers, out of `bounds[1]`.
    step, span : float
        The rounding of graded scores, and the distance from the least seen to the greatest.
    """

    bounds: Bounds
    shares: bool
    step: float = 0.0
    span: float = 0.0


@dataclass(frozen=True, eq=False)
class Sampled:
    """Scores whose errors have covariance `loadings @ loadings.T + diag(own)`.

    Attributes
    ----------
    loadings : array
        Shaped (model, cluster), for the clusters numbered in `clusters`.
    own : array
        Variance that a model shares with no other.
    padding : array
        Variance that a model adds to a difference only. As in Bonett and Price's interval, it
        allows for one more disagreement, or models that seldom disagree would seem too certain.
    df, units : array
        Each error's degrees of freedom, and the number of clusters that the model ran.
    most_items : array
        The number of independent answers that a share can at most be worth.
    """

    estimate: Floats
    loadings: Floats
    clusters: Integers
    own: Floats
    padding: Floats
    df: Floats
    units: Floats
    most_items: Floats

    @classmethod
    def independent(cls, estimate: Floats, variance: Floats, df: Floats, items: Floats) -> Self:
        """Published scores, whose errors are taken as unrelated."""
        none = np.zeros((len(estimate), 0))
        return cls(estimate, none, np.zeros(0, np.intp), variance, 0 * variance, df, items, items)

    @property
    def variance(self) -> Floats:
        """Of each score."""
        return np.einsum("ij,ij->i", self.loadings, self.loadings) + self.own


def on_items(
    values: Floats,
    attempts: np.ndarray,
    cluster: Integers,
    weight: str,
    scale: ScoreScale,
    models: Sequence[Label],
) -> Sampled:
    """One task's scores, shaped (model, item), with the errors of the cluster jackknife."""
    clusters, codes, sizes = np.unique(cluster, return_inverse=True, return_counts=True)
    weights = np.ones(len(codes)) if weight != "cluster" else 1 / sizes[codes]
    weights /= weights.sum()
    of_clusters, count = np.bincount(codes, weights), len(clusters)
    found = completed(values, weights, scale.bounds, models, scale.shares)
    loadings = _summed(found.influence, codes)
    loadings *= np.sqrt(1 - 1 / count) / (1 - of_clusters)

    observed = attempts > 0
    ran = _summed(observed * weights, codes)
    units, unseen = np.count_nonzero(ran, axis=1).astype(float), ~observed @ weights
    df = np.full(len(values), _freedom(of_clusters))
    for model in np.flatnonzero(unseen):
        df[model] = _freedom(ran[model])
    most_items = (1 - unseen) ** 2 / (observed / np.maximum(attempts, 1) @ weights**2)
    # One more residual for a model with gaps, whose own may be few or, after a perfect score, none.
    typical = 0.5 if scale.shares else found.residual_variance
    own = typical * unseen * (found.leverage / count) ** 2
    own += found.prior_variance + found.misfit_variance

    padding = np.zeros(len(values))
    if scale.shares:
        smallest = _smallest_disagreement(values, attempts, weights, codes)
        padding += (smallest * found.leverage) ** 2
    else:
        # Scores that all tie are as uncertain as their rounding, or as one item that differs.
        variance, items = np.square(loadings).sum(axis=1), observed.sum(axis=1)
        floor = mean_variance(variance * items, items, scale.step)
        tied = np.nanmax(values, axis=1) == np.nanmin(values, axis=1)
        own += np.maximum(np.maximum(floor, tied * (scale.span / items) ** 2) - variance, 0)
    return Sampled(found.estimate, loadings, clusters, own, padding, df, units, most_items)


def over_tasks(
    tasks: Sequence[Sampled],
    present: np.ndarray,
    weights: Floats,
    scale: ScoreScale,
    models: Sequence[Label],
) -> Sampled:
    """The weighted mean of fixed tasks. `present` says which models ran which: (model, task)."""

    def table(parts: Sequence[Floats], absent: float = 0.0) -> Floats:
        cells = np.full(present.shape, absent)
        cells.T[present.T] = np.concatenate(parts)
        return cells

    scores = table([task.estimate for task in tasks], np.nan)
    found = completed(scores, weights, scale.bounds, models, shares=False)
    # A model with tasks missing has the field's error there, and its own counts for more elsewhere.
    stretch = 1 / (present @ weights)
    own_weights = present * weights * stretch[:, None]
    clusters = np.unique(np.concatenate([task.clusters for task in tasks]))
    loadings = np.zeros((len(present), len(clusters)))
    for task, ran, weight in zip(tasks, present.T, weights, strict=True):
        field = task.loadings.mean(axis=0)
        part = np.tile(field, (len(ran), 1))
        part[ran] += (task.loadings - field) * stretch[ran, None]
        loadings[:, np.searchsorted(clusters, task.clusters)] += weight * part

    own = (own_weights**2 * table([task.own for task in tasks])).sum(axis=1)
    padding = (own_weights**2 * table([task.padding for task in tasks])).max(axis=1)
    units = table([task.units for task in tasks])
    # Like the jackknife's, the degrees of freedom follow from the design and not from the scores.
    nominal = own_weights**2 / np.maximum(units, 1)
    df = satterthwaite(*zip(nominal.T, table([task.df for task in tasks], 1.0).T, strict=True))
    if len(clusters):
        df = np.minimum(df, len(clusters) - 1)

    if not present.all():
        # Models differ in what they are good at, by as much as the observed table shows.
        freedom = present.sum() - sum(present.shape) + 2
        spread = (found.residual_variance * present.sum() + np.nanvar(scores)) / freedom
        unseen = ~present * weights
        guess = np.square(unseen).sum(axis=1)
        guess += (found.leverage - 1) ** 2 * (present @ weights**2)
        guess = spread * guess + found.prior_variance
        known = np.square(loadings).sum(axis=1) + own
        df = np.where(present.all(axis=1), df, satterthwaite((known, df), (guess, freedom)))
        own += guess
    total, unlimited = units.sum(axis=1), np.full(len(present), np.inf)
    return Sampled(found.estimate, loadings, clusters, own, padding, df, total, unlimited)


def on_one_cluster(values: Floats, table: Floats, scale: ScoreScale) -> Sampled:
    """A task too small to show any spread. Each model's is that of its scores in the whole `table`.

    That includes the differences between tasks, and the models are not paired, so it is cautious.
    """
    counts = np.count_nonzero(~np.isnan(table), axis=1)
    squares = np.nansum((table - np.nanmean(table, axis=1, keepdims=True)) ** 2, axis=1)
    # One more item at the far end of the range keeps a model whose scores all tie uncertain.
    variance = (squares + max(scale.span or 1, scale.step) ** 2 / 2) / counts
    df, one = np.maximum(counts - 1.0, 1), np.ones(len(table))
    return Sampled.independent(np.nanmean(values, axis=1), variance, df, one)


def require_two_clusters(cluster: Integers, grouped: bool) -> None:
    """Refuse a table whose items cannot show how much scores vary."""
    if len(np.unique(cluster)) < 2:
        unit = "cluster" if grouped else "item"
        raise InputError(f"The table has one {unit}, and an interval needs at least 2.")


def _summed(columns: Floats, codes: Integers) -> Floats:
    """Add up the columns that share a code."""
    if np.array_equal(codes, np.arange(len(codes))):
        return columns
    return np.array([np.bincount(codes, row) for row in columns])


def _freedom(weights: Floats) -> float:
    """The jackknife's degrees of freedom for clusters of these weights."""
    weights = weights[weights > 0]
    return jackknife_df(weights / weights.sum()) if len(weights) > 1 else 1.0


def _smallest_disagreement(
    values: Floats, attempts: np.ndarray, weights: Floats, codes: Integers
) -> float:
    """The least that any cluster adds to the difference between two models, short of nothing."""
    count = codes.max() + 1
    if count == len(codes) and attempts.max() == 1:
        return float(1 / count)
    gaps = np.diff(np.sort(_summed(values * weights, codes), axis=0), axis=0)
    return float(gaps[gaps > 1e-12].min() if (gaps > 1e-12).any() else 1 / count)
