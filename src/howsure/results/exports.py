"""A Result as a table for a paper, or as data for a program. These functions are its methods."""

import csv
import io
import json
import math
import re
from collections.abc import Container, Sequence
from typing import Any

from howsure.core.groups import label_text
from howsure.core.notes import caveat
from howsure.results.answer import Answer
from howsure.results.digits import level_text, p_value_text, rank_text
from howsure.results.display import (
    collapse_sentence,
    contenders,
    digits_for,
    emphasised,
    method_name,
)
from howsure.results.document import Table


def to_markdown(self: Answer, quantity: str | None = None) -> str:
    """One quantity as a Markdown table, with bold for all that can't be told from the best.

    Examples
    --------
    >>> import howsure as hs
    >>> print(hs.accuracy(873, 1000).to_markdown())
    |  | estimate | 95% credible (HPD) | 95% confidence (Wilson) |
    | :-- | --: | --: | --: |
    | accuracy | 87.3% | 85.1% to 89.3% | 85.1% to 89.2% |
    """
    table, caption = paper_table(self, quantity)
    return "\n\n".join(filter(None, [markdown_table(table), markdown_text(caption)]))


def markdown_table(table: Table, bold: Container[tuple[int, int]] | None = None) -> str:
    """With every cell escaped. `bold` has cells, and by default the first two of a bold row."""
    bold = _first_cells(table) if bold is None else bold
    rows = [
        [f"**{x}**" if (i, j) in bold else x for j, x in enumerate(map(markdown_text, row))]
        for i, row in enumerate(table.rows)
    ]
    rule = ["--:" if side == "r" else ":--" for side in _sides(table)]
    lines = [
        f"| {' | '.join(cells)} |" for cells in (map(markdown_text, table.header), rule, *rows)
    ]
    return "\n".join(lines)


def to_latex(self: Answer, quantity: str | None = None) -> str:
    r"""One quantity as a booktabs table, with bold for all that can't be told from the best.

    A comment above the table suggests its caption. Scripts that LaTeX has no commands for, such
    as Chinese, are kept as they are, and need XeLaTeX or LuaLaTeX.

    Examples
    --------
    >>> import howsure as hs
    >>> print(hs.accuracy(873, 1000).to_latex())
    \begin{tabular}{lrrr}
    \toprule
     & estimate & 95\% credible (HPD) & 95\% confidence (Wilson) \\
    \midrule
    accuracy & 87.3\% & 85.1\% to 89.3\% & 85.1\% to 89.2\% \\
    \bottomrule
    \end{tabular}
    """
    table, caption = paper_table(self, quantity)

    return "\n".join([*[f"% {caption}"] * bool(caption), latex_table(table, _first_cells(table))])


def latex_table(table: Table, bold: Container[tuple[int, int]]) -> str:
    """A `tabular`, with every cell escaped and these cells in bold."""
    sides = _sides(table)

    def line(row: int, cells: Sequence[str]) -> str:
        texts = []
        for column, text in enumerate(map(latex_text, cells)):
            cell = re.sub(r"(?<![\w-])-(?=\d)", "$-$", text) if sides[column] == "r" else text
            texts.append(rf"\textbf{{{cell}}}" if (row, column) in bold else cell)
        return " & ".join(texts) + r" \\"

    return "\n".join(
        [
            rf"\begin{{tabular}}{{{sides}}}",
            r"\toprule",
            line(-1, table.header),
            r"\midrule",
            *(line(i, row) for i, row in enumerate(table.rows)),
            r"\bottomrule",
            r"\end{tabular}",
        ]
    )


def _sides(table: Table) -> str:
    """Each column's alignment, as "l" or "r". Without any, all but the first hold figures."""
    align = (table.align or "<").ljust(len(table.header), ">")[: len(table.header)]
    return align.replace("<", "l").replace(">", "r")


def _first_cells(table: Table) -> set[tuple[int, int]]:
    return {(row, column) for row in table.bold for column in (0, 1)}


def to_csv(self: Answer) -> str:
    """The rows of `table()` as CSV. An apostrophe goes before text that would be a formula.

    Examples
    --------
    >>> import howsure as hs
    >>> hs.accuracy(873, 1000).to_csv().splitlines()[0]
    'quantity,label,kind,method,estimate,lower,upper,level,p_value'
    """
    rows, text = _rows(self), io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow(row | {key: _inert(row[key]) for key in ("quantity", "label")})
    return text.getvalue()


def to_json(self: Answer) -> str:
    """The rows of `table()` as a strict JSON array, in which an infinite end is null.

    Examples
    --------
    >>> import json
    >>> import howsure as hs
    >>> json.loads(hs.accuracy(873, 1000).to_json())[2]["estimate"]
    0.873
    """
    rows = [
        {
            key: None if isinstance(v, float) and not math.isfinite(v) else v
            for key, v in row.items()
        }
        for row in _rows(self)
    ]
    return json.dumps(rows, indent=1, default=str, allow_nan=False)


def paper_table(result: Answer, name: str | None) -> tuple[Table, str]:
    """A row for every label, and a sentence on what the bold type means."""
    quantity, level = result.quantity(name), level_text(result.level)
    method, confidence = quantity.recommended_method, quantity.recommended
    credible = quantity.simultaneous if quantity.is_rank else quantity.credible(result.level, "hpd")
    contrast = result.contrast if quantity is result.quantity() else None
    subject = f"{contrast.a} \N{MINUS SIGN} {contrast.b}" if contrast else quantity.name
    header = [quantity.dim, quantity.name if quantity.labels else "estimate"]
    header.append(f"{level} credible ({method_name(credible[0].method)})")
    header += [f"{level} confidence ({method_name(method)})"] * bool(method)
    rows, estimates = [], quantity.estimates(result.level)
    for i, label in enumerate(quantity.labels or [subject]):
        digits = digits_for(result, quantity, i)
        spans = [digits.span(credible[i]), *[digits.span(confidence[i])] * bool(method)]
        rows.append([label_text(label), digits(estimates[i]), *spans])

    caption, ranks = "", [q for q in result.quantities if q.is_rank and q.labels == quantity.labels]
    if bold := emphasised(result, quantity):
        pairs = "all pairs" if quantity.baseline is None else "all comparisons with the baseline"
        steady = " and did not collapse" * (bold != contenders(result, quantity))
        caption = (
            f"{result.direction(quantity).capitalize()} is better. Bold marks all that cannot be "
            f"told from the best{steady}, at {level} for {pairs} at once."
        )
    if ranks and quantity is result.compared:
        header.append("rank")
        rows = [
            [*row, rank_text(rank)] for row, rank in zip(rows, ranks[0].simultaneous, strict=True)
        ]
    if contrast:
        header.append("verdict")
        p_value = confidence[0].p_value if confidence[0] and not quantity.simultaneous else None
        rows[0].append(result.verdict + ("" if p_value is None else f" ({p_value_text(p_value)})"))
        caption = f"{result.direction(quantity).capitalize()} is better."
        if quantity.simultaneous:
            among = (
                "with the baseline" if contrast.has_baseline else f"among {contrast.candidates:,}"
            )
            caption += f" Only the verdict allows for all comparisons {among}."
    caption = " ".join(
        filter(None, [caption, collapse_sentence(result.fitted), caveat(result.dropped)])
    )
    return Table(header, rows, "<" + ">" * len(header[1:]), frozenset(bold)), caption


def _rows(result: Answer) -> list[dict[str, Any]]:
    """The rows of `table()`, each with the caveat of a result from incomplete data."""
    extra = {"caveat": caveat(result.dropped)} if result.dropped else {}
    return [row | extra for row in result.rows()]


def markdown_text(text: str) -> str:
    """Escape whatever could start markup, a link or mathematics."""
    escaped = re.sub(r"[\\`*_\[\]|$~@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", text.strip())
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex_text(text: str) -> str:
    """Escape whatever LaTeX would not print as it is."""
    from pylatexenc.latexencode import unicode_to_latex

    escaped = unicode_to_latex(text.replace("\N{MINUS SIGN}", "\0"), unknown_char_warning=False)
    escaped = escaped.replace("\0", "$-$").replace("|", r"\textbar{}")
    # These would form ligatures, or be read as an option of the line break before them.
    return re.sub(r"(?<=[-!?`'])(?=[-`'])|^(?=\s*[\[*(])", "{}", escaped)


def _inert(label: Any) -> Any:
    if label is None or isinstance(label, int | float):
        return label
    text = label_text(label)
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(
        r"[-+]?[\d.]+", text
    )
    return f"'{text}" if formula else text
