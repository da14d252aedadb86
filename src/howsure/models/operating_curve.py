"""The Bayesian bootstrap of a curve that a moving threshold traces.

    weight of a bin's positives, or of its negatives ~ Gamma(their count)

One unseen positive and one unseen negative lie above every score, and the same below. So a curve
may still do anything where the items give out.
"""

from dataclasses import dataclass

import numpy as np

from howsure.core.types import Floats, Integers
from howsure.frequentist.operating import CURVES
from howsure.models.base import BootstrapModel

# A band's tails hold about 0.2% of these.
_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class OperatingCurve(BootstrapModel):
    """The counts in each bin, from the highest scores down, and where the curve is wanted."""

    curve: str
    positives: Integers
    negatives: Integers
    points: Floats

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        running = np.zeros((2, _DRAWS, len(self.positives) + 3))
        for weights, counts in zip(running, (self.positives, self.negatives), strict=True):
            shapes = np.r_[0, 1, counts, 1]
            used = np.flatnonzero(shapes)
            weights[:, used] = rng.standard_gamma(shapes[used], (_DRAWS, len(used)))
        curve = CURVES[self.curve]
        hits, total = curve.at(self.points, *running.cumsum(axis=2, out=running))
        return {curve.y: hits / total}
