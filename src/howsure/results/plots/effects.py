"""Each factor's effects, about a line at zero."""

from matplotlib.figure import Figure

from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.plots.common import COLOURS, plot_quantity


def plot_effects(result: Answer) -> Figure:
    """The forest plot, over the intervals that hold all at once and so decide the verdicts."""
    effect = result.quantity()
    figure = plot_quantity(result, effect)
    ax = figure.axes[-1]
    ax.axvline(0, color=COLOURS["data"], linewidth=0.8)
    if effect.simultaneous:
        shift = 0.15 * bool(effect.confidence)
        bars = [(i - shift, one.lower, one.upper) for i, one in enumerate(effect.simultaneous, 1)]
        legend = f"{level_text(result.level)} credible, all at once"
        style = {"color": COLOURS["credible"], "linewidth": 6, "alpha": 0.25, "label": legend}
        ax.hlines(*zip(*bars, strict=True), **style)  # type: ignore[arg-type]
        figure.legends.clear()
        figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    return figure


PLOTS = {None: plot_effects, "effect": plot_effects}
