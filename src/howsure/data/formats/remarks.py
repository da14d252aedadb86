"""Comments among the rows of a table, and a footer under them.

A row of data that lacks its score looks much like either. So a row is left out only where it holds
no score, and its text also shows that it is not a label.
"""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd

from howsure.core.errors import InputError, counted, listing
from howsure.data.numbers import is_scores, parse_number, parse_numbers

# "#1" and "#tag" are labels, and "#N/A" is a spreadsheet's empty cell.
_COMMENT = re.compile(r"#$|#+\s|#[^\W\d]\S*\s")
_FOOTER_START = re.compile(
    r"((data )?sources?|(foot)?notes?|legend|n\.?b\.?)\s*:|table \d+[:.]|[*†‡]+\s*\w+\s+\w"
    r"|(generated|exported|created|downloaded|(last )?updated)(:| (on|by|at|from|with) | \d)"
    r"|©|```|copyright |\(\d+ rows?\)$|end of (report|file|data|table)",
    re.IGNORECASE,
)
_NOTE_START = re.compile(r"# |sources?:|notes?:|(generated|exported) (on|by) ", re.IGNORECASE)
# Labels such as "Llama 3 70B" have up to three words.
_SENTENCE_WORDS = 4
_FOOTER_ROWS = 20
_SAMPLE_ROWS = 200


def is_comment(cell: str) -> bool:
    """Whether a row's first cell starts as a comment does."""
    return bool(_COMMENT.match(cell))


def without_remarks(body: pd.DataFrame, width: int, notes: list[str]) -> pd.DataFrame:
    """The rows under a header of `width` names, without comments and a footer."""
    if body.empty:
        return body
    comments = _comment_rows(body, width, notes)
    rest = body.drop(index=comments) if comments else body
    remarks = sorted(comments + _footer_rows(rest, width))
    if not remarks:
        return body
    start = body.loc[remarks[0]].dropna().iloc[0][:40]
    notes.append(
        f"Left out {counted(len(remarks), 'line')} of comment or footer "
        f"(row {listing(remarks, 5)}, starting {start!r})."
    )
    kept = body.drop(index=remarks)
    # Blank rows that set a footer apart are not empty scores.
    if remarks[-1] == body.index[-1]:
        return kept.loc[: kept.last_valid_index()]
    return kept


def refuse_footer_with_number(table: pd.DataFrame, path: Path) -> None:
    """Refuse a last row such as "Source: Smith, 2020", whose year would be read as a score."""
    labels = table.iloc[:, 0].fillna("")
    if not _NOTE_START.match(labels.iloc[-1]) or parse_numbers(table.iloc[-1, 1:]).isna().all():
        return
    if len(labels) > 1 and not any(map(_NOTE_START.match, labels.iloc[:-1])):
        raise InputError(
            f"Row {table.index[-1]} of {path} starts like a note ({labels.iloc[-1][:40]!r}), but "
            "holds a number. Delete it, or if it is data, give it another label."
        )


def _comment_rows(body: pd.DataFrame, width: int, notes: list[str]) -> list[int]:
    hashed = body.iloc[:, 0].str.startswith("#", na=False).to_numpy(dtype=bool)
    if not hashed.any():
        return []
    rows, others = body[hashed], body[~hashed].head(_SAMPLE_ROWS)
    candidates = rows[rows.iloc[:, 0].map(is_comment).to_numpy(dtype=bool)]
    text_rows = [row for row, cells in candidates.iterrows() if _is_text(cells, others, width)]
    # Where rows of data start like this too, as prompts may, one without a score is no comment.
    comments = text_rows if len(text_rows) == len(candidates) else []
    kept = rows.index.difference(comments)
    if width > 1 and 0 < len(kept) < len(others):
        notes.append(
            f"Read {counted(len(kept), 'row')} starting with '#' as data (row {listing(kept, 5)}). "
            "Delete any that is meant as a comment."
        )
    return np.array(comments, dtype=int).tolist()


def _footer_rows(body: pd.DataFrame, width: int) -> list[int]:
    """The last rows, from the first one that shows itself to be a footer."""
    tail = body.tail(_FOOTER_ROWS).dropna(how="all")
    # Every footer has a space, a colon or a backtick, which most tables' last rows do not.
    if not re.search("[ :`]", "".join(tail.to_numpy(dtype=object, na_value="").flat)):
        return []
    text_rows: list[tuple[pd.Series, pd.DataFrame]] = []
    for place in reversed(range(len(tail))):
        above = body.loc[: tail.index[place] - 1].tail(_SAMPLE_ROWS)
        if not _is_text(tail.iloc[place], above, width):
            break
        text_rows.insert(0, (tail.iloc[place], above))
    for place, (cells, above) in enumerate(text_rows):
        if _starts_footer(cells.dropna(), above):
            return tail.index[place - len(text_rows) :].tolist()
    return []


def _is_text(cells: pd.Series, data: pd.DataFrame, width: int) -> bool:
    """Whether a row is one piece of text, which separators may have cut up."""
    filled = cells.dropna()
    if not math.isnan(parse_number(filled.iloc[0])):
        return False
    if len(filled) == 1:
        return True
    score_columns = (name for name in filled.index[1:] if name < width and is_scores(data[name]))
    has_score = [is_scores(filled.loc[[name]]) for name in score_columns]
    overfull = filled.index[-1] >= width
    return not any(has_score) and (bool(has_score) or overfull or len(filled) < width)


def _starts_footer(cells: pd.Series, above: pd.DataFrame) -> bool:
    """Whether a row's filled cells read as a note, and unlike the labels above them."""
    labels = above[cells.index[0]].dropna().tolist()
    first = cells.iloc[0]
    if _FOOTER_START.match(first):
        return not above.empty and not any(map(_FOOTER_START.match, labels))
    most_words = max((len(label.split()) for label in labels), default=0)
    if len(first.split()) < max(_SENTENCE_WORDS, 2 * most_words):
        return False
    if not any(is_scores(column) for _, column in above.items()):
        return False
    blank = above.isna().all(axis="columns")
    set_apart = blank.iloc[-1] and blank.is_monotonic_increasing
    under_numbers = above.shape[1] > 1 and parse_numbers(pd.Series(labels)).notna().all()
    return bool(set_apart or under_numbers or cells.iloc[-1].endswith("."))
