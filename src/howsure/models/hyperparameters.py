"""A model's hyperparameters as one unconstrained vector, with their prior."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from howsure.core.types import Floats
from howsure.models.closed_forms.quadrature import student_kernel
from howsure.models.parameters import Parameters, correlation_factor
from howsure.models.priors import NU_SHAPE, HalfStudent, ModelPriors


@dataclass(frozen=True, eq=False)
class HyperSpace:
    """Points hold log sds, atanh of partial correlations, log noise, standardised noise slopes,
    log(nu - 2) and log gaps, in that order.

    `groupings` has each grouping's number of effects, and whether they are correlated.
    """

    priors: ModelPriors
    groupings: tuple[tuple[int, bool], ...]
    has_nu: bool
    gaps: int

    @cached_property
    def places(self) -> dict[str, slice]:
        """Where each kind of parameter is in a point."""
        slopes = self.priors.noise_slopes
        sizes = {
            "sd": len(self.priors.sds),
            "partial": len(self._columns),
            "noise": int(self.priors.noise is not None),
            "noise_slopes": len(slopes.mean) if slopes else 0,
            "nu": int(self.has_nu),
            "gaps": self.gaps,
        }
        ends = pairwise(accumulate(sizes.values(), initial=0))
        return {name: slice(*pair) for name, pair in zip(sizes, ends, strict=True)}

    @property
    def size(self) -> int:
        """The length of a point."""
        return self.places["gaps"].stop

    def parameters(self, points: Floats) -> Parameters:
        """What these points stand for, as yet without any effects."""
        part = {name: points[:, place] for name, place in self.places.items()}
        slopes, none = self.priors.noise_slopes, points[:, :0]
        return Parameters(
            np.exp(part["sd"]),
            self._factors(np.tanh(part["partial"])),
            np.exp(part["noise"]),
            slopes.mean + part["noise_slopes"] @ slopes.root.T if slopes else none,
            2 + np.exp(part["nu"]),
            np.exp(part["gaps"]),
            none,
            none,
        )

    def parameters_to_boundary(self, points: Floats, units: Floats) -> Parameters:
        """The same where points hold sds in these units, and the angles of partial correlations.

        A likelihood is then smooth at an sd of zero and a correlation of one, where its maximum
        often is.
        """
        return replace(
            self.parameters(points.clip(-300, 300)),
            sd=points[:, self.places["sd"]] * units,
            correlation=self._factors(np.sin(points[:, self.places["partial"]])),
        )

    def log_density(self, points: Floats) -> Floats:
        """The prior of points, up to a constant."""
        logs, (df, scales) = points[:, self._halves], self._half_priors
        total = (logs + _half_student(np.exp(logs), df, scales)).sum(axis=1)
        if self._columns:
            partial = points[:, self.places["partial"]]
            total -= 2 * np.log(np.cosh(partial)) @ self._beta_shapes
        if self.priors.noise_slopes:
            total -= 0.5 * (points[:, self.places["noise_slopes"]] ** 2).sum(axis=1)
        if self.has_nu:
            log_excess = points[:, self.places["nu"].start]
            total += NU_SHAPE * log_excess - np.exp(log_excess) / self._nu_scale
        return total

    def log_priors(self, draws: Parameters) -> dict[str, Floats]:
        """The prior of each kind of parameter on its own scale, up to a constant."""
        priors, positive = self.priors, np.hstack([draws.sd, draws.noise, draws.gaps])
        logs = {"coefficient": -0.5 * priors.coefficients.standardised(draws.coefficient) ** 2}
        if positive.size:
            logs["sd"] = _half_student(positive, *self._half_priors)
        if self._columns:
            diagonals = np.hstack([factor.diagonal(0, 1, 2) for factor in draws.correlation])
            logs["correlation"] = 2 * (priors.correlation - 1) * np.log(diagonals)
        if priors.noise_slopes:
            logs["log_sd_slope"] = -0.5 * priors.noise_slopes.standardised(draws.noise_slopes) ** 2
        if self.has_nu:
            logs["nu"] = (NU_SHAPE - 1) * np.log(draws.nu - 2) - draws.nu / self._nu_scale
        return {name: values.sum(axis=1) for name, values in logs.items()}

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Points from the prior."""
        points, (df, scales) = rng.standard_normal((count, self.size)), self._half_priors
        points[:, self._halves] = np.log(scales * np.abs(rng.standard_t(df, (count, len(df)))))
        shapes = self._beta_shapes
        partial = 2 * rng.beta(shapes, shapes, (count, len(shapes))) - 1
        points[:, self.places["partial"]] = np.arctanh(partial.clip(1e-12 - 1, 1 - 1e-12))
        excess = rng.gamma(NU_SHAPE, self._nu_scale, (count, int(self.has_nu)))
        points[:, self.places["nu"]] = np.log(excess)
        return points

    @cached_property
    def _columns(self) -> list[tuple[int, int]]:
        """For each partial correlation, its matrix's size and its column."""
        sizes = (size for size, correlated in self.groupings if correlated)
        return [(size, j) for size in sizes for j in np.tril_indices(size, -1)[1].tolist()]

    @cached_property
    def _beta_shapes(self) -> Floats:
        """Under LKJ, each partial correlation is an independent symmetric Beta."""
        return np.array([self.priors.correlation + (k - 2 - j) / 2 for k, j in self._columns])

    @cached_property
    def _halves(self) -> np.ndarray:
        return np.r_[self.places["sd"], self.places["noise"], self.places["gaps"]]

    @cached_property
    def _half_priors(self) -> tuple[Floats, Floats]:
        priors: list[HalfStudent] = [*self.priors.sds, *filter(None, [self.priors.noise])]
        priors += [self.priors.cutpoint] * self.gaps
        return np.array([one.df for one in priors]), np.array([one.scale for one in priors])

    @property
    def _nu_scale(self) -> float:
        return (self.priors.nu - 2) / NU_SHAPE

    def _factors(self, partial: Floats) -> tuple[Floats, ...]:
        factors, start = [], 0
        for size, correlated in self.groupings:
            end = start + correlated * size * (size - 1) // 2
            factors.append(correlation_factor(partial[:, start:end], size))
            start = end
        return tuple(factors)


def _half_student(values: Floats, df: Floats, scales: Floats) -> Floats:
    return student_kernel(values / scales, df)
