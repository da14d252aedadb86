"""Excel workbooks, read as text, as their CSV export would be."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd

from howsure.core.errors import InputError, listing
from howsure.data.formats import files
from howsure.data.formats.delimited import HEADER_ROWS, Row, as_seen, table_of

_LAST_ROW = 2**20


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
            return table_of(_rows(chosen), path, wanted)
        except InputError:
            raise
        except (LookupError, SyntaxError, TypeError, ValueError) as error:
            raise InputError(f"{path} cannot be read as an Excel workbook: {error}") from None


def _sheet(sheets: dict[str, Any], path: Path, wanted: Sequence[object], name: str | None) -> Any:
    if name is not None:
        if name not in sheets:
            raise InputError(f"sheet={name!r} is not in {path}, which has {listing(sheets)}.")
        return sheets[name]
    names = {str(name).strip().casefold() for name in wanted}
    matches = {}
    for title, sheet in sheets.items():
        top = {c.strip().casefold() for _, row in islice(_rows(sheet), HEADER_ROWS) for c in row}
        if top - {""} and sheet.sheet_state == "visible":
            matches[title] = len(names & top)
    best = [title for title, count in matches.items() if count == max(matches.values())]
    if not best:
        raise InputError(f"{path} has no rows of data.")
    if len(best) > 1:
        raise InputError(
            f"{path} has several sheets that could be meant: {listing(best)}. "
            f"Pick one, such as howsure.read(path, sheet={best[0]!r})."
        )
    return sheets[best[0]]


def _rows(sheet: Any) -> Iterator[Row]:
    # The size that a sheet declares is often wrong, and would cut rows off or pad them.
    sheet.reset_dimensions()
    for number, values in enumerate(islice(sheet.iter_rows(values_only=True), _LAST_ROW), 1):
        cells = ["" if value is None else as_seen(str(value)) for value in values]
        yield number, cells if any(cells) else []
