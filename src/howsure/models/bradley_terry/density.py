"""The posterior of Davidson's model, worked out in NumPy.

With a hundred ratings or more, a proposal can't be adapted from draws. This model's posterior is
close to a normal that can be calculated, which importance weights then correct.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from howsure.core.types import LOSS, TIE, WIN, Floats
from howsure.models.bradley_terry.prior import RatingPrior

# Gauss-Hermite quadrature of a standard normal, on three nodes.
_NODES, _WEIGHTS = np.sqrt(3) * np.array([[-1], [0], [1]]), np.array([1, 4, 1]) / 6
# The density is evaluated in blocks of this many rows by this many points, which fit the cache.
_ROWS, _POINTS = 128, 256


def outcome_chances(lead: Floats, nu: Floats | float) -> Floats:
    """The chances of a win, a loss and a tie, on a new last axis, for a lead in log-odds."""
    odds = np.exp(lead / 2 + np.arcsinh(nu / 2 * np.sinh(lead / 2)))
    weights = np.stack(np.broadcast_arrays(odds, 1 / odds, nu), axis=-1)
    return weights / (odds + 1 / odds + nu)[..., None]


@dataclass(frozen=True, eq=False)
class DavidsonDensity:
    """Of the matches that a prior is about.

    A point holds their parameters less the last rating, which the others fix. If there are any
    ties, it ends in the logit of the tie rate, which is log(nu / 2).
    """

    prior: RatingPrior

    def log_density(self, points: Floats) -> Floats:
        """The posterior at each point, up to a constant."""
        matches, (parameters, nu) = self.prior.matches, self.unpacked(points)
        total = self._log_likelihood(parameters, nu) + self.prior.log_density(parameters)
        if matches.has_ties:
            tie_logit = points[:, -1]
            uniform_prior = tie_logit - 2 * np.logaddexp(0, tie_logit)
            total += tie_logit * matches.counts[:, TIE].sum() + uniform_prior
        return total

    def unpacked(self, points: Floats) -> tuple[Floats, Floats]:
        """The parameters and nu at each point."""
        matches = self.prior.matches
        last, count = matches.size - 1, matches.size - 1 + matches.position
        parameters = np.insert(points[:, :count], last, -points[:, :last].sum(axis=1), axis=1)
        return parameters, 2 * np.exp(points[:, -1]) if matches.has_ties else np.zeros(len(points))

    def nearest_normal(self, start: Floats) -> tuple[Floats, Floats]:
        """The mean and covariance of a variational normal, by Fisher scoring from `start`.

        Each step averages the score and the information over the current normal.
        """
        matches, prior_precision = self.prior.matches, self.prior.precision
        (wins, losses, ties), n, design = matches.counts.T, matches.votes, matches.design
        mean, lead_sds = start.copy(), np.zeros(len(n))
        tie_logit, tie_variance = special.logit((ties.sum() + 1) / (n.sum() + 2)), 0.0
        for _ in range(50):
            lead, nu = design @ mean + _NODES * lead_sds, 2 * np.exp(tie_logit) * matches.has_ties
            chances = outcome_chances(lead, nu)
            # A vote's margin is 1 for a win, -1 for a loss and 0 for a tie.
            margin, tie = chances[..., WIN] - chances[..., LOSS], chances[..., TIE]
            residual = wins - losses - n * margin
            variance = np.maximum(1 - tie - margin**2, 1e-300)
            # The margin's natural parameter is lead / 2 + arcsinh(bend), with this slope in lead.
            bend = nu / 2 * np.sinh(lead / 2)
            slope = 0.5 + nu / 4 * np.cosh(lead / 2) / np.hypot(1, bend)

            precision = matches.gram(_WEIGHTS @ (n * variance * slope**2)) + prior_precision
            covariance = matches.inverse(precision)
            step = covariance @ (
                design.T @ (_WEIGHTS @ (residual * slope)) - prior_precision @ mean
            )
            mean += step / max(np.abs(design @ step).max() / 2, 1)
            lead_sds = np.sqrt(matches.lead_variances(covariance))
            decrement = step @ precision @ step
            if matches.has_ties:
                # The tie parameter is orthogonal to the leads, so it takes a step of its own.
                tie_rate = special.expit(tie_logit)
                score = _WEIGHTS @ (residual * bend / np.hypot(1, bend) + ties - n * tie)
                information = _WEIGHTS @ (n * tie * (1 - tie - margin**2 * tie / variance))
                tie_variance = 1 / (information.sum() + 2 * tie_rate * (1 - tie_rate))
                tie_step = (score.sum() + 1 - 2 * tie_rate) * tie_variance
                tie_logit += np.clip(tie_step, -1, 1)
                decrement += tie_step**2 / tie_variance
            if decrement < 1e-3:
                break

        free = np.arange(len(mean)) != matches.size - 1
        mean, covariance = mean[free], covariance[np.ix_(free, free)]
        if matches.has_ties:
            mean, covariance = np.append(mean, tie_logit), np.pad(covariance, (0, 1))
            covariance[-1, -1] = tie_variance
        return mean, covariance

    def _log_likelihood(self, parameters: Floats, nus: Floats) -> Floats:
        """Less the ties' own term. Single precision serves where it is good to hundredths."""
        matches = self.prior.matches
        starts = np.arange(0, len(matches.votes), _ROWS)
        coarse = np.linalg.norm(np.add.reduceat(matches.votes, starts)) < 4e5
        kind: type[np.floating] = np.float32 if coarse else np.float64
        margins = (2 * matches.scores - matches.votes).astype(kind)
        votes = matches.votes.astype(kind)
        total = np.zeros(len(parameters))
        for begin in range(0, len(total), _POINTS):
            part = slice(begin, begin + _POINTS)
            halves, nu = (parameters[part].T / 2).astype(kind, order="C"), nus[part].astype(kind)
            shown_first = halves[: matches.size] + halves[-1] * matches.position
            for start in starts:
                rows = slice(start, start + _ROWS)
                half = shown_first[matches.first[rows]] - halves[matches.second[rows]]
                with np.errstate(all="ignore"):
                    # `outcome_chances`, by functions that NumPy vectorises on every processor.
                    odds = np.exp(np.abs(half))
                    if matches.has_ties:
                        bend = (odds - 1 / odds) * (nu / 4)
                        odds *= bend + np.sqrt(1 + bend * bend)
                        half = np.copysign(np.log(odds), half)
                    total[part] += margins[rows] @ half
                    total[part] -= votes[rows] @ np.log(odds + 1 / odds + nu)
        return total
