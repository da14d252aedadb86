"""Coverage of a scaling law's parts, and of its predictions for larger runs."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

import howsure as hs
from howsure.data.scaling_rows import ScalingRows
from howsure.frequentist.power_law import PowerLawFit
from studies import public
from studies.harness import ours

REPEATS, SLICE = 100, 2
PEER_REPEATS = {"bootstrap": 20}
RESAMPLES = 100


class Case(NamedTuple):
    """Rows to fit and larger ones, each with the sizes and then `y`; and any true parts."""

    rows: pd.DataFrame
    larger: pd.DataFrame
    truths: dict | None = None


def predicted(case, rng):
    result = hs.scaling_law(case.rows, y="y", x=list(case.rows)[:-1], rng=rng)
    return result, result.predict(case.larger)


def relative(lower, upper, case):
    """Intervals in units of the truth, so that curves of any size can be averaged."""
    return [
        ((low / y, high / y), 1)
        for low, high, y in zip(lower, upper, case.larger["y"], strict=True)
    ]


def analyse(case, rng):
    result, found = predicted(case, rng)
    entries = {
        ("larger run", "credible"): relative(found["lower"].values, found["upper"].values, case)
    }
    for name, truth in (case.truths or {}).items():
        entries |= ours(result, truth, name)
    return entries


def bootstrapped(case):
    """Least squares' predictions from resampled rows, each with a resampled residual."""
    rng, table = np.random.default_rng(0), case.rows.to_numpy()
    rows = ScalingRows("y", (), table[:, -1], table[:, :-1], np.arange(len(table)))
    residuals = rows.values - PowerLawFit.of(rows, False).predictions(rows.sizes)[0]
    found = []
    while len(found) < RESAMPLES:
        try:
            fit = PowerLawFit.of(rows.take(rng.choice(rows.run, len(table))), False)
        except hs.InputError:
            continue
        found.append(fit.predictions(case.larger.to_numpy()[:, :-1])[0] + rng.choice(residuals))
    return np.quantile(found, [0.025, 0.5, 0.975], axis=0)


def bootstrap(case):
    lower, _, upper = bootstrapped(case)
    return {"larger run": relative(lower, upper, case)}


PEERS = {"bootstrap": bootstrap}


def simulated(noise, counts):
    """An exact law with these numbers of sizes in each column, and a run ten times as large."""
    exponents = dict(zip("ND", (0.34, 0.28), strict=True))

    def simulate(rng):
        axes = {x: np.geomspace(1e7, 1e9, n) for x, n in zip("ND", counts, strict=False)}
        rows = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
        rows.loc[len(rows)] = 1e10
        rows["y"] = (1.7 + sum(400 * rows[x] ** -exponents[x] for x in axes)) * rng.lognormal(
            0, noise, len(rows)
        )
        return Case(
            rows[:-1], rows[-1:], {"exponent": {x: exponents[x] for x in axes}, "floor": 1.7}
        )

    return simulate


@cache
def overtraining():
    """For each data set, the models under a billion parameters and the others."""
    every = pd.read_csv(public.path("scaling/overtraining.csv")).rename(
        columns={"loss_c4_val": "y"}
    )
    tables = (rows[["N", "D", "y"]] for _, rows in every.groupby("dataset"))
    return [Case(rows[rows["N"] < 1e9], rows[rows["N"] >= 1e9]) for rows in tables]


@cache
def language_curves():
    every = pd.read_csv(public.path("scaling/revisiting_lang.csv")).rename(columns={"Loss": "y"})
    curves = (rows for _, rows in every.groupby(["Domain", "Task", "Model"]))
    return [
        Case(*(rows.loc[rows["Training"] == part, ["Seen Examples", "y"]] for part in (1, 0)))
        for rows in curves
    ]


SCENARIOS = {
    "7 sizes, 0.3% noise": simulated(0.003, [7]),
    "7 sizes, 2% noise": simulated(0.02, [7]),
    "20 sizes, 1% noise": simulated(0.01, [20]),
    "5 × 5 sizes in two columns, 1% noise": simulated(0.01, [5, 5]),
}


def on_real_runs():
    """For real runs: the share of larger points held, and the median width and error."""
    lines = []
    for name, cases in {
        "overtraining": overtraining(),
        "revisiting_lang": language_curves(),
    }.items():
        fits = [predicted(case, 0)[1] for case in cases]
        methods = {
            "howsure": [[fit[part] for part in ("lower", "mean", "upper")] for fit in fits],
            "bootstrap of least squares": list(map(bootstrapped, cases)),
        }
        for method, ends in methods.items():
            each = [
                np.array(one) / case.larger["y"].to_numpy()
                for one, case in zip(ends, cases, strict=True)
            ]
            lower, middle, upper = np.hstack(each)
            by_curve = np.mean([((low <= 1) & (high >= 1)).mean() for low, _, high in each])
            held, width = ((lower <= 1) & (upper >= 1)).mean(), np.median(upper - lower)
            error = np.median(np.abs(middle - 1))
            lines.append(
                f"| `{name}`, {len(lower)} points | {method} | {held:.0%} | {by_curve:.0%} | "
                f"{width:.1%} | {error:.1%} |"
            )
    return "\n".join(lines)


if __name__ == "__main__":
    print(on_real_runs())
