"""The runs of a seed study, and how its seeds and folds are laid out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from howsure.core.errors import InputError
from howsure.core.groups import Factor, crossed, first_rows
from howsure.core.scale import sign_of
from howsure.core.types import Better, Floats, Integers, Label

MOST_CONFIGS = 3000
MOST_CELLS = 50_000_000
# Levels count as shared only if they fall into this few groups by the configs that ran them.
MOST_PATTERNS = 30


@dataclass(frozen=True)
class Axis:
    """Seeds or folds: each run's label, and its place along that axis of the table of scores.

    Attributes
    ----------
    shared : bool
        Whether a place means the same in every config.
    crossed : bool
        Whether it means the same all along the other axis.
    """

    labels: Factor
    places: Integers
    shared: bool
    crossed: bool

    @property
    def size(self) -> int:
        """The number of places."""
        return int(self.places.max()) + 1


@dataclass(frozen=True)
class Runs:
    """Scores in an order that depends only on their values, with configs listed best first.

    `rows` has each run's position in the input.
    """

    values: Floats
    rows: Integers
    config: Factor
    seed: Axis
    fold: Axis

    @classmethod
    def of(
        cls,
        values: Floats,
        config: Factor,
        seed: Factor,
        fold: Factor,
        better: Better,
        notes: list[str],
    ) -> Self:
        """Work out the layout. A study without folds has one."""
        if len(config.levels) > MOST_CONFIGS:
            raise InputError(
                f"{len(config.levels):,} configs is past the limit of {MOST_CONFIGS:,}."
            )
        config = _by_score(config, -sign_of(better) * values)
        centred = values - config.means(values)[config.codes]
        seed, fold = _by_score(seed, centred), _by_score(fold, centred)
        order = np.lexsort((fold.codes, seed.codes, config.codes))
        config, seed, fold = (factor.take(order) for factor in (config, seed, fold))
        seeds = _axis(seed, fold, config, notes, may_nest=True)
        folds = _axis(fold, seed, config, notes, may_nest=seeds.crossed)
        if (cells := seeds.size * folds.size * len(config.levels)) > MOST_CELLS:
            raise InputError(
                f"configs × seeds × folds is {cells:,}, past the limit of {MOST_CELLS:,}."
            )
        return cls(values[order], order, config, seeds, folds)

    @property
    def level(self) -> str:
        """What runs of a config differ in: "seed", "fold" or "both"."""
        return "seed" if self.fold.size == 1 else "fold" if self.seed.size == 1 else "both"

    @cached_property
    def ran(self) -> np.ndarray:
        """Which cells of (seed, fold, config) hold a run."""
        ran = np.zeros((self.seed.size, self.fold.size, len(self.config.levels)), bool)
        ran[self.seed.places, self.fold.places, self.config.codes] = True
        return ran

    @cached_property
    def seeds(self) -> Floats:
        """Each config's number of seeds."""
        return self.ran.any(axis=1).sum(axis=0).astype(float)

    @cached_property
    def folds(self) -> Floats:
        """Each config's number of folds."""
        return self.ran.any(axis=0).sum(axis=0).astype(float)

    @property
    def gaps(self) -> Floats:
        """Each config's number of missing runs among its own seeds and folds."""
        return self.seeds * self.folds - self.config.counts()

    @cached_property
    def scores(self) -> Floats:
        """Scores as (seed, fold, config), with NaN for a seed or fold that a config lacks.

        A gap is filled from its seed and its fold (Yates 1933), and costs a degree of freedom.
        """
        scores = np.full(self.ran.shape, np.nan)
        scores[self.seed.places, self.fold.places, self.config.codes] = self.values
        for c in np.flatnonzero(self.gaps):
            ran = self.ran[:, :, c]
            table, cells = scores[:, :, c], np.ix_(ran.any(axis=1), ran.any(axis=0))
            table[cells] = _filled(table[cells])
        return scores

    @cached_property
    def means(self) -> Floats:
        """Each config's mean score."""
        return np.nanmean(self.scores, axis=(0, 1))

    def table(self, level: str) -> Floats:
        """The means for each "seed" or "fold", as (level, config), with NaN where there is none."""
        axis, counts = (1, self.folds) if level == "seed" else (0, self.seeds)
        return np.where(self.ran.any(axis=axis), np.nansum(self.scores, axis=axis) / counts, np.nan)

    @cached_property
    def residuals(self) -> Floats:
        """What a config's seed and fold means leave, as (seed, fold, config); zero if no run."""
        return np.nan_to_num(
            self.scores - self.table("seed")[:, None] - self.table("fold") + self.means
        )

    @property
    def residual_df(self) -> Floats:
        """Each config's degrees of freedom in `residuals`."""
        return np.maximum((self.seeds - 1) * (self.folds - 1) - self.gaps, 0)

    def codes(self, term: str) -> Integers:
        """Each run's level in a term of the model."""
        parts = {"seed": self.seed.places, "fold": self.fold.places, "own": self.config.codes}
        return crossed(*(parts[part] for part in term.split("_")))

    def labels(self, term: str) -> list[Label]:
        """The label of each level of a term."""
        parts = {"seed": self.seed.labels, "fold": self.fold.labels, "own": self.config}
        factors = [parts[part] for part in term.split("_")]
        rows = first_rows(self.codes(term))
        labels = [tuple(f.levels[f.codes[row]] for f in factors) for row in rows]
        return [label if len(label) > 1 else label[0] for label in labels]

    def in_input_order(self, values: np.ndarray) -> np.ndarray:
        """One value for each run, rearranged to follow the input's rows."""
        return values[np.argsort(self.rows)]


def _by_score(factor: Factor, values: Floats) -> Factor:
    """Renumber levels by their mean, so that neither labels nor row order matter later."""
    values = values / (np.abs(values).max() or 1)
    keys = factor.means(values**3), factor.means(values**2), factor.counts(), factor.means(values)
    names = np.array([str(level) for level in factor.levels])
    order = np.lexsort([names, *np.round(keys, 11)])
    return Factor(
        factor.name, np.argsort(order)[factor.codes], tuple(factor.levels[i] for i in order)
    )


def _axis(
    factor: Factor, other: Factor, config: Factor, notes: list[str], *, may_nest: bool
) -> Axis:
    own, own_other = (crossed(config.codes, f.codes) for f in (factor, other))
    shared = own.max() + 1 > len(factor.levels)
    # Labels are nested in the other axis if they mostly appear at only one place along it.
    several = own_other.max() + 1 > len(config.levels)
    nested = may_nest and several and np.mean(np.bincount(own) == 1) > 0.5
    within = [other.codes] * bool(nested)
    if shared:
        places = _places(factor.codes, within, bool(nested))
        ran = np.zeros((places.max() + 1, len(config.levels)), bool)
        ran[places, config.codes] = True
        if len(np.unique(ran, axis=0)) <= MOST_PATTERNS:
            return Axis(factor, places, True, not nested)
        notes.append(
            f"Configs share their values of {factor.name} too irregularly to be paired on them, "
            "which can only widen the intervals of differences."
        )
    return Axis(
        factor, _places(factor.codes, [config.codes, *within], bool(nested)), False, not nested
    )


def _places(codes: Integers, within: list[Integers], shuffle: bool) -> Integers:
    """Number the levels from zero within groups. Unshuffled, their sorting is an effect."""
    if not within:
        return codes
    group = crossed(*within)
    _, first, levels = np.unique(crossed(group, codes), return_index=True, return_inverse=True)
    keys = np.random.default_rng(0).random(len(first)) if shuffle else np.arange(len(first))
    places = np.argsort(np.lexsort((keys, group[first]))) - np.searchsorted(
        group[first], group[first]
    )
    return places[levels]


def _filled(table: Floats) -> Floats:
    """Fill the gaps of a table with the least-squares fit of row plus column effects."""
    ran = ~np.isnan(table)
    values, counts = np.nan_to_num(table - np.nanmean(table)), ran.sum(axis=1)
    normal = np.diag(ran.sum(axis=0)) - (ran.T / counts) @ ran
    totals = values.sum(axis=0) - ran.T @ (values.sum(axis=1) / counts)
    columns = np.linalg.lstsq(normal, totals, rcond=1e-9)[0]
    rows = (values.sum(axis=1) - ran @ columns) / counts
    return np.where(ran, table, np.nanmean(table) + rows[:, None] + columns)
