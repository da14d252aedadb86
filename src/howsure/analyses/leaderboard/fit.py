"""The leaderboard's Fit: its quantities, comparisons, checks and printed form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import scipy

from howsure.models.beta_priors import NAMED_PRIORS, BetaPrior, other_beta_priors
from howsure.analyses.compare.designs import PAIRED_PRIOR
from howsure.analyses.compare.fits import PairedOutcomes
from howsure.analyses.leaderboard.designs import Board, Breakdown
from howsure.analyses.leaderboard.pairs import ModelPairs
from howsure.analyses.leaderboard.text import adjustment_remarks, describe_board
from howsure.analyses.shrinkage import shrink
from howsure.core.types import UNIT, Better, Bounds, Floats, Integers
from howsure.frequentist.estimate import Estimate
from howsure.inference.diagnostics import CHAINS, Diagnostics, affordable_draws
from howsure.inference.engines import sample, wants_exact
from howsure.models.closed_forms.posterior import Draws, Exact, reflected
from howsure.inference.recipe import Recipe
from howsure.results.document import Block
from howsure.results.fit import UNSAVED, Counterpart, Fit, Solution
from howsure.comparisons.quantity import Quantity, by_method
from howsure.results.ranks import rank_quantity
from howsure.results.result import Result
from howsure.models.symptoms import REPLICATES, Symptom, two_modes, worst_outlier

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# With many labels there are fewer draws of each, to hold about this many.
NUMBERS_DRAWN = 6_000_000


@dataclass(frozen=True, eq=False)
class Leaderboard(Fit):
    """Many models' scores, best first.

    Attributes
    ----------
    level : float
        At which small samples' posteriors are widened to match their t intervals.
    prior : (float, float) or None
        The Beta prior of each share; None for the default.
    columns : mapping or None
        A published table's other numbers, which a plot can set the scores against.
    """

    analysis: ClassVar[str] = "leaderboard"
    plots: ClassVar[tuple[str, ...]] = ("forest", "matrix", "points")
    outcome: ClassVar[str] = "score"

    board: Board
    better: Better
    adjust: str
    level: float
    prior: BetaPrior | None = None
    columns: Mapping[Any, Floats] | None = field(default=None, metadata=UNSAVED)

    @cached_property
    def pairs(self) -> ModelPairs:
        """The frequentist comparisons of the overall scores."""
        return ModelPairs(self.board.overall, self.adjust, self.board.only)

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        board, overall = self.board, self.board.overall
        draws, diagnostics = self._overall_draws(engine, rng)
        score = Quantity(
            "score",
            Draws(draws.reshape(CHAINS, -1, len(overall))),
            board.models,
            "model",
            {overall.method: overall.confidence(level)},
            bounds=overall.scale.bounds,
            percent=overall.scale.shares and overall.scale.bounds == UNIT,
            least_critical=overall.least_critical(level),
        )
        significant = self.pairs.significant(level)
        quantities = [
            score,
            self._shrunk(score, engine, rng),
            rank_quantity(score, self.better, level, overall.comparable(), significant),
        ]
        for name, parts in self._breakdowns.items():
            if parts:
                quantities.append(self._broken_down(name, parts, score, rng))
        return Solution(quantities, diagnostics)

    def recipe(self) -> Recipe:
        if self._two_models:
            return self._two_models.recipe()
        return self.board.overall.recipe(self._beta, self.level)

    def contrast(self, result: Result, quantity: Quantity, a: int, b: int) -> Counterpart:
        if quantity.name == "score":
            intervals = self.pairs.intervals(a, b, result.level)
            remarks = adjustment_remarks(self.adjust, len(quantity))
            return Counterpart(self.board.basis, by_method(*intervals), remarks=remarks)
        if parts := self._breakdowns.get(quantity.name):
            cells = _cells(parts)
            (part, i), (other, j) = cells[a], cells[b]
            if part == other:
                alone = ModelPairs(parts[part].standings, self.adjust).alone(i, j, result.level)
                return Counterpart(f"in {quantity.name}", by_method(alone))
        return Counterpart(f"in {quantity.name}")

    def describe(self, result: Result) -> list[Block]:
        return describe_board(result, self.board, self.pairs)

    def plot(self, result: Result, kind: str | None, **options: Any) -> "Figure":
        from howsure.analyses.leaderboard import plots

        if kind in (None, "forest") and options.keys() <= {"top"}:
            return plots.plot_forest(result, **options)
        if kind == "matrix" and options.keys() <= {"top"}:
            return plots.plot_matrix(result, **options)
        if kind == "points" and options.keys() <= {"x", "top"}:
            return plots.plot_points(result, self.columns, **options)
        return super().plot(result, kind, **options)

    def observed(self) -> Mapping[str, Any]:
        from howsure.core.groups import coordinate

        overall = self.board.overall
        data = {"score": ("model", overall.estimate), "se": ("model", overall.se)}
        return data | {"model": coordinate(self.board.models)}

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        return self._new_scores(result.quantity().draws[rows], rng)

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        overall, truths = self.board.overall, self.prior_draws(count, rng)
        if truths is None:
            spread = 3 * (np.ptp(overall.estimate) + overall.se.max())
            wide = rng.normal(overall.estimate.mean(), spread, (count, len(overall)))
            truths = reflected(wide, overall.scale.bounds)
        return self._new_scores(truths, rng)

    def log_likelihood(self, result: Result) -> Floats:
        overall, truths = self.board.overall, result.quantity().draws
        if overall.items is None:
            return scipy.stats.t.logpdf(overall.estimate, overall.df, truths, overall.se)
        unit, items = overall.scale.bounds[1], np.ceil(overall.items - 1e-6)
        return scipy.stats.binom.logpmf(
            np.round(overall.estimate / unit * items), items, truths / unit
        )

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        """Whether the models look like one normal population, as `shrunk_score` assumes."""
        if len(estimate := self.board.overall.estimate) < 4:
            return []
        draws = result.quantity().draws[:REPLICATES]
        noise = draws - draws.mean(axis=0)
        noise -= noise.mean(axis=1, keepdims=True)
        spread = np.sqrt(max(estimate.var() - noise.var(), 0))
        fields = np.vstack([estimate, rng.normal(noise, spread)])
        advice = "so shrunk_score may pull too far or too little. score and rank are not affected."
        return [
            Symptom(name, values[0], values[1:], f"{finding}, {advice}")
            for name, values, finding in [
                ("outlying model", worst_outlier(fields), "One model stands far from the others"),
                ("two groups of models", two_modes(fields), "The models fall into two groups"),
            ]
        ]

    def too_small(self) -> str | None:
        count = len(self.board.models)
        return f"With only {count} models, a pass does not mean much." if count < 10 else None

    def other_priors(self) -> Mapping[str, Fit]:
        if self.board.overall.items is None:
            return {}
        others = other_beta_priors(self._beta).items()
        return {name: replace(self, prior=prior) for name, prior in others}

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats | None:
        overall = self.board.overall
        if overall.items is None:
            return None
        # The models have one prior, so a sliding window saves holding draws for each.
        shares = overall.scale.bounds[1] * rng.beta(*self._beta, count + len(overall) - 1)
        return np.lib.stride_tricks.sliding_window_view(shares, len(overall))

    @property
    def _beta(self) -> BetaPrior:
        return self.prior or NAMED_PRIORS["uniform"]

    @property
    def _breakdowns(self) -> dict[str, Sequence[Breakdown]]:
        return {"task_score": self.board.tasks, "pass_at_k": self.board.passes}

    @property
    def _two_models(self) -> PairedOutcomes | None:
        """The model of `compare`, where it applies: for one pair, it needs no copula."""
        board = self.board
        if board.only is None or len(board.models) > 2 or self.prior:
            return None
        only_a, only_b = int(board.only[0, 1]), int(board.only[1, 0])
        both = round(board.overall.estimate[0] * board.items) - only_a
        counts = only_a, only_b, both, board.items - only_a - only_b - both
        return PairedOutcomes(board.basis, counts, PAIRED_PRIOR)

    def _overall_draws(self, engine: str, rng: np.random.Generator) -> tuple[Floats, Diagnostics]:
        overall, pair = self.board.overall, self._two_models
        if wants_exact(engine):
            parts = [*self.board.tasks, *self.board.passes]
            labels = len(overall) + sum(len(part.models) for part in parts)
            count = affordable_draws(NUMBERS_DRAWN // labels)
            diagnostics = Diagnostics("exact", ess=count, draws=count)
            if pair:
                draws = rng.dirichlet(np.add(pair.counts, pair.prior), count)
            else:
                draws = overall.draws(count, self._beta, self.level, rng)
        else:
            found = sample(self.recipe(), engine, rng)
            chains, diagnostics = found["shares" if pair else "score"], found.diagnostics
            draws = chains.reshape(-1, chains.shape[-1])
        uneven = overall.scale.shares or overall.stretches is not None
        if pair:
            draws = draws[:, :2] + draws[:, [2]]
        elif len(overall) == 2 and self.board.items and uneven and not self.prior:
            draws = _with_paired_t(draws, overall.gap(0, 1), overall.scale.bounds)
        return overall.in_range(draws), diagnostics

    def _shrunk(self, score: Quantity, engine: str, rng: np.random.Generator) -> Quantity:
        """Shares are pooled as angles, whose errors are near normal and the same size anywhere."""
        if self.board.overall.items is None:
            return shrink(score, "shrunk_score", engine, rng)
        unit = score.bounds[1]
        angles = Draws(np.arcsin(np.sqrt(np.minimum(score.posterior.values / unit, 1))))
        pooled = shrink(
            replace(score, posterior=angles, bounds=(0, np.pi / 2)), "shrunk_score", engine, rng
        )
        shares = Draws(unit * np.sin(pooled.posterior.values) ** 2)
        return replace(pooled, posterior=shares, bounds=score.bounds)

    def _broken_down(
        self, name: str, parts: Sequence[Breakdown], score: Quantity, rng: np.random.Generator
    ) -> Quantity:
        """A quantity whose labels are (model, task) or (model, k)."""
        cells, count = _cells(parts), len(score.draws)
        draws, owners = np.empty((len(cells), count)), np.array(cells)[:, 0]
        for number, part in enumerate(parts):
            rows = owners == number
            if part.key == 1 and name == "pass_at_k":
                draws[rows] = score.draws.T
            else:
                own = part.standings.draws(count, self._beta, self.level, rng)
                draws[rows] = part.standings.in_range(own).T
        intervals = [part.standings.confidence(self.level) for part in parts]
        labels = [(self.board.models[parts[p].models[i]], parts[p].key) for p, i in cells]
        methods = sorted({part.standings.method for part in parts})
        return Quantity(
            name,
            Draws(draws.T.reshape(CHAINS, -1, len(cells))),
            tuple(labels),
            "model_task" if name == "task_score" else "model_k",
            {" or ".join(methods): [intervals[p][i] for p, i in cells]},
            bounds=score.bounds,
            percent=score.percent,
        )

    def _new_scores(self, truths: Floats, rng: np.random.Generator) -> Floats:
        """What each model would score on new items, taken one model at a time."""
        overall = self.board.overall
        if overall.items is None:
            noise = overall.se * rng.standard_t(overall.df, truths.shape)
            return reflected(truths + noise, overall.scale.bounds)
        unit, items = overall.scale.bounds[1], np.ceil(overall.items - 1e-6).astype(np.int64)
        return unit * rng.binomial(items, truths / unit) / items


def _cells(parts: Sequence[Breakdown]) -> list[tuple[int, int]]:
    """For each label of a breakdown, its part and its row there. A model's labels are together."""
    cells = [(m, p, i) for p, part in enumerate(parts) for i, m in enumerate(part.models.tolist())]
    return [(part, row) for _, part, row in sorted(cells)]


def _with_paired_t(scores: Floats, gap: Estimate, bounds: Bounds) -> Floats:
    """Give two related scores the difference that `compare` does, keeping their midpoint.

    Their own priors, or their skew, would move it from the paired t posterior.
    """
    lowest, highest = bounds
    posterior = Exact("t", (gap.df, gap.value, gap.se), 0, (lowest - highest, highest - lowest))
    places = np.argsort(np.argsort(scores[:, 0] - scores[:, 1]))
    half = posterior.quantile((places + 0.5) / len(places)) / 2
    middle = np.clip(scores.mean(axis=1), lowest + np.abs(half), highest - np.abs(half))
    return np.column_stack([middle + half, middle - half]).clip(*bounds)
