"""Coverage of slices, and how often any is flagged where none differs.

Run as a module, it prints the pooled values' squared error on the Adult data, over the plain ones'.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import howsure as hs
from studies import public
from studies.harness import ours

REPEATS, SLICE = 100, 1


class Case(NamedTuple):
    analysis: object
    truth: dict


def analyse(case, rng):
    result = case.analysis(rng=rng)
    truth = {label: case.truth[label] for label in sorted(result.quantity("slice").labels)}
    found = ours(result, truth, "slice") | ours(result, truth, "shrunk_slice")
    if len(set(truth.values())) == 1:
        # As an interval that holds its truth where no slice is flagged.
        flags = np.count_nonzero(result.about["slice_sides"])
        found["no false flag", "credible"] = (0, 0.5), flags
    return found


def members(rng, count=50):
    """From one item to about a hundred."""
    return np.arange(count).repeat(np.ceil(rng.lognormal(2.3, 1.1, count)).astype(int))


def outcomes(centre, spread, rng):
    by, truth = members(rng), 1 / (1 + np.exp(-rng.normal(centre, spread, 50)))
    return Case(
        partial(hs.accuracy, rng.random(len(by)) < truth[by], by=by), dict(enumerate(truth))
    )


def paired(drop, rng):
    """In one slice, a share of the right answers turns wrong."""
    by = members(rng)
    old, again = rng.random((2, len(by))) < 0.7
    new = np.where(rng.random(len(by)) < 0.3, again, old)
    largest = np.bincount(by).argmax()
    new &= (by != largest) | (rng.random(len(by)) >= drop)
    truth = dict.fromkeys(range(50), 0.0) | {largest: -0.7 * drop}
    return Case(partial(hs.compare, new, old, by=by), truth)


def graded(spread, is_skewed, rng):
    by, truth = members(rng), rng.normal(0, spread, 50)
    noise = rng.exponential(size=len(by)) - 1 if is_skewed else rng.normal(size=len(by))
    return Case(partial(hs.mean, truth[by] + noise, by=by), dict(enumerate(truth)))


@cache
def adult():
    """A language model's answers on UCI Adult (Khodak et al. 2024)."""
    rows = pd.read_csv(public.path("subgroups/adult_llama.csv.gz"))
    rows["age"] = np.digitize(rows["age"], [25, 45, 65])
    return rows[["age", "race", "sex", "correct"]]


def of_adult(rng):
    by, rows = ["age", "race", "sex"], adult().sample(500, random_state=rng)
    truth = adult().groupby(by)["correct"].mean().to_dict()
    return Case(partial(hs.accuracy, rows, score="correct", by=by), truth)


SCENARIOS = {
    "50 equal accuracies of 70%": partial(outcomes, 0.85, 0),
    "50 equal accuracies of 97%": partial(outcomes, 3.5, 0),
    "50 unequal accuracies": partial(outcomes, 1.2, 0.8),
    "50 differences of zero": partial(paired, 0),
    "50 differences, one a fall": partial(paired, 0.3),
    "50 equal means": partial(graded, 0, False),
    "50 equal means of skewed values": partial(graded, 0, True),
    "50 unequal means": partial(graded, 0.5, False),
    "real: 500 rows of Adult by age, race and sex": of_adult,
}


def squared_errors(key):
    case = of_adult(np.random.default_rng(key))
    result = case.analysis()
    truth = [case.truth[label] for label in result.quantity("slice").labels]
    estimates = [result.quantity(x).estimates(0.95) for x in ("shrunk_slice", "slice")]
    return (np.subtract(estimates, truth) ** 2).mean(axis=1)


if __name__ == "__main__":
    print(f"{np.divide(*np.mean([squared_errors(key) for key in range(100)], axis=0)):.2f}")
