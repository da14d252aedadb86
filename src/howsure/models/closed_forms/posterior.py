"""Posteriors of one quantity, as draws or in closed form.

A quantity may have several labels. Every array here has them on its last axis, which has length 1
for a quantity without labels.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import special

from howsure.core.types import UNBOUNDED, Bounds, Floats
from howsure.models.closed_forms.curves import MonotoneCurve, family_cdf, family_quantile

CHAINS = 4
DRAWS = 8000  # in all chains together, where draws are cheap

type Posterior = Draws | Exact | Tabulated


@dataclass(frozen=True, eq=False)
class Draws:
    """A posterior known through draws, shaped (chain, draw) or (chain, draw, label)."""

    # Whether its quantiles are free of Monte Carlo error.
    is_exact: ClassVar[bool] = False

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

    @property
    def flat(self) -> Floats:
        """The draws, as (draw, label)."""
        return self.values.reshape(-1, self.values.shape[-1])

    @cached_property
    def ordered(self) -> np.ndarray:
        """Each label's draws in rising order, as (label, draw)."""
        return np.sort(self.flat.T, axis=1)

    def quantile(self, p: float | Floats) -> Floats:
        """The value below which a share `p` of the draws lies; `p` may be a column of shares."""
        position = np.rint(np.asarray(p) * (self.ordered.shape[1] - 1)).astype(int)
        return self.ordered[np.arange(len(self.ordered)), position].astype(float)

    def between(self, above: float, below: float) -> Floats:
        """The probability of lying strictly between two values."""
        return ((self.ordered > above) & (self.ordered < below)).mean(axis=1)


class _ClosedForm(ABC):
    """What follows from a distribution function and its inverse."""

    is_exact: ClassVar[bool] = True

    seed: int
    count: int = DRAWS

    @abstractmethod
    def quantile(self, p: float | Floats) -> Floats: ...

    @abstractmethod
    def cdf(self, x: float | Floats) -> Floats: ...

    @cached_property
    def values(self) -> Floats:
        """Independent draws, made on first use."""
        shape = CHAINS, self.count // CHAINS, len(self.quantile(0.5))
        return self.quantile(np.random.default_rng(self.seed).random(shape))

    @property
    def flat(self) -> Floats:
        """The draws, as (draw, label)."""
        return self.values.reshape(self.count, -1)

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
    seed, count : int
        For `values`.
    """

    family: str
    parameters: tuple[Any, ...]
    seed: int
    bounds: Bounds = UNBOUNDED
    count: int = DRAWS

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


def in_step_with(draws: Floats, others: Floats) -> np.ndarray:
    """The order that gives other draws of one quantity the same ranks as these."""
    return np.argsort(others.ravel())[np.argsort(np.argsort(draws.ravel()))]


def equal_tails(posterior: Posterior, level: float) -> Floats:
    """The interval that leaves out equal tails, as (lower, upper) rows."""
    return posterior.quantile(np.array([[1 - level], [1 + level]]) / 2)


def draws_within(wanted: int, fewest: int, most: int) -> int:
    """A number of draws that is near the one wanted, and divides among the chains."""
    return int(np.clip(wanted, fewest, most)) // CHAINS * CHAINS
