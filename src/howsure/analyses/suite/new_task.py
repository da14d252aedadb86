"""The difference between two models on a new task like those of a suite."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from howsure.analyses.suite.arrangement import SuiteRuns
from howsure.core.errors import InputError, counted
from howsure.core.interval import Interval
from howsure.core.types import POSITIVE, Bounds, Floats, Integers, Label
from howsure.frequentist.estimate import Estimate, mean_variance
from howsure.inference.engines import sample
from howsure.models.closed_forms.posterior import Draws
from howsure.inference.recipe import Recipe
from howsure.results.difference import describe_difference
from howsure.results.digits import chance
from howsure.results.display import with_interval
from howsure.results.document import Block
from howsure.results.fit import Fit, Solution
from howsure.comparisons.quantity import Quantity, by_method
from howsure.results.result import Result
from howsure.models.symptoms import REPLICATES, Symptom, two_modes

FEWEST_TASKS = 3
# The rate of the Gamma(2, rate) prior on the degrees of freedom past 1.
TAIL_RATE = 0.1
CENTRE_SD = 10.0
# Log-precisions, in their own sds, of the normals that make up a Student-t.
NODES = np.linspace(-11, 4, 21)
# In a prediction, the fitted Student-t counts as this many tasks beside those that were seen.
SHAPE_WEIGHT = 25


@dataclass(frozen=True)
class NewTask(Fit):
    """Each task's mean difference and its standard error.

    `centre` and `scale` are the location and size of the priors, and `reach` is the largest
    difference that there can be.
    """

    analysis: ClassVar[str] = "compare"
    outcome: ClassVar[str] = "task_difference"

    tasks: tuple[Label, ...]
    differences: Floats
    errors: Floats
    centre: float
    scale: float
    reach: float
    tail_rate: float = TAIL_RATE

    @classmethod
    def of(cls, data: SuiteRuns, a: int, b: int, bounds: Bounds, resolution: float) -> Self:
        """Reduce the runs of the models at positions a and b."""
        if len(data.tasks) < FEWEST_TASKS:
            raise InputError(
                f"{counted(len(data.tasks), 'task')} cannot show how much tasks vary. "
                f"over='new_task' needs at least {FEWEST_TASKS}."
            )
        one, other = data.runs[a], data.runs[b]
        differences = one.means(one.values) - other.means(other.values)
        if data.paired:
            variances, df = one.errors(one.values - other.values) ** 2, one.df
        else:
            variances = one.errors(one.values) ** 2 + other.errors(other.values) ** 2
            df = one.df + other.df
        # A few runs can agree by luck, so each task borrows a degree of freedom from the rest.
        variances = (df * variances + np.median(variances)) / (df + 1)
        errors = np.sqrt(mean_variance(variances * one.sizes, one.sizes, resolution))
        scale = float(np.hypot(differences.std(ddof=1), np.median(errors)))
        centre = float(np.median(differences))
        return cls(data.tasks, differences, errors, centre, scale, bounds[1] - bounds[0])

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        found, bounds = sample(self.recipe(), engine, rng), (-self.reach, self.reach)
        typical, spread = self.centre + self.scale * found["centre"], self.scale * found["spread"]
        new = self._new_differences(typical, spread, found["df"], rng)
        confidence = by_method(self._prediction(level).within(bounds))
        quantities = [
            Quantity(
                "difference", Draws.within(new, bounds, rng), confidence=confidence, bounds=bounds
            ),
            Quantity("typical_difference", Draws.within(typical, bounds, rng), bounds=bounds),
            Quantity("task_spread", Draws(spread), bounds=POSITIVE),
        ]
        return Solution(
            quantities, found.diagnostics, {"df": found["df"].ravel(), "centre": typical.ravel()}
        )

    def recipe(self) -> Recipe:
        data = {
            "differences": (self.differences - self.centre) / self.scale,
            "errors": self.errors / self.scale,
            "nodes": NODES,
            "prior": (CENTRE_SD, self.tail_rate),
        }
        return Recipe("task_differences.task_differences", data)

    def observed(self) -> Mapping[str, Any]:
        from howsure.core.groups import coordinate

        return {
            self.outcome: ("task", self.differences),
            "se": ("task", self.errors),
            "task": coordinate(self.tasks),
        }

    def describe(self, result: Result) -> list[Block]:
        assert result.contrast is not None
        typical = result.quantity("typical_difference")
        *blocks, verdict = describe_difference(
            result, f"in mean score on a new task like these {len(self.tasks):,}"
        )
        return [
            *blocks,
            str(verdict).replace("Verdict:", "Verdict for a new task:", 1),
            f"On a typical task the difference is {with_interval(result, typical)}, and "
            f"P({result.contrast.a} > {result.contrast.b}) is "
            f"{chance(result.probability(typical.name, above=0))}.",
            "Tasks are treated as a random sample, and nothing is adjusted for other comparisons. "
            "For these tasks only, use over='these_tasks'.",
        ]

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        centre, spread, df = self._parameters(result)[:, rows]
        return self._seen(centre, spread, df, rng)

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        return self._seen(*self._from_prior(count, rng), rng)

    def log_likelihood(self, result: Result) -> Floats:
        centre, spread, df = self._parameters(result)[..., None]
        parts = (
            _log_joint(weight, np.hypot(sd, self.errors), self.differences - centre)
            for weight, sd in zip(*_mixture(spread, df), strict=True)
        )
        return reduce(np.logaddexp, parts)

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        if len(self.tasks) < 5:
            return []
        rows = rng.integers(len(result.quantity().draws), size=REPLICATES)
        sets = np.vstack([self.differences, self.simulate(result, rows, rng)])
        low, middle, high = np.quantile(sets, [0.1, 0.5, 0.9], axis=1)
        skew = (low + high - 2 * middle) / np.maximum(high - low, 1e-300)
        split = two_modes(np.clip(sets, low[:, None], high[:, None]))
        lopsided = "The differences are lopsided across tasks. Normalise the scores, or take logs."
        kinds = "The tasks fall into two kinds. Compare on each kind apart, with where=."
        return [
            Symptom("skew across tasks", skew[0], skew[1:], lopsided, two_sided=True),
            Symptom("two kinds of task", split[0], split[1:], kinds),
        ]

    def too_small(self) -> str | None:
        count = len(self.tasks)
        return f"With only {count} tasks, a pass does not mean much." if count < 15 else None

    def other_priors(self) -> Mapping[str, Fit]:
        return {
            "a third as wide": replace(self, scale=self.scale / 3),
            "three times as wide": replace(self, scale=self.scale * 3),
            "heavier tails": replace(self, tail_rate=self.tail_rate * 3),
            "lighter tails": replace(self, tail_rate=self.tail_rate / 3),
        }

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats:
        centre, spread, df = self._from_prior(count, rng)
        return (centre + spread * rng.standard_t(df))[:, None]

    def _new_differences(
        self, centre: Floats, spread: Floats, df: Floats, rng: np.random.Generator
    ) -> Floats:
        """A new task's difference comes from the Student-t, or is that of a task that was seen.

        A Student-t alone would give next to no weight to a minority of tasks that go the other way.
        """
        picks = rng.integers(len(self.tasks) + SHAPE_WEIGHT, size=df.shape)
        seen, error = (one.take(picks, mode="clip") for one in (self.differences, self.errors))
        weights, sds = _mixture(spread, df)
        fits = _log_joint(weights, np.hypot(sds, error), seen - centre)
        chosen = (fits + rng.gumbel(size=fits.shape)).argmax(axis=0)
        sd = np.take_along_axis(sds, chosen[None], axis=0)[0]
        kept = (sd / np.hypot(sd, error)) ** 2
        known = rng.normal(centre + kept * (seen - centre), error * np.sqrt(kept))
        return np.where(picks < len(self.tasks), known, centre + spread * rng.standard_t(df))

    def _prediction(self, level: float) -> Interval:
        """The prediction interval of a random-effects meta-analysis, with equal weights.

        It assumes normal differences, so it is extended to hold the middle of those that were seen.
        """
        count, total = len(self.tasks), self.differences.var(ddof=1)
        mean, noise = self.differences.mean(), np.mean(self.errors**2)
        # Noise can hide a spread of about this size, so less than that is never assumed.
        between = max(total - noise, noise * np.sqrt(2 / (count - 1)))
        se = np.sqrt(between + (between + noise) / count)
        normal = Estimate(mean, se, count - 1).interval(level, "prediction")
        # Without its noise, each difference would lie about this far from the mean.
        seen = mean + (self.differences - mean) * np.sqrt(between / (between + self.errors**2))
        lower, upper = np.quantile(seen, [(1 - level) / 2, (1 + level) / 2])
        return replace(normal, lower=min(normal.lower, lower), upper=max(normal.upper, upper))

    def _parameters(self, result: Result) -> Floats:
        return np.array([result.latent["centre"], result.draws("task_spread"), result.latent["df"]])

    def _from_prior(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        return (
            rng.normal(self.centre, CENTRE_SD * self.scale, count),
            self.scale * np.abs(rng.standard_cauchy(count)),
            1 + rng.gamma(2, 1 / self.tail_rate, count),
        )

    def _seen(self, centre: Floats, spread: Floats, df: Floats, rng: np.random.Generator) -> Floats:
        truths = rng.standard_t(df, (len(self.tasks), len(df))) * spread + centre
        return rng.normal(truths.T, self.errors)


def _mixture(spread: Floats, df: Floats) -> tuple[Floats, Floats]:
    """The weights and sds of the normals that make up each Student-t, on a new first axis."""
    logs = np.multiply.outer(NODES, np.sqrt(2 / df))
    return special.softmax(df / 2 * (logs - np.exp(logs)), axis=0), spread * np.exp(-logs / 2)


def _log_joint(weight: Floats, sd: Floats, miss: Floats) -> Floats:
    """The log of a normal's weight times its density."""
    return np.log(weight + 1e-300) - np.log(sd * np.sqrt(2 * np.pi)) - (miss / sd) ** 2 / 2
