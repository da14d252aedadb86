"""The prior of the ratings and the position effect, which both models of an arena share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from howsure.core.types import Floats, Label
from howsure.data.matches import AVERAGE_RATING, ELO, Matches
from howsure.models.base import NamedDraws, add_dim

# In log-odds. It gives the first side of two equal models 12% to 88% of the votes.
POSITION_SD = 1.0


@dataclass(frozen=True, eq=False)
class RatingPrior:
    """A normal prior on the gaps between models that met, whose ratings average zero.

    It is an intrinsic autoregression (Besag 1974) with weights from the numbers of votes: each
    model lies within about `sd` Elo points of its opponents. The "parameters" here are those of
    `matches`, in log-odds.
    """

    matches: Matches
    sd: float

    @cached_property
    def precision(self) -> Floats:
        """Of the parameters."""
        size = self.matches.size
        precision = self.matches.gram(self.matches.spread((ELO / self.sd) ** 2))
        if self.matches.position:
            precision[size], precision[:, size] = 0, 0
            precision[size, size] = 1 / POSITION_SD**2
        return precision

    @cached_property
    def root(self) -> Floats:
        """Turns standard normals, one fewer than the parameters, into a draw of them."""
        precisions, axes = np.linalg.eigh(self.precision)
        return axes[:, 1:] / np.sqrt(precisions[1:])

    def define(self, pm: Any, models: tuple[Label, ...], root: Floats) -> Any:
        """Add `rating` and any `position_effect` to the open model, and return the parameters.

        `root` is this prior's, or a rotation of it.
        """
        size = self.matches.size
        standard = pm.Normal("standard_scores", shape=root.shape[1])
        rating = AVERAGE_RATING + pm.math.dot(ELO * root[:size], standard)
        rating = pm.Deterministic("rating", rating, dims=add_dim(pm, "model", models))
        parts = [rating - AVERAGE_RATING]
        if self.matches.position:
            effect = pm.Deterministic("position_effect", pm.math.dot(ELO * root[size], standard))
            parts.append(effect[None])
        return pm.math.concatenate(parts) / ELO

    def in_elo(self, parameters: Floats) -> dict[str, Floats]:
        """Draws of the parameters, as those of `rating` and any `position_effect`."""
        draws = {"rating": AVERAGE_RATING + ELO * parameters[:, : self.matches.size]}
        if self.matches.position:
            draws["position_effect"] = ELO * parameters[:, -1:]
        return draws

    def parameters(self, draws: NamedDraws) -> Floats:
        """The inverse of `in_elo`."""
        parts = [draws["rating"] - AVERAGE_RATING]
        if self.matches.position:
            parts.append(draws["position_effect"])
        return np.hstack(parts) / ELO

    def log_density(self, parameters: Floats) -> Floats:
        """At each row of parameters, up to a constant."""
        return -np.einsum("ij,ij->i", parameters @ self.precision, parameters) / 2
