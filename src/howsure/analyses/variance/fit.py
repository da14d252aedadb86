"""The Fit of a study of sources of variance."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from howsure.analyses.components import source_quantities, source_table
from howsure.analyses.effects import Effect, less_means, pointwise_log_likelihood, summing
from howsure.analyses.scales import REACH, Scales
from howsure.analyses.tails import source_spreads, widened, with_tails
from howsure.analyses.variance.design import Layout
from howsure.core.errors import InputError
from howsure.core.types import Bounds, Floats, Integers
from howsure.inference.engines import sample
from howsure.models.closed_forms.posterior import Draws, reflected
from howsure.inference.recipe import Recipe
from howsure.results.display import digits_for, interval_table, name_list
from howsure.results.document import Block
from howsure.results.fit import Fit, Solution
from howsure.comparisons.quantity import Quantity, by_method
from howsure.results.result import Result
from howsure.models.symptoms import REPLICATES, Symptom, two_modes, worst_outlier

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class VarianceStudy(Fit):
    """The runs of the score called `score`. `prior` has half-Cauchy scales for some sources."""

    analysis: ClassVar[str] = "variance"
    outcome: ClassVar[str] = "score"

    values: Floats
    design: Layout
    score: str
    bounds: Bounds
    prior: Mapping[str, float]
    reach: float = REACH

    @property
    def scales(self) -> Scales:
        """The priors of the sds."""
        return self.design.squares.scales(self.prior, self.reach)

    def recipe(self) -> Recipe:
        return self.design.squares.recipe(self.scales, self.design.mean_weights)

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        design, squares = self.design, self.design.squares
        found = sample(self.recipe(), engine, rng)
        sds = found["sd"] * squares.unit
        if design.has_residual:
            sds[..., -1] = np.sqrt(sds[..., -1] ** 2 + squares.floor[0])
        spreads, anova = source_spreads(self.values, design.codes), squares.sd_intervals(level)
        loose = with_tails(sds, spreads, rng)
        sources = source_quantities(squares.sources, loose, widened(anova, spreads), anova)
        interval = squares.estimate(design.mean, design.mean_weights).interval(level, "t")
        draws = Draws(reflected(design.mean + found["error"] * squares.unit, self.bounds))
        mean = Quantity(
            "mean", draws, confidence=by_method(interval.within(self.bounds)), bounds=self.bounds
        )
        return Solution([*sources, mean], found.diagnostics, {"sd": sds.reshape(-1, len(spreads))})

    def describe(self, result: Result) -> list[Block]:
        mean, sources = result.quantity("mean"), self.design.squares.sources
        blocks: list[Block] = [
            f"{self.score}: {len(self.values):,} runs. Each source's levels count as random.",
            "",
            *source_table(result),
        ]
        if len(sources) > 1:
            largest = result.quantity("sd").draws.argmax(axis=1)
            chances = np.bincount(largest, minlength=len(sources)) / len(largest)
            order = np.argsort(-chances)
            leaders = [
                sources[i]
                for i in order[: 1 + np.searchsorted(np.cumsum(chances[order]), result.level)]
            ]
            blocks.append(
                f"The largest source is {leaders[0]}."
                if len(leaders) == 1
                else f"These data can't tell which of {name_list(leaders)} is the largest source."
            )
        heading = f"mean {digits_for(result, mean)(self.design.mean)}"
        return [*blocks, "", interval_table(result, mean, heading)]

    def plot(self, result: Result, kind: str | None, **options: Any) -> "Figure":
        from howsure.analyses.variance.plots import plot_relative

        if kind in (None, "sd") and list(options) == ["relative_to"]:
            return plot_relative(result, options["relative_to"])
        return super().plot(result, kind, **options)

    def observed(self) -> Mapping[str, Any]:
        return {"score": ("run", self.values)}

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        return self._new_scores(_fitted_sds(result)[rows], rng)

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        return self._new_scores(self.prior_draws(count, rng), rng)

    def log_likelihood(self, result: Result) -> Floats:
        sds, codes = _fitted_sds(result), self.design.codes
        effects = [Effect(c, sds[:, [i]]) for i, c in enumerate(codes)]
        if not self.design.has_residual:
            raise InputError(
                "With no repeated run there is no noise, and so no pointwise likelihood."
            )
        same = np.zeros(len(self.values), np.intp)
        effects[-1] = Effect(same, np.full((len(sds), 1), np.inf))
        noise = Effect(same, sds[:, -1:])
        return pointwise_log_likelihood(
            self.values - self.design.mean, effects, noise, result.generator()
        )

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        count = int(np.clip(2_000_000 // len(self.values), 200, REPLICATES))
        rows = rng.integers(len(result.quantity().draws), size=count)
        left = scores = np.vstack([self.values, self.simulate(result, rows, rng)])
        groups = [codes for codes in self.design.codes if np.median(np.bincount(codes)) > 1]
        for codes in groups * 3:
            left = less_means(left, codes)
        found = [
            (
                "diverged run",
                worst_outlier(left),
                "One run lies far from what its sources predict, and inflates the sds. Check it.",
            )
        ]
        if groups:
            sizes = [
                np.log(
                    np.abs(left) @ summing(c) / np.bincount(c) + 1e-3 * self.design.squares.unit
                ).std(axis=1)
                for c in groups
            ]
            found.append(
                (
                    "unequal spread",
                    _most_extreme(sizes),
                    "Some levels are noisier than others, so the residual sd is only an "
                    "average. Try the score's log, or seeds() with that source as config=.",
                )
            )
        if many := [codes for codes in self.design.codes if codes.max() >= 7]:
            splits = [two_modes(scores @ summing(c) / np.bincount(c)) for c in many]
            found.append(
                (
                    "two modes",
                    _most_extreme(splits),
                    "The scores fall into two groups, which no sd describes. Report both.",
                )
            )
        return [Symptom(name, values[0], values[1:], finding) for name, values, finding in found]

    def too_small(self) -> str | None:
        runs = len(self.values)
        return f"With only {runs} runs, a pass does not mean much." if runs < 20 else None

    def other_priors(self) -> Mapping[str, Fit]:
        others = {
            "smaller effects": replace(self, reach=self.reach / 3),
            "larger effects": replace(self, reach=self.reach * 10),
        }
        return others | ({"the default": replace(self, prior={})} if self.prior else {})

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats:
        return self.scales.draw(count, rng) * self.design.squares.unit

    def _new_scores(self, sds: Floats, rng: np.random.Generator) -> Floats:
        parts = (Effect(codes, sds[:, [i]]).draw(rng) for i, codes in enumerate(self.design.codes))
        return reflected(sum(parts, np.full(1, self.design.mean)), self.bounds)


def _fitted_sds(result: Result) -> Floats:
    """The normal model's own sds. A saved result without them reports just these."""
    return result.latent.get("sd", result.quantity("sd").draws)


def _most_extreme(statistics: list[Floats]) -> Floats:
    """The largest of several statistics, each in the standard units of all its values."""
    values = np.array(statistics).T
    return ((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-9)).max(axis=1)
