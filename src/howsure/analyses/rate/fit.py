"""The Gamma-Poisson model of a rate, and its allowance for rows whose rates differ."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import scipy
from scipy import special

from howsure.core.errors import counted
from howsure.core.groups import Clusters
from howsure.core.interval import Interval
from howsure.core.types import POSITIVE, Floats, Integers
from howsure.frequentist.clustered import jackknife
from howsure.inference.diagnostics import EXACT
from howsure.inference.engines import sample, wants_exact
from howsure.models.closed_forms.posterior import Draws, Exact, Posterior, seed_from
from howsure.inference.recipe import Recipe
from howsure.results.display import digits_for, interval_table, statement
from howsure.results.document import Block
from howsure.results.fit import UNSAVED, Fit, Solution, still_held
from howsure.comparisons.quantity import Quantity, by_method
from howsure.results.result import Result
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict

# A Gamma's shape and rate, which act as earlier events and exposure.
type GammaPrior = tuple[float, float]

NAMED_PRIORS = {"uniform": (1.0, 0.0), "jeffreys": (0.5, 0.0)}


@dataclass(frozen=True, eq=False)
class EventCounts:
    """Each row's events and exposure."""

    events: Floats
    exposure: Floats

    @property
    def rate(self) -> float:
        """All events over all exposure."""
        return float(self.events.sum() / self.exposure.sum())

    @property
    def comparable(self) -> bool:
        """Whether there is enough to show if the rows share one rate."""
        return len(self.events) > 1 and bool(self.events.sum() > 1)

    def dispersion(self) -> tuple[float, float]:
        """The counts' variance as a multiple of what one rate gives, and that figure's variance.

        Unlike Pearson's χ², this counts large rows more, as the rate does. Where rows share one
        rate, it is taken to be the Gamma with its mean of 1 and this variance, given the total.
        """
        total, shares = self.events.sum(), self.exposure / self.exposure.sum()
        second, third = shares @ shares, shares**2 @ shares
        rest = max(float(shares @ (1 - shares)), 1e-100)
        seen = np.square(self.events - total * shares).sum() / (total * rest)
        pairs, singles = second - 2 * third + second**2, third - second**2
        variance = (2 * (total - 1) * pairs + 4 * singles) / (total * rest**2)
        return float(seen), max(float(variance), 1e-9)

    def worth(self) -> float:
        """The share of the data that would be as informative, were it Poisson.

        The rows' own spread gives the rate's error, enlarged for its degrees of freedom.
        """
        shares = self.exposure / self.exposure.sum()
        estimate = jackknife(Clusters(self.events / self.exposure, self.exposure, shares))
        se = estimate.se * special.stdtrit(estimate.df, 0.975) / special.ndtri(0.975)
        return float(1 / max(se**2 * self.exposure.sum() / self.rate, 1))


@dataclass(frozen=True, eq=False)
class PoissonRate(Fit):
    """Events over an exposure, in some rows, of which a share `worth` is counted.

    With `rates_vary`, the model lets each row have its own rate, and the checks follow that.
    """

    analysis: ClassVar[str] = "rate"
    undirected: ClassVar[bool] = True
    outcome: ClassVar[str] = "events"

    events: float
    exposure: float
    rows: int
    prior: GammaPrior
    worth: float
    rates_vary: bool
    counts: EventCounts | None = field(metadata=UNSAVED)

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        posterior: Posterior
        events, exposure = self.events * self.worth, self.exposure * self.worth
        if wants_exact(engine):
            parameters = self.prior[0] + events, 0.0, 1 / (self.prior[1] + exposure)
            posterior, diagnostics = Exact("gamma", parameters, seed_from(rng)), EXACT
        else:
            found = sample(self.recipe(), engine, rng)
            posterior, diagnostics = Draws(found["rate"]), found.diagnostics
        lower = special.gammaincinv(events, (1 - level) / 2) if events else 0.0
        ends = np.array([events, lower, special.gammaincinv(events + 1, (1 + level) / 2)])
        method = "exact" if self.worth == 1 else "quasi-poisson"
        estimate, lower, upper = ends / exposure
        confidence = by_method(Interval(estimate, lower, upper, level, "confidence", method))
        quantity = Quantity("rate", posterior, confidence=confidence, bounds=POSITIVE)
        return Solution([quantity], diagnostics)

    def describe(self, result: Result) -> list[Block]:
        quantity, (a, b) = result.quantity(), self.prior
        value = digits_for(result, quantity)(self.events / self.exposure)
        heading = f"rate {value} ({counted(int(self.events), 'event')} in {self.exposure:,.10g})"
        prior = "a flat prior" if (a, b) == (1, 0) else f"a Gamma({a:.6g}, {b:.6g}) prior"
        basis = "The events are treated as independent."
        if self.rates_vary or self.worth < 1:
            basis = (
                f"The {self.rows:,} rows are treated as a random sample with rates of their own, "
                f"which leaves the evidence of {self.events * self.worth:,.1f} independent events."
            )
        return [
            interval_table(result, quantity, heading),
            statement(result, quantity, f"these data and {prior}", "the rate per unit of exposure"),
            basis,
        ]

    def recipe(self) -> Recipe:
        data = {"events": self.events * self.worth, "exposure": self.exposure * self.worth}
        return Recipe("poisson.gamma_poisson", data | {"prior": self.prior})

    def observed(self) -> Mapping[str, Any]:
        counts = self.counts or self._totals
        return {"events": ("row", counts.events), "exposure": ("row", counts.exposure)}

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        return self._new_events(result.draws()[rows], rng)

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        wide = 1.0, self.exposure / (3 * (self.events + 1))
        a, b = self.prior if self.prior[1] else wide
        return self._new_events(rng.gamma(a, 1 / b, count), rng)

    def log_likelihood(self, result: Result) -> Floats:
        return self._events(result.draws()).logpmf(self._held.events)

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        found = []
        if (rates := self.prior_draws(REPLICATES, rng)) is not None:
            totals = rng.poisson(np.minimum(rates[:, 0] * self.exposure * self.worth, 1e18))
            found.append(prior_conflict(self.events, totals / self.worth))
        if self._held.comparable and not self.rates_vary:
            seen, variance = self._held.dispersion()
            advice = (
                "The intervals are widened for this, but look for what sets the rows apart."
                if self.worth < 1
                else "The intervals are too narrow. Use overdispersed=True."
            )
            finding = f"The rows' counts vary more than one rate allows. {advice}"
            expected = rng.gamma(1 / variance, variance, REPLICATES)
            found.append(Symptom("overdispersion", seen, expected, finding))
        return found

    def too_small(self) -> str | None:
        if self.rows == 1:
            return (
                "One count cannot show whether events come in bursts. Give counts for each period."
            )
        if min(self.rows, self.events) >= 15:
            return None
        extent = f"{counted(int(self.events), 'event')} in {self.rows:,} rows"
        return f"With only {extent}, a pass does not mean much."

    def other_priors(self) -> Mapping[str, Fit]:
        a, b = self.prior
        others = {"uniform": NAMED_PRIORS["uniform"], "Jeffreys": NAMED_PRIORS["jeffreys"]}
        if b:
            others |= {"half as strong": (a / 2, b / 2), "twice as strong": (2 * a, 2 * b)}
        return {name: replace(self, prior=p) for name, p in others.items() if p != self.prior}

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats | None:
        a, b = self.prior
        return rng.gamma(a, 1 / b, (count, 1)) if b else None

    @property
    def _totals(self) -> EventCounts:
        return EventCounts(np.array([self.events]), np.array([self.exposure]))

    @property
    def _held(self) -> EventCounts:
        return self._totals if self.rows == 1 else still_held(self.counts, "be checked")

    def _new_events(self, rates: Floats, rng: np.random.Generator) -> Floats:
        return self._events(rates).rvs((len(rates), self.rows), rng).astype(float)

    def _events(self, rates: Floats) -> Any:
        """The distribution of each row's events at each overall rate, as (rate, row)."""
        counts = self._held
        expected = np.clip(rates[:, None] * counts.exposure, 1e-300, 1e17)
        if (
            not (self.rates_vary and counts.comparable)
            or (excess := counts.dispersion()[0] - 1) <= 0
        ):
            return scipy.stats.poisson(expected)
        # Rates that vary as a Gamma, by as much as gives the dispersion that was seen.
        shape = counts.events.mean() / excess
        return scipy.stats.nbinom(shape, shape / (shape + expected))
