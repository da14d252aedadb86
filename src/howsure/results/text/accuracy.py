"""What an accuracy prints."""

from howsure.results.answer import Answer
from howsure.results.display import estimate_text, interval_table, statement
from howsure.results.document import Block


def describe_accuracy(result: Answer, counts: str, prior: str, basis: str = "") -> list[Block]:
    """The intervals and what they mean. `counts` goes in brackets, and `basis` is a sentence."""
    quantity = result.quantity()
    heading = f"accuracy {estimate_text(result, quantity)}" + f" ({counts})" * bool(counts)
    return [
        interval_table(result, quantity, heading),
        statement(result, quantity, f"these data and {prior}", "accuracy"),
        *filter(None, [basis]),
    ]
