"""The difference between two labels of a Result, from their joint posterior."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.models.closed_forms.posterior import Draws
from howsure.results.difference import describe_difference
from howsure.results.document import Block
from howsure.results.fit import Counterpart, DerivedFit, Solution
from howsure.comparisons.quantity import Quantity

if TYPE_CHECKING:
    from howsure.results.result import Result


@dataclass(frozen=True)
class LabelDifference(DerivedFit):
    """The labels at positions a and b of one quantity of `source`."""

    analysis: ClassVar[str] = "difference"

    quantity: str
    a: int
    b: int

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        found = self.source.quantity(self.quantity)
        values, reach = found.posterior.values, found.bounds[1] - found.bounds[0]
        posterior = Draws(values[..., self.a] - values[..., self.b])
        simultaneous = []
        if len(found) > 2:
            median, ends = posterior.quantile(0.5)[0], found.band(level).interval(self.a, self.b)
            simultaneous = [Interval(median, *ends, level, "credible", SIMULTANEOUS)]
        counterpart = self._counterpart
        difference = Quantity(
            "difference",
            posterior,
            confidence=counterpart.confidence,
            no_confidence=found.no_confidence,
            simultaneous=[interval.within((-reach, reach)) for interval in simultaneous],
            bounds=(-reach, reach),
            percent=found.percent,
        )
        return Solution([difference, *counterpart.quantities], self.source.diagnostics)

    def describe(self, result: "Result") -> list[Block]:
        return [*describe_difference(result, self._counterpart.basis), *self._counterpart.remarks]

    @cached_property
    def _counterpart(self) -> Counterpart:
        found = self.source.quantity(self.quantity)
        return self.source.fit.contrast(self.source, found, self.a, self.b)
