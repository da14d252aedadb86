"""Each config's mean curve, from its estimate at each step.

    estimate ~ Normal(mean, scale² / precision),  with a correlation that depends on the lag
    precision ~ χ²(df) / df,                      with the square of that correlation

The mean's prior is flat, so the graph is written from the errors to the mean. Each step has a
precision of its own: with one for all, the band misses wherever a few runs agree by luck. A step's
variance is moderated towards its neighbours' (Smyth 2004), as far as those are independent of it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import linalg, special

from howsure.core.numerics import symmetric_root
from howsure.core.types import Bounds, Floats, Label
from howsure.frequentist.curves import CurveEstimate
from howsure.models.base import Model, add_dim
from howsure.models.closed_forms.posterior import DRAWS

# A step's neighbours are so many on each side.
_NEIGHBOURS = 4
# However well their variance is known, it says this much of the step's own, in degrees of freedom.
_ALIKE_DF = 12.0
# The correlation's taper reaches 1 / e at this many times the curve's length.
_TAPER = 2.0
# Normal scores at which the precision's quantiles are tabulated.
_SCORES = np.linspace(-6, 6, 121)


@dataclass(frozen=True, eq=False)
class StepErrors:
    """One curve's estimates and the scales of their errors, with each lag's correlation.

    `lean` is the runs' skewness over all steps, in the form in which it bends a t statistic.
    """

    estimates: Floats
    scales: Floats
    correlations: Floats
    df: float
    lean: float

    @classmethod
    def of(cls, curve: CurveEstimate) -> Self:
        """Pairs of steps at one lag share their correlation, as a few runs hardly show each."""
        count, variances = len(curve.steps), curve.variances
        sizes = np.linalg.norm(curve.loadings, axis=0)
        directions = curve.loadings / np.where(sizes > 0, sizes, np.inf)
        sample, varies = directions.T @ directions, np.outer(sizes, sizes) > 0
        by_lag = np.array([sample.trace(k) / max(varies.trace(k), 1) for k in range(count)])
        by_lag = np.r_[1, by_lag[1:]] * np.exp(-np.arange(count) / (_TAPER * count))

        lags = np.abs(np.arange(count)[:, None] - np.arange(count))
        is_near = (lags > 0) & (lags <= _NEIGHBOURS)
        # A variance may fall a hundredfold at the start, so the neighbours' logs are averaged.
        bias = special.digamma(curve.df / 2) - np.log(curve.df / 2)
        shared = np.mean(by_lag[1 : _NEIGHBOURS + 1] ** 2)
        nearby = np.exp(is_near @ np.log(variances) / is_near.sum(axis=1) - (1 - shared) * bias)
        neighbours = min(2 * _NEIGHBOURS, count - 1)
        lent = curve.df * neighbours * (1 - shared) / (1 + neighbours * shared)
        lent = lent * _ALIKE_DF / (lent + _ALIKE_DF)
        # A step that is noisier than its neighbours may really be so.
        moderated = np.maximum(
            (curve.df * variances + lent * nearby) / (curve.df + lent), variances
        )
        lean = float((directions**3).sum()) / max(int(np.count_nonzero(sizes)), 1) / 3
        return cls(curve.values, np.sqrt(moderated), by_lag, curve.df + lent, lean)

    def means(self, normals: Callable[[str], Any], interpolate: Callable[..., Any]) -> Any:
        """From two named vectors of standard normals, for PyMC's variables or NumPy's draws."""
        errors = normals("error") @ _root(self.correlations)
        scores = normals("precision") @ _root(self.correlations**2)
        factors = np.sqrt(self.df / special.chdtri(self.df, special.ndtr(-_SCORES)))
        t = errors * interpolate(scores, _SCORES, factors)
        # This is Johnson's (1978) t + lean × t², on the side of the tail, kept within twice t.
        towards_tail = (self.lean * t).clip(0, np.inf)
        return self.estimates + self.scales * t * (1 + towards_tail / (1 + towards_tail))


@dataclass(frozen=True, eq=False)
class MeanCurves(Model):
    """The variable `mean`, whose labels are each (config, step) in turn."""

    kind: ClassVar = "estimates"

    curves: tuple[StepErrors, ...]
    labels: tuple[Label, ...]
    bounds: Bounds
    draws: int = DRAWS

    @classmethod
    def of(cls, curves: Sequence[CurveEstimate], labels: Sequence[Label], bounds: Bounds) -> Self:
        """From each config's estimate."""
        return cls(tuple(map(StepErrors.of, curves)), tuple(labels), bounds)

    def define(self, pm: Any) -> None:
        import pytensor.tensor as pt

        means = [
            one.means(lambda name: pm.Normal(f"curve_{i}_{name}", shape=len(one.scales)), pt.interp)  # noqa: B023
            for i, one in enumerate(self.curves)
        ]
        dims = add_dim(pm, "config_step", self.labels)
        pm.Deterministic("mean", pt.concatenate(means).clip(*self.bounds), dims=dims)

    def closed_form(self, rng: np.random.Generator) -> Mapping[str, Floats]:
        means = [
            one.means(lambda _: rng.standard_normal((self.draws, len(one.scales))), np.interp)  # noqa: B023
            for one in self.curves
        ]
        return {"mean": np.hstack(means).clip(*self.bounds)}


def _root(by_lag: Floats) -> Floats:
    """A square root of the nearest valid matrix with these correlations."""
    root = symmetric_root(linalg.toeplitz(by_lag))
    return root / np.linalg.norm(root, axis=0)
