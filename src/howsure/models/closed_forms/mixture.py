"""Mixtures of normals: an ensemble's prediction, or a Gaussian effect of unknown scale."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from howsure.core.blocks import blocks
from howsure.core.types import Floats
from howsure.models.closed_forms.posterior import Draws, Exact, Tabulated

_BLOCK = 2**16
_FURTHEST_SCORE = 7.0


@dataclass(frozen=True, eq=False)
class NormalMixture:
    """A mixture for each label. `means` and `sds` are (label, component); all share `weights`."""

    means: Floats
    sds: Floats
    weights: Floats

    @property
    def mean(self) -> Floats:
        """Each label's mean."""
        return self.means @ self.weights

    @property
    def sd(self) -> Floats:
        """Each label's standard deviation."""
        return np.sqrt((self.sds**2 + (self.means - self.mean[:, None]) ** 2) @ self.weights)

    def cdf(self, x: float | Floats) -> Floats:
        """The probability of lying below x."""
        return special.ndtr((np.asarray(x)[..., None] - self.means) / self.sds) @ self.weights

    def quantile(self, p: float | Floats) -> Floats:
        """The inverse of `cdf`. An sd may be 0."""
        scores = np.clip(special.ndtri(p), -_FURTHEST_SCORE, _FURTHEST_SCORE)
        scores, labels = np.broadcast_arrays(scores, np.arange(len(self.means)))
        centre, spread = self.mean, self.sd
        unit = np.where(spread > 0, spread, 1)
        means, sds = (
            np.divide(a.T, unit, order="C") for a in (self.means - centre[:, None], self.sds)
        )
        # Upper tails are mirrored, as a probability near 1 has few digits.
        signs, found = np.where(scores > 0, -1.0, 1.0).ravel(), np.empty(scores.size)
        wanted, columns = -np.abs(scores).ravel(), labels.ravel()
        for part in blocks(scores.size, len(self.weights), _BLOCK):
            own_means, own_sds = (array.take(columns[part], axis=1) for array in (means, sds))
            found[part] = _root(
                own_means * signs[part], own_sds.clip(1e-14), self.weights, wanted[part]
            )
        return centre + spread * (signs * found).reshape(scores.shape)


def _root(means: Floats, sds: Floats, weights: Floats, wanted: Floats) -> Floats:
    """Where each column's mixture has the normal score that is wanted.

    Newton's method works on that scale, where the curve is near linear, and bisects whenever a step
    leaves the bracket or gains too little.
    """
    # The answer lies between the components' own quantiles.
    own = means + sds * wanted
    low, high = own.min(axis=0), own.max(axis=0)
    x, last = np.clip(wanted, low, high), np.full(len(wanted), np.inf)
    found, active = np.empty(len(x)), np.arange(len(x))
    while active.size:
        z = (x - means) / sds
        score = special.ndtri(np.clip(weights @ special.ndtr(z), 1e-100, 1 - 1e-16))
        slope = weights @ (np.exp(-z * z / 2) / sds) * np.exp(score * score / 2)
        low, high = np.where(score < wanted, x, low), np.where(score < wanted, high, x)
        newton = x - (score - wanted) / np.maximum(slope, 1e-300)
        trusted = (low <= newton) & (newton <= high) & (np.abs(newton - x) < last / 2)
        found[active] = moved = np.where(trusted, newton, (low + high) / 2)
        going = (high - low > 1e-12) & ~(trusted & (np.abs(score - wanted) < 1e-5))
        x, last = moved, np.abs(moved - x)
        if not going.all():
            active, x, low, high, last, wanted = (
                a[going] for a in (active, x, low, high, last, wanted)
            )
            means, sds = means[:, going], sds[:, going]
    return found


@dataclass(frozen=True, eq=False)
class JointDraws(Draws):
    """Joint draws whose margins are known, so that intervals have no Monte Carlo error."""

    is_exact: ClassVar[bool] = True

    margins: NormalMixture | Exact | Tabulated

    def quantile(self, p: float | Floats) -> Floats:
        """The value below which a share `p` lies; `p` may be a column of shares."""
        return self.margins.quantile(p)

    def between(self, above: float, below: float) -> Floats:
        """The probability of lying between two values."""
        return np.clip(self.margins.cdf(below) - self.margins.cdf(above), 0, 1)
