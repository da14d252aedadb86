"""Version 1's `VarianceStudy`."""

from dataclasses import replace
from typing import Any

from howsure.core.groups import Factor, repeats
from howsure.frequentist.anova import MeanSquares
from howsure.frequentist.henderson import Anova
from howsure.models.variance import VarianceModel
from howsure.results.answer import Answer


def upgrade(old: Any, result: Answer) -> Answer:
    """The file has the runs in order of score, and numbers for their levels."""
    design, saved = old.design, old.design.squares
    squares = MeanSquares(saved.sources, saved.squares, saved.df, saved.expected, saved.floor)
    sources = (Factor.of(*pair) for pair in zip(saved.sources, design.codes, strict=True))
    effects = tuple(source for source in sources if repeats(source.codes))
    # The file does not say whether its layout is balanced. The general route suits both.
    anova = Anova(squares, effects, design.mean, design.mean_weights, is_balanced=False)
    model = VarianceModel(old.values, anova, old.bounds, old.prior, old.reach)
    return replace(result, model=model)
