"""How runs can fail to be a sum of normal effects."""

import numpy as np

from howsure.core.level_sums import less_means, level_means
from howsure.core.types import Floats
from howsure.frequentist.henderson import Anova
from howsure.models.symptoms import Symptom, replicates_of, two_modes, worst_outlier

_DIVERGED = "One run lies far from what its sources predict, and inflates the sds. Check it."
_UNEQUAL = (
    "Some levels are noisier than others, so the residual sd is only an average. Try the score's "
    "log, or seeds() with that source as config=."
)
_TWO_MODES = "The scores fall into two groups, which no sd describes. Report both."
# Fewer levels than this cannot show two modes.
_FEWEST_SPLIT = 8


def symptoms(values: Floats, anova: Anova, sds: Floats, rng: np.random.Generator) -> list[Symptom]:
    """The runs beside studies with new effects, under draws of the sources' sds."""
    count = replicates_of(len(values), 2_000_000)
    sds = sds[rng.integers(len(sds), size=count)]
    sources = [*(effect.codes for effect in anova.effects), np.arange(len(values))][: sds.shape[1]]
    simulated = sum(
        sd[:, None] * rng.standard_normal((count, codes.max() + 1))[:, codes]
        for sd, codes in zip(sds.T, sources, strict=True)
    )
    residuals = scores = np.vstack([values, anova.mean + simulated])
    groups = [codes for codes in sources if np.median(np.bincount(codes)) > 1]
    for codes in groups * 3:
        residuals = less_means(residuals, codes)

    statistics = [("diverged run", worst_outlier(residuals), _DIVERGED)]
    if groups:
        sizes = np.abs(residuals) + 1e-3 * anova.squares.unit
        spreads = [np.log(level_means(sizes, codes)).std(axis=1) for codes in groups]
        statistics.append(("unequal spread", _most_extreme(spreads), _UNEQUAL))
    if many := [codes for codes in sources if codes.max() + 1 >= _FEWEST_SPLIT]:
        splits = [two_modes(level_means(scores, codes)) for codes in many]
        statistics.append(("two modes", _most_extreme(splits), _TWO_MODES))
    return [Symptom.of(name, each, finding) for name, each, finding in statistics]


def _most_extreme(statistics: list[Floats]) -> Floats:
    """The largest of several statistics, each in the standard units of all its values."""
    values = np.array(statistics).T
    return ((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-9)).max(axis=1)
