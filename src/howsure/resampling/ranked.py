"""Statistics of the items' order. Each sorts once, and is then linear in the number of items."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from howsure.core.types import Floats, Integers
from howsure.resampling.pooled import PARTS, ROWS, Pool
from howsure.resampling.scheme import Scheme
from howsure.resampling.statistic import Statistic


class _Sorted(NamedTuple):
    """Units in the order of their scores, and where other scores fall among them."""

    units: Integers
    below: Integers
    through: Integers

    @classmethod
    def of(cls, scores: Floats, units: Integers, others: Floats) -> "_Sorted":
        order = np.argsort(scores, kind="stable")
        ranked = scores[order]
        return cls(units[order], ranked.searchsorted(others), ranked.searchsorted(others, "right"))


@dataclass(frozen=True, kw_only=True, eq=False)
class _Ranking(Statistic):
    """Scores, shaped (system, item), that should be higher for the `positive` items.

    The four pseudo-items are a positive and a negative above every score, then the same below.
    """

    positive: np.ndarray
    scores: Floats
    sorts: tuple[tuple[_Sorted, _Sorted], ...] = ()

    def on(self, scheme: Scheme) -> Self:
        positive, sorts = self.positive[scheme.items], []
        for scores in self.scores[:, scheme.items]:
            own = np.sort(scores[positive])
            sides = [_Sorted.of(scores[s], scheme.unit[s], own) for s in (positive, ~positive)]
            sorts.append((sides[0], sides[1]))
        return replace(self, scheme=scheme, sorts=tuple(sorts))


@dataclass(frozen=True, kw_only=True, eq=False)
class AreaUnderCurve(_Ranking):
    """The chance that a positive scores above a negative."""

    @property
    def pools(self) -> bool:
        # Each part is a range of scores, which a cluster or a second system would straddle.
        return self.scheme.pools and self.systems == 1 and not self.scheme.clustered

    def reduce(self, weights: Floats, prior: Floats | None) -> Floats:
        pairs = self.scheme.loops.ordered_pairs
        return np.stack([pairs(weights, own.units, *other) for own, other in self.sorts], axis=1)

    def unit_sums(self) -> Floats | None:
        """Each item's pairs in the right order.

        The few pairs within a jackknife's group, a thousandth of the items, are taken away twice.
        """
        scheme = self.scheme
        if scheme.clustered:
            return None
        positive = self.positive[scheme.items]
        sums = np.zeros((len(positive), self.systems, 3))
        sums[..., 1], sums[..., 2] = positive[:, None], ~positive[:, None]
        for system, scores in enumerate(self.scores[:, scheme.items]):
            at = np.unique(scores, return_inverse=True)[1]
            ups, downs = (np.bincount(at, scheme.copies * side) for side in (positive, ~positive))
            beaten, beating = downs.cumsum() - downs / 2, ups.sum() - ups.cumsum() + ups / 2
            sums[:, system, 0] = np.where(positive, beaten[at], beating[at])
        return sums

    def pooled(self, pool: Pool, count: int) -> Floats:
        order = np.lexsort([self.positive, self.scores[0]])
        positive, scores = self.positive[order], self.scores[0, order]
        rises = np.diff(scores, prepend=-np.inf) > 0
        # The rarer class moves the area most, so the parts share its items evenly.
        rarer = scores[positive == (positive.mean() < 0.5)]
        cuts = np.unique(scores.searchsorted(rarer[np.arange(1, PARTS) * len(rarer) // PARTS]))
        sums = np.zeros((3, count))
        for sides, steps in zip(np.split(positive, cuts), np.split(rises, cuts), strict=True):
            pairs, positives, negatives = np.zeros((3, ROWS))
            for weights, side, step in zip(pool.each(len(sides)), sides, steps, strict=True):
                if step:
                    lower = negatives
                if side:
                    pairs += weights * (lower + negatives)
                    positives += weights
                else:
                    negatives = negatives + weights
            part = np.array([pairs / 2, positives, negatives]).take(pool.picks(count), axis=1)
            sums[0] += part[1] * sums[2]
            sums += part
        return sums.T[:, None]

    def finish(self, reduced: Floats, prior: Floats | None) -> Floats:
        pairs, positives, negatives = np.moveaxis(reduced, -1, 0)
        if prior is not None:
            top_positive, top_negative, low_positive, low_negative = np.moveaxis(prior, -1, 0)
            pairs = (
                pairs
                + top_positive * (negatives + low_negative + top_negative / 2)
                + low_negative * (positives + low_positive / 2)
            )
            positives = positives + top_positive + low_positive
            negatives = negatives + top_negative + low_negative
        return pairs / (positives * negatives)


@dataclass(frozen=True, kw_only=True, eq=False)
class AveragePrecision(_Ranking):
    """The mean, over positives, of the precision among the items that score at least as high."""

    def reduce(self, weights: Floats, prior: Floats | None) -> Floats:
        values = np.empty((len(weights), self.systems))
        for system, (own, other) in enumerate(self.sorts):
            hits, misses = (self.scheme.loops.running(weights, s.units) for s in (own, other))
            positives, negatives = hits[:, -1], misses[:, -1]
            true = hits[:, -1:] - hits.take(own.below, axis=1)
            false = misses[:, -1:] - misses.take(other.below, axis=1)
            area = np.zeros(len(weights))
            if prior is not None:
                top_positive, top_negative, low_positive, _ = prior[:, system].T
                true += top_positive[:, None]
                false += top_negative[:, None]
                positives = positives + top_positive + low_positive
                area += top_positive**2 / (top_positive + top_negative + 1e-300)
                area += low_positive * positives / (positives + negatives + top_negative)
            precisions = true / np.maximum(true + false, 1e-300)
            area += np.vecdot(weights.take(own.units, axis=1), precisions)
            values[:, system] = area / positives
        return values


@dataclass(frozen=True, kw_only=True, eq=False)
class RankCorrelation(Statistic):
    """Spearman's correlation of the first row of `values` with each of the others.

    The four pseudo-items rank last or first on both, then last on one and first on the other.
    """

    values: Floats
    sorts: tuple[_Sorted, ...] = ()

    def on(self, scheme: Scheme) -> Self:
        sorts = tuple(_Sorted.of(row, scheme.unit, row) for row in self.values[:, scheme.items])
        return replace(self, scheme=scheme, sorts=sorts)

    def reduce(self, weights: Floats, prior: Floats | None) -> Floats:
        own = weights.take(self.scheme.unit, axis=1) if self.scheme.clustered else weights
        truth = self._ranks(weights, self.sorts[0])
        weighted = own * truth
        total, spread, sums = own.sum(axis=1), np.vecdot(weighted, truth), []
        for sort in self.sorts[1:]:
            ranks = self._ranks(weights, sort)
            sums.append([total, spread, np.vecdot(own * ranks, ranks), np.vecdot(weighted, ranks)])
        return np.transpose(sums, (2, 0, 1))

    def finish(self, reduced: Floats, prior: Floats | None) -> Floats:
        total, xx, yy, xy = np.moveaxis(reduced, -1, 0)
        if prior is not None:
            x_shift, x = _corner_ranks(total, prior, np.array([-1, 1, -1, 1]))
            y_shift, y = _corner_ranks(total, prior, np.array([-1, 1, 1, -1]))
            xx = xx + total * x_shift**2 + np.vecdot(prior, x**2)
            yy = yy + total * y_shift**2 + np.vecdot(prior, y**2)
            xy = xy + total * x_shift * y_shift + np.vecdot(prior, x * y)
        return np.clip(xy / np.sqrt(xx * yy), -1, 1)

    def _ranks(self, weights: Floats, sort: _Sorted) -> Floats:
        """The weight below each item less the weight above it: twice its centred midrank."""
        totals = self.scheme.loops.running(weights, sort.units)
        ranks = totals.take(sort.below, axis=1)
        ranks += totals.take(sort.through, axis=1)
        ranks -= totals[:, -1:]
        return ranks


def _corner_ranks(total: Floats, prior: Floats, sides: Integers) -> tuple[Floats, Floats]:
    """How far pseudo-items on these `sides` move the items' ranks, and their own ranks."""
    below, above = prior @ (sides < 0), prior @ (sides > 0)
    ranks = np.where(sides < 0, -(total + above)[..., None], (total + below)[..., None])
    return below - above, ranks
