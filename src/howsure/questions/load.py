"""Reading what `Result.save` wrote."""

import json
import os
from pathlib import Path

import xarray as xr

from howsure.core.errors import InputError
from howsure.results.files.encoding import Decoder
from howsure.results.files.saving import FORMAT_VERSION, REMADE
from howsure.results.result import Result

# Compressed arrays can be far larger in memory than on disk.
MOST_BYTES = 16 * 2**30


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
        structure = json.loads(tree["howsure"]["structure"].to_numpy().tobytes())
        if tree.attrs["howsure_format"] == 1:
            from howsure.results.files.version_1.migration import migrated

            result = migrated(structure, tree, Result)
        else:
            result = Decoder(tree, Result).decoded(structure)
        # The table touches every quantity, so a file that does not hold together fails here.
        result.rows()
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
