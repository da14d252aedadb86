"""What an accuracy prints."""

from howsure.results.answer import Answer
from howsure.results.display import (
    ITEMS_ARE_RANDOM,
    estimate_text,
    interval_table,
    of_model,
    statement,
)
from howsure.results.document import Description


def describe_accuracy(result: Answer, counts: str, prior: str, basis: str = "") -> Description:
    """The intervals and what they mean. `counts` goes in brackets, and `basis` is a sentence."""
    quantity = result.quantity()
    heading = f"accuracy {estimate_text(result, quantity)}" + f" ({counts})" * bool(counts)
    return Description(
        statement(result, quantity, f"The accuracy{of_model(result)}"),
        [interval_table(result, quantity, heading)],
        f"{basis or ITEMS_ARE_RANDOM} The model has {prior}.",
    )
