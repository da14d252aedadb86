"""From systems' scores on shared items to the model of their means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from howsure.core.groups import sums_by_level
from howsure.core.numerics import difference_variances
from howsure.core.scale import difference_bounds, share_on_bounds
from howsure.core.types import Bounds, Floats
from howsure.data.items import Items
from howsure.frequentist.clustered import jackknife_df, jackknife_loadings
from howsure.frequentist.estimate import mean_variance, student_inflation
from howsure.models.means.dirichlet import DirichletMeans
from howsure.models.means.shape import UnitMeans


@dataclass(frozen=True, eq=False)
class Units:
    """Independent items or clusters.

    Attributes
    ----------
    means : array
        Each system's mean score on each, as (system, unit).
    weights, sizes : array
        Each one's share of the overall score, and its number of scores.
    on_bounds : array
        `share_on_bounds` of each system's single scores.
    step : float
        The scores' rounding.
    """

    means: Floats
    weights: Floats
    sizes: Floats
    on_bounds: Floats
    bounds: Bounds
    step: float

    @classmethod
    def of(cls, systems: Sequence[Items], weight: str, bounds: Bounds, step: float) -> Self:
        """From one system's items, or from several systems' that are aligned."""
        first, values = systems[0], np.array([one.values for one in systems])
        on_bounds = np.array([share_on_bounds(one.raw, bounds) for one in systems])
        weights = np.ones(len(first)) if first.weights is None else first.weights
        if first.cluster is None:
            return cls(values, weights / weights.sum(), first.attempts, on_bounds, bounds, step)
        codes = first.cluster.codes
        totals = np.bincount(codes, weights)
        means = sums_by_level(values * weights, codes) / totals
        shares = (
            totals / totals.sum() if weight == "item" else np.full(len(totals), 1 / len(totals))
        )
        return cls(means, shares, np.bincount(codes, first.attempts), on_bounds, bounds, step)

    @classmethod
    def plain(cls, scores: Floats, bounds: Bounds, step: float) -> Self:
        """One system's independent scores, which count equally."""
        means, ones = scores[None], np.ones(len(scores))
        return cls(means, ones / len(ones), ones, share_on_bounds(means, bounds), bounds, step)

    def model(
        self, name: str, kind: type[DirichletMeans] = DirichletMeans, **options: Any
    ) -> DirichletMeans:
        """The model of the systems' means. `options` are its further fields."""
        estimate, df = self.means @ self.weights, jackknife_df(self.weights)
        loadings = jackknife_loadings(self.means - estimate[:, None], self.weights)
        least = least_variance(
            estimate, self.weights**2 @ (1 / self.sizes), self.on_bounds, self.bounds, df
        )
        loadings, own = at_least(loadings, least)
        units_on_bounds = share_on_bounds(self.means, self.bounds)
        own += rounding_variance(loadings, self.step) * (1 - self.on_bounds)
        return kind.of(
            name,
            estimate,
            loadings,
            df,
            own=own,
            bounds=self.bounds,
            on_bounds=units_on_bounds,
            reach=unseen_reach(units_on_bounds, self.on_bounds, self.sizes.mean()),
            **options,
        )

    def sample(self, unit: str, total_variance: float) -> UnitMeans:
        """What the checks look at: one system's means, or the differences between two."""
        means, sizes, bounds = self.means[0], self.sizes, self.bounds
        if len(self.means) == 2:
            means, bounds = means - self.means[1], difference_bounds(bounds)
        if np.ptp(sizes) == 0:
            return UnitMeans(means, np.ones(len(means)), unit, bounds)
        # By the one-way ANOVA, a mean of few scores varies more than one of many.
        between = np.average((means - np.average(means, weights=sizes)) ** 2, weights=sizes)
        within = max(total_variance - between, 0) * sizes.sum() / max(sizes.sum() - len(sizes), 1)
        variances = max(means.var(ddof=1) - np.mean(within / sizes), 0) + within / sizes
        relative = variances / variances.mean() if variances.min() > 0 else np.ones(len(sizes))
        return UnitMeans(means, relative, unit, bounds)


def unseen_reach(units_on_bounds: Floats, scores_on_bounds: Floats, size: float) -> Floats:
    """`DirichletMeans.reach`: a whole unit's worth if units lie on the bounds, else one score's."""
    return units_on_bounds + (1 - units_on_bounds) * scores_on_bounds / size


def least_variance(
    estimate: Floats, inverse_n: Floats | float, on_bounds: Floats, bounds: Bounds, df: Any
) -> Floats:
    """The variance at which clusters of right and wrong answers say as much as independent ones.

    They cannot say more. Student's tails make up part of the binomial's width.
    """
    if not on_bounds.any():
        return np.zeros(len(estimate))
    binomial = (estimate - bounds[0]) * (bounds[1] - estimate) * inverse_n
    return on_bounds * binomial / student_inflation(df, 0.95)


def at_least(loadings: Floats, least: Floats) -> tuple[Floats, Floats]:
    """Loadings that are scaled up to a variance, and that variance itself where they are zero."""
    variances = np.einsum("ij,ij->i", loadings, loadings)
    is_tied = variances <= 1e-12 * least
    factors = np.sqrt(np.maximum(least / np.where(is_tied, 1, variances), 1))
    return loadings * factors[:, None], least * is_tied


def rounding_variance(loadings: Floats, step: float) -> Floats:
    """What each system's variance lacks of that of its rounding, alone or against its twin."""
    units, covariance = loadings.shape[1], loadings @ loadings.T
    variances = covariance.diagonal()
    alone = mean_variance(variances * units, units, step) - variances
    # Two systems that always agree may still differ by their rounding.
    pairs = difference_variances(covariance)
    np.fill_diagonal(pairs, np.inf)
    least = np.maximum(step**2 / 12 / units, 1e-12 * variances)
    against_twin = (least - pairs.min(axis=1)) / 2
    return np.maximum(np.where(alone > 1e-9 * variances, alone, 0), against_twin)
