"""A regression's calibration: its curve, its bins of sds and its scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from howsure.analyses.calibration.gaps import GapTest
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
from howsure.analyses.calibration.shares import ClaimedShares
from howsure.analyses.regression_calibration.curve import area_interval, area_of_splits
from howsure.analyses.regression_calibration.ratios import ErrorRatios
from howsure.core.types import UNIT, Floats
from howsure.frequentist.proportions import wilson_ends
from howsure.inference.recipe import Recipe
from howsure.results.digits import level_text, p_value_text
from howsure.results.display import column_table
from howsure.results.document import Block
from howsure.results.fit import Solution
from howsure.comparisons.quantity import Quantity
from howsure.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMES = {
    "miscalibration_area": "miscalibration area",
    "ence": "ENCE",
    "sharpness": "sharpness",
    "crps": "CRPS",
    "nll": "NLL",
    "cv": "variation of the sds",
}
# Sds whose coefficient of variation is below this are, in effect, one number.
_FLAT = 0.01


@dataclass(frozen=True, eq=False)
class ForecastCalibration(PooledFit):
    """Predictive distributions against their outcomes. `shares` are the splits of the curve.

    Attributes
    ----------
    curve : {"interval", "quantile"}
    counts : array
        The number of outcomes up to each of `curve.LEVELS`.
    levels, covered : array
        Levels of central intervals, and the number of outcomes in each.
    lean : float
        By how much central intervals' coverage exceeds their level, on average.
    above : float
        The number of outcomes above their predicted median.
    """

    analysis: ClassVar[str] = "regression_calibration"
    plots: ClassVar[tuple[str, ...]] = ("curve", "errors")

    curve: str
    counts: Floats
    levels: Floats
    covered: Floats
    lean: float
    above: float
    ratios: ErrorRatios
    scores: tuple[MeanScore, ...]

    @property
    def items(self) -> int:
        """The number of predictions."""
        return round(self.counts[-1])

    def solve(self, level: float, engine: str, rng: np.random.Generator) -> Solution:
        shares, ratios = self.shares, self.ratios
        parts = {"trust": shares, "scale_trust": ratios}
        latent, diagnostics = draw_trusts(parts, self.recipe(), engine, rng)  # type: ignore[arg-type]
        area = error_draws(
            lambda t: area_of_splits(shares.draw(t, rng)), latent["trust"], len(shares)
        )
        ence = np.abs(ratios.draw(latent["scale_trust"], rng) - 1).mean(axis=1)
        n = np.full(len(self.levels), float(self.items))
        central = ClaimedShares(self.covered, n, self.levels, shares.prior)
        coverage = Quantity(
            "coverage",
            central.posterior(rng),
            tuple(self.levels.tolist()),
            "level",
            {"wilson": central.wilson(level)},
            bounds=UNIT,
            percent=True,
            better="higher",
        )
        quantities = [
            CalibrationError.of(
                "miscalibration_area", area, area_interval(self.counts, level), 0.5
            ),
            CalibrationError.of("ence", ence, GapTest(ratios, level).mean_gap(), np.inf),
            *(score.quantity(level, rng) for score in self.scores),
        ]
        quantities[-1] = replace(quantities[-1], better="higher")
        return Solution([*quantities, coverage], diagnostics, latent)

    def main_error(self, shares: Floats) -> Floats:
        return area_of_splits(shares)

    def recipe(self) -> Recipe:
        data = self.shares.arrays() | {"shape": self.ratios.shape, "ratio": self.ratios.ratio}
        return Recipe("calibration.pooled_shares_and_scales", data, {"most": MOST_TRUST})

    def observed(self) -> Mapping[str, Any]:
        ratios = self.ratios
        return {
            "hits": ("split", self.shares.hits),
            "n": ("split", self.shares.n),
            "items": ("bin", ratios.n),
            "rmse": ("bin", ratios.rmse),
            "rmv": ("bin", ratios.rmv),
        }

    def own_plot(self, result: Result, kind: str | None) -> "Figure":
        from howsure.analyses.regression_calibration.plots import plot_forecasts

        return plot_forecasts(result, self, self.plots if kind is None else (kind,))

    def describe(self, result: Result) -> list[Block]:
        columns = share_columns(result, result.quantity("coverage"), "coverage")
        levels = [level_text(level) for level in self.levels]
        return [
            f"Calibration of {self.items:,} predictive distributions; lower is better, except for "
            "the sds' variation.",
            summary_table(result, _NAMES, [s.name for s in self.scores if s.constant]),
            *self._findings(result),
            bounded_statement(result, f"the area of the {self.curve} curve"),
            "The items are treated as a random sample.",
            "",
            *column_table("central\ninterval", levels, columns),
        ]

    def _findings(self, result: Result) -> list[str]:
        """The tests of the curve and of the sds, and which way the model errs."""
        area, ence, alpha = result.confidence(), result.confidence("ence"), 1 - result.level
        assert area.p_value is not None and ence.p_value is not None
        test, position = p_value_text(area.p_value), np.abs(self.levels - result.level).argmin()
        held = (
            f"its {level_text(self.levels[position])} intervals hold "
            f"{self.covered[position] / self.items:.1%} of the outcomes"
        )
        if area.p_value >= alpha:
            found = [f"The calibration curve shows no miscalibration ({test}); {held}."]
        elif abs(self.lean) < area.estimate / 2:
            found = [f"The model is miscalibrated ({test}) in shape, more than in width; {held}."]
        else:
            side, width = ("over", "narrow") if self.lean < 0 else ("under", "wide")
            verdict = f"The model is {side}confident ({test}): its intervals are mostly too {width}"
            found = [f"{verdict}; {held}."]

        # A third test, so it is held to a stricter level.
        lower, upper = wilson_ends(share := self.above / self.items, self.items, 1 - alpha / 10)
        if not lower <= 0.5 <= upper:
            side = "low" if share > 0.5 else "high"
            found.append(f"It predicts too {side}: {share:.1%} of outcomes are above its median.")

        test, ratio = p_value_text(ence.p_value), self.ratios.ratio
        span = " to ".join(dict.fromkeys(f"{end:.3g}" for end in (ratio.min(), ratio.max())))
        if ence.p_value < alpha:
            found.append(
                f"The sds do not match the errors ({test}): by bin, errors are {span} times the "
                "size claimed."
            )
        else:
            found.append(f"Bins of similar sds show no mismatch with their errors ({test}).")
        if result.confidence("cv").estimate < _FLAT:
            found.append("The sds hardly vary, so they say nothing of which predictions are worse.")
        return found
