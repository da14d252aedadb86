"""The Dirichlet model of one or two classifiers' confusion matrices.

    weight of a cell ~ Gamma(its count)      so the cells' shares are Dirichlet
    unseen           ~ Gamma(1)              one more hit and one more error, for each ratio
    ratio            = (hits + unseen) / (hits + errors + both unseen)

A cell is a combination of the truth and each classifier's answer. Every ratio has unseen items of
its own, so its prior is uniform however many classes there are, and its posterior is exactly
Beta(hits + 1, errors + 1). For F1 that ratio is J = tp / (tp + fp + fn), and F1 = 2J / (1 + J).
Two classifiers share four half items for each ratio, one for each way in which they can be right.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy.sparse

from howsure.core.blocks import blocks
from howsure.core.checks import seed_from
from howsure.core.types import Floats, Integers, Label
from howsure.models.base import STRENGTHS, Model, add_dim
from howsure.models.closed_forms.mixture import JointDraws
from howsure.models.closed_forms.posterior import CHAINS, Exact

# Up to this many classes, `confusion` has the cells that did not occur too.
FULL_MATRIX = 30
MOST_CELLS = 20_000
PER_CLASS = ("precision", "recall", "f1")
# For each unseen item of one classifier, or of two, whether each gets it right.
_UNSEEN = {1: np.array([[1.0], [0]]), 2: np.array([[1.0, 0], [0, 1], [1, 1], [0, 0]])}
_BLOCK = 2_000_000


class Ratios(NamedTuple):
    """Which cells are hits and which errors, as (classifier and label, cell)."""

    labels: tuple[Label, ...]
    dim: str
    hits: Any
    errors: Any


@dataclass(frozen=True, eq=False)
class ConfusionModel(Model):
    """Each cell's count, its true class, and each classifier's answer, as (classifier, cell).

    `places` has, likewise, how many of the `k` are too small to hold the true class. `names` is
    empty for a lone classifier, and `strength` is the mass of an unseen item.
    """

    kind: ClassVar = "bootstrap"
    has_likelihood: ClassVar[bool] = False

    counts: Integers
    truth: Integers
    predicted: Integers
    places: Integers
    classes: tuple[Label, ...]
    names: tuple[Label, ...]
    k: tuple[int, ...]
    draws: int
    strength: float = 1

    @cached_property
    def ratios(self) -> dict[str, Ratios]:
        """Every quantity's cells."""
        truth, size = self.truth, len(self.classes)
        parts: dict[str, list[tuple[Any, Any]]] = {}
        pairs = self._confusions
        for predicted, places in zip(self.predicted, self.places, strict=True):
            is_right = predicted == truth
            hits = _marks(truth, size, is_right)
            misses, alarms = _marks(truth, size, ~is_right), _marks(predicted, size, ~is_right)
            at = pairs.searchsorted(keys := truth * size + predicted).clip(max=len(pairs) - 1)
            in_cell = _marks(at, len(pairs), pairs[at] == keys)
            in_top = places <= np.arange(len(self.k))[:, None]
            own = {
                "accuracy": (is_right[None], ~is_right[None]),
                "precision": (hits, alarms),
                "recall": (hits, misses),
                "f1": (hits, alarms + misses),
                "top_k": (in_top, ~in_top),
                "confusion": (in_cell, (hits + misses)[pairs // size] - in_cell),
            }
            for name, sides in own.items():
                parts.setdefault(name, []).append(sides)
        cells = tuple((self.classes[i // size], self.classes[i % size]) for i in pairs.tolist())
        labels: dict[str, Any] = dict.fromkeys(PER_CLASS, (self.classes, "class"))
        labels |= {"top_k": (self.k, "k"), "confusion": (cells, "truth_prediction")}
        return {
            name: Ratios(
                *self.labelled(*labels.get(name, ((), ""))), *map(_stacked, zip(*own, strict=True))
            )
            for name, own in parts.items()
            if name != "top_k" or self.k
        }

    def labelled(self, labels: tuple[Any, ...], dim: str) -> tuple[tuple[Label, ...], str]:
        """Labels and their dimension; with two classifiers, each one's in turn."""
        if not self.names or not labels:
            return labels or self.names, dim or "model" * bool(self.names)
        tuples = [label if isinstance(label, tuple) else (label,) for label in labels]
        return tuple((name, *label) for name in self.names for label in tuples), f"model_{dim}"

    def totals(self, name: str) -> tuple[Floats, Floats]:
        """The numbers of hits and of errors behind each label of a quantity."""
        return self.ratios[name].hits @ self.counts, self.ratios[name].errors @ self.counts

    def define(self, pm: Any) -> None:
        cells = add_dim(pm, "cell", range(len(self.counts)))
        weights = pm.Gamma("weight", self.counts, 1, dims=cells)
        is_right = _UNSEEN[len(self.predicted)]
        for name, ratios in self.ratios.items():
            shape = len(is_right), ratios.hits.shape[0] // len(self.predicted)
            unseen = pm.Gamma(f"unseen_{name}", self._mass, 1, shape=shape)
            hits = _summed(pm, ratios.hits, weights) + (is_right.T @ unseen).ravel()
            errors = _summed(pm, ratios.errors, weights) + ((1 - is_right.T) @ unseen).ravel()
            value, dims = ratio(name, hits, errors), add_dim(pm, ratios.dim, ratios.labels)
            pm.Deterministic(name, value if dims else value[0], dims=dims)
            if self.names and name in PER_CLASS:
                gaps = value[: shape[1]] - value[shape[1] :]
                pm.Deterministic(
                    f"{name}_difference", gaps, dims=add_dim(pm, "class", self.classes)
                )

    def closed_form(self, rng: np.random.Generator) -> dict[str, Any]:
        is_right, ratios = _UNSEEN[len(self.predicted)], self.ratios
        values = {name: np.empty((self.draws, one.hits.shape[0])) for name, one in ratios.items()}
        for part in blocks(self.draws, len(self.counts) + values["confusion"].shape[1], _BLOCK):
            count = part.stop - part.start
            weights = rng.standard_gamma(self.counts[:, None], (len(self.counts), count))
            for name, one in ratios.items():
                size = one.hits.shape[0] * count // len(self.predicted)
                unseen = rng.standard_gamma(self._mass, (len(is_right), size))
                hits = one.hits @ weights + (is_right.T @ unseen).reshape(-1, count)
                errors = one.errors @ weights + ((1 - is_right.T) @ unseen).reshape(-1, count)
                values[name][part] = ratio(name, hits, errors).T
        found: dict[str, Any] = {}
        for name, draws in values.items():
            shapes = tuple(total + self.strength for total in self.totals(name))
            margins = Exact("dice" if name == "f1" else "beta", shapes, seed_from(rng))
            found[name] = JointDraws(draws.reshape(CHAINS, -1, draws.shape[1]), margins)
            if self.names and name in PER_CLASS:
                found[f"{name}_difference"] = np.subtract(*np.split(draws, 2, axis=1))
        return found

    def other_priors(self) -> Mapping[str, Model]:
        return {name: replace(self, strength=strength) for name, strength in STRENGTHS.items()}

    @property
    def _mass(self) -> float:
        return self.strength / len(self.predicted)

    @property
    def _confusions(self) -> Integers:
        """The cells of the matrix that are given, each as truth × classes + prediction."""
        size = len(self.classes)
        if size <= FULL_MATRIX:
            return np.arange(size**2)
        pairs, at = np.unique(self.truth * size + self.predicted, return_inverse=True)
        counts = np.bincount(at.ravel(), np.tile(self.counts, len(self.predicted)))
        return np.sort(pairs[np.argsort(-counts, kind="stable")[:MOST_CELLS]])


def ratio(name: str, hits: Any, errors: Any) -> Any:
    """The share of hits, or for F1 that with the errors counted half."""
    return hits / (hits + (errors / 2 if name == "f1" else errors))


def _marks(rows: Integers, size: int, kept: np.ndarray) -> Any:
    """A matrix with a 1 in the given row of each cell that is kept."""
    cells = np.flatnonzero(kept)
    return scipy.sparse.csr_array((np.ones(len(cells)), (rows[cells], cells)), (size, len(kept)))


def _stacked(parts: tuple[Any, ...]) -> Any:
    return scipy.sparse.vstack([scipy.sparse.csr_array(one, dtype=float) for one in parts], "csr")


def _summed(pm: Any, marks: Any, weights: Any) -> Any:
    rows, cells = marks.nonzero()
    return pm.math.zeros(marks.shape[0])[rows].inc(weights[cells])
