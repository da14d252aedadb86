"""Means under an informative prior, from their posterior under a flat one.

    means ~ Normal(prior)
    estimates ~ Student's t(df, means, scale matrix)

Under a flat prior the posterior is the likelihood, and the multivariate t is fitted to its draws.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from howsure.core.types import Bounds, Floats, Label
from howsure.models.base import Model, NamedDraws, add_dim
from howsure.models.closed_forms.grids import grid_draws, zoomed
from howsure.models.closed_forms.posterior import DRAWS
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict

# So many draws are enough to fit the t.
_FITTED_DRAWS = 4000
# What the prior leaves open has this many of its estimate's scales as its sd.
_VAGUE = 300.0
_CELLS = 200


def normal_like(draws: Floats) -> tuple[Floats, Floats]:
    """The centre and covariance of the normal with the same 95% intervals, for any tails."""
    some = draws[:: max(len(draws) // _FITTED_DRAWS, 1)]
    ordered = np.sort(some.T)
    places = np.rint(np.array([0.005, 0.025, 0.5, 0.975, 0.995]) * (len(some) - 1)).astype(int)
    far_low, low, medians, high, far_high = ordered[:, places].T
    sds = (high - low) / (2 * 1.96)
    standardised = (some.clip(far_low, far_high) - medians) / sds
    return medians, np.atleast_2d(np.corrcoef(standardised.T)) * np.outer(sds, sds)


@dataclass(frozen=True, eq=False)
class InformedMeans(Model):
    """The prior is that `weights @ means` are independent normals about `targets`, with sd 1."""

    kind: ClassVar = "estimates"

    name: str
    labels: tuple[Label, ...]
    estimates: Floats
    scale: Floats
    df: float
    weights: Floats
    targets: Floats
    bounds: Bounds
    draws: int = DRAWS

    @classmethod
    def of(
        cls,
        name: str,
        labels: tuple[Label, ...],
        draws: Floats,
        prior: tuple[Floats, Floats],
        bounds: Bounds,
    ) -> Self:
        """From draws under a flat prior, and the weights and targets."""
        estimates, covariance = normal_like(draws)
        outer, inner = np.quantile(draws, [0.975, 0.75], axis=0) - np.quantile(
            draws, [0.025, 0.25], axis=0
        )
        dfs = np.geomspace(200, 1, 50)
        ratios = special.stdtrit(dfs, 0.975) / special.stdtrit(dfs, 0.75)
        df = float(np.interp(np.median(outer / inner), ratios, dfs))
        scale = covariance * (1.96 / special.stdtrit(df, 0.975)) ** 2
        scale += np.diag(1e-12 * scale.diagonal())
        return cls(name, labels, estimates, scale, df, *prior, bounds)

    def define(self, pm: Any) -> None:
        dims, (weights, targets) = add_dim(pm, "config", self.labels), self._proper
        covariance = np.linalg.inv(weights.T @ weights)
        centre = covariance @ weights.T @ targets
        means = pm.MvNormal(f"unbounded_{self.name}", centre, cov=covariance, dims=dims)
        given = {"nu": self.df, "mu": means, "scale": self.scale, "observed": self.estimates}
        pm.MvStudentT(f"{self.name}_estimate", **given, dims=dims)
        pm.Deterministic(self.name, pm.math.clip(means, *self.bounds), dims=dims)

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        """The t is a normal given its precision, which comes from a grid."""
        (weights, targets), root = self._proper, np.linalg.cholesky(self.scale)
        # In these coordinates the errors and the prior's terms are all independent.
        left, sizes, right = np.linalg.svd(weights @ root, full_matrices=False)
        distances = left.T @ (targets - weights @ self.estimates)

        def log_density(logs: Floats) -> Floats:
            variances = 1 + sizes**2 * np.exp(-logs)[:, None]
            deviance = (np.log(variances) + distances**2 / variances).sum(axis=1)
            return (self.df * (logs - np.exp(logs)) - deviance) / 2

        logs, density = zoomed(log_density, np.linspace(-40, 5, _CELLS))
        precision = np.exp(grid_draws(logs, density, self.draws, rng))[:, None] + sizes**2
        errors = rng.normal(sizes * distances / precision, precision**-0.5)
        return {self.name: (self.estimates + errors @ right @ root.T).clip(*self.bounds)}

    def other_priors(self) -> Mapping[str, "InformedMeans"]:
        return {
            f"a prior {name} as wide": replace(
                self, weights=self.weights / k, targets=self.targets / k
            )
            for name, k in (("half", 0.5), ("three times", 3))
        }

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        """How far the estimates lie from the prior, in the sds of both."""
        shape, root = (REPLICATES, len(self.estimates)), np.linalg.cholesky(self.scale)
        errors = rng.standard_normal(shape) @ root.T
        errors *= np.sqrt(self.df / rng.chisquare(self.df, (REPLICATES, 1)))
        simulated = errors @ self.weights.T + rng.standard_normal((REPLICATES, len(self.targets)))
        gaps = np.vstack([self.weights @ self.estimates - self.targets, simulated])
        variances = 1 + ((self.weights @ root) ** 2).sum(axis=1)
        distance = np.sqrt((gaps**2 / variances).mean(axis=1))
        return [replace(prior_conflict(distance[0], distance[1:]), two_sided=False)]

    @cached_property
    def _proper(self) -> tuple[Floats, Floats]:
        """The weights and targets, with a vague term for each mean."""
        gap = np.abs(np.linalg.lstsq(self.weights, self.targets - self.weights @ self.estimates)[0])
        vague = 1 / (_VAGUE * (np.sqrt(self.scale.diagonal()) + gap))
        return np.vstack([self.weights, np.diag(vague)]), np.r_[
            self.targets, vague * self.estimates
        ]
