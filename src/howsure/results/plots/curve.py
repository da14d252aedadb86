"""Learning curves with their bands."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from howsure.core.errors import InputError
from howsure.core.types import Label
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.plots.common import COLOURS, draw_band, line_style, literal, room_for, short
from howsure.results.plots.figures import new_figure
from howsure.results.text.curve import gap, places_of


def plot_curves(result: Answer, start: float | None = None) -> Figure:
    """Each config's curve from the step `start` on, within its pointwise interval and its band."""
    mean, about = result.quantity("mean"), result.about
    estimates, pointwise = (
        np.array(mean.estimates(result.level)),
        mean.credible(result.level, "hpd"),
    )
    figure, ax = new_figure(4)
    for i, config in enumerate(result.quantity("final").labels):
        places = {x: at for x, at in places_of(mean, config).items() if start is None or x >= start}
        steps, rows, style = list(places), list(places.values()), line_style(i)
        ax.plot(steps, estimates[rows], label=short(config), **style)
        draw_band(ax, steps, [mean.simultaneous[row] for row in rows], style["color"], 0.15)
        draw_band(ax, steps, [pointwise[row] for row in rows], style["color"], 0.25)
    if about["target"] is not None:
        ax.axhline(about["target"], color=COLOURS["data"], linewidth=0.8)
    ax.set(xlabel=literal(about["step"]), ylabel=literal(about["score"]))
    level = level_text(result.level)
    ax.set_title(f"{level} credible: dark at each step, pale for a whole curve", fontsize="small")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    columns = 1 if room_for(result.compared.labels) > 1 else 2 if len(result.compared) < 5 else 3
    figure.legend(loc="outside lower center", ncols=columns, frameon=False)
    return figure


def plot_gap(result: Answer, a: Label = None, b: Label = None) -> Figure:
    """One curve less another, by default the best two, with its band."""
    final = result.labelled("final")
    a, b = (final.labels[i if x is None else final.position(x)] for i, x in enumerate((a, b)))
    if (curve := gap(result, a, b)) is None:
        raise InputError("The two curves have no step in common.")
    figure, ax = new_figure(3.4)
    ax.plot(curve.labels, [one.estimate for one in curve.simultaneous], color=COLOURS["credible"])
    draw_band(ax, curve.labels, curve.simultaneous, COLOURS["credible"], 0.2)
    ax.axhline(0, color=COLOURS["data"], linewidth=0.8)
    ax.set(xlabel=literal(result.about["step"]), ylabel=f"gap in {literal(result.about['score'])}")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.suptitle(f"{literal(a)} \N{MINUS SIGN} {literal(b)}", fontsize="medium", wrap=True)
    ax.set_title(f"{level_text(result.level)} credible for the whole curve", fontsize="small")
    return figure


PLOTS = {None: plot_curves, "mean": plot_curves, "gap": plot_gap}
