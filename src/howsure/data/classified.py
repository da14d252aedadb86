"""A classifier's predictions and the true labels, in every form in which they come."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from howsure.core.errors import Fix, InputError, ValueOf, listing, plain
from howsure.core.types import Floats, Integers, Label
from howsure.data.alignment import aligned
from howsure.data.class_columns import class_columns
from howsure.data.classes import distinct_classes, right_or_wrong
from howsure.data.predictions import (
    OVERSHOOT,
    ROW_SLACK,
    as_array,
    as_probabilities,
    check_row_sums,
    complete_rows,
    flattened_note,
    in_memory,
    refuse,
)

FORMS = (
    "Give labels with probabilities or logits=, or correct= with confidence=, or labels with "
    "predicted= and confidence=."
)
# The least probability that a log loss is taken of.
LEAST_PROBABILITY = float(np.finfo(float).eps)
# Fewer logits than this can all lie between 0 and 1 by chance.
_FEWEST_TO_TELL = 20


@dataclass(frozen=True, eq=False)
class Outputs:
    """A classifier's probabilities or logits: a column for each class, or one for the positive."""

    name: str
    values: Floats
    names: tuple[Label, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> "Outputs":
        """From the one of "probabilities", "logits" and "confidence" that is given."""
        named = [n for n in ("probabilities", "logits", "confidence") if given.get(n) is not None]
        if len(named) != 1:
            raise InputError(FORMS)
        name, source = named[0], given[named[0]]
        if hasattr(source, "data_vars"):
            if "total_entropy" not in source or name != "probabilities":
                raise InputError(
                    f"{name} is a Dataset, but not one from ensemble(probabilities=). "
                    "For means and sds use regression_calibration."
                )
            source = source["mean"]
        names = getattr(source, "columns", ())
        if "class" in getattr(source, "dims", ()):
            source = source.transpose(..., "class")
            names = source.indexes.get("class", ())
        values = np.atleast_1d(as_array(name, source))
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        elif values.ndim == 1 and getattr(source, "name", None) is not None:
            names = [source.name]
        notes = []
        if name == "logits":
            _check_logits(values)
        else:
            hint = "" if name == "confidence" else "For raw outputs use logits=."
            within = as_probabilities(name, values, f"Divide percentages by 100. {hint}")
            if within is not values and (excess := np.nanmax(np.abs(within - values))) > 0:
                notes.append(f"{name} passes 0 or 1 by up to {excess:.1g}, and is renormalised.")
                within = _renormalised(within)
            values = within
        return cls(name, values, tuple(map(plain, names)), tuple(notes))

    def probabilities(self) -> Floats:
        """The values as probabilities."""
        if self.name != "logits":
            return self.values
        if self.values.ndim == 1:
            return special.expit(self.values)
        # The softmax in place, as the matrix can take gigabytes.
        p = self.values - self.values.max(axis=-1, keepdims=True)
        np.exp(p, out=p)
        p /= p.sum(axis=-1, keepdims=True)
        return p

    def logits(self) -> Floats:
        """A column for each class, less the row's largest. Given logits keep their full range."""
        values = self.values
        if self.name != "logits":
            full = np.column_stack([1 - values, values]) if values.ndim == 1 else values
            values = np.log(np.maximum(full, LEAST_PROBABILITY))
        if values.ndim == 1:
            logs = np.minimum(np.column_stack([-values, values]), 0)
        else:
            logs = values - values.max(axis=-1, keepdims=True)
        logs[np.isinf(logs)] = np.log(LEAST_PROBABILITY)
        return logs


@dataclass(frozen=True, eq=False)
class Classified:
    """Outputs, one row for each item, and the true class as a position among `classes`."""

    outputs: Outputs
    truth: Integers
    classes: tuple[Label, ...]
    # The positions, in the input, of the items that were complete.
    rows: Integers


def read_classified(
    given: Mapping[str, Any], classes: Any, missing: str | None, notes: list[str], rows: Any = None
) -> Classified:
    """Match the labels to the outputs. `given` holds the arguments that are not None."""
    given, said = aligned(given)
    outputs = Outputs.read(given)
    notes += [*said, *outputs.notes]
    values, rest = outputs.values, set(given) - {outputs.name}
    forms = [{"correct"}, {"labels", "predicted"}] if outputs.name == "confidence" else [{"labels"}]
    if rest not in forms:
        raise InputError(FORMS)

    name = "correct" if "correct" in rest else "labels"
    labels = label_array(name, given[name])
    known: tuple[Label, ...] = (False, True)
    if outputs.name == "confidence":
        if classes is not None or values.ndim > 1:
            raise InputError(
                "confidence= is one number for each item, and has no classes. For a column for "
                "each class use probabilities."
            )
        truth = _correctness(labels, given.get("predicted"))
    else:
        if values.ndim > 1:
            values, labels = _by_item(outputs, labels, notes)
        elif labels.ndim > 1:
            raise InputError(f"labels has shape {labels.shape}, but {outputs.name} is flat.")
        truth, known, said = class_columns(labels, values, classes, outputs.names)
        notes += said
    kept, (truth, values) = complete_rows({name: truth, outputs.name: values}, missing, notes, rows)
    return Classified(Outputs(outputs.name, values), truth.astype(np.intp), known, kept)


def _check_logits(values: Floats) -> None:
    if values.ndim > 1:
        top = values.max(axis=-1)
        refuse("A row of logits", top, np.isinf(top), "Its largest must be finite.")
    if values.size < _FEWEST_TO_TELL or np.nanmin(values) < 0 or np.nanmax(values) > 1 + OVERSHOOT:
        return
    if values.ndim == 1 or not (np.abs(values.sum(axis=-1) - 1) > ROW_SLACK).any():
        raise InputError(
            "logits holds only values from 0 to 1 that are probabilities already. Give them as "
            "probabilities, without logits=.",
            Fix(probabilities=ValueOf("logits"), logits=None),
        )


def _renormalised(p: Floats) -> Floats:
    """Rows that sum to about 1, made to do so exactly. Any others are refused later."""
    if p.ndim == 1:
        return p
    sums = p.sum(axis=-1, keepdims=True)
    return p / np.where(np.abs(sums - 1) <= ROW_SLACK, sums, 1)


def label_array(name: str, values: Any) -> np.ndarray:
    """Labels from a list, an array, a tensor or a file. A lone column becomes flat."""
    values = in_memory(name, values)
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    try:
        labels = np.atleast_1d(np.asarray(values))
    except ValueError:
        raise InputError(f"{name} must hold one label for each item.") from None
    if not labels.size:
        raise InputError(f"{name} is empty.")
    if labels.dtype.kind == "U" and isinstance(values, list | tuple):
        # NumPy would spell an empty entry among text as the label "nan".
        labels = np.array(values, dtype=object)
    return labels[:, 0] if labels.shape[1:] == (1,) else labels


def _by_item(outputs: Outputs, labels: np.ndarray, notes: list[str]) -> tuple[Floats, np.ndarray]:
    """A row of classes and one label for each item."""
    values = outputs.values
    if labels.shape == values.shape:
        if not (np.isin(labels, (0, 1)).all() and ((labels == 1).sum(axis=-1) == 1).all()):
            raise InputError(
                f"labels has the shape of {outputs.name}, {labels.shape}, but is not one-hot. For "
                "several yes-or-no labels, give one column of each, or flatten both."
            )
        labels = (labels == 1).argmax(axis=-1)
    if labels.shape != values.shape[:-1]:
        raise InputError(
            f"labels has shape {labels.shape} and {outputs.name} has {values.shape}. Give one "
            "label for each item, and put the classes on the last axis."
        )
    if outputs.name != "logits":
        check_row_sums(outputs.name, values, "For raw outputs use logits=.")
    if labels.ndim > 1:
        notes.append(flattened_note(labels.shape))
    return values.reshape(-1, values.shape[-1]), labels.ravel()


def _correctness(labels: np.ndarray, predicted: Any) -> Floats:
    """1 where the prediction is right, 0 where it is wrong, and NaN where that is not known."""
    if labels.ndim > 1:
        raise InputError(f"With confidence=, give one outcome for each item, not {labels.shape}.")
    if predicted is not None:
        return right_or_wrong(labels, label_array("predicted", predicted))
    keys, codes = distinct_classes(labels)
    if stray := [key for key in keys if key not in (0, 1, None)]:
        raise InputError(f"correct must be 0 or 1, but has {listing(stray, 3)}.")
    return np.array(keys, dtype=float)[codes]
