"""What a scenario is, and the helpers that scenarios share.

A scenario's function takes a generator and a level, and simulates and analyses one data set.
Its name starts with the analysis. By its kind, it returns:

- coverage: the Result, the truth, and the quantity and label that are judged;
- probabilities: pairs of a stated probability and whether the statement is true;
- verdicts: for each comparison, the true gap, howsure's verdict, and a plain test's signed finding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

# Even quantiles: a mean over them is an expectation, with far less error than a simulation's.
UNIFORM = (np.arange(20_000) + 0.5) / 20_000
NORMAL = stats.norm.ppf(UNIFORM)


@dataclass(frozen=True)
class Scenario:
    kind: str
    name: str
    repeats: int
    study: Callable
    apart: bool  # It goes beyond a limit that the docs state.
    confidence: bool  # The docs give the quantity a confidence interval.


SCENARIOS: dict[str, Scenario] = {}


def scenario(kind, name, repeats, *, apart=False, confidence=True, **settings):
    def register(study):
        bound = partial(study, **settings)
        SCENARIOS[name] = Scenario(kind, name, repeats, bound, apart, confidence)
        return study

    return register


covers = partial(scenario, "coverage")


def long(scores, *axes):
    """A row for each cell of an array, with its position along each axis."""
    index = pd.MultiIndex.from_product([range(n) for n in scores.shape], names=axes)
    return pd.DataFrame({"score": scores.ravel().astype(float)}, index).reset_index()


def heavy(rng, size):
    """Student's t with 5 degrees of freedom, scaled to an sd of 1."""
    return rng.standard_t(5, size) * np.sqrt(3 / 5)


def skewed(rng, size):
    """Mean 0 and sd 1, with a long tail of bad scores: the skewness is −1.4."""
    return (2 - rng.gamma(2, size=size)) / np.sqrt(2)


def answers(rng, accuracy, n):
    """Models × items, right with these chances, on items that share their difficulty."""
    luck = 0.8 * rng.normal(size=n) + 0.6 * rng.normal(size=(len(accuracy), n))
    return (luck < stats.norm.ppf(accuracy).reshape(len(accuracy), -1)).astype(int)


def votes(rng, ratings, n, *, shown=None, prompts=None):
    """Votes with ties, whose expected scores follow the ratings. Prompts suit some models."""
    weights = np.ones(len(ratings)) if shown is None else np.asarray(shown)
    a, b = np.argsort(rng.exponential(size=(n, len(ratings))) / weights)[:, :2].T
    p = 1 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400))
    table = pd.DataFrame({"model_a": a, "model_b": b})
    if prompts:
        table["prompt"] = prompt = rng.integers(prompts, size=n)
        suits = rng.uniform(-0.5, 0.5, (len(ratings), prompts))
        p = p + (suits[a, prompt] - suits[b, prompt]) * np.minimum(p, 1 - p)
    half_tie, u = 0.25 * np.minimum(p, 1 - p), rng.random(n)
    winner = np.select([u < p - half_tie, u < p + half_tie], ["model_a", "tie"], "model_b")
    return table.assign(winner=winner)
