"""What every analysis gets from its input, and how it says what it can use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from howsure.core.groups import Factor, cells_of, repeats, varies_within
from howsure.core.scale import Scale
from howsure.core.types import Floats, Integers, Label

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Question:
    """What an analysis can do with rows.

    Attributes
    ----------
    unit : {"item", "run", "trial", "curve", "row", "any"}
        What one observation is. For "run", each run's steps and items are reduced to one score.
        A "trial" is a run that may have failed, and a "curve" keeps its steps. In both, a score
        that is empty or infinite stays, as NaN.
        For "row" there is no score, and the analysis names the columns that it needs.
        "any" is for `report`, which looks at the roles before it chooses.
    uses : tuple of str
        The roles that it allows for. Rows that any other role relates are refused.
    needs_models : bool
        Whether it compares models, so that a table without a column of them must be wide.
    reads_wide : bool
        Whether, where it allows for models, each may have a column of scores.
    may_diverge : bool
        Whether a run's score is a loss, so that an empty or infinite one is a run that diverged.
    has_seed_model : bool
        Whether items that `has_seeds` go to the model of a seed study.
    """

    unit: Literal["item", "run", "trial", "curve", "row", "any"]
    uses: tuple[str, ...] = ()
    needs_models: bool = False
    reads_wide: bool = True
    may_diverge: bool = False
    has_seed_model: bool = False


@dataclass(frozen=True, eq=False)
class Parts:
    """The scores whose means are the runs' scores: each one's run, and its other labels."""

    values: Floats
    run: Integers
    labels: Mapping[str, Factor]


@dataclass(frozen=True, eq=False)
class Observations:
    """Checked rows in long form, with their roles.

    Attributes
    ----------
    frame : pandas.DataFrame
        The table's row behind each observation, indexed by its number for messages.
    columns : mapping of str to list
        The columns of each role, and of each option that names some.
    labels : mapping of str to Factor
        For each role that labels the rows, such as "model" or "item".
    notes : tuple of str
        What was taken, assumed or left out.
    values : array
        The scores. Empty for a question about rows.
    spreads : array or None
        What stood after "±" in each score's cell.
    scale : Scale
        The score's names, unit, range and direction.
    positions : array
        Each observation's place among the `total` that there were before empty ones were dropped.
    index : pandas.Index or None
        The index of the user's own frame or Series, which `frame.index` holds positions in.
    inferred : frozenset of str
        The roles that no option named.
    is_log : bool
        Whether the rows come from evaluation logs.
    tasks_are_items : bool
        Whether the column of tasks stands as the item, for want of another.
    parts : Parts or None
        Where each observation is a run's mean over items.
    diverged : mapping
        The number of runs of each model that were left out, as their loss is empty or infinite.
    """

    frame: "pd.DataFrame"
    columns: Mapping[str, list[Any]]
    labels: Mapping[str, Factor]
    notes: tuple[str, ...]
    positions: Integers
    total: int
    values: Floats = field(default_factory=lambda: np.empty(0))
    spreads: Floats | None = None
    scale: Scale = field(default_factory=Scale)
    index: "pd.Index | None" = None
    inferred: frozenset[str] = frozenset()
    is_log: bool = False
    tasks_are_items: bool = False
    parts: Parts | None = None
    diverged: Mapping[Label, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.positions)

    def count(self, role: str) -> int:
        """The number of a role's levels. Without that role, all rows share one."""
        return len(self.labels[role].levels) if role in self.labels else 1

    def cells(self, *roles: str) -> Integers:
        """Number the combinations of those of these roles that the rows have."""
        codes = [self.labels[role].codes for role in roles if role in self.labels]
        return cells_of(codes, len(self))

    @property
    def free(self) -> list[Any]:
        """The columns that have no role, without any whose name occurs twice."""
        taken = [column for columns in self.columns.values() for column in columns]
        return [c for c in self.frame.columns.drop_duplicates(keep=False) if c not in taken]

    def noting(self, *notes: str) -> Self:
        """The same, with more notes."""
        return replace(self, notes=(*self.notes, *notes))

    def take(self, rows: np.ndarray) -> Self:
        """Keep some observations, by mask or position."""
        return replace(
            self,
            frame=self.frame.iloc[rows],
            labels={role: factor.take(rows) for role, factor in self.labels.items()},
            positions=self.positions[rows],
            values=self.values[rows] if len(self.values) else self.values,
            spreads=None if self.spreads is None else self.spreads[rows],
        )

    def without(self, *roles: str) -> Self:
        """The same rows, without these roles."""
        return replace(
            self,
            labels={role: one for role, one in self.labels.items() if role not in roles},
            columns={role: one for role, one in self.columns.items() if role not in roles},
        )


def has_seeds(found: Observations) -> bool:
    """Whether some model was run with several seeds, each on several items of one task."""
    if found.count("seed") < 2 or "item" not in found.labels or found.count("task") > 1:
        return False
    several_seeds = varies_within(found.cells("model"), found.labels["seed"].codes)
    return several_seeds and repeats(found.cells("model", "seed"))


def one_or_all(columns: Sequence[Any]) -> Any:
    """Columns as an option takes them: one by itself, or several as a list."""
    return columns[0] if len(columns) == 1 else list(columns)
