"""Telling evaluation logs from tables, and handing each log to its tool's reader."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from howsure.core.errors import InputError
from howsure.data.formats import files, inspect_files, inspect_logs, json_values, lm_eval
from howsure.data.formats.inspect_files import InspectLog
from howsure.data.formats.item_fields import ItemFields
from howsure.data.formats.logs import Log


def read_logs(
    named: Mapping[Path, str], wanted: Sequence[object] = ()
) -> tuple[Log, list[tuple[Path, str, Any]]]:
    """Read the logs among these files. Of the items' fields, keep the `wanted`, or all short ones.

    Each other file is returned as its path, its name, and its content if that is one JSON value.
    """
    log, fields = Log(), ItemFields(wanted)
    runs = lm_eval.Runs(log, fields)
    first_names: dict[str, str] = {}
    samples_files, others = [], []
    for path, name in named.items():
        with _as_written(path):
            value, whole = _peek(path, fields)
            rows = value if whole and isinstance(value, list) and value else None
            if isinstance(value, InspectLog):
                first = first_names.setdefault(value.identity(), name)
                if first == name:
                    inspect_logs.add_log(log, value, name)
                else:
                    log.note(f"Left out {name}, a copy of {first}.", run=first)
            elif whole and lm_eval.is_results(value):
                runs.add_results(value, path, name)
            elif lm_eval.is_sample(rows[0] if rows else value):
                samples_files.append((path, name, (rows or [value]) if whole else None))
            else:
                others.append((path, name, value if whole else None))
    for path, name, rows in samples_files:
        with _as_written(path):
            runs.add_samples(path, name, rows)
    runs.finish()

    names = {name for block in log.blocks for name in block.fields}
    kept = set(filter(fields.is_kept, names))
    for block in log.blocks:
        block.fields = {name: values for name, values in block.fields.items() if name in kept}
    files.check_cells(next(iter(named)), len(kept) * sum(len(b.scores) for b in log.blocks))
    return log, others


def _peek(path: Path, fields: ItemFields) -> tuple[Any, bool]:
    """A file's content, or else its first record; and whether that is the whole."""
    if files.suffix_of(path) == ".eval":
        return inspect_files.read_archive(path, fields), True
    if files.suffix_of(path) not in files.JSON_SUFFIXES:
        return None, False
    if (first := json_values.first_of_lines(path)) is not None:
        return first, False
    if not (data := json_values.document(path)) or data.isspace():
        raise InputError(f"{path} is empty.")
    if inspect_files.LOG_START.match(data):
        value = json_values.parse(data, path, inspect_files.LOG_DECODER)
    else:
        value = json_values.parse(data, path)
    if inspect_files.is_log(value):
        return inspect_files.read_json(value, path, fields), True
    return value, True


@contextmanager
def _as_written(path: Path) -> Iterator[None]:
    """A log with a part missing or of another type gets an error that names the file."""
    try:
        with files.refusing(path):
            yield
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not laid out as its tool writes it ({error!r:.100})."
        ) from error
