"""Records to JSON and back. Their arrays lie beside it, end to end in one buffer for each type."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from math import prod
from typing import Any, Self

import numpy as np
import xarray as xr

from howsure.core.errors import plain
from howsure.core.groups import label_text
from howsure.models.closed_forms.posterior import Draws
from howsure.results.answer import Answer
from howsure.results.files.schema import record_name, record_type


@dataclass
class Encoder:
    """`places` says where each array is, by its id, so that none is written twice."""

    places: dict[int, Any]
    arrays: dict[str, list[np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(cls, result: Answer) -> Self:
        """For a result whose quantities' draws are in the file's `posterior` group."""
        return cls(
            {
                id(quantity.posterior.values): {"draws": quantity.name}
                for quantity in result.quantities
                if isinstance(quantity.posterior, Draws) and quantity.group == "posterior"
            }
        )

    def encoded(self, value: Any) -> Any:
        """Plain data as JSON."""
        if value is None or isinstance(value, str | bool | int | float):
            return value
        if isinstance(value, np.generic):
            return self.encoded(plain(value))
        if isinstance(value, np.ndarray):
            return self._array(value)
        if is_dataclass(value) and type(value).__module__.startswith("howsure."):
            saved = (one.name for one in fields(value) if one.metadata.get("saved", True))
            record = {name: self.encoded(getattr(value, name)) for name in saved}
            kind = Answer if isinstance(value, Answer) else type(value)
            return {"record": record_name(kind), "fields": record}
        if isinstance(value, Mapping):
            return {"pairs": [list(map(self.encoded, pair)) for pair in value.items()]}
        if isinstance(value, list | tuple | frozenset):
            parts = list(
                map(self.encoded, sorted(value) if isinstance(value, frozenset) else value)
            )
            return parts if isinstance(value, list) else {type(value).__name__: parts}
        if callable(value) or not isinstance(value, Hashable):
            raise TypeError(f"A record holds {type(value).__name__}, which is not plain data.")
        # A label of another type, such as a date, is kept as the text that finds it.
        return label_text(value)

    def buffers(self) -> dict[str, tuple[str, np.ndarray]]:
        """The variables that hold the arrays."""
        return {
            kind: (f"{kind}_place", np.concatenate([one.ravel() for one in arrays]))
            for kind, arrays in self.arrays.items()
        }

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.kind not in "fiub":
            return {"objects": list(map(self.encoded, array))}
        if id(array) not in self.places:
            earlier = self.arrays.setdefault(array.dtype.name, [])
            start = sum(one.size for one in earlier)
            earlier.append(array)
            place = {"array": array.dtype.name, "start": start, "shape": array.shape}
            self.places[id(array)] = place
        return self.places[id(array)]


@dataclass(frozen=True)
class Decoder:
    """Builds only the schema's records. A "result" becomes a `result_type`."""

    tree: xr.DataTree
    result_type: type[Answer]

    def decoded(self, value: Any) -> Any:
        """The inverse of `Encoder.encoded`."""
        match value:
            case list():
                return [self.decoded(part) for part in value]
            case {"tuple": parts}:
                return tuple(self.decoded(parts))
            case {"frozenset": parts}:
                return frozenset(self.decoded(parts))
            case {"pairs": pairs}:
                return dict(self.decoded(pairs))
            case {"objects": parts}:
                return np.fromiter(self.decoded(parts), dtype=object, count=len(parts))
            case {"array": dtype, "start": start, "shape": shape}:
                buffer = self.tree["howsure"][dtype].to_numpy()
                return buffer[start : start + prod(shape)].reshape(shape)
            case {"draws": name}:
                return self.tree["posterior"][name].to_numpy()
            case {"record": name, "fields": saved}:
                kind: Any = self.result_type if name == "result" else record_type(name)
                unsaved = {f.name: None for f in fields(kind) if not f.metadata.get("saved", True)}
                return kind(**unsaved, **{key: self.decoded(part) for key, part in saved.items()})
        return value
