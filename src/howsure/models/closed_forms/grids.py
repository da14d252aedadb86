"""Finding the bulk of a posterior that has one parameter, or one in each row."""

from collections.abc import Callable

import numpy as np
from scipy import special

from howsure.core.types import Floats

# The bulk is where the log-density is within this of its peak.
_DEPTH = 12.0
_MOST_ZOOMS = 12


def zoomed(log_density: Callable[[Floats], Floats], points: Floats) -> tuple[Floats, Floats]:
    """Narrow even points, along the last axis, until the bulk fills half of them.

    Returns those points and their log-densities.
    """
    size = points.shape[-1]
    for _ in range(_MOST_ZOOMS):
        density = log_density(found := points)
        bulk = density > density.max(axis=-1, keepdims=True) - _DEPTH
        if (bulk.sum(axis=-1) >= size / 2).all():
            break
        places = np.stack([bulk.argmax(axis=-1) - 1, size - bulk[..., ::-1].argmax(axis=-1)], -1)
        ends = np.take_along_axis(points, places.clip(0, size - 1), axis=-1)
        points = np.linspace(ends[..., 0], ends[..., 1], size, axis=-1)
    return found, density


def grid_draws(points: Floats, log_density: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draws from a density at even points, each spread over its cell."""
    chosen = rng.choice(points, count, p=special.softmax(log_density))
    return chosen + (points[1] - points[0]) * (rng.random(count) - 0.5)


def shares_below(points: Floats, density: Floats) -> Floats:
    """The distribution function of a density at rising points, by the trapezoid rule."""
    mass = np.append(0, np.cumsum(np.diff(points) * (density[1:] + density[:-1])))
    return mass / mass[-1]
