"""The Fit of a formula model, which hands a Result's questions to the MixedModel."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from howsure.analyses.model import text
from howsure.inference.mixed.counterparts import confidence_of, estimates_of
from howsure.core.groups import coordinate
from howsure.core.types import POSITIVE, UNBOUNDED, UNIT, Floats, Integers
from howsure.inference.mixed.conditional import Expansion
from howsure.inference.mixed.engine import recipe_of, sample_model, with_few_threads
from howsure.inference.mixed.likelihood import LikelihoodFit, fit_likelihood
from howsure.inference.mixed.mode import posterior_mode
from howsure.inference.mixed.newton import Quadratic
from howsure.models.closed_forms.posterior import Draws
from howsure.inference.recipe import Recipe
from howsure.models.mixed import MixedModel
from howsure.models.parameters import Parameters
from howsure.models.priors import NormalPrior
from howsure.models.quantities import DIMS, named, parameters_of
from howsure.models.variable_names import outcome_name
from howsure.comparisons.comparisons import Comparisons
from howsure.results.document import Block
from howsure.results.fit import Counterpart, Fit, Solution
from howsure.comparisons.quantity import Quantity
from howsure.results.result import Result
from howsure.models.symptoms import Symptom

if TYPE_CHECKING:
    import xarray as xr

_BOUNDS = {"sd": POSITIVE, "dispersion": POSITIVE, "nu": (2.0, np.inf), "correlation": (-1.0, 1.0)}
_BOUNDS |= {"share": UNIT, "r2": UNIT}
# With fewer rows, passing the checks says little.
_FEWEST_CHECKED = 20


@dataclass(frozen=True, eq=False)
class FormulaFit(Fit):
    """A MixedModel. Its likelihood fit is among the Result's `latent` arrays."""

    analysis: ClassVar[str] = "model"
    undirected: ClassVar[bool] = True
    most_simulated: ClassVar[float] = np.inf

    model: MixedModel

    @property
    def outcome(self) -> str:  # type: ignore[override]
        return outcome_name(self.model)

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        model = self.model
        start: tuple[Expansion, Quadratic] | None
        try:
            with np.errstate(all="ignore"), with_few_threads(model):
                start = posterior_mode(model)
                likelihood = fit_likelihood(*start, level)
        except (FloatingPointError, np.linalg.LinAlgError):
            start = likelihood = None
        sample = sample_model(model, engine, start, rng)
        quantities = []
        for name, draws in sample.draws.items():
            confidence, reason = confidence_of(model, likelihood, name, level)
            quantities.append(
                Quantity(
                    name,
                    Draws(draws),
                    model.labels.get(name, ()),
                    DIMS.get(name, ""),
                    confidence,
                    reason,
                    bounds=_BOUNDS.get(name, UNBOUNDED),
                    percent=name == "share",
                    better="lower" if name in ("sd", "share") else None,
                    own_units=name in ("coefficient", "sd", "log_sd_slope"),
                    group="deviations" if name == "deviation" else "posterior",
                )
            )
        return Solution(quantities, sample.diagnostics, likelihood.arrays() if likelihood else {})

    def parameters(self, result: Result) -> Parameters:
        """The posterior's draws."""
        return parameters_of(self.model, {q.name: q.draws for q in result.quantities})

    def likelihood(self, result: Result) -> LikelihoodFit | None:
        """The frequentist fit, without its sds' intervals."""
        return LikelihoodFit.of_arrays(result.latent) if result.latent else None

    def describe(self, result: Result) -> list[Block]:
        return text.describe(self.model, result)

    def findings(self, result: Result) -> list[str]:
        """Notes on what the data cannot settle."""
        return text.findings(self.model, result)

    def recipe(self) -> Recipe:
        return recipe_of(self.model)

    def contrast(self, result: Result, quantity: Quantity, a: int, b: int) -> Counterpart:
        likelihood = self.likelihood(result)
        if likelihood is None or quantity.name != "coefficient" or not quantity.confidence:
            return Counterpart()
        estimates = estimates_of(self.model, likelihood, quantity.name)
        return Comparisons(quantity, estimates).counterpart(a, b, result.level)

    def marginal_means(self, result: Result, by: Any, fixed: Any) -> Result:
        from howsure.results.derived.means import means

        return means(result, by, fixed)

    def factor_effects(self, result: Result) -> Result:
        from howsure.results.derived.effects import effects

        return effects(result)

    def predict(self, result: Result, new: Any) -> "xr.Dataset":
        from howsure.results.derived.model import predict

        return predict(self.model, self.parameters(result), new, result.level, result.generator())

    def observed(self) -> Mapping[str, Any]:
        return {
            self.outcome: ("row", self.model.observed),
            "row": np.arange(len(self.model.observed)),
        }

    def constants(self) -> Mapping[str, Any]:
        covariates, taken = self.model.rows.covariates, {"row"}
        variables: dict[str, Any] = {"row": np.arange(covariates.size)}
        for name, column in covariates.columns.items():
            labels = (
                coordinate(covariates.levels[name])[column] if name in covariates.levels else column
            )
            key = name.replace("/", "_")
            variables[f"{key}_" if key in taken else key] = ("row", labels)
        return variables

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        return self.model.simulate(self.parameters(result)[rows], rng)

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        return self.model.simulate(self.model.prior_draws(count, rng), rng)

    def prior_quantities(self, count: int, rng: np.random.Generator) -> Mapping[str, Floats]:
        return named(self.model, self.model.prior_draws(count, rng))

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats:
        return self.model.prior_draws(count, rng).coefficient

    def log_likelihood(self, result: Result) -> Floats:
        draws = self.parameters(result)
        values = np.empty((len(draws), len(self.model.observed)))
        for start in range(0, len(draws), 100):
            values[start : start + 100] = self.model.log_likelihood(draws[start : start + 100])
        return values

    def log_priors(self, result: Result) -> Mapping[str, Floats]:
        return self.model.space.log_priors(self.parameters(result))

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        from howsure.models.mixed_symptoms import symptoms

        return symptoms(self.model, self.parameters(result), rng)

    def too_small(self) -> str | None:
        if len(self.model.observed) >= _FEWEST_CHECKED:
            return None
        return "With so few rows, most kinds of misfit would not show."

    def other_priors(self) -> Mapping[str, Fit]:
        priors = self.model.priors

        def having(**changes: Any) -> Fit:
            return FormulaFit(replace(self.model, priors=replace(priors, **changes)))

        wide = NormalPrior(priors.coefficients.mean, 3 * priors.coefficients.root)
        others = {"coefficients 3 times as wide": having(coefficients=wide)}
        for name, factor in (("sds a third as wide", 1 / 3), ("sds 3 times as wide", 3)):
            if priors.sds:
                others[name] = having(
                    sds=tuple(replace(p, scale=p.scale * factor) for p in priors.sds)
                )
        return others
