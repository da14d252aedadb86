"""How often does this happen?"""

from collections.abc import Mapping
from typing import Any

from scipy import special

from howsure.analyses.rate.fit import NAMED_PRIORS, EventCounts, GammaPrior, PoissonRate
from howsure.core.checks import (
    check_choice,
    check_level,
    check_number,
    check_numbers,
    check_positive,
    check_rng,
)
from howsure.core.errors import InputError
from howsure.core.refusals import refusing_once
from howsure.core.types import Engine, Missing, Rng
from howsure.data.events import read_events
from howsure.results.result import Result

# Counts that one rate would spread so widely less often than this are taken as overdispersed.
# The test is lenient, as a needless widening costs little and a missed one a lot.
OVERDISPERSED = 0.2


@refusing_once
def rate(
    events: Any,
    exposure: Any,
    *,
    score: Any = None,
    overdispersed: bool | None = None,
    prior: Any = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """Intervals for the number of events per unit of exposure, such as failures per GPU-hour.

    The model is rate ~ Gamma(a, b) and events ~ Poisson(rate × exposure), beside the exact Poisson
    interval. Where counts for several rows vary more than that allows, both are widened.

    Parameters
    ----------
    events : int, array-like, data frame or path
        The number of events, or each row's, or a table with a column of them.
    exposure : float, array-like or column
        The hours, tokens or the like in which they were counted. One number applies to each row.
    score : column, optional
        The column of events in a table.
    overdispersed : bool, optional
        Whether rows may have rates of their own. By default, where the counts show that they do.
    prior : {"uniform", "jeffreys"} or (a, b), default "uniform"
        A Gamma prior, by name or as the evidence of a events in an exposure of b.
    where : dict, optional
        Keeps the rows of a table that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with rows whose events or exposure is empty.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "exact", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With the quantity `rate`.

    Examples
    --------
    >>> import howsure as hs
    >>> interval = hs.rate(12, 4000).confidence()
    >>> round(interval.lower, 5), round(interval.upper, 5)
    (0.00155, 0.00524)
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_choice("overdispersed", overdispersed, (None, True, False))
    check_choice("missing", missing, ("raise", "drop"))
    found = read_events(events, exposure, score=score, where=where, missing=missing, ignore=ignore)
    counts = EventCounts(found.events, found.exposure)
    notes += found.notes
    rows, worth = len(counts.events), 1.0
    if overdispersed and rows < 2:
        raise InputError("overdispersed=True needs counts for several rows, to show how they vary.")
    if counts.comparable and overdispersed is not False:
        seen, variance = counts.dispersion()
        if overdispersed or special.gammaincc(1 / variance, seen / variance) < OVERDISPERSED:
            worth = counts.worth()
        if worth < 1 and not overdispersed:
            notes.append(
                f"The counts vary {seen:,.1f} times as much as one rate would give, so the "
                "intervals are widened. overdispersed=False gives the plain Poisson ones."
            )
    totals = float(counts.events.sum()), float(counts.exposure.sum())
    fit = PoissonRate(*totals, rows, _gamma_prior(prior), worth, bool(overdispersed), counts)
    return Result.of(fit, level, engine, generator, notes)


def _gamma_prior(prior: Any) -> GammaPrior:
    if prior is None or isinstance(prior, str):
        return NAMED_PRIORS[check_choice("prior", (prior or "uniform").lower(), NAMED_PRIORS)]
    a, b = check_numbers("prior", prior, 2, "'uniform', 'jeffreys' or (events, exposure)")
    return check_positive("the prior's events", a), check_number(
        "the prior's exposure", b, minimum=0
    )
