"""A regression's predictions, and the difference between two of its coefficients."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from howsure.comparisons.quantity import Quantity
from howsure.core.errors import InputError
from howsure.core.interval import by_method
from howsure.core.scale import Scale, resolve_better
from howsure.core.types import Floats
from howsure.data.linear_design import Columns, blocks
from howsure.data.regression_rows import read_new
from howsure.frequentist.pairs import Pairs
from howsure.models.regression.linear import Regression
from howsure.results.answer import Answer
from howsure.results.derived.difference import Counterpart

if TYPE_CHECKING:
    import xarray as xr


def regression_of(result: Answer) -> Regression:
    """A regression's model."""
    assert isinstance(result.model, Regression)
    return result.model


def counterpart(result: Answer, quantity: Quantity, a: int, b: int) -> Counterpart:
    """Least squares for two coefficients. Their covariance can be large, so no Result keeps it."""
    model = regression_of(result)
    resolve_better(result.better, Scale((str(model.target),)))
    if quantity.name != "coefficient":
        return Counterpart()
    fit, method = model.least_squares, model.methods[0]
    covariance = model.to_units @ fit.covariance(method) @ model.to_units.T
    df = np.full(len(quantity), fit.df)
    pairs = Pairs.of(model.coefficients(fit.theta), covariance, df, method, "bonferroni")
    return Counterpart(confidence=by_method(*pairs.intervals(a, b, result.level)))


def predict(result: Answer, new: Any) -> "xr.Dataset":
    """`predictions` for the user's table."""
    return predictions(result, *read_new(new, regression_of(result).likelihood.predictors))


def predictions(result: Answer, columns: Columns, count: int) -> "xr.Dataset":
    """Credible and confidence intervals at new rows, in the outcome's units."""
    import xarray as xr

    fit = regression_of(result)
    centre, scale = fit.least_squares.centre, fit.least_squares.scale
    with np.errstate(all="ignore"):
        figures = fit.predictive(
            result.named_draws, columns, count, result.level, result.generator()
        )
        mean, epistemic, aleatoric, *ends = figures
        classical = _least_squares(fit, result, columns, aleatoric)
    if not np.isfinite(total := np.hypot(epistemic, aleatoric)).all():
        row = np.argmin(np.isfinite(total))
        raise InputError(f"Row {row} of new is too far outside the fitted data to predict for.")
    sds = {"epistemic_sd": epistemic, "aleatoric_sd": aleatoric, "total_sd": total}
    names = ("mean_lower", "mean_upper", "lower", "upper")
    places = dict(zip(names, ends, strict=True))
    places |= {f"ols_{n}": v for n, v in zip(("mean", *names), classical, strict=True)}

    outside = np.zeros(count, bool)
    for predictor in fit.likelihood.predictors:
        if predictor.name in columns:
            values = columns[predictor.name]
            outside |= (values < predictor.span[0]) | (values > predictor.span[1])
    variables = {
        "mean": centre + scale * mean,
        **{name: scale * values for name, values in sds.items()},
        **{name: centre + scale * values for name, values in places.items()},
        "extrapolated": outside,
    }
    attrs = {"level": result.level, "confidence_method": fit.methods[0]}
    return xr.Dataset({name: ("row", values) for name, values in variables.items()}, attrs=attrs)


def _least_squares(
    fit: Regression, result: Answer, columns: Columns, aleatoric: Floats
) -> list[Floats]:
    """The fitted value, and the t intervals of the mean and of a new observation."""
    ols, design, count = fit.least_squares, fit.likelihood.design, len(aleatoric)
    mean, error = np.empty((2, count))
    for part in blocks(count, len(design)):
        basis = design.basis(columns, part).T
        mean[part], error[part] = basis @ ols.theta, ols.errors(basis, fit.methods[0])
    variance: float | Floats = ols.variance
    if fit.likelihood.varying:
        # Least squares has no model of the noise, so the posterior shares its variance out.
        average = np.mean(result.draws("sd") ** 2) / ols.scale**2
        variance = ols.variance * aleatoric**2 / average
    t = special.stdtrit(ols.df, (1 + result.level) / 2)
    margins = t * error, t * np.sqrt(error**2 + variance)
    return [mean, *(mean + side * margin for margin in margins for side in (-1, 1))]
