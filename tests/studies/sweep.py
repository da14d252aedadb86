"""Coverage of a search's shares of the variance, its winner's true score, and its best of n."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import peers

import howsure as hs
from studies import public
from studies.harness import by_upper_end, ours

REPEATS, SLICE = 100, 2
PEER_REPEATS = {"opda": 20}
GRID = [
    "decoder_dropout",
    "decoder_dropout_hidden",
    "encoder_dropout",
    "learning_rate",
    "delta_scheme",
]
TUNED = ["num_train_epochs", "train_batch_size", "learning_rate", "warmup_steps", "cls_drop_out"]
BUDGETS = (1, 2, 4, 8, 16)


class Case(NamedTuple):
    """Trials, a population's scores, and where known the shares and each trial's true score."""

    trials: pd.DataFrame
    population: np.ndarray
    options: dict
    shares: dict | None = None
    true_scores: np.ndarray | None = None

    @property
    def best_of(self):
        sign = -1 if self.options.get("better") == "lower" else 1
        return {n: sign * np.quantile(sign * self.population, 0.5 ** (1 / n)) for n in BUDGETS}


def fit(case, rng):
    return hs.sweep(case.trials, score="score", **case.options, rng=rng)


def analyse(case, rng):
    result = fit(case, rng)
    found = ours(result, case.best_of, "best_of")
    # Order statistics bound only the budgets that the trials can.
    found["best_of", "confidence"] = [pair for pair in found["best_of", "confidence"] if pair[0]]
    found["best of 16", "HPD"] = found["best_of", "HPD"][-1]
    if case.shares:
        found |= by_upper_end(ours(result, case.shares))
    if case.true_scores is not None:
        winner = result.quantity("shrunk_score").labels[0]
        found |= ours(
            result, {winner: case.true_scores[winner]}, "shrunk_score", name="winner's shrunk_score"
        )
    return found


def opda(case):
    if len(case.trials) != 48:
        return {}
    ends = peers.ask(
        "optuna", "studies.search_peers:opda_band", case.trials["score"].to_numpy(), BUDGETS
    )
    pairs = list(zip(np.clip(ends, 0, 1), case.best_of.values(), strict=True))
    return {"best_of": pairs, "best of 16": pairs[-1]}


PEERS = {"opda": opda}


def _landscape(rng, count, noise):
    """A peak in a log rate, a slope, an optimiser with its own setting, and one that is idle."""
    rate, slope, idle, momentum = rng.random((4, count))
    is_sgd = rng.random(count) < 0.5
    parts = {
        "rate": -8 * (rate - 0.6) ** 2,
        "slope": slope,
        "optimiser": -0.5 * is_sgd,
        "momentum": is_sgd * (momentum - 0.5),
        "idle": 0 * idle,
    }
    true = sum(parts.values()) + 2 * (rate - 0.5) * (slope - 0.5)
    trials = pd.DataFrame({"rate": 10 ** (4 * rate - 5), "slope": slope, "idle": idle})
    trials["optimiser"], trials["momentum"] = (
        np.where(is_sgd, "sgd", "adam"),
        np.where(is_sgd, momentum, np.nan),
    )
    return trials.assign(score=rng.normal(true, noise)), true, parts


@cache
def _population(noise):
    trials, _, parts = _landscape(np.random.default_rng(0), 200_000, noise)
    return trials["score"].to_numpy(), {
        k: v.var() / trials["score"].var() for k, v in parts.items()
    }


def simulated(count, noise, is_known=False):
    def simulate(rng):
        (trials, true, parts), (scores, shares) = _landscape(rng, count, noise), _population(noise)
        options = {"settings": list(parts), "prior": {"seed_sd": noise} if is_known else None}
        return Case(trials, scores, options, shares, true)

    return simulate


@cache
def _grid():
    runs = pd.read_csv(public.path("mt_runs/mt_grid_runs.csv")).rename(columns={"ter": "score"})
    shares = {
        x: runs.groupby(x)["score"].transform("mean").var() / runs["score"].var() for x in GRID
    }
    # A share that rounds to nothing is judged as one of zero.
    return runs, {name: round(share, 3) for name, share in shares.items()}


def translation(rng):
    runs, shares = _grid()
    return Case(
        runs.sample(100, random_state=rng),
        runs["score"].to_numpy(),
        {"settings": GRID, "better": "lower"},
        shares,
    )


def tuning(name):
    def simulate(rng):
        every = pd.read_csv(public.path(f"tuning/{name}.csv")).rename(
            columns={"matched_best": "score"}
        )
        trials = every.sample(48, random_state=rng)[[*TUNED, "score"]]
        return Case(trials, every["score"].to_numpy(), {"settings": TUNED})

    return simulate


SCENARIOS = {
    "30 trials, noise from the residual": simulated(30, 0.3),
    "100 trials, noise from the residual": simulated(100, 0.3),
    "100 trials, little noise, known": simulated(100, 0.05, is_known=True),
    "100 trials, much noise, known": simulated(100, 1.0, is_known=True),
    "real: 100 of a grid's 324 translation runs": translation,
    "real: 48 trials of DeBERTa": tuning("deberta"),
    "real: 48 trials of DeBERTaV3": tuning("deberta_v3"),
}


def errors_beside_fanova(repeats=20):
    """The root mean squared error of the grid's shares, from 100 of its runs."""
    errors = {"howsure": [], "fANOVA": [], "fANOVA, given the settings' total share": []}
    for i in range(repeats):
        case = translation(rng := np.random.default_rng(i))
        truth, result = np.array(list(case.shares.values())), fit(case, rng)
        columns = {name: case.trials[name].tolist() for name in [*GRID, "score"]}
        theirs = np.array(peers.ask("optuna", "studies.search_peers:fanova", columns))
        found = (
            [result.credible(label=name).estimate for name in GRID],
            theirs,
            theirs * truth.sum(),
        )
        for own, shares in zip(errors.values(), found, strict=True):
            own.append(shares - truth)
    return {name: round(float(np.sqrt(np.mean(np.square(own)))), 3) for name, own in errors.items()}


if __name__ == "__main__":
    print(errors_beside_fanova())
