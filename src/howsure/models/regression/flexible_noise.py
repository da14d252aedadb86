"""Student-t noise and noise that varies with the inputs, whose posteriors are sampled.

The families are the mixed model's. Without groupings the posterior is near enough to normal for
importance sampling, which took 4 to 20 times less than that model's sampler on 100 and 2,000 rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from howsure.core.types import Floats
from howsure.data.linear_design import Columns, blocks
from howsure.models.base import NamedDraws, Reduction, add_dim, still_held
from howsure.models.families import Auxiliary, Normal, Student
from howsure.models.regression.linear import Regression

# Importance weights collapse too often past this many parameters: the first with few rows, and
# the second with many, when the posterior is nearer normal.
_MOST_PARAMETERS = 72, 120
_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class FlexibleRegression(Regression):
    """y ~ Normal or StudentT(x @ coefficient, noise × exp(centred noise_x @ log_sd_slope)).

    The likelihood has no short summary, so fitting goes over every row.
    """

    def define(self, pm: Any) -> None:
        rows, fit = still_held(self.rows, "build its model"), self.least_squares
        theta, coefficient = self.define_line(pm)
        mean = self.define_x(pm, rows) @ coefficient
        noise = self.prior.of_noise(fit).define(pm, "noise")
        row_noise, nu, rounding = noise, None, (fit.scale * fit.floor) ** 2
        if self.likelihood.varying:
            design = self.likelihood.noise
            dim = add_dim(pm, "noise_column", design.labels[1:])
            standardised = pm.Normal("standardised_log_sd_slope", 0, self.prior.slope_sd, dims=dim)
            slopes = pm.Deterministic("log_sd_slope", standardised @ self._slope_units.T, dims=dim)
            columns = design.matrix(rows)[:, 1:]
            centred = pm.Data("centred_noise_x", columns - columns.mean(axis=0), dims=("row", dim))
            row_noise = noise * pm.math.exp(centred @ slopes)
        if self.likelihood.heavy:
            nu = pm.Deterministic("nu", 2 + pm.Gamma("nu_less_2", 2, self.prior.tail_rate))

        family = Student() if self.likelihood.heavy else Normal()
        given = Auxiliary(pm.math.sqrt(row_noise**2 + rounding), nu)
        self.define_fit(pm, theta, noise**2 + rounding, family.latent_variance(given, 0).mean())
        family.observe("y", mean, given, observed=rows.y, dims="row")

    def reduction(self) -> Reduction | None:
        mode, covariance = self._laplace
        if len(mode) > np.clip(2 * np.sqrt(self.least_squares.n), *_MOST_PARAMETERS):
            return None
        return Reduction(self.log_density, mode, covariance, self._variables)

    def parameters(self, draws: NamedDraws) -> Floats:
        """The likelihood's rows of parameters, from draws of the model's variables."""
        parts = [
            self.theta(draws["coefficient"]),
            np.log(draws["noise"] / self.least_squares.scale),
        ]
        if self.likelihood.varying:
            parts.append(np.linalg.solve(self._slope_units, draws["log_sd_slope"].T).T)
        if self.likelihood.heavy:
            parts.append(np.log(draws["nu"] - 2))
        return np.hstack(parts)

    def best_fit(self, draws: NamedDraws) -> Floats:
        return self.parameters(draws).mean(axis=0)

    def typical_theta(self) -> tuple[Floats, Floats, float]:
        (mode, covariance), p = self._laplace, len(self.likelihood.design)
        return mode[:p], covariance[:p, :p], np.hypot(np.exp(mode[p]), self.likelihood.floor)

    def predictive(
        self,
        draws: NamedDraws,
        columns: Columns,
        count: int,
        level: float,
        rng: np.random.Generator,
    ) -> Floats:
        parameters = self.parameters(draws)
        size = len(parameters)
        # Evenly spread noise, shared by all rows, keeps the bands smooth.
        shares = (rng.permutation(size)[:, None] + 0.5) / size
        nu = self.likelihood.at(parameters, columns, slice(0, 1)).nu
        noise = special.ndtri(shares) if nu is None else special.stdtrit(nu, shares)
        ends = np.rint(np.array([1 - level, 1 + level]) / 2 * (size - 1)).astype(int)
        figures = np.empty((7, count))
        for part in blocks(count, size, 16):
            outcomes = self.likelihood.at(parameters, columns, part)
            mean, new = outcomes.mean, outcomes.mean + outcomes.scale * noise
            figures[:2, part] = mean.mean(axis=0), mean.std(axis=0)
            figures[2, part] = np.sqrt(outcomes.variance.mean(axis=0))
            figures[3:, part] = np.vstack([np.sort(values, axis=0)[ends] for values in (mean, new)])
        return figures

    def log_density(self, parameters: Floats) -> Floats:
        """The PyMC model's log-density up to a constant, for rows of parameters."""
        prior, p, q = self.basis_prior, len(self.likelihood.design), len(self.likelihood.noise)
        with np.errstate(all="ignore"):
            scores = (parameters[:, :p] @ prior.axes - prior.mean) / prior.sd
            scores = np.hstack([scores, parameters[:, p + 1 : p + q] / self.prior.slope_sd])
            total = self.noise_log_prior(parameters[:, p]) - np.square(scores).sum(axis=1) / 2
            if self.likelihood.heavy:
                total += 2 * parameters[:, -1] - self.prior.tail_rate * np.exp(parameters[:, -1])
            for y, basis, noise in self._blocks():
                for some in blocks(len(parameters), len(y), 8):
                    outcomes = self.likelihood.outcomes(parameters[some], basis, noise)
                    kernels = outcomes.family.log_kernel(y, outcomes.mean, outcomes.given)
                    total[some] += kernels.sum(axis=1)
        return np.where(np.isfinite(total), total, -np.inf)

    @property
    def _slope_units(self) -> Floats:
        """Turns the slopes on the noise's basis into `log_sd_slope`."""
        return self.likelihood.noise.to_units[1:, 1:]

    def _variables(self, parameters: Floats, _: np.random.Generator) -> NamedDraws:
        """The inverse of `parameters`."""
        likelihood, unit = self.likelihood, self.least_squares.scale
        p, q = len(likelihood.design), len(likelihood.noise)
        theta, slopes = parameters[:, :p], parameters[:, p + 1 : p + q]
        noise = np.exp(parameters[:, p])
        variance = self._noise_variance(parameters)
        variables = {
            "coefficient": self.coefficients(theta),
            "sd": unit * np.sqrt(variance),
            "r2": self.r2(theta, noise**2 + likelihood.floor**2, variance),
            "rotated_theta": theta @ self.basis_prior.axes,
            "noise": unit * noise,
        }
        if likelihood.varying:
            variables["standardised_log_sd_slope"] = slopes
            variables["log_sd_slope"] = slopes @ self._slope_units.T
        if likelihood.heavy:
            variables["nu_less_2"] = np.exp(parameters[:, -1])
            variables["nu"] = 2 + variables["nu_less_2"]
        return variables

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
        """A point near the mode, by Fisher scoring, and the covariance there."""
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
        root = np.linalg.inv(np.linalg.cholesky(information).T)
        return point, root @ root.T

    def _scoring(self, point: Floats) -> tuple[Floats, Floats]:
        """The log-density's gradient, and its expected curvature (Lange et al. 1989)."""
        prior, n = self.basis_prior, self.least_squares.n
        p, q, heavy = len(self.likelihood.design), len(self.likelihood.noise), self.likelihood.heavy
        means, scales = slice(0, p), slice(p, p + q)
        gradient, information = np.zeros(len(point)), np.zeros((len(point), len(point)))
        gradient[means] = prior.axes @ ((prior.mean - point[means] @ prior.axes) / prior.sd**2)
        information[means, means] = prior.axes / prior.sd**2 @ prior.axes.T
        gradient[p + 1 : p + q] = -point[p + 1 : p + q] / self.prior.slope_sd**2
        gradient[p] = np.diff(self.noise_log_prior(point[p] + np.array([-0.05, 0.05])))[0] / 0.1
        information[scales, scales] = np.diag([1, *[self.prior.slope_sd**-2] * (q - 1)])
        nu = 2 + np.exp(point[-1]) if heavy else 1e12
        for y, basis, noise in self._blocks():
            outcomes = self.likelihood.outcomes(point[None], basis, noise)
            residuals, variance = y - outcomes.mean[0], outcomes.scale[0] ** 2
            squares = residuals**2 / variance
            weights = (nu + 1) / (nu + squares)
            gradient[means] += basis @ (weights * residuals / variance)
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
