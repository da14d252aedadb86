"""The tables and sentences that several analyses print alike."""

from collections.abc import Mapping, Sequence

import numpy as np

from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.comparisons.verdicts import Contrast
from howsure.core.groups import label_text
from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.types import Label
from howsure.results.answer import Answer
from howsure.results.digits import Digits, chance, level_text, p_value_text, rank_text
from howsure.results.document import Block, Table

# Longer tables are cut when printed; `table()` has every row.
MOST_ROWS = 25

_METHOD_NAMES = {
    "hpd": "HPD",
    "eti": "equal-tailed",
    "anova": "ANOVA",
    "bca": "BCa",
    "delong": "DeLong",
    "mover": "MOVER",
    "paired-t": "paired t",
    "welch": "Welch t",
}
_SURNAMES = (
    "bonett-price",
    "clopper-pearson",
    "jeffreys",
    "laplace",
    "nadeau-bengio",
    "newcombe",
    "satterthwaite",
    "wald",
    "wilson",
)


def method_name(method: str) -> str:
    """A method's name as it is written in a paper."""
    if method.startswith("widened-"):
        return f"widened {method_name(method.removeprefix('widened-'))}"
    if method in _SURNAMES:
        return method.title().replace("-", "\N{EN DASH}")
    return _METHOD_NAMES.get(method, method)


def digits_for(result: Answer, quantity: Quantity, position: int = 0) -> Digits:
    """The rounding of the label at `position`. Labels with one unit share their typical one."""
    hpd = quantity.credible(result.level, "hpd")
    width = hpd[position].width if quantity.own_units else np.median([one.width for one in hpd])
    return Digits.supporting(float(width), result.diagnostics.ess, quantity.percent)


def estimate_text(result: Answer, quantity: Quantity, position: int = 0) -> str:
    """One label's estimate, rounded."""
    return digits_for(result, quantity, position)(quantity.estimates(result.level)[position])


def interval_table(result: Answer, quantity: Quantity, heading: str) -> Table:
    """One number's intervals, a row for each method."""
    digits = digits_for(result, quantity)
    rows = [
        [f"  {interval.kind:<13}{method_name(interval.method):<18}", _with_p(digits, interval)]
        for interval in result.shown(quantity, 0)
    ]
    return Table([heading, f"{level_text(result.level)} interval"], rows)


def statement(result: Answer, quantity: Quantity, given: str, subject: str) -> str:
    """The sentence that says what the HPD interval means."""
    digits, interval = digits_for(result, quantity), quantity.credible(result.level, "hpd")[0]
    place = f"between {digits(interval.lower)} and {digits(interval.upper)}"
    if interval.segments:
        place = f"within {digits.span(interval)}"
    return f"Given {given}, {subject} lies {place} with probability {level_text(result.level)}."


def with_interval(result: Answer, quantity: Quantity, position: int = 0) -> str:
    """One label's estimate and HPD interval for a sentence: "76% (95% credible: 72% to 81%)"."""
    digits = digits_for(result, quantity, position)
    hpd = quantity.credible(result.level, "hpd")[position]
    estimate = estimate_text(result, quantity, position)
    return f"{estimate} ({level_text(result.level)} credible: {digits.span(hpd)})"


def label_table(
    result: Answer,
    quantity: Quantity,
    heading: str,
    extra: Mapping[str, Sequence[str]] | None = None,
    bold: Sequence[int] = (),
) -> list[Block]:
    """A quantity's intervals, a row for each label, and then any `extra` columns."""
    level, shown = level_text(result.level), range(min(len(quantity), MOST_ROWS))
    digits = [digits_for(result, quantity, i) for i in shown]
    hpd, eti = quantity.credible(result.level, "hpd"), quantity.credible(result.level, "eti")
    method, confidence = quantity.recommended_method, quantity.recommended
    estimates = quantity.estimates(result.level)
    columns = {
        quantity.name: [digits[i](estimates[i]) for i in shown],
        f"{level} credible\nHPD": [digits[i].span(hpd[i]) for i in shown],
        f"{level} credible\nequal-tailed": [digits[i].span(eti[i]) for i in shown],
    }
    if method:
        columns[f"{level} confidence\n{method_name(method)}"] = [
            digits[i].span(confidence[i]) for i in shown
        ]
    return column_table(heading, quantity.labels, {**columns, **(extra or {})}, bold)


def column_table(
    heading: str,
    labels: Sequence[Label],
    columns: Mapping[str, Sequence[str]],
    bold: Sequence[int] = (),
) -> list[Block]:
    """A table with a row for each label, cut to `MOST_ROWS`."""
    rows = [
        [label_text(label), *(cells[i] for cells in columns.values())]
        for i, label in enumerate(labels[:MOST_ROWS])
    ]
    table = Table([heading, *columns], rows, "<" + ">" * len(columns), frozenset(bold))
    hidden = len(labels) - MOST_ROWS
    return (
        [table, f"... and {hidden:,} more; table() or --json has all."] if hidden > 0 else [table]
    )


def estimate_cells(result: Answer, quantity: Quantity) -> list[str]:
    """Each label's estimate and HPD interval, as "76% (72% to 81%)"."""
    digits, spans = digits_for(result, quantity), quantity.credible(result.level, "hpd")
    pairs = zip(quantity.estimates(result.level), spans, strict=True)
    return [f"{digits(value)} ({digits.span(span)})" for value, span in pairs]


def quantity_columns(result: Answer, heading: str, titles: dict[str, str]) -> list[Block]:
    """A column for each of those quantities that the result has, which share their labels."""
    level, columns, labels = level_text(result.level), {}, tuple[Label, ...]()
    for quantity in (one for one in result.quantities if one.name in titles):
        labels, cells = quantity.labels, estimate_cells(result, quantity)
        if quantity.name == "new_run":
            spans = quantity.credible(result.level, "hpd")
            cells = list(map(digits_for(result, quantity).span, spans))
        columns[f"{titles[quantity.name]}\n{level} HPD"] = cells
    return column_table(heading, labels, columns) if columns else []


def describe_any(result: Answer) -> list[Block]:
    """Every quantity in turn, for a result with no text of its own."""
    blocks: list[Block] = []
    for quantity in result.quantities:
        if quantity.labels and not quantity.is_rank:
            blocks += [*label_table(result, quantity, quantity.dim), ""]
        elif not quantity.labels:
            heading = f"{label_text(quantity.name)} {estimate_text(result, quantity)}"
            blocks += [interval_table(result, quantity, heading), ""]
    return blocks[:-1]


def ranking_table(result: Answer, quantity: Quantity, heading: str) -> list[Block]:
    """`label_table` with ranks and chances of being best, and which differences are real."""
    extra = rank_columns(result, quantity) if quantity.baseline is None else {}
    bold = emphasised(result, quantity)
    table = label_table(result, quantity, heading, extra, bold)
    return [*table, "", *_real_differences(result, quantity)]


def rank_columns(result: Answer, quantity: Quantity) -> dict[str, list[str]]:
    """Each label's rank and its chance of being best, as `extra` columns of `label_table`."""
    ranks = result.quantity("rank").simultaneous
    best = result.probabilities(quantity.name).values()
    return {"rank": list(map(rank_text, ranks)), "P(best)\nunadjusted": list(map(chance, best))}


def contenders(result: Answer, quantity: Quantity) -> list[int]:
    """The positions of the labels that no other credibly beats; none where nothing is ranked."""
    main = result.compared
    if not result.better or len(quantity) < 2 or quantity.labels != main.labels or quantity.better:
        return []
    for ranks in result.quantities:
        if ranks.is_rank and quantity is main:
            return [i for i, rank in enumerate(ranks.simultaneous) if rank.lower == 1]
    beats = quantity.band(result.level).beats(result.better)
    return np.flatnonzero(~beats.any(axis=0)).tolist()


def emphasised(result: Answer, quantity: Quantity) -> list[int]:
    """The contenders to set in bold. One that collapses is one only by its wide interval."""
    found, collapses = contenders(result, quantity), result.about.get("collapses", {})
    if quantity is not result.compared:
        return found
    return [i for i in found if quantity.labels[i] not in collapses] or found


def collapse_sentence(result: Answer, labels: Sequence[Label] | None = None) -> str:
    """Which of these configs, or of all, had runs that collapsed; else empty."""
    counts = result.about.get("collapses", {})
    found = [
        f"{count:,} of {runs:,} runs" + f" of {label_text(label)}" * (len(result.compared) > 1)
        for label, (count, runs) in counts.items()
        if labels is None or label in labels
    ]
    return f"{name_list(found)} collapsed, so a mean is not the typical score." if found else ""


def verdicts_against_zero(result: Answer, quantity: Quantity) -> list[str]:
    """For labels that are differences: each one's verdict, allowing for their number."""
    judged = quantity.simultaneous or quantity.credible(result.level, "eti")
    above, below = ("better", "worse") if result.better == "higher" else ("worse", "better")
    return [above if one.lower > 0 else below if one.upper < 0 else "unclear" for one in judged]


def name_list(names: Sequence[str], most: int = 6) -> str:
    """Names as "a, b and c", counting those past `most`."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _real_differences(result: Answer, quantity: Quantity) -> list[Block]:
    """Who beats whom, for labels that are listed best first."""
    names = [label_text(label) for label in quantity.labels]
    beats = quantity.band(result.level).beats(result.direction(quantity))
    pairs, scope = len(names) * (len(names) - 1) // 2, f"{level_text(result.level)} credible"
    if quantity.baseline is not None:
        return _against_baseline(result, quantity)
    if pairs > 1:
        scope += f" for all {pairs:,} pairs at once, as are the ranks"
    if not beats.any():
        return [f"No difference is established ({scope}): these data can't tell which is best."]
    lines: list[Block] = [f"Real differences ({scope}):"]
    winners = np.flatnonzero(beats.any(axis=1))
    for i in winners[:6]:
        losers = [names[j] for j in np.flatnonzero(beats[i])]
        lines.append(f"  {names[i]} is better than {name_list(losers)}.")
    if len(winners) > 6:
        lines.append(f"  ... {beats.sum():,} pairs in all; compare(a, b) answers for any one.")
    if rivals := [names[j] for j in np.flatnonzero(~beats[0]) if j]:
        lines.append(f"These data can't tell {names[0]} from {name_list(rivals)}.")
    if beats.sum() < pairs - len(rivals):
        lines.append("No other difference is established.")
    return lines


def _against_baseline(result: Answer, quantity: Quantity) -> list[Block]:
    level = result.level
    assert quantity.baseline is not None
    others = [i for i in range(len(quantity)) if i != quantity.baseline]
    gaps = [Comparisons(quantity, level).difference(i, quantity.baseline) for i in others]
    digits = digits_for(result, gaps[0])
    columns = {
        "difference": [digits(gap.estimates(level)[0]) for gap in gaps],
        f"{level_text(level)} credible\nall at once": [
            digits.span((gap.simultaneous or gap.credible(level, "eti"))[0]) for gap in gaps
        ],
        "verdict": [Contrast("", "").verdict(gap, result.better, level) for gap in gaps],
    }
    heading = f"against {label_text(quantity.labels[quantity.baseline])}"
    return column_table(heading, [quantity.labels[i] for i in others], columns)  # type: ignore[arg-type]


def _with_p(digits: Digits, interval: Interval) -> str:
    if interval.p_value is None:
        return digits.span(interval)
    adjusted = ", adjusted" * (interval.method == SIMULTANEOUS)
    return f"{digits.span(interval)}   ({p_value_text(interval.p_value)}{adjusted})"
