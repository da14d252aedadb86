"""Coverage of a classifier's calibration errors, scores and bins.

A population is a set of claimed probabilities with the true probability at each. The truth is the
population's value in the bins of the data set.
"""

import warnings
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

import howsure as hs
from studies import public
from studies.harness import by_upper_end, ours

REPEATS, SLICE = 400, 4
PEER_REPEATS = {"SciPy": 100}
# BCa's jackknife takes time and memory in the square of the items.
MOST_BOOTSTRAPPED = 1000
ERRORS = ("ece", "mce", "miscalibration_area", "ence")
_GRID = (np.arange(200_000) + 0.5) / 200_000


class Case(NamedTuple):
    labels: np.ndarray
    probabilities: np.ndarray
    options: dict
    truths: dict


def analyse_all(result, truths):
    """A posterior has no mass on an error of exactly zero, so there its upper end is judged."""
    found = {k: v for name, truth in truths.items() for k, v in ours(result, truth, name).items()}
    credible = {k: v for k, v in found.items() if k[0] in ERRORS and k[1] != "confidence"}
    return found | by_upper_end(credible)


def analyse(case, rng):
    result = hs.calibration(case.labels, case.probabilities, **case.options, rng=rng)
    return analyse_all(result, case.truths)


def bootstrap(statistics, n, truths):
    """SciPy's default interval, BCa, for each row that a function of item numbers returns."""
    with warnings.catch_warnings(action="ignore"):
        found = stats.bootstrap([np.arange(n)], statistics, n_resamples=999, rng=0)
    ends = np.sort(np.transpose(found.confidence_interval))
    return {name: (pair, truths[name]) for name, pair in zip(truths, ends, strict=False)}


def by_bin(codes, values, bins):
    """The sums over the last axis, in a last axis of bins."""
    rows = np.arange(codes.size // codes.shape[-1]).reshape(*codes.shape[:-1], 1)
    sums = np.bincount((rows * bins + codes).ravel(), values.ravel(), rows.size * bins)
    return sums.reshape(*codes.shape[:-1], bins)


def scipy_bootstrap(case):
    y, p = case.labels, case.probabilities
    if p.ndim > 1 or len(p) > MOST_BOOTSTRAPPED:
        return None
    edges = _edges(p, case.options)
    codes, scores = np.searchsorted(edges, p), _scores(p, y.astype(float))

    def statistics(rows, axis):
        parts = (y - p)[rows], np.ones(rows.shape)
        excess, sizes = (by_bin(codes[rows], part, len(edges) + 1) for part in parts)
        errors = np.abs(excess).sum(-1) / rows.shape[-1], (abs(excess) / sizes.clip(1)).max(-1)
        return np.stack([*errors, *(score[rows].mean(axis) for score in scores)])

    return bootstrap(statistics, len(p), case.truths)


PEERS = {"SciPy": scipy_bootstrap}


def _edges(claims, options):
    """The inner edges. Each belongs to the bin below it."""
    shares = np.arange(1, bins := options.get("bins", 15)) / bins
    if options.get("binning") == "equal-count":
        return np.quantile(claims, shares - 1e-9, method="inverted_cdf")
    return shares * (1 + 6e-8)


def _scores(p, q):
    """Each item's expected Brier score and log loss, for one probability or one for each class."""
    if p.ndim == 1:
        brier, loss = _scores(np.column_stack([1 - p, p]), np.column_stack([1 - q, q]))
        return brier / 2, loss
    loss = -(q * np.log(np.maximum(p, np.finfo(float).eps))).sum(axis=1)
    return (p**2 - 2 * p * q + q).sum(axis=1), loss


def _claims(p, q, kind):
    """For each set of bins, the claimed and the true probabilities."""
    if p.ndim == 1:
        return [(p, q)]
    if kind == "class-wise":
        return list(zip(p.T, q.T, strict=True))
    top = np.arange(len(p)), p.argmax(axis=1)
    return [(p[top], q[top])]


class Population:
    def __init__(self, p, q, kind=None):
        self.p, self.q, self.kind = p, q, kind
        self.scores = dict(zip(("brier", "log_loss"), map(np.mean, _scores(p, q)), strict=True))
        self.columns = []
        for claimed, true in _claims(p, q, kind):
            order = claimed.argsort()
            sums = np.column_stack([np.ones(len(p)), claimed[order], true[order]]).cumsum(axis=0)
            self.columns.append((claimed[order], np.vstack([np.zeros(3), sums])))

    def truths(self, p, options):
        """Those of the bins that the probabilities `p` fill."""
        ece, mce, accuracy = 0, 0, {}
        for k, (claims, _) in enumerate(_claims(p, p, self.kind)):
            (ordered, sums), edges = self.columns[k], _edges(claims, options)
            cuts = [0, *np.searchsorted(ordered, edges, side="right"), len(ordered)]
            sizes, claimed, true = np.diff(sums[cuts], axis=0).T
            ece += np.abs(true - claimed).sum() / len(ordered) / len(self.columns)
            for j in np.unique(np.searchsorted(edges, claims)).tolist():
                mce = max(mce, abs(true[j] - claimed[j]) / sizes[j])
                accuracy[(k, j) if self.kind == "class-wise" else j] = min(true[j] / sizes[j], 1)
        return {"ece": ece, "mce": mce, **self.scores, "accuracy": accuracy}

    def case(self, rng, n, **options):
        rows = rng.integers(len(self.p), size=n)
        p, labels = self.p[rows], _outcomes(self.q[rows], rng)
        return Case(labels, p, options | {"kind": self.kind}, self.truths(p, options))


def _outcomes(q, rng):
    if q.ndim == 1:
        return rng.random(len(q)) < q
    return (rng.random((len(q), 1)) > q.cumsum(axis=1)[:, :-1]).sum(axis=1)


CLAIMS = {
    "even": lambda u: u,
    "confident": lambda u: 1 - 0.75 * (1 - u) ** 6,
    "rare": lambda u: special.expit(special.ndtri(u) - 4),
    "tenths": lambda u: np.round(u, 1),
}
TRUTHS = {
    "calibrated": lambda p: p,
    "slightly overconfident": lambda p: special.expit(special.logit(p) / 1.15),
    "overconfident": lambda p: special.expit(special.logit(p) / 2),
    "underconfident": lambda p: special.expit(special.logit(p) * 2),
    "one bad bin": lambda p: p - 0.4 * ((p > 0.6) & (p <= 2 / 3)),
    "wavy": lambda p: p + 0.3 * p * (1 - p) * np.sin(8 * np.pi * p),
    "reversed": lambda p: 1 - p,
    "2% of labels flipped": lambda p: 0.02 + 0.96 * p,
}


@cache
def _simulated(claims, truth):
    return Population(p := CLAIMS[claims](_GRID), TRUTHS[truth](p))


def _binary(claims, truth, n, **options):
    name = ", ".join([f"{claims} claims", truth, f"n = {n:,}", *map(str, options.values())])
    name += " bins" * bool(options)
    return name, lambda rng: _simulated(claims, truth).case(rng, n, **options)


def _softmaxes(rng, classes, temperature, n):
    logits = 2.5 * rng.standard_normal((n, classes))
    return special.softmax(logits * temperature, axis=1), special.softmax(logits, axis=1)


@cache
def _class_scores(classes, temperature):
    scores = _scores(*_softmaxes(np.random.default_rng(0), classes, temperature, 100_000))
    return dict(zip(("brier", "log_loss"), map(np.mean, scores), strict=True))


def class_wise(rng, classes, temperature, n):
    """Here the bins' truth is that of the items' own true probabilities."""
    p, q = _softmaxes(rng, classes, temperature, n)
    truths = Population(p, q, "class-wise").truths(p, {}) | _class_scores(classes, temperature)
    return Case(_outcomes(q, rng), p, {"kind": "class-wise"}, truths)


@cache
def _confidences(name):
    table = pd.read_csv(public.path(f"calibration/{name}.csv"))
    correct = table["true_label"] == table["pred_label"]
    return Population(table["confidence"].to_numpy(), correct.to_numpy(float))


@cache
def _cifar10(kind):
    p, labels = (np.load(public.path(f"calibration/cifar10_{n}.npy")) for n in ("probs", "labels"))
    return Population(p.astype(float), np.eye(10)[labels[:, 0]], kind)


def real(population, n, **options):
    return lambda rng: population().case(rng, n, **options)


IMAGENET = partial(_confidences, "resnext101_32x8d")
CIFAR100 = partial(_confidences, "probs_resnet110_c100_logits")
SCENARIOS = (
    dict(
        [
            *(_binary("even", "calibrated", n) for n in (20, 50, 500, 10_000)),
            *(_binary("confident", "calibrated", n) for n in (100, 2000)),
            _binary("rare", "calibrated", 1000),
            _binary("tenths", "calibrated", 500),
            _binary("confident", "calibrated", 1000, binning="equal-count"),
            _binary("even", "calibrated", 500, bins=100),
            *(_binary("even", "slightly overconfident", n) for n in (500, 10_000)),
            *(_binary("confident", "overconfident", n) for n in (30, 100, 1000, 20_000)),
            _binary("confident", "overconfident", 1000, binning="equal-count"),
            _binary("even", "overconfident", 2000, bins=100),
            _binary("even", "underconfident", 300),
            _binary("rare", "underconfident", 1000),
            _binary("even", "one bad bin", 2000),
            _binary("even", "wavy", 3000),
            _binary("even", "reversed", 200),
            _binary("confident", "2% of labels flipped", 500),
        ]
    )
    | {
        f"class-wise, {k} classes, {words}, n = 1,000": partial(
            class_wise, classes=k, temperature=temperature, n=1000
        )
        for k in (3, 30)
        for words, temperature in (("calibrated", 1), ("overconfident", 1.7))
    }
    | {
        "real: 100 ImageNet images": real(IMAGENET, 100),
        "real: 1,000 ImageNet images": real(IMAGENET, 1000),
        "real: 5,000 ImageNet images, equal-count bins": real(
            IMAGENET, 5000, binning="equal-count"
        ),
        "real: 50 CIFAR-100 images": real(CIFAR100, 50),
        "real: 500 CIFAR-100 images": real(CIFAR100, 500),
        "real: 200 CIFAR-10 images, top-label": real(partial(_cifar10, "top-label"), 200),
        "real: 2,000 CIFAR-10 images, top-label": real(partial(_cifar10, "top-label"), 2000),
        "real: 1,000 CIFAR-10 images, class-wise": real(partial(_cifar10, "class-wise"), 1000),
    }
)
FEWER = {name: 100 for name in SCENARIOS if "class-wise" in name and "3 classes" not in name}
# Most data sets of this size hold none of the confident mistakes that make most of the log loss.
LIMITS = dict([_binary("confident", "2% of labels flipped", 30)])
