"""Reading what `Result.save` wrote."""

import json
import os
import re
from collections import defaultdict
from dataclasses import is_dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import numpy as np
import xarray as xr

from howsure.core.errors import InputError
from howsure.results.result import Result
from howsure.results.files.saving import FORMAT_VERSION, REMADE

# Compressed arrays can be far larger in memory than on disk.
MOST_BYTES = 16 * 2**30
_NEVER_SAVED = ("cli", "nn", "reporting")


def load(path: str | os.PathLike[str]) -> Result:
    """Open a Result that `Result.save` wrote.

    It has the same table, plots and comparisons. What needs data that the file does not hold,
    such as a regression's rows, raises an error that says so. Nothing in the file is executed.

    Parameters
    ----------
    path : path
        The netCDF file.

    Returns
    -------
    Result
        As it was saved.

    Examples
    --------
    >>> import tempfile
    >>> import howsure as hs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     hs.accuracy(873, 1000).save(f"{folder}/accuracy.nc")
    ...     loaded = hs.load(f"{folder}/accuracy.nc")
    >>> round(loaded.credible().lower, 4)
    0.8514
    """
    file = Path(path).expanduser().absolute()
    if not file.is_file():
        raise InputError(f"{path} is {'a folder, not a file' if file.is_dir() else 'not there'}.")
    try:
        with xr.open_datatree(file, engine="h5netcdf", phony_dims="access") as tree:
            _check_header(path, tree)
            tree.load()
        result = _decode(json.loads(tree["howsure"]["structure"].to_numpy().tobytes()), tree)
        # Printing touches every part, so a file that does not hold together fails here.
        result.blocks()
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} is not a whole howsure result: it is cut short, damaged or of another kind "
            f"({type(error).__name__}: {str(error)[:150]})."
        ) from None
    groups = {
        n: part.to_dataset() for n, part in tree.children.items() if n not in ("howsure", "table")
    }
    if groups.keys() - {"posterior", "observed_data"}:
        # What `check()` or `log_likelihood()` added cannot always be made again.
        remade = {n: part.to_dataset() for n, part in result.idata.children.items() if n in REMADE}
        vars(result)["idata"] = xr.DataTree.from_dict(groups | remade)
    return result


def _check_header(path: object, tree: xr.DataTree) -> None:
    if "howsure_format" not in tree.attrs:
        raise InputError(
            f"{path} was not saved by howsure. For a posterior of your own, open it with ArviZ "
            "and pass it to howsure.summarize."
        )
    if (found := int(tree.attrs["howsure_format"])) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {found}, from a newer howsure; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade howsure."
        )
    if tree.nbytes > MOST_BYTES:
        raise InputError(f"{path} holds more than the limit of {MOST_BYTES >> 30} GB of arrays.")


def _decode(value: Any, tree: xr.DataTree) -> Any:
    match value:
        case list():
            return [_decode(part, tree) for part in value]
        case {"tuple": parts}:
            return tuple(_decode(parts, tree))
        case {"pairs": pairs}:
            return dict(_decode(pairs, tree))
        case {"objects": parts}:
            return np.fromiter(_decode(parts, tree), dtype=object, count=len(parts))
        case {"array": name}:
            return tree["howsure"][name].to_numpy()
        case {"draws": name}:
            return tree["posterior"][name].to_numpy()
        case {"type": name, "fields": fields}:
            return saved_type(name)(**{key: _decode(part, tree) for key, part in fields.items()})
    return value


@cache
def saved_type(name: str) -> type:
    """One of howsure's own dataclasses. Only its name is saved, so that it may move."""
    for module in modules_by_class().get(name, ()):
        if is_dataclass(found := getattr(import_module(module), name)):
            return cast(type, found)
    raise InputError(f"The file holds a {name!r}, which is unknown. Upgrade howsure.")


@cache
def modules_by_class() -> dict[str, list[str]]:
    """Where each class is defined, read from the source: importing it all would take a second."""
    package, modules = Path(__file__).parents[1], defaultdict(list)
    for file in sorted(package.rglob("*.py")):
        parts = file.relative_to(package).with_suffix("").parts
        if parts[0] not in _NEVER_SAVED:
            for name in re.findall(r"\nclass (\w+)", file.read_text("utf-8")):
                modules[name].append(".".join(["howsure", *parts]).removesuffix(".__init__"))
    return dict(modules)
