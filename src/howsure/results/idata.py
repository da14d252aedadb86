"""A Result as the DataTree that ArviZ works on."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from howsure.core.groups import label_text
from howsure.core.types import Label
from howsure.results.fit import Fit

if TYPE_CHECKING:
    from howsure.results.result import Result


def build_idata(result: "Result", reduced: bool = False) -> xr.DataTree:
    """The posterior of every quantity, and the observed data; if `reduced`, what a file holds."""
    variables: dict[str, Any] = {}
    coords = {}
    for quantity in result.quantities:
        values = quantity.posterior.values
        if quantity.labels:
            variables[quantity.name] = (("chain", "draw", quantity.dim), values)
            coords[quantity.dim] = coordinate(quantity.labels)
        else:
            variables[quantity.name] = (("chain", "draw"), values[..., 0])
    coords |= {"chain": np.arange(values.shape[0]), "draw": np.arange(values.shape[1])}
    attrs = {"analysis": result.fit.analysis, "engine": result.diagnostics.engine}
    groups = {"posterior": xr.Dataset(variables, coords, attrs)}
    fit = result.parent.fit if result.parent else result.fit
    fit = _reduced(fit) if reduced else fit
    if observed := fit.observed():
        groups["observed_data"] = xr.Dataset(observed)
    return xr.DataTree.from_dict(groups)


def _reduced(value: Any) -> Any:
    """A Fit as it will be loaded: without its unsaved fields, or those of the Fits within it."""
    if isinstance(value, tuple):
        return tuple(map(_reduced, value))
    if not (isinstance(value, Fit) and is_dataclass(value)):
        return value
    kept = {
        f.name: _reduced(getattr(value, f.name)) if f.metadata.get("saved", True) else None
        for f in fields(value)
    }
    return type(value)(**kept)


def coordinate(labels: Sequence[Label]) -> np.ndarray:
    """Labels as coordinate values: as they are where all are text or all numbers, else as text."""
    for kinds in (str, int | float):
        if all(isinstance(label, kinds) for label in labels):
            return np.array(labels)
    return np.array([label_text(label) for label in labels])
