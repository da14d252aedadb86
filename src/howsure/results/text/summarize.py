"""What a summary of the user's own draws prints."""

from howsure.core.groups import label_text
from howsure.results.answer import Answer
from howsure.results.display import (
    column_table,
    credible_columns,
    digits_for,
    interval_table,
    name_list,
    statement,
)
from howsure.results.document import Block, Description


def describe_draws(result: Answer) -> Description:
    """Each variable's intervals, and how well it was sampled."""
    found, main = result.diagnostics, result.quantity()
    chains, draws = main.posterior.values.shape[:2]
    health = f"From {chains * draws:,} draws in {chains:,} chain{'s' * (chains > 1)}"
    if found.ess is not None:
        health += f": at least {found.ess:,.0f} effective, R-hat at most {found.rhat:.3f}"
    random = f"{health}. What is random is as your model has it."
    if len(result.quantities) > 1 or main.labels:
        names = name_list([label_text(one.name) for one in result.quantities])
        return Description(f"The posterior of {names}:", _table(result), random)
    name, median = label_text(main.name), digits_for(result, main)(result.credible().estimate)
    table = interval_table(result, main, f"{name} {median} (median)")
    return Description(statement(result, main, name), [table], random)


def _table(result: Answer) -> list[Block]:
    names, rows = [], []
    for quantity in result.quantities:
        hpd, eti = (quantity.credible(result.level, method) for method in ("hpd", "eti"))
        for i, label in enumerate(quantity.labels or [None]):
            digits = digits_for(result, quantity, i)
            names.append(quantity.name + f"[{label_text(label)}]" * bool(quantity.labels))
            rows.append([digits(hpd[i].estimate), digits.span(hpd[i]), digits.span(eti[i])])
    medians, *spans = map(list, zip(*rows, strict=True))
    columns = {"median": medians, **credible_columns(result.level, *spans)}
    return column_table("variable", names, columns)
