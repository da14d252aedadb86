"""The two models of an accuracy: independent items, and clusters of related ones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import scipy

from howsure.analyses.accuracy.correlation import beta_shapes, draw_parameters
from howsure.models.beta_priors import BetaPrior, other_beta_priors, prior_text
from howsure.core.groups import Clusters
from howsure.core.interval import Interval
from howsure.core.types import UNIT, Floats, Integers
from howsure.frequentist.clustered import clustered_wilson, jackknife
from howsure.frequentist.proportions import PROPORTION_METHODS, wilson_for_size
from howsure.inference.diagnostics import CHAINS, DRAWS, EXACT, INDEPENDENT_DRAWS
from howsure.inference.engines import sample, wants_exact
from howsure.models.closed_forms.posterior import Draws, Exact, Posterior, seed_from
from howsure.inference.recipe import Recipe, Sample
from howsure.results.display import digits_for, interval_table, statement
from howsure.results.document import Block
from howsure.results.fit import Fit, Solution
from howsure.comparisons.quantity import Quantity, by_method
from howsure.results.result import Result
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict


@dataclass(frozen=True, kw_only=True)
class _Accuracy(Fit):
    analysis: ClassVar[str] = "accuracy"
    outcome: ClassVar[str] = "correct"

    prior: BetaPrior

    def other_priors(self) -> Mapping[str, Fit]:
        return {
            name: replace(self, prior=other)
            for name, other in other_beta_priors(self.prior).items()
        }

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.beta(*self.prior, (count, 1))


@dataclass(frozen=True)
class CountedAccuracy(_Accuracy):
    """`correct` of `n` independent items. From a published score, neither need be whole."""

    correct: float
    n: float

    @property
    def whole(self) -> bool:
        """Whether these are true counts."""
        return float(self.correct).is_integer() and float(self.n).is_integer()

    def wilson(self, level: float) -> Interval:
        """The confidence interval that needs no whole counts."""
        return wilson_for_size(self.correct / self.n, self.n, level, "wilson")

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        posterior: Posterior
        if wants_exact(engine):
            shapes = self.prior[0] + self.correct, self.prior[1] + self.n - self.correct
            posterior, diagnostics = Exact("beta", shapes, seed_from(rng)), EXACT
        else:
            found = sample(self.recipe(), engine, rng)
            posterior, diagnostics = Draws(found["accuracy"]), found.diagnostics
        if self.whole:
            counts = int(self.correct), int(self.n)
            intervals = [method(*counts, level=level) for method in PROPORTION_METHODS.values()]
        else:
            intervals = [self.wilson(level)]
        confidence = by_method(*intervals)
        quantity = Quantity("accuracy", posterior, confidence=confidence, bounds=UNIT, percent=True)
        return Solution([quantity], diagnostics)

    def recipe(self) -> Recipe:
        data = {"correct": float(self.correct), "n": float(self.n), "prior": self.prior}
        return Recipe("binomial.beta_binomial", data, {"whole": self.whole})

    def observed(self) -> Mapping[str, Any]:
        return {"correct": ("sample", [self.correct]), "n": ("sample", [self.n])}

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        return rng.binomial(round(self.n), result.quantity().draws[rows]).astype(float)

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.binomial(round(self.n), self.prior_draws(count, rng)).astype(float)

    def log_likelihood(self, result: Result) -> Floats:
        return scipy.stats.binom.logpmf(round(self.correct), round(self.n), result.quantity().draws)

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        if max(self.prior) <= 1:
            return []
        return [prior_conflict(self.correct, self.simulate_prior(REPLICATES, rng)[:, 0])]

    def too_small(self) -> str:
        return "A count cannot show whether items are independent. If not, use cluster=."

    def describe(self, result: Result) -> list[Block]:
        extent = f"{self.correct:,.0f} of {self.n:,.0f}" if self.whole else f"n = {self.n:,.0f}"
        return _describe(result, f" ({extent})", self.prior)


@dataclass(frozen=True)
class ClusteredAccuracy(_Accuracy):
    """Outcomes that are related within clusters. `extent` describes them in words."""

    clusters: Clusters
    extent: str

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        recipe = self.recipe()
        found = self._by_grid(recipe, rng) if wants_exact(engine) else sample(recipe, engine, rng)
        confidence = by_method(clustered_wilson(self.clusters, level))
        score = Draws(found["accuracy"])
        quantities = [
            Quantity("accuracy", score, confidence=confidence, bounds=UNIT, percent=True),
            Quantity("correlation", Draws(found["correlation"]), bounds=UNIT),
        ]
        return Solution(quantities, found.diagnostics, {"typical": found["typical"].ravel()})

    def recipe(self) -> Recipe:
        weights, sizes = self.clusters.weights, self.clusters.independent_sizes()
        pairs = np.column_stack([(self.clusters.means * sizes).round(9), sizes])
        distinct, codes = np.unique(pairs, axis=0, return_inverse=True)
        # The clusters that make up the score must be the ones that set its uncertainty.
        influence = np.bincount(codes, np.minimum(weights / (weights @ weights), 1))
        score, if_identical = self.clusters.mean, weights @ weights
        seen = jackknife(self.clusters).se ** 2 / (score * (1 - score) or 1)
        data = {
            "correct": distinct[:, 0],
            "n": distinct[:, 1],
            "influence": influence,
            "summary": [score, if_identical, (weights**2 / sizes).sum(), min(seen, if_identical)],
            "prior": self.prior,
        }
        return Recipe("binomial.clustered_binomial", data)

    def _by_grid(self, recipe: Recipe, rng: np.random.Generator) -> Sample:
        data = recipe.arrays
        score, if_identical, if_independent, seen = data["summary"]
        typical, correlation = draw_parameters(
            data["correct"], data["n"], data["influence"], DRAWS, rng
        )
        worth = 1 / np.maximum(
            correlation * if_identical + (1 - correlation) * if_independent, seen
        )
        accuracy = rng.beta(self.prior[0] + score * worth, self.prior[1] + (1 - score) * worth)
        draws = {"accuracy": accuracy, "typical": typical, "correlation": correlation}
        return Sample({name: v.reshape(CHAINS, -1) for name, v in draws.items()}, INDEPENDENT_DRAWS)

    def observed(self) -> Mapping[str, Any]:
        sizes = self.clusters.sizes
        return {"correct": ("cluster", self.clusters.means * sizes), "n": ("cluster", sizes)}

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        return self._new_clusters(
            result.latent["typical"][rows], result.draws("correlation")[rows], rng
        )

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        return self._new_clusters(rng.beta(*self.prior, count), rng.beta(0.5, 0.5, count), rng)

    def log_likelihood(self, result: Result) -> Floats:
        sizes = self.clusters.independent_sizes()
        shapes = beta_shapes(
            result.latent["typical"][:, None], result.draws("correlation")[:, None]
        )
        return scipy.stats.betabinom.logpmf((self.clusters.means * sizes).round(), sizes, *shapes)

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        sizes, count = self.clusters.sizes, len(result.quantity().draws)
        rows = rng.integers(count, size=int(np.clip(10**7 // len(sizes), 200, REPLICATES)))
        means = np.vstack([self.clusters.means, self.simulate(result, rows, rng) / sizes])
        spread, extreme = means.std(axis=1), ((means == 0) | (means == 1)).mean(axis=1)
        advice = "Compare with the confidence interval, which assumes no shape for them."
        return [
            Symptom(name, values[0], values[1:], f"{finding} {advice}", two_sided=True)
            for name, values, finding in [
                ("overdispersion", spread, "The clusters' scores spread unlike the model's."),
                ("all-or-nothing clusters", extreme, "The clusters' scores do not follow a Beta."),
            ]
        ]

    def too_small(self) -> str | None:
        count = len(self.clusters.sizes)
        return f"With only {count} clusters, a pass does not mean much." if count < 15 else None

    def _new_clusters(
        self, typical: Floats, correlation: Floats, rng: np.random.Generator
    ) -> Floats:
        sizes = self.clusters.independent_sizes()
        shapes = beta_shapes(typical[:, None], correlation[:, None])
        rates = rng.beta(*shapes, (len(typical), len(sizes)))
        return rng.binomial(sizes.round().astype(int), rates) * self.clusters.sizes / sizes

    def describe(self, result: Result) -> list[Block]:
        unit = "clusters" if "clusters" in self.extent else "items"
        return [
            *_describe(result, "", self.prior),
            f"From {self.extent}. The {unit} are treated as a random sample.",
        ]


def _describe(result: Result, extent: str, prior: BetaPrior) -> list[Block]:
    quantity = result.quantity()
    score = digits_for(result, quantity)(result.confidence().estimate)
    return [
        interval_table(result, quantity, f"accuracy {score}{extent}"),
        statement(result, quantity, f"these data and {prior_text(prior)}", "accuracy"),
    ]
