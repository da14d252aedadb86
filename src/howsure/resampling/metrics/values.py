"""Metrics of numbers: summaries of values, and of a regression's errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.core.errors import InputError
from howsure.core.scale import is_binary, resolve_bounds, resolve_resolution, share_on_bounds
from howsure.core.types import POSITIVE, UNIT, Bounds, Floats
from howsure.data.metric_arrays import Inputs
from howsure.resampling.quantile import OrderedSample, Quantile, tail_scales
from howsure.resampling.ranked import RankCorrelation
from howsure.resampling.statistic import Statistic, Summed

# The prior mass, in items, at each bound of a score.
END_WEIGHT = 0.25
# The prior mass of each pseudo-item past the data. Each is about the least with which the HPD
# interval meets the coverage rule in tests/studies/metric.py.
PRIORS = {
    "moments": (1 / 2, 1 / 2),
    "r2": (1 / 16, 1 / 16, 1 / 8),
    "pearson": (1 / 4,) * 4,
    "spearman": (1 / 32,) * 4,
}
CORRELATION: Bounds = (-1.0, 1.0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Proportion(Summed):
    """A rising function of the share of hits among hits and errors, with each system's totals."""

    hits: Floats
    errors: Floats


def mean(inputs: Inputs, bounds: Any = None, resolution: float | None = None) -> Statistic:
    """The mean. Of zeros and ones, it is an accuracy."""
    values = np.array(inputs.outputs)
    limits = resolve_bounds(values, inputs.name, bounds)
    step = resolve_resolution(values, resolution)
    if is_binary(values) and limits == UNIT:
        return share(values)
    centres = np.median(values, axis=1)
    found = _moments(values, centres, limits, step, [1], lambda average: centres + average)
    return replace(found, bounds=limits, scores=values, resolution=step)


def std(inputs: Inputs, resolution: float | None = None) -> Statistic:
    """The sample standard deviation, with n - 1 as the divisor."""
    values = np.array(inputs.outputs)
    factor = values.shape[1] / (values.shape[1] - 1)
    return _moments(
        values,
        np.median(values, axis=1),
        (-np.inf, np.inf),
        resolve_resolution(values, resolution),
        [1, 2],
        lambda first, second: np.sqrt(factor * np.maximum(second - first**2, 0)),
    )


def percentile(
    inputs: Inputs, fraction: float, bounds: Any = None, resolution: float | None = None
) -> Statistic:
    """A percentile, interpolated as NumPy does by default."""
    values = np.array(inputs.outputs)
    limits = resolve_bounds(values, inputs.name, bounds)
    if bounds is None and values.min() == 0:
        # Values that stop at exactly zero are counts or durations.
        limits = 0.0, limits[1]
    step = resolve_resolution(values, resolution)
    samples = tuple(OrderedSample(np.sort(row), fraction, step) for row in values)
    return Quantile(
        system_keys=values[:, None],
        bounds=limits,
        pseudo_items="the gaps past the outermost values",
        counted=True,
        smooth=False,
        values=values,
        samples=samples,
    )


def error(inputs: Inputs, power: int, resolution: float | None = None) -> Statistic:
    """The mean absolute error for a `power` of 1, and the root mean squared error for 2."""
    (truth,), outputs = inputs.shared, np.array(inputs.outputs)
    step, errors = resolve_resolution(truth, resolution), np.abs(outputs - truth)
    centres = np.zeros(len(errors))
    found = _moments(errors, centres, POSITIVE, step, [power], lambda mean: mean ** (1 / power))
    found = replace(found, truth_keys=[truth], system_keys=outputs[:, None])
    return replace(found, scores=errors, resolution=step) if power == 1 else found


def r2(inputs: Inputs, resolution: float | None = None) -> Statistic:
    """The share of the truth's variance that the predictions explain."""
    _require_spread(inputs, "r2", outputs=False)
    (truth,), outputs = inputs.shared, np.array(inputs.outputs)
    y, errors = _standard(truth), (outputs - truth) / truth.std()

    def formula(sums: Floats) -> Floats:
        first, second, squared = _averages(sums)
        return 1 - squared / _variance(first, second)

    step = _standard_step(truth, resolution)
    far = np.zeros((len(errors), 3, 4))
    far[..., 0] = 1
    far[:, :2, 1] = _past_ends(y[None], step)
    far[:, :2, 2] = far[:, :2, 1] ** 2
    far[:, 2, 3] = _past_ends(np.abs(errors), step)[:, 1] ** 2
    return Summed(
        truth_keys=[truth],
        system_keys=outputs[:, None],
        bounds=(-np.inf, 1.0),
        prior=PRIORS["r2"],
        pseudo_items="exact predictions past both ends of the truth, and an error past the largest",
        pseudo_terms=far,
        terms=_terms(y, y**2, errors**2),
        formula=formula,
    )


def pearson(inputs: Inputs, resolution: float | None = None) -> Statistic:
    """The linear correlation, with a pseudo-item past each end of both diagonals."""
    _require_spread(inputs, "pearson")
    (truth,), outputs = inputs.shared, np.array(inputs.outputs)
    x, y = _standard(truth), _standard(outputs)

    def formula(sums: Floats) -> Floats:
        x, xx, y, yy, xy = _averages(sums)
        return np.clip((xy - x * y) / np.sqrt(_variance(x, xx) * _variance(y, yy)), -1, 1)

    step = _standard_step(truth, resolution)
    far_x = np.hstack([_past_ends((x + y) / 2, step), _past_ends((x - y) / 2, step)])
    far_y = far_x * [1, 1, -1, -1]
    far = np.ones_like(far_x), far_x, far_x**2, far_y, far_y**2, far_x * far_y
    return Summed(
        truth_keys=[truth],
        system_keys=outputs[:, None],
        bounds=CORRELATION,
        prior=PRIORS["pearson"],
        # Fisher's z has the variance of n - 3 items, and the weights give that of about n + 1.
        concentration=(len(x) - 3) / (len(x) + 1),
        pseudo_items="points past the ends of both diagonals",
        pseudo_terms=np.stack(far, axis=-1),
        terms=_terms(x, x**2, y, y**2, x * y),
        formula=formula,
    )


def spearman(inputs: Inputs) -> Statistic:
    """The correlation of the ranks, with ties at their mean rank."""
    _require_spread(inputs, "spearman")
    values = np.array([*inputs.shared, *inputs.outputs])
    return RankCorrelation(
        truth_keys=inputs.shared,
        system_keys=values[1:, None],
        bounds=CORRELATION,
        prior=PRIORS["spearman"],
        pseudo_items="points that rank first or last on both sides",
        values=values,
    )


def share(scores: Floats) -> Summed:
    """The mean of scores from 0 to 1, shaped (system, item), with a pseudo-item at each limit."""
    if is_binary(scores):
        return replace(proportion(scores, 1 - scores), scores=scores)
    return Summed(
        system_keys=scores[:, None],
        bounds=UNIT,
        prior=(END_WEIGHT, END_WEIGHT),
        pseudo_items="a score of 0 and a score of 1",
        terms=_terms(scores),
        formula=lambda sums: sums[..., 1] / sums[..., 0],
        pseudo_terms=np.tile([[1.0, 0], [1, 1]], (len(scores), 1, 1)),
        scores=scores,
        resolution=resolve_resolution(scores),
    )


def proportion(hits: Floats, errors: Floats, error_weight: float = 1) -> Proportion:
    """hits / (hits + `error_weight` × errors), from arrays of 0 and 1 shaped (system, item).

    It rises with the share of hits, which has what `accuracy` gives it: a uniform prior, and
    Wilson's interval.
    """

    def ratio(right: Floats, wrong: Floats) -> Floats:
        return right / np.maximum(right + error_weight * wrong, 1e-300)

    return Proportion(
        system_keys=(hits - errors)[:, None],
        bounds=UNIT,
        prior=(1, 1),
        pseudo_items="a hit and an error",
        own_prior=True,
        counted=True,
        hits=hits.sum(axis=1),
        errors=errors.sum(axis=1),
        terms=np.stack([hits.T, errors.T], axis=-1).reshape(hits.shape[1], -1),
        formula=lambda sums: ratio(sums[..., 0], sums[..., 1]),
        pseudo_terms=lambda weights: weights,
    )


def _moments(
    values: Floats,
    centres: Floats,
    limits: Bounds,
    step: float,
    powers: Sequence[int],
    formula: Callable[..., Floats],
) -> Summed:
    """A positive function of mean powers about `centres`, with a pseudo-item past each extreme."""
    centred = values - centres[:, None]
    beyond = np.clip(_past_ends(values, step), *limits)
    if np.isfinite(limits).all():
        # In so far as scores lie on the bounds, an unseen one may lie on either.
        beyond += share_on_bounds(values, limits)[:, None] * (limits - beyond)
    beyond -= centres[:, None]
    return Summed(
        system_keys=values[:, None],
        bounds=POSITIVE,
        prior=PRIORS["moments"],
        pseudo_items="a value past each extreme",
        terms=_terms(*(centred**power for power in powers)),
        formula=lambda sums: formula(*_averages(sums)),
        pseudo_terms=np.stack([beyond**power for power in (0, *powers)], axis=-1),
    )


def _past_ends(values: Floats, step: float) -> Floats:
    """For each system, a value below its lowest and one above its highest, by at least `step`."""
    ordered = np.sort(values)
    distances = np.maximum([tail_scales(row) for row in ordered], step)
    return ordered[:, [0, -1]] + distances * [-1, 1]


def _terms(*columns: Floats) -> Floats:
    """`Summed.terms` from arrays shaped (system, item) or (item,), after a count of the items."""
    stacked = np.stack(np.broadcast_arrays(1.0, *columns), axis=-1)
    return stacked.swapaxes(0, 1).reshape(stacked.shape[1], -1)


def _standard(values: Floats) -> Floats:
    return (values - values.mean(axis=-1, keepdims=True)) / values.std(axis=-1, keepdims=True)


def _averages(sums: Floats) -> Floats:
    return np.moveaxis(sums[..., 1:] / sums[..., :1], -1, 0)


def _variance(first: Floats, second: Floats) -> Floats:
    """NaN where all that was drawn is one value, and only rounding error is left."""
    variance = second - first**2
    return np.where(variance > 1e-12 * second, variance, np.nan)


def _standard_step(values: Floats, resolution: float | None) -> float:
    """The values' rounding step in sds. The least is one whose square floats can tell from zero."""
    return float(np.clip(resolve_resolution(values, resolution) / values.std(), 1e-4, 1))


def _require_spread(inputs: Inputs, metric: str, outputs: bool = True) -> None:
    if (count := len(inputs.shared[0])) < 4:
        raise InputError(
            f"An interval for {metric} needs at least 4 items; these data have {count}."
        )
    names = ["the truth", *map(inputs.called, range(len(inputs.outputs) * outputs))]
    for name, values in zip(names, [*inputs.shared, *inputs.outputs], strict=False):
        if np.ptp(values) <= 1e-14 * np.abs(values).max():
            raise InputError(f"{metric} is undefined, because {name} is always {values[0]:g}.")
