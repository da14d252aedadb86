"""Learning curves, searches and scaling laws."""

from dataclasses import replace

import numpy as np

from benchmarks.job import (
    POSTERIOR,
    PUBLIC_DATA,
    Job,
    Peer,
    call,
    faster,
    frame,
    labels,
    memory,
    more_draws,
    package,
    sizes,
)
from benchmarks.jobs.models import sampled, with_draws

SETTINGS = ["rate", "decay", "dropout", "width"]
EXPONENT = ("exponent", "N")


def histories(rng, configs, seeds, steps):
    """Made a column at a time, which keeps the peak low."""
    step = np.tile(np.arange(steps), configs * seeds)
    score = rng.normal(0, 0.02, len(step))
    score -= np.expm1(step * (-5 / steps))
    return {
        "config": labels("config", np.arange(configs)).repeat(seeds * steps),
        "seed": np.tile(np.arange(seeds).repeat(steps), configs),
        "step": step,
        "score": score,
    }


def curve_by_scipy(data):
    from scipy import stats

    found = data.groupby(["config", "step"])["score"].agg(["mean", "sem", "size"])
    lower, upper = stats.t.interval(0.95, found["size"] - 1, found["mean"], found["sem"])
    return {"confidence": [found["mean"].iloc[0], lower[0], upper[0]]}


def atari(*_):
    """Each run at 20 steps, as (seed, game, step), since rliable needs steps that all share."""
    import gzip
    import json

    steps, scores = np.linspace(40_000, 390_000, 20), {}
    for path in sorted((PUBLIC_DATA / "atari100k").glob("*.json.gz")):
        runs = sorted(json.loads(gzip.decompress(path.read_bytes())), key=lambda run: run["task"])
        curves = np.array([np.interp(steps, run["xs"], run["ys"]) for run in runs])
        scores[runs[0]["method"]] = curves.reshape(26, 5, -1).transpose(1, 0, 2)
    return scores


def atari_by_howsure(scores):
    values = np.array(list(scores.values()))
    config, seed, task, step = np.indices(values.shape).reshape(4, -1)
    rows = {"config": np.array(list(scores))[config], "seed": seed, "task": task, "step": step}
    return package().curve(rows | {"score": values.ravel()}, shared_runs=False)


def atari_by_rliable(scores):
    """With the 2,000 resamples of its own notebook, where its default is 50,000."""
    from rliable import library, metrics

    def by_step(runs):
        return np.array([metrics.aggregate_iqm(runs[..., step]) for step in range(runs.shape[-1])])

    points, intervals = library.get_interval_estimates(scores, by_step, reps=2000)
    return {"confidence": [points["dreamerv3"][19], *intervals["dreamerv3"][:, 19]]}


def trials(rng, count):
    data = dict(zip(SETTINGS, rng.random((4, count)), strict=True))
    misses = (data["rate"] - 0.5) ** 2 + data["decay"] / 10 + rng.normal(0, 0.02, count)
    return data | {"score": 0.85 - misses}


def sweep_by_optuna(data):
    from studies.search_peers import fanova

    fanova({name: data[name].tolist() for name in data})
    return {}


def sweep_by_opda(data):
    from studies.search_peers import opda_band

    opda_band(data["score"], [1, 2, 4, 8, 16])
    return {}


def losses(rng, count):
    n, d = 10 ** rng.uniform(7, 9, count), 10 ** rng.uniform(9, 11, count)
    return {
        "N": n,
        "D": d,
        "loss": (1.7 + 400 * n**-0.34 + 410 * d**-0.28) * rng.lognormal(0, 0.01, count),
    }


def law_by_pymc(data):
    """The plain model, with independent log-normal noise."""
    import nutpie
    import pymc as pm

    with pm.Model() as model:
        logs, exponents = pm.Normal("logs", 5, 5, shape=2), pm.HalfNormal("exponents", 1, shape=2)
        terms = pm.math.exp(logs - exponents * np.log(data[["N", "D"]].to_numpy())).sum(axis=1)
        law = pm.math.log(pm.HalfNormal("floor", 3) + terms)
        pm.LogNormal("loss", law, pm.HalfNormal("sd", 0.1), observed=data["loss"].to_numpy())
    idata = nutpie.sample(nutpie.compile_pymc_model(model), chains=4, seed=0, progress_bar=False)
    return sampled(idata, idata["posterior"]["exponents"][..., 0], ["exponents", "floor"])


CURVE = Job(
    "curve",
    "configs × seeds × steps",
    [(2, 3, 20), (4, 5, 500), (4, 5, 5000)],
    histories,
    call("curve"),
    [Peer("SciPy", "scipy", curve_by_scipy, lacks=f"{POSTERIOR} and the band")],
    frame,
    ("mean", ("config 0", 0)),
)
SWEEP = Job(
    "sweep",
    "trials",
    sizes(48, 100, 1000),
    trials,
    call("sweep", score="score", settings=SETTINGS),
    [
        Peer("Optuna", "optuna", sweep_by_optuna, lacks="intervals", once=True),
        Peer("opda", "optuna", sweep_by_opda, lacks="the settings", once=True),
    ],
    frame,
    ("importance", "rate"),
)
FIT = call("scaling_law", y="loss", x=["N", "D"])
# The plain model has no misfit, so its intervals are narrower.
PYMC = Peer("PyMC", "bambi", law_by_pymc, tolerance=0.5, once=True)
LAW = Job("scaling_law", "rows", sizes(15, 60, 600), losses, FIT, [PYMC], frame, EXPONENT)

JOBS = [
    CURVE,
    CURVE.command("curve data.csv", peers=[], sizes=CURVE.sizes[1:2]),
    Job(
        "curve: Atari",
        "agents × games × seeds × steps",
        [(2, 26, 5, 20)],
        atari,
        atari_by_howsure,
        [Peer("rliable", "rliable", atari_by_rliable, tolerance=0.3, once=True)],
        pick=("mean", ("dreamerv3", 19)),
        targets=[faster("rliable", 20)],
        public=True,
    ),
    CURVE.target("20 million rows", (20, 10, 100_000), memory(2000), peers=[], once=True),
    SWEEP,
    SWEEP.command(
        f"sweep data.csv --score score --settings {' '.join(SETTINGS)}", sizes=sizes(100)
    ),
    SWEEP.target("100 trials", (100,), faster("Optuna", 2), faster("opda", 2)),
    LAW,
    LAW.command("scaling-law data.csv --y loss --x N D", sizes=sizes(60)),
    replace(LAW, ours=with_draws(FIT, EXPONENT), once=True).target(
        "30 runs", (30,), more_draws("PyMC", 10)
    ),
]
