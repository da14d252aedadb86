"""Small simulated experiments for `hs.model`, one for each family."""

import numpy as np
import pandas as pd
from scipy.special import expit

import howsure as hs

FORMULA = "y ~ arch + x + (1 | seed)"
OUTCOMES = {
    "normal": lambda eta, rng: rng.normal(eta, 0.4),
    "student": lambda eta, rng: eta + 0.3 * rng.standard_t(3, len(eta)),
    "lognormal": lambda eta, rng: rng.lognormal(eta, 0.3),
    "beta": lambda eta, rng: rng.beta(20 * expit(eta), 20 * expit(-eta)),
    "bernoulli": lambda eta, rng: rng.binomial(1, expit(eta)),
    "binomial": lambda eta, rng: rng.binomial(12, expit(eta)),
    "betabinomial": lambda eta, rng: rng.binomial(12, rng.beta(4 * expit(eta), 4 * expit(-eta))),
    "poisson": lambda eta, rng: rng.poisson(np.exp(1 + eta)),
    "negativebinomial": lambda eta, rng: rng.poisson(np.exp(1 + eta) * rng.gamma(2, 0.5, len(eta))),
    "ordinal": lambda eta, rng: 1 + np.digitize(rng.logistic(eta), [-1, 0.3, 1.5]),
}


def grid(**levels):
    return pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)


def experiment(family="normal", seeds=8, each=6, key=0):
    rng = np.random.default_rng(key)
    rows = grid(arch=["resnet", "vit"], seed=range(seeds), i=range(each)).drop(columns="i")
    rows["x"] = rng.normal(3, 2, len(rows))
    eta = 0.6 * (rows["arch"] == "vit") + 0.2 * (rows["x"] - 3)
    eta += rng.normal(0, 0.7, seeds)[rows["seed"]]
    return rows.assign(y=OUTCOMES[family](eta.to_numpy(), rng))


def fitted(family="normal", formula=FORMULA, rows=None, **options):
    options |= {"trials": 12} if family in ("binomial", "betabinomial") else {}
    return hs.model(formula, experiment(family) if rows is None else rows, family, **options)
