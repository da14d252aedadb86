"""What a classifier and its curves print."""

from typing import Any

import numpy as np

from howsure.core.errors import counted
from howsure.core.groups import label_text
from howsure.results.answer import Answer
from howsure.results.digits import level_text
from howsure.results.display import (
    MOST_ROWS,
    column_table,
    digits_for,
    estimate_cells,
    estimate_text,
    interval_table,
    name_list,
    verdicts_against_zero,
    with_interval,
)
from howsure.results.document import Block

TITLES = {"roc": "ROC", "precision_recall": "Precision\N{EN DASH}recall"}
TITLES["risk_coverage"] = "Risk\N{EN DASH}coverage"
_ASSUMED = "The items are treated as a random sample, and a trained classifier as fixed."
_PRINTED_POINTS = (0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)


def describe_classifier(result: Answer, sizes: np.ndarray) -> list[Block]:
    """The accuracy, and each class's ratios. Of many classes, those with the lowest F1."""
    accuracy, f1, level = result.quantity(), result.quantity("f1"), level_text(result.level)
    extent = f"{counted(result.about['items'], 'item')} in {len(f1):,} classes"
    blocks: list[Block] = [
        interval_table(result, accuracy, f"accuracy {estimate_text(result, accuracy)} ({extent})")
    ]
    for top in (one for one in result.quantities if one.name == "top_k"):
        blocks += [
            f"Top-{k} accuracy: {with_interval(result, top, i)}." for i, k in enumerate(top.labels)
        ]
    columns = {"items": [f"{size:,}" for size in sizes]}
    for name, title in (("precision", "precision"), ("recall", "recall"), ("f1", "F1")):
        columns[f"{title}\n{level} HPD"] = estimate_cells(result, result.quantity(name))
    blocks += ["", *_worst_first(f1.labels, columns, f1.estimates(result.level))]
    for auc in (one for one in result.quantities if one.name == "auc"):
        areas = auc.estimates(result.level)
        if len(f1) == 2:
            blocks.append(f"AUC: {with_interval(result, auc, 1)}.")
        else:
            column = {f"AUC against the rest\n{level} HPD": estimate_cells(result, auc)}
            blocks += ["", *_worst_first(auc.labels, column, areas)]
    return [*blocks, _ASSUMED]


def describe_classifiers(result: Any) -> list[Block]:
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
    return [
        *result.compare(a, b).summary,
        "",
        *_worst_first(gaps.labels, columns, differences),
        *[fallen] * bool(worse),
        _ASSUMED,
    ]


def describe_operating_curve(result: Answer) -> list[Block]:
    """A few of the curve's points."""
    curve, level, label = result.quantity(), level_text(result.level), result.about["label"]
    shown = [i for i, x in enumerate(curve.labels) if x in _PRINTED_POINTS]
    digits, cells = digits_for(result, curve), estimate_cells(result, curve)
    columns = {
        f"{curve.name.replace('_', ' ')}\n{level} HPD": [cells[i] for i in shown],
        f"{level} credible\nwhole curve": [digits.span(curve.simultaneous[i]) for i in shown],
    }
    return [
        f"{TITLES[result.about['kind']]} curve{'' if label is None else f' of {label_text(label)}'}"
        f", at {len(shown)} of its {counted(len(curve), 'point')}",
        *column_table(curve.dim.replace("_", " "), [curve.labels[i] for i in shown], columns),
        _ASSUMED,
    ]


def _worst_first(labels: Any, columns: dict[str, list[str]], values: list[float]) -> list[Block]:
    """A table of classes. One that must be cut starts with the lowest values."""
    if len(labels) <= MOST_ROWS:
        return column_table("class", labels, columns)
    order = np.argsort(values, kind="stable").tolist()
    moved = {title: [cells[i] for i in order] for title, cells in columns.items()}
    return column_table("class, worst first", [labels[i] for i in order], moved)
