"""`hs.model`: two arms within each of 3, 5 or 30 levels of a group.

The intercept and the means are hard, as only the levels show how sure they are. So is a slope
that differs between levels.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

import howsure as hs
from studies.harness import by_upper_end, ours

REPEATS, SLICE = 1000, 3
GAP = 0.4
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(60)


@dataclass
class Case:
    rows: pd.DataFrame
    formula: str
    family: str
    coefficients: dict
    sds: dict
    means: dict


def arms(levels, each):
    index = pd.MultiIndex.from_product(
        [range(levels), ["a", "b"], range(each)], names=["g", "arm", "i"]
    )
    return index.to_frame(index=False).drop(columns="i")


def intercepts(family, levels, sd, each):
    def simulate(rng):
        rows, centre = arms(levels, each), rng.uniform(0, 1)
        eta = centre + GAP * (rows["arm"] == "b") + rng.normal(0, sd, levels)[rows["g"]]
        link, draw = {
            "normal": (np.asarray, rng.normal),
            "bernoulli": (special.expit, lambda p: rng.binomial(1, p)),
            "poisson": (np.exp, rng.poisson),
        }[family]
        mean = link(centre + sd * NODES) @ WEIGHTS / WEIGHTS.sum()
        coefficients = {"intercept": centre, "arm[b]": GAP}
        rows["y"] = draw(link(eta))
        return Case(rows, "y ~ arm + (1 | g)", family, coefficients, {"g": sd}, {"a": mean})

    return simulate


def slopes(levels):
    def simulate(rng):
        rows = arms(levels, 4).assign(x=np.tile(np.linspace(-1, 2, 8), levels))
        own = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 0.49]], levels)[rows["g"]]
        rows["y"] = rng.normal(own[:, 0] + (GAP + own[:, 1]) * rows["x"])
        coefficients, sds = {"intercept": 0, "x": GAP}, {"x | g": 0.7}
        return Case(rows, "y ~ x + (x | g)", "normal", coefficients, sds, {})

    return simulate


def analyse(case, rng):
    result = hs.model(case.formula, case.rows, case.family, rng=rng)
    first, second = ({name: value} for name, value in case.coefficients.items())
    found = ours(result, first, name="intercept") | ours(result, second, name="coefficient")
    found |= by_upper_end(ours(result, case.sds, "sd"))
    return found | (ours(result.means("arm"), case.means) if case.means else {})


DESIGNS = {
    "normal, small sd": lambda levels: intercepts("normal", levels, 0.5, 3),
    "normal, large sd": lambda levels: intercepts("normal", levels, 3, 3),
    "normal, correlated slopes": slopes,
    "right or wrong": lambda levels: intercepts("bernoulli", levels, 1, 10),
    "counts": lambda levels: intercepts("poisson", levels, 0.6, 3),
}
SCENARIOS = {
    f"{levels} levels, {name}": design(levels)
    for name, design in DESIGNS.items()
    for levels in (3, 5, 30)
}
FEWER = {name: 400 for name in SCENARIOS if "normal" not in name}
