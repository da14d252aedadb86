"""The models of a difference between two systems' means."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from howsure.core.types import Floats
from howsure.models.base import Model, NamedDraws, Observed
from howsure.models.binomial import BetaBinomial
from howsure.models.closed_forms.posterior import CHAINS, Draws, Posterior, in_step_with
from howsure.models.closed_forms.quadrature import difference
from howsure.models.means.dirichlet import DirichletMeans
from howsure.models.means.student import StudentMeans
from howsure.models.symptoms import Symptom

type Side = BetaBinomial | DirichletMeans | StudentMeans


@dataclass(frozen=True, eq=False)
class Difference(Model):
    """The single quantities of two independent models, and their difference."""

    a: Side
    b: Side

    @classmethod
    def of(cls, a: Side, b: Side) -> Self:
        """Name the two models' variables apart."""
        return cls(_named(a, "a"), _named(b, "b"))

    @property
    def kind(self) -> Any:  # type: ignore[override]
        return self.a.kind

    def define(self, pm: Any) -> None:
        self.a.define(pm)
        self.b.define(pm)
        graph = pm.modelcontext(None)
        pm.Deterministic("difference", graph["a"] - graph["b"])

    def simulated_parts(self) -> tuple[Model, ...]:
        return self.a, self.b

    def observed(self) -> Observed | None:
        first, second = self.a.observed(), self.b.observed()
        if first is None or second is None:
            return None
        name = "correct" if isinstance(self.a, BetaBinomial) else "value"
        return Observed(name, "row", np.concatenate([first.values, second.values]))

    def constants(self) -> Mapping[str, Any]:
        sizes = [len(one.values) for one in (self.a.observed(), self.b.observed()) if one]
        return {"system": ("row", np.repeat(["a", "b"], sizes))} if len(sizes) == 2 else {}

    def closed_form(self, rng: np.random.Generator) -> dict[str, Posterior]:
        a, b = self._sides(rng)
        return {"difference": difference(a, b, rng)}

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        gaps = draws["difference"]
        a, b = (rng.choice(side.flat, len(gaps)) for side in self._sides(rng))
        order = in_step_with(gaps, a - b)
        return {"a": a[order], "b": b[order]}

    def other_priors(self) -> Mapping[str, Model]:
        first: Any = self.a.other_priors()
        second: Any = self.b.other_priors()
        return {
            name: type(self)(first.get(name, self.a), second.get(name, self.b))
            for name in first | second
        }

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        return [
            replace(
                one, name=f"{one.name}, in {side.name}", finding=f"In {side.name}: {one.finding}"
            )
            for side in (self.a, self.b)
            for one in side.symptoms(draws, rng)
        ]

    def too_small(self) -> str | None:
        return self.a.too_small() or self.b.too_small()

    def _sides(self, rng: np.random.Generator) -> list[Posterior]:
        found: list[Posterior | Floats] = [
            side.closed_form(rng)[side.name] for side in (self.a, self.b)
        ]
        return [
            Draws(one.reshape(CHAINS, -1)) if isinstance(one, np.ndarray) else one for one in found
        ]


def _named(side: Side, name: str) -> Side:
    if isinstance(side, BetaBinomial):
        return replace(side, name=name, outcome=f"{name}_correct", rows=None)
    return replace(side, name=name)


@dataclass(frozen=True, eq=False)
class PairedMeans(DirichletMeans):
    """The means of two systems on the same units, and their difference."""

    def define(self, pm: Any) -> None:
        super().define(pm)
        means = pm.modelcontext(None)[self.name]
        pm.Deterministic("difference", means[0] - means[1])

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        means = super().closed_form(rng)[self.name]
        return {"difference": means[:, 0] - means[:, 1]}

    def new_data(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        return super().new_data({self.name: draws["difference"]}, rng)

    def pointwise_log_likelihood(self, draws: NamedDraws) -> Floats:
        return super().pointwise_log_likelihood({self.name: draws["difference"]})
