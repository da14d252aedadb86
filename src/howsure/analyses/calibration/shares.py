"""Bins of yes-or-no outcomes, each with the share of yeses that the model claims."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from howsure.models.beta_priors import BetaPrior
from howsure.analyses.calibration.pooling import MOST_TRUST
from howsure.core.interval import Interval
from howsure.core.types import Floats
from howsure.frequentist.proportions import wilson_ends
from howsure.models.closed_forms.posterior import Exact, seed_from

# A claim of 0 or 1 may be float32's rounding of one this far inside.
ROUNDING = 1e-7
# With this many expected outcomes of each kind, a deviance is a chi-square.
_MANY = 30


@dataclass(frozen=True, eq=False)
class ClaimedShares:
    """`hits` of `n` in each bin, against the `claimed` share. It serves as `gaps.Bins`.

    In the pooled model, a share is Beta(a + κ claimed, b + κ (1 − claimed)), where κ is the
    trust times the bin's `stiffness`.
    """

    hits: Floats
    n: Floats
    claimed: Floats
    prior: BetaPrior
    stiffness: Floats | float = 1.0

    def __len__(self) -> int:
        return len(self.n)

    @property
    def weights(self) -> Floats:
        return self.n / self.n.sum()

    @property
    def gaps(self) -> Floats:
        return self.hits / self.n - self.claimed

    @property
    def precision(self) -> float:
        return float(np.sqrt(self.n.sum()))

    def pulled(self, pull: Floats) -> Floats:
        # The root of share − p = −t p (1 − p), mirrored for upward pulls so that nothing cancels.
        up, t = pull > 0, np.abs(pull) / self.n.sum()
        share = np.where(up, 1 - self.hits / self.n, self.hits / self.n)
        root = 2 * share / (1 + t + np.sqrt((1 - t) ** 2 + 4 * t * (1 - share)))
        return np.where(up, 1 - root, root) - self.claimed

    def deviance(self, gaps: Floats) -> Floats:
        return _deviance(self.hits, self.n, np.clip(self.claimed + gaps, ROUNDING, 1 - ROUNDING))

    def null_moments(self) -> tuple[Floats, Floats]:
        rarer = np.maximum(np.minimum(self.claimed, 1 - self.claimed), ROUNDING)
        small = self.n * rarer < _MANY
        n, p, counts = self.n[small], rarer[small], np.arange(3.0 * _MANY)[:, None]
        hits = np.minimum(counts, n)
        logs = _log_ways(hits, n) + hits * np.log(p) + (n - hits) * np.log1p(-p)
        chances, values = np.exp(logs) * (counts <= n), _deviance(hits, n, p)
        means, variances = np.ones(len(small)), np.full(len(small), 2.0)
        means[small] = (chances * values).sum(axis=0)
        variances[small] = (chances * (values - means[small]) ** 2).sum(axis=0)
        return means, variances

    # Each bin on its own.

    def posterior(self, rng: np.random.Generator) -> Exact:
        """The Beta posterior of each share, with no trust in the claims."""
        shapes = self.prior[0] + self.hits, self.prior[1] + self.n - self.hits
        return Exact("beta", shapes, seed_from(rng))

    def wilson(self, level: float) -> list[Interval]:
        """Wilson's interval for each share."""
        seen = self.hits / self.n
        lower, upper = wilson_ends(seen, self.n, level)
        rows = zip(seen, lower, upper, strict=True)
        return [Interval(*row, level, "confidence", "wilson") for row in rows]

    # The pooled model. `trust` is flat, and what is returned has a row for each of its values.

    def arrays(self) -> dict[str, Any]:
        """The data of the PyMC model."""
        stiffness = np.broadcast_to(self.stiffness, self.n.shape).copy()
        counts = {"hits": self.hits, "n": self.n, "claimed": self.claimed}
        return {**counts, "stiffness": stiffness, "prior": np.array(self.prior, float)}

    def log_likelihood(self, trust: Floats) -> Floats:
        """Of each bin's count, with its share integrated out."""
        a, b = self._shapes(trust)
        kernel = special.betaln(a + self.hits, b + self.n - self.hits) - special.betaln(a, b)
        return _log_ways(self.hits, self.n) + kernel

    def draw(self, trust: Floats, rng: np.random.Generator) -> Floats:
        """Shares from their posterior."""
        a, b = self._shapes(trust)
        return rng.beta(a + self.hits, b + self.n - self.hits)

    def draw_prior(self, trust: Floats, rng: np.random.Generator) -> Floats:
        """Shares from their prior."""
        return rng.beta(*self._shapes(trust))

    def simulate(self, trust: Floats, rng: np.random.Generator) -> Floats:
        """Counts for new bins of the same sizes and claims."""
        return rng.binomial(self.n.round().astype(int), self.draw_prior(trust, rng)).astype(float)

    def surprise(self, hits: Floats, trust: Floats) -> Floats:
        """How far the most unusual bin is from its expected count, in standard deviations."""
        a, b = self._shapes(trust)
        share = a / (a + b)
        variance = self.n * share * (1 - share) * (a + b + self.n) / (a + b + 1)
        return (np.abs(hits - self.n * share) / np.sqrt(variance + 1 / 4)).max(axis=1)

    def _shapes(self, trust: Floats) -> tuple[Floats, Floats]:
        worth = np.minimum(trust[:, None] * self.stiffness, MOST_TRUST)
        return self.prior[0] + worth * self.claimed, self.prior[1] + worth * (1 - self.claimed)


def _log_ways(hits: Floats, n: Floats) -> Floats:
    return -np.log1p(n) - special.betaln(hits + 1, n - hits + 1)


def _deviance(hits: Floats, n: Floats, p: Floats) -> Floats:
    return 2 * (special.kl_div(hits, n * p) + special.kl_div(n - hits, n * (1 - p)))
