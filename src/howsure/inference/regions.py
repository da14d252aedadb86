"""Highest-density regions that may be several intervals, found from draws alone.

Density is read from the spacing of the sorted draws, which needs no bandwidth and suits heavy
tails and hard bounds. A gap counts only where it is deeper than sampling noise makes one.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from howsure.core.interval import Interval
from howsure.core.types import Bounds, Floats

# A gap must be this many sds of the log spacing below the lower of its two peaks.
_GAP_SDS = 7.5


def in_pieces(shortest: Interval, draws: Floats) -> Interval:
    """The HPD region of some draws, given their shortest single interval."""
    if (pieces := separate_pieces(draws, shortest.level)) is None:
        return shortest
    return replace(shortest, lower=pieces[0][0], upper=pieces[-1][1], segments=pieces)


def separate_pieces(draws: Floats, level: float) -> tuple[Bounds, ...] | None:
    """The pieces of the region that holds `level` of the draws; None where it is one interval."""
    ordered = np.sort(draws)
    n, (distinct, first, counts) = (
        len(ordered),
        np.unique(ordered, return_index=True, return_counts=True),
    )
    if len(distinct) < 2:
        return None
    # A sampler that repeats draws leaves this share of their information about spacing.
    spread, independent = ordered, len(distinct) / (2 * n - len(distinct))
    if (distinct == distinct.round()).all():
        # Whole numbers are spread evenly over their unit, so that spacing shows their frequency.
        spread = ordered + (np.arange(n) - np.repeat(first, counts)) / np.repeat(counts, counts)
        independent = 1.0
    reach = int(np.ceil(np.sqrt(n / independent) / 2))
    low, high = np.maximum(np.arange(n) - reach, 0), np.minimum(np.arange(n) + reach, n - 1)
    sparseness = np.log(np.maximum((spread[high] - spread[low]) / (high - low), 1e-300))
    inside = np.zeros(n, bool)
    inside[np.argsort(sparseness, kind="stable")[: int(np.ceil(level * n))]] = True

    least_depth = max(_GAP_SDS / np.sqrt(2 * reach * independent), np.log(2))
    cuts = _deep_gaps(sparseness, inside, least_depth)
    # The window reaches across a wide gap, so each cut moves to the largest step within it.
    cuts = [low[c] + 1 + int(np.diff(spread[low[c] : high[c] + 1]).argmax()) for c in cuts]
    pieces: list[Bounds] = []
    for start, stop in pairwise(sorted({0, *cuts, n})):
        if count := int(inside[start:stop].sum()):
            part = spread[start:stop]
            best = start + int((part[count - 1 :] - part[: len(part) - count + 1]).argmin())
            lower, upper = float(ordered[best]), float(ordered[best + count - 1])
            if pieces and lower - pieces[-1][1] <= (0 if spread is ordered else 1):
                lower = pieces.pop()[0]
            pieces.append((lower, upper))
    return tuple(pieces) if len(pieces) > 1 else None


def _deep_gaps(sparseness: Floats, inside: np.ndarray, least_depth: float) -> list[int]:
    """The sparsest draw between each two runs of `inside`, once shallow gaps are filled."""
    runs = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2)
    peaks = [sparseness[start:stop].min() for start, stop in runs]
    gaps = [a[1] + int(sparseness[a[1] : b[0]].argmax()) for a, b in pairwise(runs)]
    while gaps:
        depths = sparseness[gaps] - np.maximum(peaks[:-1], peaks[1:])
        if depths[shallowest := int(depths.argmin())] >= least_depth:
            break
        # The lower of its two peaks goes with it.
        gone = shallowest + int(peaks[shallowest + 1] > peaks[shallowest])
        del peaks[gone], gaps[shallowest]
    return gaps
