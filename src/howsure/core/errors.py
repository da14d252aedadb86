"""The two errors that howsure raises."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any


class Fix:
    """A change to a call that settles one refusal: options to set, and perhaps another function.

    An option of None is left out. `where` and `ignore` add to what the call already has.
    """

    def __init__(self, function: str | None = None, /, **options: Any) -> None:
        self.function, self.options = function, options


@dataclass(frozen=True)
class ValueOf:
    """In a Fix, whatever the call gave for an option, with any text added to its end."""

    option: str
    suffix: str = ""


class Placeholder(int):
    """A count that only the user knows. A suggested call is tried with this value, and shows N."""

    def __repr__(self) -> str:
        return "N"


class InputError(ValueError):
    """The input cannot be analysed. The message names each cause, and how to settle it.

    Where options can settle them all, its last line is a call that was tried on the same data.

    Examples
    --------
    >>> import howsure as hs
    >>> try:
    ...     hs.accuracy(873, 800)
    ... except hs.InputError as error:
    ...     print(error)
    correct=873 is more than n=800. Give the number correct first, then the number of items.
    """

    def __init__(self, message: str, *fixes: Fix) -> None:
        super().__init__(message)
        self.fixes = fixes


class InferenceError(RuntimeError):
    """No engine produced draws that pass the convergence checks.

    Attributes
    ----------
    draws : mapping of str to numpy.ndarray
        The last attempt's draws, shaped (chain, draw, ...), on the model's own scale.
    diagnostics : Diagnostics
        What was wrong with them.
    """

    def __init__(
        self, message: str, draws: Mapping[str, Any] | None = None, diagnostics: Any = None
    ) -> None:
        super().__init__(message)
        self.draws = draws
        self.diagnostics = diagnostics


def listing(values: Iterable[object], most: int = 8) -> str:
    """Name the first few values for a message, and count the rest."""
    rest = iter(values)
    shown = ", ".join(repr(plain(value)) for value in islice(rest, most))
    hidden = sum(1 for _ in rest)
    return f"{shown} and {hidden:,} more" if hidden else shown


def counted(count: int, noun: str) -> str:
    """Write a count with its noun: '1 row', '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def plain(value: Any) -> Any:
    """Turn a NumPy scalar into the Python value, which prints without its type."""
    return value.item() if hasattr(value, "item") and getattr(value, "ndim", 1) == 0 else value
