"""Intervals for events per unit of exposure."""

import numpy as np
from scipy import special

from howsure.core.groups import Clusters
from howsure.core.interval import Interval
from howsure.core.types import Floats
from howsure.frequentist.clustered import jackknife
from howsure.frequentist.estimate import student_inflation

# Unless overdispersion is stated, its estimate gets this many more degrees of freedom. Then one
# more event widens the interval of two rows of 100 by a fifth at most, and they still cover 90%.
EXTRA_DF = 0.5


def exact_poisson(events: float, exposure: float, level: float, method: str = "exact") -> Interval:
    """Garwood's (1936) interval. The count need not be whole."""
    lower = special.gammaincinv(events, (1 - level) / 2) if events else 0.0
    upper = special.gammaincinv(events + 1, (1 + level) / 2)
    estimate, lower, upper = np.array([events, lower, upper]) / exposure
    return Interval(estimate, lower, upper, level, "confidence", method)


def quasi_poisson(events: Floats, exposure: Floats, level: float, *, stated: bool) -> Interval:
    """`exact_poisson` of several rows' totals, both divided by the design effect.

    As in Korn and Graubard (1998), that is the dispersion, or the jackknife variance over the
    Poisson one, enlarged for its degrees of freedom. It lies between 1 and the number of events,
    at which they count as one burst.
    """
    total_events, total_exposure = events.sum(), exposure.sum()
    # The jackknife divides by what each row leaves to the others, which must not round to zero.
    shares = np.clip(exposure / total_exposure, 1e-15, 1 - 1e-6)
    total = jackknife(Clusters(events / shares, exposure, shares))
    dispersion = total.se**2 / max(total_events, 1)
    df = total.df if stated else total.df + EXTRA_DF
    if (design_effect := min(dispersion * student_inflation(df, level), total_events)) <= 1:
        return exact_poisson(total_events, total_exposure, level)
    effective = total_events / design_effect, total_exposure / design_effect
    return exact_poisson(*effective, level, "quasi-poisson")


def variance_ratio(events: Floats, exposure: Floats) -> tuple[float, float]:
    """The counts' variance as a multiple of what one rate gives, and that ratio's own variance.

    Unlike Pearson's χ², this counts large rows more, as the rate does. Its moments are those of
    multinomial counts, given a total of two or more.
    """
    total, shares = events.sum(), exposure / exposure.sum()
    second, third = shares @ shares, shares**2 @ shares
    per_event = max(float(shares @ (1 - shares)), 1e-100)
    ratio = np.square(events - total * shares).sum() / (total * per_event)
    from_pairs, from_singles = second - 2 * third + second**2, third - second**2
    variance = (2 * (total - 1) * from_pairs + 4 * from_singles) / (total * per_event**2)
    return float(ratio), max(float(variance), 1e-9)
