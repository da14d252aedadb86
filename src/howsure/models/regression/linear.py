"""What a regression's model has for every kind of noise.

Fitting works on the standardised outcome and the design's orthogonal basis, whose coefficients are
theta. The PyMC model and all draws are in the user's units.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import linalg

from howsure.core.types import UNSAVED, Floats, Label
from howsure.data.linear_design import Columns, RegressionRows
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.least_squares import BLENDED, LeastSquares
from howsure.models.base import Model, NamedDraws, Observed, add_dim, still_held
from howsure.models.regression.likelihood import RegressionLikelihood
from howsure.models.regression.prior import BasisPrior, RegressionPrior
from howsure.models.regression.symptoms import residual_symptoms
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict

# With fewer residual degrees of freedom, the checks miss even gross faults.
FEWEST_TO_CHECK = 20


@dataclass(frozen=True, eq=False)
class Regression(Model):
    """y = x @ coefficient + noise, where y is the column `target`."""

    kind: ClassVar[Literal["rows"]] = "rows"

    target: Label
    likelihood: RegressionLikelihood
    least_squares: LeastSquares
    prior: RegressionPrior
    rows: RegressionRows | None = field(metadata=UNSAVED)

    @abstractmethod
    def best_fit(self, draws: NamedDraws) -> Floats:
        """The row of the likelihood's parameters from which residuals are measured."""

    @abstractmethod
    def predictive(
        self,
        draws: NamedDraws,
        columns: Columns,
        count: int,
        level: float,
        rng: np.random.Generator,
    ) -> Floats:
        """For `count` new rows, these rows of figures on the standardised scale.

        The mean, the epistemic and aleatoric sds, and the ends of the equal-tailed intervals
        of the mean and then of a new observation.
        """

    @abstractmethod
    def typical_theta(self) -> tuple[Floats, Floats, float]:
        """Near the posterior's mode: theta, its covariance, and the noise's scale."""

    @property
    def methods(self) -> tuple[str, ...]:
        """The confidence intervals' methods, the recommended one first."""
        if self.least_squares.excess is not None:
            return BLENDED, "hc3", "ols"
        return ("hc3", "ols") if self.likelihood.varying else ("ols", "hc3")

    @cached_property
    def to_units(self) -> Floats:
        """The upper triangle by which the coefficients are offset + to_units @ theta."""
        return self.least_squares.scale * self.likelihood.design.to_units

    @cached_property
    def offset(self) -> Floats:
        """The coefficients of a flat line through the outcome's mean."""
        return np.append(self.least_squares.centre, np.zeros(len(self.to_units) - 1))

    @cached_property
    def basis_prior(self) -> BasisPrior:
        """The prior of theta."""
        return self.prior.of_basis(self.to_units, self.offset)

    def coefficients(self, theta: Any) -> Any:
        """The coefficients in the user's units, for a tensor or for rows of theta."""
        return theta @ self.to_units.T + self.offset

    def theta(self, coefficients: Floats) -> Floats:
        """The inverse of `coefficients`."""
        return linalg.solve_triangular(self.to_units, (coefficients - self.offset).T).T

    def estimates(self, method: str) -> list[Estimate]:
        """The least-squares estimate of each coefficient."""
        fit = self.least_squares
        values, errors = self.coefficients(fit.theta), fit.errors(self.to_units, method)
        return [Estimate(value, se, fit.df) for value, se in zip(values, errors, strict=True)]

    def noise_log_prior(self, log_noise: Floats) -> Floats:
        """Of the log of the noise's standardised scale, up to a constant."""
        noise = self.least_squares.scale * np.exp(log_noise)
        densities = self.prior.of_noise(self.least_squares).log_density(noise.reshape(-1, 1))
        return densities.reshape(noise.shape)

    def r2(self, theta: Any, squared_scale: Any, variance: Any) -> Any:
        """The share of the variance that is explained, less what chance alone gives.

        Every slope's error adds to the explained variance, which with many columns puts R² far
        too high. So only the direction of the fitted slopes counts, less the error that the other
        directions have added to its length. With one column this is the plain share.

        The arguments are standardised, and are either tensors or arrays of draws.
        """
        fitted, covariance, typical_scale = self.typical_theta()
        slopes, covariance = fitted[1:] + 1e-100, covariance[1:, 1:]
        direction = slopes / np.linalg.norm(slopes)
        across = np.trace(covariance) - direction @ covariance @ direction
        by_chance = min(across, slopes @ slopes) / typical_scale**2
        explained = ((theta[..., 1:] @ direction) ** 2 - by_chance * squared_scale).clip(0, np.inf)
        return explained / (explained + variance)

    def define_line(self, pm: Any) -> tuple[Any, Any]:
        """Add `coefficient`, from theta along its prior's axes. Returns theta and the former."""
        prior = self.basis_prior
        axis = add_dim(pm, "axis", range(len(prior.sd)))
        theta = pm.Normal("rotated_theta", prior.mean, prior.sd, dims=axis) @ prior.axes.T
        term = add_dim(pm, "term", self.likelihood.design.labels)
        return theta, pm.Deterministic("coefficient", self.coefficients(theta), dims=term)

    def define_fit(self, pm: Any, theta: Any, squared_scale: Any, variance: Any) -> None:
        """Add `sd` and `r2`, from the noise's squared scale and variance in the user's units."""
        source, unit = add_dim(pm, "source", ["residual"]), self.least_squares.scale**2
        pm.Deterministic("sd", pm.math.sqrt(variance)[None], dims=source)
        pm.Deterministic("r2", self.r2(theta, squared_scale / unit, variance / unit))

    def define_x(self, pm: Any, rows: RegressionRows) -> Any:
        """Add the design matrix."""
        pm.modelcontext(None).add_coord("row", np.arange(len(rows.y)))
        return pm.Data("x", self.likelihood.design.matrix(rows), dims=("row", "term"))

    def observed(self) -> Observed | None:
        return None if self.rows is None else Observed("y", "row", self.rows.y)

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        rows, fit = still_held(self.rows, "be checked"), self.least_squares
        symptoms = residual_symptoms(self.likelihood, self.best_fit(draws), fit, rows, rng)
        if given := self.prior.given:
            estimates = self.estimates(self.methods[0])
            gaps, sds, errors = np.array(
                [(estimates[j].value - mean, sd, estimates[j].se) for j, mean, sd in given]
            ).T
            shape = REPLICATES, len(given)
            from_prior = sds * rng.standard_normal(shape) + errors * rng.standard_t(fit.df, shape)
            scores = np.vstack([gaps, from_prior]) / np.hypot(sds, errors)
            furthest = scores[np.arange(len(scores)), np.abs(scores).argmax(axis=1)]
            symptoms.append(prior_conflict(furthest[0], furthest[1:]))
        return symptoms

    def too_small(self) -> str | None:
        fit = self.least_squares
        if fit.df >= max(FEWEST_TO_CHECK, 3 * len(fit.theta)):
            return None
        return (
            f"With only {fit.n:,} rows for {len(fit.theta):,} coefficients, "
            "a pass does not mean much."
        )

    def other_priors(self) -> Mapping[str, Model]:
        prior = self.prior
        others = prior.others(self.least_squares.scale)
        if self.likelihood.varying:
            others["noise varies less"] = replace(prior, slope_sd=prior.slope_sd / 2)
            others["noise varies more"] = replace(prior, slope_sd=prior.slope_sd * 2)
        if self.likelihood.heavy:
            others["heavier tails"] = replace(prior, tail_rate=prior.tail_rate * 2.5)
            others["lighter tails"] = replace(prior, tail_rate=prior.tail_rate / 2.5)
        return {name: replace(self, prior=other) for name, other in others.items()}
