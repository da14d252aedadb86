"""The runs behind a seed study's intervals."""

import numpy as np
from matplotlib.figure import Figure

from howsure.models.seeds.model import seed_model
from howsure.results.answer import Answer
from howsure.results.plots.common import COLOURS, MOST_NAMED, plot_quantity


def plot_means(result: Answer) -> Figure:
    """The forest plot of the means, with a mark for each run where the configs are few enough."""
    figure = plot_quantity(result, result.quantity(), result.about["score"])
    study = seed_model(result.model).study
    runs, real = study.runs, ~study.is_published[study.runs.config.codes]
    if len(runs.means) <= MOST_NAMED and real.any():
        opacity = float(np.clip(2 / np.sqrt(runs.config.counts().max()), 0.15, 0.8))
        heights, colour = runs.config.codes[real] + 1, COLOURS["data"]
        ax = figure.axes[-1]
        ax.plot(
            runs.values[real], heights, "|", color=colour, alpha=opacity, zorder=1, label="runs"
        )
        figure.legends.clear()
        figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    return figure


PLOTS = {None: plot_means, "mean": plot_means}
