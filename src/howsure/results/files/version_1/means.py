"""Version 1's fits of `accuracy`, `mean` and `compare`."""

from typing import Any

import numpy as np

from howsure.core.groups import Clusters
from howsure.frequentist.estimate import Estimate
from howsure.models.base import Model
from howsure.models.binomial import BetaBinomial
from howsure.models.difference import Difference
from howsure.models.means.outcomes import clustered_model
from howsure.models.means.student import StudentMeans
from howsure.models.paired import PairedOutcomes
from howsure.results.answer import Answer


def upgrade(old: Any, result: Answer) -> Answer:
    """The files hold counts, clusters or t estimates, but never single values."""
    name = result.quantity().name
    model: Model
    match old.type:
        case "CountedAccuracy" | "MeanOfOutcomes":
            model = _counts(old, name)
        case "ClusteredAccuracy" | "MeanOfClusteredOutcomes":
            clusters = Clusters(old.clusters.means, old.clusters.sizes, old.clusters.weights)
            model = clustered_model(clusters, old.prior, name)
            result.about = {"unit": "attempt" if "attempts" in old.extent else "item"}
        case "PairedOutcomes":
            model = PairedOutcomes(np.array(old.counts), old.prior)
        case "IndependentOutcomes":
            model = Difference.of(_counts(old.a, name), _counts(old.b, name))
        case _:
            estimates = tuple(Estimate(one.value, one.se, one.df) for one in old.model.estimates)
            estimate = estimates[0] - estimates[1] if estimates[1:] else estimates[0]
            model = StudentMeans.of(name, estimate, old.model.bounds, prior=old.model.prior)
            result.about = {"estimate": estimate}
            if old.type == "MeanDifference":
                result.about |= {"estimates": estimates, "items": old.items}
    result.model = model
    return result


def _counts(old: Any, name: str) -> BetaBinomial:
    return BetaBinomial(np.array([old.correct], float), np.array([old.n], float), old.prior, name)
