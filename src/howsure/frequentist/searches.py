"""What a search's scores say without a model: the best of n, and whether they rise over time."""

import numpy as np
from scipy import special, stats

from howsure.core.interval import Interval
from howsure.core.notes import Caution
from howsure.core.scale import sign_of
from howsure.core.types import Better, Bounds, Floats

# A trend in the rows' order is noted below this p-value.
_TREND = 0.002


def best_of_interval(
    scores: Floats, n: int, level: float, resolution: float, bounds: Bounds, sign: int
) -> Interval | None:
    """For the median best of n, the two order statistics that hold it, if any two do.

    `scores` go from worst to best, and `sign` is -1 where lower is better.
    """
    count, share, tail = len(scores), 0.5 ** (1 / n), (1 - level) / 2
    below = special.bdtr(np.arange(count), count, share)
    low, high = np.searchsorted(below, tail) - 1, np.searchsorted(below, 1 - tail)
    if low < 0 or high >= count:
        return None
    lower, upper = np.sort(scores[[low, high]]) + np.array([-0.5, 0.5]) * resolution
    estimate = sign * np.quantile(sign * scores, share)
    return Interval(estimate, lower, upper, level, "confidence", "order-statistic").within(bounds)


def order_trend(scores: Floats, better: Better) -> list[str]:
    """A note if later rows score better, unless the table is simply sorted by its scores."""
    signed = sign_of(better) * scores
    if (np.diff(signed) >= 0).all():
        return []
    trend = stats.spearmanr(np.arange(len(scores)), signed, alternative="greater")
    note = Caution(
        "Later rows score better. If the search adapted to its scores, or was cut off partway "
        "through a grid, the best of n does not hold: give adaptive=True."
    )
    return [note] * bool(trend.pvalue < _TREND)
