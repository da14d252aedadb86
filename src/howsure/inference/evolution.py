"""Differential-evolution Metropolis (ter Braak 2006), for a reduction whose weights failed."""

from dataclasses import replace

import numpy as np

from howsure.core.progress import Progress
from howsure.core.types import Floats
from howsure.inference.chains import Chains
from howsure.inference.importance import offset_density, resampled_points
from howsure.inference.sample import Sample
from howsure.models.base import Reduction
from howsure.models.closed_forms.posterior import DRAWS

_CHAINS, _STEPS = 100, 10


class _Population(Chains):
    """Each half of the chains jumps by multiples of the gaps between chains of the other half."""

    def __init__(self, reduction: Reduction, points: Floats, rng: np.random.Generator) -> None:
        super().__init__({}, len(points), rng)
        self.log_density, self.points = offset_density(reduction), points
        self.logs = self.log_density(points)

    def sweep(self) -> None:
        rng, points, half = self.rng, self.points, self.count // 2
        for _ in range(_STEPS):
            for own, other in np.arange(self.count).reshape(2, half)[[[0, 1], [1, 0]]]:
                first, second = points[rng.choice(other, (2, half))]
                # Lengths vary about the best one for a normal, so that some suit a narrow neck.
                lengths = rng.lognormal(-0.3, 0.7, (half, 1)) * 2.38 / np.sqrt(2 * points.shape[1])
                proposal = points[own] + lengths * (first - second)
                logs = self.log_density(proposal)
                moves = self.accepts(logs - self.logs[own])
                points[own[moves]], self.logs[own[moves]] = proposal[moves], logs[moves]

    def state(self) -> dict[str, Floats]:
        return {"points": self.points.T}


def sample_evolution(reduction: Reduction, rng: np.random.Generator) -> Sample | None:
    """Chains that start from importance sampling's draws, however poor their weights."""
    size, total = len(reduction.start), reduction.draws or DRAWS
    found = resampled_points(offset_density(reduction), size, rng, Progress(None), draws=total)
    if found is None:
        return None
    draws, diagnostics = _Population(reduction, found[0][:_CHAINS], rng).sample(total, ["points"])
    variables = reduction.complete(reduction.start + draws["points"], rng)
    return Sample.of(variables, replace(diagnostics, engine="metropolis"))
