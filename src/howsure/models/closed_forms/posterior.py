"""Posteriors of one quantity, as draws or in closed form, and their credible intervals.

A quantity may have several labels. Every array here has them on its last axis, which has length 1
for a quantity without labels.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from howsure.core.types import UNBOUNDED, Bounds, Floats
from howsure.models.closed_forms.curves import MonotoneCurve, family_cdf, family_quantile
from howsure.inference.diagnostics import CHAINS, DRAWS

type Posterior = Draws | Exact | Tabulated


@dataclass(frozen=True, eq=False)
class Draws:
    """A posterior known through draws, shaped (chain, draw) or (chain, draw, label)."""

    values: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.atleast_3d(self.values))

    @classmethod
    def within(cls, values: Floats, bounds: Bounds, rng: np.random.Generator) -> "Draws":
        """Condition one quantity on its range, by redrawing from the draws that lie inside it."""
        outside = (values < bounds[0]) | (values > bounds[1])
        values = values.copy()
        values[outside] = rng.choice(values[~outside], outside.sum())
        return cls(values)

    @cached_property
    def _sorted(self) -> np.ndarray:
        return np.sort(self.values.reshape(-1, self.values.shape[-1]).T, axis=1)

    def quantile(self, p: float | Floats) -> Floats:
        """The value below which a share `p` of the draws lies; `p` may be a column of shares."""
        position = np.rint(np.asarray(p) * (self._sorted.shape[1] - 1)).astype(int)
        return self._sorted[np.arange(len(self._sorted)), position].astype(float)

    def hpd(self, level: float) -> Floats:
        """The shortest interval, as (lower, upper) rows: ArviZ's `hdi`, without its import."""
        ordered, rows = self._sorted.astype(float, copy=False), np.arange(len(self._sorted))
        span = int(level * ordered.shape[1])
        start = np.argmin(ordered[:, span:] - ordered[:, : ordered.shape[1] - span], axis=1)
        return np.array([ordered[rows, start], ordered[rows, start + span]])

    def between(self, above: float, below: float) -> Floats:
        """The probability of lying strictly between two values."""
        return ((self._sorted > above) & (self._sorted < below)).mean(axis=1)


class _ClosedForm(ABC):
    """What follows from a distribution function and its inverse."""

    seed: int

    @abstractmethod
    def quantile(self, p: float | Floats) -> Floats: ...

    @abstractmethod
    def cdf(self, x: float | Floats) -> Floats: ...

    @cached_property
    def values(self) -> Floats:
        """Independent draws, made on first use."""
        shape = CHAINS, DRAWS // CHAINS, len(self.quantile(0.5))
        return self.quantile(np.random.default_rng(self.seed).random(shape))

    def hpd(self, level: float) -> Floats:
        """The shortest interval, as (lower, upper) rows."""
        return shortest(self.quantile, level)

    def between(self, above: float, below: float) -> Floats:
        """The probability of lying between two values."""
        return self.cdf(below) - self.cdf(above)


@dataclass(frozen=True, eq=False)
class Exact(_ClosedForm):
    """A named SciPy distribution, cut off at `bounds`.

    Attributes
    ----------
    family : {"beta", "gamma", "norm", "t"}
    parameters : tuple
        Its positional arguments, as numbers or as one array over the labels each.
    seed : int
        For `values`.
    """

    family: str
    parameters: tuple[Any, ...]
    seed: int
    bounds: Bounds = UNBOUNDED

    @cached_property
    def _ends(self) -> tuple[Any, Any]:
        if self.bounds == UNBOUNDED:
            return 0.0, 1.0
        lower, upper = (family_cdf(self.family, end, self.parameters) for end in self.bounds)
        return lower, upper

    def quantile(self, p: float | Floats) -> Floats:
        """The inverse of `cdf`."""
        if self.bounds == UNBOUNDED:
            return np.atleast_1d(family_quantile(self.family, p, self.parameters))
        lower, upper = self._ends
        value = family_quantile(self.family, lower + p * (upper - lower), self.parameters)
        return np.atleast_1d(value.clip(*self.bounds))

    def cdf(self, x: float | Floats) -> Floats:
        """The probability of lying below x."""
        lower, upper = self._ends
        share = (family_cdf(self.family, x, self.parameters) - lower) / (upper - lower)
        return np.atleast_1d(np.clip(share, 0, 1))


@dataclass(frozen=True, eq=False)
class Tabulated(_ClosedForm):
    """One distribution, found by quadrature: increasing points and the probability below each."""

    points: Floats
    below: Floats
    seed: int

    def within(self, bounds: Bounds) -> "Tabulated":
        """Condition the quantity on its range."""
        points = np.unique(np.clip(self.points, *bounds))
        below = self.cdf(points)
        return Tabulated(points, (below - below[0]) / (below[-1] - below[0]), self.seed)

    @cached_property
    def _curves(self) -> tuple[MonotoneCurve, MonotoneCurve]:
        # On the probit scale the curve is nearly straight, so interpolation is close to exact.
        scores = special.ndtri(np.clip(np.maximum.accumulate(self.below), 1e-13, 1 - 1e-13))
        scores, first = np.unique(scores.round(9), return_index=True)
        first[0] = first[1] - 1
        points = self.points[first]
        return MonotoneCurve(scores, points), MonotoneCurve(points, scores)

    def quantile(self, p: float | Floats) -> Floats:
        """The inverse of `cdf`."""
        curve = self._curves[0]
        return np.atleast_1d(curve(np.clip(special.ndtri(p), curve.x[0], curve.x[-1])))

    def cdf(self, x: float | Floats) -> Floats:
        """The probability of lying below x."""
        curve = self._curves[1]
        inside = special.ndtr(curve(np.clip(x, curve.x[0], curve.x[-1])))
        return np.atleast_1d(np.where(x <= curve.x[0], 0, np.where(x >= curve.x[-1], 1, inside)))


def reflected(draws: Floats, bounds: Bounds) -> Floats:
    """Fold draws that passed a bound back inside it. Unlike redrawing, this keeps rows whole."""
    lower, upper = bounds
    if np.isfinite(upper - lower):
        stray, reach = (draws < lower) | (draws > upper), upper - lower
        draws = draws.copy()
        draws[stray] = upper - np.abs((draws[stray] - lower) % (2 * reach) - reach)
        return draws
    return np.where(
        draws < lower, 2 * lower - draws, np.where(draws > upper, 2 * upper - draws, draws)
    )


def seed_from(rng: np.random.Generator) -> int:
    """A seed for draws that may be asked for later."""
    return int(rng.integers(2**53))


def equal_tails(posterior: Posterior, level: float) -> Floats:
    """The interval that leaves out equal tails, as (lower, upper) rows."""
    return posterior.quantile(np.array([[1 - level], [1 + level]]) / 2)


def shortest(quantile: Callable[[Floats], Floats], level: float) -> Floats:
    """Close in on the lower tail that makes the interval shortest. It may be 0 or 1 - level."""
    steps = np.arange(9)[:, None] / 8
    low, high = np.zeros(1), np.full(1, 1 - level)
    for _ in range(11):
        tails = low + steps * (high - low)
        ends = quantile(np.array([tails, np.minimum(tails + level, 1)]))
        widths = ends[1] - ends[0]
        best, labels = widths.argmin(axis=0), np.arange(widths.shape[1])
        step, tail = (high - low) / 8, low + best / 8 * (high - low)
        # Far enough from both ends, the width is as good as a parabola.
        if (np.minimum(tail, 1 - level - tail) > 150 * step).all() and (best % 8).all():
            left, middle, right = (widths[best + i, labels] for i in (-1, 0, 1))
            tail += step / 2 * (left - right) / np.maximum(left - 2 * middle + right, 1e-300)
            return quantile(np.array([tail, tail + level]))
        low, high = np.maximum(tail - step, low), np.minimum(tail + step, high)
    return ends[:, best, labels]
