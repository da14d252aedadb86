"""Coverage where a row is a training run."""

import numpy as np
import pandas as pd
from scipy import special, stats

import howsure as hs
from second_audit.grid import NORMAL, UNIFORM, covers, heavy, long, skewed


@covers("seeds: 3 seeds, and the config that is 3 times as noisy", 240)
def noisy_config(rng, level):
    scores = rng.normal([[81], [80.5], [80], [79]], [[0.9], [0.3], [0.3], [0.3]], (4, 3))
    return hs.seeds(long(scores.round(2), "config", "seed"), level=level), 81, "mean", 0


@covers("seeds: a difference, from 4 and 8 skewed runs on shared seeds", 240)
def uneven_seeds(rng, level):
    scores = [[72], [71.4]] + rng.normal(0, 0.4, 8) + [[0.6], [0.3]] * skewed(rng, (2, 8))
    runs = long(scores, "config", "seed").query("config == 1 or seed < 4")
    return hs.seeds(runs, level=level).compare(0, 1), 0.6, "difference"


@covers("seeds: the largest seed sd, from 8 heavy-tailed runs", 240)
def seed_sd(rng, level):
    scores = 85 + [[0.5], [0.35], [0.25]] * heavy(rng, (3, 8)) + [[0], [1], [2]]
    return hs.seeds(long(scores, "config", "seed"), level=level), 0.5, "seed_sd", 0


@covers("seeds: a difference, from 3 seeds on 150 items", 320)
def seeds_and_items(rng, level):
    skill = np.array([rng.uniform(1.2, 1.4), 1])
    ease = rng.normal(size=150) + rng.normal(0, 0.4, (2, 1, 150)) + rng.normal(0, 0.15, (2, 3, 1))
    right = skill[:, None, None] + ease + rng.normal(0, 0.5, (2, 3, 150)) > 0
    p = stats.norm.cdf(skill / np.linalg.norm([1, 0.4, 0.15, 0.5]))
    result = hs.seeds(long(right, "config", "seed", "item"), level=level)
    return result.compare(0, 1), p[0] - p[1], "difference"


@covers("seeds: least squares in 3 × 5-fold cross-validation", 320)
def cross_validation(rng, level):
    x = rng.normal(size=(100, 8))
    y, errors = x.sum(1) + rng.normal(0, 2, 100), np.empty((3, 5))
    for seed in range(3):
        for fold, test in enumerate(rng.permutation(100).reshape(5, 20)):
            slopes = np.linalg.lstsq(np.delete(x, test, 0), np.delete(y, test))[0]
            errors[seed, fold] = np.mean((y[test] - x[test] @ slopes) ** 2)
    result = hs.seeds(long(errors, "seed", "fold"), better="lower", level=level)
    return result, 4 * (1 + 8 / (80 - 8 - 1)), "mean"  # The exact risk with 80 training rows.


@covers("seeds: 15 fine-tuning runs, of which a quarter collapse", 320)
def collapses(rng, level):
    p = rng.uniform(0.2, 0.3)
    scores = np.where(rng.random(15) < p, 52.7, rng.normal(70, 1.5, 15))
    return hs.seeds(scores.round(1), percent=True, level=level), 70 - 17.3 * p, "mean"


@covers("variance: 8 skewed splits crossed with 4 inits", 320, source="split", truth=1)
@covers("variance: the small sd of 4 inits, crossed with 8 splits", 320, source="init", truth=0.2)
def crossed(rng, level, source, truth):
    scores = 80 + skewed(rng, (8, 1)) + rng.normal(0, 0.2, 4) + 0.5 * heavy(rng, (8, 4))
    runs = long(scores, "split", "init")
    return hs.variance(runs, sources=["split", "init"], level=level), truth, "sd", source


@covers("variance: 15 heavy-tailed runs for each source in turn", 240)
def one_at_a_time(rng, level):
    runs = long(80 + [[1], [0.4], [0.2]] * heavy(rng, (3, 15)), "source", "turn")
    return hs.variance(runs, score="score", varied="source", level=level), 0.4, "sd", "1"


@covers("regression: 120 rows whose noise grows with x", 800, n=120)
@covers("regression: 15 rows whose noise grows with x", 800, n=15, apart=True)
def uneven_noise(rng, level, n):
    x = rng.exponential(size=n)
    rows = {"x": x, "y": 50 + 2 * x + rng.normal(0, 0.3 + 0.7 * x)}
    return hs.regression(rows, y="y", x="x", level=level), 2, "coefficient", "x"


@covers("regression: a level with 4 of 24 skewed rows", 800)
def rare_level(rng, level):
    vit = np.arange(24) < 4
    size = rng.normal(8 + vit, 0.7)
    y = 40 + 4 * size + 1.5 * vit + skewed(rng, 24)
    rows = {"kind": np.where(vit, "vit", "cnn"), "size": size, "y": y}
    result = hs.regression(rows, y="y", x=["size", "kind"], level=level)
    return result, 1.5, "coefficient", "kind[vit]"


@covers("model: a slope that varies over 6 tasks", 200)
def slopes(rng, level):
    slope = 2 + 0.8 * skewed(rng, (6, 1))
    scores = rng.normal(60, 8, (6, 1)) + slope * np.arange(6) + heavy(rng, (6, 6))
    result = hs.model("score ~ x + (x | task)", long(scores, "task", "x"), level=level)
    return result, 2, "coefficient", "x"


@covers("model: the sd of 7 raters who each skip some of 20 items", 200)
def raters(rng, level):
    scores = rng.normal(60, 5, (7, 1)) + 10 * skewed(rng, 20) + rng.normal(0, 7, (7, 20))
    rows = long(scores.round(), "rater", "item").sample(frac=0.6, random_state=rng)
    return hs.model("score ~ 1 + (1 | rater) + (1 | item)", rows, level=level), 5, "sd", "rater"


@covers("suite: the IQM of 3 log-normal runs on each of 10 games", 320)
def games(rng, level):
    typical, sd = np.geomspace(0.1, 5, 10), np.tile([0.2, 0.7], 5)
    scores = {name: typical * rng.lognormal(0, sd, (3, 10)) for name in "ab"}
    truth = stats.trim_mean(typical * np.exp(sd * NORMAL[:, None]), 0.25, axis=None)
    return hs.suite(scores, shared_runs=False, resamples=2000, level=level), truth, "iqm", "a"


@covers("suite: the mean of 4 runs, each scored on all 8 tasks", 320, fails=0)
@covers("suite: 4 shared runs, which seldom fail on all tasks", 320, fails=0.05, apart=True)
def shared_runs(rng, level, fails):
    scores = np.linspace(50, 85, 8) + skewed(rng, (2, 4, 1)) + 1.5 * heavy(rng, (2, 4, 8))
    scores = np.where(rng.random((2, 4, 1)) < fails, scores / 2, scores)
    result = hs.suite(dict(zip("ab", scores, strict=True)), resamples=2000, level=level)
    return result, 67.5 * (1 - fails / 2), "mean", "a"


@covers("suite: the difference on a new task, from 12 with skewed gains", 240)
def new_task(rng, level):
    *gain, unseen = 2 - 3 * skewed(rng, 13)
    old, new = rng.uniform(40, 70, 12) + rng.normal(0, 2, (2, 5, 12))
    result = hs.suite({"a": new + gain, "b": old}, shared_runs=False, resamples=2000, level=level)
    return result.compare("a", "b", over="new_task"), unseen, "difference"


@covers("curve: early in the rise, for 5 runs that take off at random", 240, n=5, at=6)
@covers("curve: the area, for 3 runs that take off at random", 240, n=3, at=None)
def learning(rng, level, n, at):
    curves = 20 + 60 * special.expit((np.arange(16) - 7 * np.exp(0.25 * NORMAL[:, None])) / 1.5)
    scores = rng.choice(curves, (2, n)) + rng.normal(0, 1, (2, n, 1)) + heavy(rng, (2, n, 16))
    result, truth = hs.curve(long(scores, "config", "seed", "step"), level=level), curves.mean(0)
    if at is None:
        return result, np.trapezoid(truth) / 15, "area", 0
    return result, truth[at], "mean", (0, at)


def search(rng, level, n):
    """A random search over three settings, of which one does nothing."""
    rate, decay, dropout = rng.random((3, n))
    trials = pd.DataFrame({"rate": 10 ** (4 * rate - 5), "decay": decay, "dropout": dropout})
    scores = 85 - 20 * (rate - 0.6) ** 2 + 3 * decay + rng.normal(0, 0.7, n)
    return hs.sweep(trials.assign(score=scores), settings=list(trials), level=level)


@covers("sweep: the importance of the main setting in 40 trials", 240, confidence=False)
def importance(rng, level):
    part = np.var(20 * (UNIFORM - 0.6) ** 2)
    return search(rng, level, 40), part / (part + 9 / 12 + 0.7**2), "importance", "rate"


@covers("sweep: the best of 4, from 40 trials", 200)
def best_of(rng, level):
    # One trial's distribution function, averaged over a fine grid of the two settings.
    means = 85 - 20 * (UNIFORM[50::100, None] - 0.6) ** 2 + 3 * UNIFORM[200::400]
    scores = np.linspace(86.5, 88, 31)
    below = special.ndtr((scores - means.reshape(-1, 1)) / 0.7).mean(0)
    return search(rng, level, 40), np.interp(0.5**0.25, below, scores), "best_of", 4


@covers("scaling_law: the exponent from 8 sizes, with noisier small runs", 320)
def one_size(rng, level):
    n = np.geomspace(1e7, 3e9, 8)
    loss = (1.8 + 400 * n**-0.33) * rng.lognormal(0, np.linspace(0.012, 0.004, 8))
    return hs.scaling_law({"N": n, "y": loss}, y="y", x="N", level=level), 0.33, "exponent", "N"


@covers("scaling_law: the tokens' exponent from 20 heavy-tailed runs", 320)
def two_sizes(rng, level):
    n = np.repeat(np.geomspace(5e7, 3e9, 5), 4)
    d = n * np.tile([5, 20, 80, 320], 5)
    loss = (1.7 + 406 * n**-0.34 + 411 * d**-0.28) * np.exp(0.005 * heavy(rng, 20))
    result = hs.scaling_law({"N": n, "D": d, "y": loss}, y="y", x=["N", "D"], level=level)
    return result, 0.28, "exponent", "D"


# These two were written after the first run, to confirm a change to `scaling_law`'s least squares.
@covers("scaling_law: an error that falls twentyfold over 12 sizes (added)", 320, relative=True)
@covers("scaling_law: the same fall, with even noise (added)", 320, relative=False)
def falling_error(rng, level, relative):
    n = np.geomspace(200, 2e6, 12)
    law = 0.02 + 6 * n**-0.45
    error = law + skewed(rng, 12) * (0.02 * law if relative else 0.002)
    return hs.scaling_law({"N": n, "y": error}, y="y", x="N", level=level), 0.45, "exponent", "N"


# These two were written after the first run, to confirm a change to the model of `sweep`.
@covers("sweep: a plateau in 50 trials (added)", 240, confidence=False, n=50, effect=np.tanh)
@covers("sweep: a cliff in 80 trials (added)", 240, confidence=False, n=80, effect=np.expm1)
def added(rng, level, n, effect):
    width, dropout, idle = rng.random((3, n))
    trials = {"width": np.round(16 * 64**width), "dropout": dropout / 2, "idle": 1 - 0.1**idle}
    main, other = effect(3 * UNIFORM), np.sin(np.pi * UNIFORM)
    scores = 2 * effect(3 * width) / main.std() + np.sin(np.pi * dropout) / other.std()
    trials["score"] = 70 + scores + rng.normal(0, 0.8, n)
    result = hs.sweep(trials, score="score", settings=["width", "dropout", "idle"], level=level)
    return result, 4 / (4 + 1 + 0.8**2), "importance", "width"
