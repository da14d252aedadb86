"""The model of estimates that come with their standard errors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from howsure.core.checks import seed_from
from howsure.core.types import UNBOUNDED, UNSAVED, Bounds, Floats, Label
from howsure.frequentist.estimate import Estimate
from howsure.models.base import Model, NamedDraws, Observed, add_dim
from howsure.models.closed_forms.posterior import DRAWS, Exact, Posterior
from howsure.models.closed_forms.quadrature import integrated, student_kernel
from howsure.models.means.dirichlet import LARGEST_DF
from howsure.models.means.shape import Series, UnitMeans
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict

# Without a prior of the user's, a mean's has this many standard errors as its sd. That is as good
# as flat: it moves no quantile by a thousandth of the width.
_FLAT = 1000.0


@dataclass(frozen=True, eq=False)
class StudentMeans(Model):
    """estimate ~ StudentT(df, mean, se), under a flat prior within the bounds.

    Student's t is the normal whose variance is known to `df` degrees of freedom.

    Attributes
    ----------
    estimate, se, df : array
        One for each label.
    correlation : array, optional
        Between the estimates' errors. They then share their `df`, and have no bounds.
    prior : (mean, sd), optional
        A normal prior for a single mean.
    sample : UnitMeans or Series, optional
        The scores behind a single estimate, for the checks.
    """

    kind: ClassVar = "estimates"

    name: str
    estimate: Floats
    se: Floats
    df: Floats
    bounds: Bounds = UNBOUNDED
    labels: tuple[Label, ...] = ()
    dim: str = ""
    correlation: Floats | None = None
    prior: tuple[float, float] | None = None
    sample: UnitMeans | Series | None = field(default=None, metadata=UNSAVED)

    @classmethod
    def of(cls, name: str, estimate: Estimate, bounds: Bounds = UNBOUNDED, **options: Any) -> Self:
        """For a single estimate."""
        value, se, df = np.array([[estimate.value], [estimate.se], [estimate.df]])
        return cls(name, value, se, df, bounds, **options)

    def define(self, pm: Any) -> None:
        dims, observed = add_dim(pm, self.dim, self.labels), self.add_observed_dim(pm)
        centre, sd = self._prior
        # The mean is sampled in standard errors from its estimate, where the sampler starts.
        lower, upper = ((end - self.estimate) / self.se for end in self.bounds)
        options = {"mu": (centre - self.estimate) / self.se, "sigma": sd / self.se}
        if self.bounds == UNBOUNDED:
            z = pm.Normal(f"{self.name}_z", **options)
        else:
            ends = {"lower": lower, "upper": upper}
            options |= {side: end for side, end in ends.items() if np.isfinite(end).all()}
            z = pm.TruncatedNormal(f"{self.name}_z", **options, shape=len(self.estimate))
        mean = self.estimate + self.se * z
        mean = pm.Deterministic(self.name, mean if dims else mean[0], dims=dims)

        data = {"observed": observed.values, "dims": observed.dim}
        if self.correlation is None:
            pm.StudentT(observed.name, nu=self._df, mu=mean, sigma=self.se, **data)
        else:
            scale = self.correlation * np.outer(self.se, self.se)
            pm.MvStudentT(observed.name, nu=self._df[0], mu=mean, scale=scale, **data)

    def observed(self) -> Observed:
        name = f"{self.name}_estimate"
        if self.labels:
            return Observed(name, self.dim, self.estimate, self.labels)
        return Observed(name, "summary", self.estimate)

    def constants(self) -> Mapping[str, Any]:
        return {f"{self.name}_se": (self.observed().dim, self.se)}

    def closed_form(self, rng: np.random.Generator) -> dict[str, Posterior | Floats]:
        df, estimate, se = self._df, self.estimate, self.se
        if self.correlation is not None:
            errors = rng.multivariate_normal(0 * se, self.correlation, DRAWS, method="eigh")
            ratio = rng.chisquare(df[0], (DRAWS, 1)) / df[0]
            return {self.name: estimate + se * errors / np.sqrt(ratio)}
        if self.prior is None:
            return {self.name: Exact("t", (df, estimate, se), seed_from(rng), self.bounds)}

        def log_likelihood(mean: Floats) -> Floats:
            return student_kernel((mean - estimate[0]) / se[0], df[0])

        near = estimate[0], se[0]
        return {self.name: integrated(log_likelihood, *near, self.prior, self.bounds, rng)}

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        return {f"{self.name}_z": (draws[self.name] - self.estimate) / self.se}

    def other_priors(self) -> Mapping[str, Model]:
        if len(self.estimate) > 1:
            return {}
        others: dict[str, Any]
        if self.prior is None:
            # About the sd of one value, which is the scale of a weak prior.
            value, sd = self.estimate[0], self.se[0] * np.sqrt(min(self.df[0], 24) + 1)
            others = {"weak, lower": (value - sd, 3 * sd), "weak, higher": (value + sd, 3 * sd)}
        else:
            mean, sd = self.prior
            others = {"flat": None, "half as wide": (mean, sd / 2), "twice as wide": (mean, 2 * sd)}
        return {name: replace(self, prior=prior) for name, prior in others.items()}

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        found = [] if self.sample is None else self.sample.symptoms(rng)
        if self.prior is None:
            return found
        means = Exact("norm", self.prior, 0, self.bounds).quantile(rng.random(REPLICATES))
        estimates = means + self.se * rng.standard_t(self._df[0], REPLICATES)
        return [prior_conflict(self.estimate[0], estimates), *found]

    def too_small(self) -> str | None:
        if self.sample is not None:
            return self.sample.too_small()
        return "Summary figures cannot show whether the values behind them fit the model."

    @property
    def _df(self) -> Floats:
        return np.minimum(self.df, LARGEST_DF)

    @property
    def _prior(self) -> tuple[Any, Any]:
        return self.prior or (self.estimate, _FLAT * self.se)
