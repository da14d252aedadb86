"""What a seed study reports, as functions of its means and sds and of a few further variables.

The definitions are written once, for the PyMC graph and for NumPy draws. Labels are on the last
axis. None of the further variables enters the likelihood, so its posterior is its prior.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from howsure.core.types import Bounds, Floats
from howsure.frequentist.seeds.study import FOLD_TERMS, OWN_TERMS, Study
from howsure.models.kurtosis import define_tail_factor, tail_factor

# Tails as heavy as this are needed for one wild run in five to be discounted.
STUDENT_DF = 2.0
# Student's t has no sd at these degrees of freedom. This many scales hold the same 68%.
_STUDENT_SD = float(special.stdtrit(STUDENT_DF, special.ndtr(1)))
# Up to this many runs say nothing useful about the shape of their distribution.
_SHAPELESS_RUNS = 10


@dataclass(frozen=True)
class InGraph:
    """Adds variables to the open PyMC model, under its `dims`. `math` is `pytensor.tensor`."""

    pm: Any
    math: Any
    dims: Mapping[str | None, str | None]

    def normal(self, name: str, dim: str | None) -> Any:
        return self.pm.Normal(name, dims=self.dims[dim])

    def student(self, name: str, dim: str) -> Any:
        return self.pm.StudentT(name, nu=STUDENT_DF, dims=self.dims[dim])

    def uniform(self, name: str, dim: str) -> Any:
        return self.pm.Uniform(name, 0, 1, dims=self.dims[dim])

    def tail_factor(self, name: str, spread: Floats, dim: str) -> Any:
        return define_tail_factor(self.pm, spread, name, dims=self.dims[dim])

    def named(self, name: str, value: Any, dim: str) -> Any:
        return self.pm.Deterministic(name, value, dims=self.dims[dim])


@dataclass(frozen=True)
class InDraws:
    """Draws the same variables, `count` times each. `sizes` are the dimensions' lengths."""

    rng: np.random.Generator
    count: int
    sizes: Mapping[str | None, int]
    math: Any = field(default=np, init=False)

    def normal(self, name: str, dim: str | None) -> Floats:
        return self.rng.standard_normal((self.count, self.sizes[dim]))

    def student(self, name: str, dim: str) -> Floats:
        return self.rng.standard_t(STUDENT_DF, (self.count, self.sizes[dim]))

    def uniform(self, name: str, dim: str) -> Floats:
        return self.rng.random((self.count, self.sizes[dim]))

    def tail_factor(self, name: str, spread: Floats, dim: str) -> Floats:
        return tail_factor(self.normal(name, dim), spread)

    def named(self, name: str, value: Floats, dim: str) -> Floats:
        return value


@dataclass(frozen=True, eq=False)
class Quantities:
    """`variances` has each term's, which for Student noise is its squared scale.

    `main` names the means, and `crossed` has the error that each crossed factor adds to them.
    """

    study: Study
    bounds: Bounds
    student: bool
    variances: Mapping[str, Any]
    new: InGraph | InDraws
    main: str
    crossed: Mapping[str, Any]

    def given(self, study_mean: Any, mean: Any = None, is_informed: bool = False) -> dict[str, Any]:
        """Every quantity, from each config's expected score on the study's own data.

        `mean` is given where it has a model of its own, which may have an informative prior.
        """
        new, runs = self.new, self.study.runs
        found = {name: new.named(name, error, "config") for name, error in self.crossed.items()}
        expected = self._bounded(study_mean + self._unseen_error() + sum(found.values()))
        mean = new.named(self.main, expected, "config") if mean is None else mean
        found = {self.main: mean} | found
        if len(runs.means) == 1:
            found[f"shrunk_{self.main}"] = new.named(f"shrunk_{self.main}", mean, "config")
        if runs.level != "fold":
            found["seed_sd"] = new.named("seed_sd", self._seed_sd(), "config")
        new_run = self._bounded((mean if is_informed else expected) + self._new_luck())
        found["new_run"] = new.named("new_run", new_run, "config")
        variances = self._source_variances()
        found["sd"] = new.named("sd", new.math.sqrt(variances), "source")
        if len(self.study.terms) > 1:
            shares = variances / variances.sum(axis=-1, keepdims=True)
            found["share"] = new.named("share", shares, "source")
        return found

    def _bounded(self, score: Any) -> Any:
        """A score is censored at the ends of its range."""
        return self.new.math.clip(score, *self.bounds)

    def _unseen_error(self) -> Any:
        """The error that all of a config's runs share, so that they cannot show it."""
        study, errors = self.study, []
        if study.test_variance.any():
            errors.append(self._error("test_set_error", study.test_variance))
        if study.skew_spread.any() and not self.student:
            scale = study.skew_spread * self.new.math.sqrt(
                self.variances["noise"] / study.runs.seeds
            )
            error = scale * self.new.student("skew_error_t", "config")
            errors.append(self.new.named("skew_error", error, "config"))
        # Rounding errors average out unless the runs nearly tie. The factor is the squared
        # characteristic function of normal noise at the grid's frequency (Widrow and Kollár 2008).
        remaining = np.exp(-4 * np.pi**2 * study.sample_variance / study.resolution**2)
        remaining[study.is_published | (study.runs.config.counts() == 1)] = 1
        if remaining.any():
            errors.append(self._error("rounding_error", remaining * study.resolution**2 / 12))
        if (folds := study.runs.fold.size) > 1:
            # Overlapping training sets add the variance of one fold's score, over the number of
            # other folds (Nadeau and Bengio 2003). With reshuffling, that score is one run's.
            names = "shared_overlap_error", "own_overlap_error"
            for name, multiples in zip(names, study.multiples["fold"], strict=True):
                if multiples:
                    variance = sum(
                        self._by_config(term) * (1 if study.reshuffled else multiple)
                        for term, multiple in multiples.items()
                    )
                    errors.append(self._error(name, variance / (folds - 1), name == names[0]))
            for term, multiple in study.multiples["fold"].shared.items():
                if families := study.families.get(name := f"family_{term}"):
                    variance = self._by_config(name) * (1 if study.reshuffled else multiple)
                    z = self.new.normal(f"{name}_overlap_z", f"{name}_group")[..., families.group]
                    errors.append(self.new.math.sqrt(variance / (folds - 1)) * z)
        return sum(errors)

    def _error(self, name: str, variance: Any, is_shared: bool = False) -> Any:
        z = self.new.normal(f"{name}_z", None if is_shared else "config")
        return self.new.named(name, self.new.math.sqrt(variance) * z, "config")

    def _by_config(self, term: str) -> Any:
        """The variance that a term adds to each config's runs."""
        variance = self.variances[term]
        if term in self.study.families:
            variance = variance[..., self.study.owners(term)]
        return variance * self.study.loadings(term) ** 2

    def _seed_sd(self) -> Any:
        effects = (term for term in self.study.effects if term not in FOLD_TERMS)
        noise = self.variances["noise"] * (_STUDENT_SD**2 if self.student else 1)
        variance = sum(map(self._by_config, effects), noise)
        if not self.student:
            variance /= self.new.tail_factor("seed_tail_factor", self.study.seed_spreads, "config")
        return self.new.math.sqrt(variance)

    def _new_luck(self) -> Any:
        """How far a run lies from its mean, if each config has a new seed, all on one new fold."""
        new, sqrt = self.new, self.new.math.sqrt
        normal = [term for term in self.study.effects if term != "fold"]
        normal += ["noise"] * (not self.student)
        parts = []
        if normal:
            parts.append(sqrt(sum(map(self._by_config, normal))) * new.normal("new_z", "config"))
        if self.student:
            parts.append(sqrt(self.variances["noise"]) * new.student("new_t", "config"))
        if "fold" in self.variances:
            parts.append(sqrt(self._by_config("fold")) * new.normal("new_fold_z", None))
        return self._or_as_seen(sum(parts))

    def _or_as_seen(self, luck: Any) -> Any:
        """Many runs show their own shape, such as a second mode, so a growing share repeats one."""
        runs, math = self.study.runs, self.new.math
        if (counts := runs.config.counts()).max() <= _SHAPELESS_RUNS:
            return luck
        share = (counts - _SHAPELESS_RUNS) / (counts + _SHAPELESS_RUNS)
        repeats = self.new.uniform("new_run_repeats", "config") < share
        place = math.minimum(self.new.uniform("new_run_place", "config") * counts, counts - 1)
        rows = place.astype("int64") + np.cumsum(counts) - counts
        deviations = runs.values - centres(self.study, self.student)[runs.config.codes]
        return math.where(repeats, math.take(deviations, rows), luck)

    @cached_property
    def _by_source(self) -> dict[str, Any]:
        """The variances, with a family's counted as part of what not all configs share."""
        variances = {term: self.variances[term] for term in self.study.terms}
        for term in self.study.families:
            own = self.study.own_term(term)
            variances[own] = variances[own] + self._by_config(term)
        return variances

    def _source_variances(self) -> Any:
        """Each source's variance over all configs."""
        math, averages = self.new.math, []
        for term, variance in self._by_source.items():
            if self.student:
                typical = math.exp(math.log(variance * np.ones(1)).mean(axis=-1))
                averages.append(typical * (_STUDENT_SD**2 if term == "noise" else 1))
            else:
                weights = self._weights(term) if term in OWN_TERMS else np.ones(1)
                averages.append((weights * variance).sum(axis=-1) / weights.sum(axis=-1))
        variances = math.stack(averages, axis=-1)
        if self.student:
            return variances
        return variances / self.new.tail_factor("tail_factor", self.study.source_spreads, "source")

    def _weights(self, term: str) -> Any:
        """Each config's observed sum of squares, over its expected mean square.

        The configs' sds have long upper tails by design, so their plain average would be too high.
        With these weights and no pooling, it has the usual χ² posterior of a pooled variance.
        """
        study, level = self.study, self.study.home(term)
        fit, multiples = study.strata[level].fit, study.multiples[level].own
        own: Any = sum(self._by_source[name] * multiple for name, multiple in multiples.items())
        if fit.configs:
            # Fitting the shared effects mixes the configs' noise.
            mixed = 1 / max(fit.configs, 2)
            own = own * (1 - 2 * mixed) + own.mean(axis=-1, keepdims=True) * mixed
        return (fit.own_squares + study.floor) / own


def centres(study: Study, student: bool) -> Floats:
    """Each config's plain mean, or for Student noise its median."""
    return np.nanmedian(study.runs.scores, axis=(0, 1)) if student else study.runs.means
