"""Bins of yes-or-no outcomes, each with the share of yeses that the model claims."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from howsure.core.interval import Interval
from howsure.core.types import UNIT, Floats
from howsure.frequentist.calibration.gaps import GapTest, with_random_weights
from howsure.frequentist.proportions import log_choose, wilson_ends

# A claim of 0 or 1 may be float32's rounding of one this far inside.
_ROUNDING = 1e-7
# With this many expected outcomes of each kind, a deviance is a chi-square.
_MANY = 30


@dataclass(frozen=True, eq=False)
class ClaimedShares:
    """`hits` of `n` in each bin, against the `claimed` share. It serves as `gaps.Bins`."""

    hits: Floats
    n: Floats
    claimed: Floats

    @property
    def weights(self) -> Floats:
        return self.n / self.n.sum()

    @property
    def gaps(self) -> Floats:
        return self.hits / self.n - self.claimed

    @property
    def precision(self) -> float:
        return float(np.sqrt(self.n.sum()))

    def tilted(self, multiplier: Floats) -> Floats:
        # The root of share − p = −t p (1 − p), mirrored where it moves up, so that nothing cancels.
        up, t = multiplier > 0, np.abs(multiplier) / self.n.sum()
        share = np.where(up, 1 - self.hits / self.n, self.hits / self.n)
        root = 2 * share / (1 + t + np.sqrt((1 - t) ** 2 + 4 * t * (1 - share)))
        return np.where(up, 1 - root, root) - self.claimed

    def deviance(self, gaps: Floats) -> Floats:
        return _deviance(self.hits, self.n, np.clip(self.claimed + gaps, _ROUNDING, 1 - _ROUNDING))

    def null_moments(self) -> tuple[Floats, Floats]:
        rarer = np.maximum(np.minimum(self.claimed, 1 - self.claimed), _ROUNDING)
        small = self.n * rarer < _MANY
        n, p, counts = self.n[small], rarer[small], np.arange(3.0 * _MANY)[:, None]
        hits = np.minimum(counts, n)
        logs = log_choose(n, hits) + hits * np.log(p) + (n - hits) * np.log1p(-p)
        chances, values = np.exp(logs) * (counts <= n), _deviance(hits, n, p)
        means, variances = np.ones(len(small)), np.full(len(small), 2.0)
        means[small] = (chances * values).sum(axis=0)
        variances[small] = (chances * (values - means[small]) ** 2).sum(axis=0)
        return means, variances


def error_intervals(shares: ClaimedShares, items: int, level: float) -> tuple[Interval, Interval]:
    """The confidence intervals of ECE and MCE."""
    # In class-wise bins an item counts once for every class, which at most doubles a variance.
    test = GapTest(shares, level, dispersion=2 if shares.n.sum() > items else 1)
    ece = with_random_weights(test.mean_gap(), shares.weights, shares.gaps, items)
    ends = wilson_ends(shares.hits / shares.n, shares.n, level)
    mce = test.largest_gap(max(np.abs(ends - shares.claimed).max(), ece.upper))
    return ece.within(UNIT), replace(mce, lower=max(mce.lower, ece.lower)).within(UNIT)


def _deviance(hits: Floats, n: Floats, p: Floats) -> Floats:
    return 2 * (special.kl_div(hits, n * p) + special.kl_div(n - hits, n * (1 - p)))
