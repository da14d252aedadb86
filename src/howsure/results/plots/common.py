"""The two plots that fit any quantity: a density over its intervals, and a forest plot."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_choice
from howsure.core.errors import InputError
from howsure.core.groups import label_text
from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.types import Floats, Label
from howsure.inference.predictive import prior_draws
from howsure.models.closed_forms.posterior import DRAWS, Draws, Tabulated
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import method_name
from howsure.results.parts import own_part
from howsure.results.plots.figures import figure_of, new_figure

# From Okabe and Ito's palette, which stays distinct with colour blindness. Markers differ too.
COLOURS = {"credible": "#0072B2", "confidence": "#D55E00", "data": "#666666", "miss": "#CC79A7"}
_LINES = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")
LINE_STYLES = len(_LINES) * len(_DASHES)
MARKERS = {"credible": "o", "confidence": "s"}
# With more labels than this, a forest plot numbers its rows in place of naming them.
MOST_NAMED = 60
_LONGEST_NAME = 48


def literal(label: object) -> str:
    """A user's text in a form that Matplotlib will not read as mathematics."""
    return label_text(label).replace("$", r"\$")


def short(label: Label) -> str:
    """`literal`, but a long name loses its middle, as versions mostly differ at the end."""
    name, half = label_text(label), _LONGEST_NAME // 2
    return literal(name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}")


def room_for(labels: Sequence[Label]) -> float:
    """The inches that names take past what a plot leaves for them anyway."""
    return 0.085 * max(max(len(short(label)) for label in labels[:MOST_NAMED]) - 18, 0)


def own_plots(result: Answer) -> Mapping[str | None, Callable[..., Figure]]:
    """The plots that a result's analysis adds or replaces, by kind. None is the default."""
    return own_part("plots", result.analysis, "PLOTS") or {}


def plot(result: Answer, kind: str | None, options: Mapping[str, Any]) -> Figure:
    """One of the analysis's own plots, or else a quantity by name."""
    own = own_plots(result)
    if kind is not None:
        kinds = dict.fromkeys([*filter(None, own), *(q.name for q in result.quantities)])
        check_choice("kind", kind, kinds)
    taken = list(inspect.signature(own[kind]).parameters)[1:] if kind in own else []
    if unknown := [name for name in options if name not in taken]:
        raise InputError(f"This plot takes no {unknown[0]}=.")
    if kind in own:
        return own[kind](result, **options)
    return plot_quantity(result, result.quantity(kind))


def at_estimates(quantity: Quantity, intervals: Sequence[Any], level: float) -> list[Any]:
    """An interval for each label, or None, marked at the estimate that is printed."""
    pairs = zip(intervals, quantity.estimates(level), strict=True)
    return [one and replace(one, estimate=estimate) for one, estimate in pairs]


def plot_quantity(result: Answer, quantity: Quantity, title: str | None = None) -> Figure:
    """A forest plot if the quantity has labels, else its density. `title` names the x axis."""
    draw = _forest if quantity.labels else _density
    figure, ax = draw(result, quantity)
    if title is None and result.contrast and quantity.name == "difference":
        title = f"{result.contrast.a} \N{MINUS SIGN} {result.contrast.b}"
    if result.better and quantity is result.quantity():
        title = f"{title or quantity.name} ({result.better} is better)"
    text = textwrap.fill(literal(title or quantity.name), 50, break_on_hyphens=False)
    label_axis(ax.xaxis, quantity, text)
    return figure


def label_axis(axis: Axis, quantity: Quantity, text: str) -> None:
    """Name the axis of a quantity. Its ticks are few, as long names leave it little room."""
    axis.set_label_text(text)
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=quantity.is_rank))
    if quantity.percent:
        axis.set_major_formatter(PercentFormatter(1))


def draw_intervals(
    ax: Axes, rows: Sequence[tuple[float, Interval]], legend: str | None = None, thin: bool = False
) -> None:
    """Draw intervals of one kind as horizontal bars, each at its given height."""
    kind = rows[0][1].kind
    bars = [(y, *ends) for y, i in rows for ends in i.segments or [(i.lower, i.upper)]]
    ax.hlines(*zip(*bars, strict=True), color=COLOURS[kind], linewidth=0.5 if thin else 2)
    ax.plot(
        [interval.estimate for _, interval in rows],
        [y for y, _ in rows],
        MARKERS[kind],
        color=COLOURS[kind],
        markersize=1 if thin else 5,
        label=legend,
    )


def line_style(position: int) -> dict[str, Any]:
    """A colour and a dash for each of several curves."""
    dash, colour = divmod(position % LINE_STYLES, len(_LINES))
    return {"color": _LINES[colour], "linestyle": _DASHES[dash]}


def draw_band(
    ax: Axes, x: Sequence[Any], intervals: Sequence[Interval], colour: str, alpha: float
) -> None:
    """Shade between the intervals' ends."""
    lower, upper = [one.lower for one in intervals], [one.upper for one in intervals]
    ax.fill_between(x, lower, upper, color=colour, alpha=alpha, linewidth=0)


def forest_height(rows: int) -> float:
    """The height of a forest plot's figure."""
    return 1.3 + (0.42 if rows < 15 else 0.25) * rows if rows <= MOST_NAMED else 7


def draw_forest(
    ax: Axes, quantities: Sequence[Quantity], level: float, top: int | None = None
) -> None:
    """A row, counted from 1, for each label of each quantity in turn, or for the first `top`."""
    credible = [
        one
        for q in quantities
        for one in at_estimates(q, q.credible(level, SIMULTANEOUS if q.is_rank else "hpd"), level)
    ]
    confidence = [
        one for q in quantities for one in at_estimates(q, q.recommended, level) if q.confidence
    ]
    for intervals, shift in ((credible, -0.15 * bool(confidence)), (confidence, 0.15)):
        if rows := [(i + shift, one) for i, one in enumerate(intervals[:top], 1) if one]:
            legend = f"{level_text(level)} {rows[0][1].kind}, {method_name(rows[0][1].method)}"
            draw_intervals(ax, rows, legend, thin=len(credible[:top]) > MOST_NAMED)
    ax.grid(axis="x", alpha=0.3)


def name_rows(ax: Axes, labels: Sequence[Label], dim: str) -> None:
    """Finish a forest plot: name its rows, unless they are too many, and add the legend."""
    if named := len(labels) <= MOST_NAMED:
        ax.set_yticks(range(1, len(labels) + 1), list(map(short, labels)))
    else:
        ax.set_ylabel(f"{dim}, in the table's order")
    ax.set_ylim(len(labels) + 0.6, 0.4)
    entries, scale = ax.get_legend_handles_labels(), 1 if named else 5
    figure_of(ax).legend(
        *entries, loc="outside upper center", ncols=2, frameon=False, markerscale=scale
    )


def density_curve(quantity: Quantity, position: int = 0) -> tuple[Floats, Floats]:
    """Points and densities over the bulk of one label's posterior."""
    posterior = quantity.posterior
    lower, upper = posterior.quantile(np.array([[0.002], [0.998]]))[:, position]
    if isinstance(posterior, Draws):
        from arviz_stats.base import array_stats

        draws = quantity.draws[:, position]
        points, density, _ = array_stats.kde(
            draws[(draws >= lower) & (draws <= upper)], bw="silverman"
        )
        return points, density
    margin = (upper - lower) / 10
    edges = _spaced(lower - margin, upper + margin, quantity, 401)
    below = posterior.cdf(edges[:, None])[:, position]
    # A quadrature's nodes leave ripples in its slope, which a longer step averages out.
    step = 10 if isinstance(posterior, Tabulated) else 1
    slopes = (below[step:] - below[:-step]) / (edges[step:] - edges[:-step])
    return (edges[step:] + edges[:-step]) / 2, slopes


def plot_priors(results: Mapping[str, Answer], position: int) -> Figure:
    """The first result's prior and posterior for one label, over every result's interval."""
    fitted = next(iter(results.values()))
    quantity = fitted.quantity()
    intervals = [r.quantity().credible(r.level, "hpd")[position] for r in results.values()]
    figure, top, bottom = _density_over(quantity, position, intervals, list(results))
    limits = top.get_xlim()
    draws = fitted.model and prior_draws(fitted.model, quantity.name, DRAWS, fitted.generator())
    edges = _spaced(*limits, quantity, 21)
    heights = np.zeros(1)
    if isinstance(draws, np.ndarray):
        heights = np.histogram(draws[:, position], edges)[0] / len(draws) / np.diff(edges)
        top.plot((edges[1:] + edges[:-1]) / 2, heights, "--", color=COLOURS["data"], label="prior")
    top.set(ylabel="density", ylim=(0, max(top.get_ylim()[1], 1.05 * heights.max())), xlim=limits)
    top.legend(frameon=False)
    owner = f" of {label_text(quantity.labels[position])}" if quantity.labels else ""
    bottom.set_xlabel(
        literal(f"{quantity.name}{owner}, with its {level_text(fitted.level)} HPD interval")
    )
    if quantity.percent:
        bottom.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _spaced(lower: float, upper: float, quantity: Quantity, count: int) -> Floats:
    return np.linspace(max(lower, quantity.bounds[0]), min(upper, quantity.bounds[1]), count)


def _density_over(
    quantity: Quantity, position: int, intervals: Sequence[Interval], names: Sequence[str]
) -> tuple[Figure, Axes, Axes]:
    """A posterior, shaded within the first interval, over a named bar for each interval."""
    ratios = [2, 0.3 * len(intervals)]
    figure, (top, bottom) = new_figure(
        0.7 + sum(ratios), nrows=2, sharex=True, height_ratios=ratios
    )
    points, density = density_curve(quantity, position)
    top.plot(points, density, color=COLOURS["credible"], label="posterior")
    inside = [point in intervals[0] for point in points]
    top.fill_between(points, density, where=inside, color=COLOURS["credible"], alpha=0.2, lw=0)
    top.set(yticks=[], ylabel="posterior density", ylim=(0, None))
    for row, interval in enumerate(intervals):
        draw_intervals(bottom, [(row, interval)])
    bottom.set_yticks(range(len(names)), names)
    bottom.set_ylim(len(names) - 0.4, -0.6)
    return figure, top, bottom


def _density(result: Answer, quantity: Quantity) -> tuple[Figure, Axes]:
    (estimate,) = quantity.estimates(result.level)
    intervals = [replace(one, estimate=estimate) for one in result.shown(quantity, 0)]
    names = [f"{level_text(i.level)} {i.kind}, {method_name(i.method)}" for i in intervals]
    figure, top, bottom = _density_over(quantity, 0, intervals, names)
    if result.contrast and quantity.name == "difference":
        for ax in (top, bottom):
            ax.axvline(0, color=COLOURS["data"], linewidth=0.8)
        if rope := result.contrast.rope:
            top.axvspan(
                -rope, rope, color=COLOURS["data"], alpha=0.15, lw=0, label="practically equal"
            )
            top.legend(frameon=False)
    return figure, bottom


def _forest(result: Answer, quantity: Quantity) -> tuple[Figure, Axes]:
    figure, ax = new_figure(forest_height(len(quantity)), 6.4 + room_for(quantity.labels))
    draw_forest(ax, [quantity], result.level)
    name_rows(ax, quantity.labels, quantity.dim)
    return figure, ax
