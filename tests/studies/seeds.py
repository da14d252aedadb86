"""Coverage of everything that `seeds` reports."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import peers
from scipy import special, stats
from simulated import COLUMNS, heavy_tailed, seed_study, skewed

import howsure as hs
from studies import public
from studies.harness import by_upper_end, merged, ours

REPEATS, SLICE = 200, 4


class Case(NamedTuple):
    """Runs, and each config's true mean, sd over seeds and next run, where these are known.

    `watch` is the one config to judge, with its differences; by default all are. `sources` has the
    sds of a study with a shared seed effect.
    """

    runs: pd.DataFrame
    means: np.ndarray
    sds: np.ndarray | None = None
    new_runs: np.ndarray | None = None
    watch: int | None = None
    n: int | None = None
    sources: dict | None = None

    def judged(self, values):
        return {c: values[c] for c in range(len(values)) if self.watch in (None, c)}

    def pairs(self):
        pairs = combinations(range(len(self.means)), 2)
        return [pair for pair in pairs if self.watch is None or self.watch in pair][:10]

    def table(self):
        """Scores as (config, seed), for the peers that need a complete table without folds."""
        plain = not {"fold", "item"} & set(self.runs) and self.n is None
        table = self.runs.pivot(index="config", columns="seed")["score"] if plain else None
        return None if table is None or table.isna().any(axis=None) else table.to_numpy()


def analyse(case, rng):
    fold = "fold" if "fold" in case.runs else None
    result = hs.seeds(case.runs, **COLUMNS, fold=fold, n=case.n, rng=rng)
    found = ours(result, case.judged(case.means))
    if case.sds is not None:
        found |= ours(result, case.judged(case.sds), "seed_sd")
    if case.new_runs is not None:
        found |= ours(result, case.judged(case.new_runs), "new_run")
    if case.sources:
        found |= by_upper_end(ours(result, case.sources, "sd"))
    if len(case.means) == 1:
        return found
    ranks = stats.rankdata(-case.means, method="ordinal")
    found |= ours(result, case.judged(ranks), "rank")
    found |= ours(result, case.judged(case.means), "shrunk_mean")
    return found | merged(
        ours(result.compare(a, b), case.means[a] - case.means[b]) for a, b in case.pairs()
    )


def _peer_entries(case, means, differences=None):
    found = {"mean": [(means[c], truth) for c, truth in case.judged(case.means).items()]}
    if differences is not None and case.pairs():
        found["difference"] = [
            (differences[a][b], case.means[a] - case.means[b]) for a, b in case.pairs()
        ]
    return found


def scipy_t(case):
    """t intervals for each config, and paired ones for differences."""
    if (table := case.table()) is None:
        return {}

    def ends(scores):
        margin = stats.t.ppf(0.975, scores.shape[-1] - 1) * stats.sem(scores, axis=-1)
        return np.stack([scores.mean(axis=-1) - margin, scores.mean(axis=-1) + margin], axis=-1)

    with np.testing.suppress_warnings() as quiet:
        quiet.filter(RuntimeWarning)
        return _peer_entries(case, ends(table), ends(table[:, None] - table))


def evalstats(case):
    if (table := case.table()) is None:
        return {}
    return _peer_entries(case, peers.ask("evalstats", "studies.run_peers:evalstats_means", table))


def bambi(case):
    """score ~ 0 + config + (1 | seed) with its default priors, for the commonest shapes."""
    if (table := case.table()) is None or table.shape not in [(1, 3), (1, 5), (5, 3), (5, 5)]:
        return {}
    return _peer_entries(case, *peers.ask("bambi", "studies.run_peers:bambi_means", table))


PEERS = {"SciPy": scipy_t, "evalstats": evalstats, "Bambi": bambi}
PEER_REPEATS = {"Bambi": 60}


def scenario(watch=None, drop=0, decimals=12, seeds=5, **design):
    def simulate(rng):
        runs, means = seed_study(rng, seeds=seeds + 1, **design)
        runs = runs.round(decimals)
        new = runs[runs["seed"] == seeds].groupby("config")["score"].first().to_numpy()
        runs = runs[runs["seed"] < seeds]
        runs = runs.drop(rng.choice(runs.index, drop, replace=False))
        if "folds" in design:
            return Case(runs, means)
        noise = np.sqrt(np.square(design.get("noise", 1)) + 100.0**-decimals / 12)
        sds = np.hypot(noise, design.get("seed", 0)) * np.ones(len(means))
        sources = {"seed": design.get("seed", 0), "residual": np.sqrt(np.mean(noise**2))}
        return Case(runs, means, sds, new, watch, sources=sources if len(means) > 1 else None)

    return simulate


def _case(scores, population, **options):
    """Runs from scores as (config, seed), of which the last seed is the next run."""
    config, seed = np.indices(scores[:, :-1].shape).reshape(2, -1)
    runs = pd.DataFrame({"config": config, "seed": seed, "score": scores[:, :-1].ravel()})
    return Case(runs, *population, scores[:, -1], **options)


def near_ceiling(configs, seeds):
    """Accuracies near 1, whose errors are log-normal."""

    def simulate(rng):
        typical = np.geomspace(0.005, 0.02, configs)
        errors = typical[:, None] * np.exp(rng.normal(0, 0.5, (configs, seeds + 1)))
        means = typical * np.exp(0.125)
        return _case(1 - errors, (1 - means, means * np.sqrt(np.exp(0.25) - 1)))

    return simulate


def collapses(seeds, share):
    """A run scores about 0.9, unless it collapses to 0.1."""

    def simulate(rng):
        scores = np.where(rng.random((1, seeds + 1)) < share, 0.1, 0.9)
        sd = np.sqrt(0.64 * share * (1 - share) + 0.01**2)
        return _case(rng.normal(scores, 0.01), (np.array([0.9 - 0.8 * share]), np.array([sd])))

    return simulate


def bert(columns, seeds, configs=1):
    """Runs drawn from the 100. Several columns stand for configs that share their seeds."""

    def simulate(rng):
        table = public.bert_runs().iloc[:, rng.choice(columns, configs, replace=False)].to_numpy()
        scores = rng.choice(table, seeds + 1, replace=False).T
        return _case(scores, (table.mean(axis=0), table.std(axis=0, ddof=1)))

    return simulate


def imagenette(rng):
    """The three networks, with 3 of their 6 seeds, on 500 images."""
    correct = public.imagenette_correct().reshape(-1, 3, 6)
    scores = rng.choice(correct, 500).mean(axis=0)[:, rng.choice(6, 4, replace=False)]
    case = _case(scores, (correct.mean(axis=(0, 2)), None), n=500)
    return case._replace(new_runs=None)


def _item_rows(correct):
    config, seed, item = np.indices(correct.shape).reshape(3, -1)
    return pd.DataFrame(
        {"config": config, "seed": seed, "item": item, "score": correct.ravel() * 1}
    )


def with_items(seeds, items):
    """A probit model with effects of runs, of items, and of items for each config."""

    def simulate(rng):
        skill = np.array([0.5, 0.7])
        ease = rng.normal(size=items) + rng.normal(0, 0.6, (2, 1, items))
        runs = skill[:, None, None] + rng.normal(0, 0.15, (2, seeds, 1))
        correct = runs + ease + rng.normal(0, 0.5, (2, seeds, items)) > 0
        return Case(
            _item_rows(correct), special.ndtr(skill / np.sqrt(1 + 0.6**2 + 0.15**2 + 0.5**2))
        )

    return simulate


def imagenette_items(rng):
    correct = public.imagenette_correct().reshape(-1, 3, 6)
    rows = rng.choice(correct, 300)[..., rng.choice(6, 3, replace=False)].transpose(1, 2, 0)
    return Case(_item_rows(rows), correct.mean(axis=(0, 2)))


_SIGNAL, _FEATURES = np.r_[0.5, 0.4, 0.3, 0.2, np.zeros(16)], (2, 4, 20)


def _centroid_rule(x, y, features):
    return (x[:, :features] * y[:, None]).mean(axis=0)


@cache
def _centroid_accuracy(rows):
    """The expected accuracy on new data of the rule that is learned from so many rows."""
    rules = np.random.default_rng(0).normal(_SIGNAL, rows**-0.5, (200_000, len(_SIGNAL)))
    margins = [rules[:, :k] @ _SIGNAL[:k] / np.linalg.norm(rules[:, :k], axis=1) for k in _FEATURES]
    return special.ndtr(margins).mean(axis=1)


def cross_validation(rows, folds, repeats):
    """Nearest-centroid classifiers on 2, 4 and 20 features, really trained on overlapping folds."""

    def simulate(rng):
        y = rng.choice([-1.0, 1.0], rows)
        x = y[:, None] * _SIGNAL + rng.standard_normal((rows, len(_SIGNAL)))
        runs = []
        for seed in range(repeats):
            split = rng.permutation(rows) % folds
            for fold in range(folds):
                test = split == fold
                for config, k in enumerate(_FEATURES):
                    rule = _centroid_rule(x[~test], y[~test], k)
                    runs.append((config, seed, fold, np.mean(x[test, :k] @ rule * y[test] > 0)))
        frame = pd.DataFrame(runs, columns=["config", "seed", "fold", "score"])
        return Case(frame, _centroid_accuracy(rows - rows // folds))

    return simulate


MNLI, HANS, HEURISTICS, SUBCASES = [0], [7], range(1, 7), range(8, 38)
SCENARIOS, LIMITS = {}, {}
for seeds in (3, 5, 10):
    SCENARIOS |= {
        f"{seeds} seeds, equal noise": scenario(seeds=seeds),
        f"{seeds} seeds, a shared seed effect of twice the noise": scenario(seeds=seeds, seed=2),
        f"{seeds} seeds, the config that is 4× noisier": scenario(
            0, seeds=seeds, noise=[4, 1, 1, 1, 1]
        ),
        f"{seeds} seeds, the config far ahead": scenario(
            0, seeds=seeds, means=[50 + 4 / np.sqrt(seeds), 50, 50, 50, 50]
        ),
    }
SCENARIOS |= {
    "10 configs, 5 seeds, the one 2.5 sds ahead": scenario(0, configs=10, means=[52.5] + [50] * 9),
    "10 seeds, the config that is 3× quieter": scenario(0, seeds=10, noise=[0.33, 1, 1, 1, 1]),
    "10 seeds, the config that is 1.5× noisier": scenario(0, seeds=10, noise=[1.5, 1, 1, 1, 1]),
    "2 configs, 3 seeds, 100 right or wrong items": with_items(3, 100),
    "2 configs, 10 seeds, 30 right or wrong items": with_items(10, 30),
    "real: 3 Imagenette seeds, on each of 300 images": imagenette_items,
    "2 configs, 2 seeds": scenario(configs=2, seeds=2),
    "20 configs, 3 seeds": scenario(configs=20, seeds=3),
    "3 configs, 50 seeds": scenario(configs=3, seeds=50, seed=0.5),
    "3 configs, 50 seeds, skewed noise": scenario(configs=3, seeds=50, errors=skewed),
    "5 seeds, skewed noise": scenario(errors=skewed),
    "5 seeds, heavy tails": scenario(errors=heavy_tailed),
    "5 seeds, rounded to the noise": scenario(decimals=0),
    "5 seeds, near 1": near_ceiling(5, 5),
    "5 seeds, shared effect, 3 runs missing": scenario(drop=3, seed=1),
    "1 config, 30 seeds, 20% collapse": collapses(30, 0.2),
    "3 configs, 3 seeds, 5 independent folds": scenario(
        configs=3, seeds=3, folds=5, fold=2, config_fold=1, config_seed=1
    ),
    "10-fold cross-validation of 200 rows": cross_validation(200, 10, 1),
    "5-fold cross-validation of 200 rows, 3 times": cross_validation(200, 5, 3),
    "real: 3 Imagenette seeds on 500 images": imagenette,
}
for seeds in (3, 5):
    SCENARIOS |= {
        f"real: {seeds} BERT runs, MNLI": bert(MNLI, seeds),
        f"real: {seeds} BERT runs, HANS": bert(HANS, seeds),
        f"real: {seeds} BERT runs, one of six HANS heuristics": bert(HEURISTICS, seeds),
        f"real: {seeds} BERT runs, five heuristics as configs": bert(HEURISTICS, seeds, 5),
    }
    LIMITS[f"real: {seeds} BERT runs, one of 30 HANS subcases"] = bert(SUBCASES, seeds)
LIMITS["1 config, 5 seeds, 10% collapse"] = collapses(5, 0.1)
# These take longer to fit.
FEWER = dict.fromkeys(["5 seeds, shared effect, 3 runs missing", "20 configs, 3 seeds"], 100)
