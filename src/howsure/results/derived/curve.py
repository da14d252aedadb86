"""The difference between two configs' curves."""

from itertools import groupby

from howsure.comparisons.band import whole_curve
from howsure.comparisons.quantity import Quantity
from howsure.core.groups import label_text
from howsure.core.types import Label
from howsure.models.closed_forms.posterior import Draws
from howsure.results.answer import Answer
from howsure.results.derived.difference import Counterpart
from howsure.results.digits import level_text
from howsure.results.display import collapse_sentence, name_list, verdicts_against_zero


def places_of(mean: Quantity, config: Label) -> dict[float, int]:
    """For each step of a config's curve, its position among the labels."""
    return {step: i for i, (own, step) in enumerate(mean.labels) if own == config}  # type: ignore[misc, has-type]


def gap(result: Answer, a: Label, b: Label) -> Quantity | None:
    """The curve of a less that of b, with its band, on the steps that both have."""
    mean = result.quantity("mean")
    first, second = places_of(mean, a), places_of(mean, b)
    if not (steps := [step for step in first if step in second]):
        return None
    values = mean.posterior.values
    gaps = values[..., [first[x] for x in steps]] - values[..., [second[x] for x in steps]]
    # The band of one pair allows for the others by Bonferroni's bound.
    count = len(result.compared)
    each = 1 - (1 - result.level) / (count * (count - 1) / 2)
    band = whole_curve(gaps.reshape(-1, len(steps)), each, stated=result.level)
    return Quantity("gap", Draws(gaps), tuple(steps), "step", simultaneous=band)


def stretches(result: Answer, a: Label, b: Label, curve: Quantity | None) -> str:
    """A sentence on where each is ahead."""
    if curve is None:
        return "The two curves have no step in common."
    leads: dict[str, list[str]] = {"better": [], "worse": [], "unclear": []}
    for verdict, pairs in groupby(
        zip(verdicts_against_zero(result, curve), curve.labels, strict=True), lambda x: x[0]
    ):
        steps = [f"{step:,.10g}" for _, step in pairs]
        leads[verdict].append(" to ".join(dict.fromkeys([steps[0], steps[-1]])))
    parts = [
        f"{label_text(name)} is ahead at {result.about['step']} {name_list(leads[verdict])}"
        for name, verdict in ((a, "better"), (b, "worse"))
        if leads[verdict]
    ]
    text = (
        "; ".join(parts)
        or f"Neither {label_text(a)} nor {label_text(b)} is shown to be ahead at any step"
    )
    return f"{text} ({level_text(result.level)} credible for all steps at once)."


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
