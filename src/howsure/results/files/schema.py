"""The records of format version 2, and the type that holds each in memory.

A file has only the records' names. docs/file-format.md lists their fields, and a test holds the two
together, so a type may move or be renamed but its saved fields may not change.
"""

import pkgutil
from functools import cache
from importlib import import_module

from howsure.core.errors import InputError
from howsure.results.files import records


@cache
def all_records() -> dict[str, str]:
    """Each record's type, as a path within howsure."""
    modules = (f"{records.__name__}.{one.name}" for one in pkgutil.iter_modules(records.__path__))
    return {name: path for one in modules for name, path in import_module(one).RECORDS.items()}


def record_name(kind: type) -> str:
    """The name under which a type is saved."""
    path = f"{kind.__module__.removeprefix('howsure.')}.{kind.__name__}"
    for name, known in all_records().items():
        if known == path:
            return name
    raise TypeError(f"{path} is not a record of the file format.")


def record_type(name: str) -> type:
    """The type that holds a record."""
    if name not in all_records():
        raise InputError(f"The file holds a {name!r}, which is unknown. Upgrade howsure.")
    module, _, kind = all_records()[name].rpartition(".")
    return getattr(import_module(f"howsure.{module}"), kind)
