"""From a quantity's posterior and its Estimates to ranks, contrasts and simultaneous intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.frequentist.estimates import Estimates
from howsure.frequentist.pairs import Pairs
from howsure.comparisons.band import quantiles
from howsure.results.fit import Counterpart
from howsure.comparisons.quantity import Quantity
from howsure.results.ranks import rank_quantity


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Among the labels of one quantity. `estimates` is None where there is no frequentist side."""

    quantity: Quantity
    estimates: Estimates | None

    def ranks(self, better: str, level: float) -> Quantity:
        """The `rank` quantity, whose intervals hold for all labels at once."""
        if self._pairs is None or np.isnan(self._pairs.values).any():
            return rank_quantity(self.quantity, better, level, np.empty(0), None)
        significant = self._pairs.significant(level)
        return rank_quantity(self.quantity, better, level, self._pairs.values, significant)

    def counterpart(self, a: int, b: int, level: float) -> Counterpart:
        """The frequentist side of the difference between two labels."""
        if self._pairs is None:
            return Counterpart()
        reach, method = np.ptp(self.quantity.bounds), self.quantity.recommended_method
        return Counterpart(confidence=self._pairs.difference(a, b, level, method, (-reach, reach)))

    def together(self, level: float) -> list[Interval]:
        """Credible intervals that hold for all the labels at once: a band of equal tails."""
        draws = self.quantity.draws
        ranks = draws.argsort(axis=0).argsort(axis=0) / (len(draws) - 1)
        tail = float(quantiles(np.minimum(ranks, 1 - ranks).min(axis=1), 1 - level))
        ends = self.quantity.posterior.quantile(np.array([[0.5], [tail], [1 - tail]]))
        return [
            Interval(mid, low, high, level, "credible", SIMULTANEOUS) for mid, low, high in ends.T
        ]

    @cached_property
    def _pairs(self) -> Pairs | None:
        if self.estimates is None:
            return None
        return Pairs(self.estimates.values, *self.estimates.differences())
