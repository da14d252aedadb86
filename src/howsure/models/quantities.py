"""A formula model's parameters under the names that results and PyMC give them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from howsure.core.types import Floats
from howsure.models.families import Auxiliary
from howsure.models.mixed import MixedModel
from howsure.models.parameters import Parameters

# The dimension of each quantity that has labels.
DIMS = {
    "coefficient": "term",
    "sd": "source",
    "share": "grouping",
    "correlation": "pair",
    "deviation": "effect",
    "log_sd_slope": "noise_term",
    "cutpoint": "boundary",
}


def named(model: MixedModel, draws: Parameters) -> dict[str, Floats]:
    """Every quantity that the model has, as (draw, label). The main one is first."""
    is_residual, none = model.family.noise == "residual", draws.sd[:, :0]
    groups = zip(model.design.groupings, draws.correlation, strict=True)
    pairs = [_below_diagonal(factor @ factor.mT) for group, factor in groups if group.correlated]
    residual = model.family.latent_variance(typical_auxiliary(model, draws), model.centre)
    residual = np.ravel(residual) * np.ones(len(draws))
    shares = variance_shares(model, draws.coefficient, draws.roots, residual, np)
    quantities = {
        "coefficient": draws.coefficient,
        "sd": np.hstack([draws.sd, draws.noise]) if is_residual else draws.sd,
        "share": shares.get("share", none),
        "correlation": np.hstack([none, *pairs]),
        "r2": shares["r2"][:, None] if "r2" in shares else none,
        "dispersion": none if is_residual else draws.noise,
        "log_sd_slope": draws.noise_slopes,
        "nu": draws.nu,
        "cutpoint": draws.cutpoints if model.labels["cutpoint"] else none,
        "deviation": draws.deviation,
    }
    return {name: values for name, values in quantities.items() if values.shape[1]}


def parameters_of(model: MixedModel, quantities: Mapping[str, Floats]) -> Parameters:
    """The inverse of `named`."""
    none = quantities["coefficient"][:, :0]
    sd, pairs = quantities.get("sd", none), quantities.get("correlation", none)
    factors = []
    for group in model.design.groupings:
        size = group.shape[1]
        matrix = np.tile(np.eye(size), (len(none), 1, 1))
        if group.correlated and size > 1:
            i, j = np.tril_indices(size, -1)
            matrix[:, i, j], pairs = pairs[:, : len(i)] * (1 - 1e-12), pairs[:, len(i) :]
            matrix = np.linalg.cholesky(matrix)
        factors.append(matrix)
    count = len(model.sources)
    return Parameters(
        sd[:, :count],
        tuple(factors),
        quantities.get("dispersion", sd[:, count:]),
        quantities.get("log_sd_slope", none),
        quantities.get("nu", none),
        np.diff(quantities.get("cutpoint", none), axis=1),
        quantities["coefficient"],
        quantities.get("deviation", none),
    )


def variance_shares(
    model: MixedModel, coefficient: Any, roots: list[Any], residual: Any, math: Any
) -> dict[str, Any]:
    """`share` and `r2` where the model has them, for PyMC's variables or NumPy's draws."""
    fixed, *moments = _second_moments(model)
    parts: dict[Any, Any] = dict.fromkeys(model.labels["share"][:-1], 0.0)
    for group, root, moment in zip(model.design.groupings, roots, moments, strict=True):
        parts[group.name] = parts[group.name] + (moment @ root * root).sum(axis=(-2, -1))
    variances = math.stack([*parts.values(), residual], axis=-1)
    total, shares = variances.sum(axis=-1), {}
    if parts:
        shares["share"] = variances / total[..., None]
    if model.design.fixed.columns:
        explained = (coefficient @ fixed * coefficient).sum(axis=-1)
        shares["r2"] = explained / (explained + total)
    return shares


def _second_moments(model: MixedModel) -> list[Floats]:
    """Over the rows: the covariance of the fixed columns, then each grouping's mean of z z'.

    They turn coefficients and covariances into variances of η (Johnson 2014).
    """
    covariates = model.rows.covariates
    moments: list[Floats] = []
    for design in (model.design.fixed, *(group.effects for group in model.design.groupings)):
        matrix: sparse.csr_array = design.matrix(covariates)
        moment = (matrix.T @ matrix).toarray() / covariates.size
        means = matrix.mean(axis=0)
        moments.append(moment if moments else moment - np.outer(means, means))
    return moments


def typical_auxiliary(model: MixedModel, draws: Any) -> Auxiliary:
    """The noise of a typical row."""
    if model.design.se is None:
        return Auxiliary(draws.noise, draws.nu)
    errors = model.rows.covariates.numbers(model.design.se)
    return Auxiliary(np.sqrt(np.mean(errors**2)), draws.nu)


def _below_diagonal(matrices: Floats) -> Floats:
    return matrices[:, *np.tril_indices(matrices.shape[1], -1)]
