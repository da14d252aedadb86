"""Configs that move together from seed to seed, or from fold to fold.

The candidates are the nodes of an average-linkage tree. Each has an F statistic: how much its
members vary together, over how much they vary apart. Its tail, times the number of sets of that
size, gives the odds that the members are close by chance.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special
from scipy.cluster import hierarchy

from howsure.core.types import Floats, Integers
from howsure.frequentist.proportions import log_choose
from howsure.frequentist.seeds.strata import Stratum

# The Bonferroni p-value at which a family is as likely as not.
_EVEN_ODDS = 0.02


@dataclass(frozen=True, eq=False)
class Families:
    """A partition of the configs. Arrays have an entry for each config.

    Attributes
    ----------
    group : array of int
        The real families come first, and then each other config is a group of its own.
    count : int
        Of real families.
    within : array
        The variance of a member about its family; NaN outside any.
    doubt : array
        The family's own variance times the odds against it. A member's noise is at least this, so
        a doubtful family narrows nothing, and pairing comes in by degrees.
    """

    group: Integers
    count: int
    within: Floats
    doubt: Floats

    @classmethod
    def of(cls, stratum: Stratum, floor: Floats) -> Self | None:
        """The likeliest families, if any. `floor` is each config's least variance."""
        levels = stratum.ran.mean(axis=1) >= 0.5
        configs = np.flatnonzero(stratum.ran[levels].all(axis=0) & (stratum.loadings > 0))
        df = len(stratum.deviations) * (int(levels.sum()) - 1)
        if len(configs) < 3 or df < 2:
            return None
        table = stratum.deviations[:, levels][..., configs]
        points = (table - table.mean(axis=1, keepdims=True)).reshape(-1, len(configs)).T
        if not (found := _likeliest(points, df, float(floor.min()))):
            return None

        group = np.full(len(floor), -1)
        within, doubt = np.full(len(floor), np.nan), np.zeros(len(floor))
        for number, node in enumerate(sorted(found, key=lambda node: min(node.members))):
            members = configs[node.members]
            group[members], within[members] = number, node.within
            doubt[members] = node.between / len(members) * np.exp(node.log_odds)
        group[group < 0] = len(found) + np.arange((group < 0).sum())
        return cls(group, len(found), within, doubt)

    @property
    def owner(self) -> Integers:
        """Each family's effect has its own sd, and the configs outside any share one."""
        return np.minimum(self.group, self.count)


@dataclass(frozen=True)
class _Node:
    """A candidate, with its two mean squares and the log odds against it."""

    members: list[int]
    within: float
    between: float
    log_odds: float


def _likeliest(points: Floats, df: int, floor: float) -> list[_Node]:
    """The disjoint nodes whose odds multiply to the least. Each row of `points` is a config."""
    count = len(points)
    merges = hierarchy.linkage(points / (np.abs(points).max() or 1), "average")[:, :2].astype(int)
    members, means, squares = [[i] for i in range(count)], list(points), [0.0] * count
    for left, right in merges:
        a, b = len(members[left]), len(members[right])
        gap = means[left] - means[right]
        members.append(members[left] + members[right])
        means.append((a * means[left] + b * means[right]) / (a + b))
        squares.append(squares[left] + squares[right] + gap @ gap * a * b / (a + b))
    siblings = dict(merges) | dict(merges[:, ::-1])

    best: list[list[_Node]] = [[] for _ in members]
    for i, (left, right) in enumerate(merges, count):
        best[i], size = best[left] + best[right], len(members[i])
        # What all but one of many share is the shared effect, and that one is noisy.
        if count - size < min(2, count - 2):
            continue
        # The members must move apart from all of: nothing, the other configs, and their nearest.
        references = [
            (0.0, np.inf),
            ((count * means[-1] - size * means[i]) / (count - size), count - size),
            (means[siblings[i]], len(members[siblings[i]])),
        ]
        between = (
            min(np.sum((means[i] - at) ** 2) / (1 / size + 1 / n) for at, n in references) / df
        )
        within = max(squares[i] / (df * (size - 1)), floor)
        log_sets = log_choose(count, size)
        log_odds = (
            _log_f_tail(between / within, df, df * (size - 1)) + log_sets - np.log(_EVEN_ODDS)
        )
        if log_odds < sum(node.log_odds for node in best[i]):
            best[i] = [_Node(members[i], within, between, log_odds)]
    return best[-1]


def _log_f_tail(ratio: float, df_above: int, df_below: int) -> float:
    """Where the tail underflows, the first term of its series stands in."""
    a, b = df_below / 2, df_above / 2
    x = a / (a + b * ratio)
    if tail := special.betainc(a, b, x):
        return float(np.log(tail))
    return float(a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b))
