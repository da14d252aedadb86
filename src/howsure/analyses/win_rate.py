"""How often is one model preferred to another?"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import special

from howsure.models.beta_priors import BetaPrior, beta_prior, other_beta_priors, prior_text
from howsure.core.checks import check_count, check_level, check_rng
from howsure.core.errors import InputError
from howsure.core.types import UNIT, Engine, Floats, Integers, Rng
from howsure.frequentist.proportions import PROPORTION_METHODS, bonett_price, mcnemar
from howsure.inference.diagnostics import DRAWS, EXACT
from howsure.inference.engines import sample, wants_exact
from howsure.models.closed_forms.posterior import Draws, Exact, Posterior, Tabulated, seed_from
from howsure.models.closed_forms.quadrature import share_difference
from howsure.inference.recipe import Recipe
from howsure.results.digits import chance
from howsure.results.display import digits_for, interval_table, statement
from howsure.results.document import Block
from howsure.results.fit import Fit, Solution
from howsure.comparisons.quantity import Quantity, by_method
from howsure.results.result import Result
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict


def win_rate(
    wins: int,
    losses: int,
    ties: int = 0,
    *,
    prior: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """Intervals for a win rate, in which a tie counts as half a win.

    The chances of a win, a loss and a tie have a Dirichlet posterior. Beside it stands Wilson's
    interval, or with ties Bonett and Price's, and the exact sign test. The votes count as
    independent; where several share a prompt, use `arena` with `cluster=`.

    Parameters
    ----------
    wins, losses : int
    ties : int, default 0
        The number of ties.
    prior : {"uniform", "jeffreys"} or (a, b), default "uniform"
        A Beta prior on the share of wins among the votes that are not ties.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "exact", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With the quantity `win_rate`, and where there are ties the `decisive_win_rate`, which
        leaves them out.

    Examples
    --------
    >>> import howsure as hs
    >>> interval = hs.win_rate(60, 30, 10).credible()
    >>> round(interval.lower, 2), round(interval.upper, 2)
    (0.56, 0.73)
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    counts = check_count("wins", wins), check_count("losses", losses), check_count("ties", ties)
    if not sum(counts):
        raise InputError("wins, losses and ties are all 0. An interval needs at least one vote.")
    return Result.of(
        WinRate(*counts, beta_prior(prior, None, notes)), level, engine, generator, notes
    )


@dataclass(frozen=True)
class WinRate(Fit):
    """Counts of independent votes. The prior adds wins and losses, but no ties."""

    analysis: ClassVar[str] = "win_rate"
    outcome: ClassVar[str] = "score"

    wins: int
    losses: int
    ties: int
    prior: BetaPrior

    @property
    def counts(self) -> Floats:
        """Wins, losses and any ties."""
        return np.array([self.wins, self.losses, self.ties][: 2 + bool(self.ties)], float)

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        wins, losses, n = self.wins, self.losses, self.wins + self.losses + self.ties
        rate: Posterior
        decisive: Posterior
        if wants_exact(engine):
            shapes, diagnostics = (wins + self.prior[0], losses + self.prior[1]), EXACT
            rate = decisive = Exact("beta", shapes, seed_from(rng))
            if self.ties:
                lead = share_difference(*shapes, self.ties, rng)
                rate = Tabulated((1 + lead.points) / 2, lead.below, lead.seed)
            shares = rng.dirichlet(self.counts + self._shapes, DRAWS)
        else:
            found = sample(self.recipe(), engine, rng)
            rate, decisive = Draws(found["win_rate"]), Draws(found["decisive_win_rate"])
            shares, diagnostics = found["shares"].reshape(-1, len(self.counts)), found.diagnostics

        methods = PROPORTION_METHODS.values() if wins + losses else ()
        without_ties = [
            replace(method(wins, wins + losses, level=level), p_value=mcnemar(wins, losses))
            for method in methods
        ]
        named = [("win_rate", rate, without_ties)]
        if self.ties:
            gap = bonett_price(wins, losses, n, level=level)
            halved = replace(
                gap,
                estimate=(1 + gap.estimate) / 2,
                lower=(1 + gap.lower) / 2,
                upper=(1 + gap.upper) / 2,
            )
            named = [("win_rate", rate, [halved]), ("decisive_win_rate", decisive, without_ties)]
        quantities = [
            Quantity(
                name,
                posterior,
                confidence=by_method(*intervals),
                no_confidence="every vote is a tie",
                bounds=UNIT,
                percent=True,
            )
            for name, posterior, intervals in named
        ]
        return Solution(quantities, diagnostics, {"shares": shares})

    def describe(self, result: Result) -> list[Block]:
        quantity = result.quantity()
        rate = digits_for(result, quantity)(result.confidence().estimate)
        record, subject = f"{self.wins:,} won, {self.losses:,} lost", "the win rate"
        if self.ties:
            record, subject = (
                f"{record}, {self.ties:,} tied",
                f"{subject}, with a tie as half a win,",
            )
        return [
            interval_table(result, quantity, f"win rate {rate} ({record})"),
            statement(result, quantity, f"these votes and {prior_text(self.prior)}", subject),
            f"P(win rate > 50%): {chance(result.probability(above=0.5))}.",
        ]

    def recipe(self) -> Recipe:
        return Recipe("votes.vote_shares", {"counts": self.counts, "prior": self._shapes})

    def observed(self) -> Mapping[str, Any]:
        columns = {"score": self._score(self.counts), "ties": self.ties, "votes": self.counts.sum()}
        return {name: ("sample", [value]) for name, value in columns.items()}

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        votes = rng.multinomial(int(self.counts.sum()), result.latent["shares"][rows])
        return self._score(votes)[:, None]

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        wins = rng.binomial(self.wins + self.losses, rng.beta(*self.prior, (count, 1)))
        return np.asarray(wins + self.ties / 2, float)

    def log_likelihood(self, result: Result) -> Floats:
        orders = special.gammaln(self.counts.sum() + 1) - special.gammaln(self.counts + 1).sum()
        return orders + special.xlogy(self.counts, result.latent["shares"]).sum(axis=1)[:, None]

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        if max(self.prior) <= 1:
            return []
        return [
            prior_conflict(self.wins + self.ties / 2, self.simulate_prior(REPLICATES, rng)[:, 0])
        ]

    def too_small(self) -> str:
        return "Counts cannot show whether votes are independent. If not, use arena with cluster=."

    def other_priors(self) -> Mapping[str, Fit]:
        return {
            name: replace(self, prior=one) for name, one in other_beta_priors(self.prior).items()
        }

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats:
        # The share of ties has no proper prior, so this is the prior at the share that was seen.
        decisive = 1 - self.ties / (self.wins + self.losses + self.ties)
        return 0.5 + (rng.beta(*self.prior, (count, 1)) - 0.5) * decisive

    @property
    def _shapes(self) -> Floats:
        return np.array([*self.prior, 0.0][: len(self.counts)])

    def _score(self, counts: np.ndarray) -> Floats:
        return counts @ np.array([1, 0, 0.5][: len(self.counts)])
