"""The model of a score's mean over items."""

import numpy as np

from howsure.frequentist.calibration.scores import Score
from howsure.frequentist.clustered import jackknife_loadings
from howsure.models.means.dirichlet import DirichletMeans

# The prior mass, in items. The audit's small samples of real losses set it.
_UNSEEN = 1.5


def score_model(score: Score, draws: int) -> DirichletMeans:
    """The Bayesian bootstrap, with prior mass on unseen items at the score's extremes."""
    mean, n = score.values.mean(), len(score.values)
    return DirichletMeans.of(
        score.name,
        np.array([mean]),
        jackknife_loadings(score.values - mean, np.full(n, 1 / n)),
        n - 1,
        own=score.rounding**2,
        bounds=score.extremes,
        reach=1.0,
        unseen=_UNSEEN,
        draws=draws,
    )
