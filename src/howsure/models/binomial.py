"""The Beta-binomial model of right and wrong answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from howsure.core.checks import seed_from
from howsure.core.types import UNIT, UNSAVED, Bounds, Floats, Label
from howsure.models.base import Model, NamedDraws, Observed, add_dim
from howsure.models.beta_priors import UNIFORM, BetaPrior, other_beta_priors
from howsure.models.closed_forms.posterior import Exact
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict


@dataclass(frozen=True, eq=False)
class BetaBinomial(Model):
    """share ~ Beta(a, b) and correct ~ Binomial(n, share), independently for each label.

    Attributes
    ----------
    correct, n : array
        From a published score, neither need be whole. The fractions then join the prior.
    prior : (a, b)
        Each a number, or an array over the labels.
    name, outcome : str
        The variables of the score, which is the share within `bounds`, and of the counts.
    rows : array, optional
        For a single label, each item's outcome. They are then what is observed.
    """

    kind: ClassVar = "rows"

    correct: Floats
    n: Floats
    prior: BetaPrior = UNIFORM
    name: str = "accuracy"
    labels: tuple[Label, ...] = ()
    dim: str = ""
    bounds: Bounds = UNIT
    outcome: str = "correct"
    rows: np.ndarray | None = field(default=None, metadata=UNSAVED)

    @property
    def is_whole(self) -> bool:
        """Whether these are true counts."""
        return not (np.any(self.correct % 1) or np.any(self.n % 1))

    def define(self, pm: Any) -> None:
        (right, wrong), observed = self._whole_counts, self.add_observed_dim(pm)
        a = self.prior[0] + self.correct - right
        b = self.prior[1] + self.n - self.correct - wrong
        dims, (low, high) = add_dim(pm, self.dim, self.labels), self.bounds
        shapes = (a, b) if dims else (a[0], b[0])
        if self.bounds == UNIT:
            share = pm.Beta(self.name, *shapes, dims=dims)
        else:
            share = pm.Beta(f"{self.name}_share", *shapes, dims=dims)
            pm.Deterministic(self.name, low + (high - low) * share, dims=dims)
        if self.rows is None:
            pm.Binomial(self.outcome, right + wrong, share, observed=right, dims=observed.dim)
        else:
            pm.Bernoulli(self.outcome, share, observed=observed.values, dims=observed.dim)

    def observed(self) -> Observed:
        if self.rows is not None:
            return Observed(self.outcome, "row", self.rows.astype(np.int64))
        if self.labels:
            return Observed(self.outcome, self.dim, self._whole_counts[0], self.labels)
        return Observed(self.outcome, "count", self._whole_counts[0])

    def constants(self) -> Mapping[str, Any]:
        return {} if self.rows is not None else {"n": (self.observed().dim, self.n)}

    def closed_form(self, rng: np.random.Generator) -> dict[str, Exact]:
        low, high = self.bounds
        shapes = self.prior[0] + self.correct, self.prior[1] + self.n - self.correct
        return {self.name: Exact("beta", (*shapes, low, high - low), seed_from(rng))}

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        low, high = self.bounds
        return {f"{self.name}_share": (draws[self.name] - low) / (high - low)}

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        """Of the logit, so that a power scales the prior's counts. A flat share has no power."""
        share = np.clip(
            (draws[self.name] - self.bounds[0]) / np.ptp(self.bounds), 1e-300, 1 - 1e-16
        )
        logs = self.prior[0] * np.log(share) + self.prior[1] * np.log1p(-share)
        return {f"logit_{self.name}": logs.sum(axis=1)}

    def other_priors(self) -> Mapping[str, Model]:
        others = other_beta_priors(self.prior).items()
        return {name: replace(self, prior=other) for name, other in others}

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        if np.max(self.prior) <= 1:
            return []
        right, wrong = self._whole_counts
        shares = rng.beta(*self.prior, (REPLICATES, len(right)))
        return [prior_conflict(right.sum(), rng.binomial(right + wrong, shares).sum(axis=1))]

    def too_small(self) -> str:
        return "A count cannot show whether items are independent. If not, use cluster=."

    @property
    def _whole_counts(self) -> tuple[np.ndarray, np.ndarray]:
        right, wrong = np.floor(np.array([self.correct, self.n - self.correct]) + 1e-9)
        return right.astype(np.int64), wrong.astype(np.int64)
