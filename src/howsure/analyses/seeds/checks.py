"""Simulating a seed study, and the statistics that show a diverged run or two modes."""

from collections.abc import Mapping

import numpy as np

from howsure.analyses.effects import Effect, less_means
from howsure.analyses.seeds.runs import Runs
from howsure.analyses.seeds.study import SeedPrior, Study
from howsure.core.groups import label_text
from howsure.core.types import Floats
from howsure.models import POOLING_WIDTH
from howsure.models.symptoms import Symptom, two_modes

FEWEST_FOR_MODES = 8
# A wild run inflates its config's sd, so simulations cap that at this multiple of the typical one.
_NOISIEST = 4.0


def effects(runs: Runs, sds: Mapping[str, Floats]) -> list[Effect]:
    """The terms with these draws of their sds. The noise comes last, with configs as its levels."""
    found = []
    for term, sd in sds.items():
        if term != "noise":
            codes = runs.codes(term)
            owners = runs.config.codes[np.unique(codes, return_index=True)[1]]
            found.append(Effect(codes, sd[:, owners] if sd.shape[1] > 1 else sd))
    return [*found, Effect(runs.config.codes, sds["noise"])]


def simulate(
    runs: Runs, centres: Floats, sds: Mapping[str, Floats], df: float, rng: np.random.Generator
) -> Floats:
    """The study again with new seeds and folds, as (draw, run)."""
    *others, noise = effects(runs, sds)
    shape = len(noise.sd), len(noise.codes)
    scores = rng.standard_t(df, shape) if np.isfinite(df) else rng.standard_normal(shape)
    scores = scores * noise.sd[:, noise.codes] + centres[noise.codes]
    return sum((effect.draw(rng) for effect in others), scores)


def prior_sds(
    study: Study, prior: SeedPrior, count: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """Draws of each term's sds from the prior."""
    sds = {
        term: scales.draw(count, rng) * study.unit for term, scales in study.scales(prior).items()
    }
    if "typical" in sds:
        below, above = (
            rng.gamma(slope * POOLING_WIDTH, size=sds["noise"].shape)
            for slope in study.slopes(prior)
        )
        pooled = sds.pop("typical") * ((below + 1e-99) / (above + 1e-99)) ** POOLING_WIDTH
        sds["noise"] = np.where(study.deterministic, sds["noise"], pooled)
    return sds


def symptoms(
    study: Study, latent: Mapping[str, Floats], df: float, rng: np.random.Generator
) -> list[Symptom]:
    """The checks, which are cheap enough to run on every fit."""
    runs = study.runs
    rows = rng.integers(
        len(latent["noise"]), size=int(np.clip(400_000 // len(runs.values), 120, 600))
    )
    sds = {term: sd[rows] for term, sd in latent.items()}
    if (varies := ~study.deterministic).any():
        typical = np.quantile(sds["noise"][:, varies], 0.5, axis=1, keepdims=True, method="lower")
        sds["noise"] = np.minimum(sds["noise"], _NOISIEST * typical)
    simulated = simulate(runs, runs.means, sds, df, rng)
    # Coarse rounding makes ties and gaps that would pass for modes.
    origin = runs.values.min()
    simulated = origin + np.round((simulated - origin) / study.resolution) * study.resolution
    scores = less_means(np.vstack([runs.values, simulated]), runs.config.codes)
    return [*_diverged(study, scores, student=bool(np.isfinite(df))), *_bimodal(study, scores)]


def _diverged(study: Study, scores: Floats, student: bool) -> list[Symptom]:
    """How far a run lies from its config's others, in their sd or the typical one if larger."""
    runs, counts = study.runs, study.runs.config.counts()
    if runs.level == "both":
        scores = less_means(scores, runs.codes("own_fold"))
    if not (used := (counts > 2) & ~study.deterministic).any():
        return []
    starts, squares = np.cumsum(counts) - counts, scores**2
    worst = (np.maximum.reduceat(squares, starts, axis=1) * counts / np.maximum(counts - 1, 1))[
        :, used
    ]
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
    configs = np.flatnonzero((runs.seeds >= FEWEST_FOR_MODES) & ~study.deterministic)
    if not len(configs) or not runs.seed.crossed:
        return []
    starts = np.unique(runs.codes("own_seed"), return_index=True)[1]
    order = np.argsort(runs.codes("own_seed"), kind="stable")
    sizes = np.bincount(runs.codes("own_seed"))
    means = np.add.reduceat(scores[:, order], np.cumsum(sizes) - sizes, axis=1) / sizes
    owners = runs.config.codes[starts]
    left = -np.log(
        np.maximum(1 - np.column_stack([two_modes(means[:, owners == c]) for c in configs]), 1e-4)
    )
    standard = (left - left.mean(axis=0)) / np.maximum(left.std(axis=0), 1e-9)
    name = label_text(runs.config.levels[configs[standard[0].argmax()]])
    finding = (
        f"The seeds of {name} fall into two groups, so its mean describes neither, and the range "
        "for a new run is unreliable. Report the groups, or how often the better one occurs."
    )
    return [Symptom("bimodal seeds", standard[0].max(), standard[1:].max(axis=1), finding)]
