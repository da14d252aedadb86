"""What `prior=` says, which may be an earlier Result."""

from typing import Any

import numpy as np

from howsure.core.checks import (
    check_choice,
    check_number,
    check_numbers,
    check_positive,
    check_unused,
)
from howsure.core.errors import InputError
from howsure.models.beta_priors import NAMED_PRIORS, BetaPrior
from howsure.models.closed_forms.posterior import Exact
from howsure.results.answer import Answer


def beta_prior(prior: Any, discount: float | None, notes: list[str]) -> BetaPrior:
    """The two shapes. An earlier result's posterior is drawn towards uniform by `discount`."""
    if not isinstance(prior, Answer):
        check_unused("unless prior= is an earlier Result", discount=discount)
        if prior is None or isinstance(prior, str):
            return NAMED_PRIORS[check_choice("prior", (prior or "uniform").lower(), NAMED_PRIORS)]
        a, b = check_numbers(
            "prior", prior, 2, "'uniform', 'jeffreys', (a, b) or an earlier Result"
        )
        return check_positive("prior", a), check_positive("prior", b)

    if prior.analysis != "accuracy":
        raise InputError(f"prior= is a result of {prior.analysis}, not of accuracy.")
    kept = 1.0 if discount is None else check_number("discount", discount, minimum=0)
    if kept > 1:
        raise InputError(
            f"discount={kept:g} must lie between 0 (ignore it) and 1 (trust it fully)."
        )
    if isinstance(posterior := prior.quantity().posterior, Exact):
        a, b = (float(np.squeeze(shape)) for shape in posterior.parameters[:2])
    else:
        mean, variance = float(posterior.values.mean()), float(posterior.values.var())
        size = mean * (1 - mean) / variance - 1
        a, b = mean * size, (1 - mean) * size
    notes.append(f"The prior keeps {kept:.0%} of an earlier result's evidence, from other items.")
    return 1 + kept * (a - 1), 1 + kept * (b - 1)


def normal_prior(prior: Any) -> tuple[float, float] | None:
    """Require `prior=` to be absent, or a mean and an sd."""
    if prior is None:
        return None
    mean, sd = check_numbers("prior", prior, 2, "(mean, sd), in the data's units")
    return mean, check_positive("the prior's sd", sd)
