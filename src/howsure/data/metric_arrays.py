"""The arrays of a metric, checked and lined up item by item."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from howsure.core.checks import as_floats, check_lengths, check_unused, present
from howsure.core.errors import InputError, listing, plain
from howsure.core.groups import Factor, cluster_by_rule, is_blank, is_cluster_rule
from howsure.core.types import Label
from howsure.data.alignment import aligned, take

type Form = Literal["numbers", "labels", "text", "references", "any"]

MOST_SYSTEMS = 500


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a metric is computed from.

    Attributes
    ----------
    shared : list
        The arrays that come before the last, such as the truth.
    outputs : list
        The last array, for each system.
    labels : tuple
        The systems' names; empty for a single array.
    name : optional
        What the last array is called, which hints at its range and at `better=`.
    groups : mapping of str to Factor
        The "cluster" and "strata" of each item, where given.
    notes : list of str
        Receives a sentence on anything that is dropped or assumed.
    """

    shared: list[Any]
    outputs: list[Any]
    labels: tuple[Label, ...]
    name: Any = None
    groups: Mapping[str, Factor] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def of_rows(self, rows: np.ndarray | None) -> "Inputs":
        """The items of one slice, or all. Where the slices are the clusters, each is fixed."""
        if rows is None:
            return replace(self, notes=list(self.notes))
        slices = self.groups["by"].codes
        groups = {
            role: factor.take(rows)
            for role, factor in self.groups.items()
            if not np.array_equal(factor.codes, slices)
        }
        shared, outputs = ([take(x, rows) for x in each] for each in (self.shared, self.outputs))
        return Inputs(shared, outputs, self.labels, self.name, groups)

    def called(self, system: int) -> str:
        """A system's array, for a message."""
        return f"system {self.labels[system]!r}" if self.labels else "the last array"


def read_inputs(
    forms: Sequence[Form], arrays: Sequence[Any], groups: Mapping[str, Any], missing: str
) -> Inputs:
    """Read each array in its form. `groups` has the `item`, `cluster`, `strata` and `by`."""
    *first, last = arrays
    labels = tuple(map(plain, last)) if isinstance(last, Mapping) else ()
    if isinstance(last, Mapping) and not 0 < len(last) <= MOST_SYSTEMS:
        raise InputError(f"The dict has {len(last):,} systems; give from 1 to {MOST_SYSTEMS}.")
    given = [*first, *(last.values() if labels else [last])]
    names = ["the truth"] if len(first) == 1 else [f"array {i + 1}" for i in range(len(first))]
    names += [f"system {label!r}" for label in labels] or ["the output" if first else "the array"]
    labelled = {role: one for role, one in groups.items() if not isinstance(one, Factor)}
    # Lists of reference texts may have the sets, and not the items, on their first axis.
    by_item = {n: x for n, x in zip(names, given, strict=True) if not _is_sets(x, forms, n)}
    matched, notes = aligned(by_item | labelled)
    given = [matched.get(name, array) for name, array in zip(names, given, strict=True)]
    first, groups = given[: len(first)], {**groups, **{role: matched[role] for role in labelled}}

    read = [
        _READERS[forms[-1]](*named) for named in list(zip(names, given, strict=True))[len(first) :]
    ]
    if forms[0] == "references":
        read.insert(0, _references(first[0], len(read[0]), notes))
    else:
        read[:0] = [_READERS[f](*named) for f, *named in zip(forms, names, first, strict=False)]
    factors = _factors(groups, notes)
    codes = {role: factor.codes for role, factor in factors.items()}
    hint = "Every line counts, even a blank one." if forms[-1] == "text" else ""
    check_lengths(hint, **dict(zip(names, read, strict=True)), **codes)

    keep = np.ones(len(read[0]), bool)
    for name, array in zip(names, read, strict=True):
        keep &= present(name, np.where(_empty(array), np.nan, 0), missing, notes)
    if (count := int(keep.sum())) < 2:
        raise InputError(f"An interval needs at least 2 complete items; these data have {count}.")
    if not keep.all():
        rows = np.flatnonzero(keep)
        read = [take(array, rows) for array in read]
        factors = {role: factor.take(rows) for role, factor in factors.items()}
    called = getattr(given[-1], "name", None)
    return Inputs(read[: len(first)], read[len(first) :], labels, called, factors, notes)


def _is_sets(array: Any, forms: Sequence[Form], name: str) -> bool:
    return forms[0] == "references" and name == "the truth" and isinstance(array, list | tuple)


def _factors(groups: Mapping[str, Any], notes: list[str]) -> dict[str, Factor]:
    factors = {}
    for role, labels in groups.items():
        if isinstance(labels, Factor):
            factors[role] = labels
        elif role == "cluster" and is_cluster_rule(labels):
            factors[role] = cluster_by_rule(labels, factors.get("item"))
        elif isinstance(labels, str):
            check_unused("as a column's name without data=", **{role: labels})
        elif labels is not None and labels is not False:
            factors[role] = Factor.of(role, labels)
    item = factors.get("item")
    if item is not None and len(item.levels) < len(item) and "cluster" not in factors:
        notes.append("Rows of one item are resampled together. Each row counts equally.")
        factors["cluster"] = item
    return factors


def _numbers(name: str, values: Any) -> np.ndarray:
    if isinstance(values, str | os.PathLike):
        raise InputError(f"{name} is {values!r}, not an array. For a table's columns, add data=.")
    return as_floats(name, values)


def _array(name: str, values: Any) -> np.ndarray:
    try:
        array = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    if not array.ndim:
        raise InputError(
            f"{name} is {values!r:.60}, not an array. For a table's columns, add data=."
        )
    if not array.size:
        raise InputError(f"{name} is empty.")
    if np.ma.is_masked(values):
        return np.where(values.mask, np.array(None), array)
    # NumPy would spell a NaN among text as "nan".
    return np.array(values, object) if array.dtype.kind == "U" else array


def _labels(name: str, values: Any) -> np.ndarray:
    array = _array(name, values)
    if array.ndim > 2:
        raise InputError(f"{name} has shape {array.shape}. Give a label, or a row, for each item.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def _any(name: str, values: Any) -> Any:
    """A function gets pandas objects and lists of other things than numbers as they are."""
    if hasattr(values, "iloc"):
        return values
    if isinstance(values, list | tuple) and values:
        try:
            numeric = np.asarray(values).dtype.kind in "biuf"
        except ValueError:
            numeric = False
        if not numeric:
            return list(values)
    return _array(name, values)


def _text(name: str, values: Any) -> np.ndarray:
    if isinstance(values, str | os.PathLike):
        from howsure.data.formats.lines import read_lines

        values = read_lines(values)
    segments = _objects(name, values)
    for position, segment in enumerate(segments):
        if not isinstance(segment, str) and not is_blank(segment):
            raise InputError(
                f"{name} has {segment!r:.60} at position {position}. Give each segment as a string."
            )
    return np.where([isinstance(segment, str) for segment in segments], segments, np.array(None))


def _objects(name: str, values: Any) -> np.ndarray:
    if isinstance(values, Mapping) or not hasattr(values, "__len__") or not len(values):
        raise InputError(f"{name} must be a list of segments, or the path of a text file.")
    rows = values.to_numpy() if hasattr(values, "to_numpy") else values
    return np.fromiter(rows, object, len(rows))


def _references(values: Any, count: int, notes: list[str]) -> np.ndarray:
    """For each of `count` segments, the tuple of its references; None where it has none."""
    name = "the truth"
    parts = [values] if isinstance(values, str | os.PathLike) else list(_objects(name, values))
    files = isinstance(values, str) or all(isinstance(part, os.PathLike) for part in parts)
    if not files and all(isinstance(part, str) or is_blank(part) for part in parts):
        streams = [_text(name, parts)]
    else:
        streams = [_text(name, [p] if isinstance(p, str) and not files else p) for p in parts]
    sizes = {len(stream) for stream in streams}
    if len(streams) == count and not files and (sizes != {count} or hasattr(values, "columns")):
        rows: Any = streams
    elif len(sizes) > 1:
        raise InputError(
            f"The {len(streams):,} sets of references have {listing(sorted(sizes), 4)} segments, "
            f"and the output has {count:,}. Give each set one for every segment."
        )
    else:
        rows = zip(*streams, strict=True)
        if len(streams) == count and not files:
            notes.append("As in sacreBLEU, each list in the truth is one whole set of references.")
    return np.fromiter((tuple(r for r in row if r is not None) or None for row in rows), object)


_READERS = {"numbers": _numbers, "labels": _labels, "text": _text, "any": _any}


def _empty(array: Any) -> np.ndarray:
    """Which items hold a NaN or None. Empty text is a value."""
    values = np.fromiter(array, object) if isinstance(array, list) else np.asarray(array)
    if values.dtype.kind == "f":
        empty = np.isnan(values)
    elif values.dtype.kind == "O":
        scalars = (v if np.isscalar(v) or not hasattr(v, "__len__") else "" for v in values.flat)
        empty = np.array([not isinstance(v, str) and is_blank(v) for v in scalars])
    else:
        return np.zeros(len(values), bool)
    return empty.reshape(len(values), -1).any(axis=1)
