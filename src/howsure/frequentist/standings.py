"""Several models' scores and their joint sampling error, on one task and over several."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from howsure.core.groups import sums_by_level
from howsure.core.interval import Interval, confidence_intervals
from howsure.core.scale import sign_of
from howsure.core.types import Better, Bounds, Floats, Integers, Label
from howsure.data.leaderboard import ItemGrid
from howsure.frequentist.board_pairs import OutcomePairs, PublishedPairs
from howsure.frequentist.clustered import jackknife_df, jackknife_loadings
from howsure.frequentist.estimate import Estimate, mean_variance, satterthwaite, student_inflation
from howsure.frequentist.gaps import completed
from howsure.frequentist.pairs import AdjustedPairs, Pairs
from howsure.frequentist.proportions import wilson_ends
from howsure.frequentist.skew import SAME_WIDTH, mean_interval, skew_stretches, skewed_t

# Pairs of models are compared on about this many (pair, cluster) cells at a time.
_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Standings:
    """Scores whose errors have covariance `loadings @ loadings.T + diag(own)`.

    Every array has the models on its first axis.

    Attributes
    ----------
    own : array
        Variance that a model shares with no other.
    df, units : array
        Each error's degrees of freedom, and the number of clusters that the model ran.
    is_share : array of bool
        Whether all of a model's single scores lie on the bounds, as right and wrong answers do.
    answers : array
        The number of independent answers that would weigh as a model's do.
    loadings, unit_means : array
        Shaped (model, cluster), for those numbered in `clusters`. Published scores have none.
    item_means : array
        Shaped (model, item), with NaN for a gap.
    padding : float or array
        For each pair of models, the variance of two more disagreements. As in Bonett and Price's
        interval, a difference of shares allows for them, or models that seldom disagree would seem
        too certain.
    step : float
        The rounding of graded scores.
    is_counted : bool
        Whether the scores are shares of exactly `answers` independent answers.
    is_grouped, is_stratified : bool
        Whether the units are clusters of items, and whether they come from several fixed tasks.
    """

    estimate: Floats
    own: Floats
    df: Floats
    units: Floats
    is_share: np.ndarray
    answers: Floats
    loadings: Floats
    unit_means: Floats
    item_means: Floats
    bounds: Bounds
    clusters: tuple[int, ...] = ()
    padding: Floats | float = 0.0
    step: float = 0.0
    is_counted: bool = False
    is_grouped: bool = False
    is_stratified: bool = False

    @classmethod
    def independent(
        cls, estimate: Floats, variance: Floats, df: Floats, n: Floats, bounds: Bounds, shares: Any
    ) -> Self:
        """Scores whose errors are taken as unrelated."""
        none, is_share = np.zeros((len(estimate), 0)), np.broadcast_to(shares, len(estimate))
        return cls(estimate, variance, df, n, is_share, n, none, none, none, bounds)

    def __len__(self) -> int:
        return len(self.estimate)

    @property
    def is_paired(self) -> bool:
        """Whether the scores come from shared items."""
        return bool(self.clusters)

    @property
    def reach(self) -> float:
        """The width of the scores' range."""
        return self.bounds[1] - self.bounds[0]

    @property
    def share(self) -> Floats:
        """The scores, from 0 to 1 over their range."""
        return (self.estimate - self.bounds[0]) / self.reach

    @cached_property
    def items(self) -> Integers:
        """How many each model ran; 1 for a published score."""
        return np.maximum(np.count_nonzero(~np.isnan(self.item_means), axis=1), 1)

    @cached_property
    def variance(self) -> Floats:
        """Of each score. Graded scores that all tie are as uncertain as their rounding."""
        variance = np.einsum("ij,ij->i", self.loadings, self.loadings) + self.own
        rounded = mean_variance(variance * self.items, self.items, self.step)
        return np.where(self.is_share, variance, rounded)

    def effective_n(self, discount: Floats | float = 1.0) -> Floats:
        """For shares, p (1 - p) / variance: how many independent answers each is worth."""
        if self.is_counted:
            return self.answers
        spread, variance = self.share * (1 - self.share), self.variance / self.reach**2
        # Near a bound that is 0 / 0, so with tasks or gaps one more answer joins both sides.
        added = 0.25 / self.answers * (self.is_stratified | (self.own > 0))
        spread, variance = spread + added, variance + added / self.answers
        size = np.divide(spread, variance, out=np.full(len(self), np.inf), where=variance > 1e-20)
        return np.minimum(size * discount, np.inf if self.is_stratified else self.answers)

    def order(self, better: Better) -> Integers:
        """The models from best to worst. Ties are settled by the data where they differ at all."""
        likeness = self.loadings @ (self.estimate @ self.loadings)
        keys = likeness, self.variance, -sign_of(better) * self.estimate
        # Figures that are equal but for rounding error must tie.
        return np.lexsort([(key / (np.abs(key).max() or 1)).round(11) for key in keys])

    def take(self, rows: Integers) -> Self:
        """Some of the models, in the order given."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        taken: Any = {name: v[rows] for name, v in values.items() if isinstance(v, np.ndarray)}
        if "padding" in taken:
            taken["padding"] = taken["padding"][:, rows]
        return replace(self, **taken)

    def confidence(self, level: float) -> list[Interval]:
        """As in `accuracy` for shares, and as in `mean` for other scores."""
        intervals = {}
        if self.is_share.any():
            # Korn and Graubard (1998) reduce the effective n for its degrees of freedom.
            size = self.effective_n(1 / student_inflation(self.df, level))
            ends = self.bounds[0] + self.reach * wilson_ends(self.share, size, level)
            method = "cluster-robust" if self.is_grouped else "wilson"
            intervals = dict(enumerate(confidence_intervals(self.estimate, ends, level, method)))
        errors = np.sqrt(self.variance)
        for model in np.flatnonzero(~self.is_share).tolist():
            intervals[model] = self._t_interval(model, errors[model], level).within(self.bounds)
        return [intervals[model] for model in range(len(self))]

    def pairs(self, adjust: str) -> AdjustedPairs:
        """The comparisons that `compare` would make, for all pairs at once."""
        if not self.is_paired:
            n = self.answers if self.is_counted else None
            variance = self.positive_variance()
            return PublishedPairs(self.estimate, variance, self.df, n, self.reach, adjust)
        if self.is_counted:
            right = (self.item_means > self.bounds[0]).astype(np.float32)
            both = (right @ right.T).astype(np.int32)
            only = both.diagonal()[:, None] - both
            return OutcomePairs(self.estimate, only, right.shape[1], self.reach, adjust)

        covariance = self.loadings @ self.loadings.T
        alone = covariance.diagonal() + self.own
        total = alone + alone[:, None]
        variance = total - 2 * covariance
        variance[variance < 1e-12 * total] = 0
        items = np.minimum(self.items, self.items[:, None])
        graded = mean_variance(variance * items, items, self.step)
        are_shares = self.is_share & self.is_share[:, None]
        variance = np.where(are_shares, variance + self.padding, graded)
        df = np.minimum(self.df, self.df[:, None])
        method = "cluster-robust" if self.is_grouped else "paired-t"
        return Pairs(self.estimate, np.maximum(variance, 1e-300), df, method, adjust)

    def positive_variance(self) -> Floats:
        """`variance`, where a share near a bound has at least that of one answer's difference."""
        if not self.is_share.any():
            return self.variance
        size, spread = self.effective_n(), self.share * (1 - self.share)
        binomial = self.reach**2 * np.maximum(spread, np.minimum(1 / size, 0.25)) / size
        return np.where(self.is_share, np.maximum(binomial, self.variance), self.variance)

    def covariance(self) -> Floats:
        """With `positive_variance` on its diagonal; for independent scores, just that."""
        if not self.is_paired:
            return self.positive_variance()
        covariance = self.loadings @ self.loadings.T
        np.fill_diagonal(covariance, self.positive_variance())
        return covariance

    def _t_interval(self, model: int, se: float, level: float) -> Interval:
        estimate, count = Estimate(self.estimate[model], se, self.df[model]), len(self.clusters)
        method = "t" if np.isfinite(estimate.df) else "z"
        plain = estimate.interval(level, "cluster-robust" if self.is_grouped else method)
        if not self.is_paired:
            return plain
        if self.is_stratified or self.units[model] < count:
            # The jackknife's pseudo-values stand for the units, which are worth df + 1 equal ones.
            values = estimate.value + self.loadings[model] * np.sqrt(count * (count - 1))
            stretches = skew_stretches(values, self.bounds, min(estimate.df + 1, count))
            skewed = skewed_t(estimate, stretches, level)
        else:
            skewed = mean_interval(estimate, self.unit_means[model], self.bounds, level)
        return plain if abs(skewed.width - plain.width) <= SAME_WIDTH * plain.width else skewed


def on_items(grid: ItemGrid, weight: str) -> Standings:
    """One task's scores, with the errors of the leave-one-cluster-out jackknife."""
    values, attempts, observed = grid.values, grid.attempts, grid.attempts > 0
    clusters, codes, sizes = np.unique(grid.cluster, return_inverse=True, return_counts=True)
    weights = np.ones(len(codes)) if weight != "cluster" else 1 / sizes[codes]
    weights /= weights.sum()
    of_clusters, count = np.bincount(codes, weights), len(clusters)
    filled = completed(values, weights, grid.bounds, grid.models)
    loadings = jackknife_loadings(_summed(filled.influence, codes) / of_clusters, of_clusters)

    ran = _summed(observed * weights, codes)
    with np.errstate(invalid="ignore"):
        totals = _summed(np.where(observed, values, 0) * weights, codes)
        unit_means = values if np.array_equal(codes, np.arange(len(codes))) else totals / ran
    unseen = ~observed @ weights
    df = np.full(len(values), _freedom(of_clusters))
    for model in np.flatnonzero(unseen):
        df[model] = _freedom(ran[model])
    answers = (1 - unseen) ** 2 / (observed / np.maximum(attempts, 1) @ weights**2)

    is_share, own = grid.is_share, np.zeros(len(values))
    reach = grid.bounds[1] - grid.bounds[0]
    if unseen.any():
        # One more residual, as a model's own may be few or, after a perfect score, none.
        typical = np.where(is_share, reach**2 / 2, filled.residual_variance)
        own = typical * unseen * (filled.leverage / count) ** 2
        own += filled.prior_variance + filled.misfit_variance
    is_simple = count == len(codes) and attempts.max() == 1
    padding: Floats | float = 0.0
    if is_share.any():
        smallest: Floats | float = reach / count
        if not is_simple:
            smallest = _smallest_disagreements(np.where(ran > 0, totals, np.nan), reach / count)
        leverages = filled.leverage**2 + filled.leverage[:, None] ** 2 if unseen.any() else 2
        padding = smallest**2 * leverages

    is_counted = bool(is_simple and is_share.all() and observed.all())
    return Standings(
        np.clip(filled.estimate, *grid.bounds),
        own,
        df,
        np.count_nonzero(ran, axis=1).astype(float),
        is_share,
        answers.round() if is_counted else answers,
        loadings,
        unit_means,
        values,
        grid.bounds,
        tuple(clusters.tolist()),
        padding,
        grid.step,
        is_counted,
        is_grouped=grid.is_grouped or bool(is_share.all() and not is_simple),
    )


def on_one_cluster(grid: ItemGrid, table: Floats) -> Standings:
    """A task too small to show any spread. Each model's is that of its scores in the whole `table`.

    That includes the differences between tasks, and the models are not paired, so it is cautious.
    """
    counts = np.count_nonzero(~np.isnan(table), axis=1)
    squares = np.nansum((table - np.nanmean(table, axis=1, keepdims=True)) ** 2, axis=1)
    # One more item at the far end of the range keeps a model whose scores all tie uncertain.
    span = max(np.nanmax(table) - np.nanmin(table), grid.step)
    variance, df = (squares + span**2 / 2) / counts, np.maximum(counts - 1.0, 1)
    estimate, one = np.nanmean(grid.values, axis=1), np.ones(len(table))
    return Standings.independent(estimate, variance, df, one, grid.bounds, grid.is_share)


def over_tasks(
    tasks: Sequence[Standings], present: np.ndarray, weights: Floats, models: Sequence[Label]
) -> Standings:
    """The weighted mean of fixed tasks. `present` says which models ran which: (model, task)."""

    def table(field: str, absent: float = 0.0) -> Floats:
        cells = np.full(present.shape, absent)
        cells.T[present.T] = np.concatenate([getattr(task, field) for task in tasks])
        return cells

    def side_by_side(field: str) -> Floats:
        parts = [np.full((len(present), getattr(task, field).shape[1]), np.nan) for task in tasks]
        for part, task, ran in zip(parts, tasks, present.T, strict=True):
            part[ran] = getattr(task, field)
        return np.hstack(parts)

    scores, bounds = table("estimate", np.nan), tasks[0].bounds
    filled = completed(scores, weights, bounds, models)
    # A model with tasks missing has the field's error there, and its own counts for more elsewhere.
    stretch = 1 / (present @ weights)
    own_weights = present * weights * stretch[:, None]
    # A cluster may span several tasks.
    clusters = np.unique([cluster for task in tasks for cluster in task.clusters])
    is_paired = len(clusters) > 0
    loadings = np.zeros((len(present), len(clusters)))
    padding = np.zeros((len(present), len(present)) if is_paired else ())
    for task, ran, weight in zip(tasks, present.T, weights, strict=True):
        field = task.loadings.mean(axis=0)
        part = np.tile(field, (len(ran), 1))
        part[ran] += (task.loadings - field) * stretch[ran, None]
        loadings[:, np.searchsorted(clusters, task.clusters)] += weight * part
        if task.is_paired:
            scaled = task.padding * weight**2 * np.outer(stretch[ran], stretch[ran])
            padding[np.ix_(ran, ran)] = np.maximum(padding[np.ix_(ran, ran)], scaled)

    own, units = (own_weights**2 * table("own")).sum(axis=1), table("units")
    # Like the jackknife's, the degrees of freedom follow from the design and not from the scores.
    nominal = own_weights**2 / np.maximum(units, 1)
    df = satterthwaite(*zip(nominal.T, table("df", 1.0).T, strict=True))
    if is_paired:
        df = np.minimum(df, len(clusters) - 1)

    if not present.all():
        # Models differ in what they are good at, by as much as the observed table shows.
        freedom = present.sum() - sum(present.shape) + 2
        spread = (filled.residual_variance * present.sum() + np.nanvar(scores)) / freedom
        unseen = np.square(~present * weights).sum(axis=1)
        unseen += (filled.leverage - 1) ** 2 * (present @ weights**2)
        predicted = spread * unseen + filled.prior_variance
        known = np.square(loadings).sum(axis=1) + own
        with_gaps = satterthwaite((known, df), (predicted, freedom))
        df = np.where(present.all(axis=1) | np.isnan(with_gaps), df, with_gaps)
        own += predicted
    return Standings(
        np.clip(filled.estimate, *bounds),
        own,
        df,
        units.sum(axis=1),
        table("is_share", 1.0).all(axis=1),
        1 / (own_weights**2 / table("answers", 1.0)).sum(axis=1),
        loadings,
        side_by_side("unit_means"),
        side_by_side("item_means"),
        bounds,
        tuple(clusters.tolist()),
        padding if is_paired else 0.0,
        max(task.step for task in tasks),
        is_grouped=any(task.is_grouped for task in tasks),
        is_stratified=True,
    )


def _summed(columns: Floats, codes: Integers) -> Floats:
    """Add up the columns that share a code."""
    if np.array_equal(codes, np.arange(len(codes))):
        return columns
    return sums_by_level(columns, codes)


def _freedom(weights: Floats) -> float:
    """The jackknife's degrees of freedom for clusters of these weights."""
    weights = weights[weights > 0]
    return jackknife_df(weights / weights.sum()) if len(weights) > 1 else 1.0


def _smallest_disagreements(totals: Floats, if_none: float) -> Floats:
    """For each pair of models, the least that any cluster adds to their difference, short of 0.

    `totals` is each cluster's part of each score, as (model, cluster).
    """

    def least(gaps: Floats, axis: int | None) -> Any:
        return np.min(gaps, axis, initial=np.inf, where=gaps > 1e-12 * if_none)

    # Most pairs soon reach the least of all, and need look no further.
    floor = least(np.diff(np.sort(totals, axis=0), axis=0), None) * (1 + 1e-9)
    smallest = np.full((len(totals), len(totals)), np.inf)
    (a, b), start = np.triu_indices(len(totals), 1), 0
    while len(a) and start < totals.shape[1]:
        some = totals[:, start : (start := start + max(_CELLS_AT_ONCE // len(a), 1))]
        smallest[a, b] = np.minimum(smallest[a, b], least(np.abs(some[a] - some[b]), 1))
        is_open = smallest[a, b] > floor
        a, b = a[is_open], b[is_open]
    smallest = np.minimum(smallest, smallest.T)
    return np.where(np.isfinite(smallest), smallest, if_none)
