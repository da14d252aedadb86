"""A scaling law's predictions, and its back-test."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from howsure.core.blocks import blocks
from howsure.core.errors import InputError
from howsure.core.types import Floats
from howsure.data.linear_design import Predictor
from howsure.data.regression_rows import read_new
from howsure.frequentist.power_law import PowerLawFit
from howsure.inference.engines import infer
from howsure.models.scaling import ScalingLaw
from howsure.models.symptoms import Symptom
from howsure.results.answer import Answer

if TYPE_CHECKING:
    import xarray as xr

# The back-test predicts the rows in this top share of the range of the sizes' log product.
_HELD_OUT = 0.25


def law_of(result: Answer) -> ScalingLaw:
    """A scaling law's model."""
    assert isinstance(result.model, ScalingLaw)
    return result.model


def predict(result: Answer, new: Any) -> "xr.Dataset":
    """`predictions` for the user's table."""
    names, seen = law_of(result).rows.columns, law_of(result).rows.sizes
    columns, _ = read_new(new, list(map(Predictor.of, names, seen.T)))
    sizes = np.column_stack([columns[name] for name in names]).astype(float)
    if sizes.min() <= 0:
        raise InputError(f"new has {sizes.min():g}, and a power law needs positive numbers.")
    return predictions(result, sizes)


def predictions(result: Answer, sizes: Floats) -> "xr.Dataset":
    """As for a regression. The mean is the posterior median, and each sd half its central 68%."""
    import xarray as xr

    law, level = law_of(result), result.level
    shares = np.r_[0.5, (1 - level) / 2, (1 + level) / 2, special.ndtr([-1, 1])]
    ends = [
        np.quantile(
            law.predictive(result.named_draws, sizes[some], result.generator()), shares, axis=1
        )
        for some in blocks(len(sizes), len(result.quantity().draws), 2_000_000)
    ]
    (mean, _), (mean_lower, lower), (mean_upper, upper), low, high = np.concatenate(ends, axis=2)
    epistemic, total = (high - low) / 2
    fit = law.least_squares
    fitted, errors = fit.predictions(sizes)
    t = special.stdtrit(fit.df, (1 + level) / 2)
    margin, new_margin = t * errors, t * np.sqrt(errors**2 + fit.relative_variance * fitted**2)
    seen = law.rows.sizes
    variables = {
        "mean": mean,
        "epistemic_sd": epistemic,
        "aleatoric_sd": np.sqrt(np.maximum(total**2 - epistemic**2, 0)),
        "total_sd": total,
        "mean_lower": mean_lower,
        "mean_upper": mean_upper,
        "lower": lower,
        "upper": upper,
        "ols_mean": fitted,
        "ols_mean_lower": np.maximum(fitted - margin, 0),
        "ols_mean_upper": fitted + margin,
        "ols_lower": np.maximum(fitted - new_margin, 0),
        "ols_upper": fitted + new_margin,
        "extrapolated": ((sizes < seen.min(axis=0)) | (sizes > seen.max(axis=0))).any(axis=1),
    }
    attrs = {"level": level, "confidence_method": "least-squares"}
    return xr.Dataset({name: ("row", values) for name, values in variables.items()}, attrs=attrs)


def symptoms(result: Answer, rng: np.random.Generator) -> list[Symptom]:
    """The law is fitted without the largest rows, and predicts them."""
    law = law_of(result)
    logs = np.log(law.rows.sizes).sum(axis=1)
    is_large = logs > logs.max() - _HELD_OUT * np.ptp(logs)
    smaller, larger = law.rows.take(~is_large), law.rows.take(is_large)
    try:
        earlier = replace(
            law, rows=smaller, least_squares=PowerLawFit.of(smaller, law.shared_exponent)
        )
    except InputError:
        return []
    _, runs = earlier.predictive(infer(earlier, "auto", rng).draws, larger.sizes, rng)
    errors = np.log(np.vstack([larger.values, runs]) / np.median(runs, axis=0)).mean(axis=1)
    finding = (
        f"Fitted without its {len(larger.values):,} largest rows, the law misses them by "
        f"{np.expm1(errors[0]):+.1%}, which is more than it allows for. Larger predictions may be "
        "off too. Leave out the smallest runs, or early checkpoints."
    )
    return [Symptom.of("back-test on the largest rows", errors, finding, two_sided=True)]
