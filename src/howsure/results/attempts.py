"""pass@k and pass^k, from several attempts at each item."""

from dataclasses import replace
from typing import Any

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_counts
from howsure.core.errors import InputError
from howsure.core.interval import by_methods
from howsure.core.types import UNIT
from howsure.data.items import Items
from howsure.frequentist.clustered import clustered_wilson
from howsure.frequentist.proportions import all_among
from howsure.inference.engines import infer
from howsure.inference.sample import Sample
from howsure.models.base import Joint
from howsure.models.means.units import Units
from howsure.results.answer import Answer
from howsure.results.display import quantity_columns

_TITLES = {"pass_at_k": "pass@k: any of k is right", "pass_all_k": "pass^k: all k are right"}


def with_attempts[R: Answer](result: R, outcomes: Items, k: Any, weight: str) -> R:
    """Add the means over items of the unbiased estimates of Chen et al. (2021)."""
    counts = check_counts("k", k, minimum=1)
    attempts, rng = outcomes.attempts, result.generator()
    if not counts or counts[-1] > attempts.min():
        raise InputError(
            f"k={k!r} needs that many attempts at every item, and the fewest is "
            f"{attempts.min():,.0f}. Give a smaller k, or name the items with item=."
        )
    right = np.round(outcomes.values * attempts)
    chances = {
        "pass_at_k": [1 - all_among(attempts - right, attempts, count) for count in counts],
        "pass_all_k": [all_among(right, attempts, count) for count in counts],
    }
    sample = Sample({"main": result.quantity().posterior}, result.diagnostics)
    models, quantities = [], []
    for name, values in chances.items():
        # An item's attempts hold only so many separate sets of k.
        sets = [
            replace(outcomes, values=own, attempts=attempts / count)
            for own, count in zip(values, counts, strict=True)
        ]
        units = Units.of(sets, weight, UNIT, 0.0)
        models.append(model := units.model(name, labels=tuple(counts), dim="k"))
        sample = sample.beside(infer(model, "auto", rng), rng)
        intervals = by_methods([clustered_wilson(x.clusters(weight), result.level) for x in sets])
        quantities.append(
            Quantity(name, sample[name], tuple(counts), "k", intervals, bounds=UNIT, percent=True)
        )
    result.quantities = [*result.quantities, *quantities]
    result.model = result.model and Joint((result.model, *models))
    result.summary += ["", *quantity_columns(result, "k", _TITLES)]
    return result
