"""CSV files and their relatives, read as text."""

import csv
import math
import unicodedata
from array import array
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from howsure.core.errors import InputError
from howsure.data.formats import files
from howsure.data.numbers import parse_number

# The header is looked for this far down, under any title.
HEADER_ROWS = 50
_SEPARATORS = ",;\t"
_SAMPLE_LINES, _SAMPLE_WIDTH = 100, 2_000
_BATCH_CELLS = 100_000
_LARGE_BYTES = 200_000
_LONGEST_LINE = 20_000_000

type Row = tuple[int, list[str]]


def read_delimited(path: Path, wanted: Sequence[object] = ()) -> pd.DataFrame:
    """Read a table with every cell as text, indexed by the row numbers that a spreadsheet shows."""
    with files.opened(path) as file, TextIOWrapper(file, encoding="utf-8-sig") as text:
        lines = _lines(text, path)
        sample = list(islice(lines, _SAMPLE_LINES))
        separator = "\t" if files.suffix_of(path) == ".tsv" else _separator(sample)
        return table_of(_rows(chain(sample, lines), separator, path), path, wanted, separator)


def table_of(
    rows: Iterator[Row], path: Path, wanted: Sequence[object], separator: str | None = None
) -> pd.DataFrame:
    """The table among numbered rows of cells, without its title and blank rows.

    In a table of one column, a blank row between others is an empty score, and is kept.
    `separator` is given where the rows are the lines of the file at `path`.
    """
    top = list(islice(rows, HEADER_ROWS))
    place = _header_place([[cell.strip() for cell in cells] for _, cells in top], path, wanted)
    header = [cell.strip() for cell in top[place][1]]
    while not header[-1]:
        header.pop()
    body = _regular_cells(path, separator, place + 1, len(header)) if separator else None
    if body is None:
        body = _cells(chain(top[place + 1 :], rows), len(header), path)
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
    return body.loc[keep, filled[keep].any(axis=0) | np.array(header, dtype=bool)]


def _rows(lines: Iterator[str], separator: str, path: Path) -> Iterator[Row]:
    # A cell can hold a model's whole answer, which is past the module's own limit.
    csv.field_size_limit(max(csv.field_size_limit(), 2**30))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error:
        raise InputError(
            f"Row {number + 1} of {path} has a quotation mark that does not close at the end of "
            'its value. Put quotes around the whole value, and write one inside it as "".'
        ) from None


def _lines(text: TextIOWrapper, path: Path) -> Iterator[str]:
    while line := text.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise InputError(f"{path} has a line past the limit of {len(line):,} characters.")
        yield as_seen(line)


def as_seen(text: str) -> str:
    """Remove the differences that cannot be seen, which would split one label into two."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").removeprefix("\ufeff")


def _separator(lines: Sequence[str]) -> str:
    sample = "".join(f"{line[:_SAMPLE_WIDTH].rstrip('\n')}\n" for line in lines).replace("\0", "")
    if not any(other in sample for other in _SEPARATORS[1:]):
        return ","
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=list(_SEPARATORS))
    return (dialect and dialect.delimiter) or ","


def _header_place(top: Sequence[Sequence[str]], path: Path, wanted: Sequence[object]) -> int:
    """The row that names most of the `wanted` columns, or else the first full one."""
    # A data frame is saved with no name above its index.
    filled = [sum(map(bool, cells)) + (any(cells[1:2]) and not cells[0]) for cells in top]
    if not any(filled):
        raise InputError(f"{path} has no rows of data under a header in its first rows.")
    full = next(i for i, count in enumerate(filled) if count > max(filled) / 2)
    numbers = _count_numbers(top[full])
    names = {str(name).strip().casefold() for name in wanted} - {""}
    matches = [len(names.intersection(cell.casefold() for cell in cells)) for cells in top]
    # A row of data can hold a wanted name too, as the name of its metric.
    for place in sorted(np.flatnonzero(matches).tolist(), key=lambda i: (-matches[i], i != full)):
        if place <= full or _count_numbers(top[place]) <= numbers:
            return place
    default_names = numbers > 1 and list(top[full]) == list(map(str, range(numbers)))
    if numbers == filled[full] and not default_names:
        raise InputError(
            f"Row {full + 1} of {path} has numbers where the columns' names should be. Add a "
            "header row, such as 'score', and write decimals with a point."
        )
    return full


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(not math.isnan(parse_number(cell)) for cell in cells)


def _cells(rows: Iterable[Row], width: int, path: Path) -> pd.DataFrame:
    """Rows of `width` cells each. They are packed in batches, to keep the memory low."""
    numbers, end = array("q"), 0
    parts, batch = [], list[str]()
    for number, cells in rows:
        if len(cells) == width:
            batch += cells
        elif any(map(str.strip, cells[width:])):
            raise InputError(
                f"Row {number} of {path} has more values than the header has names. "
                "Name every column, and put quotes around values that hold the separator."
            )
        elif cells or width == 1:
            batch += (cells + [""] * width)[:width]
        else:
            continue
        numbers.append(number)
        # A lone empty value is written as "". Other blank rows at the end are not data.
        if any(cells) or cells == [""]:
            end = len(numbers)
        if len(batch) >= _BATCH_CELLS:
            files.check_cells(path, len(numbers) * width)
            parts.append(pd.Series(batch, dtype="str"))
            batch = []
    files.check_cells(path, len(numbers) * width)
    text = _trimmed(pd.concat([*parts, pd.Series(batch, dtype="str")], ignore_index=True))
    columns = {i: text.array[i : end * width : width] for i in range(width)}
    return pd.DataFrame(columns, index=np.array(numbers[:end], dtype=int))


def _regular_cells(path: Path, separator: str, above: int, width: int) -> pd.DataFrame | None:
    """The same from Arrow's far faster parser, for a large file that both would read alike."""
    if path.suffix.lower() == ".gz" or not _LARGE_BYTES <= path.stat().st_size <= files.MOST_BYTES:
        return None
    if not (data := path.read_bytes()).isascii():
        data = as_seen(data.decode()).encode()
        if BOM_UTF8 in data:
            return None
    if quoted := b'"' in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not _quotes_whole_values(data, separator):
            return None
    data = data.rstrip(b"\r\n")
    import pyarrow.csv

    files.check_cells(path, (data.count(b"\n") + 1) * width)
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows_after_names=above, block_size=2**24
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    cells = pd.DataFrame({name: _trimmed(column) for name, column in table.to_pandas().items()})
    return cells.set_axis(cells.index + above + 1)


def _quotes_whole_values(data: bytes, separator: str) -> bool:
    """Whether every quotation mark opens a value, closes one, or is doubled inside one."""
    codes = np.frombuffer(b"\n%b\n" % data, np.uint8)
    marks = np.flatnonzero(codes == ord('"'))
    outside = np.concatenate([codes[marks[::2] - 1], codes[marks[1::2] + 1]])
    return len(marks) % 2 == 0 and bool(np.isin(outside, list(f'{separator}\n"'.encode())).all())


def _trimmed(text: pd.Series) -> pd.Series:
    """Cells without outer spaces, and NaN for empty ones."""
    text = text.str.strip()
    return text.mask(text == "")
