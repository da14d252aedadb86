"""The logistic function and its relatives, in forms that NumPy runs fast on large arrays."""

from typing import Any

import numpy as np
from scipy import special

from howsure.core.types import Floats

# The logistic distribution as a mixture of eight normals: each one's weight and 1 / sd. The error
# is under 1e-8 (Monahan and Stefanski 1992).
_NORMAL_MIXTURE = (
    (0.003246343272134, 1.365340806296348),
    (0.051517477033972, 1.059523971016916),
    (0.195077912673858, 0.830791313765644),
    (0.315569823632818, 0.650732166639391),
    (0.274149576158423, 0.508135425366489),
    (0.131076880695470, 0.396313345166341),
    (0.027912418727972, 0.308904252267995),
    (0.001449567805354, 0.238212616409306),
)


def expit(x: Floats) -> Floats:
    """1 / (1 + exp(-x))."""
    values = np.maximum(x, -80 if x.dtype == np.float32 else -700)
    np.exp(np.negative(values, out=values), out=values)
    values += 1
    return np.reciprocal(values, out=values)


def softplus(x: Floats) -> Floats:
    """log(1 + exp(x))."""
    values = np.abs(x)
    np.exp(np.negative(values, out=values), out=values)
    # NumPy's log is several times as fast as its log1p, and its error here is 1e-16.
    values += 1
    np.log(values, out=values)
    values += np.maximum(x, 0)
    return values


def total_softplus(x: Floats) -> Floats:
    """The sum of `softplus` along each row, with one log for many terms.

    A term is max(x, 0) + log(1 + exp(-|x|)), and 1,000 factors of at most 2 cannot overflow.
    """
    values = np.abs(x)
    positive = (values.sum(axis=1) + x.sum(axis=1)) / 2
    np.exp(np.negative(values, out=values), out=values)
    values += 1
    products = np.multiply.reduceat(values, np.arange(0, x.shape[1], 1000), axis=1)
    return positive + np.log(products).sum(axis=1)


def logistic_normal_mean(mean: Floats, variance: Any) -> Floats:
    """The expectation of expit(x), for a normal x."""
    if not np.any(variance):
        return expit(mean)
    total = np.zeros(np.broadcast(mean, variance).shape)
    for weight, slope in _NORMAL_MIXTURE:
        total += weight * special.ndtr(mean * (slope / np.sqrt(1 + variance * slope**2)))
    return total.clip(max=1)
