"""The one interval type, for both kinds of interval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from howsure.core.types import Bounds

# The method of an interval that allows for the number of comparisons.
SIMULTANEOUS = "simultaneous"


@dataclass(frozen=True)
class Interval:
    """An estimate with its credible or confidence interval.

    Attributes
    ----------
    estimate : float
        The posterior median for a credible interval; the plain sample value for a confidence one.
    lower, upper : float
        The ends.
    level : float
        Such as 0.95.
    kind : {"credible", "confidence"}
    method : str
        Such as "hpd" or "wilson".
    p_value : float or None
        The two-sided test of no difference that goes with a confidence interval, if there is one.
    segments : tuple of (float, float), or None
        The pieces of a region that is not one interval. `lower` and `upper` span them all.

    Examples
    --------
    >>> import howsure as hs
    >>> interval = hs.accuracy(873, 1000).credible()
    >>> round(interval.lower, 4), round(interval.upper, 4)
    (0.8514, 0.8927)
    >>> 0.9 in interval
    False
    """

    estimate: float
    lower: float
    upper: float
    level: float
    kind: Literal["credible", "confidence"]
    method: str
    p_value: float | None = None
    segments: tuple[Bounds, ...] | None = None

    def __post_init__(self) -> None:
        for name in ("estimate", "lower", "upper", "level", "p_value"):
            if type(value := getattr(self, name)) is not float and value is not None:
                object.__setattr__(self, name, float(value))

    def __contains__(self, value: float) -> bool:
        pieces = self.segments or ((self.lower, self.upper),)
        return any(lower <= value <= upper for lower, upper in pieces)

    @property
    def width(self) -> float:
        """The distance from `lower` to `upper`."""
        return self.upper - self.lower

    def rescaled(self, bounds: Bounds) -> Self:
        """The interval of a share, as that of a score which runs between these bounds."""
        low, high = bounds
        estimate, lower, upper = (
            low + (high - low) * share for share in (self.estimate, self.lower, self.upper)
        )
        return replace(self, estimate=estimate, lower=lower, upper=upper)

    def negated(self) -> Self:
        """The interval of b - a, from that of a - b."""
        return replace(self, estimate=-self.estimate, lower=-self.upper, upper=-self.lower)

    def within(self, bounds: Bounds) -> Self:
        """Cut the interval at the limits of its quantity's range."""
        lower, upper = (min(max(end, bounds[0]), bounds[1]) for end in (self.lower, self.upper))
        return replace(self, lower=lower, upper=upper)


def confidence_intervals(
    estimates: Iterable[float], ends: Iterable[Iterable[float]], level: float, method: str
) -> list[Interval]:
    """One for each estimate. `ends` has the lower ends, and then the upper."""
    rows = zip(estimates, *ends, strict=True)
    return [Interval(value, low, high, level, "confidence", method) for value, low, high in rows]


def by_method(*intervals: Interval) -> dict[str, list[Interval | None]]:
    """`Quantity.confidence` for a single number, from its intervals, the recommended one first."""
    return {interval.method: [interval] for interval in intervals}


def by_methods(*series: Sequence[Interval | None]) -> dict[str, Sequence[Interval | None]]:
    """`by_method` for several labels. A method that gives no label an interval is left out."""
    return {one.method: intervals for intervals in series for one in intervals if one}
