"""Aggregate scores on a fixed set of tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from howsure.analyses.suite import statistics
from howsure.analyses.suite.arrangement import SuiteRuns
from howsure.analyses.suite.bootstrap import Resampled
from howsure.analyses.suite.new_task import NewTask
from howsure.analyses.suite.runs import TaskRuns
from howsure.analyses.suite.statistics import RunStatistic
from howsure.core.checks import check_choice
from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.core.types import UNIT, Better, Bounds, Floats, Label
from howsure.frequentist.pairs import JointEstimates
from howsure.inference.diagnostics import DRAWS, INDEPENDENT_DRAWS
from howsure.results.difference import Contrast
from howsure.results.digits import level_text
from howsure.results.display import (
    column_table,
    digits_for,
    label_table,
    ranking_table,
    with_interval,
)
from howsure.results.document import Block
from howsure.results.fit import Counterpart, Fit, Solution
from howsure.comparisons.quantity import Quantity, method_key
from howsure.results.ranks import rank_quantity
from howsure.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AGGREGATES = {
    "iqm": "IQM",
    "median": "median",
    "mean": "mean",
    "optimality_gap": "optimality gap",
}
IMPROVEMENT = "probability_of_improvement"
OVER = ("these_tasks", "new_task")
# Shares of runs are not rounded, but a resolution is never zero.
_UNROUNDED = 1e-12


@dataclass(frozen=True)
class SuiteAggregates(Fit):
    """Each model's runs, best model first. The other fields are `suite`'s options, settled."""

    analysis: ClassVar[str] = "suite"
    plots: ClassVar[tuple[str, ...]] = ("aggregates", "profile", "improvement")

    data: SuiteRuns
    better: Better
    target: float
    thresholds: tuple[float, ...]
    normalised: bool
    bounds: Bounds
    resolution: float
    method: str
    resamples: int

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        names = [*AGGREGATES, *["profile"] * bool(self.thresholds)]
        quantities, bootstraps = self._quantities(
            {name: [self._statistic(name, runs) for runs in self.data.runs] for name in names},
            level,
            rng,
        )
        latent: dict[str, Floats] = {}
        if len(self.data.models) > 1:
            for name, found in zip(AGGREGATES, bootstraps, strict=False):
                latent |= {f"{name} covariance": np.cov(found.errors[:, 0]), f"{name} df": found.df}
            tests = self._joint(quantities[0], latent)
            ranks = rank_quantity(
                quantities[0], self.better, level, tests.values, tests.pairs.significant(level)
            )
            quantities.insert(len(AGGREGATES), ranks)
        return Solution(quantities, INDEPENDENT_DRAWS, latent)

    def profile(self, result: Result, thresholds: Floats) -> Quantity:
        """The share of each model's runs that beat each of these thresholds."""
        fit = replace(self, thresholds=tuple(thresholds.tolist()))
        models = [fit._statistic("profile", runs) for runs in self.data.runs]
        return fit._quantities({"profile": models}, result.level, result.generator())[0][0]

    def improvement(self, result: Result, a: int, b: int) -> Quantity:
        """The chance that a run of a is better than a run of b, on one of these tasks."""
        high, low = (a, b) if self.better == "higher" else (b, a)
        runs = self.data.runs
        statistic = statistics.improvement(runs[high], runs[low], self.data.paired)
        return self._quantities({IMPROVEMENT: [statistic]}, result.level, result.generator())[0][0]

    def contrast(self, result: Result, quantity: Quantity, a: int, b: int) -> Counterpart:
        if quantity.name not in AGGREGATES:
            return Counterpart(f"in {quantity.name} on these tasks")
        reach = quantity.bounds[1] - quantity.bounds[0]
        confidence = self._joint(quantity, result.latent).pairs.difference(
            a, b, result.level, "corrected", (-reach, reach)
        )
        pair = [self._statistic(quantity.name, self.data.runs[i]) for i in (a, b)]
        (bootstrap,) = self._resampled({quantity.name: pair}, False, result.generator())
        plain = {"percentile": [bootstrap.percentile_difference(result.level)]}
        chance = self.improvement(result, a, b)
        names = [label_text(quantity.labels[i]) for i in (a, b)]
        return Counterpart(
            f"in {AGGREGATES[quantity.name]} on {self._these}" + ", paired" * self.data.paired,
            confidence | plain if self.method == "corrected" else plain | confidence,
            [chance],
            [
                f"Probability of improvement: a run of {names[0]} beats one of {names[1]} "
                f"{with_interval(result, chance)} of the time on these tasks.",
                "This is about these tasks only. For another like them, use over='new_task'.",
            ],
        )

    def compare_over(self, result: Result, a: int, b: int, over: str, rope: float) -> Result | None:
        if check_choice("over", method_key(over).replace("-", "_"), OVER) == "these_tasks":
            return None
        fit = NewTask.of(self.data, a, b, self.bounds, self.resolution)
        contrast = Contrast(label_text(self.data.models[a]), label_text(self.data.models[b]), rope)
        notes = list(result.notes)
        return Result.of(
            fit, result.level, "auto", result.generator(), notes, self.better, contrast
        )

    def observed(self) -> Mapping[str, Any]:
        from howsure.core.groups import coordinate

        runs = self.data.runs
        columns = {
            "score": np.concatenate([one.values for one in runs]),
            "run_model": coordinate(self.data.models).repeat([len(one.values) for one in runs]),
            "run_task": coordinate(self.data.tasks)[np.concatenate([one.task for one in runs])],
        }
        return {name: ("run", values) for name, values in columns.items()}

    def plot(self, result: Result, kind: str | None, **options: Any) -> "Figure":
        from howsure.analyses.suite import plots

        if kind == "profile" and options.keys() <= {"thresholds", "band"}:
            return plots.plot_profile(self, result, **options)
        if kind == "improvement" and options.keys() <= {"model"}:
            return plots.plot_improvement(self, result, **options)
        if kind in (None, "aggregates") and not options:
            return plots.plot_aggregates(result)
        return super().plot(result, kind, **options)

    def describe(self, result: Result) -> list[Block]:
        data, level = self.data, level_text(result.level)
        sizes = np.array([runs.sizes for runs in data.runs])
        extent = " to ".join(f"{size:,}" for size in sorted({sizes.min(), sizes.max()}))
        table = ranking_table if len(data.models) > 1 else label_table
        columns = {}
        for name in list(AGGREGATES)[1:]:
            quantity = result.quantity(name)
            digits = digits_for(result, quantity)
            columns[AGGREGATES[name]] = list(map(digits, _estimates(quantity)))
            hpd = quantity.credible(result.level, "hpd")
            columns[f"{level} HPD of\n{name.split('_')[-1]}"] = list(map(digits.span, hpd))
        folds = any(runs.folds.any() for runs in data.runs)
        return [
            f"Interquartile mean (IQM) of {'normalised ' * self.normalised}scores on "
            f"{counted(len(data.tasks), 'task')}, {extent} runs each ({self.better} is better)",
            *table(result, result.quantity(), "model"),
            "",
            *column_table("model", data.models, columns),
            f"The optimality gap is the mean shortfall from a score of {self.target:g}.",
            "Runs are treated as random and tasks as fixed, so the intervals are about "
            f"{self._these} only." + " They allow for the overlap between folds." * folds,
        ]

    @property
    def _these(self) -> str:
        count = len(self.data.tasks)
        return "this task" if count == 1 else f"these {count:,} tasks"

    def _statistic(self, name: str, runs: TaskRuns) -> RunStatistic:
        match name:
            case "iqm":
                return statistics.interquartile_mean(runs)
            case "median":
                return statistics.median_of_means(runs)
            case "mean":
                return statistics.average(runs, runs.values)
            case "optimality_gap":
                return statistics.optimality_gap(runs, self.target, self.better)
        return statistics.profile(runs, np.array(self.thresholds), self.better)

    def _range(self, name: str) -> Bounds:
        if name != "optimality_gap":
            return self.bounds if name in AGGREGATES else UNIT
        lowest, highest = self.bounds
        worst = self.target - lowest if self.better == "higher" else highest - self.target
        return 0.0, worst if worst > 0 else np.inf

    def _resampled(
        self, named: Mapping[str, Sequence[RunStatistic]], bayesian: bool, rng: np.random.Generator
    ) -> list[Resampled]:
        return Resampled.of(
            list(named.values()),
            DRAWS if bayesian else self.resamples,
            rng,
            bayesian=bayesian,
            paired=self.data.paired,
            resolutions=[self.resolution if name in AGGREGATES else _UNROUNDED for name in named],
        )

    def _quantities(
        self, named: Mapping[str, Sequence[RunStatistic]], level: float, rng: np.random.Generator
    ) -> tuple[list[Quantity], list[Resampled]]:
        """A quantity for each named statistic, and the bootstraps behind their counterparts."""
        posteriors, bootstraps = (self._resampled(named, kind, rng) for kind in (True, False))
        quantities = []
        for name, posterior, bootstrap in zip(named, posteriors, bootstraps, strict=True):
            labels: tuple[Label, ...] = () if name == IMPROVEMENT else self.data.models
            if name == "profile":
                labels = tuple((model, one) for model in labels for one in self.thresholds)
            direction: dict[str, Better] = {"optimality_gap": "lower", "profile": "higher"}
            quantity = Quantity(
                name,
                posterior.posterior(self._range(name), self.data.paired, rng),
                labels,
                "model_threshold" if name == "profile" else "model",
                bootstrap.confidence(level, self._range(name), self.method),
                bounds=self._range(name),
                percent=name not in AGGREGATES,
                better=direction.get(name),
            )
            quantities.append(quantity)
        return quantities, bootstraps

    def _joint(self, quantity: Quantity, latent: Mapping[str, Floats]) -> JointEstimates:
        covariance, df = (latent[f"{quantity.name} {part}"] for part in ("covariance", "df"))
        return JointEstimates(_estimates(quantity), covariance, df[:, 0], not self.data.paired)


def _estimates(quantity: Quantity) -> Floats:
    return np.array([one.estimate for one in quantity.confidence["corrected"] if one])
