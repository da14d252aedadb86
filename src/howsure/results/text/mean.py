"""What a mean prints, and the words for the models of means."""

from howsure.models.base import Joint, Model
from howsure.models.beta_priors import prior_text
from howsure.models.binomial import BetaBinomial
from howsure.models.means.dirichlet import DirichletMeans
from howsure.models.means.student import StudentMeans
from howsure.results.answer import Answer
from howsure.results.display import estimate_text, interval_table, of_model, score_name, statement
from howsure.results.document import Description

# Less prior mass than this at each bound is not worth a mention.
_LEAST_MASS = 0.005


def describe_mean(result: Answer, model: Model, basis: str) -> Description:
    """The intervals, what they mean, and what they come from."""
    quantity = result.quantity()
    score = f" {score_name(result)}" if result.scale.names else ""
    return Description(
        statement(result, quantity, f"The mean{score}{of_model(result)}"),
        [interval_table(result, quantity, f"mean {estimate_text(result, quantity)}")],
        f"{basis} The model has {model_text(model)}.",
    )


def model_text(model: Model) -> str:
    """What is assumed, to follow "The model has"."""
    match model:
        case Joint():
            return model_text(model.parts[0])
        case BetaBinomial():
            return prior_text(model.prior)
        case DirichletMeans():
            return f"the Bayesian bootstrap's weights, with {prior_mass_text(model)}"
        case StudentMeans(prior=(mean, sd)):
            return f"a Normal({mean:g}, {sd:g}) prior"
    return "a flat prior"


def prior_mass_text(model: DirichletMeans) -> str:
    """Such as "prior mass 1 in the tails and 0.4 at each bound"."""
    masses = {"in the tails": 1 - model.on_bounds.min(), "at each bound": model.prior_mass}
    parts = [f"{mass:.2g} {place}" for place, mass in masses.items() if mass > _LEAST_MASS]
    return f"prior mass {' and '.join(parts)}"
