"""A search's effects, and the best score to expect from a budget."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.plots.common import COLOURS, draw_band, line_style, literal
from howsure.results.plots.figures import new_figure

_COLUMNS = 3
# Positive numbers whose largest is this many times the smallest get a log axis.
_LOG_RANGE = 30


def plot_effects(result: Answer) -> Figure:
    """A panel for each setting, on one scale, the most important first."""
    effect, importance = result.quantity("effect"), result.quantity()
    shares = dict(zip(importance.labels, importance.estimates(result.level), strict=True))
    points: dict[Any, dict[Any, Any]] = {}
    labels: Any = effect.labels
    intervals = effect.credible(result.level, "hpd")
    for (setting, value), interval in zip(labels, intervals, strict=True):
        points.setdefault(setting, {})[value] = interval
    columns = min(len(points), _COLUMNS)
    rows = -(-len(points) // columns)
    figure, axes = new_figure(
        0.5 + 2.1 * rows, 1 + 2.4 * columns, nrows=rows, ncols=columns, sharey=True, squeeze=False
    )
    for ax in axes.flat[len(points) :]:
        ax.remove()
    for ax, setting in zip(axes.flat, sorted(points, key=lambda x: -shares[x]), strict=False):
        values = points[setting]
        numbers = {x: one for x, one in values.items() if type(x) in (int, float)}
        if len(numbers) > 6:
            ax.plot(
                list(numbers), [one.estimate for one in numbers.values()], color=COLOURS["credible"]
            )
            draw_band(ax, list(numbers), list(numbers.values()), COLOURS["credible"], 0.2)
            if 0 < _LOG_RANGE * min(numbers) < max(numbers):
                ax.set_xscale("log")
        else:
            places, ends = (
                np.arange(len(values)),
                [(x.lower, x.estimate, x.upper) for x in values.values()],
            )
            lower, middle, upper = np.transpose(ends)
            ax.vlines(places, lower, upper, color=COLOURS["credible"], linewidth=2)
            ax.plot(places, middle, "o", color=COLOURS["credible"])
            ax.set_xticks(places, list(map(literal, values)), rotation=30, ha="right")
            ax.set_xlim(-0.5, len(values) - 0.5)
        ax.axhline(0, color=COLOURS["data"], linewidth=0.8)
        ax.set_title(f"{literal(setting)}: {shares[setting]:.0%}", fontsize="medium")
    figure.supylabel(
        f"effect on {literal(result.about['score'])}, {level_text(result.level)} HPD",
        fontsize="medium",
    )
    return figure


def plot_best_of(result: Answer) -> Figure:
    """Each method's curve, within its interval at each budget."""
    best, curves = result.quantity("best_of"), dict[Any, dict[Any, Any]]()
    for label, interval in zip(best.labels, best.credible(result.level, "hpd"), strict=True):
        method, budget = label if isinstance(label, tuple) else ("", label)
        curves.setdefault(method, {})[budget] = interval
    figure, ax = new_figure(3.6)
    for i, (method, points) in enumerate(curves.items()):
        style = line_style(i)
        ax.plot(list(points), [x.estimate for x in points.values()], label=literal(method), **style)
        draw_band(ax, list(points), list(points.values()), style["color"], 0.2)
    budgets = max(map(list, curves.values()), key=len)
    ax.set(xscale="log", xlabel="trials", ylabel=f"median best {literal(result.about['score'])}")
    ax.set_xticks(budgets, [f"{n:,}" for n in budgets])
    ax.minorticks_off()
    ax.set_title(f"{level_text(result.level)} HPD at each budget", fontsize="small")
    if len(curves) > 1:
        ax.legend(frameon=False)
    return figure


PLOTS = {None: plot_effects, "effect": plot_effects, "best_of": plot_best_of}
