"""A PyMC graph's variables for many draws at once. NumPy runs them, so nothing compiles."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any

import numpy as np

from howsure.core.types import Floats
from howsure.models.base import NamedDraws, double_precision, import_pymc

# PyTensor's rewriting and its functions are not safe in two threads at once.
PYTENSOR_LOCK = RLock()


def from_prior(
    graph: Any, names: Sequence[str], count: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """Joint draws of these variables from the prior, as (draw, label)."""
    with _working() as pm:
        values = pm.draw([graph[name] for name in names], count, rng, mode=_interpreted())
    return {name: one.reshape(count, -1) for name, one in zip(names, values, strict=True)}


def simulated(graph: Any, name: str, given: NamedDraws, rng: np.random.Generator) -> Floats:
    """A random variable under each draw of its parents, as (draw, label)."""
    with _working() as pm:
        values = pm.draw(_batched(graph, name, given), random_seed=rng, mode=_interpreted())
    return values.reshape(len(values), -1)


def log_probability(graph: Any, name: str, value: np.ndarray, given: NamedDraws) -> Floats:
    """The log-density of a variable's value under each draw of its parents, as (draw, label)."""
    with _working() as pm:
        values = pm.draw(pm.logp(_batched(graph, name, given), value), mode=_interpreted())
    return values.reshape(len(values), -1)


def is_determined(graph: Any, name: str, given: NamedDraws) -> bool:
    """Whether the draws settle every parameter of a variable's distribution."""
    from pytensor.graph.traversal import ancestors

    known = [graph[other] for other in given if other != name and other in graph.named_vars]
    upstream = set(ancestors(graph[name].owner.inputs, blockers=known)) - set(known)
    return upstream.isdisjoint(graph.free_RVs)


def is_compound(graph: Any, name: str) -> bool:
    """Whether a variable's distribution is made of others, as a mixture is. It has no batches."""
    pm, op = import_pymc(), graph[name].owner.op
    return isinstance(op, pm.Mixture.rv_type | pm.Truncated.rv_type | pm.Censored.rv_type)


def shape_of(graph: Any, name: str) -> tuple[int, ...]:
    """A variable's shape."""
    variable = graph[name]
    if None not in variable.type.shape:
        return variable.type.shape
    if None not in (dims := graph.named_vars_to_dims.get(name, [None])):
        return tuple(len(graph.coords[dim]) for dim in dims)
    with PYTENSOR_LOCK:
        return tuple(variable.shape.eval(mode=_interpreted()))


def _interpreted() -> Any:
    """The mode in which NumPy runs each operation as it stands."""
    from pytensor.compile.mode import Mode

    # A folded constant is a view, whose base PyTensor may later lock against SciPy's samplers.
    return Mode(linker="py", optimizer="o1").excluding("constant_folding")


@contextmanager
def _working() -> Iterator[Any]:
    pm = import_pymc()
    with PYTENSOR_LOCK, double_precision(), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")
        yield pm


def _batched(graph: Any, name: str, given: NamedDraws) -> Any:
    """A random variable with a first axis of draws, whose parameters follow from those given.

    `pm.vectorize_over_posterior` fails for a distribution whose first parameter is constant.
    """
    import pytensor.tensor as pt
    from pytensor.graph import vectorize_graph
    from pytensor.tensor.random.op import RandomVariable

    if not is_determined(graph, name, given):
        raise ValueError(f"The draws of {list(given)} do not settle the distribution of {name}.")
    count, batches = len(next(iter(given.values()))), {}
    for variable in (*graph.free_RVs, *graph.deterministics):
        if variable.name in given and variable.name != name:
            draws = given[variable.name].reshape(count, *shape_of(graph, variable.name))
            batches[variable] = pt.constant(draws.astype(variable.dtype))

    op, node, shape = graph[name].owner.op, graph[name].owner, shape_of(graph, name)
    size = (count, *shape[: len(shape) - op.ndim_supp])
    parameters = vectorize_graph(list(op.dist_params(node)), batches)
    if isinstance(op, RandomVariable):
        return op.make_node(op.rng_param(node), size, *parameters).outputs[1]
    return op.rv_op(*parameters, size=size)
