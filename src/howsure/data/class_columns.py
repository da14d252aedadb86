"""Which class each column of a classifier's outputs belongs to."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from howsure.core.errors import Fix, InputError, listing, plain
from howsure.core.groups import own_parts
from howsure.core.types import Floats, Label
from howsure.data.classes import class_key, distinct_classes, in_sorted_order

# Pairs of words in which the second is the positive class without being said.
_POSITIVE = [("no", "yes"), ("n", "y"), ("neg", "pos"), ("negative", "positive"), ("fail", "pass")]
# An order of the columns is refused if another gets this many sds more of the items right.
_CLEARLY_BETTER = 4


def class_columns(
    labels: np.ndarray, values: Floats, classes: Any, names: Sequence[Label]
) -> tuple[Floats, tuple[Label, ...], list[str]]:
    """Each label's column, or NaN for an empty one; the columns' classes; and any note.

    One column of `values` is that of the second of two classes.
    """
    keys, codes = distinct_classes(labels)
    seen, count = set(keys) - {None}, 2 if values.ndim == 1 else values.shape[1]

    def positions(known: Sequence[Any]) -> Floats:
        column = {class_key(label): i for i, label in enumerate(known)} | {None: np.nan}
        if stray := seen - set(column):
            raise InputError(f"labels has {listing(sorted(stray, key=str), 5)}, not in classes=.")
        return np.array([column[key] for key in keys], dtype=float)[codes]

    if classes is not None:
        known = tuple(map(plain, classes)) if np.ndim(classes) == 1 else ()
        if len(known) != count or len(set(map(class_key, known))) != count:
            raise InputError(
                f"classes= must list {count} different classes, in the order of the columns; for "
                "one column, the negative and then the positive."
            )
        return positions(known), known, []
    if named := _by_name(names, seen, count):
        said = [f"The columns {listing(names)} are those of {listing(named[-len(names) :])}."]
        return (
            positions(named),
            named,
            said * (named != tuple(names) and named != tuple(range(count))),
        )
    if seen <= set(range(count)):
        return positions(range(count)), tuple(range(count)), []
    if len(seen) != count:
        raise InputError(
            f"labels has {len(seen):,} different values ({listing(sorted(seen, key=str), 5)}) for "
            f"{count:,} classes. Number them from 0, or name the columns' classes with classes=."
        )
    known = tuple(in_sorted_order(seen))
    _require_sorted_order(positions(known), values, known, names)
    note = (
        f"The classes are taken in sorted order ({listing(known)}), as scikit-learn has them"
        f"{f', so {known[1]!r} is the positive one' if count == 2 else ''}. "
        "If that is wrong, give classes=."
    )
    return positions(known), known, [note]


def _by_name(names: Sequence[Label], seen: set[Any], count: int) -> tuple[Label, ...] | None:
    """The classes that names such as "p_dog" or "P(dog)" hold, if they hold all that were seen."""
    if len(names) == 1:
        words = f" {_words(names[0])} "
        held = [key for key in seen if isinstance(key, str) and f" {_words(key)} " in words]
        if len(seen) != 2 or not held:
            return None
        # "not fraud" holds "fraud" too.
        positive = max(held, key=len)
        return (*(seen - {positive}), positive)
    if len(set(map(class_key, names))) == count and seen <= set(map(class_key, names)):
        return tuple(names)
    if not names:
        return None
    classes = {_words(key): key for key in seen}
    stems = [" ".join(words) for words in own_parts([_words(name).split() for name in names])]
    if len(classes) == len(seen) and len(set(stems)) == count and set(classes) <= set(stems):
        return tuple(classes.get(stem, class_key(stem)) for stem in stems)
    return None


def _words(name: object) -> str:
    return " ".join(re.findall(r"[^\W\d_]+|\d+", str(name).casefold()))


def _require_sorted_order(
    truth: Floats, values: Floats, known: tuple[Label, ...], names: Sequence[Label]
) -> None:
    """Sorted order is a convention, so refuse it where nothing or too much speaks against it."""
    if len(truth) != len(values):
        return
    p = np.column_stack([-values, values]) if values.ndim == 1 else values
    usable = ~np.isnan(truth) & ~np.isnan(p).any(axis=1)
    true, p, count = truth[usable].astype(np.intp), p[usable], len(known)
    sums = np.array([p[true == k].sum(axis=0) for k in range(count)])
    # For each column, the class on whose items it is highest.
    likeliest = (sums / np.maximum(np.bincount(true, minlength=count), 1)[:, None]).argmax(axis=0)
    fixes = [Fix(classes=[known[k] for k in likeliest])] * (len(set(likeliest)) == count)
    if values.ndim == 1:
        words = tuple(str(label).lower() for label in known)
        if any(isinstance(label, str) for label in known) and words not in _POSITIVE:
            raise InputError(
                f"Nothing says whether the probability is that of {known[0]!r} or of {known[1]!r}. "
                "Give the other class and then its own as classes=.",
                *fixes,
            )
        return
    worded = len({re.sub(r"\d+", "", str(name)) for name in names}) > 1
    predicted = p.argmax(axis=1)
    gain = (likeliest[predicted] == true).sum() - (predicted == true).sum()
    if worded or (fixes and gain > _CLEARLY_BETTER * np.sqrt(len(truth))):
        problem = (
            f"The columns {listing(names)} do not name" if worded else "The columns do not fit"
        )
        raise InputError(
            f"{problem} the classes {listing(known)}{'' if worded else ' in sorted order'}. "
            "Give each column's class as classes=.",
            *fixes,
        )
