"""Each class's AUC against the rest, by the route that `metric` takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.core.interval import Interval
from howsure.core.progress import progress_bar
from howsure.core.types import Floats
from howsure.data.classifier_rows import Predictions
from howsure.data.score_bins import ScoreBins
from howsure.frequentist.bootstrap import Replicates, with_width
from howsure.models.bootstrap import BayesianBootstrap
from howsure.resampling.design import Design
from howsure.resampling.metrics.classes import ranking_statistic
from howsure.resampling.resampled import Resampled


@dataclass(frozen=True, eq=False)
class ClassArea:
    """One class's bins, draws and intervals for each classifier, and then any difference's."""

    bins: Sequence[ScoreBins]
    draws: Floats
    intervals: Sequence[Mapping[str, Interval]]

    @classmethod
    def of(
        cls,
        positive: np.ndarray,
        scores: Sequence[Floats],
        draws: int,
        level: float,
        rng: np.random.Generator,
    ) -> Self:
        """Items in one bin are alike, so the resampler merges them."""
        bins, codes = zip(*(ScoreBins.of(one, positive) for one in scores), strict=True)
        statistic, order = ranking_statistic("auc", positive, codes), np.arange(len(scores))
        design = Design(len(positive), "item", None, None)
        resampled = Resampled.of(statistic, design, order, draws, None, rng)
        replicates = Replicates.of(resampled, statistic.estimates(), order)
        wanted = [(0,), (1,), (0, 1)] if len(scores) > 1 else [(0,)]
        intervals = [with_width(replicates.by_method(level, *which)) for which in wanted]
        return cls(bins, BayesianBootstrap.of("auc", resampled).closed_form(rng)["auc"], intervals)


def class_areas(
    classifiers: Sequence[Predictions], draws: int, level: float, rng: np.random.Generator
) -> dict[int, ClassArea]:
    """By the position of each class that has some of the items, and not all."""
    truth, size = classifiers[0].truth, len(classifiers[0].classes)
    columns = zip(*(one.class_probabilities() for one in classifiers), strict=True)
    areas: dict[int, ClassArea] = {}
    with progress_bar("AUC", size, "classes") as bar:
        for k, scores in enumerate(columns):
            positive = truth == k
            if size == 2 and 0 in areas:
                # Two classes have one area.
                bins = [ScoreBins.of(one, positive)[0] for one in scores]
                areas[k] = ClassArea(bins, areas[0].draws, areas[0].intervals)
            elif positive.any() and not positive.all():
                areas[k] = ClassArea.of(positive, scores, draws, level, rng)
            bar.update()
    return areas
