"""Whether a set of draws can be trusted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from howsure.core.types import Floats
from howsure.models.closed_forms.posterior import DRAWS, draws_within

FEWEST_EFFECTIVE = 1000
LARGEST_RHAT = 1.01
LARGEST_PARETO_K = 0.7
TOLERATED_DIVERGENCES = 0.01


@dataclass(frozen=True)
class Diagnostics:
    """How the posterior was computed, and how well. What does not apply to an engine is None.

    Attributes
    ----------
    engine : str
        "exact", "importance" or "nuts"; or a model's own sampler: "gibbs", "metropolis",
        "collapsed", "interpolated" or "hamiltonian".
    ess : float or None
        The least number of effective draws. None where intervals do not come from draws.
    rhat : float or None
        The largest R-hat.
    divergences : int
    pareto_k : float or None
        The tail index of the importance weights.
    draws : int or None
        The number of draws kept.
    """

    engine: str
    ess: float | None = None
    rhat: float | None = None
    divergences: int = 0
    pareto_k: float | None = None
    draws: int | None = None

    @classmethod
    def of_chains(cls, engine: str, variables: Iterable[Floats], divergences: int = 0) -> Self:
        """Diagnose Markov chains from arrays shaped (chain, draw, ...)."""
        from arviz_stats.base import array_stats

        columns = np.concatenate([v.reshape(*v.shape[:2], -1) for v in variables], axis=2)
        chains = np.moveaxis(columns[:, :, np.ptp(columns, axis=(0, 1)) > 0], 2, 0)
        # ArviZ's defaults, with the draws ranked once for both figures: that is most of the work.
        half = chains.shape[2] // 2
        split = np.concatenate([chains[..., :half], chains[..., -half:]], axis=1)
        bulk = _normal_scores(split)
        tails = _normal_scores(np.abs(split - np.median(split, axis=(1, 2), keepdims=True)))
        ess = array_stats.ess(bulk, method="identity").min()
        rhat = np.max([array_stats.rhat(scores, method="identity") for scores in (bulk, tails)])
        return cls(engine, float(ess), float(rhat), divergences, draws=chains[0].size)

    def weakest(self, other: "Diagnostics | None") -> "Diagnostics":
        """The worst of each figure, for a result that two fits make up."""
        if other is None:
            return self

        def worst(name: str, pick: Callable[..., Any]) -> Any:
            found = [value for d in (self, other) if (value := getattr(d, name)) is not None]
            return pick(found) if found else None

        engine = other.engine if self.engine == "exact" else self.engine
        ess, rhat, pareto_k = worst("ess", min), worst("rhat", max), worst("pareto_k", max)
        return Diagnostics(
            engine,
            ess,
            rhat,
            worst("divergences", sum),
            pareto_k,
            worst("draws", sum if self.rhat and other.rhat else max),
        )

    @property
    def problems(self) -> list[str]:
        """What is wrong with the draws, in words. The comparisons are written to fail on NaN."""
        found = []
        if self.ess is not None and not self.ess >= FEWEST_EFFECTIVE:
            found.append(f"only {self.ess:,.0f} effective draws, of {FEWEST_EFFECTIVE:,} needed")
        if self.rhat is not None and not self.rhat <= LARGEST_RHAT:
            found.append(f"R-hat is {self.rhat:.3f}, above {LARGEST_RHAT}")
        if self.pareto_k is not None and not self.pareto_k <= LARGEST_PARETO_K:
            found.append(f"Pareto k is {self.pareto_k:.2f}, above {LARGEST_PARETO_K}")
        if self.draws and self.divergences >= TOLERATED_DIVERGENCES * self.draws:
            found.append(f"{self.divergences:,} of {self.draws:,} draws diverged")
        return found

    @property
    def ok(self) -> bool:
        """Whether the draws pass every check."""
        return not self.problems


def affordable_draws(most: int) -> int:
    """How many draws to make of very many labels, given the most that time or memory suggests."""
    return draws_within(most, 2 * FEWEST_EFFECTIVE, DRAWS)


def _normal_scores(chains: Floats) -> Floats:
    from scipy import special, stats

    ranks = stats.rankdata(chains.reshape(len(chains), -1), axis=1)
    return special.ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(chains.shape)


EXACT = Diagnostics("exact")
