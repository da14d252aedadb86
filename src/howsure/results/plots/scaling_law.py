"""A scaling law through its rows, and beyond them."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from howsure.core.checks import check_positive
from howsure.results.answer import Answer
from howsure.results.derived.scaling_law import law_of, predictions
from howsure.results.digits import level_text
from howsure.results.plots.common import COLOURS, literal
from howsure.results.plots.figures import new_figure


def plot_law(result: Answer, beyond: float = 30) -> Figure:
    """A panel for each column, to `beyond` times its largest value.

    The other columns are at their largest, and the rows are moved there along the law.
    """
    law, level = law_of(result), level_text(result.level)
    rows, count = law.rows, len(law.rows.columns)
    fitted = predictions(result, rows.sizes)["mean"].to_numpy()
    figure, axes = new_figure(3.8, 2.4 + 3.4 * count, ncols=count, sharey=True, squeeze=False)
    for i, ax in enumerate(axes[0]):
        seen, is_own = rows.sizes[:, i], np.arange(count) == i
        grid = np.geomspace(seen.min(), seen.max() * check_positive("beyond", beyond), 60)
        line, moved = (
            predictions(result, np.where(is_own, x[:, None], rows.sizes.max(axis=0)))
            for x in (grid, seen)
        )
        ax.fill_between(
            grid,
            line["lower"],
            line["upper"],
            color=COLOURS["credible"],
            alpha=0.2,
            lw=0,
            label=f"{level} credible, a new run",
        )
        ax.plot(grid, line["mean"], color=COLOURS["credible"], label="posterior median")
        ax.plot(grid, line["ols_mean"], "--", color=COLOURS["confidence"], label="least squares")
        ax.plot(
            seen, rows.values / fitted * moved["mean"], ".", color=COLOURS["data"], label="rows"
        )
        others = ", the others at their largest" * (count > 1)
        ax.set(xscale="log", yscale="log", xlabel=literal(rows.columns[i]) + others)
    ax = axes[0, 0]
    ax.set_ylabel(literal(rows.outcome))
    ax.yaxis.set_major_formatter(ScalarFormatter())
    is_narrow = ax.get_ylim()[1] < 10 * ax.get_ylim()[0]
    ax.yaxis.set_minor_formatter(ScalarFormatter() if is_narrow else NullFormatter())
    figure.legend(
        *ax.get_legend_handles_labels(),
        loc="outside upper center",
        ncols=4,
        frameon=False,
        fontsize="small",
    )
    return figure


PLOTS = {None: plot_law}
