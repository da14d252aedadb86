"""What a regression does alike for every kind of noise."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from howsure.analyses.regression.describe import describe_regression
from howsure.analyses.regression.design import Columns, RegressionRows, blocks
from howsure.analyses.regression.least_squares import SANDWICH, LeastSquares
from howsure.analyses.regression.likelihood import RegressionLikelihood
from howsure.analyses.regression.prediction import predictions
from howsure.analyses.regression.prior import BasisPrior, RegressionPrior
from howsure.analyses.regression.symptoms import residual_symptoms
from howsure.analyses.regression.variables import read_new
from howsure.core.interval import SIMULTANEOUS
from howsure.core.scale import Scale, resolve_better
from howsure.core.types import POSITIVE, UNIT, Floats, Integers, Label
from howsure.frequentist.estimate import Estimate
from howsure.models.closed_forms.posterior import Posterior
from howsure.results.document import Block
from howsure.results.fit import UNSAVED, Counterpart, Fit, still_held
from howsure.comparisons.quantity import Quantity, by_method
from howsure.results.result import Result
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# With fewer residual degrees of freedom, the checks miss even gross faults.
FEWEST_TO_CHECK = 20


@dataclass(frozen=True, eq=False)
class Regression(Fit):
    """A regression of the column `target`. Its one latent variable is `parameters`."""

    analysis: ClassVar[str] = "regression"
    plots: ClassVar[tuple[str, ...]] = ("fit", "residuals")
    outcome: ClassVar[str] = "y"

    target: Label
    likelihood: RegressionLikelihood
    least_squares: LeastSquares
    prior: RegressionPrior
    rows: RegressionRows | None = field(metadata=UNSAVED)

    @abstractmethod
    def best_fit(self, result: Result) -> Floats:
        """The row of parameters from which residuals are measured."""

    @abstractmethod
    def predictive(self, result: Result, columns: Columns, count: int) -> Floats:
        """For `count` new rows, these rows of figures on the standardised scale.

        The mean, the epistemic and aleatoric sds, and the ends of the equal-tailed intervals
        of the mean and then of a new observation.
        """

    @property
    def methods(self) -> tuple[str, ...]:
        """The confidence intervals' methods, the recommended one first."""
        if self.least_squares.sandwich is not None:
            return SANDWICH, "hc3", "ols"
        return ("hc3", "ols") if self.likelihood.varying else ("ols", "hc3")

    @cached_property
    def units(self) -> dict[str, Floats]:
        """`to_units` and `offset`, where the coefficients are offset + to_units @ theta."""
        design, fit = self.likelihood.design, self.least_squares
        offset = np.append(fit.centre, np.zeros(len(design) - 1))
        return {"to_units": fit.scale * design.to_units, "offset": offset}

    @cached_property
    def basis_prior(self) -> BasisPrior:
        """The prior on the standardised scale."""
        to_units, offset = self.units.values()
        return self.prior.standardised(to_units, offset, self.least_squares)

    def coefficients(self, parameters: Floats) -> Floats:
        """The coefficients in the user's units, for rows of parameters."""
        to_units, offset = self.units.values()
        return offset + parameters[..., : len(offset)] @ to_units.T

    def quantities(
        self, coefficient: Posterior, sd: Posterior, r2: Posterior, level: float
    ) -> list[Quantity]:
        """The three quantities of every regression, with their counterparts."""
        fit, likelihood = self.least_squares, self.likelihood
        confidence = {
            method: [e.interval(level, method, test=True) for e in self._estimates(method)]
            for method in self.methods
        }
        plain = not (likelihood.heavy or likelihood.varying)
        why = "the classical one holds only for normal noise of one size"
        labels = likelihood.design.labels
        return [
            Quantity("coefficient", coefficient, labels, "column", confidence, own_units=True),
            Quantity(
                "sd",
                sd,
                ("residual",),
                "source",
                by_method(fit.sd_interval(level)) if plain else {},
                why,
                bounds=POSITIVE,
                better="lower",
            ),
            Quantity(
                "r2",
                r2,
                confidence=by_method(fit.r2_interval(level)) if plain else {},
                no_confidence=why,
                bounds=UNIT,
            ),
        ]

    def r2(self, parameters: Floats, noise_variance: Floats) -> Floats:
        """Draws of the share of the variance that is explained, less what chance alone gives.

        Every slope's error adds to the explained variance, which with many columns puts R² far
        too high. So only the direction of the fitted slopes counts, less the error that the other
        directions have added to its length. With one column this is the plain share.
        """
        size = len(self.likelihood.design)
        slopes, scale = parameters[:, 1:size], np.exp(parameters[:, size])
        fitted = slopes.mean(axis=0)
        direction = fitted / np.linalg.norm(fitted)
        errors = (slopes - fitted) / scale[:, None]
        chance = errors.var(axis=0).sum() - (errors @ direction).var()
        chance = min(chance, fitted @ fitted / np.median(scale) ** 2)
        explained = np.maximum((slopes @ direction) ** 2 - chance * scale**2, 0)
        return explained / (explained + noise_variance)

    def describe(self, result: Result) -> list[Block]:
        return describe_regression(self, result)

    def observed(self) -> Mapping[str, Any]:
        return {} if self.rows is None else {"y": ("row", self.rows.y)}

    def contrast(self, result: Result, quantity: Quantity, a: int, b: int) -> Counterpart:
        resolve_better(result.better, Scale((str(self.target),)))
        if quantity.name != "coefficient":
            return Counterpart()
        method, pairs = self.methods[0], len(quantity) * (len(quantity) - 1) // 2
        (estimate,) = self._estimates(method, np.eye(len(quantity))[[a, b]].T @ [[1], [-1]])
        intervals = [estimate.interval(result.level, method, test=True)]
        if pairs > 1:
            wide = estimate.interval(1 - (1 - result.level) / pairs, SIMULTANEOUS)
            p_value = min((intervals[0].p_value or 0) * pairs, 1)
            intervals.append(replace(wide, level=result.level, p_value=p_value))
        return Counterpart(confidence=by_method(*intervals))

    def predict(self, result: Result, new: Any) -> Any:
        predictors = (*self.likelihood.design.predictors, *self.likelihood.noise.predictors)
        return predictions(self, result, *read_new(new, predictors))

    def plot(self, result: Result, kind: str | None, **options: Any) -> "Figure":
        from howsure.analyses.regression.plots import plot_fit, plot_residuals

        if kind in (None, "fit") and set(options) <= {"x"}:
            return plot_fit(self, result, options.get("x"))
        if kind == "residuals" and not options:
            return plot_residuals(self, result)
        return super().plot(result, kind, **options)

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        return self._new_outcomes(result.latent["parameters"][rows], rng)

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        shape = count, len(self.likelihood.noise) - 1
        parts = [self.basis_prior.draw(count, rng), rng.normal(0, self.prior.slope_sd, shape)]
        if self.likelihood.heavy:
            parts.append(np.log(rng.gamma(2, 1 / self.prior.tail_rate, (count, 1))))
        return self._new_outcomes(np.hstack(parts), rng)

    def log_likelihood(self, result: Result) -> Floats:
        fit, rows = self.least_squares, still_held(self.rows, "give log-likelihoods")
        parameters = result.latent["parameters"]
        values = np.empty((len(parameters), fit.n))
        for part in blocks(fit.n, len(parameters), 256):
            y = (rows.y[part] - fit.centre) / fit.scale
            found = self.likelihood.at(parameters, rows.columns, part)
            values[:, part] = found.log_density(y) - np.log(fit.scale)
        return values

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        rows, fit = still_held(self.rows, "be checked"), self.least_squares
        found = residual_symptoms(self.likelihood, self.best_fit(result), fit, rows, rng)
        if given := self.prior.given:
            estimates = self._estimates(self.methods[0])
            gaps, sds, errors = np.array(
                [(estimates[j].value - mean, sd, estimates[j].se) for j, mean, sd in given]
            ).T
            shape = REPLICATES, len(given)
            from_prior = sds * rng.standard_normal(shape) + errors * rng.standard_t(fit.df, shape)
            scores = np.vstack([gaps, from_prior]) / np.hypot(sds, errors)
            furthest = scores[np.arange(len(scores)), np.abs(scores).argmax(axis=1)]
            found.append(prior_conflict(furthest[0], furthest[1:]))
        return found

    def too_small(self) -> str | None:
        fit = self.least_squares
        if fit.df >= max(FEWEST_TO_CHECK, 3 * len(fit.theta)):
            return None
        return (
            f"With only {fit.n:,} rows for {len(fit.theta):,} coefficients, "
            "a pass does not mean much."
        )

    def other_priors(self) -> Mapping[str, Fit]:
        prior = self.prior
        others = prior.others(self.least_squares.scale)
        if self.likelihood.varying:
            others["noise varies less"] = replace(prior, slope_sd=prior.slope_sd / 2)
            others["noise varies more"] = replace(prior, slope_sd=prior.slope_sd * 2)
        if self.likelihood.heavy:
            others["heavier tails"] = replace(prior, tail_rate=prior.tail_rate * 2.5)
            others["lighter tails"] = replace(prior, tail_rate=prior.tail_rate / 2.5)
        return {name: replace(self, prior=other) for name, other in others.items()}

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats:
        return self.coefficients(self.basis_prior.draw(count, rng))

    def _estimates(self, method: str, contrasts: Floats | None = None) -> list[Estimate]:
        """The least-squares estimate of each coefficient, or of each column of `contrasts`."""
        fit, matrix = self.least_squares, self.units["to_units"]
        values = self.coefficients(fit.theta)
        if contrasts is not None:
            values, matrix = values @ contrasts, contrasts.T @ matrix
        errors = fit.errors(matrix, method)
        return [Estimate(v, se, fit.df) for v, se in zip(values, errors, strict=True)]

    def _new_outcomes(self, parameters: Floats, rng: np.random.Generator) -> Floats:
        fit, rows = self.least_squares, still_held(self.rows, "be checked")
        found = self.likelihood.at(parameters, rows.columns, slice(0, fit.n))
        return fit.centre + fit.scale * found.draw(rng)
