"""Coverage of whole learning curves, and of a run's final score and area."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import signal

import howsure as hs
from studies import public
from studies.harness import ours

REPEATS, SLICE = 200, 3


class Case(NamedTuple):
    """Scores as (run, step), and the true mean at each step."""

    steps: np.ndarray
    scores: np.ndarray
    truth: np.ndarray


def table(case):
    seed, place = np.indices(case.scores.shape).reshape(2, -1)
    return pd.DataFrame({"seed": seed, "step": case.steps[place], "score": case.scores.ravel()})


def as_whole(intervals, truth):
    """One interval of the band's mean width, which holds zero only if the band holds the curve."""
    lower, upper = np.array([(one.lower, one.upper) for one in intervals]).T
    half = np.mean(upper - lower) / 2
    miss = 2.0 * (truth < lower).any() or -2.0 * (truth > upper).any()
    return ((miss - 1) * half, (miss + 1) * half), 0


def analyse(case, rng):
    result = hs.curve(table(case), bounds=(None, None), rng=rng)
    mean, area = result.quantity(), np.trapezoid(case.truth, case.steps) / np.ptp(case.steps)
    found = ours(result, dict(zip(mean.labels, case.truth, strict=True)))
    found |= ours(result, case.truth[-1], "final") | ours(result, area, "area")
    return found | {
        ("whole curve", "credible"): as_whole(mean.simultaneous, case.truth),
        ("whole curve", "confidence"): as_whole(mean.confidence["simultaneous"], case.truth),
        ("whole curve", "pointwise t"): as_whole(mean.recommended, case.truth),
    }


def simulated(runs, memory, skew=0.0, steps=40):
    """Noise that falls fivefold, and keeps this share of itself from step to step."""
    at = np.arange(1, steps + 1)
    truth, sds = 1 - np.exp(-at / 12), np.geomspace(0.1, 0.02, steps)

    def simulate(rng):
        shocks = rng.standard_normal((runs, steps))
        shocks[:, 1:] *= np.sqrt(1 - memory**2)
        noise = signal.lfilter([1], [1, -memory], shocks)
        if skew:
            noise = (np.exp(skew**2 / 2) - np.exp(skew * noise)) / skew
        return Case(at, truth + sds * noise, truth)

    return simulate


@cache
def _nanogpt(record):
    rows = pd.read_csv(public.path("nanogpt/nanogpt.csv"))
    rows = rows[rows["record"] == rows["record"].unique()[record]]
    return rows.pivot(index="run", columns="step", values="val_loss")


def nanogpt(record, runs):
    def simulate(rng):
        every = _nanogpt(record)
        return Case(
            every.columns.to_numpy(), rng.choice(every.to_numpy(), runs), every.mean().to_numpy()
        )

    return simulate


SCENARIOS = {}
for runs in (5, 10):
    SCENARIOS |= {
        f"{runs} runs, rough": simulated(runs, 0.0),
        f"{runs} runs, smooth": simulated(runs, 0.95),
        f"{runs} runs, rough and skewed": simulated(runs, 0.3, 0.5),
        f"{runs} runs, smooth and skewed": simulated(runs, 0.9, 0.5),
        f"real: {runs} nanoGPT runs, first recipe": nanogpt(0, runs),
        f"real: {runs} nanoGPT runs, second recipe": nanogpt(1, runs),
    }
SCENARIOS["3 runs, rough"] = simulated(3, 0.3)
