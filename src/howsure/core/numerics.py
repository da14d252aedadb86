"""Small operations on covariances and log-densities."""

import numpy as np

from howsure.core.types import Floats


def difference_variances(covariance: Floats) -> Floats:
    """The variance of every difference of two variables, along the last two axes."""
    own = covariance.diagonal(0, -2, -1)
    return own[..., None] + own[..., None, :] - 2 * covariance


def symmetric_root(covariance: Floats) -> Floats:
    """A square root of the nearest valid covariance. Unlike Cholesky's, it may be singular."""
    values, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(np.maximum(values, 0)) @ axes.T


def log_mean(logs: Floats) -> Floats:
    """log(mean(exp(logs))) along the last axis, several times faster than SciPy's function."""
    top = logs.max(axis=-1)
    return top + np.log(np.exp(np.maximum(logs - top[..., None], -700)).mean(axis=-1))
