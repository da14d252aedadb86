"""A percentile: under any weights, and in closed form for one sample of independent values.

The posterior gives n values the n + 1 gaps around them, with Dirichlet weights. That is how the
true distribution function falls at the sorted values, whatever its shape. The percentile is
interpolated within its gap, and the two outer gaps are exponential tails.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from howsure.core.errors import InputError
from howsure.core.types import Bounds, Floats, Integers
from howsure.resampling.jackknife import Jackknife
from howsure.resampling.scheme import Scheme
from howsure.resampling.statistic import Statistic, Summed


def tail_scales(ordered: Floats) -> Bounds:
    """The mean distance by which the lowest and the highest few values pass the next one."""
    few = min(int(np.sqrt(len(ordered))) + 1, len(ordered) - 1)
    return ordered[few] - ordered[:few].mean(), ordered[-few:].mean() - ordered[-few - 1]


@dataclass(frozen=True, eq=False)
class OrderedSample:
    """One system's sorted values, the `share` below the percentile, and their rounding step."""

    ordered: Floats
    share: float
    resolution: float

    def at(self, first: Integers, second: Integers, size: Floats | int) -> Floats:
        """NumPy's percentile of `size` values, from the positions of the two on either side."""
        lower, upper = (self.ordered.take(i, mode="clip") for i in (first, second))
        return lower + (upper - lower) * ((size - 1) * self.share % 1)

    def within_gap(self, gap: Integers, start: Floats, end: Floats, noise: Floats) -> Floats:
        """A posterior draw, in the gap above `gap` values that spans these shares of the whole.

        Uniform `noise` undoes the rounding, so that ties do not make the answer look exact.
        """
        lower, upper = (self.ordered.take(i, mode="clip") for i in (gap - 1, gap))
        values = lower + (upper - lower) * (self.share - start) / (end - start)
        low, high = self.tails
        values -= np.where(gap == 0, low * np.log(end / self.share), 0)
        top = gap == len(self.ordered)
        values += np.where(top, high * np.log((1 - start) / (1 - self.share)), 0)
        return values + (noise - 0.5) * self.resolution

    @cached_property
    def tails(self) -> Bounds:
        """The scales of the exponential tails below and above the values."""
        return tail_scales(self.ordered)

    # What a `Resampler` would give for independent values, without any weights.

    def bootstrap(self, count: int, rng: np.random.Generator) -> Floats:
        """A resample's order statistics are the values at those of uniform numbers."""
        size = len(self.ordered)
        rank = int((size - 1) * self.share) + 1
        first = rng.beta(rank, size + 1 - rank, count)
        second = first + (1 - first) * rng.beta(1, size - rank, count)
        return self.at((first * size).astype(int), (second * size).astype(int), size)[:, None]

    def with_pseudo_items(self, scale: float | Floats) -> Floats:
        """All that the sample hides here is its rounding."""
        rounding = np.linspace(-0.5, 0.5, 101) * self.resolution
        return np.quantile(self.ordered, self.share) + rounding[:, None]

    def posterior(
        self,
        count: int,
        strength: float,
        scale: float | Floats,
        rng: np.random.Generator,
        concentration: float | Floats = 1,
    ) -> Floats:
        """A binomial number of values lies below the percentile, uniformly on either side."""
        gap = rng.binomial(size := len(self.ordered), self.share, count)
        with np.errstate(divide="ignore"):
            start = self.share * rng.random(count) ** (1 / gap)
            end = 1 - (1 - self.share) * rng.random(count) ** (1 / (size - gap))
        return self.within_gap(gap, start, end, rng.random(count))[:, None]

    def jackknife(self) -> Jackknife:
        """A value that is left out lies below, between or above the two that matter."""
        size = len(self.ordered)
        i = int((size - 2) * self.share)
        values = self.at(np.array([i + 1, i, i]), np.array([i + 2, i + 2, i + 1]), size - 1)
        copies = np.array([i + 1, 1, size - i - 2])
        return Jackknife.of(values[:, None], copies, np.zeros(3, np.intp))


@dataclass(frozen=True, kw_only=True, eq=False)
class Quantile(Statistic):
    """The same percentile of each system's `values`, which are shaped (system, item)."""

    values: Floats
    samples: tuple[OrderedSample, ...]
    orders: tuple[Integers, ...] = ()

    @property
    def merges(self) -> bool:
        return False

    @property
    def prior_mass(self) -> float:
        """There is one gap more than there are values."""
        return 1

    def on(self, scheme: Scheme) -> Self:
        orders = np.argsort(self.values[:, scheme.items], axis=1, kind="stable")
        return replace(self, scheme=scheme, orders=tuple(scheme.unit[orders]))

    def estimates(self) -> Floats:
        return np.array([np.quantile(sample.ordered, sample.share) for sample in self.samples])

    def draw_prior(
        self, rows: int, strength: float, scale: Floats, order: Integers, rng: np.random.Generator
    ) -> Floats:
        """The weight of the one extra gap, whether it is the top one, and rounding noise."""
        shared = rng.standard_exponential((rows, 1)) * scale, rng.integers(2, size=(rows, 1))
        return np.stack(np.broadcast_arrays(*shared, rng.random((rows, self.systems))), axis=-1)

    def reduce(self, weights: Floats, prior: Floats | None) -> Floats:
        values = np.empty((len(weights), self.systems))
        for system, (sample, order) in enumerate(zip(self.samples, self.orders, strict=True)):
            totals = self.scheme.loops.running(weights, order)
            if prior is None:
                rank = np.floor((totals[:, -1] - 1) * sample.share)
                first, second = (_fewer(totals, rank + i + 0.5) - 1 for i in (0, 1))
                values[:, system] = sample.at(first, second, totals[:, -1])
                continue
            extra, on_top, noise = prior[:, system].T
            whole, under = totals[:, -1] + extra, extra * (1 - on_top)
            # Each item's weight is the gap under it if the extra one is on top, else that over it.
            passed = _fewer(totals, sample.share * whole - under)
            rows = np.arange(len(totals))
            start = np.where(passed > 0, totals[rows, passed - 1] + under, 0)
            end = totals[rows, np.minimum(passed, len(order))] + under
            end = np.where(passed > len(order), whole, end)
            gap = passed - on_top.astype(int)
            values[:, system] = sample.within_gap(gap, start / whole, end / whole, noise)
        return values

    def proxy(self) -> Statistic:
        """The share of values below the estimate."""
        below = (1 + np.sign(self.estimates() - self.values.T)) / 2
        return Summed(
            system_keys=self.system_keys,
            terms=np.stack([np.ones_like(below), below], axis=-1).reshape(len(below), -1),
            formula=lambda sums: sums[..., 1] / sums[..., 0],
        )


def reach_notes(
    name: str, share: float, count: int, design_effect: float, level: float
) -> list[str]:
    """Refuse a percentile that may well lie outside the data, and note one that might."""
    effective_n, outer = count / design_effect, max(share, 1 - share)
    outside, most = share**effective_n + (1 - share) ** effective_n, min(2 * (1 - level), 0.25)
    side = "outside the range" if share == 0.5 else f"{'above' if share > 0.5 else 'below'} all"
    values = f"{count:,} values"
    if design_effect > 1:
        values += f", which are worth {effective_n:,.0f} independent ones"
    if outside > most:
        needed = np.ceil(np.log(most / (1 + (share == 0.5))) / np.log(outer))
        raise InputError(
            f"The true {name} has a {outside:.0%} chance of lying {side} of these {values}, so "
            f"they cannot bound it. It needs at least {needed:,.0f} independent values."
        )
    if outer**effective_n <= (1 - level) / 2:
        return []
    return [
        f"With so few values, the interval for {name} reaches past the data, and assumes "
        "an exponential tail there."
    ]


def _fewer(totals: Floats, limits: Floats) -> Integers:
    """How many of each row's rising totals are under its limit."""
    if totals.shape[1] < 2000:
        return np.count_nonzero(totals < limits[:, None], axis=1)
    return np.array([row.searchsorted(limit) for row, limit in zip(totals, limits, strict=True)])
