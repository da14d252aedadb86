"""A complete table with normal noise, whose means and effects integrate out.

The table splits into orthogonal strata (Nelder 1965). In each, the configs' covariance is diagonal
but for one shared variance, so the density's cost does not grow with the number of runs.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from howsure.core.groups import first_rows
from howsure.core.types import Floats
from howsure.frequentist.seeds.study import OWN_TERMS, Study
from howsure.models.seeds.noise import log_odds_density
from howsure.models.seeds.priors import SeedPriors

# A stratum is named by the axes along which it varies. The first holds the configs' means.
type Axes = tuple[str, ...]
_STRATA: tuple[Axes, ...] = ((), ("seed",), ("fold",), ("seed", "fold"))
# The axes of a table shaped (..., seed, fold, config).
_AXES = {"seed": -3, "fold": -2}
# A bound that is this many sds away cuts off nothing.
_OUT_OF_REACH = 7.0


@dataclass(frozen=True, eq=False)
class CompleteTable:
    """A point has the log of each sd over its rough value, and then the means' common error."""

    study: Study
    priors: SeedPriors

    @property
    def size(self) -> int:
        """The length of a point."""
        return sum(len(self.priors.rough[name]) for name in self._sampled) + 1

    def log_density(self, points: Floats) -> Floats:
        """The posterior, up to a constant."""
        priors, logs = self.priors, self._log_sds(points)
        sds = {name: np.exp(log) for name, log in logs.items()}
        density = sum(prior.log_density(sds[name]) for name, prior in priors.sds.items())
        if priors.is_pooled:
            given = (sds[name].T for name in ("noise", "typical", "odds"))
            density += priors.noise.log_density(*given).sum(axis=0)
            density += log_odds_density(sds["odds"][:, 0])
        if priors.earlier:
            density += priors.log_earlier(sds["typical"] ** 2 + sds.get("seed", 0) ** 2)[:, 0]

        variances = self._variances(sds)
        for axes, (df, squares, distances) in self._statistics.items():
            own, shared = self._covariance(variances, axes)
            precision = 1 / own
            gain = 1 + shared * _total(precision)
            # By Lagrange's identity the quadratic form has no difference, which would lose digits.
            between = shared * _total(precision @ distances * precision) / 2
            quadratic = (precision @ squares + between) / gain
            density -= (df * (_total(np.log(own)) + np.log(gain)) + quadratic) / 2

        centre, se = self._means_given(variances, points)
        beyond = _tail((priors.lowest - centre) / se) + _tail((centre - priors.highest) / se)
        return density + _total(np.log(1 - beyond)) - points[:, -1] ** 2 / 2

    def means_and_sds(
        self, points: Floats, rng: np.random.Generator
    ) -> tuple[Floats, dict[str, Floats]]:
        """Draws of the means, and the sds that these points stand for."""
        sds = {name: np.exp(log) for name, log in self._log_sds(points).items()}
        centre, se = self._means_given(self._variances(sds), points)
        lower, upper = (self.priors.lowest - centre) / se, (self.priors.highest - centre) / se
        z = rng.standard_normal(se.shape)
        outside = (z < lower) | (z > upper)
        shares = rng.uniform(special.ndtr(lower[outside]), special.ndtr(upper[outside]))
        z[outside] = special.ndtri(shares).clip(lower[outside], upper[outside])
        return centre + se * z, sds

    def effects(
        self, means: Floats, variances: Mapping[str, Floats], rng: np.random.Generator
    ) -> dict[str, Floats]:
        """Draws of each term's effects, as (draw, level).

        By Matheron's rule, they are draws from the prior plus the regression of each on what those
        draws leave of the scores.
        """
        runs, effects = self.study.runs, {}
        left = runs.scores - means[:, None, None]
        for term, variance in variances.items():
            shape = np.array(left.shape)
            shape[list(self._constant_along(term))] = 1
            effects[term] = np.sqrt(variance)[:, None, None] * rng.standard_normal(shape)
            left = left - effects[term]

        solved = np.zeros(left.shape)
        for axes in _STRATA:
            own, shared = self._covariance(variances, axes)
            precision = 1 / own[:, None, None]
            weighted = _projected(left, axes) * precision
            kept = (shared / (1 + shared * _total(1 / own)))[:, None, None, None]
            solved += weighted - precision * kept * weighted.sum(axis=-1, keepdims=True)

        found = {}
        for term in self.study.terms[:-1]:
            totals = solved.sum(axis=self._constant_along(term), keepdims=True)
            table = np.broadcast_to(
                effects[term] + variances[term][:, None, None] * totals, left.shape
            )
            rows = first_rows(runs.codes(term))
            cells = runs.seed.places[rows], runs.fold.places[rows], runs.config.codes[rows]
            found[term] = table[:, *cells]
        return found

    @property
    def _sampled(self) -> list[str]:
        return [*self.priors.sds, *["noise", "odds"] * self.priors.is_pooled]

    def _log_sds(self, points: Floats) -> dict[str, Floats]:
        rough, logs, start = self.priors.rough, {}, 0
        # NumPy is several times faster along the long axis.
        points = np.asfortranarray(points)
        for name in self._sampled:
            logs[name] = np.log(rough[name]) + points[:, start : start + len(rough[name])]
            start += len(rough[name])
        return {"noise": logs["typical"]} | logs

    def _variances(self, sds: Mapping[str, Floats]) -> dict[str, Floats]:
        variances = {term: sds[term] ** 2 for term in self.study.terms}
        variances["noise"] += self.priors.added["noise"]
        return variances

    def _constant_along(self, term: str) -> tuple[int, ...]:
        """The axes of the table along which a term's effect does not change."""
        if term == "noise":
            return ()
        axes = tuple(axis for name, axis in _AXES.items() if name not in term.split("_"))
        return axes if term in OWN_TERMS else (*axes, -1)

    def _covariance(self, variances: Mapping[str, Floats], axes: Axes) -> tuple[Floats, Any]:
        """A stratum's own variances, as (draw, config), and its shared one, as (draw,)."""
        shape = self.study.runs.scores.shape
        own, shared = variances["noise"], np.zeros(len(variances["noise"]))
        for term in self.study.terms[:-1]:
            constant = self._constant_along(term)
            if not any(_AXES[name] in constant for name in axes):
                repeats = np.prod([shape[axis] for axis in constant if axis != -1])
                if term in OWN_TERMS:
                    own = own + repeats * variances[term]
                else:
                    shared = shared + repeats * variances[term][:, 0]
        return own, shared

    def _means_given(
        self, variances: Mapping[str, Floats], points: Floats
    ) -> tuple[Floats, Floats]:
        """Given their common error the means are independent normals, but for their bounds."""
        runs = self.study.runs
        own, shared = self._covariance(variances, ())
        count = runs.seed.size * runs.fold.size
        common = np.sqrt(shared / count) * points[:, -1]
        return (runs.means[:, None] + common).T, np.sqrt(own / count)

    @cached_property
    def _statistics(self) -> dict[Axes, tuple[int, Floats, Floats]]:
        """Each stratum's degrees of freedom, sums of squares, and squared distances of configs."""
        runs, found = self.study.runs, {}
        for axes in _STRATA[1:]:
            if df := int(np.prod([runs.scores.shape[_AXES[name]] - 1 for name in axes])):
                columns = _projected(runs.scores - runs.means, axes).reshape(-1, len(runs.means)).T
                distances = np.array([((columns - one) ** 2).sum(axis=1) for one in columns])
                found[axes] = df, (columns**2).sum(axis=1), distances
        return found


def _projected(table: Floats, axes: Axes) -> Floats:
    """The part of a table that lies in one stratum."""
    part = table
    for name, axis in _AXES.items():
        average = part.mean(axis=axis, keepdims=True)
        part = part - average if name in axes else average
    return np.broadcast_to(part, table.shape)


def _total(values: Floats) -> Floats:
    return values.sum(axis=1)


def _tail(z: Floats) -> Floats:
    """The standard normal's distribution function, computed only where it is not nil."""
    near, shares = z > -_OUT_OF_REACH, np.zeros_like(z)
    shares[near] = special.ndtr(z[near])
    return shares
