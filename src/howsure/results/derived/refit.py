"""The same question, answered under another model."""

from dataclasses import replace

from howsure.comparisons.comparisons import Comparisons
from howsure.inference.engines import infer
from howsure.models.base import Model
from howsure.results.answer import Answer
from howsure.results.display import describe_any
from howsure.results.parts import own_part


def refitted[R: Answer](result: R, model: Model) -> R:
    """A result with this model's posterior in place of its own. The frequentist side stays."""
    if (origin := result.origin) is not None:
        derive = own_part("derived", origin.step, "derive")
        return derive(refitted(origin.source, model), *origin.arguments)

    sample = infer(model, "auto", result.generator())
    quantities = [
        replace(quantity, posterior=sample[quantity.name], simultaneous=(), stated={})
        for quantity in result.quantities
        if quantity.name in sample
    ]
    if any(quantity.is_rank for quantity in result.quantities):
        main = next(one for one in quantities if one.name == result.compared.name)
        quantities.append(Comparisons(main, result.level).ranks(result.direction(main)))
    return replace(
        result,
        quantities=quantities,
        model=model,
        diagnostics=sample.diagnostics,
        notes=[],
        warnings=[],
        latent=sample.apart_from(quantity.name for quantity in quantities),
        is_migrated=False,
    ).described(describe_any)
