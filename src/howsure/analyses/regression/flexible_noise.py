"""Student-t noise and noise that varies with the inputs, whose posteriors are sampled."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from howsure.analyses.regression.design import Columns, blocks
from howsure.analyses.regression.fit import Regression
from howsure.core.checks import check_choice
from howsure.core.progress import progress_bar
from howsure.core.types import Floats
from howsure.inference.diagnostics import CHAINS, Diagnostics
from howsure.inference.engines import ENGINES, MOST_IMPORTANCE_PARAMETERS, sample
from howsure.models.closed_forms.posterior import Draws
from howsure.inference.recipe import Recipe
from howsure.results.fit import Solution, still_held
from howsure.comparisons.quantity import Quantity
from howsure.results.result import Result

# With many rows the posterior is near normal, and importance sampling copes with this many.
_MOST_NEAR_NORMAL = 120
_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class FlexibleRegression(Regression):
    """A regression whose likelihood has no short summary, so that fitting goes over every row."""

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        parameters, diagnostics = self._sample(engine, rng)
        likelihood, chains = self.likelihood, parameters.reshape(CHAINS, -1, parameters.shape[1])
        variance = self._noise_variance(parameters)
        sd = Draws(self.least_squares.scale * np.sqrt(variance).reshape(CHAINS, -1))
        coefficient = Draws(self.coefficients(chains))
        r2 = Draws(self.r2(parameters, variance).reshape(CHAINS, -1))
        quantities = self.quantities(coefficient, sd, r2, level)
        if likelihood.varying:
            noise, start = likelihood.noise, len(likelihood.design)
            slopes = Draws(chains[..., start : start + len(noise)] @ noise.to_units[1:].T)
            quantities.append(
                Quantity("log_sd_slope", slopes, noise.labels[1:], "noise_column", own_units=True)
            )
        if likelihood.heavy:
            quantities.append(
                Quantity("nu", Draws(2 + np.exp(chains[..., -1])), bounds=(2, np.inf))
            )
        return Solution(quantities, diagnostics, {"parameters": parameters})

    def recipe(self) -> Recipe:
        rows, fit = still_held(self.rows, "build its model"), self.least_squares
        basis, noise = self.likelihood.bases(rows.columns, slice(0, fit.n))
        start, steps = self._laplace
        data = {
            "y": (rows.y - fit.centre) / fit.scale,
            "basis": np.ascontiguousarray(basis.T),
            "noise_basis": np.repeat(noise.T, fit.n // noise.shape[1], axis=0),
            "floor": self.likelihood.floor,
            "start": start,
            "steps": steps,
            "noise_prior": (self.prior.slope_sd, self.prior.tail_rate),
        }
        data |= self.basis_prior.data() | self.units
        return Recipe("regression.flexible_noise", data, {"heavy": self.likelihood.heavy})

    def best_fit(self, result: Result) -> Floats:
        return result.latent["parameters"].mean(axis=0)

    def predictive(self, result: Result, columns: Columns, count: int) -> Floats:
        parameters = result.latent["parameters"]
        draws = len(parameters)
        # Evenly spread noise, shared by all rows, keeps the bands smooth.
        shares = (result.generator().permutation(draws)[:, None] + 0.5) / draws
        nu = self.likelihood.at(parameters, columns, slice(0, 1)).nu
        noise = special.ndtri(shares) if nu is None else special.stdtrit(nu, shares)
        ends = np.rint(np.array([1 - result.level, 1 + result.level]) / 2 * (draws - 1)).astype(int)
        figures = np.empty((7, count))
        for part in blocks(count, draws, 16):
            found = self.likelihood.at(parameters, columns, part)
            figures[:2, part] = found.mean.mean(axis=0), found.mean.std(axis=0)
            figures[2, part] = np.sqrt(found.variance.mean(axis=0))
            new = found.mean + np.sqrt(found.squared_scale) * noise
            figures[3:, part] = np.vstack([np.sort(v, axis=0)[ends] for v in (found.mean, new)])
        return figures

    def log_density(self, parameters: Floats) -> Floats:
        """The PyMC model's log-density up to a constant, for rows of parameters."""
        prior, p, q = self.basis_prior, len(self.likelihood.design), len(self.likelihood.noise)
        with np.errstate(all="ignore"):
            scores = (parameters[:, :p] @ prior.axes - prior.mean) / prior.sd
            scores = np.hstack([scores, parameters[:, p + 1 : p + q] / self.prior.slope_sd])
            total = prior.log_sd_density(parameters[:, p]) - np.square(scores).sum(axis=1) / 2
            if self.likelihood.heavy:
                total += 2 * parameters[:, -1] - self.prior.tail_rate * np.exp(parameters[:, -1])
            for y, basis, noise in self._blocks():
                for some in blocks(len(parameters), len(y), 8):
                    outcomes = self.likelihood.outcomes(parameters[some], basis, noise)
                    total[some] += outcomes.log_density(y).sum(axis=1)
        return np.where(np.isfinite(total), total, -np.inf)

    def _sample(self, engine: str, rng: np.random.Generator) -> tuple[Floats, Diagnostics]:
        """Weighting `log_density` spares importing PyMC and holding the whole basis."""
        if check_choice("engine", engine, ENGINES) in ("auto", "importance"):
            from howsure.inference.importance import resampled_points

            near_normal = min(2 * np.sqrt(self.least_squares.n), _MOST_NEAR_NORMAL)
            found, most = None, max(MOST_IMPORTANCE_PARAMETERS, near_normal)
            with progress_bar("Fitting") as bar:
                start, steps = self._laplace
                if engine == "importance" or len(start) <= most:
                    found = resampled_points(
                        lambda miss: self.log_density(start + miss @ steps.T), len(start), rng, bar
                    )
            if found is not None and found[1].ok:
                return start + found[0] @ steps.T, found[1]
            engine = "nuts"
        sampled = sample(self.recipe(), engine, rng)
        return np.concatenate(list(sampled["parameters"])), sampled.diagnostics

    def _blocks(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """The standardised outcome and the two bases, a block at a time."""
        rows, fit = still_held(self.rows, "be fitted again"), self.least_squares
        for part in blocks(fit.n, max(len(fit.theta), 32)):
            yield (
                (rows.y[part] - fit.centre) / fit.scale,
                *self.likelihood.bases(rows.columns, part),
            )

    def _noise_variance(self, parameters: Floats) -> Floats:
        """Averaged over the rows, for each row of parameters."""
        total = np.zeros(len(parameters))
        for y, basis, noise in self._blocks():
            for some in blocks(len(parameters), noise.shape[1], 8):
                outcomes = self.likelihood.outcomes(parameters[some], basis[:, :1], noise)
                total[some] += outcomes.variance.mean(axis=1) * len(y)
        return total / self.least_squares.n

    @cached_property
    def _laplace(self) -> tuple[Floats, Floats]:
        """A point near the mode, by Fisher scoring, and a square root of the covariance there."""
        fit, likelihood = self.least_squares, self.likelihood
        p, q = len(likelihood.design), len(likelihood.noise)
        point = np.zeros(p + q + likelihood.heavy)
        point[:p], point[p] = fit.theta, np.log(fit.variance) / 2
        for _ in range(_MOST_STEPS):
            gradient, information = self._scoring(point)
            step = np.linalg.solve(information, gradient)
            if step @ gradient < 0.01:
                break
            # The scale and the tails act through exponentials, where a long step overshoots.
            step[p:] /= max(2 * np.abs(step[p:]).max(), 1)
            tries = point + step * 0.5 ** np.arange(5)[:, None]
            point = tries[self.log_density(tries).argmax()]
        return point, np.linalg.inv(np.linalg.cholesky(information).T)

    def _scoring(self, point: Floats) -> tuple[Floats, Floats]:
        """The log-density's gradient, and its expected curvature."""
        prior, n = self.basis_prior, self.least_squares.n
        p, q, heavy = len(self.likelihood.design), len(self.likelihood.noise), self.likelihood.heavy
        means, scales = slice(0, p), slice(p, p + q)
        gradient, information = np.zeros(len(point)), np.zeros((len(point), len(point)))
        gradient[means] = prior.axes @ ((prior.mean - point[means] @ prior.axes) / prior.sd**2)
        information[means, means] = prior.axes / prior.sd**2 @ prior.axes.T
        gradient[p + 1 : p + q] = -point[p + 1 : p + q] / self.prior.slope_sd**2
        gradient[p] = np.diff(prior.log_sd_density(point[p] + np.array([-0.05, 0.05])))[0] / 0.1
        information[scales, scales] = np.diag([1, *[self.prior.slope_sd**-2] * (q - 1)])
        nu = 2 + np.exp(point[-1]) if heavy else 1e12
        for y, basis, noise in self._blocks():
            found = self.likelihood.outcomes(point[None], basis, noise)
            miss, variance = y - found.mean[0], found.squared_scale[0]
            squares = miss**2 / variance
            weights = (nu + 1) / (nu + squares)
            gradient[means] += basis @ (weights * miss / variance)
            information[means, means] += (nu + 1) / (nu + 3) * basis / variance @ basis.T
            free = noise * (1 - self.likelihood.floor**2 / variance) * np.ones(len(y))
            gradient[scales] += free @ (weights * squares - 1)
            information[scales, scales] += 2 * nu / (nu + 3) * free @ free.T
            if heavy:
                gradient[-1] += (weights * squares / nu - np.log1p(squares / nu)).sum() / 2
                information[scales, -1] -= 2 * free.sum(axis=1) * (nu - 2) / (nu + 1) / (nu + 3)
        if heavy:
            halves, excess = np.array([nu, nu + 1]) / 2, nu - 2
            gradient[-1] += n * (np.diff(special.digamma(halves))[0] - 1 / nu) / 2
            gradient[-1] = excess * (gradient[-1] - self.prior.tail_rate) + 2
            each = -np.diff(special.polygamma(1, halves))[0] / 4
            each -= (nu + 5) / (2 * nu * (nu + 1) * (nu + 3))
            information[-1, -1] = n * each * excess**2 + 2
            information[-1, scales] = information[scales, -1]
        return gradient, information
