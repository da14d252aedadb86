"""Labelled arrays are matched on their index, and bare ones by position."""

from collections.abc import Mapping
from typing import Any

from howsure.core.errors import InputError, listing
from howsure.core.types import Integers


def index_of(array: Any) -> Any:
    """The pandas index of a Series, a frame or a flat DataArray; None for any other array."""
    if hasattr(array, "iloc"):
        return array.index
    if hasattr(array, "indexes") and getattr(array, "ndim", 0) == 1:
        return array.indexes.get(array.dims[0])
    return None


def on_index(name: str, array: Any, index: Any, other: str) -> Any:
    """An array in the order of the `index` of what is called `other`, where both have one."""
    own = index_of(array)
    if own is None or index is None or own.equals(index):
        return array
    advice = "To match them by position, pass their to_numpy()."
    if not own.is_unique:
        raise InputError(
            f"The index of {name} repeats and is not that of {other}, so it cannot say which rows "
            f"belong together. {advice}"
        )
    places = own.get_indexer(index)
    if (places < 0).any():
        raise InputError(
            f"{name} has another index than {other}: it lacks {listing(index[places < 0], 3)}. "
            f"{advice}"
        )
    if len(own) > len(index):
        extra = listing(own.difference(index, sort=False), 3)
        raise InputError(f"The lengths differ: {name} also has {extra}, which {other} lacks.")
    return array.iloc[places] if hasattr(array, "iloc") else array[places]


def aligned(arrays: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Arrays with a row for each item, in the order of the first labelled one; and any note."""
    labelled = [name for name, array in arrays.items() if index_of(array) is not None]
    if len(labelled) < 2:
        return dict(arrays), []
    first = labelled[0]
    index = index_of(arrays[first])
    found = {name: on_index(name, array, index, first) for name, array in arrays.items()}
    if not (moved := [name for name in labelled if found[name] is not arrays[name]]):
        return found, []
    if bare := [
        name for name, array in arrays.items() if name not in labelled and _has_rows(array)
    ]:
        raise InputError(
            f"{first} and {moved[0]} have their index in different orders, and {bare[0]} has none "
            "to say which it follows. Give it an index too."
        )
    return found, [f"The rows of {' and '.join(moved)} are matched to {first} on their index."]


def take(array: Any, rows: Integers) -> Any:
    """Rows of an array, a list, or a pandas object, which gets a new index."""
    if isinstance(array, list):
        return [array[row] for row in rows.tolist()]
    if hasattr(array, "iloc"):
        return array.take(rows).reset_index(drop=True)
    return array.take(rows, axis=0)


def _has_rows(array: Any) -> bool:
    return (
        hasattr(array, "__len__") and not isinstance(array, str) and getattr(array, "ndim", 1) > 0
    )
