"""ROC, precision-recall and risk-coverage curves with their bands."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.plots.common import draw_band, line_style, short
from howsure.results.plots.figures import new_figure


def draw_curves(results: Sequence[Answer]) -> Figure:
    """Curves of one kind, each within its band."""
    figure, ax = new_figure(4.4, 5.6)
    for i, result in enumerate(results):
        curve, style, label = result.quantity(), line_style(i), result.about["label"]
        name = None if label is None else short(label)
        ax.plot(curve.labels, curve.estimates(result.level), label=name, **style)
        draw_band(ax, curve.labels, curve.simultaneous, style["color"], 0.2)
    ax.set(xlabel=curve.dim.replace("_", " "), ylabel=curve.name.replace("_", " "))
    ax.set_title(f"{level_text(result.level)} credible for a whole curve", fontsize="small")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    if name is not None:
        ax.legend(frameon=False)
    return figure


PLOTS = {None: lambda result: draw_curves([result])}
