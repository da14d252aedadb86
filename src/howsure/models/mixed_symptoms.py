"""Posterior predictive checks of a formula model, overall and within its groups.

Each is a realised discrepancy (Gelman, Meng and Stern 1996): a function of one draw's residuals,
taken for the data and for a data set that the same draw simulates.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy import sparse

from howsure.core.blocks import blocks
from howsure.core.groups import crossed
from howsure.core.types import Floats, Integers
from howsure.data.expressions import columns_in
from howsure.models.families import Bernoulli, Poisson
from howsure.models.mixed import MixedModel
from howsure.models.parameters import Parameters
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict

# With more statistics, no tail probability from the replicates could raise an alarm.
_MOST_STATISTICS = 20
_BATCH_CELLS = 2**21


@dataclass(frozen=True)
class _Statistic:
    """`function` takes standardised residuals and outcomes, each as (draw, row)."""

    name: str
    function: Callable[[Floats, Floats], Floats]
    finding: str


def symptoms(model: MixedModel, draws: Parameters, rng: np.random.Generator) -> list[Symptom]:
    """The statistics that suit the model's family and design."""
    family, y = model.family, model.response
    draws = draws[np.linspace(0, len(draws) - 1, REPLICATES).astype(np.intp)]
    statistics = [*_overall(model), *_within_groups(model)][:_MOST_STATISTICS]
    values = np.empty((len(statistics), 2, len(draws)))
    for some in blocks(len(draws), len(y), _BATCH_CELLS):
        eta, given = model.predictor(draws[some]), model.auxiliary(draws[some])
        simulated = family.response(family.simulate(eta, given, rng).astype(float))
        for side, outcomes in enumerate((np.broadcast_to(y, eta.shape), simulated)):
            # For most families this is Pearson's residual.
            residuals = family.score(outcomes, eta, given)
            residuals /= np.sqrt(family.information(outcomes, eta, given) + 1e-300)
            if model.family_name == "student":
                residuals = np.arcsinh((outcomes - eta) / given.noise)
            values[:, side, some] = [one.function(residuals, outcomes) for one in statistics]
    found = [
        Symptom(one.name, float(np.median(seen)), np.median(seen) + again - seen, one.finding)
        for one, (seen, again) in zip(statistics, values, strict=True)
    ]
    return [*found, *_of_deviations(model, draws, rng), *_of_priors(model, draws, rng)]


def _overall(model: MixedModel) -> Iterator[_Statistic]:
    family = model.family
    if not isinstance(family, Bernoulli) and not (family.is_discrete and model.space.gaps):
        advice = (
            "negativebinomial"
            if family.link == "log"
            else "betabinomial"
            if family.has_trials
            else "student"
        )
        hint = f" Try family={advice!r}." * (advice != model.family_name)
        yield _Statistic(
            "largest residual",
            lambda residuals, _: np.abs(residuals).max(axis=1),
            f"A row lies further out than this family allows.{hint}",
        )
        if family.is_discrete:
            yield _Statistic(
                "overdispersion",
                lambda residuals, _: (residuals**2).mean(axis=1),
                f"The counts vary more than this family allows.{hint}",
            )
        else:
            yield _Statistic(
                "skew",
                lambda residuals, _: np.abs((residuals**3).mean(axis=1)),
                "The residuals are skewed. Try another family, or a transform of the outcome.",
            )
    if isinstance(family, Poisson):
        yield _Statistic(
            "zeros",
            lambda _, outcomes: (outcomes == 0).mean(axis=1),
            "There are more zeros than this family allows.",
        )
    covariates = model.rows.covariates
    for name in model.design.fixed.columns:
        if (
            name not in covariates.levels
            and len(np.unique(numbers := covariates.columns[name])) > 2
        ):
            bins = np.searchsorted(np.quantile(numbers, np.linspace(0, 1, 9)[1:-1]), numbers)
            yield _Statistic(
                f"curvature in {name}",
                _cell_means(crossed(bins)),
                f"The residuals follow {name}. Try its log, or a spline such as ns({name}, 3).",
            )


def _within_groups(model: MixedModel) -> Iterator[_Statistic]:
    design, covariates = model.design, model.rows.covariates
    fixed = [columns_in(variable)[0] for one in design.fixed.products for variable in one.factors]
    codes = {name: covariates.columns[name].astype(np.intp) for name in (*fixed, *design.factors)}
    for name, cells in codes.items():
        if model.has_noise and 2 * (cells.max() + 1) <= covariates.size:
            yield _Statistic(
                f"unequal spread by {name}",
                _spreads(cells),
                f"The noise differs between the levels of {name}. Try noise_x={name!r}.",
            )
    for first, second in combinations(codes, 2):
        cells = crossed(codes[first], codes[second])
        is_crossed = cells.max() > max(codes[first].max(), codes[second].max())
        if is_crossed and 2 * (cells.max() + 1) <= covariates.size:
            yield _Statistic(
                f"interaction of {first} and {second}",
                _cell_means(cells),
                f"The effect of {first} differs between the levels of {second}, so the intervals "
                f"may be too narrow. Add (1 | {first}:{second}).",
            )
    numeric = [name for name in design.fixed.columns if name not in covariates.levels]
    for name, (factor, cells) in product(numeric, codes.items()):
        numbers = covariates.columns[name]
        centred = numbers - (np.bincount(cells, numbers) / np.bincount(cells))[cells]
        term = f"{name} * {factor}" if factor in fixed else f"({name} | {factor})"
        if np.abs(centred).max() > 1e-9 * np.ptp(numbers):
            yield _Statistic(
                f"slope of {name} by {factor}",
                _cell_means(cells, centred),
                f"The slope of {name} differs between the levels of {factor}. Try {term}.",
            )


def _sums(cells: Integers, weights: Floats) -> sparse.csr_array:
    return sparse.csr_array((weights, (cells, np.arange(len(cells)))))


def _cell_means(
    cells: Integers, weights: Floats | None = None
) -> Callable[[Floats, Floats], Floats]:
    """The mean square of the cells' weighted sums of residuals, each of which has variance 1."""
    weights = np.ones(len(cells)) if weights is None else weights
    sums = _sums(cells, weights / np.sqrt(np.bincount(cells, weights**2) + 1e-300)[cells])
    return lambda residuals, _: ((sums @ residuals.T) ** 2).mean(axis=0)


def _spreads(cells: Integers) -> Callable[[Floats, Floats], Floats]:
    """Bartlett's statistic for equal variances, for each row."""
    counts = np.bincount(cells)
    means = _sums(cells, 1 / counts[cells])

    def statistic(residuals: Floats, _: Floats) -> Floats:
        variances = means @ residuals.T**2 + 1e-12
        return np.log(counts @ variances / counts.sum()) - counts @ np.log(variances) / counts.sum()

    return statistic


def _of_deviations(
    model: MixedModel, draws: Parameters, rng: np.random.Generator
) -> Iterator[Symptom]:
    """Whether one level stands further out than normal effects would."""
    start, first = 0, 0
    for group in model.design.groupings:
        levels, size = group.shape
        deviations = draws.deviation[:, start : start + levels * size].reshape(-1, levels, size)
        seen = np.abs(deviations / draws.sd[:, None, first : first + size]).max(axis=(1, 2))
        again = np.abs(rng.standard_normal(deviations.shape)).max(axis=(1, 2))
        finding = (
            f"A level of {group.name} lies further out than normal effects allow. See deviation."
        )
        yield Symptom(
            f"outlying level of {group.name}",
            float(np.median(seen)),
            np.median(seen) + again - seen,
            finding,
        )
        start, first = start + levels * size, first + size


def _of_priors(model: MixedModel, draws: Parameters, rng: np.random.Generator) -> Iterator[Symptom]:
    """Whether the data has moved a coefficient far out in the prior that the user gave it."""
    prior = model.priors.coefficients
    if stated := list(prior.set):
        z = (draws.coefficient.mean(axis=0) - prior.mean)[stated] / prior.sds[stated]
        moved = 1 - draws.coefficient.var(axis=0)[stated] / prior.sds[stated] ** 2
        # Before the data, the posterior mean has the variance that the data will take away.
        scores = z / np.sqrt(np.maximum(moved, 0.05))
        simulated = rng.standard_normal((REPLICATES, len(stated)))
        extremes = np.take_along_axis(simulated, np.abs(simulated).argmax(axis=1)[:, None], 1)[:, 0]
        yield prior_conflict(float(scores[np.abs(scores).argmax()]), extremes)
