"""Coverage of `classifier`, where the truth is that of the population the items are drawn from.

Run as a module, it also measures how often a threshold reaches its target.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from sklearn import metrics

import howsure as hs
from studies import public
from studies.harness import ours

REPEATS, SLICE = 300, 3


class Population(NamedTuple):
    """`outputs` has each classifier's classes or probabilities, and `label` is the hard class."""

    labels: np.ndarray
    outputs: dict
    label: int
    truth: dict


def population(labels, label, **outputs):
    each = [_truth(labels, one, label) for one in outputs.values()]
    if len(each) == 2:
        each = [{f"{name}_difference": each[0][name] - each[1][name] for name in ("recall", "f1")}]
    return Population(labels, outputs, label, each[0])


def _truth(labels, output, label):
    predicted, positive = output.argmax(axis=1) if output.ndim == 2 else output, labels == label
    ratios = metrics.precision_recall_fscore_support(positive, predicted == label, average="binary")
    truth = dict(zip(("precision", "recall", "f1"), ratios, strict=False))
    if output.ndim == 1:
        return truth
    scores, surest = output[:, label], np.argsort(-output.max(axis=1), kind="stable")
    precision, recall, _ = metrics.precision_recall_curve(positive, scores)
    counts = np.arange(1, len(labels) + 1)
    return truth | {
        "auc": metrics.roc_auc_score(positive, scores),
        "roc": metrics.roc_curve(positive, scores)[:2],
        "precision_recall": (recall[::-1], precision[::-1]),
        "risk_coverage": (counts / len(labels), (predicted != labels)[surest].cumsum() / counts),
    }


@cache
def simulated(shares, skill, key):
    """Binormal scores. The skill varies with the key, so that the truth lies in a band."""
    rng = np.random.default_rng(key)
    labels = rng.choice(len(shares), 200_000, p=shares)
    lead = skill * (0.9 + 0.05 * key) * (labels[:, None] == np.arange(len(shares)))
    logits = skill * (rng.normal(size=lead.shape) + lead) + np.log(shares)
    return population(labels, len(shares) - 1, a=special.softmax(logits, axis=1))


@cache
def cifar(key):
    """One of the weaker classes against the rest, as ten AUCs for each data set would be slow."""
    labels, p = (np.load(public.path(f"calibration/cifar10_{x}.npy")) for x in ("labels", "probs"))
    own = p[:, (3, 5, 2, 0, 4)[key]].astype(float)
    return population((labels.ravel() == (3, 5, 2, 0, 4)[key]) * 1, 1, a=np.c_[1 - own, own])


@cache
def cifar_100(key):
    rows = pd.read_csv(public.path("calibration/probs_resnet110_c100_logits.csv"))
    return population(rows["true_label"].to_numpy(), 10 * key, a=rows["pred_label"].to_numpy())


@cache
def imagenette(runs, key):
    items = public.imagenette_items()
    outputs = items.filter(like="_seed").to_numpy().T[list(runs)]
    return population(items["gtlabel"].to_numpy(), key, **dict(zip("ab", outputs, strict=False)))


def drawn(make, items, rng):
    """The hard class has at least two items."""
    whole = make(int(rng.integers(5)))
    while (
        np.sum(whole.labels[rows := rng.integers(len(whole.labels), size=items)] == whole.label) < 2
    ):
        pass
    outputs = {name: one[rows] for name, one in whole.outputs.items()}
    return whole._replace(labels=whole.labels[rows], outputs=outputs)


def analyse(case, rng):
    result, found = hs.classifier(case.labels, case.outputs, rng=rng), {}
    for name, truth in case.truth.items():
        if not isinstance(truth, tuple):
            found |= ours(result, {case.label: truth}, name)
            continue
        curve = result.curve(name, None if name == "risk_coverage" else case.label)
        points = np.array(curve.quantity().labels)
        values = np.interp(points, *truth)
        lower, upper = np.transpose([(x.lower, x.upper) for x in curve.quantity().simultaneous])
        # A band is judged at the point where the truth is furthest out, or nearest to an edge.
        worst = np.maximum(lower - values, values - upper).argmax()
        found[f"{name}_band", "credible"] = (lower[worst], upper[worst]), values[worst]
        middle = len(points) // 4 if name == "roc" else 3 * len(points) // 4
        found |= ours(curve, {points[middle]: values[middle]}, name=name)
    return found


EVEN, RARE = partial(simulated, (0.5, 0.5), 1.0), partial(simulated, (0.95, 0.05), 1.5)
SCENARIOS = {
    "60 items of two even classes": partial(drawn, EVEN, 60),
    "1,000 items of two even classes": partial(drawn, EVEN, 1000),
    "400 items, with a class of 5%": partial(drawn, RARE, 400),
    "150 items of three classes, nearly all right": partial(
        drawn, partial(simulated, (0.5, 0.3, 0.2), 3.0), 150
    ),
    "real: 500 images of CIFAR-10": partial(drawn, cifar, 500),
    "real: 1,000 images of CIFAR-100": partial(drawn, cifar_100, 1000),
    "real: 200 images of Imagenette": partial(drawn, partial(imagenette, (0,)), 200),
    "real: two seeds on 300 images of Imagenette": partial(drawn, partial(imagenette, (0, 1)), 300),
    "real: two networks on 300 images of Imagenette": partial(
        drawn, partial(imagenette, (0, 17)), 300
    ),
}


def reached(make, items, name, target, repeats=200):
    """The share of data sets that give a threshold, and the share whose threshold falls short."""
    rng, given, short = np.random.default_rng(0), 0, 0
    for _ in range(repeats):
        whole = make(int(rng.integers(5)))
        case = drawn(lambda _, whole=whole: whole, items, rng)
        try:
            found = hs.classifier(case.labels, case.outputs).threshold(case.label, **{name: target})
        except hs.InputError:
            continue
        flagged, positive = (
            whole.outputs["a"][:, case.label] >= found.value,
            whole.labels == case.label,
        )
        given += 1
        short += (positive[flagged] if name == "precision" else flagged[positive]).mean() < target
    return given / repeats, short / repeats


if __name__ == "__main__":
    for title, make in {"even classes": EVEN, "CIFAR-10": cifar}.items():
        for name in ("precision", "recall"):
            given, short = reached(make, 1000, name, 0.8)
            print(f"{title}, {name} of 80%: a threshold in {given:.0%}, too low in {short:.1%}")
