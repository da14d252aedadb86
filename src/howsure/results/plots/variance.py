"""Sources of variance side by side, or as fractions of one of them."""

from matplotlib.figure import Figure

from howsure.comparisons.quantity import Quantity
from howsure.models.closed_forms.posterior import Draws
from howsure.results.answer import Answer
from howsure.results.plots.common import COLOURS, plot_quantity


def plot_sds(result: Answer, relative_to: str | None = None) -> Figure:
    """The sds, or each over one source's, draw by draw, so that both uncertainties count."""
    sd = result.quantity("sd")
    if relative_to is None:
        return plot_quantity(result, sd)
    position, values = sd.position(relative_to), sd.posterior.values
    ratios = Draws(values / values[..., [position]])
    ratio = Quantity("ratio", ratios, sd.labels, sd.dim, bounds=sd.bounds)
    figure = plot_quantity(result, ratio, f"sd, as a fraction of the sd from {sd.labels[position]}")
    figure.axes[-1].axvline(1, color=COLOURS["data"], linewidth=0.8, zorder=0)
    return figure


PLOTS = {None: plot_sds, "sd": plot_sds}
