"""The Gamma-Poisson model of events in an exposure."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from howsure.core.checks import seed_from
from howsure.core.errors import counted
from howsure.core.types import Floats
from howsure.frequentist.rates import variance_ratio
from howsure.models.base import STRENGTHS, Model, NamedDraws, Observed
from howsure.models.closed_forms.posterior import Exact, Posterior
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict

# A Gamma's shape and rate, which act as earlier events and exposure.
type GammaPrior = tuple[float, float]

NAMED_PRIORS = {"uniform": (1.0, 0.0), "jeffreys": (0.5, 0.0)}
# A prior with no exposure is made proper by a scale of this many times the rate that was seen.
# That moves an interval by a millionth or less.
VAGUE_SCALE = 1e6


@dataclass(frozen=True, eq=False)
class GammaPoisson(Model):
    """rate ~ Gamma(a, b), and each row's events ~ Poisson(rate × exposure)."""

    kind: ClassVar = "rows"

    events: Floats
    exposure: Floats
    prior: GammaPrior

    @property
    def proper_prior(self) -> GammaPrior:
        """The Gamma that the model uses."""
        a, b = self.prior
        return a, b or float(self.exposure.sum() / (self.events.sum() + 1)) / VAGUE_SCALE

    @property
    def shows_dispersion(self) -> bool:
        """Whether there is enough to show if the rows share one rate."""
        return len(self.events) > 1 and bool(self.events.sum() > 1)

    def define(self, pm: Any) -> None:
        observed = self.add_observed_dim(pm)
        rate = pm.Gamma("rate", *self.proper_prior)
        pm.Poisson("events", rate * self.exposure, observed=observed.values, dims="row")

    def observed(self) -> Observed:
        return Observed("events", "row", self.events.astype(np.int64))

    def constants(self) -> Mapping[str, Any]:
        return {"exposure": ("row", self.exposure)}

    def closed_form(self, rng: np.random.Generator) -> dict[str, Posterior]:
        a, b = self.proper_prior
        shape, scale = a + float(self.events.sum()), 1 / (b + float(self.exposure.sum()))
        return {"rate": Exact("gamma", (shape, 0.0, scale), seed_from(rng))}

    def other_priors(self) -> Mapping[str, Model]:
        a, b = self.prior
        others = {"uniform": NAMED_PRIORS["uniform"], "Jeffreys": NAMED_PRIORS["jeffreys"]}
        if b:
            others |= {name: (k * a, k * b) for name, k in STRENGTHS.items()}
        return {name: replace(self, prior=p) for name, p in others.items() if p != self.prior}

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        advice = "The intervals are too narrow. Use overdispersed=True."
        return [*self._prior_conflict(1.0, rng), *self._overdispersion(advice, rng)]

    def too_small(self) -> str | None:
        rows, events = len(self.events), int(self.events.sum())
        if rows == 1:
            return (
                "One count cannot show whether events come in bursts. Give counts for each period."
            )
        if min(rows, events) >= 15:
            return None
        return f"With only {counted(events, 'event')} in {rows:,} rows, a pass does not mean much."

    def _prior_conflict(self, factors: float | Floats, rng: np.random.Generator) -> list[Symptom]:
        """All events, against those from an informative prior's rates times these `factors`."""
        a, b = self.prior
        if not b:
            return []
        expected = rng.gamma(a, 1 / b, REPLICATES) * factors * self.exposure.sum()
        totals = rng.poisson(np.minimum(expected, 1e18)).astype(float)
        return [prior_conflict(self.events.sum(), totals)]

    def _overdispersion(self, advice: str, rng: np.random.Generator) -> list[Symptom]:
        """The `variance_ratio`, against the Gamma with its moments under one rate."""
        if not self.shows_dispersion:
            return []
        ratio, variance = variance_ratio(self.events, self.exposure)
        finding = f"The rows' counts vary more than one rate allows. {advice}"
        replicated = rng.gamma(1 / variance, variance, REPLICATES)
        return [Symptom("overdispersion", ratio, replicated, finding)]
