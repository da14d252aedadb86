"""Choosing the model of right and wrong answers, or of any scores that all lie on their bounds."""

from dataclasses import replace

import numpy as np

from howsure.core.groups import Clusters
from howsure.core.types import UNIT, Bounds
from howsure.data.items import Items
from howsure.frequentist.clustered import effective_size
from howsure.models.base import Joint
from howsure.models.beta_priors import UNIFORM, BetaPrior
from howsure.models.binomial import BetaBinomial
from howsure.models.means.cluster_correlation import ClusterCorrelation
from howsure.models.means.units import Units


def as_outcomes(items: Items, bounds: Bounds) -> Items | None:
    """The items as zeros and ones, if every score lies on one of two finite bounds."""
    low, high = bounds
    if bounds == UNIT:
        return items if items.binary else None
    if (
        items.summaries is not None
        or not np.isfinite(high - low)
        or not np.isin(items.raw, bounds).all()
    ):
        return None
    values, raw = ((scores - low) / (high - low) for scores in (items.values, items.raw))
    return replace(items, values=values, raw=raw)


def outcomes_model(
    outcomes: Items, weight: str, prior: BetaPrior, name: str, bounds: Bounds = UNIT
) -> BetaBinomial | Joint:
    """Counts for independent answers, and else clusters."""
    if outcomes.simple and outcomes.attempts.max() == 1:
        correct, n = np.array([[outcomes.values.sum()], [len(outcomes)]], float)
        return BetaBinomial(correct, n, prior, name, bounds=bounds, rows=outcomes.values > 0)
    return clustered_model(outcomes.clusters(weight), prior, name, bounds)


def clustered_model(
    clusters: Clusters, prior: BetaPrior, name: str, bounds: Bounds = UNIT
) -> Joint:
    """The overall score, beside the correlation within clusters, which is what `check` simulates.

    A prior of the user's counts in answers, so with one the clusters are taken as the number of
    independent answers that they are worth.
    """
    correlation = ClusterCorrelation(clusters)
    if prior == UNIFORM:
        means = bounds[0] + (bounds[1] - bounds[0]) * clusters.means
        units = Units(means[None], clusters.weights, clusters.sizes, np.ones(1), bounds, 0.0)
        return Joint((units.model(name), correlation))
    n = np.array([effective_size(clusters, 0.95)])
    counts = BetaBinomial(
        clusters.mean * n, n, prior, name, bounds=bounds, outcome="effective_correct"
    )
    return Joint((counts, correlation))


def clusters_in(model: object) -> Clusters | None:
    """Those of a `clustered_model`."""
    last = model.parts[-1] if isinstance(model, Joint) else None
    return last.clusters if isinstance(last, ClusterCorrelation) else None
