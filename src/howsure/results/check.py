"""Checking a model against its data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from howsure.comparisons.band import ranks
from howsure.core.checks import check_choice
from howsure.core.errors import InputError
from howsure.core.types import Floats
from howsure.inference.predictive import Predictive
from howsure.models.base import Observed, still_held
from howsure.models.symptoms import REPLICATES, Symptom, alarms
from howsure.results.answer import Answer
from howsure.results.document import Block, Printable, Table
from howsure.results.parts import own_part

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

type Statistics = Callable[[Floats], float] | Sequence[Any] | Mapping[str, Any] | None

# Fewer data sets are simulated where they would hold more numbers than this.
MOST_SIMULATED = 64_000_000
MOST_CHECKED = 1_000_000
MOST_LOG_LIKELIHOODS = 500_000_000
# PyMC draws from a prior one point at a time.
_PRIOR_DRAWS = 400


@dataclass(frozen=True, eq=False, repr=False)
class Check(Printable):
    """What `Result.check` found. Print it for the findings in words.

    Attributes
    ----------
    idata : xarray.DataTree
        The Result's own, with `prior_predictive` and `posterior_predictive` added.
    caveat : str or None
        Why a pass does not mean much, where the data is small.

    Examples
    --------
    >>> import howsure as hs
    >>> check = hs.accuracy(873, 1000, prior=(50, 50)).check()
    >>> check.ok, check.table()["statistic"].tolist()
    (False, ['prior against data'])
    """

    symptoms: Sequence[Symptom]
    idata: "xr.DataTree"
    outcome: str
    caveat: str | None

    @property
    def ok(self) -> bool:
        """Whether no statistic raised an alarm."""
        return not alarms(self.symptoms)

    def table(self) -> "pd.DataFrame":
        """Each statistic, the middle 95% of its simulated values, and its tail probability."""
        import pandas as pd

        columns = ["statistic", "observed", "lower", "upper", "tail_probability", "ok"]
        return pd.DataFrame(self._rows(), columns=columns)

    def plot(self, kind: str = "posterior", *, ax: Any = None) -> "Figure":
        """The data beside "posterior" or "prior" simulations, or the "statistics"."""
        from howsure.results.plots.check import plot_predictive, plot_symptoms
        from howsure.results.plots.figures import drawn

        if check_choice("kind", kind, ("posterior", "prior", "statistics")) == "statistics":
            return drawn(ax, plot_symptoms, self.symptoms)
        return drawn(ax, plot_predictive, self.idata, self.outcome, kind)

    def blocks(self) -> list[Block]:
        rows = [
            [
                name,
                f"{seen:.3g}",
                f"{low:.3g} to {high:.3g}",
                f"{tail:.2g}",
                "ok" if ok else "MISFIT",
            ]
            for name, seen, low, high, tail, ok in self._rows()
        ]
        header = ["statistic", "in the data", "in 95% of\nsimulations", "tail\nprobability", ""]
        blocks: list[Block] = [Table(header, rows, "<>>>")] if rows else []
        if findings := [symptom.finding for symptom in alarms(self.symptoms)]:
            return [*blocks, "The model does not fit these data.", *findings]
        return [*blocks, "No misfit was found.", *filter(None, [self.caveat])]

    def _rows(self) -> list[tuple[Any, ...]]:
        failed = alarms(self.symptoms)
        return [
            (
                s.name,
                s.observed,
                *np.quantile(s.replicated, [0.025, 0.975]),
                s.tail_probability,
                s not in failed,
            )
            for s in self.symptoms
        ]


def run_check(
    result: Answer, idata: "xr.DataTree", statistics: Statistics, log_likelihood: bool
) -> Check:
    """Add simulated data to a fit's `idata`, and judge each statistic."""
    predictive, rng = _predictive(result), result.generator()
    model, observed = predictive.model, predictive.observed
    if (size := observed.values.size) > MOST_CHECKED:
        raise InputError(
            f"{size:,} observations is past the limit of {MOST_CHECKED:,} for simulating data "
            "sets. Check the model on a sample of the rows."
        )
    draws = result.named_draws
    symptoms = model.symptoms(draws, rng)
    if further := own_part("derived", result.analysis, "symptoms"):
        symptoms += further(result, rng)

    # ArviZ's LOO plots need a data set for every draw, which only very many rows rule out.
    chains, length = result.quantity().posterior.values.shape[:2]
    count = int(np.clip(MOST_SIMULATED // size, 200, chains * length))
    kept = np.unique(np.linspace(0, length - 1, -(-count // chains)).astype(int))
    rows = (np.arange(chains)[:, None] * length + kept).ravel()
    replicated = predictive.simulate({name: values[rows] for name, values in draws.items()}, rng)
    _add_group(idata, observed, "posterior_predictive", replicated, chains, kept)
    _add_prior(result, idata, predictive, min(len(rows), _PRIOR_DRAWS))
    if log_likelihood:
        add_log_likelihood(result, idata)

    data_sets = observed.values, *replicated[:: max(len(replicated) // REPLICATES, 1)]
    for name, function in _named(statistics).items():
        values = [function(data.copy()) for data in data_sets]
        if np.ndim(values) != 1 or not np.isfinite(np.asarray(values, dtype=float)).all():
            raise InputError(f"The statistic {name!r} must give one finite number for a data set.")
        finding = f"The model does not reproduce {name}, so do not rely on it for that."
        symptoms.append(Symptom(name, float(values[0]), np.array(values[1:], float), finding, True))
    return Check(symptoms, idata, observed.name, model.too_small())


def add_log_likelihood(result: Answer, idata: "xr.DataTree") -> None:
    """Add the `log_likelihood` and `log_prior` groups to a fit's `idata`."""
    import xarray as xr

    predictive, draws = _predictive(result), result.named_draws
    chains, length = result.quantity().posterior.values.shape[:2]
    if chains * length * (size := predictive.observed.values.size) > MOST_LOG_LIKELIHOODS:
        raise InputError(
            f"{size:,} observations × {chains * length:,} draws is past the limit of "
            f"{MOST_LOG_LIKELIHOODS:,} log-likelihoods. Compare models on a sample of the rows."
        )
    values = predictive.log_likelihood(draws, result.generator())
    _add_group(idata, predictive.observed, "log_likelihood", values, chains, np.arange(length))
    if logs := predictive.log_priors(draws, result.generator()):
        shaped = {name: (("chain", "draw"), v.reshape(chains, length)) for name, v in logs.items()}
        coords = {"chain": np.arange(chains), "draw": np.arange(length)}
        idata["log_prior"] = xr.DataTree(xr.Dataset(shaped, coords))


def _predictive(result: Answer) -> Predictive:
    model = result.model
    # The bootstrap has a working likelihood only for the units of one system.
    is_of_several = model and model.kind == "bootstrap" and len(result.quantity()) > 1
    if (
        model is None
        or not (model.has_graph and model.has_likelihood)
        or not model.simulated_parts()[0].has_graph
        or (is_of_several and not model.observed())
    ):
        advice = (
            " Check your own model with pymc.sample_posterior_predictive and ArviZ's plot_ppc_dist."
        )
        raise InputError(
            f"This result of {result.analysis} has no likelihood to check."
            + advice * (result.analysis == "summarize")
        )
    return Predictive(model, still_held(model.observed(), "be checked"))


def _add_prior(result: Answer, idata: "xr.DataTree", predictive: Predictive, count: int) -> None:
    import xarray as xr

    from howsure.results.idata import dataset_of

    quantities = [quantity for quantity in result.quantities if quantity.group == "posterior"]
    names = [quantity.name for quantity in quantities]
    draws, simulated = predictive.from_prior(names, count, result.generator())
    main = result.compared
    if main.name in draws and any(quantity.is_rank for quantity in quantities):
        draws["rank"] = ranks(draws[main.name], result.direction(main))
    _add_group(idata, predictive.observed, "prior_predictive", simulated, 1, np.arange(count))
    idata["prior"] = xr.DataTree(dataset_of(result, draws, 1))


def _add_group(
    idata: "xr.DataTree",
    observed: Observed,
    group: str,
    values: Floats,
    chains: int,
    draws: np.ndarray,
) -> None:
    import xarray as xr

    array = xr.DataArray(
        values.reshape(chains, len(draws), len(observed.values)),
        {"chain": np.arange(chains), "draw": draws, **observed.coords},
        ("chain", "draw", observed.dim),
    )
    idata[group] = xr.DataTree(xr.Dataset({observed.name: array}))


def _named(statistics: Statistics) -> Mapping[str, Any]:
    if not isinstance(statistics, Mapping):
        given = statistics if isinstance(statistics, list | tuple) else [statistics]
        named: dict[str, Any] = {}
        for i, function in enumerate(given if statistics is not None else (), 1):
            name = getattr(function, "__name__", "")
            named[name if name.isidentifier() and name not in named else f"statistic {i}"] = (
                function
            )
        statistics = named
    if not all(map(callable, statistics.values())):
        raise InputError("statistic= must be a function of the data, or a list or dict of them.")
    return statistics
