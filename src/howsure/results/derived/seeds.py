"""What follows from a seed study: the difference between two configs, and effects."""

import numpy as np
from scipy import special

from howsure.comparisons.quantity import Quantity
from howsure.core.groups import label_text
from howsure.core.scale import sign_of
from howsure.core.types import UNIT, Floats
from howsure.frequentist.seeds.intervals import SeedEstimates
from howsure.models.closed_forms.posterior import Draws
from howsure.models.seeds.model import seed_model, term_sds
from howsure.models.seeds.quantities import STUDENT_DF
from howsure.results.answer import Answer
from howsure.results.derived.ablation import effects, factor_effects
from howsure.results.derived.difference import Counterpart
from howsure.results.digits import chance
from howsure.results.display import collapse_sentence, name_list
from howsure.results.text.seeds import doubt

__all__ = ["counterpart", "effects", "factor_effects"]


def counterpart(result: Answer, quantity: Quantity, a: int, b: int) -> Counterpart:
    """What the two are paired on, and `run_wins`."""
    if quantity.name != result.quantity().name:
        return Counterpart(f"in {quantity.name}")
    study = seed_model(result.model).study
    shared = SeedEstimates(study).paired_on(a, b)
    shared += [factor.name for factor in study.crossed if factor.covariance[a, b]]
    basis = f"paired on {name_list(shared)}" if shared else "from independent runs"
    wins = _run_wins(result, a, b)
    posterior = Draws(wins.reshape(quantity.posterior.values.shape[:2]))
    first, second = (label_text(quantity.labels[i]) for i in (a, b))
    remark = f"One new run of {first} beats one of {second} with probability {chance(wins.mean())}."
    run_wins = Quantity("run_wins", posterior, bounds=UNIT, percent=True)
    remarks = [collapse_sentence(result, [quantity.labels[a], quantity.labels[b]]) or remark]
    remarks += [doubt(result, study, a, b)] if study.crossed else []
    return Counterpart(basis, quantities=[run_wins], remarks=remarks)


def _run_wins(result: Answer, a: int, b: int) -> Floats:
    """The two runs have seeds of their own but one fold, whose shared effect cancels."""
    model, means = seed_model(result.model), result.quantity().draws
    variance = np.zeros(len(means))
    for term, sds in term_sds(result.latent).items():
        families = model.study.families.get(term)
        is_common = term == "family_fold" and families and families.group[a] == families.group[b]
        if term != "fold" and not is_common:
            both = sds[:, model.study.owners(term)[[a, b]]] * model.study.loadings(term)[[a, b]]
            variance += (both**2).sum(axis=1)
    lead = (means[:, a] - means[:, b]) * sign_of(result.better)
    if model.student:
        return special.stdtr(STUDENT_DF, lead / np.sqrt(2 * variance))
    return special.ndtr(lead / np.sqrt(variance))
