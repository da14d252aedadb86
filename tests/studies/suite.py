"""Coverage of `suite`'s aggregates, profiles, ranks and differences, also on a new task.

rliable is slow, so it sees only the first data sets. Its method, the percentile bootstrap, is also
measured on all of them through `suite`, which its tests hold to rliable's intervals.

The default takes seeds with one label as shared. In most scenarios they are in truth independent.
"""

import gzip
import json
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import peers
from scipy import stats

import howsure as hs
from studies import public
from studies.harness import merged, ours
from studies.ranks import all_ranks

REPEATS, SLICE = 200, 3
# The truth is the figure from this many runs on each task.
MANY = 4000
THRESHOLD = 0.75
AGGREGATES = ("iqm", "median", "mean", "optimality_gap")
PEER = "percentile bootstrap"


class Case(NamedTuple):
    """`judge` takes the Result and `truth`, and returns the intervals to judge."""

    data: Any
    judge: Any
    truth: Any
    shared_runs: bool | None = None


def analyse(case, rng):
    thresholds = THRESHOLD if case.judge is against_population else None
    result = hs.suite(
        case.data, thresholds=thresholds, shared_runs=case.shared_runs, resamples=2000, rng=rng
    )
    return case.judge(result, case.truth)


def rliable(case):
    if case.judge is not against_population:
        return {}
    function = "studies.ranking_peers:rliable_intervals"
    ends = peers.ask("rliable", function, list(case.data.values()))
    truths = list(map(aggregates, case.truth.values()))
    return {
        name: [(model[i], truth[name]) for model, truth in zip(ends, truths, strict=True)]
        for i, name in enumerate(AGGREGATES)
    }


PEERS, PEER_REPEATS = {"rliable": rliable}, {"rliable": 20}


def against_population(result, many):
    """Everything about the models a and b, from many runs × tasks of each."""
    truths, gap = (
        {model: aggregates(runs) for model, runs in many.items()},
        result.compare("a", "b"),
    )
    a, b = many.values()
    # A small population is taken whole; a large one's runs meet one of the other's each.
    signs = np.sign(a[:, None] - b if len(a) < MANY else a - b)
    cases = [
        *((result, {m: truths[m][name] for m in many}, name) for name in AGGREGATES),
        (result, {(m, THRESHOLD): (many[m] > THRESHOLD).mean() for m in many}, "profile"),
        (gap, {None: truths["a"]["iqm"] - truths["b"]["iqm"]}, "difference"),
        (gap, {None: (1 + signs.mean()) / 2}, "probability_of_improvement"),
    ]
    return merged(ours(*case) for case in cases) | {
        (name, PEER): [(one.confidence(name, m, "percentile"), truth[m]) for m in truth]
        for one, truth, name in cases
    }


def on_new_tasks(result, differences):
    gap = result.compare("a", "b", over="new_task")
    return merged(ours(gap, truth, name="difference on a new task") for truth in differences)


def on_means(result, means):
    gap = result.compare("a", "b", quantity="mean")
    return ours(result, means, "mean") | ours(gap, means["a"] - means["b"])


def runner(kind, tasks, rng):
    """Draw a suite, and return a function that runs a model of some strength on it."""
    typical, noise = rng.lognormal(-0.5, 1, tasks), rng.random(tasks)

    def run(strength, seeds):
        z = rng.standard_normal((seeds, tasks))
        match kind:
            case "normal":
                return strength * typical * (1 + (0.1 + 0.3 * noise) * z)
            case "skewed":
                return strength * typical * np.exp((0.2 + 0.6 * noise) * z)
            case "failing":
                return strength * typical * (1 + 0.15 * z) * (rng.random(z.shape) > 0.4 * noise)
            case "outliers":
                return strength * typical * (1 + 0.15 * rng.standard_t(3, z.shape))
            case "collapsing":
                return strength * typical * (1 + 0.02 * z) * (rng.random(z.shape) > 0.1)
            case "alike":
                return 0.8 * strength + 0.2 * z
        return rng.binomial(20, noise ** (1 / strength), z.shape) / 20

    return run


def aggregates(runs):
    """The four figures of a matrix of runs × tasks, by their definitions."""
    values = [stats.trim_mean(runs, 0.25, axis=None), np.median(runs.mean(axis=0)), runs.mean()]
    return dict(zip(AGGREGATES, [*values, np.maximum(1 - runs, 0).mean()], strict=True))


def two_models(kind, tasks, seeds, rng, others=None):
    run = runner(kind, tasks, rng)
    scores = {"a": run(1.2, seeds), "b": run(1.0, others or seeds)}
    return Case(scores, against_population, {"a": run(1.2, MANY), "b": run(1.0, MANY)})


def new_task(tasks, seeds, spread, shape, rng):
    """Differences vary between tasks by `spread`, in units of one run's typical noise."""
    draws = {
        "normal": rng.standard_normal,
        "heavy": partial(rng.standard_t, 3),
        "skewed": partial(rng.lognormal, 0, 0.7),
        "split": lambda size: rng.normal(0, 0.05, size) - (rng.random(size) < 0.15),
    }
    differences, noise = 0.5 + spread * draws[shape](tasks + 100), rng.lognormal(0, 0.5, tasks)
    runs = noise * rng.standard_normal((2, seeds, tasks))
    return Case(
        {"a": runs[0] + differences[:tasks], "b": runs[1]}, on_new_tasks, differences[tasks:]
    )


def cross_validation(rng, tasks, folds, repeats, lead=0.0):
    """Two models' scores on shared splits, which are correlated by 1 / folds within a task."""
    shape = 3, tasks, repeats * folds
    noise = rng.standard_normal(shape) * (1 - 1 / folds) ** 0.5
    noise += rng.standard_normal((3, tasks, 1)) / folds**0.5
    typical, sd = rng.uniform(0.6, 0.85, (tasks, 1)), rng.lognormal(-4.5, 0.5, (tasks, 1))
    scores = typical + sd * (2 * noise[2] + noise[:2]) + np.array([lead, 0])[:, None, None]
    levels = [["a", "b"], range(tasks), range(repeats), range(folds)]
    index = pd.MultiIndex.from_product(levels, names=["model", "task", "seed", "fold"])
    return pd.DataFrame({"score": scores.ravel()}, index).reset_index(), typical.mean()


def with_folds(tasks, folds, repeats, rng):
    frame, mean = cross_validation(rng, tasks, folds, repeats, 0.01)
    return Case(frame, on_means, {"a": mean + 0.01, "b": mean})


def equal_models(kind, tasks, seeds, rng):
    run = runner(kind, tasks, rng)
    return Case({m: run(1, seeds) for m in range(20)}, all_ranks, dict.fromkeys(range(20), 0))


@cache
def atari():
    """The last scores of DreamerV3 and PPO as (seed, game), from a game's worst 0 to its best 1."""
    scores = []
    for agent in ("dreamerv3", "ppo_fixhp"):
        file = public.path(f"atari100k/atari100k-{agent}.json.gz")
        runs = pd.DataFrame(json.loads(gzip.decompress(file.read_bytes())))
        scores.append([ys.str[-1].to_numpy(float) for _, ys in runs.groupby("task")["ys"]])
    scores = np.transpose(scores, (0, 2, 1))
    return (scores - scores.min(axis=(0, 1))) / np.ptp(scores, axis=(0, 1))


def bert():
    """Half of the runs make each model. The evaluation sets are the tasks."""
    return public.bert_runs().to_numpy().reshape(2, 50, -1)


def seeds_drawn(population, seeds, rng):
    """Each task's runs are drawn apart from the other tasks', as they would be run."""
    many = dict(zip("ab", population(), strict=True))
    picks = rng.integers(len(many["a"]), size=(2, seeds, many["a"].shape[1]))
    scores = dict(zip("ab", np.take_along_axis(population(), picks, axis=1), strict=True))
    # Four copies make the quartiles fall between runs.
    return Case(scores, against_population, {m: np.tile(one, (4, 1)) for m, one in many.items()})


def shared_runs(seeds, rng, tasks=slice(None)):
    """Each run is scored on every task, so the tasks' errors are related."""
    many = dict(zip("ab", bert()[..., tasks], strict=True))
    return Case({m: rng.choice(runs, seeds) for m, runs in many.items()}, against_population, many)


def declared_apart(simulate, rng):
    return simulate(rng)._replace(shared_runs=False)


def games_drawn(tasks, rng):
    picked = rng.choice(atari(), tasks, axis=2)
    scores = np.take_along_axis(picked, rng.integers(5, size=picked.shape), axis=1)
    differences = np.subtract(*atari().mean(axis=1))
    return Case(dict(zip("ab", scores, strict=True)), on_new_tasks, differences)


NEW_TASKS = {
    "new task, 4 tasks": partial(new_task, 4, 5, 1, "normal"),
    "new task, 10 tasks, noise dominates": partial(new_task, 10, 3, 0.4, "normal"),
    "new task, 26 tasks, noise dominates": partial(new_task, 26, 3, 0.5, "normal"),
    "new task, 26 tasks": partial(new_task, 26, 5, 2, "normal"),
    "new task, 26 tasks, heavy tails": partial(new_task, 26, 5, 2, "heavy"),
    "new task, 26 tasks, skewed": partial(new_task, 26, 5, 2, "skewed"),
    "new task, 26 tasks, 15% go the other way": partial(new_task, 26, 5, 8, "split"),
    "real: new task, 10 Atari games": partial(games_drawn, 10),
}
EQUALS = {
    "20 equal models, normal, 5 tasks × 3 seeds": partial(equal_models, "normal", 5, 3),
    "20 equal models, skewed, 26 tasks × 3 seeds": partial(equal_models, "skewed", 26, 3),
}
APART = {
    f"{name}, shared_runs=False": partial(declared_apart, simulate)
    for name, simulate in {
        "normal, 5 tasks × 2 seeds": partial(two_models, "normal", 5, 2),
        "skewed, 26 tasks × 3 seeds": partial(two_models, "skewed", 26, 3),
        "failing, 5 tasks × 3 seeds": partial(two_models, "failing", 5, 3),
        "real: Atari, 3 seeds": partial(seeds_drawn, atari, 3),
    }.items()
}
SCENARIOS = {
    **{
        f"{kind}, {tasks} tasks × {seeds} seeds": partial(two_models, kind, tasks, seeds)
        for kind, designs in {
            "normal": [(5, 2), (5, 3), (26, 3), (57, 2), (5, 30)],
            "skewed": [(5, 3), (26, 2), (26, 3), (10, 10)],
            "outliers": [(10, 5)],
            "failing": [(5, 3), (26, 3), (26, 5)],
            "alike": [(26, 3)],
            "success rates": [(10, 3), (10, 10)],
        }.items()
        for tasks, seeds in designs
    },
    "normal, 10 tasks, 2 seeds against 10": partial(two_models, "normal", 10, 2, others=10),
    "10 tasks × 5 folds": partial(with_folds, 10, 5, 1),
    "4 tasks × 5 folds × 4 repeats": partial(with_folds, 4, 5, 4),
    "real: Atari, 3 seeds": partial(seeds_drawn, atari, 3),
    "real: BERT, 3 runs on each task": partial(seeds_drawn, bert, 3),
    "real: BERT, 5 runs on each task": partial(seeds_drawn, bert, 5),
    "real: BERT, 5 runs scored on all tasks": partial(shared_runs, 5),
    "real: BERT, 3 runs scored on 30 subcases": partial(shared_runs, 3, tasks=slice(-30, None)),
    **APART,
    **EQUALS,
    **NEW_TASKS,
}
LIMITS = {"one run in 10 collapses, 3 tasks × 3 seeds": partial(two_models, "collapsing", 3, 3)}
FEWER = dict.fromkeys(NEW_TASKS, 60) | dict.fromkeys([*EQUALS, *APART], 100)
