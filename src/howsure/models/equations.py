"""Henderson's mixed-model equations, factored for many values of the hyperparameters at once.

The effects u, coefficients first, are T v with standard normal v under the prior, as in lme4 (Bates
et al. 2015). With A = [X Z] and row weights s W, the precision of v is P = s T' A' W A T + I. Its
block for the last, largest grouping is block-diagonal, and is eliminated first.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse

from howsure.core.types import Floats

type Shapes = list[tuple[int, int]]

# Batches of this many numbers stay in a processor's cache.
BATCH_CELLS = 2**19
# Past this many multiplications, about 0.3 ms, a factoring for every draw is too dear.
MOST_EXACT_OPERATIONS = 4e6
# Up to this size, looping over a matrix's entries for all draws beats calling LAPACK for each draw.
_SMALL = 4
# Up to this size, inverting a triangular factor beats solving with it for each draw.
_MOST_INVERTED = 400
# Sparse products beat dense ones where they need less than this share of the multiplications.
_SPARSE = 0.004


@dataclass(frozen=True, eq=False)
class Equations:
    """M = A' W A, in the parts that the elimination needs.

    Attributes
    ----------
    shapes : list of (int, int)
        The numbers of levels and of effects for each, in each block of u.
    rest, cross, blocks : array
        M among the effects that are not eliminated; between the others and those; and among the
        others, as (level, effect, effect).
    """

    shapes: Shapes
    matrix: Any
    rest: Floats
    cross: Any
    blocks: Floats

    @classmethod
    def of(cls, design: Any, weights: Floats, shapes: Shapes) -> Self:
        """Assemble the equations of a design matrix."""
        if sparse.issparse(design):
            data = design.data * np.repeat(weights, np.diff(design.indptr))
            weighted = sparse.csr_array((data, design.indices, design.indptr), design.shape)
            matrix = (design.T @ weighted).tocsr()
        else:
            matrix = design.T @ (design * weights[:, None])
        levels, size = shapes[-1] if shapes[1:] else (0, 1)
        split = matrix.shape[0] - levels * size
        blocks = np.empty((levels, size, size))
        for i, j in zip(*np.triu_indices(size), strict=True):
            blocks[:, i, j] = blocks[:, j, i] = matrix.diagonal(j - i)[split + i :: size]
        rest, cross = matrix[:split, :split], matrix[split:, :split]
        if sparse.issparse(matrix):
            products = size * (np.diff(cross.indptr).astype(float) ** 2).sum()
            is_sparse = split > 100 and products < _SPARSE * levels * size * split**2
            rest, cross = rest.toarray(), cross if is_sparse else cross.toarray()
        return cls(
            shapes,
            matrix,
            rest,
            np.ascontiguousarray(cross) if isinstance(cross, np.ndarray) else cross,
            blocks,
        )

    @property
    def cells(self) -> int:
        """About how many numbers one factoring holds at a time."""
        eliminated = 0 if sparse.issparse(self.cross) else self.cross.size
        return 2 * self.rest.size + eliminated + 6 * self.blocks.size + 6 * self.matrix.shape[0]

    @property
    def operations(self) -> float:
        """About how many multiplications one factoring takes."""
        size = len(self.rest)
        return size**3 / 3 + (
            100 * self.cross.nnz if sparse.issparse(self.cross) else self.cross.size * size
        )

    def factored(self, roots: list[Floats], scale: Floats) -> "Factored":
        """Factor P for each draw. `roots` has each block's (draw, effect, effect) part of T."""
        count, last = len(scale), roots[-1] if self.shapes[1:] else np.ones((1, 1, 1))
        scale, size = scale[:, None, None], last.shape[-1]
        # Λ' D Λ for every level and draw, as one product.
        pairs = (last[:, :, None, :, None] * last[:, None, :, None, :]).reshape(
            len(last), size**2, -1
        )
        inner = (self.blocks.reshape(-1, size**2) @ (scale * pairs)).reshape(count, -1, size, size)
        first = _inverse_cholesky(inner + np.eye(size))
        gain = _product(first, (scale * last.mT)[:, None])

        schur = self._schur(gain, scale)
        for side in (schur, schur.mT):
            _multiply(side, self.shapes[: len(self.shapes) - bool(self.shapes[1:])], roots)
        schur.reshape(count, -1)[:, :: len(self.rest) + 1] += 1
        is_inverted = len(self.rest) <= _MOST_INVERTED
        second = _inverse_cholesky(schur) if is_inverted else _lapack_factors(schur, invert=False)
        half_log_det = np.log(second.diagonal(0, 1, 2)).sum(axis=1) * (-1 if is_inverted else 1)
        half_log_det -= np.log(first.diagonal(0, 2, 3)).sum(axis=(1, 2))
        return Factored(self, roots, first, gain, second, half_log_det)

    def _schur(self, gain: Floats, scale: Floats) -> Floats:
        """The rest's precision, less what the eliminated levels take from it."""
        count, levels, size = gain.shape[:3]
        schur = scale * self.rest
        if not sparse.issparse(self.cross):
            cross = self.cross.reshape(levels, size, len(self.rest))
            half = _product(gain, cross).reshape(count, levels * size, len(self.rest))
            schur -= half.mT @ half
            return schur
        for one, weights in zip(schur, gain.mT @ gain, strict=True):
            one -= (self._outer_products @ weights.ravel()).reshape(one.shape)
        return schur

    @cached_property
    def _outer_products(self) -> sparse.csr_array:
        """A column for each pair of a level's rows in `cross`, with their outer product."""
        cross, (levels, size), width = self.cross, self.blocks.shape[:2], len(self.rest)
        level, i, j = np.indices((levels, size, size)).reshape(3, -1)
        left, right, lengths = level * size + i, level * size + j, np.diff(cross.indptr)
        counts = lengths[left] * lengths[right]
        starts = np.r_[0, np.cumsum(counts)]
        column = np.repeat(np.arange(len(counts)), counts)
        a, b = np.divmod(np.arange(starts[-1]) - starts[column], lengths[right][column])
        a, b = a + cross.indptr[left][column], b + cross.indptr[right][column]
        places = cross.indices[a] * np.int32(width) + cross.indices[b]
        parts = cross.data[a] * cross.data[b], places, starts.astype(np.int32)
        return sparse.csc_array(parts, shape=(width**2, len(counts))).tocsr()


@dataclass(frozen=True, eq=False)
class Factored:
    """P = L L' for each of several draws. Vectors have a row for each draw, or any number for one.

    Attributes
    ----------
    first : array
        The inverse Cholesky factor of each eliminated level's block.
    gain : array
        That times s Λ', which turns `Equations.cross` into L's block below the diagonal.
    second : array
        The Cholesky factor of the Schur complement, inverted if it is small.
    """

    equations: Equations
    roots: list[Floats]
    first: Floats
    gain: Floats
    second: Floats
    half_log_det: Floats

    def effects(self, standard: Floats) -> Floats:
        """T v."""
        return _multiply(standard.copy(), self.equations.shapes, [root.mT for root in self.roots])

    def pulled_back(self, gradient: Floats) -> Floats:
        """T' g: a gradient by u, as one by v."""
        return _multiply(gradient.copy(), self.equations.shapes, self.roots)

    def whitened(self, gradient: Floats) -> Floats:
        """L⁻¹ g."""
        rest, last = self._split(gradient)
        last = _apply(self.first, last)
        taken = _apply(self.gain.mT, last).reshape(len(last), -1) @ self.equations.cross
        rest = self._solve(rest - _multiply(taken, self._rest_shapes, self.roots), transposed=False)
        return np.concatenate([rest, last.reshape(len(last), -1)], axis=1)

    def coloured(self, white: Floats) -> Floats:
        """L⁻ᵀ z, which for standard normal z has the covariance P⁻¹."""
        rest, last = self._split(white)
        rest = self._solve(rest, transposed=True)
        effects = _multiply(rest.copy(), self._rest_shapes, [root.mT for root in self.roots])
        given = (self.equations.cross @ effects.T).T.reshape(last.shape)
        last = _apply(self.first.mT, last - _apply(self.gain, given))
        return np.concatenate([rest, last.reshape(len(last), -1)], axis=1)

    def where(self, chosen: np.ndarray, other: Self) -> Self:
        """This one's draws where `chosen` holds, and the other's elsewhere."""
        names = ("first", "gain", "second", "half_log_det")
        parts = {name: pick(chosen, getattr(self, name), getattr(other, name)) for name in names}
        roots = [
            a if a is b else pick(chosen, a, b)
            for a, b in zip(self.roots, other.roots, strict=True)
        ]
        return replace(self, roots=roots, **parts)  # type: ignore[arg-type]

    @property
    def _rest_shapes(self) -> Shapes:
        return self.equations.shapes[:-1] or self.equations.shapes

    def _split(self, vectors: Floats) -> tuple[Floats, Floats]:
        size = self.second.shape[1]
        return vectors[:, :size], vectors[:, size:].reshape(len(vectors), *self.first.shape[1:3])

    def _solve(self, vectors: Floats, *, transposed: bool) -> Floats:
        if self.second.shape[1] <= _MOST_INVERTED:
            inverse = self.second if transposed else self.second.mT
            return vectors @ inverse[0] if len(inverse) == 1 else (vectors[:, None] @ inverse)[:, 0]
        options = {"lower": True, "trans": int(transposed), "check_finite": False}
        sides = zip(
            self.second, vectors.reshape(len(self.second), -1, vectors.shape[1]), strict=True
        )
        return np.vstack([linalg.solve_triangular(factor, b.T, **options).T for factor, b in sides])


def pick(chosen: np.ndarray, first: Floats, second: Floats) -> Floats:
    """`np.where` along the first axis."""
    return np.where(chosen.reshape(-1, *[1] * (first.ndim - 1)), first, second)


def _multiply(array: Floats, shapes: Shapes, roots: list[Floats]) -> Floats:
    """In place, multiply the last axis by the block-diagonal matrix of these roots."""
    start = 0
    for (levels, size), root in zip(shapes, roots, strict=False):
        part = array[..., start : start + levels * size]
        if size == 1:
            part *= root.reshape(-1, *[1] * (array.ndim - 1))
        else:
            rows = part.reshape(len(root), -1, size)
            part[...] = (rows @ root).reshape(part.shape)
        start += levels * size
    return array


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each level's small matrix times its vector."""
    return _product(matrices, vectors[..., None])[..., 0]


def _product(left: Floats, right: Floats) -> Floats:
    return left * right if left.shape[-1] == 1 else left @ right


def _inverse_cholesky(matrices: Floats) -> Floats:
    """The inverse of each matrix's lower Cholesky factor, which is NaN where it has none."""
    size = matrices.shape[-1]
    if size == 1:
        return matrices**-0.5
    if size > _SMALL:
        flat = matrices.reshape(-1, size, size)
        return _lapack_factors(flat, invert=True).reshape(matrices.shape)
    # Gaussian elimination, with the draws on the last axes.
    work = np.moveaxis(matrices, (-2, -1), (0, 1)).copy()
    inverse = np.zeros_like(work)
    for j in range(size):
        inverse[j, j] = 1
        pivot = work[j, j] ** -0.5
        inverse[j] *= pivot
        column = work[j] * pivot
        for i in range(j + 1, size):
            inverse[i] -= column[i] * inverse[j]
            work[i] -= column[i] * column
    return np.ascontiguousarray(np.moveaxis(inverse, (0, 1), (-2, -1)))


def _lapack_factors(matrices: Floats, *, invert: bool) -> Floats:
    """Overwrite each matrix with its lower Cholesky factor, or with the inverse of that."""
    matrices = np.ascontiguousarray(matrices)
    for matrix in matrices:
        # The transpose is in Fortran's order, and its upper factor is our lower one.
        _, failed = linalg.lapack.dpotrf(matrix.T, overwrite_a=True)
        if failed:
            matrix[...] = np.nan
        elif invert:
            linalg.lapack.dtrtri(matrix.T, overwrite_c=True)
    return matrices
