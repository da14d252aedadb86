"""What a metric prints."""

from howsure.results.answer import Answer
from howsure.results.display import (
    estimate_text,
    interval_table,
    label_table,
    ranking_table,
    statement,
)
from howsure.results.document import Block


def describe_metric(result: Answer, unit: str, resamples: int) -> list[Block]:
    """The intervals, and how they were made. `unit` is what was resampled, such as "cluster"."""
    quantity, title, extent = result.quantity(), result.about["title"], result.about["extent"]
    method = (
        f"{_model_text(result)}; {resamples:,} resamples. "
        f"The {unit}s are treated as a random sample."
    )
    if quantity.labels:
        direction = f" ({result.better} is better)" if result.better else ""
        table = ranking_table if len(quantity) > 1 else label_table
        return [f"{title} on {extent}{direction}", *table(result, quantity, "system"), method]
    return [
        interval_table(result, quantity, f"{title} {estimate_text(result, quantity)} ({extent})"),
        statement(result, quantity, "these data and a weak prior", title),
        method,
    ]


def _model_text(result: Answer) -> str:
    model = result.model
    mass = f"{model.prior_mass:,.2f}".rstrip("0").rstrip(".")
    items = "item" if mass == "1" else "items"
    return f"Bayesian bootstrap, with a prior mass of {mass} {items} on {model.pseudo_items}"
