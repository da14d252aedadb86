"""How large an experiment is needed, and what can a given one show?"""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

import numpy as np
import scipy
from scipy import special

from howsure.core.checks import (
    check_choice,
    check_count,
    check_level,
    check_number,
    check_positive,
    check_rng,
    check_share,
    check_unused,
)
from howsure.core.errors import InputError, counted
from howsure.core.types import Rng
from howsure.frequentist.pairs import level_for_pairs
from howsure.frequentist.power import Design, Means, PairedProportions, Pilot, Proportions
from howsure.results.plan import Plan

LARGEST_SIZE = 10**11
MOST_MODELS = 10_000


def plan(
    pilot: Any = None,
    *,
    width: float | None = None,
    difference: float | None = None,
    n: int | None = None,
    accuracy: float | None = None,
    disagreement: float | None = None,
    sd: float | None = None,
    unit: Literal["item", "seed"] | None = None,
    paired: bool | None = None,
    models: int | None = None,
    power: float | None = None,
    level: float = 0.95,
    rng: Rng = 0,
) -> Plan:
    """How many items or seeds an experiment needs, or what a given number can detect.

    Give `width` or `difference` for the size, `n` for the difference that it can detect, or both
    `n` and `difference` for the power. The noise comes from a pilot, or from `accuracy`,
    `disagreement` or `sd`. With none of these, the plan is for accuracies near 50%, the noisiest.

    Parameters
    ----------
    pilot : Result, optional
        A result of `accuracy`, `mean`, `compare`, `leaderboard` or `seeds`.
    width : float, optional
        The wanted width of the interval, from end to end: 0.02 for ± 1% of accuracy.
    difference : float, optional
        The smallest true difference between two systems that should be detected.
    n : int, optional
        The number of items or seeds that each system has.
    accuracy : float, optional
        The accuracy of the baseline, as a fraction.
    disagreement : float, optional
        The share of shared items that just one of two systems gets right.
    sd : float, optional
        For graded scores or seeds, the sd of single scores; if paired, of their differences.
    unit : {"item", "seed"}, optional
        What is counted; by default, items.
    paired : bool, optional
        Whether two systems share their items. By default items are shared, and seeds are not.
    models : int, optional
        How many systems are compared, each with every other. By default 2, or for `width`, 1.
    power : float, optional
        The wanted chance of detecting the difference; by default 0.8.
    level : float, default 0.95
        The level of the intervals and tests.
    rng : int or numpy.random.Generator, default 0
        The seed of the simulation that confirms the power.

    Returns
    -------
    Plan
        With `n`, `width`, `difference`, `power` and `simulated_power`.

    Examples
    --------
    >>> import howsure as hs
    >>> hs.plan(width=0.02, accuracy=0.9)
    3,461 items give a score a 95% interval about 2% wide (± 1%).
    This assumes an accuracy near 90.0% (Wilson's interval).
    >>> hs.plan(difference=0.01, sd=0.01, unit="seed").n
    17
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_choice("paired", paired, (None, True, False))
    check_choice("unit", unit, (None, "item", "seed"))
    if width is None and difference is None and n is None:
        raise InputError(
            "Give width= or difference= to find the size, or n= to find what it can detect."
        )
    if width is not None:
        check_unused("with width=", difference=difference, n=n, power=power)
    elif difference is not None and n is not None:
        check_unused("with both n= and difference=, which settle it", power=power)
    wanted = 0.8 if power is None else check_share("power", power)
    if wanted <= 1 - level:
        raise InputError(f"power={wanted:g} is no more than chance gives. A usual one is 0.8.")
    alone = width is not None and paired is None and disagreement is None
    count = 2 - alone if models is None else check_count("models", models, minimum=2 - alone)
    if count > MOST_MODELS:
        raise InputError(f"models={count:,} is past the limit of {MOST_MODELS:,}.")

    if pilot is None:
        start = _from_figures(accuracy, disagreement, sd, unit, paired, min(count, 2), notes)
    else:
        from howsure.results.pilots import read_pilot

        check_unused("with a pilot", accuracy=accuracy, disagreement=disagreement, sd=sd)
        start = read_pilot(pilot, min(count, 2), paired)
        if unit not in (None, start.unit):
            raise InputError(f"The pilot shows how {start.unit}s vary, so leave out unit={unit!r}.")
    design = start.design
    count = max(count, design.systems)
    each = level_for_pairs(level, count)
    size = 0 if n is None else check_count("n", n, minimum=design.fewest())
    if size > LARGEST_SIZE:
        raise InputError(f"n={size:,} is past the limit of {LARGEST_SIZE:.0e}.")
    gap = 0.0 if difference is None else _check_difference(design, difference)
    span = 0.0 if width is None else _check_width(design, width)

    def solve(noise: Design) -> float:
        if span:
            return _size_for_width(noise, span, each)
        if not size:
            return _size_for_power(noise, gap, wanted, each)
        return noise.power(size, gap, each) if gap else _least_gap(noise, size, wanted, each)

    solved, answer = "n" if not size else "power" if gap else "difference", solve(design)
    if not np.isfinite(answer):
        raise InputError(
            f"{counted(size, start.unit)} cannot detect any difference with power {wanted:g}."
            if size
            else f"That needs more than {LARGEST_SIZE:.0e} {start.unit}s. Check its units."
        )
    others = sorted(solve(design.noisier(factor)) for factor in start.factors)
    size, gap = size or int(answer), answer if solved == "difference" else gap
    return Plan(
        n=size,
        unit=start.unit,
        width=float(design.width(size, each)),
        difference=gap or None,
        power=design.power(size, gap, each) if gap else None,
        solved=solved,
        plausible=(others[0], others[-1]) if others else None,
        level=level,
        models=count,
        design=design,
        seed=int(generator.integers(2**53)),
        notes=notes,
    )


def _from_figures(
    accuracy: float | None,
    disagreement: float | None,
    sd: float | None,
    unit: str | None,
    paired: bool | None,
    systems: int,
    notes: list[str],
) -> Pilot:
    shared = systems == 2 and (unit != "seed" if paired is None else paired)
    if sd is not None:
        check_unused("with sd=", accuracy=accuracy, disagreement=disagreement)
        return Pilot(Means(check_positive("sd", sd), systems, shared), (), unit or "item")
    if unit == "seed":
        raise InputError("Planning seeds needs the sd= between them, or a pilot from seeds.")
    share = 0.5 if accuracy is None else check_share("accuracy", accuracy)
    if not shared:
        check_unused("unless two systems share their items", disagreement=disagreement)
        return Pilot(Proportions(share, systems), ())
    if disagreement is None:
        notes.append(
            "Systems mostly fail on the same items, which makes fewer enough. Give disagreement= "
            "or a pilot from compare for a closer plan."
        )
        return Pilot(PairedProportions(share, None), ())
    check_unused("with disagreement=, which alone sets the noise", accuracy=accuracy)
    return Pilot(PairedProportions(share, check_share("disagreement", disagreement)), ())


def _check_difference(design: Design, difference: Any) -> float:
    """Its sign does not matter."""
    if (gap := abs(check_number("difference", difference))) == 0:
        raise InputError("No experiment can detect difference=0. Give the least that matters.")
    if gap > design.largest():
        raise InputError(
            f"difference={gap:g} is more than the {design.largest():.3g} that is possible with "
            f"{design.words()}. Give it as a fraction, such as 0.02 for 2%."
        )
    return gap


def _check_width(design: Design, width: Any) -> float:
    return check_share("width", width) if design.percent else check_positive("width", width)


def _size_for_width(design: Design, width: float, level: float) -> float:
    return _least_size(lambda n: design.width(n, level) / width, design.fewest(), 1000)


def _size_for_power(design: Design, gap: float, wanted: float, level: float) -> float:
    z = special.ndtri((1 + level) / 2)
    needed = z + special.ndtri(wanted)

    def excess(n: int) -> float:
        reached = z + special.ndtri(np.clip(design.power(n, gap, level), 0, 1))
        return needed / np.clip(reached, needed / 2, needed * 2)

    return _least_size(
        excess, design.fewest(), _size_for_width(design, 2 * z * gap / needed, level)
    )


def _least_size(excess: Callable[[int], float], fewest: int, guess: float) -> float:
    """The size at which `excess`, the factor by which the error is too large, falls to 1."""
    excess, high = cache(excess), int(min(max(guess, fewest), LARGEST_SIZE))
    for _ in range(2):
        high = int(np.ceil(np.clip(high * min(excess(high), 1e9) ** 2, fewest, LARGEST_SIZE)))
    low, step = high - 1, 1
    while excess(high) > 1:
        if high > LARGEST_SIZE:
            return np.inf
        low, high, step = high, high + step, 2 * step
    while low >= fewest and excess(low) <= 1:
        low, high, step = max(low - step, fewest - 1), low, 2 * step
    return low + 1 + bisect_left(range(low + 1, high), True, key=lambda n: excess(n) <= 1)


def _least_gap(design: Design, n: int, wanted: float, level: float) -> float:
    largest = design.largest()
    high = min(design.width(n, level), largest)
    while design.power(n, high, level) < wanted:
        if high == largest:
            return np.inf
        high = min(2 * high, largest)
    return scipy.optimize.brentq(
        lambda gap: design.power(n, gap, level) - wanted, 0, high, xtol=high / 1e9
    )
