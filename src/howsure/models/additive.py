"""A search's scores as a sum of its settings' effects, their interactions in pairs, and noise.

    score ~ Normal(intercept + Σ basis × coefficients, residual sd)
    coefficients ~ Normal(0, sd × decay),  sd ~ HalfNormal(sd of the scores), one for each term

Each basis is orthonormal over the values that were tried, so a term's variance is the sum of its
coefficients' squares. This is a functional ANOVA (Hutter, Hoos and Leyton-Brown 2014), as a
Gaussian process. A number's basis is in its smoothed rank, so a log scale needs no option.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from scipy import optimize

from howsure.core.groups import crossed, varies_within
from howsure.core.types import Floats, Integers, Label
from howsure.data.trials import Setting, Trials
from howsure.frequentist.anova import tail_spread
from howsure.models.base import Model, NamedDraws, NumpyLikelihood, Observed, add_dim
from howsure.models.kurtosis import define_tail_factor, tail_factor
from howsure.models.symptoms import REPLICATES, Symptom, worst_outlier

# A number's effect has up to so many Legendre polynomials, whose sds fall as 1 / degree.
_DEGREES = 8
# The interactions are up to this many products of two settings' bases: those with the largest sds.
_PRODUCTS = 150
# Few trials cannot show fine detail. They get a degree for every so many, and likewise a product.
_TRIALS_FOR_DEGREE, _TRIALS_FOR_PRODUCT = 12, 2
# Ranks stray from a uniform's values by about 0.26 / √n. At this many, smoothing is halved.
_MOST_JITTER = 0.6
# A number's effect is given at up to so many of its values.
_SHOWN_VALUES = 15
# The kurtosis of a setting's effect over its range, as of a parabola with its peak off centre.
_EFFECT_KURTOSIS = 3.0
# The residual's sd is at least this share of the scores', so that an exact fit has a posterior.
_LEAST_RESIDUAL = 0.03


@dataclass(frozen=True, eq=False)
class AdditiveModel(Model, NumpyLikelihood):
    """The trials' mean scores. `width` multiplies the scale of the sds' prior."""

    kind: ClassVar = "rows"
    sampler: ClassVar = "additive"

    trials: Trials
    width: float = 1.0

    @property
    def terms(self) -> tuple[str, ...]:
        """The settings, and their interactions if there are several."""
        names = [setting.name for setting in self.trials.settings]
        return (*names, *["interactions"] * (len(self.bases) > len(names)))

    @cached_property
    def bases(self) -> list[tuple[Floats, Floats]]:
        """Each term's columns, as (trial, column), and each column's share of the term's sd."""
        settings = self.trials.settings
        mains = [_basis(setting, settings) for setting in settings]
        products = [
            (first[1][i] * second[1][j], first[0][:, i], second[0][:, j])
            for first, second in combinations(mains, 2)
            for i in range(min(len(first[1]), _DEGREES))
            for j in range(min(len(second[1]), _DEGREES))
        ]
        most = min(_PRODUCTS, len(self.trials.scores) // _TRIALS_FOR_PRODUCT)
        if kept := sorted(products, key=lambda product: -product[0])[:most]:
            columns = np.column_stack([a * b for _, a, b in kept])
            columns -= columns.mean(axis=0)
            # A setting that exists for only one level of another has no interaction with it.
            for basis, _ in (
                main for main, x in zip(mains, settings, strict=True) if (x.codes < 0).any()
            ):
                columns -= basis @ (basis.T @ columns) / len(basis)
            sizes = np.sqrt(np.mean(columns**2, axis=0))
            if (varies := sizes > 1e-6).any():
                decay = np.array([product[0] for product in kept])[varies]
                mains.append((columns[:, varies] / sizes[varies], decay / np.linalg.norm(decay)))
        return mains

    @property
    def unit(self) -> float:
        """The sd of the trials' scores."""
        return float(self.trials.scores.std())

    @property
    def least_variance(self) -> float:
        """What is added to the residual's."""
        return (_LEAST_RESIDUAL * self.unit) ** 2

    @cached_property
    def shown(self) -> tuple[tuple[Label, ...], Floats]:
        """The (setting, value) of each `effect`, and the matrix from all coefficients to those."""
        labels, rows, start = [], [], 0
        total = sum(len(decay) for _, decay in self.bases)
        for setting, (basis, decay) in zip(self.trials.settings, self.bases, strict=False):
            codes = np.unique(setting.codes)
            if setting.is_numeric and len(codes) > _SHOWN_VALUES:
                shares = np.linspace(0, 1, _SHOWN_VALUES)
                some = np.quantile(setting.codes[setting.codes >= 0], shares, method="nearest")
                codes = np.unique(np.r_[codes[0], some])
            for code in codes:
                labels.append((setting.name, setting.levels[code] if code >= 0 else None))
                rows.append(np.zeros(total))
                rows[-1][start : start + len(decay)] = basis[np.argmax(setting.codes == code)]
            start += len(decay)
        return tuple(labels), np.array(rows)

    def define(self, pm: Any) -> None:
        observed, unit, scores = self.add_observed_dim(pm), self.unit, self.trials.scores
        sds = pm.HalfNormal("term_sd", self.width * unit, dims=add_dim(pm, "term", self.terms))
        free = pm.HalfNormal("free_residual_sd", self.width * unit)
        residual = pm.Deterministic("residual_sd", pm.math.sqrt(free**2 + self.least_variance))
        decay = np.concatenate([decay for _, decay in self.bases])
        z = pm.Normal("coefficient_z", shape=len(decay))
        coefficients = pm.Deterministic("coefficient", (self._owners @ sds) * decay * z)
        expected = pm.Normal("intercept", scores.mean(), 100 * unit) + self._columns @ coefficients
        pm.Normal(observed.name, expected, residual, observed=scores, dims=observed.dim)

        dims = add_dim(pm, "setting", self.sources)
        factors = define_tail_factor(pm, self._tail_spreads, dims=dims)
        pm.Deterministic(
            "importance", self._shares(coefficients, residual[None], factors, pm.math), dims=dims
        )
        pm.Deterministic(
            "effect", self.shown[1] @ coefficients, dims=add_dim(pm, "setting_value", self.shown[0])
        )

    @property
    def sources(self) -> tuple[str, ...]:
        """The labels of `importance`."""
        return *self.terms, "noise"

    def variables(
        self, coefficients: Floats, residual: Floats, rng: np.random.Generator
    ) -> dict[str, Floats]:
        """Draws under the graph's names, from a sampler's, shaped (draw, ...)."""
        z = rng.standard_normal((len(residual), len(self.sources)))
        scores = self.trials.scores
        return {
            "importance": self._shares(
                coefficients, residual, tail_factor(z, self._tail_spreads), np
            ),
            "effect": coefficients @ self.shown[1].T,
            "coefficient": coefficients,
            "residual_sd": residual,
            "intercept": rng.normal(scores.mean(), residual / np.sqrt(len(scores))),
        }

    def fitted(self, draws: NamedDraws) -> Floats:
        """Each trial's expected score, as (draw, trial)."""
        return draws["intercept"] + draws["coefficient"] @ self._columns.T

    def observed(self) -> Observed:
        return Observed("score", "row", self.trials.scores, self.trials.labels)

    def new_data(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        return rng.normal(self.fitted(draws), draws["residual_sd"])

    def pointwise_log_likelihood(self, draws: NamedDraws) -> Floats:
        z = (self.trials.scores - self.fitted(draws)) / draws["residual_sd"]
        return -(z**2 + np.log(2 * np.pi)) / 2 - np.log(draws["residual_sd"])

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        return {"term_sd": -((draws["term_sd"] / (self.width * self.unit)) ** 2).sum(axis=1) / 2}

    def other_priors(self) -> Mapping[str, Model]:
        return {
            "smaller effects": replace(self, width=0.3),
            "larger effects": replace(self, width=3),
        }

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        residuals = self.trials.scores - self.fitted({k: v.mean(axis=0) for k, v in draws.items()})
        worst = worst_outlier(
            np.vstack([residuals, rng.standard_normal((REPLICATES, len(residuals)))])
        )
        finding = (
            "A few trials lie far from what their settings predict, and the shares of the variance "
            "mostly describe those. To see what matters among the good trials, narrow the search "
            "with where=."
        )
        return [Symptom.of("worst outlier", worst, finding)]

    def _shares(self, coefficients: Any, residual: Any, factors: Any, math: Any) -> Any:
        """Of the variance of single runs, which hold more noise than the means of repeats do."""
        trials = self.trials
        repeats = trials.squares.sum() / max((trials.counts - 1).sum(), 1)
        noise = residual**2 + repeats * (1 - np.mean(1 / trials.counts))
        variances = math.concatenate([coefficients**2 @ self._owners, noise], axis=-1) / factors
        return variances / variances.sum(axis=-1, keepdims=True)

    @cached_property
    def _columns(self) -> Floats:
        return np.hstack([basis for basis, _ in self.bases])

    @cached_property
    def _owners(self) -> Floats:
        """As (column, term): 1 where the column is the term's."""
        return np.repeat(np.eye(len(self.bases)), [len(decay) for _, decay in self.bases], axis=0)

    @cached_property
    def _tail_spreads(self) -> Floats:
        """How far each source's variance over these trials strays from that over the whole search.

        A setting whose values were all tried equally often, as in a grid, has no such error.
        """
        scores, counts = (
            self.trials.scores,
            [np.bincount(x.codes + 1)[1:] for x in self.trials.settings],
        )
        is_drawn = [np.ptp(own) > 0 or own[0] == 1 for own in counts]
        is_drawn += [any(is_drawn)] * (len(self.terms) - len(counts))
        of_noise = tail_spread((scores - scores.mean())[:, None], len(scores) - 1)
        return np.r_[np.array(is_drawn) * np.sqrt((_EFFECT_KURTOSIS - 1) / len(scores)), of_noise]


def _basis(setting: Setting, settings: tuple[Setting, ...]) -> tuple[Floats, Floats]:
    """Orthonormal columns that are zero where a conditional setting is absent, and their decay."""
    is_set, count = setting.codes >= 0, len(setting.codes)
    levels = np.unique(setting.codes[is_set], return_inverse=True)[1]
    sizes = np.bincount(levels)
    if setting.is_numeric:
        degrees = np.arange(
            1, min(len(sizes), 1 + np.clip(count // _TRIALS_FOR_DEGREE, 3, _DEGREES))
        )
        values = np.array(
            [setting.levels[code] for code in np.unique(setting.codes[is_set])], float
        )
        polynomials = np.polynomial.legendre.legvander(2 * _places(values, sizes) - 1, len(degrees))
        functions, decay = polynomials[:, 1:], 1 / degrees
    else:
        # The commonest come first, so that labels' spelling does not matter.
        functions, decay = (
            np.eye(len(sizes))[:, np.argsort(-sizes, kind="stable")[:-1]],
            np.ones(len(sizes) - 1),
        )
    columns = np.zeros((count, functions.shape[1]))
    columns[is_set] = functions[levels] - functions[levels].mean(axis=0)
    # Whether it is set is an effect of its own, unless a categorical setting decides that.
    parents = (
        crossed(x.codes + 1) for x in settings if x is not setting and len(x.levels) < count / 4
    )
    if not is_set.all() and (
        not len(decay) or all(varies_within(codes, is_set) for codes in parents)
    ):
        columns, decay = np.column_stack([is_set - is_set.mean(), columns]), np.r_[1, decay]
    return np.linalg.qr(columns)[0] * np.sqrt(count), decay / np.linalg.norm(decay)


def _places(values: Floats, sizes: Integers) -> Floats:
    """Where a number's values lie, from 0 to 1: their ranks, without the jitter of a random draw.

    An effect that is smooth in the value is rough in the rank, and would pass for noise. So ranks
    give way to the mix of the value and its log that is closest to them, as far as that fits.
    """
    ranks = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    scales = np.column_stack([values, np.log(values)] if values.min() > 0 else [values])
    scales = (scales - scales.mean(axis=0)) / np.maximum(np.ptp(scales, axis=0), 1e-300)
    jitter = ranks - ranks.mean() - scales @ optimize.nnls(scales, ranks - ranks.mean())[0]
    # Rounded, so that a change of units gives the very same draws.
    return (ranks - jitter / (1 + (np.linalg.norm(jitter) / _MOST_JITTER) ** 4)).round(7)
