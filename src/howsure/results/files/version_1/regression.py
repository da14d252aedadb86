"""Regressions in files of format version 1. They hold no rows, but predict and plot."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from howsure.data.linear_design import LinearDesign, Predictor
from howsure.frequentist.least_squares import LeastSquares
from howsure.models.regression.flexible_noise import FlexibleRegression
from howsure.models.regression.likelihood import RegressionLikelihood
from howsure.models.regression.normal_noise import NormalRegression
from howsure.models.regression.prior import RegressionPrior
from howsure.results.answer import Answer


def upgrade(old: SimpleNamespace, result: Answer) -> Answer:
    """Today's model of the old least-squares fit, with whatever allowances that had made."""
    fit, given = _least_squares(old.least_squares), old.prior
    design, noise = _design(old.likelihood.design), _design(old.likelihood.noise)
    likelihood = RegressionLikelihood(design, noise, old.likelihood.heavy, fit.floor)
    prior = RegressionPrior(given.given, given.sd, given.width, given.slope_sd, given.tail_rate)
    kind = NormalRegression if old.type == "NormalRegression" else FlexibleRegression
    result.model = kind(old.target, likelihood, fit, prior, None)

    # Predictions need the noise's scale, which no quantity gives without the rows.
    log_noise = result.latent["parameters"][:, [len(design)]]
    result.latent = {"noise": fit.scale * np.exp(log_noise)}
    coefficient, *others = result.quantities
    result.quantities = [replace(coefficient, dim="term"), *others]
    return result


def _least_squares(old: SimpleNamespace) -> LeastSquares:
    fit = LeastSquares(
        old.n, old.centre, old.scale, old.theta, old.rss, old.floor, old.hc3, None, None
    )
    # The earliest files have neither field.
    if (sandwich := getattr(old, "sandwich", None)) is not None:
        fit = replace(fit, excess=sandwich * fit.n / fit.variance - np.eye(len(sandwich)))
    if noise_df := getattr(old, "noise_df", None):
        fit = replace(fit, tail_spread=float(np.sqrt(max(2 / noise_df - 2 / fit.df, 0))))
    return fit


def _design(old: SimpleNamespace) -> LinearDesign:
    predictors = (Predictor(p.name, p.levels, p.centre, p.scale, p.span) for p in old.predictors)
    return LinearDesign(tuple(predictors), old.whitening)
