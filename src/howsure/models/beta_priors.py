"""The Beta prior of a proportion, from what `prior=` and `discount=` say."""

from typing import Any

from howsure.core.checks import (
    check_choice,
    check_number,
    check_numbers,
    check_positive,
    check_unused,
)
from howsure.core.errors import InputError
from howsure.models.closed_forms.posterior import Exact
from howsure.results.result import Result

type BetaPrior = tuple[float, float]

NAMED_PRIORS = {"uniform": (1.0, 1.0), "jeffreys": (0.5, 0.5)}


def beta_prior(prior: Any, discount: float | None, notes: list[str]) -> BetaPrior:
    """The two shapes. An earlier result's posterior is drawn towards uniform by `discount`."""
    if not isinstance(prior, Result):
        check_unused("unless prior= is an earlier Result", discount=discount)
        if prior is None or isinstance(prior, str):
            return NAMED_PRIORS[check_choice("prior", (prior or "uniform").lower(), NAMED_PRIORS)]
        a, b = check_numbers(
            "prior", prior, 2, "'uniform', 'jeffreys', (a, b) or an earlier Result"
        )
        return check_positive("prior", a), check_positive("prior", b)

    if prior.fit.analysis != "accuracy":
        raise InputError(f"prior= is a result of {prior.fit.analysis}, not of accuracy.")
    kept = 1.0 if discount is None else check_number("discount", discount, minimum=0)
    if kept > 1:
        raise InputError(
            f"discount={kept:g} must lie between 0 (ignore it) and 1 (trust it fully)."
        )
    if isinstance(posterior := prior.quantity().posterior, Exact):
        a, b = posterior.parameters
    else:
        mean, variance = float(posterior.values.mean()), float(posterior.values.var())
        size = mean * (1 - mean) / variance - 1
        a, b = mean * size, (1 - mean) * size
    notes.append(f"The prior keeps {kept:.0%} of an earlier result's evidence, from other items.")
    return 1 + kept * (a - 1), 1 + kept * (b - 1)


def other_beta_priors(prior: BetaPrior) -> dict[str, BetaPrior]:
    """The usual weak priors, and for an informative one, half and twice its weight."""
    a, b = prior
    others = {"uniform": (1.0, 1.0), "Jeffreys": (0.5, 0.5), "Beta(2, 2)": (2.0, 2.0)}
    if a + b > 4:
        others |= {"half as strong": (a / 2, b / 2), "twice as strong": (2 * a, 2 * b)}
    return {name: other for name, other in others.items() if other != prior}


def prior_text(prior: BetaPrior) -> str:
    """Such as "a Beta(1, 1) prior"."""
    return f"a Beta({prior[0]:.6g}, {prior[1]:.6g}) prior"
