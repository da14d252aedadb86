"""Bradley-Terry ratings by maximum likelihood, with a tie as half a win, and their covariance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse, special
from scipy.sparse import csgraph

from howsure.analyses.arena.clusters import multiway_meat
from howsure.analyses.arena.matches import SCORES, Matches
from howsure.core.errors import InputError
from howsure.core.types import LOSS, WIN, Floats, Integers

# A model that always won or always tied would have no variance, so it gets that of two even votes.
# This fades as its own votes show some.
EXTRA_VARIANCE = 0.5


@dataclass(frozen=True, eq=False)
class Sandwich:
    """The estimates of the parameters of some `Matches`, in log-odds.

    Attributes
    ----------
    values, covariance, df : array
    independent : array
        The covariance if no votes were related.
    penalised : bool
        Whether the likelihood had no finite maximum, so that Firth's penalty was added.
    """

    values: Floats
    covariance: Floats
    df: Floats
    independent: Floats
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
        independent = bread @ matches.gram(squares + extra) @ bread
        if not clusters:
            return cls(values, independent, np.full(len(values), np.inf), independent, penalised)
        residuals = SCORES[outcome] - chance[rows]
        meat, df = multiway_meat(matches, rows, clusters, residuals, weight, squares)
        return cls(values, bread @ (meat + matches.gram(extra)) @ bread, df, independent, penalised)

    def reordered(self, order: Integers) -> Self:
        """The same estimates, with the models in this order."""
        order = np.append(order, np.arange(len(order), len(self.values)))
        both = np.ix_(order, order)
        return type(self)(
            self.values[order],
            self.covariance[both],
            self.df[order],
            self.independent[both],
            self.penalised,
        )

    def widened(self, draws: Floats, size: int, rng: np.random.Generator) -> Floats:
        """Give draws that assume independent votes the spread that the clusters show.

        They are stretched from the one covariance to the other (Shaby 2014), and each parameter
        gets Student's tails for its number of clusters.
        """
        # Ratings average zero, so neither covariance has any extent along their sum.
        level = (np.arange(len(self.values)) < size) * np.sqrt(self.independent.trace()) / size
        anchor = np.outer(level, level)
        root = np.linalg.cholesky(self.independent + anchor)
        whiten = np.linalg.inv(root)
        effects, axes = np.linalg.eigh(whiten @ (self.covariance + anchor) @ whiten.T)
        stretch = root @ (axes * np.sqrt(np.maximum(effects, 0))) @ axes.T @ whiten
        centre = draws.mean(axis=(0, 1))
        tails = np.sqrt(self.df / rng.chisquare(self.df, draws.shape))
        if size == 2:
            tails[..., 1] = tails[..., 0]
        return centre + (draws - centre) @ stretch.T * tails


def check_position(matches: Matches) -> None:
    """Require that the position effect can be told from the ratings."""
    precision = matches.gram(np.ones(len(matches.votes)))
    mixed = precision[-1, :-1]
    explained = mixed @ matches.inverse(precision[:-1, :-1]) @ mixed
    if explained > (1 - 1e-9) * precision[-1, -1]:
        raise InputError(
            "position=True needs models that were shown on both sides. Here the side follows "
            "from the models, so its effect can't be told from their ratings."
        )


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
