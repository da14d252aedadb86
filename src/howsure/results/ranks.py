"""The `rank` quantity of an analysis that compares several labels."""

import numpy as np

from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.types import Floats
from howsure.models.closed_forms.posterior import Draws
from howsure.comparisons.band import rank_limits, ranks
from howsure.comparisons.quantity import Quantity


def rank_quantity(
    scores: Quantity,
    better: str,
    level: float,
    estimates: Floats,
    significant: np.ndarray | None,
) -> Quantity:
    """Rank the labels of `scores`.

    `estimates` are their plain sample values. `significant` is a symmetric matrix that is True
    where an adjusted test separates two labels, or None where there are no such tests.
    """
    posterior = Draws(ranks(scores.posterior.values, better))
    limits = rank_limits(scores.band(level).beats(better))
    credible = [
        Interval(np.clip(median, best, worst), best, worst, level, "credible", SIMULTANEOUS)
        for median, best, worst in zip(posterior.quantile(0.5), *limits, strict=True)
    ]
    confidence = {}
    if significant is not None:
        ahead = (
            estimates[:, None] > estimates if better == "higher" else estimates[:, None] < estimates
        )
        rows = zip(1 + ahead.sum(axis=0), *rank_limits(ahead & significant), strict=True)
        confidence[SIMULTANEOUS] = [
            Interval(*row, level, "confidence", SIMULTANEOUS) for row in rows
        ]
    return Quantity(
        "rank",
        posterior,
        scores.labels,
        scores.dim,
        confidence,
        simultaneous=credible,
        bounds=(1, len(scores)),
        better="lower",
    )
