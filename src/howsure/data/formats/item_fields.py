"""What a log says about each item, such as its subject or passage, as columns."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import Raw

from howsure.data.formats import json_values
from howsure.data.formats.logs import KEYS

# Room for a subject, a title or a SHA-256 hash, but not for a passage.
LONGEST_TEXT = 100
# A nested dict with more keys is keyed by data, such as answers, and would give endless columns.
MOST_NESTED_KEYS = 50
# The type to give a decoder for an item's fields. Each is then decoded only if it is kept.
UNDECODED = dict[str, Raw] | None
# These names always mean the log's own columns, so they ask for no field.
_OWN_COLUMNS = {*KEYS, "score", "item", "item_hash", "attempt"}


class ItemFields:
    """Picks the fields that become columns: those that are `wanted`, or else all short ones.

    One instance serves all the files that are read together, so that a field that is long in any
    of them is left out of them all, and no column has gaps where its texts were long.
    """

    def __init__(self, wanted: Iterable[object]) -> None:
        names = {str(name).strip().casefold() for name in wanted}
        self._keep_all = not names
        self._wanted = names - _OWN_COLUMNS
        self._left_out: set[str] = set()
        self._keys_under: defaultdict[str, set[str]] = defaultdict(set)
        self._texts: dict[str, str] = {}

    @property
    def any_wanted(self) -> bool:
        """Whether fields need to be looked at."""
        return self._keep_all or bool(self._wanted)

    def columns(self, source: str, records: Sequence[Any], path: Path) -> dict[str, list[Any]]:
        """The fields of some items as columns named `source.key`, with None where one is absent."""
        if not self.any_wanted:
            return {}
        dicts = [record if isinstance(record, dict) else {} for record in records]
        keys = dict.fromkeys(chain.from_iterable(dicts))
        if self._keep_all and "." in source:
            self._keys_under[source].update(keys)
            if len(self._keys_under[source]) > MOST_NESTED_KEYS:
                self._left_out.add(source)
                return {}
        columns: dict[str, list[Any]] = {}
        for key in keys:
            name = f"{source}.{key}"
            if name in self._left_out or not (self._is_wanted(name) or self._leads_to_wanted(name)):
                continue
            values = [decoded(record.get(key), path) for record in dicts]
            if dict in map(type, values):
                columns |= self.columns(name, values, path)
            if self._keep_all and any(map(_is_long, values)):
                self._left_out.add(name)
            elif self._is_wanted(name):
                scalars = [self._scalar(value) for value in values]
                if scalars.count(None) < len(scalars):
                    columns[name] = scalars
        return columns

    def is_kept(self, name: str) -> bool:
        """Once everything is read: whether neither a column nor a dict around it was left out."""
        parts = name.split(".")
        enclosing = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
        return self._left_out.isdisjoint(enclosing)

    def shared(self, text: str) -> str:
        """One copy of a text, however many items have it."""
        if not text.isascii():
            # JSON can hold half of a surrogate pair, and pandas' text columns cannot.
            text = text.encode(errors="backslashreplace").decode()
        return self._texts.setdefault(text, text)

    def _scalar(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.shared(value)
        return None if isinstance(value, list | dict) else value

    def _is_wanted(self, name: str) -> bool:
        return self._keep_all or not self._wanted.isdisjoint(_spellings(name))

    def _leads_to_wanted(self, name: str) -> bool:
        starts = tuple(f"{spelling}." for spelling in _spellings(name))
        return any(wanted.startswith(starts) for wanted in self._wanted)


def decoded(value: Any, path: Path) -> Any:
    """A value that a decoder may have left as its JSON text."""
    return json_values.parse(bytes(value), path) if isinstance(value, Raw) else value


def _is_long(value: Any) -> bool:
    return isinstance(value, str) and len(value) > LONGEST_TEXT


def _spellings(name: str) -> tuple[str, str]:
    """The column "doc.Topic" is asked for as "doc.topic" or as "topic"."""
    full = name.casefold()
    return full, full.partition(".")[2]
