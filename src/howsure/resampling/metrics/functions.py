"""Any Python function as a metric."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from howsure.core.checks import check_bounds
from howsure.core.errors import InputError
from howsure.core.groups import rows_by_level
from howsure.core.scale import resolve_bounds
from howsure.core.types import UNBOUNDED, Bounds, Floats, Integers
from howsure.data.metric_arrays import Inputs
from howsure.resampling.function import Function
from howsure.resampling.metrics.values import CORRELATION
from howsure.resampling.resampled import Resampled
from howsure.resampling.resampler import Resampler
from howsure.resampling.scheme import kinds_of

# Library functions that are a named metric, which is faster and knows more about its own range.
_KNOWN = {
    "numpy": {"mean": "mean", "average": "mean", "median": "median", "max": "max", "min": "min"}
    | {"amax": "max", "amin": "min", "nanmax": "max", "nanmin": "min"},
    "statistics": {"mean": "mean", "fmean": "mean", "median": "median", "stdev": "std"},
    "builtins": {"max": "max", "min": "min"},
    "scipy": {"pearsonr": "pearson", "spearmanr": "spearman"},
    "sklearn": {
        "accuracy_score": "accuracy",
        "balanced_accuracy_score": "balanced_accuracy",
        "precision_score": "precision",
        "recall_score": "recall",
        "f1_score": "f1",
        "matthews_corrcoef": "mcc",
        "roc_auc_score": "auc",
        "average_precision_score": "average_precision",
        "mean_absolute_error": "mae",
        "root_mean_squared_error": "rmse",
        "r2_score": "r2",
    },
}
# A function that gives the data's extreme for more resamples than this rests on that one value.
_MOST_AT_EXTREME = 0.15
# The mass of an item that one system has once more than the others. As with `OWN_SHARE`, it is
# about the least with which one differing item does not make two systems certain to differ.
REPEAT_WEIGHT = 0.25


def name_of(function: Callable[..., Any]) -> str:
    """The quantity's name: the function's, where that can name a variable in a saved file."""
    name = str(getattr(getattr(function, "func", function), "__name__", ""))
    taken = ("rank", "system", "chain", "draw")
    return name if name.isidentifier() and name not in taken else "metric"


def takes(function: Callable[..., Any], parameter: str) -> bool:
    """Whether a function has a parameter of this name. Some built-in ones do not say."""
    try:
        return parameter in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False


def named_twin(function: Callable[..., Any]) -> tuple[str | None, dict[str, Any]]:
    """The named metric that a library's function computes, if any, and its options."""
    options = {}
    if isinstance(function, partial) and not function.args:
        options = dict(function.keywords)
        function = function.func
    library = str(getattr(function, "__module__", "")).partition(".")[0]
    name = getattr(function, "__name__", "")
    if library == "numpy" and name in ("percentile", "quantile") and list(options) == ["q"]:
        if isinstance(q := options["q"], int | float):
            return f"p{q * (100 if name == 'quantile' else 1):.12g}", {}
        return None, {}
    if options.get("zero_division") in (0, "warn"):
        del options["zero_division"]
    twin = _KNOWN.get(library, {}).get(name)
    return twin if set(options) <= {"average", "pos_label"} else None, options


def of_function(
    inputs: Inputs, function: Callable[..., Any], serial: bool, bounds: Any = None
) -> Function:
    """The statistic of a function about which nothing is known."""
    if "sample_weight" in getattr(function, "keywords", {}):
        raise InputError(
            "Fixed sample weights would not follow the resampled items. Pass them as an array "
            "before the last, to a function such as lambda y, w, p: f(y, p, sample_weight=w)."
        )
    classes = _classes(inputs)
    return Function(
        truth_keys=[_key(array) for array in inputs.shared],
        system_keys=[[_key(array)] for array in inputs.outputs],
        bounds=UNBOUNDED if bounds is None else check_bounds(bounds),
        prior=(1, 1) if classes else (REPEAT_WEIGHT,),
        pseudo_items="one item's truth with another's output" if classes else "a repeated item",
        own_prior=True,
        counted=bool(classes),
        smooth=False,
        function=function,
        shared=inputs.shared,
        outputs=inputs.outputs,
        weighted=takes(function, "sample_weight"),
        classes=classes,
        serial=serial,
    )


def settled(resampled: Resampled, name: str, estimates: Floats) -> Resampled:
    """Fill in the range and floor that a function's resamples imply, and refuse an extreme."""
    statistic, source = resampled.statistic, resampled.source
    if not (isinstance(statistic, Function) and isinstance(source, Resampler)):
        return resampled
    given_order = np.argsort(source.order)
    values = resampled.replicates[:, given_order]
    if not statistic.shared:
        for output, column in zip(statistic.outputs, values.T, strict=True):
            _refuse_extreme(
                name, np.asarray(output, object if isinstance(output, list) else None), column
            )
    seen = np.append(values[np.isfinite(values)], estimates)
    bounds: Bounds = resolve_bounds(
        seen, name, None if statistic.bounds == UNBOUNDED else statistic.bounds
    )
    if bounds == UNBOUNDED and statistic.shared and np.abs(seen).max() <= 1:
        bounds = CORRELATION
    # A constant function has no scale but its value, so it gets one item's share of that.
    constant = resampled.constant[given_order] & (not statistic.classes)
    floor = constant * np.where(estimates, np.abs(estimates), 1) / statistic.count
    prepared: Any = source.statistic
    source = replace(source, statistic=replace(prepared, floor=floor))
    return replace(resampled, statistic=replace(statistic, bounds=bounds), source=source)


def _refuse_extreme(name: str, data: np.ndarray, values: Floats) -> None:
    if data.ndim != 1 or data.dtype.kind not in "iuf" or len(data) < 5:
        return
    for side, extreme in (("largest", data.max()), ("smallest", data.min())):
        at_extreme = np.mean(values == extreme)
        # A median rightly sits on a value that most items share.
        if at_extreme > _MOST_AT_EXTREME and np.mean(data == extreme) <= max(0.05, 1 / len(data)):
            raise InputError(
                f"The function gives the {side} value of the data in {at_extreme:.0%} of "
                f"resamples. No resample can go past that value, so {name} has no honest "
                "interval. Use a less extreme statistic, or more data."
            )


def _key(array: Any) -> np.ndarray:
    """A column that sorts the items by what they hold."""
    values = None if isinstance(array, list) else np.asarray(array)
    if values is None or values.dtype.kind not in "biuf":
        texts = list(map(repr, array if values is None else values.tolist()))
        return np.unique(np.array(texts, object), return_inverse=True)[1]
    return values if values.ndim == 1 else kinds_of(values.reshape(len(values), -1).T)


def _classes(inputs: Inputs) -> list[Integers]:
    """The items of each true class, if the data is a classifier's."""
    if not inputs.shared:
        return []
    first, output = inputs.shared[0], inputs.outputs[0]
    _, codes, sizes = np.unique(_key(first), return_inverse=True, return_counts=True)
    if isinstance(first, list) or (truth := np.asarray(first)).dtype.kind not in "biuf":
        labelled = len(sizes) <= len(codes) / 2
    elif (truth != truth.round() if truth.dtype.kind == "f" else np.False_).any():
        labelled = False
    else:
        # Whole numbers may be a regression's targets, which its predictions seldom hit.
        labelled = len(sizes) == 2 or isinstance(output, list) or np.shape(output) != truth.shape
        labelled = labelled or any(np.mean(np.asarray(y) == truth) > 0.5 for y in inputs.outputs)
    return rows_by_level(codes) if labelled else []
