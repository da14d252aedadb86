"""A classifier's confusion matrix and curves."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from howsure.core.types import Label
from howsure.frequentist.operating import CURVES
from howsure.results.digits import level_text
from howsure.results.plots.common import MOST_NAMED, literal
from howsure.results.plots.figures import new_figure
from howsure.results.plots.operating_curve import draw_curves

# Without a label, the curves of so many classes are drawn, the lowest AUC first.
_MOST_CURVES = 4
# Up to this many classes, each cell of the matrix has its figure.
_MOST_WRITTEN = 12


def plot_confusion(result: Any, model: Label = None) -> Figure:
    """Each true class's shares of predictions; of two classifiers, the first's or `model`'s."""
    shares, classes, names = result.quantity("confusion"), result.model.classes, result.model.names
    own = result.quantity().position(model) if model is not None else 0
    rows = np.split(np.arange(len(shares)), len(names) or 1)[own].tolist()
    place, size = {label: i for i, label in enumerate(classes)}, len(classes)
    truth, predicted = np.array([[place[x] for x in shares.labels[i][-2:]] for i in rows]).T
    values = np.array(shares.estimates(result.level))[rows]
    figure, ax = new_figure(5.6)
    style = {"cmap": "Blues", "vmin": 0, "vmax": 1}
    if size > MOST_NAMED:
        image = ax.scatter(predicted, truth, 4, values, marker="s", **style | {"vmin": -0.3})
        ax.set(xlim=(-1, size), ylim=(size, -1), aspect="equal")
    else:
        matrix = np.zeros((size, size))
        matrix[truth, predicted] = values
        image, texts = ax.imshow(matrix, **style), list(map(literal, classes))
        is_short = size * max(map(len, texts)) < 45
        turned = {} if is_short else {"rotation": 90}
        ax.set_xticks(range(size), texts, fontsize=min(10, 280 / size), **turned)
        ax.set_yticks(range(size), texts, fontsize=min(10, 280 / size))
    if size <= _MOST_WRITTEN:
        intervals = shares.credible(result.level, "hpd")
        for row, x, y, value in zip(rows, predicted, truth, values, strict=True):
            one, colour = intervals[row], "white" if value > 0.55 else "black"
            text = f"{value:.0%}\n{100 * one.lower:.0f}\N{EN DASH}{100 * one.upper:.0f}"
            ax.text(x, y, text, ha="center", va="center", color=colour, size=min(11, 72 / size))
        ax.set_title(f"with {level_text(result.level)} credible intervals", fontsize="small")
    ax.set(xlabel=f"prediction of {literal(names[own])}" if names else "prediction", ylabel="truth")
    bar = figure.colorbar(image, ax=ax, shrink=0.7, format=PercentFormatter(1))
    bar.set_label("share of the true class")
    bar.ax.set_ylim(0, 1)
    return figure


def plot_curves(kind: str, result: Any, label: Label = None) -> Figure:
    """The curve of one label, or of a class for both classifiers, or of the weakest classes."""
    names, labels = result.model.names, [label]
    if kind == "risk_coverage":
        labels = list(names) if names and label is None else labels
    elif result.about["class_bins"] and not isinstance(label, tuple):
        classes, auc = result.model.classes, result.quantity("auc")
        if label is None and len(classes) > 2:
            weakest = [auc.labels[i] for i in np.argsort(auc.estimates(result.level))]
            labels = [weakest[0][1]] if names else weakest[:_MOST_CURVES]
        elif label is None:
            labels = [classes[1]]
        labels = [(name, labels[0]) for name in names] or labels
    return draw_curves([result.curve(kind, one) for one in labels])


PLOTS = {None: plot_confusion, "confusion": plot_confusion}
PLOTS |= {kind: partial(plot_curves, kind) for kind in CURVES}
