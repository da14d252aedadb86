"""The Beta priors of a proportion."""

from howsure.models.base import STRENGTHS

type BetaPrior = tuple[float, float]

UNIFORM = (1.0, 1.0)
NAMED_PRIORS = {"uniform": UNIFORM, "jeffreys": (0.5, 0.5)}


def is_informative(prior: BetaPrior) -> bool:
    """Whether it is worth more than one answer of either kind."""
    return max(prior) > 1


def other_beta_priors(prior: BetaPrior) -> dict[str, BetaPrior]:
    """The usual weak priors, and for an informative one, half and twice its weight."""
    a, b = prior
    others = {"uniform": (1.0, 1.0), "Jeffreys": (0.5, 0.5), "Beta(2, 2)": (2.0, 2.0)}
    if a + b > 4:
        others |= {name: (k * a, k * b) for name, k in STRENGTHS.items()}
    return {name: other for name, other in others.items() if other != prior}


def prior_text(prior: BetaPrior) -> str:
    """Such as "a Beta(1, 1) prior"."""
    return f"a Beta({prior[0]:.6g}, {prior[1]:.6g}) prior"
