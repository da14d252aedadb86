"""What a regression's calibration prints."""

from collections.abc import Container

import numpy as np

from howsure.core.types import Floats
from howsure.frequentist.calibration.area import LEVELS
from howsure.frequentist.proportions import wilson_ends
from howsure.results.answer import Answer
from howsure.results.digits import level_text, p_value_text
from howsure.results.display import ITEMS_ARE_RANDOM, column_table, statement
from howsure.results.document import Description
from howsure.results.text.calibration import share_columns, summary_table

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


def describe_forecasts(
    result: Answer, curves: dict[str, Floats], constant: Container[str]
) -> Description:
    """`curves` is what `curve_counts` gives, and `constant` names the scores that do not vary."""
    coverage, items = result.quantity("coverage"), round(curves["interval"][-1])
    levels = [level_text(level) for level in np.array(coverage.labels)]
    area = f"The area of the {result.about['curve']} curve"
    return Description(
        _curve_finding(result, curves["interval"] / items),
        [
            f"Calibration of {items:,} predictive distributions; lower is better, except for "
            "the sds' variation.",
            summary_table(result, _NAMES, constant),
            *_bias_finding(result, curves["quantile"] / items, items),
            *_sd_findings(result),
        ],
        f"{ITEMS_ARE_RANDOM} The prior is of smooth curves.",
        [
            statement(result, result.quantity(), area),
            *column_table("central\ninterval", levels, share_columns(result, coverage, "coverage")),
        ],
    )


def _curve_finding(result: Answer, inside: Floats) -> str:
    """The test of the curve, and which way the model errs."""
    area, levels = result.confidence(), result.quantity("coverage").labels
    assert area.p_value is not None
    nearest = levels[np.abs(np.array(levels) - result.level).argmin()]
    share, test = result.confidence("coverage", nearest).estimate, p_value_text(area.p_value)
    held = f"its {level_text(nearest)} intervals hold {share:.1%} of the outcomes"
    if area.p_value >= 1 - result.level:
        return f"The calibration curve shows no miscalibration ({test}); {held}."
    excess = (inside - LEVELS).mean()
    if abs(excess) < area.estimate / 2:
        return f"The model is miscalibrated ({test}) in shape, more than in width; {held}."
    side, width = ("over", "narrow") if excess < 0 else ("under", "wide")
    return f"The model is {side}confident ({test}): its intervals are mostly too {width}; {held}."


def _bias_finding(result: Answer, below: Floats, items: int) -> list[str]:
    """A third test, so it is held to a stricter level."""
    above = 1 - below[len(LEVELS) // 2]
    lower, upper = wilson_ends(above, items, 1 - (1 - result.level) / 10)
    if lower <= 0.5 <= upper:
        return []
    side = "low" if above > 0.5 else "high"
    return [f"It predicts too {side}: {above:.1%} of outcomes are above its median."]


def _sd_findings(result: Answer) -> list[str]:
    p_value, ratio = result.confidence("ence").p_value, result.about["ratios"].ratio
    assert p_value is not None
    test = p_value_text(p_value)
    span = " to ".join(dict.fromkeys(f"{end:.3g}" for end in (ratio.min(), ratio.max())))
    if p_value < 1 - result.level:
        sizes = f"by bin, errors are {span} times the size claimed"
        sentences = [f"The sds do not match the errors ({test}): {sizes}."]
    else:
        sentences = [f"Bins of similar sds show no mismatch with their errors ({test})."]
    if result.confidence("cv").estimate < _FLAT:
        sentences.append("The sds hardly vary, so they say nothing of which predictions are worse.")
    return sentences
