"""The mean of reported scores that each come with a standard error."""

import numpy as np

from howsure.core.errors import InputError
from howsure.data.items import Items
from howsure.frequentist.estimate import Estimate, satterthwaite


def reported_mean(items: Items, step: float) -> Estimate:
    """The weighted mean over fixed tasks, whose scores were rounded to `step`."""
    summaries = items.summaries
    if summaries is None or summaries.se is None:
        raise InputError("A reported score needs its n, sd or se.")
    weights = np.ones(len(items)) if items.weights is None else items.weights
    weights = weights / weights.sum()
    variances = weights**2 * np.maximum(summaries.se**2, step**2 / 12)
    df = np.inf
    if summaries.n is not None:
        df = float(satterthwaite(*zip(variances, np.maximum(summaries.n - 1, 1), strict=True)))
    return Estimate(float(weights @ items.values), float(np.sqrt(variances.sum())), df)
