"""The columns that a formula's terms are made from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howsure.core.errors import InputError, listing
from howsure.core.types import Floats, Label


@dataclass(frozen=True, eq=False)
class Covariates:
    """Each column's numbers or, if it has `levels`, positions among those. A new level is -1."""

    size: int
    columns: Mapping[str, np.ndarray]
    levels: Mapping[str, tuple[Label, ...]]

    def numbers(self, name: str) -> Floats:
        """A column's numbers, also where another term takes them as labels."""
        if name not in self.levels:
            return self.columns[name]
        try:
            return np.array(self.levels[name], dtype=float)[self.columns[name]]
        except (TypeError, ValueError):
            raise InputError(
                f"Column {name!r} holds labels, such as {listing(self.levels[name], 2)}, where the "
                "formula needs numbers."
            ) from None

    def values(self, name: str) -> tuple[np.ndarray, tuple[Label, ...]]:
        """The different entries that a column has, and their labels."""
        if name in self.levels:
            return np.arange(len(self.levels[name])), self.levels[name]
        numbers = np.unique(self.columns[name])
        return numbers, tuple(int(x) if x.is_integer() else x for x in numbers.tolist())

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows."""
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, size=len(rows), columns=columns)

    def setting(self, entries: Mapping[str, float]) -> Self:
        """The same rows, with one entry throughout each of some columns."""
        constant = {name: np.full(self.size, entry) for name, entry in entries.items()}
        return replace(self, columns={**self.columns, **constant})
