"""Checking a model against its data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from howsure.core.checks import check_choice
from howsure.core.errors import InputError
from howsure.core.types import Floats
from howsure.results.document import Block, Printable, Table
from howsure.models.symptoms import REPLICATES, Symptom, alarms

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

    from howsure.results.result import Result

type Statistics = Callable[[Floats], float] | Sequence[Any] | Mapping[str, Any] | None

# Fewer data sets are simulated where they would hold more numbers than this.
MOST_SIMULATED = 64_000_000
MOST_CHECKED = 1_000_000
MOST_LOG_LIKELIHOODS = 500_000_000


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

    def plot(self, kind: str = "posterior") -> "Figure":
        """The data beside "posterior" or "prior" simulations, or the "statistics"."""
        from howsure.results.plots.check import plot_predictive, plot_symptoms

        if check_choice("kind", kind, ("posterior", "prior", "statistics")) == "statistics":
            return plot_symptoms(self.symptoms)
        return plot_predictive(self.idata, self.outcome, kind)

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


def run_check(result: "Result", statistics: Statistics, log_likelihood: bool) -> Check:
    """Add simulated data to the Result's `idata`, and judge each statistic."""
    fit, rng = result.fit, result.generator()
    chains, draws = result.quantity().posterior.values.shape[:2]
    size = fit.simulate(result, np.zeros(1, np.intp), rng).size
    if size > MOST_CHECKED:
        raise InputError(
            f"{size:,} observations is past the limit of {MOST_CHECKED:,} for simulating data "
            "sets. Check the model on a sample of the rows."
        )
    symptoms = fit.symptoms(result, rng)
    count = int(np.clip(MOST_SIMULATED // size, 200, min(fit.most_simulated, chains * draws)))
    kept = np.unique(np.linspace(0, draws - 1, -(-count // chains)).astype(int))
    rows = (np.arange(chains)[:, None] * draws + kept).ravel()
    replicated = fit.simulate(result, rows, rng)
    _add_group(result, "posterior_predictive", replicated, chains, kept)
    _add_prior(result, min(len(rows), REPLICATES))
    if log_likelihood:
        add_log_likelihood(result)

    observed = result.idata["observed_data"][fit.outcome].to_numpy()
    for name, function in _named(statistics).items():
        values = [function(data.copy()) for data in (observed, *replicated)]
        if np.ndim(values) != 1 or not np.isfinite(np.asarray(values, dtype=float)).all():
            raise InputError(f"The statistic {name!r} must give one finite number for a data set.")
        finding = f"The model does not reproduce {name}, so do not rely on it for that."
        symptoms.append(Symptom(name, float(values[0]), np.array(values[1:], float), finding, True))
    return Check(symptoms, result.idata, fit.outcome, fit.too_small())


def add_log_likelihood(result: "Result") -> None:
    """Add the `log_likelihood` group to the Result's `idata`."""
    chains, draws = result.quantity().posterior.values.shape[:2]
    size = result.fit.simulate(result, np.zeros(1, np.intp), result.generator()).size
    if chains * draws * size > MOST_LOG_LIKELIHOODS:
        raise InputError(
            f"{size:,} observations × {chains * draws:,} draws is past the limit of "
            f"{MOST_LOG_LIKELIHOODS:,} log-likelihoods. Compare models on a sample of the rows."
        )
    _add_group(
        result, "log_likelihood", result.fit.log_likelihood(result), chains, np.arange(draws)
    )
    if log_priors := result.fit.log_priors(result):
        import xarray as xr

        shaped = {
            name: (("chain", "draw"), v.reshape(chains, draws)) for name, v in log_priors.items()
        }
        coords = {"chain": np.arange(chains), "draw": np.arange(draws)}
        result.idata["log_prior"] = xr.DataTree(xr.Dataset(shaped, coords))


def _add_prior(result: "Result", count: int) -> None:
    import xarray as xr

    from howsure.results.idata import dataset_of

    simulated = result.fit.simulate_prior(count, result.generator())
    _add_group(result, "prior_predictive", simulated, 1, np.arange(count))
    if draws := result.fit.prior_quantities(count, result.generator()):
        main = {name: v for name, v in draws.items() if result.quantity(name).group == "posterior"}
        result.idata["prior"] = xr.DataTree(dataset_of(result, main, 1))


def _add_group(
    result: "Result", group: str, values: Floats, chains: int, draws: np.ndarray
) -> None:
    import xarray as xr

    like = result.idata["observed_data"][result.fit.outcome]
    array = xr.DataArray(
        values.reshape(chains, len(draws), *like.shape),
        {"chain": np.arange(chains), "draw": draws, **like.coords},
        ("chain", "draw", *like.dims),
    )
    result.idata[group] = xr.DataTree(xr.Dataset({result.fit.outcome: array}))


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
