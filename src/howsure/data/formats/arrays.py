"""NumPy's .npy and .npz files. Nothing in them is unpickled."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from howsure.core.errors import InputError, listing
from howsure.data.formats import files


def read_npy(path: Path) -> pd.DataFrame:
    """One dimension is the column "score", and two give numbered columns."""
    with files.opened(path) as file:
        array = _read_array(file, path)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.ndim not in (1, 2) or (array.dtype.names and array.ndim > 1):
        raise InputError(f"{path} has shape {array.shape}. A table has rows and columns.")
    return pd.DataFrame({"score": array} if array.ndim == 1 and not array.dtype.names else array)


def read_npz(path: Path) -> pd.DataFrame:
    """Each array is a column, or with two dimensions the columns "name.0", "name.1" and so on."""
    arrays = {}
    with files.opened(path) as file, zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        files.check_expansion(path, path.stat().st_size, sum(m.file_size for m in members))
        for member in members:
            files.check_bytes(path, member.file_size)
            try:
                with archive.open(member) as stored:
                    arrays[member.filename.removesuffix(".npy")] = _read_array(stored, path)
            except RuntimeError as error:
                # This is how zipfile refuses a member that is encrypted.
                raise InputError(f"{path} cannot be read: {error}.") from None
    files.check_cells(path, sum(array.size for array in arrays.values()))

    lengths = {len(array) for array in arrays.values() if array.ndim}
    if len(lengths) != 1 or any(array.ndim > 2 or array.dtype.names for array in arrays.values()):
        shapes = listing(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(
            f"The arrays in {path} are not a table's columns: {shapes or 'it has none'}. Save "
            "arrays of one length, with one or two dimensions."
        )
    if _are_evaluations(arrays):
        return _evaluations(arrays)
    columns: dict[str, Any] = {}
    for name, array in arrays.items():
        if array.ndim == 2:
            columns |= {f"{name}.{i}": column for i, column in enumerate(array.T)}
        else:
            # A single value beside the columns, such as the seed, holds for every row.
            columns[name] = array if array.ndim else array.item()
    return pd.DataFrame(columns, index=range(lengths.pop()))


def _are_evaluations(arrays: Mapping[str, np.ndarray]) -> bool:
    dimensions = {name: array.ndim for name, array in arrays.items()}
    return dimensions.get("timesteps") == 1 and dimensions.get("results") == 2


def _evaluations(arrays: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Stable-Baselines' evaluations.npz, with a row for each episode at each step."""
    steps, episodes = shape = arrays["results"].shape
    columns = {
        "step": np.repeat(arrays["timesteps"], episodes),
        "episode": np.tile(np.arange(1, episodes + 1), steps),
    }
    for name, array in arrays.items():
        if array.shape == shape:
            columns["score" if name == "results" else name] = array.ravel()
    frame = pd.DataFrame(columns)
    frame.attrs["roles"] = {"score": "score", "step": "step", "item": "episode"}
    return frame


def _read_array(file: IO[bytes], path: Path) -> np.ndarray:
    try:
        array = np.lib.format.read_array(file, allow_pickle=False)
    except Exception as error:
        # NumPy's parser of the header fails in many ways, and a vast shape as a MemoryError.
        raise InputError(f"{path} cannot be read as an array of numbers: {error}") from None
    files.check_cells(path, max(array.size, *array.shape, 0))
    fields = [array.dtype[name] for name in array.dtype.names or ()] or [array.dtype]
    if any(field.kind not in "biufU" for field in fields):
        raise InputError(f"{path} holds {array.dtype} values, where numbers or text are needed.")
    return array.astype(array.dtype.newbyteorder("="), copy=False)
