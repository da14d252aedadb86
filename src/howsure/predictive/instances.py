"""How sure are several segmentations of each object in an image?"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from howsure.core.checks import check_count, check_share, check_unused
from howsure.core.errors import InputError
from howsure.core.types import Integers
from howsure.data.predictions import as_probabilities, refuse
from howsure.predictive.segmentation.pixel import pixel_shapes
from howsure.predictive.segmentation.radial import Dense, radial_shapes
from howsure.predictive.segmentation.result import Instances
from howsure.predictive.segmentation.shapes import Shapes, as_image, as_labels
from howsure.predictive.segmentation.stars import Stars, ray_directions

# The pixel approach compares every two members.
MOST_MEMBERS = 500
MOST_RAYS = 2048
MOST_GRID = 64


def instances(
    labels: Any = None,
    *,
    probabilities: Any = None,
    distances: Any = None,
    truth: Any = None,
    iou: float | None = None,
    threshold: float | None = None,
    overlap: float | None = None,
    grid: Any = None,
    anisotropy: Any = None,
    rays: Any = None,
    match_iou: float | None = None,
) -> Instances:
    """Merge several instance segmentations of one image, with a certainty for each instance.

    The members may be an ensemble's models or MC dropout's passes. An instance's spatial certainty
    is the mean IoU of the members' shapes with their median, its fractional certainty is the share
    of members that found it, and its hybrid certainty is their product (Siddiqui, Starke and
    Steinbach 2023).

    Parameters
    ----------
    labels : array-like, optional
        For the pixel approach: a label image for each member, shaped (member, [z,] y, x), in which
        0 is background. A list of images is not copied.
    probabilities, distances : array-like, optional
        For the radial approach: StarDist's dense output for each member, shaped (member, [z,] y, x)
        and (member, [z,] y, x, ray).
    truth : array-like, optional
        The true label image, against which each instance is marked correct or not.
    iou : float, default 0.5
        Pixel approach: the least IoU at which two members' instances are the same one.
    threshold : float, default 0.5
        Radial approach: the probability above which there is an instance.
    overlap : float, default 0.4
        Radial approach: of two shapes that share more than this of the smaller, the less probable
        is suppressed.
    grid : int or tuple of int, default 1
        Radial approach: the pixels between predictions, on each axis. StarDist's `config.grid`.
    anisotropy : tuple of float, optional
        Radial approach: the anisotropy with which StarDist's rays were made.
    rays : array-like, optional
        Radial approach: the rays' directions, shaped (ray, axis), if they are not StarDist's
        equal angles in 2-D or its golden spiral in 3-D.
    match_iou : float, default 0.5
        The least IoU with a true instance at which an instance is correct.

    Returns
    -------
    Instances
        With `labels`, `table()`, `plot()` and `calibration()`.

    Examples
    --------
    >>> import numpy as np
    >>> import howsure as hs
    >>> members = np.zeros((4, 20, 20), int)
    >>> members[:, 2:8, 2:8] = 1
    >>> members[0, 2:8, 8:11] = 1
    >>> members[:2, 12:17, 12:17] = 2
    >>> hs.instances(members)
    2 instances from 4 members, by the pixel approach; 2 found by at least half of them.
    least certain    y    x   spatial   fractional   hybrid
    2               14   14      1.00         0.50     0.50
    1                4    4      0.92         1.00     0.92
    median of all                0.96         0.75     0.71
    Certainty is agreement among members, who can all be wrong together.
    """
    if truth is None:
        check_unused("without truth=", match_iou=match_iou)
    else:
        truth = as_labels("truth", truth)
    match_iou = _share("match_iou", match_iou, 0.5)
    radial = {"threshold": threshold, "overlap": overlap, "grid": grid}
    radial |= {"anisotropy": anisotropy, "rays": rays}
    if labels is not None:
        check_unused(
            "with label images", probabilities=probabilities, distances=distances, **radial
        )
        images = _members("labels", labels, as_labels)
        if truth is not None and truth.shape != images[0].shape:
            raise InputError(
                f"truth has shape {truth.shape}, but the labels have {images[0].shape}."
            )
        return Instances(pixel_shapes(images, _share("iou", iou, 0.5)), "pixel", truth, match_iou)
    if probabilities is None or distances is None:
        raise InputError("Give the members' label images, or their probabilities= and distances=.")
    check_unused("with the radial approach", iou=iou)
    if rays is not None:
        check_unused("with rays=", anisotropy=anisotropy)
    dense = _dense(probabilities, distances, _share("threshold", threshold, 0.5))
    shapes = _radial(dense, _share("overlap", overlap, 0.4), grid, anisotropy, rays, truth)
    return Instances(shapes, "radial", truth, match_iou)


def _share(name: str, value: float | None, default: float) -> float:
    return default if value is None else check_share(name, value, whole=True)


def _members(
    name: str, values: Any, read: Callable[[str, Any], np.ndarray], extra_axes: int = 0
) -> list[np.ndarray]:
    """An array for each member, all of one shape."""
    if (
        isinstance(values, str)
        or not isinstance(values, Iterable)
        or not getattr(values, "ndim", 1)
    ):
        raise InputError(f"{name} must be a list of arrays, or one with the members first.")
    given = list(values.values() if isinstance(values, Mapping) else values)
    if given and (first := read(f"{name}[0]", given[0])).ndim - extra_axes not in (2, 3):
        raise InputError(
            f"{name}[0] has shape {first.shape}, but {name} must be shaped "
            f"(member, [z,] y, x{', ray' * extra_axes})."
        )
    if not 2 <= len(given) <= MOST_MEMBERS:
        raise InputError(f"{name} must have from 2 to {MOST_MEMBERS} members, not {len(given):,}.")
    arrays = [first, *(read(f"{name}[{i}]", given[i]) for i in range(1, len(given)))]
    for i, array in enumerate(arrays):
        if array.shape != first.shape:
            raise InputError(
                f"{name}[{i}] has shape {array.shape}, but {name}[0] has {first.shape}."
            )
    return arrays


def _probabilities(name: str, values: Any) -> np.ndarray:
    image = as_image(name, values)
    refuse(name, image, np.isnan(image), "Every pixel needs a probability.")
    return as_probabilities(name, image, "Apply a sigmoid to logits first.")


def _dense(probabilities: Any, distances: Any, threshold: float) -> Dense:
    maps = _members("probabilities", probabilities, _probabilities)
    lengths = _members("distances", distances, as_image, extra_axes=1)
    shape, other = (len(maps), *maps[0].shape), (len(lengths), *lengths[0].shape)
    if other[:-1] != shape:
        raise InputError(
            f"probabilities has shape {shape} and distances has {other}. The distances need the "
            "same shape, and then a last axis for the rays."
        )
    if other[-1] > MOST_RAYS:
        raise InputError(f"distances has {other[-1]:,} rays, past the limit of {MOST_RAYS:,}.")
    return Dense(maps, lengths, threshold)


def _radial(
    dense: Dense, overlap: float, grid: Any, anisotropy: Any, rays: Any, truth: np.ndarray | None
) -> Shapes:
    *cells_shape, ray_count = dense.distances[0].shape
    steps = _grid(grid, len(cells_shape))
    shape = tuple((steps * cells_shape).tolist())
    if truth is not None:
        # The last cell of a grid may reach past the image.
        if truth.ndim != len(shape) or (-(-np.array(truth.shape) // steps) != cells_shape).any():
            raise InputError(
                f"truth has shape {truth.shape}, but the predictions cover {shape}. "
                "If they are on a coarser grid, give grid=."
            )
        shape = truth.shape
    stars = Stars(ray_directions(ray_count, len(shape), rays, anisotropy), shape)
    cells = dense.candidates()
    if (
        grid is None
        and truth is None
        and (seen := dense.apparent_grid(cells, stars.rays)).max() > 1.4
    ):
        raise InputError(
            f"The distances change by {seen.max():.1f} pixels from one prediction to the next, as "
            "on a coarser grid. Give the model's grid=, which is 1 if it predicts at every pixel."
        )
    return radial_shapes(dense, cells, stars, steps, overlap)


def _grid(grid: Any, ndim: int) -> Integers:
    steps = [1 if grid is None else grid] * ndim if np.ndim(grid) == 0 else list(grid)
    counts = [check_count("grid", step, minimum=1) for step in steps]
    if len(counts) != ndim or max(counts) > MOST_GRID:
        raise InputError(f"grid={grid!r} must be 1 or {ndim} whole numbers, up to {MOST_GRID}.")
    return np.array(counts)
