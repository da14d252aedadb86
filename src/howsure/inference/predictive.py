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
        part, name, found = self._part, self.observed.name, []
        for some in self._blocks(draws, rng):
            if isinstance(part, NumpyLikelihood):
                found.append(part.new_data(some, rng))
            else:
                found.append(graphs.simulated(self._graph, name, some, rng))
        return np.concatenate(found)

    def log_likelihood(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        """Of each observation under each draw, as (draw, row)."""
        part, observed, found = self._part, self.observed, []
        for some in self._blocks(draws, rng):
            if isinstance(part, NumpyLikelihood):
                found.append(part.pointwise_log_likelihood(some))
            else:
                found.append(
                    graphs.log_probability(self._graph, observed.name, observed.values, some)
                )
        return np.concatenate(found)

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        """The log prior of each free variable that has draws, under each draw."""
        if isinstance(self._part, NumpyLikelihood):
            return self._part.log_priors(draws)
        graph, logs = self._graph, {}
        for name in (variable.name for variable in graph.free_RVs):
            is_known = name in draws and graphs.is_determined(graph, name, draws)
            if is_known and not graphs.is_compound(graph, name):
                values = draws[name].reshape(-1, *graphs.shape_of(graph, name))
                logs[name] = graphs.log_probability(graph, name, values, draws).sum(axis=1)
        return logs

    def from_prior(
        self, names: Iterable[str], count: int, rng: np.random.Generator
    ) -> tuple[dict[str, Floats], Floats]:
        """Prior draws of those of these variables that the graph has, and data under each draw."""
        graph, outcome = self._graph, self.observed.name
        wanted = [name for name in names if name in graph.named_vars]
        if not isinstance(self._part, NumpyLikelihood):
            draws = graphs.from_prior(graph, [*wanted, outcome], count, rng)
            return draws, draws.pop(outcome)
        every = [variable.name for variable in (*graph.free_RVs, *graph.deterministics)]
        draws = graphs.from_prior(graph, every, count, rng)
        return {name: draws[name] for name in wanted}, self._part.new_data(draws, rng)

    @cached_property
    def _graph(self) -> Any:
        return self.model.graph()

    @property
    def _part(self) -> Model:
        return self.model.simulated if isinstance(self.model, Joint) else self.model

    def _blocks(self, draws: NamedDraws, rng: np.random.Generator) -> Iterable[NamedDraws]:
        """Some draws at a time, with the variables that the fit integrated out."""
        for rows in blocks(_count(draws), self.observed.values.size, _BLOCK):
            some = {name: values[rows] for name, values in draws.items()}
            yield {**some, **self._part.latent(some, rng)}


def prior_draws(model: Model, name: str, count: int, rng: np.random.Generator) -> Floats | None:
    """Draws of one variable's prior, as (draw, label); None where the model has no such graph."""
    graph = model.graph()
    if graph is None or name not in graph.named_vars:
        return None
    return graphs.from_prior(graph, [name], count, rng)[name]


def _count(draws: NamedDraws) -> int:
    return len(next(iter(draws.values())))
