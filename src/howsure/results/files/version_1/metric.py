"""A metric in format version 1, which holds its resamples but neither its items nor its prior."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from howsure.frequentist.bootstrap import Replicates
from howsure.resampling.jackknife import Jackknife
from howsure.results.answer import Answer


def upgrade(old: SimpleNamespace, result: Answer) -> Answer:
    """Give the systems' differences their confidence intervals."""
    result.about = {"title": old.title, "extent": old.extent}
    if len(old.labels) > 1:
        scores, *others = result.quantities
        result.quantities = [replace(scores, pairs=_replicates(old)), *others]
    return result


def _replicates(old: SimpleNamespace) -> Replicates:
    jackknife = Jackknife(old.jackknife.pulls, old.jackknife.copies, old.jackknife.peers)
    units = jackknife.copies.sum()
    strata = jackknife.copies @ (1 / jackknife.stratum_sizes)
    # In place of the pseudo-items, each system alone moves by the largest influence of any unit.
    influence = np.abs(jackknife.influence).max() or np.ptp(old.draws) / 10
    moves = np.eye(len(old.labels)) * influence
    return Replicates(
        values=old.estimates,
        resamples=old.replicates,
        jackknife=jackknife,
        unseen=np.vstack([moves, -moves]),
        df=float(units - strata),
        size=float(units / strata),
        heavy_tails=False,
        bounds=old.bounds,
        delong=old.delong,
    )
