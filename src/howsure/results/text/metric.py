"""What a metric prints."""

from typing import Any

import numpy as np

from howsure.models.means.dirichlet import DirichletMeans
from howsure.results.answer import Answer
from howsure.results.display import (
    estimate_text,
    interval_table,
    label_table,
    ranking_table,
    statement,
)
from howsure.results.document import Block
from howsure.results.text.mean import prior_mass_text


def describe_metric(result: Answer, unit: str, resamples: int) -> list[Block]:
    """The intervals, and how they were made. `unit` is what was resampled, such as "cluster"."""
    quantity, title, extent = result.quantity(), result.about["title"], result.about["extent"]
    method = (
        f"Bayesian bootstrap, with {_prior_text(result.model)}; {resamples:,} resamples. "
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


def _prior_text(model: Any) -> str:
    if isinstance(model, DirichletMeans):
        return prior_mass_text(model)
    mass = np.format_float_positional(model.prior_mass, precision=2, trim="-")
    return f"prior mass {mass} on {model.pseudo_items}"
