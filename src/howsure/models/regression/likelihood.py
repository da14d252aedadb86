"""The distribution of the standardised outcome at given inputs, for every kind of noise."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from howsure.core.types import Floats
from howsure.data.linear_design import CONSTANT, Columns, LinearDesign, Predictor
from howsure.models.families import Auxiliary, Normal, Student


@dataclass(frozen=True, eq=False)
class RowDistributions:
    """Normal distributions, or Student-t ones where there is `nu`; all broadcast to (draw, row)."""

    mean: Floats
    scale: Floats
    nu: Floats | None

    @property
    def family(self) -> Normal | Student:
        """The mixed model's family that they belong to."""
        return Normal() if self.nu is None else Student()

    @property
    def given(self) -> Auxiliary:
        """What that family needs beside the mean."""
        return Auxiliary(self.scale, self.nu)

    @property
    def variance(self) -> Floats:
        """The noise's variance."""
        return self.family.latent_variance(self.given, 0)

    def normal_scores(self, y: Floats) -> Floats:
        """Residuals that are standard normal if the model is right."""
        z = (y - self.mean) / self.scale
        if self.nu is None:
            return z
        return -np.sign(z) * special.ndtri(np.maximum(special.stdtr(self.nu, -np.abs(z)), 1e-300))


@dataclass(frozen=True, eq=False)
class RegressionLikelihood:
    """The mean is linear in `design`, and the log of the noise's scale in `noise`.

    A row of parameters holds the coefficients of those two bases, and then if the noise is
    `heavy`, log(nu - 2). Rounding adds `floor`² to the squared scale.
    """

    design: LinearDesign
    noise: LinearDesign = CONSTANT
    heavy: bool = False
    floor: float = 0.0

    @property
    def varying(self) -> bool:
        """Whether the noise's scale depends on any input."""
        return bool(self.noise.predictors)

    @property
    def predictors(self) -> tuple[Predictor, ...]:
        """Those of the mean, then those of the noise."""
        return *self.design.predictors, *self.noise.predictors

    def bases(self, columns: Columns, part: slice) -> tuple[Floats, Floats]:
        """Both bases at some rows. Constant noise needs one row only."""
        noise = self.noise.basis(columns, part if self.varying else slice(0, 1))
        return self.design.basis(columns, part), noise

    def outcomes(self, parameters: Floats, basis: Floats, noise: Floats) -> RowDistributions:
        """For rows of parameters, at the rows of `bases`."""
        p, q = len(basis), len(noise)
        squared_scale = np.exp(2 * parameters[:, p : p + q] @ noise)
        squared_scale += self.floor**2
        nu = 2 + np.exp(parameters[:, -1:]) if self.heavy else None
        return RowDistributions(parameters[:, :p] @ basis, np.sqrt(squared_scale), nu)

    def at(self, parameters: Floats, columns: Columns, part: slice) -> RowDistributions:
        """For rows of parameters, at some rows of a table."""
        return self.outcomes(parameters, *self.bases(columns, part))
