"""Confidence intervals for ratios of a confusion matrix's cells."""

from typing import Any

import numpy as np

from howsure.core.interval import Interval, confidence_intervals
from howsure.core.types import Floats, Integers
from howsure.frequentist.proportions import difference_of_intervals, wilson_ends


def ratio_intervals(hits: Floats, errors: Floats, is_f1: bool, level: float) -> list[Interval]:
    """Wilson's, carried over to F1. As in scikit-learn, a ratio of nothing to nothing is 0."""
    sizes = np.maximum(hits + errors, 1e-9)
    shares = np.vstack([hits / sizes, wilson_ends(hits / sizes, sizes, level)])
    estimates, *ends = (2 * shares / (1 + shares) if is_f1 else shares).tolist()
    return confidence_intervals(estimates, ends, level, "wilson")


def paired_differences(
    intervals: list[Interval], hits: Any, errors: Any, counts: Integers
) -> list[Interval]:
    """The first half of some ratios less the second, by MOVER with their correlation.

    `hits` and `errors` mark each ratio's cells. The correlation is that of the ratios' influence
    functions, with the unseen items on which the two disagree, so that it stays under 1.
    """
    half, right, wrong = len(intervals) // 2, hits @ counts, errors @ counts
    share = (right + 1) / (right + wrong + 2)
    influence = (hits * (1 - share)[:, None] - errors * share[:, None]).tocsr()
    variance = (influence * influence) @ counts + share**2 + (1 - share) ** 2
    unseen = (1 - 2 * share[:half]) * (1 - 2 * share[half:]) / 2
    covariance = (influence[:half] * influence[half:]) @ counts + unseen
    correlations = covariance / np.sqrt(variance[:half] * variance[half:])
    rows = zip(intervals[:half], intervals[half:], correlations, strict=True)
    return [difference_of_intervals(a, b, correlation=r) for a, b, r in rows]
