"""Choosing an engine, and moving to a stronger one when the draws fail their checks."""

from collections.abc import Iterable

import numpy as np

from howsure.core.checks import check_choice
from howsure.core.errors import InferenceError, InputError
from howsure.core.interrupts import holding_ctrl_c
from howsure.core.progress import progress_bar
from howsure.inference.recipe import Recipe, Sample

ENGINES = ("auto", "exact", "importance", "nuts")
# With more sampled parameters than this, importance weights collapse too often to be worth a try.
MOST_IMPORTANCE_PARAMETERS = 72


def wants_exact(engine: str) -> bool:
    """For a model with a closed-form posterior: whether to use it."""
    return check_choice("engine", engine, ENGINES) in ("auto", "exact")


def sample(recipe: Recipe, engine: str, rng: np.random.Generator, parameters: float = 0) -> Sample:
    """Draw from a model's posterior, or raise `InferenceError`.

    `parameters` is the number of sampled parameters, where it can be large. Start values are zero
    on the unconstrained scale, so a model should be centred and scaled to its data.
    """
    if check_choice("engine", engine, ENGINES) == "exact":
        raise InputError("engine='exact' needs a closed form, which this model lacks. Use 'auto'.")
    recipe.load()
    with progress_bar("Fitting") as bar:
        small = parameters <= MOST_IMPORTANCE_PARAMETERS
        if engine == "importance" or (engine == "auto" and small):
            with holding_ctrl_c():
                from howsure.inference.importance import sample_importance

            weighted = sample_importance(recipe, rng, bar)
            if weighted is not None and weighted.diagnostics.ok:
                return weighted

        with holding_ctrl_c():
            from howsure.inference.nuts import EFFORTS, sample_nuts

        tries = (sample_nuts(recipe, effort, rng, bar) for effort in EFFORTS)
        return first_sound(tries, "Look for extreme scores")


def first_sound(tries: Iterable[Sample], advice: str) -> Sample:
    """The first of some rising efforts that passes its checks. The last may diverge a little."""
    for found in tries:
        if found.diagnostics.ok and not found.diagnostics.divergences:
            return found
    if found.diagnostics.ok:
        return found
    raise InferenceError(
        f"The fit did not converge: {'; '.join(found.diagnostics.problems)}. {advice}, or give a "
        "more informative prior=. The draws are in this error's `draws`.",
        found.draws,
        found.diagnostics,
    )
