"""From the runs of a search to its trials, each with its settings."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import Factor, first_rows, label_text
from howsure.core.scale import sign_of
from howsure.core.types import Better, Floats, Label
from howsure.data.columns import factor_of
from howsure.data.labelling import case_notes
from howsure.data.numbers import parse_number, parse_numbers
from howsure.data.observations import Observations

FEWEST_TRIALS, MOST_TRIALS, MOST_LEVELS = 8, 5000, 50


@dataclass(frozen=True, eq=False)
class Setting:
    """A hyperparameter: each trial's place among its sorted `levels`, or -1 where it has none."""

    name: str
    codes: np.ndarray
    levels: tuple[Label, ...]
    is_numeric: bool

    @property
    def notes(self) -> list[str]:
        """What may be a slip in typing its labels."""
        if self.is_numeric:
            return []
        notes = case_notes(Factor(self.name, self.codes, self.levels), "value")
        words = [x for x in self.levels if np.isnan(parse_number(str(x)))]
        if 0 < 2 * len(words) < len(self.levels):
            notes.append(
                f"{self.name!r} has {listing(words, 3)} among its numbers, so all count as labels."
            )
        return notes

    @classmethod
    def of(cls, frame: pd.DataFrame, column: Any) -> Self:
        """Numbers among labels, such as `None` or "auto" among depths, make all of them labels."""
        factor = factor_of(frame, [column])
        present = [level for level in factor.levels if level is not None]
        numbers = parse_numbers(pd.Series(present, dtype=object)).to_numpy(float)
        is_numeric = bool(np.isfinite(numbers).all()) and not any(type(x) is bool for x in present)
        if not is_numeric and len(present) > MOST_LEVELS:
            raise InputError(
                f"The setting {column!r} has {len(present):,} labels, past the limit of "
                f"{MOST_LEVELS}. If it only names the trials, give ignore={column!r}.",
                Fix(ignore=column),
            )
        keys = [int(x) if x % 1 == 0 else x for x in numbers.tolist()] if is_numeric else present
        by: Any = None if is_numeric else label_text
        levels = sorted(set(keys), key=by)
        place = {level: i for i, level in enumerate(levels)}
        places = {level: place[key] for level, key in zip(present, keys, strict=True)}
        codes = np.array([places.get(level, -1) for level in factor.levels])[factor.codes]
        return cls(str(column), codes, tuple(levels), is_numeric)


@dataclass(frozen=True, eq=False)
class Trials:
    """The distinct settings that have a score, best first.

    Attributes
    ----------
    labels : tuple
        The row of each one's first run, by the user's own index where that is unique.
    scores, counts, squares : array
        The mean of its runs, their number, and their sum of squares about it.
    """

    labels: tuple[Label, ...]
    scores: Floats
    counts: Floats
    squares: Floats
    settings: tuple[Setting, ...]

    @classmethod
    def of(cls, found: Observations, columns: list[Any], better: Better) -> Self:
        """From the runs that finished. Without settings, each run is a trial."""
        trial = found.labels["model"] if columns else Factor.of("row", np.arange(len(found)))
        if not FEWEST_TRIALS <= (count := len(trial.levels)) <= MOST_TRIALS:
            raise InputError(
                f"The search has {counted(count, 'finished trial')} with different settings. It "
                f"needs from {FEWEST_TRIALS} to {MOST_TRIALS:,}. For a few configs, use "
                "howsure.seeds.",
                *[Fix("seeds")] * (count < FEWEST_TRIALS),
            )
        means, rows = trial.means(found.values), first_rows(trial.codes)
        settings = [Setting.of(found.frame.iloc[rows], column) for column in columns]
        ties = (setting.codes for setting in settings)
        order = np.lexsort([*ties, -sign_of(better) * means])
        squares = np.bincount(trial.codes, (found.values - means[trial.codes]) ** 2)
        ordered = (Setting(x.name, x.codes[order], x.levels, x.is_numeric) for x in settings)
        names = found.frame.index[rows[order]]
        if found.index is not None and found.index.is_unique:
            names = found.index[names]
        return cls(
            tuple(names.tolist()),
            means[order],
            trial.counts()[order].astype(float),
            squares[order],
            tuple(one for one in ordered if np.ptp(one.codes)),
        )

    def text(self, trial: int) -> str:
        """One trial's settings."""
        values = ((x.name, x.levels[x.codes[trial]]) for x in self.settings if x.codes[trial] >= 0)
        return ", ".join(
            f"{label_text(name)} = {f'{x:.4g}' if isinstance(x, float) else label_text(x)}"
            for name, x in values
        )
