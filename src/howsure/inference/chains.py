"""What Gibbs samplers share: many short chains that run at once, in arrays shaped (level, chain).

They start in four groups, and each group's chains are joined end to end, so that R-hat compares the
groups, as the nested R-hat of Margossian and others (2024) does.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from howsure.core.progress import Progress, progress_bar
from howsure.core.types import Floats
from howsure.inference.diagnostics import FEWEST_EFFECTIVE, Diagnostics
from howsure.models.closed_forms.posterior import CHAINS

_WARM_UP = 16
# A fit that needs more sweeps than this for each draw is left to NUTS.
_MOST_THINNING = 200
# Metropolis steps for each update. Every other one is so many times as long, to reach a long tail.
_STEPS, _LONG_STEP = 3, 3.0
# The best rate for a proposal that avoids small steps (Yang and Rodríguez 2013).
_ACCEPTANCE = 0.3
# Of many variables, ArviZ diagnoses this many that look worst by each of two quick measures.
_DIAGNOSED = 6
# The sd between the groups' starting values of a log sd.
_DISPERSION = 0.5


class Chains(ABC):
    """`count` chains, whose `log_sds` start about these rough sds.

    `archive` has the log sds as they were when adaptation last ended.
    """

    def __init__(self, rough: Mapping[str, Floats], count: int, rng: np.random.Generator) -> None:
        self.count, self.rng, self.log_sds = count, rng, {}
        for name, sds in rough.items():
            starts = rng.normal(np.log(sds)[:, None], _DISPERSION, (len(sds), CHAINS))
            self.log_sds[name] = np.repeat(starts, count // CHAINS, axis=1)
        self.archive = dict(self.log_sds)
        self._steps: dict[object, Floats] = {}
        self._is_adapting = True

    @abstractmethod
    def sweep(self) -> None:
        """Update every variable once."""

    @abstractmethod
    def state(self) -> dict[str, Floats]:
        """What is kept of a draw, besides the log sds."""

    def sample(self, total: int, watched: Iterable[str]) -> tuple[dict[str, Floats], Diagnostics]:
        """Draws as (draw, level). While they fail their checks, the chains go on, thinned more."""
        watched, thinning = [*watched, *self.log_sds], 1
        with progress_bar("Fitting") as bar, np.errstate(all="ignore"):
            for _ in range(_WARM_UP):
                self.sweep()
                self.archive = dict(self.log_sds)
            self._is_adapting = False
            while True:
                draws = self._draws(total // self.count, thinning, bar)
                diagnostics = _diagnosed(*(draws[name] for name in watched))
                if diagnostics.ok or thinning == _MOST_THINNING:
                    return draws, diagnostics
                shortfall = np.fmax(1.5 * FEWEST_EFFECTIVE / (diagnostics.ess or 1), 2)
                thinning = int(min(np.ceil(thinning * shortfall), _MOST_THINNING))

    def _draws(self, length: int, thinning: int, bar: Progress) -> dict[str, Floats]:
        kept: dict[str, Floats] = {}
        self.archive = dict(self.log_sds)
        for i in range(length):
            for _ in range(thinning):
                self.sweep()
            for name, values in (self.state() | self.log_sds).items():
                if name not in kept:
                    kept[name] = np.empty((length, *values.shape))
                kept[name][i] = values
            bar.update(self.count)
        return {
            name: values.transpose(1, 2, 0).reshape(values.shape[1], -1).T
            for name, values in kept.items()
        }

    def metropolis(
        self, move: object, log_density: Callable[[Floats], Floats], logs: Floats
    ) -> Floats:
        """A few random-walk steps for log sds that are independent of each other."""
        size = self._steps.setdefault(move, np.ones((len(logs), 1)))
        current = log_density(logs)
        jumps = self.rng.uniform(-1, 1, (_STEPS, *logs.shape))
        jumps += np.copysign(0.5, jumps)
        jumps[1::2] *= _LONG_STEP
        thresholds = -self.rng.standard_exponential(jumps.shape)
        for jump, threshold in zip(jumps, thresholds, strict=True):
            proposal = logs + size * jump
            proposed = log_density(proposal)
            accepted = proposed - current > threshold
            logs, current = (
                np.where(accepted, proposal, logs),
                np.where(accepted, proposed, current),
            )
            if self._is_adapting:
                size *= np.exp(accepted.mean(axis=1, keepdims=True) - _ACCEPTANCE)
        return logs

    def accepts(self, log_ratio: Floats) -> np.ndarray:
        """Metropolis's decision for each of these logs of an acceptance ratio."""
        return log_ratio > -self.rng.standard_exponential(log_ratio.shape)

    def decided(
        self, log_ratio: Floats, proposal: Mapping[str, Floats], current: Mapping[str, Floats]
    ) -> dict[str, Floats]:
        """The proposed variables in the chains that accept them, and else the current ones."""
        accepted = self.accepts(log_ratio)
        return {name: np.where(accepted, new, current[name]) for name, new in proposal.items()}


def _diagnosed(*variables: Floats) -> Diagnostics:
    """Ranking every variable's draws would take longer than sampling them."""
    values = np.concatenate([draws.T for draws in variables])
    values -= values.mean(axis=1, keepdims=True)
    groups = (values / values.std(axis=1, keepdims=True)).reshape(len(values), CHAINS, -1)
    autocorrelation = (groups[..., 1:] * groups[..., :-1]).mean(axis=(1, 2))
    between = groups.mean(axis=2).var(axis=1)
    worst = np.union1d(autocorrelation.argsort()[-_DIAGNOSED:], between.argsort()[-_DIAGNOSED:])
    return Diagnostics.of_chains("gibbs", groups[worst])
