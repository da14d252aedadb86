"""One figure of each run, such as its final score, as a quantity of the configs."""

from dataclasses import replace
from typing import Any

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.core.scale import best_first
from howsure.core.types import Label
from howsure.data.observations import Observations
from howsure.data.suite import arrange
from howsure.inference.engines import infer, part_sample
from howsure.inference.sample import Sample
from howsure.models.base import Model, Submodel
from howsure.models.suite import SuiteBootstrap
from howsure.results.derived.suite import quantities_of
from howsure.results.seed_study import SeedOptions, means_of, runs_model

_RESAMPLES = 2000


def run_figure(
    name: str,
    runs: Observations,
    configs: tuple[Label, ...] | None,
    options: SeedOptions,
    shared_runs: bool | None,
    notes: list[str],
    rng: np.random.Generator,
) -> tuple[Model, Sample, Quantity]:
    """The mean of `seeds`, or with tasks the IQM of `suite`.

    The first figure, which has no `configs`, lists them best first. The others follow its order,
    and their models' names have a prefix.
    """
    model: Model
    if runs.count("task") > 1:
        data = arrange(runs, runs.values, shared_runs, options.missing, notes)
        assert options.resolution is not None
        model = SuiteBootstrap(
            data, options.better, 0.0, (), runs.scale.bounds, options.resolution, ("iqm",)
        )
        sample, about = infer(model, "auto", rng), {"resamples": _RESAMPLES, "method": "corrected"}
        (quantity,) = quantities_of(model, model.series, sample, about, options.level, rng)
    else:
        options = replace(options, main=name)
        model = runs_model(runs, "all", options, notes)
        sample = infer(model, options.engine, rng)
        quantity = means_of(model, sample, options)
        if configs is None:
            return model, sample, quantity

    scores = np.array(quantity.estimates(options.level))
    order = best_first(scores, options.better)
    places = order if configs is None else np.array(list(map(quantity.position, configs)))
    part = Submodel(model, f"of_{name}", quantity.name, name, places, "config")
    sample = part_sample(part, sample)
    pairs: Any = quantity.pairs
    quantity = replace(
        quantity,
        name=name,
        dim="config",
        posterior=sample[name],
        labels=tuple(quantity.labels[i] for i in places),
        confidence={k: [v[i] for i in places] for k, v in quantity.confidence.items()},
        pairs=pairs and pairs.take(places),
    )
    return part, sample, quantity
