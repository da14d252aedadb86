"""The tables and sentences that several analyses print alike."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from howsure.comparisons.comparisons import Comparisons
from howsure.comparisons.quantity import Quantity
from howsure.comparisons.verdicts import Contrast
from howsure.core.groups import label_text
from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.types import Label
from howsure.results.answer import Answer
from howsure.results.digits import Digits, chance, level_text, p_value_text, rank_text
from howsure.results.document import Block, Description, Table

# Longer tables are cut even in the details; `table()` has every row.
MOST_ROWS = 200
# A label whose interval is this many times wider or narrower than most has digits of its own.
_APART = 10
ITEMS_ARE_RANDOM = "The items are treated as a random sample."
_GENERIC = ("correct", "score", "value")
# A conclusion counts its contenders where their names take more characters than this.
_LONGEST_LIST = 90
_BOTH = "HPD, equal-tailed"
_METHOD_NAMES = {
    "hpd": "HPD",
    "eti": "equal-tailed",
    "anova": "ANOVA",
    "bca": "BCa",
    "delong": "DeLong",
    "hc3-t": "HC3 t",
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


def digits_for(result: Answer, quantity: Quantity, position: int | None = None) -> Digits:
    """The rounding of the label at `position`, or of most. Labels of like size share theirs."""
    width = quantity.typical_width(result.level)
    if position is not None or quantity.own_units:
        own = quantity.credible(result.level, "hpd")[position or 0].width
        width = own if quantity.own_units or not width / _APART < own < width * _APART else width
    return Digits.supporting(width, result.diagnostics.ess, quantity.percent)


def row_digits(result: Answer, quantity: Quantity) -> list[Digits]:
    """The rounding of each label that a table has room for."""
    return [digits_for(result, quantity, i) for i in range(min(len(quantity), MOST_ROWS))]


def value_cells(digits: Sequence[Digits], values: Iterable[float]) -> list[str]:
    """Each row's value, with its own rounding."""
    return [own(value) for own, value in zip(digits, values, strict=False)]


def span_cells(digits: Sequence[Digits], intervals: Iterable[Interval | None]) -> list[str]:
    """Each row's interval, with its own rounding."""
    return [own.span(interval) for own, interval in zip(digits, intervals, strict=False)]


def score_name(result: Answer) -> str:
    """What the fit's scores are, as their user would call them."""
    fitted = result.fitted
    if name := fitted.about.get("title") or fitted.about.get("score"):
        return str(name)
    # Wide columns and arrays are named after their models.
    main, contrast = fitted.compared, fitted.contrast
    models = {*map(str, main.labels), *((contrast.a, contrast.b) if contrast else ())}
    names = [x for x in fitted.scale.names if x not in models and x.lower() not in _GENERIC]
    if len(names) == 1:
        return label_text(names[0])
    return "accuracy" if main.percent and not names else "score"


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
    if not quantity.is_rank and rows[0][1] == rows[1][1]:
        rows[:2] = [[f"  {'credible':<13}{_BOTH:<18}", rows[0][1]]]
    return Table([heading, f"{level_text(result.level)} interval"], rows)


def statement(result: Answer, quantity: Quantity, subject: str) -> str:
    """The conclusion about one number, which says what its HPD interval means."""
    digits, interval = digits_for(result, quantity), quantity.credible(result.level, "hpd")[0]
    place = f"between {digits(interval.lower)} and {digits(interval.upper)}"
    if interval.segments:
        place = f"within {digits.span(interval)}"
    return (
        f"{subject} is estimated at {estimate_text(result, quantity)}, and lies {place} with "
        f"probability {level_text(result.level)}."
    )


def of_model(result: Answer) -> str:
    """Such as " of resnet50", where the data names its one model."""
    name = result.about.get("model")
    return "" if name is None else f" of {label_text(name)}"


def credible_columns(level: float, hpd: list[str], eti: list[str]) -> dict[str, list[str]]:
    """Both kinds of credible interval, in one column where they print alike."""
    title = f"{level_text(level)} credible\n"
    return {title + _BOTH: hpd} if hpd == eti else {f"{title}HPD": hpd, f"{title}equal-tailed": eti}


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
    level, digits = level_text(result.level), row_digits(result, quantity)
    spans = (span_cells(digits, quantity.credible(result.level, x)) for x in ("hpd", "eti"))
    columns = {
        quantity.name: value_cells(digits, quantity.estimates(result.level)),
        **credible_columns(result.level, *spans),
    }
    if method := quantity.recommended_method:
        columns[f"{level} confidence\n{method_name(method)}"] = span_cells(
            digits, quantity.recommended
        )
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
    align, hidden = "<" + ">" * len(columns), len(labels) - len(rows)
    return [Table([heading, *columns], rows, align, frozenset(bold), hidden)]


def estimate_cells(result: Answer, quantity: Quantity) -> list[str]:
    """Each label's estimate and HPD interval, as "76% (72% to 81%)"."""
    spans, cells = quantity.credible(result.level, "hpd"), []
    for i, estimate in enumerate(quantity.estimates(result.level)):
        digits = digits_for(result, quantity, i)
        cells.append(f"{digits(estimate)} ({digits.span(spans[i])})")
    return cells


def quantity_columns(result: Answer, heading: str, titles: dict[str, str]) -> list[Block]:
    """A column for each of those quantities that the result has, which share their labels."""
    level, columns, labels = level_text(result.level), {}, tuple[Label, ...]()
    for quantity in (one for one in result.quantities if one.name in titles):
        labels, cells = quantity.labels, estimate_cells(result, quantity)
        if quantity.name == "new_run":
            spans = quantity.credible(result.level, "hpd")
            cells = span_cells(row_digits(result, quantity), spans)
        columns[f"{titles[quantity.name]}\n{level} HPD"] = cells
    return column_table(heading, labels, columns) if columns else []


def describe_any(result: Answer) -> Description:
    """Every quantity in turn, for a result with no text of its own."""
    blocks: list[Block] = []
    for quantity in result.quantities:
        if quantity.labels and not quantity.is_rank:
            blocks += [*label_table(result, quantity, quantity.dim), ""]
        elif not quantity.labels:
            heading = f"{label_text(quantity.name)} {estimate_text(result, quantity)}"
            blocks += [interval_table(result, quantity, heading), ""]
    main = result.compared
    conclusion = "" if len(main) > 1 else statement(result, main, f"The {label_text(main.name)}")
    return Description(conclusion, blocks[:-1], result.random)


def ranking(result: Answer, quantity: Quantity, heading: str, subject: str) -> Description:
    """Which label is best at `subject`, the table of all, and which differences are real."""
    if len(quantity) == 1:
        owner = f" of {label_text(quantity.labels[0])}" if quantity.labels else ""
        owner *= quantity.labels != (result.about.get("score"),)
        title = f"{quantity.name} {estimate_text(result, quantity)}"
        table = interval_table(result, quantity, title)
        return Description(statement(result, quantity, f"The {subject}{owner}"), [table], "")
    extra = rank_columns(result, quantity) if quantity.baseline is None else {}
    scores = label_table(result, quantity, heading, extra, emphasised(result, quantity))
    if quantity.baseline is not None:
        finding, gaps = _against_baseline(result, quantity)
        return Description(f"On {subject}, {finding}", gaps, "", scores)
    further = _real_differences(result, quantity)
    return Description(leader_sentence(result, quantity, subject), scores, "", further)


def leader_sentence(result: Answer, quantity: Quantity, subject: str) -> str:
    """Which label is best, or which may be."""
    best = contenders(result, quantity) or list(range(len(quantity)))
    names, count = [label_text(label) for label in quantity.labels], len(quantity)
    sign = 1 if result.direction(quantity) == "higher" else -1
    estimates = quantity.estimates(result.level)
    first = max(best, key=lambda i: sign * estimates[i])
    score = with_interval(result, quantity, first)
    if len(best) == 1:
        place = f"better than {names[1 - first]}" if count == 2 else f"the best of {count:,}"
        return f"On {subject}, {names[first]} is {place}, and scores {score}."
    rivals = name_list([names[i] for i in best], 5)
    if len(rivals) > _LONGEST_LIST and len(best) > 2:
        rivals = f"{len(best):,} contenders"
    doubt = f"which of {rivals} is " + ("better" if count == 2 else f"the best of {count:,}")
    return (
        f"On {subject}, these data can't tell {doubt}. The leader, {names[first]}, scores {score}."
    )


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
    judged = quantity.deciding(result.level)
    above, below = ("better", "worse") if result.better == "higher" else ("worse", "better")
    return [above if one.lower > 0 else below if one.upper < 0 else "unclear" for one in judged]


def clear_terms(result: Answer, coefficients: Quantity, outcome: str) -> str:
    """Which terms an outcome rises or falls with, each judged by itself."""
    labels, intervals = coefficients.labels, coefficients.credible(result.level, "eti")
    terms = {label_text(x): one for x, one in zip(labels, intervals, strict=True)}
    terms = {name: one for name, one in terms.items() if name.lower() != "intercept"}
    if not terms:
        return statement(result, coefficients, f"The intercept of {outcome}")
    sides = {
        "is higher with": [name for name, one in terms.items() if one.lower > 0],
        "is lower with": [name for name, one in terms.items() if one.upper < 0],
        "shows no clear change with": [name for name, one in terms.items() if 0 in one],
    }
    parts = [f"{verb} {name_list(names, 4)}" for verb, names in sides.items() if names]
    scope = f"{level_text(result.level)} credible" + " for each term by itself" * (len(terms) > 1)
    return f"{outcome} {'; it '.join(parts)} ({scope})."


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


def _against_baseline(result: Answer, quantity: Quantity) -> tuple[str, list[Block]]:
    level = result.level
    assert quantity.baseline is not None
    others = [i for i in range(len(quantity)) if i != quantity.baseline]
    gaps = [Comparisons(quantity, level).difference(i, quantity.baseline) for i in others]
    digits = digits_for(result, gaps[0])
    columns: dict[str, list[str]] = {
        "difference": [digits(gap.estimates(level)[0]) for gap in gaps],
        f"{level_text(level)} credible\nall at once": [
            digits.span(gap.deciding(level)[0]) for gap in gaps
        ],
        "verdict": [Contrast("", "").verdict(gap, result.better, level) for gap in gaps],
    }
    baseline, labels = label_text(quantity.labels[quantity.baseline]), quantity.labels
    verdicts, findings = dict(zip(others, columns["verdict"], strict=True)), []
    for verdict in ("better", "worse"):
        if names := [label_text(labels[i]) for i in others if verdicts[i] == verdict]:
            verb = "is" if len(names) == 1 else "are"
            findings.append(f"{name_list(names)} {verb} {verdict} than {baseline}")
    finding = "; ".join(findings) or f"none is shown to differ from {baseline}"
    return f"{finding}.", column_table(f"against {baseline}", [labels[i] for i in others], columns)


def _with_p(digits: Digits, interval: Interval) -> str:
    if interval.p_value is None:
        return digits.span(interval)
    adjusted = ", adjusted" * (interval.method == SIMULTANEOUS)
    return f"{digits.span(interval)}   ({p_value_text(interval.p_value)}{adjusted})"
