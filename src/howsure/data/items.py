"""One system's per-item scores, from an array, a pandas Series or a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from howsure.core.checks import (
    as_floats,
    check_choice,
    check_lengths,
    check_missing,
    check_unused,
    present,
)
from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import (
    Clusters,
    Factor,
    cluster_by_rule,
    first_rows,
    is_cluster_rule,
    label_text,
    repeats,
    require_nested,
)
from howsure.core.scale import Scale, is_binary, resolve_resolution, rounded_size
from howsure.core.types import Floats, Integers, Label
from howsure.data.alignment import aligned, index_of
from howsure.data.formats.paths import is_paths
from howsure.data.observations import Observations, Question

if TYPE_CHECKING:
    from howsure.data.summaries import Summaries

# Tasks are fixed, and their items are pooled.
OF_ITEMS = Question("item", ("item", "cluster", "task"))


@dataclass(frozen=True, eq=False)
class Items:
    """Scores with repeated attempts at an item averaged.

    Attributes
    ----------
    values, attempts : array
        Each item's mean score, and the number of scores behind it.
    raw : array
        The scores before averaging.
    ids : array
        The items' ids, or their positions in the input where `identified` is False.
    total : int
        The number of scores given, empty ones included.
    weights : array or None
        Each item's share of the score, where tasks do not count by their size.
    counted : bool
        Whether the scores only spell out a reported count, so that their order means nothing.
    summaries : Summaries or None
        Where each value is a task's reported mean, their errors.
    found : Observations or None
        The table's rows, and `rows` the first of them for each item.
    """

    values: Floats
    attempts: Floats
    raw: Floats
    scale: Scale
    ids: np.ndarray
    total: int
    notes: tuple[str, ...]
    identified: bool = False
    cluster: Factor | None = None
    task: Factor | None = None
    by: Factor | None = None
    weights: Floats | None = None
    counted: bool = False
    summaries: "Summaries | None" = None
    found: Observations | None = None
    rows: Integers = field(default_factory=lambda: np.empty(0, np.intp))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def binary(self) -> bool:
        """Whether every attempt is right or wrong."""
        return self.summaries is None and is_binary(self.raw)

    @property
    def grouped(self) -> bool:
        """Whether any cluster holds more than one item."""
        return self.cluster is not None and len(self.cluster.levels) < len(self)

    @property
    def simple(self) -> bool:
        """Whether the items are independent, and count equally."""
        return not self.grouped and self.weights is None

    @property
    def model(self) -> str:
        """The model's name, where its table has one."""
        labels = self.found.labels if self.found else {}
        return label_text(labels["model"].levels[0]) if "model" in labels else ""

    @property
    def task_sizes(self) -> dict[Label, float]:
        """The number of items of each task. Summaries of runs count as one each."""
        if self.task is None:
            return {}
        sizes = None
        if self.summaries is not None and not self.summaries.of_runs:
            sizes = self.summaries.n
        return dict(
            zip(self.task.levels, np.bincount(self.task.codes, sizes).tolist(), strict=True)
        )

    def take(self, rows: np.ndarray) -> Self:
        """Keep some items, in the order given."""
        arrays = {name: getattr(self, name) for name in ("values", "attempts", "ids", "weights")}
        factors = {"cluster": self.cluster, "task": self.task, "by": self.by}
        kept = {name: array[rows] for name, array in arrays.items() if array is not None}
        kept |= {name: factor.take(rows) for name, factor in factors.items() if factor is not None}
        if self.summaries is not None:
            kept["summaries"] = self.summaries.take(rows)
        return replace(self, rows=self.rows[rows] if self.found else self.rows, **kept)

    def weighted(self, *others: "Items") -> Self:
        """Weight each task by its largest size here or in the others, or as a log's group says."""
        if self.task is None or self.found is None:
            return self
        from howsure.data.conditions import even_groups, task_weights

        tasks, sides = self.task.levels, list[Items]((self, *others))
        sizes = [{str(task): size for task, size in x.task_sizes.items()} for x in sides]
        largest = np.array([max(side.get(str(task), 0) for side in sizes) for task in tasks])
        # A log shows its weighting only where that changes its score, so either side's counts.
        logs = [side.found.frame for side in sides if side.found and side.found.is_log]
        groups = {task: group for log in logs for task, group in even_groups(log).items()}
        shares = task_weights(tasks, largest, groups)
        weights = (shares / self.task.counts())[self.task.codes]
        return replace(self, weights=None if np.ptp(weights) < 1e-9 * weights.max() else weights)

    def clusters(self, weight: str, values: Floats | None = None) -> Clusters:
        """Summarise these or other per-item values. Without clusters, each item is its own."""
        count = len(self)
        cluster = self.cluster or Factor("item", np.arange(count), tuple(range(count)))
        values = self.values if values is None else values
        return Clusters.of(values, cluster, weight, self.attempts, self.weights)

    def basis(self, weight: str) -> str:
        """The sentence on what a mean comes from, and what is treated as random."""
        units = "clusters" if self.grouped else "items"
        return f"From {self.extent(weight)}. The {units} are treated as a random sample."

    def extent(self, weight: str = "item") -> str:
        """Such as "60 items in 12 clusters, weighted by item"."""
        if self.summaries is not None:
            return self.summaries.extent()
        text = counted(len(self), "item")
        if self.attempts.max() > 1:
            text = f"{self.attempts.sum():,.0f} attempts at {text}"
        if self.cluster is not None and self.grouped:
            text += f" in {len(self.cluster.levels):,} clusters, weighted by {weight}"
        return text


def is_table(data: Any) -> bool:
    """Whether data is a path or has columns, as opposed to being one array."""
    columns = any(hasattr(data, name) for name in ("collect", "columns", "data_vars", "frame"))
    first = data[0] if isinstance(data, list) and data else None
    parts = isinstance(first, Mapping) or hasattr(first, "columns")
    return columns or parts or is_paths(data) or isinstance(data, Mapping)


def read_items(
    name: str,
    data: Any,
    question: Question = OF_ITEMS,
    *,
    score: Any = None,
    item: Any = None,
    cluster: Any = None,
    by: Any = None,
    weight: str = "item",
    where: Mapping[Any, Any] | None = None,
    missing: str = "raise",
    ignore: Any = None,
    bounds: Any = None,
    percent: bool | None = None,
) -> Items:
    """Read the argument called `name`."""
    check_choice("weight", weight, ("item", "cluster"))
    check_missing(missing)
    indexed = index_of(data) is not None
    if not (indexed or is_table(data) or (hasattr(data, "dims") and data.ndim > 1)):
        check_unused(f"here, as {name} is not a table", score=score, where=where, ignore=ignore)
        items = _of_array(name, data, item, cluster, by, missing)
        items = replace(items, scale=items.scale.with_range(items.raw, bounds, percent))
    else:
        from howsure.data.observe import observe

        if indexed and data.ndim == 1 and score is None:
            score = "score" if data.name is None else [data.name]
        shared = {"where": where, "missing": missing, "ignore": ignore}
        roles = {"item": item, "cluster": cluster, "by": by}
        found = observe(
            data, question, roles, score=score, bounds=bounds, percent=percent, **shared
        )
        items = items_of(found)
    if weight == "cluster" and items.cluster is None:
        raise InputError("weight='cluster' needs cluster=.")
    return items


def items_of(found: Observations) -> Items:
    """One model's observations."""
    from howsure.data.conditions import EVEN_GROUPS
    from howsure.data.runs import step_numbers
    from howsure.data.summaries import is_summarised, summaries_of

    if found.count("step") > 1:
        found = found.take(np.argsort(step_numbers(found.labels["step"]), kind="stable"))
    count = len(found)
    items = Items(
        found.values,
        np.ones(count),
        found.values,
        found.scale,
        found.positions,
        found.total,
        found.notes,
        cluster=found.labels.get("cluster"),
        task=found.labels.get("task"),
        by=found.labels.get("by"),
        found=found,
        rows=np.arange(count),
    )
    if is_summarised(found):
        if repeats(found.cells("task")):
            runs = found.labels["run"].levels
            raise InputError(
                f"Column 'run' has several values: {listing(runs)}. Pick one, or use seeds.",
                Fix("suite" if found.count("task") > 1 else "seeds"),
                Fix(where={"run": runs[0]}),
            )
        items = _summarised(items, summaries_of(found))
    elif ids := found.labels.get("item") or _own_seeds(found):
        items = _averaged(items, ids)
    if items.task is not None and len(tasks := items.task.levels) > 1:
        names = listing(sorted(tasks, key=str), 3)
        note = f"The items of {len(tasks):,} fixed tasks are pooled ({names})."
        items = replace(items, notes=(*items.notes, note))
    if (items := items.weighted()).weights is not None and items.summaries is None:
        items = replace(items, notes=(*items.notes, EVEN_GROUPS))
    return items


def _of_array(name: str, data: Any, item: Any, cluster: Any, by: Any, missing: str) -> Items:
    given, notes = aligned({name: data, "item": item, "cluster": cluster, "by": by})
    values = as_floats(name, data)
    ids = _labels("item", given["item"], name, values)
    if is_cluster_rule(cluster):
        clusters: Factor | None = cluster_by_rule(cluster, ids)
    else:
        clusters = _labels("cluster", given["cluster"], name, values)
    slices = _labels("by", given["by"], name, values)
    total, kept = len(values), np.flatnonzero(present(name, values, missing, notes))
    if len(kept) < total:
        values = values[kept]
        ids, clusters, slices = (f and f.take(kept) for f in (ids, clusters, slices))
    scale = Scale((str(data.name),) if getattr(data, "name", None) else ())
    items = Items(
        values,
        np.ones(len(kept)),
        values,
        scale,
        kept,
        total,
        tuple(notes),
        cluster=clusters,
        by=slices,
    )
    return items if ids is None else _averaged(items, ids)


def _labels(option: str, labels: Any, name: str, values: Floats) -> Factor | None:
    if labels is None or labels is False:
        return None
    if isinstance(labels, str):
        raise InputError(f"{option}={labels!r} names a column, but {name} is not a table.")
    factor = Factor.of(option, labels)
    check_lengths(**{name: values, option: factor.codes})
    return factor


def _own_seeds(found: Observations) -> Factor | None:
    """Where each row is a run, its seed is what another system's run can share."""
    seed = found.labels.get("seed")
    return seed if seed is not None and not repeats(seed.codes) else None


def _averaged(items: Items, ids: Factor) -> Items:
    if items.cluster is not None:
        columns = items.found.columns if items.found else {}
        both = [*columns.get("cluster", []), *columns.get("item", [])]
        require_nested(ids, items.cluster, ("item", "cluster"), *[Fix(item=both)] * bool(both))
    if items.by is not None:
        require_nested(ids, items.by, ("item", f"slice of {items.by.name!r}"))
    attempts, notes = ids.counts().astype(float), items.notes
    if attempts.max() > 1:
        notes += ("Repeated scores of an item are averaged, as attempts at it.",)
    return replace(
        items.take(first_rows(ids.codes)),
        values=ids.means(items.values),
        attempts=attempts,
        ids=np.fromiter(ids.levels, dtype=object, count=len(ids.levels)),
        identified=True,
        notes=notes,
    )


def _summarised(items: Items, summaries: "Summaries") -> Items:
    """Reported counts become so many right and wrong answers. Other scores keep their errors."""
    items = replace(items, notes=(*items.notes, *summaries.notes))
    if summaries.se is not None or summaries.n is None:
        return replace(items, summaries=summaries)
    n, unit = summaries.n, 100 if items.scale.percent or items.values.max() > 1 else 1
    shares = items.values / unit
    if shares.min() < 0 or shares.max() > 1:
        raise InputError(
            "A score with only an n is a share of right answers, but one is "
            f"{items.values[np.argmax((shares < 0) | (shares > 1))]:g}. Add a column of sd or se."
        )
    step = min(resolve_resolution(value) for value in items.values[:, None]) / unit
    effective_n = n if items.found and items.found.is_log else rounded_size(shares, n, step)
    if (effective_n < n).any():
        # The digits are too few to tell the counts.
        errors = unit * np.sqrt(
            (shares * effective_n + 0.5) * ((1 - shares) * effective_n + 0.5) / effective_n**3
        )
        return replace(items, summaries=replace(summaries, se=errors))
    right = np.round(shares * n)
    values = np.concatenate([np.arange(size) < k for k, size in zip(right, n, strict=True)]) * 1.0
    spelled = items.take(np.repeat(np.arange(len(n)), n.astype(int)))
    scale = replace(items.scale, percent=False, bounds=(0.0, 1.0))
    return replace(spelled, values=values, raw=values, scale=scale, counted=True)
