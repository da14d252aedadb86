"""The one function that picks a model's engine, and moves to a stronger one when it fails."""

from functools import reduce
from typing import Any

import numpy as np

from howsure.core.checks import check_choice
from howsure.core.errors import InputError
from howsure.core.interrupts import holding_ctrl_c
from howsure.core.progress import progress_bar
from howsure.core.refusals import end_of_input
from howsure.inference.sample import Sample
from howsure.models.base import Joint, Model, Reduction, Submodel
from howsure.models.closed_forms.posterior import Draws

ENGINES = ("auto", "exact", "importance", "nuts")


def infer(model: Model, engine: str, rng: np.random.Generator, start: Any = None) -> Sample:
    """A model's posterior, by the cheapest route that passes its checks, or `InferenceError`.

    `start` is for a model's own sampler, where the caller has already found the posterior's mode.
    """
    check_choice("engine", engine, ENGINES)
    end_of_input()
    if isinstance(model, Joint):
        first, *others = model.parts
        samples = [infer(first, engine, rng), *(infer(part, "auto", rng) for part in others)]
        return reduce(lambda found, other: found.beside(other, rng), samples)

    if isinstance(model, Submodel):
        return part_sample(model, infer(model.model, engine, rng))

    if engine in ("auto", "exact") or not model.has_graph:
        if (variables := model.closed_form(rng)) is not None:
            return Sample.of(variables)
        if engine == "exact":
            raise InputError(
                "engine='exact' needs a closed form, which this model lacks. Use 'auto'."
            )

    if engine != "nuts":
        found = _by_importance(model, rng)
        if found is None or not found.diagnostics.ok:
            found = _by_own_sampler(model, rng, start)
        if found is not None and found.diagnostics.ok:
            return found

    from howsure.inference.nuts import sample_nuts

    return sample_nuts(model, rng)


def part_sample(part: Submodel, inner: Sample) -> Sample:
    """What a `Submodel` keeps of its model's posterior."""
    kept = Draws(inner[part.variable].values[..., part.places])
    return Sample({part.name: kept}, inner.diagnostics)


def _by_importance(model: Model, rng: np.random.Generator) -> Sample | None:
    reduction: Reduction | None = model.reduction()
    if reduction is None:
        return None
    with holding_ctrl_c():
        from howsure.inference.importance import sample_importance
    with progress_bar("Fitting") as bar:
        return sample_importance(reduction, rng, bar)


def _by_own_sampler(model: Any, rng: np.random.Generator, start: Any) -> Sample | None:
    """For the models whose sampler works from their terms. Each is imported only for its model."""
    match model.sampler:
        case "mixed":
            from howsure.inference.mixed.engine import sample_mixed

            return sample_mixed(model, rng, start)
        case "variance":
            from howsure.inference.mixed.variance import sample_variance

            return sample_variance(model, rng)
        case "additive":
            from howsure.inference.additive import sample_additive

            return sample_additive(model, rng)
        case "seeds":
            from howsure.inference.seeds import sample_seeds

            return sample_seeds(model, rng)
        case "evolution":
            from howsure.inference.evolution import sample_evolution

            return sample_evolution(model.reduction(), rng)
    return None
