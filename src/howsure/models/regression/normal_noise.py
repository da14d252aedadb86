"""Normal noise. Given its sd the coefficients are normal, which leaves one integral.

    y ~ Normal(x @ (coefficient + uneven_error), study_sd)
    uneven_error ~ Normal(0, study_sd² × excess / n), on the basis
    study_sd² = noise² × tail_factor + rounding², and sd² = noise² + rounding²

Uneven noise moves the line through these rows further from the true line than one sd accounts for,
and `uneven_error` is that further error. It gives a sandwich posterior (Müller 2013). A model of
each row's sd would weight the rows, and so estimate another line wherever the truth is not
straight.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from howsure.core.types import Floats
from howsure.data.linear_design import Columns, blocks
from howsure.frequentist.least_squares import BLENDED
from howsure.models.base import NamedDraws, Reduction
from howsure.models.closed_forms.grids import zoomed
from howsure.models.closed_forms.mixture import JointDraws, NormalMixture
from howsure.models.closed_forms.posterior import CHAINS, DRAWS, Posterior, Tabulated
from howsure.models.kurtosis import define_tail_factor, tail_factor
from howsure.models.regression.linear import Regression
from howsure.models.regression.prior import BasisPrior

_GRID_POINTS = 601
# Gauss-Hermite quadrature over the tail factor's standard normal, on which the prior is smooth.
_TAIL_NODES, _TAIL_WEIGHTS = hermegauss(5)


@dataclass(frozen=True, eq=False)
class _Grid:
    """Evenly spaced points, and a density there up to a constant."""

    points: Floats
    density: Floats

    @cached_property
    def below(self) -> Floats:
        """The trapezoid rule, with Euler and Maclaurin's correction for each upper end."""
        below = np.cumsum(self.density) - self.density / 2 - np.gradient(self.density) / 12
        return np.maximum.accumulate(np.maximum(below / below[-1], 0))


@dataclass(frozen=True, eq=False)
class NormalRegression(Regression):
    """The default regression, which needs of the rows only their least-squares fit.

    The integral is over `log_noise`: the log of the standardised noise × √tail_factor.
    """

    def define(self, pm: Any) -> None:
        fit = self.least_squares
        theta, line = self.define_line(pm)
        noise, rounding = self.prior.of_noise(fit).define(pm, "noise"), (fit.scale * fit.floor) ** 2
        factor = 1 if fit.tail_spread is None else define_tail_factor(pm, fit.tail_spread)
        study_sd = pm.Deterministic("study_sd", pm.math.sqrt(noise**2 * factor + rounding))
        self.define_fit(pm, theta, study_sd**2, noise**2 + rounding)
        if fit.excess is not None:
            excess, axes = self._excess_axes
            root = self.to_units / fit.scale @ (axes * np.sqrt(excess / fit.n))
            error = study_sd * (pm.Normal("uneven_z", dims="axis") @ root.T)
            line += pm.Deterministic("uneven_error", error, dims="term")

        if self.rows is not None:
            mean = self.define_x(pm, self.rows) @ line
            pm.Normal("y", mean, study_sd, observed=self.rows.y, dims="row")
            return
        # A loaded result holds only the sufficient statistics.
        line_theta, sd = np.linalg.inv(self.to_units) @ (line - self.offset), study_sd / fit.scale
        pm.Normal("least_squares", line_theta, sd / np.sqrt(fit.n), observed=fit.theta, dims="axis")
        pm.Gamma("rss", fit.df / 2, 1 / (2 * sd**2), observed=max(fit.rss, 1e-300))

    def closed_form(self, rng: np.random.Generator) -> dict[str, Posterior | Floats]:
        fit, grid = self.least_squares, self._log_noise
        log_noise = np.interp(rng.random(DRAWS), grid.below, grid.points)
        variables: dict[str, Any] = self._variables(log_noise[:, None], rng)
        coefficient = variables["coefficient"].reshape(CHAINS, -1, len(fit.theta))
        margins = self._mixture(self.to_units, self.offset[:, None])
        variables["coefficient"] = JointDraws(coefficient, margins)
        if fit.tail_spread is None:
            sds = Tabulated(fit.scale * np.sqrt(self._variance(grid.points)), grid.below, 0)
            variables["sd"] = JointDraws(variables["sd"].reshape(CHAINS, -1), sds)
        return variables

    def reduction(self) -> Reduction:
        points, weights = self._nodes
        mean = weights @ points
        variance = weights @ (points - mean) ** 2
        return Reduction(
            lambda points: self._log_density(points[:, 0]),
            np.array([mean]),
            np.array([[variance]]),
            self._variables,
        )

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        fit = self.least_squares
        if fit.excess is None or "uneven_error" in draws:
            return {}
        # Along each axis, it has this share of the variance of the least-squares error.
        excess, axes = self._excess_axes
        shares = excess / (1 + excess)
        means = shares * ((fit.theta - self.theta(draws["coefficient"])) @ axes)
        sds = draws["study_sd"] / fit.scale * np.sqrt(shares / fit.n)
        return {"uneven_error": rng.normal(means, sds) @ (self.to_units @ axes).T}

    def best_fit(self, draws: NamedDraws) -> Floats:
        fit = self.least_squares
        return np.append(fit.theta, np.log(max(fit.variance - fit.floor**2, 1e-300)) / 2)

    def typical_theta(self) -> tuple[Floats, Floats, float]:
        (points, weights), (_, to_theta, _) = self._nodes, self._independent
        log_noise = np.array([weights @ points])
        (means,), (variances,) = self._conditional(log_noise)
        scale = np.sqrt(self._variance(log_noise)).item()
        return to_theta @ means, to_theta * variances @ to_theta.T, scale

    def predictive(
        self,
        draws: NamedDraws,
        columns: Columns,
        count: int,
        level: float,
        rng: np.random.Generator,
    ) -> Floats:
        tails = np.array([[1 - level], [1 + level]]) / 2
        log_noise, weights = self._nodes
        variances, figures = self._variance(log_noise), np.empty((7, count))
        figures[2] = np.sqrt(variances @ weights)
        for part in blocks(count, 2 * len(weights), 256):
            mean = self._mixture(self.likelihood.design.basis(columns, part).T)
            new = NormalMixture(mean.means, np.sqrt(mean.sds**2 + variances), weights)
            figures[:2, part] = mean.mean, mean.sd
            figures[3:, part] = np.vstack([mean.quantile(tails), new.quantile(tails)])
        return figures

    @cached_property
    def _excess_axes(self) -> tuple[Floats, Floats]:
        """The eigenvalues and eigenvectors of the covariance that uneven noise adds."""
        assert self.least_squares.excess is not None
        excess, axes = np.linalg.eigh(self.least_squares.excess)
        return np.maximum(excess, 0), axes

    @cached_property
    def _independent(self) -> tuple[BasisPrior, Floats, Floats]:
        """Coordinates z that are independent in the prior, and whose estimates err by sd / √n.

        Returns their prior, the matrix that turns z into theta, and the estimate of z.
        """
        fit, prior = self.least_squares, self.basis_prior
        if fit.excess is None:
            return prior, prior.axes, fit.theta @ prior.axes
        root = np.linalg.cholesky(fit.covariance(BLENDED) * fit.n / fit.variance)
        left, precisions, right = np.linalg.svd(prior.axes.T @ root / prior.sd[:, None])
        sd = 1 / np.maximum(precisions, 1e-20)
        prior = BasisPrior(right.T, prior.mean / prior.sd @ left * sd, sd)
        return prior, root @ right.T, right @ np.linalg.solve(root, fit.theta)

    def _variance(self, log_noise: Floats) -> Floats:
        """With the rounding's."""
        return np.exp(2 * log_noise) + self.least_squares.floor**2

    def _tail_prior(self, log_noise: Floats) -> Floats:
        """The joint prior mass of each `log_noise` and each node of the tail factor."""
        factors = tail_factor(_TAIL_NODES, self.least_squares.tail_spread)
        log_prior = self.noise_log_prior(log_noise[:, None] - np.log(factors) / 2)
        return _TAIL_WEIGHTS * np.exp(log_prior)

    def _log_density(self, log_noise: Floats) -> Floats:
        """Its posterior, up to a constant, with the coefficients and the tail factor summed out."""
        fit, (prior, _, estimate) = self.least_squares, self._independent
        if fit.tail_spread is None:
            log_prior = self.noise_log_prior(log_noise)
        else:
            log_prior = np.log(self._tail_prior(log_noise).sum(axis=1))
        variance = self._variance(log_noise)
        of_residuals = fit.df * np.log(variance) + fit.rss / variance
        marginal = prior.sd**2 + variance[:, None] / fit.n
        of_estimates = (np.log(marginal) + (estimate - prior.mean) ** 2 / marginal).sum(axis=1)
        return log_prior - (of_residuals + of_estimates) / 2

    @cached_property
    def _log_noise(self) -> _Grid:
        """That posterior, over its bulk."""
        fit, (prior, _, estimate) = self.least_squares, self._independent
        # Rounding can leave the data no lower limit to offer, and then the prior sets it.
        least = min(np.sqrt(fit.variance), self.prior.of_noise(fit).lower / fit.scale)
        low = np.log(least) - 12
        # Noise far above the residuals' is how the model explains a prior that is far off.
        high = np.log(max(np.abs(estimate - prior.mean).max(), 1, fit.floor)) + 30
        grid, values = zoomed(self._log_density, np.linspace(low, high, _GRID_POINTS))
        return _Grid(grid, np.exp(values - values.max()))

    @cached_property
    def _nodes(self) -> tuple[Floats, Floats]:
        """As few of those points as integrate a smooth function to full precision, with weights."""
        grid, density = self._log_noise.points, self._log_noise.density
        step = min(0.6 / np.sqrt(2 * self.least_squares.df), 0.25)
        every = int(np.clip(step / (grid[1] - grid[0]), 1, _GRID_POINTS // 16))
        return grid[::every], density[::every] / density[::every].sum()

    def _conditional(self, log_noise: Floats) -> tuple[Floats, Floats]:
        """The means and variances of the independent coordinates, for each log noise."""
        prior, _, estimate = self._independent
        error = self._variance(log_noise)[:, None] / self.least_squares.n
        shrinkage = error / (prior.sd**2 + error)
        return estimate + (prior.mean - estimate) * shrinkage, prior.sd**2 * shrinkage

    def _mixture(self, contrasts: Floats, offset: float | Floats = 0.0) -> NormalMixture:
        """The posterior of offset + contrasts @ theta."""
        log_noise, weights = self._nodes
        means, variances = self._conditional(log_noise)
        rotated = contrasts @ self._independent[1]
        sizes = np.abs(rotated).max(axis=1, keepdims=True)
        sds = sizes * np.sqrt((rotated / sizes) ** 2 @ variances.T)
        return NormalMixture(offset + rotated @ means.T, sds, weights)

    def _variables(self, points: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        """Draws of the model's variables, given a column of draws of the log noise."""
        fit, (prior, to_theta, _), log_noise = self.least_squares, self._independent, points[:, 0]
        means, variances = self._conditional(log_noise)
        # Rotating the normals too makes the draws independent of the axes' arbitrary signs.
        normals = rng.standard_normal(means.shape) @ prior.axes
        theta = (means + np.sqrt(variances) * normals) @ to_theta.T

        factor = np.ones(len(theta))
        if fit.tail_spread is not None:
            factor = self._tail_factors(log_noise, rng)
        noise, study_variance = np.exp(log_noise) / np.sqrt(factor), self._variance(log_noise)
        variance = noise**2 + fit.floor**2
        variables = {
            "coefficient": self.coefficients(theta),
            "sd": fit.scale * np.sqrt(variance),
            "r2": self.r2(theta, study_variance, variance),
            "rotated_theta": theta @ self.basis_prior.axes,
            "noise": fit.scale * noise,
            "study_sd": fit.scale * np.sqrt(study_variance),
        }
        return variables if fit.tail_spread is None else variables | {"tail_factor": factor}

    def _tail_factors(self, log_noise: Floats, rng: np.random.Generator) -> Floats:
        """A draw given each log noise, from the normal with the moments of its log's posterior.

        Only the noise's prior bears on it, and that is all but log-linear over the factor's range.
        """
        points = self._log_noise.points
        weights = self._tail_prior(points)
        weights /= weights.sum(axis=1, keepdims=True)
        means = weights @ _TAIL_NODES
        sds = np.sqrt(weights @ _TAIL_NODES**2 - means**2)
        z = rng.normal(np.interp(log_noise, points, means), np.interp(log_noise, points, sds))
        return tail_factor(z, self.least_squares.tail_spread)
