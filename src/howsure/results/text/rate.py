"""What a rate prints."""

from howsure.core.errors import counted
from howsure.models.negative_binomial import NegativeBinomialRate
from howsure.models.poisson import NAMED_PRIORS, GammaPoisson
from howsure.results.answer import Answer
from howsure.results.display import estimate_text, interval_table, statement
from howsure.results.document import Description


def describe_rate(result: Answer, model: GammaPoisson) -> Description:
    """The intervals, what they mean, and what was treated as random."""
    quantity, (a, b) = result.quantity(), model.prior
    totals = f"{counted(int(model.events.sum()), 'event')} in {model.exposure.sum():,.10g}"
    prior = f"a Gamma({a:.6g}, {b:.6g}) prior"
    if model.prior == NAMED_PRIORS["uniform"]:
        prior = "a flat prior"
    basis = "The events are treated as independent."
    if isinstance(model, NegativeBinomialRate):
        basis = (
            f"The {len(model.events):,} rows are treated as a random sample, and may have rates "
            "of their own."
        )
    return Description(
        statement(result, quantity, "The rate per unit of exposure"),
        [interval_table(result, quantity, f"rate {estimate_text(result, quantity)} ({totals})")],
        f"{basis} The model has {prior}.",
    )
