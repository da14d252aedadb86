"""How often does this happen?"""

from collections.abc import Mapping
from typing import Any

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import (
    check_choice,
    check_level,
    check_missing,
    check_number,
    check_numbers,
    check_positive,
    check_rng,
)
from howsure.core.errors import InputError
from howsure.core.interval import by_method
from howsure.core.refusals import refusing_once
from howsure.core.types import POSITIVE, Engine, Missing, Rng
from howsure.data.events import read_events
from howsure.frequentist.rates import exact_poisson, quasi_poisson, variance_ratio
from howsure.inference.engines import infer
from howsure.models.negative_binomial import NegativeBinomialRate
from howsure.models.poisson import NAMED_PRIORS, GammaPoisson, GammaPrior
from howsure.results.result import Result
from howsure.results.text.rate import describe_rate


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
    interval. Counts for several rows are negative binomial, and both intervals widen by degrees as
    the rows vary more than Poisson counts do.

    Parameters
    ----------
    events : int, array-like, data frame or path
        The number of events, or each row's, or a table with a column of them.
    exposure : float, array-like or column
        The hours, tokens or the like in which they were counted. One number applies to each row.
    score : column, optional
        The column of events in a table.
    overdispersed : bool, optional
        By default, rows may have rates of their own, as far as the counts show. True expects them
        to, and False gives them one rate.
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
    level, generator = check_level(level), check_rng(rng)
    check_choice("overdispersed", overdispersed, (None, True, False))
    check_missing(missing)
    rows = read_events(events, exposure, score=score, where=where, missing=missing, ignore=ignore)
    counts, sizes, notes = rows.events, rows.exposure, list(rows.notes)
    if overdispersed and len(counts) < 2:
        raise InputError("overdispersed=True needs counts for several rows, to show how they vary.")

    model = GammaPoisson(counts, sizes, _gamma_prior(prior))
    if overdispersed is False or len(counts) == 1:
        confidence = exact_poisson(counts.sum(), sizes.sum(), level)
    else:
        confidence = quasi_poisson(counts, sizes, level, stated=bool(overdispersed))
        # With no events, the negative binomial model's dispersion can only be 1.
        if counts.any():
            model = NegativeBinomialRate(counts, sizes, model.prior, bool(overdispersed))
        if not overdispersed and model.shows_dispersion:
            notes += _dispersion_note(*variance_ratio(counts, sizes))

    sample = infer(model, engine, generator)
    quantity = Quantity(
        "rate",
        sample["rate"],
        confidence=by_method(confidence),
        bounds=POSITIVE,
        uses_median=model.prior[1] > 0,
    )
    # Events may be failures or successes, so `compare` has to be told which way is better.
    about = {"undirected": True}
    result = Result.of("rate", model, sample, [quantity], level, generator, notes, about=about)
    return result.described(describe_rate, model)


def _gamma_prior(prior: Any) -> GammaPrior:
    if prior is None or isinstance(prior, str):
        return NAMED_PRIORS[check_choice("prior", (prior or "uniform").lower(), NAMED_PRIORS)]
    a, b = check_numbers("prior", prior, 2, "'uniform', 'jeffreys' or (events, exposure)")
    shape = check_positive("the prior's events", a)
    return shape, check_number("the prior's exposure", b, minimum=0)


def _dispersion_note(ratio: float, variance: float) -> list[str]:
    """Remark on a variance ratio that is over two standard errors above 1."""
    if ratio <= 1 + 2 * variance**0.5:
        return []
    return [
        f"The counts vary {ratio:,.1f} times as much as one rate would give, so the intervals are "
        "widened. overdispersed=False gives the plain Poisson ones."
    ]
