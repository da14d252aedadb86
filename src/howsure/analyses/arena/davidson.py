"""The posterior of `models.bradley_terry`, worked out in NumPy.

With a hundred ratings or more, a proposal can't be adapted from draws. This model's posterior is
close to a normal that can be calculated, which importance weights then correct.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from howsure.analyses.arena.matches import Matches
from howsure.core.types import LOSS, TIE, WIN, Floats
from howsure.inference.proposal import Proposal
from howsure.inference.recipe import Recipe

POSITION_SD = 1.0
# The density is evaluated in blocks of this many rows by this many points, which fit the cache.
_ROWS, _POINTS = 128, 256


def outcome_chances(lead: Floats, ties: Floats | float) -> Floats:
    """The chances of a win, a loss and a tie, on a new last axis. `ties` is Davidson's nu."""
    odds = np.exp(lead / 2 + np.arcsinh(ties / 2 * np.sinh(lead / 2)))
    return (
        np.stack(np.broadcast_arrays(odds, 1 / odds, ties), -1)
        / (odds + 1 / odds + ties)[..., None]
    )


@dataclass(frozen=True, eq=False)
class Davidson:
    """The model of some matches, under a prior with this sd in log-odds.

    A point holds the matches' parameters less the last rating, which the others fix, and then
    log(nu / 2) if there are any ties.
    """

    matches: Matches
    prior_sd: float

    @cached_property
    def has_ties(self) -> bool:
        """Where no vote is a tie, ties are taken to be impossible."""
        return bool(self.matches.counts[:, TIE].any())

    @cached_property
    def precision(self) -> Floats:
        """Of the parameters' normal prior, which ties each rating to those of its opponents."""
        size = self.matches.size
        precision = self.matches.gram(self.matches.spread(self.prior_sd**-2))
        if self.matches.position:
            precision[size], precision[:, size] = 0, 0
            precision[size, size] = 1 / POSITION_SD**2
        return precision

    @cached_property
    def root(self) -> Floats:
        """Turns standard normals into parameters from the prior, whose ratings average zero."""
        values, axes = np.linalg.eigh(self.precision)
        return axes[:, 1:] / np.sqrt(values[1:])

    def recipe(self) -> Recipe:
        """The PyMC model."""
        matches = self.matches
        data = {
            "first": matches.first,
            "second": matches.second,
            "counts": matches.counts,
            "root": self.root,
        }
        options = {"ties": self.has_ties, "position": matches.position}
        return Recipe("bradley_terry.bradley_terry", data, options)

    def log_density(self, points: Floats) -> Floats:
        """The posterior at each point, up to a constant."""
        parameters, ties = self.unpacked(points)
        total = self._log_likelihood(parameters, ties)
        total -= np.einsum("ij,ij->i", parameters @ self.precision, parameters) / 2
        if self.has_ties:
            total += points[:, -1] * (self.matches.counts[:, TIE].sum() + 1)
            total -= 2 * np.logaddexp(0, points[:, -1])
        return np.where(np.isfinite(total), total, -np.inf)

    def unpacked(self, points: Floats) -> tuple[Floats, Floats]:
        """The parameters and nu at each point."""
        last, count = self.matches.size - 1, len(self.precision) - 1
        parameters = np.insert(points[:, :count], last, -points[:, :last].sum(axis=1), axis=1)
        return parameters, 2 * np.exp(points[:, -1]) if self.has_ties else np.zeros(len(points))

    def proposal(self, start: Floats) -> Proposal:
        """The normal nearest to the posterior, by Fisher scoring on averages over that normal."""
        matches, design, mean = self.matches, self.matches.design, start.copy()
        (wins, losses, tied), n = matches.counts.T, matches.votes
        nodes, shares = np.array([[-(3**0.5)], [0], [3**0.5]]), np.array([1, 4, 1]) / 6
        spread, log_ties_variance = np.zeros(len(n)), 0.0
        log_ties = special.logit((tied.sum() + 1) / (n.sum() + 2))
        for _ in range(50):
            lead, ties = design @ mean + nodes * spread, 2 * np.exp(log_ties) * self.has_ties
            chances = outcome_chances(lead, ties)
            margin, tie = chances[..., WIN] - chances[..., LOSS], chances[..., TIE]
            bend = ties / 2 * np.sinh(lead / 2)
            slope = 0.5 + ties / 4 * np.cosh(lead / 2) / np.hypot(1, bend)
            surplus, variance = wins - losses - n * margin, np.maximum(1 - tie - margin**2, 1e-300)
            precision = matches.gram(shares @ (n * variance * slope**2)) + self.precision
            covariance = matches.inverse(precision)
            step = covariance @ (design.T @ (shares @ (surplus * slope)) - self.precision @ mean)
            mean += step / max(np.abs(design @ step).max() / 2, 1)
            spread = np.sqrt(matches.lead_variances(covariance))
            moved = step @ precision @ step
            if self.has_ties:
                # The tie parameter is orthogonal to the leads, so it takes a step of its own.
                even = special.expit(log_ties)
                score = shares @ (surplus * bend / np.hypot(1, bend) + tied - n * tie)
                information = shares @ (n * tie * (1 - tie - margin**2 * tie / variance))
                log_ties_variance = 1 / (information.sum() + 2 * even * (1 - even))
                change = (score.sum() + 1 - 2 * even) * log_ties_variance
                log_ties += np.clip(change, -1, 1)
                moved += change**2 / log_ties_variance
            if moved < 1e-3:
                break

        free = np.arange(len(mean)) != matches.size - 1
        mean, covariance = mean[free], covariance[np.ix_(free, free)]
        if self.has_ties:
            mean, covariance = np.append(mean, log_ties), np.pad(covariance, (0, 1))
            covariance[-1, -1] = log_ties_variance
        return Proposal.normal(mean, covariance)

    def _log_likelihood(self, parameters: Floats, ties: Floats) -> Floats:
        """Less the ties' own term. Single precision serves where it is good to hundredths."""
        matches = self.matches
        starts = np.arange(0, len(matches.votes), _ROWS)
        coarse = np.linalg.norm(np.add.reduceat(matches.votes, starts)) < 4e5
        kind: type[np.floating] = np.float32 if coarse else np.float64
        margins, votes = (
            (2 * matches.scores - matches.votes).astype(kind),
            matches.votes.astype(kind),
        )
        total = np.zeros(len(parameters))
        for begin in range(0, len(total), _POINTS):
            part = slice(begin, begin + _POINTS)
            halves, nu = (parameters[part].T / 2).astype(kind, order="C"), ties[part].astype(kind)
            shown_first = halves[: matches.size] + halves[-1] * matches.position
            for start in starts:
                rows = slice(start, start + _ROWS)
                half = shown_first[matches.first[rows]] - halves[matches.second[rows]]
                with np.errstate(all="ignore"):
                    # `outcome_chances`, by functions that NumPy vectorises on every processor.
                    odds = np.exp(np.abs(half))
                    if self.has_ties:
                        bend = (odds - 1 / odds) * (nu / 4)
                        odds *= bend + np.sqrt(1 + bend * bend)
                        half = np.copysign(np.log(odds), half)
                    total[part] += margins[rows] @ half
                    total[part] -= votes[rows] @ np.log(odds + 1 / odds + nu)
        return total
