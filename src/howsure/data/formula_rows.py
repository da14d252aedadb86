"""A table read for a formula: its outcome, its covariates and their design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.errors import InputError
from howsure.core.groups import without_gaps
from howsure.core.types import Floats, Label
from howsure.data.columns import find_column, names_of
from howsure.data.covariates import Covariates
from howsure.data.expressions import column_of, columns_in, evaluate, quoted, shown
from howsure.data.formula import GroupedTerms, ParsedFormula, Term, parse_formula, parse_terms
from howsure.data.frames import as_frame
from howsure.data.model_matrix import Grouping, ModelMatrix
from howsure.data.numbers import read_scores
from howsure.data.observations import Question
from howsure.data.observe import observe
from howsure.data.variables import (
    categories_of,
    complete_rows,
    is_categorical,
    known_levels,
    numbers_of,
    require_inputs,
)

MOST_LEVELS = 50_000
# A role's column is accounted for only where the formula names it.
_QUESTION = Question("row", ("attempt",))


@dataclass(frozen=True, eq=False)
class FormulaDesign:
    """How a formula turns covariates into the predictors of the mean and of the noise.

    Attributes
    ----------
    groupings : tuple of Grouping
        The one with the most effects is last.
    offsets : tuple of str
        Expressions that are added to the linear predictor as they are.
    noise : ModelMatrix, optional
        For the log of the noise's size. Its first column is the intercept.
    trials : str or int, optional
        The column with each row's number of trials, or one number for all.
    se : str, optional
        The column with each row's known standard error.
    """

    fixed: ModelMatrix
    groupings: tuple[Grouping, ...]
    offsets: tuple[str, ...] = ()
    noise: ModelMatrix | None = None
    trials: str | int | None = None
    se: str | None = None

    @property
    def predictors(self) -> list[str]:
        """The columns whose values the model knows something of, and must be given."""
        matrices = [self.fixed, *(g.effects for g in self.groupings), *filter(None, [self.noise])]
        return list(dict.fromkeys(name for matrix in matrices for name in matrix.columns))

    @property
    def factors(self) -> list[str]:
        """The columns that group the rows."""
        return list(dict.fromkeys(name for group in self.groupings for name in group.factors))

    def offset(self, covariates: Covariates) -> Floats:
        """The sum of the offsets in each row."""
        parts = (evaluate(offset, covariates.numbers, {})[:, 0] for offset in self.offsets)
        return sum(parts, np.zeros(covariates.size))


@dataclass(frozen=True, eq=False)
class FormulaRows:
    """Complete rows, in the input's order.

    Attributes
    ----------
    outcome : str
        As it is printed.
    values : array
        The outcome's numbers or, where it has `categories`, positions among those.
    numbers : array
        Each row's number in the input.
    """

    formula: str
    outcome: str
    values: Floats
    categories: tuple[Label, ...]
    covariates: Covariates
    design: FormulaDesign
    numbers: np.ndarray


def read_formula_rows(
    formula: Any,
    data: Any,
    *,
    ordered: bool,
    noise_x: Any,
    trials: Any,
    se: Any,
    missing: str,
    **choosing: Any,
) -> tuple[FormulaRows, list[str]]:
    """Read the columns that a formula names. With `ordered`, the outcome's values are ranks."""
    parsed, noise_terms = parse_formula(formula), _noise_terms(noise_x)
    extras = [name for name in (trials, se) if isinstance(name, str)]
    bare, marked, numeric = _uses(parsed, noise_terms)
    inputs = list(dict.fromkeys([*bare, *marked, *numeric, *extras]))
    outcomes = columns_in(parsed.outcome)
    if column_of(parsed.outcome)[0] in inputs:
        raise InputError(f"Column {outcomes[0]!r} is the outcome, and cannot be an input too.")
    names = list(dict.fromkeys([*outcomes, *inputs]))
    found = observe(data, _QUESTION, columns={"formula": names}, missing=missing, **choosing)
    cells = {name: found.frame[c] for name, c in zip(names, found.columns["formula"], strict=True)}

    notes, frame = list(found.notes), found.frame
    bare_text = {name for name in bare if is_categorical(cells[name])}
    as_numbers = {*numeric, *extras, *(set(bare) - bare_text)}
    labelled = bare_text | set(marked)
    columns, levels = _read(cells, inputs, labelled, as_numbers)
    values, categories = _outcome(parsed.outcome, cells, ordered)
    empty: dict[Label, np.ndarray] = {
        name: column < 0 if name in levels else np.isnan(column) for name, column in columns.items()
    }
    empty |= {name: np.isnan(column) for name, column in values.items()}
    empty = {name: mask for name, mask in empty.items() if mask.any()}
    rows = (
        np.flatnonzero(complete_rows(empty, frame.index, missing, notes))
        if empty
        else np.arange(len(frame))
    )
    covariates = _without_unused_levels(Covariates(len(frame), columns, levels).take(rows))
    outcome = evaluate(parsed.outcome, lambda name: values[name][rows], {})
    if outcome.shape[1] != 1:
        raise InputError(f"The outcome {shown(parsed.outcome)} must be one column.")

    groupings = [_grouping(grouped, covariates) for grouped in parsed.grouped]
    design = FormulaDesign(
        ModelMatrix.of(parsed.fixed, covariates),
        tuple(sorted(groupings, key=lambda group: group.shape[0] * group.shape[1])),
        parsed.offsets,
        ModelMatrix.of(noise_terms, covariates) if noise_terms else None,
        trials,
        se,
    )
    name, numbers = shown(parsed.outcome), np.asarray(frame.index)[rows]
    return FormulaRows(formula, name, outcome[:, 0], categories, covariates, design, numbers), notes


def read_new_rows(new: Any, rows: FormulaRows) -> Covariates:
    """Rows to predict for. A grouping factor that is absent or unseen is at a new level."""
    design, levels = rows.design, rows.covariates.levels
    if isinstance(new, Mapping) and not any(map(np.ndim, new.values())):
        new = [new]
    frame = as_frame(new, list(rows.covariates.columns))
    optional, columns = set(design.factors) - set(design.predictors), {}
    for name in rows.covariates.columns:
        if name in optional and name.casefold() not in (str(c).casefold() for c in frame.columns):
            columns[name] = np.full(len(frame), -1)
            continue
        cells = frame[find_column(frame, "new", name)]
        if name in levels:
            is_number = all(type(level) is float for level in levels[name])
            cells = pd.Series(numbers_of(cells), name=name) if is_number else cells
            columns[name] = known_levels(cells, levels[name], allow_new=name in optional)
        else:
            columns[name] = numbers_of(cells).astype(float)
        empty = columns[name] < 0 if name in levels else np.isnan(columns[name])
        if name not in optional:
            require_inputs(name, frame.index[empty])
    return Covariates(len(frame), columns, levels)


def _noise_terms(noise_x: Any) -> tuple[Term, ...]:
    """Columns, or after a ~ the terms of a formula."""
    if not (names := names_of(noise_x)):
        return ()
    if isinstance(noise_x, str) and noise_x.lstrip().startswith("~"):
        return ((), *filter(None, parse_terms(noise_x.lstrip()[1:])))
    return ((), *((quoted(name),) for name in names))


def _uses(parsed: ParsedFormula, noise: Sequence[Term]) -> tuple[list[str], list[str], list[str]]:
    """The columns that terms name bare, that must be labels, and that must be numbers."""
    bare, marked, numeric = list[str](), list[str](), list[str]()
    terms = [*parsed.fixed, *(term for group in parsed.grouped for term in group.terms), *noise]
    for variable in (variable for term in (*terms, parsed.offsets) for variable in term):
        name, is_marked = column_of(variable)
        if name is None:
            numeric += columns_in(variable)
        else:
            (marked if is_marked else bare).append(name)
    for variable in (variable for group in parsed.grouped for variable in group.factors):
        if (name := column_of(variable)[0]) is None:
            raise InputError(f"After a |, {shown(variable)} must be a column's name.")
        marked.append(name)
    return bare, marked, numeric


def _read(
    cells: Mapping[str, pd.Series], names: list[str], labelled: set[str], as_numbers: set[str]
) -> tuple[dict[str, np.ndarray], dict[str, tuple[Label, ...]]]:
    """Levels are floats only in a column that some term also takes as numbers."""
    columns, levels = {}, {}
    for name in names:
        if name not in labelled:
            columns[name] = numbers_of(cells[name]).astype(float)
        elif name in as_numbers and not is_categorical(cells[name]):
            numbers = pd.Series(numbers_of(cells[name]).astype(float), name=name)
            columns[name], levels[name] = categories_of(numbers, MOST_LEVELS)
        else:
            columns[name], found = categories_of(cells[name], MOST_LEVELS)
            levels[name] = tuple(map(_as_label, found))
    return columns, levels


def _as_label(level: Label) -> Label:
    if type(level) is not float:
        return level
    return int(level) if level.is_integer() else str(level)


def _outcome(
    expression: str, cells: Mapping[str, pd.Series], ordered: bool
) -> tuple[dict[str, Floats], tuple[Label, ...]]:
    """The numbers of the outcome's columns, and the categories of one that is ordered text."""
    name = column_of(expression)[0]
    if ordered and name is not None and is_categorical(column := cells[name]):
        if not (isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered):
            raise InputError(
                f"Nothing says in which order the values of {name!r} go. Give numbers, or an "
                "ordered pandas category."
            )
        codes, categories = categories_of(column, MOST_LEVELS)
        return {name: np.where(codes < 0, np.nan, codes)}, categories
    return {name: read_scores(cells[name]).values for name in columns_in(expression)}, ()


def _without_unused_levels(covariates: Covariates) -> Covariates:
    columns, levels = dict(covariates.columns), {}
    for name, known in covariates.levels.items():
        columns[name], levels[name] = without_gaps(columns[name], known)
    return Covariates(covariates.size, columns, levels)


def _grouping(grouped: GroupedTerms, covariates: Covariates) -> Grouping:
    factors = tuple(columns_in(variable)[0] for variable in grouped.factors)
    sizes = [len(covariates.levels[name]) for name in factors]
    keys = np.ravel_multi_index([covariates.columns[name] for name in factors], sizes)
    cells = np.column_stack(np.unravel_index(np.unique(keys), sizes))
    return Grouping(factors, cells, ModelMatrix.of(grouped.terms, covariates), grouped.correlated)
