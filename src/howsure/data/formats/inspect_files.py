"""The .eval and .json logs of Inspect AI.

Inspect's own reader brings 80 packages and builds every transcript, so the logs are read here.
"""

import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.json import Decoder

from howsure.core.errors import InputError
from howsure.data.formats import files, json_values
from howsure.data.formats.inspect_items import ITEM_KEYS, item_hash
from howsure.data.formats.inspect_metrics import declared_clusters
from howsure.data.formats.item_fields import UNDECODED, ItemFields, decoded
from howsure.data.formats.json_values import only
from howsure.data.formats.logs import whole_number

_SAMPLE = only(
    ["id", "epoch", "invalidation", "score", *ITEM_KEYS],
    scores=dict[str, only(["value"])] | None,  # type: ignore[misc]
    metadata=UNDECODED,
    attachments=UNDECODED,
)
_LOG = only(["version", "status", "eval", "results", "invalidated"], samples=list[_SAMPLE] | None)  # type: ignore[valid-type]
LOG_DECODER, _SAMPLE_DECODER = Decoder(_LOG), Decoder(_SAMPLE)
LOG_START = re.compile(rb'\s*\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval"')
# A sample is one member, or a folder in which sample.json has the scores.
_SAMPLE_MEMBER = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL)
_ZSTANDARD = 93


@dataclass(frozen=True, slots=True)
class InspectSample:
    """One attempt at an item, with a hash in place of its question and without its transcript."""

    item: str
    epoch: int
    digest: str
    media_logged: bool
    invalidated: bool
    # The scores by metric, the kept metadata by column, and the clusters by metadata key.
    values: dict[str, Any]
    fields: dict[str, Any]
    clusters: dict[str, str]


@dataclass(frozen=True)
class InspectLog:
    """A log's header, the metadata keys that each of its scorers clusters by, and its samples."""

    header: dict[str, Any]
    clusters: dict[str, list[str]]
    samples: list[InspectSample]

    def identity(self) -> str:
        """What two files share when one was converted or copied from the other."""
        spec, results = self.header["eval"], self.header.get("results") or {}
        scorers = [score.get("name") for score in results.get("scores", [])]
        invalidated = [(sample.item, sample.epoch) for sample in self.samples if sample.invalidated]
        keys = "eval_id", "run_id", "task_id", "created", "task", "model"
        return repr([self.header["status"], scorers, invalidated, *map(spec.get, keys)])


def is_log(value: Any) -> bool:
    """Whether a JSON value is a log."""
    return isinstance(value, dict) and "status" in value and isinstance(value.get("eval"), dict)


def read_archive(path: Path, fields: ItemFields) -> InspectLog:
    """An .eval file, read one sample at a time."""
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
        records = (
            json_values.parse(_unpacked(archive, member, path), path, _SAMPLE_DECODER)
            for member in samples
        )
        return _log_of({"status": "started", **value}, records, path, fields)


def read_json(value: Mapping[str, Any], path: Path, fields: ItemFields) -> InspectLog:
    """A .json log that has been parsed."""
    header = {key: part for key, part in value.items() if key != "samples"}
    return _log_of(header, value.get("samples") or [], path, fields)


def _log_of(
    header: dict[str, Any], records: Iterable[Any], path: Path, fields: ItemFields
) -> InspectLog:
    clusters = declared_clusters(header)
    cluster_keys = {key for keys in clusters.values() for key in keys}
    samples = [_sample_of(record, cluster_keys, path, fields) for record in records]
    # Shorter ids first, so that numbers are in their order.
    samples.sort(key=lambda sample: (len(sample.item), sample.item, sample.epoch))
    return InspectLog(header, clusters, samples)


def _sample_of(
    record: Mapping[str, Any], cluster_keys: Iterable[str], path: Path, fields: ItemFields
) -> InspectSample:
    if (epoch := whole_number(record["epoch"])) is None:
        raise InputError(f"{path} has a sample whose epoch is not a whole number.")
    scores = record.get("scores") or ({"score": record["score"]} if record.get("score") else {})
    digest, media_logged = item_hash(record, path)
    metadata = record.get("metadata") or {}
    columns = fields.columns("metadata", [metadata], path)
    clusters = {}
    for key in cluster_keys:
        if (cluster := decoded(metadata.get(key), path)) is not None:
            clusters[key] = fields.shared(str(cluster))
    return InspectSample(
        item=str(record["id"]),
        epoch=epoch,
        digest=digest,
        media_logged=media_logged,
        invalidated=bool(record.get("invalidation")),
        values=dict(_by_metric(scores)),
        fields={name: values[0] for name, values in columns.items()},
        clusters=clusters,
    )


def _by_metric(scores: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each scorer's value, or that of each key where a scorer gives dicts."""
    for scorer, score in scores.items():
        if isinstance(score["value"], dict):
            yield from ((f"{scorer}/{key}", part) for key, part in score["value"].items())
        else:
            yield scorer, score["value"]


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
