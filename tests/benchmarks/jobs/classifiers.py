"""A classifier's classes and curves."""

import numpy as np

from benchmarks.job import Job, Peer, faster, memory, package, sizes


def answers(rng, items, classes):
    labels = rng.integers(classes, size=items)
    guesses = np.where(rng.random(items) < 0.8, labels, rng.integers(classes, size=items))
    return {"label": labels, "prediction": guesses}


def scores(rng, items):
    labels = rng.random(items) < 0.3
    return {"label": labels * 1, "prediction": 1 / (1 + np.exp(-rng.normal(2 * labels - 1.5)))}


def probabilities(rng, items, classes):
    """Made in place, which keeps the peak low."""
    labels, values = rng.integers(classes, size=items), rng.standard_exponential((items, classes))
    values[np.arange(items), labels] += rng.exponential(20, items)
    values /= values.sum(axis=1, keepdims=True)
    return {"label": labels, "prediction": values}


def by_howsure(data):
    return package().classifier(data["label"], data["prediction"])


def by_prob_conf_mat(data):
    """With as many draws as howsure takes, and the same four quantities."""
    from prob_conf_mat import Study

    size = data["label"].max() + 1
    counts = np.bincount(data["label"] * size + data["prediction"], minlength=size**2)
    study = Study(seed=0, num_samples=4000, ci_probability=0.95)
    priors = {"prevalence_prior": 0, "confusion_prior": 1 / size}
    study.add_experiment("a/a", confusion_matrix=counts.reshape(size, size), **priors)
    for metric in ("acc", "ppv", "tpr", "f1"):
        study.add_metric(metric)
        for label in [None] if metric == "acc" else range(size):
            study.report_metric_summaries(metric, class_label=label, table_fmt="plain")
    draws = study.get_metric_samples("f1", "a/a", "posterior").values[:, 0]
    return {"credible": np.quantile(draws, [0.5, 0.025, 0.975])}


def by_rocci(data):
    from rocci import roc_band

    band = roc_band(data["label"], data["prediction"], random_state=0)
    return {"confidence": [np.interp(0.1, band.fpr, band.tpr), np.nan, np.nan]}


CLASSES = Job(
    "classifier",
    "items × classes",
    [(300, 3), (10_000, 10), (10_000, 100)],
    answers,
    by_howsure,
    [Peer("prob_conf_mat", "classifiers", by_prob_conf_mat, tolerance=0.15)],
    pick=("f1", 0),
)
ROC = Job(
    "classifier: ROC band",
    "items",
    sizes(300, 10_000, 100_000),
    scores,
    lambda data: by_howsure(data).curve("roc"),
    [Peer("rocci", "classifiers", by_rocci, tolerance=0.1)],
    pick=("true_positive_rate", 0.1),
    limit="rocci is compiled Rust. Over half of howsure's time goes to the AUC's two intervals, "
    "and a first call imports ArviZ.",
)

JOBS = [
    CLASSES,
    CLASSES.command(
        "classifier data.csv --labels label --predictions prediction", sizes=[(10_000, 10)]
    ),
    ROC,
    CLASSES.target("10 classes", (10_000, 10), faster("prob_conf_mat", 2)),
    ROC.target("ROC band of 10,000 items", (10_000,), faster("rocci", 2)),
    CLASSES.target(
        "probabilities of 1,000 classes",
        (50_000, 1000),
        memory(1000),
        make=probabilities,
        peers=[],
        once=True,
    ),
]
