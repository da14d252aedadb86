"""What a summary of the user's own draws prints."""

from howsure.core.groups import label_text
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import column_table, digits_for, interval_table, statement
from howsure.results.document import Block


def describe_draws(result: Answer) -> list[Block]:
    """Each variable's intervals, and how well it was sampled."""
    found, main = result.diagnostics, result.quantity()
    chains, draws = main.posterior.values.shape[:2]
    health = f"From {chains * draws:,} draws in {chains:,} chain{'s' * (chains > 1)}"
    if found.ess is not None:
        health += f": at least {found.ess:,.0f} effective, R-hat at most {found.rhat:.3f}"
    if len(result.quantities) > 1 or main.labels:
        return [*_table(result), f"{health}."]
    name, median = label_text(main.name), digits_for(result, main)(result.credible().estimate)
    return [
        interval_table(result, main, f"{name} {median} (median)"),
        statement(result, main, "your model and data", name),
        f"{health}.",
    ]


def _table(result: Answer) -> list[Block]:
    names, rows, level = [], [], level_text(result.level)
    for quantity in result.quantities:
        hpd, eti = (quantity.credible(result.level, method) for method in ("hpd", "eti"))
        for i, label in enumerate(quantity.labels or [None]):
            digits = digits_for(result, quantity, i)
            names.append(quantity.name + f"[{label_text(label)}]" * bool(quantity.labels))
            rows.append([digits(hpd[i].estimate), digits.span(hpd[i]), digits.span(eti[i])])
    header = "median", f"{level} credible\nHPD", f"{level} credible\nequal-tailed"
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    return column_table("variable", names, columns)
