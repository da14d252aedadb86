"""How often the checks of `regression`, `mean` and `rate` raise an alarm.

Run with `python -m studies.misfit`. A scenario gives a Result, and `alarms_of` its alarms.
"""

import zlib

import numpy as np

import howsure as hs
from howsure.models.symptoms import alarms
from studies.mean import clusters, series
from studies.rate import counts
from studies.regression import Line

REPEATS = 300


def line(model, fault=lambda frame: 0):
    def scenario(rng):
        frame = model.draw(rng)[0]
        return model.fit(frame.assign(y=frame["y"] + fault(frame)), rng)

    return scenario


def clustered(rng):
    values, cluster = clusters(rng, np.geomspace(1, 60, 20).round().astype(int), 0.3)
    return hs.mean(values, cluster=cluster)


def bend(frame):
    return 0.7 * frame["x0"] ** 2


WELL_FITTING = {
    "regression: 8 rows": line(Line(8)),
    "regression: 50 rows": line(Line(50)),
    "regression: 30 rows, 10 columns": line(Line(30, 10)),
    "regression: 15 levels of 2 rows": line(Line(30, levels=15)),
    "regression: 10 levels of 4 rows": line(Line(40, levels=10)),
    "regression: 2,000 rows, 5 columns": line(Line(2000, 5)),
    "regression: student, 100 rows of t(3)": line(Line(100, 2, nu=3, noise="student")),
    "regression: varying, 100 rows": line(Line(100, 2, fan=0.6, noise="varying")),
    "mean: 20 values": lambda rng: hs.mean(rng.normal(50, 1, 20)),
    "mean: 20 clusters of 1 to 60": clustered,
    "mean: series of 200, AR(1) 0.8": lambda rng: hs.mean(series(rng, 200, 0.8), serial=True),
    "rate: 20 rows of 5 events": lambda rng: hs.rate(*counts(rng, 20, 5)[:2]),
    "rate: 30 rows of 0.2 events": lambda rng: hs.rate(*counts(rng, 30, 0.2)[:2]),
}

# Each with the statistic that should catch it.
FAULTY = {
    "regression: 50 rows, 0.7 x² added": (line(Line(50), bend), "curvature"),
    "regression: 100 rows, 5 columns, 0.7 x² added": (line(Line(100, 5), bend), "curvature"),
    "regression: 100 rows, sd × 1.6 per sd of x": (line(Line(100, fan=0.5)), "unequal spread"),
    "regression: 50 rows, one 6 sd off": (
        line(Line(50, 2), lambda frame: 6 * (frame.index == 7)),
        "worst outlier",
    ),
    "mean: 20 values, one 7 sd off": (
        lambda rng: hs.mean(rng.normal(7 * (np.arange(20) == 0))),
        "worst outlier",
    ),
    "mean: 20 values, two modes 6 sd apart": (
        lambda rng: hs.mean(rng.normal(np.repeat([0, 6], 10))),
        "two modes",
    ),
    "mean: series of 200, AR(1) 0.5, drifting 3 sd": (
        lambda rng: hs.mean(series(rng, 200, 0.5) + np.linspace(0, 3, 200), serial=True),
        "drift",
    ),
    "rate: 20 rows of 10 events, rates vary by 60%": (
        lambda rng: hs.rate(*counts(rng, 20, 10, 0.6)[:2]),
        "overdispersion",
    ),
}


def alarms_of(name, scenario, repeats):
    """For each data set, the names of the statistics that raise an alarm in `check()`."""
    for repeat in range(repeats):
        rng = np.random.default_rng([zlib.crc32(name.encode()), repeat])
        result = scenario(rng)
        symptoms = result.model.symptoms(result.named_draws, rng)
        yield {symptom.name for symptom in alarms(symptoms)}


if __name__ == "__main__":
    print(f"{REPEATS} data sets for each scenario.\n\n| Well-fitting data | Any alarm |\n|---|---|")
    for name, scenario in WELL_FITTING.items():
        print(f"| {name} | {np.mean([bool(a) for a in alarms_of(name, scenario, REPEATS)]):.1%} |")
    print("\n| Fault | Statistic | Caught by it |\n|---|---|---|")
    for name, (scenario, statistic) in FAULTY.items():
        caught = np.mean([statistic in found for found in alarms_of(name, scenario, REPEATS)])
        print(f"| {name} | {statistic} | {caught:.1%} |")
