"""What a seed study adds to the difference between two configs."""

import numpy as np
from scipy import special

from howsure.comparisons.quantity import Quantity
from howsure.core.groups import label_text
from howsure.core.types import UNIT, Floats
from howsure.frequentist.seeds.intervals import SeedEstimates
from howsure.frequentist.seeds.study import OWN_TERMS
from howsure.models.closed_forms.posterior import Draws
from howsure.models.seeds.model import seed_model, term_sds
from howsure.models.seeds.quantities import STUDENT_DF
from howsure.results.answer import Answer
from howsure.results.derived.difference import Counterpart
from howsure.results.digits import chance


def counterpart(result: Answer, quantity: Quantity, a: int, b: int) -> Counterpart:
    """What the two are paired on, and `run_wins`."""
    if quantity.name != "mean":
        return Counterpart(f"in {quantity.name}")
    shared = " and ".join(SeedEstimates(seed_model(result.model).study).paired_on(a, b))
    basis = f"paired on {shared}" if shared else "from independent runs"
    wins = _run_wins(result, a, b)
    posterior = Draws(wins.reshape(quantity.posterior.values.shape[:2]))
    first, second = (label_text(quantity.labels[i]) for i in (a, b))
    remark = f"One new run of {first} beats one of {second} with probability {chance(wins.mean())}."
    run_wins = Quantity("run_wins", posterior, bounds=UNIT, percent=True)
    return Counterpart(basis, quantities=[run_wins], remarks=[remark])


def _run_wins(result: Answer, a: int, b: int) -> Floats:
    """The two runs have seeds of their own but one fold, whose shared effect cancels."""
    model, means = seed_model(result.model), result.quantity("mean").draws
    variance = np.zeros(len(means))
    for term, sds in term_sds(result.latent).items():
        if term != "fold":
            both = sds[:, [a, b]] if term in OWN_TERMS else sds * model.study.loadings(term)[[a, b]]
            variance += (both**2).sum(axis=1)
    lead = (means[:, a] - means[:, b]) * (1 if result.better == "higher" else -1)
    if model.student:
        return special.stdtr(STUDENT_DF, lead / np.sqrt(2 * variance))
    return special.ndtr(lead / np.sqrt(variance))
