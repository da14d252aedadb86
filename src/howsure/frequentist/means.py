"""Intervals for a mean and for a difference of means."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from howsure.core.checks import (
    check_count,
    check_lengths,
    check_number,
    check_positive,
    check_share,
    check_unused,
    complete,
)
from howsure.core.errors import InputError
from howsure.core.interval import Interval
from howsure.core.scale import resolve_resolution
from howsure.core.types import Floats
from howsure.data.alignment import index_of, on_index
from howsure.frequentist.estimate import Estimate


def z_interval(
    values: ArrayLike | None = None,
    *,
    estimate: float | None = None,
    se: float | None = None,
    sd: float | None = None,
    n: int | None = None,
    level: float = 0.95,
) -> Interval:
    """The normal interval, estimate ± z × se.

    It assumes that the standard error is known. For a few values use `t_interval`.

    Parameters
    ----------
    values : array-like, optional
        Independent values. Leave out to give summary figures.
    estimate : float, optional
        The mean or other estimate, with either `se`, or `sd` and `n`.
    se, sd : float, optional
        The standard error of the estimate, or the standard deviation of single values.
    n : int, optional
        The number of values.
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import z_interval
    >>> interval = z_interval(estimate=5.0, se=0.5)
    >>> round(interval.lower, 2), round(interval.upper, 2)
    (4.02, 5.98)
    """
    return replace(summary_estimate(values, estimate, se, sd, n), df=np.inf).interval(level, "z")


def t_interval(
    values: ArrayLike | None = None,
    *,
    estimate: float | None = None,
    se: float | None = None,
    sd: float | None = None,
    n: int | None = None,
    level: float = 0.95,
) -> Interval:
    """Student's interval, mean ± t × sd / √n, on n - 1 degrees of freedom.

    It assumes independent, roughly normal values. Values count as rounded to their last digit,
    so ties do not give an interval of zero width.

    Parameters
    ----------
    values : array-like, optional
        Independent values. Leave out to give summary figures.
    estimate : float, optional
        The mean, with `n` and either `sd` or `se`.
    se, sd : float, optional
        The standard error of the mean, or the standard deviation of single values.
    n : int, optional
        The number of values.
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import t_interval
    >>> interval = t_interval(estimate=75, sd=10, n=100)
    >>> round(interval.lower, 2), round(interval.upper, 2)
    (73.02, 76.98)
    """
    summary = summary_estimate(values, estimate, se, sd, n)
    if values is None:
        if n is None:
            raise InputError("A t interval needs n=. With only a standard error, use z_interval.")
        summary = replace(summary, df=check_count("n", n, minimum=2) - 1)
    return summary.interval(level, "t")


def paired_t(a: ArrayLike, b: ArrayLike, *, level: float = 0.95) -> Interval:
    """The t interval and test for the mean of a - b, for scores on the same items.

    Parameters
    ----------
    a, b : array-like
        Scores in the same item order.
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import paired_t
    >>> interval = paired_t([0.71, 0.82, 0.64, 0.90], [0.69, 0.77, 0.63, 0.86])
    >>> round(interval.estimate, 3), round(interval.p_value, 3)
    (0.03, 0.046)
    """
    b = on_index("b", b, index_of(a), "a")
    first, second = complete("a", a, fewest=2), complete("b", b, fewest=2)
    check_lengths("For scores on different items use welch_t.", a=first, b=second)
    return _mean_of(first - second, first, second).interval(level, "paired-t", test=True)


def welch_t(a: ArrayLike, b: ArrayLike, *, level: float = 0.95) -> Interval:
    """Welch's interval and test for mean(a) - mean(b), for independent samples.

    The two samples may differ in size and in spread.

    Parameters
    ----------
    a, b : array-like
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import welch_t
    >>> round(welch_t([0.71, 0.82, 0.64, 0.90], [0.69, 0.57, 0.63]).p_value, 3)
    0.101
    """
    first, second = complete("a", a, fewest=2), complete("b", b, fewest=2)
    difference = _mean_of(first, first, second) - _mean_of(second, first, second)
    return difference.interval(level, "welch", test=True)


def nadeau_bengio(
    scores: ArrayLike,
    *,
    folds: int | None = None,
    test_fraction: float | None = None,
    level: float = 0.95,
) -> Interval:
    """The t interval for cross-validation, widened for overlapping training sets.

    With J scores, the variance of their mean is taken as (1/J + n_test/n_train) × s²
    (Nadeau and Bengio 2003). To compare two models, pass their per-fold differences; the p-value
    tests a mean of zero.

    Parameters
    ----------
    scores : array-like
        One score for each train-test split.
    folds : int, optional
        The k of repeated k-fold cross-validation. By default, the number of scores.
    test_fraction : float, optional
        For random splits, in place of `folds`: the share of the data in each test set.
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import nadeau_bengio
    >>> interval = nadeau_bengio([0.91, 0.93, 0.90, 0.94, 0.92])
    >>> round(interval.lower, 3), round(interval.upper, 3)
    (0.891, 0.949)
    """
    values = complete("scores", scores, fewest=2)
    if test_fraction is None:
        test_fraction = 1 / check_count("folds", len(values) if folds is None else folds, minimum=2)
    else:
        check_unused("with test_fraction=", folds=folds)
        test_fraction = check_share("test_fraction", test_fraction)
    plain = _mean_of(values, values)
    se = plain.se * np.sqrt(1 + len(values) * test_fraction / (1 - test_fraction))
    return replace(plain, se=se).interval(level, "nadeau-bengio", test=True)


def summary_estimate(
    values: ArrayLike | None,
    estimate: float | None,
    se: float | None,
    sd: float | None,
    n: int | None,
) -> Estimate:
    """The mean of `values`, or else what the summary figures give, with a known error."""
    if values is not None:
        check_unused("together with values", estimate=estimate, se=se, sd=sd, n=n)
        array = complete("values", values, fewest=2)
        return _mean_of(array, array)
    if estimate is None or (se is None) == (sd is None) or (se is None and n is None):
        raise InputError("Give values, or estimate= with se=, or estimate= with sd= and n=.")
    if se is None:
        se = check_positive("sd", sd) / np.sqrt(check_count("n", n, minimum=1))
    return Estimate(check_number("estimate", estimate), check_positive("se", se))


def _mean_of(values: Floats, *scores: Floats) -> Estimate:
    """The mean of values that come from these rounded scores."""
    estimate, few = Estimate.of_mean(values, 0.0), scores[0][:8].tolist()
    # A step is under twice any gap. So two close scores show that rounding is too fine to matter,
    # which spares sorting them all to find it.
    most = estimate.se * (3 * len(values)) ** 0.5
    if any(1e-6 * abs(a) < abs(a - b) < most for a, b in combinations(few, 2)):
        return estimate
    return Estimate.of_mean(values, resolve_resolution(np.concatenate(scores)))
