"""Telling from a table's column names what each column is."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from howsure.core.errors import InputError, listing
from howsure.core.scale import is_cost, is_share
from howsure.data.columns import find_column, names_of
from howsure.data.numbers import parse_numbers

# For each role, names that mean it, and then names that do only where none of those is there.
_NAMES = {
    "model": ("model|config|system|arch|architecture|method|algorithm|algo|agent", "file"),
    "item": ("item|question|doc|problem|instance|example|prompt", "sample_id|id"),
    "task": ("task|game|env|environment|dataset|benchmark|subject", ""),
    "seed": ("seed|random_seed", ""),
    "fold": ("fold", ""),
    "attempt": ("attempt|epoch|trial|repeat", ""),
    "n": ("n", ""),
    "se": ("se|stderr|sem", ""),
}


def find_roles(frame: pd.DataFrame, given: Mapping[str, Any], wide: bool) -> dict[str, list[Any]]:
    """The columns of each role that the options name, or that the table's own names suggest."""
    roles = {
        role: [find_column(frame, role, name) for name in names_of(names)]
        for role, names in given.items()
        if names is not None
    }
    for role, patterns in _NAMES.items():
        for pattern in filter(None, patterns if role not in roles else ()):
            taken = {column for columns in roles.values() for column in columns}
            found = [c for c in frame.columns if c not in taken and _matches(pattern, c)]
            # An id beside the text that it stands for is one reading, not two.
            if (
                len(found) > 1
                and len(frame[found].drop_duplicates()) > frame[found].nunique().min()
            ):
                raise InputError(
                    f"The columns {listing(found)} could each be the {role}. "
                    f"Name one, or several together, with {role}=."
                )
            if found:
                roles[role] = found[:1]
                break
    if "score" not in roles:
        roles["score"] = _score_columns(frame, roles, wide)
    return roles


def _matches(pattern: str, column: object) -> bool:
    name = re.sub(r"[\s-]+", "_", str(column).strip().lower())
    return bool(re.fullmatch(rf"(\w+\.)?({pattern})(_?(id|name|idx))?", name))


def _score_columns(frame: pd.DataFrame, roles: Mapping[str, list[Any]], wide: bool) -> list[Any]:
    taken = {column for columns in roles.values() for column in columns}
    free = [
        c
        for c in frame.columns
        if c not in taken and parse_numbers(frame[c].head(200)).notna().any()
    ]
    if wide and free:
        return free
    for found in (
        [c for c in free if str(c).lower() == "score"],
        free,
        [c for c in free if is_share(c) or is_cost(c)],
    ):
        if len(found) == 1:
            return found
    if not free:
        raise InputError(f"No column holds scores. The columns are {listing(frame.columns, 20)}.")
    raise InputError(
        f"The columns {listing(free, 12)} could each be the score. Name one with score=, "
        "or give columns='model' if each is a model."
    )
