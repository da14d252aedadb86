"""What a metric prints."""

from typing import Any

from howsure.models.means.dirichlet import DirichletMeans
from howsure.results.answer import Answer
from howsure.results.display import (
    estimate_text,
    interval_table,
    ranking,
)
from howsure.results.document import Description
from howsure.results.text.mean import prior_mass_text


def describe_metric(result: Answer, unit: str, resamples: int) -> Description:
    """The intervals, and how they were made. `unit` is what was resampled, such as "cluster"."""
    quantity, title, extent = result.quantity(), result.about["title"], result.about["extent"]
    method = (
        f"Bayesian bootstrap, with {_prior_text(result.model)}; {resamples:,} resamples. "
        f"The {unit}s are treated as a random sample."
    )
    ranked = ranking(result, quantity, "system", title)
    if len(quantity) == 1:
        heading = f"{title} {estimate_text(result, quantity)} ({extent})"
        return Description(ranked.conclusion, [interval_table(result, quantity, heading)], method)
    direction = f" ({result.better} is better)" if result.better else ""
    summary = [f"{title} on {extent}{direction}", *ranked.summary]
    return ranked._replace(summary=summary, random=method)


def _prior_text(model: Any) -> str:
    if isinstance(model, DirichletMeans):
        return prior_mass_text(model)
    return f"prior mass {model.prior_mass:.3g} on {model.pseudo_items}"
