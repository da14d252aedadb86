"""Recalibrating a classifier's probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.core.blocks import blocks
from howsure.core.errors import InputError
from howsure.core.types import Floats
from howsure.data.classified import Classified, Outputs, read_classified
from howsure.data.predictions import check_row_sums, refuse
from howsure.predictive.ensemble import BLOCK

# A best temperature past this means that the predictions say nothing.
_HOTTEST = 1e6


@dataclass(frozen=True)
class TemperatureScaling:
    """What `temperature` returns. A `temperature` above 1 softens an overconfident model."""

    temperature: float
    classes: int

    def apply(self, probabilities: Any = None, *, logits: Any = None) -> Floats:
        """New predictions' recalibrated probabilities, in the shape that they came in."""
        outputs = _new_outputs(probabilities, logits, self.classes)
        scaled = outputs.logits()
        np.exp(np.divide(scaled, self.temperature, out=scaled), out=scaled)
        scaled /= scaled.sum(axis=-1, keepdims=True)
        return scaled[:, 1] if outputs.values.ndim == 1 else scaled


@dataclass(frozen=True, eq=False, repr=False)
class IsotonicScaling:
    """What `isotonic` returns: rising `curves`, each as its knots' (old, new) probabilities."""

    curves: tuple[tuple[Floats, Floats], ...]

    def apply(self, probabilities: Any = None, *, logits: Any = None) -> Floats:
        """New predictions' recalibrated probabilities, in the shape that they came in."""
        p = _new_outputs(probabilities, logits, max(len(self.curves), 2)).probabilities()
        if p.ndim == 1:
            return np.interp(p, *self.curves[0])
        if len(self.curves) == 1:
            positive = np.interp(p[..., 1], *self.curves[0])
            return np.stack([1 - positive, positive], axis=-1)
        new = np.stack([np.interp(p[..., k], *curve) for k, curve in enumerate(self.curves)], -1)
        return new / new.sum(axis=-1, keepdims=True)

    def __repr__(self) -> str:
        return f"IsotonicScaling(classes={max(len(self.curves), 2)})"


def temperature(
    labels: Any, probabilities: Any = None, *, logits: Any = None, classes: Any = None
) -> TemperatureScaling:
    """Find the one number that, dividing the logits, gives the least log loss (Guo et al. 2017).

    It keeps every prediction's class, and needs only a few hundred items.

    Parameters
    ----------
    labels, probabilities, logits, classes
        As for `howsure.calibration`. Logits are better where probabilities have rounded to 0.

    Returns
    -------
    TemperatureScaling
        With `temperature`, and `apply(probabilities)` or `apply(logits=)`.

    Examples
    --------
    >>> from howsure import recalibrate
    >>> scaling = recalibrate.temperature([1, 1, 1, 0], [0.9] * 4)
    >>> round(scaling.temperature, 3), scaling.apply([0.9, 0.1]).round(3)
    (2.0, array([0.75, 0.25]))
    """
    items = _items(labels, probabilities, logits, classes)
    logs = items.outputs.logits()
    true = logs[np.arange(len(logs)), items.truth].mean()
    if true == 0:
        raise InputError(
            "Every prediction is right, so the best temperature would be 0. Fit it on items that "
            "the model was not trained on, enough to include mistakes."
        )
    if (best := _best_temperature(logs, true) if logs.mean() < true else np.inf) > _HOTTEST:
        raise InputError(
            "The predictions are no better than chance, so no temperature fits. Check that the "
            "labels match the order of the classes."
        )
    return TemperatureScaling(best, logs.shape[1])


def _best_temperature(logs: Floats, true: float) -> float:
    """Newton's method in 1 / temperature, in which the log loss is convex, held in a bracket."""
    parts = [logs[part] for part in blocks(len(logs), logs.shape[1], BLOCK)]
    low, high, x, ones = 0.0, np.inf, 0.5, np.ones(logs.shape[1])
    while True:
        slope, curvature = -true * len(logs), 1e-300
        for block in parts:
            weights = np.exp(np.maximum(block * x, -700))
            total, weighted = weights @ ones, weights * block
            mean, square = weighted @ ones / total, np.einsum("ij,ij->i", weighted, block) / total
            slope, curvature = slope + mean.sum(), curvature + max((square - mean**2).sum(), 0)
        low, high = (x, high) if slope < 0 else (low, x)
        newton = x - float(slope) / float(curvature)
        if abs(newton - x) < 1e-6 * x or high - low < 1e-9 * x or high * _HOTTEST < 1:
            return 1 / min(max(newton, low, x / 2), high)
        x = newton if low < newton < min(high, 10 * x) else min((low + high) / 2, 10 * x)


def isotonic(
    labels: Any, probabilities: Any = None, *, logits: Any = None, classes: Any = None
) -> IsotonicScaling:
    """Find the rising curve from probability to observed frequency that fits best.

    It corrects any monotone distortion, but needs a thousand items or more. With over two classes,
    each gets a curve and the results are scaled to sum to 1, which can change a prediction's
    class. No curve reaches 0 or 1, as finite data cannot show certainty.

    Parameters
    ----------
    labels, probabilities, logits, classes
        As for `howsure.calibration`. To recalibrate a confidence, give whether each prediction was
        right as `labels`, and the confidence as `probabilities`.

    Returns
    -------
    IsotonicScaling
        With `apply(probabilities)` or `apply(logits=)`.

    Examples
    --------
    >>> from howsure import recalibrate
    >>> scaling = recalibrate.isotonic([0, 1, 0, 1, 1, 0], [0.6] * 3 + [0.9] * 3)
    >>> scaling.apply([0.6, 0.75, 0.9]).round(3)
    array([0.333, 0.5  , 0.667])
    """
    items = _items(labels, probabilities, logits, classes)
    p, count = items.outputs.probabilities(), len(items.classes)
    columns = {1: p} if p.ndim == 1 else {k: p[:, k] for k in (range(count) if count > 2 else [1])}
    least = 1 / (count * (len(p) + 1))
    return IsotonicScaling(tuple(_curve(x, items.truth == k, least) for k, x in columns.items()))


def _curve(p: Floats, hit: np.ndarray, least: float) -> tuple[Floats, Floats]:
    """The ends of the isotonic regression's level stretches."""
    from scipy.optimize import isotonic_regression

    # Sorting all items and the hits apart is several times as fast as ordering one by the other.
    points, counts = np.unique(p, return_counts=True)
    hits = np.diff(np.searchsorted(np.sort(p[hit]), points, side="right"), prepend=0)
    found = isotonic_regression(hits / counts, weights=counts)
    ends = np.union1d(found.blocks[:-1], found.blocks[1:] - 1)
    return points[ends], np.clip(found.x[ends], least, 1 - least)


def _items(labels: Any, probabilities: Any, logits: Any, classes: Any) -> Classified:
    outputs = _outputs(probabilities, logits)
    return read_classified({"labels": labels, **outputs}, classes, None, [])


def _outputs(probabilities: Any, logits: Any) -> dict[str, Any]:
    if (probabilities is None) == (logits is None):
        raise InputError("Give either probabilities or logits=.")
    return {"probabilities": probabilities} if logits is None else {"logits": logits}


def _new_outputs(probabilities: Any, logits: Any, classes: int) -> Outputs:
    outputs = Outputs.read(_outputs(probabilities, logits))
    values = outputs.values
    refuse(outputs.name, values, np.isnan(values), "Correct or remove it.")
    if (count := 2 if values.ndim == 1 else values.shape[-1]) != classes:
        raise InputError(
            f"{outputs.name} has shape {values.shape}, which is {count:,} classes, but the fit had "
            f"{classes:,}. Give a row for each item."
        )
    if values.ndim > 1 and logits is None:
        check_row_sums("probabilities", values, "For raw outputs use logits=.")
    return outputs
