"""Newton's method on a few parameters, with derivatives from a batch of nearby points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.core.types import Floats

STEP = 0.01
_LONGEST_MOVE = 2.0
# Flatter directions than this are taken to have this curvature, which limits their variance.
_LEAST_CURVATURE = 0.1


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A function's value, gradient and inverse negative Hessian at a point."""

    point: Floats
    value: float
    gradient: Floats
    covariance: Floats

    @classmethod
    def at(cls, function: Callable[[Floats], Floats], point: Floats) -> Self:
        """`function` gets the point, then a step up along each axis, then one down, then pairs."""
        size = len(point)
        steps, (i, j) = STEP * np.eye(size), np.tril_indices(size, -1)
        values = function(point + np.vstack([np.zeros(size), steps, -steps, steps[i] + steps[j]]))
        if not np.isfinite(values).all():
            raise FloatingPointError("The density is not finite near the point.")
        centre, up, down, both = np.split(values, [1, 1 + size, 1 + 2 * size])
        hessian = np.diag(up + down - 2 * centre)
        hessian[i, j] = both - up[i] - up[j] + centre
        curvatures, axes = np.linalg.eigh(hessian / STEP**2)
        covariance = axes / np.maximum(np.abs(curvatures), _LEAST_CURVATURE) @ axes.T
        return cls(point, float(centre[0]), (up - down) / (2 * STEP), covariance)

    @property
    def move(self) -> Floats:
        """Newton's step, shortened where it is long."""
        move = self.covariance @ self.gradient
        return move / max(np.abs(move).max(initial=0) / _LONGEST_MOVE, 1)

    @property
    def decrement(self) -> float:
        """The squared distance to the maximum, in standard errors."""
        return float(self.gradient @ self.covariance @ self.gradient)

    def uphill(self, function: Callable[[Floats], Floats]) -> Floats | None:
        """A higher point along Newton's step, if there is one."""
        for share in (1, 0.4, 0.1, 0.01):
            if function((point := self.point + share * self.move)[None])[0] > self.value:
                return point
        return None
