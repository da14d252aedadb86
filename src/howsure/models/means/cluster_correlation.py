"""How alike the answers within a cluster are: the Beta-binomial model, integrated on a grid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from howsure.core.groups import Clusters
from howsure.core.types import Floats
from howsure.models.base import Model, NamedDraws, Observed
from howsure.models.closed_forms.grids import zoomed
from howsure.models.closed_forms.posterior import DRAWS
from howsure.models.means.shape import FEWEST_TO_CHECK
from howsure.models.symptoms import Symptom, replicates_of, too_few

# Both parameters are on the logit scale, where nothing lies further out than this.
_EDGE = 22.0


@dataclass(frozen=True, eq=False)
class ClusterCorrelation(Model):
    """correct ~ BetaBinomial(n, mean `typical`, intraclass `correlation`), for each cluster.

    `typical` is not the overall score where a cluster's size predicts how it scores.
    """

    kind: ClassVar = "rows"

    clusters: Clusters

    def define(self, pm: Any) -> None:
        observed = self.add_observed_dim(pm)
        a, b = _beta_shapes(pm.Beta("typical", 1, 1), pm.Beta("correlation", 0.5, 0.5))
        data = {"observed": observed.values, "dims": observed.dim}
        pm.BetaBinomial(observed.name, n=self._sizes, alpha=a, beta=b, **data)

    def observed(self) -> Observed:
        correct = (self.clusters.means * self._sizes).round().astype(np.int64)
        return Observed("correct", "cluster", correct)

    def constants(self) -> Mapping[str, Any]:
        return {"n": ("cluster", self._sizes)}

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        typical, correlation = _draw_parameters(self.observed().values, self._sizes, DRAWS, rng)
        return {"correlation": correlation, "typical": typical}

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        sizes = self._sizes
        rows = rng.integers(len(draws["typical"]), size=replicates_of(len(sizes)))
        shapes = _beta_shapes(draws["typical"][rows], draws["correlation"][rows])
        simulated = rng.binomial(sizes, rng.beta(*shapes, (len(rows), len(sizes))))
        means = np.vstack([self.observed().values, simulated]) / sizes
        spread, extreme = means.std(axis=1), ((means == 0) | (means == 1)).mean(axis=1)
        advice = "That bears on the correlation; the overall score's intervals assume no shape."
        return [
            Symptom.of(name, values, f"{finding} {advice}", two_sided=True)
            for name, values, finding in [
                ("overdispersion", spread, "The clusters' scores spread unlike the model's."),
                ("all-or-nothing clusters", extreme, "The clusters' scores do not follow a Beta."),
            ]
        ]

    def too_small(self) -> str | None:
        return too_few(len(self._sizes), "cluster", FEWEST_TO_CHECK)

    @property
    def _sizes(self) -> np.ndarray:
        return self.clusters.independent_sizes().round().astype(np.int64)


def _beta_shapes(typical: Any, correlation: Any) -> tuple[Any, Any]:
    """The Beta of the clusters' own accuracies, short of where log-gammas lose their digits."""
    concentration = (1 - correlation) / (correlation + 1e-9)
    return typical * concentration + 1e-12, (1 - typical) * concentration + 1e-12


def _draw_parameters(
    correct: Floats, n: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draws of the typical accuracy and of the correlation.

    The first is known far better where the second is small, so each row has its own span.
    """
    rights, wrongs, sizes = (_tallied(counts) for counts in (correct, n - correct, n))

    def log_density(typical: Floats, correlation: Floats) -> Floats:
        share, related = special.expit(typical), special.expit(correlation)
        a, b = _beta_shapes(share, related)
        prior = np.log(share * (1 - share)) + np.log(related * (1 - related)) / 2
        return prior + rights(a) + wrongs(b) - sizes(a[:, :1] + b[:, :1])

    def rows_at(correlation: Floats) -> tuple[Floats, Floats]:
        """Points, and their log masses."""
        typical = np.tile(np.linspace(-_EDGE, _EDGE, 16), (len(correlation), 1))
        typical, density = zoomed(lambda x: log_density(x, correlation[:, None]), typical)
        return typical, density + np.log(typical[:, 1:2] - typical[:, :1])

    def marginal(correlation: Floats) -> Floats:
        return special.logsumexp(rows_at(correlation)[1], axis=1)

    bulk = zoomed(marginal, np.linspace(-_EDGE, _EDGE, 16))[0]
    correlation = np.linspace(bulk[0], bulk[-1], 80)
    typical = rows_at(correlation)[0]
    typical = np.linspace(typical[:, 0], typical[:, -1], 48, axis=1)
    steps = typical[:, 1] - typical[:, 0]
    masses = special.softmax(log_density(typical, correlation[:, None]) + np.log(steps)[:, None])
    row, column = np.unravel_index(rng.choice(masses.size, count, p=masses.ravel()), masses.shape)
    across, down = rng.uniform(-0.5, 0.5, (2, count))
    return (
        special.expit(typical[row, column] + across * steps[row]),
        special.expit(correlation[row] + down * (correlation[1] - correlation[0])),
    )


def _tallied(counts: Floats) -> Callable[[Floats], Floats]:
    """Σ log(Γ(x + count) / Γ(x)), with each distinct count computed once."""
    distinct, weights = np.unique(counts, return_counts=True)
    return lambda x: (
        special.gammaln(x[..., None] + distinct) @ weights - weights.sum() * special.gammaln(x)
    )
