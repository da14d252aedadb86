"""The estimates behind the t intervals of per-item scores, and of reported ones."""

from dataclasses import replace

import numpy as np

from howsure.core.errors import InputError
from howsure.core.types import Floats
from howsure.data.items import Items
from howsure.frequentist.clustered import jackknife
from howsure.frequentist.estimate import Estimate, rounding_error, satterthwaite


def mean_of_items(items: Items, values: Floats, weight: str, step: float) -> Estimate:
    """The mean of a value for each item, with an error that allows for clusters and rounding."""
    if items.summaries is not None:
        return reported_mean(items, step)
    if len(items) < 2:
        raise InputError(
            "One value cannot show how much values vary. An interval needs at least 2."
        )
    if items.simple:
        return Estimate.of_mean(values, step)
    return jackknife(items.clusters(weight, values), rounding_error(values, step))


def padded(estimate: Estimate, items: Items, shares: Floats, weight: str, reach: float) -> Estimate:
    """With two more disagreements, each the smallest that was seen, as in Bonett and Price (2012).

    Otherwise systems that seldom disagree get an interval that is far too narrow. `shares` are the
    items' values as shares of their range, and `reach` is the size of a whole disagreement.
    """
    clusters = items.clusters(weight, shares)
    departures = clusters.weights * np.abs(clusters.means - round(clusters.mean))
    seen = departures[departures > 1e-12]
    smallest = seen.min() if len(seen) and not _is_plain(items) else clusters.weights.mean()
    return replace(estimate, se=float(np.hypot(estimate.se, np.sqrt(2) * smallest * reach)))


def _is_plain(items: Items) -> bool:
    return items.simple and items.attempts.max() == 1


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
