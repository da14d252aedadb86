"""How alike the configs' noise is.

    variance ~ a mixture of scaled inverse χ²s about the typical variance
    chance of an exception = least + (most − least) u⁴,  u ~ Uniform(0, 1)

An ordinary config's sd is within about 15% of the typical one, and an exception's is anything. So
equally noisy configs lend each other strength, and an odd one stays odd. The audit's `seeds` and
`verdicts` studies set the constants. Arrays are shaped (config, draw), after any axis of kinds.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from howsure.core.types import Floats

# For an ordinary, a noisy and a quiet config: the prior's degrees of freedom, and the ratio to the
# typical sd at which it peaks.
_DF, _RATIOS = np.array([22.0, 0.5, 1.0]), np.array([1.0, 3.0, 0.27])
_QUIET_SHARE = 0.14
# A config with one run has only the prior to go on, so its exceptions have this many.
_DF_UNSEEN = 2.0
# For each `pooling`: the least chance of an exception, times a config's degrees of freedom and the
# root of the number of configs; and the most chance. Few runs seldom show that a config is odd.
POOLING = {"weak": (1e3, 1.0), "light": (2.4, 1.0), "strong": (0.3, 1.0), "complete": (0.0, 1e-4)}
# More configs than this say no more about whether the next one is odd.
_TELLING_CONFIGS = 10
# The least chance is at most this share of the most.
_LIKELY = 0.75


@dataclass(frozen=True, eq=False)
class NoisePrior:
    """`odds` are those of u, whose log is logistic.

    Attributes
    ----------
    least, most : array, float
    df : array
        The prior's, for each kind and config.
    floor : array
        What is added to the prior's sum of squares, so that no variance falls far below its least.
    participation, own : array
        The weight of the typical log variance in each config's centre, and what has the rest.
    lowest_centre : float
        What is added to the typical variance.
    """

    least: Floats
    most: float
    df: Floats
    floor: Floats
    participation: Floats
    own: Floats
    lowest_centre: float

    @classmethod
    def of(
        cls,
        pooling: str,
        df: Floats,
        floor: Floats,
        participation: Floats,
        rough: Floats,
        lowest_centre: float,
    ) -> Self:
        """From each config's degrees of freedom, and its least and its rough variance."""
        df, floor, participation = df[:, None], floor[:, None], participation[:, None]
        scale, most = POOLING[pooling]
        least = scale / (np.maximum(df, 1) * np.sqrt(min(len(df), _TELLING_CONFIGS)))
        least = np.minimum(np.maximum(least, 1 - participation), _LIKELY * most)
        kinds = np.maximum(_DF[:, None, None], _DF_UNSEEN * (df == 0))
        return cls(
            least, most, kinds, (kinds + df) * floor, participation, rough[:, None], lowest_centre
        )

    def weights(self, odds: Any, math: Any = np) -> Any:
        """The chance of each kind."""
        chance = self.least + (self.most - self.least) * ((odds / (1 + odds)) ** 2) ** 2
        return math.stack([1 - chance, (1 - _QUIET_SHARE) * chance, _QUIET_SHARE * chance])

    def squares(self, typical: Any) -> Any:
        """Each kind's prior sum of squares, given the typical sd."""
        centre = typical**2 + self.lowest_centre
        if (self.participation < 1).any():
            centre = self.own * (centre / self.own) ** self.participation
        return self.df * _RATIOS[:, None, None] ** 2 * centre + self.floor

    def log_density(self, sds: Floats, typical: Floats, odds: Floats) -> Floats:
        """Of each config's log sd, up to a constant."""
        halves = self.squares(typical) / sds**2 / 2
        logs = self.df / 2 * np.log(halves) - halves - self._log_gammas
        return np.log((self.weights(odds) * np.exp(logs)).sum(axis=0))

    def evidence(self, typical: Floats, squares: Floats, df: Floats) -> Floats:
        """Each kind's likelihood of a config's sum of squares, up to a factor of the data."""
        prior = self.squares(typical)
        logs = special.gammaln((self.df + df) / 2) - self._log_gammas - special.gammaln(df / 2)
        # The reference keeps the ratios near 1, where sums of squares may be zero.
        reference = squares + self.floor[-1]
        logs = logs - self.df / 2 * np.log1p(squares / prior)
        return np.exp(logs - df / 2 * np.log((prior + squares) / reference))

    def conditional(
        self, typical: Floats, odds: Floats, squares: Floats, df: Floats, rng: np.random.Generator
    ) -> Floats:
        """Draws of the sds, given sums of squares with these degrees of freedom."""
        below = (self.weights(odds) * self.evidence(typical, squares, np.maximum(df, 1e-9))).cumsum(
            axis=0
        )
        kind = (below[:-1] < rng.random(squares.shape) * below[-1]).sum(axis=0)
        return np.sqrt(
            (kind.choose(self.squares(typical)) + squares)
            / rng.chisquare(kind.choose(self.df) + df)
        )

    def define(self, pm: Any, typical: Any, dims: Any) -> Any:
        """Add the variances, and the variables above them, to the open PyMC model."""
        weights = self.weights(pm.math.exp(pm.Logistic("exception_log_odds")), pm.math)[..., 0].T
        pm.Deterministic("exception_chance", 1 - weights[:, 0], dims=dims)
        # The unit is each config's rough variance, so that NUTS starts near the data.
        scales = (self.squares(typical) / self.own)[..., 0].T / 2
        kinds = pm.InverseGamma.dist(alpha=self.df[..., 0].T / 2, beta=scales)
        start = np.ones(len(self.own))
        return self.own[:, 0] * pm.Mixture("noise_ratio", weights, kinds, initval=start, dims=dims)

    @cached_property
    def _log_gammas(self) -> Floats:
        return special.gammaln(self.df / 2)


def log_odds_density(odds: Floats) -> Floats:
    """The logistic prior of the log odds."""
    return np.log(odds) - 2 * np.log1p(odds)
