"""The calibration curve, and the area between it and the diagonal.

The curve is the distribution function of the levels at which the outcomes fall. Its model is a
Pólya tree: the range of levels is halved again and again, and a calibrated model sends half of
the outcomes to each side of every split.
"""

from functools import cache

import numpy as np
from scipy import special

from howsure.models.beta_priors import BetaPrior
from howsure.analyses.calibration.shares import ClaimedShares
from howsure.core.interval import Interval
from howsure.core.types import Floats

DEPTH = 7
LEVELS = np.linspace(0, 1, 2**DEPTH + 1)


def splits(counts: Floats, prior: BetaPrior) -> ClaimedShares:
    """The tree's splits, coarsest first, from the number of outcomes up to each of `LEVELS`.

    A smooth curve's lean halves with each halving, so finer splits are held more stiffly.
    """
    steps = [2 ** (DEPTH - depth) for depth in range(DEPTH)]
    hits = np.concatenate([np.diff(counts[:: step // 2])[::2] for step in steps])
    n = np.concatenate([np.diff(counts[::step]) for step in steps])
    stiffness = np.repeat(4.0 ** np.arange(DEPTH), 2 ** np.arange(DEPTH))
    return ClaimedShares(hits, n, np.full(len(n), 0.5), prior, stiffness)


def area_of_splits(shares: Floats) -> Floats:
    """The area, for each row of the splits' shares."""
    curves = np.zeros((len(LEVELS), len(shares)))
    curves[-1] = 1
    for depth in range(DEPTH):
        step, own = 2 ** (DEPTH - depth), shares.T[2**depth - 1 : 2 ** (depth + 1) - 1]
        below, above = curves[:-1:step], curves[step::step]
        curves[step // 2 :: step] = below + own * (above - below)
    return _area(curves[1:].T)


def area_interval(counts: Floats, level: float) -> Interval:
    """The area's confidence interval, with the p-value for a true area of zero.

    The observed area exceeds the true one by no more than the area between the two curves, so the
    lower end projects a region of that shape. Its size is that of a calibrated model's area.
    """
    n = round(counts[-1])
    curve, diagonal = counts[1:] / counts[-1], LEVELS[1:]
    estimate = float(_area(curve))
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


def _area(curves: Floats) -> Floats:
    """By the trapezoid rule, for curves given at every level but the first."""
    return np.abs(curves - LEVELS[1:]).mean(axis=-1)
