"""A table on its way to being Observations."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from howsure.core.groups import Factor, cells_of
from howsure.core.types import Integers
from howsure.data.columns import factor_of
from howsure.data.frames import Source


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows that are left of a source, and the roles that its columns have so far.

    Attributes
    ----------
    options : mapping of str to str
        For each role that the analysis has an option for, that option's name.
    columns : mapping of str to list
        The columns of each role, and of each option that names some.
    inferred : frozenset of str
        The roles that no option named.
    ignored : frozenset
        The roles and columns that the user switched off.
    """

    source: Source
    frame: pd.DataFrame
    options: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, list[Any]] = field(default_factory=dict)
    inferred: frozenset[str] = frozenset()
    ignored: frozenset[Any] = frozenset()
    notes: tuple[str, ...] = ()
    _factors: dict[Any, Factor] = field(default_factory=dict)

    @property
    def taken(self) -> set[Any]:
        """The columns that are not free for another role."""
        return {column for columns in self.columns.values() for column in columns} | self.ignored

    @property
    def free(self) -> list[Any]:
        """The columns that are, without any whose name occurs twice."""
        taken = self.taken
        return [c for c in self.frame.columns.drop_duplicates(keep=False) if c not in taken]

    def is_open(self, role: str) -> bool:
        """Whether a role may still be inferred."""
        return role not in self.columns and role not in self.ignored

    def of(self, *roles: str) -> list[Any]:
        """The columns that have these roles."""
        return [column for role in roles for column in self.columns.get(role, [])]

    def factor(self, column: Any) -> Factor:
        """A column's labels."""
        if column not in self._factors:
            self._factors[column] = factor_of(self.frame, [column])
        return self._factors[column]

    def cells(self, *columns: Any) -> Integers:
        """Number the combinations of these columns' labels."""
        codes = [self.factor(column).codes for column in columns]
        return cells_of(codes, len(self.frame))

    def count(self, *columns: Any) -> int:
        """The number of combinations of these columns' labels."""
        return int(self.cells(*columns).max()) + 1

    def inferring(self, role: str, columns: list[Any]) -> Self:
        """The same, with a role that the data suggests."""
        return replace(
            self, columns={**self.columns, role: columns}, inferred=self.inferred | {role}
        )

    def without(self, role: str) -> Self:
        """The same, without a role."""
        columns = {other: names for other, names in self.columns.items() if other != role}
        return replace(self, columns=columns, inferred=self.inferred - {role})

    def noting(self, *notes: str) -> Self:
        """The same, with more notes."""
        return replace(self, notes=(*self.notes, *notes))

    def having(self, frame: pd.DataFrame) -> Self:
        """The same roles, for other rows or columns."""
        return self if frame is self.frame else replace(self, frame=frame, _factors={})

    def keeping(self, mask: np.ndarray) -> Self:
        """Some of the rows."""
        return self if mask.all() else self.having(self.frame[mask])
