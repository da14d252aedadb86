"""Leaderboards of format 1, which hold each set of scores with its errors and their correlation."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from howsure.core.types import Floats
from howsure.frequentist.board_pairs import OutcomePairs, PublishedPairs
from howsure.frequentist.pairs import AdjustedPairs, Pairs
from howsure.models.base import Joint, Model
from howsure.models.beta_priors import UNIFORM
from howsure.models.leaderboard import PooledScores, PublishedMeans, PublishedShares
from howsure.models.means.dirichlet import DirichletMeans
from howsure.results.answer import Answer


def upgrade(old: SimpleNamespace, result: Answer) -> Answer:
    """The file has no items, so paired scores get normal errors with the saved covariance."""
    board, (score, *others) = old.board, result.quantities
    overall, draws = board.overall, len(score.draws)
    figures = overall.estimate, _covariance(overall), overall.df, score.bounds
    pooled = PooledScores.of("shrunk_score", "model", board.models, *figures, draws)
    common = {"bounds": score.bounds, "labels": board.models, "dim": "model", "draws": draws}
    result.model = Joint((_model(overall, old.prior or UNIFORM, common), pooled))

    pairs = _pairs(overall, old.adjust)
    if board.only is not None:
        pairs = OutcomePairs(overall.estimate, board.only, board.items, 1.0, old.adjust)
    result.quantities = [replace(score, pairs=pairs), *others]
    result.about = {"basis": board.basis, "items": board.items, "columns": None}
    for name, parts in (("task_score", board.tasks), ("pass_at_k", board.passes)):
        result.about[name] = {part.key: _pairs(part.standings, old.adjust) for part in parts}
    return result


def _covariance(old: SimpleNamespace) -> Floats:
    return old.se**2 if old.correlation is None else old.correlation * np.outer(old.se, old.se)


def _model(old: SimpleNamespace, prior: Any, common: dict[str, Any]) -> Model:
    is_share = old.items is not None
    if old.correlation is None and is_share:
        correct = old.estimate / old.scale.bounds[1] * old.items
        return PublishedShares(
            correct, old.items, prior, "score", outcome="score_correct", **common
        )
    if old.correlation is None:
        return PublishedMeans("score", old.estimate, old.se, old.df, **common)
    units = np.zeros((len(old.se), round(old.df.max()) + 1))
    on_bounds = float(is_share and old.counted)
    model = DirichletMeans.of("score", old.estimate, units, old.df, on_bounds=on_bounds, **common)
    values, axes = np.linalg.eigh(_covariance(old))
    return replace(model, bulk=axes * np.sqrt(np.maximum(values, 0)))


def _pairs(old: SimpleNamespace, adjust: str) -> AdjustedPairs:
    if old.correlation is None:
        items, reach = old.items if old.counted else None, np.ptp(old.scale.bounds)
        return PublishedPairs(old.estimate, old.se**2, old.df, items, float(reach), adjust)
    method = old.method if old.method == "cluster-robust" else "paired-t"
    return Pairs.of(old.estimate, _covariance(old), old.df, method, adjust)
