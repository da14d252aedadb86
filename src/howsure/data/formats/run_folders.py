"""Which files in the folders of training runs hold the scores, and what each run is called."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from howsure.core.errors import counted, listing
from howsure.data.formats.files import absolute

_CHECKPOINT = re.compile(r"checkpoint-\d+")
_LIGHTNING_RUN = re.compile(r"version_\d+")
# Where a run leaves several, the earlier is read: evaluations before episodes of training.
_KINDS = ("trainer_state.json", "metrics.csv", "evaluations.npz", "monitor.csv")


def training_files(paths: Sequence[Path], given: Sequence[Path], notes: list[str]) -> list[Path]:
    """Where folders hold training files, those of one kind. A file that was named always stays."""
    named = set(given)
    kinds = {path: _kind(path) for path in paths if path not in named}
    runs = {kind: {_run(path) for path in kinds if kinds[path] == kind} for kind in _KINDS}
    chosen = max(_KINDS, key=lambda kind: len(runs[kind]))
    others = [path for path, kind in kinds.items() if kind != chosen]
    if not runs[chosen] or not others:
        return list(paths)
    # Training files of another kind are named first, as the user may have meant them.
    others.sort(key=lambda path: kinds[path] is None)
    names = listing(dict.fromkeys(path.name for path in others), 4)
    count = counted(len(others), "other file")
    notes.append(f"Read each run's {chosen}, and left out {count} ({names}).")
    return [path for path in paths if path in named or kinds[path] == chosen]


def latest_states(values: Mapping[Path, Any], notes: list[str]) -> list[Path]:
    """Keep one trainer_state.json of each run. Every checkpoint copies the history so far."""

    def progress(path: Path) -> tuple[float, bool]:
        step = values[path].get("global_step") if isinstance(values[path], dict) else None
        is_final = not _CHECKPOINT.fullmatch(absolute(path).parent.name)
        return step if isinstance(step, int) else 0, is_final

    states = [path for path in values if _kind(path) == "trainer_state.json"]
    latest = {_run(path): path for path in sorted(states, key=progress)}
    earlier = set(states) - set(latest.values())
    if earlier:
        notes.append(
            f"Left out {counted(len(earlier), 'checkpoint')} whose history a later "
            "trainer_state.json of the same run repeats."
        )
    return [path for path in values if path not in earlier]


def run_names(paths: Sequence[Path]) -> list[str] | None:
    """For several files of one name, the part of their folders that differs; or else None."""
    if len(paths) < 2 or len({path.name for path in paths}) > 1:
        return None
    folders = [_run(path) for path in paths]
    root = Path(os.path.commonpath(folders))
    if root in folders or len(set(folders)) < len(folders):
        return None
    parts = [folder.relative_to(root).parts for folder in folders]
    while len({part[-1] for part in parts}) == 1 and min(map(len, parts)) > 1:
        parts = [part[:-1] for part in parts]
    return ["/".join(part) for part in parts]


def _kind(path: Path) -> str | None:
    name = path.name.removesuffix(".gz")
    if name == "metrics.csv":
        in_run = (
            _LIGHTNING_RUN.fullmatch(_run(path).name) or path.with_name("hparams.yaml").exists()
        )
        return name if in_run else None
    if name.endswith(".monitor.csv"):
        return "monitor.csv"
    return name if name in _KINDS else None


def _run(path: Path) -> Path:
    """The folder of the run that wrote a file."""
    folder = absolute(path).parent
    is_state = path.name.startswith("trainer_state.json")
    return folder.parent if is_state and _CHECKPOINT.fullmatch(folder.name) else folder
