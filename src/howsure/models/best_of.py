"""The median of the best of n trials, which is the quantile 0.5^(1 / n) of one trial's score.

    gaps ~ Dirichlet(1, ..., 1)      the population's share between each two sorted scores

This is the Bayesian bootstrap with one unseen trial, which lies past the best. Scores are linear in
−log(1 − share) between those seen, and go on past the best as an exponential tail. Its scale has
the posterior that the gaps between the top scores give (Weissman 1978).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from howsure.core.types import Bounds, Floats, Integers, Label
from howsure.models.base import Model, add_dim
from howsure.models.closed_forms.posterior import DRAWS

# The tail's scale comes from so many of the top gaps.
_TOP_GAPS = 6


@dataclass(frozen=True, eq=False)
class BestOf(Model):
    """Each search's `scores` go from worst to best, and its `budgets` are the values of n."""

    kind: ClassVar = "bootstrap"

    scores: tuple[Floats, ...]
    budgets: tuple[Integers, ...]
    labels: tuple[Label, ...]
    dim: str
    sign: int
    resolution: float
    bounds: Bounds
    draws: int = DRAWS

    def define(self, pm: Any) -> None:
        best = [
            self._best(
                i,
                pm.Exponential(f"search_{i}_spacing", 1, shape=len(scores)),
                pm.Gamma(f"search_{i}_tail_rate", self._top(i), 1, shape=1),
                pm.Uniform(f"search_{i}_rounding", -0.5, 0.5, shape=1),
                pm.math,
            )
            for i, scores in enumerate(self.scores)
        ]
        pm.Deterministic(
            "best_of", pm.math.concatenate(best), dims=add_dim(pm, self.dim, self.labels)
        )

    def closed_form(self, rng: np.random.Generator) -> Mapping[str, Floats]:
        best = [
            self._best(
                i,
                rng.standard_exponential((self.draws, len(scores))),
                rng.standard_gamma(self._top(i), (self.draws, 1)),
                rng.uniform(-0.5, 0.5, (self.draws, 1)),
                np,
            )
            for i, scores in enumerate(self.scores)
        ]
        return {"best_of": np.hstack(best)}

    def _top(self, search: int) -> int:
        return min(_TOP_GAPS, len(self.scores[search]) - 1)

    def _best(self, search: int, spacings: Any, rate: Any, rounding: Any, math: Any) -> Any:
        """By Rényi's representation, the Dirichlet's gaps are independent exponential spacings."""
        scores = self.sign * self.scores[search]
        steps = spacings / np.arange(len(scores), 0, -1)
        places, rises = math.cumsum(steps, axis=-1), np.diff(scores)
        top = self._top(search)
        scale = max(np.sum(scores[-top:] - scores[-top - 1]), self.resolution) / rate
        found = []
        for place in -np.log1p(-(0.5 ** (1 / self.budgets[search]))):
            passed = math.clip((place - places[..., :-1]) / steps[..., 1:], 0, 1)
            beyond = scale[..., 0] * math.maximum(place - places[..., -1], 0)
            found.append(scores[0] + passed @ rises + beyond)
        best = math.stack(found, axis=-1) + self.resolution * rounding
        return math.clip(self.sign * best, *self.bounds)
