"""The posterior of a calibration error.

Bins that are estimated apart add their noise to the error, so that posterior stays away from zero
however well a model is calibrated. Here the bins are drawn towards the model's claims, by a
`trust` that the data sets: the number of observations that a claim is worth.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np

from howsure.core.blocks import blocks
from howsure.core.interval import Interval
from howsure.core.types import Floats
from howsure.inference.diagnostics import (
    CHAINS,
    DRAWS,
    FEWEST_EFFECTIVE,
    INDEPENDENT_DRAWS,
    Diagnostics,
)
from howsure.inference.engines import sample, wants_exact
from howsure.models.closed_forms.posterior import Draws
from howsure.inference.recipe import Recipe
from howsure.comparisons.quantity import Quantity, by_method

# Past this, differences of log-gammas are rounding error.
MOST_TRUST = 1e10
WIDENED = (
    "The credible intervals of {} are widened to hold the confidence intervals, so that they "
    "cover whatever the pattern of the miscalibration."
)
# With many bins, draws are repeated so as to take about this many random numbers.
_NUMBERS = 260_000
_BLOCK = 1_000_000


class Pooled(Protocol):
    """Bins whose parameters are integrated out."""

    def __len__(self) -> int: ...

    def log_likelihood(self, trust: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class CalibrationError(Quantity):
    """A quantity whose credible intervals reach at least as far as its confidence interval.

    No prior suits every pattern of gaps, and one that does not suit leaves the posterior too
    narrow. The wider interval holds at least the level's share of the posterior.
    """

    qualifier: ClassVar[str] = "widened "

    @classmethod
    def of(cls, name: str, draws: Floats, confidence: Interval, most: float) -> "CalibrationError":
        """From flat draws, for a quantity that lies between 0 and `most`."""
        posterior, bounds = Draws(draws.reshape(CHAINS, -1)), (0.0, most)
        return cls(name, posterior, confidence=by_method(confidence.within(bounds)), bounds=bounds)

    def _credible(self, level: float, method: str) -> Sequence[Interval]:
        ((guard,),), (own,) = self.confidence.values(), super()._credible(level, method)
        assert guard is not None
        return [replace(own, lower=min(own.lower, guard.lower), upper=max(own.upper, guard.upper))]


def draw_trusts(
    parts: Mapping[str, Pooled], recipe: Recipe, engine: str, rng: np.random.Generator
) -> tuple[dict[str, Floats], Diagnostics]:
    """Flat posterior draws of each part's trust, by the name that it has in the PyMC model."""
    if wants_exact(engine):
        trusts = {name: _by_quadrature(part, rng.random(DRAWS)) for name, part in parts.items()}
        diagnostics = INDEPENDENT_DRAWS
    else:
        # As many draws as the closed-form quantities have, in the chains' own order.
        found = sample(recipe, engine, rng)
        rows = np.arange(DRAWS) * found["trust"].size // DRAWS
        trusts, diagnostics = {name: found[name].ravel()[rows] for name in parts}, found.diagnostics
    distinct = DRAWS // _repeats(max(map(len, parts.values())))
    return trusts, replace(diagnostics, ess=min(diagnostics.ess or DRAWS, distinct))


def error_draws(function: Callable[[Floats], Floats], trust: Floats, bins: int) -> Floats:
    """A row for each draw of the trust, from a function that draws the bins given the trust."""
    return np.repeat(in_blocks(function, trust[:: _repeats(bins)], bins), _repeats(bins), axis=0)


def prior_trust(count: int, rng: np.random.Generator) -> Floats:
    """Draws of the trust's prior, under which 1 / √(1 + trust) is uniform."""
    return np.minimum(1 / (1 - rng.random(count)) ** 2 - 1, MOST_TRUST)


def in_blocks(function: Callable[[Floats], Floats], trust: Floats, bins: int) -> Floats:
    """Apply a function of the trust to a few draws at a time, to keep memory low."""
    return np.concatenate([function(trust[part]) for part in blocks(len(trust), bins, _BLOCK)])


def _repeats(bins: int) -> int:
    enough = (k for k in (1, 2, 4) if DRAWS // k * bins <= _NUMBERS)
    return next(enough, DRAWS // FEWEST_EFFECTIVE)


def _by_quadrature(part: Pooled, shares: Floats) -> Floats:
    """Quantiles of the trust, from a grid on its logarithm that closes in on the bulk."""
    low, high = -60.0, np.log(MOST_TRUST)
    for count in (80, 40, 160):
        logs = np.linspace(low, high, count)
        log_density = part.log_likelihood(np.exp(logs)).sum(axis=1)
        log_density += logs - 1.5 * np.logaddexp(0, logs)
        bulk = np.flatnonzero(log_density > log_density.max() - 15)
        low, high = logs[max(bulk[0] - 1, 0)], logs[min(bulk[-1] + 1, count - 1)]
    density = np.exp(log_density - log_density.max())
    mass = np.append(0, np.cumsum(density[1:] + density[:-1]))
    return np.exp(np.interp(shares * mass[-1], mass, logs))
