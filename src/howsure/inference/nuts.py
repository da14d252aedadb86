"""NUTS through nutpie, compiled once for each shape of model."""

import ctypes
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
from cachetools import LRUCache, cached
from numba.core import event
from nutpie.compiled_pyfunc import from_pyfunc
from pymc.pytensorf import join_nonshared_inputs, rewrite_pregrad

from howsure.core.interrupts import holding_ctrl_c
from howsure.core.progress import Progress
from howsure.core.types import Floats
from howsure.inference.batched import batched
from howsure.inference.diagnostics import CHAINS, Diagnostics
from howsure.inference.recipe import Recipe, Sample
from howsure.models import NOISE_PREFIX


@dataclass(frozen=True)
class Effort:
    """How hard to try. The counts are for each chain."""

    tune: int
    draws: int
    target_accept: float


EFFORTS = (Effort(400, 1000, 0.85), Effort(1000, 2500, 0.95), Effort(2000, 5000, 0.99))


def sample_nuts(recipe: Recipe, effort: Effort, rng: np.random.Generator, bar: Progress) -> Sample:
    """Run four chains and diagnose them."""
    target = _target(recipe)
    bar.total = bar.n + CHAINS * (effort.tune + effort.draws)
    before = bar.n

    def report(chains: list[Any]) -> None:
        bar.update(before + sum(chain.finished_draws for chain in chains) - bar.n)

    sampler = nutpie.sample(
        target,
        chains=CHAINS,
        # The density holds the interpreter's lock, so more threads would only wait for it.
        cores=1,
        tune=effort.tune,
        draws=effort.draws,
        target_accept=effort.target_accept,
        seed=int(rng.integers(2**31)),
        save_warmup=False,
        progress_bar=False,
        progress_callback=report,
        blocking=False,
    )
    trace = awaited(sampler)
    points = trace["posterior"]["point"].to_numpy()
    divergences = int(trace["sample_stats"]["diverging"].sum())
    draws = batched(recipe).draws(points.reshape(-1, points.shape[-1]), recipe, rng)
    return Sample(draws, Diagnostics.of_chains("nuts", [points], divergences))


def awaited(sampler: Any) -> Any:
    """The trace of a sampler in the background. A blocking one would swallow Ctrl-C."""
    try:
        return sampler.wait()
    except BaseException:
        sampler.cancel()
        raise


def _target(recipe: Recipe) -> Any:
    """The model as nutpie samples it: one vector, which starts at random about zero."""
    density = _compile(recipe)
    data, size = density.data(recipe), density.size

    def evaluate(point: Floats) -> tuple[Any, Floats]:
        try:
            return density.function(*data, point)
        except Exception:
            # Far out, a matrix may be singular. That is a divergence, not the end of the run.
            return -np.inf, np.zeros(size)

    def start_chain() -> Callable[..., Any]:
        # Python would make and destroy a thread state for every call from nutpie's thread, at five
        # times the cost of the step. This reference, which is never released, keeps one.
        ctypes.pythonapi.PyGILState_Ensure()
        return evaluate

    return from_pyfunc(
        size,
        make_logp_fn=start_chain,
        make_expand_fn=lambda *_: lambda point: {"point": point},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(size,)],
        expanded_names=["point"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
    )


@dataclass(frozen=True)
class _Density:
    """`function` takes the data and a point of this `size`, and gives log-density and gradient."""

    function: Callable[..., tuple[Floats, Floats]]
    dtypes: dict[str, str]
    size: int

    def data(self, recipe: Recipe) -> list[np.ndarray]:
        """Writable copies in C order, as any other kind of array would compile again."""
        return [np.array(recipe.data[name], kind, order="C") for name, kind in self.dtypes.items()]


@dataclass(eq=False)
class _BeforeEachPass(event.Listener):
    """Calls a function between the passes of Numba's compiler, where an error does no harm."""

    call: Callable[[], None]

    def on_start(self, _: Any) -> None:
        self.call()

    def on_end(self, _: Any) -> None:
        pass


@cached(LRUCache(maxsize=16), key=lambda recipe: recipe.shape)
def _compile(recipe: Recipe) -> _Density:
    """Compile only the density; `BatchedModel` computes the rest.

    PyTensor keeps this function on disk for later processes. `nutpie.compile_pymc_model` would
    wrap it in one that cannot be kept, and that takes about as long again to compile.
    """
    model = recipe.build()
    model.free_RVs = [rv for rv in model.free_RVs if not rv.name.startswith(NOISE_PREFIX)]
    shapes = model.eval_rv_shapes()
    zeros = {value.name: np.zeros(shapes[value.name]) for value in model.value_vars}
    inputs = {model[name]: model[name].type() for name in recipe.data if name in model.named_vars}
    (logp,), point = join_nonshared_inputs(zeros, [model.logp()], model.value_vars, inputs)
    logp = rewrite_pregrad(logp)
    # With fast math, a function rounds differently once it has been loaded from disk.
    with (
        pytensor.config.change_flags(numba__fastmath=False),
        holding_ctrl_c() as stop_if_pressed,
        event.install_listener("numba:run_pass", _BeforeEachPass(stop_if_pressed)),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Numba will use object mode")
        compiled = pm.compile(
            [*inputs.values(), point],
            [logp, pytensor.grad(logp, point)],
            mode="NUMBA",
            on_unused_input="ignore",
        )
        dtypes = {array.name: array.dtype for array in inputs}
        density = _Density(compiled.vm.jit_fn, dtypes, sum(z.size for z in zeros.values()))
        # Numba compiles on the first call, which must be on this thread for Ctrl-C to stop it.
        density.function(*density.data(recipe), np.zeros(density.size))
    return density
