"""Writing a Result as one netCDF file. `reporting.loading` reads it back."""

import json
import os
from collections.abc import Hashable, Mapping
from dataclasses import fields, is_dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from howsure.core.errors import plain
from howsure.core.files import replacing
from howsure.core.groups import label_text
from howsure.models.closed_forms.posterior import Draws
from howsure.results.idata import build_idata

if TYPE_CHECKING:
    from howsure.results.result import Result

FORMAT_VERSION = 1
# The groups of `idata` that a loaded Result makes again from its own arrays.
REMADE = ("deviations", "constant_data")


def save_result(result: "Result", path: str | os.PathLike[str]) -> None:
    """Write ArviZ's groups, the table, and the Result's own structure as JSON with its arrays."""
    tree = build_idata(result, reduced=True)
    if "idata" in vars(result):
        # Keep what check() added, with the observations that it refers to.
        added = set(result.idata.children) - set(tree.children) - set(REMADE)
        for group in added | ({"observed_data"} & set(result.idata.children) if added else set()):
            tree[group] = result.idata[group].copy()

    places = {
        id(q.posterior.values): {"draws": q.name}
        for q in result.quantities
        if isinstance(q.posterior, Draws) and q.group == "posterior"
    }
    arrays: dict[str, Any] = {}
    structure = json.dumps(_encode(result, places, arrays)).encode()
    arrays["structure"] = ("byte", np.frombuffer(structure, np.uint8))
    tree["howsure"] = xr.DataTree(xr.Dataset(arrays))

    table = result.table()
    table["label"] = ["" if label is None else label_text(label) for label in table["label"]]
    tree["table"] = xr.DataTree(
        xr.Dataset({c: ("row", np.array(table[c].tolist())) for c in table})
    )
    tree.attrs = {
        "howsure_format": FORMAT_VERSION,
        "howsure_version": version("howsure"),
        "analysis": result.fit.analysis,
        "level": result.level,
    }
    # Checksums turn a damaged file into an error, where it would have given other numbers.
    encoding = {
        node.path: {
            name: {"fletcher32": True, "zlib": name == "structure"}
            for name, variable in node.data_vars.items()
            if variable.ndim and variable.size and variable.dtype.kind in "fiub"
        }
        for node in tree.subtree
    }
    with replacing(path) as temporary:
        tree.to_netcdf(temporary, engine="h5netcdf", encoding=encoding)


def _encode(value: Any, places: dict[int, Any], arrays: dict[str, Any]) -> Any:
    """Plain data as JSON. Numeric arrays go into `arrays`, unless `places` already has them."""
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if isinstance(value, np.generic):
        return _encode(plain(value), places, arrays)
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "fiub":
            return {"objects": _encode(list(value), places, arrays)}
        if id(value) not in places:
            name = f"array_{len(arrays)}"
            arrays[name] = ([f"{name}_{axis}" for axis in range(value.ndim)], value)
            places[id(value)] = {"array": name}
        return places[id(value)]
    if is_dataclass(value) and type(value).__module__.startswith("howsure."):
        saved = {
            f.name: _encode(getattr(value, f.name), places, arrays)
            if f.metadata.get("saved", True)
            else None
            for f in fields(value)
        }
        return {"type": type(value).__name__, "fields": saved}
    if isinstance(value, Mapping):
        return {"pairs": _encode(list(map(list, value.items())), places, arrays)}
    if isinstance(value, list | tuple):
        parts = [_encode(part, places, arrays) for part in value]
        return {"tuple": parts} if isinstance(value, tuple) else parts
    if callable(value) or not isinstance(value, Hashable):
        raise TypeError(f"A Fit holds {type(value).__name__}, which is not plain data.")
    # A label of another type, such as a date, is kept as the text that finds it.
    return label_text(value)
