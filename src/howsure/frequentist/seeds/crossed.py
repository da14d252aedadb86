"""The error that a sample of items adds to the means of runs; likewise one of prompts or raters.

Runs and items are crossed, so a mean's variance is that between runs, plus that between items, less
what both hold: each run's own luck on each item (Cameron, Gelbach and Miller 2011).
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import sparse, special

from howsure.core.errors import InputError
from howsure.core.groups import Factor
from howsure.core.scale import share_on_bounds
from howsure.core.types import UNSAVED, Bounds, Floats, Integers
from howsure.data.seed_runs import MOST_CELLS, Runs
from howsure.frequentist.clustered import jackknife_df

# The variance between levels is itself an estimate, so only as much of the runs' luck is taken from
# it as it holds with this probability.
_CERTAINTY = 0.9


@dataclass(frozen=True, eq=False)
class CrossedFactor:
    """One factor whose levels the runs share.

    Attributes
    ----------
    name : str
    levels : int
    covariance : array
        Of the error that it adds to the configs' means.
    df : float
    on_bounds : array
        `share_on_bounds` of each config's means on the levels.
    loadings : array
        As (config, level): each level's part in that error.
    """

    name: str
    levels: int
    covariance: Floats
    df: float
    on_bounds: Floats
    loadings: Floats = field(metadata=UNSAVED)

    @classmethod
    def of(
        cls, factor: Factor, run: Integers, scores: Floats, runs: Runs, bounds: Bounds
    ) -> Self | None:
        """From each score's level and its place in `runs`. None where no two runs share a level."""
        shape, config = (len(runs.values), len(factor.levels)), runs.config.codes
        weights = 1 / np.bincount(run)[run]
        shares = sparse.csc_array((weights, (run, factor.codes)), shape)
        # What only one run saw is part of that run's noise already.
        shared = np.flatnonzero(np.diff(shares.indptr) > 1)
        if len(shared) < 2:
            return None
        if (cells := len(shared) * len(runs.means)) > MOST_CELLS:
            raise InputError(
                f"configs × {factor.name} is {cells:,}, past the limit of {MOST_CELLS:,}."
            )
        deviations = weights * (scores - runs.values[run])
        by_run = sparse.csc_array((deviations, (run, factor.codes)), shape)[:, shared].tocsr()
        averaging = sparse.csr_array((1 / runs.seeds[config], (config, np.arange(len(config)))))
        shares, influence = (
            (averaging @ shares[:, shared]).toarray(),
            (averaging @ by_run).toarray(),
        )

        seen = np.maximum((shares > 0).sum(axis=1), 2)
        df = min(jackknife_df(shares.sum(axis=0) / shares.sum()), float(np.median(seen)) - 1)
        certain = special.chdtri(df, _CERTAINTY) / df
        loadings = _less(influence, certain * _luck(by_run, influence, runs))
        loadings *= np.sqrt(seen / (seen - 1))[:, None]

        level_means = runs.means[:, None] + influence / np.where(shares > 0, shares, np.nan)
        level_means[~shares.any(axis=1)] = np.mean(bounds) if np.isfinite(bounds).all() else 0
        on_bounds, covariance = share_on_bounds(level_means, bounds), loadings @ loadings.T
        if on_bounds.any():
            # Agresti and Coull's two unseen answers each way, so that perfect scores prove no more.
            covariance += np.diag(on_bounds * 2 * (np.ptp(bounds) / (seen + 4)) ** 2)
        return cls(factor.name, len(factor.levels), covariance, df, on_bounds, loadings)


def _luck(by_run: sparse.csr_array, influence: Floats, runs: Runs) -> Floats:
    """The covariance that the runs' luck on single levels adds. Runs of one seed may share it."""
    config, luck = runs.config.codes, np.zeros((len(influence), len(influence)))
    # One run shows no luck of its own, and its deviation is zero.
    scales = np.maximum(runs.seeds * (runs.seeds - 1), 1) ** -0.5
    for seed in range(len(runs.seed.labels.levels)):
        rows = np.flatnonzero(runs.seed.labels.codes == seed)
        own = config[rows]
        deviations = (by_run[rows].toarray() - influence[own]) * scales[own, None]
        luck[np.ix_(own, own)] += deviations @ deviations.T
    return luck


def _less(loadings: Floats, covariance: Floats) -> Floats:
    """The nearest loadings whose covariance is so much smaller, and in no direction negative."""
    left, sizes, right = np.linalg.svd(loadings, full_matrices=False)
    kept = sizes > 1e-9 * sizes[0]
    left, sizes, right = left[:, kept], sizes[kept], right[kept]
    whitening = left / sizes
    shares, axes = np.linalg.eigh(whitening.T @ covariance @ whitening)
    return (left * sizes) @ (axes * np.sqrt(np.clip(1 - shares, 0, 1))) @ axes.T @ right
