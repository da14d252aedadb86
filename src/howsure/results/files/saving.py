"""Writing a Result as one netCDF file, in the format that docs/file-format.md describes."""

import json
import os
from importlib.metadata import version

import numpy as np
import xarray as xr

from howsure.core.files import replacing
from howsure.core.groups import label_text
from howsure.results.answer import Answer
from howsure.results.files.encoding import Encoder
from howsure.results.idata import build_idata

FORMAT_VERSION = 2
# The groups of `idata` that a loaded Result makes again from its own arrays.
REMADE = ("deviations", "constant_data")


def save_result(result: Answer, path: str | os.PathLike[str]) -> None:
    """Write ArviZ's groups, the table, and the Result's records with their arrays."""
    tree = build_idata(result, reduced=True)
    if (idata := vars(result).get("idata")) is not None:
        # Keep what check() added, with the observations that it refers to.
        added = set(idata.children) - set(tree.children) - set(REMADE)
        for group in added | ({"observed_data"} & set(idata.children) if added else set()):
            tree[group] = idata[group].copy()

    encoder = Encoder.of(result)
    structure = json.dumps(encoder.encoded(result)).encode()
    arrays = {"structure": ("byte", np.frombuffer(structure, np.uint8)), **encoder.buffers()}
    tree["howsure"] = xr.DataTree(xr.Dataset(arrays))

    table = result.table()
    table["label"] = ["" if label is None else label_text(label) for label in table["label"]]
    tree["table"] = xr.DataTree(
        xr.Dataset({c: ("row", np.array(table[c].tolist())) for c in table})
    )
    tree.attrs = {
        "howsure_format": FORMAT_VERSION,
        "howsure_version": version("howsure"),
        "analysis": result.analysis,
        "level": result.level,
    }
    # Checksums turn a damaged file into an error, where it would have given other numbers.
    encoding = {
        node.path: {
            name: {"fletcher32": True, "zlib": True, "complevel": 1, "shuffle": True}
            for name, variable in node.data_vars.items()
            if variable.ndim and variable.size and variable.dtype.kind in "fiub"
        }
        for node in tree.subtree
    }
    with replacing(path) as temporary:
        tree.to_netcdf(temporary, engine="h5netcdf", encoding=encoding)
