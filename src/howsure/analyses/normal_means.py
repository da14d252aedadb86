"""The posterior of a mean, or of a difference of two, from estimates and their standard errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.core.checks import check_numbers, check_positive
from howsure.core.types import Bounds, Floats
from howsure.frequentist.estimate import Estimate
from howsure.inference.diagnostics import EXACT, Diagnostics
from howsure.inference.engines import sample, wants_exact
from howsure.models.closed_forms.posterior import Draws, Exact, Posterior, Tabulated, seed_from
from howsure.models.closed_forms.quadrature import difference, integrated, student_kernel
from howsure.inference.recipe import Recipe

# Student's t is as good as normal here, and its sampler still works.
_LARGEST_DF = 1e6


@dataclass(frozen=True)
class NormalMeans:
    """One estimate, or the first of two independent ones less the second.

    `prior` is the mean and sd of a Normal prior on that, or None for a flat one.
    """

    name: str
    estimates: tuple[Estimate, ...]
    bounds: Bounds
    prior: tuple[float, float] | None = None

    @property
    def estimate(self) -> Estimate:
        """The t or Welch estimate."""
        first, *others = self.estimates
        return first - others[0] if others else first

    def posterior(self, engine: str, rng: np.random.Generator) -> tuple[Posterior, Diagnostics]:
        """Student-t, or for two estimates Behrens-Fisher, kept within the bounds."""
        exact = wants_exact(engine)
        if exact and len(self.estimates) == 1:
            df, value, se = _parameters(self.estimates[0])
            if self.prior is None:
                return Exact("t", (df, value, se), seed_from(rng), self.bounds), EXACT

            def log_likelihood(mean: Floats) -> Floats:
                return student_kernel((mean - value) / se, df)

            return integrated(log_likelihood, value, se, self.prior, self.bounds, rng), EXACT
        if exact and self.prior is None:
            a, b = (Exact("t", _parameters(one), 0) for one in self.estimates)
            gap = difference(a, b, rng)
            assert isinstance(gap, Tabulated)
            return gap.within(self.bounds), EXACT
        found = sample(self.recipe(), engine, rng)
        return Draws.within(found[self.name], self.bounds, rng), found.diagnostics

    def recipe(self) -> Recipe:
        """The PyMC model, before the bounds are applied."""
        df, value, se = np.array([_parameters(one) for one in self.estimates]).T
        data = {"estimate": value, "se": se, "df": df, "contrast": [1.0, -1.0][: len(df)]}
        options = {"name": self.name, "informative": self.prior is not None}
        return Recipe("normal.normal_means", data | {"prior": self.prior or (0.0, 1.0)}, options)


def normal_prior(prior: Any) -> tuple[float, float] | None:
    """Require `prior=` to be absent, or a mean and an sd."""
    if prior is None:
        return None
    mean, sd = check_numbers("prior", prior, 2, "(mean, sd), in the data's units")
    return mean, check_positive("the prior's sd", sd)


def _parameters(estimate: Estimate) -> tuple[float, float, float]:
    return min(estimate.df, _LARGEST_DF), estimate.value, estimate.se
