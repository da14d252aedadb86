"""The priors of a formula model: weak ones on the data's scale, and the user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse

from howsure.core.checks import check_choice, check_number, check_positive
from howsure.core.errors import InputError, listing
from howsure.core.groups import cells_of
from howsure.core.types import Floats
from howsure.data.covariates import Covariates
from howsure.data.expressions import columns_in
from howsure.data.model_matrix import ModelMatrix

# The prior sd of what a term adds to the linear predictor, in the model's unit. On the logit scale,
# these keep a cell's chance close to uniform, so that ten right answers of ten prove little.
INTERCEPT_SD, FACTOR_SD, NUMERIC_SD = 2.0, 1.5, 2.5
# nu - 2 has a Gamma prior with this shape (Juárez and Steel 2010).
NU_SHAPE = 2.0
# A column is collinear where the earlier ones leave less than this share of its square.
_COLLINEAR = 1e-11


@dataclass(frozen=True, eq=False)
class NormalPrior:
    """Coefficients that are `mean + root @ standard normal`. The user `set` some of them."""

    mean: Floats
    root: Floats
    set: tuple[int, ...] = ()

    @classmethod
    def weak(cls, design: ModelMatrix, covariates: Covariates, centre: float, unit: float) -> Self:
        """Each term adds a part of a fixed sd to what the earlier terms span.

        So the prior does not depend on a column's unit or origin, nor on which level is first.
        """
        matrix, weights = design.matrix(covariates), _cell_weights(design, covariates)
        weighted = sparse.diags_array(weights) @ matrix
        gram = (matrix.T @ weighted).toarray()
        inverse = linalg.solve_triangular(_cholesky(gram, design.names), np.eye(len(gram)))
        constant = inverse.T @ weighted.sum(axis=0)
        sds = np.array([_term_sd(design, term) for term in design.terms]) * unit
        # Without an intercept, the terms must reach the outcome's level as well.
        sds = np.hypot(sds, 3 * centre * np.sqrt(max(1 - constant @ constant, 0)))
        sizes = np.bincount(design.terms)[design.terms]
        return cls(centre * inverse @ constant, inverse * sds / np.sqrt(sizes))

    @property
    def sds(self) -> Floats:
        """Each coefficient's sd."""
        return np.linalg.norm(self.root, axis=1)

    @property
    def cholesky(self) -> Floats:
        """The lower Cholesky factor of the covariance."""
        upper = np.linalg.qr(self.root.T, mode="r")
        return upper.T * np.sign(np.diag(upper))

    def having(self, stated: Mapping[int, tuple[float, float]]) -> Self:
        """Independent normals for some coefficients. Given those, the rest are as before."""
        if not stated:
            return self
        order = [*stated, *(i for i in range(len(self.mean)) if i not in stated)]
        count, (means, sds) = len(stated), np.array(list(stated.values())).T
        root = replace(self, root=self.root[order]).cholesky
        regression = linalg.solve_triangular(root[:count, :count].T, root[:, :count].T).T
        root[:, :count] = regression * sds
        mean = self.mean[order] + regression @ (means - self.mean[order[:count]])
        back = np.argsort(order)
        return type(self)(mean[back], root[back], tuple(stated))

    def standardised(self, values: Floats) -> Floats:
        """The standard normals behind draws of the coefficients."""
        return np.linalg.solve(self.root, (values - self.mean).T).T


@dataclass(frozen=True)
class HalfStudent:
    """The prior of an sd. With one degree of freedom it is half-Cauchy."""

    df: float
    scale: float

    def __str__(self) -> str:
        scale = f"{self.scale:.3g}"
        return f"HalfCauchy({scale})" if self.df == 1 else f"HalfStudentT({self.df:g}, {scale})"


@dataclass(frozen=True, eq=False)
class ModelPriors:
    """Every prior of a model.

    Attributes
    ----------
    coefficients, default_coefficients : NormalPrior
        With and without what the user set.
    sds : tuple of HalfStudent
        For each grouped effect.
    noise : HalfStudent, optional
    noise_slopes : NormalPrior, optional
    correlation : float
        The shape of the LKJ prior.
    nu : float
        The prior mean of Student's degrees of freedom.
    cutpoint : HalfStudent
        For each gap between cutpoints.
    """

    coefficients: NormalPrior
    default_coefficients: NormalPrior
    sds: tuple[HalfStudent, ...]
    noise: HalfStudent | None
    noise_slopes: NormalPrior | None
    correlation: float = 2.0
    nu: float = 22.0
    cutpoint: HalfStudent = HalfStudent(3, 2.5)

    def having(self, given: Any, names: Mapping[str, Sequence[str]], others: Sequence[str]) -> Self:
        """Apply `prior=`. `names` has the labels of "coefficient", "sd" and "log_sd_slope"."""
        if given is None:
            return self
        if not isinstance(given, Mapping):
            raise InputError(f"prior={given!r} must be a dict, such as {{'seed': 0.01}}.")
        slopes = [f"noise: {name}" for name in names["log_sd_slope"]]
        known = [*names["coefficient"], *names["sd"], *slopes, *others]
        scales, normals = dict[str, float](), dict[str, tuple[float, float]]()
        for name, value in given.items():
            check_choice("prior", name, known)
            if name in (*names["coefficient"], *slopes) and (
                np.ndim(value) or known.count(name) == 1
            ):
                normals[name] = _normal(name, value)
            else:
                scales[name] = check_positive(f"prior[{name!r}]", value)

        def half(name: str, default: Any) -> Any:
            return HalfStudent(1, scales[name]) if name in scales else default

        def placed(labels: Sequence[str]) -> dict[int, tuple[float, float]]:
            return {i: normals[name] for i, name in enumerate(labels) if name in normals}

        if scales.get("nu", self.nu) <= 2:
            raise InputError("prior['nu'] is the mean of the degrees of freedom, and must pass 2.")
        return replace(
            self,
            coefficients=self.coefficients.having(placed(names["coefficient"])),
            sds=tuple(map(half, names["sd"], self.sds)),
            noise=half("residual", half("dispersion", self.noise)),
            noise_slopes=self.noise_slopes and self.noise_slopes.having(placed(slopes)),
            correlation=scales.get("correlation", self.correlation),
            nu=scales.get("nu", self.nu),
            cutpoint=half("cutpoint", self.cutpoint),
        )


def _normal(name: str, value: Any) -> tuple[float, float]:
    if np.shape(value) != (2,):
        raise InputError(f"prior[{name!r}] must be the (mean, sd) of a normal, in your own units.")
    return check_number(f"prior[{name!r}]", value[0]), check_positive(f"prior[{name!r}]", value[1])


def _term_sd(design: ModelMatrix, term: int) -> float:
    products = [one for one in design.products if one.term == term]
    if any(len(one.variables) > len(one.factors) for one in products):
        return NUMERIC_SD
    if any(one.variables and one.variables != one.whole for one in products):
        return FACTOR_SD
    # A factor with all its levels stands for the intercept too.
    return float(np.hypot(INTERCEPT_SD, FACTOR_SD)) if products[0].variables else INTERCEPT_SD


def _cell_weights(design: ModelMatrix, covariates: Covariates) -> Floats:
    """Weights under which each combination of levels counts equally, however rare it is."""
    factors = {columns_in(variable)[0] for one in design.products for variable in one.factors}
    codes = [covariates.columns[name].astype(np.intp) for name in sorted(factors)]
    cells = cells_of(codes, covariates.size)
    counts = np.bincount(cells)
    return 1 / (counts[cells] * len(counts))


def _cholesky(gram: Floats, names: Sequence[str]) -> Floats:
    """The upper factor, or an error that names the first column that adds nothing."""
    if (empty := np.flatnonzero(np.diag(gram) == 0)).size:
        raise InputError(
            f"No row has {names[empty[0]]}, so nothing is known of it. Leave that term out, or "
            "give an interaction as a group, as in (1 | a:b)."
        )
    norms = np.sqrt(np.diag(gram))
    scaled = gram / np.outer(norms, norms)
    upper, failed = linalg.lapack.dpotrf(scaled)
    small = np.flatnonzero(np.diag(upper)[: failed - 1 if failed else None] ** 2 < _COLLINEAR)
    if not (failed or small.size):
        return upper * norms
    first = int(small[0]) if small.size else failed - 1
    loadings = np.abs(np.linalg.lstsq(scaled[:first, :first], scaled[:first, first])[0])
    others = [names[i] for i in np.flatnonzero(loadings > 1e-4 * loadings.max()).tolist()]
    raise InputError(
        f"The term {names[first]} follows from {listing(others, 5)}, so their effects cannot be "
        "told apart. Leave one out. This also happens where a combination of levels has no row, "
        "and for powers of a column far from zero, which center() mends."
    )
