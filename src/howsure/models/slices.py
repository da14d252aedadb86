"""The model of several slices: each has the model that it would have alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.core.types import Floats, Label
from howsure.models.base import Model, add_dim, without_rows
from howsure.models.closed_forms.posterior import DRAWS, Draws, Posterior


@dataclass(frozen=True, eq=False)
class Slices(Model):
    """Independent models, of which the variable `slice` takes one number each.

    That number is the part's own variable, or where that has two labels, their difference.
    """

    parts: tuple[Model, ...]
    variables: tuple[str, ...]
    labels: tuple[Label, ...]
    dim: str

    @property
    def kind(self) -> Any:  # type: ignore[override]
        return self.parts[0].kind

    @property
    def has_graph(self) -> bool:  # type: ignore[override]
        return all(part.has_graph for part in self.parts)

    def define(self, pm: Any) -> None:
        values = []
        for i, (part, variable) in enumerate(zip(self.parts, self.variables, strict=True)):
            with pm.Model(name=f"slice_{i}") as inner:
                # Parts share their dimensions' names, and differ in their numbers of rows.
                without_rows(part).define(pm)
            value = inner[variable]
            values.append(value[0] - value[1] if value.ndim else value)
        pm.Deterministic("slice", pm.math.stack(values), dims=add_dim(pm, self.dim, self.labels))

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        each = (posterior_of(*pair, rng) for pair in zip(self.parts, self.variables, strict=True))
        return {"slice": np.column_stack([np.resize(one.flat, DRAWS) for one in each])}


def posterior_of(part: Model, variable: str, rng: np.random.Generator) -> Posterior:
    """Of the number that one part stands for."""
    variables = part.closed_form(rng)
    assert variables is not None
    if not isinstance(found := variables[variable], np.ndarray):
        return found
    draws = found.reshape(len(found), -1)
    return Draws((draws[:, 0] - draws[:, 1] if draws.shape[1] == 2 else draws[:, 0])[None])
