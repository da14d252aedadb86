"""Which terms a seed study can tell apart, and its analysis of variance."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from scipy.spatial.distance import pdist

from howsure.core.groups import crossed, first_rows
from howsure.core.types import Floats, Integers, Label
from howsure.data.seed_runs import Runs
from howsure.frequentist.anova import MeanSquares, source_spreads, tail_spread
from howsure.frequentist.seeds.crossed import CrossedFactor
from howsure.frequentist.seeds.families import Families
from howsure.frequentist.seeds.strata import LEAST_DF, Stratum

TERMS = ("seed", "fold", "own_seed", "own_fold", "seed_fold", "noise")
# These have an sd for each config. The others' effects are shared by the configs.
OWN_TERMS = ("own_seed", "own_fold", "noise")
# These stay the same when only the seed changes.
FOLD_TERMS = ("fold", "family_fold", "own_fold")
# Each stratum's own shared term.
SHARED_IN = {"rest": "seed_fold", "seed": "seed", "fold": "fold"}
# A config's participation rises from 0 to 1 as the chance of so small a spread, under the typical
# noise, passes between these.
# The upper one leaves 99 in 100 ordinary configs of three seeds untouched.
_UNLIKELY_SPREAD = (1e-4, 1e-2)
# Skew is allowed for from none to fully as the sd of the configs' log sds, beyond chance, passes
# between these. In full, it adds to a mean's variance as if so many runs' worth were unseen. Set on
# the HANS subcases, whose false verdicts it takes from 17% to under 7%.
_UNEVEN_SPREAD, _UNSEEN_RUNS = (0.6, 1.4), 6.0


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
    crossed : tuple of CrossedFactor
        The items, and any further factors that the runs share.
    published : tuple
        The configs whose runs only stand for a published mean and sd.
    earlier : (float, float), optional
        An sd over seeds that is known from elsewhere, and its degrees of freedom.
    """

    runs: Runs
    resolution: float
    test_variance: Floats
    same_folds: bool = False
    crossed: tuple[CrossedFactor, ...] = ()
    published: tuple[Label, ...] = ()
    earlier: tuple[float, float] | None = None

    @cached_property
    def is_published(self) -> np.ndarray:
        """A mask over the configs."""
        return np.array([label in self.published for label in self.runs.config.levels])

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
        typical = self.earlier[0] ** 2 if self.earlier else np.median(variance[df > 0])
        return np.where(df > 0, variance, typical)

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
    def seed_variance(self) -> Floats:
        """Each config's variance between runs on one fold."""
        squares = np.nansum((self.runs.scores - self.runs.table("fold")) ** 2, axis=(0, 1))
        return squares / np.maximum(self.seed_df, 1)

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
            variance, df = self.seed_variance, self.seed_df
        if not df.any():
            return np.ones(len(df))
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
        follows_folds = term in FOLD_TERMS and self.runs.level == "both"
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

    @cached_property
    def families(self) -> dict[str, Families]:
        """For each term that only some configs share, such as "family_seed", which they are."""
        found: dict[str, Families | None] = {}
        # Among three, a pair's effects can be the shared ones, as own effects' sds are not pooled.
        if self.runs.level == "both" and len(self.runs.means) < 4:
            return {}
        for level, stratum in self.strata.items():
            # A known sd is that of a whole run, and is not divided among families.
            if SHARED_IN[level] in self.terms and not self.earlier:
                floor = self.floor * self.multiples[level].own["noise"]
                found[f"family_{SHARED_IN[level]}"] = Families.of(stratum, floor)
        return {term: families for term, families in found.items() if families}

    @property
    def effects(self) -> tuple[str, ...]:
        """Every term of the model but the noise."""
        return *self.terms[:-1], *self.families

    def own_term(self, term: str) -> str:
        """The term that holds what each config adds, in a shared term's stratum."""
        level = self.home(term)
        return "noise" if level == self.home("noise") else f"own_{level}"

    def least_variance(self, term: str) -> Floats:
        """What is added to the variance of a term that has an sd for each config."""
        doubts = [one.doubt for name, one in self.families.items() if self.own_term(name) == term]
        return sum(doubts, self.floor * (term == "noise"))

    def codes(self, term: str) -> Integers:
        """Each run's level in a term."""
        if term not in self.families:
            return self.runs.codes(term)
        group = self.families[term].group[self.runs.config.codes]
        return crossed(group, self.runs.codes(term.removeprefix("family_")))

    def labels(self, term: str) -> list[Label]:
        """The label of each level of a term. A family's starts with its number."""
        if term not in self.families:
            return self.runs.labels(term)
        runs, shared, rows = self.runs, term.removeprefix("family_"), first_rows(self.codes(term))
        groups, labels = self.families[term].group[runs.config.codes[rows]], runs.labels(shared)
        return [(int(g), labels[i]) for g, i in zip(groups, runs.codes(shared)[rows], strict=True)]

    def owners(self, term: str) -> Integers:
        """Which of a term's sds each config has."""
        if term in self.families:
            return self.families[term].owner
        return np.arange(len(self.runs.means)) * (term in OWN_TERMS)

    @cached_property
    def skew_spread(self) -> Floats:
        """The scale of the error that an unseen tail adds to each mean, in its standard errors.

        A few skewed runs often miss their tail, and then have both a small sd and a mean that is
        off. So sds that differ far beyond chance are a sign of skew, which is the cautious reading.
        Their spread is from the median gap between two, or the largest that one odd config spares.
        """
        counts = self.runs.config.counts()
        logs = np.log(self.total_variance[counts > 1]) / 2
        if self.runs.level != "seed" or len(logs) < 2:
            return np.zeros(len(counts))
        gaps = pdist(logs[:, None])
        rank = max(min(len(gaps) - len(logs) + 1, len(gaps) // 2), 1)
        # The median gap between two normal values is about their sd.
        variance = np.partition(gaps, rank - 1)[rank - 1] ** 2
        by_chance = np.median(special.polygamma(1, (counts[counts > 1] - 1) / 2)) / 4
        weight = np.interp(np.sqrt(max(variance - by_chance, 0)), _UNEVEN_SPREAD, [0, 1])
        # One config beside a deterministic one shows nothing.
        return weight * np.sort(self.participation)[-2] * np.sqrt(_UNSEEN_RUNS / counts)

    def home(self, term: str) -> str:
        """The stratum that shows a term best."""
        term = term.removeprefix("family_")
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
        spreads = tail_spread(deviations, (runs.seeds - 1) * runs.folds)
        # The runs behind an earlier sd show the tails too.
        counts = runs.config.counts() + 2
        return spreads * np.sqrt(counts / (counts + (self.earlier[1] if self.earlier else 0)))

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
