"""The hyperparameters that Lightning saves beside a run's metrics."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from howsure.core.errors import InputError
from howsure.data.formats import files
from howsure.data.formats.json_values import flattened

# YAML can refer to its own parts, so a small file can stand for any number of values.
_MOST_VALUES = 100_000


def read_hparams(path: Path) -> dict[str, str]:
    """Each setting as text, under "hparams." and its keys joined with dots."""
    with files.refusing(path):
        try:
            # BaseLoader gives only text, lists and dicts, whatever Python types the file names.
            settings = yaml.load(files.read_text(path), Loader=yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        if not isinstance(settings, dict):
            return {}
        if next(islice(_parts(settings), _MOST_VALUES, None), None) is not None:
            raise InputError(f"{path} is past the limit of {_MOST_VALUES:,} values.")
        return {key: _text(value) for key, value in flattened(settings, "hparams.")}


def _parts(value: Any) -> Iterator[Any]:
    yield value
    if not isinstance(value, str):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _parts(part)


def _text(value: Any) -> str:
    return f"[{', '.join(map(_text, value))}]" if isinstance(value, list) else str(value)
