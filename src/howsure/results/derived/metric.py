"""What a metric adds to the difference between two systems."""

from howsure.comparisons.quantity import Quantity
from howsure.core.scale import difference_bounds
from howsure.frequentist.bootstrap import Replicates, with_width
from howsure.results.answer import Answer
from howsure.results.derived.difference import Counterpart


def counterpart(result: Answer, quantity: Quantity, a: int, b: int) -> Counterpart:
    """Every method's interval from the paired resamples."""
    replicates = quantity.pairs
    if not isinstance(replicates, Replicates):
        return Counterpart()
    intervals = with_width(replicates.by_method(result.level, a, b))
    for together in replicates.intervals(a, b, result.level)[1:]:
        intervals[together.method] = together.within(difference_bounds(quantity.bounds))
    basis = f"{result.about['title']} paired on {result.about['extent']}"
    return Counterpart(basis, {method: [one] for method, one in intervals.items()})
