"""The confidence intervals of a seed study: t and χ² intervals, and Nadeau-Bengio for folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from howsure.core.interval import Interval, confidence_intervals
from howsure.core.numerics import difference_variances
from howsure.core.types import Bounds, Floats, Integers
from howsure.frequentist.estimate import Estimate, chi_squared_sds, mean_variance, satterthwaite
from howsure.frequentist.pairs import AdjustedPairs, Pairs
from howsure.frequentist.seeds.study import Study

type Part = tuple[Floats, Floats]  # A variance and its degrees of freedom


@dataclass(frozen=True, eq=False)
class SeedEstimates(AdjustedPairs):
    """Every config's and every pair's estimate. NaN marks one with too few runs."""

    study: Study
    adjust: str = "holm"
    baseline: int | None = None

    @property
    def values(self) -> Floats:  # type: ignore[override]
        """Each config's mean."""
        return self.study.runs.means

    @property
    def method(self) -> str:
        """The name of the interval for a mean."""
        return "t" if self.study.runs.level == "seed" else "nadeau-bengio"

    def estimate(self, config: int) -> Estimate | None:
        """One config's mean."""
        variance, df = (part[config] for part in self._means)
        return (
            None
            if np.isnan(variance)
            else Estimate(self.study.runs.means[config], np.sqrt(variance), df)
        )

    def means(self, level: float, bounds: Bounds) -> list[Interval | None]:
        """The interval of each config's mean."""
        estimates = map(self.estimate, range(len(self.study.runs.means)))
        return [e.interval(level, self.method).within(bounds) if e else None for e in estimates]

    def seed_sds(self, level: float) -> list[Interval | None]:
        """The χ² interval of each config's sd over seeds."""
        variance, df = self._seed_variance
        ends = chi_squared_sds(variance, df, level)
        intervals = confidence_intervals(np.sqrt(variance), ends, level, "chi-square")
        return [None if np.isnan(one.lower) else one for one in intervals]

    def new_runs(self, level: float, bounds: Bounds) -> list[Interval | None]:
        """The prediction interval of each config's next run."""
        found = []
        for config, spread in enumerate(self.study.total_variance):
            mean = self.estimate(config)
            run = mean and replace(mean, se=np.sqrt(mean.se**2 + spread))
            found.append(run.interval(level, "prediction").within(bounds) if run else None)
        return found

    def alone(self, a: int, b: int, level: float) -> Interval | None:
        method = self.method
        if self.study.runs.level == "seed":
            method = "paired-t" if self.paired_on(a, b) else "welch"
        interval = self._pairs.alone(a, b, level)
        return interval and replace(interval, method=method)

    def intervals(self, a: int, b: int, level: float) -> list[Interval]:
        """Configs that are paired on seeds also get the interval that ignores the pairing."""
        found = super().intervals(a, b, level)
        first, second = self.estimate(a), self.estimate(b)
        if self.study.runs.level == "seed" and self.paired_on(a, b) and first and second:
            found.append((first - second).interval(level, "welch", test=True))
        return found

    def take(self, places: Integers) -> Pairs:
        """The plain pairs, with the configs in another order."""
        return replace(self._pairs, method=self.method, adjust=self.adjust).take(places)

    def contrast(self, weights: Floats) -> Estimate | None:
        """A combination of the means whose weights sum to zero, with its pairs' least df."""
        used = np.flatnonzero(np.abs(weights) > 1e-9)
        weights, a_b = weights[used], np.triu_indices(len(used), 1)
        variances, df = (x[np.ix_(used, used)][a_b] for x in (self._pairs.variance, self._pairs.df))
        variance = float(-np.outer(weights, weights)[a_b] @ variances)
        value = float(weights @ self.values[used])
        return Estimate(value, np.sqrt(variance), df.min()) if variance > 0 else None

    def paired_on(self, a: int, b: int) -> list[str]:
        """Which of "seeds" and "folds" two configs have in common."""
        runs = self.study.runs
        return [
            name
            for name, axis, other in (("seeds", runs.seed, 1), ("folds", runs.fold, 0))
            if axis.shared and runs.ran[:, :, [a, b]].any(axis=other).all(axis=1).sum() > 1
        ]

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs(self.values, *self._variance(pairs=True))

    def _p_values(self, a: Integers, b: Integers) -> Floats:
        return self._pairs._p_values(a, b)

    @cached_property
    def _means(self) -> Part:
        return self._variance(pairs=False)

    @property
    def _seed_variance(self) -> Part:
        runs = self.study.runs
        variance, df = _of_means(runs.table("seed"))
        parts = [(variance * runs.seeds, df)]
        if runs.level == "both":
            variance, df = self._residual(pairs=False)
            parts.append((variance * runs.seeds * (runs.folds - 1), df))
        total = sum(variance for variance, _ in parts)
        return np.maximum(total, self.study.floor), np.where(
            total > 0, satterthwaite(*parts), parts[0][1]
        )

    def _variance(self, pairs: bool) -> Part:
        """Of each mean, or of each difference of two."""
        runs, folds = self.study.runs, self.study.runs.fold.size

        def spread(level: str) -> Part:
            table, axis = runs.table(level), getattr(runs, level)
            return _of_differences(table, axis.shared) if pairs else _of_means(table)

        variance, df = spread("seed" if runs.level == "seed" else "fold")
        floored = mean_variance(variance * (df + 1), df + 1, self.study.resolution)
        variance = np.where(np.isnan(variance), np.nan, floored)
        if self.study.earlier:
            variance, df = self._with_earlier_sd(variance, df, pairs)
        parts = [(variance * (1 if folds == 1 else 1 + folds / (folds - 1)), df)]
        if runs.level == "both":
            (seed, seed_df), (rest, rest_df) = spread("seed"), self._residual(pairs)
            if runs.seed.crossed:
                # The fold means already hold the residual noise.
                parts.append((np.nan_to_num(np.maximum(seed - rest, 0)), np.fmax(seed_df, 1)))
            if self.study.reshuffled:
                parts.append((rest * folds * (runs.seed.size - 1) / (folds - 1), rest_df))
        test = self.study.test_variance
        parts.append((test[:, None] + test if pairs else test, np.full(1, np.inf)))
        for factor in self.study.crossed:
            own = factor.covariance.diagonal()
            of_pairs = np.maximum(difference_variances(factor.covariance), 0)
            parts.append((of_pairs if pairs else own, np.full(1, factor.df)))
        return sum(variance for variance, _ in parts), satterthwaite(*parts)  # type: ignore[return-value]

    def _with_earlier_sd(self, variance: Floats, df: Floats, pairs: bool) -> Part:
        """Where a config has one run, the sd that is known from elsewhere stands in."""
        assert self.study.earlier is not None
        (sd, earlier_df), inverse_n = self.study.earlier, 1 / self.study.runs.seeds
        known = sd**2 * (inverse_n[:, None] + inverse_n if pairs else inverse_n)
        is_unknown = np.isnan(variance)
        return np.where(is_unknown, known, variance), np.where(is_unknown, earlier_df, df)

    def _residual(self, pairs: bool) -> Part:
        """The residual noise's part in the variance of each mean or difference."""
        runs = self.study.runs
        df = np.maximum(runs.residual_df, 1)
        scaled = runs.residuals.reshape(-1, len(df)) / np.sqrt(df * runs.seeds * runs.folds)
        own = (scaled**2).sum(axis=0)
        if not pairs:
            return own, df
        common = 2 * scaled.T @ scaled * (runs.seed.shared and runs.fold.shared)
        return np.maximum(own[:, None] + own - common, 0), np.maximum(df[:, None], df)


def _of_means(table: Floats) -> Part:
    """The variance of each column's mean."""
    counts = (~np.isnan(table)).sum(axis=0)
    df = np.where(counts > 1, counts - 1, np.nan)
    return np.nansum((table - np.nanmean(table, axis=0)) ** 2, axis=0) / df / counts, df


def _of_differences(table: Floats, shared: bool) -> Part:
    """The variance of each difference of two columns' means, paired on the rows that both have.

    It is the paired t's where they have the same rows, and Welch's where they have none.
    """
    variance, df = _of_means(table)
    ran, counts = ~np.isnan(table) * 1.0, df + 1
    parts = np.nan_to_num((table - np.nanmean(table, axis=0)) / counts)
    common = ran.T @ ran * shared
    common[common < 2] = 0
    sums, size = parts.T @ ran, np.maximum(common, 2)
    squares = (parts**2).T @ ran - sums**2 / size
    products = parts.T @ parts - sums * sums.T / size
    paired = np.maximum(squares + squares.T - 2 * products, 0) * common / (size - 1)
    alone = variance[:, None] * (1 - common / counts[:, None])
    total = paired + alone + alone.T
    pooled_df = satterthwaite((paired, size - 1), (alone, df[:, None]), (alone.T, df))
    return total, np.where(total > 0, pooled_df, np.minimum(df[:, None], df))
