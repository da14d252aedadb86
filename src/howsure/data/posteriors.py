"""A posterior in any of its usual forms, as an xarray Dataset with chains and draws."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from howsure.core.checks import seed_from
from howsure.core.errors import InputError, listing
from howsure.core.interrupts import repeating_ctrl_c
from howsure.data.columns import find_column, matching_columns, names_of
from howsure.data.frames import as_frame
from howsure.data.items import is_table
from howsure.data.numbers import read_numbers

UNNAMED = "value"
FEWEST_DRAWS = 20


def read_posterior(
    source: Any, var_names: Any, rng: np.random.Generator
) -> tuple[dict[str, xr.DataArray], xr.Dataset]:
    """The wanted variables, each as (chain, draw, ...), and any statistics of the sampler."""
    pymc, statistics = sys.modules.get("pymc"), xr.Dataset()
    if pymc is not None and isinstance(source, pymc.Model):
        with repeating_ctrl_c():
            source = pymc.sample(
                model=source,
                chains=4,
                target_accept=0.95,
                random_seed=seed_from(rng) % 2**31,
                nuts_sampler="nutpie",
                quiet=True,
            )
    elif isinstance(source, str | os.PathLike) and Path(source).suffix in (".nc", ".netcdf"):
        source = _open(Path(source).expanduser().absolute())

    if isinstance(source, xr.DataTree):
        if "sample_stats" in source.children:
            statistics = source["sample_stats"].to_dataset()
        if source.children and "posterior" not in source.children:
            raise InputError(f"idata has no posterior group, only {listing(source.children)}.")
        source = (source["posterior"] if source.children else source).to_dataset()
    elif isinstance(source, xr.DataArray):
        source = {source.name or UNNAMED: source}
    elif not isinstance(source, Mapping):
        named = {getattr(source, "name", None) or UNNAMED: source}
        source = _columns(as_frame(source), var_names) if is_table(source) else named

    names = names_of(var_names) or list(source)
    if unknown := [name for name in names if name not in list(source)]:
        raise InputError(f"var_names= has {listing(unknown)}. Choose from {listing(source, 20)}.")
    if not names:
        raise InputError("idata holds no variables.")
    variables = {str(name): _chains(str(name), source[name]) for name in names}
    if len({variable.shape[:2] for variable in variables.values()}) > 1:
        sizes = listing(f"{name}: {v.shape[0]} × {v.shape[1]}" for name, v in variables.items())
        raise InputError(f"The variables differ in their numbers of chains and draws: {sizes}.")
    return variables, statistics


def _open(path: Path) -> xr.DataTree:
    try:
        with xr.open_datatree(path, engine="h5netcdf", phony_dims="access") as tree:
            kept = {"posterior", "sample_stats"} & set(tree.children)
            return tree.drop_nodes(set(tree.children) - kept if "posterior" in kept else ()).load()
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} cannot be read as netCDF: {str(error)[:150]}") from None


def _columns(frame: pd.DataFrame, var_names: Any) -> dict[Any, np.ndarray]:
    """A column for each variable and a row for each draw, with any `chain` and `draw` columns."""
    chain, draw = matching_columns(frame, "chain"), matching_columns(frame, "draw")
    names = names_of(var_names) or [name for name in frame.columns if name not in chain + draw]
    keys = [read_numbers(frame[name]) for name in draw] + [
        pd.factorize(frame[name], use_na_sentinel=False)[0] for name in chain
    ]
    order = np.lexsort([np.arange(len(frame)), *keys])
    lengths = np.unique_counts(keys[-1]).counts if chain else np.array([len(frame)])
    if np.ptp(lengths):
        raise InputError(f"The chains must be equally long, but have {listing(lengths)} draws.")
    columns = {name: read_numbers(frame[find_column(frame, "var_names", name)]) for name in names}
    return {name: values[order].reshape(len(lengths), -1) for name, values in columns.items()}


def _chains(name: str, draws: Any) -> xr.DataArray:
    """One variable as floats. Bare arrays follow ArviZ: (draw,) or (chain, draw, ...)."""
    try:
        values = np.array(draws, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The draws of {name!r} must be numbers: {error}.") from None
    if isinstance(draws, xr.DataArray) and (samples := {"draw", "sample"} & set(draws.dims)):
        array = draws.copy(data=values)
        if "draw" not in samples:
            array = (
                array.unstack("sample") if "draw" in array.coords else array.rename(sample="draw")
            )
        if "chain" not in array.dims:
            array = array.expand_dims("chain")
        array = array.transpose("chain", "draw", ...)
    else:
        values = np.atleast_2d(values)
        if values.shape[0] > values.shape[1]:
            raise InputError(
                f"{name!r} has shape {values.shape}, which reads as more chains than draws. Give "
                "(chain, draw, ...); for (draw, variable), add a first axis with array[None]."
            )
        others = [f"{name}_dim_{axis}" for axis in range(values.ndim - 2)]
        array = xr.DataArray(values, dims=["chain", "draw", *others])
    if not array.size or array.shape[1] < FEWEST_DRAWS:
        raise InputError(
            f"{name!r} has shape {array.shape}; an interval needs at least {FEWEST_DRAWS} draws."
        )
    if bad := int((~np.isfinite(array.to_numpy())).sum()):
        raise InputError(
            f"{bad:,} draws of {name!r} are empty or infinite. Leave it out with var_names=."
        )
    return array
