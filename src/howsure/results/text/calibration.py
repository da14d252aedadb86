"""What a classifier's calibration prints, and the tables that a regression's shares with it."""

from collections.abc import Container, Mapping

import numpy as np

from howsure.comparisons.quantity import Quantity
from howsure.frequentist.calibration.shares import ClaimedShares
from howsure.models.calibration.bins import CalibrationBins
from howsure.results.answer import Answer
from howsure.results.digits import level_text, p_value_text
from howsure.results.display import (
    ITEMS_ARE_RANDOM,
    column_table,
    digits_for,
    estimate_text,
    method_name,
    row_digits,
    span_cells,
    statement,
    value_cells,
)
from howsure.results.document import Block, Description, Table

_NAMES = {"ece": "ECE", "mce": "MCE", "brier": "Brier score", "log_loss": "log loss"}


def describe_calibration(
    result: Answer, bins: CalibrationBins, items: int, count: int
) -> Description:
    """The errors and scores, the test, and the bins. `count` includes the empty ones."""
    kind, binning = result.about["kind"], result.about["binning"]
    extent = f"{items:,} predictions, in {count:,} {binning} bin{'s' * (count > 1)}"
    finding = _finding(result, ClaimedShares(bins.hits, bins.n, bins.claimed))
    return Description(
        f"{finding} {statement(result, result.quantity(), 'Its expected calibration error (ECE)')}",
        [
            f"{kind.capitalize()} calibration of {extent}; lower is better.",
            summary_table(result, _NAMES),
        ],
        f"{ITEMS_ARE_RANDOM} The prior pools the bins, and the ECE is that of these bins.",
        _bin_table(result, bins),
    )


def summary_table(result: Answer, names: Mapping[str, str], fixed: Container[str] = ()) -> Table:
    """A row for each of several quantities without labels, under the names given.

    Those that are `fixed` by the predictor itself, as one sd for all items is, show no interval.
    """
    level, rows = level_text(result.level), []
    for name, text in names.items():
        quantity, confidence = result.quantity(name), result.confidence(name)
        if name in fixed:
            rows.append([text, f"{confidence.estimate:.4g}", "", "", "the same for every item"])
            continue
        digits = digits_for(result, quantity)
        spans = digits.span(result.credible(name)), digits.span(confidence)
        rows.append([text, estimate_text(result, quantity), *spans, method_name(confidence.method)])
    header = ["", "observed", f"{level} credible\nHPD", f"{level}\nconfidence", ""]
    return Table(header, rows, "<>>><")


def share_columns(result: Answer, quantity: Quantity, name: str) -> dict[str, list[str]]:
    """Shares under this name, and then their Beta and Wilson intervals."""
    digits, level = row_digits(result, quantity), level_text(result.level)
    return {
        name: value_cells(digits, quantity.estimates(result.level)),
        f"{level} credible\nHPD": span_cells(digits, quantity.credible(result.level, "hpd")),
        f"{level} confidence\nWilson": span_cells(digits, quantity.recommended),
    }


def _finding(result: Answer, shares: ClaimedShares) -> str:
    """The test of calibration, and which way the model errs."""
    p_value = result.confidence().p_value
    assert p_value is not None
    test = p_value_text(p_value)
    if p_value >= 1 - result.level:
        return f"These data show no miscalibration ({test}), but cannot prove there is none."

    # A way of erring is named if it explains half of the ECE, and more than any other.
    claimed, seen = shares.weights @ shares.claimed, shares.hits.sum() / shares.n.sum()
    excess = -shares.weights * shares.gaps
    ece, overall = np.abs(excess).sum(), excess.sum()
    outward = excess @ np.sign(shares.claimed - seen)
    if result.about["kind"] == "top-label":
        if abs(overall) >= ece / 2:
            side = "over" if overall > 0 else "under"
            both = f"its mean confidence is {claimed:.1%} and its accuracy {seen:.1%}"
            return f"The model is {side}confident ({test}): {both}."
    elif abs(overall) * (1 + 1e-9) >= max(abs(outward), ece / 2):
        both = f"its mean probability is {claimed:.1%}, and {seen:.1%} of items are positive"
        return f"The model is miscalibrated ({test}): {both}."
    elif abs(outward) >= ece / 2:
        side, fault = ("over", "extreme") if outward > 0 else ("under", "moderate")
        return f"The model is {side}confident ({test}): its probabilities are too {fault}."
    return (
        f"The model is miscalibrated ({test}): too sure in some bins and not sure enough in others."
    )


def _bin_table(result: Answer, bins: CalibrationBins) -> list[Block]:
    quantity, top = result.quantity("accuracy"), result.about["kind"] == "top-label"
    claims = value_cells(row_digits(result, quantity), bins.claimed)
    places = int(np.clip(1 - np.log10(max(np.diff(bins.edges).min(), 1e-9)), 3, 6))
    columns = {
        "range": [f"{low:.{places}f} to {high:.{places}f}" for low, high in bins.edges],
        "items": [f"{n:,.0f}" for n in bins.n],
        f"mean\n{'confidence' if top else 'probability'}": claims,
        **share_columns(result, quantity, "accuracy" if top else "share\npositive"),
    }
    return column_table(
        "class / bin" if result.about["kind"] == "class-wise" else "bin", bins.labels, columns
    )
