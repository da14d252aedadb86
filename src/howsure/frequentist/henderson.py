"""The analysis of variance of any layout of sources, by Henderson's (1953) method III.

Each source's sum of squares is what it adds to least squares on all the sources that are not nested
in it (Searle, Casella and McCulloch 1992, section 5.5). Under balance that is the usual table.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy import linalg, sparse

from howsure.core.errors import InputError, listing
from howsure.core.groups import Factor, repeats, varies_within
from howsure.core.level_sums import summing
from howsure.core.types import Floats, Integers
from howsure.frequentist.anova import MeanSquares
from howsure.frequentist.estimate import Estimate

RESIDUAL = "residual"
# The work grows as the cube of the number of levels.
MOST_LEVELS = 4000
# With less of the scores' variance than this as noise, Henderson's equations lose their digits.
_LEAST_NOISE = 1e-10


@dataclass(frozen=True, eq=False)
class Anova:
    """What the scores say of their sources.

    Attributes
    ----------
    squares : MeanSquares
        Of each source that has `effects`, and then of any residual.
    effects : tuple of Factor
        The sources, but for one that changes with every run, which is the residual.
    mean : float
        The generalised least-squares mean, whose variance is `mean_weights` @ the variances.
    is_balanced : bool
        Whether the mean and the squares are independent and sufficient, and each square is a χ².
    """

    squares: MeanSquares
    effects: tuple[Factor, ...]
    mean: float
    mean_weights: Floats
    is_balanced: bool

    @classmethod
    def of(cls, values: Floats, sources: Sequence[Factor], rounding: float) -> Self:
        """Analyse scores whose rounding error has this variance."""
        effects = tuple(source for source in sources if repeats(source.codes))
        if (levels := sum(len(effect.levels) for effect in effects)) > MOST_LEVELS:
            raise InputError(
                f"The sources have {levels:,} levels in all, past the limit of {MOST_LEVELS:,}. "
                "Use a random part of the runs."
            )
        centred = values - values.mean()
        residual = next((source.name for source in sources if not repeats(source.codes)), None)
        floor = max(rounding, _LEAST_NOISE * values.var())
        squares, is_balanced = _mean_squares(centred, effects, residual, floor)

        codes = [effect.codes for effect in effects]
        weights = np.ones(len(values)) if is_balanced else _mean_weights(codes, squares)
        weights /= weights.sum()
        by_source = [np.square(np.bincount(levels, weights)).sum() for levels in codes]
        mean_weights = np.array([*by_source, weights @ weights])[: len(squares.sources)]
        mean = float(values.mean() + weights @ centred)
        return cls(squares, effects, mean, mean_weights, is_balanced)

    @property
    def has_residual(self) -> bool:
        """Whether the runs show noise beyond the effects."""
        return len(self.squares.sources) > len(self.effects)

    @property
    def mean_estimate(self) -> Estimate:
        """The mean with its standard error."""
        return self.squares.estimate(self.mean, self.mean_weights)


class _LeastSquares:
    """Least squares on the levels of some sources, with any ridge penalty on each source.

    The largest source is absorbed, as its normal equations are diagonal. Those of the rest get a
    pivoted Cholesky factor, which also finds their rank.
    """

    def __init__(self, codes: Sequence[Integers], penalties: Floats | None = None) -> None:
        penalties = np.zeros(len(codes)) if penalties is None else penalties
        sizes = [int(levels.max()) + 1 for levels in codes]
        *others, largest = np.argsort(sizes).tolist()
        scales = (np.bincount(codes[largest]) + penalties[largest]) ** -0.5
        self.absorbed = summing(codes[largest]) @ sparse.diags_array(scales)
        self.rank, self.rest = sizes[largest], None
        if not others:
            return
        rest = sparse.hstack([summing(codes[i]) for i in others], format="csc")
        gram = self._unabsorbed(rest, rest)
        gram[np.diag_indices_from(gram)] += np.repeat(penalties[others], np.take(sizes, others))
        tolerance = 0.0 if penalties.any() else 1e-10 * len(codes[0])
        factor, pivots, rank, _ = linalg.lapack.dpstrf(gram, tolerance, lower=True)
        # LAPACK takes the first pivot however small it is.
        if gram.diagonal().max() > tolerance:
            self.rest, self.factor = rest[:, pivots[:rank] - 1], factor[:rank, :rank]
            self.rank += rank

    def residuals(self, values: Floats) -> Floats:
        """M y, where M projects away from the sources."""
        left = values - self.absorbed @ (values @ self.absorbed)
        if self.rest is None:
            return left
        fitted = self.rest @ linalg.cho_solve((self.factor, True), left @ self.rest)
        return left - fitted + self.absorbed @ (fitted @ self.absorbed)

    def left_gram(self, codes: Integers) -> Floats:
        """Z' M Z, for another source's indicators Z."""
        indicators = summing(codes)
        gram = self._unabsorbed(indicators, indicators)
        if self.rest is not None:
            cross = self._unabsorbed(self.rest, indicators)
            half = linalg.solve_triangular(self.factor, cross, lower=True, check_finite=False)
            gram -= half.T @ half
        return gram

    def _unabsorbed(self, left: sparse.sparray, right: sparse.sparray) -> Floats:
        """Products of columns, less what the absorbed source explains of them."""
        first = self.absorbed.T @ left
        second = first if right is left else self.absorbed.T @ right
        # Sparse products are the faster up to about this share of filled cells.
        if first.nnz < 0.05 * np.prod(first.shape):
            return (left.T @ right - first.T @ second).toarray()
        return (left.T @ right).toarray() - first.toarray().T @ second.toarray()


def _mean_squares(
    centred: Floats, effects: Sequence[Factor], residual: str | None, floor: float
) -> tuple[MeanSquares, bool]:
    """The table of mean squares, and whether the layout is balanced."""
    runs, count = len(centred), len(effects)

    @cache
    def fit(chosen: tuple[int, ...]) -> _LeastSquares:
        return _LeastSquares([effects[i].codes for i in chosen] or [np.zeros(runs, np.intp)])

    squares, df, unevenness = np.zeros((3, count + 1))
    expected = np.zeros((count + 1, count + 1))
    for j, effect in enumerate(effects):
        others = [i for i in range(count) if varies_within(effects[i].codes, effect.codes)]
        before, after = fit(tuple(others)), fit(tuple(sorted([*others, j])))
        df[j] = after.rank - before.rank
        if not df[j]:
            raise InputError(
                f"This design cannot tell {effect.name!r} from "
                f"{listing(effects[i].name for i in others)}. Add runs that vary each on its own, "
                "or leave one out."
            )
        squares[j] = np.square(before.residuals(centred) - after.residuals(centred)).sum() / df[j]
        for inner in set(range(count)) - {*others, j}:
            codes = effects[inner].codes
            explained = before.left_gram(codes).trace() - after.left_gram(codes).trace()
            expected[j, inner] = explained / df[j]
        own = before.left_gram(effect.codes)
        expected[j, j] = own.trace() / df[j]
        # The squared coefficient of variation of the eigenvalues, which are equal under balance.
        unevenness[j] = np.vdot(own, own) / df[j] / expected[j, j] ** 2 - 1

    whole = fit(tuple(range(count)))
    df[-1], expected[:, -1] = runs - whole.rank, 1
    squares[-1] = np.square(whole.residuals(centred)).sum() / max(df[-1], 1)
    if residual and not df[-1]:
        raise InputError(
            f"This design cannot tell {residual!r} from {listing(one.name for one in effects)}. "
            "Repeat some runs, or leave one source out."
        )
    is_balanced = df.sum() == runs - 1 and all(
        np.allclose(effect.counts(), expected[j, j], rtol=1e-9) for j, effect in enumerate(effects)
    )

    kept = slice(count + bool(df[-1]))
    names = (*(effect.name for effect in effects), residual or RESIDUAL)[kept]
    floors = np.full(len(names), floor)
    table = MeanSquares(names, squares[kept], df[kept], expected[kept, kept], floors)
    # Uneven eigenvalues cost degrees of freedom in so far as the source makes up its own square
    # (Satterthwaite 1946).
    own_share = table.expected.diagonal() * table.variances / table.expectations
    return replace(table, df=df[kept] / (1 + unevenness[kept] * own_share**2)), bool(is_balanced)


def _mean_weights(codes: Sequence[Integers], squares: MeanSquares) -> Floats:
    """V⁻¹ 1 up to a factor, which is the residual of a ridge regression of ones on the sources."""
    variances = squares.variances + 1e-3 * squares.unit**2
    noise = variances[-1] if len(variances) > len(codes) else 1e-6 * variances.min()
    return _LeastSquares(codes, noise / variances[: len(codes)]).residuals(np.ones(len(codes[0])))
