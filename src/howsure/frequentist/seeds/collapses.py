"""Which runs lie so far on the bad side of their config's others that they are another kind."""

import numpy as np
from scipy import special

from howsure.core.scale import sign_of
from howsure.core.types import Better, Floats
from howsure.frequentist.proportions import log_choose
from howsure.frequentist.seeds.study import Study

# A collapse lies at least this many of the healthy runs' sds below the worst of them.
_LEAST_GAP = 5.0
# Normal runs show such a gap in under this share of studies, by Bonferroni's bound.
_BY_CHANCE = 0.02
# The other configs' spread counts as this many degrees of freedom, as one may be far noisier.
_BORROWED_DF = 2


def collapsed_runs(study: Study, better: Better) -> np.ndarray:
    """A mask over the runs. With one run on each fold, a hard fold cannot be told from one."""
    runs, collapsed = study.runs, np.zeros(len(study.runs.values), bool)
    if runs.level == "fold":
        return collapsed
    scores = runs.values - (runs.level == "both") * _fold_medians(study)
    scores = sign_of(better) * scores
    has_spread = (study.seed_df > 0) & (study.participation > 0)
    variances = np.sort(study.seed_variance[has_spread])
    # The lower median, which a minority of configs that collapse does not move.
    typical = variances[(len(variances) - 1) // 2] if len(variances) > 1 else None
    ends = np.cumsum(runs.config.counts())[:-1]
    for config, rows in enumerate(np.split(np.arange(len(scores)), ends)):
        if len(rows) > 2 and not study.is_published[config]:
            order = rows[np.argsort(-scores[rows])]
            # A config's own spread holds its collapses, so it says nothing of its healthy runs.
            others = typical if typical != study.seed_variance[config] else None
            healthy = _healthy(scores[order], others, study.resolution, len(runs.means))
            collapsed[order[healthy:]] = True
    return collapsed


def _fold_medians(study: Study) -> Floats:
    """For each run, the upper median of its config's runs on its fold."""
    runs = study.runs
    ordered = np.sort(runs.scores, axis=0)
    middle = (~np.isnan(ordered)).sum(axis=0, keepdims=True) // 2
    return np.take_along_axis(ordered, middle, axis=0)[0, runs.fold.places, runs.config.codes]


def _healthy(scores: Floats, typical: float | None, resolution: float, configs: int) -> int:
    """The number of scores, which fall, that lie above the first gap too wide for chance."""
    count, below_best = len(scores), scores - scores[0]
    sizes = np.arange(2, count)
    means = np.cumsum(below_best)[1:-1] / sizes
    variances = (np.cumsum(below_best**2)[1:-1] - sizes * means**2) / (sizes - 1)
    # Runs that tie could still differ by a step.
    sds = np.sqrt(np.maximum(variances, max(typical or 0, resolution**2)))
    df = sizes - 1 + _BORROWED_DF * (typical is not None)
    tails = special.stdtr(df, (below_best[2:] - means) / (sds * np.sqrt(1 + 1 / sizes)))
    log_sets = log_choose(count, sizes)
    # Past a few runs, the gap alone is beyond chance.
    log_chance = np.log(tails + 1e-300) + np.minimum(log_sets, 2 * np.log(count))
    is_apart = -np.diff(scores)[1:] > _LEAST_GAP * sds
    # In a large study, a few lucky runs do not make all the others collapses.
    is_gap = is_apart & (log_chance < np.log(_BY_CHANCE / configs)) & (5 * sizes >= count)
    return int(sizes[is_gap.argmax()]) if is_gap.any() else count
