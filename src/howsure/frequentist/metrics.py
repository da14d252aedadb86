"""The intervals of those metrics that need no resampling, on independent items."""

import numpy as np
from scipy import special

from howsure.core.interval import Interval, confidence_intervals
from howsure.core.types import Bounds, Floats, Integers
from howsure.frequentist.proportions import wilson_ends
from howsure.resampling.metrics.values import Proportion
from howsure.resampling.quantile import OrderedSample, Quantile
from howsure.resampling.ranked import AreaUnderCurve
from howsure.resampling.statistic import Statistic


def exact_intervals(statistic: Statistic, level: float) -> list[Interval]:
    """Each system's interval, for a proportion or a percentile; none for any other statistic."""
    if isinstance(statistic, Proportion):
        method, ends = "wilson", _wilson(statistic, level)
    elif isinstance(statistic, Quantile):
        method = "order-statistic"
        ends = np.array([_order_statistics(sample, level) for sample in statistic.samples])
    else:
        return []
    return confidence_intervals(
        statistic.estimates(), ends.clip(*statistic.bounds).T, level, method
    )


def delong_covariance(area: AreaUnderCurve, order: Integers) -> Floats | None:
    """The covariance of the systems' areas, by DeLong, DeLong and Clarke-Pearson (1988)."""
    if not 1 < np.count_nonzero(area.positive) < area.count - 1:
        return None
    total = np.zeros((area.systems, area.systems))
    for side in (area.positive, ~area.positive):
        placements = []
        for scores in area.scores[order]:
            own, others = scores[side], np.sort(scores[~side])
            below, through = others.searchsorted(own), others.searchsorted(own, "right")
            placements.append((below + through) / (2 * len(others)))
        total += np.cov(placements) / np.count_nonzero(side)
    return total


def _wilson(proportion: Proportion, level: float) -> Floats:
    """The metric rises with the share of hits, so it takes the ends of Wilson's (1927) interval."""
    sizes = np.maximum(proportion.hits + proportion.errors, 1e-9)
    shares = wilson_ends(proportion.hits / sizes, sizes, level).T
    return proportion.formula(np.stack([shares, 1 - shares], axis=-1))


def _order_statistics(sample: OrderedSample, level: float) -> Bounds:
    """The binomial interval, interpolated between order statistics and widened for rounding."""
    count, share, tail = len(sample.ordered), sample.share, (1 - level) / 2
    centre, reach = int(count * share), int(4 * np.sqrt(count)) + 2
    near = np.arange(max(centre - reach, 0), min(centre + reach, count))
    # The chance that each of these values lies above the true percentile.
    scores = special.ndtri(np.clip(special.bdtr(near, count, share), 1e-15, 1 - 1e-15))
    lower, upper = np.interp(special.ndtri([tail, 1 - tail]), scores, sample.ordered[near])
    lower_scale, upper_scale = sample.tails
    if (1 - share) ** count > tail:
        lower -= lower_scale * np.log((1 - tail ** (1 / count)) / share)
    if share**count > tail:
        upper += upper_scale * np.log((1 - tail ** (1 / count)) / (1 - share))
    return lower - sample.resolution / 2, upper + sample.resolution / 2
