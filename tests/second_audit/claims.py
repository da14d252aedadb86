"""Scenarios for stated probabilities, false verdicts and power."""

from functools import partial
from itertools import combinations

import numpy as np
from scipy import stats

import howsure as hs
from second_audit.grid import answers, heavy, long, scenario, skewed, votes

states, decides = partial(scenario, "probabilities"), partial(scenario, "verdicts")
# Tukey's critical values for k configs of 5 runs. tukey_hsd would take longer than the fits.
TUKEY = {k: stats.studentized_range.ppf(0.95, k, 4 * k) for k in (3, 4)}


# The true gaps below span several standard errors each way.
@states("compare: P(above 0), from 300 right or wrong answers", 1000)
def above_answers(rng, level):
    gap = rng.uniform(-0.12, 0.12)
    result = hs.compare(*answers(rng, [0.75 + gap, 0.75], 300), level=level)
    return [(result.probability(above=0), gap > 0)]


@states("compare: P(above 0), from 12 heavy-tailed differences", 1000)
def above_graded(rng, level):
    gap, old = rng.uniform(-1.5, 1.5), rng.normal(50, 5, 12)
    result = hs.compare(old + gap + heavy(rng, 12), old, level=level)
    return [(result.probability(above=0), gap > 0)]


@states("seeds: P(above 0), from 3 runs each", 400)
def above_runs(rng, level):
    gap = rng.uniform(-2, 2)
    runs = long(rng.normal([[80 + gap], [80]], [[0.6], [0.3]], (2, 3)), "config", "seed")
    return [(hs.seeds(runs, level=level).compare(0, 1).probability(above=0), gap > 0)]


def best(result, truth):
    return [(result.probabilities()[i], x == truth.max()) for i, x in enumerate(truth)]


@states("seeds: P(best) of 5 configs with 4 skewed runs", 160)
def best_config(rng, level):
    truth = rng.normal(80, 1, 5)
    runs = long(truth[:, None] + 0.5 * skewed(rng, (5, 4)), "config", "seed")
    return best(hs.seeds(runs, level=level), truth)


@states("leaderboard: P(best) of 6 models on 300 items", 240)
def best_model(rng, level):
    truth = rng.beta(21, 9, 6)
    return best(hs.leaderboard(dict(enumerate(answers(rng, truth, 300))), level=level), truth)


def finding(gap, p_value, tests=1):
    """The sign of a gap that is significant at 5%, after Bonferroni's adjustment; else 0."""
    return np.sign(gap) * (p_value < 0.05 / tests)


def sign_test(signs, tests=1):
    """The exact sign test, which on paired right or wrong answers is McNemar's."""
    wins, n = np.sum(signs > 0), np.count_nonzero(signs)
    return finding(2 * wins - n, stats.binomtest(wins, n).pvalue, tests) if n else 0


def pairs(result, truth, plain):
    indices = combinations(range(len(truth)), 2)
    return [(truth[a] - truth[b], result.compare(a, b).verdict, plain(a, b)) for a, b in indices]


@decides("compare: equal on 200 answers (McNemar)", 800, gap=0)
@decides("compare: 7 points apart on 200 answers (McNemar)", 400, gap=0.07)
def two_systems(rng, level, gap):
    a, b = answers(rng, rng.uniform(0.77, 0.83) + np.array([gap, 0]), 200)
    return [(gap, hs.compare(a, b, level=level).verdict, sign_test(a - b))]


@decides("seeds: 4 equal configs, 5 runs (Tukey)", 160, truth=[0] * 4, sd=1)
@decides("seeds: 3 equal configs, one noisy (Tukey)", 160, truth=[0] * 3, sd=[[3], [1], [1]])
@decides("seeds: one of 3 configs 2 sds ahead (Tukey)", 100, truth=[2, 0, 0], sd=1)
def configs(rng, level, truth, sd):
    scores = 80 + np.c_[truth] + sd * rng.normal(size=(len(truth), 5))
    means, error = scores.mean(1), np.sqrt(scores.var(1, ddof=1).mean() / 5)
    q = np.subtract.outer(means, means) / error
    result = hs.seeds(long(scores, "config", "seed"), level=level)
    return pairs(result, truth, lambda a, b: np.sign(q[a, b]) * (abs(q[a, b]) > TUKEY[len(truth)]))


@decides("leaderboard: 5 equal models, 150 items (McNemar, Bonferroni)", 400, lead=0)
@decides("leaderboard: one of 5 leads by 12 points (McNemar, Bonferroni)", 200, lead=0.12)
def board(rng, level, lead):
    truth = rng.uniform(0.67, 0.73) + np.array([lead, 0, 0, 0, 0])
    right = answers(rng, truth, 150)
    result = hs.leaderboard(dict(enumerate(right)), level=level)
    return pairs(result, truth, lambda a, b: sign_test(right[a] - right[b], 10))


@decides("suite: 3 equal agents, 4 runs on 8 tasks (t on run means, Bonferroni)", 240, lead=0)
@decides("suite: one of 3 leads by 4 points (t on run means, Bonferroni)", 100, lead=4)
def agents(rng, level, lead):
    truth, noise = np.array([lead, 0, 0]), np.tile([2, 5], 4) * skewed(rng, (3, 4, 8))
    scores = truth[:, None, None] + np.linspace(40, 70, 8) + noise
    result = hs.suite(dict(enumerate(scores)), shared_runs=False, resamples=2000, level=level)
    means = scores.mean(2)
    return pairs(result, truth, lambda a, b: finding(*stats.ttest_ind(means[a], means[b]), 3))


@decides("arena: 4 equal models, 30 prompts (sign test, Bonferroni)", 400, lead=0, prompts=30)
@decides("arena: one of 4 leads by 80 (sign test, Bonferroni)", 200, lead=80, prompts=None)
def contest(rng, level, lead, prompts):
    truth = np.array([lead, 0, 0, 0])
    rows = votes(rng, truth, 600, prompts=prompts)
    first, second, winner = rows[["model_a", "model_b", "winner"]].to_numpy().T
    won = 1 * (winner == "model_a") - (winner == "model_b")

    def plain(a, b):
        return sign_test(won * (1 * (first == a) * (second == b) - (first == b) * (second == a)), 6)

    return pairs(hs.arena(rows, level=level), truth, plain)


@decides("slices: 6 equal slices of 20 to 200 (McNemar, Bonferroni)", 240, fall=0)
@decides("slices: one of 100 items falls by 20 points (McNemar, Bonferroni)", 100, fall=0.2)
def slices(rng, level, fall):
    by, gaps = np.repeat(np.arange(6), [100, 20, 40, 60, 150, 200]), np.array([-fall] + [0] * 5)
    new, old = answers(rng, rng.uniform(0.72, 0.78) + np.outer([1, 0], gaps[by]), len(by))
    said = hs.compare(new, old, by=by, level=level).slice_verdicts
    return [(gap, said[i], sign_test((new - old)[by == i], 6)) for i, gap in enumerate(gaps)]
