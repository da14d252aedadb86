"""Labels to integer codes, and scores to cluster summaries."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self
from unicodedata import normalize

import numpy as np

from howsure.core.checks import check_choice
from howsure.core.errors import Fix, InputError, listing, plain
from howsure.core.types import Floats, Integers, Label


@dataclass(frozen=True)
class Factor:
    """A column of labels: `levels[codes[i]]` is the label of row i."""

    name: str
    codes: Integers
    levels: tuple[Label, ...]

    @classmethod
    def of(cls, name: str, labels: Iterable[Any]) -> Self:
        """Number the labels in order of first appearance. An empty label is an error."""
        whole = type(labels) is np.ndarray and labels.ndim == 1 and labels.dtype.kind in "iu"
        if (
            whole
            and len(numbers := np.asarray(labels))
            and 0 <= numbers.min() <= numbers.max() < 2**20
        ):
            # Small whole numbers index a table, which needs no Python loop and no sorting.
            rows, table = np.arange(len(numbers)), np.full(int(numbers.max()) + 1, len(numbers))
            np.minimum.at(table, numbers, rows)
            levels = numbers[table[numbers] == rows]
            table[levels] = rows[: len(levels)]
            return cls(name, table[numbers], tuple(levels.tolist()))
        index: dict[Label, int] = {}
        try:
            values = labels.tolist() if hasattr(labels, "tolist") else labels
            codes = np.fromiter((index.setdefault(v, len(index)) for v in values), dtype=np.intp)
        except TypeError:
            raise InputError(f"{name} must be a flat list of labels, one for each score.") from None
        factor = cls.tidied(name, codes, index)
        if None in factor.levels:
            position = np.argmax(factor.codes == factor.levels.index(None))
            raise InputError(f"{name} is empty at position {position}. Every score needs a label.")
        return factor

    @classmethod
    def tidied(cls, name: str, codes: Integers, levels: Iterable[Any]) -> Self:
        """Merge the levels that look the same. A blank becomes the level None."""
        index: dict[Label, int] = {}
        places = [index.setdefault(tidy_label(level), len(index)) for level in levels]
        merged = codes if len(index) == len(places) else np.array(places)[codes]
        return cls(name, merged, tuple(index))

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: np.ndarray) -> Self:
        """Keep some rows, and only the levels that they use."""
        return type(self)(self.name, *without_gaps(self.codes[rows], self.levels))

    def counts(self) -> Integers:
        """The number of rows at each level."""
        return np.bincount(self.codes, minlength=len(self.levels))

    def means(self, values: Floats) -> Floats:
        """The mean of `values` at each level."""
        return np.bincount(self.codes, values) / self.counts()

    def joined(self, *others: "Factor", name: str) -> "Factor":
        """The combinations with other factors' labels that occur, as tuples."""
        parts = self, *others
        codes = crossed(*(part.codes for part in parts))
        first = first_rows(codes)
        labels = ([part.levels[code] for code in part.codes[first].tolist()] for part in parts)
        return Factor(name, codes, tuple(zip(*labels, strict=True)))


def is_cluster_rule(cluster: object) -> bool:
    """Whether `cluster=` is a function or a regular expression, to apply to item ids."""
    if isinstance(cluster, str):
        return bool(re.search(r"[()\[\]^$\\*+]", cluster))
    return callable(cluster) or isinstance(cluster, re.Pattern)


def cluster_by_rule(rule: Any, item: Factor | None) -> Factor:
    """Each row's cluster: a function of its item id, or the part that a pattern captures."""
    if item is None:
        raise InputError(f"cluster={rule!r} is a rule for item ids, so it needs item=.")
    if callable(rule):
        labels = list(map(rule, item.levels))
    else:
        try:
            matches = {label: re.search(rule, str(label)) for label in item.levels}
        except re.error as error:
            raise InputError(f"cluster={rule!r} is not a column or a pattern: {error}.") from None
        if unmatched := [label for label, match in matches.items() if match is None]:
            raise InputError(
                f"cluster={rule!r} is not a column, and as a pattern it does not match the "
                f"item {listing(unmatched, 3)}."
            )
        labels = [match.groups() or match[0] for match in matches.values() if match]
    found = Factor.of("cluster", labels)
    return Factor("cluster", found.codes[item.codes], found.levels)


def is_blank(label: object) -> bool:
    """Whether a label is None, NaN, pandas' NA or empty text."""
    if isinstance(label, str):
        return not label.strip()
    return label is None or str(label) in ("nan", "<NA>", "NaT")


def tidy_label(label: Any) -> Label:
    """A label without the differences that cannot be seen, such as outer spaces."""
    if type(label) is int:
        return label
    if isinstance(label, str):
        text = label if label.isascii() else normalize("NFC", label).replace("\xa0", " ")
        return str(text.strip()) or None
    return None if is_blank(label) else plain(label)


def label_text(label: Label) -> str:
    """A label on one line, with control characters spelled out."""
    if isinstance(label, tuple):
        return " / ".join(map(label_text, label))
    text = "(blank)" if label is None else str(label)
    return text if text.isprintable() else repr(text)[1:-1]


def own_parts(names: Sequence[list[str]]) -> list[list[str]]:
    """Names that are split into parts, without the parts that all of them begin or end with."""
    for end in (0, -1):
        while all(names) and len({parts[end] for parts in names}) == 1:
            names = [parts[1:] if end == 0 else parts[:-1] for parts in names]
    return list(names)


def crossed(*codes: Integers) -> Integers:
    """Number the combinations of several sets of codes that occur."""
    combined = np.zeros(len(codes[0]), np.intp)
    for column in codes:
        combined *= column.max() + 1
        combined += column
        if combined.max() < 4 * len(combined):
            # A table of the combinations that occur needs no sorting.
            combined = (np.cumsum(np.bincount(combined) > 0) - 1)[combined]
        else:
            combined = np.unique(combined, return_inverse=True)[1]
    return combined


def cells_of(codes: Sequence[Integers], count: int) -> Integers:
    """`crossed`, for any number of sets of codes. With none, all `count` rows share one cell."""
    return crossed(*codes) if len(codes) else np.zeros(count, np.intp)


def first_rows(codes: Integers) -> Integers:
    """The first row of each level. Codes must run from 0 without gaps."""
    first = np.empty(codes.max() + 1, np.intp)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first


def rows_by_level(codes: Integers) -> list[Integers]:
    """The rows of each level, in their order."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def split_rows(groups: Integers, values: np.ndarray) -> Integers:
    """The rows whose value is not that of their group's first row."""
    return np.flatnonzero(values[first_rows(groups)][groups] != values)


def varies_within(groups: Integers, values: np.ndarray) -> bool:
    """Whether any group has more than one value."""
    return bool(split_rows(groups, values).size)


def require_nested(inner: Factor, outer: Factor, nouns: tuple[str, str], *fixes: Fix) -> None:
    """Require each level of `inner`, such as an item, to lie in one of `outer`."""
    if len(split := split_rows(inner.codes, outer.codes)):
        noun, group = nouns
        advice = "give both columns as item=" if noun == "item" else "make them distinct"
        raise InputError(
            f"{noun.capitalize()} {inner.levels[inner.codes[split[0]]]!r} is in more than one "
            f"{group}. If ids start again in each {group}, {advice}.",
            *fixes,
        )


def sums_by_level(rows: Floats, codes: Integers) -> Floats:
    """Each row's sums within the levels of its columns, as (row, level)."""
    return np.array([np.bincount(codes, row) for row in rows])


def without_gaps(
    codes: np.ndarray, levels: Sequence[Label]
) -> tuple[np.ndarray, tuple[Label, ...]]:
    """The codes numbered anew, and the levels without those that no row has."""
    used = np.bincount(codes, minlength=len(levels)) > 0
    return (np.cumsum(used) - 1).astype(codes.dtype)[codes], tuple(compress(levels, used.tolist()))


def repeats(codes: Integers) -> bool:
    """Whether any level has more than one row."""
    return bool(codes.max() + 1 < len(codes))


@dataclass(frozen=True)
class Clusters:
    """Each cluster's mean score, number of scores, and share of the overall score."""

    means: Floats
    sizes: Floats
    weights: Floats

    @classmethod
    def of(
        cls,
        values: Floats,
        cluster: Factor,
        weight: str = "item",
        attempts: Floats | None = None,
        item_weights: Floats | None = None,
    ) -> Self:
        """Summarise per-item scores, each of which may be the mean of several `attempts`.

        The clusters come out sorted, so nothing later depends on row order or labels.
        """
        check_choice("weight", weight, ("item", "cluster"))
        if len(cluster.levels) < 2:
            raise InputError(
                f"{cluster.name} puts every score in one cluster, which cannot show how much "
                "clusters vary. An interval needs at least 2."
            )
        totals = np.bincount(cluster.codes, item_weights)
        weighted = values if item_weights is None else values * item_weights
        means = np.bincount(cluster.codes, weighted) / totals
        sizes = np.bincount(cluster.codes, attempts).astype(float)
        weights = totals if weight == "item" else np.ones(len(means))
        order = np.lexsort((means.round(12), sizes, weights))
        return cls(means[order], sizes[order], weights[order] / weights.sum())

    @property
    def mean(self) -> float:
        """The overall score."""
        return float(np.clip(self.weights @ self.means, self.means.min(), self.means.max()))

    def independent_sizes(self) -> Floats:
        """The sizes of clusters of whole-number scores, less any repetition common to all.

        Scores that come in identical pairs in every cluster hold no more than one of each pair.
        """
        totals = self.means * self.sizes
        if np.abs(totals - totals.round()).max() > 1e-6:
            return self.sizes
        counts = np.concatenate([totals.round(), self.sizes]).astype(np.int64)
        return self.sizes / np.gcd.reduce(counts)


def coordinate(labels: Sequence[Label]) -> np.ndarray:
    """Labels as coordinate values: as they are where all are text or all numbers, else as text."""
    for kinds in (str, int | float):
        if all(isinstance(label, kinds) for label in labels):
            return np.array(labels)
    return np.array([label_text(label) for label in labels])
