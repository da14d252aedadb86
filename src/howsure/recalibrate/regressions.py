"""Recalibrating a regression's uncertainty, from its errors in units of its own sds."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from howsure.core.checks import check_level
from howsure.core.errors import InputError
from howsure.core.types import Floats
from howsure.data.forecast_inputs import FEWEST_DRAWS, Predictions, read_outcomes
from howsure.data.predictions import item_dims

if TYPE_CHECKING:
    import xarray as xr

# Quantiles at every half percent mark out intervals up to 99%.
_MOST_QUANTILES = 199


@dataclass(frozen=True)
class SdScaling:
    """What `sd_scale` returns. A `factor` above 1 widens an overconfident model."""

    factor: float
    items: float = field(default=math.inf, repr=False)

    def apply(
        self, mean: Any = None, sd: Any = None, *, draws: Any = None, level: float = 0.95
    ) -> "xr.Dataset":
        """New predictions: `mean`, `total_sd`, and Student's interval, `lower` and `upper`."""
        reach = self.factor * special.stdtrit(self.items, (1 + check_level(level)) / 2)
        return _rescaled(_given(mean, sd, draws), level, 0, self.factor, (-reach, reach))


@dataclass(frozen=True, eq=False)
class IsotonicQuantiles:
    """What `isotonic_quantiles` returns: the sorted `errors`, in predicted sds."""

    errors: Floats = field(repr=False)

    def apply(
        self, mean: Any = None, sd: Any = None, *, draws: Any = None, level: float = 0.95
    ) -> "xr.Dataset":
        """New predictions: `mean`, `total_sd`, `lower`, `upper` and evenly spaced `quantiles`."""
        z, level = self.errors, check_level(level)
        _require_items(len(z), (1 + level) / 2, level)
        lower, upper = _quantiles(z, np.array([1 - level, 1 + level]) / 2)
        return _rescaled(_given(mean, sd, draws), level, z.mean(), z.std(), (lower, upper), z)


@dataclass(frozen=True, eq=False)
class Conformal:
    """What `conformal` returns: the errors' sorted `sizes`, in predicted sds if `scaled`."""

    sizes: Floats = field(repr=False)
    scaled: bool

    def apply(
        self, mean: Any = None, sd: Any = None, *, draws: Any = None, level: float = 0.95
    ) -> "xr.Dataset":
        """New predictions: `mean`, `total_sd`, `lower`, `upper` and evenly spaced `quantiles`."""
        given, level = _given(mean, sd, draws), check_level(level)
        if _has_sds(given) != self.scaled:
            raise InputError(f"The fit had {'' if self.scaled else 'no '}sds, and so must these.")
        reach = self.sizes[_require_items(len(self.sizes), level, level) - 1]
        spread, z = np.sqrt(np.mean(self.sizes**2)), np.append(-self.sizes[::-1], self.sizes)
        return _rescaled(_with_sds(given), level, 0, spread, (-reach, reach), z)


def sd_scale(y: Any, mean: Any = None, sd: Any = None, *, draws: Any = None) -> SdScaling:
    """Find the one factor for the sds that gives the least normal NLL (Levi et al. 2020).

    It corrects their size and keeps their order, so sds that say nothing still show in ENCE.

    Parameters
    ----------
    y, mean, sd, draws
        As for `howsure.regression_calibration`.

    Returns
    -------
    SdScaling
        With `factor`, and `apply(mean, sd, level=)`, which returns an `xarray.Dataset`.

    Examples
    --------
    >>> from howsure import recalibrate
    >>> scaling = recalibrate.sd_scale([2, -2, 6, -6], mean=[0] * 4, sd=[1, 1, 3, 3])
    >>> scaling.factor, scaling.apply([10.0], [0.5])["total_sd"].values
    (2.0, array([1.]))
    """
    errors = _errors(y, _given(mean, sd, draws))
    return SdScaling(float(np.sqrt(np.mean(errors**2))), len(errors))


def isotonic_quantiles(
    y: Any, mean: Any = None, sd: Any = None, *, draws: Any = None
) -> IsotonicQuantiles:
    """Map each predicted quantile to the share of outcomes below it (Kuleshov et al. 2018).

    The isotonic regression of those shares is the errors' own distribution function, so this also
    corrects bias, skew and heavy tails. It is fitted on the scale of sds, where the tails of a
    very overconfident model do not round to 0 and 1.

    Parameters
    ----------
    y, mean, sd, draws
        As for `howsure.regression_calibration`.

    Returns
    -------
    IsotonicQuantiles
        With `apply(mean, sd, level=)`, which returns an `xarray.Dataset`.

    Examples
    --------
    >>> from howsure import recalibrate
    >>> fitted = recalibrate.isotonic_quantiles(range(1, 100), mean=[0] * 99, sd=1)
    >>> new = fitted.apply([0.0], [1.0], level=0.9)
    >>> round(new["lower"].item(), 6), round(new["upper"].item(), 6)
    (5.0, 95.0)
    """
    return IsotonicQuantiles(np.sort(_errors(y, _given(mean, sd, draws))))


def conformal(y: Any, mean: Any = None, sd: Any = None, *, draws: Any = None) -> Conformal:
    """Split conformal prediction: intervals that cover at least their level, whatever the model.

    With n items, the half-width is the ⌈(n + 1) level⌉-th smallest absolute error, in units of the
    predicted sd if there is one. The guarantee is on average over items that are exchangeable with
    these, and not for each kind of item.

    Parameters
    ----------
    y, mean, sd, draws
        As for `howsure.regression_calibration`. Without `sd`, all intervals have one width.

    Returns
    -------
    Conformal
        With `apply(mean, sd, level=)`, which returns an `xarray.Dataset`.

    Examples
    --------
    >>> from howsure import recalibrate
    >>> new = recalibrate.conformal(range(1, 20), mean=[0] * 19).apply([100.0], level=0.9)
    >>> new["lower"].item(), new["upper"].item()
    (82.0, 118.0)
    """
    given = _given(mean, sd, draws)
    return Conformal(np.sort(np.abs(_errors(y, _with_sds(given)))), _has_sds(given))


def _given(mean: Any, sd: Any, draws: Any) -> dict[str, Any]:
    named = {"mean": mean, "sd": sd, "draws": draws}
    return {name: value for name, value in named.items() if value is not None}


def _has_sds(given: dict[str, Any]) -> bool:
    return set(given) != {"mean"} or hasattr(given["mean"], "data_vars")


def _with_sds(given: dict[str, Any]) -> dict[str, Any]:
    return given if _has_sds(given) else {**given, "sd": 1.0}


def _errors(y: Any, given: dict[str, Any]) -> Floats:
    outcomes, forecast = read_outcomes({"y": y, **given}, None, [])
    if not (errors := (outcomes - forecast.mean) / forecast.sd).any():
        raise InputError("Every prediction is exact. Use items that the model was not trained on.")
    return errors


def _require_items(n: int, share: float, level: float) -> int:
    """The rank, among n errors, that a new one stays under with probability `share`."""
    if (rank := max(math.ceil((n + 1) * share - 1e-9), 1)) > n:
        needed = math.ceil(share / (1 - share) - 1e-9)
        raise InputError(f"level={level:g} needs a fit on at least {needed:,} items, not {n:,}.")
    return rank


def _quantiles(ordered: Floats, shares: Floats) -> Floats:
    """Of sorted values, such that a new one falls below the k-th of n with chance k / (n + 1)."""
    return np.interp(shares * (len(ordered) + 1), np.arange(1.0, len(ordered) + 1), ordered)


def _rescaled(
    given: dict[str, Any],
    level: float,
    centre: float,
    spread: float,
    ends: tuple[float, float],
    errors: Floats | None = None,
) -> "xr.Dataset":
    """Put a distribution of sorted errors, in sds, around each prediction. Labels are kept."""
    import xarray as xr

    from howsure.recalibrate.lazy import lazy_quantiles

    predictions = Predictions.read(given, [])
    forecast, shape = predictions.forecast(), predictions.shape
    like = given.get("mean")
    like = like["mean"] if isinstance(like, xr.Dataset) else like
    if isinstance(like, xr.DataArray):
        dims, coords = like.dims, dict(like.coords)
    else:
        dims, coords = tuple(item_dims(len(shape))), {}
    mean, sd = forecast.mean.reshape(shape), forecast.sd.reshape(shape)
    values = {"mean": mean + centre * sd, "total_sd": spread * sd}
    values |= {"lower": mean + ends[0] * sd, "upper": mean + ends[1] * sd}
    variables: dict[str, Any] = {name: (dims, array) for name, array in values.items()}
    if errors is not None:
        count = int(np.clip(len(errors), FEWEST_DRAWS, _MOST_QUANTILES))
        coords["probability"] = shares = np.arange(1, count + 1) / (count + 1)
        quantiles = lazy_quantiles(_quantiles(errors, shares), mean, sd)
        variables["quantiles"] = ("probability", *dims), quantiles
    return xr.Dataset(variables, coords, {"level": level})
