"""What an analysis hands to its Result."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from howsure.core.errors import InputError
from howsure.core.interval import Interval
from howsure.core.types import Floats, Integers
from howsure.frequentist.estimate import Estimate
from howsure.inference.diagnostics import EXACT, Diagnostics
from howsure.inference.recipe import Recipe
from howsure.results.document import Block
from howsure.comparisons.quantity import Quantity
from howsure.models.symptoms import REPLICATES, Symptom

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from howsure.results.result import Result

# The metadata of a Fit's field that `save` leaves out, such as raw rows. It loads as None.
UNSAVED = {"saved": False}


@dataclass(frozen=True)
class Solution:
    """The quantities, main one first, and any `latent` draws that only the Fit itself needs."""

    quantities: Sequence[Quantity]
    diagnostics: Diagnostics = EXACT
    latent: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Counterpart:
    """What an analysis adds to the posterior difference between two of its labels."""

    basis: str = "from the joint posterior"
    confidence: Mapping[str, Sequence[Interval | None]] = field(default_factory=dict)
    quantities: Sequence[Quantity] = ()
    remarks: Sequence[str] = ()


class Fit(ABC):
    """The reduced data and options of one analysis, with what only that analysis knows how to do.

    A Fit is a frozen dataclass of plain data: numbers, text, labels, arrays, and tuples, mappings
    or dataclasses of these. It holds no functions, frames or PyMC objects, so it can be saved. The
    names of these classes and of their fields are part of the file format.
    """

    analysis: ClassVar[str]
    # The kinds that `plot` adds to the quantities' own.
    plots: ClassVar[tuple[str, ...]] = ()
    # The variable of `observed` that `simulate` and `log_likelihood` are about, if any.
    outcome: ClassVar[str] = ""
    # Whether neither direction of its main quantity can be assumed to be the better.
    undirected: ClassVar[bool] = False
    # The most data sets that `check` adds to `idata`. ArviZ's LOO plots need one for each draw.
    most_simulated: ClassVar[float] = REPLICATES

    @abstractmethod
    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        """Find the posteriors and their counterparts."""

    @abstractmethod
    def describe(self, result: "Result") -> list[Block]:
        """The tables and sentences that are printed, without the notes."""

    def recipe(self) -> Recipe | None:
        """The PyMC model, where there is one."""
        return None

    def observed(self) -> Mapping[str, Any]:
        """The variables of `idata.observed_data`, in any form that `xarray.Dataset` takes."""
        return {}

    def constants(self) -> Mapping[str, Any]:
        """Likewise those of `idata.constant_data`."""
        return {}

    def estimate(self) -> Estimate | None:
        """The t estimate of the main quantity, where that is one number, for `compare`."""
        return None

    def contrast(self, result: "Result", quantity: Quantity, a: int, b: int) -> Counterpart:
        """The frequentist side of `Result.compare`, for the labels at positions a and b."""
        return Counterpart()

    def compare_over(
        self, result: "Result", a: int, b: int, over: str, rope: float
    ) -> "Result | None":
        """`Result.compare` with `over=`; None where that is the plain difference."""
        raise InputError(f"over= has no meaning for {self.analysis}.")

    def plot(self, result: "Result", kind: str | None, **options: Any) -> "Figure":
        """Draw the default plot, a quantity by name, or in a subclass one of its own `plots`."""
        from howsure.results.plots.common import plot_quantity

        if options:
            raise InputError(f"This plot takes no {next(iter(options))}=.")
        return plot_quantity(result, result.quantity(kind))

    def predict(self, result: "Result", new: Any) -> Any:
        """`Result.predict`."""
        raise InputError(
            f"Only a regression or a model predicts; this is a result of {self.analysis}."
        )

    def marginal_means(self, result: "Result", by: Any, fixed: Any) -> "Result":
        """`Result.means`."""
        raise InputError(f"Only a model has means(); this is a result of {self.analysis}.")

    def factor_effects(self, result: "Result") -> "Result":
        """`Result.effects`."""
        raise InputError(f"Only a model has effects(); this is a result of {self.analysis}.")

    # What `Result.check` needs, from a Fit that has an `outcome`.

    def simulate(self, result: "Result", rows: Integers, rng: np.random.Generator) -> Floats:
        """A new outcome for each of these rows of the flat posterior draws, as (row, ...)."""
        raise self._no_likelihood()

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        """Outcomes from the prior, as (count, ...). A flat prior gives way to a wide one."""
        raise self._no_likelihood()

    def log_likelihood(self, result: "Result") -> Floats:
        """Of each outcome under each flat posterior draw, as (draw, ...)."""
        raise self._no_likelihood()

    def prior_quantities(self, count: int, rng: np.random.Generator) -> Mapping[str, Floats]:
        """The draws behind `simulate_prior` with a like generator, as (count, label), if known."""
        return {}

    def log_priors(self, result: "Result") -> Mapping[str, Floats]:
        """The log prior of each kind of parameter under each flat posterior draw, if known."""
        return {}

    def symptoms(self, result: "Result", rng: np.random.Generator) -> list[Symptom]:
        """The statistics that can expose this model's failure."""
        return []

    def too_small(self) -> str | None:
        """Why passing the checks would not mean much, if so."""
        return None

    # What `Result.sensitivity` needs.

    def other_priors(self) -> Mapping[str, "Fit"]:
        """Copies with other reasonable priors, by a few words on each."""
        return {}

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats | None:
        """Draws of the main quantity's prior, as (count, label); None where it is flat."""
        return None

    def _no_likelihood(self) -> InputError:
        return InputError(f"This result of {self.analysis} has no likelihood to check.")


@dataclass(frozen=True, eq=False)
class DerivedFit(Fit):
    """A function of the draws of another Result, whose model and checks it shares."""

    source: "Result"

    def recipe(self) -> Recipe | None:
        return self.source.fit.recipe()

    def other_priors(self) -> Mapping[str, Fit]:
        others = self.source.fit.other_priors().items()
        return {name: replace(self, source=self.source.refitted(fit)) for name, fit in others}


def still_held[T](value: T | None, purpose: str) -> T:
    """The value of an `UNSAVED` field, or an error that says what a loaded Result cannot do."""
    if value is None:
        raise InputError(
            f"A loaded result cannot {purpose}, as the file holds only reduced data. "
            "Run the analysis again on the data."
        )
    return value
