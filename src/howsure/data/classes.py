"""Class labels, as a file or a program spells them."""

from collections.abc import Collection
from typing import Any

import numpy as np

from howsure.core.errors import InputError, listing
from howsure.core.groups import tidy_label
from howsure.core.types import Floats, Integers


def class_key(label: Any) -> Any:
    """A file's "1", "1.0" and "True" are all the label 1. An empty label is None."""
    if (label := tidy_label(label)) is None:
        return None
    if isinstance(label, bool | int):
        return int(label)
    text = str(label)
    try:
        number = float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text
    return int(number) if number.is_integer() else None if np.isnan(number) else number


def distinct_classes(labels: np.ndarray) -> tuple[list[Any], Integers]:
    """The distinct labels, in the form in which they are compared, and where each item's is."""
    if labels.dtype.kind in "biu" and 0 <= labels.min() <= labels.max() < labels.size:
        seen = np.bincount(codes := labels.ravel().astype(np.intp)) > 0
        levels, codes = np.flatnonzero(seen), (seen.cumsum() - 1)[codes]
    elif labels.dtype.kind in "biuf":
        levels, codes = np.unique(labels, return_inverse=True)
    else:
        import pandas as pd

        try:
            codes, levels = pd.factorize(labels.ravel(), use_na_sentinel=False)
        except TypeError:
            raise InputError("The labels hold lists or dicts. Give one for each item.") from None
    return [class_key(level) for level in levels], codes.ravel()


def in_sorted_order(keys: Collection[Any]) -> list[Any]:
    """Classes as scikit-learn orders them, with any numbers before text."""
    return sorted(keys, key=lambda key: (isinstance(key, str), key))


def refuse_other_case(truth: Collection[Any], predicted: Collection[Any]) -> None:
    """Refuse a predicted class that the truth has only in another letter case."""
    known = {label.casefold(): label for label in truth if isinstance(label, str)}
    for label in sorted(set(predicted) - set(truth), key=str):
        # Where the truth itself has both cases of any label, as with letters, case matters.
        if isinstance(label, str) and label.casefold() in known and len(known) == len(set(truth)):
            raise InputError(
                f"The prediction {label!r} and the true label {known[label.casefold()]!r} differ "
                "only in letter case. Spell the classes alike."
            )


def right_or_wrong(labels: np.ndarray, predicted: np.ndarray) -> Floats:
    """1 where the prediction is right, 0 where it is wrong, and NaN where that is not known."""
    (keys, codes), (guesses, guessed) = distinct_classes(labels), distinct_classes(predicted)
    if len(guessed) != len(codes):
        raise InputError(f"labels has {len(codes):,} values and predicted has {len(guessed):,}.")
    refuse_other_case(set(keys) - {None}, guesses)
    if not (set(keys) & set(guesses)) - {None} and min(len(keys), len(guesses)) > 1:
        raise InputError(
            f"predicted ({listing(guesses, 3)}) and labels ({listing(keys, 3)}) have no value in "
            "common. Spell the classes alike."
        )
    number = {key: i for i, key in enumerate({*keys, *guesses})} | {None: np.nan}
    true, said = (np.array([number[key] for key in side], float) for side in (keys, guesses))
    return 1 - np.abs(np.sign(true[codes] - said[guessed]))
