"""Normal noise of one size. Given its sd the coefficients are normal, which leaves one integral."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from howsure.analyses.regression.design import Columns, blocks
from howsure.analyses.regression.fit import Regression
from howsure.analyses.regression.prior import BasisPrior
from howsure.core.types import Floats
from howsure.inference.diagnostics import CHAINS, DRAWS, EXACT
from howsure.inference.engines import sample, wants_exact
from howsure.models.closed_forms.grids import zoomed
from howsure.models.closed_forms.mixture import JointDraws, NormalMixture
from howsure.models.closed_forms.posterior import Draws, Tabulated
from howsure.inference.recipe import Recipe
from howsure.results.fit import Solution
from howsure.results.result import Result

_GRID_POINTS = 601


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
    """The default regression, which needs of the rows only their least-squares fit."""

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        fit, shape = self.least_squares, (CHAINS, -1, len(self.likelihood.design))
        if exact := wants_exact(engine):
            log_sd = np.interp(rng.random(DRAWS), self._log_sd.below, self._log_sd.points)
            parameters, diagnostics = self._draw(log_sd, rng), EXACT
        else:
            found = sample(self.recipe(), engine, rng)
            parameters, diagnostics = np.concatenate(list(found["parameters"])), found.diagnostics
        noise, log_sd = self._log_sd, parameters[:, -1]
        if fit.noise_df:
            # Long tails leave the sd less certain than the coefficients' errors need it to be.
            shares = np.interp(log_sd, noise.points, noise.below)
            noise = self._log_sd_on(fit.noise_df)
            log_sd = np.interp(shares, noise.below, noise.points)
        coefficient = Draws(self.coefficients(parameters).reshape(shape))
        sd = Draws(fit.scale * np.exp(log_sd).reshape(CHAINS, -1))
        if exact:
            to_units, offset = self.units.values()
            coefficient = JointDraws(coefficient.values, self._mixture(to_units, offset[:, None]))
            sd = JointDraws(sd.values, Tabulated(fit.scale * np.exp(noise.points), noise.below, 0))
        r2 = Draws(self.r2(parameters, np.exp(2 * log_sd)).reshape(CHAINS, -1))
        quantities = self.quantities(coefficient, sd, r2, level)
        parameters = np.column_stack([parameters[:, :-1], log_sd])
        return Solution(quantities, diagnostics, {"parameters": parameters})

    def recipe(self) -> Recipe:
        fit, (prior, to_theta, seen) = self.least_squares, self._independent
        data = {"estimate": seen, "n": float(fit.n), "rss": fit.rss}
        data |= prior.data() | {"axes": to_theta}
        return Recipe("regression.normal_noise", data | self.units)

    def best_fit(self, result: Result) -> Floats:
        return np.append(self.least_squares.theta, np.log(self.least_squares.variance) / 2)

    def predictive(self, result: Result, columns: Columns, count: int) -> Floats:
        tails = np.array([[1 - result.level], [1 + result.level]]) / 2
        log_sd, weights = self._nodes
        figures = np.empty((7, count))
        figures[2] = np.sqrt(np.exp(2 * log_sd) @ weights)
        for part in blocks(count, 2 * len(weights), 256):
            mean = self._mixture(self.likelihood.design.basis(columns, part).T)
            new = NormalMixture(mean.means, np.hypot(mean.sds, np.exp(log_sd)), weights)
            figures[:2, part] = mean.mean, mean.sd
            figures[3:, part] = np.vstack([mean.quantile(tails), new.quantile(tails)])
        return figures

    @cached_property
    def _independent(self) -> tuple[BasisPrior, Floats, Floats]:
        """Coordinates z that are independent in the prior, and whose estimates err by sd / √n.

        Returns their prior, the matrix that turns z into theta, and the estimate of z.
        """
        fit, prior = self.least_squares, self.basis_prior
        if fit.sandwich is None:
            return prior, prior.axes, fit.theta @ prior.axes
        variances, axes = np.linalg.eigh(fit.sandwich * fit.n / fit.variance)
        root = axes * np.sqrt(np.maximum(variances, 1e-14 * variances[-1])) @ axes.T
        left, precisions, right = np.linalg.svd(prior.axes.T @ root / prior.sd[:, None])
        sd = 1 / np.maximum(precisions, 1e-20)
        prior = replace(prior, axes=right.T, mean=prior.mean / prior.sd @ left * sd, sd=sd)
        return prior, root @ right.T, right @ np.linalg.solve(root, fit.theta)

    @cached_property
    def _log_sd(self) -> _Grid:
        return self._log_sd_on(self.least_squares.df)

    def _log_sd_on(self, df: float) -> _Grid:
        """The posterior of log sd, where the residuals' variance has these degrees of freedom."""
        fit, (prior, _, seen) = self.least_squares, self._independent
        gaps = seen - prior.mean
        # Noise far above the residuals' is how the model explains a prior that is far off.
        low = np.log(fit.variance) / 2 - 8
        high = max(low, np.log(max(np.abs(gaps).max(), 1))) + 30

        def log_density(grid: Floats) -> Floats:
            total = prior.sd**2 + np.exp(2 * grid[:, None]) / fit.n
            return (
                prior.log_sd_density(grid)
                - df * (grid + fit.variance * np.exp(-2 * grid) / 2)
                - (np.log(total) + gaps**2 / total).sum(axis=1) / 2
            )

        grid, values = zoomed(log_density, np.linspace(low, high, _GRID_POINTS))
        return _Grid(grid, np.exp(values - values.max()))

    @cached_property
    def _nodes(self) -> tuple[Floats, Floats]:
        """As few of those points as integrate a smooth function to full precision, with weights."""
        grid, density = self._log_sd.points, self._log_sd.density
        step = min(0.6 / np.sqrt(2 * self.least_squares.df), 0.25)
        every = int(np.clip(step / (grid[1] - grid[0]), 1, _GRID_POINTS // 16))
        return grid[::every], density[::every] / density[::every].sum()

    def _conditional(self, log_sd: Floats) -> tuple[Floats, Floats]:
        """The means and variances of the independent coordinates, for each log sd."""
        prior, _, seen = self._independent
        error = np.exp(2 * log_sd[:, None]) / self.least_squares.n
        pull = error / (prior.sd**2 + error)
        return seen + (prior.mean - seen) * pull, prior.sd**2 * pull

    def _mixture(self, contrasts: Floats, offset: float | Floats = 0.0) -> NormalMixture:
        """The posterior of offset + contrasts @ theta."""
        log_sd, weights = self._nodes
        means, variances = self._conditional(log_sd)
        rotated = contrasts @ self._independent[1]
        sizes = np.abs(rotated).max(axis=1, keepdims=True)
        sds = sizes * np.sqrt((rotated / sizes) ** 2 @ variances.T)
        return NormalMixture(offset + rotated @ means.T, sds, weights)

    def _draw(self, log_sd: Floats, rng: np.random.Generator) -> Floats:
        means, variances = self._conditional(log_sd)
        prior, to_theta, _ = self._independent
        # Rotating the noise too makes the draws independent of the axes' arbitrary signs.
        noise = rng.standard_normal(means.shape) @ prior.axes
        return np.column_stack([(means + np.sqrt(variances) * noise) @ to_theta.T, log_sd])
