"""Ratings of the models in an arena."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import special

from howsure.analyses.arena.davidson import Davidson, outcome_chances
from howsure.analyses.arena.matches import AVERAGE_RATING, ELO, SCORES, Matches
from howsure.analyses.arena.sandwich import Sandwich
from howsure.core.checks import check_choice
from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.core.interval import Interval
from howsure.core.progress import progress_bar
from howsure.core.types import TIE, UNIT, Floats, Integers, Label
from howsure.frequentist.estimate import Estimate
from howsure.frequentist.pairs import JointEstimates
from howsure.inference.diagnostics import CHAINS, Diagnostics, affordable_draws
from howsure.inference.engines import ENGINES, sample
from howsure.models.closed_forms.posterior import Draws
from howsure.inference.recipe import Recipe
from howsure.results.display import ranking_table, with_interval
from howsure.results.document import Block
from howsure.results.fit import Counterpart, Fit, Solution
from howsure.comparisons.quantity import Quantity, by_method
from howsure.results.ranks import rank_quantity
from howsure.results.result import Result
from howsure.models.symptoms import REPLICATES, Symptom

METHOD = "sandwich"
# Where many pairs met there are fewer draws, so that draws × pairs is about this.
PAIRS_WEIGHED = 100_000_000


@dataclass(frozen=True)
class ArenaRatings(Fit):
    """The votes among `models`, which are listed best first.

    `clusters` is their number, or 0 for independent votes. `prior_sd` is in Elo points.
    """

    analysis: ClassVar[str] = "arena"
    outcome: ClassVar[str] = "score"

    models: tuple[Label, ...]
    matches: Matches
    sandwich: Sandwich
    clusters: int
    prior_sd: float

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        size, joint = len(self.models), self._joint
        parameters, ties, diagnostics = self._sample(engine, rng)
        latent = {"nu": ties.ravel()}
        if self.clusters:
            parameters = self.sandwich.widened(parameters, size, rng)
        draws = Draws(AVERAGE_RATING + ELO * parameters[..., :size])
        rating = Quantity(
            "rating", draws, self.models, "model", {METHOD: joint.intervals(level, METHOD)}
        )
        ranks = rank_quantity(rating, "higher", level, joint.values, joint.pairs.significant(level))
        quantities = [rating, ranks]
        if self.matches.position:
            found = self.sandwich
            effect = Estimate(
                ELO * found.values[-1], ELO * found.covariance[-1, -1] ** 0.5, found.df[-1]
            )
            confidence = by_method(effect.interval(level, METHOD, test=True))
            quantities.append(
                Quantity("position_effect", Draws(ELO * parameters[..., -1]), confidence=confidence)
            )
        return Solution(quantities, diagnostics, latent)

    def recipe(self) -> Recipe:
        return self._model.recipe()

    def contrast(self, result: Result, quantity: Quantity, a: int, b: int) -> Counterpart:
        if quantity.name != "rating":
            return Counterpart()
        confidence = self._joint.pairs.difference(a, b, result.level, METHOD)
        (gap,), values = confidence[METHOD], quantity.posterior.values
        share, low, high = special.expit(np.array([gap.estimate, gap.lower, gap.upper]) / ELO)
        rate = Quantity(
            "win_rate",
            Draws(special.expit((values[..., a] - values[..., b]) / ELO)),
            confidence=by_method(Interval(share, low, high, result.level, "confidence", METHOD)),
            bounds=UNIT,
            percent=True,
        )
        remark = (
            f"{label_text(self.models[a])} is expected to win {with_interval(result, rate)} of "
            f"votes against {label_text(self.models[b])}, with a tie as half."
        )
        return Counterpart("in Elo points", confidence, [rate], [remark])

    def describe(self, result: Result) -> list[Block]:
        votes, ties = int(self.matches.votes.sum()), int(self.matches.counts[:, TIE].sum())
        blocks = [
            f"Elo ratings of {len(self.models):,} models from {counted(votes, 'vote')}, with "
            f"{counted(ties, 'tie')} (higher is better; the average is {AVERAGE_RATING:,.0f})",
            *ranking_table(result, result.quantity(), "model"),
        ]
        if self.matches.position:
            effect = with_interval(result, result.quantity("position_effect"))
            blocks.append(f"Being shown first is worth {effect} points. The ratings are net of it.")
        if self.clusters:
            return [*blocks, f"The {self.clusters:,} clusters are treated as a random sample."]
        return [*blocks, "Votes are treated as independent. If some share a prompt, use cluster=."]

    def observed(self) -> Mapping[str, Any]:
        from howsure.core.groups import coordinate

        matches, names = self.matches, coordinate(self.models)
        columns = {
            "score": matches.scores,
            "ties": matches.counts[:, TIE],
            "votes": matches.votes,
            "a": names[matches.first],
            "b": names[matches.second],
        }
        return {name: ("pair", values) for name, values in columns.items()}

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        draws = self._draws(result, rows)
        return np.array([self._new_votes(*draw, rng) @ SCORES for draw in draws])

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        even = rng.random(count) * self._model.has_ties
        draws = zip(self._from_prior(count, rng), 2 * even / (1 - even), strict=True)
        return np.array([self._new_votes(*draw, rng) @ SCORES for draw in draws])

    def log_likelihood(self, result: Result) -> Floats:
        counts, design = self.matches.counts, self.matches.design
        orders = special.gammaln(self.matches.votes + 1) - special.gammaln(counts + 1).sum(axis=1)
        return orders + np.array(
            [
                special.xlogy(counts, outcome_chances(design @ parameters, ties)).sum(axis=1)
                for parameters, ties in self._draws(result, slice(None))
            ]
        )

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        matches, n = self.matches, self.matches.votes
        count = int(np.clip(10**7 // len(n), 200, REPLICATES))
        draws = self._draws(result, rng.integers(len(result.latent["nu"]), size=count))
        parameters, ties = (np.median(part, axis=0) for part in zip(*draws, strict=True))
        chances = outcome_chances(matches.design @ parameters, ties)
        score, tie = chances @ SCORES, chances[:, TIE]
        variances = n * np.array([chances @ SCORES**2 - score**2, tie * (1 - tie)]) + 0.25

        def statistics(counts: Floats) -> list[float]:
            misses = np.array([counts @ SCORES - n * score, counts[:, TIE] - n * tie])
            return [*(misses**2 / variances).mean(axis=1), misses[0].sum() / n.sum()]

        values = np.array(
            [statistics(matches.counts), *(statistics(self._new_votes(*d, rng)) for d in draws)]
        )
        findings = {
            "misfit of pairs": "Some pairs depart from their ratings: votes may be related (see "
            "cluster=), or no one rating says who beats whom. For one pair, use howsure.win_rate.",
            "misfit of ties": "Some pairs tie more often than others with the same gap. Compare "
            "with the confidence intervals, which assume nothing about ties.",
            "lead of the first side": "The side a model is shown on matters. Use position=True.",
        }
        wanted = [True, self._model.has_ties, not matches.position]
        return [
            Symptom(name, column[0], column[1:], finding, two_sided="side" in name)
            for (name, finding), column, shown in zip(
                findings.items(), values.T, wanted, strict=True
            )
            if shown
        ]

    def too_small(self) -> str | None:
        if self.matches.votes.mean() >= 3:
            return None
        return "With so few votes for each pair, a pass does not mean much."

    def other_priors(self) -> Mapping[str, Fit]:
        return {
            f"sd {self.prior_sd * factor:g}": replace(self, prior_sd=self.prior_sd * factor)
            for factor in (0.5, 2)
        }

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats:
        count = min(count, 20_000_000 // len(self.models))
        return AVERAGE_RATING + ELO * self._from_prior(count, rng)[:, : len(self.models)]

    @cached_property
    def _model(self) -> Davidson:
        return Davidson(self.matches.merged(), self.prior_sd / ELO)

    @cached_property
    def _joint(self) -> JointEstimates:
        found, size = self.sandwich, len(self.models)
        ratings = AVERAGE_RATING + ELO * found.values[:size]
        return JointEstimates(ratings, ELO**2 * found.covariance[:size, :size], found.df[:size])

    def _sample(self, engine: str, rng: np.random.Generator) -> tuple[Floats, Floats, Diagnostics]:
        """The parameters as (chain, draw, parameter), and Davidson's nu."""
        model = self._model
        if check_choice("engine", engine, ENGINES) in ("auto", "importance"):
            from howsure.inference.importance import resampled_points

            with progress_bar("Fitting") as bar:
                start = model.proposal(self.sandwich.values)
                size, pairs = len(start.centre), len(model.matches.votes)
                count = affordable_draws(PAIRS_WEIGHED // pairs)
                weighted = resampled_points(model.log_density, size, rng, bar, start, count)
            if weighted is not None and weighted[1].ok:
                parameters, ties = model.unpacked(weighted[0])
                return parameters.reshape(CHAINS, -1, parameters.shape[1]), ties, weighted[1]
            engine = "nuts"
        found = sample(model.recipe(), engine, rng)
        ties = found["nu"] if model.has_ties else np.zeros(found["parameters"].shape[:2])
        return found["parameters"], ties, found.diagnostics

    def _draws(self, result: Result, rows: Integers | slice) -> list[tuple[Floats, float]]:
        """The parameters and nu of some posterior draws."""
        parts = [result.quantity().draws[rows] - AVERAGE_RATING]
        if self.matches.position:
            parts.append(result.quantity("position_effect").draws[rows])
        return list(zip(np.hstack(parts) / ELO, result.latent["nu"][rows], strict=True))

    def _from_prior(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((count, self._model.root.shape[1])) @ self._model.root.T

    def _new_votes(self, parameters: Floats, ties: float, rng: np.random.Generator) -> Floats:
        chances = outcome_chances(np.clip(self.matches.design @ parameters, -50, 50), ties)
        return rng.multinomial(self.matches.votes.astype(int), chances).astype(float)
