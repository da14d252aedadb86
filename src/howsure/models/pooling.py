"""Partial pooling of several estimates, which corrects for picking the winner.

    estimate ~ Normal(truth + shared error, own variance)
    truth ~ (1 - p) Normal(centre, spread²) + p (wider normals), where p = 3 / (labels + 3)

The population is a scale mixture of normals, as in Stephens (2017), "False discovery rates: a new
deal". A few labels are expected to be exceptions, so a true leader keeps its lead, while the
luckiest of many equals does not. Bounded scores are pooled on a variance-stabilising scale.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from howsure.core.blocks import blocks
from howsure.core.types import UNBOUNDED, Bounds, Floats, Label
from howsure.models.base import Model, NamedDraws, NumpyLikelihood, Observed, add_dim
from howsure.models.closed_forms.grids import zoomed
from howsure.models.closed_forms.posterior import DRAWS

# The further sd of an ordinary label and of two kinds of exception, in sds of an estimate
# about the centre, and how the exceptions divide. Set by the coverage of a lone leader.
_EXCEPTION_SDS = np.array([0.0, 5.0, 50.0])
_EXCEPTION_SHARES = np.array([0.9, 0.1])
# About this many labels are exceptions. With 1, a lone leader of ten was covered 89% of the time,
# and with 3, 96%.
_EXCEPTIONS = 3
# The labels' log variances are taken to differ by at least this sd.
_LEAST_LOG_VARIANCE_SD = 0.3
# The link is linearised at most this many standard errors from an estimate. That removes most of
# its bias among equal shares near 100%, and adds little among unequal ones.
_LINEARISED_WITHIN = 1.5
# A group's scale and spread are steadied by so many typical items.
_TYPICAL_ITEMS = 10

_SPREAD_CELLS = 32
# The centre's cells are even in asinh((centre - mode) / standard error).
_CENTRE_CELLS, _CENTRE_REACH = 36, 4.0
_REWEIGHTINGS = 3
# Arrays of this size stay in the processor's cache.
_NUMBERS_AT_ONCE = 8_000


@dataclass(frozen=True)
class _Link:
    """The arcsine between two bounds, the square root beside one, and else the identity."""

    low: float
    high: float

    def __call__(self, scores: Floats) -> Floats:
        if np.isfinite(self.high - self.low):
            return 2 * np.arcsin(np.sqrt((scores - self.low) / (self.high - self.low)))
        if np.isfinite(self.low):
            return 2 * np.sqrt(scores - self.low)
        return -2 * np.sqrt(self.high - scores) if np.isfinite(self.high) else scores

    def inverse(self, linked: Any, math: Any = np) -> Any:
        if np.isfinite(self.high - self.low):
            return self.low + (self.high - self.low) * math.sin(linked / 2) ** 2
        if np.isfinite(self.low):
            return self.low + linked**2 / 4
        return self.high - linked**2 / 4 if np.isfinite(self.high) else linked

    def slope(self, scores: Floats) -> Floats:
        """Of the scores in their linked values."""
        above = scores - self.low if np.isfinite(self.low) else np.ones_like(scores)
        below = self.high - scores if np.isfinite(self.high) else np.ones_like(scores)
        return np.sqrt(np.maximum(above * below, 1e-300))

    def inside(self, scores: Floats, se: Floats | float) -> Floats:
        """The link is infinitely steep at a bound, so errors are converted one se inside it."""
        margin = np.minimum(se, (self.high - self.low) / 2)
        return np.clip(scores, self.low + margin, self.high - margin)


@dataclass(frozen=True, eq=False)
class PartialPooling(Model, NumpyLikelihood):
    """The pooled value of each label, as the variable `name`. Build it with `of`.

    Every other variable's name starts with `name`, so that it can stand beside any model.

    Attributes
    ----------
    linked : array
        The estimates, on the link's scale, as are the variances.
    own_variance : array
        Of the error that a label shares with no other.
    shared_variance : float
        Of the error that moves all labels alike, as one test set does. Pooling cannot reduce it.
    apart : tuple of int
        The positions of labels that are known to be of another kind, and so keep their estimates.
    """

    kind: ClassVar = "estimates"

    name: str
    dim: str
    labels: tuple[Label, ...]
    linked: Floats
    own_variance: Floats
    shared_variance: float
    bounds: Bounds
    draws: int
    apart: tuple[int, ...] = ()

    @classmethod
    def of(
        cls,
        name: str,
        dim: str,
        labels: tuple[Label, ...],
        estimates: Floats,
        covariance: Floats,
        df: float | Floats = np.inf,
        bounds: Bounds = UNBOUNDED,
        draws: int = DRAWS,
    ) -> Self:
        """From plain estimates and their errors, in the user's units.

        `covariance` is a matrix, or the variances of independent errors. Each variance must be
        positive, and was estimated with `df` degrees of freedom.
        """
        link, estimates = _Link(*bounds), np.clip(estimates, *bounds)
        df = np.minimum(np.broadcast_to(df, estimates.shape), 1e9)
        se = np.sqrt(covariance if covariance.ndim == 1 else covariance.diagonal())
        slope = link.slope(link.inside(estimates, se))
        own, shared = (se / slope) ** 2, 0.0
        if covariance.ndim == 2 and len(estimates) > 1:
            own, shared = _own_and_shared(covariance / slope / slope[:, None])
        linked = _working_response(link, estimates, se / slope)
        shared = _moderated(np.ones(1), np.median(df, keepdims=True))[0] * shared
        return cls(name, dim, labels, linked, _moderated(own, df), float(shared), bounds, draws)

    @classmethod
    def of_groups(
        cls,
        name: str,
        dim: str,
        estimates: Floats,
        sds: Floats,
        sizes: Floats,
        whole_sd: float,
        bounds: Bounds,
    ) -> Self:
        """From the parts of one sample, which may be of one item each. `in_order` labels them.

        A small group shows neither its spread nor where on the link it lies, so both lean on the
        whole sample, whose own estimate has the error `whole_sd`.
        """
        link, whole = _Link(*bounds), np.average(estimates, weights=sizes, keepdims=True)
        whole = link.inside(whole, whole_sd)
        near = whole + (estimates - whole) * sizes / (sizes + _TYPICAL_ITEMS)
        slope = link.slope(near)
        typical = (whole_sd / link.slope(whole)) ** 2 * sizes.sum() / sizes
        own = (sds / slope) ** 2
        variance = typical + (own - typical) * (sizes - 1) / (sizes - 1 + _TYPICAL_ITEMS)
        return cls(
            name, dim, (), link(near) + (estimates - near) / slope, variance, 0.0, bounds, DRAWS
        )

    def in_order(self, order: np.ndarray, labels: tuple[Label, ...]) -> Self:
        """The same, with the groups in this order and under these labels."""
        return replace(
            self, labels=labels, linked=self.linked[order], own_variance=self.own_variance[order]
        )

    def define(self, pm: Any) -> None:
        """The joint density is written as p(estimate) p(truth | estimate), which has no funnel."""
        name, dim, math = self.name, add_dim(pm, self.dim, self.labels), pm.math
        middle, unit, reach = self._prior_scales
        # Both are sampled in units of the data's own spread, which may be of any size.
        offset = pm.Normal(f"{name}_centre_offset", 0, reach / unit)
        centre = pm.Deterministic(f"{name}_centre", middle + unit * offset)
        ratio = pm.HalfCauchy(f"{name}_spread_ratio", 1)
        spread = pm.Deterministic(f"{name}_spread", unit * ratio)

        population = self._population_variance(slice(None), spread).T
        total = population + self.own_variance[:, None]
        estimate = pm.NormalMixture(
            f"{name}_estimate",
            w=self._shares,
            mu=centre,
            sigma=math.sqrt(total),
            observed=self.linked,
            dims=dim,
        )

        distance = estimate - centre
        log_odds = np.log(self._shares) - (math.log(total) + distance[:, None] ** 2 / total) / 2
        chances = math.cumsum(math.softmax(log_odds, axis=1), axis=1)
        choice = pm.Uniform(f"{name}_choice", 0, 1, dims=dim)
        part = (choice[:, None] > chances[:, :-1]).sum(axis=1)
        variance = population[np.arange(len(self.linked)), part]
        kept = variance / (variance + self.own_variance)
        own = math.sqrt(kept * self.own_variance) * pm.Normal(f"{name}_own_error", dims=dim)
        shared = np.sqrt(self.shared_variance) * pm.Normal(f"{name}_shared_error")
        truth = centre + kept * distance + own - shared
        pm.Deterministic(name, _Link(*self.bounds).inverse(truth, math), dims=dim)

    def observed(self) -> Observed:
        return Observed(f"{self.name}_estimate", self.dim, self.linked, self.labels)

    def closed_form(self, rng: np.random.Generator) -> Mapping[str, Floats]:
        """The centre and the spread come from a grid, and the truths from their conditional."""
        centre, spread = self._population_draws(rng)
        shared = np.sqrt(self.shared_variance) * rng.standard_normal(self.draws)
        pooled = np.empty((len(self.linked), self.draws))
        for rows in blocks(len(self.linked), self.draws, _NUMBERS_AT_ONCE):
            own_variance = self.own_variance[rows, None]
            population = self._population_variance(rows, spread)
            (ordinary, near), _, _ = self._odds(rows, centre, population)
            choice = rng.random(ordinary.shape) * (ordinary + near + 1)
            variance = np.where(choice < ordinary + near, population[1], population[2])
            variance = np.where(choice < ordinary, population[0], variance)
            kept = variance / (variance + own_variance)
            own = np.sqrt(kept * own_variance) * rng.standard_normal(kept.shape)
            truth = centre + kept * (self.linked[rows, None] - centre) + own - shared
            pooled[rows] = _Link(*self.bounds).inverse(truth)
        return {self.name: pooled.T, f"{self.name}_centre": centre, f"{self.name}_spread": spread}

    def new_data(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        """The estimates of new labels from the same population."""
        centre, spread = self._parameters(draws)
        population = self._population_variance(slice(None), spread)
        parts = rng.choice(len(self._shares), population.shape[1:], p=self._shares)
        return rng.normal(centre, np.sqrt(parts.choose(population) + self.own_variance[:, None])).T

    def pointwise_log_likelihood(self, draws: NamedDraws) -> Floats:
        return self._log_likelihood(slice(None), *self._parameters(draws)).T

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        (centre, spread), (middle, unit, reach) = self._parameters(draws), self._prior_scales
        return {
            f"{self.name}_centre": -(((centre - middle) / reach) ** 2) / 2,
            f"{self.name}_spread": -np.log1p((spread / unit) ** 2),
        }

    def _parameters(self, draws: NamedDraws) -> tuple[Floats, Floats]:
        return draws[f"{self.name}_centre"].ravel(), draws[f"{self.name}_spread"].ravel()

    @cached_property
    def _shares(self) -> Floats:
        """The prior chance of each part of the population."""
        exceptions = _EXCEPTIONS / (len(self._pooled) + _EXCEPTIONS)
        return np.array([1 - exceptions, *(exceptions * _EXCEPTION_SHARES)])

    @property
    def _pooled(self) -> Floats:
        """The estimates that are not apart, or else all."""
        return (
            np.delete(self.linked, self.apart)
            if 0 < len(self.apart) < len(self.linked)
            else self.linked
        )

    @cached_property
    def _typical_variance(self) -> float:
        return float(np.median(self.own_variance))

    @cached_property
    def _prior_scales(self) -> tuple[float, float, float]:
        """For centre ~ Normal(middle, reach) and spread ~ HalfCauchy(unit): middle, unit, reach."""
        middle = float(np.median(self._pooled))
        robust_sd = 1.4826 * np.median(np.abs(self._pooled - middle))
        unit = float(np.sqrt(robust_sd**2 + self._typical_variance))
        return middle, unit, 20 * unit

    def _population_variance(self, rows: slice, spread: Any) -> Any:
        """Shaped (part, label, *spread's axes)."""
        axes = (1,) * spread.ndim
        error = (self.own_variance[rows].reshape(-1, *axes) + self._typical_variance) / 2
        squared = _EXCEPTION_SDS.reshape(-1, 1, *axes) ** 2
        variance = spread**2 * (1 + squared) + squared * error
        if not self.apart:
            return variance
        is_apart = np.isin(np.arange(len(self.linked)), self.apart)[rows].reshape(-1, *axes)
        distance = (self.linked - self._prior_scales[0])[rows].reshape(-1, *axes)
        return variance + is_apart * _EXCEPTION_SDS[-1] ** 2 * (error + distance**2)

    def _odds(
        self, rows: slice, centre: Floats, population: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The other parts' odds against the widest, its log-density, and each part's precision."""
        axes = (1,) * centre.ndim
        precision = 1 / (population + self.own_variance[rows].reshape(-1, *axes))
        halved_squares = (self.linked[rows].reshape(-1, *axes) - centre) ** 2 / 2
        heights = self._shares.reshape(-1, 1, *axes) * np.sqrt(precision)
        odds = halved_squares * (precision[-1] - precision[:-1])
        # The floor avoids the slow arithmetic of numbers that underflow.
        np.exp(np.maximum(odds, -200, out=odds), out=odds)
        odds *= heights[:-1] / heights[-1]
        return odds, np.log(heights[-1]) - halved_squares * precision[-1], precision

    def _log_likelihood(self, rows: slice, centre: Floats, spread: Floats) -> Floats:
        """Of each of these labels' estimates, with its truth integrated out."""
        odds, widest, _ = self._odds(rows, centre, self._population_variance(rows, spread))
        return widest + np.log1p(odds.sum(axis=0)) - np.log(2 * np.pi) / 2

    def _log_density(self, centre: Floats, spread: Floats) -> Floats:
        """The posterior of the centre and the spread, up to a constant."""
        middle, unit, reach = self._prior_scales
        density = -(((centre - middle) / reach) ** 2) / 2 - np.log1p((spread / unit) ** 2)
        for rows in blocks(len(self.linked), centre.size, _NUMBERS_AT_ONCE):
            density += self._log_likelihood(rows, centre, spread).sum(axis=0)
        return density

    def _centre_given(self, spread: Floats) -> tuple[Floats, Floats]:
        """The centre's mode and standard error at each spread, by reweighted least squares."""
        middle, _, reach = self._prior_scales
        population = self._population_variance(slice(None), spread)
        mode = np.full(len(spread), middle)
        for _ in range(_REWEIGHTINGS):
            odds, _, precisions = self._odds(slice(None), mode, population)
            weights = ((odds * precisions[:-1]).sum(axis=0) + precisions[-1]) / (odds.sum(0) + 1)
            precision = weights.sum(axis=0) + reach**-2
            mode = middle + (self.linked - middle) @ weights / precision
        return mode, precision**-0.5

    def _population_draws(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws of the centre and the spread, whose cells are even in asinh(spread / knot)."""
        knot = np.sqrt(self._typical_variance / len(self.linked))

        def laplace(places: Floats) -> Floats:
            spread = knot * np.sinh(places)
            mode, se = self._centre_given(spread)
            return self._log_density(mode, spread) + np.log(se * np.cosh(places))

        widest = 300 * (np.ptp(self.linked) + self._prior_scales[1])
        bulk, _ = zoomed(laplace, np.linspace(0, np.arcsinh(widest / knot), _SPREAD_CELLS))
        places, place_step = _midpoints(bulk[0], bulk[-1], _SPREAD_CELLS)
        offsets, offset_step = _midpoints(-_CENTRE_REACH, _CENTRE_REACH, _CENTRE_CELLS)
        spreads = knot * np.sinh(places)
        mode, se = self._centre_given(spreads)
        centres = mode[:, None] + np.outer(se, np.sinh(offsets))
        density = self._log_density(centres, spreads[:, None])
        density += np.log(np.outer(se * np.cosh(places), np.cosh(offsets)))

        counts = rng.multinomial(self.draws, special.softmax(density.ravel()))
        cells = rng.permutation(np.repeat(np.arange(density.size), counts))
        row, column = np.divmod(cells, _CENTRE_CELLS)
        within = rng.random((2, self.draws)) - 0.5
        centre = mode[row] + se[row] * np.sinh(offsets[column] + offset_step * within[0])
        return centre, knot * np.sinh(places[row] + place_step * within[1])


def _midpoints(start: float, end: float, count: int) -> tuple[Floats, float]:
    """The middles of even cells, and their width."""
    step = (end - start) / count
    return start + step * (np.arange(count) + 0.5), step


def _own_and_shared(covariance: Floats) -> tuple[Floats, float]:
    """Split the errors into independent parts and one common part, about their weighted mean."""
    variance = covariance.diagonal()
    weights = 1 / variance / (1 / variance).sum()
    with_mean = covariance @ weights
    of_mean = weights @ with_mean
    own = (variance - 2 * with_mean + of_mean) / np.maximum(1 - weights, 1e-12)
    own = np.where(weights < 1 - 1e-9, np.maximum(own, 1e-9 * variance), variance)
    return own, max(float(of_mean - weights**2 @ own), 0.0)


def _working_response(link: _Link, estimates: Floats, linked_se: Floats) -> Floats:
    """The link, linearised towards the labels' mean, as in Breslow and Clayton (1993).

    Near a bound the link itself is biased, and pooling many labels would not average that away.
    """
    linked, reach = link(estimates), _LINEARISED_WITHIN * linked_se
    mean = np.clip(np.average(estimates, weights=linked_se**-2, keepdims=True), link.low, link.high)
    about = np.clip(link(mean), linked - reach, linked + reach)
    score = link.inverse(about)
    working = about + (estimates - score) / link.slope(score)
    return np.clip(working, linked - linked_se, linked + linked_se)


def _moderated(variance: Floats, df: Floats) -> Floats:
    """The expected true variances, given estimates of them with few degrees of freedom.

    Their logs are pooled by the method of moments, after Smyth (2004). Else the label whose runs
    happened to agree would count as the most precise. None is lowered, as one label may
    really be far noisier than the rest.
    """
    logs = np.log(variance) + np.log(df / 2) - special.digamma(df / 2)
    noise = special.polygamma(1, df / 2)
    seen = logs.var(ddof=1) if len(logs) > 1 else 0.0
    between = max(seen - noise.mean(), 0) + _LEAST_LOG_VARIANCE_SD**2
    precision, kept = 1 / (between + noise), between / (between + noise)
    typical = np.average(logs, weights=precision)
    uncertainty = kept * noise + (1 - kept) ** 2 / precision.sum()
    return np.exp(np.maximum(typical + kept * (logs - typical) + uncertainty / 2, logs))
