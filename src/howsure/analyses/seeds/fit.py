"""The Fit of a seed study."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy import special

from howsure.analyses.components import source_quantities
from howsure.analyses.effects import pointwise_log_likelihood
from howsure.analyses.seeds import checks
from howsure.analyses.seeds.counterparts import Counterparts
from howsure.analyses.seeds.description import describe_study
from howsure.analyses.seeds.study import POOLING, STUDENT_DF, SeedPrior, Study
from howsure.analyses.shrinkage import shrink
from howsure.analyses.tails import widened, with_tails
from howsure.core.groups import coordinate, label_text
from howsure.core.types import POSITIVE, UNBOUNDED, UNIT, Better, Bounds, Floats, Integers
from howsure.frequentist.estimate import Estimate
from howsure.inference.diagnostics import Diagnostics
from howsure.inference.engines import sample
from howsure.models.closed_forms.posterior import Draws, reflected
from howsure.inference.recipe import Recipe
from howsure.results.digits import chance
from howsure.results.document import Block
from howsure.results.fit import Counterpart, Fit, Solution
from howsure.comparisons.quantity import Quantity, by_methods
from howsure.results.ranks import rank_quantity
from howsure.results.result import Result
from howsure.models.symptoms import Symptom

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Student's t has no sd at these degrees of freedom. This many scales hold the same 68%.
_STUDENT_SD = float(special.stdtrit(STUDENT_DF, special.ndtr(1)))
_SHAPELESS_RUNS = 10


@dataclass(frozen=True)
class SeedStudy(Fit):
    """A study of the score called `score`, with normal or `student` noise."""

    analysis: ClassVar[str] = "seeds"
    outcome: ClassVar[str] = "score"

    study: Study
    score: str
    bounds: Bounds
    better: Better
    n: int | None
    student: bool
    prior: SeedPrior
    adjust: str

    @cached_property
    def counterparts(self) -> Counterparts:
        """The frequentist side."""
        return Counterparts(self.study, self.adjust)

    def recipe(self) -> Recipe:
        return self.study.recipe(self.prior, self.student)

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        study, runs = self.study, self.study.runs
        # Student noise samples every effect, whose funnels are beyond importance sampling.
        parameters = math.inf if self.student else study.parameters()
        found = sample(self.recipe(), engine, rng, parameters)
        sds = {term: np.atleast_3d(found[f"{term}_sd"]) * study.unit for term in study.terms}
        means = reflected(runs.means + found["mean"] * study.unit, self.bounds)
        latent = {term: sd.reshape(-1, sd.shape[-1]) for term, sd in sds.items()}
        new_runs = self._new_runs(means, sds, rng)
        if self.student:
            sds["noise"] = sds["noise"] * _STUDENT_SD

        def by_config(name: str, draws: Floats, *intervals: Any, **options: Any) -> Quantity:
            confidence = {} if self.student else by_methods(*intervals)
            reason = "t intervals assume normal noise" if self.student else "it needs two runs"
            return Quantity(
                name, Draws(draws), runs.config.levels, "config", confidence, reason, **options
            )

        counterparts = self.counterparts
        mean = by_config("mean", means, counterparts.means(level, self.bounds), bounds=self.bounds)
        quantities = [mean, _shrunk(mean, engine, rng)]
        if runs.level != "fold":
            seed_sd = np.sqrt(
                sum(sd**2 for term, sd in sds.items() if term not in ("fold", "own_fold"))
            )
            plain, spreads = counterparts.seed_sds(level), study.seed_spreads * (not self.student)
            loose = with_tails(seed_sd, spreads, rng), widened(plain, spreads), plain
            quantities.append(by_config("seed_sd", *loose, bounds=POSITIVE, better="lower"))
        intervals = counterparts.new_runs(level, self.bounds)
        quantities.append(by_config("new_run", new_runs, intervals, bounds=self.bounds))
        if len(mean) > 1:
            significant = None if self.student else counterparts.pairs.significant(level)
            quantities.append(rank_quantity(mean, self.better, level, runs.means, significant))
        sources, diagnostics = self._sources(sds, level, engine, rng)
        return Solution([*quantities, *sources], found.diagnostics.weakest(diagnostics), latent)

    def describe(self, result: Result) -> list[Block]:
        return describe_study(result, self.study, self.score, self.n, self.student)

    def plot(self, result: Result, kind: str | None, **options: Any) -> "Figure":
        figure = super().plot(result, kind, **options)
        if kind in (None, "mean"):
            from howsure.analyses.seeds.plots import add_runs

            add_runs(figure, self.study.runs, f"{self.score} ({self.better} is better)")
        return figure

    def estimate(self) -> Estimate | None:
        return None if self.student else self.counterparts.estimate(0)

    def contrast(self, result: Result, quantity: Quantity, a: int, b: int) -> Counterpart:
        if quantity.name != "mean":
            return Counterpart(f"in {quantity.name}")
        shared = " and ".join(self.counterparts.paired_on(a, b))
        basis = f"paired on {shared}" if shared else "from independent runs"
        confidence = (
            {} if self.student else self.counterparts.difference(a, b, result.level, self.bounds)
        )
        # Two runs have seeds of their own but one fold, whose shared effect cancels.
        apart = sum(
            (sd[:, [a, b] if sd.shape[1] > 1 else [0, 0]] ** 2).sum(axis=1)
            for term, sd in result.latent.items()
            if term != "fold"
        )
        lead = (quantity.draws[:, a] - quantity.draws[:, b]) * (
            1 if self.better == "higher" else -1
        )
        wins = (
            special.stdtr(STUDENT_DF, lead / np.sqrt(2 * apart))
            if self.student
            else special.ndtr(lead / np.sqrt(apart))
        )
        draws = Draws(wins.reshape(quantity.posterior.values.shape[:2]))
        first, second = (label_text(quantity.labels[i]) for i in (a, b))
        remark = (
            f"One new run of {first} beats one of {second} with probability {chance(wins.mean())}."
        )
        run_wins = Quantity("run_wins", draws, bounds=UNIT, percent=True)
        return Counterpart(basis, confidence, [run_wins], [remark])

    def observed(self) -> Mapping[str, Any]:
        runs = self.study.runs
        factors = {"config": runs.config, "seed": runs.seed.labels, "fold": runs.fold.labels}
        labels = {
            f"run_{name}": ("run", coordinate(f.levels)[f.codes]) for name, f in factors.items()
        }
        if runs.level == "seed":
            del labels["run_fold"]
        return {"score": ("run", runs.values), **labels}

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        sds = {term: sd[rows] for term, sd in result.latent.items()}
        return reflected(
            checks.simulate(self.study.runs, self._centres, sds, self._df, rng), self.bounds
        )

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        sds = checks.prior_sds(self.study, self.prior, count, rng)
        return reflected(
            checks.simulate(self.study.runs, self._centres, sds, self._df, rng), self.bounds
        )

    def log_likelihood(self, result: Result) -> Floats:
        runs = self.study.runs
        flat = {"own": np.full((len(result.latent["noise"]), 1), np.inf)}
        *effects, noise = checks.effects(runs, flat | dict(result.latent))
        scores = runs.values - self._centres[runs.config.codes]
        return pointwise_log_likelihood(scores, effects, noise, result.generator(), self._df)

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        return checks.symptoms(self.study, result.latent, self._df, rng)

    def too_small(self) -> str | None:
        most = int(self.study.runs.config.counts().max())
        if most >= 10:
            return None
        return (
            f"With at most {most} runs of a config, a pass does not mean much: two modes would not "
            "show, nor would a collapse that these runs happened to avoid."
        )

    def other_priors(self) -> Mapping[str, Fit]:
        prior = self.prior
        others = {
            f"{name} pooling of the noise": replace(prior, pooling=name)
            for name in POOLING
            if len(self.study.runs.means) > 1
        }
        others |= {
            "smaller effects": replace(prior, reach=prior.reach / 3),
            "larger effects": replace(prior, reach=prior.reach * 10),
            "noise from the data alone": replace(prior, noise=None),
            "noise near its sample value": replace(prior, noise=2 * self.study.unit),
        }
        return {
            name: replace(self, prior=other) for name, other in others.items() if other != prior
        }

    @property
    def _df(self) -> float:
        return STUDENT_DF if self.student else np.inf

    @property
    def _centres(self) -> Floats:
        """Where simulated runs lie: a replicate of these runs keeps each config's level."""
        runs = self.study.runs
        return np.nanmedian(runs.scores, axis=(0, 1)) if self.student else runs.means

    def _new_runs(
        self, means: Floats, sds: Mapping[str, Floats], rng: np.random.Generator
    ) -> Floats:
        """Each config with a new seed of its own, on one new fold."""
        noise = (
            rng.standard_t(STUDENT_DF, means.shape)
            if self.student
            else rng.standard_normal(means.shape)
        )
        runs = means + sds["noise"] * noise
        if others := [sd**2 for term, sd in sds.items() if term not in ("noise", "fold")]:
            runs += np.sqrt(sum(others)) * rng.standard_normal(means.shape)
        if "fold" in sds:
            runs += sds["fold"] * rng.standard_normal(sds["fold"].shape)
        # Many runs show their own shape, such as a second mode, so a growing share repeats one.
        seen = self.study.runs
        for config in np.flatnonzero((counts := seen.config.counts()) > _SHAPELESS_RUNS):
            share = (counts[config] - _SHAPELESS_RUNS) / (counts[config] + _SHAPELESS_RUNS)
            repeated = rng.random(means.shape[:2]) < share
            deviations = seen.values[seen.config.codes == config] - self._centres[config]
            runs[repeated, config] = means[repeated, config] + rng.choice(
                deviations, repeated.sum()
            )
        return reflected(runs, self.bounds)

    def _sources(
        self, sds: Mapping[str, Floats], level: float, engine: str, rng: np.random.Generator
    ) -> tuple[list[Quantity], Diagnostics | None]:
        """Each source's sd over all configs.

        The per-config sds have long upper tails by design, so their average would be too high.
        The sources come from the model of `variance`, in which each has one sd.
        """
        squares = self.study.mean_squares
        if self.student:
            typical = np.stack([np.median(sd, axis=-1) for sd in sds.values()], axis=-1)
            return source_quantities(squares.sources, typical), None
        scales = squares.scales({}, 2 * self.prior.reach)
        found = sample(squares.recipe(scales), engine, rng)
        draws = (
            np.resize(found["sd"], (*sds["noise"].shape[:2], len(squares.sources))) * squares.unit
        )
        draws[..., -1] = np.sqrt(draws[..., -1] ** 2 + self.study.floor.min())
        spreads, anova = self.study.source_spreads, squares.sd_intervals(level)
        loose = with_tails(draws, spreads, rng), widened(anova, spreads), anova
        return source_quantities(squares.sources, *loose), found.diagnostics


def _shrunk(mean: Quantity, engine: str, rng: np.random.Generator) -> Quantity:
    """Scores near a bound are less noisy, so those with a range are pooled on the logit scale."""
    low, reach = mean.bounds[0], mean.bounds[1] - mean.bounds[0]
    if len(mean) == 1 or not np.isfinite(reach):
        return shrink(mean, "shrunk_mean", engine, rng)
    logits = Draws(special.logit(np.clip((mean.posterior.values - low) / reach, 1e-12, 1 - 1e-12)))
    pooled = shrink(replace(mean, posterior=logits, bounds=UNBOUNDED), "shrunk_mean", engine, rng)
    values = low + reach * special.expit(pooled.posterior.values)
    return replace(pooled, posterior=Draws(values), bounds=mean.bounds)
