"""From a grid of text cells to the table in it, for CSV, Markdown and Excel.

A grid is a frame with a row for each line, numbered as a spreadsheet shows it. Its cells have no
outer spaces, and an empty one is NaN.
"""

import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from howsure.core.errors import InputError
from howsure.data.formats import files
from howsure.data.formats.remarks import is_comment, refuse_footer_with_number, without_remarks
from howsure.data.numbers import parse_number

# The header is looked for this far down, under any title.
HEADER_ROWS = 50


def as_seen(text: str) -> str:
    """Remove the differences that cannot be seen, which would split one label into two."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\ufeff", "")


def grid_of(rows: Mapping[int, Sequence[str]], path: Path) -> pd.DataFrame:
    """The grid of these numbered rows, which may differ in length."""
    width = max(map(len, rows.values()), default=0)
    files.check_cells(path, len(rows) * width)
    padded = [[*cells, *[""] * (width - len(cells))] for cells in rows.values()]
    return trimmed(pd.DataFrame(padded, index=list(rows), dtype="str"))


def trimmed(cells: pd.DataFrame) -> pd.DataFrame:
    """Cells without outer spaces, and NaN for empty ones."""
    stripped = {name: column.str.strip() for name, column in cells.items()}
    return pd.DataFrame({name: text.mask(text == "") for name, text in stripped.items()})


def count_wanted(cells: Iterable[str], wanted: Sequence[object]) -> int:
    """How many of the `wanted` columns these cells name."""
    names = {str(name).strip().casefold() for name in wanted} - {""}
    return len(names.intersection(cell.strip().casefold() for cell in cells))


def table_of(grid: pd.DataFrame, path: Path, wanted: Sequence[object]) -> pd.DataFrame:
    """The table in a grid, without its title, blank rows, comments and footer.

    In a table of one column, a blank row between others is an empty score, and is kept.
    """
    top = grid.head(HEADER_ROWS).to_numpy(dtype=object, na_value="").tolist()
    place = _header_place(_without_opening_comments(top), path, wanted)
    header = top[place]
    while not header[-1]:
        header.pop()

    notes: list[str] = []
    body = without_remarks(grid.iloc[place + 1 :], len(header), notes)
    overfull = body.iloc[:, len(header) :].notna().to_numpy().any(axis=1)
    if overfull.any():
        raise InputError(
            f"Row {body.index[overfull][0]} of {path} has more values than the header has names. "
            "Name every column, and put quotes around values that hold the separator."
        )
    body = body.iloc[:, : len(header)]
    body.columns = pd.Index([name or f"column {i + 1}" for i, name in enumerate(header)])

    filled = body.notna().to_numpy()
    keep = filled.any(axis=1) | (len(header) == 1)
    # Files that were joined end to end repeat their header.
    first = next(i for i, name in enumerate(header) if name)
    if _count_numbers(header) < sum(map(bool, header)):
        for row in np.flatnonzero(body.iloc[:, first] == header[first]):
            keep[row] = list(body.iloc[row].fillna("")) != header
    if not filled[keep].any():
        raise InputError(f"{path} has no rows of data under a header.")
    table = body.loc[keep, filled[keep].any(axis=0) | np.array(header, dtype=bool)]
    refuse_footer_with_number(table, path)
    table.attrs["notes"] = notes
    return table


def _without_opening_comments(top: list[list[str]]) -> list[list[str]]:
    """Blank the comments above a header. NumPy writes the header itself as one, and that stays."""
    plain_rows = [i for i, cells in enumerate(top) if any(cells) and not is_comment(cells[0])]
    if len(plain_rows) < 2:
        return top
    first, second = plain_rows[:2]
    if _count_numbers(top[first]) or not _count_numbers(top[second]):
        return top
    return [[""] * len(cells) for cells in top[:first]] + top[first:]


def _header_place(top: Sequence[Sequence[str]], path: Path, wanted: Sequence[object]) -> int:
    """The row that names most of the `wanted` columns, or else the first full one."""
    # A data frame is saved with no name above its index.
    filled = [sum(map(bool, cells)) + (any(cells[1:2]) and not cells[0]) for cells in top]
    if not any(filled):
        raise InputError(f"{path} has no rows of data under a header in its first rows.")
    full = next(i for i, count in enumerate(filled) if count > max(filled) / 2)
    numbers = _count_numbers(top[full])
    matches = [count_wanted(cells, wanted) for cells in top]
    # A row of data can hold a wanted name too, as the name of its metric.
    for place in sorted(np.flatnonzero(matches).tolist(), key=lambda i: (-matches[i], i != full)):
        if place <= full or _count_numbers(top[place]) <= numbers:
            return place
    default_names = numbers > 1 and list(top[full][:numbers]) == list(map(str, range(numbers)))
    if numbers == filled[full] and not default_names:
        raise InputError(
            f"Row {full + 1} of {path} has numbers where the columns' names should be. Add a "
            "header row, such as 'score', and write decimals with a point."
        )
    return full


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(not math.isnan(parse_number(cell)) for cell in cells)
