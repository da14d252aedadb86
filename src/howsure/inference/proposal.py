"""The importance sampler's proposal: a Student-t copula with flexible margins."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from howsure.core.types import Floats

# The margins are fitted to the target at these probabilities.
_KNOTS = special.ndtr(np.linspace(-2.4, 2.4, 13))
# Erring wide costs a little efficiency; erring narrow gives weights with heavy tails.
_WIDENING = 1.06


@dataclass(frozen=True)
class Proposal:
    """Correlated t variates z, each sent through its own increasing curve.

    Posteriors of scales are skewed, which a plain Student-t pays for in every dimension. The
    curve is centre + Σ slope × basis(z), whose four terms set each side's width and tail.
    """

    centre: Floats
    slopes: Floats
    cholesky: Floats
    lightness: float = 1.0

    @classmethod
    def standard(cls, size: int) -> Self:
        """Independent, centred on zero, with unit scale."""
        return cls(np.zeros(size), np.tile([[1.0], [1.0], [0.0], [0.0]], size), np.eye(size))

    @classmethod
    def normal(cls, mean: Floats, covariance: Floats) -> Self:
        """This normal, with Student's tails."""
        sds = np.sqrt(covariance.diagonal())
        return cls(mean, np.outer([1, 1, 0, 0], sds), np.linalg.cholesky(covariance) / sds[:, None])

    @property
    def df(self) -> float:
        """More dimensions need lighter tails, as all share one radius."""
        return (6.0 + 2.0 * len(self.centre)) * self.lightness

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """Points, their log-density up to a constant, and the variates behind them."""
        white = self.variates(count, rng)
        points, log_slope = self.transform(white)
        return points, self.log_density(white) - log_slope, white @ self.cholesky.T

    def variates(self, count: int, rng: np.random.Generator) -> Floats:
        """Uncorrelated t variates."""
        white = rng.standard_normal((count, len(self.centre)))
        return white * np.sqrt(self.df / rng.chisquare(self.df, (count, 1)))

    def log_density(self, white: Floats) -> Floats:
        """Of `variates`, up to a constant."""
        radius = np.einsum("ij,ij->i", white, white)
        return -(self.df + len(self.centre)) / 2 * np.log1p(radius / self.df)

    def transform(self, white: Floats) -> tuple[Floats, Floats]:
        """The points of these variates, and the log of the Jacobian up to a constant."""
        z = white @ self.cholesky.T
        root = np.sqrt(1 + z**2)
        left, right = (z - root) / 2, (z + root) / 2
        low, high, low_tail, high_tail = self.slopes
        points = self.centre + left * (low - low_tail * left) + right * (high + high_tail * right)
        slope = (right * (high + 2 * high_tail * right) - left * (low - 2 * low_tail * left)) / root
        return points, np.log(slope).sum(axis=1)

    def fitted(self, points: Floats, z: Floats, weights: Floats) -> Self:
        """The proposal that matches weighted draws of this one."""
        if weights.max() > 0.9:
            raise FloatingPointError("One point has nearly all the weight.")
        size = len(self.centre)
        knots = special.stdtrit(self.df, _KNOTS) / _WIDENING
        root = np.sqrt(1 + knots**2)
        left, right = (knots - root) / 2, (knots + root) / 2
        basis = np.column_stack([left, right, -(left**2), right**2])
        average = basis.mean(axis=0)
        centre, slopes = np.empty(size), np.empty((4, size))
        for i, column in enumerate(points.T):
            order = np.argsort(column)
            ranks = np.cumsum(weights[order]) - weights[order] / 2
            quantiles = np.interp(_KNOTS, ranks, column[order])
            slopes[:, i] = optimize.nnls(basis - average, quantiles - quantiles.mean())[0]
            slopes[:2, i] = np.maximum(slopes[:2, i], np.ptp(quantiles) / 50)
            centre[i] = quantiles.mean() - average @ slopes[:, i]

        covariance = np.atleast_2d(np.cov(z.T, aweights=weights))
        spread = np.sqrt(np.diag(covariance))
        # Shrink correlations by about their sampling noise, but never a strong one by much.
        correlation = covariance / np.outer(spread, spread)
        noise = min(size * float(weights @ weights), 0.5) * np.linalg.eigvalsh(correlation)[0]
        correlation = (1 - noise) * correlation + (noise + 1e-12) * np.eye(size)
        return type(self)(centre, slopes, np.linalg.cholesky(correlation), self.lightness)
