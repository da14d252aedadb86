"""Votes, counted for each pair of models that met."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from howsure.core.errors import InputError
from howsure.core.types import LOSS, TIE, WIN, Floats, Integers

# Of a win, a loss and a tie.
SCORES = np.array([1.0, 0.0, 0.5])
# Ratings are log-odds inside, and Elo points outside: 400 points are odds of ten to one.
ELO = 400 / np.log(10)
AVERAGE_RATING = 1000.0


@dataclass(frozen=True, eq=False)
class Matches:
    """The wins, losses and ties of each `first` model against a `second`, as rows of `counts`.

    The parameters are the ratings of the `size` models and then, with `position`, the advantage
    of being shown first.
    """

    first: Integers
    second: Integers
    counts: Floats
    size: int
    position: bool

    @classmethod
    def of(
        cls, first: Integers, second: Integers, outcome: Integers, size: int, position: bool
    ) -> tuple[Self, Integers]:
        """Count single votes. Also gives each vote's row."""
        keys = first * size + second
        met = np.bincount(keys, minlength=size * size) > 0
        rows, pairs = (np.cumsum(met) - 1)[keys], np.flatnonzero(met)
        counts = np.bincount(3 * rows + outcome, minlength=3 * len(pairs)).reshape(-1, 3)
        return cls(pairs // size, pairs % size, counts.astype(float), size, position), rows

    def renumbered(self, numbers: Integers) -> Self:
        """The same votes, with model i now numbered `numbers[i]`."""
        first, second = numbers[self.first], numbers[self.second]
        order = np.lexsort((second, first))
        return type(self)(first[order], second[order], self.counts[order], self.size, self.position)

    def merged(self) -> Self:
        """One row for both orders of a pair, where the order plays no part."""
        if self.position:
            return self
        low, high = np.sort([self.first, self.second], axis=0)
        pairs, rows = np.unique(low * self.size + high, return_inverse=True)
        turned = np.where(
            (low == self.first)[:, None], self.counts, self.counts[:, [LOSS, WIN, TIE]]
        )
        counts = np.column_stack([np.bincount(rows, column) for column in turned.T])
        return type(self)(pairs // self.size, pairs % self.size, counts, self.size, False)

    @cached_property
    def votes(self) -> Floats:
        """The number of votes in each row."""
        return self.counts.sum(axis=1)

    @cached_property
    def scores(self) -> Floats:
        """The first model's wins in each row, with a tie as half."""
        return self.counts @ SCORES

    @cached_property
    def has_ties(self) -> bool:
        """Where no vote is a tie, ties are taken to be impossible."""
        return bool(self.counts[:, TIE].any())

    @cached_property
    def design(self) -> sparse.csr_array:
        """The matrix that turns parameters into each row's lead for the first model."""
        count, width = len(self.first), 2 + self.position
        columns = np.column_stack([self.first, self.second, np.full(count, self.size)][:width])
        entries = np.tile([1.0, -1.0, 1.0][:width], count)
        return sparse.csr_array(
            (entries, columns.ravel(), width * np.arange(count + 1)),
            (count, self.size + self.position),
        )

    def spread(self, amounts: float | Floats) -> Floats:
        """Share out each model's amount over its rows by their votes. Two models share a row."""
        per_vote = amounts / self.by_model(self.votes)
        return self.votes * (per_vote[self.first] + per_vote[self.second]) / 2

    def by_model(self, values: Floats) -> Floats:
        """Add up a value of each row over the rows that a model is in."""
        return np.bincount(np.append(self.first, self.second), np.tile(values, 2), self.size)

    def gram(self, weights: Floats) -> Floats:
        """The design's cross-product under these weights, such as an information matrix."""
        return (self.design.T @ (self.design * weights[:, None])).toarray()

    def inverse(self, precision: Floats) -> Floats:
        """The covariance that goes with a `gram`, for ratings that average zero."""
        level = (np.arange(len(precision)) < self.size) / np.sqrt(self.size)
        anchor, typical = np.outer(level, level), precision.diagonal().mean()
        return np.linalg.inv(precision + typical * anchor) - anchor / typical

    def lead_variances(self, covariance: Floats) -> Floats:
        """The variance of each row's lead, from the parameters' covariance."""
        a, b, own = self.first, self.second, covariance.diagonal()
        variances = own[a] + own[b] - 2 * covariance[a, b]
        if self.position:
            variances += own[-1] + 2 * (covariance[a, -1] - covariance[b, -1])
        return np.maximum(variances, 0)


def check_position(matches: Matches) -> None:
    """Require that the position effect can be told from the ratings."""
    precision = matches.gram(np.ones(len(matches.votes)))
    mixed = precision[-1, :-1]
    explained = mixed @ matches.inverse(precision[:-1, :-1]) @ mixed
    if explained > (1 - 1e-9) * precision[-1, -1]:
        raise InputError(
            "position=True needs models that were shown on both sides. Here the side follows "
            "from the models, so its effect can't be told from their ratings."
        )
