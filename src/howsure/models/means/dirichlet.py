"""The mean of items or clusters, for one system or many: Rubin's (1981) Bayesian bootstrap.

    shares ~ Dirichlet                      each unit's share of the population
    seen   = estimate + spread × (Σ (share × units − 1) × loading + own error) + tail
    mean   = seen + reach × unseen_share × (unseen_mean − seen)

The shares carry the sample's own skew. `spread` is the population's sd over the sample's, which
gives Student's tails. The prior mass is in units that were not seen: one in the `tail`, which is
like a unit that was seen but further out, and two on which the mean is uniform over the range. The
last two count in so far as the scores lie on the bounds, and the spread and the tail in so far as
they do not. So right and wrong answers get the Beta posterior of a uniform prior.

The mean is linear in the scores. So a difference has the posterior of the mean of the differences,
whatever other systems are beside it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from howsure.core.numerics import symmetric_root
from howsure.core.types import UNBOUNDED, UNSAVED, Bounds, Floats, Label
from howsure.models.base import Model, NamedDraws, NumpyLikelihood, Observed, add_dim
from howsure.models.closed_forms.posterior import DRAWS
from howsure.models.means.shape import UnitMeans
from howsure.models.symptoms import Symptom

# So many kinds of unit have a share of their own. The sum over the others is as good as normal.
MOST_KINDS = 64
# The prior count of each kind. It just makes the prior proper, so the closed form omits it.
_PRIOR_COUNT = 0.01
# The unseen tail unit lies this many times log(units) as far out as the unit that it is like, as
# the largest of exponential values does. At 0.6 it adds 5% to the width for 30 normal values, and
# 1.5 points to the coverage for skewed ones.
_TAIL = 0.6
# Student's t is as good as normal here, and its sampler still works.
LARGEST_DF = 1e6


@dataclass(frozen=True, eq=False)
class DirichletMeans(Model, NumpyLikelihood):
    """Make one with `of`. Arrays have the systems on their first axis.

    Attributes
    ----------
    estimate, df, own, on_bounds, reach : array
        As for `of`.
    counts, loadings : array
        The number of units of each kind, and one such unit's loading. The last kind may be the
        `bulk`: all the units that move the estimates least.
    bulk : array
        A square root of the covariance that the bulk's units add about their average.
    unseen : float
        The prior mass at the bounds, in units.
    unseen_high : float
        The share of that mass at the upper bound. For right and wrong answers, a Beta(a, b) prior
        has a + b units, of which a are high.
    """

    kind: ClassVar = "bootstrap"

    name: str
    estimate: Floats
    counts: Floats
    loadings: Floats
    bulk: Floats
    df: Floats
    own: Floats
    bounds: Bounds
    on_bounds: Floats
    reach: Floats
    labels: tuple[Label, ...] = ()
    dim: str = ""
    unseen: float = 2.0
    unseen_high: float = 0.5
    draws: int = DRAWS
    sample: UnitMeans | None = field(default=None, metadata=UNSAVED)

    @classmethod
    def of(
        cls,
        name: str,
        estimate: Floats,
        loadings: Floats,
        df: Floats | float,
        *,
        own: Floats | float = 0.0,
        bounds: Bounds = UNBOUNDED,
        on_bounds: Floats | float = 0.0,
        reach: Floats | float | None = None,
        **options: Any,
    ) -> Self:
        """Reduce the units to their kinds.

        Parameters
        ----------
        estimate : array
            Each system's plain mean.
        loadings : array
            As (system, unit), from `frequentist.clustered.jackknife_loadings`. Their squares sum
            to each estimate's variance.
        df, own : array
            That variance's degrees of freedom, and any variance that the units do not show.
        on_bounds : array
            `share_on_bounds` of each system's unit means.
        reach : array, optional
            How far towards the bounds an unseen unit can lie, if not `on_bounds`. For clusters of
            right and wrong answers it is at least one answer's worth.
        """
        estimate, own, df, on_bounds, reach = np.broadcast_arrays(
            np.atleast_1d(estimate), own, df, on_bounds, on_bounds if reach is None else reach
        )
        kinds = _kinds(np.atleast_2d(loadings))
        df = np.minimum(df, LARGEST_DF)
        return cls(name, estimate, *kinds, df, 1.0 * own, bounds, on_bounds, reach, **options)

    @property
    def prior_mass(self) -> float:
        """The most that any system has at each bound, in units."""
        return float(self.unseen / 2 * self.reach.max())

    def define(self, pm: Any) -> None:
        name, dims, counts = self.name, add_dim(pm, self.dim, self.labels), self.counts
        shape = len(self.estimate)
        shares = np.ones(1)
        if len(counts) > 1:
            shares = pm.Dirichlet(f"{name}_shares", np.full(len(counts), _PRIOR_COUNT))
            pm.Multinomial(f"{name}_counts", int(counts.sum()), shares, observed=counts.astype(int))
        dfs = np.unique(self.df)
        variables = {
            "shares": shares,
            "precision": pm.Gamma(f"{name}_precision", dfs / 2, dfs / 2),
            "own": pm.Normal(f"{name}_own", shape=shape),
            "tail_place": pm.Uniform(f"{name}_tail_place", shape=1),
            "tail_weight": pm.Exponential(f"{name}_tail_weight", 1),
        }
        if self.bulk.size:
            variables["bulk"] = pm.Normal(f"{name}_bulk", shape=self.bulk.shape[1])
        if self.reach.any():
            variables["unseen_share"] = pm.Beta(f"{name}_unseen_share", self.unseen, self._seen)
            place = pm.Beta(f"{name}_unseen_place", *self._unseen_counts, shape=shape)
            variables["unseen_mean"] = self.bounds[0] + np.ptp(self.bounds) * place
        mean = self._mean(variables, pm.math.constant)
        pm.Deterministic(name, mean if dims else mean[0], dims=dims)

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        count, shape, dfs = self.draws, (self.draws, len(self.estimate)), np.unique(self.df)
        # Most kinds have one unit, and exponential draws are three times as quick.
        weights, repeated = rng.standard_exponential((len(self.counts), count)), self.counts != 1
        weights[repeated] = rng.standard_gamma(self.counts[repeated, None], (repeated.sum(), count))
        weights /= weights.sum(axis=0)
        variables = {
            "shares": weights.T,
            "precision": rng.chisquare(dfs, (count, len(dfs))) / dfs,
            "own": rng.standard_normal(shape) if self.own.any() else 0.0,
            "tail_place": rng.random((count, 1)),
            "tail_weight": rng.standard_exponential((count, 1)),
        }
        if self.bulk.size:
            variables["bulk"] = rng.standard_normal((count, self.bulk.shape[1]))
        if self.reach.any():
            variables["unseen_share"] = rng.beta(self.unseen, self._seen, (count, 1))
            # Uniform draws are ten times as quick.
            is_uniform = self._unseen_counts == (1, 1)
            place = rng.random(shape) if is_uniform else rng.beta(*self._unseen_counts, shape)
            variables["unseen_mean"] = self.bounds[0] + np.ptp(self.bounds) * place
        return {self.name: self._mean(variables, np.asarray)}

    def _mean(self, variables: Mapping[str, Any], as_array: Callable[[Floats], Any]) -> Any:
        """The module's equations, for PyMC's variables or for NumPy's draws of them."""
        units, loadings = self.counts.sum(), as_array(self.loadings.T)
        error = variables["shares"] @ loadings * units - self.counts @ loadings
        if "bulk" in variables:
            error = error + variables["bulk"] @ self.bulk.T

        # Systems with equal degrees of freedom share one variance ratio.
        student = variables["precision"][..., np.unique(self.df, return_inverse=True)[1]] ** -0.5
        # The plain bootstrap has the first spread, and Student's t the second.
        known, unknown = np.sqrt((units - 1) / units), np.sqrt((units + 1) / units) * student
        spread = self.on_bounds * known + (1 - self.on_bounds) * unknown
        seen = self.estimate + spread * (error + np.sqrt(self.own) * variables["own"])

        cuts = as_array(self.counts.cumsum() / units)
        tail_kind = cuts.searchsorted(variables["tail_place"])[..., 0]
        tail = _TAIL * np.log(units) * variables["tail_weight"] * loadings[tail_kind]
        seen = (seen + (1 - self.on_bounds) * tail).clip(*self.bounds)
        if "unseen_share" not in variables:
            return seen
        return seen + self.reach * variables["unseen_share"] * (variables["unseen_mean"] - seen)

    @property
    def _unseen_counts(self) -> tuple[float, float]:
        """At the upper bound and at the lower."""
        return self.unseen * self.unseen_high, self.unseen * (1 - self.unseen_high)

    @property
    def _seen(self) -> float:
        """The number of equal units that those seen are worth."""
        return float(min(self.counts.sum(), self.df.max() + 1))

    def observed(self) -> Observed | None:
        return self.sample.observed() if self.sample else None

    def new_data(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        assert self.sample is not None
        return self.sample.simulated(draws[self.name], rng)

    def pointwise_log_likelihood(self, draws: NamedDraws) -> Floats:
        assert self.sample is not None
        return self.sample.log_density(draws[self.name])

    def other_priors(self) -> Mapping[str, Model]:
        others = {"a better known spread": replace(self, df=self.df + 2)}
        if self.reach.any():
            others["half the mass at the bounds"] = replace(self, unseen=self.unseen / 2)
            others["twice the mass at the bounds"] = replace(self, unseen=self.unseen * 2)
        return others

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        return [] if self.sample is None else self.sample.symptoms(rng)

    def too_small(self) -> str | None:
        return self.sample.too_small() if self.sample else None


def _kinds(loadings: Floats) -> tuple[Floats, Floats, Floats]:
    """`counts`, `loadings` and `bulk`, in an order that the units' own does not affect."""
    variances = np.einsum("ij,ij->i", loadings, loadings)
    inverse_sds = np.divide(
        1, np.sqrt(variances), out=np.zeros(len(variances)), where=variances > 0
    )
    # Units with equal loadings have equal projections, and hardly any others do.
    direction = np.random.default_rng(0).uniform(1, 2, len(loadings)) * inverse_sds
    projections = (direction @ loadings).round(11)
    _, first, counts = np.unique(projections, return_index=True, return_counts=True)
    kinds = loadings[:, first]
    if len(counts) <= MOST_KINDS:
        return counts.astype(float), kinds, np.empty((len(loadings), 0))

    leverage = np.abs(kinds * inverse_sds[:, None]).max(axis=0).round(11)
    is_own = np.zeros(len(counts), bool)
    is_own[np.argsort(leverage, kind="stable")[1 - MOST_KINDS :]] = True
    others, copies = kinds[:, ~is_own], counts[~is_own]
    average = others @ copies / copies.sum()
    others -= average[:, None]
    others *= np.sqrt(copies)
    if others.shape[1] > len(others):
        # The symmetric root exists for duplicate systems too.
        others = symmetric_root(others @ others.T)
    return np.r_[counts[is_own], copies.sum()] * 1.0, np.c_[kinds[:, is_own], average], others
