"""Sums and means of scores within levels, as sparse products."""

import numpy as np
from scipy import sparse

from howsure.core.types import Floats, Integers


def summing(codes: Integers) -> sparse.csr_array:
    """The levels' indicators. Scores times this matrix are their sums within each level."""
    return sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))


def level_means(values: Floats, codes: Integers) -> Floats:
    """The mean of the scores in each level, along the last axis."""
    return values @ summing(codes) / np.bincount(codes)


def less_means(values: Floats, codes: Integers) -> Floats:
    """Scores less the mean of their level, along the last axis."""
    return values - level_means(values, codes)[..., codes]
