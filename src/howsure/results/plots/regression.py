"""A regression's own plots: the fit with both bands, and the residuals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from howsure.core.errors import InputError
from howsure.core.types import Floats, Integers
from howsure.data.columns import find_column, names_of
from howsure.data.linear_design import Predictor, RegressionRows, blocks
from howsure.models.base import still_held
from howsure.models.regression.linear import Regression
from howsure.results.answer import Answer
from howsure.results.derived.regression import predictions, regression_of
from howsure.results.digits import level_text
from howsure.results.plots.common import COLOURS, literal
from howsure.results.plots.figures import new_figure

MOST_PANELS = 12
MOST_POINTS = 3000
_MOST_NAMED_LEVELS = 20


def plot_fit(result: Answer, x: Any = None) -> Figure:
    """A panel for each column, with the others at their means and the rows moved to match."""
    fit = regression_of(result)
    known = {predictor.name: predictor for predictor in fit.likelihood.design.predictors}
    header = pd.DataFrame(columns=list(known))
    names = [find_column(header, "x", name) for name in names_of(x)] or list(known)[:MOST_PANELS]
    if len(names) > MOST_PANELS:
        raise InputError(f"x= names {len(names)} columns; a plot has room for {MOST_PANELS}.")
    across = 2 if len(names) == 4 else min(len(names), 3)
    down = -(-len(names) // across)
    figure, grid = new_figure(
        1.4 + 2.6 * down,
        6.4 + 1.3 * (across - 1),
        nrows=down,
        ncols=across,
        squeeze=False,
        sharey=True,
    )
    if fit.rows is not None:
        _, residuals, scores = _residuals(fit, result, fit.rows)
        shown = _thinned(scores)
    for ax, name in zip(grid.flat, names, strict=False):
        predictor = known[name]
        _draw_bands(ax, fit, result, predictor)
        if fit.rows is not None:
            values = fit.rows.columns[name][shown].astype(float)
            line = fit.likelihood.at(
                fit.best_fit(result.named_draws)[None], {name: values}, slice(0, len(shown))
            )
            moved = line.mean + line.scale * residuals[shown]
            y = fit.least_squares.centre + fit.least_squares.scale * moved[0]
            jitter = result.generator().uniform(-0.2, 0.2, len(y)) if predictor.levels else 0
            _draw_points(ax, values + jitter, y, "data" if len(known) == 1 else "data, adjusted")
    for ax in grid.flat[len(names) :]:
        ax.remove()
    for ax in grid[:, 0]:
        ax.set_ylabel(literal(fit.target))
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    remarks = {
        "Other columns are held at their means.": len(known) > 1,
        "These are the first columns; x= picks others.": x is None and len(known) > len(names),
        "A saved result holds no rows to draw.": fit.rows is None,
        "A sample of the rows is drawn, with the furthest.": fit.rows is not None
        and len(fit.rows.y) > MOST_POINTS,
    }
    if any(remarks.values()):
        text = " ".join(remark for remark, applies in remarks.items() if applies)
        figure.supxlabel(text, size="small", color=COLOURS["data"])
    return figure


def plot_residuals(result: Answer) -> Figure:
    """Standardised residuals against the fitted values, and against what the model expects."""
    fit = regression_of(result)
    fitted, _, scores = _residuals(fit, result, still_held(fit.rows, "plot residuals"))
    shown, ols = _thinned(scores), fit.least_squares
    figure, (left, right) = new_figure(3.4, 8, ncols=2, sharey=True)
    edge = special.ndtri((1 + result.level) / 2)
    expected = f"where {level_text(result.level)} should lie"
    left.axhspan(-edge, edge, color=COLOURS["credible"], alpha=0.12, lw=0, label=expected)
    left.axhline(0, color=COLOURS["credible"])
    _draw_points(left, ols.centre + ols.scale * fitted[shown], scores[shown])
    left.set(xlabel=f"fitted {literal(fit.target)}", ylabel="standardised residual")
    ranks = np.empty(ols.n)
    ranks[np.argsort(scores)] = np.arange(ols.n)
    right.axline((0, 0), slope=1, color=COLOURS["credible"], label="expected")
    _draw_points(right, special.ndtri((ranks[shown] + 0.5) / ols.n), scores[shown])
    right.set_xlabel("expected at its rank")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


PLOTS = {None: plot_fit, "fit": plot_fit, "residuals": plot_residuals}


def _draw_bands(ax: Axes, fit: Regression, result: Answer, predictor: Predictor) -> None:
    levels = predictor.levels
    values = np.arange(len(levels)) if levels else np.linspace(*predictor.span, 60)
    predicted = predictions(result, {predictor.name: values}, len(values))
    curves = {name: variable.to_numpy() for name, variable in predicted.items()}
    x = values
    if levels:
        # Each level gets a box, with a gap between it and the next.
        x = (values[:, None] + [-0.35, 0.35, np.nan]).ravel()
        curves = {name: np.repeat(curve, 3) for name, curve in curves.items()}
        if len(levels) <= _MOST_NAMED_LEVELS:
            ax.set_xticks(values, list(map(literal, levels)), rotation=90 * (len(levels) > 4))
    level, colour = level_text(result.level), COLOURS["credible"]
    ax.plot(x, curves["mean"], color=colour, label="posterior mean")
    for prefix, alpha, subject in ("mean_", 0.35, "the mean"), ("", 0.12, "a new row"):
        ends = curves[f"{prefix}lower"], curves[f"{prefix}upper"]
        label = f"{level} credible, {subject}"
        ax.fill_between(x, *ends, color=colour, alpha=alpha, lw=0, label=label)
    label = f"{level} confidence, {fit.methods[0].upper()}"
    for end, legend in ("ols_mean_lower", label), ("ols_mean_upper", None):
        ax.plot(x, curves[end], "--", color=COLOURS["confidence"], lw=1, label=legend)
    ax.set_xlabel(literal(predictor.name))


def _draw_points(ax: Axes, x: Floats, y: Floats, label: str | None = None) -> None:
    size, alpha, layer = (4, 0.8, 3) if len(x) <= 300 else (2, 0.35, 0)
    ax.plot(
        x, y, "o", color=COLOURS["data"], ms=size, alpha=alpha, mew=0, label=label, zorder=layer
    )


def _residuals(fit: Regression, result: Answer, rows: RegressionRows) -> Floats:
    """Each row's standardised fitted value, its residual in noise scales, and its normal score."""
    ols, parameters = fit.least_squares, fit.best_fit(result.named_draws)[None]
    figures = np.empty((3, ols.n))
    for part in blocks(ols.n, len(ols.theta)):
        outcomes = fit.likelihood.at(parameters, rows.columns, part)
        y = (rows.y[part] - ols.centre) / ols.scale
        residuals = (y - outcomes.mean) / outcomes.scale
        figures[:, part] = np.vstack([outcomes.mean, residuals, outcomes.normal_scores(y)])
    return figures


def _thinned(scores: Floats) -> Integers:
    """The rows to draw: all, or a fixed sample of them with the few furthest from the fit."""
    if len(scores) <= MOST_POINTS:
        return np.arange(len(scores))
    sample = np.random.default_rng(0).choice(len(scores), MOST_POINTS, replace=False)
    return np.union1d(sample, np.argpartition(np.abs(scores), -20)[-20:])
