"""Can this regression's error bars be believed?"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_choice, check_level, check_missing, check_rng, complete
from howsure.core.errors import InputError
from howsure.core.interval import by_method
from howsure.core.notes import Caution
from howsure.core.refusals import refusing_once
from howsure.core.types import POSITIVE, Engine, Floats, Missing, Rng
from howsure.data.bins import check_bins
from howsure.data.forecast_inputs import read_outcomes
from howsure.data.forecasts import Forecast, SampledForecasts
from howsure.data.predictions import from_table
from howsure.frequentist.calibration.area import area_interval, curve_counts
from howsure.frequentist.calibration.gaps import GapTest
from howsure.frequentist.calibration.ratios import ErrorRatios
from howsure.frequentist.calibration.scores import forecast_scores
from howsure.inference.engines import infer
from howsure.models.base import Joint
from howsure.models.beta_priors import is_informative
from howsure.models.binomial import BetaBinomial
from howsure.models.calibration.curve import CURVE_DRAWS, CalibrationCurve
from howsure.models.calibration.ratios import CalibrationRatios
from howsure.models.calibration.scores import score_model
from howsure.results.digits import level_text
from howsure.results.outcomes import share_quantity
from howsure.results.priors import beta_prior
from howsure.results.result import Result
from howsure.results.text.regression_calibration import describe_forecasts

USUAL_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
# With fewer draws than this, the ranks are coarse enough to hide miscalibration.
_ENOUGH_DRAWS = 50
_AREAS = (0.0, 0.5)


@refusing_once
def regression_calibration(
    y: Any = None,
    mean: Any = None,
    sd: Any = None,
    *,
    draws: Any = None,
    data: Any = None,
    curve: Literal["interval", "quantile"] = "interval",
    bins: int | None = None,
    levels: Any = None,
    prior: Any = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """How well a regression's predictive distributions match its errors, with intervals.

    The calibration curve shows how many outcomes fall in the predicted intervals of each level
    (Kuleshov et al. 2018). Sds that say nothing about the errors can still give a good curve, so
    the expected normalised calibration error (ENCE) compares the two in bins of similar sds (Levi
    et al. 2020). Both errors' confidence intervals reach down to zero unless a test rejects
    calibration. The items count as an independent random sample.

    Parameters
    ----------
    y : array-like, .npy file or column
        The true outcomes.
    mean : array-like, .npy file or column
        The predicted means; or what `ensemble`, a regression's `predict` or a recalibration
        returns.
    sd : array-like, .npy file or column
        The predicted sds of normal distributions, or one sd for all.
    draws : array-like, .npy file or columns, optional
        In place of `mean` and `sd`: draws of each outcome from a distribution of any shape, as
        (draw, item) or (chain, draw, item).
    data : data frame or path, optional
        A table, in which the arguments above name columns.
    curve : {"interval", "quantile"}, default "interval"
        Whether the curve counts the outcomes inside central intervals or below quantiles.
    bins : int, optional
        The number of equal-count bins for ENCE. By default 10, or with under 200 items one for
        every 20.
    levels : list of float, optional
        The levels of the intervals whose coverage is given. By default 0.1 to 0.9, 0.95, 0.99 and
        `level`.
    prior : {"uniform", "jeffreys"} or (a, b), default "uniform"
        The Beta prior of each `coverage`.
    where : dict, optional
        Keeps the rows of a table that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with items whose outcome or prediction is empty.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The level of the result's own intervals.
    engine : {"auto", "exact", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With `miscalibration_area`, `ence`, `sharpness`, `crps`, `nll`, the sds' coefficient of
        variation `cv`, and the `coverage` of each level. `plot()` draws the curve and the bins.

    Examples
    --------
    >>> import numpy as np
    >>> import howsure as hs
    >>> y = np.random.default_rng(0).normal(0, 2, 1000)
    >>> result = hs.regression_calibration(y, mean=np.zeros(1000), sd=1.0)
    >>> round(result.confidence("coverage", 0.95).estimate, 1), result.confidence().p_value < 0.001
    (0.7, True)
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_choice("curve", curve, ("interval", "quantile"))
    belief = beta_prior(prior, None, notes)
    check_missing(missing)
    arguments = {"y": y, "mean": mean, "sd": sd, "draws": draws}
    given, rows, said = from_table(data, arguments, where=where, missing=missing, ignore=ignore)
    notes += said
    outcomes, forecast = read_outcomes(given, missing, notes, rows)
    n = len(outcomes)
    bins = min(max(n // 20, 1), 10) if bins is None else check_bins(bins)
    if bins > n:
        raise InputError(f"bins={bins:,} is more than the {n:,} items.")
    wanted, judged = _levels(levels, level, forecast, notes), forecast.judge(outcomes)
    curves, ratios = curve_counts(judged), ErrorRatios.of(outcomes, forecast, bins)
    scores = forecast_scores(forecast.sd, judged)

    falls_at = judged.pit if curve == "quantile" else np.abs(2 * judged.pit - 1)
    covered, sizes = judged.inside(wanted), np.full(len(wanted), float(n))
    labels = tuple(wanted.tolist())
    shares = BetaBinomial(covered, sizes, belief, "coverage", labels, "interval", outcome="covered")
    model = Joint(
        (
            CalibrationCurve.of(curves[curve], falls_at),
            CalibrationRatios.of(ratios),
            *(score_model(score, CURVE_DRAWS) for score in scores),
            shares,
        )
    )
    sample = infer(model, engine, generator)

    area = area_interval(curves[curve], level).within(_AREAS)
    singles = [("miscalibration_area", area, _AREAS)]
    singles += [("ence", GapTest(ratios, level).mean_gap(), POSITIVE)]
    singles += [(score.name, score.interval(level), score.bounds) for score in scores]
    quantities = [
        Quantity(
            name,
            sample[name],
            confidence=by_method(interval),
            bounds=bounds,
            better="higher" if name == "cv" else None,
        )
        for name, interval, bounds in singles
    ]
    result = Result.of(
        "regression_calibration",
        model,
        sample,
        [*quantities, share_quantity(shares, sample, level, "higher")],
        level,
        generator,
        notes,
        better="lower",
        about={"curve": curve, "counts": curves[curve], "ratios": ratios, "prior": belief},
    ).described(describe_forecasts, curves, [score.name for score in scores if score.is_constant])
    return result.checked() if is_informative(belief) else result


def _levels(levels: Any, level: float, forecast: Forecast, notes: list[str]) -> Floats:
    """The levels whose coverage is given: only those that any draws are enough to mark out."""
    wanted = np.unique(
        [*USUAL_LEVELS, level] if levels is None else complete("levels", np.atleast_1d(levels))
    )
    if not 0 < wanted[0] <= wanted[-1] < 1:
        raise InputError(f"levels={levels!r} must lie between 0 and 1, such as [0.5, 0.95].")
    if not isinstance(forecast, SampledForecasts):
        return wanted
    count = forecast.draws.shape[1]
    widest = (count - 1) / (count + 1)
    limit = f"{count:,} draws mark out no interval wider than {level_text(round(widest, 3))}"
    if wanted[-1] > widest + 1e-12:
        if levels is not None:
            raise InputError(f"levels has {wanted[-1]:g}, but {limit}. Give more draws.")
        notes.append(f"Higher levels are left out, as {limit}.")
    if count < _ENOUGH_DRAWS:
        notes.append(Caution(f"With only {count} draws for each item, the area is understated."))
    notes.append("NLL is that of a kernel density estimate, which is rough in the tails.")
    return wanted[wanted <= widest + 1e-12]
