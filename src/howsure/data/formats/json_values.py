"""The values in a JSON or JSON Lines file."""

import hashlib
import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import IO, Any, TypedDict

from msgspec import DecodeError
from msgspec.json import Decoder

from howsure.core.errors import InputError
from howsure.data.formats import files

EVERYTHING = Decoder()


def only(keys: Iterable[str], **shapes: Any) -> Any:
    """The type of a JSON object of which just these keys are needed. Decoders skip the others."""
    return TypedDict("Only", dict.fromkeys(keys, Any) | shapes, total=False)  # type: ignore[operator]


def flattened(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values under nested keys, which are joined with a dot."""
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def content_hash(value: Any) -> str:
    """A hash of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def parse(data: bytes, path: Path, decoder: Decoder = EVERYTHING, line: int = 1) -> Any:
    """One JSON value, which starts on this line of the file."""
    try:
        return decoder.decode(data)
    except DecodeError:
        pass
    # Python writes NaN and Infinity, which only its own slower parser reads.
    try:
        return json.loads(data.decode("utf-8-sig"))
    except json.JSONDecodeError as error:
        place = line + min(error.lineno, data.rstrip().count(b"\n") + 1) - 1
        raise InputError(f"Line {place} of {path} is not valid JSON: {error.msg}.") from None
    except UnicodeDecodeError:
        raise
    except ValueError:
        raise InputError(f"{path} holds a number with thousands of digits.") from None


def lines(file: IO[bytes], path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with their numbers."""
    for number in count(1):
        if not (line := file.readline(files.MOST_BYTES + 1)):
            return
        files.check_bytes(path, len(line))
        if not line.isspace():
            yield number, line


def first_of_lines(path: Path) -> Any:
    """The first record of a JSON Lines file, or None where the file is one JSON value.

    The extension does not tell: tools write lines to ".json" and one array to ".jsonl".
    """
    with files.opened(path) as file:
        first = next(lines(file, path), (1, b""))[1].removeprefix(BOM_UTF8).strip()
        alone = not file.read(1024).strip()
        if alone and (files.suffix_of(path) == ".json" or first[:1] == b"["):
            return None
        try:
            return parse(first, path)
        except InputError:
            return None


def document(path: Path) -> bytes:
    """A whole file."""
    if path.suffix.lower() != ".gz":
        files.check_bytes(path, path.stat().st_size)
    with files.opened(path) as file:
        pieces, size = [], 0
        while piece := file.read(64 * files.MEGABYTE):
            files.check_bytes(path, size := size + len(piece))
            pieces.append(piece)
    return b"".join(pieces)
