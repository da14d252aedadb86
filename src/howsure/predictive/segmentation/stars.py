"""Star-convex polygons and polyhedra, given by distances along fixed rays, as pixels."""

import math
from typing import Any

import numpy as np
from scipy import spatial

from howsure.core.blocks import blocks
from howsure.core.errors import InputError
from howsure.core.types import Floats, Integers
from howsure.data.predictions import as_finite

type Box = tuple[slice, ...]

# Offsets whose faces are looked up at once.
BLOCK = 2**14


def ray_directions(count: int, ndim: int, rays: Any, anisotropy: Any) -> Floats:
    """A vector along each ray, in the image's axis order. The default is StarDist's.

    In 2-D that is equal angles, from the last axis towards the first. In 3-D it is a golden spiral.
    """
    if rays is not None:
        directions = as_finite("rays", rays)
        if directions.shape != (count, ndim):
            raise InputError(
                f"rays has shape {directions.shape}, but the distances need {(count, ndim)}."
            )
        return directions
    if ndim == 2:
        angles = 2 * np.pi * np.arange(count) / count
        directions = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    else:
        angles, z = np.pi * (3 - math.sqrt(5)) * np.arange(count), np.linspace(-1, 1, count)
        ring = np.sqrt(1 - z**2)
        directions = np.stack([z, ring * np.sin(angles), ring * np.cos(angles)], axis=1)
    if anisotropy is None:
        return directions
    stretch = as_finite("anisotropy", anisotropy)
    if stretch.shape != (ndim,) or stretch.min() <= 0:
        raise InputError(f"anisotropy={anisotropy!r} must be {ndim} positive numbers.")
    return directions / stretch


def box_at(centre: Integers, low: Integers, high: Integers) -> Box:
    """The pixels from one offset to another."""
    return tuple(map(slice, (centre + low).tolist(), (centre + high + 1).tolist()))


class Stars:
    """Draws shapes in an image.

    An offset from the centre is a sum of the rays at the corners of one face, with weights w. Its
    gauge, the sum of w / distance, is at most 1 just when it lies inside. The weights are the same
    for every shape, so they are tabulated once.
    """

    def __init__(self, directions: Floats, image_shape: tuple[int, ...]) -> None:
        try:
            hull = spatial.ConvexHull(directions)
        except spatial.QhullError:
            hull = None
        if hull is None or hull.equations[:, -1].max() > -1e-9 or len(hull.vertices) < hull.npoints:
            raise InputError(
                f"The {len(directions)} rays do not surround their centre, each in a direction of "
                "its own. Check rays=, and that the distances have the rays on their last axis."
            )
        self.rays = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        self.image_shape = np.array(image_shape)
        self._axes, self._last = np.ascontiguousarray(self.rays.T), self.image_shape - 1
        self.strides = np.append(np.cumprod(image_shape[:0:-1])[::-1], 1)
        self._faces = hull.simplices.astype(np.int16)
        self._planes = hull.equations[:, :-1] / -hull.equations[:, -1:]
        self._to_weights = np.linalg.inv(self.rays[hull.simplices])
        # Faces that lie in one plane, as a cube's triangles do, are told apart by their weights.
        self._coplanar = len(np.unique(self._planes.round(9) + 0, axis=0)) < len(self._planes)
        self._tabulate(np.zeros(len(image_shape), int))

    def boxes(self, centres: Integers, distances: Floats) -> tuple[Integers, Integers]:
        """The least and greatest offsets, within the image, of a shape or of each of several."""
        tips = distances[..., None, :] * self._axes
        low = np.maximum(tips.min(axis=-1) - 1e-6, -centres).astype(int)
        return low, np.minimum(tips.max(axis=-1) + 1e-6, self._last - centres).astype(int)

    def gauges(self, low: Integers, high: Integers, distances: Floats) -> np.ndarray:
        """Shapes' gauges at the offsets from `low` to `high`, shapes last."""
        if ((reach := np.maximum(-low, high)) > self._reach).any():
            self._tabulate(np.maximum(self._reach, np.minimum(reach * 5 // 4, self.image_shape)))
        window = box_at(self._reach, low, high)
        inverse = np.ascontiguousarray(1 / distances.T, np.float32)
        total = None
        for corners, weights in zip(self._corners, self._weights, strict=True):
            term = inverse.take(corners[window], axis=0)
            term *= weights[window][..., None]
            total = term if total is None else np.add(total, term, out=total)
        return np.asarray(total)

    def _tabulate(self, reach: Integers) -> None:
        shape, ndim = tuple(2 * reach + 1), len(reach)
        size = math.prod(shape)
        corners, weights = np.empty((ndim, size), np.int16), np.empty((ndim, size), np.float32)
        for part in blocks(size, 1, BLOCK):
            flat = np.arange(part.start, part.stop)
            offsets = (np.stack(np.unravel_index(flat, shape), axis=1) - reach).astype(float)
            if self._coplanar:
                face = (offsets @ self._to_weights).min(axis=2).argmax(axis=0)
            else:
                face = (offsets @ self._planes.T).argmax(axis=1)
            corners[:, part] = self._faces[face].T
            weights[:, part] = np.einsum("oa,oar->ro", offsets, self._to_weights[face])
        self._reach = reach
        self._corners, self._weights = corners.reshape(-1, *shape), weights.reshape(-1, *shape)
