"""Users' names as names of variables in PyMC and ArviZ."""

import re

from howsure.models.mixed import MixedModel
from howsure.models.quantities import DIMS

_TAKEN = {
    *(*DIMS, *DIMS.values(), "r2", "dispersion", "nu", "nu_less_2", "gap"),
    *(
        "x",
        "noise_x",
        "offset",
        "se",
        "trials",
        "row",
        "chain",
        "draw",
        "sample",
        "column",
        "group",
    ),
}


def safe_name(name: str) -> str:
    """A name without the signs that netCDF, PyMC or Graphviz would take for something else."""
    return re.sub(r"[^\w.]+", "_", name).strip("_") or "unnamed"


def outcome_name(model: MixedModel) -> str:
    """The name of the observed variable."""
    name = safe_name(model.rows.outcome)
    return f"{name}_observed" if name in _TAKEN else name
