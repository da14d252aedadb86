"""From a posterior and its estimates to ranks, differences and simultaneous intervals."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.comparisons.band import quantiles, rank_limits, ranks
from howsure.comparisons.quantity import Quantity
from howsure.core.errors import InputError
from howsure.core.interval import SIMULTANEOUS, Interval, by_method
from howsure.core.scale import difference_bounds
from howsure.models.closed_forms.posterior import Draws


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Among the labels of one quantity, whose `pairs` are the frequentist side."""

    quantity: Quantity
    level: float

    def ranks(self, better: str) -> Quantity:
        """The `rank` quantity, whose intervals hold for all labels at once."""
        scores, level = self.quantity, self.level
        posterior = Draws(ranks(scores.posterior.values, better))
        limits = rank_limits(scores.band(level).beats(better))
        credible = [
            Interval(np.clip(median, best, worst), best, worst, level, "credible", SIMULTANEOUS)
            for median, best, worst in zip(posterior.quantile(0.5), *limits, strict=True)
        ]
        return Quantity(
            "rank",
            posterior,
            scores.labels,
            scores.dim,
            self._confident_ranks(better),
            simultaneous=credible,
            bounds=(1, len(scores)),
            better="lower",
        )

    def difference(self, a: int, b: int) -> Quantity:
        """The `difference` between the labels at two positions."""
        scores, level = self.quantity, self.level
        if scores.baseline not in (None, a, b):
            raise InputError(
                f"Only the comparisons with the baseline, {scores.labels[scores.baseline or 0]!r}, "
                "were allowed for. To compare any two, leave out baseline=."
            )
        bounds = difference_bounds(scores.bounds)
        values = scores.posterior.values
        posterior = Draws(values[..., a] - values[..., b])
        simultaneous = []
        if len(scores) > 2:
            median, ends = posterior.quantile(0.5)[0], scores.band(level).interval(a, b)
            simultaneous = [Interval(median, *ends, level, "credible", SIMULTANEOUS).within(bounds)]
        intervals = [] if scores.pairs is None else scores.pairs.intervals(a, b, level)
        return Quantity(
            "difference",
            posterior,
            confidence=by_method(*(interval.within(bounds) for interval in intervals)),
            no_confidence=scores.no_confidence,
            simultaneous=simultaneous,
            bounds=bounds,
            percent=scores.percent,
            uses_median=scores.uses_median,
        )

    def together(self) -> list[Interval]:
        """Credible intervals that hold for all the labels at once: a band of equal tails."""
        draws, level = self.quantity.draws, self.level
        places = (ranks(np.array(draws.T, order="C"), "lower") - 1) / (len(draws) - 1)
        tail = float(quantiles(np.minimum(places, 1 - places).min(axis=0), 1 - level))
        ends = self.quantity.posterior.quantile(np.array([[0.5], [tail], [1 - tail]]))
        return [
            Interval(mid, low, high, level, "credible", SIMULTANEOUS) for mid, low, high in ends.T
        ]

    def _confident_ranks(self, better: str) -> dict[str, list[Interval]]:
        """The ranks that the adjusted tests leave open (Al Mohamad, Goeman and van Zwet 2022)."""
        pairs = self.quantity.pairs
        if pairs is None or np.isnan(pairs.values).any():
            return {}
        # Scores that are equal but for rounding error share a rank.
        values = (pairs.values / (np.abs(pairs.values).max() or 1)).round(11)
        ahead = values[:, None] > values if better == "higher" else values[:, None] < values
        limits = rank_limits(ahead & pairs.significant(self.level))
        rows = zip(1 + ahead.sum(axis=0), *limits, strict=True)
        return {
            SIMULTANEOUS: [Interval(*row, self.level, "confidence", SIMULTANEOUS) for row in rows]
        }


def against_baseline(quantity: Quantity, baseline: int) -> Quantity:
    """The same, with only the comparisons with the label at this position made and allowed for."""
    if len(quantity) < 2:
        raise InputError("baseline= needs something else to compare with it.")
    pairs: Any = quantity.pairs
    return replace(quantity, baseline=baseline, pairs=pairs and replace(pairs, baseline=baseline))
