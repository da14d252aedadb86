"""Opening files and archives, within limits."""

import gzip
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO, cast

from howsure.core.errors import InputError

MEGABYTE = 2**20
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
MOST_CELLS = 200_000_000
# One JSON value, line or archive member is held in memory whole.
MOST_BYTES = 1024 * MEGABYTE
# Real files expand up to about 50 times. Smaller ones than these sizes may expand freely.
MOST_EXPANSION = 500
FREE_GZIP_BYTES, FREE_ARCHIVE_BYTES = 16 * MEGABYTE, 128 * MEGABYTE


def suffix_of(path: Path) -> str:
    """The extension in lower case, without any ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem_of(path: Path) -> str:
    """The name without its extension and any ".gz"."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def absolute(path: Path) -> Path:
    """Without following links, whose names may be all that tells runs apart."""
    return Path(os.path.abspath(path))  # noqa: PTH100


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, unzipped if it ends in ".gz"."""
    with refusing(path), path.open("rb", buffering=MEGABYTE) as file:
        if path.suffix.lower() != ".gz":
            yield file
            return
        with gzip.open(file) as unzipped:
            # The start shows how far a file expands, long before a parser would get through it.
            while file.tell() < 2 * MEGABYTE and unzipped.read(MEGABYTE):
                check_expansion(path, file.tell(), unzipped.tell(), FREE_GZIP_BYTES)
        file.seek(0)
        with gzip.open(file) as unzipped:
            yield cast(IO[bytes], unzipped)


def read_text(path: Path) -> str:
    """A whole file of UTF-8 text, with "\\n" at the end of its lines."""
    pieces, size = [], 0
    with opened(path) as file, TextIOWrapper(file, encoding="utf-8-sig") as text:
        while piece := text.read(FREE_GZIP_BYTES):
            pieces.append(piece)
            size += len(piece)
            if path.suffix.lower() == ".gz":
                check_expansion(path, path.stat().st_size, size, FREE_GZIP_BYTES)
    return "".join(pieces)


@contextmanager
def refusing(path: Path) -> Iterator[None]:
    """Turn a failure to read a file into an InputError that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply, past Python's recursion limit.") from None
    except (OSError, EOFError, NotImplementedError, zlib.error, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {cause}.") from None


def check_expansion(path: Path, packed: int, unpacked: int, free: int = FREE_ARCHIVE_BYTES) -> None:
    """Refuse compressed data that expands far more than real files do."""
    if unpacked > max(free, MOST_EXPANSION * packed):
        raise InputError(
            f"{path} expands to more than {MOST_EXPANSION} times its size, which is past the "
            "limit. If you trust it, unpack it first."
        )


def check_bytes(path: Path, size: int) -> None:
    """Refuse to hold more than `MOST_BYTES` in one piece."""
    if size > MOST_BYTES:
        raise InputError(
            f"{path} holds a single piece of more than {MOST_BYTES // MEGABYTE:,} MB, which is "
            "past the limit. Save it as JSON Lines, Parquet or an Inspect .eval file."
        )


def check_cells(path: Path, cells: int) -> None:
    """Refuse a table with more than `MOST_CELLS`."""
    if cells > MOST_CELLS:
        raise InputError(f"{path} is past the limit of {MOST_CELLS:,} cells.")
