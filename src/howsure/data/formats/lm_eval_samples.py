"""The per-item scores in a samples file of lm-evaluation-harness."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import DecodeError
from msgspec.json import Decoder

from howsure.core.errors import InputError
from howsure.data.formats import files, json_values
from howsure.data.formats.item_fields import UNDECODED, ItemFields, decoded
from howsure.data.formats.lm_eval_results import Results
from howsure.data.formats.logs import Block

# What a sample holds beside its metrics. The second part is most of its size, and is not decoded.
_LABELS = ("doc_id", "doc_hash", "filter", "metrics")
_TEXTS = ("doc", "target", "arguments", "resps", "filtered_resps", "prompt_hash", "target_hash")
_SCORE_TYPES = {float, int, bool, type(None)}
# Lines are decoded many at a time, in chunks that fit a processor's cache.
_CHUNK_BYTES = 2**19

type Sample = dict[str, Any]


def read_samples(
    path: Path, rows: list[Any] | None, results: Results, task: str, fields: ItemFields
) -> tuple[list[Block], list[str]]:
    """A block for each metric and filter, and the metrics that are pairs or lists.

    `rows` is the file's content where it is one array.
    """
    filters = list(dict.fromkeys(summary.filter for summary in results.summaries.get(task, [])))
    has_images = task in results.with_images
    blocks: dict[tuple[str, str], Block] = {}
    not_numbers: dict[str, None] = {}
    turns = Counter[str]()
    batches = _batches(path, fields.any_wanted or has_images) if rows is None else [rows]
    rows_before = 0
    for samples in batches:
        items = _item_ids(samples, path, rows_before)
        rows_before += len(samples)
        hashes = [_hash_of(s["doc"], path) if has_images else s.get("doc_hash") for s in samples]
        docs = fields.columns("doc", [sample.get("doc") for sample in samples], path)
        for (metric, filter_name), places in _places(samples, items, filters, turns).items():
            scores = [samples[place][metric] for place in places]
            if not _SCORE_TYPES.issuperset(map(type, scores)):
                not_numbers[metric] = None
                continue
            if (metric, filter_name) not in blocks:
                block = results.block_of(task).emptied(metric=metric, filter=str(filter_name))
                blocks[metric, filter_name] = block
            blocks[metric, filter_name].extend(
                scores=[math.nan if score is None else float(score) for score in scores],
                items=[items[place] for place in places],
                hashes=[hashes[place] for place in places],
                attempts=[1] * len(places),
                fields={name: [values[place] for place in places] for name, values in docs.items()},
            )
    for block in blocks.values():
        _refuse_repeats(block, path)
    numeric = [block for block in blocks.values() if block.metric not in not_numbers]
    return numeric, list(not_numbers)


def _item_ids(samples: list[Sample], path: Path, rows_before: int) -> list[str]:
    for row, sample in enumerate(samples, rows_before + 1):
        if "doc_id" not in sample:
            raise InputError(f"Row {row} of {path} has no doc_id, so it is not a sample.")
    return [str(sample["doc_id"]) for sample in samples]


def _hash_of(doc: dict[str, Any], path: Path) -> str:
    """A hash of a logged document, in which the harness has put a hash of each image.

    Its own `doc_hash` takes in an image's address in memory, and not its pixels.
    """
    content = {key: decoded(value, path) for key, value in doc.items()}
    return json_values.content_hash(content)


def _places(
    samples: list[Sample], items: list[str], filters: Sequence[str], turns: Counter[str]
) -> dict[tuple[str, str], list[int]]:
    """Which of the samples have each metric and filter. `turns` counts the items seen so far."""
    places = defaultdict(list)
    for place, sample in enumerate(samples):
        filter_name = sample.get("filter")
        if filter_name is None:
            # Older rows do not name their filter. A document comes once for each, in order.
            turn = turns[items[place]]
            turns[items[place]] += 1
            filter_name = filters[turn] if turn < len(filters) else f"filter {turn + 1}"
        metrics = sample.get("metrics") or [key for key in sample if key not in _LABELS + _TEXTS]
        for metric in metrics:
            places[metric, filter_name].append(place)
    return places


def _refuse_repeats(block: Block, path: Path) -> None:
    if len(set(block.items)) < len(block.items):
        item = Counter(block.items).most_common(1)[0][0]
        raise InputError(
            f"{path} has doc_id {item} more than once under filter {block.filter!r}. "
            "Keep each run and task in a file of its own."
        )


def _batches(path: Path, with_docs: bool) -> Iterator[list[Sample]]:
    """The samples, some at a time, decoded without their prompts and answers."""
    decoder = json_values.EVERYTHING
    known_metrics: set[str] = set()
    for first_line, chunk in _chunks(path):
        samples = _decode(chunk, decoder, path, first_line)
        listed = [sample.get("metrics") for sample in samples]
        if not all(listed):
            # Rows that do not list their metrics are read whole, or one could be missed.
            if decoder is not json_values.EVERYTHING:
                decoder = json_values.EVERYTHING
                samples = _decode(chunk, decoder, path, first_line)
        elif not known_metrics.issuperset(chain.from_iterable(listed)):
            known_metrics.update(chain.from_iterable(listed))
            doc = {"doc": UNDECODED} if with_docs else {}
            decoder = Decoder(json_values.only([*_LABELS, *known_metrics], **doc))
            samples = _decode(chunk, decoder, path, first_line)
        yield samples


def _chunks(path: Path) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines, each with the number of its first.

    The first line comes alone: it is decoded whole, to learn which keys are metrics.
    """
    first_line, size = 1, 0
    with files.opened(path) as file:
        while chunk := file.read(size) + file.readline(files.MOST_BYTES + 1):
            files.check_bytes(path, len(chunk))
            yield first_line, chunk
            # NumPy counts several times as fast as bytes.count.
            first_line += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
            size = _CHUNK_BYTES


def _decode(chunk: bytes, decoder: Decoder, path: Path, first_line: int) -> list[Any]:
    try:
        return decoder.decode_lines(chunk)
    except DecodeError:
        # Line by line, NaN can be read, and damage is named by its line.
        lines = enumerate(chunk.split(b"\n"), first_line)
        return [
            json_values.parse(data, path, decoder, line) for line, data in lines if data.strip()
        ]
