"""Seeds, folds and runs that only the names of files or runs tell, as in "resnet/seed_3"."""

import re
from typing import Any

import pandas as pd

from howsure.data.columns import matching_columns
from howsure.data.names import columns_named

_NUMBER = r"[-_= ]?(\d+)"
_PARTS = {
    "seed": re.compile(rf"seed{_NUMBER}", re.IGNORECASE),
    "fold": re.compile(rf"fold{_NUMBER}", re.IGNORECASE),
    # Lightning's "version_0", Stable-Baselines' "PPO_1" and "0.monitor", or just "run3".
    "run": re.compile(
        rf"(?:(?<![a-z])(?:version|run|trial|rep|replicate){_NUMBER}"
        r"|(?:(?<=PPO)|(?<=DQN)|(?<=SAC)|(?<=TD3)|(?<=A2C))_(\d+)|^(\d+)(?=\.monitor))",
        re.IGNORECASE,
    ),
}
# More names than this are ids, and are not searched.
_MOST_NAMES = 10_000


def with_named_roles(frame: pd.DataFrame, file_column: Any) -> pd.DataFrame:
    """Add columns such as "file.seed", and "file.model" for what is left of the names."""
    if not frame.columns.is_unique:
        return frame
    runs = matching_columns(frame, "run")
    source = runs[0] if runs else file_column
    if source is None or pd.api.types.infer_dtype(frame[source]) != "string":
        return frame
    if len(names := frame[source].dropna().unique()) > _MOST_NAMES:
        return frame
    rest, added = {name: name for name in names}, dict[str, dict[str, Any]]()
    for role, pattern in _PARTS.items():
        matches = {name: match for name in names if (match := pattern.search(rest[name]))}
        if len(matches) < 2 or (role == "run" and runs):
            continue
        rest = {name: pattern.sub("", text, count=1) for name, text in rest.items()}
        numbers = {name: int(match[match.lastindex or 0]) for name, match in matches.items()}
        added[role] = numbers
    if not added:
        return frame
    models = {name: _trimmed(text) or "(unnamed)" for name, text in rest.items()}
    distinct = len(set(models.values()))
    # What is left of a run's name may be a time stamp or an id, which no two runs share.
    if distinct > 1 and (distinct < len(models) or not runs):
        added["model"] = models
    columns = {
        f"{source}.{role}": frame[source].map(labels).astype(object)
        for role, labels in added.items()
        if not columns_named(frame, role)
    }
    return frame.assign(**columns)


def _trimmed(name: str) -> str:
    """A name without the separators that taking a part out of it left."""
    return re.sub(r"([-_/. ])[-_/. ]+", r"\1", name).strip("-_/. ")
