"""What a scaling law prints."""

from howsure.core.groups import label_text
from howsure.models.scaling import ScalingLaw
from howsure.results.answer import Answer
from howsure.results.display import (
    estimate_text,
    interval_table,
    label_table,
    name_list,
    with_interval,
)
from howsure.results.document import Block, Description


def describe_law(result: Answer, law: ScalingLaw) -> Description:
    """The law, its parts, and how to split a budget."""
    names, outcome = list(map(label_text, law.rows.columns)), label_text(law.rows.outcome)
    exponent, floor = result.quantity(), result.quantity("floor")
    terms = " + ".join(f"coefficient × {name}^\N{MINUS SIGN}exponent" for name in names)
    exponents = [f"{with_interval(result, exponent, i)} in {name}" for i, name in enumerate(names)]
    summary: list[Block] = [
        f"{outcome} = floor + {terms}, from {len(law.rows.values):,} rows",
        *label_table(result, exponent, "column"),
    ]
    blocks: list[Block] = [interval_table(result, floor, f"floor {estimate_text(result, floor)}")]
    if len(names) == 2:
        split = with_interval(result, result.quantity("split_exponent"))
        blocks.append(f"As the budget grows, {names[0]} should grow as its power {split}.")
    if law.budget is not None:
        best = result.quantity("best_split").credible(result.level, "eti")
        sizes = [
            f"{x} = {i.estimate:.3g} ({i.lower:.3g} to {i.upper:.3g})"
            for x, i in zip(names, best, strict=True)
        ]
        summary.append(
            f"If the law holds there, the best split of {law.budget:.3g} is {name_list(sizes)}."
        )
    return Description(
        f"{outcome} falls with an exponent of {name_list(exponents)}, towards a floor of "
        f"{with_interval(result, floor)}.",
        summary,
        "The runs' noise and the law's misfit are random. Least squares takes the rows as "
        "independent, and the law as exact.",
        blocks,
    )
