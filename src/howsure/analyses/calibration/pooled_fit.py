"""What the calibration of a classifier and that of a regression do alike."""

from abc import abstractmethod
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from howsure.models.beta_priors import other_beta_priors
from howsure.analyses.calibration.pooling import in_blocks, prior_trust
from howsure.analyses.calibration.shares import ClaimedShares
from howsure.core.types import Floats, Integers
from howsure.results.digits import level_text
from howsure.results.display import digits_for, interval_name, method_name, statement
from howsure.results.document import Table
from howsure.results.fit import Fit
from howsure.comparisons.quantity import Quantity
from howsure.results.result import Result
from howsure.models.symptoms import REPLICATES, Symptom

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class PooledFit(Fit):
    """An analysis whose main quantity is a function of pooled shares. Its latent is "trust"."""

    outcome: ClassVar[str] = "hits"

    shares: ClaimedShares

    @abstractmethod
    def main_error(self, shares: Floats) -> Floats:
        """The main quantity, for each row of true shares."""

    @abstractmethod
    def own_plot(self, result: Result, kind: str | None) -> "Figure":
        """The default plot, or one of `plots`."""

    def plot(self, result: Result, kind: str | None, **options: Any) -> "Figure":
        if kind in (None, *self.plots) and not options:
            return self.own_plot(result, kind)
        return super().plot(result, kind, **options)

    def simulate(self, result: Result, rows: Integers, rng: np.random.Generator) -> Floats:
        return self.shares.simulate(result.latent["trust"][rows], rng)

    def simulate_prior(self, count: int, rng: np.random.Generator) -> Floats:
        return self.shares.simulate(prior_trust(count, rng), rng)

    def log_likelihood(self, result: Result) -> Floats:
        return self.shares.log_likelihood(result.latent["trust"])

    def symptoms(self, result: Result, rng: np.random.Generator) -> list[Symptom]:
        trust = rng.choice(result.latent["trust"], REPLICATES)
        counts = np.vstack([self.shares.hits, self.shares.simulate(trust, rng)])
        surprise = self.shares.surprise(counts, np.median(trust, keepdims=True))
        finding = (
            "One bin is much further off than the others, which the pooled model does not expect. "
            "The intervals allow for this; the posterior's median and probabilities do not."
        )
        return [Symptom("most unusual bin", surprise[0], surprise[1:], finding)]

    def too_small(self) -> str:
        return "This checks the model of the gaps. For calibration itself, see the p-value."

    def other_priors(self) -> Mapping[str, Fit]:
        others = other_beta_priors(self.shares.prior).items()
        return {name: replace(self, shares=replace(self.shares, prior=p)) for name, p in others}

    def prior_draws(self, count: int, rng: np.random.Generator) -> Floats:
        def error(trust: Floats) -> Floats:
            return self.main_error(self.shares.draw_prior(trust, rng))

        bins = len(self.shares)
        return in_blocks(error, prior_trust(min(count, 10**7 // bins), rng), bins)[:, None]


def summary_table(result: Result, names: Mapping[str, str], fixed: Container[str] = ()) -> Table:
    """A row for each of several quantities without labels, under the names given.

    Those that are `fixed` by the model itself, as one sd for all items is, show no interval.
    """
    level, rows = level_text(result.level), []
    for name, text in names.items():
        quantity, confidence = result.quantity(name), result.confidence(name)
        if name in fixed:
            rows.append([text, f"{confidence.estimate:.4g}", "", "", "", "the same for every item"])
            continue
        digits, credible = digits_for(result, quantity), result.credible(name)
        rows.append([text, digits(confidence.estimate), digits.span(credible)])
        rows[-1] += [interval_name(quantity, credible)]
        rows[-1] += [digits.span(confidence), method_name(confidence.method)]
    header = ["", "observed", f"{level}\ncredible", "", f"{level}\nconfidence", ""]
    return Table(header, rows, "<>><><")


def share_columns(result: Result, quantity: Quantity, name: str) -> dict[str, list[str]]:
    """Observed shares under this name, and then their Beta and Wilson intervals."""
    digits, level = digits_for(result, quantity), level_text(result.level)
    wilson = list(filter(None, quantity.confidence["wilson"]))
    return {
        name: [digits(interval.estimate) for interval in wilson],
        f"{level} credible\nHPD": list(map(digits.span, quantity.credible(result.level, "hpd"))),
        f"{level} confidence\nWilson": list(map(digits.span, wilson)),
    }


def bounded_statement(result: Result, subject: str) -> str:
    """What the main quantity's widened interval means."""
    sentence = statement(result, result.quantity(), "these data and the pooled prior", subject)
    return sentence.replace("with probability", "with probability at least")
