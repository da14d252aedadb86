"""Adjustments for making many comparisons at once."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from howsure.core.checks import check_choice, check_lengths, check_level, complete
from howsure.core.errors import InputError
from howsure.core.interval import Interval
from howsure.core.types import Floats
from howsure.data.alignment import index_of, on_index
from howsure.frequentist.estimate import two_sided_p

ADJUSTMENTS = ("holm", "bonferroni", "bh")


def adjust_p_values(p_values: ArrayLike, *, method: str = "holm") -> Floats:
    """Adjust p-values for the number of tests.

    Parameters
    ----------
    p_values : array-like
    method : {"holm", "bonferroni", "bh"}, default "holm"
        Holm and Bonferroni limit the chance of any false finding, under any dependence.
        Benjamini-Hochberg limits the expected share of findings that are false.

    Returns
    -------
    numpy.ndarray
        In the order given.

    Examples
    --------
    >>> from howsure.frequentist import adjust_p_values
    >>> adjust_p_values([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    check_choice("method", method, ADJUSTMENTS)
    p = complete("p_values", p_values)
    if p.min() < 0 or p.max() > 1:
        raise InputError("p_values must lie between 0 and 1.")
    if method == "bonferroni":
        return np.minimum(p * len(p), 1)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    if method == "bh":
        downward = order[::-1]
        adjusted[downward] = np.minimum.accumulate(p[downward] * len(p) / np.arange(len(p), 0, -1))
    else:
        adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def simultaneous_intervals(
    estimates: ArrayLike,
    se: ArrayLike,
    *,
    df: ArrayLike | None = None,
    method: str = "holm",
    level: float = 0.95,
) -> list[Interval]:
    """Intervals that all cover their true values together, under any dependence.

    Each of the m intervals is a t or z interval at level 1 - (1 - level) / m (Bonferroni).

    Parameters
    ----------
    estimates, se : array-like
        Such as the differences between pairs of models, and their standard errors.
    df : float or array-like, optional
        The standard errors' degrees of freedom. By default they count as known.
    method : {"holm", "bonferroni"}, default "holm"
        How the p-values for a true value of zero are adjusted. Holm's test has no intervals of
        its own, and can reject a zero that the interval still holds.
    level : float, default 0.95

    Returns
    -------
    list of Interval

    Examples
    --------
    >>> from howsure.frequentist import simultaneous_intervals
    >>> first, *_ = simultaneous_intervals([3.0, 1.0, 0.5], [1.0, 1.0, 1.0])
    >>> round(first.lower, 2), round(first.upper, 2), round(first.p_value, 4)
    (0.61, 5.39, 0.0081)
    """
    check_choice("method", method, ("holm", "bonferroni"))
    return _adjusted_intervals(estimates, se, df, method, level, "simultaneous")


def false_coverage_intervals(
    estimates: ArrayLike, se: ArrayLike, *, df: ArrayLike | None = None, level: float = 0.95
) -> list[Interval]:
    """Intervals for the findings of Benjamini-Hochberg, which control the false coverage rate.

    With R findings among m estimates, each interval has level 1 - R (1 - level) / m (Benjamini
    and Yekutieli 2005). The findings are the intervals that exclude zero, and of those a share of
    at most 1 - level is expected to miss. This is proved for independent estimates.

    Parameters
    ----------
    estimates, se, df, level
        As in `simultaneous_intervals`.

    Returns
    -------
    list of Interval
        One for each estimate, with its adjusted p-value.

    Examples
    --------
    >>> from howsure.frequentist import false_coverage_intervals
    >>> intervals = false_coverage_intervals([3.0, 2.5, 0.5], [1.0, 1.0, 1.0])
    >>> [round(interval.lower, 2) for interval in intervals]
    [0.87, 0.37, -1.63]
    """
    return _adjusted_intervals(estimates, se, df, "bh", level, "false-coverage")


def level_of_each(adjusted_p_values: Floats, method: str, level: float) -> float:
    """The level at which to make each interval of a family, given all of its adjusted p-values."""
    findings = np.count_nonzero(adjusted_p_values <= 1 - level) if method == "bh" else 1
    return 1 - (1 - level) * max(int(findings), 1) / len(adjusted_p_values)


def _adjusted_intervals(
    estimates: ArrayLike, se: ArrayLike, df: ArrayLike | None, method: str, level: float, name: str
) -> list[Interval]:
    index = index_of(estimates)
    se, df = on_index("se", se, index, "estimates"), on_index("df", df, index, "estimates")
    values, errors = complete("estimates", estimates), complete("se", se)
    freedom = np.full(len(values), np.inf)
    if df is not None:
        freedom = complete("df", df if np.ndim(df) else np.full(len(values), df))
    check_lengths(estimates=values, se=errors, df=freedom)
    if min(errors.min(), freedom.min()) <= 0:
        raise InputError(f"Every {'se' if errors.min() <= 0 else 'df'} must be above 0.")
    adjusted = adjust_p_values(two_sided_p(values, errors, freedom), method=method)
    each = level_of_each(adjusted, method, check_level(level))
    distinct, codes = np.unique(freedom, return_inverse=True)
    margins = special.stdtrit(distinct, (1 + each) / 2)[codes] * errors
    rows = np.column_stack([values, values - margins, values + margins, adjusted]).tolist()
    return [
        Interval(value, low, high, level, "confidence", name, p) for value, low, high, p in rows
    ]
