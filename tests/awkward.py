"""One call of every analysis, on skewed and heavy-tailed data, for the tests that hold for all."""

import numpy as np
import pandas as pd

import howsure as hs


def skewed(rng, *shape):
    return rng.lognormal(0, 1, shape)


def heavy(rng, *shape):
    return rng.standard_t(3, shape)


def long_table(scores, *axes):
    """A row for each cell of an array, with a column for each of its axes."""
    index = pd.MultiIndex.from_product([range(size) for size in scores.shape], names=axes)
    return index.to_frame(index=False).assign(score=scores.ravel())


def runs(rng):
    """Three configs that share six seeds, in no order."""
    scores = np.arange(3)[:, None] + rng.normal(size=6) + heavy(rng, 3, 6)
    return long_table(scores, "config", "seed").sample(frac=1, random_state=0)


def line(rng):
    x = rng.uniform(0, 3, 40)
    return pd.DataFrame({"x": x, "y": 2 * x + (0.3 + x) * heavy(rng, 40)})


def losses(rng):
    sizes = np.geomspace(1e6, 1e9, 15)
    return {"N": sizes, "loss": (2 + 100 * sizes**-0.3) * np.exp(heavy(rng, 15) / 100)}


def votes(rng):
    sides = np.array([rng.permutation(["p", "q", "r"])[:2] for _ in range(90)])
    winner = rng.choice(["a", "b", "tie"], 90, p=[0.5, 0.35, 0.15])
    return {"a": sides[:, 0], "b": sides[:, 1], "winner": winner}


def calibration(rng, **options):
    confidence = rng.uniform(0.5, 1, 300)
    correct = rng.random(300) < confidence**2
    return hs.calibration(correct=correct, confidence=confidence, bins=5, **options)


def regression_calibration(rng, **options):
    sd = rng.uniform(1, 2, 150)
    return hs.regression_calibration(sd * heavy(rng, 150), np.zeros(150), sd, **options)


def suite(rng, **options):
    scores = {name: np.arange(6) + shift + skewed(rng, 4, 6) for shift, name in enumerate("ab")}
    return hs.suite(scores, resamples=1000, **options)


CALLS = {
    "accuracy": lambda rng, **o: hs.accuracy(rng.random(40) < 0.9, **o),
    "clustered accuracy": lambda rng, **o: hs.accuracy(
        (rng.random((12, 5)) < rng.beta(3, 1, (12, 1))).ravel(), cluster=np.arange(60) // 5, **o
    ),
    "mean": lambda rng, **o: hs.mean(skewed(rng, 30), **o),
    "compare outcomes": lambda rng, **o: hs.compare(*(rng.random((2, 40)) < 0.7), **o),
    "compare scores": lambda rng, **o: hs.compare(skewed(rng, 25), heavy(rng, 25), **o),
    "compare unpaired": lambda rng, **o: hs.compare(
        skewed(rng, 25), heavy(rng, 9), paired=False, **o
    ),
    "rate": lambda rng, **o: hs.rate(rng.poisson(20 * skewed(rng, 12)), np.full(12, 10), **o),
    "win_rate": lambda rng, **o: hs.win_rate(*rng.multinomial(60, [0.5, 0.3, 0.2]), **o),
    "leaderboard": lambda rng, **o: hs.leaderboard(
        long_table(skewed(rng, 4, 25), "model", "item"), **o
    ),
    "seeds": lambda rng, **o: hs.seeds(runs(rng), **o),
    "variance": lambda rng, **o: hs.variance(runs(rng), sources=["config", "seed"], **o),
    "regression": lambda rng, **o: hs.regression(line(rng), y="y", x="x", **o),
    "model": lambda rng, **o: hs.model("score ~ C(config) + (1 | seed)", runs(rng), **o),
    "arena": lambda rng, **o: hs.arena(votes(rng), **o),
    "clustered arena": lambda rng, **o: hs.arena(votes(rng) | {"prompt": np.arange(90) % 15}, **o),
    "calibration": calibration,
    "regression_calibration": regression_calibration,
    "metric": lambda rng, **o: hs.metric("rmse", *heavy(rng, 2, 40), resamples=2000, **o),
    "suite": suite,
    "judged": lambda rng, **o: hs.judged(
        line(rng).assign(y=lambda rows: rows["y"][:20]), judge="x", human="y", **o
    ),
    "classifier": lambda rng, **o: hs.classifier(*rng.integers(2, size=(2, 40)), **o),
    "slices": lambda rng, **o: hs.mean(heavy(rng, 60), by=np.arange(60) % 3, **o),
    "curve": lambda rng, **o: hs.curve(
        long_table(np.arange(4) + heavy(rng, 2, 6, 4), "config", "seed", "step"), target=1.5, **o
    ),
    "sweep": lambda rng, **o: hs.sweep(
        line(rng).assign(z=rng.random(40)), score="y", settings=["x", "z"], **o
    ),
    "scaling_law": lambda rng, **o: hs.scaling_law(losses(rng), y="loss", x="N", **o),
    "new task": lambda rng, **o: suite(rng, **o).compare("a", "b", over="new_task"),
}
# The Bayesian bootstrap of any statistic has no PyMC model.
WITH_GRAPHS = [name for name in CALLS if name not in ("metric", "suite", "judged")]


def answer(name, seed=0, **options):
    return CALLS[name](np.random.default_rng(seed), **options)
