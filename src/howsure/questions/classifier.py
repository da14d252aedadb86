"""How good is this classifier, on the whole and for each class?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.comparisons.band import whole_curve
from howsure.comparisons.quantity import Quantity
from howsure.core.checks import (
    check_counts,
    check_level,
    check_missing,
    check_rng,
)
from howsure.core.errors import InputError, listing
from howsure.core.groups import crossed, first_rows
from howsure.core.interval import Interval
from howsure.core.notes import Caution
from howsure.core.refusals import end_of_input, refusing_once
from howsure.core.types import UNIT, Label, Missing, Rng
from howsure.data.classifier_rows import Predictions, read_classifiers
from howsure.data.score_bins import ScoreBins
from howsure.frequentist.board_pairs import OutcomePairs
from howsure.frequentist.confusion import paired_differences, ratio_intervals
from howsure.inference.engines import infer
from howsure.inference.sample import Sample
from howsure.models.confusion import MOST_CELLS, PER_CLASS, ConfusionModel
from howsure.results.class_areas import ClassArea, class_areas
from howsure.results.result import Result
from howsure.results.text.classifier import describe_classifier, describe_classifiers

# Past this many classes there are fewer draws, as each has a value for every class and cell.
_MANY_CLASSES, _DRAWS, _FEWER_DRAWS = 100, 4000, 1000


@refusing_once
def classifier(
    labels: Any = None,
    predictions: Any = None,
    *,
    logits: Any = None,
    confidence: Any = None,
    data: Any = None,
    classes: Any = None,
    k: int | Sequence[int] | None = None,
    where: Mapping[Any, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    level: float = 0.95,
    rng: Rng = 0,
) -> Result:
    """A classifier's accuracy and confusion matrix, and each class's precision, recall, F1 and AUC.

    The items count as an independent random sample. Two classifiers are paired on them.

    Parameters
    ----------
    labels : array-like, .npy file or column
        The true classes.
    predictions : array-like, .npy file, columns, or a dict of two
        The predicted classes, or probabilities: a column for each class, or only the positive
        class's. Two classifiers go in a dict by name, or as two columns of predicted classes.
    logits : array-like, .npy file, columns, or a dict of two, optional
        In place of `predictions`: what goes into the softmax or the sigmoid.
    confidence : array-like, .npy file, column, or a dict of two, optional
        With predicted classes, how sure each was, for the risk-coverage curve.
    data : data frame or path, optional
        A table, in which the arguments above name columns.
    classes : list, optional
        The class of each column of probabilities; for a single one, the negative class and then
        the positive. With predicted classes, all that exist, in the order wanted.
    k : int or list of int, optional
        For top-k accuracy. By default 2 and 5, where there are more classes than that.
    where : dict, optional
        Keeps the rows of a table that have these values.
    missing : {"raise", "drop"}, default "raise"
        What to do with items whose label or prediction is empty.
    ignore : column or list of columns, optional
        Columns or roles that are not to be inferred, such as a `seed` that relates no rows.
    level : float, default 0.95
        The intervals' level.
    rng : int or numpy.random.Generator, default 0
        The seed of the draws.

    Returns
    -------
    Result
        With `accuracy`; `precision`, `recall` and `f1` for each class; and `confusion`, the share
        of a true class that gets a prediction, for each (truth, prediction). Probabilities add
        `auc`, `top_k`, and the methods `curve` and `threshold`. With two classifiers, each label
        starts with the name, and each class has differences such as `f1_difference`.

    Examples
    --------
    >>> import howsure as hs
    >>> labels = ["cat"] * 40 + ["dog"] * 60
    >>> result = hs.classifier(labels, ["cat"] * 30 + ["dog"] * 70)
    >>> interval = result.confidence("recall", "cat")
    >>> round(interval.estimate, 2), round(interval.lower, 2), round(interval.upper, 2)
    (0.75, 0.6, 0.86)
    """
    level, generator, notes = check_level(level), check_rng(rng), list[str]()
    check_missing(missing)
    given = {"labels": labels, "predictions": predictions, "logits": logits}
    given["confidence"] = confidence
    shared = {"where": where, "missing": missing, "ignore": ignore}
    by_name = read_classifiers(given, data, classes, notes, **shared)
    found = list(by_name.values())
    first, names = found[0], tuple(by_name) * (len(found) > 1)
    if len(first.classes) < 2:
        raise InputError(
            f"There is only one class, {first.classes[0]!r}. Name the others with classes=."
        )
    model = _model(found, names, _top_k(k, first))
    end_of_input()
    sample = infer(model, "auto", generator)
    quantities = [one for name in model.ratios for one in _ratios(model, name, sample, level)]
    if names:
        quantities[0] = replace(quantities[0], pairs=_pairs(found))
    areas = class_areas(found, model.draws, level, generator) if first.outputs else {}
    if areas:
        quantities += _areas(model, areas, level)
    about = {
        "items": len(first.truth),
        "class_bins": [area.bins[i] for i in range(len(found)) for area in areas.values()],
        "confidence_bins": [
            ScoreBins.of(one.confidence, one.predicted != one.truth)[0]
            for one in found
            if one.confidence is not None
        ],
    }
    notes += _notes(model)
    result = Result.of(
        "classifier",
        model,
        sample,
        quantities,
        level,
        generator,
        notes,
        better="higher",
        about=about,
    )
    if names:
        return result.described(describe_classifiers)
    return result.described(describe_classifier, np.bincount(first.truth, None, len(first.classes)))


def _top_k(k: Any, first: Predictions) -> tuple[int, ...]:
    size = len(first.classes)
    if k is None:
        return tuple(one for one in (2, 5) if one < size and first.outputs)
    chosen = check_counts("k", k, minimum=2)
    if not first.outputs or max(chosen, default=0) >= size:
        raise InputError(f"k={k!r} needs the probabilities of more than k classes.")
    return tuple(chosen)


def _model(
    found: list[Predictions], names: tuple[Label, ...], k: tuple[int, ...]
) -> ConfusionModel:
    truth, classes = found[0].truth, found[0].classes
    predicted = np.array([one.predicted for one in found])
    places = np.zeros_like(predicted)
    if k:
        places = np.searchsorted(k, [one.places() for one in found], "right")
    cells = crossed(truth, *predicted, *places)
    at, draws = first_rows(cells), _FEWER_DRAWS if len(classes) > _MANY_CLASSES else _DRAWS
    return ConfusionModel(
        np.bincount(cells), truth[at], predicted[:, at], places[:, at], classes, names, k, draws
    )


def _ratios(model: ConfusionModel, name: str, sample: Sample, level: float) -> list[Quantity]:
    """A ratio of cells, and then any difference in it between two classifiers."""
    ratios, intervals = (
        model.ratios[name],
        ratio_intervals(*model.totals(name), name == "f1", level),
    )
    quantity = Quantity(
        name,
        sample[name],
        ratios.labels,
        ratios.dim,
        {"wilson": intervals},
        bounds=UNIT,
        percent=name != "f1",
    )
    if not model.names or name not in PER_CLASS:
        return [quantity]
    gaps = paired_differences(intervals, ratios.hits, ratios.errors, model.counts)
    posterior = sample[f"{name}_difference"]
    return [quantity, _differences(quantity, posterior, model.classes, {"mover": gaps}, level)]


def _areas(model: ConfusionModel, areas: Mapping[int, ClassArea], level: float) -> list[Quantity]:
    classes, count = tuple(model.classes[i] for i in areas), len(model.predicted)
    draws = np.stack([area.draws for area in areas.values()], axis=2)
    variables = {"auc": draws.reshape(model.draws, -1), "gaps": draws[:, 0] - draws[:, -1]}
    sample = Sample.of(variables)

    def confidence(*places: int) -> dict[str, list[Any]]:
        each = [area.intervals[i] for i in places for area in areas.values()]
        methods = dict.fromkeys(method for one in each for method in one)
        return {method: [one.get(method) for one in each] for method in methods}

    labels = model.labelled(classes, "class" if classes == model.classes else "class_with_items")
    auc = Quantity("auc", sample["auc"], *labels, confidence(*range(count)), bounds=UNIT)
    return (
        [auc, _differences(auc, sample["gaps"], classes, confidence(2), level)]
        if count > 1
        else [auc]
    )


def _differences(
    of: Quantity,
    posterior: Any,
    classes: tuple[Label, ...],
    confidence: Mapping[str, Sequence[Interval | None]],
    level: float,
) -> Quantity:
    """The first classifier less the second, with intervals that hold for all classes at once."""
    return Quantity(
        f"{of.name}_difference",
        posterior,
        classes,
        of.dim.removeprefix("model_"),
        confidence,
        simultaneous=whole_curve(posterior.flat, level, (-1, 1)),
        bounds=(-1, 1),
        percent=of.percent,
        better="higher",
    )


def _pairs(found: list[Predictions]) -> OutcomePairs:
    right = np.array([one.predicted == one.truth for one in found], np.intp)
    return OutcomePairs(right.mean(axis=1), right @ (1 - right.T), right.shape[1], 1.0, "holm")


def _notes(model: ConfusionModel) -> list[str]:
    notes: list[str] = []
    for name, problem in (("precision", "Never predicted"), ("recall", "Never the true class")):
        sizes = sum(model.totals(name))
        if empty := [model.ratios[name].labels[i] for i in np.flatnonzero(sizes == 0)]:
            note = (
                f"{problem}: {listing(empty, 5)}. There {name} counts as 0, as in scikit-learn, "
                "but may be anything. Check that the classes are spelled alike."
            )
            notes.append(Caution(note))
    if len(model.ratios["confusion"].labels) >= MOST_CELLS * len(model.predicted):
        notes.append(f"confusion has only the {MOST_CELLS:,} cells with the most items.")
    return notes
