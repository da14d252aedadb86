"""What the slices of a result print."""

from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import (
    column_table,
    estimate_cells,
    method_name,
    name_list,
    row_digits,
    span_cells,
    value_cells,
)


def add_slices(result: Answer, of_difference: bool, is_reversed: bool = False) -> None:
    """Put a row for each slice in the summary, and those that stand out in the conclusion."""
    own, pooled = result.quantity("slice"), result.quantity("shrunk_slice")
    level, digits = level_text(result.level), row_digits(result, pooled)
    verdicts = ["" if word == "unclear" else word for word in result.slice_verdicts.values()]
    columns = {
        "items": [f"{size:,.0f}" for size in result.about["slice_sizes"]],
        "own": value_cells(digits, own.estimates(result.level)),
        f"{level} credible\nHPD": span_cells(digits, own.credible(result.level, "hpd")),
        f"{level} confidence\n{method_name(own.recommended_method)}": span_cells(
            digits, own.recommended
        ),
        f"pooled\n{level} HPD": estimate_cells(result, pooled),
    }
    columns |= {"verdict": verdicts} if any(verdicts) else {}
    named = {
        word: [label_text(x) for x, own in zip(own.labels, verdicts, strict=True) if own == word]
        for word in dict.fromkeys(filter(None, verdicts))
    }
    than, scope = " than the whole" * (not of_difference), f"{level} for all slices at once"
    findings = [f"{word.title()}{than} ({scope}): {name_list(x)}." for word, x in named.items()]
    nothing = "shows a difference" if of_difference else "is shown to differ from the whole"
    first = "best" if is_reversed else "worst" if result.better else "lowest"
    findings = findings or [f"No slice {nothing} ({scope})."]
    result.conclusion = " ".join([result.conclusion, *findings])
    result.summary += [
        "",
        f"{counted(len(own), 'slice')}, {first} first. A pooled value leans on the other slices.",
        *column_table(label_text(result.about["by"]), own.labels, columns),
    ]
