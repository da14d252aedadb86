"""A mean's Student-t posterior: from summary figures, independent values, clusters or a series."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import scipy

from howsure.frequentist.serial import Spectrum, simulate_series, without_trend
from howsure.analyses.normal_means import NormalMeans
from howsure.core.groups import Clusters
from howsure.core.types import Floats, Integers
from howsure.frequentist.estimate import Estimate
from howsure.inference.recipe import Recipe
from howsure.results.check import MOST_SIMULATED
from howsure.results.display import digits_for, interval_table, statement
from howsure.results.document import Block
from howsure.results.fit import UNSAVED, Fit, Solution, still_held
from howsure.comparisons.quantity import Quantity, by_method
from howsure.results.result import Result
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict, two_modes, worst_outlier

# With fewer values or clusters, the checks miss even gross faults.
FEWEST_TO_CHECK = 15


@dataclass(frozen=True, eq=False)
class EstimatedMean(Fit):
    """A mean with its standard error. `extent` says what it is from, and `method` names the t."""

    analysis: ClassVar[str] = "mean"
    outcome: ClassVar[str] = "value"

    model: NormalMeans
    method: str
    extent: str

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        posterior, diagnostics = self.model.posterior(engine, rng)
        bounds = self.model.bounds
        confidence = by_method(self.estimate().interval(level, self.method).within(bounds))
        quantity = Quantity("mean", posterior, confidence=confidence, bounds=bounds)
        return Solution([quantity], diagnostics)

    def describe(self, result: Result) -> list[Block]:
        prior = self.model.prior
        belief = "a flat prior" if prior is None else f"a Normal({prior[0]:g}, {prior[1]:g}) prior"
        return describe_mean(result, belief, self.extent)

    def estimate(self) -> Estimate:
        return self.model.estimate

    def recipe(self) -> Recipe:
        return self.model.recipe()

    def observed(self) -> Mapping[str, Any]:
        estimate = self.estimate()
        return {"value": ("sample", [estimate.value]), "se": ("sample", [estimate.se])}

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        return self._new_data(result.draws()[rows], rng)

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        wide = self.estimate().value, 5 * self._one_sd
        return self._new_data(self._normal(self.model.prior or wide, count, rng), rng)

    def log_likelihood(self, result: Result) -> Floats:
        estimate = self.estimate()
        return scipy.stats.t.logpdf(
            estimate.value, estimate.df, result.draws()[:, None], estimate.se
        )

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        if (means := self.prior_draws(REPLICATES, rng)) is None:
            return []
        return [prior_conflict(self.estimate().value, self._new_estimates(means[:, 0], rng))]

    def too_small(self) -> str | None:
        return "Summary figures cannot show whether the values behind them fit the model."

    def other_priors(self) -> Mapping[str, "EstimatedMean"]:
        others: dict[str, tuple[float, float] | None]
        if self.model.prior is None:
            value, sd = self.estimate().value, self._one_sd
            others = {"weak, lower": (value - sd, 3 * sd), "weak, higher": (value + sd, 3 * sd)}
        else:
            mean, sd = self.model.prior
            others = {"flat": None, "half as wide": (mean, sd / 2), "twice as wide": (mean, 2 * sd)}
        return {n: replace(self, model=replace(self.model, prior=p)) for n, p in others.items()}

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats | None:
        return self.model.prior and self._normal(self.model.prior, count, rng)[:, None]

    @property
    def _one_sd(self) -> float:
        """About the sd of one value or cluster, which is the scale of a weak prior."""
        estimate = self.estimate()
        return estimate.se * (np.sqrt(estimate.df + 1) if np.isfinite(estimate.df) else 5)

    def _normal(self, prior: tuple[float, float], count: int, rng: np.random.Generator) -> Floats:
        lower, upper = (np.array(self.model.bounds) - prior[0]) / prior[1]
        return scipy.stats.truncnorm.rvs(lower, upper, *prior, count, random_state=rng)

    def _new_estimates(self, means: Floats, rng: np.random.Generator) -> Floats:
        estimate = self.estimate()
        return means + estimate.se * rng.standard_t(min(estimate.df, 1e6), len(means))

    def _new_data(self, means: Floats, rng: np.random.Generator) -> Floats:
        return self._new_estimates(means, rng)[:, None]


@dataclass(frozen=True, eq=False)
class MeanOfValues(EstimatedMean):
    """Independent values, or clusters' means. Their variances are in proportion to `variances`."""

    values: Floats | None = field(metadata=UNSAVED)
    variances: Floats | None = field(metadata=UNSAVED)

    @property
    def unit(self) -> str:
        """What each of the values is."""
        return "cluster" if self.method == "cluster-robust" else "item"

    def observed(self) -> Mapping[str, Any]:
        return super().observed() if self.values is None else {"value": (self.unit, self.values)}

    def log_likelihood(self, result: Result) -> Floats:
        means = result.draws()
        return scipy.stats.norm.logpdf(
            self.values, means[:, None], self._sds(means, result.generator())
        )

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        values, variances = self._held()
        found, unit = super().symptoms(result, rng), self.unit
        if len(values) < 4 or np.ptp(values) == 0:
            return found
        count = int(np.clip(MOST_SIMULATED // 10 // len(values), 200, REPLICATES))
        simulated = rng.standard_normal((count, len(values))) * np.sqrt(variances)
        scores = np.vstack([values - self.estimate().value, simulated])
        scores -= (scores @ (1 / variances) / (1 / variances).sum())[:, None]
        scores /= np.sqrt(variances)
        scores /= scores.std(axis=1, keepdims=True)
        statistics = [
            (
                "worst outlier",
                worst_outlier(scores),
                f"One {unit} lies far from the others. Look at it.",
            ),
            (
                "two modes",
                two_modes(scores),
                f"The {unit}s fall in separate groups, which one mean hides. "
                "Look for what tells them apart.",
            ),
            (
                "skew",
                np.abs((scores**2 * scores).mean(axis=1)),
                f"The {unit}s are skewed, so with few of them the interval may be too short on the "
                f"side of the long tail. Try logs, or more {unit}s.",
            ),
        ]
        return [*found, *(Symptom(name, v[0], v[1:], finding) for name, v, finding in statistics)]

    def too_small(self) -> str | None:
        if (count := len(self._held()[0])) >= FEWEST_TO_CHECK:
            return None
        return f"With only {count} {self.unit}s, a pass does not mean much."

    def _held(self) -> tuple[Floats, Floats]:
        return still_held(self.values, "be checked"), still_held(self.variances, "be checked")

    def _sds(self, means: Floats, rng: np.random.Generator) -> Floats:
        """Each value's sd, drawn from its posterior given each of these means."""
        values, variances = self._held()
        weights, n = 1 / variances, len(values)
        centre = values @ weights / weights.sum()
        squares = (values - centre) ** 2 @ weights + weights.sum() * (means - centre) ** 2
        squares = np.maximum(squares, 1e-6 * self.estimate().se ** 2)
        return np.sqrt((squares / rng.chisquare(n, len(means)))[:, None] * variances)

    def _new_data(self, means: Floats, rng: np.random.Generator) -> Floats:
        # The spread is the data's, also around means that come from the prior.
        near = self._new_estimates(np.full(len(means), self.estimate().value), rng)
        return rng.normal(means[:, None], self._sds(near, rng))


@dataclass(frozen=True, eq=False)
class MeanOfSeries(EstimatedMean):
    """Values in order, and the variance of each of their cosine components."""

    values: Floats | None = field(metadata=UNSAVED)
    spectrum: Floats | None = field(metadata=UNSAVED)

    def observed(self) -> Mapping[str, Any]:
        return super().observed() if self.values is None else {"value": ("step", self.values)}

    def log_likelihood(self, result: Result) -> Floats:
        """Of each value given all the others, which is what leaving one out needs."""
        values, spectrum = self._held()
        centre, n = values.mean(), len(values)
        pull = scipy.fft.idct(scipy.fft.dct(values - centre, norm="ortho") / spectrum, norm="ortho")
        pull = pull + (centre - result.draws()[:, None]) / spectrum[0]
        # The precision's diagonal: a squared cosine is a constant plus one of twice the frequency.
        doubled = np.zeros(2 * n)
        doubled[2::2] = 1 / spectrum[1:]
        waves = scipy.fft.dct(np.append(doubled, 0), type=1)[1::2] / 2
        precision = (np.sum(1 / spectrum) + waves) / n
        return (np.log(precision / (2 * np.pi)) - pull**2 / precision) / 2

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        values, found = self._held()[0], super().symptoms(result, rng)
        if np.ptp(values) == 0:
            return found
        count = int(np.clip(MOST_SIMULATED // 10 // len(values), 200, REPLICATES))
        # A trend would pass for a long memory, so the simulations follow what is left without it.
        steady = Spectrum.of(without_trend(values), 1e-9 * np.ptp(values)).variances
        series = np.vstack([values - values.mean(), simulate_series(steady, count, rng)])
        rest = without_trend(series)
        slow = scipy.fft.dct(rest, norm="ortho")[:, 1:9]
        trend = series.var(axis=1) - rest.var(axis=1)
        drift = len(values) * trend / np.maximum(np.square(slow).mean(axis=1), 1e-12 * values.var())
        statistics = [
            (
                "drift",
                drift,
                "The series drifts, so it has no one mean. Leave out any warm-up, or fit the "
                "trend with howsure.regression.",
            ),
            (
                "worst outlier",
                worst_outlier(rest),
                "One value lies far from the others. Look at it, or try logs.",
            ),
        ]
        return [*found, *(Symptom(name, v[0], v[1:], finding) for name, v, finding in statistics)]

    def too_small(self) -> str | None:
        values = self._held()[0]
        if values.var() >= FEWEST_TO_CHECK * self.estimate().se ** 2:
            return None
        return "The series is short for its correlation, so a pass does not mean much."

    def _held(self) -> tuple[Floats, Floats]:
        return still_held(self.values, "be checked"), still_held(self.spectrum, "be checked")

    def _new_data(self, means: Floats, rng: np.random.Generator) -> Floats:
        return means[:, None] + simulate_series(self._held()[1], len(means), rng)


def cluster_variances(clusters: Clusters, total: float) -> Floats:
    """The relative variances of clusters' means, where single values have this `total` variance."""
    sizes, means = clusters.sizes, clusters.means
    between = np.average((means - np.average(means, weights=sizes)) ** 2, weights=sizes)
    within = max(total - between, 0) * sizes.sum() / max(sizes.sum() - len(sizes), 1)
    variances = max(means.var(ddof=1) - np.mean(within / sizes), 0) + within / sizes
    return variances / variances.mean() if variances.min() > 0 else np.ones(len(sizes))


def describe_mean(result: Result, prior: str, extent: str) -> list[Block]:
    """The intervals, what they mean, and what they come from."""
    quantity = result.quantity()
    value = digits_for(result, quantity)(result.confidence().estimate)
    return [
        interval_table(result, quantity, f"mean {value}"),
        statement(result, quantity, f"these data and {prior}", "the mean"),
        extent,
    ]
