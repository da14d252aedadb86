"""Choosing a formula model's engine, and moving to NUTS where its draws fail their checks."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from howsure.core.interrupts import holding_ctrl_c
from howsure.core.progress import Progress, progress_bar
from howsure.core.threads import blas_libraries
from howsure.core.types import Floats
from howsure.inference.diagnostics import CHAINS, DRAWS, FEWEST_EFFECTIVE, Diagnostics
from howsure.inference.engines import first_sound
from howsure.inference.mixed.collapsed import sample_collapsed
from howsure.inference.mixed.conditional import Expansion
from howsure.inference.mixed.hamiltonian import sample_hamiltonian
from howsure.inference.mixed.newton import Quadratic
from howsure.inference.recipe import Recipe, Sample
from howsure.models.mixed import MixedModel
from howsure.models.quantities import named

# Past this many multiplications for each factoring, about 0.3 ms, the density is interpolated.
MOST_EXACT_OPERATIONS = 4e6
# Importance sampling and interpolation serve up to these numbers of hyperparameters.
_MOST_COLLAPSED, _MOST_INTERPOLATED = 30, 8
# Fewer draws are kept where they would hold more numbers than this.
_MOST_KEPT = 12_000_000
_THREADED_FROM = 800


def with_few_threads(model: MixedModel) -> AbstractContextManager[Any]:
    """NumPy and SciPy each have a pool of threads, and on small matrices the two only fight."""
    dense = sum(levels * size for levels, size in model.shapes[:-1])
    return blas_libraries().limit(limits=1 if dense < _THREADED_FROM else None, user_api="blas")


def recipe_of(model: MixedModel) -> Recipe:
    """The model in PyMC."""
    return Recipe("mixed_graph.build", {}, {"model": model})


def sample_model(
    model: MixedModel,
    engine: str,
    start: tuple[Expansion, Quadratic] | None,
    rng: np.random.Generator,
) -> Sample:
    """Draws of every quantity, or `InferenceError`. `start` is the posterior's mode, if found."""
    with progress_bar("Fitting") as bar:
        if engine == "auto" and start is not None:
            try:
                with np.errstate(all="ignore"), with_few_threads(model), warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "One of the clusters is empty")
                    found = _from_terms(model, *start, rng, bar)
                if found.diagnostics.ok:
                    return found
            except (FloatingPointError, np.linalg.LinAlgError):
                pass
        return first_sound(_by_nuts(model, rng), "Simplify the formula")


def _from_terms(
    model: MixedModel,
    expansion: Expansion,
    mode: Quadratic,
    rng: np.random.Generator,
    bar: Progress,
) -> Sample:
    size = len(expansion.effects)
    draws = int(np.clip(_MOST_KEPT // size, 3 * FEWEST_EFFECTIVE, DRAWS)) // 16 * 16
    found, is_dear = None, expansion.equations.operations > MOST_EXACT_OPERATIONS
    if model.is_gaussian and is_dear and 0 < model.space.size <= _MOST_INTERPOLATED:
        from howsure.inference.mixed.interpolated import sample_interpolated

        found = sample_interpolated(expansion, mode, draws, rng, bar)
    elif model.is_gaussian and model.space.size <= _MOST_COLLAPSED:
        found = sample_collapsed(expansion, mode, draws, rng, bar)
    if found is not None and found[1].ok:
        return _sample(named(model, found[0]), CHAINS, found[1])
    draws = draws if len(expansion.eta) < 1000 else 3 * FEWEST_EFFECTIVE
    parameters, chains, diagnostics = sample_hamiltonian(expansion, mode, draws, rng, bar)
    return _sample(named(model, parameters), chains, diagnostics)


def _sample(quantities: dict[str, Floats], chains: int, diagnostics: Diagnostics) -> Sample:
    shaped = {name: v.reshape(chains, -1, v.shape[1]) for name, v in quantities.items()}
    return Sample(shaped, diagnostics)


def _by_nuts(model: MixedModel, rng: np.random.Generator) -> Iterator[Sample]:
    """Draws of `pymc_model`, with more effort each time."""
    graph, names = recipe_of(model).build(), named(model, model.prior_draws(1, rng))
    with holding_ctrl_c():
        import nutpie

        from howsure.inference.nuts import EFFORTS, awaited

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Numba will use object mode")
        warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")
        compiled = nutpie.compile_pymc_model(graph)
    options = {"chains": CHAINS, "save_warmup": False, "progress_bar": False, "blocking": False}
    # A hierarchy's funnel is too much for the least effort.
    for effort in EFFORTS[1:]:
        seed = int(rng.integers(2**31))
        trace = awaited(nutpie.sample(compiled, seed=seed, **vars(effort), **options))
        draws = {name: np.atleast_3d(trace["posterior"][name].to_numpy()) for name in names}
        divergences = int(trace["sample_stats"]["diverging"].sum())
        yield Sample(draws, Diagnostics.of_chains("nuts", draws.values(), divergences))
