"""Rounding for display. Nothing else in howsure rounds."""

import math
from dataclasses import dataclass
from typing import Self

from howsure.core.interval import Interval


@dataclass(frozen=True)
class Digits:
    """Writes numbers to a fixed decimal place, which may be negative."""

    places: int
    percent: bool = False

    @classmethod
    def supporting(cls, width: float, ess: float | None, percent: bool = False) -> Self:
        """Two digits of an interval's half-width, or fewer where Monte Carlo error hides one."""
        share = 0.1 if ess is None else min(max(0.1, 16 / math.sqrt(ess)), 0.4)
        step = width / 2 * share * (100 if percent else 1)
        places = -math.floor(math.log10(step)) if 0 < step < math.inf else 0
        return cls(max(places, 0) if percent else places, percent)

    def __call__(self, value: float) -> str:
        if self.percent:
            return f"{100 * value:z.{self.places}f}%"
        value = value if round(value, self.places) else 0.0
        if value and math.isfinite(value) and not -7 < (size := math.log10(abs(value))) < 12:
            return f"{value:.{min(max(math.floor(size) + self.places, 0), 15)}e}"
        return f"{round(value, self.places):z,.{max(self.places, 0)}f}"

    def span(self, interval: Interval | None) -> str:
        """An interval as "85.1% to 89.3%"."""
        if interval is None:
            return "none"
        pieces = interval.segments or ((interval.lower, interval.upper),)
        return " and ".join(f"{self(lower)} to {self(upper)}" for lower, upper in pieces)


def chance(probability: float) -> str:
    """A probability in whole percent, never rounded to certainty."""
    if probability > 0.99:
        return ">99%"
    return "<1%" if probability < 0.01 else f"{probability:.0%}"


def p_value_text(p_value: float) -> str:
    """A p-value to two digits."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def level_text(level: float) -> str:
    """0.95 as "95%"."""
    return f"{100 * level:.10g}%"


def margin_text(margin: float, percent: bool) -> str:
    """A margin that the user gave, with all its digits."""
    return f"{100 * margin:g}%" if percent else f"{margin:g}"


def rank_text(interval: Interval) -> str:
    """A rank interval as "2" or "1 to 3"."""
    best, worst = f"{interval.lower:.0f}", f"{interval.upper:.0f}"
    return best if best == worst else f"{best} to {worst}"
