"""The win rate that a difference in ratings implies."""

import numpy as np
from scipy import special

from howsure.comparisons.quantity import Quantity
from howsure.core.groups import label_text
from howsure.core.interval import Interval, by_method
from howsure.core.types import UNIT
from howsure.data.matches import ELO
from howsure.models.closed_forms.posterior import Draws
from howsure.results.answer import Answer
from howsure.results.derived.difference import Counterpart
from howsure.results.display import with_interval


def counterpart(result: Answer, quantity: Quantity, a: int, b: int) -> Counterpart:
    """Adds the `win_rate` of the model at position a against that at b."""
    if quantity.pairs is None or (gap := quantity.pairs.alone(a, b, result.level)) is None:
        return Counterpart()
    share, lower, upper = special.expit(np.array([gap.estimate, gap.lower, gap.upper]) / ELO)
    ratings = quantity.posterior.values
    win_rate = Quantity(
        "win_rate",
        Draws(special.expit((ratings[..., a] - ratings[..., b]) / ELO)),
        confidence=by_method(Interval(share, lower, upper, gap.level, "confidence", gap.method)),
        bounds=UNIT,
        percent=True,
        uses_median=quantity.uses_median,
    )
    first, second = (label_text(quantity.labels[i]) for i in (a, b))
    remark = (
        f"{first} is expected to win {with_interval(result, win_rate)} of votes against {second}, "
        "with a tie as half."
    )
    return Counterpart("in Elo points", quantities=[win_rate], remarks=[remark])
