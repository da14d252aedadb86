"""The picture of a segmentation, coloured by certainty."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from howsure.core.checks import check_count, check_unused
from howsure.core.errors import InputError
from howsure.core.types import Floats
from howsure.predictive.segmentation.shapes import as_image
from howsure.results.plots.common import COLOURS
from howsure.results.plots.figures import new_figure

# The opacity of an instance's inside, where there is a picture to see through it.
FILL = 0.35


def plot_overlay(
    labels: np.ndarray,
    scores: Floats,
    title: str,
    correct: np.ndarray | None,
    image: Any,
    z: int | None,
) -> Figure:
    """One plane of `labels` over `image`. Label i + 1 has `scores[i]`."""
    if image is not None:
        image = as_image("image", image)
        if image.shape not in (labels.shape, (*labels.shape, 3)):
            raise InputError(f"image has shape {image.shape}, but the labels have {labels.shape}.")
    if labels.ndim == 2:
        check_unused("in 2-D", z=z)
    else:
        z = (
            int(np.count_nonzero(labels, axis=(1, 2)).argmax())
            if z is None
            else check_count("z", z)
        )
        if z >= len(labels):
            raise InputError(f"z={z} is past the last plane, {len(labels) - 1}.")
        labels, image = labels[z], None if image is None else image[z]
    height, width = labels.shape
    figure, ax = new_figure(float(np.clip(0.5 + 5.2 * height / width, 2.5, 8)))
    # Outlines are about as thick on the page whatever the image's size.
    reach = 3 + 2 * (max(height, width) // 800)
    outline = ndimage.minimum_filter(labels, reach) != ndimage.maximum_filter(labels, reach)
    if image is not None:
        low, high = np.nanpercentile(image.astype(float), [0.5, 99.8])
        ax.imshow(np.clip((image - low) / (high - low or 1), 0, 1), "gray", vmin=0, vmax=1)
    opacity = np.where(outline, 1, 0.7 if image is None else FILL) * (labels > 0)
    colours = ax.imshow(
        np.append(0, scores)[labels],
        "viridis",
        alpha=opacity,
        vmin=0,
        vmax=1,
        interpolation="auto",
        interpolation_stage="rgba",
    )
    figure.colorbar(colours, ax=ax, label=title, shrink=0.8)
    if correct is not None and len(wrong := np.intersect1d(np.flatnonzero(~correct) + 1, labels)):
        y, x = np.transpose(ndimage.center_of_mass(labels > 0, labels, wrong))
        ax.plot(x, y, "x", color=COLOURS["confidence"], mew=2, label="matches no true instance")
        figure.legend(loc="outside upper center", frameon=False)
    ax.set(xlabel="x" if z is None else f"x, in the plane z = {z}", ylabel="y")
    return figure
