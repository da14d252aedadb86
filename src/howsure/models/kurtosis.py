"""Heavy tails, as a factor between a population's variance and that of the values in one study.

n values with excess kurtosis κ have a variance that strays from their population's by more than χ²
allows, by a relative variance of κ / n. So a study's values are Normal(0, sd² × tail_factor), where
the factor is log-normal with mean 1. The sd of its log is `frequentist.anova.tail_spread`.

A reduction samples the study's own sd, which is all that the likelihood sees, and the factor's
standard normal `z`. They are nearly independent, and on the log scale the Jacobian is 1.
"""

from typing import Any

import numpy as np

from howsure.core.types import Floats

# A log-normal needs some width. This much changes an sd by 0.05%.
_LEAST_SPREAD = 1e-3


def define_tail_factor(pm: Any, spread: Any, name: str = "tail_factor", **options: Any) -> Any:
    """Add the factor to the open PyMC model."""
    spread = np.maximum(spread, _LEAST_SPREAD)
    return pm.LogNormal(name, mu=-(spread**2) / 2, sigma=spread, **options)


def tail_factor(z: Floats, spread: Any) -> Floats:
    """The factor that standard normal variates stand for."""
    spread = np.maximum(spread, _LEAST_SPREAD)
    return np.exp(spread * z - spread**2 / 2)
