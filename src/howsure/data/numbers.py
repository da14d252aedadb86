"""Numbers as people and programs write them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from howsure.core.checks import LARGEST_SCORE
from howsure.core.errors import InputError, plain
from howsure.core.types import Floats

_EMPTY = ("", "nan", "na", "n/a", "#n/a", "none", "null", "<na>", "-", "\N{EN DASH}")
_TRUTH = {"true": "1", "false": "0"}


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column of scores.

    Attributes
    ----------
    values : array
        As they are written, so that "87.3%" is 87.3. An empty cell is NaN.
    percent : bool
        Whether they carry a percent sign.
    spreads : array or None
        The figure after each "±", where any cell has one.
    """

    values: Floats
    percent: bool = False
    spreads: Floats | None = None


def read_scores(column: pd.Series) -> Numbers:
    """A column's numbers with their unit and spread. Anything else is an error."""
    return Numbers(read_numbers(column), bool(_text(column).str.endswith("%").any()))


def parse_number(cell: str) -> float:
    """A number as people write it, or NaN. "87.3%" is 87.3, TRUE is 1, and a comma is a point."""
    text = cell.strip().lower()
    text = _TRUTH.get(text, text).removesuffix("%").replace("\N{MINUS SIGN}", "-").replace(",", ".")
    # MLflow writes -1 as '-1, so that a spreadsheet does not take it for a formula.
    text = text.strip().removeprefix("'")
    try:
        # float() would also read 1_000, and the digits of other scripts.
        return float(text) if text.isascii() and "_" not in text else math.nan
    except ValueError:
        return math.nan


def parse_numbers(column: pd.Series) -> pd.Series:
    """`parse_number` for a whole column."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    if (plain_numbers := _cast(column)) is not None:
        return plain_numbers
    cells = list(map(str, column.tolist()))
    numbers = {cell: parse_number(cell) for cell in set(cells)}
    return pd.Series(np.fromiter(map(numbers.get, cells), float), column.index, name=column.name)


def read_numbers(column: pd.Series) -> Floats:
    """A column's numbers, with NaN for empty cells. Anything else is an error."""
    plain_numbers = column if pd.api.types.is_numeric_dtype(column) else _cast(column)
    values = parse_numbers(column if plain_numbers is None else plain_numbers)

    def refuse(rows: pd.Series, problem: str) -> None:
        if rows.any():
            first = int(np.argmax(rows))
            raise InputError(
                f"Column {column.name!r} has {plain(column.iloc[first])!r} in row "
                f"{column.index[first]}, {problem}."
            )

    if plain_numbers is None:
        text = _text(column)
        refuse(values.isna() & ~text.isin(_EMPTY), "which is not a plain number")
        commas, percents = text.str.contains(","), text.str.endswith("%")
        thousands = text.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}\s*%?")
        if thousands.equals(commas) or text.str.contains(".", regex=False).any():
            refuse(commas, "whose comma could mark thousands or decimals. Write it without one")
        if percents.any():
            refuse(~percents & values.notna(), "among percentages. Write all in the same unit")
    refuse(values.abs() > LARGEST_SCORE, "which is infinite or too large. Correct or remove it")
    return values.to_numpy(dtype=float, na_value=np.nan)


def _cast(column: pd.Series) -> pd.Series | None:
    """Text that is all numbers as programs write them, read at Arrow's speed; or else None."""
    if not isinstance(column.dtype, pd.StringDtype):
        return None
    try:
        numbers = pa.array(column).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return pd.Series(numbers, column.index, name=column.name, copy=True)


def _text(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), "").astype(str).str.strip().str.lower()
