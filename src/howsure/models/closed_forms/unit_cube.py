"""Draws of a posterior with up to three parameters, from a grid that adapts to it.

Each parameter is taken on the scale of its prior's distribution function, so that the grid is over
a unit cube and a spike in the prior needs no fine cells. As in VEGAS (Lepage 1978), each axis is
spaced by the margin that the last grid gave.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from howsure.core.types import Floats

_MOST_ROUNDS = 12
# The interquartile range must span this share of an axis's cells. With 32 cells, that makes the
# cell at the median half an sd wide at most, which adds 1% to the sd.
_CENTRAL_SHARE = 1 / 12


def cube_draws(
    log_masses: Callable[..., Floats], cells: Sequence[int], count: int, rng: np.random.Generator
) -> list[Floats]:
    """Independent draws along each axis, which has so many `cells`.

    `log_masses` takes each axis's edges and gives every cell's posterior mass, up to a factor.
    """
    axes = [np.linspace(0, 1, size + 1) for size in cells]
    for _ in range(_MOST_ROUNDS):
        edges, masses = axes, special.softmax(log_masses(*axes))
        quartiles = [_quartiles(masses, axis, own) for axis, own in enumerate(edges)]
        if all(map(_is_resolved, edges, quartiles)):
            break
        axes = list(map(_spaced, quartiles, cells))

    chosen = np.searchsorted(masses.cumsum()[:-1], rng.random(count))
    places = np.unravel_index(chosen, masses.shape)
    return [rng.uniform(own[i], own[i + 1]) for own, i in zip(edges, places, strict=True)]


def midpoints(edges: Floats) -> Floats:
    """The middle of each cell."""
    return (edges[:-1] + edges[1:]) / 2


def sinh_spaced(low: float, high: float, centre: Floats, scale: Floats, count: int) -> Floats:
    """Points that are even within `scale` of a centre, and ever further apart beyond it."""
    steps = np.linspace(
        np.arcsinh((low - centre) / scale), np.arcsinh((high - centre) / scale), count
    )
    return np.clip(centre + scale * np.sinh(steps), low, high)


def _quartiles(masses: Floats, axis: int, edges: Floats) -> Floats:
    margin = masses.sum(axis=tuple(other for other in range(masses.ndim) if other != axis))
    return np.interp([0.25, 0.5, 0.75], np.append(0, margin.cumsum()), edges)


def _is_resolved(edges: Floats, quartiles: Floats) -> bool:
    lower, _, upper = np.interp(quartiles, edges, np.linspace(0, 1, len(edges)))
    return upper - lower > _CENTRAL_SHARE


def _spaced(quartiles: Floats, cells: int) -> Floats:
    lower, median, upper = quartiles
    return sinh_spaced(0, 1, median, upper - lower, cells + 1)
