"""Bradley-Terry ratings by maximum likelihood, with a tie as half a win, and their covariance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse, special
from scipy.sparse import csgraph

from howsure.core.types import LOSS, WIN, Floats, Integers
from howsure.data.matches import AVERAGE_RATING, ELO, SCORES, Matches
from howsure.frequentist.clustered_votes import multiway_meat
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.pairs import Pairs

METHOD = "sandwich"
# A model that always won or always tied would have no variance, so it gets that of two even votes.
# This fades as its own votes show some.
EXTRA_VARIANCE = 0.5


@dataclass(frozen=True, eq=False)
class Sandwich:
    """The estimates of the parameters of some `Matches`, in log-odds.

    Attributes
    ----------
    values, covariance, df : array
    penalised : bool
        Whether the likelihood had no finite maximum, so that Firth's (1993) penalty was added.
    """

    values: Floats
    covariance: Floats
    df: Floats
    penalised: bool

    @classmethod
    def of(
        cls, matches: Matches, rows: Integers, outcome: Integers, clusters: list[Integers]
    ) -> Self:
        """Fit the matches. Each single vote has its row there, its outcome and any clusters."""
        values = _maximum(matches, False) if _mutually_beaten(matches) else None
        if penalised := values is None:
            values = _maximum(matches, True)
        assert values is not None
        chance = special.expit(matches.design @ values)
        weight = chance * (1 - chance)
        bread = matches.inverse(matches.gram(matches.votes * weight))
        squares = (matches.counts * (SCORES - chance[:, None]) ** 2).sum(axis=1)
        extra = matches.spread(EXTRA_VARIANCE / (1 + matches.by_model(squares) ** 2))
        if clusters:
            residuals = SCORES[outcome] - chance[rows]
            meat, df = multiway_meat(matches, rows, clusters, residuals, weight, squares)
        else:
            meat, df = matches.gram(squares), np.full(len(values), np.inf)
        return cls(values, bread @ (meat + matches.gram(extra)) @ bread, df, penalised)

    def reordered(self, order: Integers) -> Self:
        """The same estimates, with the models in this order."""
        order = np.append(order, np.arange(len(order), len(self.values)))
        covariance = self.covariance[np.ix_(order, order)]
        return type(self)(self.values[order], covariance, self.df[order], self.penalised)

    def ratings(self, size: int) -> list[Estimate]:
        """The `size` models' ratings, in Elo points."""
        return [self._in_elo(i, AVERAGE_RATING) for i in range(size)]

    def position_effect(self) -> Estimate:
        """The last parameter, in Elo points."""
        return self._in_elo(-1, 0)

    def pairs(self, size: int) -> Pairs:
        """The differences between the `size` models' ratings, in Elo points."""
        ratings = AVERAGE_RATING + ELO * self.values[:size]
        return Pairs.of(ratings, ELO**2 * self.covariance[:size, :size], self.df[:size], METHOD)

    def _in_elo(self, i: int, origin: float) -> Estimate:
        se = np.sqrt(self.covariance[i, i])
        return Estimate(origin + ELO * self.values[i], ELO * se, self.df[i])


def _mutually_beaten(matches: Matches) -> bool:
    """Whether no set of models won every vote against all the others."""
    scored = np.zeros((matches.size, matches.size), bool)
    scored[matches.first, matches.second] = matches.counts[:, LOSS] < matches.votes
    scored[matches.second, matches.first] |= matches.counts[:, WIN] < matches.votes
    return csgraph.connected_components(sparse.csr_array(scored), connection="strong")[0] == 1


def _maximum(matches: Matches, penalised: bool) -> Floats | None:
    """Newton's method. Without the penalty, None if the estimates run off to infinity."""
    design, values = matches.design, np.zeros(matches.size + matches.position)
    for _ in range(200 if penalised else 25):
        chance = special.expit(design @ values)
        weight = matches.votes * chance * (1 - chance)
        covariance = matches.inverse(matches.gram(weight))
        residuals = matches.scores - matches.votes * chance
        if penalised:
            # Firth's penalty adds to each row as many tied votes as its leverage.
            added = weight * matches.lead_variances(covariance)
            residuals += added * (0.5 - chance)
            covariance = matches.inverse(matches.gram(weight * (1 + added / matches.votes)))
        step = covariance @ (design.T @ residuals)
        largest = np.abs(design @ step).max()
        values += step / max(largest / 3, 1)
        if largest < 1e-8:
            return values
    return values if penalised else None
