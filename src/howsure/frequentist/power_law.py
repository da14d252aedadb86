"""A floor plus power laws by non-linear least squares, with Wald intervals."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize

from howsure.core.errors import InputError
from howsure.core.types import Floats
from howsure.data.scaling_rows import ScalingRows
from howsure.frequentist.estimate import Estimate

# The search starts from the best of these exponents, and keeps within them.
_EXPONENTS = np.geomspace(0.005, 5, 25)


@dataclass(frozen=True, eq=False)
class PowerLawFit:
    """y = floor + Σ size × (x / centre)^−exponent.

    Attributes
    ----------
    centre : array
        The logs of each column's geometric mean.
    parameters : array
        The floor, each column's size, and the exponents, of which there may be one for all.
    covariance : array
        Of those, by the sandwich formula for noise that is proportional to y.
    relative_variance, df
        Of a row's noise over its y.
    """

    centre: Floats
    parameters: Floats
    covariance: Floats
    relative_variance: float
    df: int

    @classmethod
    def of(cls, rows: ScalingRows, shared_exponent: bool) -> Self:
        """The floor and the sizes are linear given the exponents, and cannot be negative."""
        centre, unit = np.log(rows.sizes).mean(axis=0), rows.values.mean()
        logs, values = np.log(rows.sizes) - centre, rows.values / unit
        count = 1 if shared_exponent else logs.shape[1]
        if (df := len(values) - 1 - logs.shape[1] - count) < 1:
            raise InputError(
                f"{len(values)} rows cannot fit {len(values) - df} parameters and their noise."
            )
        if np.linalg.matrix_rank(logs, tol=1e-6) < logs.shape[1]:
            raise InputError(
                "The columns of x= grow in step, so they cannot be told apart. Give one of them."
            )

        def linear(log_exponents: Floats) -> tuple[Floats, Floats]:
            design = np.column_stack([np.ones(len(values)), np.exp(-np.exp(log_exponents) * logs)])
            coefficients = optimize.nnls(design, values)[0]
            return coefficients, design @ coefficients - values

        starts = np.log(_EXPONENTS[1:-1, None]) * np.ones(count)
        start = min(starts, key=lambda point: np.sum(linear(point)[1] ** 2))
        limits = np.log(_EXPONENTS[[0, -1]])
        best = optimize.least_squares(
            lambda x: linear(x)[1], start, bounds=limits, gtol=1e-14, ftol=1e-14
        ).x
        coefficients, _ = linear(best)
        if coefficients[1:].sum() < 1e-9:
            raise InputError(
                f"{rows.outcome!r} does not fall as the columns of x= grow. A scaling law is for a "
                "loss or an error, such as 1 less the accuracy."
            )
        fit = cls(centre, np.r_[unit * coefficients, np.exp(best)], np.empty(0), 0, df)
        return fit._with_noise(rows)

    def _with_noise(self, rows: ScalingRows) -> Self:
        """The noise is measured about the weighted fit, one Gauss–Newton step from this one."""
        slopes = self.gradient(rows.sizes)
        relative_slopes = slopes / rows.values[:, None]
        residuals = 1 - self._law(slopes) / rows.values
        residuals -= relative_slopes @ (_pseudo_inverse(relative_slopes) @ residuals)
        variance = max(float(residuals @ residuals) / self.df, 1e-24)
        influence = _pseudo_inverse(slopes) * rows.values
        covariance = variance * influence @ influence.T
        return replace(self, covariance=covariance, relative_variance=variance)

    @property
    def sizes(self) -> Floats:
        """Each column's term at the centre."""
        return self.parameters[1 : 1 + len(self.centre)]

    @property
    def exponents(self) -> Floats:
        """Each column's."""
        return self.parameters[1 + len(self.centre) :] * np.ones(len(self.centre))

    def predictions(self, sizes: Floats) -> tuple[Floats, Floats]:
        """The law at these rows, and its standard errors."""
        slopes = self.gradient(sizes)
        variances = np.einsum("ij,jk,ik->i", slopes, self.covariance, slopes)
        return self._law(slopes), np.sqrt(np.maximum(variances, 0))

    def gradient(self, sizes: Floats) -> Floats:
        """Of the law in the parameters, as (row, parameter)."""
        logs = np.log(sizes) - self.centre
        powers = np.exp(-self.exponents * logs)
        return np.column_stack(
            [np.ones(len(logs)), powers, -self.sizes * powers * logs @ self._ties]
        )

    def floor(self) -> Estimate:
        """The floor."""
        return self._estimate(self.parameters[0], np.eye(len(self.parameters))[0])

    def exponent(self, column: int) -> Estimate:
        """One column's exponent."""
        return self._estimate(
            self.exponents[column], np.r_[np.zeros(1 + len(self.centre)), self._ties[column]]
        )

    def log_coefficient(self, column: int) -> Estimate | None:
        """The log of one column's term at x = 1; None where the fit has no such term."""
        if (size := self.sizes[column]) == 0:
            return None
        own = np.eye(len(self.centre))[column] / size
        slopes = np.r_[0, own, self.centre[column] * self._ties[column]]
        return self._estimate(np.log(size) + self.exponents[column] * self.centre[column], slopes)

    @property
    def _ties(self) -> Floats:
        """As (column, exponent): 1 where the column has that exponent."""
        columns = len(self.centre)
        return np.eye(columns) if len(self.parameters) == 1 + 2 * columns else np.ones((columns, 1))

    def _law(self, slopes: Floats) -> Floats:
        """From its gradient, as it is linear in the floor and the sizes."""
        linear = slice(1 + len(self.centre))
        return slopes[:, linear] @ self.parameters[linear]

    def _estimate(self, value: float, slopes: Floats) -> Estimate:
        variance = max(float(slopes @ self.covariance @ slopes), 0)
        return Estimate(value, variance**0.5, self.df)


def _pseudo_inverse(slopes: Floats) -> Floats:
    """Columns are brought to one length first, as their units differ."""
    norms = np.maximum(np.linalg.norm(slopes, axis=0), 1e-150)
    return np.linalg.pinv(slopes / norms, rcond=1e-13) / norms[:, None]
