"""The rows of a scaling law: positive sizes, a positive loss, and the run that each is from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from howsure.core.errors import InputError, counted, listing
from howsure.core.types import Floats, Integers
from howsure.data.columns import names_of
from howsure.data.observations import Question
from howsure.data.observe import observe
from howsure.data.variables import complete_rows, numbers_of

MOST_ROWS = 2000
_QUESTION = Question("row", ("model", "seed", "run", "step", "attempt"))


@dataclass(frozen=True, eq=False)
class ScalingRows:
    """`sizes` is shaped (row, column). Rows with one `run` are its checkpoints."""

    outcome: str
    columns: tuple[str, ...]
    values: Floats
    sizes: Floats
    run: Integers

    @classmethod
    def read(
        cls, data: Any, y: Any, x: Any, run: Any, shared: Mapping[str, Any], notes: list[str]
    ) -> Self:
        """`shared` has `where`, `missing` and `ignore`."""
        if len(names_of(y)) != 1 or not names_of(x):
            raise InputError("y= must name one column, and x= at least one.")
        found = observe(data, _QUESTION, {"run": run}, columns={"y": y, "x": x}, **shared)
        notes += found.notes
        names = [*found.columns["y"], *found.columns["x"]]
        if len(set(names)) < len(names):
            raise InputError(f"A column is given twice among {listing(names)}.")
        table = np.column_stack([numbers_of(found.frame[name]) for name in names]).astype(float)
        if empty := {
            name: mask for name, mask in zip(names, np.isnan(table).T, strict=True) if mask.any()
        }:
            kept = complete_rows(empty, found.frame.index, shared["missing"], notes)
            found, table = found.take(kept), table[kept]
        if len(table) > MOST_ROWS:
            raise InputError(
                f"{len(table):,} rows is past the limit of {MOST_ROWS:,}. Keep fewer checkpoints."
            )
        for name, column in zip(names, table.T, strict=True):
            if column.min() <= 0:
                raise InputError(
                    f"Column {name!r} has {column.min():g} in row "
                    f"{found.frame.index[column.argmin()]}. A power law needs positive numbers."
                )
        for name, column in zip(names[1:], table.T[1:], strict=True):
            if (count := len(np.unique(column))) < 3:
                raise InputError(f"Column {name!r} has {counted(count, 'value')}. The law needs 3.")
        roles = (
            ["run"]
            if run is not None
            else [r for r in ("model", "seed", "run") if r in found.labels]
        )
        runs = found.cells(*roles) if roles else np.arange(len(table))
        return cls(str(names[0]), tuple(map(str, names[1:])), table[:, 0], table[:, 1:], runs)

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows."""
        return replace(self, values=self.values[rows], sizes=self.sizes[rows], run=self.run[rows])
