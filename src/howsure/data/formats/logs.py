"""What evaluation logs hold, in one form for every tool."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

# The columns that say what a score is. Every log has them.
KEYS = ("model", "run", "task", "metric", "filter")
SUCCESS = "success"
MOST_COUNTED = 10**7
# What a block may say of all its rows. Each is a column where some block has a value for it.
_LABELS = ("group", "better", "revision", "weight_by_size")
_COUNTS = ("limit", "size", "shots")
# The kinds of field, as pandas names them, that become columns of numbers or truth values.
_PLAIN_KINDS = ("integer", "floating", "boolean")


@dataclass
class Block:
    """One run's scores on one task, under one metric and filter.

    Without `items` it is a summary: the one score that the tool reports, with `n` and `se`.
    `fields` holds further columns by name, each with a value for every item.
    """

    model: str
    run: str
    task: str
    metric: str
    filter: str
    scores: list[float] = field(default_factory=list)
    items: list[str] = field(default_factory=list)
    hashes: list[str | None] = field(default_factory=list)
    attempts: list[int] = field(default_factory=list)
    n: float = math.nan
    se: float = math.nan
    group: str | None = None
    better: str | None = None
    status: str = SUCCESS
    revision: str | None = None
    # False where the group's reported score is the plain mean of its tasks.
    weight_by_size: bool | None = None
    # The number of items that a limit cut the task to, and the number that it has in full.
    limit: int | None = None
    size: int | None = None
    shots: int | None = None
    fields: dict[str, list[Any]] = field(default_factory=dict)

    def emptied(self, **changes: Any) -> "Block":
        """A block with no scores, and otherwise like this one but for the changes."""
        return replace(self, scores=[], items=[], hashes=[], attempts=[], fields={}, **changes)

    def extend(
        self,
        scores: list[float],
        items: list[str],
        hashes: list[str | None],
        attempts: list[int],
        fields: Mapping[str, list[Any]],
    ) -> None:
        """Record attempts at items. A field is None for the items that lack it."""
        for name in fields:
            if name not in self.fields:
                self.fields[name] = [None] * len(self.items)
        for name, values in self.fields.items():
            values.extend(fields.get(name) or [None] * len(items))
        self.scores += scores
        self.items += items
        self.hashes += hashes
        self.attempts += attempts

    @property
    def keys(self) -> dict[str, str]:
        """The block's value in each of `KEYS`."""
        return {key: getattr(self, key) for key in KEYS}

    def mean(self) -> float:
        """The mean over scored items, each being the mean of its scored attempts."""
        scores = np.array(self.scores)
        scored = ~np.isnan(scores)
        if not scored.any():
            return math.nan
        with np.errstate(invalid="ignore", over="ignore"):
            if max(self.attempts) == 1:
                return float(scores[scored].mean())
            codes = np.unique(np.array(self.items, dtype=object)[scored], return_inverse=True)[1]
            return float(np.mean(np.bincount(codes, scores[scored]) / np.bincount(codes)))


@dataclass
class Log:
    """Blocks, and what a reader has to say about them.

    Each note has a scope: values of `KEYS`, which a row must have for the note to concern it.
    """

    blocks: list[Block] = field(default_factory=list)
    notes: list[tuple[str, dict[str, str]]] = field(default_factory=list)

    def note(self, text: str, **scope: str) -> None:
        """Say something about the rows that have these values, or else about them all."""
        self.notes.append((text, scope))

    def frame(self) -> "pd.DataFrame":
        """A row for each score. Columns that no block fills are left out."""
        import pandas as pd

        blocks = self.blocks
        sizes = [len(block.scores) for block in blocks]

        def repeated(name: str, kind: Any = object) -> pd.Series:
            values = pd.Series([getattr(block, name) for block in blocks], dtype=kind)
            return pd.Series(values.array.repeat(sizes), dtype=kind, copy=False)

        def joined(parts: Iterable[list[Any] | None], kind: Any = object) -> pd.Series:
            filled = (part or [None] * size for part, size in zip(parts, sizes, strict=True))
            values = np.fromiter(chain.from_iterable(filled), object, sum(sizes))
            return pd.Series(values, dtype=kind, copy=False)

        # Text is held as objects, so that all the rows of a block share one string.
        columns = {key: repeated(key) for key in KEYS}
        columns["score"] = joined((block.scores for block in blocks), float)
        itemised = [bool(block.items) for block in blocks]
        if any(itemised):
            whole_numbers = int if all(itemised) else "Int64"
            columns["item"] = joined(block.items for block in blocks)
            columns["item_hash"] = joined(block.hashes for block in blocks)
            columns["attempt"] = joined((block.attempts for block in blocks), whole_numbers)
        if not all(itemised):
            columns |= {"n": repeated("n", float), "se": repeated("se", float)}
        for name in (*_LABELS, *_COUNTS):
            if any(getattr(block, name) is not None for block in blocks):
                columns[name] = repeated(name, float if name in _COUNTS else object)
        if any(block.status != SUCCESS for block in blocks):
            columns["status"] = repeated("status")
        for name in dict.fromkeys(name for block in blocks for name in block.fields):
            column = joined(block.fields.get(name) for block in blocks)
            # Whole numbers with gaps stay objects, as floats would round long ids together.
            kind = pd.api.types.infer_dtype(column, skipna=False)
            columns[name] = column.infer_objects() if kind in _PLAIN_KINDS else column
        frame = pd.DataFrame(columns, copy=False)
        frame.attrs["notes"] = [text for text, _ in self.notes]
        frame.attrs["note_scopes"] = dict(self.notes)
        return frame


def number(value: object) -> float:
    """A JSON number as a float. Anything else, such as "N/A", is NaN."""
    return float(value) if isinstance(value, int | float) else math.nan


def whole_number(value: object) -> int | None:
    """A JSON number that counts something, or else None."""
    count = number(value)
    return int(count) if 0 <= count < 2**53 and count.is_integer() else None


def agree(found: float, reported: float) -> bool:
    """Whether two scores are the same, but for single precision."""
    return math.isclose(found, reported, rel_tol=1e-6, abs_tol=1e-9)


def count_behind(score: float, n: float, se: float, metric: str) -> int | None:
    """The number of right answers behind a reported score, or None where it is not a count.

    A mean of graded scores can be a whole number out of n by chance. Its standard error is then
    smaller than that of right and wrong answers. Without one, only the metric's name can tell.
    """
    if (
        not (0 <= score <= 1 and 1 <= n <= MOST_COUNTED)
        or abs(score * n - round(score * n)) > 1e-6 * n**0.5
    ):
        return None
    if math.isnan(se) or n == 1:
        binary = metric in ("acc", "acc_norm", "exact_match") or score in (0, 1)
    else:
        binary = agree(se, math.sqrt(score * (1 - score) / (n - 1)))
    return round(score * n) if binary else None
