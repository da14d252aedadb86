"""Checks of arguments. Each returns the value in the form that the analyses use."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from howsure.core.errors import Fix, InputError, counted, listing, plain
from howsure.core.notes import Dropped
from howsure.core.types import Bounds, Floats, Rng

# Past this, a float no longer holds every whole number.
LARGEST_COUNT = 10**15
# Past this, sums of squares overflow.
LARGEST_SCORE = 1e100


def check_number(name: str, value: Any, *, minimum: float = -math.inf) -> float:
    """Require one finite number, at least `minimum`."""
    value = plain(value)
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name}={value!r} is not a finite number.")
    if float(value) < minimum:
        raise InputError(f"{name}={value!r} must be at least {minimum:g}.")
    return float(value)


def check_positive(name: str, value: Any) -> float:
    """Require one finite number above zero."""
    if (number := check_number(name, value)) <= 0:
        raise InputError(f"{name}={plain(value)!r} must be above 0.")
    return number


def check_share(name: str, value: Any, *, whole: bool = False) -> float:
    """Require a number above 0 and below 1, or with `whole` up to 1."""
    if not (0 < (share := check_number(name, value)) < 1 or (whole and share == 1)):
        example = f"{share / 100:g} for {share:g}%" if 1 < share < 100 else "a fraction"
        raise InputError(f"{name}={share:g} must lie between 0 and 1. Use {example}.")
    return share


def check_numbers(name: str, values: Any, size: int, form: str) -> tuple[float, ...]:
    """Require `size` finite numbers; `form` says what they are, for the message."""
    if not isinstance(values, list | tuple | np.ndarray) or np.shape(values) != (size,):
        raise InputError(f"{name}={values!r} is not understood. Give {form}.")
    return tuple(check_number(name, value) for value in values)


def check_count(name: str, value: Any, *, minimum: int = 0, hint: str = "") -> int:
    """Require a whole number, at least `minimum`."""
    number = check_number(name, value, minimum=minimum)
    if not number.is_integer():
        raise InputError(f"{name}={plain(value)!r} is not a whole number. {hint}".strip())
    if number > LARGEST_COUNT:
        raise InputError(f"{name}={number:g} is past the limit of {LARGEST_COUNT:.0e}.")
    return int(number)


def check_counts(name: str, values: Any, *, minimum: int) -> list[int]:
    """Require one count or several. Returns the distinct ones, in rising order."""
    return sorted({check_count(name, one, minimum=minimum) for one in np.ravel(values).tolist()})


def check_successes(name: str, successes: Any, n: Any, *, hint: str = "") -> tuple[int, int]:
    """Require a count out of `n`."""
    count, total = check_count(name, successes, hint=hint), check_count("n", n, minimum=1)
    if count > total:
        raise InputError(
            f"{name}={count} is more than n={total}. "
            "Give the number correct first, then the number of items."
        )
    return count, total


def check_level(level: Any) -> float:
    """Require a level between 0 and 1."""
    return check_share("level", level)


def check_choice[T](name: str, value: T, choices: Collection[object]) -> T:
    """Require one of a few fixed values."""
    if not isinstance(value, str | bool | None) or value not in choices:
        raise InputError(f"{name}={value!r} is not known. Choose from {listing(choices, 40)}.")
    return value


def check_missing(missing: str) -> None:
    """Require one of the two things that an analysis can do with empty scores."""
    check_choice("missing", missing, ("raise", "drop"))


def check_bounds(bounds: Any) -> Bounds:
    """Require a (lower, upper) pair, in which None or infinity means no limit."""
    try:
        lower, upper = bounds
        lower = -math.inf if lower is None else float(lower)
        upper = math.inf if upper is None else float(upper)
    except (TypeError, ValueError):
        raise InputError(f"bounds={bounds!r} must be a pair, such as (0, 1).") from None
    if not lower < upper:
        raise InputError(f"bounds={bounds!r} must have its lower limit first.")
    return lower, upper


def check_rng(rng: Rng) -> np.random.Generator:
    """Make the generator from which all of an analysis's randomness comes."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng={rng!r} is not a seed. Give a whole number of 0 or more, or a NumPy Generator."
        ) from None


def as_floats(name: str, values: ArrayLike) -> Floats:
    """Read a flat array of numbers. Empty entries become NaN; infinite ones are refused."""
    try:
        array = np.asarray(values, dtype=float)
        if hasattr(values, "filled"):
            array = np.where(np.ma.getmaskarray(values), np.nan, array)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers or True and False: {error}.") from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be a flat list of numbers, but has shape {array.shape}.")
    if not array.size:
        raise InputError(f"{name} is empty.")
    if np.fmax.reduce(array) > LARGEST_SCORE or np.fmin.reduce(array) < -LARGEST_SCORE:
        huge = np.flatnonzero(np.abs(array) > LARGEST_SCORE)
        problem = "infinite" if np.isinf(array[huge[0]]) else f"past {LARGEST_SCORE:g}"
        raise InputError(
            f"{name} is {problem} at position {huge[0]}. Correct that score, or remove it."
        )
    return array


def present(
    name: str, values: Floats, missing: str, notes: list[str], *, rows: ArrayLike | None = None
) -> np.ndarray:
    """Apply `missing=`: refuse empty scores, or count them in `notes`. Returns those to keep.

    `rows` are the numbers by which the user knows each value; by default, its position.
    """
    check_missing(missing)
    empty = np.isnan(values)
    if count := int(empty.sum()):
        places = np.flatnonzero(empty) if rows is None else np.asarray(rows)[empty]
        where = f"{'position' if rows is None else 'row'} {listing(places, 5)}"
        if count == len(values):
            raise InputError(f"{name} holds only empty scores.")
        if missing == "raise":
            raise InputError(
                f"{name} has {counted(count, 'empty score')} ({where}). "
                "Fill them in, or leave them out with missing='drop'.",
                Fix(missing="drop"),
            )
        note = f"Dropped {counted(count, 'empty score')} of {name} ({where})."
        notes.append(Dropped.of(note, f"{count:,} of {len(values):,} scores of {name}"))
    return ~empty


def complete(name: str, values: ArrayLike, *, fewest: int = 1) -> Floats:
    """Read a flat array of at least `fewest` numbers, none of them empty."""
    array = as_floats(name, values)
    if (empty := np.flatnonzero(np.isnan(array))).size:
        raise InputError(f"{name} is empty (NaN) at position {listing(empty, 5)}. Remove these.")
    if len(array) < fewest:
        raise InputError(
            f"{name} has {counted(len(array), 'value')}; an interval needs at least {fewest}."
        )
    return array


def check_lengths(hint: str = "", /, **arrays: Collection[Any]) -> None:
    """Require arrays of one length."""
    if len({len(array) for array in arrays.values()}) > 1:
        sizes = " and ".join(f"{name} has {len(array):,}" for name, array in arrays.items())
        raise InputError(f"The lengths differ: {sizes}. {hint}".strip())


def check_unused(reason: str, /, **options: object) -> None:
    """Refuse options that would have no effect, so that none is silently ignored."""
    if given := [name for name, value in options.items() if value is not None]:
        names = " and ".join(f"{name}=" for name in given)
        raise InputError(f"{names} cannot be used {reason}.")


def seed_from(rng: np.random.Generator) -> int:
    """A seed for draws that may be asked for later."""
    return int(rng.integers(2**53))
