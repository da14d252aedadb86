"""NUTS on a model's PyMC graph, through nutpie."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.core.errors import InferenceError
from howsure.core.interrupts import holding_ctrl_c
from howsure.core.progress import progress_bar
from howsure.inference.diagnostics import Diagnostics
from howsure.inference.graphs import PYTENSOR_LOCK
from howsure.inference.sample import Sample
from howsure.models.base import Model, double_precision
from howsure.models.closed_forms.posterior import CHAINS


@dataclass(frozen=True)
class Effort:
    """How hard to try. The counts are for each chain."""

    tune: int
    draws: int
    target_accept: float


EFFORTS = (Effort(1000, 2000, 0.9), Effort(1500, 3000, 0.97), Effort(2000, 5000, 0.995))
# nutpie counts an exception in the density as a divergence, with this message.
_RAISED = "Logp function returned error code: 1"


def sample_nuts(model: Model, rng: np.random.Generator) -> Sample:
    """The first of the rising efforts that passes its checks. The last may diverge a little."""
    graph = model.graph()
    compiled = _compiled(graph)
    for effort in EFFORTS:
        trace = _trace(compiled, effort, rng)
        if _RAISED in trace["sample_stats"]["divergence_message"].to_numpy():
            raise RuntimeError("The model's logp raised an exception. This is a fault in howsure.")
        names = [variable.name for variable in (*graph.free_RVs, *graph.deterministics)]
        chains = {name: trace["posterior"][name].to_numpy() for name in names}
        divergences = int(trace["sample_stats"]["diverging"].sum())
        diagnostics = Diagnostics.of_chains("nuts", chains.values(), divergences)
        if diagnostics.ok and not divergences:
            break
    if not diagnostics.ok:
        raise InferenceError(
            f"The fit did not converge: {'; '.join(diagnostics.problems)}. Look for extreme "
            "scores, simplify the model, or give a more informative prior=. The draws are in this "
            "error's `draws`.",
            chains,
            diagnostics,
        )
    return Sample.of({name: np.concatenate(values) for name, values in chains.items()}, diagnostics)


def _compiled(graph: Any) -> Any:
    with holding_ctrl_c():
        import nutpie

    with PYTENSOR_LOCK, double_precision(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Numba will use object mode")
        warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")
        return nutpie.compile_pymc_model(graph)


def _trace(compiled: Any, effort: Effort, rng: np.random.Generator) -> Any:
    """Sample in the background, as a blocking sampler would swallow Ctrl-C."""
    import nutpie

    with progress_bar("Fitting", CHAINS * (effort.tune + effort.draws)) as bar:

        def report(chains: list[Any]) -> None:
            bar.update(sum(chain.finished_draws for chain in chains) - bar.n)

        sampler = nutpie.sample(
            compiled,
            chains=CHAINS,
            seed=int(rng.integers(2**31)),
            save_warmup=False,
            progress_bar=False,
            progress_callback=report,
            blocking=False,
            **vars(effort),
        )
        try:
            return sampler.wait()
        except BaseException:
            sampler.cancel()
            raise
