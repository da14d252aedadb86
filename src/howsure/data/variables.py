"""A column as a model's input: numbers, or positions among ordered levels."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from howsure.core.checks import LARGEST_SCORE
from howsure.core.errors import Fix, InputError, counted, listing, plain
from howsure.core.groups import Factor, is_blank, label_text
from howsure.core.notes import Dropped
from howsure.core.types import Label
from howsure.data.numbers import parse_numbers, read_numbers

_SAMPLED_CELLS = 2000


def complete_rows(
    empty: Mapping[Label, np.ndarray], numbers: pd.Index, missing: str, notes: list[str]
) -> np.ndarray:
    """Apply `missing=` to rows with an empty cell, and return those to keep."""
    lacking = np.logical_or.reduce(list(empty.values()))
    found = (
        f"{counted(int(lacking.sum()), 'row')} with an empty cell in column {listing(empty)} "
        f"(row {listing(numbers[lacking], 5)})"
    )
    if lacking.all():
        raise InputError(f"No row is complete: the data has {found}.")
    if missing == "raise":
        raise InputError(
            f"The data has {found}. Fill them in, or use missing='drop'.", Fix(missing="drop")
        )
    notes.append(Dropped.of(f"Dropped {found}.", f"{lacking.sum():,} of {len(lacking):,} rows"))
    return ~lacking


def require_inputs(column: Label, empty_rows: pd.Index) -> None:
    """Refuse rows to predict for that lack a value in this column."""
    if len(empty_rows):
        raise InputError(
            f"Column {column!r} of new is empty in row {listing(empty_rows, 5)}. "
            "A prediction needs every input."
        )


def numbers_of(column: pd.Series) -> np.ndarray:
    """A column's numbers. NumPy's own types are kept, as narrow ones save memory."""
    if column.dtype.kind in "mMc":
        raise InputError(
            f"Column {column.name!r} holds {column.dtype} values. Turn them into plain numbers, "
            "such as days since the start."
        )
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        values = column.to_numpy()
        if float(values.min()) >= -LARGEST_SCORE and float(values.max()) <= LARGEST_SCORE:
            return values
    return read_numbers(column)


def is_categorical(column: pd.Series) -> bool:
    """Text that is mostly numbers counts as numbers, so that a stray word in it is refused."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if pd.api.types.is_numeric_dtype(column) or column.dtype.kind in "mM":
        return False
    some = column.iloc[:: len(column) // _SAMPLED_CELLS + 1]
    cells = [cell for cell in _factorize(some)[1] if not is_blank(cell)]
    return 2 * parse_numbers(pd.Series(cells, dtype=object)).count() < len(cells)


def _factorize(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    try:
        codes, levels = pd.factorize(column)
    except TypeError:
        raise InputError(f"Column {column.name!r} holds lists or dicts, not values.") from None
    if isinstance(column.dtype, pd.CategoricalDtype):
        return codes, levels
    # The code -1 of an empty cell picks the blank that is added last.
    tidy = Factor.tidied(str(column.name), codes, [*levels.tolist(), None])
    return tidy.codes, pd.Index(tidy.levels, dtype=object, tupleize_cols=False)


def categories_of(column: pd.Series, most: int) -> tuple[np.ndarray, tuple[Label, ...]]:
    """Each row's position among the levels, or -1 where it is empty, and the levels in order."""
    codes, found = _factorize(column)
    if len(found) > most:
        raise InputError(
            f"Column {column.name!r} has {len(found):,} different labels, such as "
            f"{listing(found[:3])}, past the limit of {most:,} coefficients."
        )
    labels = list(map(plain, found))
    if isinstance(column.dtype, pd.CategoricalDtype):
        order = column.cat.categories.get_indexer(found)
    else:
        sizes = parse_numbers(pd.Series(labels, dtype=object)).to_numpy()
        order = np.argsort(np.lexsort((np.array(list(map(str, labels)), dtype=str), sizes)))
    levels = tuple(labels[i] for i in np.argsort(order) if not is_blank(labels[i]))
    places = {level: place for place, level in enumerate(levels)}
    return _positions(codes, [places.get(label, -1) for label in labels]), levels


def known_levels(
    column: pd.Series, levels: Sequence[Label], *, allow_new: bool = False
) -> np.ndarray:
    """Positions among the fitted levels, or -1. Labels from a file are text, so 8 finds "8"."""
    codes, found = _factorize(column)
    known = {key: i for i, level in enumerate(levels) for key in (label_text(level), level)}
    places = [known.get(label, known.get(label_text(label), -1)) for label in found]
    unseen = [x for x, i in zip(found, places, strict=True) if i < 0 and not is_blank(x)]
    if unseen and not allow_new:
        raise InputError(
            f"Column {column.name!r} of new has {listing(unseen, 3)}, which the fitted data did "
            f"not, so nothing is known of its effect. The levels are {listing(levels)}."
        )
    return _positions(codes, places)


def _positions(codes: np.ndarray, places: Sequence[int]) -> np.ndarray:
    narrow = max(places, default=0) <= np.iinfo(np.int16).max
    return np.array([*places, -1], np.int16 if narrow else np.int32)[codes]
