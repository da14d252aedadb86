"""Markdown tables, read as text."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from markdown_it import MarkdownIt
from markdown_it.token import Token

from howsure.core.errors import InputError, listing
from howsure.data.decimal_marks import with_one_decimal_mark
from howsure.data.formats.grids import count_wanted, grid_of, table_of

_RULE = re.compile(r"^(?=.*\|)(?=.*-)[ \t|:-]+$", re.MULTILINE)
_PIPE = re.compile(r"(?<!\\)\|")
_FENCE = re.compile(r"^(```|~~~).*", re.MULTILINE)
# Other tags stay, so that a footnote's <sup>1</sup> does not become a digit.
_EMPHASIS = re.compile(r"</?(b|i|u|em|strong)>")

type Rows = dict[int, list[str]]


def has_table(text: str) -> bool:
    """Whether a text has the line of dashes and pipes that stands under a table's header."""
    return "|" in text and bool(_RULE.search(text))


def read_markdown(text: str, path: Path, wanted: Sequence[object]) -> pd.DataFrame:
    """The only table in a text that can be meant, indexed by its line numbers."""
    # A table that a program printed is often pasted as a block of code.
    lines = [line.strip() for line in _FENCE.sub("", text).split("\n")]
    tables = _tables(lines)
    if not tables:
        raise InputError(f"{path} holds no Markdown table, with a line like |---|---| in it.")
    matches = [count_wanted(rows[min(rows)], wanted) for rows in tables]
    best = [rows for rows, count in zip(tables, matches, strict=True) if count == max(matches)]
    if len(best) > 1:
        raise InputError(
            f"{path} has several tables that could be meant, at line {listing(map(min, best))}. "
            "Name a column that only one has, or save that table in a file of its own."
        )
    (rows,) = best
    for number, cells in rows.items():
        # The parser drops the cells past the header's last.
        if any(map(str.strip, _PIPE.split(lines[number - 1].removeprefix("|"))[len(cells) :])):
            raise InputError(
                f"Row {number} of {path} has more values than the header has names. "
                r"Write a pipe inside a value as \|."
            )
    return with_one_decimal_mark(table_of(grid_of(rows, path), path, wanted), path, "|")


def _tables(lines: Sequence[str]) -> list[Rows]:
    tables: list[Rows] = []
    row = None
    parser = MarkdownIt("commonmark").enable("table").disable("html_block")
    for token in parser.parse("\n".join(lines)):
        if token.type == "table_open":
            tables.append({})
        elif token.type == "tr_open" and token.map:
            row = tables[-1].setdefault(token.map[0] + 1, [])
        elif token.type == "tr_close":
            row = None
        elif token.type == "inline" and row is not None:
            row.append(_shown_text(token))
    return tables


def _shown_text(cell: Token) -> str:
    """A cell without its bold type, code marks and the addresses of its links."""
    return "".join(
        part.content for part in cell.children or () if not _EMPHASIS.fullmatch(part.content)
    )
