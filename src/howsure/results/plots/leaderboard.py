"""A leaderboard's plots: a forest, a matrix of chances, and points with error bars."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import as_floats, check_count
from howsure.core.errors import InputError, listing
from howsure.core.types import Floats, Label
from howsure.inference.intervals import equal_tailed
from howsure.models.base import still_held
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.plots.common import (
    COLOURS,
    MOST_NAMED,
    draw_forest,
    forest_height,
    label_axis,
    literal,
    name_rows,
    room_for,
    short,
)
from howsure.results.plots.figures import new_figure

_BEATEN = "#999999"
_BARS = {0.95: 1.0, 0.68: 3.5}


def plot_forest(result: Answer, top: int = 30) -> Figure:
    """The leading models by name, beside the whole field if there are more."""
    score = result.quantity()
    count = min(check_count("top", top, minimum=1), len(score))
    more = count < len(score)
    figure, axes = new_figure(
        max(forest_height(count), 4 * more),
        (10.5 if more else 7.5) + room_for(score.labels[:count]) / 2,
        ncols=1 + more,
        squeeze=False,
        width_ratios=[3, 2][: 1 + more],
    )
    ax, rivals = axes[0, 0], ~score.band(result.level).beats(result.direction(score))[0]
    draw_forest(ax, [score], result.level, count)
    for row in np.flatnonzero(rivals[:count]):
        legend = None if row else "can't be told from the leader"
        ax.axhspan(row + 0.5, row + 1.5, color=COLOURS["credible"], alpha=0.1, lw=0, label=legend)
    shrunk = result.quantity("shrunk_score").estimates(result.level)[:count]
    ax.plot(shrunk, range(1, count + 1), "|", color="black", markersize=9, label="shrunk score")
    name_rows(ax, score.labels[:count], "model")
    if more:
        ax.set_title(f"The first {count:,}", fontsize=10)
        _field(axes[0, 1], result, rivals)
    for each in figure.axes:
        label_axis(each.xaxis, score, f"score ({result.better} is better)")
        each.grid(axis="x", alpha=0.3)
    return figure


def _field(ax: Axes, result: Answer, rivals: np.ndarray) -> None:
    """Every model's interval by its place, on a log scale so that the leaders keep their room."""
    intervals = result.quantity().credible(result.level, "hpd")
    middle, lower, upper = np.array([(i.estimate, i.lower, i.upper) for i in intervals]).T
    places = np.arange(1, len(intervals) + 1)
    colours = np.where(rivals, COLOURS["credible"], _BEATEN).tolist()
    ax.barh(places, upper - lower, 1, lower, color=colours, alpha=0.6, lw=0)
    ax.plot(middle, places, color="black", linewidth=0.8)
    if len(places) > 200:
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:,.0f}")
        # A few stragglers would squeeze all the others against one edge.
        kept = slice(int(0.98 * len(places)))
        ends = np.array([lower[kept].min(), upper[kept].max()])
        ax.set_xlim(ends + np.ptp(ends) * np.array([-0.05, 0.05]))
    ax.use_sticky_edges = False
    ax.set(ylabel="place", ylim=(len(places) + 0.5, 0.5))
    ax.set_title(f"All {len(places):,}; {rivals.sum():,} in the lead", fontsize=10)


def plot_matrix(result: Answer, top: int = 25) -> Figure:
    """P(row > column) among the leading models, with a dot where the gap is established."""
    score = result.quantity()
    count = min(check_count("top", top, minimum=2), len(score))
    draws = np.ascontiguousarray(score.draws[:, :count].T)
    chances = np.array([(row > draws).mean(axis=1) for row in draws])
    np.fill_diagonal(chances, np.nan)
    side = float(np.clip(3.8 + 0.22 * count, 5, 12)) + room_for(score.labels[:count]) / 2
    figure, ax = new_figure(side, side + 1)
    image = ax.imshow(chances, cmap="RdBu", vmin=0, vmax=1)
    figure.colorbar(image, label="P(row > column), unadjusted", shrink=0.7)
    beats = score.band(result.level).beats(result.direction(score))[:count, :count]
    if count <= MOST_NAMED:
        ax.plot(*np.nonzero(beats | beats.T), ".", color="white")
        ax.set_title("A dot marks a gap that holds, allowing for all pairs", fontsize=10)
        names = _names(score.labels[:count])
        ax.set_yticks(range(count), names, fontsize=8)
        ax.set_xticks(range(count), names, fontsize=8, rotation=60, ha="right")
    else:
        ax.set(xlabel="model, best first", ylabel="model, best first")
    ax.spines[:].set_visible(False)
    return figure


def plot_points(result: Answer, x: Any = None, top: int | None = None) -> Figure:
    """Scores with 68% and 95% bars, against the models' names, a column, numbers or a Result."""
    score = result.quantity()
    top = (30 if x is None else len(score)) if top is None else check_count("top", top, minimum=1)
    labels = score.labels[:top]
    figure, ax = new_figure(4.8, 7)
    heights = np.array(score.estimates(result.level)[:top])
    places = _places(x, score, labels, result.about["columns"])
    few = len(labels) <= MOST_NAMED
    for level, width in _BARS.items():
        style: dict[str, Any] = {"color": COLOURS["credible"], "linewidth": width if few else 0.5}
        ends = equal_tailed(score.posterior, level)[:, :top]
        ax.vlines(places, *ends, label=f"{level_text(level)} credible", **style)
        if isinstance(x, Answer):
            rows = [x.quantity().position(label) for label in labels]
            ax.hlines(heights, *equal_tailed(x.quantity().posterior, level)[:, rows], **style)
    ax.plot(places, heights, "o", color="black", markersize=3.5 if few else 1, label="score")
    if x is None:
        ax.set_xticks(places, _names(labels), fontsize=8, rotation=45, ha="right")
    elif len(labels) <= 20:
        _name_points(ax, _names(labels), places, heights)
    if isinstance(x, Answer):
        label_axis(ax.xaxis, x.quantity(), "score in x")
    elif isinstance(x, str):
        ax.set_xlabel(literal(x))
    label_axis(ax.yaxis, score, f"score ({result.better} is better)")
    ax.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def _name_points(ax: Axes, names: list[str], x: Floats, y: Floats) -> None:
    """A name goes to the right of its point, unless another point is in the way."""
    for name, point in zip(names, zip(x, y, strict=True), strict=True):
        ahead = (x > point[0]) & (x - point[0] < 0.15 * np.ptp(x))
        left = (ahead & (np.abs(y - point[1]) < 0.02 * np.ptp(y))).any()
        offset, side = ((-6, 0), "right") if left else ((6, 0), "left")
        ax.annotate(
            name, point, offset, textcoords="offset points", ha=side, va="center", fontsize=8
        )
    ax.margins(x=0.15)


def _places(
    x: Any, score: Quantity, labels: tuple[Label, ...], columns: Mapping[Any, Floats] | None
) -> Floats:
    if x is None:
        return np.arange(len(labels), dtype=float)
    if isinstance(x, Answer):
        other = x.quantity()
        return np.array(other.estimates(x.level))[[other.position(label) for label in labels]]
    if isinstance(x, str):
        if x not in (known := still_held(columns, "plot against a column")):
            choices = f"Choose from {listing(known)}, or give" if known else "Give"
            raise InputError(f"x={x!r} is not a column of numbers. {choices} a dict by model.")
        x = dict(zip(score.labels, known[x], strict=True))
    if not hasattr(x, "keys"):
        raise InputError("x= must be a column, a dict of numbers by model, or another leaderboard.")
    places = as_floats("x", [x.get(label, np.nan) for label in labels])
    if absent := [labels[i] for i in np.flatnonzero(np.isnan(places))]:
        raise InputError(f"x= has no number for {listing(absent, 3)}.")
    return places


def _names(labels: tuple[Label, ...]) -> list[str]:
    return list(map(short, labels))


PLOTS = {None: plot_forest, "forest": plot_forest, "matrix": plot_matrix, "points": plot_points}
