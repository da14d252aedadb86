"""The kinds of note that limit what a conclusion may claim."""

from collections.abc import Sequence
from typing import Self


class Caution(str):
    """A note that says why the answer may be wrong, and is printed as a warning."""

    __slots__ = ()


class Dropped(str):
    """A note on scores that never came, such as those of runs that failed.

    What fails is seldom a random sample, so verdicts and exports repeat the `extent` of these.
    """

    extent: str

    @classmethod
    def of(cls, note: str, extent: str) -> Self:
        """`extent` counts what is missing, such as "3 of 10 runs"."""
        dropped = cls(note)
        dropped.extent = extent
        return dropped


def caveat(extents: Sequence[str]) -> str:
    """The sentence that goes with every conclusion from incomplete data; else empty."""
    if not extents:
        return ""
    return f"This holds only for what finished, without {' and '.join(extents)}."
