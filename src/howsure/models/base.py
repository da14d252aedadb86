"""What every model is: data and priors, with a PyMC definition and perhaps a faster route."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal

import numpy as np

from howsure.core.errors import InputError
from howsure.core.groups import coordinate
from howsure.core.interrupts import holding_ctrl_c
from howsure.core.types import Floats, Integers, Label
from howsure.models.closed_forms.posterior import Posterior
from howsure.models.compile_folder import ensure_compile_folder
from howsure.models.symptoms import Symptom

# The multiples of a prior's mass that `sensitivity` tries.
STRENGTHS = {"half as strong": 0.5, "twice as strong": 2.0}

# Draws by variable, each shaped (draw, label).
type NamedDraws = Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Observed:
    """The observed variable. Rows are in the input's order, and are numbered unless labelled."""

    name: str
    dim: str
    values: np.ndarray
    labels: Sequence[Label] | None = None

    @property
    def coords(self) -> dict[str, np.ndarray]:
        """Its dimension's coordinates, for PyMC and xarray."""
        labels = np.arange(len(self.values)) if self.labels is None else coordinate(self.labels)
        return {self.dim: labels}


@dataclass(frozen=True, eq=False)
class Reduction:
    """The posterior of a few unconstrained parameters, with all others integrated out.

    Attributes
    ----------
    log_density : function
        Of rows of points, up to a constant.
    start, covariance : array
        A normal near that posterior. Without a covariance, the sampler adapts from unit sds.
    complete : function
        From rows of points and a generator to draws of the model's variables, as (draw, ...).
    draws : int, optional
        How many to keep, where the usual number would cost too much.
    """

    log_density: Callable[[Floats], Floats]
    start: Floats
    covariance: Floats | None
    complete: Callable[[Floats, np.random.Generator], Mapping[str, Floats]]
    draws: int | None = None


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """Data and priors, as plain data. Only `graph` imports PyMC."""

    # What is observed: the rows, estimates with their covariance, or the units of a bootstrap.
    kind: ClassVar[Literal["rows", "estimates", "bootstrap"]]
    has_graph: ClassVar[bool] = True
    has_likelihood: ClassVar[bool] = True
    # The name of a sampler that works from this model's own terms, if there is one.
    sampler: ClassVar[str] = ""

    @abstractmethod
    def define(self, pm: Any) -> None:
        """Add the model's variables to the open `pm.Model`, in the user's labels and units."""

    def graph(self) -> Any:
        """A new `pm.Model`, which belongs to no open one; None where there is none."""
        if not self.has_graph:
            return None
        pm = import_pymc()
        with double_precision(), pm.Model(model=None) as graph:
            self.define(pm)
        return graph

    def observed(self) -> Observed | None:
        """The data that `check` compares with simulations."""
        return None

    def add_observed_dim(self, pm: Any) -> Observed:
        """Give the open model the dimension of `observed`, and return that."""
        observed = self.observed()
        assert observed is not None
        pm.modelcontext(None).add_coords(observed.coords)
        return observed

    def simulated_parts(self) -> tuple["Model", ...]:
        """The models whose data make up `observed`, in its order."""
        return (self,)

    def constants(self) -> Mapping[str, Any]:
        """The variables of `idata.constant_data`, in any form that `xarray.Dataset` takes."""
        return {}

    def closed_form(self, rng: np.random.Generator) -> Mapping[str, Posterior | Floats] | None:
        """Each variable's distribution, or independent draws shaped (draw, ...)."""
        return None

    def reduction(self) -> Reduction | None:
        """A marginal density for importance sampling."""
        return None

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        """Variables that the fit integrated out and the likelihood needs, given each draw."""
        return {}

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        """Under each draw, the log priors that ArviZ power-scales, if not those of the graph."""
        return {}

    def other_priors(self) -> Mapping[str, "Model"]:
        """Copies with other reasonable priors, by a few words on each."""
        return {}

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        """The statistics that can expose this model's failure."""
        return []

    def too_small(self) -> str | None:
        """Why passing the checks would not mean much, if so."""
        return None


@dataclass(frozen=True, eq=False)
class BootstrapModel(Model):
    """A Bayesian bootstrap of a statistic that no PyMC graph computes."""

    kind: ClassVar = "bootstrap"
    has_graph: ClassVar[bool] = False

    def define(self, pm: Any) -> None:
        raise TypeError("The Bayesian bootstrap has no PyMC model.")


class NumpyLikelihood(ABC):
    """Marks a model that simulates and scores its data itself, where its graph would be slow."""

    @abstractmethod
    def new_data(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        """A data set under each draw, as (draw, row)."""

    @abstractmethod
    def pointwise_log_likelihood(self, draws: NamedDraws) -> Floats:
        """Of each observation under each draw, as (draw, row)."""


@dataclass(frozen=True, eq=False)
class Joint(Model):
    """Independent models side by side. The first that observes anything is the one simulated."""

    parts: tuple[Model, ...]

    @property
    def kind(self) -> Any:  # type: ignore[override]
        return self.parts[0].kind

    @property
    def has_graph(self) -> bool:  # type: ignore[override]
        return any(part.has_graph for part in self.parts)

    @property
    def simulated(self) -> Model:
        """The part whose data `check` simulates."""
        return next((part for part in self.parts if part.observed()), self.parts[0])

    def define(self, pm: Any) -> None:
        for part in self.parts:
            if part.has_graph:
                part.define(pm)

    def simulated_parts(self) -> tuple[Model, ...]:
        return self.simulated.simulated_parts()

    def observed(self) -> Observed | None:
        return self.simulated.observed()

    def constants(self) -> Mapping[str, Any]:
        return self.simulated.constants()

    def other_priors(self) -> Mapping[str, Model]:
        first, *others = self.parts
        return {
            name: replace(self, parts=(other, *others))
            for name, other in first.other_priors().items()
        }

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        return [symptom for part in self.parts for symptom in part.symptoms(draws, rng)]

    def too_small(self) -> str | None:
        return self.simulated.too_small()


@dataclass(frozen=True, eq=False)
class Submodel(Model):
    """A model whose names would clash with another's, so that they start with `prefix`.

    Of its variables, only `variable` is kept, as `name`, with its labels in the order `places`.
    """

    kind: ClassVar = "rows"

    model: Model
    prefix: str
    variable: str
    name: str
    places: Integers
    dim: str

    @property
    def has_graph(self) -> bool:  # type: ignore[override]
        return self.model.has_graph

    def define(self, pm: Any) -> None:
        with pm.Model(name=self.prefix) as inner:
            self.model.define(pm)
        pm.Deterministic(self.name, inner[self.variable][self.places], dims=self.dim)


def add_dim(pm: Any, dim: str, labels: Sequence[Label]) -> str | None:
    """Give the open model a dimension, and return what `dims=` takes: None without labels."""
    if not len(labels):
        return None
    graph = pm.modelcontext(None)
    graph.add_coord(dim := graph.name_for(dim), coordinate(labels))
    return dim


def import_pymc() -> Any:
    """PyMC, which stays broken if its import is cut short, and needs a folder to write to."""
    ensure_compile_folder()
    with holding_ctrl_c():
        import pymc
    return pymc


def double_precision() -> Any:
    """A context in which graphs are float64, whatever the user has set PyTensor's floatX to."""
    from pytensor import config

    # The setting is shared by all threads, so it is touched only where it must be.
    return nullcontext() if config.floatX == "float64" else config.change_flags(floatX="float64")


def without_rows(value: Any) -> Any:
    """A model as it will be loaded: without its unsaved fields, or those of its parts."""
    if isinstance(value, tuple):
        return tuple(map(without_rows, value))
    if not isinstance(value, Model):
        return value
    kept = {
        f.name: without_rows(getattr(value, f.name)) if f.metadata.get("saved", True) else None
        for f in fields(value)
    }
    return type(value)(**kept)


def still_held[T](value: T | None, purpose: str) -> T:
    """The value of an `UNSAVED` field, or an error that says what a loaded Result cannot do."""
    if value is None:
        raise InputError(
            f"A loaded result cannot {purpose}, as the file holds only reduced data. "
            "Run the analysis again on the data."
        )
    return value
