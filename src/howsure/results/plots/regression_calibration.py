"""The calibration curve, and the errors against the predicted sds."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from howsure.frequentist.calibration.area import LEVELS
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.plots.calibration import draw_diagonal, headline
from howsure.results.plots.common import COLOURS
from howsure.results.plots.figures import new_figure

_CURVE_AXES = {
    "interval": ("level of the central interval", "share of outcomes inside", "over", "under"),
    "quantile": ("level of the quantile", "share of outcomes below", "", ""),
}


def plot_both(result: Answer) -> Figure:
    """The curve beside the errors."""
    figure, (left, right) = new_figure(4.6, 10.0, ncols=2)
    _curve(left, result)
    _errors(right, result)
    return figure


def plot_curve(result: Answer) -> Figure:
    """The calibration curve with its bands."""
    figure, ax = new_figure(4.6, 5.0)
    _curve(ax, result)
    return figure


def plot_errors(result: Answer) -> Figure:
    """Each bin's errors against its sds."""
    figure, ax = new_figure(4.6, 5.0)
    _errors(ax, result)
    return figure


def _curve(ax: Axes, result: Answer) -> None:
    counts, (a, b) = result.about["counts"], result.about["prior"]
    n, level = counts[-1], result.level
    curve, tails = counts / n, np.array([[1 - level], [1 + level]]) / 2
    # The band of Dvoretzky, Kiefer and Wolfowitz, which holds the whole true curve at once.
    margin = np.sqrt(np.log(2 / (1 - level)) / (2 * n))
    bands = {
        "confidence": ("whole curve", np.clip([curve - margin, curve + margin], 0, 1), 0.15),
        "credible": (
            "each level",
            special.betaincinv(a + counts, b + n - counts, tails),
            0.4,
        ),
    }
    draw_diagonal(ax, 1)
    for kind, (scope, ends, alpha) in bands.items():
        label = f"{level_text(level)} {kind}, {scope}"
        ax.fill_between(LEVELS, *ends, color=COLOURS[kind], alpha=alpha, linewidth=0, label=label)
    ax.plot(LEVELS, curve, color="black", linewidth=1, label="observed")
    xlabel, ylabel, beneath, over = _CURVE_AXES[result.about["curve"]]
    low = (curve - LEVELS).mean() < 0
    if beneath:
        place, side = ((0.97, 0.03), "right") if low else ((0.03, 0.95), "left")
        words = f"{beneath if low else over}confident side"
        ax.text(*place, words, ha=side, color=COLOURS["data"], transform=ax.transAxes)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel=xlabel, ylabel=ylabel)
    ax.set_title(headline("Area", result.confidence()), size=11)
    ax.legend(frameon=False, loc="upper left" if low else "lower right")


def _errors(ax: Axes, result: Answer) -> None:
    ratios = result.about["ratios"]
    ends, label = ratios.rmse_ends(result.level), f"{level_text(result.level)} confidence"
    reach = 1.05 * ratios.rmv.max()
    draw_diagonal(ax, reach)
    ax.vlines(ratios.rmv, *ends, color=COLOURS["confidence"], linewidth=1.2, label=label)
    ax.plot(ratios.rmv, ratios.rmse, "o", color="black", markersize=4, label="observed")
    xlabel = f"predicted sd (coefficient of variation {result.confidence('cv').estimate:.2f})"
    ax.set(xlim=(0, reach), ylim=(0, None), xlabel=xlabel, ylabel="root mean squared error")
    ax.set_title(headline("ENCE", result.confidence("ence")), size=11)
    ax.legend(frameon=False)


PLOTS = {None: plot_both, "curve": plot_curve, "errors": plot_errors}
