"""What does my own posterior say?"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from howsure.comparisons.quantity import Quantity
from howsure.core.checks import check_level, check_rng
from howsure.core.errors import InputError, listing, plain
from howsure.core.notes import Caution
from howsure.core.scale import resolve_better
from howsure.core.types import Better, Label, Rng
from howsure.data.posteriors import read_posterior
from howsure.inference.diagnostics import Diagnostics
from howsure.inference.sample import Sample
from howsure.models.closed_forms.posterior import Draws
from howsure.results.result import Result
from howsure.results.text.summarize import describe_draws

ENGINE = "given"


def summarize(
    idata: Any,
    *,
    var_names: str | Sequence[str] | None = None,
    better: Better | None = None,
    level: float = 0.95,
    rng: Rng = 0,
) -> Result:
    """Credible intervals and diagnostics for a posterior of your own.

    Where the highest-density region is several separate intervals, they are in the interval's
    `segments`, and are printed. Draws that fail their checks are reported in `diagnostics` and
    `notes`, and raise nothing.

    Parameters
    ----------
    idata : DataTree, Dataset, dict of arrays, array-like, data frame, path or pymc.Model
        What `pymc.sample` returns, or its netCDF file, or plain draws shaped (draw,) or
        (chain, draw, ...). A table has a column for each variable. A model is sampled first.
    var_names : str or list of str, optional
        The variables to keep, the main one first. By default, all.
    better : {"higher", "lower"}, optional
        Which way is better, for comparing two labels of a variable. Higher by default.
    level : float, default 0.95
        The intervals' level.
    rng : int or numpy.random.Generator, default 0
        The seed for sampling a model.

    Returns
    -------
    Result
        With a quantity for each variable, labelled by its coordinates.

    Examples
    --------
    >>> import numpy as np
    >>> import howsure as hs
    >>> rng = np.random.default_rng(0)
    >>> draws = rng.normal(rng.choice([-5, 5], (4, 2000)), 1)
    >>> [np.round(piece).tolist() for piece in hs.summarize(draws).credible().segments]
    [[-7.0, -3.0], [3.0, 7.0]]
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    better = None if better is None else resolve_better(better)
    arrays, statistics = read_posterior(idata, var_names, generator)
    variables = tuple(_variable(name, array, notes) for name, array in arrays.items())
    taken = ["chain", "draw", *{v.dim for v in variables}, *(v.name for v in variables)]
    if twice := {name for name in taken if name and taken.count(name) > 1}:
        raise InputError(f"The name {listing(twice)} is used twice. Rename that variable.")
    posteriors = {variable.name: variable.posterior for variable in variables}
    sample = Sample(posteriors, _diagnose(variables, statistics, notes))
    result = Result.of("summarize", None, sample, variables, level, generator, notes, better=better)
    return result.described(describe_draws)


def _variable(name: str, array: xr.DataArray, notes: list[str]) -> Quantity:
    """Several dimensions become one, with tuples as its labels."""
    if "/" in name:
        notes.append(f"{name!r} is called {name.replace('/', '_')!r}, as ArviZ allows no slash.")
    dims = array.dims[2:]
    axes = [_labels(array[dim]) for dim in dims]
    labels = tuple(product(*axes)) if len(axes) > 1 else tuple(*axes)
    return Quantity(
        name.replace("/", "_"),
        Draws(array.to_numpy().reshape(*array.shape[:2], -1)),
        labels,
        "_".join(map(str, dims)).replace("/", "_"),
        no_confidence="only the posterior was given",
        own_units=True,
        any_shape=True,
    )


def _labels(coordinate: xr.DataArray) -> list[Label]:
    """A dimension's coordinates, or its positions where those repeat."""
    index = coordinate.to_index()
    return list(map(plain, index)) if index.is_unique else list(range(len(index)))


def _diagnose(
    variables: Sequence[Quantity], statistics: xr.Dataset, notes: list[str]
) -> Diagnostics:
    """Diagnose each variable, and name in the notes those that fail."""
    divergences = int(statistics["diverging"].sum()) if "diverging" in statistics else 0
    found = {}
    for variable in variables:
        values = variable.posterior.values
        if np.ptp(values, axis=(0, 1)).any():
            if len(values) == 1:
                # R-hat needs two chains, and the halves of one will do.
                values = values[0, : values.shape[1] // 2 * 2].reshape(2, -1, len(variable))
            with np.errstate(all="ignore"):
                found[variable.name] = Diagnostics.of_chains(ENGINE, [values])
    overall = Diagnostics(
        ENGINE,
        float(np.min([one.ess or 0 for one in found.values()])) if found else None,
        float(np.max([one.rhat or 0 for one in found.values()])) if found else None,
        divergences,
        draws=len(variables[0].draws),
    )
    if not overall.ok:
        failing = [name for name, one in found.items() if not one.ok]
        where = f" (in {listing(failing, 5)})" if failing else ""
        notes.append(
            Caution(
                f"These draws fail their checks{where}: {'; '.join(overall.problems)}. The "
                "intervals may be wrong. Sample for longer or with a higher target_accept, or "
                "reparameterise."
            )
        )
    for name in {"maxdepth_reached", "reached_max_treedepth"} & set(statistics):
        if count := int(statistics[name].sum()):
            notes.append(f"{count:,} draws reached the sampler's largest tree depth.")
    return overall
