"""The log-likelihood and its gradient, summed over blocks of rows that stay in the cache."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from howsure.core.blocks import blocks
from howsure.core.types import Floats
from howsure.models.families import Auxiliary, Family
from howsure.models.mixed import MixedModel

# Four chains' predictors then take 260 kB, and a block's calls cost a tenth of its arithmetic.
_BLOCK_ROWS = 8192
# From this many blocks, starting a thread costs under 2% of a pass.
_THREADED_FROM = 24


@dataclass(frozen=True, eq=False)
class _Block:
    rows: slice
    matrix: Any
    transposed: Any
    prior_predictor: Floats
    response: Floats

    def predictor(self, columns: Floats) -> Floats:
        """η as (draw, row), of effects that have a column for each draw."""
        return np.add((self.matrix @ columns).T, self.prior_predictor, order="C")


@dataclass(frozen=True, eq=False)
class RowBlocks:
    """A model's rows in one floating-point type. Effects are measured from their prior mean."""

    family: Family
    blocks: list[_Block]
    dtype: Any

    @classmethod
    def of(cls, model: MixedModel, dtype: Any = np.float64) -> Self:
        """Split the rows."""
        parts = []
        for rows in blocks(len(model.response), 1, _BLOCK_ROWS):
            matrix = model.matrix[rows].astype(dtype, copy=False)
            vectors = (one[rows].astype(dtype) for one in (model.prior_predictor, model.response))
            parts.append(_Block(rows, matrix, matrix.T, *vectors))
        return cls(model.family, parts, dtype)

    def log_likelihood(self, effects: Floats, given: Auxiliary) -> Floats:
        """Of all rows together, up to a constant."""
        columns = np.ascontiguousarray(effects.T, self.dtype)

        def of_block(block: _Block) -> Floats:
            eta = block.predictor(columns)
            return self.family.total_log_kernel(block.response, eta, given.of_rows(block.rows))

        return self._summed(of_block)

    def gradient(self, effects: Floats, given: Auxiliary) -> Floats:
        """Its derivative by the effects."""
        columns = np.ascontiguousarray(effects.T, self.dtype)

        def of_block(block: _Block) -> Floats:
            eta = block.predictor(columns)
            score = self.family.score(block.response, eta, given.of_rows(block.rows))
            return block.transposed @ score.T

        return self._summed(of_block).T

    def _summed(self, of_block: Callable[[_Block], Floats]) -> Floats:
        """Many blocks are split between two threads, in a fixed way that timing cannot affect."""

        def total(some: list[_Block]) -> Floats:
            running = of_block(some[0]).astype(float, copy=False)
            for block in some[1:]:
                running += of_block(block)
            return running

        if len(self.blocks) < _THREADED_FROM:
            return total(self.blocks)
        with ThreadPoolExecutor(1) as pool:
            # The context carries NumPy's handling of overflow.
            odd = pool.submit(copy_context().run, total, self.blocks[1::2])
            return total(self.blocks[::2]) + odd.result()
