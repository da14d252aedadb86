"""The score that people would give, by the Bayesian bootstrap (Rubin 1981) over all the items.

    weights ~ Dirichlet(concentration for each unit, a mass for each pseudo-item)
    score   = the weighted mean over all items of the weighted line from judge to human label

For right and wrong verdicts the concentration is 1, and this is a Beta posterior for the judge's
rate with one for the human label given each verdict. For graded labels it is a scaled χ², as in
`models.bootstrap`, which gives Student's tails. Models share the units' weights, which pairs them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from howsure.core.blocks import blocks
from howsure.core.types import Bounds, Floats
from howsure.frequentist.prediction_powered import JudgedSums
from howsure.models.base import STRENGTHS, BootstrapModel, Model
from howsure.models.closed_forms.posterior import DRAWS

# Below this, the weights of too few labels are left to fit a line.
_LEAST_CONCENTRATION = 0.1


@dataclass(frozen=True, eq=False)
class JudgedScores(BootstrapModel):
    """`df` is of the line's residuals, and `rounding` each model's least error."""

    sums: JudgedSums
    df: float
    rounding: Floats
    bounds: Bounds
    strength: float = 1.0

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        size = len(self.sums.copies) + self.sums.sums[0].size
        parts = [self._drawn(len(range(DRAWS)[some]), rng) for some in blocks(DRAWS, size, 500_000)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def other_priors(self) -> Mapping[str, Model]:
        others = STRENGTHS if self.sums.masses.any() else {}
        return {name: replace(self, strength=factor) for name, factor in others.items()}

    def too_small(self) -> str:
        return "No check can show that the labelled items were picked at random."

    def _drawn(self, count: int, rng: np.random.Generator) -> dict[str, Floats]:
        sums, on_bounds = self.sums, self.sums.on_bounds.min()
        student = rng.chisquare(self.df, (count, 1)) / (self.df + sums.judges + 2)
        concentration = np.maximum(on_bounds + (1 - on_bounds) * student, _LEAST_CONCENTRATION)
        weights = rng.standard_gamma(concentration * sums.copies) / concentration
        unseen = rng.standard_gamma(
            self.strength * sums.masses[:, None], (len(sums.masses), count, sums.masses.shape[1])
        )
        totals = np.tensordot(weights, sums.sums, 1) + (unseen @ sums.pseudo).transpose(1, 0, 2)
        rounded = self.rounding * rng.standard_normal((count, len(self.rounding)))
        score = (sums.score(totals) + rounded).clip(*self.bounds)
        judge = sums.judge_score(totals)
        found = {"score": score, "judge_score": judge, "bias": judge - score}
        found["labels_alone"] = (sums.labels_alone(totals) + rounded).clip(*self.bounds)
        found["agreement"], found["alpha"] = sums.agreement(totals, False)
        found["human_agreement"], found["human_alpha"] = sums.agreement(totals, True)
        return found
