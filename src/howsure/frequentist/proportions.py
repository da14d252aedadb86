"""Intervals for a proportion and for a difference of proportions."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from howsure.core.checks import check_choice, check_count, check_level, check_successes
from howsure.core.errors import InputError
from howsure.core.interval import Interval, confidence_intervals
from howsure.core.types import UNIT, Bounds, Floats
from howsure.frequentist.estimate import Estimate


def wilson(successes: int, n: int, *, level: float = 0.95) -> Interval:
    """Wilson's score interval: the recommended interval for a proportion.

    It holds the proportions that a z test would not reject. Items must be independent.

    Parameters
    ----------
    successes, n : int
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import wilson
    >>> interval = wilson(873, 1000)
    >>> round(interval.lower, 4), round(interval.upper, 4)
    (0.8509, 0.8922)
    """
    k, n = check_successes("successes", successes, n)
    return wilson_for_size(k / n, n, check_level(level), "wilson")


def clopper_pearson(successes: int, n: int, *, level: float = 0.95) -> Interval:
    """The exact binomial interval.

    It never covers less than `level`, and pays for that in width.

    Parameters
    ----------
    successes, n : int
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import clopper_pearson
    >>> interval = clopper_pearson(873, 1000)
    >>> round(interval.lower, 4), round(interval.upper, 4)
    (0.8508, 0.893)
    """
    k, n = check_successes("successes", successes, n)
    tail = (1 - check_level(level)) / 2
    lower = special.betaincinv(k, n - k + 1, tail) if k else 0.0
    upper = special.betainccinv(k + 1, n - k, tail) if k < n else 1.0
    return Interval(k / n, lower, upper, level, "confidence", "clopper-pearson")


def jeffreys(successes: int, n: int, *, level: float = 0.95) -> Interval:
    """The equal tails of Beta(successes + ½, failures + ½).

    It starts at 0 when there are no successes, and ends at 1 when there are no failures.

    Parameters
    ----------
    successes, n : int
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import jeffreys
    >>> interval = jeffreys(873, 1000)
    >>> round(interval.lower, 4), round(interval.upper, 4)
    (0.8513, 0.8926)
    """
    k, n = check_successes("successes", successes, n)
    tail = (1 - check_level(level)) / 2
    lower, upper = special.betaincinv(k + 0.5, n - k + 0.5, [tail, 1 - tail])
    return Interval(
        k / n, lower if k else 0, upper if k < n else 1, level, "confidence", "jeffreys"
    )


def wald(successes: int, n: int, *, level: float = 0.95) -> Interval:
    """The textbook interval p ± z √(p (1 - p) / n), for reproducing papers.

    It covers far less than `level` near 0 or 1, and has no width at either. Prefer `wilson`.

    Parameters
    ----------
    successes, n : int
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import wald
    >>> interval = wald(873, 1000)
    >>> round(interval.lower, 4), round(interval.upper, 4)
    (0.8524, 0.8936)
    """
    k, n = check_successes("successes", successes, n)
    return Estimate(k / n, np.sqrt(k * (n - k) / n**3)).interval(level, "wald").within(UNIT)


PROPORTION_METHODS = {
    "wilson": wilson,
    "jeffreys": jeffreys,
    "clopper-pearson": clopper_pearson,
    "wald": wald,
}


def proportion(successes: int, n: int, *, method: str = "wilson", level: float = 0.95) -> Interval:
    """An interval for a proportion, by a named method.

    See the function of each method's name for what it assumes.

    Parameters
    ----------
    successes, n : int
    method : {"wilson", "jeffreys", "clopper-pearson", "wald"}, default "wilson"
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import proportion
    >>> interval = proportion(0, 25)
    >>> round(interval.lower, 4), round(interval.upper, 4)
    (0.0, 0.1332)
    """
    check_choice("method", method, PROPORTION_METHODS)
    return PROPORTION_METHODS[method](successes, n, level=level)


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided McNemar test that two systems are equally accurate on shared items.

    Parameters
    ----------
    only_a, only_b : int
        The numbers of items that only a, and only b, got right.

    Returns
    -------
    float
        The p-value.

    Examples
    --------
    >>> from howsure.frequentist import mcnemar
    >>> round(mcnemar(6, 0), 5)
    0.03125
    """
    return float(sign_test(check_count("only_a", only_a), check_count("only_b", only_b)))


def sign_test(first: Any, second: Any) -> Floats:
    """`mcnemar` for arrays: twice the binomial tail, which is an incomplete beta function."""
    fewer, more = 1.0 * np.minimum(first, second), 1.0 * np.maximum(first, second)
    return np.where(fewer < more, np.minimum(2 * special.betainc(more, fewer + 1, 0.5), 1), 1.0)


def bonett_price(only_a: int, only_b: int, n: int, *, level: float = 0.95) -> Interval:
    """The interval for a difference in accuracy on shared items, with the exact McNemar test.

    It is the Wald interval after adding one item to each kind of disagreement (Bonett and Price
    2012).

    Parameters
    ----------
    only_a, only_b : int
        The numbers of items that only a, and only b, got right.
    n : int
        The number of items.
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import bonett_price
    >>> interval = bonett_price(6, 0, 100)
    >>> round(interval.lower, 4), round(interval.upper, 4)
    (0.0057, 0.112)
    """
    p_value = mcnemar(only_a, only_b)
    if only_a + only_b > check_count("n", n, minimum=1):
        raise InputError(f"only_a + only_b = {only_a + only_b} is more than n={n}.")
    a, b = (only_a + 1) / (n + 2), (only_b + 1) / (n + 2)
    adjusted = Estimate(a - b, np.sqrt((a + b - (a - b) ** 2) / (n + 2)))
    interval = adjusted.interval(level, "bonett-price").within((-1, 1))
    return replace(interval, estimate=(only_a - only_b) / n, p_value=p_value)


def newcombe(
    successes_a: int, n_a: int, successes_b: int, n_b: int, *, level: float = 0.95
) -> Interval:
    """The interval for a difference of independent proportions, with Fisher's exact test.

    It combines the two Wilson intervals (Newcombe 1998, method 10).

    Parameters
    ----------
    successes_a, n_a, successes_b, n_b : int
    level : float, default 0.95

    Returns
    -------
    Interval

    Examples
    --------
    >>> from howsure.frequentist import newcombe
    >>> interval = newcombe(56, 70, 48, 80)
    >>> round(interval.lower, 4), round(interval.upper, 4)
    (0.0524, 0.3339)
    """
    a, b = wilson(successes_a, n_a, level=level), wilson(successes_b, n_b, level=level)
    p_value = _fisher(*map(float, (successes_a, n_a, successes_b, n_b)))
    return replace(difference_of_intervals(a, b), method="newcombe", p_value=p_value)


def _fisher(a: float, n_a: float, b: float, n_b: float) -> float:
    """SciPy's two-sided `fisher_exact`, without the import of `scipy.stats`, which takes longer."""
    total, n = a + b, n_a + n_b
    mean, sd = total * n_a / n, np.sqrt(total * (n - total) * n_a * n_b / n**2 / (n - 1))
    if sd > 1e4:
        return float(2 * special.ndtr(-abs(a - mean) / sd))
    # Further out than this, a table's probability underflows.
    reach = 40 * sd + 200
    first = max(0, total - n_b, np.floor(mean - reach))
    counts = np.arange(first, min(total, n_a, np.ceil(mean + reach)))
    if not first <= a <= first + len(counts):
        return 0.0
    ratios = (n_a - counts) * (total - counts) / ((counts + 1) * (n_b - total + counts + 1))
    chances = special.softmax(np.append(0, np.cumsum(np.log(ratios))))
    return min(float(chances[chances <= chances[int(a - first)] * (1 + 1e-9)].sum()), 1.0)


def difference_of_intervals(a: Interval, b: Interval, *, correlation: float = 0) -> Interval:
    """Combine intervals of one level by recovering their variances (MOVER; Zou and Donner 2008)."""
    difference = a.estimate - b.estimate
    lower = difference - mover_margin(a.estimate - a.lower, b.upper - b.estimate, correlation)
    upper = difference + mover_margin(a.upper - a.estimate, b.estimate - b.lower, correlation)
    return Interval(difference, lower, upper, a.level, "confidence", "mover")


def mover_margin(first: Any, second: Any, correlation: float = 0) -> Any:
    """A difference's margin on one side, from those of its two terms."""
    return np.sqrt(np.maximum(first**2 + second**2 - 2 * correlation * first * second, 0))


def wilson_for_size(share: float, size: float, level: float, method: str) -> Interval:
    """Wilson's interval at a sample size that need not be whole."""
    lower, upper = wilson_ends(share, size, level)
    return Interval(share, lower, upper, level, "confidence", method)


def wilson_ends(share: float | Floats, size: float | Floats, level: float) -> Floats:
    """The ends of `wilson_for_size`, as (lower, upper) rows for any number of shares."""
    pull = special.ndtri((1 + level) / 2) ** 2 / size
    centre = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull)
    return np.clip([np.minimum(centre - margin, share), np.maximum(centre + margin, share)], *UNIT)


def wilson_intervals(hits: Floats, n: Floats, level: float) -> list[Interval]:
    """Wilson's interval for each share."""
    return confidence_intervals(hits / n, wilson_ends(hits / n, n, level), level, "wilson")


def log_choose(n: Any, k: Any) -> Floats:
    """The log of the binomial coefficient."""
    return -np.log1p(n) - special.betaln(1 + k, 1 + n - k)


def padded_variance(scores: Floats, n: int, bounds: Bounds) -> Floats:
    """The binomial variance of scores on n items, with Agresti and Coull's padding for 0 and 1."""
    unit = bounds[1] if bounds[0] == 0 and np.isfinite(bounds[1]) else 1.0
    if scores.min() < 0 or scores.max() > unit:
        raise InputError(
            "n= needs scores that are shares of the test set. For percentages, give percent=True."
        )
    share = (scores / unit * n + 2) / (n + 4)
    return unit**2 * share * (1 - share) / (n + 4)


def all_among(kind: Floats, attempts: Floats, k: int) -> Floats:
    """The chance that k attempts, drawn without replacement, are all among so many of a kind."""
    logs = special.betaln(attempts - k + 1, k) - special.betaln(np.maximum(kind - k + 1, 1), k)
    return np.where(kind >= k, np.exp(logs), 0)
