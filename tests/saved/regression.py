"""Small results of `regression`, `mean`, `rate` and `summarize`."""

import numpy as np

import howsure as hs


def runs():
    rng = np.random.default_rng(0)
    size, arch = np.linspace(6, 9, 24), np.resize(["cnn", "vit"], 24)
    loss = 2 - 0.1 * size + 0.05 * (arch == "vit") + 0.01 * rng.standard_normal(24)
    return {"log size": size, "arch": arch, "eval/loss": loss}


def values():
    return np.random.default_rng(0).normal(40, 2, 24)


def two_modes():
    rng = np.random.default_rng(0)
    return {
        "gap": rng.normal(rng.choice([-5, 5], (2, 300))),
        "effect": rng.normal(size=(2, 300, 2)),
    }


CLUSTER = np.repeat(np.arange(8), 3)

RESULTS = {
    "regression": lambda: hs.regression(
        runs(), y="eval/loss", x=["log size", "arch"], prior={"log size": (0, 1)}
    ),
    "regression_uneven": lambda: hs.regression(
        {"x": values(), "y": np.exp(values() - 40)}, y="y", x="x"
    ),
    "regression_student": lambda: hs.regression(
        runs(), y="eval/loss", x="log size", noise="student", noise_x="arch"
    ),
    "mean": lambda: hs.mean(values(), prior=(40, 5)),
    "mean_skewed": lambda: hs.mean(np.exp(values() / 2 - 20)),
    "mean_estimate": lambda: hs.mean(estimate=2, se=1),
    "mean_serial": lambda: hs.mean(values(), serial=True),
    "mean_outcomes": lambda: hs.mean(values() > 39),
    "mean_clustered_outcomes": lambda: hs.mean(values() > 39, cluster=CLUSTER),
    "rate": lambda: hs.rate([1, 9, 0, 22, 3], 100, prior=(2, 10)),
    "rate_one_count": lambda: hs.rate(3, 100),
    "summarize": lambda: hs.summarize(two_modes()),
}
