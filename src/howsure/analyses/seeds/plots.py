"""The runs behind a seed study's intervals."""

import numpy as np
from matplotlib.figure import Figure

from howsure.analyses.seeds.runs import Runs
from howsure.results.plots.common import COLOURS, MOST_NAMED, literal


def add_runs(figure: Figure, runs: Runs, title: str) -> None:
    """Mark each run on the forest plot of the means, where the configs are few enough."""
    ax = figure.axes[-1]
    ax.set_xlabel(literal(title))
    if len(runs.means) <= MOST_NAMED:
        opacity = float(np.clip(4 / np.sqrt(runs.config.counts().max() * 4), 0.15, 0.8))
        style = {"color": COLOURS["data"], "alpha": opacity, "zorder": 1, "label": "runs"}
        ax.plot(runs.values, runs.config.codes + 1, "|", **style)  # type: ignore[arg-type]
        figure.legends.clear()
        figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
