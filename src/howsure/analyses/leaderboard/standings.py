"""The joint posterior and the confidence intervals of the models' scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from howsure.models.beta_priors import BetaPrior
from howsure.analyses.leaderboard.sampling import Sampled, ScoreScale
from howsure.analyses.skew import skew_stretches
from howsure.core.interval import Interval
from howsure.core.types import Floats, Integers
from howsure.frequentist.estimate import Estimate, satterthwaite
from howsure.frequentist.proportions import wilson_ends
from howsure.models.closed_forms.posterior import reflected
from howsure.inference.recipe import Recipe

# Student's t is as good as normal here, and its sampler still works.
_LARGEST_DF = 1e6
# The points through which a Beta's quantile function is interpolated.
_NODES = 13
# The band's sds come from draws, and may fall short by about this factor.
_MONTE_CARLO_MARGIN = 1.015


@dataclass(frozen=True, eq=False)
class Standings:
    """The reduced data of one set of scores, such as the overall ones or those on one task.

    Attributes
    ----------
    estimate, df : array
    se : array
        With what `Sampled.padding` adds to differences.
    correlation : array or None
        Between the models' errors. None where they are independent.
    items : array or None
        For shares, the number of independent answers that each is worth.
    counted : bool
        Whether `items` is known, and not estimated with `df` degrees of freedom.
    method : str
        The name of the confidence interval.
    stretches : array or None
        For skewed scores, the factors on each `se` below and above the estimate, as (model, 2).
    """

    scale: ScoreScale
    estimate: Floats
    se: Floats
    correlation: Floats | None
    df: Floats
    items: Floats | None
    counted: bool
    method: str
    stretches: Floats | None = None

    @classmethod
    def of(cls, sampled: Sampled, scale: ScoreScale, *, counted: bool, grouped: bool) -> Self:
        """Reduce scores and their errors to what the posterior needs."""
        variance, correlation = sampled.variance + sampled.padding, None
        if sampled.loadings.size:
            covariance = sampled.loadings @ sampled.loadings.T
            if not scale.shares:
                # Two models that always agree still differ by their rounding.
                pairs = variance + variance[:, None] - 2 * covariance
                np.fill_diagonal(pairs, np.inf)
                floor = scale.step**2 / 12 / sampled.most_items.clip(max=sampled.units)
                variance += np.maximum(floor - pairs.min(axis=1), 1e-12 * variance) / 2
            correlation = covariance / np.sqrt(variance) / np.sqrt(variance[:, None])
            np.fill_diagonal(correlation, 1)
        items, method = None, "t" if np.isfinite(sampled.df).any() else "z"
        if scale.shares:
            items = sampled.most_items if counted else _worth(sampled, scale.bounds[1])
            method = "wilson"
        method = "cluster-robust" if grouped else method
        estimate, df = np.clip(sampled.estimate, *scale.bounds), np.minimum(sampled.df, _LARGEST_DF)
        se, stretches = np.sqrt(variance), None if scale.shares else _stretches(sampled, scale)
        return cls(scale, estimate, se, correlation, df, items, counted, method, stretches)

    def __len__(self) -> int:
        return len(self.estimate)

    def order(self, better: str) -> Integers:
        """The models from best to worst. Ties are settled by the data where they differ at all."""
        likeness = self.se if self.correlation is None else self.correlation @ self.estimate
        keys = likeness, self.se, -self.estimate if better == "higher" else self.estimate
        return np.lexsort(list(map(_without_noise, keys)))

    def comparable(self) -> Floats:
        """The estimates on a scale where equal scores are equal to the last bit."""
        return _without_noise(self.estimate)

    def take(self, rows: Integers) -> "Standings":
        """Some of the models, in the order given."""
        correlation = None if self.correlation is None else self.correlation[np.ix_(rows, rows)]
        items = None if self.items is None else self.items[rows]
        parts = self.estimate[rows], self.se[rows], correlation, self.df[rows], items
        stretches = None if self.stretches is None else self.stretches[rows]
        return Standings(self.scale, *parts, self.counted, self.method, stretches)

    def confidence(self, level: float) -> list[Interval]:
        """Wilson's interval at the effective number of items for shares, and else Student's."""
        if self.items is None:
            ends = self._t_ends(level)
        else:
            unit = self.scale.bounds[1]
            ends = unit * wilson_ends(self.estimate / unit, self.discounted(level), level)
        rows = zip(self.estimate, *np.clip(ends, *self.scale.bounds), strict=True)
        return [Interval(x, low, high, level, "confidence", self.method) for x, low, high in rows]

    def gaps(self, a: Integers, b: Integers) -> tuple[Floats, Floats, Floats]:
        """The differences a - b, with their standard errors and degrees of freedom."""
        first, second = self.se[a] ** 2, self.se[b] ** 2
        if self.correlation is None:
            variance, df = first + second, satterthwaite((first, self.df[a]), (second, self.df[b]))
        else:
            variance = first + second - 2 * self.correlation[a, b] * self.se[a] * self.se[b]
            df = np.minimum(self.df[a], self.df[b])
        return self.estimate[a] - self.estimate[b], np.sqrt(variance), df

    def gap(self, a: int, b: int) -> Estimate:
        """One of the `gaps`."""
        return Estimate(*(float(part[0]) for part in self.gaps(np.array([a]), np.array([b]))))

    def discounted(self, level: float) -> Floats:
        """`items`, reduced for its degrees of freedom (Korn and Graubard 1998)."""
        assert self.items is not None
        return self.items / _inflation(np.inf if self.counted else self.df, level) ** 2

    def least_critical(self, level: float) -> float:
        """Bonferroni's bound on the largest gap among equal models, in posterior sds.

        The posterior takes the correlations as known, but each pair's variance is estimated from
        the data by itself. The largest of many gaps then has heavier tails than the posterior's.
        """
        df, pairs = np.median(self.df), len(self) * (len(self) - 1) / 2
        critical = -special.stdtrit(df, (1 - level) / 2 / pairs)
        # The band's sds leave out the outer half percent on each side.
        kept = np.clip(np.linspace(0, 1, 401), 0.005, 0.995)
        if self.items is None:
            sd = special.stdtrit(df, kept).std()
        else:
            sd = special.ndtri(kept).std() * _inflation(np.inf if self.counted else df, level)
        return float(critical / sd * _MONTE_CARLO_MARGIN)

    def recipe(self, prior: BetaPrior, level: float) -> Recipe:
        """The PyMC model, in which a share runs from 0 to 1 and other scores have no bounds."""
        root = np.eye(len(self)) if self.correlation is None else self._root()
        if self.items is not None:
            right, wrong = self._shapes(prior, level)
            return Recipe(
                "leaderboard.joint_shares", {"root": root, "right": right, "wrong": wrong}
            )
        centre, se = self._matched(level)
        data = {"estimate": centre, "se": se, "df": self.df.max()}
        return Recipe("leaderboard.joint_means", {"root": root, **data})

    def draws(self, count: int, prior: BetaPrior, level: float, rng: np.random.Generator) -> Floats:
        """Independent draws of `recipe`'s model, shaped (draw, model)."""
        miss = rng.standard_normal((len(self), count))
        if self.correlation is not None:
            miss = self._root() @ miss
        if self.items is None:
            ratio = rng.chisquare(self.df.max(), count) / self.df.max()
            centre, se = self._matched(level)
            return centre + se * (miss / np.sqrt(ratio)).T
        # The misses only order evenly spaced quantiles, so each score's own intervals are exact.
        quantiles = _beta_quantiles(*self._shapes(prior, level), count)
        np.put_along_axis(miss, np.argsort(miss, axis=1), quantiles, axis=1)
        return miss.T

    def in_range(self, draws: Floats) -> Floats:
        """Draws of the model, in the data's units and within their bounds."""
        if self.items is None:
            return reflected(draws, self.scale.bounds)
        return draws * self.scale.bounds[1]

    def _shapes(self, prior: BetaPrior, level: float) -> tuple[Floats, Floats]:
        share, items = self.estimate / self.scale.bounds[1], self.discounted(level)
        return prior[0] + share * items, prior[1] + (1 - share) * items

    def _t_ends(self, level: float) -> Floats:
        sides = np.array([-1, 1]) * (1 if self.stretches is None else self.stretches)
        margin = special.stdtrit(self.df, (1 + level) / 2) * self.se
        return self.estimate + np.atleast_2d(sides).T * margin

    def _matched(self, level: float) -> tuple[Floats, Floats]:
        """Centres and errors that give each model its own interval under the largest `df`."""
        lower, upper = self._t_ends(level)
        critical = special.stdtrit(self.df.max(), (1 + level) / 2)
        return (lower + upper) / 2, (upper - lower) / (2 * critical)

    def _root(self) -> Floats:
        """The symmetric root, which exists for duplicate models and ignores their order."""
        assert self.correlation is not None
        correlation = self.correlation
        if self.stretches is not None:
            # A tail that the items missed is missed for all models, so it widens differences less.
            widening = self.stretches.mean(axis=1)
            shared = np.sqrt(widening**2 - 1)
            correlation = (correlation + np.outer(shared, shared)) / np.outer(widening, widening)
        values, vectors = np.linalg.eigh(correlation)
        return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T


def _beta_quantiles(right: Floats, wrong: Floats, count: int) -> Floats:
    """`count` evenly spaced quantiles of each Beta, in a row for each.

    Inverting a Beta is slow, but its logit is a smooth function of the normal score.
    """
    scores, nodes = special.ndtri((np.arange(count) + 0.5) / count), chebyshev.chebpts1(_NODES)
    # Floats are dense near 0 and not near 1, so the smaller share is the one computed.
    side = np.where(right <= wrong, 1, -1)
    shapes = np.minimum(right, wrong), np.maximum(right, wrong)
    table = special.betaincinv(*shapes, special.ndtr(side * scores[-1] * nodes[:, None]))
    logits = side * special.logit(np.clip(table, 1e-300, 1 - 1e-16))
    curves = chebyshev.chebfit(nodes, logits, _NODES - 1)
    return special.expit(curves.T @ chebyshev.chebvander(scores / scores[-1], _NODES - 1).T)


def _stretches(sampled: Sampled, scale: ScoreScale) -> Floats | None:
    """From the jackknife's pseudo-values, which for single items are their scores."""
    if not (count := sampled.loadings.shape[1]):
        return None
    found = []
    for mean, loadings, df in zip(sampled.estimate, sampled.loadings, sampled.df, strict=True):
        values = mean + loadings * np.sqrt(count * (count - 1))
        # A score of zero must not come back a rounding error below it.
        values[np.abs(values) < 1e-9 * np.abs(values).max()] = 0
        found.append(skew_stretches(values, scale.bounds, min(df + 1, count)))
    return np.array(found) if np.max(found) > 1 else None


def _without_noise(values: Floats) -> Floats:
    return (values / (np.abs(values).max() or 1)).round(11)


def _inflation(df: float | Floats, level: float) -> Floats:
    """How much wider the t interval is than the z interval."""
    return special.stdtrit(df, (1 + level) / 2) / special.ndtri((1 + level) / 2)


def _worth(sampled: Sampled, unit: float) -> Floats:
    """p (1 - p) / variance. Near 0 or 1 that is close to 0 / 0, so it leans on the other models."""
    share, variance = np.clip(sampled.estimate / unit, 0, 1), sampled.variance / unit**2
    spread, total = share * (1 - share), variance @ sampled.units
    per_unit = spread.sum() / total if total > 1e-15 and spread.sum() > 1e-15 else 1.0
    lean = 0.25 / sampled.units
    worth = (spread + lean) / (variance + lean / (per_unit * sampled.units))
    return np.minimum(worth, sampled.most_items)
