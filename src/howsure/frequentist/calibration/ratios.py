"""Bins of predictions with similar sds, and the size of their errors against the size claimed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from howsure.core.types import Floats
from howsure.data.bins import equal_count
from howsure.data.forecasts import Forecast

# Ratios are held above this, as errors of exactly zero have no likelihood.
_LEAST = 1e-6


@dataclass(frozen=True, eq=False)
class ErrorRatios:
    """Each bin's root mean squared error and root mean variance. It serves as `gaps.Bins`.

    A bin's squared `ratio` of the two is a gamma with this `shape` around the true r².
    """

    n: Floats
    rmse: Floats
    rmv: Floats
    shape: Floats

    @classmethod
    def of(cls, y: Floats, forecast: Forecast, bins: int) -> Self:
        """Bin the items by their sds. The shapes allow for errors with heavy tails."""
        order, variances = forecast.variances()
        codes = equal_count(order, bins)[0]
        codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
        n, squares = np.bincount(codes).astype(float), (y - forecast.mean) ** 2
        mse, claimed, own = (
            np.bincount(codes, v) / n for v in (squares, variances, forecast.sd**2)
        )
        scaled = squares / np.maximum(mse, _LEAST**2 * own)[codes]
        # The squared errors' relative variance is 2 if they are normal. A bin's own scale hides
        # some of it and most samples lack the rare large error, so the estimate leans high.
        uneven = np.bincount(codes, (forecast.sd**2 / own[codes]) ** 2) / n
        excess = np.bincount(codes, scaled**2) / n / uneven * (n + 2 * uneven) / n - 1
        pooled = np.average(excess, weights=n) + 2 * excess.std() / np.sqrt(max(len(n) - 1, 1))
        excess = np.maximum(excess, max(pooled, 2))
        noise = np.bincount(codes, ((variances - forecast.sd**2) / own[codes]) ** 2) / n
        shape = np.maximum(n / (excess * uneven + 2 * noise), 0.5)
        return cls(n, np.sqrt(mse), np.sqrt(np.where(claimed > 0, claimed, own)), shape)

    def __len__(self) -> int:
        return len(self.n)

    @property
    def ratio(self) -> Floats:
        return np.maximum(self.rmse / self.rmv, _LEAST)

    @property
    def weights(self) -> Floats:
        return np.full(len(self), 1 / len(self))

    @property
    def gaps(self) -> Floats:
        return self.ratio - 1

    @property
    def precision(self) -> float:
        return float(2 / np.linalg.norm(self.weights * self.ratio / np.sqrt(self.shape)))

    def tilted(self, multiplier: Floats) -> Floats:
        # To first order, on the log scale, where the likelihood is nearly normal.
        step = multiplier * self.weights * self.ratio / (4 * self.shape)
        return self.ratio * np.exp(np.clip(step, -130, 50)) - 1

    def deviance(self, gaps: Floats) -> Floats:
        squared = (self.ratio / np.maximum(gaps + 1, _LEAST**2)) ** 2
        return 2 * self.shape * (squared - 1 - np.log(squared))

    def null_moments(self) -> tuple[Floats, Floats]:
        a = np.minimum(self.shape, 1e6)
        return 2 * a * (np.log(a) - special.digamma(a)), 4 * a * (a * special.polygamma(1, a) - 1)

    def rmse_ends(self, level: float) -> Floats:
        """Each bin's confidence interval for its root mean squared error, as (lower, upper)."""
        tails = np.array([[1 + level], [1 - level]]) / 2
        return self.rmse * np.sqrt(self.shape / special.gammaincinv(self.shape, tails))

    def log_estimates(self) -> tuple[Floats, Floats]:
        """Each bin's log ratio less its bias, and its standard error: a log-gamma's moments."""
        bias = (special.digamma(self.shape) - np.log(self.shape)) / 2
        return np.log(self.ratio) - bias, np.sqrt(special.polygamma(1, self.shape)) / 2
