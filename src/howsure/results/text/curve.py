"""What a study of learning curves prints."""

from itertools import groupby

import numpy as np

from howsure.comparisons.band import whole_curve
from howsure.comparisons.quantity import Quantity
from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.core.types import Label
from howsure.frequentist.pairs import level_for_pairs
from howsure.models.closed_forms.posterior import Draws
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import (
    collapse_sentence,
    name_list,
    quantity_columns,
    ranking,
    verdicts_against_zero,
)
from howsure.results.document import Description


def describe_curves(result: Answer, runs: np.ndarray) -> Description:
    """The final scores, where one of two is ahead, and the other figures of a run."""
    about, final = result.about, result.quantity("final")
    sizes = " to ".join(f"{size:,}" for size in sorted({runs.min(), runs.max()}))
    extent = f"{counted(len(final), 'config')} × {sizes} runs"
    kind = "mean"
    if about["tasks"] > 1:
        extent, kind = f"{extent} × {about['tasks']:,} fixed tasks", "interquartile mean"
    ranked = ranking(result, final, "config", f"final {about['score']}")
    findings = [ranked.conclusion, collapse_sentence(result)]
    if len(final) == 2:
        a, b = final.labels
        findings.append(stretches(result, a, b, gap(result, a, b)))
    titles = {
        "area": "area",
        "steps_to_target": "steps to target",
        "reach_rate": "runs that reach it",
    }
    blocks = [*ranked.further, "", *quantity_columns(result, "config", titles)]
    if (span := about["area"])[0] < span[1]:
        blocks.append(f"The area is the mean score from {span[0]:,.10g} to {span[1]:,.10g}.")
    if about["target"] is not None:
        blocks.append(
            f"A run that never reaches {about['target']:g} counts as {about['horizon']:,.10g} "
            "steps, so where some do not, the steps are a lower limit."
        )
    heading = f"{about['score']} by {about['step']}: {extent} ({result.better} is better)"
    return Description(
        " ".join(filter(None, findings)),
        [heading, *ranked.summary],
        f"Each figure is the {kind} over runs, which are random.",
        blocks if ranked.further else blocks[1:],
    )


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
    each = level_for_pairs(result.level, len(result.compared))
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
