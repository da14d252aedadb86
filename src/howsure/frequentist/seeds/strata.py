"""The strata of a seed study: its seed means, its fold means and the rest (Nelder 1965)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from howsure.core.types import Floats
from howsure.data.seed_runs import Runs

# Fewer degrees of freedom than this are rounding error.
LEAST_DF = 0.01


class SharedFit(NamedTuple):
    """The least-squares fit of a stratum's shared effects.

    Attributes
    ----------
    squares, df : float
        The effects' sum of squares, and its degrees of freedom.
    configs : float
        The number of configs that multiplies the effects' variance in their mean square.
    own_squares, own_df : array
        What is left for each config.
    """

    squares: float
    df: float
    configs: float
    own_squares: Floats
    own_df: Floats


@dataclass(frozen=True)
class Stratum:
    """Replicates of a table whose cells are a config's mean + a level's shared effect + noise.

    Attributes
    ----------
    deviations : array
        From each column's mean, as (replicate, level, config); zero where there is no cell.
    ran : array
        Which (level, config) cells there are.
    loadings : array
        How much of the shared effect each config takes, from 0 to 1.
    df : array
        Each config's degrees of freedom.
    """

    deviations: Floats
    ran: np.ndarray
    loadings: Floats
    df: Floats

    @classmethod
    def of(cls, runs: Runs, level: str, loadings: Floats) -> Self:
        """The table of "seed" or "fold" means, or the "rest"."""
        if level == "rest":
            contrasts = np.einsum("rf,sfc->rsc", linalg.helmert(runs.fold.size), runs.residuals)
            return cls(contrasts, runs.ran.any(axis=1), loadings, runs.residual_df)
        table = runs.table(level)
        ran = ~np.isnan(table)
        return cls(np.nan_to_num(table - runs.means)[None], ran, loadings, ran.sum(axis=0) - 1.0)

    @cached_property
    def is_shared(self) -> bool:
        """Whether any two configs with some spread have a level in common."""
        sharing = self.ran[:, (self.df > 0) & (self.loadings > 0)]
        return bool((sharing.sum(axis=1) > 1).any())

    @property
    def squares(self) -> Floats:
        """Each config's sum of squares."""
        return (self.deviations**2).sum(axis=(0, 1))

    @cached_property
    def fit(self) -> SharedFit:
        """The shared effects' part of the squares, and each config's remainder."""
        if not self.is_shared:
            return SharedFit(0.0, 0.0, 0.0, self.squares, self.df)
        effects, rank = self._effects()
        counts = self.ran.sum(axis=0)
        averages = effects.T @ self.ran / counts
        fitted = (effects.T[:, :, None] - averages[:, None]) * self.ran * self.loadings
        df, sharing_df = float(len(self.deviations) * rank), self.df * self.loadings**2
        return SharedFit(
            squares=float((fitted**2).sum()),
            df=df,
            configs=(counts - 1) @ self.loadings**2 / rank,
            own_squares=((self.deviations - fitted) ** 2).sum(axis=(0, 1)),
            own_df=np.maximum(self.df - df * sharing_df / sharing_df.sum(), 0),
        )

    @cached_property
    def own_variance(self) -> Floats:
        """A rough variance of each config's own noise; NaN where it has too few runs."""
        fit = self.fit
        remainder = fit.own_squares / np.where(fit.own_df > LEAST_DF, fit.own_df, np.nan)
        # A wild run spoils the fitted effects, and with them every config's remainder.
        return np.fmin(remainder, self.squares / np.where(self.df > 0, self.df, np.nan))

    def _effects(self) -> tuple[Floats, int]:
        """The effects as (level, replicate), and the rank of their normal equations."""
        weights = self.ran * self.loadings**2
        by_level, by_config = weights.sum(axis=1), weights.sum(axis=0)
        totals = (self.deviations @ self.loadings).T
        # The normal matrix is diagonal less a low rank, so solve on the side that is smaller.
        if len(by_level) <= len(by_config):
            normal = np.diag(by_level) - weights / np.where(by_config, by_config, 1) @ weights.T
            effects, _, rank, _ = np.linalg.lstsq(normal, totals, rcond=1e-9)
            return effects, int(rank)
        divisors = np.where(by_level, by_level, 1)[:, None]
        normal = np.diag(by_config) - weights.T @ (weights / divisors)
        shifts, _, rank, _ = np.linalg.lstsq(normal, -weights.T @ (totals / divisors), rcond=1e-9)
        rank += np.count_nonzero(by_level) - np.count_nonzero(by_config)
        return (totals - weights @ shifts) / divisors, int(rank)
