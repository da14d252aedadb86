"""A regression's predictions and outcomes, in every form in which they come."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.core.checks import LARGEST_SCORE
from howsure.core.errors import InputError
from howsure.core.notes import Caution
from howsure.core.types import Floats
from howsure.data.alignment import aligned, index_of, on_index
from howsure.data.forecasts import Forecast, Mixture, SampledForecasts
from howsure.data.predictions import as_finite, complete_rows, flattened_note, refuse

FORMS = "Give mean= with sd=, or draws=, or what ensemble or a regression's predict returns."
# Each half of the draws must give a variance.
FEWEST_DRAWS = 4
# Past this many sds, an error's fourth power overflows.
_MOST_SDS = 1e50


@dataclass(frozen=True, eq=False)
class Predictions:
    """Arrays by name, each with a row for each item, and the shape that the items came in."""

    arrays: Mapping[str, Floats]
    shape: tuple[int, ...]

    @classmethod
    def read(
        cls, given: Mapping[str, Any], notes: list[str], like: tuple[int, ...] | None = None
    ) -> "Predictions":
        """From "mean" and "sd", or "draws". `like` is the outcomes' shape, which orients draws."""
        if len(given) == 1 and hasattr(only := next(iter(given.values())), "data_vars"):
            return cls._of_dataset(only, notes)
        if set(given) == {"draws"}:
            draws = _oriented(given["draws"], like, notes)
            return cls({"draws": _rows(draws)}, draws.shape[1:])
        if set(given) != {"mean", "sd"}:
            raise InputError(FORMS)
        mean, sd = (as_finite(name, given[name], empty=True) for name in ("mean", "sd"))
        mean = np.atleast_1d(mean)
        if sd.size == 1:
            sd = np.full(mean.shape, sd.item())
        _check_shapes("sd", sd.shape, "mean", mean.shape)
        return cls({"mean": mean.reshape(-1, 1), "sd": sd.reshape(-1, 1)}, mean.shape)

    @classmethod
    def _of_dataset(cls, dataset: Any, notes: list[str]) -> "Predictions":
        if "total_entropy" in dataset or not {"mean", "total_sd"} <= set(dataset.data_vars):
            raise InputError(
                "The Dataset must have the mean and total_sd of a regression. For a classifier's "
                "probabilities use calibration."
            )
        dims = dataset["mean"].dims

        def rows(name: str) -> Floats:
            values = as_finite(name, dataset[name].transpose(..., *dims), empty=True)
            return _rows(values.reshape(-1, *dataset["mean"].shape))

        if "member_sd" in dataset and (sds := rows("member_sd")).min() > 0:
            return cls({"mean": rows("member_mean"), "sd": sds}, dataset["mean"].shape)
        arrays = {"mean": rows("mean"), "sd": rows("total_sd")}
        if "quantiles" in dataset:
            return cls({**arrays, "draws": rows("quantiles")}, dataset["mean"].shape)
        notes.append("The predictions are taken as normal, with their mean and total_sd.")
        if dataset.attrs.get("uncertainty") == "epistemic only":
            notes.append(
                Caution("The sds are epistemic only: they leave out the noise in the data.")
            )
        return cls(arrays, dataset["mean"].shape)

    def forecast(self) -> Forecast:
        """The predictive distributions."""
        arrays = self.arrays
        for name, array in arrays.items():
            refuse(name, lowest := array.min(axis=1), np.isnan(lowest), "Correct or remove it.")
        if "sd" in arrays:
            least = arrays["sd"].min(axis=1)
            refuse("sd", least, least < 1 / LARGEST_SCORE, "An sd must be above 0.")
        if "draws" not in arrays:
            return Mixture(arrays["mean"], arrays["sd"])
        if "sd" in arrays:
            return SampledForecasts(arrays["draws"], (arrays["mean"][:, 0], arrays["sd"][:, 0]))
        spread = np.ptp(arrays["draws"], axis=1)
        problem = "An item's draws must differ, or they have no density to score."
        refuse("The range of the draws", spread, spread < 1 / LARGEST_SCORE, problem)
        return SampledForecasts(arrays["draws"])


def read_outcomes(
    given: Mapping[str, Any], missing: str | None, notes: list[str], rows: Any = None
) -> tuple[Floats, Forecast]:
    """Match the outcomes to the predictions. `given` holds the arguments that are not None."""
    if "y" not in given:
        raise InputError("Give y, the true outcomes.")
    given = _aligned(given, notes)
    y = np.atleast_1d(as_finite("y", given["y"], empty=True))
    found = Predictions.read({n: v for n, v in given.items() if n != "y"}, notes, y.shape)
    _check_shapes("y", y.shape, "the prediction", found.shape)
    if y.squeeze().ndim > 1:
        notes.append(flattened_note(y.shape))
    _, (y, *kept) = complete_rows({"y": y.ravel(), **found.arrays}, missing, notes, rows)
    forecast = Predictions(dict(zip(found.arrays, kept, strict=True)), y.shape).forecast()
    if isinstance(forecast, Mixture):
        far = (np.abs(forecast.means - y[:, None]) > _MOST_SDS * forecast.sds).any(axis=1)
    else:
        far = np.abs(forecast.mean - y) > _MOST_SDS * forecast.sd
    refuse("y", y, far, f"It is over {_MOST_SDS:g} sds from its prediction. Check the units.")
    return y, forecast


def _aligned(given: Mapping[str, Any], notes: list[str]) -> dict[str, Any]:
    """A frame of draws has the items' index down its side, or else along its top."""
    draws: Any = given.get("draws")
    index = index_of(given["y"])
    if hasattr(draws, "iloc") and index is not None and not draws.index.isin(index).all():
        across = draws.columns.isin(index).all() and len(draws.columns) == len(index)
        return {**given, "draws": on_index("draws", draws.T, index, "y") if across else draws}
    if hasattr(draws, "iloc") and len(draws) != len(given["y"]):
        return dict(given)
    found, said = aligned(given)
    notes += said
    return found


def _rows(values: Floats) -> Floats:
    """(member or draw, item, ...) as (item, member or draw)."""
    return values.reshape(len(values), -1).T


def _sizes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _check_shapes(name: str, shape: tuple[int, ...], other: str, wanted: tuple[int, ...]) -> None:
    if _sizes(shape) != _sizes(wanted):
        raise InputError(
            f"{name} has shape {shape} and {other} has {wanted}. Give one of each for every item; "
            "several members' predictions go through ensemble first."
        )


def _oriented(source: Any, like: tuple[int, ...] | None, notes: list[str]) -> Floats:
    """Draws as (draw, item, ...), from that or (chain, draw, item, ...) or (item, draw)."""
    named = {"chain", "draw", "sample", "member"}.intersection(getattr(source, "dims", ()))
    if named:
        source = source.transpose(*sorted(named), ...)
    draws = as_finite("draws", source, empty=True)
    if draws.ndim < 2:
        raise InputError(f"draws has shape {draws.shape}, but must be (draw, item).")
    if named:
        draws = draws.reshape(-1, *draws.shape[len(named) :])
    elif like is None:
        draws = draws.T if hasattr(source, "columns") else draws
    elif (sizes := _sizes(like)) == _sizes(draws.shape)[-len(sizes) :]:
        square = draws.shape == sizes * 2
        if square and hasattr(source, "columns"):
            draws = draws.T
        elif square:
            notes.append("draws is square. Its rows are taken as draws and its columns as items.")
        draws = draws.reshape(-1, *like)
    elif sizes == _sizes(draws.shape[:-1]):
        draws = np.moveaxis(draws, -1, 0)
    if len(draws) < FEWEST_DRAWS:
        raise InputError(
            f"draws has {len(draws)} for each item, and at least {FEWEST_DRAWS} are needed."
        )
    return draws
