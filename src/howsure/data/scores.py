"""Which columns hold the scores, and their values in one unit."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.errors import Fix, InputError, listing
from howsure.core.groups import repeats
from howsure.core.scale import is_binary, is_cost, is_share
from howsure.data.classes import right_or_wrong
from howsure.data.columns import is_setting, matching_columns, plain_name
from howsure.data.names import NAMES, columns_named, has_role_name
from howsure.data.numbers import Numbers, is_scores, parse_numbers, read_scores
from howsure.data.observations import Question
from howsure.data.rows import Rows
from howsure.data.summary_rows import is_summary_name

# The index that `to_csv()` writes, as howsure and as pandas read it back.
_INDEX = re.compile(r"column 1|unnamed: 0|index", re.IGNORECASE)
_SPREAD = re.compile(rf".+_({NAMES['sd'][0]}|{NAMES['se'][0]})|(std|sd|se)_.+")
_AVERAGE = re.compile(r"av(era)?g|overall|total", re.IGNORECASE)
_USUAL = ("value", "mean", "reward", "return")
# Fewer columns than this could as well be different metrics.
_FEWEST_TASKS = 8
_HELD_OUT = re.compile(r"eval|val|test|dev", re.IGNORECASE)


def with_score(rows: Rows, wide: str | None, question: Question) -> tuple[Rows, str | None]:
    """Find the score where no option names it. `wide` is the role of a wide table's columns."""
    if rows.of("score"):
        return rows, wide
    declared = rows.source.about.get("roles", {}).get("score", "score")
    if wide is None and len(named := matching_columns(rows.frame, declared)) == 1:
        return rows.inferring("score", named), None
    if len(rows.frame.columns) == 1:
        return rows.inferring("score", list(rows.frame.columns)), None
    free = _score_candidates(rows, wide)
    may_be_wide = question.reads_wide and "model" in question.uses
    if wide is None and may_be_wide:
        wide = _wide_role(rows, free, question.needs_models)
    if wide is not None and free:
        return _with_wide_scores(rows, free), wide
    metrics = [column for column in free if is_share(column) or is_cost(column)]
    usual = [column for column in free if plain_name(column) in _USUAL]
    for found in (free, metrics, [] if metrics else usual, [] if free else rows.free):
        if len(found) == 1:
            return rows.inferring("score", found), None
    if not free:
        raise InputError(
            f"No column holds scores. Name one with score=, from {listing(rows.frame.columns, 20)}."
        )
    likeliest = max(free, key=lambda c: (is_share(c), c in metrics, bool(_HELD_OUT.search(str(c)))))
    advice = ", or give columns='model' if each is a model" * may_be_wide
    shares = [c for c in free if parse_numbers(rows.frame[c]).dropna().between(0, 1).all()]
    as_models = question.needs_models and not rows.of("model") and len(shares) > 1
    raise InputError(
        f"The columns {listing(free, 12)} could each be the score. Name one with score={advice}.",
        *[Fix(score=shares)] * as_models,
        Fix(score=likeliest if metrics else (usual or free[::-1])[0]),
    )


def with_graded_predictions(rows: Rows) -> Rows:
    """Beside the true classes, a column of predicted ones is scored as right or wrong."""
    truth = columns_named(rows.frame, "truth", rows.taken)
    predictions = rows.of("score") or columns_named(rows.frame, "prediction", rows.taken)
    named = columns_named(rows.frame, "prediction")
    if len(truth) != 1 or len(predictions) != 1 or predictions[0] not in named:
        return rows
    others = [column for column in rows.free if column not in truth + predictions]
    if not rows.of("score") and any(is_share(c) or plain_name(c) == "score" for c in others):
        return rows
    labels, said = rows.frame[truth[0]], rows.frame[predictions[0]]
    if any((parse_numbers(side).dropna() % 1 != 0).any() for side in (labels, said)):
        return rows
    name = f"{predictions[0]} is correct"
    graded = rows.frame.assign(**{name: right_or_wrong(labels.to_numpy(), said.to_numpy())})
    columns = {**rows.columns, "score": [name], "truth": truth, "prediction": predictions}
    return replace(rows.having(graded), columns=columns).noting(
        f"A row scores 1 where {predictions[0]!r} equals {truth[0]!r}, and else 0. To take its "
        f"values as they are, give ignore={truth[0]!r}."
    )


def read_values(rows: Rows) -> tuple[Numbers, list[str]]:
    """The scores, column after column, and any note. Each column of each file has its own unit."""
    frame, file = rows.frame, rows.source.file_column
    if (
        len(columns := rows.of("score")) == 1
        and file is None
        and "percent" not in rows.source.about
    ):
        return read_scores(frame[columns[0]]), []
    pieces: dict[str, Numbers] = {}
    places = []
    for i, column in enumerate(rows.of("score")):
        apart = file is not None and not pd.api.types.is_numeric_dtype(frame[column])
        parts = frame.groupby(file, sort=False).indices if apart else {"": np.arange(len(frame))}
        for label, positions in parts.items():
            cells = frame[column].iloc[positions] if apart else frame[column]
            numbers = read_scores(cells)
            if had_sign := rows.source.about.get("percent", {}).get(column):
                # `howsure.read` lists the values, so that rescaled ones lose the sign.
                numbers = replace(numbers, percent=bool(cells.dropna().isin(had_sign).all()))
            pieces[f"{column!r}{f' in {label}' if apart else ''}"] = numbers
            places.append(i * len(frame) + np.asarray(positions))
    found, notes = in_one_unit(pieces)
    order = np.argsort(np.concatenate(places), kind="stable") if len(places) > 1 else slice(None)
    values, spreads = np.concatenate([part.values for part in found])[order], None
    if any(part.spreads is not None for part in found):
        each = [part.values * np.nan if part.spreads is None else part.spreads for part in found]
        spreads = np.concatenate(each)[order]
    return Numbers(values, found[0].percent, spreads), notes


def in_one_unit(parts: dict[str, Numbers]) -> tuple[list[Numbers], list[str]]:
    """Sets of scores by name, all in percent if any has that sign; and any note."""
    signed = [name for name, part in parts.items() if part.percent]
    if len(signed) in (0, len(parts)):
        return list(parts.values()), []
    largest = {name: np.nanmax(np.abs(part.values), initial=0) for name, part in parts.items()}
    fractions = [name for name in parts if name not in signed and largest[name] <= 1]
    if fractions and max(largest[name] for name in signed) <= 1:
        raise InputError(
            f"The scores of {signed[0]} are percentages below 1%, so those of {fractions[0]} could "
            "be fractions or percentages. Write all with a percent sign, or none."
        )
    found = []
    for name, part in parts.items():
        factor = 100 if name in fractions else 1
        spreads = None if part.spreads is None else part.spreads * factor
        found.append(Numbers((part.values * factor).round(12), True, spreads))
    note = f"The scores are in percent, as those of {signed[0]} are."
    if fractions:
        note += f" Those of {' and '.join(fractions[:3])} are fractions, and are multiplied by 100."
    return found, [note]


def _score_candidates(rows: Rows, wide: str | None) -> list[Any]:
    """The free columns of numbers that are not named like anything else."""
    # Where the columns are said to be models or tasks, one may be called "agent".
    allowed = columns_named(rows.frame, wide) if wide else []
    index = () if rows.source.index is None else rows.source.index.names

    def is_other(column: Any) -> bool:
        spread = _SPREAD.fullmatch(plain_name(column))
        return column not in allowed and bool(has_role_name(column) or is_setting(column) or spread)

    return [c for c in rows.free if c not in index and not is_other(c) and is_scores(rows.frame[c])]


def _not_models(rows: Rows, columns: Sequence[Any]) -> list[Any]:
    """A saved index, and columns that summarise the others."""
    index = [c for c in columns if _INDEX.fullmatch(str(c)) and not repeats(rows.cells(c))]
    named = [column for column in columns if is_summary_name(column)]
    others = [column for column in columns if column not in index + named]
    if not named or not others:
        return index
    table = rows.frame[others].apply(parse_numbers)
    statistics = table.agg(["mean", "median", "min", "max", "sum", "std"], axis="columns")

    def summarises(column: Any) -> bool:
        """A model may be called "max" or "sum". An average may have weights, and is not checked."""
        errors = statistics.sub(parse_numbers(rows.frame[column]), axis="index").abs().max()
        return bool(_AVERAGE.search(str(column)) or errors.min() <= 0.01 * table.abs().max().max())

    return index + [column for column in named if summarises(column)]


def _wide_role(rows: Rows, free: list[Any], needs_models: bool) -> str | None:
    """Columns that all lie between 0 and 1, and are not named like metrics, are each a model.

    Beside a column of models, many columns of right and wrong answers are each a task.
    """
    extra = _not_models(rows, free)
    columns = [column for column in free if column not in extra]
    metrics = sum(is_share(column) or is_cost(column) for column in columns)
    if len(columns) < 2:
        return None
    values = pd.concat([parse_numbers(rows.frame[column]) for column in columns]).dropna()
    if rows.of("model"):
        many = len(columns) >= _FEWEST_TASKS and 2 * metrics < len(columns)
        return "task" if many and is_binary(values.to_numpy()) else None
    return "model" if values.between(0, 1).all() and (needs_models or not metrics) else None


def _with_wide_scores(rows: Rows, free: list[Any]) -> Rows:
    extra = _not_models(rows, free)
    if not extra or len(extra) == len(free):
        return rows.inferring("score", free)
    return rows.inferring("score", [column for column in free if column not in extra]).noting(
        f"Left out the column {listing(extra)}, as an index or a summary of the others. To keep "
        "one, list the columns in score=."
    )
