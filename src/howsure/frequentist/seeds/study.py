"""Which terms a seed study can tell apart, and its analysis of variance."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from howsure.core.types import Floats
from howsure.data.seed_runs import Runs
from howsure.frequentist.anova import MeanSquares, source_spreads, tail_spread
from howsure.frequentist.seeds.strata import LEAST_DF, Stratum

TERMS = ("seed", "fold", "own_seed", "own_fold", "seed_fold", "noise")
# These have an sd for each config. The others' effects are shared by the configs.
OWN_TERMS = ("own_seed", "own_fold", "noise")
# These stay the same when only the seed changes.
FOLD_TERMS = ("fold", "own_fold")
# Each stratum's own shared term.
SHARED_IN = {"rest": "seed_fold", "seed": "seed", "fold": "fold"}
# A config's participation rises from 0 to 1 as the chance of so small a spread, under the typical
# noise, passes between these.
# The upper one leaves 99 in 100 ordinary configs of three seeds untouched.
_UNLIKELY_SPREAD = (1e-4, 1e-2)


class Multiples(NamedTuple):
    """Of each term's variance in the variance of a stratum's cells."""

    shared: dict[str, float]
    own: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Study:
    """Runs, and what is known of how they were scored.

    Attributes
    ----------
    resolution : float
        The step to which scores were rounded.
    test_variance : array
        Each config's variance from the size of the test set.
    same_folds : bool
        Whether every seed is known to have used one split into folds.
    """

    runs: Runs
    resolution: float
    test_variance: Floats
    same_folds: bool = False

    @property
    def reshuffled(self) -> bool:
        """Whether each seed may have had its own split into folds."""
        return self.runs.level == "both" and not self.same_folds

    @cached_property
    def sample_variance(self) -> Floats:
        """The variance of each config's runs; the typical one for a config with a single run."""
        runs = self.runs
        squares = np.bincount(runs.config.codes, (runs.values - runs.means[runs.config.codes]) ** 2)
        df = runs.config.counts() - 1
        variance = squares / np.maximum(df, 1)
        return np.where(df > 0, variance, np.median(variance[df > 0]))

    @cached_property
    def total_variance(self) -> Floats:
        """That variance, but at least the rounding's."""
        return np.maximum(self.sample_variance, self.resolution**2 / 12)

    @cached_property
    def floor(self) -> Floats:
        """The least noise variance: rounding, or where sums of squares would lose their digits."""
        return np.maximum(self.resolution**2 / 12, 1e-10 * self.total_variance)

    @cached_property
    def seed_df(self) -> Floats:
        """Each config's degrees of freedom between runs on one fold."""
        return self.runs.config.counts() - self.runs.folds

    @cached_property
    def participation(self) -> Floats:
        """From 0, for a config that ignores its seed, to 1, for one that varies as others do.

        A deterministic config says nothing of the others' noise, and would deny any effect that
        they share. A sample variance is under r times the truth with a chance of about r^(df / 2).
        """
        runs = self.runs
        if runs.level == "fold":
            variance, df = self.sample_variance, runs.folds - 1
        else:
            squares = np.nansum((runs.scores - runs.table("fold")) ** 2, axis=(0, 1))
            variance, df = squares / np.maximum(self.seed_df, 1), self.seed_df
        level = "rest" if runs.level == "both" else runs.level
        noise = Stratum.of(
            runs, level, np.full(len(df), float(self._is_paired(level)))
        ).own_variance
        typical = np.nanquantile(noise, 0.5, method="higher")
        ratio = (variance + self.resolution**2) / (typical + self.resolution**2)
        # More runs would only show that a config which is a little quieter really is so.
        log_chance = np.minimum(df, 2) / 2 * np.log(ratio)
        return np.interp(log_chance, np.log(_UNLIKELY_SPREAD), [0, 1])

    def loadings(self, term: str) -> Floats:
        """The multiple of a term's effects that each config takes."""
        follows_folds = term == "fold" and self.runs.level == "both"
        if term in OWN_TERMS or follows_folds:
            return np.ones(len(self.participation))
        return self.participation

    @cached_property
    def strata(self) -> dict[str, Stratum]:
        """The independent tables, the one that shows the noise first."""
        runs, strata = self.runs, {}
        for level in SHARED_IN if runs.level == "both" else [runs.level]:
            loadings = self.loadings(SHARED_IN[level]) * self._is_paired(level)
            strata[level] = Stratum.of(runs, level, loadings)
        return strata

    def _is_paired(self, level: str) -> bool:
        """Whether the levels of a stratum mean the same in every config."""
        seed, fold = self.runs.seed, self.runs.fold
        if level == "seed":
            return seed.shared and (seed.crossed or fold.shared)
        return fold.shared and (level == "fold" or seed.shared)

    @cached_property
    def multiples(self) -> dict[str, Multiples]:
        """What makes up the variance of each stratum."""
        runs = self.runs
        is_shared = {level: stratum.is_shared for level, stratum in self.strata.items()}
        if runs.level != "both":
            shared = {runs.level: 1.0} if is_shared[runs.level] else {}
            return {runs.level: Multiples(shared, {"noise": 1.0})}
        found = {"rest": Multiples({"seed_fold": 1.0} if is_shared["rest"] else {}, {"noise": 1.0})}
        for level, averaged in ("seed", runs.folds), ("fold", runs.seeds):
            has_effects = level == "fold" or runs.seed.crossed
            shared = {level: 1.0} if is_shared[level] and has_effects else {}
            if is_shared[level] and is_shared["rest"]:
                shared["seed_fold"] = 1 / averaged.max()
            own = {f"own_{level}": 1.0} if has_effects else {}
            found[level] = Multiples(shared, own | {"noise": 1 / averaged})
        return found

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """The terms that this design can tell apart, with the noise last."""
        found = {term for shared, own in self.multiples.values() for term in (*shared, *own)}
        return tuple(term for term in TERMS if term in found)

    def home(self, term: str) -> str:
        """The stratum that shows a term best."""
        return next(
            level for level, (shared, own) in self.multiples.items() if term in shared | own
        )

    @property
    def sources(self) -> tuple[str, ...]:
        """The terms' names in the user's words."""
        runs = self.runs
        names = {"seed": runs.seed.labels.name, "fold": runs.fold.labels.name}
        sources = []
        for term in self.terms[:-1]:
            parts = [names[part] for part in term.split("_") if part != "own"]
            is_interaction = term in OWN_TERMS and self.home(term) in self.terms
            sources.append(" × ".join([runs.config.name] * is_interaction + parts))
        return *sources, "residual" if sources else names[runs.level]

    @cached_property
    def mean_squares(self) -> MeanSquares:
        """The ANOVA of the study, in which each source has one variance: the configs' average."""
        rows = []
        for level, stratum in self.strata.items():
            if not stratum.df.any():
                continue
            (shared, own), fit = self.multiples[level], stratum.fit
            weights = stratum.df / stratum.df.sum()
            own = {term: (multiple * weights).sum() for term, multiple in own.items()}
            if shared:
                effects = {term: fit.configs * multiple for term, multiple in shared.items()}
                rows.append((fit.squares / fit.df, fit.df, own | effects))
            if (used := fit.own_df > LEAST_DF).any():
                df = _unequal_df(fit.own_squares[used], fit.own_df[used])
                rows.append((fit.own_squares.sum() / fit.own_df.sum(), df, own))
        expected = np.array([[row[2].get(term, 0) for term in self.terms] for row in rows], float)
        squares, df = np.array([row[:2] for row in rows]).T
        return MeanSquares(self.sources, squares, df, expected, expected[:, -1] * self.floor.min())

    @cached_property
    def seed_spreads(self) -> Floats:
        """The `tail_spread` of each config's runs about their fold's mean."""
        runs = self.runs
        deviations = (runs.scores - runs.table("fold")).reshape(-1, len(runs.means))
        return tail_spread(deviations, (runs.seeds - 1) * runs.folds)

    @cached_property
    def source_spreads(self) -> Floats:
        """The `tail_spread` of each term."""
        runs = self.runs
        codes = [runs.config.codes, *map(runs.codes, self.terms[:-1]), np.arange(len(runs.values))]
        return source_spreads(runs.values - runs.means[runs.config.codes], codes)[1:]


def _unequal_df(squares: Floats, df: Floats) -> float:
    """The degrees of freedom of a pooled variance, fewer where the configs' variances differ."""
    if not squares.any():
        return float(df.sum())
    shares = squares / squares.sum()
    return float(np.clip(1 / (shares**2 / (df + 2)).sum() - 2, df.min(), df.sum()))
