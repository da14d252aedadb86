"""Metrics of a classifier: from its confusion matrix, or from how it ranks the items."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import scipy

from howsure.core.checks import check_choice, check_unused
from howsure.core.errors import InputError, counted, listing, plain
from howsure.core.groups import Factor
from howsure.core.notes import Caution
from howsure.core.scale import is_binary
from howsure.core.types import UNIT, Floats, Integers
from howsure.data.classes import refuse_other_case
from howsure.data.metric_arrays import Inputs
from howsure.resampling.metrics.values import CORRELATION, proportion, share
from howsure.resampling.ranked import AreaUnderCurve, AveragePrecision
from howsure.resampling.scheme import kinds_of
from howsure.resampling.statistic import Statistic, Summed

AVERAGES = ("binary", "micro", "macro", "weighted", "samples")
# The weight of each pseudo-item: a positive and a negative above every score, then the same below.
RANKING_PRIORS = {"auc": (0.25, 0.25, 0.25, 0.25), "average_precision": (0.25, 0.5, 0.25, 0.25)}
# Smaller classes count as this large in setting the concentration, which would reach zero.
SMALLEST_CLASS = 4


def accuracy(inputs: Inputs) -> Statistic:
    """The share of items that are right; with several labels an item, wholly right."""
    labels = _indicators(inputs) if inputs.shared[0].ndim == 2 else _codes(inputs)[0][..., None]
    return share((labels[1:] == labels[0]).all(axis=2).astype(float))


def overall(inputs: Inputs, name: str) -> Statistic:
    """Balanced accuracy, which is the mean recall of the true classes, or Matthews correlation."""
    codes, classes = _codes(inputs)
    _require_two_classes(name, codes[0], classes)
    if name == "mcc":
        return replace(_confusion(codes, _matthews), bounds=CORRELATION)
    supported = np.bincount(codes[0], minlength=len(classes)) > 0
    found = _confusion(codes, _mean_recall, supported)
    return found if supported.sum() == 2 else _over_classes(found, np.bincount(codes[0]), name)


def retrieval(
    inputs: Inputs, name: str, average: str | None = None, pos_label: Any = None
) -> Statistic:
    """Precision, recall or F1. As in scikit-learn, a ratio of nothing to nothing is 0."""
    if check_choice("average", average, (None, *AVERAGES)) not in (None, "binary"):
        check_unused(f"with average={average!r}", pos_label=pos_label)
    if inputs.shared[0].ndim == 2:
        return _multilabel(inputs, name, average)
    codes, classes = _codes(inputs)
    if average == "samples":
        raise InputError("average='samples' is for multilabel data, with a column for each label.")
    if average == "micro":
        return accuracy(inputs)
    if average in ("macro", "weighted"):
        if len(classes) > 2 and np.median(np.bincount(codes[0], minlength=len(classes))) < 3:
            inputs.notes.append(
                Caution(
                    f"Most of the {len(classes):,} classes have fewer than 3 items, which biases "
                    "the average by more than its intervals allow for. Use more items, or "
                    "average='micro'."
                )
            )
        found = _confusion(codes, partial(_averaged, name, average, False))
        if len(classes) <= 2:
            return found
        return _over_classes(found, np.bincount(codes[0]), name)
    if len(classes) > 2 and pos_label is None:
        raise InputError(
            f"There are {len(classes):,} classes ({listing(classes, 5)}). Choose average='macro', "
            "'micro' or 'weighted', or one class with pos_label=."
        )
    positive = _positive(codes, classes, pos_label, 1, inputs.notes)
    empty = [] if name == "precision" or positive[0].any() else ["the truth"]
    if name == "precision":
        empty = [inputs.called(i) for i, row in enumerate(positive[1:]) if not row.any()]
    if empty:
        inputs.notes.append(
            f"There is no positive in {' or '.join(empty)}, so {name} counts as 0, as in "
            "scikit-learn, and its interval rests on the prior."
        )
    true, flagged = positive[0], positive[1:]
    errors = {"precision": flagged & ~true, "recall": true & ~flagged, "f1": flagged ^ true}[name]
    return proportion((flagged & true) * 1.0, errors * 1.0, 0.5 if name == "f1" else 1)


def ranking(inputs: Inputs, name: str, pos_label: Any = None) -> Statistic:
    """The area under the ROC curve, or average precision."""
    truth = replace(inputs, outputs=[])
    codes, classes = _codes(truth)
    _require_two_classes(name, codes[0], classes)
    if len(classes) > 2 and pos_label is None:
        raise InputError(
            f"The truth has {len(classes):,} classes ({listing(classes, 5)}). Score one against "
            "the rest with pos_label=, or pass scikit-learn's function for an average."
        )
    usual = max(classes) if name == "auc" and isinstance(classes[0], Real) else 1
    (positive,), scores = _positive(codes, classes, pos_label, usual, inputs.notes), inputs.outputs
    return ranking_statistic(name, positive, scores)


def ranking_statistic(name: str, positive: np.ndarray, scores: Sequence[np.ndarray]) -> Statistic:
    """`ranking`, from which items are positive and each system's scores."""
    return (AreaUnderCurve if name == "auc" else AveragePrecision)(
        truth_keys=[positive],
        system_keys=[[row] for row in scores],
        bounds=UNIT,
        prior=RANKING_PRIORS[name],
        pseudo_items="positives and negatives past both ends of the scores",
        counted=True,
        positive=positive,
        scores=np.array(scores),
    )


def _confusion(codes: Integers, formula: Any, with_prior: np.ndarray | None = None) -> Summed:
    """A function of each class's true positives, false positives and false negatives.

    The prior is one right item and one wrong one, each spread over the classes.
    """
    size = codes.max() + 1
    truth, outputs = codes[0], codes[1:]
    items, wrong, blocks = np.arange(len(truth)), outputs != truth, []
    for output, missed in zip(outputs, wrong, strict=True):
        rows = np.append(items, items[missed])
        columns = np.append(output + size * missed, truth[missed] + 2 * size)
        blocks.append(
            scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(items), 3 * size))
        )
    seen = np.array([np.bincount(np.append(truth, row), minlength=size) > 0 for row in outputs])
    seen &= True if with_prior is None else with_prior
    sizes = seen.sum(axis=1, keepdims=True)

    def pseudo_terms(weights: Floats) -> Floats:
        hits, misses = np.split(weights, 2, axis=-1)
        mistaken = (misses.sum(axis=-1, keepdims=True) - misses) * seen / np.maximum(sizes - 1, 1)
        return np.concatenate([hits, mistaken, misses], axis=-1)

    return Summed(
        truth_keys=[truth],
        system_keys=outputs[:, None],
        bounds=UNIT,
        prior=np.tile(seen / sizes, 2),
        pseudo_items="right and wrong answers in every class",
        own_prior=True,
        counted=True,
        terms=scipy.sparse.hstack(blocks, "csr"),
        formula=formula,
        pseudo_terms=pseudo_terms,
    )


def _multilabel(inputs: Inputs, name: str, average: str | None) -> Statistic:
    if average in (None, "binary"):
        raise InputError(f"For multilabel data, choose average= from {listing(AVERAGES[1:])}.")
    labels = _indicators(inputs)
    labels = labels[..., np.lexsort([labels[1:].sum(axis=(0, 1)), labels[0].sum(axis=0)])]
    truth, outputs = labels[0], labels[1:]
    cells = [outputs & truth, outputs & ~truth, ~outputs & truth]
    if average == "samples":
        return share(_ratio(name, *(cell.sum(axis=2) for cell in cells)))
    if average == "micro":
        cells = [cell.sum(axis=2, keepdims=True) for cell in cells]
    size = cells[0].shape[2]
    blocks = [
        scipy.sparse.csr_array(cell[i]).astype(float) for i in range(len(outputs)) for cell in cells
    ]
    found = Summed(
        truth_keys=np.packbits(truth, axis=1).T,
        system_keys=np.packbits(outputs, axis=2).swapaxes(1, 2),
        bounds=UNIT,
        prior=np.full((len(outputs), 3 * size), 0.5 / size),
        pseudo_items="hits, false alarms and misses of every label",
        own_prior=True,
        terms=scipy.sparse.hstack(blocks, "csr"),
        formula=partial(_averaged, name, average, True),
        pseudo_terms=lambda weights: weights,
    )
    return found if size == 1 else _over_classes(found, truth.sum(axis=0), name)


def _over_classes(found: Summed, sizes: Integers, name: str) -> Summed:
    """An average over classes of these sizes, each with a variance in proportion to 1 / size.

    A class of n items with concentration c and prior mass a has the variance of c n + a + 1
    items, where an unbiased estimate has that of n - 1.
    """
    variances = 1 / np.maximum(sizes[sizes > 0], SMALLEST_CLASS)
    inverse_size = float(variances @ variances / variances.sum()) if len(variances) else 0
    concentration = 1 - (3 if name == "f1" else 2) * inverse_size
    found = replace(found, counted=False, concentration=concentration)
    return _with_hits(found) if name == "f1" else found


def _with_hits(found: Summed) -> Summed:
    """Add to each class's prior a hit whose mass is F1 × (1 + concentration) / 2.

    F1 = 2J / (1 + J) is concave in the share of hits J, so sampling lowers it on average, and
    random weights lower it again. Averaging over classes does not shrink that bias. This
    mass cancels both parts to first order in 1 / size, as Firth's (1993) prior does for odds.
    """
    sums = found.terms.sum(axis=0).reshape(found.systems, -1)
    f1 = _ratio("f1", *_cells(sums))
    prior = found.prior.copy()
    prior[:, : f1.shape[1]] += f1 * (1 + found.concentration) / 2
    return replace(found, prior=prior)


def _cells(sums: Floats) -> list[Floats]:
    return np.split(sums, 3, axis=-1)


def _ratio(name: str, hits: Floats, mistaken: Floats, misses: Floats) -> Floats:
    errors = {"precision": mistaken, "recall": misses}.get(name)
    total = hits + ((mistaken + misses) / 2 if errors is None else errors)
    return hits / np.maximum(total, 1e-300)


def _averaged(name: str, average: str | None, every_class: bool, sums: Floats) -> Floats:
    hits, mistaken, misses = _cells(sums)
    present = (hits + misses + mistaken > 0) | every_class
    weights = hits + misses if average == "weighted" else present
    totals = np.maximum(weights.sum(axis=-1), 1e-300)
    return (weights * _ratio(name, hits, mistaken, misses)).sum(axis=-1) / totals


def _mean_recall(sums: Floats) -> Floats:
    hits, mistaken, misses = _cells(sums)
    return _ratio("recall", hits, mistaken, misses).sum(axis=-1) / (hits + misses > 0).sum(axis=-1)


def _matthews(sums: Floats) -> Floats:
    hits, mistaken, misses = _cells(sums)
    total = (hits + misses).sum(axis=-1, keepdims=True)
    true, predicted = (hits + misses) / total, (hits + mistaken) / total
    agreement = (hits / total - true * predicted).sum(axis=-1)
    spread = np.vecdot(true, 1 - true) * np.vecdot(predicted, 1 - predicted)
    return np.where(spread > 0, np.clip(agreement / np.sqrt(spread), -1, 1), 0)


def _codes(inputs: Inputs) -> tuple[Integers, list[Any]]:
    """Class numbers for the truth and then each system, ordered by the classes' counts."""
    arrays = [*inputs.shared, *inputs.outputs]
    names = ["the truth", *map(inputs.called, range(len(inputs.outputs)))]
    for name, array in zip(names, arrays, strict=True):
        if array.ndim != 1:
            raise InputError(
                f"{name} has {counted(array.shape[1], 'column')}, where one label for each item is "
                "needed. For class probabilities, take argmax(axis=1)."
            )
    if all(array.dtype.kind in "biuf" for array in arrays):
        distinct, codes = np.unique(np.concatenate(arrays), return_inverse=True)
        classes = distinct.tolist()
    else:
        factor = Factor.of("label", [label for array in arrays for label in array.tolist()])
        classes, codes = list(factor.levels), factor.codes
        refuse_other_case([classes[code] for code in np.unique(codes[: len(arrays[0])])], classes)
    codes = codes.reshape(len(arrays), -1)
    for code, label in enumerate(classes):
        if isinstance(label, Real) and not float(label).is_integer():
            raise InputError(
                f"{names[np.argmax((codes == code).any(axis=1))]} holds {label:g}, which is not "
                "a class. Turn scores into labels, or use 'auc' or a metric for regression."
            )
    if len({isinstance(label, Real) for label in classes}) > 1:
        raise InputError(f"The labels mix numbers and text ({listing(classes)}). Use one kind.")
    parts = codes[0], codes.ravel(), codes[codes == codes[0]]
    counts = kinds_of([np.bincount(part, minlength=len(classes)) for part in parts])
    order = np.argsort(counts, kind="stable")
    classes = [int(c) if isinstance(c, float) else c for c in classes]
    return np.argsort(order)[codes], [classes[code] for code in order]


def _indicators(inputs: Inputs) -> np.ndarray:
    arrays = [*inputs.shared, *inputs.outputs]
    if len(shapes := {array.shape for array in arrays}) > 1:
        raise InputError(f"Multilabel arrays must have one shape, but have {listing(shapes)}.")
    if not all(map(is_binary, arrays)):
        raise InputError("Multilabel arrays must hold only 0 and 1, in a column for each label.")
    return np.array(arrays, bool)


def _positive(
    codes: Integers, classes: list[Any], pos_label: Any, usual: Any, notes: list[str]
) -> np.ndarray:
    """Where the positive class is. It may be absent only if a single class is all there is."""
    label = usual if pos_label is None else plain(pos_label)
    texts = [str(known) for known in classes]
    if label not in classes and str(label) in texts:
        label = classes[texts.index(str(label))]
    if label in classes:
        if pos_label is None and not set(classes) <= {-1, 0, 1}:
            notes.append(f"The positive class is {label!r}; pos_label= changes that.")
        return codes == classes.index(label)
    if len(classes) == 1 and (pos_label is not None or classes[0] in (0, -1)):
        return np.zeros(codes.shape, bool)
    problem = "Name the positive class" if pos_label is None else f"There is no class {label!r}"
    raise InputError(f"{problem}: choose pos_label= from {listing(classes)}.")


def _require_two_classes(name: str, truth: Integers, classes: list[Any]) -> None:
    if not np.ptp(truth):
        raise InputError(
            f"{name} is undefined, because the truth has only one class, {classes[truth[0]]!r}."
        )
