"""Kinds of experiment: the width and power of each at a size, by formula and by simulation."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from howsure.core.types import Floats
from howsure.frequentist.estimate import satterthwaite
from howsure.frequentist.proportions import mover_margin, wilson_ends

# Evenly spaced probabilities, for averaging over half of a symmetric distribution.
_SHARES = (np.arange(20) + 0.5) / 40


class Design(ABC):
    """An experiment of `n` items or seeds for each system. `level` is that of each interval."""

    percent = True
    systems: int

    @abstractmethod
    def width(self, n: int, level: float) -> float:
        """The expected width of the confidence interval, where the systems do not differ."""

    @abstractmethod
    def power(self, n: int, difference: float, level: float) -> float:
        """The chance of finding the better system to be better."""

    @abstractmethod
    def detections(
        self, n: int, difference: float, level: float, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Whether each of `count` simulated experiments finds it."""

    @abstractmethod
    def largest(self) -> float:
        """The greatest difference that the assumptions leave room for."""

    @abstractmethod
    def noisier(self, factor: float) -> Self:
        """With the variance multiplied by a factor."""

    @abstractmethod
    def words(self) -> str:
        """What is assumed, and the test."""

    def fewest(self) -> int:
        """The least size that gives an interval."""
        return 2


@dataclass(frozen=True)
class Proportions(Design):
    """One accuracy, or two on different items. Each answer counts for 1 / `inflation`."""

    accuracy: float
    systems: int
    inflation: float = 1.0

    def width(self, n: int, level: float) -> float:
        size = n / self.inflation
        lower, upper = wilson_ends(self.accuracy, size, level)
        if self.systems == 1:
            return float(upper - lower)
        return 2 * float(mover_margin(self.accuracy - lower, upper - self.accuracy))

    def power(self, n: int, difference: float, level: float) -> float:
        size = max(round(n / self.inflation), 1)
        better, worse = _around(self.accuracy, difference)
        # Two grids with the same step would cross the test's boundary in lockstep.
        high, high_weights = _binomial(size, better, 251)
        low, low_weights = _binomial(size, worse, 353)
        return float(high_weights @ self._found(high[:, None], low, size, level) @ low_weights)

    def detections(
        self, n: int, difference: float, level: float, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        size = max(round(n / self.inflation), 1)
        high, low = (rng.binomial(size, p, count) for p in _around(self.accuracy, difference))
        return self._found(high, low, size, level)

    def largest(self) -> float:
        return max(self.accuracy, 1 - self.accuracy)

    def noisier(self, factor: float) -> Self:
        spread = min(factor * self.accuracy * (1 - self.accuracy), 0.25)
        return replace(
            self, accuracy=0.5 + np.copysign(np.sqrt(0.25 - spread), self.accuracy - 0.5)
        )

    def words(self) -> str:
        text = f"an accuracy near {self.accuracy:.1%}"
        if self.inflation > 1:
            text += f", and related items that raise its variance {self.inflation:.2g}-fold"
        if self.systems == 1:
            return f"{text} (Wilson's interval)"
        return f"{text}, with different items for each system (Newcombe's interval)"

    @staticmethod
    def _found(high: np.ndarray, low: np.ndarray, size: int, level: float) -> np.ndarray:
        """Whether Newcombe's interval for the first share less the second lies above zero."""
        a, b = high / size, low / size
        return a - b > mover_margin(
            a - wilson_ends(a, size, level)[0], wilson_ends(b, size, level)[1] - b
        )


@dataclass(frozen=True)
class PairedProportions(Design):
    """Two accuracies on the same items.

    `disagreement` is the share of items that just one system gets right. Where it is None, the
    systems' errors are taken as unrelated, which in practice is the worst case.
    """

    accuracy: float
    disagreement: float | None
    systems: int = 2

    def width(self, n: int, level: float) -> float:
        rate = (n * self._rate(0) + 2) / (n + 2)
        return min(2 * special.ndtri((1 + level) / 2) * np.sqrt(rate / (n + 2)), 2.0)

    def power(self, n: int, difference: float, level: float) -> float:
        rate = self._rate(difference)
        splits, weights = _binomial(n, rate, 500)
        lost = max(1 - difference / rate, 0) / 2
        return float(weights @ _at_most(_most_lost(splits, level), splits, lost))

    def detections(
        self, n: int, difference: float, level: float, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        rate = self._rate(difference)
        shares = np.maximum([(rate + difference) / 2, (rate - difference) / 2, 1 - rate], 0)
        won, lost, _ = rng.multinomial(n, shares, count).T
        splits, which = np.unique(won + lost, return_inverse=True)
        return lost <= _most_lost(splits, level)[which]

    def largest(self) -> float:
        return self.disagreement or max(self.accuracy, 1 - self.accuracy)

    def noisier(self, factor: float) -> Self:
        if self.disagreement is None:
            return replace(self, accuracy=Proportions(self.accuracy, 1).noisier(factor).accuracy)
        return replace(self, disagreement=min(self.disagreement * factor, 1))

    def words(self) -> str:
        text = f"shared items, an accuracy near {self.accuracy:.1%} and unrelated errors"
        if self.disagreement is not None:
            text = f"shared items, of which just one system gets {self.disagreement:.1%} right"
        return f"{text} (McNemar's exact test)"

    def _rate(self, difference: float) -> float:
        if self.disagreement is not None:
            return max(self.disagreement, difference)
        high, low = _around(self.accuracy, difference)
        return high * (1 - low) + low * (1 - high)


@dataclass(frozen=True)
class Means(Design):
    """Normal scores with this `sd`: one system's, or the differences of a `paired` two.

    With clusters, `per_unit` items are worth one independent unit of the t test.
    """

    sd: float
    systems: int
    paired: bool
    per_unit: float = 1.0
    percent: bool = False

    def width(self, n: int, level: float) -> float:
        se, df = self._error(n)
        expected_sd = np.sqrt(2 / df) * special.poch(df / 2, 0.5)
        return float(2 * special.stdtrit(df, (1 + level) / 2) * se * expected_sd)

    def power(self, n: int, difference: float, level: float) -> float:
        se, df = self._error(n)
        if self._samples == 1:
            return _t_power(special.stdtrit(df, (1 + level) / 2), df, difference / se)
        # Welch's degrees of freedom depend on how the two sample variances split their total.
        split = special.betaincinv(df / 4, df / 4, _SHARES)
        welch = satterthwaite((split, df / 2), (1 - split, df / 2))
        return _t_power(special.stdtrit(welch, (1 + level) / 2), df, difference / se)

    def detections(
        self, n: int, difference: float, level: float, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        se, df = self._error(n)
        each = df / self._samples
        variances = se**2 * rng.chisquare(each, (self._samples, count)) / df
        t = rng.normal(difference, se, count) / np.sqrt(variances.sum(axis=0))
        # Welch's degrees of freedom lie between these two, and matter only for the close calls.
        least, most = special.stdtrit([df, each], (1 + level) / 2)
        found, close = t > most, (least < t) & (t <= most)
        freedom = satterthwaite(*((variance, each) for variance in variances[:, close]))
        found[close] = special.stdtr(freedom, t[close]) >= (1 + level) / 2
        return found

    def largest(self) -> float:
        return np.inf

    def noisier(self, factor: float) -> Self:
        return replace(self, sd=self.sd * np.sqrt(factor))

    def fewest(self) -> int:
        return int(np.ceil(2 * self.per_unit - 1e-9))

    def words(self) -> str:
        sd = f"{100 * self.sd:.3g}%" if self.percent else f"{self.sd:.3g}"
        related = ", allowing for clusters like the pilot's" * (self.per_unit > 1.2)
        if self.systems == 1:
            return f"scores with an sd of {sd}{related} (the t interval)"
        if self.paired:
            return (
                f"paired scores whose differences have an sd of {sd}{related} (the paired t test)"
            )
        return f"unpaired scores with an sd of {sd}{related} (Welch's t test)"

    @property
    def _samples(self) -> int:
        return 1 if self.paired else self.systems

    def _error(self, n: int) -> tuple[float, float]:
        return self.sd * np.sqrt(self._samples / n), self._samples * (n / self.per_unit - 1)


@dataclass(frozen=True)
class Pilot:
    """A design, with the least and greatest factors by which its variance may plausibly be off."""

    design: Design
    factors: tuple[float, ...]
    unit: str = "item"


def _around(accuracy: float, difference: float) -> tuple[float, float]:
    """Two accuracies this far apart: the given one and a higher, or if that passes 1, a lower."""
    if accuracy + difference <= 1:
        return accuracy + difference, accuracy
    return accuracy, max(accuracy - difference, 0)


def _binomial(n: int, share: float, most: int) -> tuple[Floats, Floats]:
    """Counts and their probabilities: all that matter, or `most` of them evenly spread."""
    reach = 6 * np.sqrt(n * share * (1 - share)) + 6
    low, high = max(np.floor(n * share - reach), 0), min(np.ceil(n * share + reach), n)
    counts = np.arange(low, high + 1, np.ceil((high - low + 1) / most))
    logs = special.xlogy(counts, share) + special.xlog1py(n - counts, -share)
    return counts, special.softmax(logs - special.betaln(counts + 1, n - counts + 1))


def _most_lost(splits: np.ndarray, level: float) -> Floats:
    """The most of these disagreements that the better system may lose, for McNemar to reject."""
    tail = (1 - level) / 2
    # This normal approximation falls a little short.
    most = np.floor((splits - 1 + special.ndtri(tail) * np.sqrt(splits)) / 2) - 1
    while (more := _at_most(most + 1, splits, 0.5) <= tail).any():
        most += more
    return most


def _at_most(count: np.ndarray, n: np.ndarray, share: float) -> Floats:
    """The binomial distribution function. `special.bdtr` stops at 2³¹ trials."""
    below = special.betainc(np.maximum(n - count, 1), np.maximum(count + 1, 1), 1 - share)
    return np.where(count < 0, 0, np.where(count >= n, 1, below))


def _t_power(critical: float | Floats, df: float, shift: float) -> float:
    """The mean chance that a noncentral t passes these values. Far in a tail, SciPy gives NaN."""
    below = special.nctdtr(df, shift, critical)
    return float(1 - np.where(np.isnan(below), shift < critical, below).mean())


@dataclass(frozen=True)
class Judged(Means):
    """Labels whose `sd` the judge leaves unexplained. Its own `items` add the error `floor`."""

    floor: float = 0.0
    items: int = 1

    def words(self) -> str:
        return (
            f"a judge as good as the pilot's, and labels on a random part of its {self.items:,} "
            "items; more labels than that need as many items"
        )

    def _error(self, n: int) -> tuple[float, float]:
        se, df = super()._error(n)
        return float(np.hypot(se, self.floor * min(self.items / n, 1) ** 0.5)), df
