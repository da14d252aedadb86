"""The true classes, beside one or two classifiers' predictions or probabilities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from howsure.core.blocks import blocks
from howsure.core.errors import InputError, listing, plain
from howsure.core.types import Floats, Integers, Label
from howsure.data.alignment import aligned
from howsure.data.classes import class_key, distinct_classes, in_sorted_order, right_or_wrong
from howsure.data.classified import Outputs, label_array, read_classified
from howsure.data.predictions import as_finite, complete_rows, from_table, in_memory

MOST_CLASSES = 10_000
# So many of a matrix's numbers are copied at a time.
_BLOCK = 2_000_000


@dataclass(frozen=True, eq=False)
class Predictions:
    """One classifier's answers, as positions among the classes, and any scores behind them.

    `rows` are the positions of the items that were complete. `outputs` has a column for each
    class, or is the positive class's alone.
    """

    rows: Integers
    classes: tuple[Label, ...]
    truth: Integers
    predicted: Integers
    outputs: Outputs | None = None
    confidence: Floats | None = None

    def on(self, rows: Integers) -> "Predictions":
        """Only these of its items."""
        if len(rows) == len(self.rows):
            return self
        kept, outputs = np.isin(self.rows, rows), self.outputs
        return Predictions(
            rows,
            self.classes,
            self.truth[kept],
            self.predicted[kept],
            outputs and Outputs(outputs.name, outputs.values[kept]),
            None if self.confidence is None else self.confidence[kept],
        )

    def class_probabilities(self) -> Iterator[Floats]:
        """Each class's probability for every item, without a copy of the whole matrix."""
        assert self.outputs is not None
        values, are_logits = self.outputs.values, self.outputs.name == "logits"
        if values.ndim == 1:
            yield special.expit(-values) if are_logits else 1 - values
            yield self.outputs.probabilities()
            return
        totals = _log_totals(values) if are_logits else None
        for part in blocks(values.shape[1], len(values), _BLOCK):
            columns = np.ascontiguousarray(values[:, part].T)
            yield from columns if totals is None else np.exp(columns - totals)

    def places(self) -> Integers:
        """How many classes outrank the true one. In a tie the later wins, as in scikit-learn."""
        assert self.outputs is not None
        values, places = self.outputs.values, np.empty(len(self.truth), np.intp)
        for part in blocks(len(values), values.shape[1], _BLOCK):
            truth = self.truth[part, None]
            own = np.take_along_axis(values[part], truth, axis=1)
            wins_tie = (values[part] == own) & (np.arange(values.shape[1]) > truth)
            places[part] = ((values[part] > own) | wins_tie).sum(axis=1)
        return places


def read_classifiers(
    given: Mapping[str, Any], data: Any, classes: Any, notes: list[str], **shared: Any
) -> dict[Label, Predictions]:
    """Each classifier by name, or a lone one under None, on the items that all have.

    `given` has `labels`, `predictions`, `logits` and `confidence`.
    """
    if given["labels"] is None or (given["predictions"] is None) == (given["logits"] is None):
        raise InputError("Give the labels, and either the predictions or logits=.")
    option = "logits" if given["predictions"] is None else "predictions"
    names = list(given[option]) if isinstance(given[option], Mapping) else [None]
    if len(names) not in (1, 2):
        raise InputError(
            f"{option} holds {len(names):,} classifiers. Give one or two, or rank more with metric."
        )
    arguments = {"labels": given["labels"]}
    for kind in (option, "confidence"):
        if (one := given[kind]) is None:
            continue
        if (list(one) if isinstance(one, Mapping) else [None]) != names:
            raise InputError(f"confidence= must name the same classifiers as {option}.")
        arguments |= {_key(kind, name): one if name is None else one[name] for name in names}
    either = tuple(_key("predictions", name) for name in names)
    arrays, rows, said = from_table(data, arguments, ("labels",), either, **shared)
    if data is not None and _are_two_columns(arrays, given):
        names = list(given["predictions"])
        columns = zip(names, arrays.pop("predictions").T, strict=True)
        arrays |= {_key(option, name): column for name, column in columns}
    arrays, moved = aligned({key: in_memory(key, array) for key, array in arrays.items()})
    notes += [*said, *moved]
    labels = label_array("labels", arrays["labels"])
    if labels.ndim == 1 and (fractions := _fractions(labels)):
        raise InputError(
            f"labels holds {fractions[0]:g}, which is not a class. Give the true classes first, "
            "and for a regression use metric."
        )
    outputs = [arrays[_key(option, name)] for name in names]
    are_classes = {option != "logits" and _are_classes(one) for one in outputs}
    if len(are_classes) > 1:
        raise InputError("Give both classifiers' classes, or both classifiers' probabilities.")
    if are_classes.pop():
        sure = [arrays.get(_key("confidence", name)) for name in names]
        found = _of_classes(labels, outputs, sure, classes, shared["missing"], notes, rows)
    elif given["confidence"] is not None:
        raise InputError("confidence= goes with predicted classes, and not with probabilities.")
    else:
        form = "logits" if option == "logits" else "probabilities"
        found = [
            _of_outputs({"labels": labels, form: one}, classes, shared["missing"], notes, rows)
            for one in outputs
        ]
    first, last = found[0], found[-1]
    if first.classes != last.classes:
        raise InputError(
            f"The classifiers' columns are of different classes: {listing(first.classes)}, and "
            f"{listing(last.classes)}. Put the same classes in the same order."
        )
    if len(first.classes) > MOST_CLASSES:
        raise InputError(f"{len(first.classes):,} classes is past the limit of {MOST_CLASSES:,}.")
    if len(both := np.intersect1d(first.rows, last.rows, assume_unique=True)) < 2:
        raise InputError("The classifiers have fewer than 2 complete items in common.")
    return {name: one.on(both) for name, one in zip(names, found, strict=True)}


def _key(option: str, name: Label) -> str:
    return option if name is None else f"{option}[{name!r}]"


def _are_two_columns(arrays: Mapping[str, Any], given: Mapping[str, Any]) -> bool:
    """Whether a table's columns are two classifiers' classes, and not one's probabilities."""
    columns = arrays.get("predictions")
    is_pair = isinstance(columns, np.ndarray) and columns.shape[1] == 2
    return is_pair and given["confidence"] is None


def _fractions(labels: np.ndarray) -> list[float]:
    if labels.dtype.kind == "f":
        return labels[labels % 1 > 0][:1].tolist()
    keys = distinct_classes(labels)[0] if labels.dtype.kind == "O" else []
    return [key for key in keys if isinstance(key, float)]


def _are_classes(predictions: Any) -> bool:
    if hasattr(predictions, "data_vars"):
        return False
    array = label_array("predictions", predictions)
    return array.ndim == 1 and not _fractions(array)


def _of_classes(
    labels: np.ndarray,
    predictions: list[Any],
    confidences: list[Any],
    classes: Any,
    missing: str,
    notes: list[str],
    rows: Any,
) -> list[Predictions]:
    if labels.ndim > 1:
        raise InputError(f"labels has shape {labels.shape}. Give one class for each item.")
    sides = [labels, *(label_array("predictions", one) for one in predictions)]
    for side in sides[1:]:
        # This refuses other lengths and spellings.
        right_or_wrong(labels, side)
    distinct = list(map(distinct_classes, sides))
    seen = {key for keys, _ in distinct for key in keys} - {None}
    known = in_sorted_order(seen)
    if classes is not None:
        known = list(map(plain, classes)) if np.ndim(classes) == 1 else []
    place = {class_key(label): float(i) for i, label in enumerate(known)}
    if len(place) < len(known) or seen - set(place):
        raise InputError(
            f"classes= must list each of {listing(sorted(seen, key=str))} once, and any others."
        )
    truth, *guesses = (np.array([place.get(x, np.nan) for x in keys])[at] for keys, at in distinct)
    found = []
    for predicted, confidence in zip(guesses, confidences, strict=True):
        arrays = {"labels": truth, "predictions": predicted}
        if confidence is not None:
            arrays["confidence"] = as_finite("confidence", confidence, empty=True).ravel()
        kept, (true, said, *sure) = complete_rows(arrays, missing, notes, rows)
        codes = true.astype(np.intp), said.astype(np.intp)
        found.append(Predictions(kept, tuple(known), *codes, None, *sure))
    return found


def _of_outputs(
    given: Mapping[str, Any], classes: Any, missing: str, notes: list[str], rows: Any
) -> Predictions:
    items = read_classified(given, classes, missing, notes, rows)
    outputs, values = items.outputs, items.outputs.values
    if values.ndim == 1:
        positive = outputs.probabilities()
        predicted, confidence = (positive > 0.5).astype(np.intp), np.maximum(positive, 1 - positive)
        notes.append(f"Class {items.classes[1]!r} is predicted where its probability is over 0.5.")
    else:
        predicted, confidence = values.argmax(axis=1), values.max(axis=1)
        if outputs.name == "logits":
            confidence = np.exp(confidence - _log_totals(values))
    return Predictions(items.rows, items.classes, items.truth, predicted, outputs, confidence)


def _log_totals(logits: Floats) -> Floats:
    parts = blocks(len(logits), logits.shape[1], _BLOCK)
    return np.concatenate([special.logsumexp(logits[part], axis=1) for part in parts])
