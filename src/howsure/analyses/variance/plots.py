"""Sources of variance as fractions of one of them."""

from matplotlib.figure import Figure

from howsure.models.closed_forms.posterior import Draws
from howsure.results.plots.common import COLOURS, plot_quantity
from howsure.comparisons.quantity import Quantity
from howsure.results.result import Result


def plot_relative(result: Result, reference: str) -> Figure:
    """Each source's sd over the reference's, draw by draw, so that both uncertainties count."""
    sd = result.quantity("sd")
    position, values = sd.position(reference), sd.posterior.values
    ratio = Quantity(
        "ratio", Draws(values / values[..., [position]]), sd.labels, sd.dim, bounds=sd.bounds
    )
    figure = plot_quantity(result, ratio, f"sd, as a fraction of the sd from {sd.labels[position]}")
    figure.axes[-1].axvline(1, color=COLOURS["data"], linewidth=0.8, zorder=0)
    return figure
