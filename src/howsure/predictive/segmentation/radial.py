"""The radial approach: find centres on the members' mean prediction, and compare members there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from howsure.core.errors import InputError
from howsure.core.progress import progress_bar
from howsure.core.types import Floats, Integers
from howsure.predictive.segmentation.shapes import Shapes, mean_by_instance
from howsure.predictive.segmentation.stars import Box, Stars, box_at

# Probabilities are summed as whole multiples of this, so that the members' order cannot matter.
PROBABILITY_STEP = 2.0**-36
# Networks may predict distances of 0 or less.
SHORTEST = 1e-3
# A gauge up to this is inside. It allows for rounding at a pixel right on the outline.
INSIDE = 1 + 1e-6
# Two equal discs overlap by 0.4 when one's centre is on the other's outline.
OVERLAP_AT_OUTLINE = 0.4
# Gauges worked on at once, which keeps them in the processor's cache.
BLOCK = 2**18


@dataclass(frozen=True)
class Dense:
    """The members' dense predictions. Cell i of their grid is pixel i × `grid` of the image."""

    probabilities: Sequence[np.ndarray]
    distances: Sequence[np.ndarray]
    threshold: float

    def candidates(self) -> Integers:
        """The cells whose mean probability passes the threshold, the likeliest first."""
        total = np.zeros(self.probabilities[0].shape)
        for member in self.probabilities:
            total += np.rint(member * np.float32(1 / PROBABILITY_STEP))
        passing = total > np.rint(self.threshold / PROBABILITY_STEP) * len(self.probabilities)
        return np.argwhere(passing)[np.argsort(-total[passing], kind="stable")]

    def at(self, cells: Integers) -> Floats:
        """The distances at one cell as (member, ray), or at several as (member, cell, ray)."""
        index = tuple(cells.T)
        distances = np.array([member[index] for member in self.distances], dtype=float)
        if not np.isfinite(distances).all():
            member, *place, _ = np.argwhere(~np.isfinite(distances))[0]
            cell = tuple(cells[*place].tolist())
            raise InputError(f"distances[{member}] is NaN or infinite at {cell}.")
        return np.maximum(distances, SHORTEST)

    def finders(self, cells: Integers) -> np.ndarray:
        """Whether each member finds an instance at each cell."""
        return np.array([member[*cells.T] for member in self.probabilities], float) > self.threshold

    def apparent_grid(self, cells: Integers, rays: Floats) -> Floats:
        """The pixels from cell to cell along each axis, judged by how fast distances change.

        A step of one pixel towards the outline shortens the distance to it by one.
        """
        inner = cells[
            ((cells > 0) & (cells < np.array(self.probabilities[0].shape) - 1)).all(axis=1)
        ]
        if not len(inner := inner[:: max(len(inner) // 50, 1)]):
            return np.ones(rays.shape[1])
        slopes = [
            (self.at(inner - step) - self.at(inner + step)).mean(axis=0) @ axis / (2 * axis @ axis)
            for step, axis in zip(np.eye(rays.shape[1], dtype=int), rays.T, strict=True)
        ]
        return np.median(slopes, axis=1)


def radial_shapes(
    dense: Dense, cells: Integers, stars: Stars, grid: Integers, overlap: float
) -> Shapes:
    """Suppress all but the best candidates, and find the median shape at each that is left."""
    cells = cells[_survivors(dense, cells, stars, grid, overlap)]
    finders, centres = dense.finders(cells), cells * grid
    found, rows = finders.sum(axis=0), np.arange(len(cells))
    # Members that miss an instance get a shape of one pixel, which sorts before the others.
    own = np.where(finders[..., None], dense.at(cells), SHORTEST)
    ordered = np.sort(own, axis=0)
    median = (ordered[-((found + 1) // 2), rows] + ordered[-(found // 2) - 1, rows]) / 2
    shapes = np.concatenate([median[None], own])

    ious, stretches = np.empty(finders.shape), [np.empty((3, 0), np.intp)]
    for group, low, high in _groups(*stars.boxes(centres, ordered[-1]), len(shapes)):
        gauges = stars.gauges(low, high, shapes[:, group].reshape(-1, shapes.shape[-1]))
        inside = (gauges <= INSIDE).reshape(*gauges.shape[:-1], len(shapes), len(group))
        places = np.ogrid[tuple(map(slice, low, high + 1))]
        for offsets, middle, size in zip(places, centres[group].T, stars.image_shape, strict=True):
            place = offsets[..., None, None] + middle
            if not (within := (place >= 0) & (place < size)).all():
                inside &= within
        flat = inside.reshape(-1, *inside.shape[-2:])
        sizes, shared = (part.sum(axis=0, dtype=np.int32) for part in (flat, flat & flat[:, :1]))
        ious[:, group] = (shared / (sizes + sizes[0] - shared))[1:]
        edges = np.diff(np.moveaxis(inside[..., 0, :], -1, 0), prepend=False, append=False)
        which, *offset = np.unravel_index(np.flatnonzero(edges), edges.shape)
        ends = (np.column_stack(offset) + low + centres[group[which]]) @ stars.strides
        stretches.append(np.stack([group[which[::2]], ends[::2], ends[1::2]]))
    spatial = mean_by_instance(finders.nonzero()[1], ious[finders], len(cells))
    shape = tuple(stars.image_shape.tolist())
    return Shapes.of_stretches(shape, np.hstack(stretches), found, spatial, len(finders))


def _groups(low: Integers, high: Integers, shapes: int) -> Iterator[tuple[Integers, ...]]:
    """Instances of like size to draw together, with a box of offsets that holds them all."""
    order = np.argsort((high - low + 1).prod(axis=1))
    while len(order):
        near = order[:256]
        lows, highs = np.minimum.accumulate(low[near]), np.maximum.accumulate(high[near])
        costs = (highs - lows + 1).prod(axis=1) * shapes * np.arange(1, len(near) + 1)
        count = max(int(np.searchsorted(costs, BLOCK)), 1)
        yield order[:count], lows[count - 1], highs[count - 1]
        order = order[count:]


def _survivors(
    dense: Dense, cells: Integers, stars: Stars, grid: Integers, overlap: float
) -> list[int]:
    """Non-maximum suppression of the members' mean shapes, by intersection over the smaller area.

    A candidate whose centre lies in the core of a kept shape goes without being drawn, so only a
    few shapes are drawn for each instance.
    """
    core = min((1 - overlap) / (1 - OVERLAP_AT_OUTLINE), INSIDE)
    owners, cores = np.zeros(stars.image_shape, np.int32), np.zeros(stars.image_shape, bool)
    in_core, centres = cores.ravel().data, cells * grid
    kept: list[tuple[Box, np.ndarray]] = []
    survivors = []
    with progress_bar("Finding centres", None, "instances") as bar:
        for i, position in enumerate((centres @ stars.strides).tolist()):
            if in_core[position]:
                continue
            mean = np.sort(dense.at(cells[i]), axis=0).sum(axis=0) / len(dense.distances)
            low, high = stars.boxes(centres[i], mean)
            box, gauges = box_at(centres[i], low, high), stars.gauges(low, high, mean[None])[..., 0]
            inside = gauges <= INSIDE
            under = owners[box][inside]
            rivals = set(under[under > 0].tolist())
            if all(_overlap((box, inside), kept[rival - 1]) <= overlap for rival in rivals):
                kept.append((box, inside))
                survivors.append(i)
                owners[box][inside] = np.where(under, under, len(kept))
                cores[box] |= gauges <= core
                bar.update(1)
    return survivors


def _overlap(*pair: tuple[Box, np.ndarray]) -> float:
    """The share of the smaller of two shapes that lies in the other."""
    (first, _), (second, _) = pair
    both = [
        (max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True)
    ]
    a, b = (
        mask[
            tuple(slice(lo - s.start, hi - s.start) for (lo, hi), s in zip(both, box, strict=True))
        ]
        for box, mask in pair
    )
    return np.count_nonzero(a & b) / min(np.count_nonzero(mask) for _, mask in pair)
