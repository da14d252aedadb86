"""The area between a regression's calibration curve and the diagonal."""

from functools import cache

import numpy as np
from scipy import special

from howsure.core.interval import Interval
from howsure.core.types import Floats
from howsure.data.forecasts import Judged

# The curve is known at the levels that so many halvings of 0 to 1 give.
DEPTH = 7
LEVELS = np.linspace(0, 1, 2**DEPTH + 1)


def curve_counts(judged: Judged) -> dict[str, Floats]:
    """The outcomes up to each of `LEVELS`, for the "interval" and for the "quantile" curve."""
    n, counters = len(judged.pit), {"interval": judged.inside, "quantile": judged.below}
    return {
        curve: np.concatenate([[0], np.minimum(count(LEVELS[1:-1]), n), [n]])
        for curve, count in counters.items()
    }


def area_interval(counts: Floats, level: float) -> Interval:
    """The area's confidence interval, with the p-value for a true area of zero.

    `counts` are the numbers of outcomes up to each of `LEVELS`.

    The observed area exceeds the true one by no more than the area between the two curves, so the
    lower end projects a region of that shape. Its size is that of a calibrated model's area.
    """
    n = round(counts[-1])
    curve, diagonal = counts[1:] / counts[-1], LEVELS[1:]
    estimate = float(np.abs(curve - diagonal).mean())
    areas, logs = _chance_areas()
    p_value = float(np.exp(-np.interp(estimate * np.sqrt(n), areas, logs)))

    # One more outcome, half at either end, keeps a curve of only 0s and 1s from having no noise.
    padded = (counts[1:-1] + 0.5) / (n + 1)
    lower = 0.0
    if p_value < 1 - level:
        # Candidate truths lie between the diagonal and the curve, and each has its own noise.
        share = np.linspace(0, 1, 201)
        truths = diagonal[:-1] + share[:, None] * (padded - diagonal[:-1])
        noise = np.sqrt(truths * (1 - truths)).sum(axis=1)
        radius = np.interp(-np.log1p(-level), logs, areas) / np.sqrt(n) * noise / noise[0]
        first = np.argmax((1 - share) * estimate <= radius)
        lower = max(estimate - radius[first], estimate * share[1] / 2)

    # With its signs fixed the area is a mean over items, which varies most if all signs agree.
    cells = np.diff(padded, prepend=0, append=1)
    sd = np.sqrt(cells @ (diagonal - cells @ diagonal) ** 2)
    upper = estimate + special.stdtrit(n - 1, (1 + level) / 2) * sd / np.sqrt(n)
    return Interval(estimate, lower, upper, level, "confidence", "projection", p_value)


@cache
def _chance_areas() -> tuple[Floats, Floats]:
    """A calibrated model's area times √n, and minus the log of the chance of a larger one.

    It is the area under a Brownian bridge, whose distribution is a series of Airy functions.
    """
    areas, zeros = np.linspace(0.08, 2, 97), -special.ai_zeros(25)[1] / 2 ** (1 / 3)
    t = areas[:, None] / zeros**1.5
    airy = special.airy((3 * t) ** (-4 / 3))[0]
    terms = np.cbrt(9 / t) * np.exp(-2 / (27 * t**2)) * airy / zeros**1.5
    return areas, -np.log1p(-np.sqrt(np.pi / 2) * terms.sum(axis=1))
