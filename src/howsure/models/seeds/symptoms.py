"""The statistics that show a diverged run, or seeds that fall into two groups."""

from collections.abc import Mapping

import numpy as np

from howsure.core.groups import first_rows, label_text
from howsure.core.level_sums import less_means, level_means
from howsure.core.types import Floats
from howsure.frequentist.seeds.study import Study
from howsure.models.seeds.quantities import STUDENT_DF
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict, two_modes

FEWEST_FOR_MODES = 8
# A wild run inflates its config's sd, so simulations cap that at this multiple of the typical one.
_NOISIEST = 4.0


def seed_symptoms(
    study: Study, sds: Mapping[str, Floats], student: bool, rng: np.random.Generator
) -> list[Symptom]:
    """The checks, which are cheap enough to run on every fit."""
    runs = study.runs
    count = int(np.clip(400_000 // len(runs.values), 120, 600))
    rows = rng.integers(len(sds["noise"]), size=count)
    simulated = _repeated(study, {term: sd[rows] for term, sd in sds.items()}, student, rng)
    # Coarse rounding makes ties and gaps that would pass for modes.
    origin = runs.values.min()
    simulated = origin + np.round((simulated - origin) / study.resolution) * study.resolution
    scores = less_means(np.vstack([runs.values, simulated]), runs.config.codes)
    return [
        *_diverged(study, scores, student),
        *_bimodal(study, scores),
        *_unlike_earlier(study, rng),
    ]


def _unlike_earlier(study: Study, rng: np.random.Generator) -> list[Symptom]:
    """The runs' pooled variance over the earlier one is an F variable."""
    df = study.seed_df * study.participation
    if study.earlier is None or not df.any():
        return []
    sd, earlier_df = study.earlier
    ratio = np.average(study.total_variance, weights=df) / sd**2
    # Configs that share their seeds may show no more than one of them does.
    return [prior_conflict(ratio, rng.f(df.max(), earlier_df, REPLICATES))]


def _repeated(
    study: Study, sds: Mapping[str, Floats], student: bool, rng: np.random.Generator
) -> Floats:
    """The study again, with new seeds and folds and with capped noise, as (draw, run)."""
    runs, config = study.runs, study.runs.config.codes
    varying = sds["noise"][:, study.participation > 0]
    typical = np.quantile(varying, 0.5, axis=1, keepdims=True, method="lower")
    noise = np.minimum(sds["noise"], _NOISIEST * typical)[:, config]
    errors = rng.standard_t(STUDENT_DF, noise.shape) if student else rng.normal(size=noise.shape)
    scores = runs.means[config] + noise * errors
    for term in study.effects:
        codes = study.codes(term)
        sd = (sds[term][:, study.owners(term)] * study.loadings(term))[:, config]
        scores += sd * rng.standard_normal((len(sd), codes.max() + 1))[:, codes]
    return scores


def _diverged(study: Study, scores: Floats, student: bool) -> list[Symptom]:
    """How far a run lies from its config's others, in their sd or the typical one if larger."""
    runs, counts = study.runs, study.runs.config.counts()
    if runs.level == "both":
        scores = less_means(scores, runs.codes("own_fold"))
    if not (used := (counts > 2) & (study.participation > 0) & ~study.is_published).any():
        return []
    starts, squares = np.cumsum(counts) - counts, scores**2
    largest = np.maximum.reduceat(squares, starts, axis=1)[:, used]
    worst = largest * counts[used] / (counts[used] - 1)
    total = np.add.reduceat(squares, starts, axis=1)[:, used]
    typical = np.quantile(total / (counts[used] - 1), 0.5, axis=1, keepdims=True, method="lower")
    least = np.maximum(typical * (used.sum() > 1), study.resolution**2 / 4)
    rest = np.maximum((total - worst) / (counts[used] - 2), least)
    distance = np.sqrt(worst / rest)
    config = np.flatnonzero(used)[distance[0].argmax()]
    run = np.argmax(squares[0] * (runs.config.codes == config))
    axes = {"seed": [runs.seed], "fold": [runs.fold], "both": [runs.seed, runs.fold]}[runs.level]
    place = ", ".join(
        f"{a.labels.name} {label_text(a.labels.levels[a.labels.codes[run]])}" for a in axes
    )
    finding = (
        f"One run of {label_text(runs.config.levels[config])} ({place}: {runs.values[run]:.4g}) "
        "lies far from the others, and may have diverged. "
    )
    if student:
        finding += "It is extreme even for heavy tails; check that run."
    else:
        finding += (
            "It moves that config's mean and widens its intervals. Check the run, or use "
            "noise='student' for the typical score."
        )
    return [Symptom("diverged run", distance[0].max(), distance[1:].max(axis=1), finding)]


def _bimodal(study: Study, scores: Floats) -> list[Symptom]:
    """How cleanly a config's seeds split in two, in standard units so that configs compare."""
    runs = study.runs
    configs = np.flatnonzero((runs.seeds >= FEWEST_FOR_MODES) & (study.participation > 0))
    if not len(configs) or not runs.seed.crossed:
        return []
    codes = runs.codes("own_seed")
    means = level_means(scores, codes)
    owners = runs.config.codes[first_rows(codes)]
    explained = np.column_stack([two_modes(means[:, owners == c]) for c in configs])
    left = -np.log(np.maximum(1 - explained, 1e-4))
    standard = (left - left.mean(axis=0)) / np.maximum(left.std(axis=0), 1e-9)
    name = label_text(runs.config.levels[configs[standard[0].argmax()]])
    finding = (
        f"The seeds of {name} fall into two groups, so its mean describes neither, and the range "
        "for a new run is unreliable. Report the groups, or how often the better one occurs."
    )
    return [Symptom("bimodal seeds", standard[0].max(), standard[1:].max(axis=1), finding)]
