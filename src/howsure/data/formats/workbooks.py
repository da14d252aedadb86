"""Excel workbooks, read as text, as their CSV export would be."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.utils import get_column_letter, range_boundaries

from howsure.core.errors import InputError, listing
from howsure.data.decimal_marks import with_one_decimal_mark
from howsure.data.formats import files
from howsure.data.formats.grids import HEADER_ROWS, as_seen, count_wanted, grid_of, table_of

_LAST_ROW = 2**20
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def read_workbook(path: Path, wanted: Sequence[object], sheet: str | None) -> pd.DataFrame:
    """Read the named sheet, or else the only one that can be meant."""
    with files.opened(path) as file, warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it could not write back.
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
        files.check_expansion(path, path.stat().st_size, size, files.FREE_GZIP_BYTES)
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            chosen = _sheet({page.title: page for page in book.worksheets}, path, wanted, sheet)
            return table_of(_grid(chosen, path), path, wanted)
        except InputError:
            raise
        except (LookupError, SyntaxError, TypeError, ValueError) as error:
            raise InputError(f"{path} cannot be read as an Excel workbook: {error}") from None


def _sheet(sheets: dict[str, Any], path: Path, wanted: Sequence[object], name: str | None) -> Any:
    if name is not None:
        if name not in sheets:
            raise InputError(f"sheet={name!r} is not in {path}, which has {listing(sheets)}.")
        return sheets[name]
    matches = {}
    for title, sheet in sheets.items():
        top = [str(cell) for row in islice(_rows(sheet), HEADER_ROWS) for cell in row]
        if any(top) and sheet.sheet_state == "visible":
            matches[title] = count_wanted(top, wanted)
    best = [title for title, count in matches.items() if count == max(matches.values())]
    if not best:
        raise InputError(f"{path} has no rows of data.")
    if len(best) > 1:
        raise InputError(
            f"{path} has several sheets that could be meant: {listing(best)}. "
            f"Pick one, such as howsure.read(path, sheet={best[0]!r})."
        )
    return sheets[best[0]]


def _grid(sheet: Any, path: Path) -> pd.DataFrame:
    rows = _rows_with_merged_cells(sheet, path)
    grid = grid_of({number: list(map(str, cells)) for number, cells in rows.items()}, path)
    # A number that Excel stores as one is never in doubt. One that was typed as text can be.
    typed = {n: [c if isinstance(c, str) else "" for c in cells] for n, cells in rows.items()}
    lettered = grid_of(typed, path).rename(columns=lambda i: get_column_letter(i + 1))
    text = with_one_decimal_mark(lettered, path, ",").set_axis(grid.columns, axis="columns")
    return text.fillna(grid)


def _rows_with_merged_cells(sheet: Any, path: Path) -> dict[int, list[Any]]:
    rows: dict[int, list[Any]] = {}
    width = 0
    for number, cells in enumerate(_rows(sheet), 1):
        rows[number] = cells
        width = max(width, len(cells))
        files.check_cells(path, number * width)
    while rows and not rows[len(rows)]:
        rows.popitem()
    # A merged cell is stored in its first row only. It is not copied sideways, or a title over
    # the whole table would look like a header.
    for column, first_row, _, last_row in _merged_ranges(sheet):
        first = rows.get(first_row, [])
        if len(first) >= column:
            for number in range(first_row + 1, min(last_row, len(rows)) + 1):
                rows[number] += [""] * (column - len(rows[number]))
                rows[number][column - 1] = first[column - 1]
    return rows


def _rows(sheet: Any) -> Iterator[list[Any]]:
    """Each row's values, up to its last filled one. An empty cell is empty text."""
    # The size that a sheet declares is often wrong, and would cut rows off or pad them.
    sheet.reset_dimensions()
    for values in islice(sheet.iter_rows(values_only=True), _LAST_ROW):
        cells = ["" if value is None else value for value in values]
        cells = [as_seen(cell).strip() if isinstance(cell, str) else cell for cell in cells]
        while cells and cells[-1] == "":
            cells.pop()
        yield cells


def _merged_ranges(sheet: Any) -> list[tuple[int, int, int, int]]:
    """From the sheet's XML, as openpyxl gives them only where it loads every cell's style too."""
    with sheet._get_source() as source:
        return [range_boundaries(cells.decode()) for cells in _MERGED.findall(source.read())]
