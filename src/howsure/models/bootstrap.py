"""The Bayesian bootstrap of any statistic (Rubin 1981), with prior mass on pseudo-items.

    concentration ~ k (m - 1) / (m + 1) × χ²(df) / df
    weights       ~ Dirichlet(concentration for each unit, a for each pseudo-item)
    value         = the statistic of the population that has these weights

Here df is the design's degrees of freedom, m the number of units in a stratum, and k and a are the
statistic's own. The concentration is how many units each one counts for. Rubin's is 1, which takes
the sample's spread as known and gives only (m - 1) / (m + 1) of a mean's variance. This one gives
all of it, with tails like Student's. Every draw is a population, so none can leave the range.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from howsure.core.errors import InputError
from howsure.core.types import UNSAVED, Floats
from howsure.frequentist.bootstrap import degrees_of_freedom, stratum_size
from howsure.models.base import STRENGTHS, BootstrapModel, Model, still_held
from howsure.models.closed_forms.posterior import DRAWS, draws_within
from howsure.resampling.pooled import FEWEST_UNITS
from howsure.resampling.resampled import Resampled

_FEWEST_DRAWS = 1000
# Below this, every weight of a small sample can underflow to zero.
_LEAST_CONCENTRATION = 0.01


@dataclass(frozen=True, eq=False)
class BayesianBootstrap(BootstrapModel):
    """The posterior of one statistic for several systems, which share their weights.

    Attributes
    ----------
    name : str
    pseudo_items : str
        What the prior's pseudo-items are, in words.
    prior_mass : float
        Their total mass, in items, averaged over the systems.
    strength : float
        The factor by which that is more than the statistic's usual prior.
    resampled : Resampled
        The statistic and its data. It may hold any function, so neither a file nor a pickle has it.
    """

    name: str
    pseudo_items: str
    prior_mass: float
    strength: float = 1
    resampled: Resampled | None = field(default=None, metadata=UNSAVED)

    @classmethod
    def of(cls, name: str, resampled: Resampled) -> Self:
        """With the statistic's own prior."""
        statistic = resampled.statistic
        mass = statistic.prior_mass * resampled.design_effects.mean()
        return cls(name, statistic.pseudo_items, float(mass), resampled=resampled)

    def closed_form(self, rng: np.random.Generator) -> Mapping[str, Floats]:
        resampled = still_held(self.resampled, "be drawn again")
        statistic = resampled.statistic
        count = draw_count(resampled)
        concentration = _concentration(resampled, count, rng)
        effects = resampled.design_effects
        values = resampled.source.posterior(count, self.strength, effects, rng, concentration)
        kept = _where_defined(values, rng)
        # An exponential tail stops at a bound, and rounding error can pass one.
        draws = {self.name: np.clip(values[kept], *statistic.bounds)}
        if isinstance(concentration, np.ndarray):
            draws.setdefault("concentration", concentration[kept])
        return draws

    def other_priors(self) -> Mapping[str, Model]:
        if not np.size(still_held(self.resampled, "try other priors").statistic.prior):
            return {}
        return {
            name: replace(self, prior_mass=factor * self.prior_mass, strength=factor)
            for name, factor in STRENGTHS.items()
        }

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"resampled": None}


def draw_count(resampled: Resampled) -> int:
    """As many draws as resamples, within limits. A function's cost more, so it gets fewer."""
    most = DRAWS // 2 if resampled.statistic.python else DRAWS
    return draws_within(len(resampled.replicates), _FEWEST_DRAWS, most)


def _concentration(resampled: Resampled, count: int, rng: np.random.Generator) -> float | Floats:
    """Its draws, or one number where it hardly varies."""
    design, statistic = resampled.design, resampled.statistic
    df, size = degrees_of_freedom(design), stratum_size(design)
    mean = statistic.concentration * (size - 1) / (size + 1)
    concentration: float | Floats
    if statistic.counted and design.clusters is None and design.layers <= 2:
        # The value sets the spread, as in a binomial, so the plain Dirichlet is the posterior.
        concentration = 1.0
    elif design.units < FEWEST_UNITS:
        concentration = mean * rng.chisquare(df, count) / df
    else:
        # Its harmonic mean gives the same variance, and lets draws share their tables of weights.
        concentration = mean * max(1 - 2 / df, 1 / 3)
    # Weights that will be rounded must vary less by as much as the rounding adds.
    concentration = concentration * (1 + statistic.rounding_variance * concentration)
    concentration = np.maximum(concentration, _LEAST_CONCENTRATION)
    # With two decimals, tables are reused from one call to the next.
    return concentration if np.ndim(concentration) else round(float(concentration), 2)


def _where_defined(values: Floats, rng: np.random.Generator) -> np.ndarray:
    """The draws to keep, given that the statistic is defined. Others stand in for any NaN."""
    defined = np.isfinite(values).all(axis=1)
    if defined.mean() < 0.25:
        raise InputError(
            "The function fails for most weights of the Bayesian bootstrap. If that is down "
            "to its sample_weight, wrap it in a function that has no such parameter."
        )
    kept = np.arange(len(values))
    kept[~defined] = rng.choice(kept[defined], np.count_nonzero(~defined))
    return kept
