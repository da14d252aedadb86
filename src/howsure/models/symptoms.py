"""Statistics that expose a model's failure, and the rule for raising an alarm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.core.errors import counted
from howsure.core.types import Floats

# At most this share of well-fitting data sets raises any alarm; the statistics split it evenly.
FALSE_ALARMS = 0.05
REPLICATES = 1000


@dataclass(frozen=True, eq=False)
class Symptom:
    """A statistic of the data, beside its values in data sets that the model simulated.

    Attributes
    ----------
    name : str
    observed : float
    replicated : array
    finding : str
        Whole sentences on what does not fit and what to try, shown when the alarm fires.
    two_sided : bool
        Whether a value that is too small is a misfit too.
    is_of_prior : bool
        Whether it sets the data against the prior.
    """

    name: str
    observed: float
    replicated: Floats
    finding: str
    two_sided: bool = False
    is_of_prior: bool = False

    @classmethod
    def of(cls, name: str, values: Floats, finding: str, *, two_sided: bool = False) -> Self:
        """From the statistic of the data, followed by those of the simulated sets."""
        return cls(name, values[0], values[1:], finding, two_sided)

    @property
    def tail_probability(self) -> float:
        """The share of simulated values at least as extreme. The data counts as one of them."""
        tied = np.isclose(self.replicated, self.observed, rtol=1e-9, atol=0)
        sides = self.replicated > self.observed, self.replicated < self.observed
        upper, lower = ((1 + np.sum(side | tied)) / (1 + len(tied)) for side in sides)
        return float(min(2 * min(upper, lower), 1) if self.two_sided else upper)


def alarms(symptoms: Sequence[Symptom]) -> list[Symptom]:
    """The symptoms that are too extreme to be chance, given how many were tried."""
    return [s for s in symptoms if s.tail_probability < FALSE_ALARMS / len(symptoms)]


def too_few(count: int, noun: str, enough: int) -> str | None:
    """The caveat for checks that have fewer than `enough` of something to go on."""
    return (
        None if count >= enough else f"With only {counted(count, noun)}, a pass does not mean much."
    )


def replicates_of(size: int, budget: int = 6_400_000) -> int:
    """How many data sets of this size to simulate, to hold about `budget` numbers in all."""
    return int(np.clip(budget // size, 200, REPLICATES))


def prior_conflict(observed: float, from_prior: np.ndarray) -> Symptom:
    """A statistic of the data, against its values in data simulated from an informative prior."""
    finding = "The data contradicts the prior. Weaken the prior, or leave it out."
    return Symptom(
        "prior against data", observed, from_prior, finding, two_sided=True, is_of_prior=True
    )


def worst_outlier(residuals: Floats) -> Floats:
    """The largest share of the squared deviations that one value has, along the last axis."""
    squares = (residuals - residuals.mean(axis=-1, keepdims=True)) ** 2
    return squares.max(axis=-1) / np.maximum(squares.sum(axis=-1), 1e-300)


def two_modes(values: Floats) -> Floats:
    """The share of the variance that the best split into two groups explains, along the last axis.

    Each group has at least two values, as a single one is an outlier.
    """
    count = values.shape[-1]
    ordered = np.sort(values - values.mean(axis=-1, keepdims=True), axis=-1)
    left = np.arange(2, count - 1)
    between = np.cumsum(ordered, axis=-1)[..., 1:-2] ** 2 * count / (left * (count - left))
    return between.max(axis=-1) / np.maximum((ordered**2).sum(axis=-1), 1e-300)
