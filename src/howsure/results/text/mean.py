"""What a mean prints, and the words for the models of means."""

from howsure.models.base import Joint, Model
from howsure.models.beta_priors import prior_text
from howsure.models.binomial import BetaBinomial
from howsure.models.means.dirichlet import DirichletMeans
from howsure.models.means.student import StudentMeans
from howsure.results.answer import Answer
from howsure.results.display import estimate_text, interval_table, statement
from howsure.results.document import Block

# Less prior mass than this at each bound is not worth a mention.
_LEAST_MASS = 0.005


def describe_mean(result: Answer, model: Model, basis: str) -> list[Block]:
    """The intervals, what they mean, and what they come from."""
    quantity = result.quantity()
    return [
        interval_table(result, quantity, f"mean {estimate_text(result, quantity)}"),
        statement(result, quantity, f"these data and {model_text(model)}", "the mean"),
        basis,
    ]


def model_text(model: Model) -> str:
    """What is assumed, to follow "Given these data and"."""
    match model:
        case Joint():
            return model_text(model.parts[0])
        case BetaBinomial():
            return prior_text(model.prior)
        case DirichletMeans():
            return f"the Bayesian bootstrap, with {prior_mass_text(model)}"
        case StudentMeans(prior=(mean, sd)):
            return f"a Normal({mean:g}, {sd:g}) prior"
    return "a flat prior"


def prior_mass_text(model: DirichletMeans) -> str:
    """Such as "prior mass 1 in the tails and 0.4 at each bound"."""
    masses = {"in the tails": 1 - model.on_bounds.min(), "at each bound": model.prior_mass}
    parts = [f"{mass:.2g} {place}" for place, mass in masses.items() if mass > _LEAST_MASS]
    return f"prior mass {' and '.join(parts)}"
