"""The models of a difference between two systems."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import scipy

from howsure.analyses.accuracy.fits import CountedAccuracy
from howsure.models.beta_priors import other_beta_priors
from howsure.analyses.mean.fits import EstimatedMean
from howsure.analyses.normal_means import NormalMeans
from howsure.core.errors import InputError
from howsure.core.interval import Interval
from howsure.core.types import Floats, Integers
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.proportions import bonett_price, difference_of_intervals, newcombe
from howsure.inference.diagnostics import Diagnostics
from howsure.inference.engines import sample, wants_exact
from howsure.models.closed_forms.posterior import Draws, Posterior
from howsure.models.closed_forms.quadrature import difference, share_difference
from howsure.inference.recipe import Recipe
from howsure.results.difference import describe_difference
from howsure.results.document import Block
from howsure.results.fit import Fit, Solution
from howsure.comparisons.quantity import Quantity, by_method
from howsure.results.result import Result
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict

# Only a right, only b, both, neither. The weight on disagreement keeps small samples honest.
PAIRED_PRIOR = (1.0, 1.0, 0.5, 0.5)


@dataclass(frozen=True)
class Comparison(Fit):
    """What the models share. `basis` says whether the systems were paired, and on what."""

    analysis: ClassVar[str] = "compare"

    basis: str

    def describe(self, result: Result) -> list[Block]:
        return describe_difference(result, self.basis)


@dataclass(frozen=True)
class PairedOutcomes(Comparison):
    """Counts of shared items that only a, only b, both and neither got right."""

    outcome: ClassVar[str] = "counts"

    counts: tuple[int, int, int, int]
    prior: tuple[float, ...]

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        interval = bonett_price(*self.counts[:2], sum(self.counts), level=level)
        if not wants_exact(engine):
            return _sampled(self.recipe(), interval, engine, rng)
        only_a, only_b, both, neither = np.add(self.counts, self.prior)
        return Solution(
            [_difference(share_difference(only_a, only_b, both + neither, rng), interval)]
        )

    def recipe(self) -> Recipe:
        data = {"counts": np.array(self.counts, dtype=float), "prior": self.prior}
        return Recipe("binomial.paired_outcomes", data)

    def observed(self) -> Mapping[str, Any]:
        cells = ["only a", "only b", "both", "neither"]
        return {"counts": ("right", list(self.counts)), "right": cells}

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        shares = rng.dirichlet(np.add(self.counts, self.prior), len(rows))
        return rng.multinomial(sum(self.counts), shares).astype(float)

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.multinomial(sum(self.counts), rng.dirichlet(self.prior, count)).astype(float)

    def log_likelihood(self, result: Result) -> Floats:
        """Of each of the four counts, as a binomial."""
        shares = result.generator().dirichlet(np.add(self.counts, self.prior), len(result.draws()))
        return scipy.stats.binom.logpmf(self.counts, sum(self.counts), shares)

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        if max(self.prior) <= 1:
            return []
        counts = self.simulate_prior(REPLICATES, rng)
        return [prior_conflict(self.counts[0] - self.counts[1], counts[:, 0] - counts[:, 1])]

    def too_small(self) -> str:
        return "Counts cannot show whether items are independent. If not, use cluster=."

    def other_priors(self) -> Mapping[str, Fit]:
        others = {"the default": PAIRED_PRIOR, "Jeffreys": (0.5,) * 4, "uniform": (1.0,) * 4}
        others["more disagreement"] = (2.0, 2.0, 1.0, 1.0)
        return {
            name: replace(self, prior=other)
            for name, other in others.items()
            if other != self.prior
        }

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.dirichlet(self.prior, count) @ np.array([[1.0], [-1], [0], [0]])


@dataclass(frozen=True)
class _OfSamples(Comparison):
    """A comparison that is checked by checking each of its samples with that sample's own Fit."""

    @property
    @abstractmethod
    def samples(self) -> Mapping[str, Fit]:
        """Each sample's Fit, by a name for it."""

    def observed(self) -> Mapping[str, Any]:
        parts = {name: fit.observed()[fit.outcome][1] for name, fit in self.samples.items()}
        names = np.repeat(list(parts), [len(values) for values in parts.values()])
        return {self.outcome: ("row", np.concatenate([*parts.values()])), "system": ("row", names)}

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        return np.hstack([one.fit.simulate(one, rows, rng) for one in self._solved(result)])

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        return np.hstack([fit.simulate_prior(count, rng) for fit in self.samples.values()])

    def log_likelihood(self, result: Result) -> Floats:
        return np.hstack([one.fit.log_likelihood(one) for one in self._solved(result)])[
            : len(result.draws())
        ]

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        return [
            replace(found, name=f"{found.name}, in {name}", finding=f"In {name}: {found.finding}")
            for name, one in zip(self.samples, self._solved(result), strict=True)
            for found in one.fit.symptoms(one, rng)
        ]

    def too_small(self) -> str | None:
        return next(filter(None, (fit.too_small() for fit in self.samples.values())), None)

    def _solved(self, result: Result) -> list[Result]:
        rng = result.generator()
        return [Result.of(fit, result.level, "auto", rng) for fit in self.samples.values()]


@dataclass(frozen=True)
class IndependentOutcomes(_OfSamples):
    """Two accuracies on different items."""

    outcome: ClassVar[str] = "correct"

    a: CountedAccuracy
    b: CountedAccuracy

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        a, b = self.a, self.b
        (first,), (second,) = (side.solve(level, "exact", rng).quantities for side in (a, b))
        if a.whole and b.whole:
            interval = newcombe(int(a.correct), int(a.n), int(b.correct), int(b.n), level=level)
        else:
            interval = difference_of_intervals(*(s.wilson(level) for s in (a, b)))
        if not wants_exact(engine):
            return _sampled(self.recipe(), interval, engine, rng)
        return Solution([_difference(difference(first.posterior, second.posterior, rng), interval)])

    def recipe(self) -> Recipe:
        sides = self.a, self.b
        data = {
            name: np.array([getattr(s, name) for s in sides], float)
            for name in ("correct", "n", "prior")
        }
        return Recipe(
            "binomial.independent_outcomes", data, {"whole": self.a.whole and self.b.whole}
        )

    @property
    def samples(self) -> Mapping[str, Fit]:
        return {"a": self.a, "b": self.b}

    def other_priors(self) -> Mapping[str, Fit]:
        first, second = (other_beta_priors(side.prior) for side in (self.a, self.b))
        return {
            name: replace(
                self,
                a=replace(self.a, prior=first.get(name, self.a.prior)),
                b=replace(self.b, prior=second.get(name, self.b.prior)),
            )
            for name in first | second
        }

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats:
        return self.a.prior_draws(count, rng) - self.b.prior_draws(count, rng)


@dataclass(frozen=True)
class MeanDifference(_OfSamples):
    """Graded or clustered scores. `method` names the interval; `items` counts each sample.

    `means` has the Fit of the paired differences, or of each independent sample.
    """

    outcome: ClassVar[str] = "value"

    model: NormalMeans
    method: str
    percent: bool
    items: tuple[int, ...]
    means: tuple[EstimatedMean, ...]

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        posterior, diagnostics = self.model.posterior(engine, rng)
        bounds = self.model.bounds
        interval = self.estimate().interval(level, self.method, test=True).within(bounds)
        return Solution([_difference(posterior, interval, bounds[1], self.percent)], diagnostics)

    def estimate(self) -> Estimate:
        return self.model.estimate

    def recipe(self) -> Recipe:
        return self.model.recipe()

    @property
    def samples(self) -> Mapping[str, Fit]:
        return dict(zip(["a - b"] if len(self.means) == 1 else "ab", self.means, strict=True))

    def other_priors(self) -> Mapping[str, Fit]:
        others = self._summary.other_priors().items()
        return {name: replace(self, model=other.model) for name, other in others}

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats | None:
        return self._summary.prior_draws(count, rng)

    @property
    def _summary(self) -> EstimatedMean:
        return EstimatedMean(self.model, self.method, self.basis)


@dataclass(frozen=True)
class IndependentResults(Comparison):
    """The main quantities of any two Results, with the diagnostics of the weaker fit."""

    a: Quantity
    b: Quantity
    interval: Interval | None
    diagnostics: Diagnostics

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        if not wants_exact(engine):
            raise InputError(f"These Results are already fitted. Give engine={engine!r} to each.")
        a, b = self.a, self.b
        reach = max(a.bounds[1] - b.bounds[0], b.bounds[1] - a.bounds[0])
        interval = self.interval and self.interval.within((-reach, reach))
        posterior = difference(a.posterior, b.posterior, rng)
        return Solution([_difference(posterior, interval, reach, a.percent)], self.diagnostics)


def _difference(
    posterior: Posterior, interval: Interval | None, reach: float = 1.0, percent: bool = True
) -> Quantity:
    return Quantity(
        "difference",
        posterior,
        confidence=by_method(interval) if interval else {},
        no_confidence="both results need one of their own, at this level",
        bounds=(-reach, reach),
        percent=percent,
    )


def _sampled(recipe: Recipe, interval: Interval, engine: str, rng: np.random.Generator) -> Solution:
    found = sample(recipe, engine, rng)
    return Solution([_difference(Draws(found["difference"]), interval)], found.diagnostics)
