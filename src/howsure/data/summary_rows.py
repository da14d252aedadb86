"""Rows of averages that a spreadsheet keeps among its data."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.errors import InputError, counted, listing
from howsure.core.scale import is_cost, is_share, resolve_resolution
from howsure.data.decimal_marks import PLUS_MINUS
from howsure.data.numbers import has_spread, is_scores, parse_numbers

_STATISTIC = (
    r"(mean|average|avg|median|min(imum)?|max(imum)?|total|sum|count|overall|all|s[de]m?"
    r"|std?[ _.]*(dev|err)?|standard (deviation|error)|var(iance)?)\.?"
)
_SUMMARY = re.compile(
    rf"\**((overall|grand|sample|macro|micro|(un)?weighted)[ _-]?)?{_STATISTIC}([ _]score)?"
    # "mean ± std", "avg / total", "mean of 5 seeds" and "Average (all)".
    rf"( ?\$?({PLUS_MINUS}|/)\$? ?({_STATISTIC}|(95% )?ci)| (of|over|across) .*| ?\(.*\))?"
    r"[:* ↑↓⬆⬇\N{VARIATION SELECTOR-16}]*",
    re.IGNORECASE,
)
_RUN_NAMES = re.compile(
    r"(random[ _])?(seed|run|fold|trial|repeat)s?([ _]?(id|name|no\.?|#))?", re.I
)
# Rows of averages come last. Only so many rows are examined for one that has no run's label.
_TAIL = 20
_WIDEST = 50


def is_summary_name(name: object) -> bool:
    """Whether a column or a row is named like a statistic of others, such as "Avg." or "std"."""
    return isinstance(name, str) and bool(_SUMMARY.fullmatch(name.strip()))


def without_summary_rows(
    frame: pd.DataFrame, scores: Sequence[Any], run_columns: Sequence[Any], notes: list[str]
) -> pd.DataFrame:
    """Leave out rows that summarise the others, and say so in `notes`.

    A word such as "mean" marks one where it stands in a column that numbers the runs, which
    `run_columns` do and those named like "seed". So it does under the data, beside a figure that is
    a statistic of the rows above or in a row that lacks their other labels.
    Elsewhere it is a label like any other: pooling can be "mean" or "max".
    A last score such as "0.85 ± 0.01" marks one too, where it is the mean of plain ones above it.
    """
    words = pd.Series(np.nan, frame.index, dtype=object)
    for position, name in enumerate(frame.columns):
        if name in run_columns or _RUN_NAMES.fullmatch(str(name)):
            words.update(_summary_words(frame.iloc[:, position]))
    # Of two columns with one name, the first is enough to tell a summary by.
    distinct = frame.loc[:, ~frame.columns.duplicated()]
    words.update(_trailing(distinct[words.isna()], scores))
    words.update(_last_with_spread(distinct[words.isna()], scores))
    if (found := words.dropna()).empty:
        return frame
    if len(found) == len(frame):
        raise InputError(f"Every row is a summary ({listing(found.unique())}). Give single scores.")
    notes.append(
        f"Left out {counted(len(found), 'summary row')} ({listing(found.unique())}; "
        f"row {listing(found.index, 5)})."
    )
    return frame[words.isna()]


def without_any_summary_rows(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The same where no score was named: every column that is all numbers may be one."""
    top = frame.head(_TAIL).loc[:, ~frame.columns.duplicated()]
    # The first of several columns may number the rows, and be where "mean" is written.
    candidates = top.columns[1:_WIDEST] if top.shape[1] > 1 else top.columns
    numeric = [name for name in candidates if parse_numbers(top[name]).notna().all()]
    scores = [name for name in numeric if not _RUN_NAMES.fullmatch(str(name))]
    scores.sort(key=lambda name: not (is_share(name) or is_cost(name) or name == "score"))
    return without_summary_rows(frame, scores, [], notes) if scores else frame


def _summary_words(column: pd.Series) -> pd.Series:
    """The cells of a column that are such a word, and NaN for the others."""
    if pd.api.types.is_numeric_dtype(column):
        return pd.Series(np.nan, column.index, dtype=object)
    text = column.astype(str).str.strip()
    words = [word for word in text.dropna().unique() if _SUMMARY.fullmatch(word)]
    return text.astype(object).where(text.isin(words))


def _trailing(frame: pd.DataFrame, scores: Sequence[Any]) -> pd.Series:
    """The words that mark a block of summary rows at the end; empty if there is no such block."""
    if (tail := frame.tail(_TAIL)).empty:
        return pd.Series(dtype=object)
    last = tail.iloc[-1]
    marks = last.isna().to_numpy() | [is_summary_name(cell) for cell in last]
    for position, name in enumerate(frame.columns):
        if name in scores or not marks[position]:
            continue
        column = frame.iloc[:, position]
        words = _summary_words(tail.iloc[:, position])
        # scikit-learn's classification report has a row "accuracy" above its averages.
        labels = tail.iloc[:, position].astype(str)
        words = words.mask((labels == "accuracy") & (labels.shift(-1) == "macro avg"), "accuracy")
        # A last row with no label, under rows that all have their own, can be an average too.
        if _RUN_NAMES.fullmatch(str(name)) or not is_scores(column):
            words = words.mask(tail.iloc[:, position].isna(), "no label")
        block = words[words.notna()[::-1].cummin()[::-1]]
        above = column.iloc[: len(frame) - len(block)]
        if block.empty or len(above) < 2 or above.isna().any():
            continue
        named = block[block != "no label"]
        if named.duplicated().any() or above.astype(str).isin(named).any():
            continue
        if len(named) == len(block) and _lacks_labels(frame.drop(columns=list(scores)), len(block)):
            return block
        values = parse_numbers(frame[scores[0]]).to_numpy()
        if _summarises(values[len(above) :], values[: len(above)], extremes=not named.empty):
            return block
    return pd.Series(dtype=object)


def _last_with_spread(frame: pd.DataFrame, scores: Sequence[Any]) -> pd.Series:
    """The last row's score, if it alone has a "±" and is the mean of the others; or else empty."""
    for name in scores if len(frame) > 2 else ():
        column = frame[name]
        if has_spread(column.iloc[-1]) and not any(map(has_spread, column.iloc[:-1])):
            values = parse_numbers(column).to_numpy()
            if _summarises(values[-1:], values[:-1], extremes=False):
                return column.tail(1).astype(object)
    return pd.Series(dtype=object)


def _lacks_labels(labels: pd.DataFrame, last: int) -> bool:
    """Whether some column is filled in every row but the last ones, where it is empty."""
    filled = labels.notna().to_numpy()
    return bool((filled[:-last].all(axis=0) & ~filled[-last:].any(axis=0)).any())


def _summarises(figures: np.ndarray, values: np.ndarray, *, extremes: bool) -> bool:
    """Whether any figure is a statistic of the values, as far as its rounding shows."""
    values, figures = values[np.isfinite(values)], figures[np.isfinite(figures)]
    if len(values) < 2:
        return False
    statistics = [values.mean(), values.std(ddof=1), values.std()]
    if extremes:
        statistics += [values.min(), values.max(), np.median(values), values.sum()]
    return any(
        np.abs(np.array(statistics) - figure).min()
        <= max(resolve_resolution(np.array([figure])) / 1.99, 1e-6 * abs(figure))
        for figure in figures
    )
