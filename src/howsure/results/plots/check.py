"""The plots of `Check`."""

import warnings
from collections.abc import Sequence

import arviz_plots
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from howsure.core.errors import InputError
from howsure.models.paired import CELLS
from howsure.models.symptoms import Symptom, alarms
from howsure.results.plots.common import COLOURS, literal
from howsure.results.plots.figures import new_figure

# With fewer values than this, a density is mostly its kernel.
_FEWEST_FOR_DENSITY = 30
# Of so few whole numbers, each one's count is shown, as a distribution function is all steps.
_MOST_COUNTED = 4


def plot_predictive(idata: xr.DataTree, outcome: str, source: str) -> Figure:
    """The data's distribution over those of data sets from the "prior" or the "posterior"."""
    data = idata["observed_data"][outcome]
    observed, group = data.to_numpy(), f"{source}_predictive"
    if observed.size < 5:
        simulated = idata[group][outcome].to_numpy().reshape(-1, observed.size)
        places = data[str(data.dims[-1])].to_numpy() if observed.size > 1 else [""]
        names = [f"{outcome}: {place}".removesuffix(": ") for place in places]
        return _histograms(list(zip(names, observed.ravel(), simulated.T, strict=False)))
    if len(values := np.unique(observed)) <= _MOST_COUNTED and (values % 1 == 0).all():
        simulated = idata[group][outcome].to_numpy().reshape(-1, observed.size)
        return _histograms(
            [
                (_count_name(outcome, x), (observed == x).sum(), (simulated == x).sum(axis=1))
                for x in (values[1:] if len(values) == 2 else values).astype(int)
            ]
        )
    smooth = len(values) >= _FEWEST_FOR_DENSITY and observed.dtype.kind == "f"
    with warnings.catch_warnings():
        # ArviZ suggests other plots for such data, but a distribution function suits any.
        warnings.filterwarnings("ignore", "(?s).*(binary|discrete)", UserWarning)
        plots = arviz_plots.plot_ppc_dist(
            idata,
            var_names=[outcome],
            group=group,
            kind="kde" if smooth and source == "posterior" else "ecdf",
            backend="matplotlib",
            visuals={
                "predictive_dist": {"color": COLOURS["credible"]},
                "observed_dist": {"color": "black"},
            },
            figure_kwargs={"figsize": (6.4, 3.6), "layout": "constrained"},
        )
    figure = plots.viz["figure"].item()
    figure.axes[0].set_title(f"The data (black) and data sets simulated from the {source}", size=11)
    figure.axes[0].set_xlabel(outcome)
    # A vague prior, or a heavy tail, simulates values that would leave the data a sliver.
    (low, high), margin = figure.axes[0].get_xlim(), 3 * np.ptp(observed) or np.inf
    figure.axes[0].set_xlim(max(low, observed.min() - margin), min(high, observed.max() + margin))
    return figure


def plot_symptoms(symptoms: Sequence[Symptom]) -> Figure:
    """Each statistic over its simulated values."""
    if not symptoms:
        raise InputError(
            "These data are too few for any statistic. Use plot() for the data itself."
        )
    failed = alarms(symptoms)
    return _histograms(
        [(s.name + " (misfit)" * (s in failed), s.observed, s.replicated) for s in symptoms]
    )


def _count_name(outcome: str, value: int) -> str:
    return (
        f"items that {CELLS[value]} got right"
        if outcome == "cell"
        else f"rows with {outcome} = {value}"
    )


def _histograms(panels: Sequence[tuple[str, float, np.ndarray]]) -> Figure:
    figure, axes = new_figure(0.4 + 1.5 * len(panels), nrows=len(panels), squeeze=False)
    for ax, (name, observed, simulated) in zip(axes.flat, panels, strict=True):
        counts = np.ptp(simulated) < 30 and (simulated % 1 == 0).all()
        bins = np.arange(simulated.min() - 0.5, simulated.max() + 1) if counts else 30
        ax.hist(simulated, bins, color=COLOURS["credible"], alpha=0.5, label="simulated")
        ax.axvline(observed, color="black", label="in the data")
        ax.set(xlabel=literal(name), yticks=[])
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    return figure
