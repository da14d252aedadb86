"""A leaderboard's model: the overall scores, their pooled values, and any by task or by k."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from howsure.core.scale import share_on_bounds
from howsure.core.types import Floats, Integers, Label
from howsure.frequentist.board import Board, Part
from howsure.frequentist.standings import Standings
from howsure.models.base import Joint, Model, NamedDraws, add_dim
from howsure.models.beta_priors import BetaPrior
from howsure.models.binomial import BetaBinomial
from howsure.models.closed_forms.mixture import JointDraws
from howsure.models.closed_forms.posterior import CHAINS, DRAWS, Exact
from howsure.models.means.dirichlet import DirichletMeans
from howsure.models.means.student import StudentMeans
from howsure.models.means.units import at_least, least_variance, rounding_variance, unseen_reach
from howsure.models.pooling import PartialPooling
from howsure.models.symptoms import REPLICATES, Symptom, too_few, two_modes

# With many labels there are fewer draws of each, to hold about this many. Past that, they are
# held in single precision.
NUMBERS_DRAWN = 6_000_000
# Single precision rounds a score by at most a hundredth of a standard error of this relative size.
_LEAST_RELATIVE_SE = 1e-5


@dataclass(frozen=True, eq=False)
class PublishedShares(BetaBinomial):
    """Drawn directly, as inverting thousands of Beta distributions is slow."""

    draws: int = DRAWS

    def closed_form(self, rng: np.random.Generator) -> Any:
        exact = super().closed_form(rng)[self.name]
        right, wrong, low, reach = exact.parameters
        shares = rng.beta(right, wrong, (CHAINS, self.draws // CHAINS, len(self.n)))
        return {self.name: JointDraws(low + reach * shares, exact)}


@dataclass(frozen=True, eq=False)
class PublishedMeans(StudentMeans):
    """Drawn directly, as inverting thousands of t distributions is slow."""

    draws: int = DRAWS

    def closed_form(self, rng: np.random.Generator) -> Any:
        exact: Any = super().closed_form(rng)[self.name]
        df, estimate, se = exact.parameters
        means = estimate + se * rng.standard_t(df, (CHAINS, self.draws // CHAINS, len(se)))
        # The few draws that pass a bound are rejected, and made again by inversion.
        is_outside = (means < self.bounds[0]) | (means > self.bounds[1])
        labels = np.nonzero(is_outside)[-1]
        within = Exact("t", (df[labels], estimate[labels], se[labels]), 0, self.bounds)
        means[is_outside] = within.quantile(rng.random(len(labels)))
        return {self.name: JointDraws(means, exact)}


@dataclass(frozen=True, eq=False)
class PooledScores(PartialPooling):
    """Partial pooling that checks whether the models look like one population."""

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        if len(self.linked) < 4:
            return []
        some = {name: values[:REPLICATES] for name, values in draws.items()}
        split = two_modes(np.vstack([self.linked, self.new_data(some, rng)]))
        finding = (
            f"The models fall into two groups, so {self.name} may pull too far or too little. "
            "score and rank are not affected."
        )
        return [Symptom.of("two groups of models", split, finding)]

    def too_small(self) -> str | None:
        return too_few(len(self.linked), "model", 10)


@dataclass(frozen=True, eq=False)
class Breakdown(Model):
    """The scores of several parts, such as tasks, gathered into one variable.

    Attributes
    ----------
    parts : mapping of str to Model
        By the name of its variable. One may be the model of the overall scores.
    places : tuple of array
        For each part, the positions of its scores among the `labels`.
    dtype : str
        Of the draws.
    """

    kind: ClassVar = "bootstrap"

    name: str
    dim: str
    labels: tuple[Label, ...]
    parts: Mapping[str, Model]
    places: tuple[Integers, ...]
    draws: int
    dtype: str

    def define(self, pm: Any) -> None:
        graph = pm.modelcontext(None)
        for name, part in self.parts.items():
            if name not in graph.named_vars:
                part.define(pm)
        scores = pm.math.concatenate([graph[name] for name in self.parts])
        order = np.argsort(np.concatenate(self.places))
        pm.Deterministic(self.name, scores[order], dims=add_dim(pm, self.dim, self.labels))

    def closed_form(self, rng: np.random.Generator) -> dict[str, Floats]:
        scores = np.empty((len(self.labels), self.draws), self.dtype)
        for (name, part), places in zip(self.parts.items(), self.places, strict=True):
            draws: Any = (part.closed_form(rng) or {})[name]
            scores[places] = (draws.flat if isinstance(draws, JointDraws) else draws).T
        return {self.name: scores.T}


def leaderboard_model(board: Board, prior: BetaPrior, draws: int) -> Joint:
    """The overall scores come first, then their pooled values, then any `Breakdown`."""
    standings = board.overall
    overall = scores_model(standings, prior, "score", "model", board.models, draws)
    # A share's variance follows from the share, so it is not estimated apart.
    df = np.inf if standings.is_counted else standings.df
    figures = standings.estimate, standings.covariance(), df, standings.bounds
    models = [overall, PooledScores.of("shrunk_score", "model", board.models, *figures, draws)]

    breakdowns = ("task_score", "model_task", board.tasks), ("pass_at_k", "model_k", board.passes)
    for name, dim, parts in (one for one in breakdowns if one[2]):
        own_models: dict[str, Model] = {}
        for number, part in enumerate(parts):
            own, names = f"{name}_{number}", tuple(board.models[i] for i in part.models)
            own_dim = "model" if names == board.models else f"{own}_model"
            if part.standings is standings:
                own_models["score"] = overall
            else:
                own_models[own] = scores_model(part.standings, prior, own, own_dim, names, draws)
        labels, places = _cells(board.models, parts)
        models.append(Breakdown(name, dim, labels, own_models, places, draws, _dtype(parts, draws)))
    return Joint(tuple(models))


def scores_model(
    standings: Standings,
    prior: BetaPrior,
    name: str,
    dim: str,
    labels: tuple[Label, ...],
    draws: int,
) -> Model:
    """The model that `mean` or `accuracy` has for each of these scores."""
    estimate, df, bounds = standings.estimate, standings.df, standings.bounds
    common: dict[str, Any] = {"bounds": bounds, "labels": labels, "dim": dim, "draws": draws}
    if not standings.is_paired and standings.is_share.all():
        n = standings.effective_n()
        outcome = f"{name}_correct"
        return PublishedShares(standings.share * n, n, prior, name, outcome=outcome, **common)
    if not standings.is_paired:
        return PublishedMeans(name, estimate, np.sqrt(standings.positive_variance()), df, **common)

    on_bounds = np.maximum(_on_bounds(standings.item_means, bounds), standings.is_share)
    units_on_bounds = _on_bounds(standings.unit_means, bounds)
    # Within fixed tasks, answers may well say more than independent ones from all tasks would.
    inverse_n = 0.0 if standings.is_stratified else 1 / standings.answers
    least = least_variance(estimate, inverse_n, on_bounds, bounds, df)
    loadings, own = at_least(standings.loadings, np.maximum(least - standings.own, 0))
    own += standings.own + rounding_variance(loadings, standings.step) * (1 - on_bounds)
    answers_per_unit: Any = np.maximum(standings.answers / standings.units, 1)
    reach = unseen_reach(units_on_bounds, on_bounds, answers_per_unit)
    common |= {"unseen": sum(prior), "unseen_high": prior[0] / sum(prior)}
    return DirichletMeans.of(
        name, estimate, loadings, df, own=own, on_bounds=units_on_bounds, reach=reach, **common
    )


def counted_margins(standings: Standings, prior: BetaPrior) -> Exact:
    """Each score's Beta posterior, for single right or wrong answers."""
    right = np.round(standings.share * standings.answers)
    shapes = prior[0] + right, prior[1] + standings.answers - right
    return Exact("beta", (*shapes, standings.bounds[0], standings.reach), 0)


def _on_bounds(values: Floats, bounds: tuple[float, float]) -> Floats:
    """A model that ran only tasks of one item has no units, and counts as off the bounds."""
    has_any = ~np.isnan(values).all(axis=1)
    shares = np.zeros(len(values))
    shares[has_any] = share_on_bounds(values[has_any], bounds)
    return shares


def _cells(
    models: Sequence[Label], parts: Sequence[Part]
) -> tuple[tuple[Label, ...], tuple[Integers, ...]]:
    """The labels of a breakdown, in which a model's are together, and each part's places there."""
    owners = np.concatenate([part.models for part in parts])
    keys = [part.key for part in parts for _ in part.models]
    order = np.argsort(owners, kind="stable")
    ends = np.cumsum([len(part.models) for part in parts])[:-1]
    labels = tuple((models[owners[i]], keys[i]) for i in order)
    return labels, tuple(np.split(np.argsort(order), ends))


def _dtype(parts: Sequence[Part], draws: int) -> str:
    if sum(len(part.models) for part in parts) * draws <= NUMBERS_DRAWN:
        return "float64"
    scores = (part.standings for part in parts)
    is_coarse = (
        one.positive_variance() > (_LEAST_RELATIVE_SE * one.estimate) ** 2 for one in scores
    )
    return "float32" if all(one.all() for one in is_coarse) else "float64"
