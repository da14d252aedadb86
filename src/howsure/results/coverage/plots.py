"""The stack of repeated intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from howsure.core.errors import InputError
from howsure.core.types import Floats, Integers, Label
from howsure.results.coverage.judging import Stack
from howsure.results.plots.common import COLOURS, literal
from howsure.results.plots.figures import new_figure

MOST_PANELS = 12
_STYLES: dict[str, dict[str, Any]] = {
    "holds the truth": {"color": COLOURS["data"], "linewidth": 1.0, "alpha": 0.6},
    "misses": {"color": COLOURS["miss"], "linewidth": 2.0},
}


def plot_stacks(
    stacks: Mapping[Label, Stack], shares: Mapping[Label, float], weights: Floats | None, count: int
) -> Figure:
    """A panel for each stack. Where the truth varies, intervals are drawn relative to it.

    `weights` are the data sets' probabilities, where they were enumerated and not simulated.
    """
    if len(stacks) > MOST_PANELS:
        raise InputError(f"{len(stacks)} panels are too many. Name up to {MOST_PANELS} intervals.")
    columns = min(len(stacks), 3)
    rows = -(-len(stacks) // columns)
    figure, axes = new_figure(
        0.6 + 4 * rows, max(6.4, 3 * columns), nrows=rows, ncols=columns, squeeze=False
    )
    for ax, (name, stack) in zip(axes.flat, stacks.items(), strict=False):
        _draw(ax, stack, _shown(stack, weights, count))
        ax.set_title(f"{literal(name)}: covers {shares[name]:.1%}", size=11)
    for ax in axes.flat[len(stacks) :]:
        ax.remove()
    # Intervals for one truth share a scale, so that their widths can be compared.
    if len({stack.truth[:count].tobytes() for stack in stacks.values()}) == 1:
        limits = np.array([ax.get_xlim() for ax in figure.axes])
        for ax in figure.axes:
            ax.set_xlim(limits.min(), limits.max())
    for ax in axes[:, 0]:
        ax.set_ylabel(
            "simulated intervals" if weights is None else "outcomes, as often as they occur"
        )
    handles = [Line2D([], [], label=label, **style) for label, style in _STYLES.items()]
    handles.append(Line2D([], [], color="black", linestyle="--", linewidth=1, label="truth"))
    figure.legend(handles=handles, loc="outside upper center", ncols=3, frameon=False)
    return figure


def _shown(stack: Stack, weights: Floats | None, count: int) -> Integers:
    if weights is None:
        return np.arange(min(count, len(stack.data_set)))
    order = np.lexsort((stack.upper - stack.truth, stack.lower - stack.truth))
    weights = (weights[stack.data_set] / np.bincount(stack.data_set)[stack.data_set])[order]
    return order[
        np.searchsorted(weights.cumsum() / weights.sum(), (np.arange(count) + 0.5) / count)
    ]


def _draw(ax: Axes, stack: Stack, shown: Integers) -> None:
    truths = np.unique(stack.truth[~np.isnan(stack.truth)])
    fixed = len(truths) == 1 and np.isfinite(truths[0])
    centre = truths[0] if fixed else 0.0
    ends = np.array([stack.lower[shown], stack.upper[shown]]) - (0 if fixed else stack.truth[shown])
    # An infinite end runs to the edge of the others.
    finite = np.append(ends[np.isfinite(ends)], centre)
    margin = np.ptp(finite) / 20 or 1.0
    ends = np.clip(ends, finite.min() - margin, finite.max() + margin)
    heights, covered = np.arange(len(shown)), stack.covered[shown]
    for style, picked in zip(_STYLES.values(), (covered, ~covered), strict=True):
        ax.hlines(heights[picked], *ends[:, picked], **style)
    # These have no length to see: an interval of one point, and a failure, drawn at the truth.
    point, failed = (ends[0] == ends[1]) & ~covered, np.isnan(ends[0])
    ax.plot(ends[0, point], heights[point], ".", color=COLOURS["miss"], markersize=4)
    ax.plot(np.full(failed.sum(), centre), heights[failed], "x", color=COLOURS["miss"])
    ax.axvline(centre, color="black", linestyle="--", linewidth=1)
    ax.locator_params(axis="x", nbins=5)
    ax.set(
        xlabel="interval" if fixed else "interval \N{MINUS SIGN} truth",
        yticks=[],
        ylim=(len(shown), -1),
    )
