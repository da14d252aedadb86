"""One system's per-item scores, from an array, a pandas Series or a table."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from howsure.core.checks import as_floats, check_choice, check_lengths, check_unused, present
from howsure.core.errors import InputError, counted, listing
from howsure.core.groups import Clusters, Factor, cluster_by_rule, is_cluster_rule
from howsure.core.scale import is_binary
from howsure.core.types import Floats
from howsure.data.formats.logs import KEYS, Block, Log, changed_item, directed, number
from howsure.data.formats.paths import Tables, is_paths, open_paths


@dataclass(frozen=True, eq=False)
class Items:
    """Scores with repeated attempts at an item averaged.

    Attributes
    ----------
    names : list
        What the score is called, which hints at `better=`.
    values, attempts : array
        Each item's mean score, and the number of scores behind it.
    raw : array
        The scores before averaging.
    ids : array
        The items' ids, or their positions in the input where `identified` is False.
    rows : int
        The number of scores given, empty ones included.
    frame : pandas.DataFrame or None
        The table's rows, where the scores came from a table without ids.
    model : str
        The model's name, where the scores came from a log.
    measures : dict
        A log's metric and filter for each task.
    hashes : array or None
        A log's hash of each item's question, or None for an item that has none.
    counted : bool
        Whether the scores only spell out a reported count, so that their order means nothing.
    """

    names: list[Any]
    values: Floats
    attempts: Floats
    raw: Floats
    cluster: Factor | None
    ids: np.ndarray
    identified: bool
    rows: int
    frame: Any = None
    model: str = ""
    measures: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    hashes: np.ndarray | None = None
    counted: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @property
    def binary(self) -> bool:
        """Whether every attempt is right or wrong."""
        return is_binary(self.raw)

    @property
    def grouped(self) -> bool:
        """Whether any cluster holds more than one item."""
        return self.cluster is not None and len(self.cluster.levels) < len(self)

    def take(self, rows: np.ndarray) -> Self:
        """Keep some items, in the order given."""
        cluster = None if self.cluster is None else self.cluster.take(rows)
        kept = {name: getattr(self, name)[rows] for name in ("values", "attempts", "ids")}
        hashes = None if self.hashes is None else self.hashes[rows]
        return replace(self, cluster=cluster, hashes=hashes, **kept)

    def check_measures(self, other: "Items") -> None:
        """Refuse to compare logs that score a task by different metrics or filters."""
        for task, measure in self.measures.items():
            if other.measures.get(task, measure) != measure:
                raise InputError(
                    f"Task {task!r} is scored by {listing(measure)} in a and by "
                    f"{listing(other.measures[task])} in b. Compare one metric and filter."
                )
        alone = self.measures.keys() ^ other.measures.keys()
        if alone and self.measures and other.measures and (self.counted or other.counted):
            raise InputError(
                f"Only one side has the task {listing(sorted(alone))}. "
                "Pick the tasks that they share with where=."
            )

    def check_questions(self, other: "Items") -> None:
        """Refuse paired items whose ids match and whose questions do not."""
        if self.hashes is not None and other.hashes is not None:
            for row in np.flatnonzero(self.hashes != other.hashes):
                if self.hashes[row] and other.hashes[row]:
                    raise changed_item(self.ids[row], "a and b")

    def clusters(self, weight: str, values: Floats | None = None) -> Clusters:
        """Summarise these or other per-item values. Without clusters, each item is its own."""
        count = len(self)
        cluster = self.cluster or Factor("item", np.arange(count), tuple(range(count)))
        return Clusters.of(
            self.values if values is None else values, cluster, weight, self.attempts
        )

    def extent(self, weight: str = "item") -> str:
        """Such as "60 items in 12 clusters, weighted by item"."""
        text = counted(len(self), "item")
        if self.attempts.max() > 1:
            text = f"{self.attempts.sum():,.0f} attempts at {text}"
        if self.cluster is not None and self.grouped:
            text += f" in {len(self.cluster.levels):,} clusters, weighted by {weight}"
        return text


def is_table(data: Any) -> bool:
    """Whether data is a path or has columns, as opposed to being one array."""
    columns = hasattr(data, "columns") or hasattr(data, "data_vars")
    records = isinstance(data, list) and bool(data) and isinstance(data[0], Mapping)
    return columns or records or is_paths(data) or isinstance(data, Mapping | Log | Tables)


def read_items(
    name: str,
    data: Any,
    notes: list[str],
    *,
    score: Any = None,
    item: Any = None,
    cluster: Any = None,
    weight: str = "item",
    where: Mapping[Any, Any] | None = None,
    missing: str = "raise",
    by_index: bool = False,
) -> Items:
    """Read the argument called `name`.

    A pandas index gives the item ids if it has a name, or with `by_index` in any case.
    """
    if check_choice("weight", weight, ("item", "cluster")) == "cluster" and cluster is None:
        raise InputError("weight='cluster' needs cluster=.")
    check_choice("missing", missing, ("raise", "drop"))
    if is_paths(data):
        data = open_paths(data)
    if isinstance(data, Log) and (blocks := data.plain_blocks(score, item, cluster, where, notes)):
        return _of_blocks(blocks, cluster, name, notes)
    pandas = sys.modules.get("pandas")
    indexed = pandas is not None and isinstance(data, pandas.Series | pandas.DataFrame)
    if (
        indexed
        and item is None
        and not set(KEYS) <= set(getattr(data, "columns", ()))
        and "item" not in map(str.lower, map(str, getattr(data, "columns", ())))
    ):
        wanted = by_index or any(data.index.names) or is_cluster_rule(cluster)
        item = data.index.to_flat_index().to_numpy() if wanted else None
    if indexed or is_table(data) or (hasattr(data, "dims") and (data.ndim > 1 or item is not None)):
        from howsure.data.scores import read_scores
        from howsure.data.trackers import is_log

        if indexed and data.ndim == 1 and score is None:
            score = "score" if data.name is None else [data.name]
        roles = {"item": item, "cluster": cluster}
        found = read_scores(
            data,
            score,
            roles,
            notes,
            implied=["item"],
            constant=["model"],
            where=where,
            missing=missing,
        )
        labels, positions = found.labels, found.positions
        items = _unaveraged(found.names, found.values, labels.get("cluster"), positions, found.rows)
        items = replace(items, frame=found.frame)
        if is_log(found.frame):
            items = _of_log_rows(items, name, notes)
        return _averaged(items, None if items.counted else labels.get("item"), notes)

    check_unused(f"here, as {name} is not a table", score=score, where=where)
    values = as_floats(name, data)
    ids = _labels("item", item, name, values)
    clusters = (
        cluster_by_rule(cluster, ids)
        if is_cluster_rule(cluster)
        else _labels("cluster", cluster, name, values)
    )
    kept = np.flatnonzero(present(name, values, missing, notes))
    if len(kept) < len(values):
        ids, clusters = (None if f is None else f.take(kept) for f in (ids, clusters))
    items = _unaveraged([getattr(data, "name", None)], values[kept], clusters, kept, len(values))
    return _averaged(items, ids, notes)


def _of_blocks(blocks: list[Block], cluster: Any, name: str, notes: list[str]) -> Items:
    """The same Items that the log's frame would give."""
    places: dict[tuple[str, str], int] = {}
    codes = [places.setdefault((b.task, item), len(places)) for b in blocks for item in b.items]
    ids = Factor("item", np.array(codes), tuple(places))
    values = np.concatenate([block.scores for block in blocks])
    tasks = Factor("task", np.arange(len(blocks)), tuple(block.task for block in blocks))
    tasks = tasks.take(np.repeat(tasks.codes, [len(block.items) for block in blocks]))
    names = ["score", *dict.fromkeys(directed(block.metric, block.better) for block in blocks)]
    items = _unaveraged(names, values, cluster and tasks, np.arange(len(values)), len(values))
    hashes = np.array([digest for block in blocks for digest in block.hashes], dtype=object)
    items = _described(replace(items, hashes=hashes), [block.keys for block in blocks], notes)
    return _averaged(items, ids, notes)


def _of_log_rows(items: Items, name: str, notes: list[str]) -> Items:
    frame = items.frame
    items = _described(items, frame[list(KEYS)].drop_duplicates().to_dict("records"), notes)
    if "item" not in frame.columns:
        return _spelled_out(items, name) if "n" in frame.columns else items
    if "item_hash" not in frame.columns:
        return items
    return replace(items, hashes=frame["item_hash"].to_numpy(dtype=object, na_value=None))


def _described(items: Items, kinds: list[dict[str, str]], notes: list[str]) -> Items:
    measures = {kind["task"]: (kind["metric"], kind["filter"]) for kind in kinds}
    if len(measures) > 1:
        notes.append(f"The items of {len(measures):,} tasks are pooled ({listing(measures, 3)}).")
    return replace(items, model=kinds[0]["model"], measures=measures)


def _spelled_out(items: Items, name: str) -> Items:
    """Reported scores that are counts, as so many right and wrong answers."""
    from howsure.data.log_rows import several_values, summary_counts

    frame = items.frame
    if frame["task"].duplicated().any():
        raise several_values("run", list(frame["run"].unique()))
    outcomes: list[np.ndarray] = []
    for row, count in zip(frame.to_dict("records"), summary_counts(frame), strict=True):
        if count is None:
            score, se = items.values[len(outcomes)], number(row.get("se"))
            advice = f", or use howsure.mean(estimate={score:.6g}, se={se:.6g})" if se > 0 else ""
            raise InputError(
                f"{name} holds only a summary of {row['metric']!r} on {row['task']!r}, and "
                f"{score:.6g} is not known to be a count. Give each item's score{advice}."
            )
        outcomes.append(np.arange(count[1]) < count[0])
    rows = np.repeat(np.arange(len(frame)), list(map(len, outcomes)))
    values = np.concatenate(outcomes).astype(float)
    cluster = None if items.cluster is None else items.cluster.take(rows)
    spelled = _unaveraged(items.names, values, cluster, np.arange(len(rows)), len(rows))
    return replace(spelled, model=items.model, measures=items.measures, counted=True)


def _labels(option: str, labels: Any, name: str, values: Floats) -> Factor | None:
    if labels is None:
        return None
    if isinstance(labels, str):
        raise InputError(f"{option}={labels!r} names a column, but {name} is not a table.")
    factor = Factor.of(option, labels)
    check_lengths(**{name: values, option: factor.codes})
    return factor


def _unaveraged(
    names: list[Any], values: Floats, cluster: Factor | None, positions: np.ndarray, rows: int
) -> Items:
    return Items(names, values, np.ones(len(values)), values, cluster, positions, False, rows)


def _averaged(items: Items, ids: Factor | None, notes: list[str]) -> Items:
    if ids is None:
        return items
    cluster, some = items.cluster, np.empty(len(ids.levels), np.intp)
    some[ids.codes] = np.arange(len(ids))
    if cluster is not None:
        if (split := np.flatnonzero(cluster.codes[some][ids.codes] != cluster.codes)).size:
            raise InputError(
                f"Item {ids.levels[ids.codes[split[0]]]!r} is in more than one cluster. If ids "
                "start again in each cluster, give both columns as item=."
            )
        cluster = cluster.take(some)
    attempts = ids.counts().astype(float)
    if attempts.max() > 1:
        notes.append("Repeated scores of an item are averaged, as attempts at it.")
    labels = np.fromiter(ids.levels, dtype=object, count=len(ids.levels))
    values = ids.means(items.values)
    return replace(
        items,
        values=values,
        attempts=attempts,
        cluster=cluster,
        ids=labels,
        hashes=None if items.hashes is None else items.hashes[some],
        identified=True,
        frame=None,
    )
