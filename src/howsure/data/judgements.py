"""A judge's scores of every item, and people's labels of a few."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from howsure.core.checks import present
from howsure.core.errors import InputError, counted
from howsure.core.groups import Factor, crossed, first_rows, label_text
from howsure.core.scale import Scale
from howsure.core.types import Floats, Integers
from howsure.data.numbers import read_scores
from howsure.data.observations import Question
from howsure.data.observe import observe
from howsure.data.scores import in_one_unit

_QUESTION = Question("row", ("model", "item", "attempt", "cluster", "task"))
# Each model needs this many labelled items, and one more for each judge.
_FEWEST_LABELS = 4
_MOST_JUDGES, _MOST_MODELS = 10, 200


@dataclass(frozen=True, eq=False)
class Judgements:
    """One row for each answer.

    Attributes
    ----------
    judges, raters : array
        As (row, judge) and (row, rater). A rater's cell is NaN where there is no label.
    weights : array
        Several answers of a model to one item share a weight of 1.
    unit : array
        The independent item or cluster of each row, which models may share.
    """

    judges: Floats
    raters: Floats
    weights: Floats
    model: Factor
    unit: Integers
    unit_name: str
    scale: Scale
    notes: tuple[str, ...]

    @classmethod
    def read(
        cls,
        data: Any,
        judge: Any,
        human: Any,
        roles: Mapping[str, Any],
        bounds: Any,
        percent: bool | None,
        shared: Mapping[str, Any],
    ) -> Self:
        """`shared` has `where`, `missing` and `ignore`."""
        found = observe(data, _QUESTION, roles, columns={"judge": judge, "human": human}, **shared)
        judges, humans = (found.columns.get(option, []) for option in ("judge", "human"))
        if not (judges and humans) or len(set(names := judges + humans)) < len(names):
            raise InputError("Give judge= and human= one or more columns each, and none twice.")
        if len(judges) > _MOST_JUDGES or found.count("model") > _MOST_MODELS:
            raise InputError(f"The limits are {_MOST_JUDGES} judges and {_MOST_MODELS} models.")
        numbers, notes = in_one_unit({repr(x): read_scores(found.frame[x]) for x in names})
        notes[:0] = found.notes
        values, keep = np.column_stack([one.values for one in numbers]), np.ones(len(found), bool)
        for name, column in zip(judges, values.T, strict=False):
            keep &= present(
                f"column {name!r}", column, shared["missing"], notes, rows=found.frame.index
            )
        found, values = found.take(keep), values[keep]
        raters, rows = values[:, len(judges) :], np.arange(len(found))
        if np.isnan(raters).all():
            raise InputError("No row has a human label. For the judge's score alone, use mean.")

        model = found.labels.get("model") or Factor("model", 0 * rows, ("",))
        item = found.labels["item"].codes if "item" in found.labels else rows
        if len(model.levels) > 1 and "item" not in found.labels:
            notes.append("No column names the items, so models are not paired. Give item=.")
        cells = crossed(model.codes, item)
        cluster = found.labels.get("cluster")
        scale = Scale(percent=numbers[0].percent).with_range(
            raters[~np.isnan(raters)], bounds, percent
        )
        read = cls(
            values[:, : len(judges)],
            raters,
            1 / np.bincount(cells)[cells],
            model,
            item if cluster is None else cluster.codes,
            "item" if cluster is None else "cluster",
            Scale(tuple(map(str, humans)), scale.percent, scale.bounds),
            tuple(notes),
        )
        counts, needed = read.labelled_units(), _FEWEST_LABELS + len(judges)
        if counts.min() < needed:
            owner = label_text(model.levels[np.argmin(counts)]) or "The data"
            raise InputError(
                f"{owner} has human labels on {counted(int(counts.min()), read.unit_name)}, and "
                f"needs them on at least {needed}. A judge may err differently for each model."
            )
        return read

    @property
    def is_labelled(self) -> np.ndarray:
        """For each row."""
        return ~np.isnan(self.raters).all(axis=1)

    def labelled_units(self) -> Integers:
        """For each model, the number of items or clusters that have a label."""
        models, units = self.model.codes[self.is_labelled], self.unit[self.is_labelled]
        return np.bincount(
            models[first_rows(crossed(models, units))], minlength=len(self.model.levels)
        )
