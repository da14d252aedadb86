"""A floor plus a power law in each column, which is only roughly true.

    law = floor + Σ coefficient × x^−exponent
    log y ~ Normal(log law, sd² × (misfit_share × K + (1 − misfit_share) × I))

K is a Gaussian process in log x, so rows that lie close share their misfit, and those of one run
share more (Kennedy and O'Hagan 2001). The variables are what the data pins down: the law's height
and slopes at the rows' centre, and how that height divides among the floor and the columns.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from howsure.core.blocks import blocks
from howsure.core.types import Floats
from howsure.data.scaling_rows import ScalingRows
from howsure.frequentist.power_law import PowerLawFit
from howsure.models.base import Model, NamedDraws, NumpyLikelihood, Observed, Reduction, add_dim

# Log-normal priors, by median and sd of the log: of each log-log slope at the centre, and of the
# height over the rows' geometric mean.
_SLOPE, _HEIGHT_SD = (0.1, 1.5), 1.0
# The Dirichlet prior of the columns' shares of what lies above the floor.
_TERM_COUNT = 2.0
# sd² is a scaled inverse χ², with one degree of freedom and this sd, in the log of y.
_LEAST_SD = 0.001
# The misfit's correlation falls to 1 / e over this distance in log x.
_LENGTH = 2.0
# Past the data the law bends by a Student-t. Its scale is this share of the fall that the slope at
# the data's edge would give. Set by the audit's predictions of larger runs.
BEND, BEND_DF = 0.15, 3.0
_DRAWS = 4000
# Draws of the prior can have huge exponents, whose powers are cut off here.
_LARGEST_LOG = 300


@dataclass(frozen=True, eq=False)
class ScalingLaw(Model, NumpyLikelihood):
    """`budget` is a product of two columns to split. The floor's share is Beta(`floor_prior`)."""

    kind: ClassVar = "rows"
    sampler: ClassVar[str] = "evolution"

    rows: ScalingRows
    least_squares: PowerLawFit
    shared_exponent: bool
    budget: float | None = None
    floor_prior: tuple[float, float] = (1.0, 1.0)

    def define(self, pm: Any) -> None:
        rows, math, observed = self.rows, pm.math, self.add_observed_dim(pm)
        dims = add_dim(pm, "input", rows.columns)
        height = pm.LogNormal("height", np.log(rows.values).mean(), _HEIGHT_SD, shape=1)
        slopes = pm.LogNormal("slope", np.log(_SLOPE[0]), _SLOPE[1], dims=dims)
        shares = slopes / slopes.sum()
        if self._free_shares:
            shares = pm.Dirichlet("term_share", np.full(len(rows.columns), _TERM_COUNT), dims=dims)
        found = self._variables(
            height, slopes, pm.Beta("floor_share", *self.floor_prior, shape=1), shares, math
        )
        for name, value in found.items():
            is_one = name == "floor"
            pm.Deterministic(name, value[0] if is_one else value, dims=None if is_one else dims)

        variance = pm.InverseGamma("variance", 0.5, _LEAST_SD**2 / 2, initval=1e-4)
        share = pm.Uniform("misfit_share")
        sds, axes = math.sqrt(variance * self._spectrum({"misfit_share": share})), self._eigen[1]

        # This is MvNormal along the kernel's axes, which spares factoring it at every step.
        def logp(value: Any, logs: Any, sds: Any) -> Any:
            return pm.logp(pm.Normal.dist(0, sds), (value - logs) @ axes).sum(axis=-1)

        def random(logs: Floats, sds: Floats, rng: Any = None, size: Any = None) -> Floats:
            shape = sds.shape if size is None else (*size, len(axes))
            return logs + rng.normal(0, sds, shape) @ axes.T

        pm.CustomDist(
            observed.name,
            self.log_law(found, rows.sizes, math),
            sds,
            logp=logp,
            random=random,
            signature="(n),(n)->(n)",
            observed=observed.values,
            dims="row",
        )

    def log_law(self, variables: Mapping[str, Any], sizes: Floats, math: Any = np) -> Any:
        """At these rows, on a last axis."""
        return math.log(variables["floor"] + self._terms(variables, sizes, math).sum(axis=-1))

    def observed(self) -> Observed:
        return Observed("log_y", "row", np.log(self.rows.values))

    def constants(self) -> Mapping[str, Any]:
        return {
            "x": (("row", "input"), self.rows.sizes),
            "input": ("input", list(self.rows.columns)),
        }

    def reduction(self) -> Reduction:
        """A point has the logs of the height, the slopes and the shares that lie above the floor.

        Last is v, where the misfit's share is tanh² v. In logits, the floor's share has a long
        curved ridge and the misfit's a funnel, on which most fits of 100 to 300 rows failed.
        """
        fit, columns = self.least_squares, len(self.rows.columns)
        height = fit.parameters[0] + fit.sizes.sum()
        sizes = np.maximum(fit.sizes, 0.01 * height)
        above = np.clip(1 - fit.parameters[0] / height, 0.05, 0.4)
        shares = above * sizes / sizes.sum() if self._free_shares else above
        start = np.r_[np.log(np.r_[height, sizes * fit.exponents / height, shares]), 1]
        assert len(start) == 3 + columns + self._free_shares
        return Reduction(self._log_density, start, None, self._complete, _DRAWS)

    def new_data(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        sds = np.sqrt(draws["variance"] * self._spectrum(draws))
        return self.log_law(draws, self.rows.sizes) + rng.normal(0, sds) @ self._eigen[1].T

    def pointwise_log_likelihood(self, draws: NamedDraws) -> Floats:
        """Of each row given the others (Bürkner, Gabry and Vehtari 2021)."""
        axes, precisions = self._eigen[1], 1 / (draws["variance"] * self._spectrum(draws))
        gradients, own = (self._rotated(draws) * precisions) @ axes.T, precisions @ (axes**2).T
        return (np.log(own / (2 * np.pi)) - gradients**2 / own) / 2

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        return {
            "log_slope": -((np.log(draws["slope"] / _SLOPE[0]) / _SLOPE[1]) ** 2).sum(axis=1) / 2
        }

    def other_priors(self) -> Mapping[str, Model]:
        return {
            "a low floor": replace(self, floor_prior=(1.0, 3.0)),
            "a high floor": replace(self, floor_prior=(3.0, 1.0)),
        }

    def too_small(self) -> str:
        return "No check on these rows can show that the law holds far beyond them."

    def predictive(
        self, draws: NamedDraws, sizes: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Draws of the expected y at new rows, and of a new run's, each as (draw, row)."""
        rows, share = self.rows, draws["misfit_share"]
        cross = self._closeness(sizes, rows.sizes) * (1 - self._run_share) @ self._eigen[1]
        weights = share / self._spectrum(draws)
        misfit = (self._rotated(draws) * weights) @ cross.T
        unknown = np.maximum(share * (1 - self._run_share - weights @ (cross**2).T), 0)
        errors = np.sqrt(draws["variance"] * unknown) * rng.standard_normal((len(share), 1))

        edge = sizes.clip(rows.sizes.min(axis=0), rows.sizes.max(axis=0))
        falls = (
            self._terms(draws, edge, np) * draws["exponent"][:, None] * np.abs(np.log(sizes / edge))
        )
        fall = falls.sum(axis=-1) / np.exp(self.log_law(draws, edge))
        bend = BEND * fall * rng.standard_t(BEND_DF, (len(share), 1))
        logs = self.log_law(draws, sizes) + misfit + errors + bend
        noise = draws["variance"] * (1 - share * (1 - self._run_share))
        return np.exp(logs), np.exp(logs + np.sqrt(noise) * rng.standard_normal(logs.shape))

    def _variables(
        self, height: Any, slopes: Any, floor_share: Any, shares: Any, math: Any
    ) -> dict[str, Any]:
        """The law's own terms, for PyMC's variables or NumPy's draws. Columns are the last axis."""
        above = (1 - floor_share) * shares
        exponents, centre = slopes / above, self.least_squares.centre
        found = {
            "exponent": exponents,
            "coefficient": math.exp(
                math.minimum(math.log(height * above) + exponents * centre, _LARGEST_LOG)
            ),
            "floor": height * floor_share,
            "term_at_centre": height * above,
        }
        if len(centre) == 2:
            # At the best split, both columns' terms fall equally fast (Hoffmann and others 2022).
            split = exponents[..., ::-1] / exponents.sum(axis=-1, keepdims=True)
            found["split_exponent"] = split
            if self.budget is not None:
                lead = math.log(slopes / slopes[..., ::-1]) / exponents.sum(axis=-1, keepdims=True)
                found["best_split"] = math.exp(
                    centre + lead + split * (np.log(self.budget) - centre.sum())
                )
        return found

    def _terms(self, variables: Mapping[str, Any], sizes: Floats, math: Any) -> Any:
        """Shaped (..., row, column)."""
        logs = np.log(sizes) - self.least_squares.centre
        powers = math.exp(math.minimum(-variables["exponent"][..., None, :] * logs, _LARGEST_LOG))
        return variables["term_at_centre"][..., None, :] * powers

    def _at(self, points: Floats) -> dict[str, Floats]:
        columns = len(self.rows.columns)
        height, slopes = np.exp(points[:, :1]), np.exp(points[:, 1 : 1 + columns])
        above, misfit = np.exp(points[:, 1 + columns : -1]), np.tanh(points[:, -1:]) ** 2
        floor = 1 - above.sum(axis=1, keepdims=True)
        parts = above if self._free_shares else slopes
        shares = parts / parts.sum(axis=1, keepdims=True)
        given = {
            "slope": slopes,
            "floor_share": floor,
            "term_share": shares,
            "misfit_share": misfit,
        }
        return self._variables(height, slopes, floor, shares, np) | given

    def _log_density(self, points: Floats) -> Floats:
        """With the variance integrated out."""
        found, count = np.empty(len(points)), len(self.rows.values)
        for some in blocks(len(points), self.rows.sizes.size, 200_000):
            at, (a, b) = self._at(points[some]), self.floor_prior
            floor, misfit = at["floor_share"][:, 0], at["misfit_share"][:, 0]
            found[some] = (
                self.log_priors(at)["log_slope"]
                - ((points[some, 0] - np.log(self.rows.values).mean()) / _HEIGHT_SD) ** 2 / 2
                + ((a - 1) * np.log(floor) + b * np.log1p(-floor) + np.log1p(-misfit))
                + np.log(np.tanh(points[some, -1]))
                + bool(self._free_shares) * _TERM_COUNT * np.log(at["term_share"]).sum(axis=1)
                - (np.log(self._spectrum(at)).sum(axis=1) + (count + 1) * np.log(self._squares(at)))
                / 2
            )
        return found

    def _complete(self, points: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        at = self._at(points)
        return at | {
            "variance": self._squares(at) / rng.chisquare(len(self.rows.values) + 1, len(points))
        }

    def _squares(self, draws: NamedDraws) -> Floats:
        return _LEAST_SD**2 + (self._rotated(draws) ** 2 / self._spectrum(draws)).sum(axis=1)

    def _rotated(self, draws: NamedDraws) -> Floats:
        """The residuals along the kernel's axes, on which they are independent."""
        return (np.log(self.rows.values) - self.log_law(draws, self.rows.sizes)) @ self._eigen[1]

    def _spectrum(self, draws: NamedDraws) -> Floats:
        return 1 + draws["misfit_share"] * (self._eigen[0] - 1)

    @property
    def _free_shares(self) -> int:
        return 0 if self.shared_exponent else len(self.rows.columns) - 1

    @property
    def _run_share(self) -> float:
        """Of the misfit, what a run has to itself: half, if several runs have checkpoints."""
        return 0.5 * (1 < len(np.unique(self.rows.run)) < len(self.rows.run))

    def _closeness(self, sizes: Floats, others: Floats) -> Floats:
        """Exponential, or squared exponential where runs have checkpoints.

        A rough kernel would read the small steps between checkpoints as proof of a small misfit.
        """
        distances = cdist(np.log(sizes), np.log(others)) / _LENGTH
        return np.exp(-(distances ** (2 if self._run_share else 1)))

    @cached_property
    def _kernel(self) -> Floats:
        rows, share = self.rows, self._run_share
        same_run = rows.run[:, None] == rows.run
        return self._closeness(rows.sizes, rows.sizes) * (1 - share + share * same_run)

    @cached_property
    def _eigen(self) -> tuple[Floats, Floats]:
        values, axes = np.linalg.eigh(self._kernel)
        return np.maximum(values, 0), axes
