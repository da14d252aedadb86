"""The mean of zeros and ones, for which the t interval is too narrow and an accuracy's is right."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from howsure.questions.accuracy import fit_outcomes
from howsure.analyses.accuracy.fits import ClusteredAccuracy, CountedAccuracy
from howsure.models.beta_priors import NAMED_PRIORS, prior_text
from howsure.analyses.mean.fits import describe_mean
from howsure.core.errors import InputError
from howsure.data.items import Items
from howsure.results.document import Block
from howsure.results.fit import Fit, Solution
from howsure.results.result import Result

_WHY = "which are all 0 or 1, so the intervals are those of a proportion."


@dataclass(frozen=True)
class MeanOfOutcomes(CountedAccuracy):
    """Independent zeros and ones."""

    analysis: ClassVar[str] = "mean"

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        return _as_mean(super().solve(level, engine, rng))

    def describe(self, result: Result) -> list[Block]:
        return describe_mean(result, prior_text(self.prior), f"From {self.n:,.0f} items, {_WHY}")


@dataclass(frozen=True)
class MeanOfClusteredOutcomes(ClusteredAccuracy):
    """Zeros and ones that are related within clusters."""

    analysis: ClassVar[str] = "mean"

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        return _as_mean(super().solve(level, engine, rng))

    def describe(self, result: Result) -> list[Block]:
        return describe_mean(result, prior_text(self.prior), f"From {self.extent}, {_WHY}")


def mean_of_outcomes(items: Items, weight: str, prior: tuple[float, float] | None) -> Fit:
    """A prior's mean and sd become those of a Beta."""
    shapes = NAMED_PRIORS["uniform"]
    if prior is not None:
        mean, sd = prior
        if (size := mean * (1 - mean) / sd**2 - 1) <= 0:
            raise InputError(
                f"The values are all 0 or 1, and no prior on a proportion has mean {mean:g} and "
                f"sd {sd:g}. Narrow it, leave it out, or give the values' true range as bounds=."
            )
        shapes = mean * size, (1 - mean) * size
    fit = fit_outcomes(items, weight, shapes)
    kind = MeanOfOutcomes if isinstance(fit, CountedAccuracy) else MeanOfClusteredOutcomes
    return kind(**vars(fit))


def _as_mean(solution: Solution) -> Solution:
    main, *others = solution.quantities
    return replace(solution, quantities=[replace(main, name="mean", percent=False), *others])
