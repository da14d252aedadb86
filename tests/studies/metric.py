"""Coverage of `metric`. Where data is discrete, each data set draws its truth from a band."""

import warnings
from functools import cache, partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sacrebleu
from scipy import signal, special, stats
from sklearn import metrics

import howsure as hs
from studies import public
from studies.harness import ours

REPEATS, SLICE = 400, 2
# Fewer than the default, which only adds Monte Carlo error to the intervals' ends.
RESAMPLES = 2000
MACRO = {"average": "macro"}


class Case(NamedTuple):
    """The arguments of `metric`. With two systems, the truth is their difference."""

    name: Any
    arrays: list
    truth: float
    options: dict = MappingProxyType({})
    paired = property(lambda self: isinstance(self.arrays[-1], dict))
    quantity = property(lambda self: "difference" if self.paired else "metric")


def analyse(case, rng):
    result = hs.metric(case.name, *case.arrays, **{"resamples": RESAMPLES, **case.options}, rng=rng)
    return ours(result.compare("a", "b") if case.paired else result, case.truth, name=case.quantity)


def area(truth, scores):
    positives = truth.sum(-1)
    ranks = (stats.rankdata(scores, axis=-1) * truth).sum(-1)
    return (ranks - positives * (positives + 1) / 2) / (positives * (truth.shape[-1] - positives))


def macro_f1(truth, output):
    size, rows = int(max(truth.max(), output.max())) + 1, np.arange(truth.size // truth.shape[-1])
    hits, true, predicted = (
        np.bincount((x + size * rows[:, None]).astype(int).ravel(), weights, size * len(rows))
        for x, weights in [(truth, (truth == output).ravel()), (truth, None), (output, None)]
    )
    return np.nanmean((2 * hits / (true + predicted)).reshape(*truth.shape[:-1], size), axis=-1)


def pearson(x, y):
    return np.mean(stats.zscore(x, axis=-1) * stats.zscore(y, axis=-1), axis=-1)


# scikit-learn's values along the last axis, as its own functions would take SciPy hours.
VECTORISED = {
    "mean": lambda x: x.mean(-1),
    "median": lambda x: np.median(x, -1),
    "p90": lambda x: np.quantile(x, 0.9, -1),
    "std": lambda x: x.std(-1, ddof=1),
    "accuracy": lambda y, p: (y == p).mean(-1),
    "precision": lambda y, p: (y * p).sum(-1) / np.maximum(p.sum(-1), 1),
    "recall": lambda y, p: (y * p).sum(-1) / np.maximum(y.sum(-1), 1),
    "f1": lambda y, p: 2 * (y * p).sum(-1) / np.maximum((y + p).sum(-1), 1),
    "auc": area,
    "mae": lambda y, p: np.abs(y - p).mean(-1),
    "rmse": lambda y, p: np.sqrt(np.square(y - p).mean(-1)),
    "r2": lambda y, p: 1 - np.square(y - p).mean(-1) / y.var(-1),
    "pearson": pearson,
    "spearman": lambda x, y: pearson(*stats.rankdata([x, y], axis=-1)),
}


def scipy_bootstrap(method, case):
    """For up to 500 independent items. Resamples in which the metric is undefined are left out."""
    function = macro_f1 if case.options == MACRO else VECTORISED.get(case.name)
    *shared, last = case.arrays
    outputs = list(last.values()) if case.paired else [last]
    if function is None or case.options not in ({}, MACRO) or len(outputs[0]) > 500:
        return None

    def statistic(*arrays, axis):
        first, *second = (function(*arrays[: len(shared)], y) for y in arrays[len(shared) :])
        return first - sum(second)

    run = partial(stats.bootstrap, [*shared, *outputs], statistic, paired=True, rng=0)
    with warnings.catch_warnings(action="ignore"):
        found = run(n_resamples=RESAMPLES, method="percentile")
        values = found.bootstrap_distribution
        found.bootstrap_distribution = values[np.isfinite(values)]
        found = run(n_resamples=0, bootstrap_result=found, method=method)
    return {case.quantity: (found.confidence_interval, case.truth)}


def scipy_quantile_test(case):
    if case.name not in ("median", "p90") or case.paired or case.options:
        return None
    (values,), share = case.arrays, 0.9 if case.name == "p90" else 0.5
    ends = stats.quantile_test(values, p=share).confidence_interval()
    # With too few values it has no end on one side.
    return {case.quantity: (ends, case.truth)} if np.isfinite(ends).all() else None


def sacrebleu_bootstrap(case):
    """The interval that `sacrebleu --confidence` prints."""
    if case.name not in ("bleu", "chrf") or case.paired:
        return None
    truth, output = map(list, case.arrays)
    scorer = sacrebleu.BLEU() if case.name == "bleu" else sacrebleu.CHRF()
    score = scorer.corpus_score(output, [truth], n_bootstrap=1000)
    return {case.quantity: ((score._mean - score._ci, score._mean + score._ci), case.truth)}


PEERS = {
    "SciPy BCa": partial(scipy_bootstrap, "bca"),
    "SciPy percentile": partial(scipy_bootstrap, "percentile"),
    "SciPy quantile_test": scipy_quantile_test,
    "sacreBLEU": sacrebleu_bootstrap,
}
PEER_REPEATS = dict.fromkeys(["SciPy BCa", "SciPy percentile", "sacreBLEU"], 200)


def labels(rng, n, rate=0.1):
    """Random labels, drawn again until both classes occur: without them an AUC is undefined."""
    while not np.ptp(truth := (rng.random(n) < rate) * 1):
        pass
    return truth


def classifier(rng, truth, recall, false_alarms):
    return (rng.random(len(truth)) < np.where(truth, recall, false_alarms)) * 1


def true_f1(recall, false_alarms, rate=0.1):
    return 2 * rate * recall / (rate * (1 + recall) + (1 - rate) * false_alarms)


def gap(area):
    """The distance between two unit normals that gives this AUC."""
    return np.sqrt(2) * special.ndtri(area)


def skewed(name, n, rng):
    truth = {"median": 1, "p90": np.exp(special.ndtri(0.9)), "mean": np.exp(0.5)}[name]
    return Case(name, [rng.lognormal(size=n)], truth)


def normal(name, n, rng):
    return Case(name, [rng.normal(size=n)], 1 if name == "std" else 0)


def f1(n, rng):
    rates, truth = (rng.uniform(0.5, 0.95), rng.uniform(0.01, 0.1)), (rng.random(n) < 0.1) * 1
    return Case("f1", [truth, classifier(rng, truth, *rates)], true_f1(*rates))


def auc(n, rng, rate=0.1, band=(0.7, 0.95), stratified=False):
    area, truth = rng.uniform(*band), labels(rng, n, rate)
    if stratified:
        truth = (np.arange(n) < rate * n) * 1
    scores = truth * gap(area) + rng.normal(size=n)
    return Case("auc", [truth, scores], area, {"strata": truth} if stratified else {})


def average_precision(n, rng):
    shift, truth = gap(rng.uniform(0.7, 0.97)), labels(rng, n)
    recall = (np.arange(2000) + 0.5) / 2000
    area = np.mean(recall / (recall + 9 * special.ndtr(special.ndtri(recall) - shift)))
    scores = truth * shift + rng.normal(size=n)
    return Case("average_precision", [truth, scores], area)


def mcc(n, rng):
    recall, alarms, truth = rng.uniform(0.5, 0.95), rng.uniform(0.01, 0.1), labels(rng, n)
    flagged = 0.1 * recall + 0.9 * alarms
    value = (recall - alarms) * np.sqrt(0.09 / (flagged * (1 - flagged)))
    return Case("mcc", [truth, classifier(rng, truth, recall, alarms)], value)


def many_classes(name, size, n, rng):
    """Classes of unequal size. A mistake is a guess in proportion to those sizes."""
    shares = np.linspace(1, 3, size) / (2 * size)
    skill, (truth, guess) = rng.uniform(0.5, 0.9), rng.choice(size, (2, n), p=shares)
    output = np.where(rng.random(n) < skill, truth, guess)
    return Case(name, [truth, output], skill + (1 - skill) / size, MACRO if name == "f1" else {})


def regression(name, n, rng):
    output, rho = rng.normal(size=n), rng.uniform(0.5, 0.95)
    noise = np.sqrt(1 / rho**2 - 1)
    truth = {
        "mae": noise * np.sqrt(2 / np.pi),
        "rmse": noise,
        "r2": rho**2,
        "pearson": rho,
        "spearman": 6 / np.pi * np.arcsin(rho / 2),
    }[name]
    return Case(name, [output + noise * rng.normal(size=n), output], truth)


def ratings(rng):
    shares = rng.dirichlet([2, 2, 4, 6, 4])
    values = 1 + rng.choice(5, 100, p=shares)
    return Case("median", [values], 1 + np.searchsorted(shares.cumsum(), 0.5))


def clustered(name, rng):
    """15 clusters of 2 to 40 items. Half of the noise's variance is shared within a cluster."""
    cluster = np.repeat(np.arange(15), rng.integers(2, 41, 15))
    truth = labels(rng, len(cluster), 0.3)
    noise = (rng.normal(size=(15, 2))[cluster, truth] + rng.normal(size=len(cluster))) / np.sqrt(2)
    scores = 1.5 * truth + noise
    arrays, value = {
        "auc": ((truth, scores), special.ndtr(1.5 / np.sqrt(2))),
        "f1": ((truth, scores > 1), true_f1(special.ndtr(0.5), special.ndtr(-1), 0.3)),
    }.get(name, ((noise,), 0))
    return Case(name, arrays, value, {"cluster": cluster})


def few_clusters(rng):
    """6 clusters of 40 items. A quarter of the noise's variance is shared within a cluster."""
    cluster = np.repeat(np.arange(6), 40)
    truth = labels(rng, len(cluster), 0.3)
    noise = rng.normal(size=(6, 2))[cluster, truth] / 2 + rng.normal(size=240) * np.sqrt(0.75)
    value = special.ndtr(1.5 / np.sqrt(2))
    return Case("auc", [truth, 1.5 * truth + noise], value, {"cluster": cluster})


def serial(rng):
    values = signal.lfilter([1], [1, -0.8], rng.normal(size=1100))[100:]
    return Case("mean", [values], 0, {"block": "auto"})


def difference(name, n, rng):
    """Two systems that share most of their noise."""
    truth = labels(rng, n, 0.2)
    noise = 0.9 * rng.normal(size=n) + np.sqrt(0.19) * rng.normal(size=(2, n))
    shifts = rng.uniform(1, 2) + np.array([rng.uniform(0, 0.3), 0])
    scores = shifts[:, None] * truth + noise
    shared, outputs, values = {
        "auc": ([truth], scores, special.ndtr(shifts / np.sqrt(2))),
        "f1": ([truth], scores > 1, true_f1(special.ndtr(shifts - 1), special.ndtr(-1), 0.2)),
    }.get(name, ([], shifts[:, None] + noise, shifts))
    return Case(name, [*shared, dict(zip("ab", outputs, strict=True))], values[0] - values[1])


def own_accuracy(rng):
    rate, truth = rng.uniform(0.8, 0.99), labels(rng, 30, 0.5)
    output = classifier(rng, truth, rate, 1 - rate)
    return Case(lambda y, p: (y == p).mean(), [truth, output], rate, {"resamples": 1000})


def own_mean(rng):
    return Case(lambda x: x.sum() / len(x), [rng.normal(size=10)], 0, {"resamples": 1000})


@cache
def corpus():
    """3,000 made-up segments, each with its own rate of wrong words, and their corpus BLEU."""
    rng, pairs = np.random.default_rng(0), []
    for length in 4 + stats.nbinom.rvs(3, 0.17, size=3000, random_state=rng):
        words, others = rng.zipf(1.2, (2, length)) % 5000
        output = np.where(rng.random(length) < rng.beta(3, 5), others, words)
        pairs.append(
            [" ".join(f"w{word}" for word in row) for row in (words, output[: length - 1])]
        )
    references, outputs = map(list, zip(*pairs, strict=True))
    return np.array(pairs), sacrebleu.corpus_bleu(outputs, [references]).score


def bleu(n, rng):
    pairs, truth = corpus()
    return Case("bleu", rng.choice(pairs, n).T, truth)


def heavy_errors(name, n, rng):
    """Errors from t(5), whose size grows with the prediction."""
    output = rng.uniform(0.5, 1.5, n)
    errors = stats.t(5)
    truth = {"mae": 2 * 5 / 4 * errors.pdf(0), "rmse": np.sqrt(errors.var() * 13 / 12)}[name]
    return Case(name, [output + output * rng.standard_t(5, n), output], truth)


def near_one(n, rng):
    return Case("mean", [rng.beta(4, 0.5, n)], 4 / 4.5)


def tied_auc(rng):
    """Scores from 0 to 4."""
    truth, rates = labels(rng, 80, 0.3), np.array([0.3, rng.uniform(0.5, 0.8)])
    low, high = stats.binom.pmf(np.arange(5), 4, rates[:, None])
    return Case("auc", [truth, rng.binomial(4, rates[truth])], high @ (low.cumsum() - low / 2))


def rare_retrieval(name, rng):
    recall, alarms = rng.uniform(0.6, 0.99), rng.uniform(0.002, 0.03)
    truth = labels(rng, 300, 0.03)
    value = recall if name == "recall" else 0.03 * recall / (0.03 * recall + 0.97 * alarms)
    return Case(name, [truth, classifier(rng, truth, recall, alarms)], value)


def correlation(rho, n, rng):
    x, noise = rng.normal(size=(2, n))
    return Case("pearson", [x, rho * x + np.sqrt(1 - rho**2) * noise], rho)


@cache
def population(source, name):
    """All of a real data set, as the truth and each system's outputs, with each system's value."""
    if source == "imagenette":
        items = public.imagenette_items()
        shared, outputs = items["gtlabel"].to_numpy(), items.filter(like="_seed").to_numpy().T
    elif source == "wmt":
        folder = public.path("wmt17_en_de")
        files = folder / "reference.de", *sorted(folder.glob("newstest*online*"))
        shared, *outputs = (np.array(f.read_text("utf-8").split("\n")[:-1], object) for f in files)
    elif source == "timm":
        models = pd.read_csv(public.path("timm/results-imagenet.csv"), thousands=",")
        shared, outputs = np.log(models["param_count"].to_numpy()), [models["top1"].to_numpy()]
    else:
        items = pd.read_csv(public.path("calibration/probs_resnet110_c100_logits.csv"))
        truth, predicted, confidence = items.to_numpy().T
        shared, outputs = truth, [predicted]
        if name in ("auc", "average_precision"):
            shared, outputs = (truth != predicted) * 1, [-confidence]
    return shared, outputs, [REFERENCES[name](shared, output) for output in outputs]


def real(source, name, n, rng, paired=False):
    shared, outputs, values = population(source, name)
    rows, (a, *others) = rng.choice(len(shared), n), rng.permutation(len(outputs))
    output, truth = outputs[a][rows], values[a]
    if paired:
        output, truth = {"a": output, "b": outputs[others[0]][rows]}, truth - values[others[0]]
    return Case(name, [shared[rows], output], truth, MACRO if name == "f1" else {})


REFERENCES = {
    "accuracy": metrics.accuracy_score,
    "f1": partial(metrics.f1_score, **MACRO),
    "mcc": metrics.matthews_corrcoef,
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "pearson": lambda x, y: stats.pearsonr(x, y).statistic,
    "spearman": lambda x, y: stats.spearmanr(x, y).statistic,
    "bleu": lambda truth, output: sacrebleu.corpus_bleu(list(output), [list(truth)]).score,
    "chrf": lambda truth, output: sacrebleu.corpus_chrf(list(output), [list(truth)]).score,
}
SIZES = (30, 100, 1000)
SCENARIOS = {
    **{f"{m}, lognormal, n = {n}": partial(skewed, m, n) for m in ("median", "p90") for n in SIZES},
    **{f"F1, 10% positives, n = {n}": partial(f1, n) for n in SIZES},
    **{f"AUC, 10% positives, n = {n}": partial(auc, n) for n in SIZES},
    "AUC of 0.95 to 0.995, n = 30": partial(auc, 30, rate=0.5, band=(0.95, 0.995)),
    "AUC, n = 14 in two strata": partial(auc, 14, rate=0.5, stratified=True),
    "average precision, 10% positives, n = 100": partial(average_precision, 100),
    "MCC, 10% positives, n = 100": partial(mcc, 100),
    "macro F1, 3 classes, n = 30": partial(many_classes, "f1", 3, 30),
    "macro F1, 50 classes, n = 400": partial(many_classes, "f1", 50, 400),
    "balanced accuracy, 10 classes, n = 60": partial(many_classes, "balanced_accuracy", 10, 60),
    "mean, normal, n = 5": partial(normal, "mean", 5),
    "mean, lognormal, n = 30": partial(skewed, "mean", 30),
    "std, normal, n = 30": partial(normal, "std", 30),
    "median of ratings from 1 to 5, n = 100": ratings,
    **{
        f"{m}, n = 30": partial(regression, m, 30)
        for m in ("mae", "rmse", "r2", "pearson", "spearman")
    },
    "BLEU, n = 30": partial(bleu, 30),
    **{f"{m}, 15 unequal clusters": partial(clustered, m) for m in ("mean", "median", "f1", "auc")},
    "auc, 6 clusters": few_clusters,
    "mean, AR(1) at 0.8, n = 1000 in blocks": serial,
    **{
        f"difference in {m}, n = {n}": partial(difference, m, n)
        for m, n in [("mean", 10), ("median", 100), ("f1", 100), ("auc", 50)]
    },
    "own function: accuracy of 0.8 to 0.99, n = 30": own_accuracy,
    "own function: mean, n = 10": own_mean,
    "mean of scores from Beta(4, 0.5), n = 20": partial(near_one, 20),
    "mean, lognormal, n = 300": partial(skewed, "mean", 300),
    "mean, normal, n = 5,000": partial(normal, "mean", 5000),
    "mae, uneven t(5) errors, n = 50": partial(heavy_errors, "mae", 50),
    "rmse, uneven t(5) errors, n = 200": partial(heavy_errors, "rmse", 200),
    "pearson of 0.98, n = 12": partial(correlation, 0.98, 12),
    "pearson of 0, n = 12": partial(correlation, 0, 12),
    "AUC of tied scores, n = 80": tied_auc,
    **{f"{m}, 3% positives, n = 300": partial(rare_retrieval, m) for m in ("precision", "recall")},
    "real: accuracy, 50 Imagenette images": partial(real, "imagenette", "accuracy", 50),
    "real: macro F1, 50 Imagenette images": partial(real, "imagenette", "f1", 50),
    "real: macro F1, 300 Imagenette images": partial(real, "imagenette", "f1", 300),
    "real: MCC, 100 Imagenette images": partial(real, "imagenette", "mcc", 100),
    "real: difference in macro F1, 200 Imagenette images": partial(
        real, "imagenette", "f1", 200, paired=True
    ),
    "real: macro F1, 500 CIFAR-100 images": partial(real, "cifar", "f1", 500),
    **{
        f"real: {title} of confidence for errors, {n} CIFAR-100 images": partial(
            real, "cifar", m, n
        )
        for title, m, n in [
            ("AUC", "auc", 40),
            ("AUC", "auc", 400),
            ("average precision", "average_precision", 100),
        ]
    },
    **{
        f"real: {m} of size and accuracy, 50 timm models": partial(real, "timm", m, 50)
        for m in ("pearson", "spearman")
    },
    "real: BLEU, 20 WMT17 segments": partial(real, "wmt", "bleu", 20),
    "real: BLEU, 150 WMT17 segments": partial(real, "wmt", "bleu", 150),
    "real: chrF, 30 WMT17 segments": partial(real, "wmt", "chrf", 30),
    "real: difference in BLEU, 50 WMT17 segments": partial(real, "wmt", "bleu", 50, paired=True),
}
LIMITS = {
    "mean, lognormal, n = 8": partial(skewed, "mean", 8),
    "rmse, uneven t(5) errors, n = 15": partial(heavy_errors, "rmse", 15),
    "real: macro F1, 100 CIFAR-100 images, most classes seen once or never": partial(
        real, "cifar", "f1", 100
    ),
}
FEWER = {
    name: 300
    for name in SCENARIOS
    if any(word in name for word in ("BLEU", "chrF", "own function", "CIFAR", "5,000"))
}
