"""The rate of events whose counts may vary more than Poisson counts do."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from howsure.core.blocks import blocks
from howsure.core.checks import seed_from
from howsure.core.types import Floats
from howsure.models.base import NamedDraws
from howsure.models.closed_forms.grids import shares_below, zoomed
from howsure.models.closed_forms.posterior import Posterior, Tabulated
from howsure.models.poisson import GammaPoisson
from howsure.models.symptoms import REPLICATES, Symptom

# The rate's grid reaches this far each way in its log, in steps of this much in the arcsinh of its
# Poisson standard errors.
_REACH, _STEP = 14.0, 0.08
_DISPERSIONS = 32
_BLOCK = 1_000_000


@dataclass(frozen=True, eq=False)
class NegativeBinomialRate(GammaPoisson):
    """Negative binomial counts, with at least one event among them.

    A row's variance is proportional to its mean: the NB1 of Cameron and Trivedi (1986). So the
    likelihood peaks at all events over all exposure, even where long rows have another rate than
    short ones, which it would not if each row's rate had the same variance (their NB2).

    Under NB2, though, the longest rows dominate the total's error, which is then `unevenness` times
    as overdispersed. The model assumes that cautious case, and a factor that is common to all rows
    carries the difference. With equal exposures the two agree, and there is no such factor.

    Attributes
    ----------
    stated : bool
        Whether overdispersion is expected. If not, more of its prior lies near Poisson.
    """

    stated: bool

    @cached_property
    def unevenness(self) -> float:
        """Kish's design effect of the exposures: their mean square over their squared mean."""
        return 1 + float(np.var(self.exposure / self.exposure.mean()))

    @property
    def power_shape(self) -> float:
        """`dispersion_power` is Beta(this, 1). A half is what kept three rows at 93% coverage."""
        return 1.0 if self.stated else 0.5

    def define(self, pm: Any) -> None:
        observed = self.add_observed_dim(pm)
        rate = pm.Gamma("rate", *self.proper_prior)
        excess = self._excess(pm.Beta("dispersion_power", self.power_shape, 1))
        pm.Deterministic("dispersion", 1 + excess * (self.events.sum() + 1))
        if self._is_uneven:
            rate = rate * self._common_factor(excess, pm.Normal("common_effect"))
        pm.NegativeBinomial(
            "events",
            mu=rate * self.exposure,
            alpha=self.unevenness / excess * self._shares,
            observed=observed.values,
            dims="row",
        )

    def closed_form(self, rng: np.random.Generator) -> dict[str, Posterior]:
        log_rates = self._log_rates
        joint = self._log_joint(log_rates, self._quantiles)
        density = np.exp(joint - joint.max()).sum(axis=(1, 2))
        below = shares_below(log_rates, density)
        return {"rate": Tabulated(np.exp(log_rates), below, seed_from(rng))}

    def latent(self, draws: NamedDraws, rng: np.random.Generator) -> NamedDraws:
        """A cell of the grid given each rate, and then a point within that cell."""
        log_rates, quantiles, effects = np.log(draws["rate"][:, 0]), self._quantiles, self._effects
        cells = np.empty(len(log_rates), int)
        for some in blocks(len(log_rates), len(quantiles) * len(effects), _BLOCK):
            joint = self._log_joint(log_rates[some], quantiles)
            below = special.softmax(joint.reshape(len(joint), -1), axis=1).cumsum(axis=1)
            cells[some] = (below[:, :-1] < rng.random((len(joint), 1))).sum(axis=1)
        first, second = np.divmod(cells[:, None], len(effects))
        return {
            "dispersion_power": _in_cells(quantiles, first, rng) ** (1 / self.power_shape),
            "common_effect": _in_cells(effects, second, rng),
        }

    def symptoms(self, draws: NamedDraws, rng: np.random.Generator) -> list[Symptom]:
        rates = {"rate": rng.choice(draws["rate"], REPLICATES)}
        excess = self._excess(self.latent(rates, rng)["dispersion_power"][:, 0])
        found = self._prior_conflict(rng.gamma(1 / excess, excess), rng)
        if not self.stated:
            advice = "The intervals allow for this, but look for what sets the rows apart."
            found += self._overdispersion(advice, rng)
        return found

    # These two serve both PyMC's variables and NumPy's arrays.

    def _excess(self, power: Any) -> Any:
        """The total's squared coefficient of variation, beyond Poisson's.

        Its dispersion runs from 1 to that of two equal bursts. Any more would leave the rate's
        posterior with no upper end but the prior's.
        """
        total = self.events.sum()
        return np.expm1(power * np.log1p(total / 2)) / (total + 1)

    def _common_factor(self, excess: Any, effect: Any) -> Any:
        """A lognormal with a mean of 1, and the part of the `excess` that NB1 leaves out."""
        variance = np.log1p(excess * (1 - 1 / self.unevenness))
        return np.exp(np.sqrt(variance) * effect - variance / 2)

    @property
    def _is_uneven(self) -> bool:
        return self.unevenness > 1

    @cached_property
    def _shares(self) -> Floats:
        return self.exposure / self.exposure.sum()

    @cached_property
    def _distinct_rows(self) -> tuple[Floats, Floats, Floats]:
        """Among rows with any event: each distinct count and share, and how many rows have it."""
        # As complex numbers, pairs sort far faster than as rows.
        pairs = (self.events + 1j * self._shares)[self.events > 0]
        distinct, copies = np.unique(pairs, return_counts=True)
        return distinct.real, distinct.imag, copies.astype(float)

    @cached_property
    def _log_rates(self) -> Floats:
        """A grid that is fine near the Poisson posterior, and near any informative prior."""
        a, b = self.proper_prior
        gammas = [(a + float(self.events.sum()), b + float(self.exposure.sum()))]
        if self.prior[1]:
            gammas.append((a, b))
        grids = []
        for shape, inverse_scale in gammas:
            precision = np.sqrt(max(shape, 1))
            end = np.arcsinh(_REACH * precision)
            steps = np.sinh(np.arange(-end, end, _STEP)) / precision
            grids.append(np.log(shape / inverse_scale) + steps)
        return np.unique(np.concatenate(grids))

    @cached_property
    def _quantiles(self) -> Floats:
        """An even grid of `dispersion_power`'s prior quantiles, over the posterior's bulk."""
        log_rates = self._log_rates[::3]
        widths = np.gradient(log_rates)[:, None, None]

        def log_marginal(quantiles: Floats) -> Floats:
            return special.logsumexp(self._log_joint(log_rates, quantiles), (0, 2), widths)

        return zoomed(log_marginal, np.linspace(1e-4, 1, _DISPERSIONS))[0]

    @cached_property
    def _effects(self) -> Floats:
        """A grid of `common_effect`, in steps of under its sd given the rate."""
        if not self._is_uneven:
            return np.zeros(1)
        return np.linspace(-5, 5, int(14 * np.sqrt(self.unevenness)))

    def _log_joint(self, log_rates: Floats, quantiles: Floats) -> Floats:
        """The log posterior, as (rate, dispersion, common effect), with the trapezoid's weights."""
        excess = self._excess(quantiles ** (1 / self.power_shape))[:, None]
        shapes = self.unevenness / excess
        # The rows enter only through their total, and a term in which the rate plays no part.
        events, shares, copies = self._distinct_rows
        of_rows = np.array([[-special.betaln(events, shape * shares) @ copies] for shape in shapes])
        of_rows[[0, -1]] -= np.log(2)

        log_rates = log_rates[:, None, None]
        rates, (a, b) = np.exp(log_rates), self.proper_prior
        odds = rates * (self._common_factor(excess, self._effects) * self.exposure.sum() / shapes)
        of_total = -self.events.sum() * np.log1p(1 / odds) - shapes * np.log1p(odds)
        return of_total + (of_rows - self._effects**2 / 2) + (a * log_rates - b * rates)


def _in_cells(grid: Floats, places: np.ndarray, rng: np.random.Generator) -> Floats:
    """Uniform points within half a step of these places of an even grid, and within its ends."""
    lower, upper = (np.clip(places + side, 0, len(grid) - 1) for side in (-0.5, 0.5))
    return np.interp(rng.uniform(lower, upper), np.arange(len(grid)), grid)
