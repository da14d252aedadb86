"""The posterior of `models.binomial.clustered_binomial`'s two parameters, on a grid."""

from collections.abc import Callable

import numpy as np
from scipy import special

from howsure.core.types import Floats
from howsure.models.closed_forms.grids import zoomed

# Both parameters are on the logit scale, where nothing lies further out than this.
_EDGE = 22.0


def beta_shapes(typical: Floats, correlation: Floats) -> tuple[Floats, Floats]:
    """The Beta of the clusters' own accuracies."""
    concentration = (1 - correlation) / (correlation + 1e-9)
    return typical * concentration + 1e-12, (1 - typical) * concentration + 1e-12


def draw_parameters(
    correct: Floats, n: Floats, influence: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draws of the typical accuracy and of the correlation.

    The first is known far better where the second is small, so each row has its own span.
    """
    rights, wrongs, sizes = (_tallied(counts, influence) for counts in (correct, n - correct, n))

    def log_density(typical: Floats, correlation: Floats) -> Floats:
        share, related = special.expit(typical), special.expit(correlation)
        a, b = beta_shapes(share, related)
        prior = np.log(share * (1 - share)) + np.log(related * (1 - related)) / 2
        return prior + rights(a) + wrongs(b) - sizes(a[:, :1] + b[:, :1])

    def rows_at(correlation: Floats) -> tuple[Floats, Floats]:
        """Points, and their log masses."""
        typical = np.tile(np.linspace(-_EDGE, _EDGE, 16), (len(correlation), 1))
        typical, density = zoomed(lambda x: log_density(x, correlation[:, None]), typical)
        return typical, density + np.log(typical[:, 1:2] - typical[:, :1])

    def marginal(correlation: Floats) -> Floats:
        return special.logsumexp(rows_at(correlation)[1], axis=1)

    bulk = zoomed(marginal, np.linspace(-_EDGE, _EDGE, 16))[0]
    correlation = np.linspace(bulk[0], bulk[-1], 80)
    typical = rows_at(correlation)[0]
    typical = np.linspace(typical[:, 0], typical[:, -1], 48, axis=1)
    steps = typical[:, 1] - typical[:, 0]
    masses = special.softmax(log_density(typical, correlation[:, None]) + np.log(steps)[:, None])
    row, column = np.unravel_index(rng.choice(masses.size, count, p=masses.ravel()), masses.shape)
    across, down = rng.uniform(-0.5, 0.5, (2, count))
    return (
        special.expit(typical[row, column] + across * steps[row]),
        special.expit(correlation[row] + down * (correlation[1] - correlation[0])),
    )


def _tallied(counts: Floats, influence: Floats) -> Callable[[Floats], Floats]:
    """Σ influence × log(Γ(x + count) / Γ(x)), with each distinct count computed once."""
    distinct, codes = np.unique(counts, return_inverse=True)
    weights = np.bincount(codes, influence)
    return lambda x: (
        special.gammaln(x[..., None] + distinct) @ weights - weights.sum() * special.gammaln(x)
    )
