"""Tests of a regression's residuals, in one pass over the rows.

None of the statistics depends on the parameters, so their values in simulated data are drawn
from known distributions, at a cost that does not grow with the data.
"""

import numpy as np
from scipy import special

from howsure.core.types import Floats
from howsure.data.linear_design import RegressionRows, blocks
from howsure.frequentist.least_squares import LeastSquares, freedom
from howsure.models.regression.likelihood import RegressionLikelihood
from howsure.models.symptoms import Symptom

# Draws are cheap here, and more of them keep an alarm from depending on the seed.
_REPLICATES = 4000


def residual_symptoms(
    likelihood: RegressionLikelihood,
    parameters: Floats,
    fit: LeastSquares,
    rows: RegressionRows,
    rng: np.random.Generator,
) -> list[Symptom]:
    """Curvature, unequal spread and the worst outlier, at one row of `parameters`."""
    if not fit.shows_noise:
        return []
    design, size = likelihood.design, len(likelihood.design)
    numeric, reach = list(design.numeric), max(np.linalg.norm(parameters[1:size]), 1e-300)
    width = size + len(numeric) + 2
    of_mean = np.zeros((width, width))
    of_spread = np.zeros((size + 2, size + 2))
    worst, worst_row = 0.0, 0
    for part in blocks(fit.n, width):
        standardised = design.standardised(rows.columns, part)
        terms = np.empty((width, part.stop - part.start))
        basis = np.matmul(design.whitening.T, standardised, out=terms[:size])
        noise = (
            likelihood.noise.basis(rows.columns, part) if likelihood.varying else np.ones((1, 1))
        )
        outcomes = likelihood.outcomes(parameters[None], basis, noise)
        scores = outcomes.normal_scores((rows.y[part] - fit.centre) / fit.scale)
        bend, free = ((outcomes.mean - parameters[0]) / reach) ** 2, freedom(basis, fit.n)

        terms[-2], terms[-1] = bend, scores
        for row, column in enumerate(numeric, size):
            np.square(standardised[column], out=terms[row])
        if likelihood.varying:
            basis = basis.copy()
            terms[:-1] /= outcomes.scale
        of_mean += terms @ terms.T
        # Rows count by their freedom, as the residuals of rows that share a coefficient are alike.
        terms, root = terms[: size + 2], np.sqrt(free)
        np.multiply(basis, root, out=terms[:size])
        terms[-2], terms[-1] = bend * root, np.abs(scores) * (free > 0)
        of_spread += terms @ terms.T
        squares = scores[0] ** 2 / np.where(free > 0, free, np.inf)
        if squares.max() > worst:
            worst, worst_row = squares.max(), part.start + int(squares.argmax())

    spread_advice = (
        "Try a log of y, or other columns in noise_x=."
        if likelihood.varying
        else "Intervals may be too narrow. Try a log of y, or give the columns as noise_x=."
        if likelihood.heavy
        else "A new row's interval does not follow it. Try a log of y, or noise='varying'."
        if fit.excess is not None
        else "Intervals may be too narrow. Try a log of y, or noise='varying'."
    )
    bent = _most_bent(of_mean, size, list(design.numeric.values()))
    found = [
        _added_terms(
            "curvature",
            of_mean,
            size,
            fit.n,
            f"The residuals curve{bent}. Try logs of the columns, or add a square or a product "
            "of them as a column.",
            rng,
        ),
        _added_terms(
            "unequal spread",
            of_spread,
            1,
            fit.df,
            f"The residuals' spread changes with the inputs. {spread_advice}",
            rng,
        ),
        _outlier(worst, of_mean[-1, -1], fit, rows.numbers[worst_row], likelihood.heavy, rng),
    ]
    return [symptom for symptom in found if symptom is not None]


def _left_by(products: Floats, first: int) -> Floats:
    """The cross-products of the later terms, once the `first` are regressed out of them."""
    across = products[:first, first:]
    return products[first:, first:] - across.T @ np.linalg.solve(products[:first, :first], across)


def _added_terms(
    name: str, products: Floats, first: int, n: int, finding: str, rng: np.random.Generator
) -> Symptom | None:
    """The F test of whether the middle terms explain the last, beyond what the `first` do."""
    sizes = np.sqrt(np.maximum(np.diag(products), 1e-300))
    left = _left_by(products / np.outer(sizes, sizes), first)
    strengths, axes = np.linalg.eigh(left[:-1, :-1])
    new = strengths > 1e-9
    explained = ((left[-1, :-1] @ axes[:, new]) ** 2 / strengths[new]).sum()
    count, df = int(new.sum()), n - first - int(new.sum())
    if not count or df < 1 or left[-1, -1] < 1e-9:
        return None
    statistic = explained / count / (max(left[-1, -1] - explained, 1e-12) / df)
    return Symptom(name, float(statistic), rng.f(count, df, _REPLICATES), finding)


def _most_bent(products: Floats, size: int, names: list[object]) -> str:
    """Names the column whose square explains most, unless the fitted value's explains far more."""
    left = _left_by(products, size)
    gains = (
        left[-1, :-1] ** 2
        / np.maximum(np.diag(left), 1e-9 * np.diag(products)[size:] + 1e-300)[:-1]
    )
    gains[-1] /= 2
    return f", most with {names[gains.argmax()]!r}" if gains.argmax() < len(names) else ""


def _outlier(
    worst: float, total: float, fit: LeastSquares, row: int, heavy: bool, rng: np.random.Generator
) -> Symptom:
    """The largest residual in sds of the other rows, against the largest of n Student-t values."""
    size = np.sqrt(worst * (fit.df - 1) / max(total - worst, 1e-12 * total))
    tails = -np.expm1(np.log1p(-rng.random(_REPLICATES)) / fit.n)
    advice = "Look at that row" + ("." if heavy else ", or try noise='student'.")
    finding = f"Row {row} lies further from the fit than this noise allows. {advice}"
    return Symptom("worst outlier", float(size), -special.stdtrit(fit.df - 1, tails / 2), finding)
