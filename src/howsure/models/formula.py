"""The model behind `hs.model`: a mixed model with its graph, its checks and its other priors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from howsure.core.groups import coordinate
from howsure.core.types import Floats
from howsure.models.base import Model, NamedDraws, NumpyLikelihood, Observed
from howsure.models.mixed import MixedModel
from howsure.models.priors import NormalPrior
from howsure.models.quantities import parameters_of
from howsure.models.symptoms import Symptom, too_few
from howsure.models.variable_names import outcome_name

# With fewer rows, passing the checks says little.
_FEWEST_CHECKED = 20


@dataclass(frozen=True, eq=False)
class FormulaModel(MixedModel, Model, NumpyLikelihood):
    """Its family simulates and scores the rows, as its graph holds a dense design matrix."""

    kind: ClassVar[Literal["rows"]] = "rows"
    sampler: ClassVar[str] = "mixed"

    def define(self, pm: Any) -> None:
        from howsure.models.mixed_graph import define

        define(self)

    def observed(self) -> Observed:
        return Observed(outcome_name(self), "row", self.outcomes)

    def constants(self) -> Mapping[str, Any]:
        covariates = self.rows.covariates
        variables: dict[str, Any] = {"row": np.arange(covariates.size)}
        for name, column in covariates.columns.items():
            if name in covariates.levels:
                column = coordinate(covariates.levels[name])[column]
            variables["row_" if name == "row" else name.replace("/", "_")] = ("row", column)
        return variables

    def new_data(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        return self.simulate(parameters_of(self, draws), rng)

    def pointwise_log_likelihood(self, draws: NamedDraws) -> Floats:
        return self.log_likelihood(parameters_of(self, draws))

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        return self.space.log_priors(parameters_of(self, draws))

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        from howsure.models.mixed_symptoms import symptoms

        return symptoms(self, parameters_of(self, draws), rng)

    def too_small(self) -> str | None:
        return too_few(len(self.outcomes), "row", _FEWEST_CHECKED)

    def other_priors(self) -> Mapping[str, Model]:
        priors = self.priors
        wide = NormalPrior(priors.coefficients.mean, 3 * priors.coefficients.root)
        others = {"coefficients 3 times as wide": replace(priors, coefficients=wide)}
        for name, factor in (("sds a third as wide", 1 / 3), ("sds 3 times as wide", 3)):
            if sds := tuple(replace(one, scale=one.scale * factor) for one in priors.sds):
                others[name] = replace(priors, sds=sds)
        return {name: replace(self, priors=other) for name, other in others.items()}
