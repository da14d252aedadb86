"""Seed studies, variance components, regression and `summarize`."""

from dataclasses import replace

import numpy as np

from benchmarks.job import (
    POSTERIOR,
    PUBLIC_DATA,
    START_UP,
    Job,
    Peer,
    Target,
    as_csv,
    call,
    effective_draws,
    faster,
    faster_than_released,
    frame,
    labels,
    memory,
    more_draws,
    package,
    released,
    sizes,
)
from benchmarks.worker import answer_of

FIRST_CONFIG = ("mean", "config 0")
SLOPE = ("coefficient", "x1")


def runs(rng, configs, seeds):
    config, seed = np.divmod(np.arange(configs * seeds), seeds)
    noise = rng.normal(0, 0.003, seeds)[seed] + rng.normal(0, 0.007, len(seed))
    score = rng.uniform(0.7, 0.76, configs)[config] + noise
    return {"config": labels("config", config), "seed": seed, "score": score}


def uneven_runs(rng, configs, seeds, folds=1):
    """Each config has from two seeds up to so many."""
    config, seed, fold = np.indices((configs, seeds, folds)).reshape(3, -1)
    score = rng.uniform(0.7, 0.76, configs)[config] + rng.normal(0, 0.007, len(seed))
    score += rng.normal(0, 0.003, seeds)[seed] + rng.normal(0, 0.012, folds)[fold]
    ran = seed < rng.integers(2, seeds + 1, configs)[config]
    table = {"config": labels("config", config[ran]), "seed": seed[ran], "score": score[ran]}
    return table | ({"fold": fold[ran]} if folds > 1 else {})


def folded_runs(path, **columns):
    """A real study, with the names that the simulated ones have."""

    def make(*_):
        import pandas as pd

        table = pd.read_csv(path())
        found = {name: table[column].to_numpy() for name, column in columns.items()}
        return found | {"config": labels("config", pd.factorize(found["config"])[0])}

    return make


def digits_path():
    from importlib.resources import files

    return files("howsure") / "examples" / "digits.csv"


def seeds_by_howsure(data):
    return package().seeds(data, **{column: column for column in data})


def sentence_effects(_):
    path = PUBLIC_DATA / "mt_runs" / "mt_grid_per_sentence.csv.gz"
    dropouts = ["decoder_dropout", "decoder_dropout_hidden", "encoder_dropout"]
    config = [*dropouts, "learning_rate", "delta_scheme"]
    return (
        package()
        .seeds(path, score="ter", config=config, item="sentence_id", better="lower")
        .effects()
    )


def with_draws(fit, pick):
    """Adds the least effective draws of anything that the Result reports."""

    def run(data):
        repr(result := fit(data))

        def answer():
            posterior = result.idata["posterior"]
            ess = least_effective(posterior, set(posterior) - {"rank"})
            # ArviZ cannot see that resampled draws repeat, so the engine's own figure counts too.
            checks = {"ess": min(ess, result.diagnostics.ess or ess)}
            checks["divergences"] = result.diagnostics.divergences or 0
            return answer_of(result.rows(), pick) | checks

        return answer

    return run


def least_effective(posterior, names):
    import arviz as az

    return min(float(az.ess(posterior[name]).min()) for name in names)


def sampled(idata, draws, names):
    """The median and HPD interval of some draws, and later the sampler's figures."""
    import arviz as az

    draws = np.ravel(draws)
    credible = [np.median(draws), *az.hdi(draws, prob=0.95)]
    return lambda: {
        "credible": credible,
        "ess": least_effective(idata["posterior"], names),
        "divergences": int(idata["sample_stats"]["diverging"].sum()),
    }


def effects(data):
    crossed = [["fold"], ["config", "seed"], ["config", "fold"], ["seed", "fold"]]
    return [["seed"], *(crossed if "fold" in data else [])]


def bambi_fit(formula, data, **options):
    import bambi

    model = bambi.Model(formula, data)
    return model.fit(chains=4, cores=2, random_seed=0, progressbar=False, **options)


def seeds_by_bambi(data):
    terms = " + ".join(f"(1|{':'.join(term)})" for term in effects(data))
    data = data.astype({name: str for name in data if name != "score"})
    posterior = (idata := bambi_fit(f"score ~ config + {terms}", data))["posterior"]
    names = [name for name in posterior if name.endswith(("Intercept", "config", "sigma"))]
    return sampled(idata, posterior["Intercept"], names)


def seeds_by_pymc(data):
    """The usual hand-written, non-centred model, with a partly pooled noise sd for each config."""
    import nutpie
    import pymc as pm

    config, score = data["config"].factorize()[0], data["score"].to_numpy()
    count, within = int(config.max()) + 1, data.groupby("config")["score"].std().mean()
    with pm.Model() as model:
        location = pm.Normal("mean", score.mean(), 10 * score.std(), shape=count)[config]
        for term in effects(data):
            codes, name = data.groupby(term).ngroup().to_numpy(), "_".join(term)
            offsets = pm.Normal(name, shape=int(codes.max()) + 1)[codes]
            location = location + pm.HalfNormal(f"{name}_sd", within) * offsets
        spread = pm.HalfNormal("spread", 0.5) * pm.Normal("z", shape=count)
        noise = pm.math.exp(pm.Normal("typical", np.log(within), 1) + spread)
        pm.Normal("score", location, pm.Deterministic("noise_sd", noise)[config], observed=score)
    idata = nutpie.sample(nutpie.compile_pymc_model(model), chains=4, seed=0, progress_bar=False)
    names = [name for name in idata["posterior"] if name == "mean" or name.endswith("_sd")]
    return sampled(idata, idata["posterior"]["mean"][..., 0], names)


def seeds_by_scipy(data):
    from scipy import stats

    found = data.groupby("config", sort=False)["score"].agg(["mean", "sem", "size"])
    lower, upper = stats.t.interval(0.95, found["size"] - 1, found["mean"], found["sem"])
    return {"confidence": [found["mean"].iloc[0], lower[0], upper[0]]}


def crossed_runs(rng, splits, inits):
    split, init = np.divmod(np.arange(splits * inits), inits)
    shared = rng.normal(0, 1.2, splits)[split] + rng.normal(0, 0.5, inits)[init]
    return {"split": split, "init": init, "score": rng.normal(80 + shared, 0.6)}


def scattered_runs(rng, splits, inits):
    """Five runs for each level, each of a split and an init drawn at random."""
    split, init = (rng.integers(count, size=5 * (splits + inits)) for count in (splits, inits))
    shared = rng.normal(0, 1.2, splits)[split] + rng.normal(0, 0.5, inits)[init]
    return {"split": split, "init": init, "score": rng.normal(80 + shared, 0.6)}


def variance_by_bambi(data):
    data = data.astype({"split": str, "init": str})
    idata = bambi_fit("score ~ (1|split) + (1|init)", data)
    return sampled(idata, idata["posterior"]["sigma"], ["sigma"])


def table(rng, rows, columns):
    """Made a column at a time, which keeps the peak low."""
    data = {"y": rng.standard_normal(rows)}
    for j in range(columns):
        data[f"x{j}"] = rng.standard_normal(rows)
        data["y"] += j / columns * data[f"x{j}"]
    return data


def regression_by_howsure(data):
    return package().regression(data, y="y", x=list(data)[1:])


def regression_by_bambi(data):
    import bambi

    # For this model, PyMC's own sampler is done sooner than nutpie.
    model = bambi.Model(f"y ~ {' + '.join(list(data)[1:])}", data)
    idata = model.fit(inference_method="pymc", random_seed=0, progressbar=False)
    return sampled(idata, idata["posterior"]["x1"], list(data)[1:])


def regression_by_statsmodels(data):
    from statsmodels.regression.linear_model import OLS

    fit = OLS(data["y"], data.drop(columns="y").assign(intercept=1.0)).fit(cov_type="HC3")
    str(fit.summary())
    return {"confidence": [fit.params["x1"], *fit.conf_int().loc["x1"]]}


def chains(rng, variables, draws):
    return {f"v{i}": rng.gamma(6, size=(4, draws)) for i in range(variables)}


def summarize_by_arviz(draws):
    from arviz_base import from_dict
    from arviz_stats import summary

    found = summary(from_dict({"posterior": draws}), ci_prob=0.95, ci_kind="hdi", round_to="none")
    return {"credible": [None, *found.loc["v0"].iloc[2:4]]}


def times_input(cases):
    return cases[0]["howsure"].memory / cases[0]["howsure"].input


# The priors differ, and with a few runs they matter.
BAMBI = Peer("Bambi", "bambi", seeds_by_bambi, tolerance=0.5)
PYMC = Peer("PyMC", "bambi", seeds_by_pymc, tolerance=0.5)
SEEDS = Job(
    "seeds",
    "configs × seeds",
    [(3, 4), (8, 6), (80, 6)],
    runs,
    seeds_by_howsure,
    [PYMC, Peer("SciPy", "scipy", seeds_by_scipy, lacks="the posterior and the comparisons")],
    frame,
    FIRST_CONFIG,
)
SEEDS_COMMAND = SEEDS.command(
    "seeds data.csv --score score --config config --seed seed", peers=[PYMC]
)
IMAGENETTE = folded_runs(
    lambda: PUBLIC_DATA / "imagenette" / "imagenette2_last_metrics.csv",
    config="arch",
    seed="seed",
    fold="fold",
    score="val_accuracy",
)
DIGITS = folded_runs(digits_path, config="config", seed="seed", fold="fold", score="accuracy")
SAMPLING = [
    more_draws("Bambi", 50),
    more_draws("PyMC", 10),
    effective_draws(1000),
    Target("divergences", lambda cases: cases[0]["howsure"].divergences, 0, True, ""),
]


def beside_release(job, case, size, **changes):
    changes |= {"peers": [released(job.ours)], "once": True}
    return job.target(case, size, *faster_than_released(5), **changes)


STUDENT = call("seeds", score="score", config="config", seed="seed", noise="student")
DRAWN = replace(
    SEEDS, ours=with_draws(seeds_by_howsure, FIRST_CONFIG), peers=[BAMBI, PYMC], once=True
)
VARIANCE = Job(
    "variance",
    "splits × inits",
    [(4, 4), (12, 8), (120, 8)],
    crossed_runs,
    call("variance", score="score", sources=["split", "init"]),
    [replace(BAMBI, run=variance_by_bambi, tolerance=0.3)],
    frame,
    ("sd", "residual"),
)
REGRESSION = Job(
    "regression",
    "rows × columns",
    [(60, 3), (20_000, 6), (200_000, 6)],
    table,
    regression_by_howsure,
    [
        # Bambi does not allow for uneven noise, which widens the intervals of 60 rows.
        replace(BAMBI, run=regression_by_bambi, tolerance=0.15),
        Peer("statsmodels", "scipy", regression_by_statsmodels, lacks=POSTERIOR, tolerance=0.15),
    ],
    frame,
    SLOPE,
    limit="The time includes least squares, and checks of the residuals.",
)


def ten_columns(rows, times):
    def run(data):
        repr(result := regression_by_howsure(data))
        # Exact draws are independent.
        ess = result.diagnostics.ess
        return lambda: answer_of(result.rows(), SLOPE) | {"ess": ess or len(result.draws(*SLOPE))}

    targets = faster("Bambi", times, "call"), effective_draws(2000)
    changes = {"ours": run, "peers": REGRESSION.peers[:1], "once": True}
    return REGRESSION.target(f"{rows:,} rows × 10", (rows, 10), *targets, **changes)


JOBS = [
    SEEDS,
    SEEDS_COMMAND,
    DRAWN.target("5 configs × 5 seeds", (5, 5), more_draws("Bambi", 100), *SAMPLING[1:]),
    Job(
        "seeds: 337,284 scored sentences",
        "configs × seeds × items",
        [(108, 3, 1041)],
        lambda *_: None,
        sentence_effects,
        pick=("share", "learning_rate"),
        targets=[memory(2000)],
        once=True,
        public=True,
    ),
    DRAWN.target("Imagenette", (3, 6, 20), *SAMPLING, make=IMAGENETTE, public=True),
    DRAWN.target(
        "1,000 configs × 10 seeds", (1000, 10), more_draws("PyMC", 2), memory(2000), peers=[PYMC]
    ),
    beside_release(SEEDS, "100 configs, 2 to 8 seeds", (100, 8), make=uneven_runs),
    beside_release(
        SEEDS,
        "30 uneven configs, 5 folds",
        (30, 4, 5),
        make=uneven_runs,
        limit="Start-up, and a second or more of Gibbs sweeps, in which no one step dominates.",
    ),
    beside_release(replace(SEEDS, ours=STUDENT), "Student noise", (5, 5), limit=START_UP),
    SEEDS.target(
        "80 configs × 6 seeds",
        (80, 6),
        faster("PyMC", 5, "first"),
        faster("PyMC", 5),
        peers=[PYMC],
        limit=START_UP,
    ),
    SEEDS_COMMAND.target("5 configs × 5 seeds", (5, 5), faster("Bambi", 3, "first"), peers=[BAMBI]),
    SEEDS_COMMAND.target(
        "Imagenette",
        (3, 6, 20),
        faster("Bambi", 3, "first"),
        ours=f"{SEEDS_COMMAND.ours} --fold fold",
        make=as_csv(IMAGENETTE),
        peers=[BAMBI],
        public=True,
    ),
    SEEDS.command(
        "demo",
        unit="runs",
        sizes=sizes(200),
        make=as_csv(DIGITS),
        peers=[PYMC],
        pick=("mean", "mlp-64"),
    ),
    VARIANCE,
    beside_release(VARIANCE, "3,900 unbalanced levels", (1950, 1950), make=scattered_runs),
    VARIANCE.command("variance data.csv --score score --sources split init"),
    REGRESSION,
    REGRESSION.command(
        "regression data.csv --y y --x x0 x1 x2 x3 x4 x5",
        sizes=[(60, 6), *REGRESSION.sizes[1:]],
    ),
    ten_columns(1000, 20),
    ten_columns(100_000, 500),
    REGRESSION.target(
        "ten million rows × 10",
        (10_000_000, 10),
        Target("peak memory over the input's size", times_input, 3, at_most=True),
        peers=[],
        once=True,
    ),
    Job(
        "summarize",
        "variables × draws a chain",
        [(2, 500), (15, 1500), (150, 1500)],
        chains,
        call("summarize"),
        [Peer("ArviZ", "bambi", summarize_by_arviz, tolerance=0.05)],
        pick=("v0", None),
        limit="ArviZ computes the diagnostics on both sides.",
    ),
]
