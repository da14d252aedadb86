"""The bootstrap's confidence intervals and p-values."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy import special

from howsure.core.interval import Interval
from howsure.core.scale import difference_bounds
from howsure.core.types import Bounds, Floats, Integers
from howsure.frequentist.clustered import jackknife_df
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.metrics import delong_covariance
from howsure.frequentist.pairs import AdjustedPairs
from howsure.resampling.design import Design
from howsure.resampling.jackknife import ROUNDING, Jackknife
from howsure.resampling.ranked import AreaUnderCurve
from howsure.resampling.resampled import Resampled

WIDENED = "widened-bca"
PLAIN = ("bca", "percentile", "basic")
# Past this normal score, which leaves 6 of 1,000 resamples, their quantiles are extrapolated.
_LAST_SCORE = 2.5
# A p-value is interpolated between the intervals at these normal scores.
_SCORES = np.append(np.linspace(0, 6, 121), np.geomspace(6.2, 15, 10))


def degrees_of_freedom(design: Design) -> float:
    """Those of a variance: few where a few clusters dominate (Bell and McCaffrey 2002)."""
    within_strata = design.units - design.layers
    if (shares := design.cluster_shares) is None:
        return within_strata
    return max(jackknife_df(shares) * within_strata / (design.units - 1), 1)


def stratum_size(design: Design) -> float:
    """The effective number of independent units in a stratum."""
    return degrees_of_freedom(design) + 1 if design.layers == 1 else design.units / design.layers


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """One number's resampled values.

    Attributes
    ----------
    estimate : float
    values : array
        Those that are defined, in rising order.
    acceleration : float
        BCa's allowance for a spread that changes with the true value (Efron 1987).
    tolerance : float
        Values this close count as equal.
    narrowness : float
        The number's standard error, over the resamples' sd.
    df : float
        The degrees of freedom of that error.
    unseen : (float, float)
        The root mean square of the fall, and of the rise, that pseudo-items bring.
    """

    estimate: float
    values: Floats
    acceleration: float
    tolerance: float
    narrowness: float
    df: float
    unseen: Bounds

    def interval(self, method: str, level: float, *, test: bool = False) -> Interval:
        """With `test`, it has the p-value for a true value of zero."""
        p_value = self.p_value(method) if test else None
        return Interval(
            self.estimate, *self.ends(method, level), level, "confidence", method, p_value
        )

    def ends(self, method: str, level: float) -> Bounds:
        """The interval by one of the `PLAIN` methods, or the `WIDENED` one."""
        z = special.ndtri((1 + level) / 2)
        if method == WIDENED:
            return self._widened(z, -1), self._widened(z, 1)
        scores = np.array([-z, z])
        tails = special.ndtr(self._corrected(scores, 1e-9) if method == "bca" else scores)
        lower, upper = self._quantiles(tails)
        if method == "basic":
            return 2 * self.estimate - upper, 2 * self.estimate - lower
        return lower, upper

    def p_value(self, method: str) -> float:
        """The least 1 - level at which the method's interval leaves out zero."""
        if not self.estimate:
            return 1.0
        if method == WIDENED:
            side = -1 if self.estimate > 0 else 1
            score = float(np.interp(0, side * self._widened(_SCORES, side), _SCORES))
        else:
            score = self._score(2 * self.estimate if method == "basic" else 0.0)
        if method == "bca":
            score -= self._bias
            score = score / max(1 + self.acceleration * score, 1e-9) - self._bias
        return float(2 * special.ndtr(-abs(score)))

    def _widened[T: (float, Floats)](self, z: T, side: int) -> T:
        """The end on this side, at the level whose normal score is z.

        BCa is taken at Student's score in place of z (Hesterberg 2015). Resamples cannot show what
        the sample lacks, so the effect of z² / 2 sets of pseudo-items (Agresti and Coull 1998) is
        added in quadrature.
        """
        student = np.abs(special.stdtrit(self.df, special.ndtr(-z)))
        scores = self._corrected(side * self.narrowness * np.minimum(student, 1e9), 0.5)
        inner = np.clip(scores, -_LAST_SCORE, _LAST_SCORE)
        median = self._quantiles(0.5)
        beyond = np.maximum(np.abs(scores) / _LAST_SCORE, 1)
        end = median + (self._quantiles(special.ndtr(inner)) - median) * beyond
        seen = np.maximum(side * (end - self.estimate), 0)
        return self.estimate + side * np.hypot(seen, z**2 / 2 * self.unseen[side > 0])

    def _corrected[T: (float, Floats)](self, scores: T, least_divisor: float) -> T:
        """BCa's normal scores. Far out the divisor would reach zero."""
        shifted = self._bias + scores
        return self._bias + shifted / np.maximum(1 - self.acceleration * shifted, least_divisor)

    def _quantiles[T: (float, Floats)](self, shares: T) -> T:
        return np.interp(shares, _even_shares(len(self.values)), self.values)

    @cached_property
    def _bias(self) -> float:
        return self._score(self.estimate)

    def _score(self, point: float) -> float:
        """The share of values below a point, with ties counted half, as a normal score.

        Past the last value it goes on as a normal tail. Otherwise the number of resamples would
        limit how small a p-value can be.
        """
        below = self.values.searchsorted(point - self.tolerance)
        through = self.values.searchsorted(point + self.tolerance, "right")
        score = float(special.ndtri((below + through + 2) / (2 * len(self.values) + 4)))
        beyond = point - np.clip(point, self.values[0], self.values[-1])
        if not beyond or (spread := self.values.std()) <= self.tolerance:
            return score
        return score + float(np.clip(beyond / spread, -30, 30))


def with_width(intervals: dict[str, Interval]) -> dict[str, Interval]:
    """A method that finds no width, as for a perfect classifier, gives way to the first."""
    first = next(iter(intervals.values()))
    return {
        method: one if one.width > 1e-6 * first.width else first
        for method, one in intervals.items()
    }


@lru_cache(4)
def _even_shares(count: int) -> Floats:
    return np.linspace(0, 1, count)


@dataclass(frozen=True, eq=False)
class Replicates(AdjustedPairs):
    """The resampled values of several systems, which are on the last axis of every array.

    Attributes
    ----------
    values : array
        The plain estimates.
    resamples : array
        NaN where a resample leaves them undefined.
    jackknife : Jackknife
    unseen : array
        How far each of a series of sets of pseudo-items moves the estimates.
    df : float
        The design's degrees of freedom.
    size : float
        The number of independent units in a stratum.
    heavy_tails : bool
        Whether a few units may have most of the influence, and the jackknife can tell.
    bounds : (float, float)
    delong : array or None
        For an AUC on independent items, the systems' covariance.
    """

    values: Floats
    resamples: Floats
    jackknife: Jackknife
    unseen: Floats
    df: float
    size: float
    heavy_tails: bool
    bounds: Bounds
    delong: Floats | None = None
    adjust: str = "holm"

    @classmethod
    def of(cls, resampled: Resampled, estimates: Floats, order: Integers) -> Self:
        """Keep what the intervals need. The `estimates` are already in the resampler's `order`."""
        design, statistic = resampled.design, resampled.statistic
        moves = resampled.source.with_pseudo_items(resampled.design_effects) - estimates
        delong = None
        if isinstance(statistic, AreaUnderCurve) and design.clusters is None:
            delong = delong_covariance(statistic, order)
        return cls(
            values=estimates,
            resamples=resampled.replicates,
            jackknife=resampled.jackknife,
            unseen=np.where(np.isfinite(moves), moves, 0),
            df=degrees_of_freedom(design),
            size=stratum_size(design),
            heavy_tails=statistic.smooth and not statistic.counted,
            bounds=statistic.bounds,
            delong=delong,
        )

    def bootstrap(self, a: int, b: int | None = None) -> Bootstrap:
        """For the system at position a, less the one at b if that is given."""

        def contrast(array: Floats) -> Floats:
            return array[..., a] - (0 if b is None else array[..., b])

        estimate, values = float(contrast(self.values)), contrast(self.resamples)
        values = np.sort(values[np.isfinite(values)])
        tolerance = ROUNDING * max(np.nanmax(np.abs(self.resamples[:, a])), abs(self.values[a]))
        if b is not None and abs(estimate) <= tolerance:
            estimate = 0.0

        influence, df = contrast(self.jackknife.influence), self.df
        acceleration = self.jackknife.moment(influence, 3) / 6
        if self.heavy_tails:
            # Satterthwaite's degrees of freedom of a variance, from the influence's kurtosis.
            excess = self.jackknife.moment(influence, 4) - 1 / self.jackknife.copies.sum()
            df = min(df, 2 / max(excess, 1e-12))

        moves = contrast(self.unseen)
        fall, rise = (np.sqrt(np.mean(np.maximum(side * moves, 0) ** 2)) for side in (-1, 1))
        narrowness = np.sqrt(self.size / (self.size - 1))
        return Bootstrap(estimate, values, acceleration, tolerance, narrowness, df, (fall, rise))

    def by_method(self, level: float, a: int, b: int | None = None) -> dict[str, Interval]:
        """Every interval for system a, or for a - b. The recommended one comes first."""
        bootstrap, paired = self.bootstrap(a, b), b is not None
        found = {
            method: bootstrap.interval(method, level, test=paired) for method in (WIDENED, *PLAIN)
        }
        if self.delong is not None:
            variance = self.delong[a, a]
            if b is not None:
                variance += self.delong[b, b] - 2 * self.delong[a, b]
            normal = Estimate(bootstrap.estimate, np.sqrt(max(variance, 1e-30)))
            found["delong"] = normal.interval(level, "delong", test=paired)
        bounds = difference_bounds(self.bounds) if paired else self.bounds
        return {method: one.within(bounds) for method, one in found.items()}

    def alone(self, a: int, b: int, level: float) -> Interval:
        return self.bootstrap(a, b).interval(WIDENED, level, test=True)

    def _p_values(self, a: Integers, b: Integers) -> Floats:
        return np.array([self.bootstrap(*pair).p_value(WIDENED) for pair in zip(a, b, strict=True)])
