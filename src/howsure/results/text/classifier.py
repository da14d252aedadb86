"""What a classifier and its curves print."""

from typing import Any

import numpy as np

from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.results.answer import PRINTED_ROWS, Answer
from howsure.results.digits import level_text
from howsure.results.display import (
    column_table,
    digits_for,
    estimate_cells,
    estimate_text,
    interval_table,
    name_list,
    statement,
    verdicts_against_zero,
    with_interval,
)
from howsure.results.document import Block, Description

TITLES = {"roc": "ROC", "precision_recall": "precision\N{EN DASH}recall"}
TITLES["risk_coverage"] = "risk\N{EN DASH}coverage"
_ASSUMED = "The items are treated as a random sample, and a trained classifier as fixed."
_PRINTED_POINTS = (0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)


def describe_classifier(result: Answer, sizes: np.ndarray) -> Description:
    """The accuracy, and each class's ratios. Of many classes, those with the lowest F1."""
    accuracy, f1, level = result.quantity(), result.quantity("f1"), level_text(result.level)
    extent = f"{counted(result.about['items'], 'item')} in {len(f1):,} classes"
    heading = f"accuracy {estimate_text(result, accuracy)}"
    further: list[Block] = [interval_table(result, accuracy, heading)]
    scores = f1.estimates(result.level)
    weakest = int(np.argmin(scores))
    conclusion = (
        f"{statement(result, accuracy, 'The accuracy')} Class {label_text(f1.labels[weakest])} has "
        f"the lowest F1, {estimate_text(result, f1, weakest)}."
    )
    columns = {"items": [f"{size:,}" for size in sizes]}
    for name, title in (("precision", "precision"), ("recall", "recall"), ("f1", "F1")):
        columns[f"{title}\n{level} HPD"] = estimate_cells(result, result.quantity(name))
    summary = [extent, *_worst_first(f1.labels, columns, scores)]
    for top in (one for one in result.quantities if one.name == "top_k"):
        summary += [
            f"Top-{k} accuracy: {with_interval(result, top, i)}." for i, k in enumerate(top.labels)
        ]
    for auc in (one for one in result.quantities if one.name == "auc"):
        if len(f1) == 2:
            summary.append(f"AUC: {with_interval(result, auc, 1)}.")
        else:
            column = {f"AUC against the rest\n{level} HPD": estimate_cells(result, auc)}
            further += ["", *_worst_first(auc.labels, column, auc.estimates(result.level))]
    return Description(conclusion, summary, _ASSUMED, further)


def describe_classifiers(result: Any) -> Description:
    """The difference in accuracy, and in each class's F1."""
    a, b = result.quantity().labels
    f1, gaps = result.quantity("f1"), result.quantity("f1_difference")
    digits, differences = digits_for(result, gaps), gaps.estimates(result.level)
    own = np.reshape(list(map(digits_for(result, f1), f1.estimates(result.level))), (2, -1))
    verdicts = verdicts_against_zero(result, gaps)
    columns = {f"F1 of\n{label_text(x)}": list(row) for x, row in zip((a, b), own, strict=True)}
    columns["difference"] = list(map(digits, differences))
    band = f"{level_text(result.level)} credible\nall at once"
    columns |= {band: list(map(digits.span, gaps.simultaneous)), "verdict": verdicts}
    worse = [
        label_text(x) for x, said in zip(gaps.labels, verdicts, strict=True) if said == "worse"
    ]
    fallen = f"On F1, {label_text(a)} is worse than {label_text(b)} for {name_list(worse or [''])}."
    overall = result.compare(a, b)
    conclusion = " ".join([overall.conclusion, *[fallen] * bool(worse)])
    table = _worst_first(gaps.labels, columns, differences)
    return Description(conclusion, table, _ASSUMED, overall.summary)


def describe_operating_curve(result: Answer) -> Description:
    """A few of the curve's points."""
    curve, level, label = result.quantity(), level_text(result.level), result.about["label"]
    shown = [i for i, x in enumerate(curve.labels) if x in _PRINTED_POINTS]
    digits, cells = digits_for(result, curve), estimate_cells(result, curve)
    columns = {
        f"{curve.name.replace('_', ' ')}\n{level} HPD": [cells[i] for i in shown],
        f"{level} credible\nwhole curve": [digits.span(curve.simultaneous[i]) for i in shown],
    }
    owner = "" if label is None else f" of {label_text(label)}"
    return Description(
        f"The {TITLES[result.about['kind']]} curve{owner} lies within its band, at all of "
        f"{counted(len(curve), 'point')}, with probability {level}.",
        column_table(curve.dim.replace("_", " "), [curve.labels[i] for i in shown], columns),
        _ASSUMED,
    )


def _worst_first(labels: Any, columns: dict[str, list[str]], values: list[float]) -> list[Block]:
    """A table of classes. One that must be cut starts with the lowest values."""
    if len(labels) <= PRINTED_ROWS:
        return column_table("class", labels, columns)
    order = np.argsort(values, kind="stable").tolist()
    moved = {title: [cells[i] for i in order] for title, cells in columns.items()}
    return column_table("class, worst first", [labels[i] for i in order], moved)
