"""Models' predictions, from any framework, as checked arrays."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from howsure.core.checks import LARGEST_SCORE, check_lengths, check_unused, present
from howsure.core.errors import InputError, counted, listing
from howsure.core.notes import Caution
from howsure.core.types import Floats
from howsure.data.observations import Question

# How far rounding may take a probability past 0 or 1. It allows for one step of bfloat16.
OVERSHOOT = 0.01
# How far rounding may take a row's sum from 1. It allows for bfloat16 and for printed digits.
ROW_SLACK = 0.02
# The items are independent, and any tasks are fixed.
_QUESTION = Question("row", ("task",))


def from_tensors(values: Any) -> Any:
    """Bring a PyTorch tensor, or a list of them, to NumPy. Anything else is left as it is."""
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        narrow = tensor.is_floating_point() and tensor.element_size() < 4  # NumPy has no bfloat16.
        return (tensor.float() if narrow else tensor).numpy()
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        return [from_tensors(value) for value in values]
    return values


def in_memory(name: str, values: Any) -> Any:
    """`from_tensors`, or the array in a .npy file."""
    if not isinstance(values, str | os.PathLike):
        return from_tensors(values)
    if not is_array_file(values):
        raise InputError(
            f"{name}={str(values)!r} is neither an array nor a .npy file. "
            "For a table, give it as data= and name its columns."
        )
    try:
        return np.lib.format.open_memmap(Path(values).expanduser(), mode="r")
    except (OSError, ValueError) as error:
        raise InputError(f"{values} cannot be read as a NumPy array: {error}") from None


def is_array_file(path: Any) -> bool:
    """Whether this names a file in NumPy's format."""
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == ".npy"


def from_table(
    data: Any,
    given: Mapping[str, Any],
    labels: tuple[str, ...] = (),
    either: tuple[str, ...] = (),
    **options: Any,
) -> tuple[dict[str, Any], Any, list[str]]:
    """The arguments that were `given`, and with `data`, its columns in place of their names.

    A list of names becomes a frame. Columns hold numbers, except for the arguments in `labels`.
    Those in `either` hold labels unless there is a fraction among them, and then probabilities.
    Also returns the number by which the user knows each row, if there is a table, and the notes.
    `options` are `where`, `missing` and `ignore`.
    """
    names = ", ".join(f"{name}=" for name in given)
    given = {name: value for name, value in given.items() if value is not None}
    if data is None:
        check_unused("without data=", where=options["where"], ignore=options["ignore"])
        return given, None, []
    import pandas as pd

    from howsure.data.numbers import parse_numbers, read_numbers, read_scores
    from howsure.data.observe import observe

    found = observe(data, _QUESTION, columns=given, **options)
    if len(given) < 2:
        raise InputError(
            f"Say which columns hold the truth and the predictions, with {names}. "
            f"The columns are {listing(found.frame.columns, 20)}."
        )

    def numbers(option: str, column: Any) -> Floats:
        if option not in ("probabilities", "confidence", *either):
            return read_numbers(found.frame[column])
        shares = read_scores(found.frame[column])
        return shares.values / 100 if shares.percent else shares.values

    arrays: dict[str, Any] = {}
    for option in given:
        columns = found.columns.get(option, [])
        fractions = (parse_numbers(found.frame[column]).mod(1).gt(0).any() for column in columns)
        if option in labels or (option in either and len(columns) < 3 and not any(fractions)):
            arrays[option] = found.frame[columns].to_numpy()
        else:
            arrays[option] = pd.DataFrame({column: numbers(option, column) for column in columns})
    return arrays, found.frame.index, list(found.notes)


def complete_rows(
    arrays: Mapping[str, np.ndarray], missing: str | None, notes: list[str], rows: Any = None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Require arrays of one length, and apply `missing=` to the rows that hold a NaN.

    It is None for a function without that option. Returns the positions kept, and the arrays.
    """
    check_lengths("Give one prediction for each item.", **arrays)
    keep = np.ones(len(next(iter(arrays.values()))), bool)
    for name, array in arrays.items():
        if np.isnan(array.min()):
            lowest = array.reshape(len(keep), -1).min(axis=1)
            if missing is None:
                refuse(name, lowest, np.isnan(lowest), "Correct or remove it.")
            keep &= present(name, lowest, str(missing), notes, rows=rows)
    if keep.sum() < 2:
        raise InputError(f"At least 2 complete predictions are needed, not {keep.sum()}.")
    return np.flatnonzero(keep), [one if keep.all() else one[keep] for one in arrays.values()]


def item_dims(count: int) -> list[str]:
    """Names for the axes of predictions: the item, and then those of its outputs."""
    outputs = ["output"] if count == 2 else [f"output_{i}" for i in range(count - 1)]
    return ["item", *outputs][:count]


def flattened_note(shape: tuple[int, ...]) -> str:
    """Say that the entries of an array with several axes count as separate items."""
    return Caution(
        f"The {' × '.join(f'{size:,}' for size in shape)} values count as independent items. "
        "If they are related, as pixels of one image are, the intervals are too narrow."
    )


def as_array(name: str, values: Any) -> Floats:
    """Read numbers of any shape. Empty entries become NaN."""
    values = in_memory(name, values)
    try:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(float), np.nan)
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers, in rows of one length: {error}") from None
    if not array.size:
        raise InputError(f"{name} is empty.")
    return array


def refuse(name: str, values: Floats, bad: np.ndarray, problem: str) -> None:
    """Name the first bad entry, if there is one."""
    if bad.any():
        index = np.unravel_index(np.argmax(bad), bad.shape)
        place = f" at position {', '.join(map(str, index))}" if index else ""
        count = f" ({counted(int(bad.sum()), 'such value')})" if bad.sum() > 1 else ""
        raise InputError(f"{name} has {values[index]:g}{place}{count}. {problem}")


def as_finite(name: str, values: Any, *, empty: bool = False) -> Floats:
    """Read finite numbers of any shape, and also NaN if `empty` entries are dealt with later."""
    array = as_array(name, values)
    if not -LARGEST_SCORE <= array.min() <= array.max() <= LARGEST_SCORE:
        bad = np.abs(array) > LARGEST_SCORE
        refuse(name, array, bad if empty else bad | np.isnan(array), "Correct or remove it.")
    return array


def as_probabilities(name: str, values: Floats, hint: str = "") -> Floats:
    """Require values from 0 to 1, to within rounding."""
    if values.min() >= 0 and values.max() <= 1:
        return values
    outside = (values < -OVERSHOOT) | (values > 1 + OVERSHOOT)
    refuse(name, values, outside, f"A probability lies between 0 and 1. {hint}".strip())
    return np.clip(values, 0, 1)


def check_row_sums(name: str, probabilities: Floats, hint: str = "") -> None:
    """Require the classes, on the last axis, to sum to 1, to within rounding."""
    sums = probabilities.sum(axis=-1)
    problem = f"The classes, on the last axis, must sum to 1. {hint}".strip()
    refuse(f"The sum of {name}", sums, np.abs(sums - 1) > ROW_SLACK, problem)
