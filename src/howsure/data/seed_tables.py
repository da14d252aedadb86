"""From a table to the runs of a seed study."""

from dataclasses import replace

import numpy as np

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import Factor, crossed, first_rows
from howsure.core.notes import Dropped
from howsure.core.types import Better
from howsure.data.observations import Observations, Parts
from howsure.data.runs import refuse_repeats
from howsure.data.seed_runs import Runs


def on_shared_items(found: Observations, missing: str) -> Observations:
    """Configs that have items in common need all of them, or some could skip the hard ones."""
    parts = found.parts
    if (
        parts is None
        or "item" not in parts.labels
        or found.count("model") < 2
        or "fold" in found.labels
    ):
        return found
    item, model = parts.labels["item"], found.labels["model"]
    configs = np.bincount(item.codes[first_rows(crossed(model.codes[parts.run], item.codes))])
    if (is_shared := configs == len(model.levels)).all() or configs.max() == 1:
        return found
    lacking = f"{(~is_shared).sum():,} of {len(configs):,} values of {item.name!r}"
    kept = is_shared[item.codes]
    sizes = np.bincount(parts.run[kept], minlength=len(found))
    if missing == "raise" or not sizes.all():
        raise InputError(
            f"Some configs lack {lacking}, such as {item.levels[is_shared.argmin()]!r}. Score them "
            "on the same items"
            + ", or keep those that all have with missing='drop'" * bool(sizes.all())
            + ".",
            *[Fix(missing="drop")] * bool(sizes.all()),
        )
    labels = {role: factor.take(kept) for role, factor in parts.labels.items()}
    parts = Parts(parts.values[kept], parts.run[kept], labels)
    note = Dropped.of(f"Dropped {lacking}, which some configs lack.", lacking)
    return replace(found, values=np.bincount(parts.run, parts.values) / sizes, parts=parts).noting(
        note
    )


def separate_runs(
    found: Observations, name: str, better: Better, notes: list[str], has_known_sd: bool
) -> Runs:
    """Require rows that are separate runs, with repeats to learn the noise from."""
    labels, same = found.labels, np.zeros(len(found), np.intp)
    if "seed" in labels:
        refuse_repeats(found, ["model", "seed", "fold"], "config")
    config = labels.get("model", Factor("config", same, (name,)))
    # Without seeds, each row of the table is one.
    seed = labels["seed"] if "seed" in labels else Factor.of("seed", found.frame.index)
    fold = labels.get("fold", Factor("fold", same, (0,)))
    if (counts := config.counts()).max() == 1 and not has_known_sd:
        raise InputError(
            "No config has more than one run, so nothing shows how much runs vary. Repeat some "
            "with other seeds, or check that config= leaves out the seed and the run's name. "
            "If the sd over seeds is known, give prior={'seed_sd': sd}.",
            *_other_readings(found),
        )
    runs = Runs.of(found.values, config, seed, fold, better, notes)
    if "fold" in labels and runs.level == "seed":
        raise InputError(f"No config has more than one {fold.name!r}. Leave out fold=.")
    if runs.level == "both" and not runs.residual_df.any():
        raise InputError("Too few runs share a seed and a fold to tell their effects apart.")
    single = [label for label, count in zip(config.levels, counts, strict=True) if count == 1]
    if single and not has_known_sd:
        names = listing(sorted(single, key=str), 4)
        notes.append(f"One run shows no noise, so the others' noise is assumed for {names}.")
    if runs.level == "fold":
        notes.append("Each fold has one run, so seed noise cannot be told from fold noise.")
    if gaps := int(runs.gaps.sum()):
        notes.append(
            f"{counted(gaps, 'run')} missing from seeds × folds, filled in by seed and fold "
            "for the plain means."
        )
    return runs


def _other_readings(found: Observations) -> list[Fix]:
    """Files that were taken for configs may be runs, and the rows may be a model's items."""
    models = found.columns.get("model", []) if "model" in found.inferred else []
    as_runs = [Fix(seed="file", ignore="config")] * (models in (["file"], ["file.model"]))
    return [*as_runs, *[Fix("leaderboard")] * (found.count("model") > 1)]
