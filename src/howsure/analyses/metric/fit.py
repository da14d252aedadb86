"""A metric's resampled values, and the intervals that come from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import ClassVar, Self

import numpy as np
from scipy import special

from howsure.analyses.metric.job import Job
from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.types import Better, Bounds, Floats, Label
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.multiplicity import adjust_p_values
from howsure.inference.diagnostics import Diagnostics
from howsure.models.closed_forms.posterior import Draws
from howsure.resampling.intervals import Bootstrap, Jackknife, normal_score
from howsure.resampling.ranked import AreaUnderCurve
from howsure.results.display import (
    digits_for,
    interval_table,
    label_table,
    ranking_table,
    statement,
)
from howsure.results.document import Block
from howsure.results.fit import UNSAVED, Counterpart, Fit, Solution, still_held
from howsure.comparisons.quantity import Quantity
from howsure.results.ranks import rank_quantity
from howsure.results.result import Result

WIDENED = "widened-bca"
BOOTSTRAPS = ("bca", "percentile", "basic")


@dataclass(frozen=True, eq=False)
class ResampledMetric(Fit):
    """One metric of one or more systems, which are on the last axis of every array.

    Attributes
    ----------
    name, title : str
        The quantity's name, and the same with any average, for printing.
    labels : tuple
        The systems, best first; empty for a single unnamed one.
    extent, unit : str
        The data in words, and what was resampled.
    exact : (str, array) or None
        The method and the (lower, upper) rows of an interval that needs no resampling.
    delong : array or None
        For an AUC on independent items, the systems' covariance.
    """

    analysis: ClassVar[str] = "metric"

    name: str
    title: str
    labels: tuple[Label, ...]
    better: Better | None
    bounds: Bounds
    extent: str
    unit: str
    estimates: Floats
    replicates: Floats
    jackknife: Jackknife
    draws: Floats
    exact: tuple[str, Floats] | None = None
    delong: Floats | None = None
    job: Job | None = field(default=None, metadata=UNSAVED)

    @classmethod
    def of(
        cls,
        job: Job,
        average: str | None,
        better: Better | None,
        level: float,
        rng: np.random.Generator,
    ) -> Self:
        """Draw the posterior, and keep what the intervals need."""
        metric, inputs, statistic = job.scored.metric, job.scored.inputs, job.scored.statistic
        design, order, exact, delong = job.design, job.order, None, None
        if design.simple and statistic.exact:
            exact = statistic.exact[0], np.array(statistic.exact[1](level))[order]
        if design.clusters is None and isinstance(statistic, AreaUnderCurve):
            delong = statistic.delong_covariance(order)
        noun = "segment" if metric.forms[-1] == "text" else "item"
        return cls(
            name=metric.name,
            title=metric.name if average in (None, "binary") else f"{average} {metric.name}",
            labels=tuple(inputs.labels[i] for i in order) if inputs.labels else (),
            better=better,
            bounds=statistic.bounds,
            extent=design.extent(noun),
            unit=noun if design.clusters is None else design.unit,
            estimates=job.estimates,
            replicates=job.replicates,
            jackknife=job.jackknife,
            draws=job.posterior(1, rng, inputs.notes),
            exact=exact,
            delong=delong,
            job=job,
        )

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        each = [self._intervals(level, system) for system in range(len(self.estimates))]
        scores = Quantity(
            self.name,
            Draws(self.draws),
            self.labels,
            "system" if self.labels else "",
            {method: [found[method] for found in each] for method in each[0]},
            bounds=self.bounds,
            percent=self.name in ("accuracy", "balanced_accuracy"),
        )
        quantities, count = [scores], self.draws[..., 0].size
        if len(self.labels) > 1:
            significant = self._adjusted < 1 - level
            better = self.better or "higher"
            quantities.append(rank_quantity(scores, better, level, self.estimates, significant))
        return Solution(quantities, Diagnostics("bootstrap", count, draws=count))

    def contrast(self, result: Result, quantity: Quantity, a: int, b: int) -> Counterpart:
        if quantity.name != self.name:
            return Counterpart()
        intervals = self._intervals(result.level, a, b)
        if (count := len(self.labels)) > 2:
            # Bonferroni's level is too far out for the resamples, so the interval is scaled to it.
            tail, single = (1 - result.level) / 2, intervals[WIDENED]
            factor = special.ndtri(tail / (count * (count - 1) / 2)) / special.ndtri(tail)
            ends = single.estimate + factor * (
                np.array([single.lower, single.upper]) - single.estimate
            )
            intervals[SIMULTANEOUS] = replace(
                single,
                lower=ends[0],
                upper=ends[1],
                method=SIMULTANEOUS,
                p_value=self._adjusted[a, b],
            ).within(self._reach)
        confidence = {method: [interval] for method, interval in intervals.items()}
        return Counterpart(f"{self.title} paired on {self.extent}", confidence)

    def describe(self, result: Result) -> list[Block]:
        quantity = result.quantity()
        method = (
            f"Bayesian bootstrap and {len(self.replicates):,} resamples, "
            f"with the {self.unit}s treated as a random sample."
        )
        if self.labels:
            direction = f" ({self.better} is better)" if self.better else ""
            table = ranking_table if len(self.labels) > 1 else label_table
            heading = f"{self.title} on {self.extent}{direction}"
            return [heading, *table(result, quantity, "system"), method]
        estimate = digits_for(result, quantity)(self.estimates[0])
        return [
            interval_table(result, quantity, f"{self.title} {estimate} ({self.extent})"),
            statement(result, quantity, "these data and a weak prior", self.title),
            method,
        ]

    def other_priors(self) -> Mapping[str, Fit]:
        job = still_held(self.job, "try other priors")
        if not np.size(job.scored.statistic.prior):
            return {}
        return {
            name: replace(self, draws=job.posterior(factor, np.random.default_rng(0), []))
            for name, factor in (("half as strong", 0.5), ("twice as strong", 2))
        }

    @property
    def _reach(self) -> Bounds:
        return self.bounds[0] - self.bounds[1], self.bounds[1] - self.bounds[0]

    def _intervals(self, level: float, a: int, b: int = -1) -> dict[str, Interval]:
        """By method, for system a or for a - b. The recommended one comes first."""
        bootstrap = Bootstrap.of(self.estimates, self.replicates, self.jackknife, a, b)
        estimate, paired = bootstrap.estimate, b >= 0
        bounds = self._reach if paired else self.bounds

        def interval(method: str, lower: float, upper: float, p: float | None = None) -> Interval:
            lower, upper = np.clip([lower, upper], *bounds)
            return Interval(estimate, lower, upper, level, "confidence", method, p)

        found = {
            method: interval(
                method,
                *bootstrap.ends(method, level),
                bootstrap.p_value(method) if paired else None,
            )
            for method in BOOTSTRAPS
        }
        credible = np.quantile(self._draws_of(a, b), [(1 - level) / 2, (1 + level) / 2])
        span = [estimate, found["bca"].lower, found["bca"].upper, *credible]
        p_value = self._p_value(bootstrap, a, b) if paired else None
        found = {WIDENED: interval(WIDENED, min(span), max(span), p_value), **found}
        if self.exact is not None and not paired:
            exact = interval(self.exact[0], *self.exact[1][a])
            found = {exact.method: exact, **found}
        if self.delong is not None:
            variance = self.delong[a, a] + paired * (self.delong[b, b] - 2 * self.delong[a, b])
            normal = Estimate(estimate, np.sqrt(max(variance, 1e-30)))
            found["delong"] = normal.interval(level, "delong", test=paired).within(bounds)
        # A method that finds no width, as for a perfect classifier, gives way to the first.
        first = next(iter(found.values()))
        return {m: i if i.width > 1e-6 * first.width else first for m, i in found.items()}

    def _draws_of(self, a: int, b: int) -> Floats:
        return (self.draws[..., a] - (self.draws[..., b] if b >= 0 else 0)).ravel()

    def _p_value(self, bootstrap: Bootstrap, a: int, b: int) -> float:
        """The least 1 - level at which the widened interval leaves out zero."""
        if not bootstrap.estimate:
            return 1.0
        score = normal_score(self._draws_of(a, b), 0, 0) * np.sign(bootstrap.estimate)
        varies = np.nanmax(bootstrap.values) - np.nanmin(bootstrap.values) > bootstrap.tolerance
        return float(max(min(2 * special.ndtr(score), 1), bootstrap.p_value("bca") * varies))

    @cached_property
    def _adjusted(self) -> Floats:
        """Holm's p-value for every pair of systems."""
        pairs = list(combinations(range(len(self.labels)), 2))
        p_values = [
            self._p_value(Bootstrap.of(self.estimates, self.replicates, self.jackknife, a, b), a, b)
            for a, b in pairs
        ]
        adjusted = np.ones((len(self.labels),) * 2)
        adjusted[tuple(np.transpose(pairs))] = adjust_p_values(p_values)
        return np.minimum(adjusted, adjusted.T)
