"""A report's table of comparisons."""

from howsure.core.groups import label_text
from howsure.core.scale import best_first
from howsure.results.digits import chance, level_text
from howsure.results.display import (
    contenders,
    digits_for,
    estimate_text,
)
from howsure.results.document import Block, Table
from howsure.results.result import Result

MOST_COMPARISONS = 12


def comparisons(result: Result, rope: float | None) -> list[Block]:
    """The leader against its nearest rivals."""
    main = result.compared
    if len(main) < 2 or not contenders(result, main):
        return []
    order = best_first(main.posterior.quantile(0.5), result.better)
    leader, *others = (main.labels[i] for i in order[: MOST_COMPARISONS + 1])
    rows = []
    for other in others:
        gap = result.compare(leader, other, rope=rope)
        difference = gap.quantity()
        digits, (interval,) = digits_for(gap, difference), difference.deciding(gap.level)
        above = chance(gap.probability(above=0))
        rows.append(
            [
                label_text(other),
                estimate_text(gap, difference),
                digits.span(interval),
                above,
                gap.verdict,
            ]
        )
    scope = "\nfor all pairs at once" * (len(main) > 2)
    header = [
        f"{label_text(leader)} less",
        "difference",
        f"{level_text(result.level)} credible{scope}",
        "P(above 0)\nunadjusted",
        "verdict",
    ]
    hidden = len(main) - 1 - len(others)
    return [
        Table(header, rows, "<>>><"),
        *[f"The other {hidden:,} lie further behind."] * bool(hidden),
    ]
