"""The Dirichlet model of one system's wins, losses and ties against another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from howsure.core.checks import seed_from
from howsure.core.types import LOSS, TIE, WIN, Floats
from howsure.models.base import Model, NamedDraws, Observed, add_dim
from howsure.models.beta_priors import BetaPrior, other_beta_priors
from howsure.models.closed_forms.posterior import DRAWS, Exact, Posterior, Tabulated
from howsure.models.closed_forms.quadrature import share_difference
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict

# The prior's worth in ties. It is small, so that a first tie counts for little more than one.
PRIOR_TIES = 0.1


@dataclass(frozen=True, eq=False)
class VoteShares(Model):
    """The `shares` of wins, losses and any ties are Dirichlet, and the votes multinomial.

    That likelihood is written as two binomials: the wins among the decisive votes, and the ties
    among all. Without ties, this is the Beta-binomial model of an accuracy.
    """

    kind: ClassVar = "rows"

    wins: int
    losses: int
    ties: int
    prior: BetaPrior

    def define(self, pm: Any) -> None:
        observed = self.add_observed_dim(pm)
        outcomes = add_dim(pm, "outcome", ["win", "loss", "tie"][: len(self._prior_shapes)])
        shares = pm.Dirichlet("shares", self._prior_shapes, dims=outcomes)
        pm.Deterministic("win_rate", (1 + shares[WIN] - shares[LOSS]) / 2)
        chances = [shares[WIN] / (shares[WIN] + shares[LOSS])]
        if self.ties:
            pm.Deterministic("decisive_win_rate", shares[WIN] / (shares[WIN] + shares[LOSS]))
            chances.append(shares[TIE])
        pm.Binomial(
            "votes", self._trials, pm.math.stack(chances), observed=observed.values, dims="count"
        )

    def observed(self) -> Observed:
        if not self.ties:
            return Observed("votes", "count", np.array([self.wins]), ["wins"])
        return Observed("votes", "count", np.array([self.wins, self.ties]), ["wins", "ties"])

    def constants(self) -> Mapping[str, Any]:
        return {"out_of": ("count", self._trials)}

    def closed_form(self, rng: np.random.Generator) -> dict[str, Posterior | Floats]:
        counts = [self.wins, self.losses, self.ties][: len(self._prior_shapes)]
        shapes = self._prior_shapes + counts
        decisive = Exact("beta", (shapes[WIN], shapes[LOSS]), seed_from(rng))
        if not self.ties:
            return {"win_rate": decisive, "shares": rng.dirichlet(shapes, DRAWS)}
        lead = share_difference(shapes[WIN], shapes[LOSS], shapes[TIE], rng)
        return {
            "win_rate": Tabulated((1 + lead.points) / 2, lead.below, lead.seed),
            "decisive_win_rate": decisive,
            "shares": rng.dirichlet(shapes, DRAWS),
        }

    def other_priors(self) -> Mapping[str, Model]:
        others = other_beta_priors(self.prior).items()
        return {name: replace(self, prior=other) for name, other in others}

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        if max(self.prior) <= 1:
            return []
        wins = rng.binomial(self.wins + self.losses, rng.beta(*self.prior, REPLICATES))
        return [prior_conflict(self.wins, wins.astype(float))]

    def too_small(self) -> str:
        return "Counts cannot show whether votes are independent. If not, use arena with cluster=."

    @property
    def _prior_shapes(self) -> Floats:
        return np.array([*self.prior, PRIOR_TIES] if self.ties else self.prior)

    @property
    def _trials(self) -> np.ndarray:
        decisive = self.wins + self.losses
        return np.array([decisive, decisive + self.ties] if self.ties else [decisive])
