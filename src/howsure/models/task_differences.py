"""How the difference between two models varies from task to task (Benavoli et al. 2017)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from howsure.core.blocks import blocks
from howsure.core.types import Floats
from howsure.frequentist.new_task import TaskGaps
from howsure.models.base import Model, NamedDraws, Observed, Reduction, add_dim
from howsure.models.symptoms import REPLICATES, Symptom, too_few, two_modes

# The sd of the typical difference's prior, in units of the differences' own spread.
CENTRE_SD = 10.0
# The rate of the Gamma(2, rate) prior on the degrees of freedom past 1 (Juárez and Steel 2010).
TAIL_RATE = 0.1
# In a prediction, the fitted Student-t counts as this many tasks beside those that were seen.
# Alone, it would give next to no weight to a minority of tasks that go the other way.
SHAPE_WEIGHT = 25
# The log-precisions, in their own sds, at which the reduction integrates a task's precision out.
_NODES = np.linspace(-11, 4, 21)
# So many terms of that integral are held at a time, which fit the processor's cache.
_TERMS = 2**16


@dataclass(frozen=True, eq=False)
class TaskDifferences(Model):
    """Each task's true difference is Student-t, and is seen with normal error.

    Attributes
    ----------
    gaps : TaskGaps
        The observed differences and their errors.
    centre, scale : float
        The location and size of the priors.
    reach : float
        The largest difference that there can be.
    tail_rate : float
    by_task : bool
        Whether each task's own true difference is drawn too, as `shrunk_difference`.
    """

    kind: ClassVar = "estimates"

    gaps: TaskGaps
    centre: float
    scale: float
    reach: float
    tail_rate: float = TAIL_RATE
    by_task: bool = False

    @classmethod
    def of(cls, gaps: TaskGaps, reach: float, by_task: bool = False) -> Self:
        """With weak priors on the scale of these differences."""
        noise = np.hypot(np.median(gaps.errors), gaps.shared_error)
        scale = float(np.hypot(gaps.differences.std(ddof=1), noise))
        return cls(gaps, float(np.median(gaps.differences)), scale, reach, by_task=by_task)

    def define(self, pm: Any) -> None:
        gaps, count = self.gaps, len(self.gaps.tasks)
        task = add_dim(pm, "task", gaps.tasks)
        prior = "typical_difference", self.centre, CENTRE_SD * self.scale
        if np.isfinite(self.reach):
            typical = pm.TruncatedNormal(*prior, lower=-self.reach, upper=self.reach)
        else:
            typical = pm.Normal(*prior)
        spread = pm.HalfCauchy("task_spread", self.scale)
        df = 1 + pm.Gamma("df_past_one", 2, self.tail_rate)

        # A Student-t is a normal whose precision is Gamma. The true differences are summed out.
        task_sd = spread / pm.math.sqrt(pm.Gamma("task_precision", df / 2, df / 2, dims=task))
        variance = task_sd**2 + gaps.errors**2
        expected = typical + gaps.shared_error * pm.StudentT("shared_luck", gaps.shared_df)
        observed = pm.Normal(
            "task_difference",
            expected,
            pm.math.sqrt(variance),
            observed=gaps.differences,
            dims=task,
        )

        # A new task has the true difference of one that was seen, or another from the Student-t.
        reliability = task_sd**2 / variance
        unsure = pm.math.sqrt(reliability) * gaps.errors * pm.Normal("seen_deviation", dims=task)
        seen = typical + reliability * (observed - expected) + unsure
        pm.Deterministic(
            "shrunk_difference", pm.math.clip(seen, -self.reach, self.reach), dims=task
        )
        unseen = typical + spread * pm.StudentT("unseen_deviation", df)
        pick = pm.math.floor(pm.Uniform("pick", 0, count + SHAPE_WEIGHT)).astype(int)
        new = pm.math.concatenate([seen, unseen[None]])[pm.math.minimum(pick, count)]
        pm.Deterministic("difference", pm.math.clip(new, -self.reach, self.reach))

    def observed(self) -> Observed:
        return Observed("task_difference", "task", self.gaps.differences, self.gaps.tasks)

    def constants(self) -> Mapping[str, Any]:
        return {"se": ("task", self.gaps.errors)}

    def reduction(self) -> Reduction:
        seen = (self.gaps.differences - self.centre) / self.scale
        start = np.array([np.median(seen), np.log(max(seen.std(), 0.3)), 2.5, 0.0])
        return Reduction(self._log_density, start, None, self._complete)

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        expected, spread, df = self._parameters(draws)
        tasks = zip(self.gaps.differences, self.gaps.errors, strict=True)
        precisions = [_precision(gap - expected, error, spread, df, rng) for gap, error in tasks]
        return {"task_precision": np.transpose(precisions)}

    def other_priors(self) -> Mapping[str, Model]:
        return {
            "a third as wide": replace(self, scale=self.scale / 3),
            "three times as wide": replace(self, scale=self.scale * 3),
            "heavier tails": replace(self, tail_rate=self.tail_rate * 3),
            "lighter tails": replace(self, tail_rate=self.tail_rate / 3),
        }

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        if (count := len(self.gaps.tasks)) < 5:
            return []
        parameters = np.array(self._parameters(draws))
        expected, spread, df = rng.choice(parameters, REPLICATES, axis=1)[..., None]
        # These are new tasks. Given their own precisions, the seen ones would hide a misfit.
        truths = expected + spread * rng.standard_t(df, (REPLICATES, count))
        sets = np.vstack([self.gaps.differences, rng.normal(truths, self.gaps.errors)])
        low, middle, high = np.quantile(sets, [0.1, 0.5, 0.9], axis=1)
        skew = (low + high - 2 * middle) / np.maximum(high - low, 1e-300)
        split = two_modes(np.clip(sets, low[:, None], high[:, None]))
        lopsided = "The differences are lopsided across tasks. Normalise the scores, or take logs."
        kinds = "The tasks fall into two kinds. Compare on each kind apart, with where=."
        return [
            Symptom.of("skew across tasks", skew, lopsided, two_sided=True),
            Symptom.of("two kinds of task", split, kinds),
        ]

    def too_small(self) -> str | None:
        return too_few(len(self.gaps.tasks), "task", 15)

    def _parameters(self, draws: NamedDraws) -> tuple[Floats, Floats, Floats]:
        """The centre of the observed differences, the spread and the degrees of freedom."""
        luck = self.gaps.shared_error * draws["shared_luck"].ravel()
        expected = draws["typical_difference"].ravel() + luck
        return expected, draws["task_spread"].ravel(), 1 + draws["df_past_one"].ravel()

    def _variables(self, points: Floats) -> dict[str, Floats]:
        """A point has the observed centre, two logs, and the normal score of the shared luck."""
        expected, log_spread, log_df, score = points.T
        luck = -np.sign(score) * special.stdtrit(self.gaps.shared_df, special.ndtr(-np.abs(score)))
        typical = self.centre + self.scale * expected - self.gaps.shared_error * luck
        return {
            "typical_difference": typical,
            "task_spread": self.scale * np.exp(log_spread),
            "df_past_one": np.exp(log_df),
            "shared_luck": luck,
        }

    def _log_density(self, points: Floats) -> Floats:
        is_inside = (np.abs(points[:, 1:]) < 30).all(axis=1)
        points = np.where(is_inside[:, None], points, 0)
        variables = self._variables(points)
        typical = variables["typical_difference"]
        expected, spread, df = self._parameters(variables)
        _, log_spread, log_df, score = points.T
        density = (
            -(((typical - self.centre) / (CENTRE_SD * self.scale)) ** 2) / 2
            + (log_spread - np.logaddexp(0, 2 * log_spread))
            + (2 * log_df - self.tail_rate * np.exp(log_df))
            - score**2 / 2
        )

        precisions, weights = _quadrature(df)
        variances = (spread[:, None] / self.scale) ** 2 / precisions
        noise = (self.gaps.errors[:, None] / self.scale) ** 2
        for rows in blocks(len(points), noise.size * len(_NODES), _TERMS):
            residuals = (self.gaps.differences - expected[rows, None]) / self.scale
            inverse = 1 / (variances[rows, None] + noise)
            normals = np.exp(-(residuals[..., None] ** 2) / 2 * inverse) * np.sqrt(inverse)
            # The floor keeps a point far from the data finite.
            density[rows] += np.log(np.vecdot(normals, weights[rows, None]) + 1e-300).sum(axis=1)
        return np.where(is_inside & (np.abs(typical) <= self.reach), density, -np.inf)

    def _complete(self, points: Floats, rng: np.random.Generator) -> Mapping[str, Floats]:
        variables, gaps = self._variables(points), self.gaps
        typical = variables["typical_difference"]
        expected, spread, df = self._parameters(variables)

        def true_difference(task: Any) -> Floats:
            residual, error = gaps.differences[task] - expected, gaps.errors[task]
            task_sd = spread / np.sqrt(_precision(residual, error, spread, df, rng))
            reliability = (task_sd / np.hypot(task_sd, error)) ** 2
            return rng.normal(typical + reliability * residual, np.sqrt(reliability) * error)

        pick = rng.integers(len(gaps.tasks) + SHAPE_WEIGHT, size=len(points))
        seen = true_difference(np.minimum(pick, len(gaps.tasks) - 1))
        if self.by_task:
            each = np.transpose([true_difference(task) for task in range(len(gaps.tasks))])
            variables["shrunk_difference"] = each.clip(-self.reach, self.reach)
        unseen = typical + spread * rng.standard_t(df)
        new = np.where(pick < len(gaps.tasks), seen, unseen)
        return variables | {"difference": np.clip(new, -self.reach, self.reach)}


def _quadrature(df: Floats) -> tuple[Floats, Floats]:
    """Points and weights for a Gamma(df / 2, df / 2) precision, as (draw, node)."""
    logs = np.sqrt(2 / df)[:, None] * _NODES
    return np.exp(logs), special.softmax(df[:, None] / 2 * (logs - np.exp(logs)), axis=1)


def _precision(
    residual: Floats, error: Floats, spread: Floats, df: Floats, rng: np.random.Generator
) -> Floats:
    """For each draw, a task's precision given how far its difference lies from the centre."""
    precisions, weights = _quadrature(df)
    sds = np.hypot(spread / np.sqrt(precisions.T), error)
    log_posterior = np.log(weights.T + 1e-300) - np.log(sds) - (residual / sds) ** 2 / 2
    below = special.softmax(log_posterior, axis=0).cumsum(axis=0)
    return precisions[np.arange(len(df)), (below[:-1] < rng.random(len(df))).sum(axis=0)]
