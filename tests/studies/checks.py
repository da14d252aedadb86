"""How often `check()` raises an alarm. Run as a module: `python -m studies.checks`."""

import numpy as np
from simulated import COLUMNS, clustered_outcomes, seed_study

import howsure as hs
from howsure.models.symptoms import alarms

REPEATS = 200


def alarmed(result):
    """Whether `check()` would fail, without the data sets that it simulates for ArviZ."""
    return bool(alarms(result.model.symptoms(result.named_draws, result.generator())))


def seeds(*shape, spoil=None, **design):
    def scenario(rng):
        runs = seed_study(rng, *shape, **design)[0]
        if spoil:
            spoil(runs, rng)
        return alarmed(hs.seeds(runs, **COLUMNS, fold="fold" if "fold" in runs else None, rng=rng))

    return scenario


def collapse(runs, _):
    runs.loc[0, "score"] -= 40


def split(runs, rng):
    first = runs["config"] == 0
    runs.loc[first, "score"] += 6 * rng.integers(2, size=first.sum())


def variance(rng):
    runs = seed_study(rng, 1, 8, 8, seed=1, fold=2)[0]
    return alarmed(hs.variance(runs, score="score", sources=["seed", "fold"], rng=rng))


def clustered(rng):
    outcomes, cluster = clustered_outcomes(rng, [6] * 40, 0.7, 0.3)
    return alarmed(hs.accuracy(outcomes, cluster=cluster, rng=rng))


ALARMS = {
    "seeds, 5 × 5": seeds(5, 5),
    "seeds, 5 × 5, one 4× noisier": seeds(5, 5, noise=[4, 1, 1, 1, 1]),
    "seeds, 1 × 20": seeds(1, 20),
    "seeds, 3 × 20, shared effect": seeds(3, 20, seed=1),
    "variance, 8 × 8": variance,
    "accuracy, 40 clusters": clustered,
    "compare, 30 graded items": lambda rng: alarmed(hs.compare(*rng.normal(size=(2, 30)))),
}
FAILURES = {
    "a collapsed run, 5 × 5": seeds(5, 5, spoil=collapse),
    "a collapsed run, 5 × 3": seeds(5, 3, spoil=collapse),
    "a collapsed run, 1 × 5": seeds(1, 5, spoil=collapse),
    "modes 6 sd apart, 1 × 20": seeds(1, 20, spoil=split),
    "modes 6 sd apart in one config, 3 × 20": seeds(3, 20, spoil=split),
}

if __name__ == "__main__":
    print("| Data | Alarms |\n|---|---|")
    for name, scenario in (ALARMS | FAILURES).items():
        rate = np.mean([scenario(np.random.default_rng([1, i])) for i in range(REPEATS)])
        print(f"| {name} | {rate:.1%} |", flush=True)
