"""The verdict on a difference between two things."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_number
from howsure.core.errors import Fix, InputError
from howsure.core.interval import Interval
from howsure.core.types import UNBOUNDED, Better, Bounds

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
    has_baseline : bool
        Whether only the comparisons with one of the candidates are made.
    """

    a: str
    b: str
    rope: float = 0.0
    candidates: int = 2
    sequence: Interval | None = None
    has_baseline: bool = False

    def probabilities(self, difference: Quantity, direction: Better | None) -> dict[str, float]:
        """The probabilities that a is better than b, practically equal to it, and worse."""
        posterior = difference.posterior
        above = float(posterior.between(self.rope, np.inf)[0])
        below = float(posterior.between(-np.inf, -self.rope)[0])
        better, worse = (above, below) if direction == "higher" else (below, above)
        equal = 1 - above - below
        return {"better": better, "equivalent": equal if equal > 1e-12 else 0.0, "worse": worse}

    def deciding(self, difference: Quantity, level: float) -> Interval:
        """The interval that the verdict follows."""
        return self.sequence or difference.deciding(level)[0]

    def verdict(self, difference: Quantity, direction: Better | None, level: float) -> Verdict:
        """Judge by the equal-tailed interval, or with more candidates by the simultaneous one."""
        interval = self.deciding(difference, level)
        if interval.lower > self.rope or interval.upper < -self.rope:
            return "better" if (interval.lower > 0) == (direction == "higher") else "worse"
        if self.sequence or difference.simultaneous:
            inside = -self.rope <= interval.lower and interval.upper <= self.rope
        else:
            inside = self.probabilities(difference, direction)["equivalent"] >= level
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
