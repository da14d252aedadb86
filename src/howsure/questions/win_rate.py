"""How often is one model preferred to another?"""

from dataclasses import replace
from typing import Any

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_count, check_level, check_rng
from howsure.core.errors import InputError
from howsure.core.interval import Interval, by_method
from howsure.core.types import UNIT, Engine, Rng
from howsure.frequentist.proportions import PROPORTION_METHODS, bonett_price, mcnemar
from howsure.inference.engines import infer
from howsure.models.beta_priors import is_informative
from howsure.models.votes import VoteShares
from howsure.results.priors import beta_prior
from howsure.results.result import Result
from howsure.results.text.win_rate import describe_win_rate


def win_rate(
    wins: int,
    losses: int,
    ties: int = 0,
    *,
    prior: Any = None,
    level: float = 0.95,
    engine: Engine = "auto",
    rng: Rng = 0,
) -> Result:
    """Intervals for a win rate, in which a tie counts as half a win.

    The chances of a win, a loss and a tie have a Dirichlet posterior. Beside it stands Wilson's
    interval, or with ties Bonett and Price's, and the exact sign test. The votes count as
    independent; where several share a prompt, use `arena` with `cluster=`.

    Parameters
    ----------
    wins, losses : int
    ties : int, default 0
        The number of ties.
    prior : {"uniform", "jeffreys"} or (a, b), default "uniform"
        A Beta prior on the share of wins among the votes that are not ties.
    level : float, default 0.95
        The intervals' level.
    engine : {"auto", "exact", "importance", "nuts"}, default "auto"
        How to compute the posterior.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With the quantity `win_rate`, and where there are ties the `decisive_win_rate`, which
        leaves them out.

    Examples
    --------
    >>> import howsure as hs
    >>> interval = hs.win_rate(60, 30, 10).credible()
    >>> round(interval.lower, 2), round(interval.upper, 2)
    (0.56, 0.73)
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    counts = check_count("wins", wins), check_count("losses", losses), check_count("ties", ties)
    if not sum(counts):
        raise InputError("wins, losses and ties are all 0. An interval needs at least one vote.")
    model = VoteShares(*counts, beta_prior(prior, None, notes))
    sample = infer(model, engine, generator)
    quantities = [
        Quantity(
            name,
            sample[name],
            confidence=by_method(*intervals),
            no_confidence="every vote is a tie",
            bounds=UNIT,
            percent=True,
            uses_median=is_informative(model.prior),
        )
        for name, intervals in _confidence(*counts, level).items()
    ]
    result = Result.of("win_rate", model, sample, quantities, level, generator, notes)
    return result.described(describe_win_rate, model)


def _confidence(wins: int, losses: int, ties: int, level: float) -> dict[str, list[Interval]]:
    """Each quantity's confidence intervals, the recommended one first."""
    methods = PROPORTION_METHODS.values() if wins + losses else ()
    decisive = [
        replace(method(wins, wins + losses, level=level), p_value=mcnemar(wins, losses))
        for method in methods
    ]
    if not ties:
        return {"win_rate": decisive}
    # The win rate is (1 + the lead in share of the votes) / 2.
    lead = bonett_price(wins, losses, wins + losses + ties, level=level)
    estimate, lower, upper = ((1 + x) / 2 for x in (lead.estimate, lead.lower, lead.upper))
    halved = replace(lead, estimate=estimate, lower=lower, upper=upper)
    return {"win_rate": [halved], "decisive_win_rate": decisive}
