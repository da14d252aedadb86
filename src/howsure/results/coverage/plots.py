"""The stack of repeated intervals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from howsure.core.errors import InputError
from howsure.core.types import Integers, Label
from howsure.results.coverage.judging import Stack
from howsure.results.plots.common import COLOURS, literal, new_figure

if TYPE_CHECKING:
    from howsure.results.coverage.answer import Coverage

MOST_PANELS = 12
_STYLES: dict[str, dict[str, Any]] = {
    "holds the truth": {"color": COLOURS["data"], "linewidth": 1.0, "alpha": 0.6},
    "misses": {"color": COLOURS["miss"], "linewidth": 2.0},
}


def plot_stacks(found: "Coverage", names: Sequence[Label], count: int) -> Figure:
    """A panel for each name. Where the truth varies, intervals are drawn relative to it."""
    if len(names) > MOST_PANELS:
        raise InputError(f"{len(names)} panels are too many. Name up to {MOST_PANELS} intervals.")
    columns = min(len(names), 3)
    rows = -(-len(names) // columns)
    figure, axes = new_figure(
        0.6 + 4 * rows, max(6.4, 3 * columns), nrows=rows, ncols=columns, squeeze=False
    )
    shares = {row["interval"]: row["coverage"] for row in found.rows()}
    for ax, name in zip(axes.flat, names, strict=False):
        stack = found.stacks[name]
        _draw(ax, stack, _shown(found, stack, count))
        ax.set_title(f"{literal(name)}: covers {shares[name]:.1%}", size=11)
    for ax in axes.flat[len(names) :]:
        ax.remove()
    # Intervals for one truth share a scale, so that their widths can be compared.
    if len({found.stacks[name].truth[:count].tobytes() for name in names}) == 1:
        limits = np.array([ax.get_xlim() for ax in figure.axes])
        for ax in figure.axes:
            ax.set_xlim(limits.min(), limits.max())
    for ax in axes[:, 0]:
        ax.set_ylabel("outcomes, as often as they occur" if found.exact else "simulated intervals")
    handles = [Line2D([], [], label=label, **style) for label, style in _STYLES.items()]
    handles.append(Line2D([], [], color="black", linestyle="--", linewidth=1, label="truth"))
    figure.legend(handles=handles, loc="outside upper center", ncols=3, frameon=False)
    return figure


def _shown(found: "Coverage", stack: Stack, count: int) -> Integers:
    if not found.exact:
        return np.arange(min(count, len(stack.data_set)))
    order = np.lexsort((stack.upper - stack.truth, stack.lower - stack.truth))
    weights = (found.weights()[stack.data_set] / np.bincount(stack.data_set)[stack.data_set])[order]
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
