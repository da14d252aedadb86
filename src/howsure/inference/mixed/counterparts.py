"""The confidence intervals of a formula model's quantities."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from howsure.core.interval import Interval, by_methods
from howsure.core.types import UNBOUNDED, Bounds, Floats
from howsure.frequentist.estimates import Estimates
from howsure.inference.mixed.likelihood import LikelihoodFit
from howsure.models.families import Normal
from howsure.models.mixed import MixedModel
from howsure.models.parameters import Parameters
from howsure.models.quantities import named

type Confidence = dict[str, Sequence[Interval | None]]

NO_MAXIMUM = "the likelihood has no clear maximum"
SEPARATED = "its estimate is infinite, as when a level's answers are all right or all wrong"
# On the logit or log scale, a larger standard error than this is that of an infinite estimate.
_LARGEST_LINK_ERROR = 8.0


def method_of(model: MixedModel) -> str:
    """The name of the t intervals."""
    return "satterthwaite" if isinstance(model.family, Normal) else "laplace"


def confidence_of(
    model: MixedModel, likelihood: LikelihoodFit | None, name: str, level: float
) -> tuple[Confidence, str]:
    """A quantity's `confidence` and `no_confidence`."""
    if name in ("share", "r2", "deviation", "nu"):
        return {}, "it has no frequentist counterpart here"
    if likelihood is None:
        return {}, NO_MAXIMUM
    if name in ("sd", "dispersion"):
        count = len(model.labels["sd"])
        return by_methods(
            likelihood.sds[:count] if name == "sd" else likelihood.sds[count:]
        ), NO_MAXIMUM
    estimates = estimates_of(model, likelihood, name)
    if name == "correlation":
        estimates = replace(estimates, wobbles=0 * estimates.wobbles)
        return by_methods(
            intervals_within(estimates, (-1, 1), level, "wald")[1]
        ), "it is estimated at its limit"
    is_tested = name != "cutpoint"
    return by_methods(estimates.intervals(level, method_of(model), test=is_tested)), SEPARATED


def estimates_of(model: MixedModel, likelihood: LikelihoodFit, name: str) -> Estimates:
    """The estimates of a quantity."""
    if name != "coefficient":
        return estimates_through(model, likelihood, lambda draws: named(model, draws)[name])
    size = len(model.design.fixed.names)
    estimates = likelihood.estimates.linear(np.eye(size, len(likelihood.estimates)))
    if not model.family.is_discrete:
        return estimates
    return estimates.without(estimates.se > 5 * model.priors.default_coefficients.sds)


def estimates_through(
    model: MixedModel, likelihood: LikelihoodFit, function: Callable[[Parameters], Floats]
) -> Estimates:
    """The estimates of a function of the parameters."""
    return likelihood.estimates.through(
        lambda values: function(likelihood.parameters(model, values))
    )


def intervals_within(
    estimates: Estimates, bounds: Bounds, level: float, method: str
) -> tuple[Estimates, list[Interval | None]]:
    """Intervals made on the logit or log scale of a range, and the estimates that have one."""
    if bounds == UNBOUNDED:
        return estimates, estimates.intervals(level, method)
    low, high = bounds

    def back(value: float) -> float:
        return low + (
            np.exp(min(value, 700)) if high == np.inf else (high - low) * special.expit(value)
        )

    with np.errstate(all="ignore"):
        above, below = (
            estimates.values - low,
            high - estimates.values if high < np.inf else np.ones(len(estimates)),
        )
        slopes = np.nan_to_num(1 / above + (high < np.inf) / below, posinf=0)
        linked = replace(estimates.linear(np.diag(slopes)), values=np.log(above / below))
    unknown = ~np.isfinite(linked.values) | (linked.se > _LARGEST_LINK_ERROR)
    intervals = [
        one
        and replace(one, estimate=back(one.estimate), lower=back(one.lower), upper=back(one.upper))
        for one in linked.without(unknown).intervals(level, method)
    ]
    return estimates.without(unknown), intervals
