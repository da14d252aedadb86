"""Numbers as people and programs write them."""

import math
import re
import reprlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from howsure.core.checks import LARGEST_SCORE
from howsure.core.errors import InputError, plain
from howsure.core.types import Floats
from howsure.data.decimal_marks import PLUS_MINUS, possible_marks, with_plain_points

_SHORT = reprlib.Repr(maxstring=80, maxother=80)
_EMPTY = ("", "nan", "na", "n/a", "#n/a", "none", "null", "<na>", "-", "–", "—")
_TRUTH = {"true": "1", "false": "0", "np.true_": "1", "np.false_": "0"}
_RIGHT = ("true", "yes", "y", "pass", "passed", "correct", "✓", "✔", "✅", "☑")
_WRONG = ("false", "no", "n", "fail", "failed", "incorrect", "wrong", "✗", "✘", "✖", "❌", "×")
_OUTCOMES = dict.fromkeys(_RIGHT, 1.0) | dict.fromkeys(_WRONG, 0.0)
# One number as PyTorch, TensorFlow, JAX and NumPy print it: "tensor(0.85, device='cuda:0')".
_PRINTED = re.compile(r"(?:(?:tf\.)?tensor|array|np\.\w+)\(\[?([^,()\[\]]+)\]?(?:, *\w+=.*)?\)")
_MARKUP = re.compile(r"(\*\*|__|\$)(.+?)\1")
_LATEX = re.compile(r"\\(?:textbf|mathbf|bf|underline)\b|[_^]?\{|\}|\\(?=%)|\\[,;]")
_PLUS_MINUS = re.compile(PLUS_MINUS)
_GROUPED = {
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*|,\d{3})"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+,\d+"),
}
_SAMPLE_CELLS = 200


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
        The figure after each "±", where any cell has one, and NaN for the cells that have none.
    """

    values: Floats
    percent: bool = False
    spreads: Floats | None = None


def read_scores(column: pd.Series) -> Numbers:
    """A column's scores with their unit and spread. Anything else is an error.

    Words such as "pass" and "fail" are 1 and 0, but not among numbers: there, "failed" says that
    a run has no score.
    """
    if (values := _plain_numbers(column)) is not None:
        return Numbers(_finite(column, values))
    codes, cells = _distinct_cells(column)
    outcomes = cells.map(_OUTCOMES).to_numpy(dtype=float)[codes]
    filled = ~cells.isin(_EMPTY).to_numpy()[codes]
    if _are_outcomes(cells[~cells.isin(_EMPTY)]):
        _refuse(column, filled & np.isnan(outcomes), "which says neither right nor wrong")
        return Numbers(outcomes)
    return _read_text(column, codes, cells)


def read_numbers(column: pd.Series) -> Floats:
    """The numbers of a column that is not a score, with NaN for empty cells, or else an error."""
    if (values := _plain_numbers(column)) is not None:
        return _finite(column, values)
    numbers = _read_text(column, *_distinct_cells(column))
    if numbers.spreads is not None:
        _refuse(column, ~np.isnan(numbers.spreads), "where one number without ± is needed")
    return numbers.values


def is_scores(column: pd.Series) -> bool:
    """Whether `read_scores` would take most of a column's first filled cells."""
    if pd.api.types.is_numeric_dtype(column):
        return bool(column.notna().any())
    first = column.dropna().head(_SAMPLE_CELLS)
    if (values := _plain_numbers(first)) is not None:
        return not np.isnan(values).all()
    codes, cells = _distinct_cells(first)
    sample = cells.iloc[codes]
    sample = sample[~sample.isin(_EMPTY)]
    if not _are_outcomes(sample):
        return bool(sample.map(parse_number).count() > len(sample) / 2)
    outcomes = sample.map(_OUTCOMES)
    # "failed" beside "finished" is a status.
    one_sided = outcomes.nunique() == 1 and outcomes.hasnans
    return bool(outcomes.count() > len(sample) / 2 and not one_sided)


def parse_number(cell: str) -> float:
    """A number as people write it, or NaN.

    "87.3%" and "87.3 ± 0.4" are 87.3, TRUE is 1, and a lone comma is a decimal mark. Words such as
    "yes" are labels here.
    """
    return _float(_figures(_without_markup(cell))[0])


def parse_numbers(column: pd.Series) -> pd.Series:
    """`parse_number` for a whole column, with one decimal mark where the column shows it."""
    if (values := _plain_numbers(column)) is None:
        codes, cells = _distinct_cells(column)
        figures, _ = _figures_with_points(cells)
        values = figures["value"].map(_float).to_numpy(dtype=float)[codes]
    return pd.Series(values, column.index, name=column.name, copy=True)


def has_spread(cell: object) -> bool:
    """Whether a cell holds a number with another after "±"."""
    value, spread = _figures(_without_markup(str(cell)))
    return not math.isnan(_float(value) + _float(spread))


def _plain_numbers(column: pd.Series) -> Floats | None:
    """Numbers, or text that is all numbers as programs write them; or else None."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    if not isinstance(column.dtype, pd.StringDtype):
        return None
    try:
        return np.array(pa.array(column).cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def _distinct_cells(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each different cell once, without markup, and for every row the place of its cell."""
    if not isinstance(column.dtype, pd.StringDtype):
        # A tensor prints only four decimals, so its value is taken first.
        column = pd.Series([str(plain(cell)) for cell in column.astype(object).fillna("")])
    codes, cells = pd.factorize(column.fillna(""))
    return codes, pd.Series([_without_markup(cell) for cell in cells.tolist()], dtype="str")


def _without_markup(cell: str) -> str:
    """A cell in lower case, without bold type or the name of its Python type."""
    text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    text = text.removesuffix("\N{VARIATION SELECTOR-16}")
    if printed := _PRINTED.fullmatch(text):
        return printed[1].strip()
    if "\\" in text:
        text = _LATEX.sub("", text)
    while _MARKUP.search(text):
        text = _MARKUP.sub(r"\2", text)
    # MLflow writes -1 as '-1, so that a spreadsheet does not take it for a formula.
    return text.strip().removeprefix("'")


def _figures(text: str) -> tuple[str, str]:
    """What stands before and after a cell's "±", without percent signs."""
    if text.startswith("(") and _PLUS_MINUS.search(text):
        text = text.removeprefix("(").replace(")", "", 1)
    parts = [part.strip().removesuffix("%").strip() for part in _PLUS_MINUS.split(text, maxsplit=1)]
    if len(parts) == 1:
        return parts[0], ""
    # pandas gives the sd of one run as NaN. Any other text after the sign makes the cell a label.
    is_spread = _float(parts[1]) >= 0 or parts[1] == "nan"
    return (parts[0], parts[1]) if is_spread and parts[0] else (text, "")


def _figures_with_points(cells: pd.Series) -> tuple[pd.DataFrame, bool]:
    """Each cell's "value" and "spread" as text, and whether the decimal mark is in doubt."""
    pairs = [_figures(cell) for cell in cells.tolist()]
    figures = pd.DataFrame(pairs, columns=["value", "spread"], dtype="str")
    together = pd.concat([figures["value"], figures["spread"]], ignore_index=True)
    if not together.str.contains(",", regex=False).any():
        return figures, False
    if len(marks := possible_marks(together)) != 1:
        return figures, True
    return figures.apply(with_plain_points, mark=marks.pop()), False


def _float(figure: str) -> float:
    text = _TRUTH.get(figure, figure)
    if "," in text:
        for thousands, pattern in _GROUPED.items():
            if pattern.fullmatch(text):
                text = text.replace(thousands, "")
        text = text.replace(",", ".")
    try:
        # float() would also read 1_000, and the digits of other scripts.
        return float(text) if text and text.isascii() and "_" not in text else math.nan
    except ValueError:
        return math.nan


def _are_outcomes(cells: pd.Series) -> bool:
    """Whether cells hold words for right and wrong, and no numbers."""
    others = cells[~cells.isin(list(_OUTCOMES))]
    return len(others) < len(cells) and all(math.isnan(parse_number(cell)) for cell in others)


def _read_text(column: pd.Series, codes: np.ndarray, cells: pd.Series) -> Numbers:
    figures, mark_in_doubt = _figures_with_points(cells)
    values = figures["value"].map(_float).to_numpy(dtype=float)[codes]
    spreads = figures["spread"].map(_float).to_numpy(dtype=float)[codes]
    empty = figures["value"].isin(_EMPTY).to_numpy()[codes] & (cells != "%").to_numpy()[codes]
    _refuse(column, np.isnan(values) & ~empty, "which is not a plain number")
    if mark_in_doubt:
        commas = cells.str.contains(",", regex=False).to_numpy(dtype=bool)[codes]
        _refuse(
            column, commas, "whose comma could mark thousands or decimals. Write it without one"
        )
    percents = cells.str.contains("%", regex=False).to_numpy(dtype=bool)[codes]
    if percents.any():
        _refuse(column, ~percents & ~empty, "among percentages. Write all in the same unit")
    has_spreads = not np.isnan(spreads).all()
    return Numbers(
        _finite(column, values),
        percent=bool(percents.any()),
        spreads=_finite(column, spreads) if has_spreads else None,
    )


def _finite(column: pd.Series, values: Floats) -> Floats:
    too_large = np.abs(values) > LARGEST_SCORE
    _refuse(column, too_large, "which is infinite or too large. Correct or remove it")
    return values


def _refuse(column: pd.Series, rows: ArrayLike, problem: str) -> None:
    """Name the first of these rows, if there is any."""
    if np.any(rows):
        first = int(np.argmax(rows))
        raise InputError(
            f"Column {column.name!r} has {_SHORT.repr(plain(column.iloc[first]))} in row "
            f"{column.index[first]}, {problem}."
        )
