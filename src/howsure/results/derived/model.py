"""What follows from a fit of `hs.model`."""

from typing import Any

import numpy as np
import xarray as xr

from howsure.comparisons.band import quantiles
from howsure.comparisons.quantity import Quantity
from howsure.core.blocks import blocks
from howsure.core.interval import by_method
from howsure.core.types import Floats
from howsure.data.covariates import Covariates
from howsure.data.formula_rows import read_new_rows
from howsure.inference.mixed.counterparts import estimates_of
from howsure.models.expectations import Prediction
from howsure.models.families import Ordinal
from howsure.models.mixed import MixedModel
from howsure.models.parameters import Parameters
from howsure.models.quantities import parameters_of
from howsure.results.answer import Answer
from howsure.results.derived.difference import Counterpart
from howsure.results.derived.means import likelihood_of, means, mixed_model
from howsure.results.derived.model_effects import effects, factor_effects

__all__ = ["counterpart", "effects", "factor_effects", "means", "predict"]

_BATCH_CELLS = 2**21


def counterpart(result: Answer, quantity: Quantity, a: int, b: int) -> Counterpart:
    """The frequentist side of a difference between two coefficients."""
    likelihood = likelihood_of(result)
    if likelihood is None or quantity.name != "coefficient" or not quantity.confidence:
        return Counterpart()
    estimates = estimates_of(mixed_model(result), likelihood, quantity.name)
    pairs = estimates.pairs(quantity.recommended_method)
    return Counterpart(confidence=by_method(*pairs.intervals(a, b, result.level)))


def predict(result: Answer, new: Any) -> xr.Dataset:
    """For each new row, the expected score and one new observation, with equal-tailed intervals."""
    model, level, rng = mixed_model(result), result.level, result.generator()
    draws = parameters_of(model, result.named_draws)
    rows, fitted = read_new_rows(new, model.rows), model.rows.covariates
    parts = [
        _summaries(model, draws, rows.take(np.arange(some.start, some.stop)), level, rng)
        for some in blocks(rows.size, len(draws), _BATCH_CELLS)
    ]
    variables = {name: ("row", np.concatenate([part[name] for part in parts])) for name in parts[0]}
    outside = np.zeros(rows.size, bool)
    for name in set(model.design.predictors) - set(fitted.levels):
        numbers, seen = rows.columns[name], fitted.columns[name]
        outside |= (numbers < seen.min()) | (numbers > seen.max())
    return xr.Dataset(variables | {"extrapolated": ("row", outside)}, attrs={"level": level})


def _summaries(
    model: MixedModel, draws: Parameters, rows: Covariates, level: float, rng: np.random.Generator
) -> dict[str, Floats]:
    prediction, family = Prediction.of(model, rows), model.family
    location = prediction.location(draws) + model.design.offset(rows)
    variance, given = prediction.variance(draws), prediction.auxiliary(draws)
    expected = family.mean(location, variance, given)
    eta = location + np.sqrt(variance) * rng.standard_normal(location.shape)
    outcomes = family.simulate(eta, given, rng)
    outcomes = (
        np.array(family.values)[outcomes]
        if isinstance(family, Ordinal)
        else outcomes / given.trials
    )
    tails = np.array([1 - level, 1, 1 + level]) / 2
    mean_lower, mean, mean_upper = quantiles(expected.T, tails).T
    lower, upper = np.quantile(outcomes, tails[::2], axis=0, method="inverted_cdf")
    return {
        "mean": mean,
        "mean_lower": mean_lower,
        "mean_upper": mean_upper,
        "lower": lower,
        "upper": upper,
    }
