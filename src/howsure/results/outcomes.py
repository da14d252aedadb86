"""The quantities of right and wrong answers, which `accuracy` and `mean` share."""

from dataclasses import replace
from functools import partial

from howsure.comparisons.quantity import Quantity
from howsure.core.interval import Interval, by_method
from howsure.core.types import UNIT, Better, Bounds
from howsure.frequentist.clustered import clustered_wilson
from howsure.frequentist.proportions import PROPORTION_METHODS, wilson_for_size, wilson_intervals
from howsure.inference.sample import Sample
from howsure.models.base import Joint, Model
from howsure.models.beta_priors import is_informative
from howsure.models.binomial import BetaBinomial
from howsure.models.means.outcomes import clusters_in
from howsure.results.slices import Part


def outcome_quantities(
    model: Model, sample: Sample, name: str, level: float, bounds: Bounds, informative: bool
) -> list[Quantity]:
    """The score with the intervals of a proportion, and for clusters their correlation."""
    others = []
    if clusters_in(model) is not None:
        others.append(Quantity("correlation", sample["correlation"], bounds=UNIT))
    confidence = by_method(*outcome_intervals(model, bounds, level))
    score = Quantity(name, sample[name], confidence=confidence, bounds=bounds)
    return [replace(score, percent=name == "accuracy", uses_median=informative), *others]


def share_quantity(model: BetaBinomial, sample: Sample, level: float, better: Better) -> Quantity:
    """A share for each of the model's labels, with Wilson's intervals."""
    return Quantity(
        model.name,
        sample[model.name],
        model.labels,
        model.dim,
        {"wilson": wilson_intervals(model.correct, model.n, level)},
        bounds=UNIT,
        percent=True,
        better=better,
        uses_median=is_informative(model.prior),
    )


def outcome_intervals(model: Model, bounds: Bounds, level: float) -> list[Interval]:
    """The confidence intervals, the recommended one first."""
    if (clusters := clusters_in(model)) is not None:
        intervals = [clustered_wilson(clusters, level)]
    else:
        assert isinstance(model, BetaBinomial)
        correct, n = model.correct[0], model.n[0]
        if model.is_whole:
            methods = PROPORTION_METHODS.values()
            intervals = [method(int(correct), int(n), level=level) for method in methods]
        else:
            intervals = [wilson_for_size(correct / n, n, level, "wilson")]
    return [interval.rescaled(bounds) for interval in intervals]


def outcome_part(model: Model, name: str, bounds: Bounds) -> Part:
    """The same as one slice, which has no use for the correlation."""
    own = model.parts[0] if isinstance(model, Joint) else model
    return Part(own, name, partial(outcome_intervals, model, bounds))
