"""A classifier's calibration: its bins, its calibration errors and its scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from howsure.analyses.calibration.gaps import GapTest, with_random_weights
from howsure.analyses.calibration.pooled_fit import (
    PooledFit,
    bounded_statement,
    share_columns,
    summary_table,
)
from howsure.analyses.calibration.pooling import (
    MOST_TRUST,
    CalibrationError,
    draw_trusts,
    error_draws,
)
from howsure.analyses.calibration.scores import MeanScore
from howsure.core.interval import Interval
from howsure.core.types import UNIT, Floats, Label
from howsure.inference.recipe import Recipe
from howsure.results.digits import p_value_text
from howsure.results.display import column_table, digits_for
from howsure.results.document import Block
from howsure.results.fit import Solution
from howsure.comparisons.quantity import Quantity
from howsure.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMES = {"ece": "ECE", "mce": "MCE", "brier": "Brier score", "log_loss": "log loss"}


@dataclass(frozen=True, eq=False)
class BinnedCalibration(PooledFit):
    """The bins that hold any prediction.

    Attributes
    ----------
    labels : tuple
        Each bin's number, or for class-wise calibration its (class, number).
    edges : array
        Each bin's lower and upper edge, as (bin, 2).
    items : int
    bins : int
        The number of bins, with the empty ones.
    """

    analysis: ClassVar[str] = "calibration"
    plots: ClassVar[tuple[str, ...]] = ("reliability",)

    labels: tuple[Label, ...]
    edges: Floats
    items: int
    kind: str
    bins: int
    binning: str
    scores: tuple[MeanScore, ...]

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        shares, wilson = self.shares, self.shares.wilson(level)
        latent, diagnostics = draw_trusts({"trust": shares}, self.recipe(), engine, rng)
        draws = error_draws(
            lambda trust: self._errors(shares.draw(trust, rng)), latent["trust"], len(self.labels)
        )
        ece, mce = self.confidence(level, wilson)
        accuracy = Quantity(
            "accuracy",
            shares.posterior(rng),
            self.labels,
            "bin",
            {"wilson": wilson},
            bounds=UNIT,
            percent=True,
            better="higher",
        )
        quantities = [
            CalibrationError.of("ece", draws[:, 0], ece, 1),
            CalibrationError.of("mce", draws[:, 1], mce, 1),
            *(score.quantity(level, rng) for score in self.scores),
            accuracy,
        ]
        return Solution(quantities, diagnostics, latent)

    def confidence(self, level: float, wilson: list[Interval]) -> tuple[Interval, Interval]:
        """The confidence intervals of ECE and MCE, given those of the bins."""
        shares = self.shares
        # An item counts once for every class, which at most doubles a variance.
        test = GapTest(shares, level, 2 if self.kind == "class-wise" else 1)
        ends = np.array([(interval.lower, interval.upper) for interval in wilson])
        reach = np.abs(ends - shares.claimed[:, None]).max()
        ece = with_random_weights(test.mean_gap(), shares.weights, shares.gaps, self.items)
        mce = test.largest_gap(max(reach, ece.upper))
        return ece, replace(mce, lower=max(mce.lower, ece.lower))

    def main_error(self, shares: Floats) -> Floats:
        return self._errors(shares)[:, 0]

    def _errors(self, shares: Floats) -> Floats:
        """ECE and MCE, a row for each row of the bins' true accuracies."""
        sizes = np.abs(shares - self.shares.claimed)
        return np.column_stack([sizes @ self.shares.weights, sizes.max(axis=1)])

    def recipe(self) -> Recipe:
        return Recipe("calibration.pooled_shares", self.shares.arrays(), {"most": MOST_TRUST})

    def observed(self) -> Mapping[str, Any]:
        from howsure.core.groups import coordinate

        columns = {
            "hits": self.shares.hits,
            "n": self.shares.n,
            "confidence": self.shares.claimed,
            "lower_edge": self.edges[:, 0],
            "upper_edge": self.edges[:, 1],
            "bin": coordinate(self.labels),
        }
        return {name: ("bin", values) for name, values in columns.items()}

    def own_plot(self, result: Result, kind: str | None) -> "Figure":
        from howsure.analyses.calibration.plots import plot_reliability

        return plot_reliability(result, self)

    def describe(self, result: Result) -> list[Block]:
        bins = f"{self.bins:,} {self.binning} bin{'s' * (self.bins > 1)}"
        heading = f"{self.kind.capitalize()} calibration of {self.items:,} predictions, in {bins}"
        return [
            f"{heading}; lower is better.",
            summary_table(result, _NAMES),
            self._finding(result),
            bounded_statement(result, "the ECE of these bins"),
            "The items are treated as a random sample.",
            "",
            *self._bin_table(result),
        ]

    def _finding(self, result: Result) -> str:
        """The test of calibration, and which way the model errs."""
        shares, p_value = self.shares, result.confidence().p_value
        assert p_value is not None
        test = p_value_text(p_value)
        if p_value >= 1 - result.level:
            return f"These data show no miscalibration ({test}), but cannot prove there is none."
        claimed, seen = shares.weights @ shares.claimed, shares.hits.sum() / shares.n.sum()
        excess = -shares.weights * shares.gaps
        leanings: dict[str, Any] = {}
        if self.kind == "top-label":
            both = f"its mean confidence is {claimed:.1%} and its accuracy {seen:.1%}"
            leanings[f"overconfident ({test}): {both}"] = excess.sum()
            leanings[f"underconfident ({test}): {both}"] = -excess.sum()
        else:
            outward = excess @ np.sign(shares.claimed - seen)
            leanings[f"overconfident ({test}): its probabilities are too extreme"] = outward
            leanings[f"underconfident ({test}): its probabilities are too moderate"] = -outward
            both = f"its mean probability is {claimed:.1%}, and {seen:.1%} of items are positive"
            leanings[f"miscalibrated ({test}): {both}"] = abs(excess.sum()) * (1 + 1e-9)
        words, share = max(leanings.items(), key=lambda leaning: leaning[1])
        if share < np.abs(excess).sum() / 2:
            words = f"miscalibrated ({test}): too sure in some bins and not sure enough in others"
        return f"The model is {words}."

    def _bin_table(self, result: Result) -> list[Block]:
        if self.kind == "class-wise":
            return [f"table() has the {len(self.labels):,} bins of all classes."]
        quantity, top = result.quantity("accuracy"), self.kind == "top-label"
        claims = list(map(digits_for(result, quantity), self.shares.claimed))
        places = int(np.clip(1 - np.log10(max(np.diff(self.edges).min(), 1e-9)), 3, 6))
        columns = {
            "range": [f"{low:.{places}f} to {high:.{places}f}" for low, high in self.edges],
            "items": [f"{n:,.0f}" for n in self.shares.n],
            f"mean\n{'confidence' if top else 'probability'}": claims,
            **share_columns(result, quantity, "accuracy" if top else "share\npositive"),
        }
        return column_table("bin", self.labels, columns)
