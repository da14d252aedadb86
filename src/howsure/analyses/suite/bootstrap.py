"""The stratified bootstrap of Agarwal et al. (2021), its Bayesian form, and their correction.

Resampling a task's n runs understates their variance, by (n - 1) / n or in the Bayesian form by
(n - 1) / (n + 1), treats that variance as known, and never gives a run unlike those that were
seen. With few seeds each of these costs coverage, and `Resampled` makes up for each.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from howsure.analyses.suite.statistics import RunStatistic
from howsure.core.interval import Interval
from howsure.core.progress import progress_bar
from howsure.core.types import Bounds, Floats
from howsure.frequentist.estimate import mean_variance
from howsure.inference.diagnostics import CHAINS, DRAWS
from howsure.models.closed_forms.posterior import Draws, reflected, seed_from
from howsure.comparisons.band import quantiles

METHODS = ("corrected", "percentile")
# The sd of a figure's unknown bias, in units of the shift that resampling gives it.
BIAS_ALLOWANCE = 1.25


@dataclass(frozen=True, eq=False)
class Resampled:
    """The resamples of one statistic for several models.

    Attributes
    ----------
    estimates, df : array
        The sample values and the degrees of freedom of their errors, as (model, figure).
    plain : array
        The uncorrected resamples, as (model, figure, resample).
    errors : array
        Their corrected deviations, before the allowance for `df`.
    """

    estimates: Floats
    df: Floats
    plain: Floats
    errors: Floats

    @classmethod
    def of(
        cls,
        statistics: Sequence[Sequence[RunStatistic]],
        count: int,
        rng: np.random.Generator,
        *,
        bayesian: bool,
        paired: bool,
        resolutions: Sequence[float],
    ) -> list[Self]:
        """Resample each list of statistics, which has one for each model.

        `paired` models ran on the same splits, and are resampled together. `resolutions` has the
        rounding of the values behind each list.
        """
        found = []
        values = _evaluated(statistics, count, bayesian, paired, rng)
        for models, plain, resolution in zip(statistics, values, resolutions, strict=True):
            estimates = np.array([one.estimates for one in models])
            errors = _corrected(models, estimates, plain, bayesian, paired, rng)
            sizes = np.array([[len(one.runs.units.values)] for one in models])
            variance = np.einsum("ijk,ijk->ij", errors, errors) / count
            lacking = mean_variance(variance * sizes, sizes, resolution) - variance
            coarse = lacking > 1e-6 * variance
            errors[coarse] += rng.normal(0, np.sqrt(lacking[coarse, None]), (coarse.sum(), count))
            found.append(cls(estimates, _freedom(models, paired), plain, errors))
        return found

    def posterior(self, bounds: Bounds, paired: bool, rng: np.random.Generator) -> Draws:
        """Draws for each model and figure in turn, with Student's tails on `df`."""
        df = self.df[:1, :, None] if paired else self.df[..., None]
        tails = np.sqrt(df / rng.chisquare(df, (*df.shape[:2], DRAWS)))
        draws = reflected(self.estimates[..., None] + self.errors * tails, bounds)
        return Draws(draws.reshape(-1, DRAWS).T.reshape(CHAINS, DRAWS // CHAINS, -1))

    def confidence(self, level: float, bounds: Bounds, first: str) -> dict[str, list[Interval]]:
        """The intervals of each model and figure in turn, by each method, led by `first`."""
        tail = (1 + level) / 2
        widening = special.stdtrit(self.df, tail) / special.ndtri(tail)
        lower, upper = _tails(self.errors, level) * widening
        ends = {
            "corrected": self.estimates + np.array([np.minimum(lower, 0), np.maximum(upper, 0)]),
            "percentile": _tails(self.plain, level),
        }
        rows = {
            method: np.clip([self.estimates, *ends[method]], *bounds).reshape(3, -1).T.tolist()
            for method in sorted(METHODS, key=lambda method: method != first)
        }
        return {
            method: [Interval(x, low, high, level, "confidence", method) for x, low, high in found]
            for method, found in rows.items()
        }

    def percentile_difference(self, level: float) -> Interval:
        """The uncorrected interval for the first model's figure less the second's."""
        lower, upper = _tails(self.plain[0, 0] - self.plain[1, 0], level)
        estimate = self.estimates[0, 0] - self.estimates[1, 0]
        return Interval(estimate, lower, upper, level, "confidence", "percentile")


def _evaluated(
    statistics: Sequence[Sequence[RunStatistic]],
    count: int,
    bayesian: bool,
    paired: bool,
    rng: np.random.Generator,
) -> list[Floats]:
    """Each list of statistics under random weights, as (model, figure, resample)."""
    values = [np.empty((len(row), len(row[0].unseen), count)) for row in statistics]
    designs = defaultdict(list)
    for model, one in enumerate(statistics[0]):
        designs[one.runs.sizes.tobytes(), one.runs.folds.tobytes()].append(model)
    with progress_bar("Resampling", count * len(statistics[0]), "resamples") as bar:
        for models in designs.values():
            done = 0
            for weights in statistics[0][models[0]].runs.resampled(count, bayesian, rng):
                chunk = slice(done, done := done + weights.shape[1])
                for row, out in zip(statistics, values, strict=True):
                    for model in models:
                        out[model, :, chunk] = row[model].evaluate(weights)
                bar.update(weights.shape[1] * len(models))
            # Weights are the dearest part, so models share them. Shuffling unties the models.
            for model in [] if paired else models[1:]:
                order = rng.permutation(count)
                for out in values:
                    out[model] = out[model][:, order]
    return values


def _corrected(
    models: Sequence[RunStatistic],
    estimates: Floats,
    plain: Floats,
    bayesian: bool,
    paired: bool,
    rng: np.random.Generator,
) -> Floats:
    """Deviations with their full variance, and an allowance for an unseen run and for bias."""
    centres = plain.mean(axis=-1)
    errors, count, seed = plain - centres[..., None], plain.shape[-1], seed_from(rng)
    for own, statistic, shift in zip(errors, models, centres - estimates, strict=True):
        noise, n = np.random.default_rng(seed) if paired else rng, statistic.runs.units.sizes
        shares = _shares(statistic.runs.squares(statistic.influence))
        factor = 1 / (shares @ ((n - 1) / (n + bayesian)))
        own *= np.sqrt(factor)[:, None]
        # Half a run's worth of prior weight in each direction. The difference of two Gamma(½)
        # variables is a product of two standard normals.
        own += np.outer(statistic.unseen, noise.standard_normal((2, count)).prod(axis=0))
        if statistic.biased:
            own += np.outer(BIAS_ALLOWANCE * factor * shift, noise.standard_normal(count))
    return errors


def _freedom(models: Sequence[RunStatistic], paired: bool) -> Floats:
    """Satterthwaite's degrees of freedom, which are few when a few tasks hold the noise."""

    def of(statistic: RunStatistic, influence: Floats) -> Floats:
        units = statistic.runs.units
        shares = _shares(statistic.runs.squares(influence) * units.sizes / (units.sizes - 1))
        return 1 / (shares**2 @ (1 / units.df))

    df = np.array([of(one, one.influence) for one in models])
    if not paired:
        return df
    # One figure must serve each model and their differences, which other tasks may dominate.
    common = np.mean([one.influence for one in models], axis=0)
    fewest = np.min([*df, *(of(one, one.influence - common) for one in models)], axis=0)
    return np.tile(fewest, (len(models), 1))


def _shares(variances: Floats) -> Floats:
    """Each task's share of each figure's variance; equal shares where there is none."""
    variances = variances + (variances.sum(axis=-1, keepdims=True) == 0)
    return variances / variances.sum(axis=-1, keepdims=True)


def _tails(values: Floats, level: float) -> Floats:
    return np.moveaxis(quantiles(values, np.array([1 - level, 1 + level]) / 2), -1, 0)
