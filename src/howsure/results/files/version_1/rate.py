"""A rate in format version 1."""

from types import SimpleNamespace

import numpy as np

from howsure.models.poisson import GammaPoisson
from howsure.results.answer import Answer


def upgrade(old: SimpleNamespace, result: Answer) -> Answer:
    """The file holds only totals, of which overdispersed rows counted a share, `worth`."""
    events = max(round(old.events * old.worth), 1) if old.events else 0
    share = events / old.events if old.events else 1
    counts = np.array([events], float), np.array([old.exposure * share])
    result.model = GammaPoisson(*counts, tuple(old.prior))
    result.about = {"undirected": True}
    return result
