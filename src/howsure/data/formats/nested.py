"""Scores under several levels of keys, such as {model: {task: [scores]}}, as a long table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import pandas as pd

from howsure.core.errors import plain
from howsure.core.scale import is_cost, is_share
from howsure.data.formats.json_values import flattened

# A level gets one of these names where all its keys match.
_LEVELS = {
    "seed": re.compile(r"seed[ _=-]?\d+", re.I),
    "fold": re.compile(r"(fold|split)[ _=-]?\d+", re.I),
    "run": re.compile(r"(run|trial|rep|repeat)[ _=-]?\d+", re.I),
    "step": re.compile(r"(step|epoch|iter|checkpoint)[ _=-]?\d+", re.I),
    "split": re.compile(r"train(ing)?|val(id(ation)?)?|dev|eval|test", re.I),
}
_WHOLE = re.compile(r"\d+")
_MEASURE = re.compile(r"(score|reward|return|value|mean|std)s?", re.I)
_WRAPPERS = ("results", "scores", "data")

type Keys = tuple[Any, ...]


def nested_frame(mapping: Mapping[Any, Any]) -> pd.DataFrame | None:
    """The long table of a nested mapping, or None where it is not nested.

    Columns by name, {column: [values]} or {column: {row: value}}, do not count as nested.
    """
    rows = nested_rows(mapping)
    return None if rows is None else pd.DataFrame(rows)


def nested_rows(mapping: Mapping[Any, Any]) -> list[dict[Any, Any]] | None:
    """The same as a list of rows."""
    if not mapping or not all(isinstance(part, Mapping) for part in mapping.values()):
        return None
    outermost = next(iter(mapping))
    if len(mapping) == 1 and outermost in _WRAPPERS and (rows := nested_rows(mapping[outermost])):
        return rows

    # Go down for as long as every branch has another level of keys.
    branches: dict[Keys, Any] = {(key,): part for key, part in mapping.items()}
    depth = 1
    while _all_are(Mapping, branches) and not _are_records(branches, depth):
        branches = _one_level_down(branches)
        depth += 1
    branches = {keys: _as_python(part) for keys, part in branches.items()}
    if depth == 1 and not _hold_only_lists(branches):
        return None
    if depth == 2 and not (_all_are(Mapping, branches) or _all_are(list, branches)):
        return None

    records = [(keys, record) for keys, part in branches.items() for record in _records(part)]
    taken = {name for _, record in records for name in record}
    names = _level_names([{keys[i] for keys in branches} for i in range(depth)], taken)
    return [dict(zip(names, keys, strict=True)) | record for keys, record in records]


def _all_are(kind: type, branches: Mapping[Keys, Any]) -> bool:
    parts = [part for part in branches.values() if part is not None]
    return bool(parts) and all(isinstance(part, kind) for part in parts)


def _hold_only_lists(branches: Mapping[Keys, Any]) -> bool:
    inner = _one_level_down(branches)
    return _all_are(list, {keys: _as_python(part) for keys, part in inner.items()})


def _one_level_down(branches: Mapping[Keys, Any]) -> dict[Keys, Any]:
    """A branch that is empty stays, so that it shows as an empty score."""
    return {
        (*keys, key): inner
        for keys, part in branches.items()
        for key, inner in (part or {None: None}).items()
    }


def _are_records(branches: Mapping[Keys, Any], depth: int) -> bool:
    """Whether the next keys name columns, as "acc" and "loss" do, and not another level."""
    inner = _one_level_down(branches)
    names = {str(keys[-1]) for keys in inner if keys[-1] is not None}
    if _all_are(Mapping, inner):
        return False
    if _stated_name(names) or _are_whole_numbers(names):
        return False
    if _hold_only_lists(branches):
        return any(is_share(name) or is_cost(name) or _MEASURE.fullmatch(name) for name in names)
    return True


def _stated_name(keys: set[str]) -> str | None:
    for name, pattern in _LEVELS.items():
        if keys and all(map(pattern.fullmatch, keys)):
            return name
    return None


def _are_whole_numbers(keys: set[str]) -> bool:
    return bool(keys) and all(map(_WHOLE.fullmatch, keys))


def _level_names(levels: Sequence[set[Any]], taken: set[Any]) -> list[str]:
    """What the keys say; else "seed" for whole numbers; else "model", "task" and "level 3"."""
    texts = [{str(key) for key in keys if key is not None} for keys in levels]
    stated = [_stated_name(keys) for keys in texts]
    numbered = [_are_whole_numbers(keys) for keys in texts]
    unused = ["model", "task"]
    names: list[str] = []
    for i, name in enumerate(stated):
        if numbered[i]:
            # Of two levels of numbers, nothing tells which has the seeds.
            name = "seed" if sum(numbered) == 1 and "seed" not in stated else None
        elif name is None and unused:
            name = unused.pop(0)
        is_free = name not in taken and name not in names
        names.append(name if name and is_free else f"level {i + 1}")
    return names


def _records(part: Any) -> Iterator[dict[Any, Any]]:
    """The rows at the end of a branch: one for each score, or for each place in its lists."""
    if isinstance(part, list):
        for value in part or [None]:
            yield _flat(value) if isinstance(value, Mapping) else {"score": _as_python(value)}
    elif isinstance(part, Mapping):
        record = _flat(part)
        if record and all(isinstance(value, list) for value in record.values()):
            for values in zip_longest(*(value or [None] for value in record.values())):
                yield dict(zip(record, map(_as_python, values), strict=True))
        else:
            yield record
    else:
        yield {} if part is None else {"score": part}


def _flat(record: Mapping[Any, Any]) -> dict[str, Any]:
    return {key: _as_python(value) for key, value in flattened(record)}


def _as_python(value: Any) -> Any:
    """An array or a tuple as a list, and an array's single number as Python's."""
    if getattr(value, "ndim", 0) and hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else plain(value)
