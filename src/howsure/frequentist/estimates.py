"""Estimates with their covariance, and Satterthwaite's degrees of freedom for any contrast."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howsure.core.interval import Interval
from howsure.core.numerics import difference_variances
from howsure.core.types import Floats
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.pairs import Pairs

# Derivatives are taken over this share of a standard error.
_STEP = 1e-3


@dataclass(frozen=True, eq=False)
class Estimates:
    """Values that are NaN where they cannot be estimated, and their covariance.

    Attributes
    ----------
    wobbles : array
        As (direction, value, value): how the covariance changes when the variance parameters move
        by one standard error along each of their independent directions.
    is_restricted : bool
        Whether the variances allow for the means having been estimated, as REML's do.
    """

    values: Floats
    covariance: Floats
    wobbles: Floats
    is_restricted: bool = True

    def __len__(self) -> int:
        return len(self.values)

    @property
    def se(self) -> Floats:
        """The standard errors."""
        return np.sqrt(np.maximum(self.covariance.diagonal(), 0))

    @property
    def df(self) -> Floats:
        """Satterthwaite's degrees of freedom, as in lmerTest (Kuznetsova et al. 2017)."""
        return _satterthwaite(self.covariance.diagonal(), self.wobbles.diagonal(0, 1, 2))

    def linear(self, weights: Floats) -> Self:
        """The combinations of the values that the rows of `weights` give."""
        unknown = (weights != 0) @ np.isnan(self.values)
        values = np.where(unknown, np.nan, weights @ np.nan_to_num(self.values))
        return replace(
            self,
            values=values,
            covariance=weights @ self.covariance @ weights.T,
            wobbles=weights @ self.wobbles @ weights.T,
        )

    def through(self, function: Callable[[Floats], Floats]) -> Self:
        """A smooth function's values, by the delta method. It maps rows of values to rows."""
        steps = np.diag(_STEP * np.where(self.se > 0, self.se, 1))
        values = function(self.values + np.vstack([np.zeros(len(self)), steps, -steps]))
        up, down = np.split(values[1:], 2)
        return replace(self.linear((up - down).T / (2 * steps.diagonal())), values=values[0])

    def without(self, unknown: np.ndarray) -> Self:
        """The same, with no value where this mask holds."""
        return replace(self, values=np.where(unknown, np.nan, self.values))

    def intervals(self, level: float, method: str, *, test: bool = False) -> list[Interval | None]:
        """Each value's t interval."""
        variance, df = self._restricted(self.se**2, self.df)
        rows = zip(self.values.tolist(), np.sqrt(variance).tolist(), df.tolist(), strict=True)
        return [
            Estimate(value, se, df).interval(level, method, test=test)
            if se > 0 and not np.isnan(value)
            else None
            for value, se, df in rows
        ]

    def pairs(self, method: str) -> Pairs:
        """Their differences."""

        variance = np.maximum(difference_variances(self.covariance), 1e-300)
        df = _satterthwaite(variance, difference_variances(self.wobbles))
        variance, df = self._restricted(variance, df)
        unknown = np.isnan(self.values[:, None] + self.values)
        return Pairs(self.values, np.where(unknown, np.nan, variance), df, method)

    def _restricted(self, variance: Floats, df: Floats) -> tuple[Floats, Floats]:
        """Bessel's correction, for a variance by maximum likelihood."""
        if self.is_restricted:
            return variance, df
        left = np.maximum(df - 1, 1)
        return variance * (left + 1) / left, left


def _satterthwaite(variance: Floats, wobbles: Floats) -> Floats:
    relative = ((wobbles / np.maximum(variance, 1e-300)) ** 2).sum(axis=0)
    return np.maximum(2 / np.maximum(relative, 1e-12), 1)
