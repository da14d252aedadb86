"""How does a score depend on its inputs?"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from howsure.analyses.regression.design import CONSTANT, LinearDesign
from howsure.analyses.regression.fit import Regression
from howsure.analyses.regression.flexible_noise import FlexibleRegression
from howsure.analyses.regression.least_squares import LeastSquares
from howsure.analyses.regression.likelihood import RegressionLikelihood
from howsure.analyses.regression.normal_noise import NormalRegression
from howsure.analyses.regression.prior import RegressionPrior
from howsure.analyses.regression.sandwich import allowing_for_misfit
from howsure.analyses.regression.variables import read_rows
from howsure.core.checks import check_choice, check_level, check_rng
from howsure.core.errors import InputError, listing
from howsure.core.refusals import refusing_once
from howsure.core.scale import resolve_better
from howsure.core.types import Better, Engine, Missing, Rng
from howsure.results.result import Result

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
        "auto" is normal noise, with intervals that allow for any uneven spread or long tails in
        the residuals. Student-t noise resists outliers. Varying noise is normal with a log sd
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
    if noise != "normal" and noise_x is None:
        least_squares = allowing_for_misfit(least_squares, design, rows)
    _note_collinear(design, notes)
    kind: type[Regression] = NormalRegression
    likelihood, spread = RegressionLikelihood(design), CONSTANT
    if noise_x is not None:
        spread = LinearDesign.of("noise_x", predictors["noise_x"], rows).evenly_weighted()
    if noise == "student" or noise_x is not None:
        kind = FlexibleRegression
        likelihood = RegressionLikelihood(design, spread, noise == "student", least_squares.floor)
    fit = kind(target, likelihood, least_squares, RegressionPrior.of(prior, design.labels), rows)
    return Result.of(fit, level, engine, generator, notes, better).checked()


def _note_collinear(design: LinearDesign, notes: list[str]) -> None:
    inflation = np.linalg.norm(design.whitening, axis=1)
    if close := [name for j, name in design.numeric.items() if inflation[j] > NEARLY_COLLINEAR]:
        notes.append(
            f"Other columns nearly determine {listing(close)}, so their separate effects are "
            "hard to tell apart. The intervals allow for this."
        )
