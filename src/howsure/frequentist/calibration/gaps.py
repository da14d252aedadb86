"""Confidence intervals for the mean and the largest of several bins' absolute gaps.

Noise makes every gap look bigger, so the plain value is biased upward. A lower end here is the
least value that a likelihood-ratio test does not reject. Its degrees of freedom count only the
bins that the nearest such truth pins down (Cox and Shi 2023). So the interval reaches zero unless
calibration is rejected, and is close to the usual one once the gaps' signs are clear.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import special

from howsure.core.interval import Interval
from howsure.core.types import Floats

METHOD = "likelihood-ratio"
# Lagrange multipliers, from one that leaves the gaps as they are to one that closes them all.
_MULTIPLIERS = np.append(0, np.geomspace(1e-3, 1e5, 300))[:, None]


class Bins(Protocol):
    """Bins with a gap each, which is zero for a calibrated model."""

    @property
    def weights(self) -> Floats:
        """What each bin counts for in the mean. They sum to 1."""

    @property
    def gaps(self) -> Floats:
        """The observed gaps, with their signs."""

    @property
    def precision(self) -> float:
        """Roughly one over the standard error of the weighted sum of the gaps."""

    def tilted(self, multiplier: Floats) -> Floats:
        """The gaps that maximise multiplier × weight × gap − deviance / 2."""

    def deviance(self, gaps: Floats) -> Floats:
        """Twice the log-likelihood that each bin loses if these are the true gaps."""

    def null_moments(self) -> tuple[Floats, Floats]:
        """The mean and variance of each bin's deviance, for a calibrated model."""


@dataclass(frozen=True, eq=False)
class GapTest:
    """Tests of the bins' gaps. Dependence between bins raises variances by up to `dispersion`."""

    bins: Bins
    level: float
    dispersion: float = 1

    def mean_gap(self) -> Interval:
        """The interval for Σ weight × |gap|, with the p-value for a true value of zero."""
        bins, signs = self.bins, np.sign(self.bins.gaps)
        sizes = np.maximum(signs * bins.tilted(-signs * _MULTIPLIERS * bins.precision), 0)
        sizes = np.vstack([sizes, np.zeros_like(signs)])
        lower, p_value = self._least(sizes @ bins.weights, signs * sizes, sizes == 0, True)
        estimate = float(np.abs(bins.gaps) @ bins.weights)
        return self._interval(estimate, lower, self._greatest_mean(), p_value)

    def largest_gap(self, reach: float) -> Interval:
        """The interval for max |gap|. `reach` is the largest gap in any bin's own interval."""
        gaps = self.bins.gaps
        estimate = float(np.abs(gaps).max())
        # The test changes only where the limit passes a gap, and is smooth between.
        near = np.quantile(np.abs(gaps), np.linspace(0, 1, 100), method="inverted_cdf") * (1 - 1e-9)
        limits = np.unique(np.append(np.linspace(0, estimate, 200), near))[::-1, None]
        pinned = (np.abs(gaps) > limits) | (limits == 0)
        lower, p_value = self._least(limits[:, 0], np.clip(gaps, -limits, limits), pinned, False)
        return self._interval(estimate, lower, reach, p_value)

    def _least(
        self, values: Floats, truths: Floats, pinned: np.ndarray, sloped: bool
    ) -> tuple[float, float]:
        """Along candidate truths whose values fall to zero: the least accepted, and the last's p.

        `sloped` adds the degree of freedom of the bins that are not pinned but move together.
        """
        deviance, scale = self.bins.deviance(truths).sum(axis=1), self.dispersion
        means, variances = self.bins.null_moments()
        free = sloped & ~pinned.all(axis=1)
        mean = np.maximum(pinned @ means + scale * free, scale)
        variance = scale * np.maximum(pinned @ variances + 2 * scale * free, 2 * scale)
        # A gamma with the deviance's own moments holds in bins too small for a chi-square.
        shape, unit = mean**2 / variance, variance / mean
        p_value = float(special.gammaincc(shape[-1], deviance[-1] / unit[-1]))
        critical = unit * special.gammaincinv(shape, self.level)
        accepted = np.flatnonzero(deviance <= critical)
        if (last := accepted.max(initial=0)) == len(values) - 1:
            return 0.0, p_value
        step = slice(last, last + 2)
        # Zero itself was rejected, even if only because its test has other degrees of freedom.
        least = np.interp(critical[last], deviance[step], values[step]) or values[last] / 2
        return float(least), p_value

    def _greatest_mean(self) -> float:
        """The largest mean within the deviance of one normal test, whichever way each gap goes."""
        bins, multipliers = self.bins, _MULTIPLIERS * self.bins.precision
        budget = self.dispersion * special.ndtri((1 + self.level) / 2) ** 2
        sides = np.stack([bins.tilted(multipliers), bins.tilted(-multipliers)])
        sizes, costs = np.abs(sides), bins.deviance(sides)
        gains = multipliers * bins.weights * sizes - costs / 2
        up = gains[0] >= gains[1]
        cost = np.maximum.accumulate(np.where(up, *costs).sum(axis=1))
        return float(np.interp(budget, cost, np.where(up, *sizes) @ bins.weights))

    def _interval(self, estimate: float, lower: float, upper: float, p_value: float) -> Interval:
        ends = min(lower, estimate), max(upper, estimate)
        return Interval(estimate, *ends, self.level, "confidence", METHOD, p_value)


def with_random_weights(interval: Interval, weights: Floats, gaps: Floats, n: int) -> Interval:
    """Widen a mean gap's interval, as other items would fill the bins in other shares."""
    sizes, estimate = np.abs(gaps), interval.estimate
    margin = special.ndtri((1 + interval.level) / 2) * np.sqrt(
        weights @ (sizes - estimate) ** 2 / n
    )
    # Near zero every gap is small, whatever its weight.
    below = np.hypot(estimate - interval.lower, margin * interval.lower / max(estimate, 1e-300))
    lower = max(estimate - below, interval.lower / 2)
    return replace(
        interval, lower=lower, upper=estimate + np.hypot(interval.upper - estimate, margin)
    )
