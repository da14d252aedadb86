"""`model`, beside Bambi on nutpie with both cores."""

import numpy as np

from benchmarks.job import (
    PUBLIC_DATA,
    Job,
    Peer,
    effective_draws,
    faster,
    frame,
    labels,
    linear,
    memory,
    more_draws,
    package,
    sizes,
)
from benchmarks.jobs.models import sampled

STUDY = "y ~ x + (1 | seed) + (1 | fold)"


def study(rng, rows):
    """Six seeds, crossed with a fold for each 12 rows."""
    seed, fold, x = np.arange(rows) % 6, np.arange(rows) // 12, rng.standard_normal(rows)
    effects = rng.normal(0, 0.5, 6)[seed] + rng.normal(0, 1, rows // 12 + 1)[fold]
    names = {"seed": labels("seed", seed), "fold": labels("fold", fold)}
    return names | {"x": x, "y": rng.normal(0.3 * x + effects)}


def answers(rng, models, items):
    model, item = np.divmod(np.arange(models * items), items)
    log_odds = rng.normal(0.5, 1, models)[model] - rng.normal(0, 1.5, items)[item]
    return {"model": labels("model", model), "item": item, "y": rng.logistic(log_odds) > 0}


def by_howsure(formula, term, family="normal", **options):
    def fit(data):
        result = package().model(formula, data, family, **options)
        repr(result)
        found = result.credible(label=term)
        ends = [found.estimate, found.lower, found.upper]
        return {"credible": ends, "ess": result.diagnostics.ess}

    return fit


def by_bambi(formula, term, family="gaussian"):
    def fit(data):
        import bambi

        model = bambi.Model(formula, data, family=family)
        settings = {"chains": 4, "cores": 2, "random_seed": 0, "progressbar": False}
        idata = model.fit(inference_method="nutpie", **settings)
        posterior = idata["posterior"]
        names = [name for name in posterior if "__obs__" not in posterior[name].dims]
        return sampled(idata, posterior[term], names)

    # The priors differ, and with a few levels they matter.
    return Peer("Bambi", "bambi", fit, tolerance=0.3, once=True)


def public(relative, prepare=lambda table: table):
    def make(_, rows):
        import pandas as pd

        table = prepare(pd.read_csv(PUBLIC_DATA / relative))
        return {name: column.to_numpy()[:rows] for name, column in table.items()}

    return make


def as_text(*names):
    return lambda table: table.astype(dict.fromkeys(names, str))


def on_public(case, rows, make, times, ours, theirs):
    targets = more_draws("Bambi", times), effective_draws(1000)
    changes = {"make": make, "ours": ours, "peers": [theirs], "once": True, "public": True}
    return MODEL.target(case, (rows,), *targets, **changes)


def both(formula, term, family="normal"):
    theirs = {"normal": "gaussian"}.get(family, family)
    ours = by_howsure(formula, {"Intercept": "intercept"}.get(term, term), family)
    return ours, by_bambi(formula, term, theirs)


def tenths(table):
    """The sentences in order, so that the first rows hold a tenth of them from every run."""
    return table.sort_values("sentence_id", kind="stable").drop(columns="system")


GRID = ["learning_rate", "encoder_dropout", "decoder_dropout", "decoder_dropout_hidden"]
CONFIG = ":".join([*GRID, "delta_scheme"])
SENTENCES = f"ter ~ C(learning_rate) + (1 | sentence_id) + (1 | {CONFIG}:seed) + (1 | seed)"
MODEL = Job(
    "model",
    "rows",
    sizes(60, 1200, 12_000),
    study,
    by_howsure(STUDY, "x"),
    [by_bambi(STUDY, "x")],
    frame,
    ("coefficient", "x"),
    limit="Beyond normal noise, each draw takes several passes over the rows.",
)
COMMAND = MODEL.command(f"model '{STUDY}' data.csv", sizes=sizes(60, 1200))

JOBS = [
    MODEL,
    COMMAND,
    COMMAND.target("a small model", (120,), faster("Bambi", 3, "first")),
    on_public(
        "sleepstudy",
        180,
        public("mixed_models/sleepstudy.csv", as_text("Subject")),
        50,
        *both("Reaction ~ Days + (Days | Subject)", "Days"),
    ),
    on_public(
        "Imagenette",
        360,
        public("imagenette/imagenette2_last_metrics.csv", as_text("seed", "fold")),
        50,
        *both("val_accuracy ~ arch + (1 | seed) + (1 | fold) + (1 | arch:fold)", "Intercept"),
    ),
    on_public(
        "cbpp",
        56,
        public("mixed_models/cbpp.csv", as_text("herd")),
        20,
        by_howsure("incidence ~ C(period) + (1 | herd)", "intercept", "binomial", trials="size"),
        by_bambi("p(incidence, size) ~ C(period) + (1 | herd)", "Intercept", "binomial"),
    ),
    on_public(
        "VerbAgg",
        7584,
        public(
            "mixed_models/VerbAgg.csv",
            lambda table: table.assign(r2=1 * (table["r2"] == "Y"), id=table["id"].astype(str)),
        ),
        20,
        *both("r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)", "Anger", "bernoulli"),
    ),
    on_public(
        "Terminal-Bench",
        9968,
        public(
            "agents/terminalbench.csv",
            lambda table: table.melt("agent", var_name="task", value_name="solved"),
        ),
        20,
        *both("solved ~ 1 + (1 | agent) + (1 | task)", "Intercept", "bernoulli"),
    ),
    on_public(
        "InstEval",
        73_421,
        public("mixed_models/InstEval.csv.gz", as_text("s", "d", "dept")),
        10,
        *both("y ~ service + (1 | s) + (1 | d) + (1 | dept)", "service"),
    ),
    MODEL.target(
        "337,284 scored sentences",
        (),
        memory(2000),
        linear(10),
        sizes=sizes(33_728, 337_284),
        make=public("mt_runs/mt_grid_per_sentence.csv.gz", tenths),
        ours=by_howsure(SENTENCES, "intercept"),
        peers=[],
        once=True,
        public=True,
    ),
    MODEL.target(
        "a million answers of 200 models",
        (),
        memory(2000),
        linear(10),
        sizes=[(200, 500), (200, 5000)],
        make=answers,
        ours=by_howsure("y ~ model + (1 | item)", "intercept", "bernoulli"),
        peers=[],
        once=True,
    ),
]
