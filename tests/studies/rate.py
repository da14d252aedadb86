"""Coverage of `rate`. Each data set draws its truth from a band, as counts are discrete."""

from typing import NamedTuple

import numpy as np
from statsmodels.stats.rates import confint_poisson

import howsure as hs
from studies import public
from studies.harness import ours

REPEATS, SLICE = 1000, 20


class Case(NamedTuple):
    events: np.ndarray
    exposure: np.ndarray
    truth: float
    overdispersed: bool | None = None


def analyse(case, rng):
    return ours(hs.rate(case.events, case.exposure, overdispersed=case.overdispersed), case.truth)


def statsmodels_rate(method):
    def peer(case):
        interval = confint_poisson(case.events.sum(), case.exposure.sum(), method=method)
        return {"rate": (np.nan_to_num(interval), case.truth)}

    return peer


PEERS = {
    "statsmodels exact": statsmodels_rate("exact-c"),
    "statsmodels score": statsmodels_rate("score"),
}


def one_count(fewest, most):
    def simulate(rng):
        truth = rng.uniform(fewest, most) / 1000
        return Case(rng.poisson(truth * 1000, 1), np.array([1000]), truth)

    return simulate


def counts(rng, rows, expected, variation=0.0):
    """Events, unequal exposures and the true rate. The rows' rates vary by this share of it."""
    exposure, truth = rng.uniform(50, 150, rows), expected * rng.uniform(0.8, 1.2) / 100
    factors = rng.gamma(variation**-2, variation**2, rows) if variation else 1
    return rng.poisson(truth * factors * exposure), exposure, truth


def several(rows, expected, variation=0.0, overdispersed=None):
    return lambda rng: Case(*counts(rng, rows, expected, variation), overdispersed)


def uneven_exposure(rng):
    exposure, truth = np.geomspace(1, 300, 15), rng.uniform(0.1, 0.3)
    return Case(rng.poisson(truth * exposure * rng.lognormal(-0.045, 0.3, 15)), exposure, truth)


def lognormal_exposure(elasticity):
    """A row's rate is proportional to its exposure to this power, and varies by 50% about that."""

    def simulate(rng):
        exposure = rng.lognormal(0, 1, 30)
        expected = 10 * exposure ** (1 + elasticity)
        events = rng.poisson(expected * rng.gamma(4, 1 / 4, 30))
        return Case(events, exposure, expected.sum() / exposure.sum())

    return simulate


def bursts(rows, expected, size):
    """Events come in bursts, of this mean size."""

    def simulate(rng):
        truth = expected * rng.uniform(0.8, 1.2)
        events = [rng.geometric(1 / size, n).sum() for n in rng.poisson(truth / size, rows)]
        return Case(np.array(events), np.ones(rows), truth)

    return simulate


def imagenette_errors(folds):
    """One of the 18 runs' errors for each image, in folds drawn from the 20."""

    def simulate(rng):
        fold = public.imagenette_items()["fold"]
        errors = np.bincount(fold, ~rng.choice(public.imagenette_correct(), axis=1))
        drawn = rng.choice(20, folds)
        return Case(errors[drawn], np.bincount(fold)[drawn], errors.sum() / len(fold))

    return simulate


SCENARIOS = {
    "0 to 1 events expected": one_count(0, 1),
    "1 to 4 events": one_count(1, 4),
    "4 to 15 events": one_count(4, 15),
    "100 to 1,000 events": one_count(100, 1000),
    "10 rows of 5 events, one rate": several(10, 5),
    "10 rows of 5 events, rates vary by 40%": several(10, 5, 0.4),
    "5 rows of 50 events, rates vary by 50%": several(5, 50, 0.5),
    "40 rows of 3 events, rates vary by 100%": several(40, 3, 1),
    "10 rows of 5 events, rates vary by 40%, stated": several(10, 5, 0.4, True),
    "3 rows of 10 events, rates vary by 25%": several(3, 10, 0.25),
    "30 rows of 10 events, rates vary by 20%": several(30, 10, 0.2),
    "200 rows of 0.2 events, rates vary by 100%": several(200, 0.2, 1),
    "15 rows of exposure 1 to 300, rates vary by 30%": uneven_exposure,
    "30 rows of lognormal exposure, rates vary by 50%": lognormal_exposure(0),
    "30 rows of lognormal exposure, long rows have higher rates": lognormal_exposure(0.3),
    "2 rows of 100 events, rates vary by 20%": several(2, 100, 0.2),
    "3 rows of 10,000 events, rates vary by 10%": several(3, 10_000, 0.1),
    "20 rows of 4 events, in bursts of 3": bursts(20, 4, 3),
    "real: errors in 5 Imagenette folds": imagenette_errors(5),
}
LIMITS = {"one count of 80 events, in bursts of 3": bursts(1, 80, 3)}
