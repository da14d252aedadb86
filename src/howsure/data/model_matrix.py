"""From a formula's terms to the columns of a design matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Any, Self

import numpy as np
from scipy import sparse

from howsure.core.errors import InputError
from howsure.core.groups import label_text
from howsure.core.types import Floats, Integers, Label
from howsure.data.covariates import Covariates
from howsure.data.expressions import column_of, columns_in, evaluate, shown
from howsure.data.linear_design import INTERCEPT

MOST_COLUMNS = 2000


@dataclass(frozen=True)
class CodedProduct:
    """Numeric expressions times indicators of the levels of some columns.

    A factor's first level has no indicator, unless it is among the `whole` ones.
    """

    term: int
    variables: tuple[str, ...]
    factors: tuple[str, ...]
    whole: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    """How to make a design matrix, for the fitted rows or for new ones.

    Attributes
    ----------
    names : tuple of str
        Of its columns, such as "arch[vit]:log(lr)".
    terms : array
        For each column, the number of the formula's term that it belongs to.
    learned : dict
        What transforms took from the fitted rows.
    """

    products: tuple[CodedProduct, ...]
    names: tuple[str, ...]
    terms: Integers
    learned: dict[str, Any]

    @classmethod
    def of(cls, terms: Sequence[tuple[str, ...]], covariates: Covariates) -> Self:
        """Code the terms so that none repeats what an earlier one spans."""
        products, learned = _coded(terms, covariates), dict[str, Any]()
        names, owners = list[str](), list[int]()
        for one in products:
            parts = [_names(variable, one, covariates, learned) for variable in one.variables]
            if len(names) + prod(map(len, parts)) > MOST_COLUMNS:
                raise InputError(
                    f"The formula is past the limit of {MOST_COLUMNS:,} coefficients. Give a "
                    "factor with many levels as a group, as in (1 | item)."
                )
            names += [":".join(words) or INTERCEPT for words in product(*parts)]
            owners += [one.term] * (len(names) - len(owners))
        if twice := [name for i, name in enumerate(names) if name in names[:i]]:
            raise InputError(f"Two of the formula's coefficients would be called {twice[0]!r}.")
        return cls(tuple(products), tuple(names), np.array(owners, np.intp), learned)

    @property
    def columns(self) -> list[str]:
        """The data's columns that it needs."""
        variables = (variable for one in self.products for variable in one.variables)
        return list(dict.fromkeys(name for variable in variables for name in columns_in(variable)))

    def matrix(self, covariates: Covariates) -> sparse.csr_array:
        """A row for each row of the data, and a column for each name."""
        parts = [_matrix(one, covariates, self.learned) for one in self.products]
        return sparse.hstack(parts, format="csr") if parts[1:] else parts[0]


@dataclass(frozen=True, eq=False)
class Grouping:
    """`(effects | factors)`. `cells` has the factors' positions for each level that was seen."""

    factors: tuple[str, ...]
    cells: Integers
    effects: ModelMatrix
    correlated: bool

    @property
    def name(self) -> str:
        """Such as "seed" or "arch:seed"."""
        return ":".join(self.factors)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of levels, and of effects for each."""
        return len(self.cells), len(self.effects.names)

    @property
    def sources(self) -> list[str]:
        """A name for each effect: "Subject" for the intercept, and "Days | Subject" for a slope."""
        names = self.effects.names
        return [self.name if name == INTERCEPT else f"{name} | {self.name}" for name in names]

    def levels(self, covariates: Covariates) -> list[Label]:
        """The levels' labels, which are tuples for several factors."""
        sides = (
            [covariates.levels[name][code] for code in codes]
            for name, codes in zip(self.factors, self.cells.T.tolist(), strict=True)
        )
        return [cell if cell[1:] else cell[0] for cell in zip(*sides, strict=True)]

    def index(self, covariates: Covariates) -> Integers:
        """Each row's level, or -1 for one that was not seen."""
        sizes = [len(covariates.levels[name]) for name in self.factors]
        codes = np.array([covariates.columns[name] for name in self.factors], np.intp)
        seen = np.ravel_multi_index(tuple(self.cells.T), sizes)
        wanted = np.ravel_multi_index(tuple(codes), sizes, mode="clip")
        places = np.searchsorted(seen, wanted).clip(max=len(seen) - 1)
        return np.where((seen[places] == wanted) & (codes >= 0).all(axis=0), places, -1)

    def matrix(self, covariates: Covariates) -> sparse.csr_array:
        """A column for each effect of each level in turn. Rows of new levels are zero."""
        values = self.effects.matrix(covariates).toarray()
        return _spread(self.index(covariates), len(self.cells), values)


def factor_in(variable: str, covariates: Covariates) -> str | None:
    """The column whose levels a variable stands for; None where it is a number."""
    name, is_marked = column_of(variable)
    if name is None or name not in covariates.levels:
        return None
    is_number = not is_marked and all(type(x) is float for x in covariates.levels[name])
    return None if is_number else name


def _coded(terms: Sequence[tuple[str, ...]], covariates: Covariates) -> list[CodedProduct]:
    """The rule of patsy and formulaic: a term adds each subset of its factors that is new.

    A subset and the same with one more factor then merge, with all levels of that factor.
    """
    spanned, products = set[tuple[frozenset[str], frozenset[str]]](), []
    for number, term in enumerate(terms):
        factors = [variable for variable in term if factor_in(variable, covariates)]
        numeric = frozenset(term) - set(factors)
        parts: list[tuple[frozenset[str], frozenset[str]]] = []
        for size in range(len(factors) + 1):
            for subset in map(frozenset, combinations(factors, size)):
                if (numeric, subset) not in spanned:
                    spanned.add((numeric, subset))
                    _merge(parts, subset, frozenset())
        for reduced, whole in parts:
            variables = tuple(v for v in term if v in numeric | reduced | whole)
            coded = tuple(v for v in variables if v not in numeric)
            products.append(CodedProduct(number, variables, coded, tuple(sorted(whole))))
    return products


def _merge(
    parts: list[tuple[frozenset[str], frozenset[str]]],
    reduced: frozenset[str],
    whole: frozenset[str],
) -> None:
    for fewer, same in parts:
        if same == whole and fewer < reduced and len(reduced - fewer) == 1:
            parts.remove((fewer, same))
            return _merge(parts, fewer, whole | (reduced - fewer))
    return parts.append((reduced, whole))


def _names(
    variable: str, one: CodedProduct, covariates: Covariates, learned: dict[str, Any]
) -> list[str]:
    if variable in one.factors:
        name = columns_in(variable)[0]
        levels = covariates.levels[name][variable not in one.whole :]
        if not levels:
            raise InputError(f"Column {name!r} has only one level. Take it out of the formula.")
        return [f"{name}[{label_text(level)}]" for level in levels]
    width = evaluate(variable, covariates.numbers, learned).shape[1]
    return [shown(variable) + f"[{i + 1}]" * (width > 1) for i in range(width)]


def _matrix(one: CodedProduct, covariates: Covariates, learned: dict[str, Any]) -> sparse.csr_array:
    """Each row has one run of values, at places that depend on its levels."""
    size = covariates.size
    values, places, width = np.ones((size, 1)), np.zeros((size, 1), np.intp), 1
    for variable in one.variables:
        if variable in one.factors:
            name, first = columns_in(variable)[0], int(variable not in one.whole)
            codes = covariates.columns[name].astype(np.intp)[:, None] - first
            count = len(covariates.levels[name]) - first
            values, places = values * (codes >= 0), places * count + codes.clip(0)
        else:
            numbers = evaluate(variable, covariates.numbers, learned)
            count = numbers.shape[1]
            values = (values[:, :, None] * numbers[:, None]).reshape(size, -1)
            places = (places[:, :, None] * count + np.arange(count)).reshape(size, -1)
        width *= count
    return _sparse(values, places, width)


def _spread(index: Integers, count: int, values: Floats) -> sparse.csr_array:
    width = values.shape[1]
    places = index.clip(0)[:, None] * width + np.arange(width)
    return _sparse(values * (index >= 0)[:, None], places, count * width)


def _sparse(values: Floats, places: Integers, width: int) -> sparse.csr_array:
    rows, each = values.shape
    starts = np.arange(0, (rows + 1) * each, each, dtype=np.int32)
    matrix = sparse.csr_array(
        (values.ravel(), places.ravel().astype(np.int32), starts), shape=(rows, width)
    )
    matrix.eliminate_zeros()
    return matrix
