"""The model of ratings that were estimated from clustered votes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import special

from howsure.core.types import Floats
from howsure.models.base import Model, NamedDraws, Observed
from howsure.models.bradley_terry.davidson import Davidson
from howsure.models.closed_forms.grids import zoomed
from howsure.models.symptoms import Symptom

# The grid of the log of `variance_ratio`, before it closes in on the posterior.
_LOG_RATIOS = np.linspace(-10, 30, 401)


@dataclass(frozen=True, eq=False)
class EstimatedRatings(Model):
    """estimates ~ Normal(parameters, variance_ratio × covariance), under the prior of `votes`.

    This is the sandwich posterior of Müller (2013). Few clusters leave the covariance uncertain, so
    `variance_ratio` is scaled inverse χ², which gives the estimates Student's tails.

    The estimates are observed along the principal axes of their covariance, as `contrasts` that are
    independent and in standard errors. There is no axis for the ratings' average, which is fixed.

    Attributes
    ----------
    votes : Davidson
        Holds the estimates and the prior. Its likelihood serves only the symptoms.
    covariance, df : array
        The sandwich, in log-odds, and the degrees of freedom of each estimate's variance.
    """

    kind: ClassVar = "estimates"

    votes: Davidson
    covariance: Floats
    df: Floats

    @cached_property
    def common_df(self) -> float:
        """The harmonic mean, as the relative variance of a variance is 2 / df."""
        return float(1 / np.mean(1 / self.df))

    def define(self, pm: Any) -> None:
        observed, half_df = self.add_observed_dim(pm), self.common_df / 2
        parameters = self.votes.prior.define(pm, self.votes.models, self._joint_axes[0])
        ratio = pm.InverseGamma("variance_ratio", half_df, half_df)
        pm.Normal(
            "contrasts",
            pm.math.dot(self._whitening, parameters),
            pm.math.sqrt(ratio),
            observed=observed.values,
            dims="axis",
        )

    def observed(self) -> Observed:
        return Observed("contrasts", "axis", self._whitening @ self.votes.estimates)

    def closed_form(self, rng: np.random.Generator) -> NamedDraws:
        """Draw the ratio from its marginal on a grid, and then each axis from its normal."""
        root, precisions, estimates = self._joint_axes
        half_df = self.common_df / 2

        def log_marginal(log_ratios: Floats) -> Floats:
            variances = 1 + np.exp(log_ratios)[:, None] / precisions
            likelihood = -(np.log(variances) + estimates**2 / variances).sum(axis=1) / 2
            return likelihood - half_df * (log_ratios + np.exp(-log_ratios))

        grid, log_density = zoomed(log_marginal, _LOG_RATIOS)
        weights = special.softmax(log_density)
        shares = rng.random((self.votes.draw_count, 1))
        ratios = np.exp(np.interp(shares, weights.cumsum() - weights / 2, grid))
        shrinkage = ratios / (ratios + precisions)
        noise = rng.standard_normal(shrinkage.shape)
        scores = (1 - shrinkage) * estimates + np.sqrt(shrinkage) * noise
        return self.votes.prior.in_elo(scores @ root.T) | {"variance_ratio": ratios}

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        prior = self.votes.prior
        return {"standard_scores": prior.parameters(draws) @ prior.precision @ self._joint_axes[0]}

    def other_priors(self) -> Mapping[str, Model]:
        others = self.votes.other_priors().items()
        return {name: replace(self, votes=other) for name, other in others}

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        """Those of the votes, under these ratings and the tie rate that fits the votes best."""
        if self.votes.matches.has_ties:
            tie_logit = self.votes.density.nearest_normal(self.votes.estimates)[0][-1]
            tie_rates = np.full((len(draws["rating"]), 1), special.expit(tie_logit))
            draws = {**draws, "tie_rate": tie_rates}
        return self.votes.symptoms(draws, rng)

    def too_small(self) -> str | None:
        return self.votes.too_small()

    @cached_property
    def _whitening(self) -> Floats:
        """Turns parameters into contrasts."""
        variances, axes = np.linalg.eigh(self.covariance)
        return (axes[:, 1:] / np.sqrt(np.maximum(variances[1:], 1e-12 * variances[-1]))).T

    @cached_property
    def _joint_axes(self) -> tuple[Floats, Floats, Floats]:
        """A root of the prior along whose axes the estimates are independent too.

        With it come the estimates' precisions and values on those axes, in prior sds.
        """
        root = self.votes.prior.root
        contrast_axes, gains, rotation = np.linalg.svd(self._whitening @ root)
        return root @ rotation.T, gains**2, self.observed().values @ contrast_axes / gains
