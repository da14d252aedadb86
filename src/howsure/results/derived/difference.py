"""The difference between two labels of a Result, from their joint posterior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.comparisons.verdicts import Contrast
from howsure.core.groups import label_text
from howsure.core.interval import Interval
from howsure.models.base import import_pymc
from howsure.results.answer import Answer
from howsure.results.display import score_name
from howsure.results.parts import own_part
from howsure.results.slices import with_slices_of
from howsure.results.text.difference import describe_difference


@dataclass(frozen=True)
class Counterpart:
    """What an analysis adds to a difference. Any `confidence` replaces that from the `pairs`."""

    basis: str = "from the joint posterior"
    confidence: Mapping[str, Sequence[Interval | None]] | None = None
    quantities: Sequence[Quantity] = ()
    remarks: Sequence[str] = ()


def derive[R: Answer](source: R, name: str, a: int, b: int, rope: float) -> R:
    """The labels at positions a and b of the quantity of this name."""
    quantity = source.quantity(name)
    difference = Comparisons(quantity, source.level).difference(a, b)
    counterpart = own_part("derived", source.analysis, "counterpart")
    added = counterpart(source, quantity, a, b) if counterpart else Counterpart()
    if added.confidence is not None:
        difference = replace(difference, confidence=added.confidence)
    first, second = (label_text(quantity.labels[i]) for i in (a, b))
    result = source.derived(
        "difference",
        (name, a, b, rope),
        [difference, *added.quantities],
        source.direction(quantity),
        Contrast(first, second, rope, len(quantity), has_baseline=quantity.baseline is not None),
    )
    subject = score_name(source)
    if quantity.name not in ("mean", "score", "rating", source.about.get("title", subject)):
        subject = f"{quantity.name} {subject}" if quantity is source.compared else quantity.name
    result.described(describe_difference, added.basis, source.random, subject)
    result.summary += added.remarks
    if (pair := source.about.get("sliced_pair")) and quantity is source.quantity():
        return with_slices_of(result, source, a != pair[0])
    return result


def graph_of(result: Answer) -> Any:
    """The fit's PyMC model, or None. A difference of its labels, or a further model, is added."""
    model, origin = result.fitted.model, result.origin
    graph = None if model is None else model.graph()
    if graph is not None and origin is not None and result.model is not None:
        with graph:
            result.model.define(import_pymc())
    if graph is not None and origin is not None and origin.step == "difference":
        name, a, b, _ = origin.arguments
        if origin.source.origin is None and name in graph.named_vars:
            with graph:
                import_pymc().Deterministic("difference", graph[name][a] - graph[name][b])
    return graph
