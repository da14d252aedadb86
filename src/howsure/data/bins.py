"""Putting values into bins. A bin holds its upper edge, and equal values share a bin."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.core.checks import check_count
from howsure.core.errors import InputError
from howsure.core.types import Floats, Integers, Label
from howsure.data.classified import Classified

MOST_BINS = 1000
MOST_CLASS_BINS = 50_000


def check_bins(bins: Any) -> int:
    """Require a number of bins."""
    if (count := check_count("bins", bins, minimum=1)) > MOST_BINS:
        raise InputError(f"bins={count:,} is past the limit of {MOST_BINS:,}.")
    return count


def equal_width(values: Floats, bins: int) -> tuple[Integers, Floats]:
    """Each probability's bin, and the edges. float32's 0.3 is above 0.3, but counts as on it."""
    scaled = np.ceil(values * (bins * (1 - np.finfo(np.float32).eps.item() / 2)))
    return np.maximum(scaled.astype(np.intp) - 1, 0), np.linspace(0, 1, bins + 1)


def equal_count(values: Floats, bins: int) -> tuple[Integers, Floats]:
    """Each value's bin, and the edges. Ties make some bins larger and leave others empty."""
    last = -(-np.arange(bins + 1) * len(values) // bins) - 1
    edges = np.sort(values)[np.maximum(last, 0)]
    return np.searchsorted(edges[1:-1], values), edges


BINNINGS = {"equal-width": equal_width, "equal-count": equal_count}


@dataclass(frozen=True, eq=False)
class BinnedClaims:
    """The bins that hold any of a classifier's probabilities, as `CalibrationBins` takes them.

    Class-wise bins have no `rows`, as an item lies in a bin of every class.
    """

    hits: Floats
    n: Floats
    claimed: Floats
    edges: Floats
    labels: tuple[Label, ...]
    rows: tuple[Integers, np.ndarray] | None


def binned_claims(
    items: Classified, probabilities: Floats, kind: str, bins: int, binning: str
) -> BinnedClaims:
    """Bin the probabilities that this kind of calibration judges, from a column for each class."""
    if kind == "class-wise" and probabilities.shape[1] * bins > MOST_CLASS_BINS:
        raise InputError(
            f"{probabilities.shape[1]:,} classes × {bins:,} bins is past the limit of "
            f"{MOST_CLASS_BINS:,}. Use fewer bins, or kind='top-label'."
        )
    tables = []
    for claim, hit in _claims(items, probabilities, kind):
        codes, edges = BINNINGS[binning](claim, bins)
        sums = [np.bincount(codes, weights, bins) for weights in (None, hit, claim)]
        tables.append(np.column_stack([*sums, edges[:-1], edges[1:]]))
    cells = np.array(tables, dtype=float)
    owners, numbers = np.nonzero(cells[..., 0])
    filled = cells[owners, numbers]
    n, hits, claims = filled[:, :3].T

    labels: list[Label] = list(numbers.tolist())
    if kind == "class-wise":
        labels = [(items.classes[k], number) for k, number in zip(owners, labels, strict=True)]
    rows = None if kind == "class-wise" else (np.searchsorted(numbers, codes), hit)
    return BinnedClaims(hits, n, np.minimum(claims / n, 1), filled[:, 3:], tuple(labels), rows)


def _claims(
    items: Classified, probabilities: Floats, kind: str
) -> Iterator[tuple[Floats, np.ndarray]]:
    """For each set of bins, every item's claimed probability and whether it came true."""
    if kind == "class-wise":
        for k in range(probabilities.shape[1]):
            yield np.ascontiguousarray(probabilities[:, k]), items.truth == k
    elif kind == "positive-class" or items.outputs.name == "confidence":
        yield probabilities[:, 1], items.truth == 1
    else:
        top = probabilities.argmax(axis=1)
        yield probabilities[np.arange(len(top)), top], items.truth == top
