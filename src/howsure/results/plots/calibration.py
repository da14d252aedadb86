"""The reliability diagram."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from howsure.core.interval import Interval
from howsure.core.types import Integers, Label
from howsure.models.base import Joint
from howsure.models.calibration.bins import CalibrationBins
from howsure.results.answer import Answer
from howsure.results.digits import Digits, level_text
from howsure.results.plots.common import COLOURS, literal
from howsure.results.plots.figures import new_figure

_AXES = {
    "top-label": ("confidence", "accuracy"),
    "positive-class": ("probability of the positive class", "share of positives"),
    "class-wise": ("probability of the class", "share of items in the class"),
}
# With more classes than this, class-wise bins share one panel and have no intervals.
_MOST_PANELS = 20


def plot_reliability(result: Answer) -> Figure:
    """Each bin's accuracy against its mean probability, over the bins' counts."""
    assert isinstance(result.model, Joint)
    bins, kind = result.model.parts[0], result.about["kind"]
    assert isinstance(bins, CalibrationBins)
    xlabel, ylabel = _AXES[kind]
    title = f"{kind.capitalize()} {headline('ECE', result.confidence())}"
    owners = [label[0] for label in bins.labels if isinstance(label, tuple)]
    if 0 < len(set(owners)) <= _MOST_PANELS:
        figure = _class_panels(result, bins, owners)
        figure.suptitle(title, size=11)
        figure.supylabel(ylabel, size=10)
        return figure

    figure, (top, bottom) = new_figure(6.2, 5.6, nrows=2, sharex=True, height_ratios=[4, 1])
    if owners:
        draw_diagonal(top, 1)
        dots: dict[str, Any] = {"color": COLOURS["credible"], "alpha": 0.3, "linewidths": 0}
        top.scatter(bins.claimed, bins.hits / bins.n, 6, label="a class's bin", **dots)
        bottom.scatter(bins.claimed, bins.n, 4, **dots)
        bottom.set_yscale("log")
    else:
        _draw_bins(top, bottom, result, bins, np.arange(len(bins.n)))
    top.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), ylabel=ylabel)
    top.set_title(title, size=11)
    is_above = (bins.hits / bins.n - bins.claimed).mean() > 0
    top.legend(edgecolor="none", loc="lower right" if is_above else "upper left")
    bottom.set(xlabel=xlabel, ylabel="items")
    return figure


def draw_diagonal(ax: Axes, reach: float) -> None:
    """Where a calibrated model lies."""
    ax.plot([0, reach], [0, reach], "--", color=COLOURS["data"], linewidth=1, label="calibrated")


def headline(name: str, interval: Interval) -> str:
    """Such as "ECE 0.081 (95% confidence 0.077 to 0.084)"."""
    digits = Digits.supporting(interval.width, None)
    span = f"{level_text(interval.level)} confidence {digits.span(interval)}"
    return f"{name} {digits(interval.estimate)} ({span})"


def _draw_bins(
    top: Axes, bottom: Axes, result: Answer, bins: CalibrationBins, rows: Integers
) -> None:
    """These bins' accuracies with both intervals, and below them their counts."""
    quantity = result.quantity("accuracy")
    x, width = bins.claimed[rows], min(7, 32 * top.bbox.width / top.figure.dpi / len(rows))
    draw_diagonal(top, 1)
    series = [
        ("credible", "HPD", quantity.credible(result.level, "hpd"), width, 0.35),
        ("confidence", "Wilson", quantity.confidence["wilson"], min(1.2, width / 3), 1),
    ]
    for kind, method, intervals, linewidth, alpha in series:
        ends = np.array([(one.lower, one.upper) for row in rows if (one := intervals[row])])
        label = f"{level_text(result.level)} {kind}, {method}"
        top.vlines(x, *ends.T, color=COLOURS[kind], linewidth=linewidth, alpha=alpha, label=label)
    points = np.array(quantity.estimates(result.level))[rows]
    label = "posterior median" if quantity.uses_median else "observed"
    top.plot(x, points, "o", color="black", markersize=3, label=label)
    low, high = bins.edges[rows].T
    # Equal-count bins can be too narrow to show without an outline.
    outline = "black" if result.about["binning"] == "equal-count" else "white"
    style: dict[str, Any] = {"color": "#a3a3a3", "edgecolor": outline, "linewidth": 0.5}
    bottom.bar(low, bins.n[rows], high - low, align="edge", **style)


def _class_panels(result: Answer, bins: CalibrationBins, owners: Sequence[Label]) -> Figure:
    """A small diagram for each class."""
    classes = list(dict.fromkeys(owners))
    rows = -(-len(classes) // 5)
    columns = -(-len(classes) // rows)
    grid: dict[str, Any] = {"nrows": 2 * rows, "ncols": columns, "height_ratios": [4, 1] * rows}
    size = 1 + 2.6 * rows, max(0.6 + 2.1 * columns, 7.5)
    figure, axes = new_figure(*size, sharex=True, sharey="row", **grid)
    panels = zip(axes[::2].ravel(), axes[1::2].ravel(), strict=True)
    for i, (top, bottom) in enumerate(panels):
        if i >= len(classes):
            top.set_axis_off()
            bottom.set_axis_off()
            continue
        _draw_bins(top, bottom, result, bins, np.flatnonzero([o == classes[i] for o in owners]))
        top.set_title(literal(classes[i]), size=10)
        bottom.set(yscale="log", ylabel="" if i % columns else "items")
        if i >= columns * (rows - 1):
            bottom.set_xlabel(_AXES[result.about["kind"]][0])
    entries = axes[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=4, frameon=False)
    return figure


PLOTS = {None: plot_reliability, "reliability": plot_reliability}
