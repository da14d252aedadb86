"""Whether a difference lets a release pass, overall and in each slice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from howsure.comparisons.quantity import Quantity
from howsure.comparisons.verdicts import check_rope
from howsure.core.checks import check_choice, check_number
from howsure.core.errors import InputError, counted
from howsure.core.groups import label_text
from howsure.core.interval import SIMULTANEOUS, Interval
from howsure.core.notes import caveat
from howsure.core.scale import sign_of
from howsure.results.answer import PRINTED_ROWS, Answer
from howsure.results.digits import level_text, margin_text
from howsure.results.display import digits_for
from howsure.results.document import Block, Printable, Table
from howsure.results.exports import markdown_table, markdown_text

# The chance with which the further items are to settle it.
_POWER = 0.8
_ORDER = ("worse", "unsettled", "no worse")


@dataclass(frozen=True, eq=False, repr=False)
class Gate(Printable):
    """The decision on a release. It is true if the release passes.

    Attributes
    ----------
    passed : bool
    outcomes : dict
        "worse", "unsettled" or "no worse", for each slice's label, and for None, the whole.
    more_items : dict
        For what is unsettled, about how many more items would show it to be no worse, if the
        difference is as it seems. It is absent where the difference seems to be past the margin.
    """

    passed: bool
    outcomes: dict[object, str]
    more_items: dict[object, int]
    headline: str
    table: Table
    remarks: Sequence[str]

    def __bool__(self) -> bool:
        return self.passed

    def blocks(self) -> list[Block]:
        """Everything that is printed."""
        return [self.headline, self.table, *self.remarks]

    def to_markdown(self) -> str:
        """The decision as a comment for a pull request.

        Examples
        --------
        >>> import howsure as hs
        >>> gate = hs.compare(hs.accuracy(873, 1000), hs.accuracy(881, 1000)).gate(0.01)
        >>> gate.to_markdown().splitlines()[0]
        '**Passed: a is not shown to be worse than b by more than 1%.**'
        """
        remarks = map(markdown_text, self.remarks)
        headline = f"**{markdown_text(self.headline)}**"
        return "\n\n".join([headline, markdown_table(self.table), *remarks])


@dataclass(frozen=True)
class _Row:
    label: object
    estimate: float
    interval: Interval
    outcome: str
    size: float | None


def run_gate(result: Answer, margin: float, strict: bool) -> Gate:
    """See `Result.gate`."""
    if (contrast := result.contrast) is None:
        raise InputError("A gate judges a difference. Use compare(new, old) first.")
    margin = check_rope(check_number("margin", margin, minimum=0), result.scale.bounds)
    check_choice("strict", strict, (False, True))
    whole, level = result.quantity(), result.level
    sign = sign_of(result.better)

    def losses(interval: Interval) -> list[float]:
        """The least and the most that a loses to b."""
        return sorted([-sign * interval.lower, -sign * interval.upper])

    interval = contrast.deciding(whole, level)
    least, most = losses(interval)
    outcome = "worse" if least > margin else "no worse" if most <= margin else "unsettled"
    rows = [_Row(None, whole.estimates(level)[0], interval, outcome, result.about.get("size"))]
    if result.has("slice"):
        slices, verdicts = result.quantity("slice"), result.slice_verdicts
        for i, estimate in enumerate(slices.estimates(level)):
            # Any one slice can fail the release, so that needs an allowance for their number.
            # All must pass it, which needs none (Berger 1982).
            together, alone = _both_kinds(slices, i, level)
            is_worse = verdicts[slices.labels[i]] == "worse"
            is_worse &= all(losses(one)[0] > margin for one in together)
            is_safe = all(losses(one)[1] <= margin for one in (alone if strict else together))
            outcome = "worse" if is_worse else "no worse" if is_safe else "unsettled"
            shown = max(alone, key=lambda one: losses(one)[1]) if strict else together[0]
            size = result.about["slice_sizes"][i]
            rows.append(_Row(slices.labels[i], estimate, shown, outcome, size))
        rows[1:] = sorted(rows[1:], key=lambda row: _ORDER.index(row.outcome))

    growth = {
        row.label: _growth(-sign * row.estimate, losses(row.interval)[1], margin, level)
        for row in rows
        if strict and row.outcome == "unsettled"
    }
    more = {
        row.label: int(np.ceil(row.size * (factor - 1)))
        for row in rows
        if row.size and (factor := growth.get(row.label))
    }
    failing = [row for row in rows if row.outcome in _ORDER[: 1 + strict]]
    return Gate(
        not failing,
        {row.label: row.outcome for row in rows},
        more,
        _headline(result, failing, margin, strict, result.has("slice")),
        _table(result, rows, growth, more),
        _remarks(result, rows, strict, bool(growth)),
    )


def _both_kinds(slices: Quantity, i: int, level: float) -> list[list[Interval]]:
    """A slice's credible and confidence intervals: for all slices at once, and for it alone."""
    pairs = [
        (slices.simultaneous[i], slices.confidence[SIMULTANEOUS][i]),
        (slices.credible(level, "eti")[i], slices.recommended[i]),
    ]
    return [[one for one in pair if one] for pair in pairs]


def _growth(loss: float, most: float, margin: float, level: float) -> float | None:
    """The factor on the items at which the interval would end within the margin."""
    if loss >= margin:
        return None
    for_power = 1 + special.ndtri(_POWER) / special.ndtri((1 + level) / 2)
    return float((for_power * (most - loss) / (margin - loss)) ** 2)


def _headline(result: Answer, failing: list[_Row], margin: float, strict: bool, by: bool) -> str:
    assert result.contrast is not None
    a, b = result.contrast.a, result.contrast.b
    amount = margin_text(margin, result.quantity().percent)
    worse, no_worse = f"worse than {b} by more than {amount}", f"at most {amount} worse than {b}"
    if not failing:
        claim = f"is {no_worse}" if strict else f"is not shown to be {worse}"
        return f"Passed: {a} {claim}{f', overall {"and" if strict else "or"} in a slice' * by}."
    shown = [row for row in failing if row.outcome == "worse"]
    labels = [row.label for row in shown or failing]
    count = sum(label is not None for label in labels)
    places = ["overall"] * (None in labels) + [f"in {counted(count, 'slice')}"] * bool(count)
    claim = f"is {worse}" if shown else f"is not yet shown to be {no_worse}"
    return f"Failed: {a} {claim}{f', {" and ".join(places)}' * by}."


def _table(
    result: Answer, rows: list[_Row], growth: dict[object, float | None], more: dict[object, int]
) -> Table:
    digits, cells = digits_for(result, result.quantity()), []
    for row in rows[: 1 + PRINTED_ROWS]:
        name = "overall" if row.label is None else label_text(row.label)
        needs = "seems past the margin" * (row.label in growth)
        if factor := growth.get(row.label):
            needs = f"{more[row.label]:,} items" if row.size else f"{factor:.1f}× the data"
        figures = [digits(row.estimate), digits.span(row.interval)]
        cells.append([name, *figures, row.outcome, *[needs] * bool(growth)])
    header = ["", "difference", f"{level_text(result.level)} interval", "outcome"]
    return Table([*header, *["needs about"] * bool(growth)], cells, "<>>")


def _remarks(result: Answer, rows: list[_Row], strict: bool, is_open: bool) -> list[str]:
    remarks = [f"{str(result.better).capitalize()} is better."]
    if len(rows) > 1 and not strict:
        remarks[0] += f" The slices' intervals hold for all {len(rows) - 1:,} at once."
    if len(rows) > 1 + PRINTED_ROWS:
        remarks[0] += f" The first {PRINTED_ROWS} slices are listed, any that fail first."
    if is_open:
        remarks.append(
            f"So many more items would settle it {_POWER:.0%} of the time, if the difference is as "
            "it seems. Fix their number before you look again."
        )
    return [*remarks, *filter(None, [caveat(result.dropped)])]
