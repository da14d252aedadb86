"""How much variance each of several sets of effects makes (Gelman 2005).

    effects ~ Normal(0, sd),  sd ~ HalfCauchy(3 error),  estimates ~ Normal(effects, error)

The effects are orthonormal contrasts, whose squares sum to the set's variance. Under a flat prior
that sum would hold the errors twice over, and a factor that does nothing would seem to matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from howsure.core.types import Floats
from howsure.models.base import Model, add_dim
from howsure.models.closed_forms.grids import grid_draws

# The scale of each sd's prior, in errors. Less would shrink a lone clear effect.
_SCALE = 3.0
_CELLS = 300


@dataclass(frozen=True, eq=False)
class EffectSizes(Model):
    """`estimates` has each set's contrasts, and `errors` their typical standard error."""

    kind: ClassVar = "estimates"

    labels: tuple[str, ...]
    estimates: tuple[Floats, ...]
    errors: Floats
    draws: int

    @classmethod
    def of(cls, labels: Sequence[str], contrasts: Sequence[Floats]) -> Self:
        """From each set's draws under a flat prior, as (draw, contrast), which may have no sd."""
        ends = [np.quantile(one, special.ndtr([-1, 0, 1]), axis=0) for one in contrasts]
        errors = np.sqrt([np.mean(((high - low) / 2) ** 2) for low, _, high in ends])
        return cls(tuple(labels), tuple(middle for _, middle, _ in ends), errors, len(contrasts[0]))

    def define(self, pm: Any) -> None:
        dims, sizes = add_dim(pm, "factor", self.labels), list(map(len, self.estimates))
        owner = np.repeat(np.arange(len(sizes)), sizes)
        sd, error = (
            pm.HalfCauchy("effect_sd", _SCALE * self.errors, dims=dims)[owner],
            self.errors[owner],
        )
        total, estimates = sd**2 + error**2, np.concatenate(self.estimates)
        pm.Normal("effect_estimate", 0, pm.math.sqrt(total), observed=estimates)
        kept = sd**2 / total
        effects = kept * estimates + pm.math.sqrt(kept) * error * pm.Normal(
            "effect_z", shape=len(owner)
        )
        pm.Deterministic("effect_variance", effects**2 @ np.eye(len(sizes))[owner], dims=dims)

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        found = []
        for estimates, error in zip(self.estimates, self.errors, strict=True):
            count, squares = len(estimates), float(np.sum((estimates / error) ** 2))
            logs = np.linspace(-7, np.log(_SCALE**2 + squares) / 2 + 5, _CELLS)
            ratio = np.exp(2 * logs)
            density = logs - np.log1p(ratio / _SCALE**2)
            density -= (count * np.log1p(ratio) + squares / (1 + ratio)) / 2
            kept = special.expit(2 * grid_draws(logs, density, self.draws, rng))
            found.append(kept * error**2 * rng.noncentral_chisquare(count, kept * squares))
        return {"effect_variance": np.transpose(found)}
