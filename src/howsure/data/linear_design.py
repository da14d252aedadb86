"""Columns as an orthogonal basis, built a block of rows at a time so that it is never whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg

from howsure.core.blocks import blocks as core_blocks
from howsure.core.errors import InputError, counted, listing
from howsure.core.groups import label_text
from howsure.core.types import Bounds, Floats, Label

INTERCEPT = "intercept"
MOST_COEFFICIENTS = 1000
# A column is collinear when the earlier ones leave less than this share of its sd.
COLLINEAR = 1e-7

# Numbers, or for a categorical column each row's position among the levels.
type Columns = Mapping[Label, np.ndarray]


@dataclass(frozen=True, eq=False)
class RegressionRows:
    """The data. `numbers` is how the user knows each row, and `held` owns the arrays."""

    y: Floats
    columns: Columns
    numbers: Any
    held: Any


@dataclass(frozen=True, eq=False)
class Predictor:
    """One column of the table, which has a coefficient for each level but the first, or just one.

    `centre` and `scale` are the mean and sd of the numbers behind each coefficient.
    """

    name: Label
    levels: tuple[Label, ...]
    centre: Floats
    scale: Floats
    span: Bounds

    @classmethod
    def of(cls, name: Label, values: np.ndarray, levels: tuple[Label, ...] = ()) -> Self:
        """Summarise a column, which must vary."""
        span = float(values.min()), float(values.max())
        if span[1] - span[0] <= 1e-14 * abs(span[1]):
            raise InputError(
                f"Column {name!r} is {levels[0] if levels else span[0]!r} in every row, so its "
                "effect cannot be told from the intercept. Leave it out."
            )
        if levels:
            shares = np.bincount(values)[1:] / len(values)
            return cls(name, levels, shares, np.sqrt(shares * (1 - shares)), span)
        centre, scale = np.array(centre_and_scale(values))[:, None]
        return cls(name, (), centre, scale, span)

    @property
    def labels(self) -> list[Label]:
        """The labels of its coefficients."""
        named = [f"{label_text(self.name)}[{label_text(level)}]" for level in self.levels[1:]]
        return [*named] or [self.name]

    def standardise(self, values: np.ndarray, out: Floats) -> None:
        """Write its part of the design, as (coefficient, row)."""
        if self.levels:
            values = values == np.arange(1, len(self.levels))[:, None]
        np.subtract(values, self.centre[:, None], out=out)
        out *= 1 / self.scale[:, None]


@dataclass(frozen=True, eq=False)
class LinearDesign:
    """The intercept and some predictors.

    `whitening` turns their standardised columns into the basis, whose first column is the
    constant. `of` makes it orthogonal, with mean squares of 1 over the fitted rows.
    """

    predictors: tuple[Predictor, ...]
    whitening: Floats

    @classmethod
    def of(cls, option: str, predictors: Sequence[Predictor], rows: RegressionRows) -> Self:
        """Find the basis, refusing columns that the others determine."""
        _check_size(option, predictors, len(rows.y))
        plain, labels = cls(tuple(predictors), np.empty(0)), _labels(predictors)
        factor = plain._factor(rows)
        for j in np.flatnonzero(np.diag(factor) < COLLINEAR):
            weights = np.linalg.solve(factor[:j, :j], factor[:j, j])
            others = [labels[i] for i in np.flatnonzero(np.abs(weights) > 1e-5)]
            raise InputError(
                f"{labels[j]!r} is collinear with {listing(others)}: they determine it, so their "
                f"effects cannot be told apart. Leave one of these columns out of {option}=."
            )
        return cls(plain.predictors, np.linalg.inv(factor))

    def evenly_weighted(self) -> Self:
        """The same columns, in a basis on which standard normal coefficients suit a log sd.

        The predictors share a variance of 1 evenly. A rare level gets no more room than a common
        one, as it would in the orthogonal basis.
        """
        roots = [
            p.scale[:, None] * np.linalg.cholesky(np.eye(len(p.scale)) + 1) if p.levels else 1.0
            for p in self.predictors
        ]
        shared = [root / np.sqrt(len(roots)) for root in roots]
        return type(self)(self.predictors, linalg.block_diag(1.0, *shared))

    def __len__(self) -> int:
        return 1 + sum(len(predictor.centre) for predictor in self.predictors)

    @property
    def labels(self) -> tuple[Label, ...]:
        """The coefficients' labels."""
        return _labels(self.predictors)

    @property
    def numeric(self) -> dict[int, Label]:
        """The numeric columns, by the position of their coefficient."""
        labels = self.labels
        return {labels.index(p.name): p.name for p in self.predictors if not p.levels}

    @property
    def to_units(self) -> Floats:
        """The matrix that turns coefficients of the basis into those of the columns."""
        scale = np.concatenate([[1.0], *(predictor.scale for predictor in self.predictors)])
        centre = np.concatenate([[0.0], *(predictor.centre for predictor in self.predictors)])
        matrix = self.whitening / scale[:, None]
        matrix[0] -= centre @ matrix
        return matrix

    def standardised(self, columns: Columns, part: slice) -> Floats:
        """Some rows as (coefficient, row). A column that is absent is held at its mean."""
        matrix, start = np.empty((len(self), part.stop - part.start)), 1
        matrix[0] = 1
        for predictor in self.predictors:
            stop = start + len(predictor.centre)
            if predictor.name in columns:
                predictor.standardise(columns[predictor.name][part], matrix[start:stop])
            else:
                matrix[start:stop] = 0
            start = stop
        return matrix

    def matrix(self, rows: RegressionRows) -> Floats:
        """The whole design in the user's units, as (row, coefficient)."""
        parts = [np.ones(len(rows.y))]
        for predictor in self.predictors:
            values, levels = rows.columns[predictor.name], np.arange(1, len(predictor.levels))
            parts.append(values[:, None] == levels if predictor.levels else values)
        return np.column_stack(parts)

    def basis(self, columns: Columns, part: slice) -> Floats:
        """Some rows of the basis, as (coefficient, row)."""
        return self.whitening.T @ self.standardised(columns, part)

    def _factor(self, rows: RegressionRows) -> Floats:
        """The upper triangle R with R'R equal to the standardised columns' mean products."""
        n, size = len(rows.y), len(self)
        matrices = (self.standardised(rows.columns, part) for part in blocks(n, size))
        products = sum((matrix @ matrix.T for matrix in matrices), np.zeros((size, size))) / n
        if np.linalg.eigvalsh(products)[0] > 1e-5:
            return np.linalg.cholesky(products).T
        # Products square the rounding error, so nearly collinear columns need the slower QR.
        factor = np.zeros((size, size))
        for part in blocks(n, size):
            stacked = np.hstack([factor.T, self.standardised(rows.columns, part)]).T
            factor = np.linalg.qr(stacked, mode="r")
        return factor * np.where(np.diag(factor) < 0, -1, 1)[:, None] / np.sqrt(n)


CONSTANT = LinearDesign((), np.ones((1, 1)))


def blocks(count: int, width: int, fewest: int = 2048) -> Iterator[slice]:
    """Split `count` rows of `width` numbers into blocks that fit a processor's cache."""
    return core_blocks(count, width, 2**16, fewest)


def centre_and_scale(values: np.ndarray) -> tuple[float, float]:
    """The mean and sd in double precision, without a copy of the values."""
    centre, reach = values.mean(dtype=float), float(values.max()) - float(values.min())
    scaled = ((values[part] - centre) * (1 / reach) for part in blocks(len(values), 4))
    squares = sum(part @ part for part in scaled)
    return float(centre), float(reach * np.sqrt(squares / len(values)))


def _labels(predictors: Sequence[Predictor]) -> tuple[Label, ...]:
    return INTERCEPT, *(label for predictor in predictors for label in predictor.labels)


def _check_size(option: str, predictors: Sequence[Predictor], n: int) -> None:
    texts = list(map(label_text, _labels(predictors)))
    if len(texts) >= n or len(texts) > MOST_COEFFICIENTS:
        problem = f"but there are only {counted(n, 'row')}, and it takes more rows than that"
        if len(texts) < n:
            problem = f"which is past the limit of {MOST_COEFFICIENTS:,}"
        widest = max(predictors, key=lambda predictor: len(predictor.levels))
        clue = f" Column {widest.name!r} has {len(widest.levels):,} levels." * bool(widest.levels)
        raise InputError(
            f"{option}= needs {len(texts):,} coefficients with the intercept, {problem}.{clue} "
            "Use fewer columns."
        )
    if len(set(texts)) < len(texts):
        twice = next(text for text in texts if texts.count(text) > 1)
        raise InputError(f"Two coefficients would be called {twice!r}. Rename that column.")
