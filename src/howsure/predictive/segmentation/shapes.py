"""Instances as sparse masks over runs of pixels: what both approaches find, and what follows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from howsure.core.errors import InputError
from howsure.core.types import Floats, Integers
from howsure.data.predictions import from_tensors, refuse


@dataclass(frozen=True)
class Shapes:
    """The median shape of each instance, with the members' agreement on it.

    A run is a stretch of one image row, from a flat position in `starts`. Runs are sorted and do
    not overlap. `masks` has a row for each instance, with a 1 for each of its runs.
    """

    image_shape: tuple[int, ...]
    starts: Integers
    lengths: Integers
    masks: sparse.csr_array
    found: Integers
    spatial: Floats
    members: int

    @classmethod
    def of_stretches(
        cls,
        shape: tuple[int, ...],
        stretches: Integers,
        found: Integers,
        spatial: Floats,
        members: int,
    ) -> Self:
        """From stretches that may overlap, as rows of instances, of starts and of stops."""
        cuts, places = np.unique(stretches[1:].ravel(), return_inverse=True)
        first, last = places.reshape(2, -1)
        used, runs = np.unique(_ranges(first, last - first), return_inverse=True)
        owners = np.repeat(stretches[0], last - first)
        masks = indicator(owners, runs, (len(found), len(used)))
        return cls(shape, cuts[used], np.diff(cuts)[used], masks, found, spatial, members)

    def __len__(self) -> int:
        return len(self.found)

    @cached_property
    def sizes(self) -> Integers:
        """Each instance's number of pixels."""
        return self.masks @ self.lengths

    @property
    def hybrid(self) -> Floats:
        """Spatial certainty times fractional certainty."""
        return self.spatial * (self.found / self.members)

    def centroids(self) -> Floats:
        """Each instance's centre of mass, with a column for each axis."""
        middles = np.stack(np.unravel_index(self.starts, self.image_shape), axis=1).astype(float)
        middles[:, -1] += (self.lengths - 1) / 2
        return self.masks @ (middles * self.lengths[:, None]) / self.sizes[:, None]

    def by_certainty(self) -> Self:
        """The same instances, the most certain first. Ties go by position in the image."""
        order = np.lexsort((*self.centroids().T[::-1], -self.hybrid))
        return replace(
            self, masks=self.masks[order], found=self.found[order], spatial=self.spatial[order]
        )

    def consensus(self) -> tuple[np.ndarray, np.ndarray]:
        """A label image in which instance i has label i + 1, and which instances are in it.

        Earlier instances cover later ones. One that is mostly covered is a rival reading of the
        same object, and is left out whole, so that no sliver of it remains.
        """
        rows, runs = self.masks.nonzero()

        def owners(wanted: np.ndarray) -> Integers:
            first = np.full(len(self.starts), len(self))
            np.minimum.at(first, runs[wanted[rows]], rows[wanted[rows]])
            return first

        showing = np.bincount(owners(np.ones(len(self), bool)), self.lengths, len(self) + 1)
        shown = 2 * showing[:-1] >= self.sizes
        labels = np.zeros(math.prod(self.image_shape), np.int32)
        labels[self._pixels()] = np.repeat((owners(shown) + 1) % (len(self) + 1), self.lengths)
        return labels.reshape(self.image_shape), shown

    def match(self, truth: np.ndarray, least_iou: float) -> tuple[np.ndarray, Floats, int]:
        """Which instances are correct, their best IoU with a true one, and the true ones' number.

        In order, each instance takes the free true instance that it overlaps best.
        """
        flat = truth.ravel()
        names, first, sizes = np.unique(flat[flat != 0], return_index=True, return_counts=True)
        under = flat[self._pixels()]
        runs = np.repeat(np.arange(len(self.starts)), self.lengths)[under != 0]
        columns = np.searchsorted(names, under[under != 0])
        true_masks = sparse.csr_array(
            (np.ones(len(runs), np.int64), (runs, columns)), (len(self.starts), len(names))
        )
        shared = (self.masks @ true_masks).tocoo()
        ious = shared.data / (self.sizes[shared.row] + sizes[shared.col] - shared.data)
        best = np.zeros(len(self))
        np.maximum.at(best, shared.row, ious)
        correct, taken = np.zeros(len(self), bool), np.zeros(len(names), bool)
        order = np.lexsort((first[shared.col], -ious, shared.row))
        for pair in order[ious[order] >= least_iou]:
            if not (correct[shared.row[pair]] or taken[shared.col[pair]]):
                correct[shared.row[pair]] = taken[shared.col[pair]] = True
        return correct, best, len(names)

    def _pixels(self) -> Integers:
        """The flat position of every pixel of every run."""
        return _ranges(self.starts, self.lengths)


def _ranges(starts: Integers, lengths: Integers) -> Integers:
    before = np.cumsum(lengths) - lengths
    return np.repeat(starts - before, lengths) + np.arange(lengths.sum())


def indicator(rows: Integers, columns: Integers, shape: tuple[int, int]) -> sparse.csr_array:
    """A matrix with a 1 at each of these places."""
    index = np.int32 if max(shape) < 2**31 else np.int64
    places = rows.astype(index), columns.astype(index)
    return sparse.csr_array((np.ones(len(rows), np.int16), places), shape)


def mean_by_instance(instance: Integers, ious: Floats, count: int) -> Floats:
    """Each instance's mean IoU. Summing in sorted order makes the members' order irrelevant."""
    order = np.argsort(ious)
    return np.bincount(instance[order], ious[order], count) / np.bincount(instance, minlength=count)


def as_image(name: str, values: Any) -> np.ndarray:
    """Read an array of numbers, without a copy where it is one already."""
    try:
        array = np.asarray(from_tensors(values))
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    if array.dtype.kind not in "biuf" or not array.size:
        raise InputError(f"{name} must be an array of numbers, but is {array!r:.60}.")
    return array


def as_labels(name: str, values: Any) -> np.ndarray:
    """Read a label image: 0 for background, and a whole number of its own for each instance."""
    image = as_image(name, values)
    if image.dtype == bool:
        raise InputError(
            f"{name} is a binary mask. Give each instance a number of its own, as "
            "scipy.ndimage.label does."
        )
    if image.dtype.kind == "f" or image.min() < 0:
        bad = (image < 0) | ~np.isfinite(image) | (image != np.floor(image))
        refuse(name, image, bad, "A label is 0 for background, or a positive whole number.")
    return image
