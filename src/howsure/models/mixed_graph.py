"""A formula model in PyMC, as one would write it by hand."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from howsure.core.groups import coordinate
from howsure.data.model_matrix import Grouping
from howsure.models.families import Auxiliary
from howsure.models.mixed import MixedModel
from howsure.models.priors import NU_SHAPE, HalfStudent, NormalPrior
from howsure.models.quantities import DIMS, typical_auxiliary, variance_shares
from howsure.models.variable_names import outcome_name, safe_name


def define(model: MixedModel) -> None:
    """Add it to the open `pm.Model`, with the user's labels and units."""
    design, priors, covariates = model.design, model.priors, model.rows.covariates
    coords = {DIMS[name]: coordinate(labels) for name, labels in model.labels.items() if labels}
    pm.modelcontext(None).add_coords(coords | {"row": np.arange(covariates.size)})
    x = pm.Data("x", design.fixed.matrix(covariates).toarray(), dims=("row", "term"))
    coefficient = _normal("coefficient", priors.coefficients)
    eta = x @ coefficient
    if design.offsets:
        eta += pm.Data("offset", model.offset, dims="row")

    halves = [*priors.sds, priors.noise][: len(model.labels["sd"])]
    sd: Any = _half_student("sd", halves, dims="source") if halves else None
    roots, deviations, correlations, start = [], [], list[Any](), 0
    for group in design.groupings:
        size = group.shape[1]
        root, deviation, effect = _grouped(model, group, sd[start : start + size], correlations)
        roots.append(root)
        deviations.append(deviation.ravel())
        eta, start = eta + effect, start + size
    for name, parts in (("deviation", deviations), ("correlation", correlations)):
        if parts:
            pm.Deterministic(name, pt.concatenate(parts), dims=DIMS[name])

    typical = None
    if model.has_noise:
        is_residual = model.family.noise == "residual"
        typical = sd[-1] if is_residual else _half_student("dispersion", [priors.noise])
    given = _auxiliary(model, typical)
    _add_shares(model, coefficient, roots, SimpleNamespace(noise=typical, nu=given.nu))
    model.family.observe(outcome_name(model), eta, given, observed=model.outcomes, dims="row")


def _normal(name: str, prior: NormalPrior) -> Any:
    return pm.MvNormal(name, prior.mean, chol=prior.cholesky, dims=DIMS[name])


def _half_student(name: str, priors: list[Any], **options: Any) -> Any:
    df, scale = np.array([(prior.df, prior.scale) for prior in priors]).T
    if not options:
        df, scale = df[0], scale[0]
    return pm.HalfStudentT(name, nu=df, sigma=scale, **options)


def _grouped(
    model: MixedModel, group: Grouping, sd: Any, correlations: list[Any]
) -> tuple[Any, Any, Any]:
    """A grouping's Cholesky factor, its deviations, and what they add to each row's η."""
    graph, covariates, size = pm.modelcontext(None), model.rows.covariates, group.shape[1]
    name = safe_name(group.sources[0] if size == 1 else group.name)
    levels, effects = f"{name}_level", f"{name}_effect"
    graph.add_coords({levels: coordinate(group.levels(covariates))})
    index = pm.Data(f"{name}_index", group.index(covariates), dims="row")
    if not group.effects.columns:
        deviation = sd[0] * pm.Normal(f"{name}_z", dims=levels)
        return sd[:, None], deviation, deviation[index]

    graph.add_coords({effects: group.effects.names})
    factor = pt.eye(size)
    if group.correlated and size > 1:
        factor = pm.LKJCorr(f"{name}_cholesky", n=size, eta=model.priors.correlation)
        correlations.append((factor @ factor.T)[np.tril_indices(size, -1)])
    root = sd[:, None] * factor
    deviation = pm.Normal(f"{name}_z", dims=(levels, effects)) @ root.T
    x = pm.Data(f"{name}_x", group.effects.matrix(covariates).toarray(), dims=("row", effects))
    return root, deviation, (deviation[index] * x).sum(axis=1)


def _auxiliary(model: MixedModel, noise: Any) -> Auxiliary:
    design, priors, covariates = model.design, model.priors, model.rows.covariates
    nu = cutpoints = trials = None
    if design.se is not None:
        noise = pm.Data("se", covariates.numbers(design.se), dims="row")
    if priors.noise_slopes is not None:
        x = pm.Data("noise_x", model.noise_columns(covariates), dims=("row", "noise_term"))
        noise *= pt.exp(x @ _normal("log_sd_slope", priors.noise_slopes))
    if model.space.has_nu:
        excess = pm.Gamma("nu_less_2", NU_SHAPE, NU_SHAPE / (priors.nu - 2))
        nu = pm.Deterministic("nu", 2 + excess)
    if model.labels["cutpoint"]:
        prior: HalfStudent = priors.cutpoint
        gaps = pm.HalfStudentT("gap", nu=prior.df, sigma=prior.scale, shape=model.space.gaps)
        ends = pt.concatenate([[0], gaps.cumsum()])
        cutpoints = pm.Deterministic("cutpoint", ends - ends.mean(), dims=DIMS["cutpoint"])
    if model.family.has_trials:
        counts = np.broadcast_to(model.trials(covariates), covariates.size).astype(np.int64)
        trials = pm.Data("trials", counts, dims="row")
    return Auxiliary(noise, nu, cutpoints, trials)


def _add_shares(model: MixedModel, coefficient: Any, roots: list[Any], noise: Any) -> None:
    residual = model.family.latent_variance(typical_auxiliary(model, noise), model.centre, pt)
    shares = variance_shares(model, coefficient, roots, pt.as_tensor(residual), pt)
    for name, value in shares.items():
        pm.Deterministic(name, value, dims=DIMS.get(name))
