"""Every outcome of a discrete distribution, with its probability."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product
from typing import Any, Self

import numpy as np

from howsure.core.checks import check_number
from howsure.core.errors import InputError
from howsure.core.types import Floats

# Tails that hold less than this are left out, as some distributions have no last outcome.
_NEGLIGIBLE = 1e-13


@dataclass(frozen=True)
class Outcomes:
    """How many outcomes there are, a way to list them with their probabilities, and to draw one."""

    count: int
    listed: Callable[[], tuple[Sequence[Any], Floats]]
    draw: Callable[[np.random.Generator], Any]

    @classmethod
    def of(cls, simulate: Any) -> Self | None:
        """Those of a distribution, a dict or a tuple of them; None for a function."""
        if callable(simulate) and not hasattr(simulate, "pmf"):
            return None
        return cls._read(simulate)

    @classmethod
    def _read(cls, given: Any) -> Self:
        if isinstance(given, Mapping):
            return cls._of_mapping(given)
        if isinstance(given, tuple | list) and given:
            return cls._of_independent([cls._read(part) for part in given])
        if not callable(given) and hasattr(given, "pmf") and hasattr(given, "rvs"):
            if hasattr(given, "ppf"):
                return cls._of_counts(given)
            if np.ndim(getattr(given, "p", 0)) == 1 and np.ndim(given.n) == 0:
                return cls._of_multinomial(given)
        raise InputError(
            f"simulate is of type {type(given).__name__}. Give a function of a Generator, a frozen "
            "discrete distribution such as scipy.stats.binom(20, 0.9), a dict from outcomes to "
            "their probabilities, or a tuple of distributions."
        )

    @classmethod
    def _of_mapping(cls, chances: Mapping[Any, Any]) -> Self:
        outcomes = list(chances)
        weights = np.array([check_number("probability", p, minimum=0) for p in chances.values()])
        if abs(weights.sum() - 1) > 1e-6:
            raise InputError(f"The outcomes' probabilities sum to {weights.sum():g}, not 1.")
        weights = weights / weights.sum()
        return cls(
            len(outcomes),
            lambda: (outcomes, weights),
            lambda rng: outcomes[rng.choice(len(outcomes), p=weights)],
        )

    @classmethod
    def _of_counts(cls, distribution: Any) -> Self:
        first, last = distribution.ppf(_NEGLIGIBLE), distribution.isf(_NEGLIGIBLE)
        if np.ndim(first) or not np.isfinite([first, last]).all():
            raise InputError(
                "simulate must be one distribution with valid parameters. "
                "For several counts, give a tuple of distributions."
            )

        def listed() -> tuple[Sequence[Any], Floats]:
            outcomes = range(int(first), int(last) + 1)
            weights = distribution.pmf(outcomes)
            if abs(weights.sum() - 1) > 1e-6:
                raise InputError(
                    "simulate has outcomes that are not whole numbers. "
                    "Give a dict from each to its probability."
                )
            return outcomes, weights

        return cls(int(last - first) + 1, listed, lambda rng: distribution.rvs(random_state=rng))

    @classmethod
    def _of_multinomial(cls, distribution: Any) -> Self:
        n, cells = int(distribution.n), len(distribution.p)

        def listed() -> tuple[Sequence[Any], Floats]:
            # Each way to place the dividers among the items is one table of counts.
            dividers = np.array(list(combinations(range(n + cells - 1), cells - 1)), dtype=int)
            counts = np.diff(dividers, prepend=-1, append=n + cells - 1) - 1
            return list(counts), distribution.pmf(counts)

        return cls(
            math.comb(n + cells - 1, cells - 1),
            listed,
            lambda rng: rng.multinomial(n, distribution.p),
        )

    @classmethod
    def _of_independent(cls, parts: Sequence[Self]) -> Self:
        def listed() -> tuple[Sequence[Any], Floats]:
            outcomes, weights = zip(*(part.listed() for part in parts), strict=True)
            return list(product(*outcomes)), reduce(np.multiply.outer, weights).ravel()

        return cls(
            math.prod(part.count for part in parts),
            listed,
            lambda rng: tuple(part.draw(rng) for part in parts),
        )
