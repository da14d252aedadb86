"""The model of independent votes, with ties."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import special

from howsure.core.groups import coordinate
from howsure.core.types import TIE, Floats, Label
from howsure.data.matches import SCORES, Matches
from howsure.models.base import Model, NamedDraws, NumpyLikelihood, Observed, Reduction, add_dim
from howsure.models.bradley_terry.density import DavidsonDensity, outcome_chances
from howsure.models.bradley_terry.prior import RatingPrior
from howsure.models.closed_forms.posterior import DRAWS, draws_within
from howsure.models.symptoms import Symptom, replicates_of

# Where many pairs met there are fewer draws, so that draws × pairs is about this.
PAIRS_WEIGHED = 100_000_000
FEWEST_DRAWS = 2000

_FINDINGS = {
    "misfit of pairs": "Some pairs depart from their ratings: votes may be related (see "
    "cluster=), or no one rating says who beats whom. For one pair, use howsure.win_rate.",
    "misfit of ties": "Some pairs tie more often than others with the same gap. Compare "
    "with the confidence intervals, which assume nothing about ties.",
    "lead of the first side": "The side a model is shown on matters. Use position=True.",
}


@dataclass(frozen=True, eq=False)
class Davidson(Model, NumpyLikelihood):
    """The first model's expected score, with a tie as half, is logistic in its lead.

    Ties follow Davidson (1970): P(tie)² = nu² P(win) P(loss). His own ratings shrink as ties grow
    more common; those here are solved for the expected score, and so keep the Elo scale.

    The graph observes each pair's three counts. ArviZ's checks need one number for a pair, so they
    get its score, from this class's own likelihood.

    Attributes
    ----------
    prior_sd : float
        In Elo points.
    estimates : array
        The parameters of `matches` by maximum likelihood, from which the fit starts.
    """

    kind: ClassVar = "rows"

    models: tuple[Label, ...]
    matches: Matches
    prior_sd: float
    estimates: Floats

    @cached_property
    def prior(self) -> RatingPrior:
        """Of the ratings and any position effect."""
        return RatingPrior(self.matches.merged(), self.prior_sd)

    @cached_property
    def density(self) -> DavidsonDensity:
        """The posterior in NumPy."""
        return DavidsonDensity(self.prior)

    @property
    def draw_count(self) -> int:
        """How many draws a fit makes."""
        affordable = PAIRS_WEIGHED // len(self.prior.matches.votes)
        return draws_within(affordable, FEWEST_DRAWS, DRAWS)

    def define(self, pm: Any) -> None:
        matches = self.matches
        parameters = self.prior.define(pm, self.models, self.prior.root)
        lead = parameters[matches.first] - parameters[matches.second]
        if matches.position:
            lead = lead + parameters[-1]
        # A win, a loss and a tie have chances in the ratio exp(half) : exp(-half) : nu.
        if matches.has_ties:
            tie_rate = pm.Beta("tie_rate", 1, 1)
            nu = 2 * tie_rate / (1 - tie_rate)
            half = lead / 2 + pm.math.arcsinh(nu / 2 * pm.math.sinh(lead / 2))
            logits = [half, -half, pm.math.log(nu) * np.ones(len(matches.votes))]
        else:
            logits = [lead / 2, -lead / 2]
        self.add_observed_dim(pm)
        pm.Multinomial(
            "votes",
            matches.votes.astype(np.int64),
            pm.math.softmax(pm.math.stack(logits, axis=-1), axis=-1),
            observed=matches.counts[:, : len(logits)].astype(np.int64),
            dims=("pair", add_dim(pm, "outcome", ["win", "loss", "tie"][: len(logits)])),
        )

    def observed(self) -> Observed:
        return Observed("score", "pair", self.matches.scores)

    def constants(self) -> Mapping[str, Any]:
        matches, names = self.matches, coordinate(self.models)
        columns = {
            "a": names[matches.first],
            "b": names[matches.second],
            "votes": matches.votes,
            "ties": matches.counts[:, TIE],
        }
        return {name: ("pair", values) for name, values in columns.items()}

    def reduction(self) -> Reduction:
        def complete(points: Floats, rng: np.random.Generator) -> NamedDraws:
            parameters, nu = self.density.unpacked(points)
            draws = self.prior.in_elo(parameters)
            if self.matches.has_ties:
                draws["tie_rate"] = nu / (2 + nu)
            return draws

        mean, covariance = self.density.nearest_normal(self.estimates)
        return Reduction(self.density.log_density, mean, covariance, complete, self.draw_count)

    def new_data(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        return rng.multinomial(self.matches.votes.astype(np.int64), self._chances(draws)) @ SCORES

    def pointwise_log_likelihood(self, draws: NamedDraws) -> Floats:
        counts = self.matches.counts
        orders = special.gammaln(self.matches.votes + 1) - special.gammaln(counts + 1).sum(axis=1)
        return orders + special.xlogy(counts, self._chances(draws)).sum(axis=-1)

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        return {"rating": self.prior.log_density(self.prior.parameters(draws))}

    def other_priors(self) -> Mapping[str, "Davidson"]:
        sds = self.prior_sd / 2, self.prior_sd * 2
        return {f"sd {sd:g}": replace(self, prior_sd=sd) for sd in sds}

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        matches, n = self.matches, self.matches.votes
        medians = {name: np.median(one, axis=0, keepdims=True) for name, one in draws.items()}
        (chances,) = self._chances(medians)
        score, tie = chances @ SCORES, chances[:, TIE]
        variances = n * np.array([chances @ SCORES**2 - score**2, tie * (1 - tie)]) + 0.25

        def statistics(counts: np.ndarray) -> list[float]:
            residuals = np.array([counts @ SCORES - n * score, counts[:, TIE] - n * tie])
            return [*(residuals**2 / variances).mean(axis=1), residuals[0].sum() / n.sum()]

        def replicate(i: int) -> list[float]:
            (drawn,) = self._chances({name: one[i : i + 1] for name, one in draws.items()})
            return statistics(rng.multinomial(n.astype(np.int64), drawn))

        count = replicates_of(len(n), 10**7)
        replicated = np.array(list(map(replicate, rng.integers(len(draws["rating"]), size=count))))
        applies = [True, matches.has_ties, not matches.position]
        two_sided = [False, False, True]
        observed = statistics(matches.counts)
        return [
            Symptom(name, observed[i], replicated[:, i], finding, two_sided[i])
            for i, (name, finding) in enumerate(_FINDINGS.items())
            if applies[i]
        ]

    def too_small(self) -> str | None:
        if self.matches.votes.mean() >= 3:
            return None
        return "With so few votes for each pair, a pass does not mean much."

    def _chances(self, draws: NamedDraws) -> Floats:
        """Of each outcome, as (draw, pair, outcome)."""
        leads = (self.matches.design @ self.prior.parameters(draws).T).T
        tie_rate = draws.get("tie_rate", 0.0)
        return outcome_chances(np.clip(leads, -50, 50), 2 * tie_rate / (1 - tie_rate))
