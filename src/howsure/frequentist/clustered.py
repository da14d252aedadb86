"""Intervals for a mean of scores that come in related groups."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from howsure.core.checks import check_lengths, check_level, complete
from howsure.core.errors import InputError
from howsure.core.groups import Clusters, Factor
from howsure.core.interval import Interval
from howsure.core.scale import is_binary, resolve_resolution
from howsure.core.types import Floats, Weight
from howsure.data.alignment import index_of, on_index
from howsure.frequentist.estimate import Estimate, rounding_error, student_inflation
from howsure.frequentist.proportions import wilson_for_size


def cluster_robust(
    values: ArrayLike, cluster: Iterable[Any], *, weight: Weight = "item", level: float = 0.95
) -> Interval:
    """The t interval for a mean of clustered values, valid with few or unequal clusters.

    The standard error is the leave-one-cluster-out jackknife. Its degrees of freedom follow
    Bell and McCaffrey (2002), and fall when a few clusters dominate. The p-value tests a mean of
    zero, for use on paired differences.

    Parameters
    ----------
    values : array-like
    cluster : array-like
        A label for each value. Clusters are assumed independent of each other.
    weight : {"item", "cluster"}, default "item"
        Whether values or clusters count equally.
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import cluster_robust
    >>> interval = cluster_robust([3.1, 3.3, 4.0, 4.4, 2.7, 2.9], list("aabbcc"))
    >>> round(interval.lower, 2), round(interval.upper, 2)
    (1.61, 5.19)
    """
    return _estimate(values, cluster, weight).interval(level, "cluster-robust", test=True)


def cluster_standard_error(
    values: ArrayLike, cluster: Iterable[Any], *, weight: Weight = "item"
) -> float:
    """The jackknife standard error of a mean of clustered values.

    Parameters
    ----------
    values, cluster, weight
        As in `cluster_robust`.

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np
    >>> from howsure.frequentist import cluster_standard_error
    >>> round(cluster_standard_error(np.repeat([1, 1, 0, 0], 5), np.repeat(list("abcd"), 5)), 4)
    0.2887
    """
    return _estimate(values, cluster, weight).se


def cluster_robust_proportion(
    outcomes: ArrayLike, cluster: Iterable[Any], *, weight: Weight = "item", level: float = 0.95
) -> Interval:
    """Wilson's interval for clustered outcomes, at their effective sample size.

    That size is p (1 - p) / se², with the standard error of `cluster_robust`, reduced for its
    degrees of freedom (Korn and Graubard 1998). Unlike `cluster_robust`, it holds near 0 and 1.

    Parameters
    ----------
    outcomes : array-like of 0 and 1
    cluster, weight, level
        As in `cluster_robust`.

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import cluster_robust_proportion
    >>> interval = cluster_robust_proportion([1, 1, 1, 0, 1, 1, 0, 0], list("aabbccdd"))
    >>> round(interval.lower, 2), round(interval.upper, 2)
    (0.12, 0.95)
    """
    values = complete("outcomes", outcomes)
    if not is_binary(values):
        raise InputError("outcomes must be 0 or 1. For graded scores use cluster_robust.")
    cluster = on_index("cluster", cluster, index_of(outcomes), "outcomes")
    return clustered_wilson(_clusters(values, cluster, weight), check_level(level))


def jackknife(clusters: Clusters, smallest_se: float = 0.0) -> Estimate:
    """The weighted mean of cluster means, with its jackknife error and degrees of freedom."""
    loadings = jackknife_loadings(clusters.means - clusters.mean, clusters.weights)
    se = max(float(np.linalg.norm(loadings)), smallest_se)
    return Estimate(clusters.mean, se, jackknife_df(clusters.weights))


def jackknife_loadings(deviations: Floats, weights: Floats) -> Floats:
    """Each cluster's part in the error of a weighted mean. Their squares sum to its variance.

    `deviations` are the clusters' means less the overall one, along the last axis. Leaving a
    cluster out moves the mean by its deviation times weight / (1 - weight).
    """
    return deviations * (np.sqrt(1 - 1 / len(weights)) * weights / (1 - weights))


def jackknife_df(weights: Floats) -> float:
    """The degrees of freedom for clusters with these positive weights, which sum to 1."""
    # Satterthwaite's, were the items independent: the residuals' covariance is diag(1 / w) - 1.
    leverage = (weights / (1 - weights)) ** 2
    diagonal = leverage * (1 / weights - 1)
    df = diagonal.sum() ** 2 / (diagonal @ diagonal + leverage.sum() ** 2 - leverage @ leverage)
    return max(float(df), 1)


def clustered_wilson(clusters: Clusters, level: float) -> Interval:
    """`cluster_robust_proportion`, for outcomes that are already summarised."""
    return wilson_for_size(clusters.mean, effective_size(clusters, level), level, "cluster-robust")


def effective_size(clusters: Clusters, level: float) -> float:
    """The number of independent outcomes that would give as wide an interval at this level."""
    estimate, share = jackknife(clusters), clusters.mean
    size = 1 / (clusters.weights**2 / clusters.independent_sizes()).sum()
    if estimate.se == 0:
        return size
    return min(size, share * (1 - share) / estimate.se**2 / student_inflation(estimate.df, level))


def _clusters(values: np.ndarray, cluster: Iterable[Any], weight: Weight) -> Clusters:
    factor = Factor.of("cluster", cluster)
    check_lengths(values=values, cluster=factor.codes)
    return Clusters.of(values, factor, weight)


def _estimate(values: ArrayLike, cluster: Iterable[Any], weight: Weight) -> Estimate:
    array = complete("values", values)
    clusters = _clusters(array, on_index("cluster", cluster, index_of(values), "values"), weight)
    return jackknife(clusters, rounding_error(array, resolve_resolution(array)))
