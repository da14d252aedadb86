"""Scores reduced to what their order says about the positive items."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from howsure.core.types import Floats, Integers


@dataclass(frozen=True, eq=False)
class ScoreBins:
    """From the highest score down: each bin's lowest score, and its positives and negatives.

    Each score of a positive has a bin, and so has each stretch of negatives between two. No area
    or curve depends on the order within a bin.
    """

    thresholds: Floats
    positives: Integers
    negatives: Integers

    @classmethod
    def of(cls, scores: Floats, positive: np.ndarray) -> tuple[Self, Integers]:
        """The bins, and a number for each item's bin that rises with its score."""
        cuts = np.unique(scores[positive])
        below = cuts.searchsorted(scores)
        codes = 2 * below + (np.append(cuts, np.inf)[below] == scores)
        sizes = np.bincount(codes)
        positives, lowest = (
            np.bincount(codes[positive], minlength=len(sizes)),
            np.full(len(sizes), np.inf),
        )
        np.minimum.at(lowest, codes, scores)
        used = np.flatnonzero(sizes)[::-1]
        return cls(lowest[used], positives[used], (sizes - positives)[used]), codes

    def coarsened(self, cuts: int) -> tuple[Integers, Integers]:
        """The counts in at most 2 × `cuts` + 1 bins, which are finest at both ends."""
        if len(self.thresholds) <= 2 * cuts:
            return self.positives, self.negatives
        starts = [np.zeros(1, np.intp)]
        for counts in (self.positives, self.negatives):
            reach = np.log(total := max(int(counts.sum()), 1))
            shares = special.expit(np.linspace(-reach, reach, cuts))
            starts.append(counts.cumsum().searchsorted(shares * total))
        edges = np.unique(np.concatenate(starts).clip(max=len(self.thresholds) - 1))
        return np.add.reduceat(self.positives, edges), np.add.reduceat(self.negatives, edges)
