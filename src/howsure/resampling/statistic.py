"""A metric of several systems, as a function of weights on the items."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import scipy

from howsure.core.blocks import blocks
from howsure.core.types import UNBOUNDED, Bounds, Floats, Integers
from howsure.resampling.pooled import PARTS, ROWS, Pool
from howsure.resampling.scheme import Columns, Scheme

# Weights are made this many at a time. NumPy's temporary arrays must fit the processor's cache,
# while compiled loops gain from longer spells without the interpreter's lock.
_CHUNK, _COMPILED_CHUNK = 15_000, 130_000
# Where systems share their pseudo-items, this share of each one's mass is still a system's own. It
# is about the least with which one differing item does not make two systems certain to differ.
OWN_SHARE = 0.2
# With more sums than this, those of all pooled resamples would take too much memory.
_MOST_POOLED_SUMS = 500
# Putting one sum together from its parts takes as long as weighting this many units.
_UNITS_FOR_A_SUM = 15


@dataclass(frozen=True, kw_only=True, eq=False)
class Statistic(ABC):
    """A metric and its data. `on` prepares it for a scheme; `reduce` and `finish` compute it.

    A posterior also puts weight on pseudo-items, which stand for what the sample may have missed.
    Their weights are the `prior` arguments, shaped (resample, system, pseudo-item), or None.

    Attributes
    ----------
    truth_keys, system_keys : sequence
        Columns that tell items apart: those of the truth, and a sequence for each system.
    bounds : (float, float)
    prior : tuple or array
        The prior mass of each pseudo-item, in items, or a row of them for each system.
    pseudo_items : str
        What they are, in words.
    own_prior : bool
        Whether each system has pseudo-items of its own. Otherwise they share most of the weight.
    counted : bool
        Whether items fall in a few classes, so that the value sets the spread, as in a binomial.
    smooth : bool
        Whether the jackknife can tell its variance.
    concentration : float
        A factor on the Dirichlet's. It is below 1 where the statistic uses up more degrees of
        freedom than a mean does, as a correlation or an average over classes does.
    """

    # Whether it calls Python for each resample, and so holds the interpreter.
    python: ClassVar[bool] = False

    truth_keys: Columns = ()
    system_keys: Sequence[Columns] | np.ndarray
    bounds: Bounds = UNBOUNDED
    prior: Any = ()
    pseudo_items: str = ""
    own_prior: bool = False
    counted: bool = False
    smooth: bool = True
    concentration: float = 1
    scheme: Scheme = field(default_factory=lambda: Scheme.as_given(0))

    @property
    def systems(self) -> int:
        """The number of systems."""
        return len(self.system_keys)

    @property
    def count(self) -> int:
        """The number of items."""
        return len(self.system_keys[0][0])

    @property
    def width(self) -> int:
        """About how many numbers `reduce` and `draw_prior` give for one resample."""
        return self.systems

    @property
    def merges(self) -> bool:
        """Whether identical items can share one weight."""
        return True

    @property
    def pools(self) -> bool:
        """Whether it has a `pooled` form on its scheme."""
        return False

    @property
    def prior_mass(self) -> float:
        """That of all the pseudo-items, averaged over the systems."""
        return float(np.mean(np.sum(self.prior, axis=-1)))

    @property
    def rounding_variance(self) -> float:
        """What it adds to a weight's variance, if it must round weights to whole repeats."""
        return 0

    def on(self, scheme: Scheme) -> Self:
        """A copy that takes weights on this scheme's units."""
        return replace(self, scheme=scheme)

    def unit_sums(self) -> Floats | None:
        """What each unit adds to `reduce` of the sample, if one pass can tell."""
        return None

    def draw_prior(
        self, rows: int, strength: float, scale: Floats, order: Integers, rng: np.random.Generator
    ) -> Floats:
        """Weights of `strength` times the pseudo-items, each worth `scale` items of its system.

        Both `scale` and the weights have the systems in the given `order`.
        """
        mass = strength * np.asarray(self.prior[order] if np.ndim(self.prior) == 2 else self.prior)
        own_share = 1 if self.own_prior or self.systems == 1 else OWN_SHARE
        weights = rng.standard_gamma(own_share * mass, (rows, self.systems, mass.shape[-1]))
        if own_share < 1:
            weights += rng.standard_gamma((1 - own_share) * mass, (rows, 1, mass.shape[-1]))
        return weights * scale[:, None]

    def reduce_many(
        self, rows: int, weights: Callable[[slice], Floats], prior: Floats | None, shuffled: bool
    ) -> Floats:
        """`reduce` so many rows of `weights`, a few at a time.

        `shuffled` says that the rows are independent draws in which all units are alike.
        """
        budget = _COMPILED_CHUNK if self.scheme.large else _CHUNK
        parts = [
            self.reduce(weights(chunk), None if prior is None else prior[chunk])
            for chunk in blocks(rows, len(self.scheme.items), budget)
        ]
        return np.concatenate(parts)

    @abstractmethod
    def reduce(self, weights: Floats, prior: Floats | None) -> Floats:
        """The pass over the items: from (resample, unit) to (resample, system, ...)."""

    def pooled(self, pool: Pool, count: int) -> Floats:
        """What `reduce` would give for so many resamples, put together from parts of the units."""
        raise TypeError(f"{type(self).__name__} does not split into parts.")

    def finish(self, reduced: Floats, prior: Floats | None) -> Floats:
        """The metric, as (resample, system), for many resamples at once. NaN where undefined."""
        return reduced

    def estimates(self) -> Floats:
        """The plain value for each system."""
        plain = self.on(Scheme.as_given(self.count))
        with np.errstate(all="ignore"):
            return plain.finish(plain.reduce(np.ones((1, self.count)), None), None)[0]

    def proxy(self) -> "Statistic":
        """A smooth statistic that clusters affect as they do this one."""
        return self


@dataclass(frozen=True, kw_only=True, eq=False)
class Summed(Statistic):
    """A function of sums over the items.

    Attributes
    ----------
    terms : array or sparse array
        What each item adds, shaped (item, system × sum); after `on`, what each unit adds.
    formula : function
        From sums shaped (resample, system, sum) to the metric.
    pseudo_terms : array or function
        What each pseudo-item adds, shaped (system, pseudo-item, sum), or a function from their
        weights to what they add together.
    scores : array, optional
        Where the metric is a plain mean, what it is the mean of, shaped (system, item).
    resolution : float
        The step to which those were rounded.
    """

    terms: Any
    formula: Callable[[Floats], Floats]
    pseudo_terms: Floats | Callable[[Floats], Floats] | None = None
    scores: Floats | None = None
    resolution: float = 0

    @property
    def width(self) -> int:
        return self.terms.shape[1]

    @property
    def pools(self) -> bool:
        most = min(len(self.scheme.copies) / _UNITS_FOR_A_SUM, _MOST_POOLED_SUMS)
        return self.scheme.pools and self.width <= most

    def on(self, scheme: Scheme) -> Self:
        if self._dense:
            firsts = np.flatnonzero(np.diff(scheme.unit, prepend=-1))
            terms = self.terms[scheme.items]
            terms = np.add.reduceat(terms, firsts) if scheme.clustered else terms
            return replace(self, scheme=scheme, terms=np.asfortranarray(terms))
        members = scipy.sparse.csr_array(
            (np.ones(len(scheme.items)), (scheme.unit, scheme.items)),
            shape=(len(scheme.copies), self.count),
        )
        terms = members @ self.terms
        terms = terms.toarray("F") if terms.nnz * 16 > np.prod(terms.shape) else terms.tocsc()
        return replace(self, scheme=scheme, terms=terms)

    @property
    def _dense(self) -> bool:
        return isinstance(self.terms, np.ndarray)

    def reduce(self, weights: Floats, prior: Floats | None) -> Floats:
        if self._dense and self.width <= 4:
            # A matrix product would first copy the weights, which costs more than these sums.
            sums = np.vecdot(weights[:, None], self.terms.T)
        else:
            sums = weights @ self.terms
        return sums.reshape(len(weights), self.systems, -1)

    def pooled(self, pool: Pool, count: int) -> Floats:
        sums = np.zeros((count, self.width))
        # Units are sorted, so dealing them out puts the extreme ones in different parts.
        for terms in (self.terms[part::PARTS] for part in range(PARTS)):
            terms = np.ascontiguousarray(terms) if self._dense else terms.toarray()
            rows = np.zeros((ROWS, self.width))
            for some, weights in pool.chunks(len(terms)):
                rows += weights.T @ terms[some]
            sums += rows.take(pool.picks(count), axis=0)
        return sums.reshape(count, self.systems, -1)

    def estimates(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.formula(self.terms.sum(axis=0).reshape(1, self.systems, -1))[0]

    def finish(self, reduced: Floats, prior: Floats | None) -> Floats:
        if prior is None or self.pseudo_terms is None:
            return self.formula(reduced)
        if callable(self.pseudo_terms):
            return self.formula(reduced + self.pseudo_terms(prior))
        return self.formula(reduced + np.einsum("rsp,spt->rst", prior, self.pseudo_terms))
