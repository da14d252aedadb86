"""The middle of the sandwich, for votes that come in clusters."""

import numpy as np
from scipy import sparse

from howsure.core.groups import crossed
from howsure.core.types import Floats, Integers
from howsure.data.matches import Matches

# How many clusters' worth of weight the other models have in each model's variance.
BORROWED_CLUSTERS = 3.0
# A cluster that holds nearly all of a model's votes would otherwise divide its residuals by zero.
LARGEST_LEVERAGE = 0.75


def multiway_meat(
    matches: Matches, rows: Integers, clusters: list[Integers], *terms: Floats
) -> tuple[Floats, Floats]:
    """`clustered_meat` for votes that are grouped in one or more ways at once.

    As in Cameron, Gelbach and Miller (2011), each grouping adds what it holds beyond their
    intersection. Only the positive part of that is added, so the sum is no less than any one's.
    """
    each = [clustered_meat(matches, rows, cluster, *terms) for cluster in clusters]
    if len(each) == 1:
        return each[0]
    shared = clustered_meat(matches, rows, crossed(*clusters), *terms)[0]
    total = shared.copy()
    for meat, _ in each:
        values, vectors = np.linalg.eigh(meat - shared)
        total += (vectors * np.maximum(values, 0)) @ vectors.T
    return total, np.minimum.reduce([df for _, df in each])


def clustered_meat(
    matches: Matches,
    rows: Integers,
    cluster: Integers,
    residuals: Floats,
    weight: Floats,
    squares: Floats,
) -> tuple[Floats, Floats]:
    """The variance of the likelihood's score, and each parameter's degrees of freedom.

    It is a jackknife over clusters. A few clusters say little about each model alone, so that is
    blended with what they say about all: how much a model's strength varies between clusters.

    Parameters
    ----------
    matches : Matches
    rows, cluster, residuals : array
        Each vote's row of `matches`, its cluster, and its score less the expected one.
    weight, squares : array
        For each row, a vote's information and the sum of the squared residuals.
    """
    size, design, count = matches.size, matches.design, cluster.max() + 1
    # A part is the votes of one model in one cluster. Each vote is in two.
    sides = np.array([matches.first[rows], matches.second[rows]])
    keys, parts = np.unique(cluster * size + sides, return_inverse=True)
    information = np.bincount(parts.ravel(), np.tile(weight[rows], 2))
    shares = information / np.bincount(keys % size, information)[keys % size]
    df = 1 / np.bincount(keys % size, shares**2) - 1
    leverage = np.minimum(shares[parts].max(axis=0), LARGEST_LEVERAGE)
    residuals = residuals * np.sqrt(1 - 1 / count) / (1 - leverage)

    totals = sparse.csr_array((residuals, (cluster, rows)), (count, len(weight)))
    signed = np.outer([1, -1], weight[rows]).ravel()
    places = parts.ravel(), np.tile(rows, 2)
    influence = sparse.csr_array((signed, places), (len(keys), len(weight)))
    seen, per_unit = ((one @ design).power(2).sum(axis=0) for one in (totals, influence))
    spread = _spread(seen[:size], matches.by_model(squares), per_unit[:size], df)

    fewest = np.minimum(df[matches.first], df[matches.second])
    borrowed = BORROWED_CLUSTERS / (BORROWED_CLUSTERS + fewest)
    own = totals @ (design * np.sqrt(np.maximum(1 - borrowed, 0))[:, None])
    common = influence @ (design * np.sqrt(borrowed * spread)[:, None])
    meat = (own.T @ own + common.T @ common).toarray() + matches.gram(borrowed * squares)
    # Two models have no others to borrow from.
    df = df + BORROWED_CLUSTERS * (1 - 2 / size)
    if matches.position:
        meat[-1, -1] = max(meat[-1, -1], seen[-1])
        information = np.bincount(cluster, weight[rows])
        df = np.append(df, information.sum() ** 2 / (information @ information) - 1)
    return meat, np.maximum(df, 1)


def _spread(seen: Floats, independent: Floats, per_unit: Floats, df: Floats) -> float:
    """The variance of a model's strength between clusters.

    Each model's score has a variance that is `seen`, and that should be `independent` plus
    `per_unit` times this.
    """
    spread, weights = 0.0, df + 1e-9
    for _ in range(2):
        spread = max(float(weights @ (seen - independent) / (weights @ per_unit)), 0)
        weights = (df + 1e-9) / (independent + spread * per_unit + 1e-12)
    return spread
