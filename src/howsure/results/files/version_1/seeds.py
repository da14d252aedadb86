"""Version 1's `SeedStudy`."""

from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core.groups import Factor
from howsure.data.seed_runs import Axis, Runs
from howsure.frequentist.seeds.intervals import SeedEstimates
from howsure.frequentist.seeds.study import Study
from howsure.models.seeds.model import SD_NAMES, SeedModel
from howsure.models.seeds.priors import PriorChoices
from howsure.results.answer import Answer


def upgrade(old: Any, result: Answer) -> Answer:
    """The file has the runs in order of score. Its draws of each term's sd give `run_wins`."""
    saved = old.study.runs
    axes = (
        Axis(_factor(a.labels), a.places, a.shared, a.crossed) for a in (saved.seed, saved.fold)
    )
    runs = Runs(saved.values, np.arange(len(saved.values)), _factor(saved.config), *axes)
    study = Study(runs, old.study.resolution, old.study.test_variance)
    mean, *others = result.quantities
    if not old.student:
        mean = replace(mean, pairs=SeedEstimates(study, old.adjust))
    choices = PriorChoices(old.prior.pooling, old.prior.noise)
    return replace(
        result,
        quantities=[mean, *others],
        model=SeedModel(study, old.bounds, old.student, choices),
        latent={SD_NAMES[term]: sds for term, sds in result.latent.items()},
        about={"score": old.score},
    )


def _factor(old: Any) -> Factor:
    return Factor(old.name, old.codes, old.levels)
