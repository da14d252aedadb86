"""Coverage of `leaderboard`'s scores, differences and ranks, and of its winner's shrunk score."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import peers
from scipy import special, stats

import howsure as hs
from studies import public
from studies.harness import merged, ours
from studies.ranks import all_ranks

REPEATS, SLICE = 300, 3
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(41)
WEIGHTS = WEIGHTS / WEIGHTS.sum()


class Case(NamedTuple):
    """`scores` has a row for each model; `labels` are the items' cluster or task.

    `focus` is "first" to judge only the first model, or "winner". `breakdown` has the truths of
    `task_score` or `pass_at_k`.
    """

    scores: np.ndarray
    truth: np.ndarray
    options: dict = {}  # noqa: RUF012
    labels: dict = {}  # noqa: RUF012
    focus: str = "all"
    breakdown: dict = {}  # noqa: RUF012

    @property
    def models(self):
        return [0] if self.focus == "first" else range(len(self.truth))

    @property
    def pairs(self):
        """Up to three pairs that share no model."""
        return [(a, len(self.truth) - 1 - a) for a in self.models[: min(len(self.truth) // 2, 3)]]


def analyse(case, rng):
    table = {"model": range(len(case.scores)), "score": case.scores}
    if "n" not in case.options and "se" not in case.options:
        table = long_table(case.scores, **case.labels)
    roles = {role: role for role in case.labels}
    result, truth = hs.leaderboard(table, **roles, **case.options, rng=rng), case.truth
    if case.focus == "winner":
        best = result.quantity().labels[0]
        return ours(result, {best: truth[best]}, "shrunk_score", name="winner's shrunk_score")
    scores = {model: truth[model] for model in case.models}
    return merged(
        [
            ours(result, scores),
            ours(result, scores, "shrunk_score"),
            *(ours(result.compare(a, b), truth[a] - truth[b]) for a, b in case.pairs),
            *(ours(result, truths, name) for name, truths in case.breakdown.items()),
        ]
    ) | all_ranks(result, dict(enumerate(truth)))


def evalstats(case):
    """It has no clusters, tasks, gaps or published scores, so it gets only plain tables."""
    if case.focus != "all" or case.labels or case.scores.ndim < 2 or np.isnan(case.scores).any():
        return {}
    function, truth = "studies.ranking_peers:evalstats_intervals", case.truth
    scores, gaps = peers.ask("evalstats", function, case.scores, case.pairs)
    return {
        "score": list(zip(map(tuple, scores), truth, strict=True)),
        "difference": [
            (tuple(gap), truth[a] - truth[b]) for gap, (a, b) in zip(gaps, case.pairs, strict=True)
        ],
    }


def scipy_winner(case):
    """Wilson's interval for the model that came first, with no allowance for that."""
    if case.focus != "winner":
        return {}
    shares = case.scores.reshape(len(case.truth), -1).mean(axis=1)
    n = case.options.get("n", case.scores.shape[-1])
    interval = stats.binomtest(round(shares.max() * n), n).proportion_ci(method="wilson")
    return {"winner's shrunk_score": (interval, case.truth[shares.argmax()])}


PEERS = {"evalstats": evalstats, "SciPy": scipy_winner}


def expected(ability, spread):
    """The mean of expit(ability + item) over items that are Normal(0, spread)."""
    return special.expit(np.add.outer(ability, spread * NODES)) @ WEIGHTS


def long_table(scores, **labels):
    """Scores shaped (model, item) or (model, item, attempt), less those that are NaN."""
    model, item = np.indices(scores.shape)[:2].reshape(2, -1)
    columns = {name: np.asarray(values)[item] for name, values in labels.items()}
    return pd.DataFrame({"model": model, "item": item, "score": scores.ravel(), **columns}).dropna()


def right_or_wrong(rng, models, items, attempts=1, centre=0.5, absent=0.0, k=None):
    ability, spread = rng.normal(centre, 0.7, models), np.hypot(1.5, 1)
    logits = ability[:, None] + rng.normal(0, 1.5, items) + rng.normal(0, 1, (models, items))
    scores = (rng.random((models, items, attempts)) < special.expit(logits)[..., None]) * 1.0
    scores[rng.random((models, items)) < absent] = np.nan
    if attempts == 1:
        return Case(scores[..., 0], expected(ability, spread))
    k = k or attempts
    passes = 1 - special.expit(-np.add.outer(ability, spread * NODES)) ** k @ WEIGHTS
    breakdown = {"pass_at_k": {(model, k): value for model, value in enumerate(passes)}}
    return Case(scores, expected(ability, spread), {"k": k}, breakdown=breakdown)


def clustered(rng, clusters, binary):
    ability = rng.normal(0.5, 0.7, 5)
    cluster = np.repeat(np.arange(clusters), rng.geometric(0.15, clusters))
    shared = rng.normal(0, 1, clusters) + rng.normal(0, 0.6, (5, clusters))
    scores = ability[:, None] + shared[:, cluster] + rng.normal(0, 1, len(cluster))
    truth = expected(ability, np.sqrt(2.36)) if binary else ability
    scores = scores + rng.logistic(size=scores.shape)
    return Case((scores > 0) * 1.0 if binary else scores, truth, labels={"cluster": cluster})


def graded(rng, items, bounded, centre=0.5):
    ability = rng.normal(centre, 0.5, 5)
    scores = ability[:, None] + rng.normal(0, 1, items) + rng.normal(0, 1, (5, items))
    if bounded:
        return Case(special.expit(scores), expected(ability, np.sqrt(2)))
    return Case(scores, ability)


def skewed(rng, items):
    ability = rng.normal(0, 0.3, 5)
    logs = ability[:, None] + rng.normal(0, 0.6, items) + rng.normal(0, 0.6, (5, items))
    return Case(np.exp(logs), np.exp(ability + 0.36))


def outliers(rng, items):
    """Heavy tails, and models whose noise differs up to eightfold."""
    ability, noise = rng.normal(0, 0.5, 4), 2.0 ** np.arange(-1, 3)[:, None]
    scores = rng.normal(0, 1, items) + noise * rng.standard_t(3, (4, items))
    return Case(ability[:, None] + scores, ability)


def ratings(rng, items):
    """A judge's marks from 1 to 5, most of which are 5."""
    ability, steps = rng.normal(2, 0.5, 5), np.array([-2, -1.2, -0.3, 0.8])
    marks = ability[:, None] + rng.normal(0, 1.2, items) + rng.logistic(size=(5, items))
    truth = 1 + expected(ability[:, None] - steps, 1.2).sum(axis=1)
    return Case(1.0 + np.digitize(marks, steps), truth, {"bounds": (1, 5)})


def easy_items_only(rng, models, share, behind=0.0, binary=True):
    ability, easiness = rng.normal(0, 0.5, models), rng.normal(0, 1.5, 300)
    ability[0] -= behind
    scores = ability[:, None] + easiness + rng.logistic(size=(models, 300))
    scores = (scores > 0) * 1.0 if binary else scores
    scores[0, easiness < np.quantile(easiness, 1 - share)] = np.nan
    return Case(scores, expected(ability, 1.5) if binary else ability, focus="first")


def in_tasks(scores, task, means, weight, focus="all"):
    """`means` has each model's true score on each task."""
    ran = {(m, t): mean for (m, t), mean in np.ndenumerate(means)}
    ran = {cell: mean for cell, mean in ran.items() if scores[cell[0], task == cell[1]][0] >= 0}
    truth = np.average(means, axis=1, weights=np.bincount(task) if weight == "item" else None)
    return Case(scores, truth, {"weight": weight}, {"task": task}, focus, {"task_score": ran})


def tasks(rng, weight, skipped=0):
    """Tasks of unequal size, some of which the first model may skip."""
    ability = rng.normal(0, 0.7, (6, 1)) + rng.normal(0, 1, 6) + rng.normal(0, 0.4, (6, 6))
    task = np.repeat(np.arange(6), [10, 20, 30, 40, 100, 200])
    logits = ability[:, task] + rng.normal(0, 1.5, len(task))
    scores = (rng.random(logits.shape) < special.expit(logits)) * 1.0
    scores[0, np.isin(task, rng.choice(6, skipped, replace=False))] = np.nan
    return in_tasks(scores, task, expected(ability, 1.5), weight, "first" if skipped else "all")


def published(rng, n):
    truth = rng.uniform(0.5, 0.99, 8)
    return Case((100 * rng.binomial(n, truth) / n).round(1), 100 * truth, {"n": n})


def published_errors(rng, n):
    truth, sd = rng.uniform(20, 30, 8), rng.lognormal(1, 0.5, 8)
    scores = rng.normal(truth, sd, (n, 8))
    return Case(scores.mean(axis=0), truth, {"n": n, "se": stats.sem(scores)})


def identical(rng, items, attempts=1, binary=True, published=False):
    if published:
        return Case(rng.binomial(items, 0.7, 20) / items, np.full(20, 0.7), {"n": items})
    scores = (rng.normal(0.5, 1.5, items) + rng.normal(0, 1, (20, items)))[..., None]
    scores = (scores + rng.logistic(size=(20, items, attempts))).squeeze()
    if not binary:
        return Case(scores, np.full(20, 0.5))
    options = {"k": 1} if attempts > 1 else {}
    return Case((scores > 0) * 1.0, np.full(20, expected(0.5, np.hypot(1.5, 1))), options)


def winner(rng, spread, paired=False, models=100, lead=0):
    """True scores have an sd of `spread` standard errors, and the first is `lead` more ahead."""
    n, se = 400, np.sqrt(0.7 * 0.3 / 400)
    truth = rng.normal(0.7, spread * se, models).clip(0.01, 0.99)
    truth[0] += lead * se
    if not paired:
        return Case(rng.binomial(n, truth) / n, truth, {"n": n}, focus="winner")
    # Half of a model's answers follow a difficulty that all models share.
    chance = np.where(rng.random((models, n)) < 0.5, rng.random(n), rng.random((models, n)))
    return Case((chance < truth[:, None]) * 1.0, truth, focus="winner")


@cache
def livebench_tasks():
    """For each task, the first turn's scores of the models that ran every item: (model, item)."""
    table = pd.read_parquet(public.path("llm_items/livebench_13012025.parquet"))
    wide = table.groupby(["model", "task", "question_id"])["score"].first().unstack([1, 2]).dropna()
    return {task: wide[task].to_numpy() for task in sorted(wide.columns.unique("task"))}


def drawn(rng, population, items):
    """Six of the population's models, on items drawn from all that it has."""
    scores = rng.choice(population(), 6, replace=False) * 1.0
    truth = scores.reshape(6, -1).mean(axis=1)
    if scores.ndim == 2:
        return Case(rng.choice(scores, items, axis=1), truth)
    passes = {(model, 4): value for model, value in enumerate(scores.max(axis=2).mean(axis=1))}
    return Case(rng.choice(scores, items, axis=1), truth, {"k": 4}, breakdown={"pass_at_k": passes})


def livebench(rng, items):
    """Five models on four tasks, of which some are graded and some right or wrong."""
    every = list(livebench_tasks().values())
    models = rng.choice(len(every[0]), 5, replace=False)
    parts = [every[i][models] for i in rng.choice(len(every), 4, replace=False)]
    scores = np.hstack([rng.choice(part, items, axis=1) for part in parts])
    means = np.column_stack([part.mean(axis=1) for part in parts])
    return in_tasks(scores, np.repeat(np.arange(4), items), means, "task")


def all_of_livebench():
    return np.hstack(list(livebench_tasks().values()))


def imagenette():
    return public.imagenette_correct().T


WINNERS = {
    f"100 models, sd {spread}, {'paired' if paired else 'published'}": partial(
        winner, spread=spread, paired=paired
    )
    for paired in (False, True)
    for spread in (0, 1, 3)
}
EQUALS = {
    "20 equal models, 20 items": partial(identical, items=20),
    "20 equal models, 1,000 items": partial(identical, items=1000),
    "20 equal models, 4 attempts at 30 items": partial(identical, items=30, attempts=4),
    "20 equal models, 8 graded items": partial(identical, items=8, binary=False),
    "20 equal models, 15 graded items": partial(identical, items=15, binary=False),
    "20 equal models, 300 graded items": partial(identical, items=300, binary=False),
    "20 equal models, published": partial(identical, items=1000, published=True),
}
SCENARIOS = {
    "2 models, 30 items": partial(right_or_wrong, models=2, items=30),
    "2 models, 4 attempts, near 100%": partial(
        right_or_wrong, models=2, items=30, attempts=4, centre=4
    ),
    "8 models, 20 items": partial(right_or_wrong, models=8, items=20),
    "8 models, 500 items": partial(right_or_wrong, models=8, items=500),
    "near 100%, 100 items": partial(right_or_wrong, models=8, items=100, centre=4.5),
    "4 attempts at 15 items": partial(right_or_wrong, models=8, items=15, attempts=4),
    "4 attempts, near 100%": partial(right_or_wrong, models=8, items=30, attempts=4, centre=4),
    "pass@4 from 8 attempts": partial(right_or_wrong, models=5, items=40, attempts=8, k=4),
    "4 unequal clusters": partial(clustered, clusters=4, binary=True),
    "10 unequal clusters": partial(clustered, clusters=10, binary=True),
    "40 unequal clusters": partial(clustered, clusters=40, binary=True),
    "graded, 10 unequal clusters": partial(clustered, clusters=10, binary=False),
    "graded, 10 items": partial(graded, items=10, bounded=False),
    "graded from 0 to 1, 30 items": partial(graded, items=30, bounded=True),
    "graded near 1, 20 items": partial(graded, items=20, bounded=True, centre=3),
    "skewed, 30 items": partial(skewed, items=30),
    "outliers and unequal noise, 30 items": partial(outliers, items=30),
    "marks of 1 to 5 that mostly tie, 20 items": partial(ratings, items=20),
    "30% of cells missing": partial(right_or_wrong, models=6, items=100, absent=0.3),
    "easiest half only, 3 models": partial(easy_items_only, models=3, share=0.5),
    "easiest fifth only, 10 models": partial(easy_items_only, models=10, share=0.2),
    "easiest third only, weak model": partial(easy_items_only, models=6, share=1 / 3, behind=1.5),
    "easiest third only, graded": partial(easy_items_only, models=4, share=1 / 3, binary=False),
    "6 tasks, weighted by item": partial(tasks, weight="item"),
    "6 tasks, weighted by task": partial(tasks, weight="task"),
    "2 of 6 tasks skipped": partial(tasks, weight="task", skipped=2),
    "published, n = 200": partial(published, n=200),
    "published, n = 50,000": partial(published, n=50_000),
    "published with standard errors, n = 10": partial(published_errors, n=10),
    **EQUALS,
    **WINNERS,
    "real: 100 Imagenette images": partial(drawn, population=imagenette, items=100),
    "real: 15 MathArena problems, 4 attempts": partial(
        drawn, population=public.matharena_attempts, items=15
    ),
    "real: 30 LiveBench items": partial(drawn, population=all_of_livebench, items=30),
    "real: 4 LiveBench tasks of 20 items": partial(livebench, items=20),
}
LIMITS = {"a lone leader, 4 SE above 19 equal models": partial(winner, spread=0, models=20, lead=4)}
FEWER = dict.fromkeys(WINNERS, 100) | dict.fromkeys(EQUALS, 200)
