"""How does a score depend on its inputs?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_choice, check_level, check_rng
from howsure.core.errors import InputError, listing
from howsure.core.interval import by_method
from howsure.core.refusals import refusing_once
from howsure.core.scale import resolve_better
from howsure.core.types import POSITIVE, UNIT, Better, Engine, Missing, Rng
from howsure.data.linear_design import CONSTANT, LinearDesign
from howsure.data.regression_rows import read_rows
from howsure.frequentist.least_squares import LeastSquares
from howsure.inference.engines import infer
from howsure.inference.sample import Sample
from howsure.models.regression.flexible_noise import FlexibleRegression
from howsure.models.regression.likelihood import RegressionLikelihood
from howsure.models.regression.linear import Regression
from howsure.models.regression.normal_noise import NormalRegression
from howsure.models.regression.prior import RegressionPrior
from howsure.results.result import Result
from howsure.results.text.regression import describe_regression

# A column is nearly collinear when the others make its coefficient's error this many times larger.
NEARLY_COLLINEAR = 10


@refusing_once
def regression(
    data: Any,
    *,
    y: Any,
    x: Any,
    categorical: Any = None,
    noise: Literal["auto", "normal", "student", "varying"] = "auto",
    noise_x: Any = None,
    prior: Mapping[Any, Any] | None = None,
    resolution: float | None = None,
    better: Better | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """A Bayesian linear regression, with least squares beside it.

    The model is y = intercept + Σ coefficient × column + noise, for independent rows. Its priors
    are weak and follow the data's scale. Every fit is checked for curvature, unequal spread and
    outliers, and any misfit is put in the notes.

    Parameters
    ----------
    data : data frame or path
    y : column
        The outcome.
    x : column or list of columns
        The inputs. One that holds text or is a pandas category has a coefficient for each level
        but the first, labelled such as "arch[vit]".
    categorical : column or list of columns, optional
        Inputs whose numbers are only labels, such as a seed.
    noise : {"auto", "normal", "student", "varying"}, default "auto"
        "auto" is normal noise, with variables for as much uneven spread and kurtosis as the
        residuals suggest. Student-t noise resists outliers. Varying noise is normal with a log sd
        that is linear in the inputs, and its counterpart is HC3.
    noise_x : column or list of columns, optional
        The columns that the noise's size varies with, for normal or Student-t noise.
    prior : dict, optional
        The (mean, sd) of a Normal prior for any coefficient by its label, in the data's units.
        "sd" gives the scale of a half-Cauchy prior on the noise.
    resolution : float, optional
        The step to which y was rounded. By default, its last digit.
    better : {"higher", "lower"}, optional
        Which way y is better, for comparing two coefficients.
    where : dict, optional
        Keeps the rows that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with rows that have an empty cell in these columns.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "exact", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With the quantities `coefficient`, `sd` and `r2`; for Student-t noise `nu`, and for varying
        noise `log_sd_slope`. Its `predict(new)` gives an `xarray.Dataset` with a row for each row
        of `new`: the `mean` from `mean_lower` to `mean_upper`, a new observation from `lower` to
        `upper`, `epistemic_sd`, `aleatoric_sd` and `total_sd`, the same intervals by least squares
        under names that start with `ols_`, and whether the row is `extrapolated`.

    Examples
    --------
    >>> import howsure as hs
    >>> runs = {"depth": [2, 4, 6, 8, 10, 12], "acc": [71.2, 74.1, 75.9, 79.3, 81.0, 84.2]}
    >>> result = hs.regression(runs, y="acc", x="depth")
    >>> round(result.credible("coefficient", "depth").estimate, 2)
    1.27
    >>> new = result.predict({"depth": [7]})
    >>> round(new["lower"].item()), round(new["upper"].item())
    (76, 79)
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    better = None if better is None else resolve_better(better)
    if check_choice("noise", noise, ("auto", "normal", "student", "varying")) == "varying":
        noise_x = x if noise_x is None else noise_x
    inputs = {"x": x, "noise_x": noise_x}
    target, rows, predictors = read_rows(
        data, y, inputs, categorical, where, missing, ignore, notes
    )
    if not predictors["x"] or (noise_x is not None and not predictors["noise_x"]):
        option = "noise_x" if predictors["x"] else "x"
        raise InputError(f"{option}= names no column. Give at least one.")

    design = LinearDesign.of("x", predictors["x"], rows)
    least_squares = LeastSquares.of(target, design, rows, resolution)
    _note_collinear(design, notes)
    noise_design = CONSTANT
    if noise_x is not None:
        noise_design = LinearDesign.of("noise_x", predictors["noise_x"], rows).evenly_weighted()
    if noise == "normal" or noise_x is not None:
        least_squares = replace(least_squares, excess=None, tail_spread=None)
    likelihood = RegressionLikelihood(design, noise_design, noise == "student", least_squares.floor)
    kind = FlexibleRegression if likelihood.heavy or likelihood.varying else NormalRegression
    model = kind(target, likelihood, least_squares, RegressionPrior.of(prior, design.labels), rows)

    sample = infer(model, engine, generator)
    quantities = _quantities(model, sample, level)
    result = Result.of(
        "regression", model, sample, quantities, level, generator, notes, better=better
    )
    return result.described(describe_regression, model).checked()


def _quantities(model: Regression, sample: Sample, level: float) -> list[Quantity]:
    fit, likelihood = model.least_squares, model.likelihood
    is_normal = isinstance(model, NormalRegression)
    # Least squares is the estimate only where it is what the posterior centres on.
    uses_median = model.prior.is_given or not is_normal
    why_none = "the classical one holds only for normal noise of one size"
    confidence = {
        method: [one.interval(level, method, test=True) for one in model.estimates(method)]
        for method in model.methods
    }
    quantities = [
        Quantity(
            "coefficient",
            sample["coefficient"],
            likelihood.design.labels,
            "term",
            confidence,
            own_units=True,
            uses_median=uses_median,
        ),
        Quantity(
            "sd",
            sample["sd"],
            ("residual",),
            "source",
            by_method(fit.sd_interval(level)) if is_normal else {},
            why_none,
            bounds=POSITIVE,
            better="lower",
            uses_median=uses_median,
        ),
        Quantity(
            "r2",
            sample["r2"],
            confidence=by_method(fit.r2_interval(level)) if is_normal else {},
            no_confidence=why_none,
            bounds=UNIT,
            # The sample's R² counts what is explained by chance, and can pass both intervals.
            uses_median=True,
        ),
    ]
    if likelihood.varying:
        slopes, labels = sample["log_sd_slope"], likelihood.noise.labels[1:]
        quantities.append(Quantity("log_sd_slope", slopes, labels, "noise_column", own_units=True))
    if likelihood.heavy:
        quantities.append(Quantity("nu", sample["nu"], bounds=(2, np.inf)))
    return quantities


def _note_collinear(design: LinearDesign, notes: list[str]) -> None:
    inflation = np.linalg.norm(design.whitening, axis=1)
    if close := [name for j, name in design.numeric.items() if inflation[j] > NEARLY_COLLINEAR]:
        notes.append(
            f"Other columns nearly determine {listing(close)}, so their separate effects are "
            "hard to tell apart. The intervals allow for this."
        )
