"""Posteriors that have no name but need only a one-dimensional integral."""

from collections.abc import Callable

import numpy as np
from scipy import special

from howsure.core.checks import seed_from
from howsure.core.types import Bounds, Floats
from howsure.models.closed_forms.grids import shares_below
from howsure.models.closed_forms.posterior import Draws, Posterior, Tabulated, equal_tails

# Probabilities at evenly spaced normal scores, and the densities that average over them.
_SCORES = np.linspace(-6, 6, 121)[:, None, None]
_SHARES = special.ndtr(_SCORES)
_DENSITIES = np.exp(-(_SCORES**2) / 2)
# With this many in every cell, the integrand has no kinks, and every fifth node is as good as all.
_SMOOTH_COUNT = 30


def difference(a: Posterior, b: Posterior, rng: np.random.Generator) -> Posterior:
    """The posterior of a - b, for independent quantities without labels."""
    if isinstance(a, Draws) or isinstance(b, Draws):
        # Two fits made with one seed have related draws, so the pairing is shuffled.
        count = min(a.values.size, b.values.size)
        first, second = (rng.permutation(side.values.ravel())[:count] for side in (a, b))
        chains = a.values.shape[0] if count == a.values.size else b.values.shape[0]
        return Draws((first - second).reshape(chains, -1))

    # Averaging over the narrower side keeps the integrand smooth.
    if np.ptp(equal_tails(a, 0.5)) >= np.ptp(equal_tails(b, 0.5)):
        nodes = b.quantile(_SHARES)

        def conditional(x: Floats) -> Floats:
            return a.cdf(x + nodes)
    else:
        nodes = a.quantile(_SHARES)

        def conditional(x: Floats) -> Floats:
            return 1 - b.cdf(nodes - x)

    points = (a.quantile(_SHARES) - b.quantile(1 - _SHARES)).ravel()
    return _averaged(conditional, points, rng)


def share_difference(
    first: float, second: float, rest: float, rng: np.random.Generator
) -> Tabulated:
    """The posterior of p - q, where (p, q, 1 - p - q) is Dirichlet(first, second, rest)."""
    # p - q = (p + q) × (2 p / (p + q) - 1), and these two factors are independent Betas.
    total = special.betaincinv(first + second, rest, _SHARES)
    lead = 2 * special.betaincinv(first, second, _SHARES) - 1
    middle, spread = len(_SHARES) // 2, slice(50, 71)
    nodes = slice(None, None, 5 if min(first, second, rest) > _SMOOTH_COUNT else 1)
    # Averaging over the lead is smooth only where it keeps well clear of zero.
    crosses = lead[10] * lead[-11] <= 0
    if crosses or np.ptp(lead[spread]) * total[middle] >= np.ptp(total[spread]) * abs(lead[middle]):

        def conditional(x: Floats) -> Floats:
            return special.betainc(first, second, np.clip((1 + x / total[nodes]) / 2, 0, 1))
    else:

        def conditional(x: Floats) -> Floats:
            below = special.betainc(first + second, rest, np.clip(x / lead[nodes], 0, 1))
            return np.where(lead[nodes] > 0, below, 1 - below)

    # Moving both factors outwards together reaches past either end of the product's bulk.
    points = lead * np.where(lead > 0, total, total[::-1])
    points = np.concatenate([points[nodes].ravel(), (lead[middle] * total[nodes]).ravel(), [0.0]])
    return _averaged(conditional, points, rng, nodes)


def integrated(
    log_likelihood: Callable[[Floats], Floats],
    estimate: float,
    se: float,
    prior: tuple[float, ...] | None,
    bounds: Bounds,
    rng: np.random.Generator,
) -> Tabulated:
    """The posterior of a likelihood near `estimate` ± `se`, and a flat or normal prior."""
    places = [(estimate, se)]
    if prior:
        # Prior and data may agree or conflict, so the grid is fine around each and their blend.
        mean, sd = prior
        places += [(mean, sd), (estimate + (mean - estimate) / (1 + (sd / se) ** 2), min(se, sd))]
    steps = np.sinh(np.linspace(-9, 9, 2001))
    points = _distinct(np.clip([centre + scale * steps for centre, scale in places], *bounds))
    log_density = log_likelihood(points) - (((points - mean) / sd) ** 2 / 2 if prior else 0)
    density = np.exp(log_density - log_density.max())
    return Tabulated(points, shares_below(points, density), seed_from(rng))


def student_kernel(scores: Floats, df: float | Floats) -> Floats:
    """The log-density of Student's t, up to a constant."""
    return -(df + 1) / 2 * np.log1p(scores**2 / df)


def _averaged(
    conditional: Callable[[Floats], Floats],
    points: Floats,
    rng: np.random.Generator,
    nodes: slice = slice(None),
) -> Tabulated:
    points, weights = _distinct(points), _DENSITIES[nodes] / _DENSITIES[nodes].sum()
    below = (weights * conditional(points[:, None])).sum(axis=0)[:, 0]
    return Tabulated(points, below, seed_from(rng))


def _distinct(points: Floats) -> Floats:
    return np.unique(points[np.isfinite(points)])
