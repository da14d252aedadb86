"""The .eval and .json logs of Inspect AI.

Inspect's own reader brings 80 packages and builds every transcript, so the logs are read here.
"""

import hashlib
import math
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec.json import Decoder

from howsure.core.errors import InputError, counted, listing
from howsure.data.formats import files, json_values
from howsure.data.formats.json_values import only
from howsure.data.formats.logs import SUCCESS, Block, Log, agree, number

_SAMPLE = only(
    ["id", "epoch", "input", "choices", "invalidation", "score"],
    scores=dict[str, only(["value"])] | None,  # type: ignore[misc]
)
_LOG = only(["version", "status", "eval", "results", "invalidated"], samples=list[_SAMPLE] | None)  # type: ignore[valid-type]
LOG_DECODER, _SAMPLE_DECODER = Decoder(_LOG), Decoder(_SAMPLE)
LOG_START = re.compile(rb'\s*\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval"')
# A sample is one member, or a folder in which sample.json has the scores.
_SAMPLE_MEMBER = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL)
_ZSTANDARD = 93
_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_MEANS = ("accuracy", "mean")
_SPREADS = ("stderr", "bootstrap_stderr", "bootstrap_std", "std", "var")


def is_log(value: Any) -> bool:
    """Whether a JSON value is a log."""
    return isinstance(value, dict) and "status" in value and isinstance(value.get("eval"), dict)


def read_archive(path: Path) -> dict[str, Any]:
    """An .eval file in the form of a .json log, without its transcripts."""
    with files.opened(path) as file, zipfile.ZipFile(file) as archive:
        # A sample that was run again is stored again under its name, and the last one counts.
        members = {member.filename: member for member in archive.infolist()}
        # A run that has not ended has only its start.
        header = members.get("header.json") or members.get("_journal/start.json")
        if header is None:
            raise InputError(f"{path} is not an Inspect log: it has no header.json.")
        samples = [member for name, member in members.items() if _SAMPLE_MEMBER.fullmatch(name)]
        size = sum(member.file_size for member in [header, *samples])
        files.check_expansion(path, path.stat().st_size, size)
        value = json_values.parse(_unpacked(archive, header, path), path)
        rows = [
            _without_text(
                json_values.parse(_unpacked(archive, member, path), path, _SAMPLE_DECODER)
            )
            for member in samples
        ]
    return {"status": "started", **value, "samples": rows}


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> bytes:
    """A member's bytes, and never more than it declares."""
    files.check_bytes(path, member.file_size)
    methods = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, _ZSTANDARD
    if member.compress_type not in methods or member.flag_bits & 0x61:
        raise InputError(f"{path} is encrypted, or is not packed as Inspect packs its logs.")
    if member.compress_type != _ZSTANDARD:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # zipfile has Zstandard only from Python 3.14, and stops after the first of Inspect's frames.
    raw = copy(member)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, member.compress_size
    del raw.CRC
    with suppress(zstd.ZstdError), archive.open(raw) as file, zstd.open(file) as stream:
        if zlib.crc32(data := stream.read(member.file_size)) == member.CRC:
            return data
    raise zipfile.BadZipFile(f"{member.filename} in it is damaged")


def _without_text(sample: Mapping[str, Any]) -> dict[str, Any]:
    """What is needed of a sample, with a hash in place of its question."""
    if "hash" in sample:
        return dict(sample)
    question = sample.get("input", "")
    contents = [question] if isinstance(question, str) else [m["content"] for m in question]
    texts = [
        part if isinstance(part, str) else part.get("text", "")
        for content in contents
        for part in ([content] if isinstance(content, str) else content)
    ]
    # Choices are often shuffled, which leaves the item the same.
    text = "\n".join([*texts, *sorted(sample.get("choices") or [])])
    scores = sample.get("scores") or ({"score": sample["score"]} if sample.get("score") else {})
    values = {} if sample.get("invalidation") else {k: s["value"] for k, s in scores.items()}
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return {"id": sample["id"], "epoch": int(sample["epoch"]), "hash": digest, "values": values}


def identity(value: Mapping[str, Any]) -> str:
    """What two files share when one was converted or copied from the other."""
    spec = value["eval"]
    scorers = [score.get("name") for score in (value.get("results") or {}).get("scores", [])]
    keys = "eval_id", "run_id", "task_id", "created", "task", "model"
    return repr([value["status"], scorers, *map(spec.get, keys)])


def add_log(log: Log, value: Mapping[str, Any], name: str) -> None:
    """Add a log's scores: each sample's where it has them, and else those that it reports."""
    spec, results = value["eval"], value.get("results") or {}
    status = "invalidated" if value.get("invalidated") else str(value["status"])
    run = Block(str(spec["model"]), name, str(spec["task"]), "", "none", status=status)
    samples = sorted(map(_without_text, value.get("samples") or []), key=_in_order)
    blocks = {block.metric: block for block in _itemised(log, samples, run)}
    reported = list(_summaries(results, spec, run))
    for summary in reported:
        if summary.metric in blocks:
            _check(log, blocks[summary.metric], summary)
    found = [*blocks.values(), *(block for block in reported if block.metric not in blocks)]
    planned = results.get("total_samples") or 0
    if blocks and status == SUCCESS and len(samples) < planned:
        log.note(f"{name} holds {len(samples):,} of its {planned:,} samples.", run=name)
    if not found:
        log.note(f"{name} holds no scores" + ("." if status == SUCCESS else f" ({status})."))
    if not found and status != SUCCESS:
        # A run that failed before its first score must still be counted.
        scorers = [str(scorer["name"]) for scorer in spec.get("scorers") or []] or ["none"]
        found = [replace(run, metric=scorer, scores=[math.nan]) for scorer in scorers]
    log.blocks += found


def _in_order(sample: Mapping[str, Any]) -> tuple[int, str, int]:
    return len(str(sample["id"])), str(sample["id"]), sample["epoch"]


def _itemised(log: Log, samples: list[dict[str, Any]], run: Block) -> Iterator[Block]:
    """A block for each scorer, or for each key of one that gives dicts."""
    rows = [dict(_flat(sample["values"])) for sample in samples]
    metrics = dict.fromkeys(metric for row in rows for metric in row)
    files.check_cells(Path(run.run), len(metrics) * len(rows))
    for metric in metrics:
        block, strays = Block(run.model, run.run, run.task, metric, "none", status=run.status), []
        for sample, row in zip(samples, rows, strict=True):
            if (score := _as_number(row.get(metric))) is None:
                strays.append(str(row[metric])[:40])
            digest, epoch = sample["hash"], sample["epoch"]
            block.add(str(sample["id"]), digest, epoch, math.nan if score is None else score)
        scored = not all(map(math.isnan, block.scores))
        if strays:
            log.note(
                f"{metric!r} in {run.run} has {counted(len(strays), 'score')} that "
                f"{'count as empty' if scored else 'are left out'}, not being numbers: "
                f"{listing(dict.fromkeys(strays), 3)}.",
                **(block.keys if scored else {"run": run.run}),
            )
        if scored:
            yield block


def _flat(values: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    for scorer, value in values.items():
        if isinstance(value, dict):
            yield from ((f"{scorer}/{key}", part) for key, part in value.items())
        else:
            yield scorer, value


def _as_number(value: Any) -> float | None:
    """As Inspect's `value_to_float`, but None where that warns and counts 0."""
    if isinstance(value, str):
        with suppress(ValueError):
            return float(value)
        return _LETTERS.get(value, _WORDS.get(value.lower()))
    return None if isinstance(value, list | dict) else number(value)


def _summaries(results: Mapping[str, Any], spec: Mapping[str, Any], run: Block) -> Iterator[Block]:
    """The reported scores. A reducer of epochs other than the mean stands as the filter."""
    epochs = spec.get("config", {}).get("epochs") or 1
    for score in results.get("scores") or []:
        name, scorer = score["name"], score.get("scorer") or score["name"]
        name = name if name == scorer else f"{scorer}/{name}"
        values = {key: number(metric["value"]) for key, metric in score["metrics"].items()}
        reducer = score.get("reducer") or "mean"
        summary = replace(
            run,
            filter="none" if reducer == "mean" or epochs == 1 else reducer,
            n=score.get("scored_samples") or number(results.get("completed_samples")) / epochs,
        )
        if mean := next((key for key in _MEANS if key in values), None):
            se = values.get("stderr", math.nan)
            yield replace(summary, metric=name, scores=[values[mean]], se=se)
        else:
            for key in (key for key in values if key not in _SPREADS):
                yield replace(summary, metric=f"{name}/{key}", scores=[values[key]])


def _check(log: Log, block: Block, summary: Block) -> None:
    if agree(found := block.mean(), reported := summary.scores[0]):
        return
    if summary.filter == "none":
        text = f"{block.run} does not add up: its samples give {found:.6g} for {block.metric!r}"
        log.note(f"{text}, where {reported:.6g} is reported.", **block.keys)
    else:
        text = f"{block.run} reports {reported:.6g} for {block.metric!r} by the reducer"
        log.note(f"{text} {summary.filter!r}. Here epochs are averaged.", **block.keys)
