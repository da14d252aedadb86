"""What a leaderboard adds to the difference between two of its labels."""

from typing import Any

from howsure.comparisons.quantity import Quantity
from howsure.core.interval import by_method
from howsure.core.scale import difference_bounds
from howsure.results.answer import Answer
from howsure.results.derived.difference import Counterpart
from howsure.results.text.leaderboard import adjustment_remarks


def counterpart(result: Answer, quantity: Quantity, a: int, b: int) -> Counterpart:
    """Two scores on one task, or at one k, also have a confidence interval."""
    if quantity.pairs is not None:
        remarks = adjustment_remarks(quantity.pairs.adjust, len(quantity))
        return Counterpart(result.about["basis"], remarks=remarks)
    basis = f"in {quantity.name}"
    if quantity.name not in result.about:
        return Counterpart(basis)
    labels: Any = quantity.labels
    (first, key), (second, other_key) = labels[a], labels[b]
    if key != other_key:
        return Counterpart(basis)
    models = [model for model, own in labels if own == key]
    pairs = result.about[quantity.name][key]
    interval = pairs.alone(models.index(first), models.index(second), result.level)
    return Counterpart(basis, by_method(interval.within(difference_bounds(quantity.bounds))))
