"""What an engine gives back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howsure.core.types import Floats
from howsure.inference.diagnostics import EXACT, Diagnostics
from howsure.models.closed_forms.mixture import JointDraws
from howsure.models.closed_forms.posterior import CHAINS, DRAWS, Draws, Exact, Posterior


@dataclass(frozen=True, eq=False)
class Sample:
    """The posterior of each of a model's variables, with the diagnostics of any draws."""

    posteriors: Mapping[str, Posterior]
    diagnostics: Diagnostics

    @classmethod
    def of(
        cls,
        variables: Mapping[str, Posterior | Floats],
        diagnostics: Diagnostics | None = None,
        chains: int = CHAINS,
    ) -> Self:
        """From posteriors, or draws shaped (draw, ...). Without diagnostics they are exact."""
        posteriors = {
            name: Draws(one.reshape(chains, len(one) // chains, -1))
            if isinstance(one, np.ndarray)
            else one
            for name, one in variables.items()
        }
        if diagnostics is None:
            main = next(iter(posteriors.values()))
            count = _count(main)
            diagnostics = EXACT if main.is_exact else Diagnostics("exact", ess=count, draws=count)
        return cls(posteriors, diagnostics)

    def __getitem__(self, name: str) -> Posterior:
        return self.posteriors[name]

    def __contains__(self, name: str) -> bool:
        return name in self.posteriors

    @property
    def draws(self) -> dict[str, Floats]:
        """Every variable's draws, as (draw, label)."""
        return {name: one.flat for name, one in self.posteriors.items()}

    def beside(self, other: "Sample", rng: np.random.Generator) -> "Sample":
        """With the variables of an independent model, in as many draws as this one has."""
        main = next(iter(self.posteriors.values()))
        chains = len(main.values) if isinstance(main, Draws) else CHAINS
        shape = chains, _count(main) // chains
        added = {name: _reshaped(one, shape, rng) for name, one in other.posteriors.items()}
        return Sample({**self.posteriors, **added}, self.diagnostics.weakest(other.diagnostics))

    def apart_from(self, names: Iterable[str]) -> dict[str, Floats]:
        """The draws of every other variable."""
        shown = set(names)
        return {name: one.flat for name, one in self.posteriors.items() if name not in shown}


def _count(posterior: Posterior) -> int:
    return len(posterior.flat) if isinstance(posterior, Draws) else DRAWS


def _reshaped(posterior: Posterior, shape: tuple[int, int], rng: np.random.Generator) -> Posterior:
    """The same posterior in so many chains and draws. Where its draws are too few, they repeat."""
    if isinstance(posterior, Exact) and shape[0] == CHAINS:
        return replace(posterior, count=CHAINS * shape[1])
    if not isinstance(posterior, Draws):
        if shape == (CHAINS, DRAWS // CHAINS):
            return posterior
        shares = rng.random((*shape, len(posterior.quantile(0.5))))
        return JointDraws(posterior.quantile(shares), posterior)
    if posterior.values.shape[:2] == shape:
        return posterior
    values = np.resize(posterior.flat, (*shape, posterior.flat.shape[1]))
    return (
        JointDraws(values, posterior.margins)
        if isinstance(posterior, JointDraws)
        else Draws(values)
    )
