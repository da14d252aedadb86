"""A Result as the DataTree that ArviZ works on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from howsure.core.groups import coordinate
from howsure.core.types import Floats
from howsure.models.base import without_rows
from howsure.results.answer import Answer


def build_idata(result: Answer, reduced: bool = False) -> xr.DataTree:
    """The posterior of every quantity, and the observed data; if `reduced`, what a file holds."""
    chains = len(result.quantity().posterior.values)
    attrs = {"analysis": result.analysis, "engine": result.diagnostics.engine}
    groups = {}
    for group in dict.fromkeys(
        q.group for q in result.quantities if not reduced or q.group == "posterior"
    ):
        draws = {q.name: q.draws for q in result.quantities if q.group == group}
        groups[group] = dataset_of(result, draws, chains).assign_attrs(attrs)
    model = without_rows(result.fitted.model) if reduced else result.fitted.model
    if model and (observed := model.observed()):
        variables = {observed.name: (observed.dim, observed.values)}
        groups["observed_data"] = xr.Dataset(variables, observed.coords)
    if model and not reduced and (constants := model.constants()):
        groups["constant_data"] = xr.Dataset(constants)
    return xr.DataTree.from_dict(groups)


def dataset_of(result: Answer, draws: Mapping[str, Floats], chains: int) -> xr.Dataset:
    """Flat draws of some of a Result's quantities, with their dimensions and labels."""
    variables: dict[str, Any] = {}
    coords = {}
    for name, flat in draws.items():
        quantity, values = result.quantity(name), flat.reshape(chains, -1, flat.shape[1])
        if quantity.labels:
            variables[name] = (("chain", "draw", quantity.dim), values)
            coords[quantity.dim] = coordinate(quantity.labels)
        else:
            variables[name] = (("chain", "draw"), values[..., 0])
    return xr.Dataset(
        variables, coords | {"chain": np.arange(chains), "draw": np.arange(values.shape[1])}
    )
