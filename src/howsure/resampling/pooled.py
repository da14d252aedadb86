"""Many resamples of many units, put together from pools of partial ones.

Poisson and gamma weights are independent from unit to unit. So the units are split into
parts, each part is reduced under a pool of weights, and a resample picks one row of each part's
pool. The work is then rows × units + resamples × parts, and not resamples × units.

A unit's weights run once through evenly spaced quantiles, so a pool has no error in its mean, and
the pools' other errors average out over the parts. The Monte Carlo error is that of as many
independent resamples.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from howsure.core.types import Floats, Integers

PARTS, ROWS = 32, 2048
# One set of pools serves at most this many resamples.
MOST_RESAMPLES = 10_000
# From this many units, the random size of a Poisson resample changes a width by under 0.5%.
FEWEST_UNITS = 100
_SHUFFLES = 8
# The weights of this many units fit the processor's cache.
_CHUNK = 32


@dataclass(frozen=True, eq=False)
class Pool:
    """`ROWS` weights for each unit: one of a few shuffles of the quantiles, from a random start."""

    windows: Floats
    rng: np.random.Generator

    @classmethod
    def of(cls, quantiles: Floats, rng: np.random.Generator) -> Self:
        """Of weights with these `ROWS` quantiles."""
        shuffles = rng.permuted(np.tile(quantiles, (_SHUFFLES, 1)), axis=1)
        return cls(sliding_window_view(np.tile(shuffles, 2).ravel(), ROWS), rng)

    def chunks(self, units: int) -> Iterator[tuple[slice, Floats]]:
        """The weights of so many new units, a few at a time, as (unit, row)."""
        starts = self._starts(units)
        for first in range(0, units, _CHUNK):
            some = slice(first, first + _CHUNK)
            yield some, self.windows[starts[some]]

    def each(self, units: int) -> Iterator[Floats]:
        """The weights of so many new units, one at a time and without a copy."""
        return map(self.windows.__getitem__, self._starts(units).tolist())

    def picks(self, count: int) -> Integers:
        """A row for each of so many resamples."""
        words = self.rng.bit_generator.random_raw(-(-count // 4))
        return (words.view(np.uint16)[:count] & (ROWS - 1)).astype(np.intp)

    def _starts(self, units: int) -> Integers:
        shuffle, start = np.divmod(self.rng.integers(_SHUFFLES * ROWS, size=units), ROWS)
        return 2 * ROWS * shuffle + start


@lru_cache(64)
def gamma_quantiles(shape: float) -> Floats:
    """The means of `ROWS` equally likely slices of Gamma(shape)."""
    shares = np.linspace(0, 1, ROWS + 1)
    edges = special.gammaincinv(shape, shares)
    return np.diff(special.gammainc(shape + 1, edges)) * shape * ROWS


@cache
def poisson_quantiles() -> Floats:
    """`ROWS` evenly spaced quantiles of Poisson(1)."""
    below = special.pdtr(np.arange(12), 1)
    return below.searchsorted((np.arange(ROWS) + 0.5) / ROWS).astype(float)
