"""Simulated data, pointwise log-likelihoods and prior draws, for any model.

They come from the model's PyMC graph, so they are those of the model that the Result shows. A model
with a `NumpyLikelihood` gives its own, where the graph would be too slow or too large.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from howsure.core.blocks import blocks
from howsure.core.types import Floats
from howsure.inference import graphs
from howsure.models.base import Joint, Model, NamedDraws, NumpyLikelihood, Observed

# Draws are worked on in blocks of about this many numbers.
_BLOCK = 4_000_000


@dataclass(frozen=True, eq=False)
class Predictive:
    """What a model says of its `observed` data."""

    model: Model
    observed: Observed

    def simulate(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        """New data under each draw, as (draw, row)."""
        return np.concatenate([self._simulated(some, rng) for some in self._blocks(draws, rng)])

    def log_likelihood(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        """Of each observation under each draw, as (draw, row)."""
        return np.concatenate([self._scored(some) for some in self._blocks(draws, rng)])

    def log_priors(self, draws: NamedDraws, rng: np.random.Generator) -> dict[str, Floats]:
        """The log prior of each free variable that has draws, under each draw."""
        found = [self._log_priors(some) for some in self._blocks(draws, rng)]
        return {name: np.concatenate([some[name] for some in found]) for name in found[0]}

    def from_prior(
        self, names: Iterable[str], count: int, rng: np.random.Generator
    ) -> tuple[dict[str, Floats], Floats]:
        """Prior draws of those of these variables that the graph has, and data under each draw."""
        graph = self._graph
        every = [variable.name for variable in (*graph.free_RVs, *graph.deterministics)]
        draws = graphs.from_prior(graph, every, count, rng)
        return {name: draws[name] for name in names if name in draws}, self._simulated(draws, rng)

    @cached_property
    def _graph(self) -> Any:
        return self.model.graph()

    def _simulated(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        return np.hstack(
            [
                part.new_data(draws, rng)
                if isinstance(part, NumpyLikelihood)
                else graphs.simulated(self._graph, observed.name, draws, rng)
                for part, observed in self._parts()
            ]
        )

    def _scored(self, draws: NamedDraws) -> Floats:
        return np.hstack(
            [
                part.pointwise_log_likelihood(draws)
                if isinstance(part, NumpyLikelihood)
                else graphs.log_probability(self._graph, observed.name, observed.values, draws)
                for part, observed in self._parts()
            ]
        )

    def _log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        if own := self.model.simulated_parts()[0].log_priors(draws):
            return own
        graph, logs = self._graph, {}
        for name in (variable.name for variable in graph.free_RVs):
            is_known = name in draws and graphs.is_determined(graph, name, draws)
            if is_known and not graphs.is_compound(graph, name):
                values = draws[name].reshape(-1, *graphs.shape_of(graph, name))
                logs[name] = graphs.log_probability(graph, name, values, draws).sum(axis=1)
        return logs

    def _parts(self) -> list[tuple[Model, Any]]:
        return [(part, part.observed()) for part in self.model.simulated_parts()]

    def _blocks(self, draws: NamedDraws, rng: np.random.Generator) -> Iterable[NamedDraws]:
        """Some draws at a time, with the variables that the fit integrated out."""
        whole = self.model.simulated if isinstance(self.model, Joint) else self.model
        for rows in blocks(_count(draws), self.observed.values.size, _BLOCK):
            some = {name: values[rows] for name, values in draws.items()}
            for model in dict.fromkeys([whole, *whole.simulated_parts()]):
                some |= model.latent(some, rng)
            yield some


def prior_draws(model: Model, name: str, count: int, rng: np.random.Generator) -> Floats | None:
    """Draws of one variable's prior, as (draw, label); None where the model has no such graph."""
    graph = model.graph()
    if graph is None or name not in graph.named_vars:
        return None
    return graphs.from_prior(graph, [name], count, rng)[name]


def _count(draws: NamedDraws) -> int:
    return len(next(iter(draws.values())))
