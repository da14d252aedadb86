"""Coordinates for Beta shares that suit NUTS. Importing this imports PyMC."""

from typing import Any

import pytensor.tensor as pt
from pymc.logprob.transforms import Transform


class StandardisedLogit(Transform):
    """A Beta variable's logit, in sds from where its shapes and any further counts put it.

    This removes the funnel that a learned concentration makes, and changes no distribution.
    """

    name = "standardised"
    ndim_supp = 0

    def __init__(self, hits: Any = 0, misses: Any = 0) -> None:
        self.hits, self.misses = hits, misses

    def forward(self, value: Any, *inputs: Any) -> Any:
        centre, scale = self._centre_and_scale(inputs)
        return (pt.log(value) - pt.log1p(-value) - centre) / scale

    def backward(self, value: Any, *inputs: Any) -> Any:
        centre, scale = self._centre_and_scale(inputs)
        return pt.sigmoid(centre + scale * value)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        centre, scale = self._centre_and_scale(inputs)
        logit = centre + scale * value
        return pt.log(scale) - pt.softplus(logit) - pt.softplus(-logit)

    def _centre_and_scale(self, inputs: tuple[Any, ...]) -> tuple[Any, Any]:
        *_, a, b = inputs
        a, b = a + self.hits, b + self.misses
        return pt.log(a / b), pt.sqrt(1 / a + 1 / b)
