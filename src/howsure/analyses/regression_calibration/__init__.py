"""Can this regression's error bars be believed?"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from howsure.models.beta_priors import beta_prior
from howsure.analyses.calibration.binning import check_bins
from howsure.analyses.calibration.pooling import WIDENED
from howsure.analyses.calibration.scores import MeanScore
from howsure.analyses.regression_calibration.curve import LEVELS, splits
from howsure.analyses.regression_calibration.fit import ForecastCalibration
from howsure.analyses.regression_calibration.forecasts import Forecast, Judged, SampledForecasts
from howsure.analyses.regression_calibration.inputs import read_outcomes
from howsure.analyses.regression_calibration.ratios import ErrorRatios
from howsure.core.checks import check_choice, check_level, check_rng, complete
from howsure.core.errors import InputError
from howsure.core.refusals import refusing_once
from howsure.core.types import POSITIVE, UNBOUNDED, Engine, Floats, Missing, Rng
from howsure.data.predictions import from_table
from howsure.results.digits import level_text
from howsure.results.result import Result

USUAL_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
# With fewer draws than this, the ranks are coarse enough to hide miscalibration.
_ENOUGH_DRAWS = 50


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
    et al. 2020). Both errors' intervals reach down to zero unless a test rejects calibration. The
    items count as an independent random sample.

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
        The Beta prior of each coverage.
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
    check_choice("missing", missing, ("raise", "drop"))
    arguments = {"y": y, "mean": mean, "sd": sd, "draws": draws}
    given, rows, said = from_table(data, arguments, where=where, missing=missing, ignore=ignore)
    notes += said
    outcomes, forecast = read_outcomes(given, missing, notes, rows)
    n = len(outcomes)
    bins = min(max(n // 20, 1), 10) if bins is None else check_bins(bins)
    if bins > n:
        raise InputError(f"bins={bins:,} is more than the {n:,} items.")
    wanted, judged = _levels(levels, level, forecast, notes), forecast.judge(outcomes)

    def inside(central: Floats) -> Floats:
        return np.clip(judged.below((1 + central) / 2) - judged.below((1 - central) / 2), 0, n)

    central, below = (
        np.concatenate([[0], np.minimum(count(LEVELS[1:-1]), n), [n]])
        for count in (inside, judged.below)
    )
    counts = central if curve == "interval" else below
    fit = ForecastCalibration(
        splits(counts, belief),
        curve,
        counts,
        wanted,
        inside(wanted),
        float((central / n - LEVELS).mean()),
        float(n - below[len(LEVELS) // 2]),
        ErrorRatios.of(outcomes, forecast, bins),
        _scores(forecast.sd, judged),
    )
    notes.append(WIDENED.format("the area and ENCE"))
    return Result.of(fit, level, engine, generator, notes, "lower")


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
        notes.append(f"With only {count} draws for each item, the area is understated.")
    notes.append("NLL is that of a kernel density estimate, which is rough in the tails.")
    return wanted[wanted <= widest + 1e-12]


def _scores(sd: Floats, judged: Judged) -> tuple[MeanScore, ...]:
    """Sharpness and the coefficient of variation are means too, of each item's influence."""
    relative = sd / sd.mean()
    rms, cv = np.sqrt(np.mean(relative**2)), float(relative.std(ddof=1))
    cv = cv if cv > 1e-12 else 0.0
    influence = (relative - 1) ** 2 / (2 * cv) - cv * relative if cv else np.zeros(len(sd))
    influence -= influence.mean()
    # An unseen item may lie this many times as far above the mean as the highest that was seen.
    return tuple(
        MeanScore.of(name, values, bounds, reach * values.max() - (reach - 1) * values.mean())
        for name, values, bounds, reach in (
            ("sharpness", sd.mean() * (relative**2 / rms + rms) / 2, POSITIVE, 1.5),
            ("crps", judged.crps, POSITIVE, 2),
            ("nll", judged.nll, UNBOUNDED, 2.5),
            ("cv", cv + influence, POSITIVE, 2),
        )
    )
