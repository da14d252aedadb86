"""A difference between two things: its verdict, and how that is put in words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from howsure.core.checks import check_number
from howsure.core.errors import Fix, InputError
from howsure.core.interval import Interval
from howsure.core.types import UNBOUNDED, Bounds
from howsure.results.digits import chance
from howsure.results.display import digits_for, interval_table
from howsure.results.document import Block

if TYPE_CHECKING:
    from howsure.results.result import Result

type Verdict = Literal["better", "worse", "equivalent", "unclear"]


@dataclass(frozen=True)
class Contrast:
    """Marks a Result as the difference a - b.

    Attributes
    ----------
    a, b : str
        The two names.
    rope : float
        Differences up to this size are too small to matter. Zero where none was given.
    candidates : int
        How many things the two were picked from.
    sequence : Interval, optional
        A confidence sequence, which then decides the verdict.
    """

    a: str
    b: str
    rope: float = 0.0
    candidates: int = 2
    sequence: Interval | None = None

    def probabilities(self, result: "Result") -> dict[str, float]:
        """The probabilities that a is better than b, practically equal to it, and worse."""
        posterior = result.quantity().posterior
        above = float(posterior.between(self.rope, np.inf)[0])
        below = float(posterior.between(-np.inf, -self.rope)[0])
        better, worse = (above, below) if result.better == "higher" else (below, above)
        equal = 1 - above - below
        return {"better": better, "equivalent": equal if equal > 1e-12 else 0.0, "worse": worse}

    def verdict(self, result: "Result") -> Verdict:
        """Judge by the equal-tailed interval, or with more candidates by the simultaneous one."""
        quantity = result.quantity()
        adjusted = [self.sequence] if self.sequence else quantity.simultaneous
        interval = (adjusted or quantity.credible(result.level, "eti"))[0]
        if interval.lower > self.rope or interval.upper < -self.rope:
            return "better" if (interval.lower > 0) == (result.better == "higher") else "worse"
        if adjusted:
            inside = -self.rope <= interval.lower and interval.upper <= self.rope
        else:
            inside = self.probabilities(result)["equivalent"] >= result.level
        return "equivalent" if self.rope and inside else "unclear"


def check_rope(rope: Any, bounds: Bounds = UNBOUNDED) -> float:
    """Require `rope=` to be absent, or a size that scores within these bounds could differ by."""
    margin = 0.0 if rope is None else check_number("rope", rope, minimum=0)
    if margin >= (reach := bounds[1] - bounds[0]):
        raise InputError(
            f"A margin of {margin:g} would count any two scores from {bounds[0]:g} to "
            f"{bounds[1]:g} as equal. It is in the data's units, so one point is {reach / 100:g}.",
            *[Fix(rope=margin * reach / 100)] * (margin < 100),
        )
    return margin


def describe_difference(result: "Result", basis: str) -> list[Block]:
    """The intervals, probabilities and verdict of a difference. `basis` says how it was found."""
    quantity, contrast = result.quantity(), result.contrast
    assert contrast is not None
    digits, a, b = digits_for(result, quantity), contrast.a, contrast.b
    estimate = (quantity.recommended[0] or result.credible()).estimate
    odds = contrast.probabilities(result)
    unadjusted = " (unadjusted)" if quantity.simultaneous else ""
    blocks: list[Block] = [
        f"{a} \N{MINUS SIGN} {b}, {basis} ({result.better} is better)",
        interval_table(result, quantity, f"difference {digits(estimate)}"),
        f"P({a} > {b}): {chance(result.probability(above=0))}{unadjusted}.",
    ]
    if contrast.rope:
        blocks.append(
            f"With differences up to {_margin(result, contrast)} counted as equal, {a} is better "
            f"{chance(odds['better'])}, practically equal {chance(odds['equivalent'])}, "
            f"worse {chance(odds['worse'])}{unadjusted}."
        )
    return [*blocks, f"Verdict: {verdict_sentence(result)}."]


def verdict_sentence(result: "Result") -> str:
    """The verdict of a difference in words, without a capital or a full stop."""
    contrast = result.contrast
    assert contrast is not None
    a, b, margin = contrast.a, contrast.b, _margin(result, contrast)
    beyond = f" by more than {margin}" if contrast.rope else ""
    sentence = {
        "better": f"{a} is better than {b}{beyond}",
        "worse": f"{a} is worse than {b}{beyond}",
        "equivalent": f"{a} and {b} are practically equal, within {margin}",
        "unclear": f"these data can't tell whether {a} and {b} differ{beyond}"
        if contrast.rope
        else f"these data can't tell whether {a} or {b} is better",
    }[contrast.verdict(result)]
    if result.quantity().simultaneous:
        sentence += f", allowing for all comparisons among {contrast.candidates:,}"
    return sentence + ", as far as they finished" * bool(result.dropped)


def _margin(result: "Result", contrast: Contrast) -> str:
    return f"{100 * contrast.rope:g}%" if result.quantity().percent else f"{contrast.rope:g}"
