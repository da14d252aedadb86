"""Choosing among the samplers that work from a mixed model's terms."""

import warnings
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from howsure.core.progress import Progress, progress_bar
from howsure.core.threads import blas_libraries
from howsure.inference.diagnostics import DRAWS, FEWEST_EFFECTIVE
from howsure.inference.mixed.collapsed import sample_collapsed
from howsure.inference.mixed.conditional import Expansion
from howsure.inference.mixed.hamiltonian import sample_hamiltonian
from howsure.inference.mixed.mode import posterior_mode
from howsure.inference.mixed.newton import Quadratic
from howsure.inference.sample import Sample
from howsure.models.equations import MOST_EXACT_OPERATIONS
from howsure.models.mixed import MixedModel
from howsure.models.quantities import named

# Importance sampling and interpolation serve up to these numbers of hyperparameters.
_MOST_COLLAPSED, _MOST_INTERPOLATED = 30, 8
# Fewer draws are kept where they would hold more numbers than this.
_MOST_KEPT = 12_000_000
_THREADED_FROM = 800


def with_few_threads(model: MixedModel) -> AbstractContextManager[Any]:
    """NumPy and SciPy each have a pool of threads, and on small matrices the two only fight."""
    dense = sum(levels * size for levels, size in model.shapes[:-1])
    return blas_libraries().limit(limits=1 if dense < _THREADED_FROM else None, user_api="blas")


def sample_mixed(
    model: MixedModel, rng: np.random.Generator, start: tuple[Expansion, Quadratic] | None = None
) -> Sample | None:
    """Draws of every quantity, from the posterior's mode; None where the algebra breaks down."""
    try:
        with (
            progress_bar("Fitting") as bar,
            np.errstate(all="ignore"),
            with_few_threads(model),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "One of the clusters is empty")
            return _from_terms(model, *(start or posterior_mode(model)), rng, bar)
    except (FloatingPointError, np.linalg.LinAlgError):
        return None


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
        return Sample.of(named(model, found[0]), found[1])
    parameters, chains, diagnostics = sample_hamiltonian(expansion, mode, draws, rng, bar)
    return Sample.of(named(model, parameters), diagnostics, chains)
