"""How much of a trial's score is luck, and the pooling that takes it out."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from howsure.core.checks import check_count
from howsure.core.errors import InputError
from howsure.core.scale import best_first
from howsure.core.types import Better, Bounds, Floats
from howsure.data.trials import Trials
from howsure.frequentist.estimate import satterthwaite
from howsure.frequentist.proportions import padded_variance
from howsure.models.additive import AdditiveModel
from howsure.models.base import NamedDraws
from howsure.models.pooling import PartialPooling
from howsure.results.answer import Answer
from howsure.results.seed_priors import SeedBeliefs

# Repeats with fewer degrees of freedom than this say too little of the noise.
_FEWEST_DF = 3
# Trials within so many sds of the winner are pooled with it, and at least so many trials are.
_CONTENDING, _FEWEST_POOLED = 6.0, 5


@dataclass(frozen=True, eq=False)
class TrialNoise:
    """The variance of each trial's mean score, its degrees of freedom, and where it is from."""

    variance: Floats
    df: float
    source: str

    @classmethod
    def given(cls, prior: Any, n: Any, trials: Trials, bounds: Bounds) -> Self | None:
        """From a prior or else repeats, and from the validation set's size; None without any."""
        prior = {"seed_sd": prior} if isinstance(prior, Answer) else prior
        if prior is not None and (not isinstance(prior, dict) or set(prior) != {"seed_sd"}):
            raise InputError(
                f"prior={prior!r} must be {{'seed_sd': ...}} or an earlier seed study."
            )
        parts: dict[str, tuple[Any, float]] = {}
        # Poor trials are often erratic, and say little of the winner's noise.
        repeated = np.flatnonzero(trials.counts > 1)
        enough = np.searchsorted(np.cumsum(trials.counts[repeated] - 1), 4 * _FEWEST_DF) + 1
        good = repeated[: max(len(repeated) // 4, enough)]
        if earlier := SeedBeliefs.of(prior).earlier:
            parts["the prior"] = earlier[0] ** 2 / trials.counts, earlier[1]
        elif (df := (trials.counts[good] - 1).sum()) >= _FEWEST_DF:
            parts["the better trials' repeats"] = (
                trials.squares[good].sum() / df / trials.counts,
                df,
            )
        if n is not None:
            n = check_count("n", n, minimum=1)
            parts[f"a validation set of {n:,} items"] = (
                padded_variance(trials.scores, n, bounds),
                np.inf,
            )
        if not parts:
            return None
        summed = np.sum([variance for variance, _ in parts.values()], axis=0)
        pooled_df = satterthwaite(*((part[0] + 1e-300, df) for part, df in parts.values()))
        return cls(summed, float(pooled_df), " and ".join(parts))

    @classmethod
    def of_residuals(cls, model: AdditiveModel, draws: NamedDraws, better: Better) -> Self:
        """The residual's variance, or that among the best quarter by their settings if smaller."""
        trials, fitted = model.trials, model.fitted({k: v.mean(axis=0) for k, v in draws.items()})
        order = best_first(fitted, better)
        good = trials.scores[order[: max(len(order) // 4, _FEWEST_POOLED)]]
        spread = 1.4826 * np.median(np.abs(good - np.median(good)))
        variance = min(np.median(draws["residual_sd"]), spread) ** 2
        source = "the model's residual, which also holds what the model misses"
        return cls(np.full(len(order), variance), len(good) - 1, source)


def pooled_trials(
    trials: Trials, noise: TrialNoise, resolution: float, bounds: Bounds, draws: int
) -> PartialPooling:
    """The winner is pooled with its contenders. Trials that lie far behind keep their scores."""
    variance = np.maximum(noise.variance, resolution**2 / 12)
    behind = np.abs(trials.scores - trials.scores[0]) / np.sqrt(variance[0])
    apart = np.flatnonzero(behind > _CONTENDING)
    model = PartialPooling.of(
        "shrunk_score", "trial", trials.labels, trials.scores, variance, noise.df, bounds, draws
    )
    return replace(model, apart=tuple(apart[apart >= _FEWEST_POOLED].tolist()))
