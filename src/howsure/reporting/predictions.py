"""Files that hold a model's outputs and no scores: texts, or labels and predictions."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from howsure.core.errors import counted, listing
from howsure.core.groups import own_parts
from howsure.data.columns import plain_name
from howsure.data.formats.paths import is_paths
from howsure.data.frames import Source
from howsure.data.names import columns_named
from howsure.data.numbers import parse_numbers
from howsure.data.predictions import ROW_SLACK
from howsure.reporting.design import Experiment

_REFERENCE = re.compile(r"(?<![a-z])ref(erence)?s?(?![a-z])", re.IGNORECASE)
_NOT_SEGMENTS = re.compile(
    r"\.(csv|tsv|jsonl?|ndjson|parquet|pq|xls[xm]|np[yz]|eval|gz|md|html)$|(?<![a-z])(src|source|readme|license)(?![a-z])",
    re.IGNORECASE,
)
_CONFIDENCE = re.compile(r"conf(idence)?")
_PROBABILITY = re.compile(r"(y_)?(p|prob|proba|probability)(_.+)?|p\(.+\)")


def of_files(data: Any, metric: Any) -> Experiment | None:
    """Systems' texts beside a reference, or arrays of labels and of probabilities or logits."""
    if not is_paths(data):
        return None
    files = [file for path in map(Path, data) for file in _inside(path.expanduser())]
    if len(files) == 2 and all(file.suffix == ".npy" for file in files):
        return _of_arrays(files)
    texts = [file for file in files if not _NOT_SEGMENTS.search(file.name)]
    references = [file for file in texts if _REFERENCE.search(file.name)]
    outputs = [file for file in texts if file not in references]
    if not references or not outputs:
        return None
    summaries = any(re.search(r"(?<![a-z])sum", file.name.lower()) for file in texts)
    metric = metric or ("rougeL" if summaries else "bleu")
    systems = dict(zip(_short_names(outputs), outputs, strict=True))
    found = [
        f"The texts of {counted(len(systems), 'system')}, and the reference "
        f"{listing(file.name for file in references)}.",
        f"They are scored by {metric}. score= can name another metric.",
    ]
    arguments = metric, references, systems if len(systems) > 1 else outputs[0]
    return Experiment("metric", arguments, {}, found)


def of_columns(source: Source, given: Mapping[str, Any]) -> Experiment | None:
    """True labels beside probabilities, or true values beside predicted ones."""
    frame = source.frame
    truth, predicted = (columns_named(frame, role) for role in ("truth", "prediction"))
    if source.is_log or len(truth) != 1 or given["score"] not in (None, *predicted):
        return None
    options = {"data": source, "labels": truth[0]}
    found = [f"The truth is column {truth[0]!r}."]
    confidence = [c for c in frame.columns if _CONFIDENCE.fullmatch(plain_name(c))]
    if given["score"] is None and len(confidence) == len(predicted) == 1:
        options |= {"predicted": predicted[0], "confidence": confidence[0]}
        found.append(f"The prediction is {predicted[0]!r}, with the confidence {confidence[0]!r}.")
        return _of_classifier(options, found)
    probabilities = _probability_columns(source, truth[0]) if given["score"] is None else []
    if not probabilities and len(predicted) == 1:
        said, true = (parse_numbers(frame[column]).dropna() for column in (predicted[0], truth[0]))
        if not (said % 1 != 0).any():
            return None
        if not (said.between(0, 1).all() and frame[truth[0]].nunique() <= 2):
            found.append(f"The prediction is {predicted[0]!r}, which is scored by its RMSE.")
            arguments = "rmse", truth[0], predicted[0]
            return Experiment("metric", arguments, {"data": source}, found) if len(true) else None
        probabilities = predicted
    if not probabilities:
        return None
    found.append(f"The probabilities are in {listing(probabilities)}.")
    options["probabilities"] = probabilities
    return _of_classifier(options, found)


def _of_classifier(options: Mapping[str, Any], found: list[str]) -> Experiment:
    """`calibration` with these options, and `classifier` with the same."""
    renamed = dict.fromkeys(("predicted", "probabilities"), "predictions")
    beside = {renamed.get(name, name): value for name, value in options.items()}
    return Experiment("calibration", (), options, found, classifier=beside)


def _inside(path: Path) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112
        return [path]
    return sorted(file for file in path.iterdir() if file.is_file() and file.name[0] != ".")


def _short_names(files: list[Path]) -> list[str]:
    """The files' names, without the dotted parts that all begin or end with."""
    names = [".".join(parts) for parts in own_parts([file.name.split(".") for file in files])]
    return names if all(names) and len(set(names)) == len(names) else list(map(str, files))


def _of_arrays(files: list[Path]) -> Experiment | None:
    patterns = {"labels": "label|target|true", "probabilities": "prob", "logits": "logit"}
    options = {
        option: file
        for file in files
        for option, pattern in patterns.items()
        if re.search(pattern, file.stem.lower())
    }
    if "labels" not in options or len(set(options.values())) != len(options) or len(options) != 2:
        return None
    found = [f"The {option} are in {file.name!r}." for option, file in options.items()]
    return _of_classifier(options, found)


def _probability_columns(source: Source, truth: Any) -> list[Any]:
    """Columns that are named like probabilities or after the classes, and that hold such."""
    frame = source.frame
    classes = set(frame[truth].astype(str))
    columns = [c for c in frame.columns if _PROBABILITY.fullmatch(plain_name(c)) or c in classes]
    if not columns:
        return []
    values = np.column_stack([parse_numbers(frame[column]) for column in columns])
    if len(columns) == 1:
        return columns if len(classes) <= 2 else []
    return columns if (np.abs(values.sum(axis=1) - 1) <= ROW_SLACK).mean() > 0.5 else []
