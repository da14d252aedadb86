"""From a table to the runs of a seed study."""

import numpy as np

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import Factor
from howsure.core.types import Better
from howsure.data.observations import Observations
from howsure.data.runs import refuse_repeats
from howsure.data.seed_runs import Runs
from howsure.data.summaries import is_summarised


def refuse_summaries(found: Observations) -> None:
    """Require rows that are not means with their spread."""
    has_spreads = found.spreads is not None or {"sd", "se"} & set(found.columns)
    if is_summarised(found) and not found.is_log and has_spreads:
        raise InputError(
            "Each row is a summary of several runs. Use howsure.leaderboard for those.",
            Fix("leaderboard"),
            Fix("mean"),
        )


def separate_runs(found: Observations, name: str, better: Better, notes: list[str]) -> Runs:
    """Require rows that are separate runs, with repeats to learn the noise from."""
    labels, same = found.labels, np.zeros(len(found), np.intp)
    if "seed" in labels:
        refuse_repeats(found, ["model", "seed", "fold"], "config")
    config = labels.get("model", Factor("config", same, (name,)))
    # Without seeds, each row of the table is one.
    seed = labels["seed"] if "seed" in labels else Factor.of("seed", found.frame.index)
    fold = labels.get("fold", Factor("fold", same, (0,)))
    if (counts := config.counts()).max() == 1:
        raise InputError(
            "No config has more than one run, so nothing shows how much runs vary. Repeat some "
            "with other seeds, or check that config= leaves out the seed and the run's name.",
            *_other_readings(found),
        )
    runs = Runs.of(found.values, config, seed, fold, better, notes)
    if "fold" in labels and runs.level == "seed":
        raise InputError(f"No config has more than one {fold.name!r}. Leave out fold=.")
    if runs.level == "both" and not runs.residual_df.any():
        raise InputError("Too few runs share a seed and a fold to tell their effects apart.")
    if single := [label for label, count in zip(config.levels, counts, strict=True) if count == 1]:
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
