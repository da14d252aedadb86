"""Predictive distributions, as mixtures of normals or as draws, and how they fare on outcomes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from howsure.core.blocks import blocks
from howsure.core.numerics import log_mean
from howsure.core.types import Floats

type Forecast = Mixture | SampledForecasts

# A mixture's CRPS is exact up to twice this many members, and interpolated beyond.
_MOST_LAGS = 24
# Items are scored in blocks of about this many numbers, which stay in the cache.
_BLOCK = 2**16
_LOG_ROOT_TAU = np.log(2 * np.pi) / 2


@dataclass(frozen=True)
class Judged:
    """Each item's scores, and how many outcomes lie below the predicted p quantile, for any p.

    `pit` is the level of the quantile at each outcome, or with draws the middle of its range.
    """

    pit: Floats
    crps: Floats
    nll: Floats
    below: Callable[[Floats], Floats]

    def inside(self, levels: Floats) -> Floats:
        """How many outcomes lie in the central intervals of these levels."""
        counts = self.below((1 + levels) / 2) - self.below((1 - levels) / 2)
        return np.clip(counts, 0, len(self.pit))


@dataclass(frozen=True, eq=False)
class Mixture:
    """An equal mixture of normals for each item, shaped (item, member). One member is a normal."""

    means: Floats
    sds: Floats

    @cached_property
    def mean(self) -> Floats:
        return self.means.mean(axis=1)

    @cached_property
    def sd(self) -> Floats:
        return np.sqrt(self.means.var(axis=1) + (self.sds**2).mean(axis=1))

    def variances(self) -> tuple[Floats, Floats]:
        """What to bin the items by, and the squared error that each should have."""
        return self.sd, self.sd**2

    def judge(self, y: Floats) -> Judged:
        """Score the outcomes."""
        pit, crps, nll = _by_blocks(_mixture_scores, self.means - y[:, None], self.sds)
        rising = np.sort(pit)
        return Judged(pit, crps, nll, lambda p: np.searchsorted(rising, p, "right").astype(float))


@dataclass(frozen=True, eq=False)
class SampledForecasts:
    """Draws for each item, shaped (item, draw), with their mean and sd if those are known."""

    draws: Floats
    known: tuple[Floats, Floats] | None = None

    @cached_property
    def mean(self) -> Floats:
        return self.draws.mean(axis=1) if self.known is None else self.known[0]

    @cached_property
    def sd(self) -> Floats:
        return np.sqrt(_variance(self.draws)) if self.known is None else self.known[1]

    def variances(self) -> tuple[Floats, Floats]:
        """What to bin the items by, and the squared error that each should have.

        Sds from draws are noisy, and a bin of the largest would hold the luckiest. So half of the
        draws pick the bin and the other half give the variance, with that of the draws' mean.
        """
        if self.known is not None:
            return self.sd, self.sd**2
        first, second = _variance(self.draws[:, ::2]), _variance(self.draws[:, 1::2])
        return first, second * (1 + 1 / self.draws.shape[1])

    def judge(self, y: Floats) -> Judged:
        """Score the outcomes. Each is spread evenly over the ranks that it could have."""
        lowest, highest, crps, nll = _by_blocks(_sample_scores, self.draws, y, self.sd)
        ranks, share = self.draws.shape[1] + 1, 1 / (highest - lowest + 1)
        starts, stops = (
            np.bincount(end.astype(np.intp), share, ranks + 1) for end in (lowest, highest + 1)
        )
        counts = np.append(0, np.maximum(np.cumsum(starts - stops)[:-1], 0).cumsum())
        knots, counts = np.linspace(0, 1, ranks + 1), counts * (len(y) / counts[-1])
        pit = (lowest + highest + 1) / (2 * ranks)
        return Judged(pit, crps, nll, lambda p: np.interp(p, knots, counts))


def _by_blocks(function: Callable[..., tuple[Floats, ...]], *arrays: Floats) -> Floats:
    """Apply a function to a few items at a time, and join what it returns."""
    parts = blocks(len(arrays[0]), arrays[0].shape[1], _BLOCK)
    return np.hstack([function(*(array[part] for array in arrays)) for part in parts])


def _variance(draws: Floats) -> Floats:
    return _by_blocks(lambda block: (block.var(axis=1, ddof=1),), draws)[0]


def _expected_size(mean: Floats, sd: Floats) -> Floats:
    """E|X| for a normal X."""
    z = mean / sd
    return mean * special.erf(z / np.sqrt(2)) + sd * np.sqrt(2 / np.pi) * np.exp(-z * z / 2)


def _mixture_scores(errors: Floats, sds: Floats) -> tuple[Floats, ...]:
    """Each outcome's quantile, CRPS = E|X − y| − E|X − X'| / 2, and negative log density."""
    z, count = errors / sds, errors.shape[1]
    pit, nll = special.ndtr(-z).mean(axis=1), log_mean(-z * z / 2 - np.log(sds))
    crps = _expected_size(errors, sds).mean(axis=1) - sds.mean(axis=1) / np.sqrt(np.pi) / count
    if count > 1:
        # Pairs of members, by how far apart they stand in a ring that is ordered by their means.
        order = np.argsort(errors, axis=1)
        errors, sds = (np.take_along_axis(a, order, axis=1) for a in (errors, sds))
        apart = np.minimum(np.arange(1, count), np.arange(count - 1, 0, -1))
        lags = np.unique(np.linspace(1, count // 2, _MOST_LAGS).round().astype(int))
        for lag, own in zip(lags, np.eye(len(lags)), strict=True):
            others, their_sds = np.roll(errors, lag, axis=1), np.roll(sds, lag, axis=1)
            distance = _expected_size(errors - others, np.hypot(sds, their_sds)).mean(axis=1)
            crps -= np.interp(apart, lags, own).sum() / count * distance / 2
    return pit, crps, _LOG_ROOT_TAU - nll


def _sample_scores(draws: Floats, y: Floats, sd: Floats) -> tuple[np.ndarray, ...]:
    """Each outcome's lowest and highest rank, CRPS, and negative log of a kernel density."""
    errors, count = np.ascontiguousarray(draws - y[:, None]), draws.shape[1]
    errors.sort(axis=1)
    crps = np.abs(errors).mean(axis=1) - errors @ (2 * np.arange(count) + 1.0 - count) / count**2
    # Silverman's bandwidth.
    quartiles = (errors[:, 3 * count // 4] - errors[:, count // 4]) / 1.34
    width = 0.9 * count**-0.2 * np.where(quartiles > 1e-6 * sd, np.minimum(sd, quartiles), sd)
    nll = _LOG_ROOT_TAU + np.log(width) - log_mean(-((errors / width[:, None]) ** 2) / 2)
    return (errors < 0).sum(axis=1), (errors <= 0).sum(axis=1), crps, nll
