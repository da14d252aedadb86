"""CSV files and their relatives, read as text by Arrow's parser."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mode

import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from howsure.core.errors import InputError
from howsure.data.decimal_marks import with_one_decimal_mark
from howsure.data.formats import files
from howsure.data.formats.grids import table_of, trimmed
from howsure.data.formats.remarks import is_comment

_SEPARATORS = ",;\t"
_SAMPLE_LINES, _SAMPLE_WIDTH, _SAMPLE_CHARACTERS = 100, 2_000, 500_000
_LONGEST_ROW = 32 * files.MEGABYTE
# Stable-Baselines starts a file with a line of JSON, whose quotes are not those of CSV.
_JSON_COMMENT = re.compile(r"\A#\{.*\}$", re.MULTILINE)
_QUOTED = r'"[^"]*(?:""[^"]*)*"'


def read_delimited(text: str, path: Path, wanted: Sequence[object]) -> pd.DataFrame:
    """The table in a file's text, with every cell as text."""
    if comment := _JSON_COMMENT.match(text):
        text = text[comment.end() :]
    sample = text[:_SAMPLE_CHARACTERS].split("\n")[:_SAMPLE_LINES]
    separator = "\t" if files.suffix_of(path) == ".tsv" else _separator(sample)
    text = text.rstrip(f" \t\n{separator}")
    if '"' in text:
        text = _with_checked_quotes(text, separator, path)
    table = table_of(_grid(text, _usual_width(sample, separator), separator, path), path, wanted)
    if separator == "," and '"' not in text:
        # No cell can hold a comma.
        return table
    return _unescaped(with_one_decimal_mark(table, path, separator))


def _separator(lines: Sequence[str]) -> str:
    lines = [line[:_SAMPLE_WIDTH] for line in lines if line.strip() and not is_comment(line)]
    if lines and all("|" in line for line in lines) and not set(lines[0]) & set(_SEPARATORS):
        return "|"
    sample = "".join(f"{line}\n" for line in lines).replace("\0", "")
    if not any(other in sample for other in _SEPARATORS[1:]):
        return ","
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=list(_SEPARATORS))
    return (dialect and dialect.delimiter) or ","


def _with_checked_quotes(text: str, separator: str, path: Path) -> str:
    """Refuse a quote that is left open, as the parser would take the rows after it for one cell."""
    if ' "' in text:
        # The parser sees a quote only where no space comes before it.
        text = re.sub(rf'(?<![^{separator}\n]) *({_QUOTED}|")', r"\1", text)
    value = rf'(?:{_QUOTED} *|[^"{separator}\n][^{separator}\n]*)?'
    row = rf"{value}(?:[{separator}]{value})*\n"
    if pyarrow.compute.match_substring_regex(f"{text}\n", rf"^(?:{row})*$").as_py():
        return text
    # Python's own search is far slower than Arrow's, but tells where it stops.
    number, place, next_row = 1, 0, re.compile(row)
    while sound := next_row.match(text, place):
        number, place = number + 1, sound.end()
    raise InputError(
        f"Row {number} of {path} has a quotation mark that does not close at the end of "
        'its value. Put quotes around the whole value, and write one inside it as "".'
    )


def _usual_width(sample: Sequence[str], separator: str) -> int:
    """The number of values in most rows. A wrong answer costs only time."""
    _, wider = _parse("\n".join(sample), 1, separator)
    return mode(row.actual_columns for row in wider) if wider else 1


def _grid(text: str, width: int, separator: str, path: Path) -> pd.DataFrame:
    """Every row's cells. The parser takes one width at a time, so other rows get another turn."""
    lines = text.count("\n") + 1
    files.check_cells(path, lines * width)
    try:
        usual, others = _parse(text, width, separator)
    except pa.ArrowInvalid:
        raise InputError(
            f"{path} has a row past the limit of {_LONGEST_ROW // files.MEGABYTE} MB."
        ) from None
    numbers = pd.RangeIndex(1, len(usual) + len(others) + 1)
    parts = [usual.set_axis(numbers.difference([row.number for row in others]))]
    by_width = defaultdict(list)
    for row in others:
        by_width[row.actual_columns].append(row)
    files.check_cells(path, len(numbers) * max(by_width, default=0))
    for other_width, rows in by_width.items():
        cells, _ = _parse("\n".join(row.text for row in rows), other_width, separator)
        parts.append(cells.set_axis([row.number for row in rows]))
    return trimmed(pd.concat(parts).sort_index())


def _parse(
    text: str, width: int, separator: str
) -> tuple[pd.DataFrame, list[pyarrow.csv.InvalidRow]]:
    """The rows that are blank or have `width` values, and the others as they are written."""
    others = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(f"{text}\n".encode()),
        # Arrow knows the number of a row only when it reads on one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_LONGEST_ROW),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    return table.to_pandas().set_axis(range(width), axis="columns"), others


def _unescaped(table: pd.DataFrame) -> pd.DataFrame:
    """Remove the apostrophe that MLflow's download puts before text that looks like a formula."""
    if "Run ID" not in table.columns:
        return table
    return table.replace(r"^'([-=+@])", r"\1", regex=True)
