"""Draws of a formula model's parameters, in the form that every part works with."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from howsure.core.types import Floats


@dataclass(frozen=True, eq=False)
class Parameters:
    """Each array has a row for each draw, and no columns where the model lacks that parameter.

    Attributes
    ----------
    sd : array
        Of each grouping's effects in turn.
    correlation : tuple of array
        For each grouping, the Cholesky factor of its effects' correlations.
    noise : array
        The typical residual sd, or dispersion.
    noise_slopes : array
        Of its log, on centred columns.
    nu, gaps : array
        Student's degrees of freedom; the distances between an ordinal outcome's cutpoints.
    coefficient, deviation : array
        The fixed and the grouped effects. The others are the hyperparameters.
    """

    sd: Floats
    correlation: tuple[Floats, ...]
    noise: Floats
    noise_slopes: Floats
    nu: Floats
    gaps: Floats
    coefficient: Floats
    deviation: Floats

    def __len__(self) -> int:
        return len(self.sd)

    def __getitem__(self, draws: slice | np.ndarray) -> Self:
        arrays = [f.name for f in fields(self) if f.name != "correlation"]
        correlation = tuple(factor[draws] for factor in self.correlation)
        return replace(
            self, correlation=correlation, **{n: getattr(self, n)[draws] for n in arrays}
        )

    @property
    def roots(self) -> list[Floats]:
        """For each grouping, the Cholesky factor of its effects' covariance."""
        roots, start = [], 0
        for factor in self.correlation:
            end = start + factor.shape[1]
            roots.append(self.sd[:, start:end, None] * factor)
            start = end
        return roots

    @property
    def cutpoints(self) -> Floats:
        """The cutpoints, which average zero so that the intercept keeps its meaning."""
        ends = np.cumsum(np.hstack([np.zeros((len(self), 1)), self.gaps]), axis=1)
        return ends - ends.mean(axis=1, keepdims=True)


def correlation_factor(partial: Floats, size: int) -> Floats:
    """The Cholesky factors of correlation matrices, from partial correlations row by row.

    This is the C-vine of Lewandowski, Kurowicka and Joe (2009).
    """
    factor = np.zeros((len(partial), size, size))
    left = np.ones((len(partial), size))
    if partial.shape[1]:
        for place, (i, j) in enumerate(zip(*np.tril_indices(size, -1), strict=True)):
            factor[:, i, j] = partial[:, place] * left[:, i]
            left[:, i] *= np.sqrt(1 - partial[:, place] ** 2)
    factor.reshape(len(partial), -1)[:, :: size + 1] = left
    return factor
