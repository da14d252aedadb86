"""A regression's calibration curve, as a Pólya tree (Lavine 1992).

The curve is the distribution function of the levels at which the outcomes fall. The range of
levels is halved again and again, and a calibrated model sends half of the outcomes to each side:

    share ~ Beta(1/4 + s κ / 2, 1/4 + s κ / 2)      for a halving of stiffness s
    κ = 1 / roughness² − 1,  roughness ~ Uniform(0, 1)

A smooth curve's lean halves with each halving, so s is 1, 4, 16, ... from the second one on. The
first sets most of the area, and is held more loosely.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from howsure.core.types import UNSAVED, Floats, Integers
from howsure.frequentist.calibration.area import DEPTH, LEVELS
from howsure.models.base import Model, NamedDraws, NumpyLikelihood, Observed
from howsure.models.calibration.shares import CAVEAT, MOST_CONCENTRATION, log_evidence, residuals
from howsure.models.closed_forms.unit_cube import cube_draws, midpoints
from howsure.models.symptoms import REPLICATES, Symptom

# Larger shapes draw the curve to the diagonal, and left a large area's interval too low.
_LEAST_SHAPE = 0.25
# At 0, the audit's area near zero was covered 3% of the time. Larger values shrink moderate areas.
_FIRST_STIFFNESS = 1 / 64
_CELLS = 32
# Each draw takes a Beta variate for every halving, so there are fewer than usual.
CURVE_DRAWS = 2000
# The draws of so many halvings, which set the area, are kept. Checks draw the finer ones again.
_COARSE = 15
# The halvings are listed coarsest first.
_DEPTHS = np.repeat(np.arange(DEPTH), 2 ** np.arange(DEPTH))


@dataclass(frozen=True, eq=False)
class CalibrationCurve(Model, NumpyLikelihood):
    """Outcomes in the steps between `LEVELS`. The graph would hold every step for every outcome.

    Attributes
    ----------
    counts : array
        The whole number of outcomes in each step.
    stiffening : float
        The factor by which each halving is stiffer than the one before.
    rows : array, optional
        Each outcome's step, in the input's order. Without them, they are taken in rising order.
    """

    kind: ClassVar = "rows"

    counts: Integers
    stiffening: float = 4.0
    rows: Integers | None = field(default=None, metadata=UNSAVED)

    @classmethod
    def of(cls, counts: Floats, levels: Floats | None = None) -> Self:
        """From the outcomes up to each of `LEVELS`, and the level at which each one falls.

        Outcomes that are judged by draws are spread over several steps, and are rounded to one.
        """
        whole = np.diff(np.maximum.accumulate(counts).round()).astype(np.int64)
        if levels is None:
            return cls(whole)
        rows = np.empty(len(levels), np.int64)
        rows[np.argsort(levels)] = np.repeat(np.arange(len(whole)), whole)
        return cls(whole, rows=rows)

    def define(self, pm: Any) -> None:
        from howsure.models.calibration.transform import StandardisedLogit

        observed = self.observed()
        pm.modelcontext(None).add_coords({"halving": np.arange(len(_DEPTHS)), **observed.coords})
        shape = self._shapes(pm.Uniform("roughness"))
        transform = StandardisedLogit(*self._halves)
        share = pm.Beta("lower_share", shape, shape, default_transform=transform, dims="halving")
        pm.Deterministic("coarse_share", share[:_COARSE])

        chances = np.ones(len(self.counts))
        for halving, is_upper in zip(*_paths(), strict=True):
            chances = chances * pm.math.where(is_upper, 1 - share[halving], share[halving])
        pm.Deterministic("miscalibration_area", _area(chances))
        pm.Categorical("step", chances, observed=observed.values, dims="row")

    def observed(self) -> Observed:
        rising = np.repeat(np.arange(len(self.counts)), self.counts)
        return Observed("step", "row", rising if self.rows is None else self.rows)

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        (roughness,) = cube_draws(self._log_masses, [_CELLS], CURVE_DRAWS, rng)
        shares = self._shares(roughness[:, None], rng)
        area, coarse = _area(_chances(shares)), shares[:, :_COARSE].copy()
        return {"miscalibration_area": area, "roughness": roughness, "coarse_share": coarse}

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        if "lower_share" in draws:
            return {}
        fine = self._shares(draws["roughness"], rng)[:, _COARSE:]
        return {"lower_share": np.hstack([draws["coarse_share"], fine])}

    def new_data(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        curves, n = _chances(draws["lower_share"]).cumsum(axis=1), self.counts.sum()
        return np.stack([np.searchsorted(curve[:-1], rng.random(n)) for curve in curves])

    def pointwise_log_likelihood(self, draws: NamedDraws) -> Floats:
        return np.log(_chances(draws["lower_share"])[:, self.observed().values])

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        # The roughness's own prior is flat, and the finer halvings hardly move the area.
        shape = self._shapes(draws["roughness"])[:, 0]
        first = np.clip(draws["coarse_share"][:, 0], 1e-300, 1 - 1e-16)
        kernel = (shape - 1) * (np.log(first) + np.log1p(-first))
        return {"first_share": kernel - special.betaln(shape, shape)}

    def other_priors(self) -> Mapping[str, Model]:
        return {
            "rougher curves": replace(self, stiffening=self.stiffening / 2),
            "smoother curves": replace(self, stiffening=self.stiffening * 2),
        }

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        (lower, upper), roughness = self._halves, draws["roughness"]
        shapes, typical = self._shapes(rng.choice(roughness, REPLICATES)), np.median(roughness)
        simulated = rng.binomial(lower + upper, rng.beta(shapes, shapes))
        shape = self._shapes(typical)
        errors = residuals(np.vstack([lower, simulated]), lower + upper, shape, shape)
        largest = np.abs(errors).max(axis=1)
        finding = (
            "The curve has a sharp bend, which the model does not expect. The area's credible "
            "interval may be off; its confidence interval assumes no smoothness."
        )
        return [Symptom.of("sharpest bend", largest, finding)]

    def too_small(self) -> str:
        return CAVEAT

    @cached_property
    def _halves(self) -> tuple[np.ndarray, np.ndarray]:
        """The outcomes in the lower and in the upper half of each halving."""
        halves = [self.counts.reshape(2**depth, 2, -1).sum(axis=2) for depth in range(DEPTH)]
        lower, upper = np.concatenate(halves).T
        return lower, upper

    def _shapes(self, roughness: Any) -> Any:
        """The Beta prior's shape in each halving, for a column of roughnesses."""
        stiffness = np.where(_DEPTHS > 0, self.stiffening ** (_DEPTHS - 1.0), _FIRST_STIFFNESS)
        variance = roughness**2
        concentration = stiffness * (1 - variance) / (variance + stiffness / MOST_CONCENTRATION)
        return _LEAST_SHAPE + concentration / 2

    def _log_masses(self, edges: Floats) -> Floats:
        shape = self._shapes(midpoints(edges)[:, None])
        likelihood = log_evidence(*self._halves, shape, shape, 2 * shape).sum(axis=1)
        return likelihood + np.log(np.diff(edges))

    def _shares(self, roughness: Floats, rng: np.random.Generator) -> Floats:
        (lower, upper), shape = self._halves, self._shapes(roughness)
        return rng.beta(shape + lower, shape + upper)


def _paths() -> tuple[Integers, np.ndarray]:
    """At each depth, the halving that each step lies in, and whether it is in the upper half."""
    steps, depths = np.arange(2**DEPTH), np.arange(DEPTH)[:, None]
    halves = steps // 2 ** (DEPTH - 1 - depths)
    return 2**depths - 1 + halves // 2, halves % 2 == 1


def _chances(shares: Floats) -> Floats:
    """Each step's chance, for each row of the halvings' shares."""
    chances = np.ones((len(shares), 1))
    for depth in range(DEPTH):
        lower = chances * shares[:, 2**depth - 1 : 2 ** (depth + 1) - 1]
        chances = np.stack([lower, chances - lower], axis=2).reshape(len(shares), -1)
    return chances


def _area(chances: Any) -> Any:
    return abs(chances.cumsum(axis=-1) - LEVELS[1:]).mean(axis=-1)
