"""From a table of runs × steps to each run's curve."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import Factor, rows_by_level
from howsure.core.notes import Dropped
from howsure.core.types import Floats
from howsure.data.observations import Observations
from howsure.data.roles import RUN_KEYS
from howsure.data.runs import as_runs, step_numbers


@dataclass(frozen=True, eq=False)
class RunCurves:
    """Each run's rising steps and its scores there.

    Attributes
    ----------
    runs : Observations
        One for each run, with its labels.
    diverged : array of bool
        Whether its last scores are empty or infinite, at steps where other runs have one.
    """

    runs: Observations
    steps: list[Floats]
    scores: list[Floats]
    diverged: np.ndarray

    @classmethod
    def of(cls, found: Observations) -> Self:
        """Scores of one run at one step, such as those of its episodes, are averaged."""
        if found.count("step") < 2:
            raise InputError(
                "A curve needs a column of steps, with several. Name it with step=, from "
                f"{listing(found.frame.columns, 20)}.",
                Fix("seeds"),
            )
        step = found.labels["step"]
        numbers = step_numbers(Factor(step.name, np.arange(len(step.levels)), step.levels))
        is_logged = np.bincount(step.codes, ~np.isnan(found.values)) > 0
        steps: list[Floats] = []
        scores, diverged, firsts, repeated = [], [], [], False
        for rows in rows_by_level(found.cells(*RUN_KEYS)):
            codes, values = step.codes[rows], found.values[rows]
            at, is_scored = numbers[codes], ~np.isnan(values) & ~np.isnan(numbers[codes])
            own, place = np.unique(at[is_scored], return_inverse=True)
            firsts.append(rows[0])
            # Runs that were logged alike share one array.
            steps.append(steps[-1] if steps and np.array_equal(own, steps[-1]) else own)
            scores.append(np.bincount(place, values[is_scored], len(own)) / np.bincount(place))
            diverged.append(not len(own) or (is_logged[codes] & (at > own[-1])).any())
            repeated |= len(own) < len(place)
        if repeated and not {"seed", "run", "fold"} & set(found.labels):
            raise InputError(
                f"Several rows have one {step.name!r}, and no column tells the runs apart. Name "
                "that column as seed=."
            )
        runs = found.take(np.array(firsts)).without("step", "item", "attempt", "cluster")
        if repeated:
            runs = runs.noting("A run's scores at one step are averaged.")
        if count := sum(diverged):
            extent = f"{count:,} of {counted(len(diverged), 'run')}"
            note = f"Left out {extent} whose last scores are empty or infinite, as diverged."
            runs = runs.noting(Dropped.of(note, extent))
        return cls(as_runs(runs), steps, scores, np.array(diverged))

    def grid(self, points: int) -> Floats:
        """Every step that was logged, or so many at even quantiles of those."""
        thinned = [own[:: len(own) // (20 * points) + 1] for own in self.steps]
        last = [own[-1:] for own in self.steps]
        logged = np.concatenate(thinned + last)
        if len(distinct := np.unique(logged)) <= points:
            return distinct
        return np.unique(np.quantile(logged, np.linspace(0, 1, points), method="nearest"))

    def span(self, runs: np.ndarray) -> tuple[float, float]:
        """From where all these runs have begun, to where half of them still go on."""
        ends = np.sort([self.steps[i][-1] for i in runs])
        return max(self.steps[i][0] for i in runs), ends[(len(ends) - 1) // 2]

    def at(self, runs: np.ndarray, steps: Floats) -> Floats:
        """Scores as (run, step), linear between logged steps. A run that stopped keeps its last."""
        return np.array([np.interp(steps, self.steps[i], self.scores[i]) for i in runs])

    def area(self, run: int, start: float, end: float) -> float:
        """A run's mean score from one step to another."""
        own = self.steps[run]
        steps = np.r_[start, own[(own > start) & (own < end)], end]
        return float(np.trapezoid(np.interp(steps, own, self.scores[run]), steps)) / (end - start)

    def steps_to(self, target: float, better: str) -> Floats:
        """The first logged step at which each run is as good as this; infinite if it never is."""
        reaches = np.greater_equal if better == "higher" else np.less_equal
        pairs = zip(self.steps, self.scores, strict=True)
        return np.array(
            [steps[reaches(scores, target)].min(initial=np.inf) for steps, scores in pairs]
        )
