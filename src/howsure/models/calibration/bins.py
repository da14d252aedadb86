"""A classifier's true accuracy in each bin, and its calibration errors.

    logit m = logit c + intercept + tilt × logit c      for a bin that claims c (Cox 1958)
    κ = 1 / spread² − 1,  spread = u³,  u ~ Uniform(0, 1)     (class-wise: u, tapered)
    accuracy ~ Beta(1 + κ m, 1 + κ (1 − m)), or for an exceptional bin Uniform(0, 1)
    outcome ~ Bernoulli(accuracy)

Bins that are estimated apart add their noise to an error. Here they share a trend, whose prior has
much of its mass near perfect calibration, and the data says how closely they follow it.

NUTS seldom crosses between a bin's two explanations. So the graph factors the same joint
distribution the other way round: the counts with the accuracies integrated out, and then the
accuracies given the counts. Single outcomes are simulated and scored here, from the accuracies.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import special

from howsure.core.blocks import blocks
from howsure.core.groups import coordinate
from howsure.core.types import UNSAVED, Floats, Integers, Label
from howsure.frequentist.proportions import log_choose
from howsure.models.base import Model, NamedDraws, NumpyLikelihood, Observed, add_dim
from howsure.models.beta_priors import BetaPrior
from howsure.models.binomial import BetaBinomial
from howsure.models.calibration.shares import CAVEAT, MOST_CONCENTRATION, log_evidence, residuals
from howsure.models.calibration.trend import (
    POWER,
    TILT_SCALE,
    define_trend,
    trend_quantile,
    trend_root,
)
from howsure.models.closed_forms.posterior import draws_within
from howsure.models.closed_forms.unit_cube import cube_draws, midpoints, sinh_spaced
from howsure.models.symptoms import REPLICATES, Symptom

# A claim of 0 or 1 counts as this far inside, so that the trend can move it.
_LEAST_CLAIM = 1e-4
# Nearly all class-wise claims are near 0 or 1, and would set the spread of all the bins. So there
# the spread tapers by this power of 4 c (1 − c). At 0.5 a real network's ECE was too low 18% of the
# time, and at 0.8 its MCE was too high 33% of the time.
_TAPER = 0.6
# Cells for the trend's height, its tilt and the spread.
_CELLS = (32, 32, 16)
# Each bin's likelihood is interpolated between so many logits, which reach this far from zero.
_KNOTS, _FURTHEST_LOGIT = 48, 25.0
# With many bins there are fewer draws, so as to take about this many numbers.
_FEWEST_DRAWS, _MOST_DRAWS, _NUMBERS = 1000, 4000, 130_000


@dataclass(frozen=True, eq=False)
class CalibrationBins(Model, NumpyLikelihood):
    """The bins that hold any prediction.

    Attributes
    ----------
    hits, n, claimed : array
        Each bin's right outcomes, size and mean probability.
    edges : array
        Each bin's lower and upper edge, as (bin, 2).
    labels : tuple
        Each bin's number, or for class-wise calibration its (class, number).
    power : int
        Of the priors of the trend and the spread. It is odd.
    exceptions : float
        About how many exceptional bins the prior expects.
    rows : (bins, outcomes), optional
        Each item's position among the bins, and its outcome. They are then what is observed.
    """

    kind: ClassVar = "rows"

    hits: Floats
    n: Floats
    claimed: Floats
    edges: Floats
    labels: tuple[Label, ...]
    power: int = POWER
    exceptions: float = 0.5
    rows: tuple[Integers, np.ndarray] | None = field(default=None, metadata=UNSAVED)

    @property
    def draws(self) -> int:
        """How many the closed form makes."""
        affordable = _NUMBERS // len(self.n)
        return draws_within(affordable, _FEWEST_DRAWS, _MOST_DRAWS)

    def unpooled(self, prior: BetaPrior) -> BetaBinomial:
        """The model of each bin's accuracy on its own."""
        return BetaBinomial(
            self.hits, self.n, prior, labels=self.labels, dim="bin", outcome="unpooled_hits"
        )

    def define(self, pm: Any) -> None:
        from howsure.models.calibration.transform import StandardisedLogit

        dims, n, chance = add_dim(pm, "bin", self.labels), self.n, self._exception_chance
        trend = pm.math.invlogit(self._logits + define_trend(pm, self._logits, self.power))
        spread = pm.Deterministic("spread", pm.Uniform("u_spread") ** self._spread_power)
        a, b = _shapes(trend, self._concentration(spread))
        kinds = pm.BetaBinomial.dist(n=n, alpha=a, beta=b), pm.DiscreteUniform.dist(0, n)
        hits = pm.Mixture("hits", [1 - chance, chance], kinds, observed=self.hits, dims=dims)

        log_odds = special.logit(chance) + pm.logp(kinds[1], hits) - pm.logp(kinds[0], hits)
        is_exception = pm.Logistic("exception_threshold", dims=dims) < log_odds
        options = {"default_transform": StandardisedLogit(), "dims": dims}
        if_usual = pm.Beta("accuracy_if_usual", a + hits, b + n - hits, **options)
        if_exception = pm.Beta("accuracy_if_exception", 1 + hits, 1 + n - hits, **options)
        accuracy = pm.math.where(is_exception, if_exception, if_usual)
        pm.Deterministic("pooled_accuracy", accuracy, dims=dims)

        # Normalised, these are the Dirichlet posterior of the bins' shares of all items.
        weight = pm.Gamma("weight", n, 1, dims=dims)
        gap = abs(accuracy - self.claimed)
        pm.Deterministic("ece", (weight * gap).sum() / weight.sum())
        pm.Deterministic("mce", gap.max())

    def observed(self) -> Observed:
        if self.rows is None:
            return Observed("hits", "bin", self.hits.astype(np.int64), self.labels)
        return Observed("hits", "row", self.rows[1].astype(np.int64))

    def constants(self) -> Mapping[str, Any]:
        columns = {
            "n": self.n,
            "confidence": self.claimed,
            "lower_edge": self.edges[:, 0],
            "upper_edge": self.edges[:, 1],
            "bin": coordinate(self.labels),
        }
        return {name: ("bin", values) for name, values in columns.items()}

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        bins, count = len(self.n), self.draws
        u_height, u_tilt, u_spread = cube_draws(self._log_masses, _CELLS, count, rng)
        tilt = TILT_SCALE * trend_quantile(u_tilt, self.power)
        intercept = trend_quantile(u_height, self.power) - tilt * self._pivot
        spread = u_spread**self._spread_power

        accuracy, ece, mce = np.empty((count, bins)), np.empty(count), np.empty(count)
        for part in blocks(count, bins, _NUMBERS):
            trend = self._trend(intercept[part, None], tilt[part, None])
            accuracy[part] = self._accuracies(trend, spread[part, None], rng)
            gap = np.abs(accuracy[part] - self.claimed)
            weight = rng.standard_gamma(self.n, gap.shape)
            ece[part] = (weight * gap).sum(axis=1) / weight.sum(axis=1)
            mce[part] = gap.max(axis=1)
        shared = {"intercept": intercept, "tilt": tilt, "spread": spread}
        return {"ece": ece, "mce": mce, "pooled_accuracy": accuracy, **shared}

    def new_data(self, draws: NamedDraws, rng: np.random.Generator) -> np.ndarray:
        if self.rows is not None:
            return rng.binomial(1, draws["pooled_accuracy"][:, self.rows[0]])
        trend = self._trend(draws["intercept"], draws["tilt"])
        is_usual = rng.random(trend.shape) > self._exception_chance
        accuracy = rng.beta(*_shapes(trend, self._concentration(draws["spread"]) * is_usual))
        return rng.binomial(self.n.astype(int), accuracy)

    def pointwise_log_likelihood(self, draws: NamedDraws) -> Floats:
        if self.rows is not None:
            accuracy = draws["pooled_accuracy"][:, self.rows[0]]
            return np.log(np.where(self.rows[1], accuracy, 1 - accuracy))
        trend = self._trend(draws["intercept"], draws["tilt"])
        log_orders = log_choose(self.n, self.hits)
        return log_orders + np.logaddexp(*self._log_evidences(trend, draws["spread"], slice(None)))

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        values = {"z_intercept": draws["intercept"], "z_tilt": draws["tilt"] / TILT_SCALE}
        roots = {name: trend_root(value[:, 0], self.power) for name, value in values.items()}
        return {name: -(z**2 + np.log(2 * np.pi)) / 2 for name, z in roots.items()}

    def other_priors(self) -> Mapping[str, Model]:
        return {
            "less mass near calibration": replace(self, power=1),
            "more mass near calibration": replace(self, power=5),
            "more exceptional bins": replace(self, exceptions=4 * self.exceptions),
        }

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        if len(self.n) < 2:
            return []
        intercept, tilt, spread = (np.median(draws[one]) for one in ("intercept", "tilt", "spread"))
        a, b = _shapes(self._trend(intercept, tilt), self._concentration(spread))
        simulated = rng.binomial(self.n.astype(int), rng.beta(a, b, (REPLICATES, len(a))))
        errors = residuals(np.vstack([self.hits, simulated]), self.n, a, b)
        products = (errors[:, 1:] * errors[:, :-1]).sum(axis=1)
        correlation = products / np.maximum((errors**2).sum(axis=1), 1e-300)
        finding = (
            "Neighbouring bins leave the trend together, in a pattern that the model lacks. The "
            "credible intervals of ECE and MCE may be too low; the confidence intervals assume no "
            "pattern."
        )
        return [Symptom.of("likeness of neighbouring bins", correlation, finding)]

    def too_small(self) -> str:
        return CAVEAT

    @cached_property
    def _logits(self) -> Floats:
        return special.logit(np.clip(self.claimed, _LEAST_CLAIM, 1 - _LEAST_CLAIM))

    @cached_property
    def _pivot(self) -> float:
        """The logit at which the trend's height is about uncorrelated with its tilt."""
        seen = (self.hits + self.claimed) / (self.n + 1)
        information = self.n * np.maximum(seen * (1 - seen), _LEAST_CLAIM)
        return float(np.average(self._logits, weights=information))

    @property
    def _exception_chance(self) -> float:
        # The four keep exceptions rare where there are only one or two bins.
        return self.exceptions / (len(self.n) + 4)

    @property
    def _is_class_wise(self) -> bool:
        return isinstance(self.labels[0], tuple)

    @property
    def _spread_power(self) -> int:
        """Classes seldom follow one trend, so there the spread's prior has no spike at zero."""
        return 1 if self._is_class_wise else self.power

    def _trend(self, intercept: Any, tilt: Any) -> Floats:
        return special.expit(intercept + (1 + tilt) * self._logits)

    def _concentration(self, spread: Any, bins: Any = slice(None)) -> Any:
        """κ of these bins."""
        claimed = special.expit(self._logits[bins])
        variance = spread**2 * (4 * claimed * (1 - claimed)) ** (_TAPER * self._is_class_wise)
        return (1 - variance) / (variance + 1 / MOST_CONCENTRATION)

    def _log_evidences(self, trend: Floats, spread: Floats, bins: Any) -> tuple[Floats, Floats]:
        """The log chance that these bins are usual and have their outcomes; and are exceptional."""
        hits, misses = self.hits[bins], self.n[bins] - self.hits[bins]
        chance, concentration = self._exception_chance, self._concentration(spread, bins)
        usual = log_evidence(hits, misses, *_shapes(trend, concentration), concentration + 2)
        return np.log1p(-chance) + usual, np.log(chance) + special.betaln(1 + hits, 1 + misses)

    def _log_masses(self, heights: Floats, tilts: Floats, spreads: Floats) -> Floats:
        """For `cube_draws`. The first axis is the trend at the pivot, spaced as an intercept."""
        tilt = TILT_SCALE * trend_quantile(midpoints(tilts), self.power)
        shift, spread = tilt * self._pivot, midpoints(spreads) ** self._spread_power
        ends = trend_quantile(heights, self.power)[:, None] - shift
        intercept_mass = np.diff(special.ndtr(trend_root(ends, self.power)), axis=0)
        prior = (intercept_mass * np.diff(tilts))[..., None] * np.diff(spreads)

        total = np.log(np.maximum(prior, 1e-300))
        intercept = trend_quantile(midpoints(heights), self.power)[:, None] - shift
        for i, knots in enumerate(self._knots):
            table = np.logaddexp(*self._log_evidences(special.expit(knots)[:, None], spread, i))
            total += _interpolated(intercept + (1 + tilt) * self._logits[i], knots, table)
        return total

    @cached_property
    def _knots(self) -> Floats:
        """Logits for each bin, which are closest where its likelihood peaks."""
        hits, misses = self.hits + 0.5, self.n - self.hits + 0.5
        peak, error = np.log(hits / misses), np.sqrt(1 / hits + 1 / misses)
        return sinh_spaced(-_FURTHEST_LOGIT, _FURTHEST_LOGIT, peak, error, _KNOTS).T

    def _accuracies(self, trend: Floats, spread: Floats, rng: np.random.Generator) -> Floats:
        """Draws of the bins' accuracies, given rows of the trend and a column of spreads."""
        usual, exceptional = self._log_evidences(trend, spread, slice(None))
        is_usual = rng.random(trend.shape) < special.expit(usual - exceptional)
        a, b = _shapes(trend, self._concentration(spread) * is_usual)
        return rng.beta(a + self.hits, b + self.n - self.hits)


def _shapes(trend: Any, concentration: Any) -> tuple[Any, Any]:
    return 1 + concentration * trend, 1 + concentration * (1 - trend)


def _interpolated(points: Floats, knots: Floats, table: Floats) -> Floats:
    """`np.interp` for a table with a row for each knot."""
    position = np.interp(points, knots, np.arange(len(knots)))
    row = np.minimum(position.astype(np.intp), len(knots) - 2)
    slopes = table[1:] - table[:-1]
    return table.take(row, axis=0) + (position - row)[..., None] * slopes.take(row, axis=0)
