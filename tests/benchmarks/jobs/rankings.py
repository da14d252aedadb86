"""Leaderboards, task suites and arenas."""

import contextlib
import io
import json

import numpy as np

from benchmarks.job import (
    POSTERIOR,
    PUBLIC_DATA,
    START_UP,
    Job,
    Peer,
    as_csv,
    call,
    faster,
    frame,
    labels,
    less_memory,
    memory,
    package,
    released,
)


def answers(rng, models, items):
    skill = rng.normal(0.4, 0.5, (models, 1)) + rng.normal(0, 1.2, items)
    model, item = np.divmod(np.arange(models * items), items)
    right = skill + rng.logistic(size=skill.shape) > 0
    return {"model": labels("model", model), "item": item, "score": right.ravel() * 1.0}


def answers_in_tasks(rng, models, items, tasks):
    table = answers(rng, models, items)
    return table | {"task": table["item"] % tasks}


def leaderboard_by_evalstats(data):
    import evalstats

    with contextlib.redirect_stdout(io.StringIO()):
        found = evalstats.compare(
            evalstats.load_from(data), factors="model", show_rank_probabilities=True
        )
        found.summary()
    return lambda: score_of(found.to_dict()["entities"]["model 0"])


def first_entry(text):
    found = json.loads(text)
    return score_of(next(entry for entry in found["entries"] if entry["model"] == "model 0"))


def score_of(entry):
    return {"confidence": [entry["mean"], entry["ci_low"], entry["ci_high"]]}


def timm(_):
    path = PUBLIC_DATA / "timm" / "results-imagenet.csv"
    return package().leaderboard(path, score="top1", model=["model", "img_size"], n=50_000)


def returns(rng, models, tasks, seeds):
    typical = rng.gamma(2, 0.4, tasks)
    return {
        f"model {i}": typical * (1 + 0.05 * i) * rng.lognormal(0, 0.3, (seeds, tasks))
        for i in range(models)
    }


def long_returns(rng, *size):
    scores = np.array(list(returns(rng, *size).values()))
    model, seed, task = np.indices(scores.shape).reshape(3, -1)
    names = {"model": labels("model", model), "task": labels("task", task)}
    return names | {"seed": seed, "score": scores.ravel()}


def matrices(_):
    import pandas as pd

    runs = pd.read_csv("data.csv").groupby("model")
    return {
        name: own.pivot(index="seed", columns="task", values="score").values for name, own in runs
    }


def suite_by_rliable(scores):
    from rliable import library, metrics

    points, intervals = library.get_interval_estimates(
        scores, lambda runs: np.array([metrics.aggregate_iqm(runs)]), reps=10_000
    )
    return {"confidence": [points["model 0"][0], *intervals["model 0"][:, 0]]}


def new_task(scores):
    return package().suite(scores).compare("model 0", "model 1", over="new_task")


def votes(rng, models, count):
    strength, first = rng.normal(0, 0.5, models), rng.integers(models, size=count)
    second = (first + rng.integers(1, models, count)) % models
    score, draw = 1 / (1 + np.exp(strength[second] - strength[first])), rng.random(count)
    half = 0.45 * score * (1 - score)
    outcome = (draw > score - half).astype(int) + (draw > score + half)
    winners = np.array(["model_a", "tie", "model_b"], dtype=object)
    sides = {"model_a": labels("model", first), "model_b": labels("model", second)}
    return sides | {"winner": winners[outcome]}


def arena_by_arena_rank(data):
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.utils.data_utils import PairDataset

    dataset = PairDataset.from_pandas(data)
    found = BradleyTerry(n_competitors=len(dataset.competitors)).compute_ratings_and_cis(dataset)
    place = found["competitors"].index("model 0")
    return {"confidence": [found[n][place] for n in ("ratings", "rating_lower", "rating_upper")]}


def arena_by_evalica(data):
    import evalica

    kinds = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    winners = [kinds[winner] for winner in data["winner"].tolist()]
    sides = data["model_a"].tolist(), data["model_b"].tolist()
    ratings = 400 * np.log10(evalica.bradley_terry(*sides, winners).scores)
    return {"confidence": [1000 + ratings["model 0"] - ratings.mean(), None, None]}


EVALSTATS = Peer("evalstats", "evalstats", leaderboard_by_evalstats, tolerance=0.15, once=True)
ERRORBARS = Peer(
    "errorbars",
    "errorbars",
    "errorbars leaderboard data.csv --question-col item --json",
    first_entry,
    "the posterior and ranks",
    0.15,
)
LEADERBOARD = Job(
    "leaderboard",
    "models × items",
    [(4, 80), (14, 900), (14, 9000)],
    answers,
    call("leaderboard"),
    [EVALSTATS],
    frame,
    ("score", "model 0"),
)
SUITE = Job(
    "suite",
    "models × tasks × seeds",
    [(2, 6, 4), (4, 20, 6), (4, 60, 20)],
    returns,
    # As for rliable, each task has runs of its own.
    call("suite", shared_runs=False),
    # Its percentile interval is narrower than the default, which corrects for few seeds.
    [Peer("rliable", "rliable", suite_by_rliable, None, POSTERIOR, 0.3, once=True)],
    pick=("iqm", "model 0"),
)
ARENA_RANK = Peer("arena-rank", "arena-rank", arena_by_arena_rank, None, POSTERIOR, 0.05)
ARENA = Job(
    "arena",
    "models × votes",
    [(6, 500), (45, 60_000), (45, 600_000)],
    votes,
    call("arena"),
    [ARENA_RANK, Peer("evalica", "evalica", arena_by_evalica, None, "intervals", 0.05)],
    frame,
    ("rating", "model 0"),
)

JOBS = [
    LEADERBOARD,
    LEADERBOARD.command("leaderboard data.csv", peers=[EVALSTATS, ERRORBARS]),
    LEADERBOARD.target(
        "50 models × 160 items", (50, 160), faster("evalstats", 10, "first"), limit=START_UP
    ),
    LEADERBOARD.target(
        "500 models × 20,000 items", (500, 20_000), memory(2000), peers=[], once=True
    ),
    Job(
        "leaderboard: 200 models × 10,000 items × 200 tasks",
        "models × items × tasks",
        [(200, 10_000, 200)],
        answers_in_tasks,
        BY_TASK := call("leaderboard", task="task"),
        [released(BY_TASK)],
        pick=("score", "model 0"),
        targets=[less_memory(0.5)],
        once=True,
    ),
    Job(
        "leaderboard: 1,556 scores of timm",
        "models",
        [(1556,)],
        lambda *_: None,
        timm,
        pick=("score", None),
        targets=[memory(2000)],
        once=True,
        public=True,
    ),
    SUITE,
    SUITE.command("suite data.csv --no-shared-runs", make=as_csv(long_returns), prepare=matrices),
    SUITE.target("5 models × 26 tasks × 10 seeds", (5, 26, 10), faster("rliable", 20)),
    SUITE.target(
        "a new task among 500",
        (2, 500, 5),
        less_memory(0.5),
        ours=new_task,
        peers=[released(new_task)],
        pick=("difference", None),
        once=True,
    ),
    ARENA,
    ARENA.command("arena data.csv"),
    ARENA.target(
        "a million votes on 100 models",
        (100, 1_000_000),
        faster("arena-rank", 2),
        peers=[ARENA_RANK],
    ),
]
