"""A suite's own plots: its four aggregates, performance profiles and chances of improvement."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from howsure.core.checks import check_choice, complete
from howsure.core.errors import InputError
from howsure.core.types import Label
from howsure.results.answer import Answer
from howsure.results.derived.suite import improvement, profile, suite_model
from howsure.results.digits import level_text
from howsure.results.plots.common import (
    COLOURS,
    LINE_STYLES,
    draw_forest,
    forest_height,
    line_style,
    literal,
    name_rows,
    room_for,
    short,
)
from howsure.results.plots.figures import new_figure
from howsure.results.text.suite import TITLES

_THRESHOLDS = 60


def plot_aggregates(result: Answer) -> Figure:
    """A panel for each aggregate, with a row for each model."""
    labels = result.quantity().labels
    figure, axes = new_figure(
        forest_height(len(labels)), 10 + room_for(labels), ncols=len(TITLES), sharey=True
    )
    for ax, (name, title) in zip(axes, TITLES.items(), strict=True):
        quantity = result.quantity(name)
        draw_forest(ax, [quantity], result.level)
        ax.set_xlabel(f"{title}\n({result.direction(quantity)} is better)")
        ax.xaxis.set_major_locator(MaxNLocator(3))
    name_rows(axes[0], labels, "model")
    return figure


def plot_improvement(result: Answer, model: Label = None) -> Figure:
    """The chance that a run of `model`, by default the best, beats a run of each other model."""
    models = suite_model(result).data.models
    if len(models) < 2:
        raise InputError("The probability of improvement needs at least two models.")
    chosen = 0 if model is None else result.quantity().position(model)
    others = [i for i in range(len(models)) if i != chosen]
    figure, ax = new_figure(forest_height(len(others)), 6.4 + room_for(models))
    draw_forest(ax, [improvement(result, chosen, i) for i in others], result.level)
    ax.axvline(0.5, color=COLOURS["data"], linewidth=0.8)
    ax.set_xlabel(f"chance that a run of {short(models[chosen])} beats a run of this model")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    name_rows(ax, [models[i] for i in others], "model")
    return figure


def plot_profile(result: Answer, thresholds: Any = None, band: str = "credible") -> Figure:
    """The share of each model's runs that beat a threshold, with pointwise intervals."""
    check_choice("band", band, ("credible", "confidence"))
    suite = suite_model(result)
    models, most = suite.data.models, LINE_STYLES
    if len(models) > most:
        raise InputError(f"A profile shows at most {most} models. Pick some with where=.")
    if thresholds is None:
        scores = np.concatenate([runs.values for runs in suite.data.runs])
        # A few outsized scores would squeeze all the others against the axis.
        low, high = np.quantile(scores, [0.05, 0.95])
        margin = (high - low) / 3 or suite.resolution
        ends = max(low - margin, scores.min() - suite.resolution), min(high + margin, scores.max())
        thresholds = np.linspace(*ends, _THRESHOLDS)
    thresholds = np.unique(complete("thresholds", thresholds, fewest=2))
    shares = profile(result, thresholds)
    credible, confidence = shares.credible(result.level, "hpd"), shares.recommended
    rows = zip(confidence, credible if band == "credible" else confidence, strict=True)
    points = [(c.estimate, i.lower, i.upper) for c, i in rows if c and i]
    curves = np.reshape(points, (len(models), -1, 3))

    figure, ax = new_figure(4, 6.4 + 1.3 * room_for(models))
    lines = []
    for i, (share, lower, upper) in enumerate(curves.transpose(0, 2, 1)):
        style = line_style(i)
        lines += ax.plot(thresholds, share, **style)
        ax.fill_between(thresholds, lower, upper, color=style["color"], alpha=0.15, lw=0)
    ax.set(
        xlabel="normalised score" if result.about["normalised"] else "score",
        ylabel=f"runs {'above' if suite.better == 'higher' else 'below'} this score",
        ylim=(0, 1.02),
    )
    ax.set_title(f"Bands: {level_text(result.level)} {band}, at each score alone", size=10)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.3)
    figure.legend(lines, list(map(literal, models)), loc="outside right upper", frameon=False)
    return figure


PLOTS = {
    None: plot_aggregates,
    "aggregates": plot_aggregates,
    "profile": plot_profile,
    "improvement": plot_improvement,
}
