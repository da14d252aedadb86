"""The Dirichlet model of two systems' right and wrong answers to the same items."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from howsure.core.types import UNSAVED, Floats, Integers
from howsure.models.base import Model, NamedDraws, NumpyLikelihood, Observed, add_dim
from howsure.models.closed_forms.posterior import Tabulated, in_step_with
from howsure.models.closed_forms.quadrature import share_difference
from howsure.models.symptoms import REPLICATES, Symptom, prior_conflict

CELLS = ("only a", "only b", "both", "neither")
# Each system alone then has a uniform prior, and the two are independent (Agresti and Min 2005).
PAIRED_PRIOR = (0.5, 0.5, 0.5, 0.5)


def cells_of(a: np.ndarray, b: np.ndarray) -> Integers:
    """Each item's position in `CELLS`, from whether each system got it right."""
    return np.array([3, 1, 0, 2])[2 * a + b]


@dataclass(frozen=True, eq=False)
class PairedOutcomes(Model, NumpyLikelihood):
    """shares ~ Dirichlet(prior), and each item's cell ~ Categorical(shares).

    The difference is the first share less the second, times the `reach` of a score.
    """

    kind: ClassVar = "rows"

    counts: Integers
    prior: tuple[float, ...] = PAIRED_PRIOR
    reach: float = 1.0
    cells: Integers | None = field(default=None, metadata=UNSAVED)

    def define(self, pm: Any) -> None:
        observed = self.observed()
        shares = pm.Dirichlet("shares", np.array(self.prior), dims=add_dim(pm, "right", CELLS))
        rows = add_dim(pm, observed.dim, range(len(observed.values)))
        pm.Categorical(observed.name, shares, observed=observed.values, dims=rows)
        pm.Deterministic("difference", self.reach * (shares[0] - shares[1]))

    def observed(self) -> Observed:
        cells = np.repeat(np.arange(4), self.counts) if self.cells is None else self.cells
        return Observed("cell", "row", cells)

    def closed_form(self, rng: np.random.Generator) -> dict[str, Tabulated]:
        only_a, only_b, both, neither = self.counts + self.prior
        gap = share_difference(only_a, only_b, both + neither, rng)
        return {"difference": replace(gap, points=self.reach * gap.points)}

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        shares = rng.dirichlet(self.counts + self.prior, len(draws["difference"]))
        return {"shares": shares[in_step_with(draws["difference"], shares[:, 0] - shares[:, 1])]}

    def new_data(self, draws: NamedDraws, rng: np.random.Generator) -> Floats:
        ends = draws["shares"].cumsum(axis=1).T[:-1, :, None]
        places = rng.random((ends.shape[1], self.counts.sum()))
        return sum(places > end for end in ends)  # type: ignore[return-value]

    def pointwise_log_likelihood(self, draws: NamedDraws) -> Floats:
        return np.log(draws["shares"])[:, self.observed().values]

    def log_priors(self, draws: NamedDraws) -> dict[str, Floats]:
        return {"shares": np.log(draws["shares"]) @ (np.array(self.prior) - 1)}

    def other_priors(self) -> Mapping[str, Model]:
        others = {"the default": PAIRED_PRIOR, "uniform": (1.0,) * 4}
        others["more disagreement"] = (2.0, 2.0, 1.0, 1.0)
        return {name: replace(self, prior=one) for name, one in others.items() if one != self.prior}

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        if max(self.prior) <= 1:
            return []
        counts = rng.multinomial(self.counts.sum(), rng.dirichlet(self.prior, REPLICATES))
        return [prior_conflict(self.counts[0] - self.counts[1], counts[:, 0] - counts[:, 1])]

    def too_small(self) -> str:
        return "Counts cannot show whether items are independent. If not, use cluster=."
