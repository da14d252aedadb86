"""The difference between two configs' curves."""

from howsure.comparisons.quantity import Quantity
from howsure.results.answer import Answer
from howsure.results.derived.difference import Counterpart
from howsure.results.display import collapse_sentence
from howsure.results.text.curve import gap, stretches


def counterpart(result: Answer, quantity: Quantity, a: int, b: int) -> Counterpart:
    """A difference in final scores comes with that of the curves."""
    if quantity is not result.compared:
        return Counterpart(f"in {quantity.name}")
    first, second = quantity.labels[a], quantity.labels[b]
    curve = gap(result, first, second)
    remarks = stretches(result, first, second, curve), collapse_sentence(result, [first, second])
    return Counterpart(
        "in final score", quantities=[curve] if curve else [], remarks=list(filter(None, remarks))
    )
