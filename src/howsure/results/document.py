"""What is printed: tables and sentences, rendered as text or as HTML."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import zip_longest
from typing import NamedTuple

from howsure.core.errors import counted
from howsure.core.notes import Caution

type Block = Table | str

WIDTH = 100
# A first column is narrowed, down to this width, before a table is split.
_NARROWEST = 16
_LONG_NAME = 36
_WARNING_STYLE = "border-left:4px solid #d55e00;padding-left:0.6em;font-weight:bold"


@dataclass(frozen=True)
class Table:
    """Rows of text under a header, whose cells may have several lines.

    `align` has "<" or ">" for each column, and is "<" where it runs out. The rows numbered in
    `bold` stand out in HTML. `hidden` counts further rows that were left out.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str = ""
    bold: frozenset[int] = frozenset()
    hidden: int = 0

    def cut(self, most: int) -> "Table":
        """With at most so many rows."""
        over = max(len(self.rows) - most, 0)
        return replace(self, rows=self.rows[:most], hidden=self.hidden + over)

    @property
    def rest(self) -> list[str]:
        """The line that counts the hidden rows, if there are any."""
        return [f"... and {counted(self.hidden, 'more row')}."] * bool(self.hidden)


class Description(NamedTuple):
    """What an analysis says: its conclusion, its main table, what was random, and the rest."""

    conclusion: str
    summary: Sequence[Block]
    random: str
    further: Sequence[Block] = ()


class Printable(ABC):
    """Shows its `blocks` as text in a terminal, and as HTML in a notebook."""

    @abstractmethod
    def blocks(self) -> list[Block]:
        """Everything that is printed."""

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return as_html(self.blocks())


@dataclass(frozen=True, repr=False)
class Document(Printable):
    """Blocks by themselves, such as a Result's details."""

    parts: Sequence[Block]

    def blocks(self) -> list[Block]:
        return list(self.parts)


def as_text(blocks: Sequence[Block], width: int = WIDTH) -> str:
    """Plain text of at most this width. An empty sentence is a gap."""
    return "\n".join(
        _wrapped(block, width) if isinstance(block, str) else _text_table(block, width)
        for block in blocks
    )


def as_html(blocks: Sequence[Block]) -> str:
    """An HTML fragment, in which everything that a user wrote is escaped."""
    parts = [
        _html_sentence(block) if isinstance(block, str) else _html_table(block)
        for block in blocks
        if block
    ]
    # The last two classes stop notebooks from typesetting a label such as $x$.
    return f'<div class="howsure tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _wrapped(sentence: str, width: int) -> str:
    indent = " " * (len(sentence) - len(sentence.lstrip()))
    if len(sentence) <= width:
        return sentence
    return textwrap.fill(sentence, width, subsequent_indent=indent, break_on_hyphens=False)


def _text_table(table: Table, width: int) -> str:
    """One that is too wide closes its gaps, then gives long names their own lines, then splits."""
    header = [cell.split("\n") for cell in table.header]
    sizes = [
        max(map(len, [*lines, *(row[i] for row in table.rows)])) for i, lines in enumerate(header)
    ]
    gap = 3 if sum(sizes) + 3 * (len(sizes) - 1) <= width else 2
    if sum(sizes) + gap * (len(sizes) - 1) > width:
        for i in range(1, len(sizes)):
            # A heading that holds a long name need not widen its column.
            own = max([_NARROWEST, *(len(row[i]) for row in table.rows)])
            sizes[i] = min(sizes[i], own)
    others = sum(sizes[1:]) + gap * (len(sizes) - 1)
    sizes[0] = min(sizes[0], width - others if width - others >= _NARROWEST else width // 2)
    groups: list[list[int]] = [[0]]
    for i in range(1, len(sizes)):
        if len(groups[-1]) > 1 and sum(sizes[j] + gap for j in groups[-1]) + sizes[i] > width:
            groups.append([0])
        groups[-1].append(i)

    def broken(text: str, size: int) -> list[str]:
        return [text] if len(text) <= size else textwrap.wrap(text, size)

    headings = [
        [part for line in lines for part in broken(line, size)][::-1]
        for lines, size in zip(header, sizes, strict=True)
    ]
    rows = [*list(zip_longest(*headings, fillvalue=""))[::-1], *table.rows]
    sides, lines = table.align.ljust(len(sizes), "<"), []
    for group in groups:
        for name, *cells in rows:
            fits = len(name) <= sizes[0]
            row = [name * fits, *cells]
            figures = (" " * gap).join(f"{row[i]:{sides[i]}{sizes[i]}}" for i in group)
            lines += [*([] if fits else broken(name, width)), figures.rstrip()]
        lines.append("")
    return "\n".join([*lines[:-1], *table.rest])


def _html_sentence(sentence: str) -> str:
    style = _WARNING_STYLE if isinstance(sentence, Caution) else ""
    return f'<p style="margin:0.3em 0;{style}">{escape(sentence)}</p>'


def _html_table(table: Table) -> str:
    sides = ["right" if side == ">" else "left" for side in table.align.ljust(len(table.header))]

    def row(cells: Sequence[str], tag: str, style: str) -> str:
        texts = (escape(cell.strip()).replace("\n", "<br>") for cell in cells)
        inner = "".join(
            f'<{tag} style="text-align:{side};padding:0.15em 0.7em;white-space:nowrap;{style}">'
            f"{text}</{tag}>"
            for text, side in zip(texts, sides, strict=True)
        )
        return f"<tr>{inner}</tr>"

    head = row(table.header, "th", "vertical-align:bottom")
    body = "".join(
        row(cells, "td", "font-weight:bold" * (i in table.bold))
        for i, cells in enumerate(table.rows)
    )
    # A page sets the rows of such a table on two lines where it is narrow.
    names = [*table.header, *(name for name, *_ in table.rows)]
    is_long = len(sides) > 4 and max(map(len, names)) > _LONG_NAME
    return (
        f'<div style="overflow-x:auto"><table{' class="long"' * is_long} '
        'style="margin:0.6em 0;border-collapse:collapse;'
        f'font-variant-numeric:tabular-nums"><thead>{head}</thead><tbody>{body}</tbody>'
        f"</table></div>{''.join(map(_html_sentence, table.rest))}"
    )
