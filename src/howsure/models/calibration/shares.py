"""What the models with Beta priors on shares have in common."""

import numpy as np
from scipy import special

from howsure.core.types import Floats

# Past this concentration, differences of log-gammas are mostly rounding error.
MOST_CONCENTRATION = 1e9
CAVEAT = (
    "This checks the model of the gaps; for calibration itself, see the p-value. It seldom notices "
    "one bad bin or a few wrong labels, which the credible intervals of the errors can miss. Their "
    "confidence intervals assume no pattern."
)


def log_evidence(hits: Floats, misses: Floats, a: Floats, b: Floats, total: Floats) -> Floats:
    """The log chance of one sequence of outcomes, for a share with a Beta(a, b) prior.

    `total` is a + b, which often has fewer dimensions. This is three times as fast as `betaln`.
    """
    log_gamma = special.gammaln
    rising = log_gamma(a + hits) - log_gamma(a) + log_gamma(b + misses) - log_gamma(b)
    return rising + (log_gamma(total) - log_gamma(total + hits + misses))


def residuals(hits: Floats, n: Floats, a: Floats, b: Floats) -> Floats:
    """Counts in standard deviations of their Beta-binomial. A quarter allows for their steps."""
    share = a / (a + b)
    variance = n * share * (1 - share) * (a + b + n) / (a + b + 1)
    return (hits - n * share) / np.sqrt(variance + 1 / 4)
