"""Least squares: the confidence intervals, and all that a normal model needs of the rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from howsure.core.errors import InputError
from howsure.core.interval import Interval
from howsure.core.scale import resolve_resolution
from howsure.core.types import Floats, Label
from howsure.data.linear_design import (
    LinearDesign,
    RegressionRows,
    blocks,
    centre_and_scale,
)
from howsure.frequentist.anova import kurtosis_spread
from howsure.frequentist.estimate import chi_squared_sds

# A row that is left less than this share of its noise is fitted exactly, as a level's only row is.
FITTED_EXACTLY = 1e-8
# The t interval whose covariance is the usual one plus a share of what HC3 adds to it.
BLENDED = "hc3-t"
# HC3 divides by 1 - leverage. Where that is below this, the residual says little of its own row's
# noise, and the row's weight returns to zero. At 0.2, a slope on a few far and noisy rows lost 3
# points of coverage.
_LEAST_FREEDOM = 0.1
# A sample understates its kurtosis, most of all where it understates its sd. Without this factor,
# the sd of 500 rows of skewed noise was covered 92% of the time.
_UNDERSTATEMENT = 1.5


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """The fit of (y - centre) / scale on a design's basis.

    Attributes
    ----------
    theta : array
        The coefficients of the basis.
    rss : float
        The residual sum of squares.
    floor : float
        The sd of the outcome's rounding.
    hc3 : array
        The covariance of theta that allows each row its own variance (MacKinnon and White 1985).
    excess : array or None
        What uneven noise adds to the covariance of theta, in units of variance / n.
    tail_spread : float or None
        The sd that kurtosis adds to the log of the residuals' variance. This and `excess` are None
        where the noise is taken to be normal.
    """

    n: int
    centre: float
    scale: float
    theta: Floats
    rss: float
    floor: float
    hc3: Floats
    excess: Floats | None
    tail_spread: float | None

    @classmethod
    def of(
        cls, name: Label, design: LinearDesign, rows: RegressionRows, resolution: float | None
    ) -> Self:
        """Fit in one pass over the rows, and gather the residuals in a second."""
        y, n, size = rows.y, len(rows.y), len(design)
        if np.ptp(y) <= 1e-14 * abs(y[0]):
            raise InputError(f"Column {name!r} is {y[0]:g} in every row: nothing is left to fit.")
        centre, scale = centre_and_scale(y)
        floor = resolve_resolution(y[:: n // 200_000 + 1], resolution) / np.sqrt(12) / scale
        theta = np.zeros(size)
        for part in blocks(n, size):
            theta += design.standardised(rows.columns, part) @ ((y[part] - centre) / scale)
        theta = theta @ design.whitening / n

        sums = _ResidualSums(n, size)
        for part in blocks(n, size):
            basis = design.basis(rows.columns, part)
            sums.add(basis, (y[part] - centre) / scale - theta @ basis)
        # Nearly collinear columns leave the basis not quite orthogonal, which this makes up for.
        correction = sums.products / n
        rss = max(sums.squares - n * float(correction @ correction), 0.0)
        variance = max(rss / (n - size), floor**2)
        return cls(
            n,
            centre,
            scale,
            theta + correction,
            rss,
            float(floor),
            sums.hc3(variance, floor),
            sums.excess(variance),
            sums.tail_spread(variance),
        )

    @property
    def df(self) -> int:
        """The residuals' degrees of freedom."""
        return self.n - len(self.theta)

    @property
    def variance(self) -> float:
        """The usual estimate of the noise's variance, but never less than rounding leaves."""
        return max(self.rss / self.df, self.floor**2)

    @property
    def variance_df(self) -> float:
        """The degrees of freedom of the χ² that varies as much as that estimate (Box 1953)."""
        return 2 / (2 / self.df + (self.tail_spread or 0) ** 2)

    @property
    def shows_noise(self) -> bool:
        """Whether the residuals are more than rounding, and so can be tested."""
        return self.df >= 2 and self.variance > 1.001 * self.floor**2

    def covariance(self, method: str) -> Floats:
        """That of theta, by "ols", "hc3" or `BLENDED`."""
        if method == "hc3":
            return self.hc3
        excess = self.excess if method == BLENDED and self.excess is not None else 0
        return self.variance / self.n * (np.eye(len(self.theta)) + excess)

    def errors(self, contrasts: Floats, method: str) -> Floats:
        """The standard error of each row of `contrasts` times theta."""
        sizes = np.maximum(np.abs(contrasts).max(axis=1), 1e-300)
        unit = contrasts / sizes[:, None]
        return sizes * np.sqrt(np.vecdot(unit @ self.covariance(method), unit))

    def sd_interval(self, level: float) -> Interval:
        """The chi-squared interval of the noise's sd, in the outcome's units."""
        estimate = self.scale * np.sqrt(self.variance)
        lower, upper = self.scale * chi_squared_sds(self.variance, self.variance_df, level)
        return Interval(estimate, lower, upper, level, "confidence", "chi-squared")

    def r2_interval(self, level: float) -> Interval:
        """The values of R² that the F statistic does not reject, by Patnaik's approximation."""
        k, explained = len(self.theta) - 1, self.n * float(self.theta[1:] @ self.theta[1:])
        # Uneven noise makes the rows count for less, along the fitted slopes.
        slopes = np.append(0, self.theta[1:] + 1e-100)[None]
        design_effect = (self.errors(slopes, BLENDED) / self.errors(slopes, "ols")).item() ** 2

        def limit(statistic: float, share: float) -> float:
            def surplus(logit: float) -> float:
                noncentrality = self.n / design_effect * np.exp(logit)
                mean = k + noncentrality
                df = min(mean**2 / (k + 2 * noncentrality), 1e9)
                return special.fdtr(df, self.variance_df, statistic / mean) - share

            return special.expit(optimize.brentq(surplus, -50, 150)) if surplus(-50) > 0 else 0.0

        statistic = explained / self.variance / design_effect
        # An F below 1 is luck, and would leave an interval of no width.
        ends = limit(statistic, (1 + level) / 2), limit(max(statistic, k), (1 - level) / 2)
        return Interval(min(explained / self.n, 1), *ends, level, "confidence", "noncentral-f")


class _ResidualSums:
    """Sums over the rows, where b is a row of the basis, e its residual and f its `freedom`.

    e² / f estimates the row's variance, and w is HC3's further weight 1 / f, damped near f = 0.
    """

    def __init__(self, n: int, size: int) -> None:
        self.n, self.df = n, n - size
        # Σ e², Σ e b
        self.squares, self.products = 0.0, np.zeros(size)
        # Σ (e / f)² b b', and Σ b b' over the rows with f = 0
        self.meat, self.fitted_exactly = np.zeros((2, size, size))
        # Σ w e² / f b b', Σ w b b', and Σ (w × leverage)²
        self.weighted_meat, self.even_meat = np.zeros((2, size, size))
        self.leverage_squares = 0.0
        # Σ e⁴, Σ f², Σ f⁴
        self.fourths, self.freedom_squares, self.freedom_fourths = 0.0, 0.0, 0.0

    def add(self, basis: Floats, residuals: Floats) -> None:
        """Take in a block of rows."""
        free, squares = freedom(basis, self.n), residuals**2
        free_squares = free**2
        inverse = 1 / np.where(free > 0, free, np.inf)
        weights = free / (free_squares + _LEAST_FREEDOM**2)
        variances = squares * inverse

        self.squares += float(squares.sum())
        self.products += basis @ residuals
        self.meat += basis * (variances * inverse) @ basis.T
        if not free.all():
            self.fitted_exactly += basis[:, free == 0] @ basis[:, free == 0].T
        self.weighted_meat += basis * (variances * weights) @ basis.T
        self.even_meat += basis * weights @ basis.T
        self.leverage_squares += float(np.square(weights * (1 - free)).sum())
        self.fourths += float(squares @ squares)
        self.freedom_squares += float(free_squares.sum())
        self.freedom_fourths += float(free_squares @ free_squares)

    def hc3(self, variance: float, floor: float) -> Floats:
        """A row that is fitted exactly says nothing of its noise, and gets the common variance."""
        variances, axes = np.linalg.eigh((self.meat + variance * self.fitted_exactly) / self.n**2)
        return axes * np.maximum(variances, floor**2 / self.n) @ axes.T

    def excess(self, variance: float) -> Floats:
        """A share of what HC3 has over its expectation under even noise, along each principal axis.

        An eigenvalue λ > 0 keeps the share λ⁴ / (λ⁴ + c⁴), where c² is the mean square of those
        that even normal noise gives by chance. Ledoit and Wolf (2004) shrink by the same measure.
        The power 4 covered up to a point better than 2, at the same width.
        """
        values, axes = np.linalg.eigh((self.weighted_meat / variance - self.even_meat) / self.n)
        # Each e² / f has the relative variance 2, less what their known mean takes away.
        by_chance = 2 * (self.leverage_squares - np.square(self.even_meat / self.n).sum() / self.n)
        mean_square = max(by_chance / len(values), 1e-12)
        values = np.maximum(values, 0)
        shares = values**4 / (values**4 + mean_square**2)
        return axes * (shares * values) @ axes.T

    def tail_spread(self, variance: float) -> float:
        """As `anova.tail_spread`, from sums. A residual shows about f⁴ of its row's kurtosis."""
        normal_fourths = 3 * variance**2 * self.freedom_squares * self.df / (self.df + 2)
        surplus = _UNDERSTATEMENT * 3 * self.freedom_squares * (self.fourths / normal_fourths - 1)
        return float(kurtosis_spread(surplus, self.freedom_fourths, self.n))


def freedom(basis: Floats, n: int) -> Floats:
    """One less each row's leverage: the share of its noise that is left in its residual."""
    free = 1 - np.einsum("ij,ij->j", basis, basis) / n
    return np.where(free > FITTED_EXACTLY, free, 0)
