"""The two sides of a comparison, from two inputs or from one table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from howsure.core.errors import Fix, InputError, listing
from howsure.core.groups import Factor, is_cluster_rule, label_text
from howsure.data.items import Items, is_table, items_of, read_items
from howsure.data.observations import Observations, Question, has_seeds
from howsure.data.pairing import shared_tasks

if TYPE_CHECKING:
    from howsure.data.frames import Source

_OF_ONE = Question("item", ("item", "cluster", "task", "truth"), has_seed_model=True)
_OF_BOTH = Question("item", (*_OF_ONE.uses, "model"), needs_models=True, has_seed_model=True)


def read_sides(
    a: Any,
    b: Any,
    *,
    paired: bool | None,
    item: Any,
    cluster: Any,
    by: Any,
    ignore: Any,
    **options: Any,
) -> tuple[Items, Items]:
    """Each input's items. A tuple of two arrays as `item`, `cluster` or `by` has one for each."""
    items, clusters, ignored = _each(item), list(_each(cluster)), [ignore, ignore]
    slices, both_sliced = list(_each(by)), False
    if is_table(a) and is_table(b):
        from howsure.data.choosing import ignored_in, source_of
        from howsure.data.columns import names_of, possible_columns

        a, b = (source_of(x, options["score"], item, cluster, by, options["where"]) for x in (a, b))
        if a.is_log and b.is_log:
            a, b = _on_shared_tasks(a, b, options["where"])
        # A column to ignore may be in only one of the tables.
        ignored = [
            [n for n in names_of(ignore) if ignored_in(side, n) or not ignored_in(other, n)]
            for side, other in ((a, b), (b, a))
        ]
        names = [name for name in names_of(cluster) if isinstance(name, str)]
        in_both = cluster is False or any(possible_columns(b.frame, name) for name in names)
        both_sliced = all(isinstance(x, str) and possible_columns(b.frame, x) for x in names_of(by))
    else:
        in_both = False
    if paired is not False and not both_sliced:
        slices[1] = None
    if paired is not False and not in_both and not (is_cluster_rule(cluster) and item is not None):
        # Paired items share their clusters, so a's labels serve for both.
        clusters[1] = None
    weight = options.pop("weight")
    first, second = (
        read_items(
            name,
            data,
            _OF_ONE,
            item=items[i],
            cluster=clusters[i],
            by=slices[i],
            ignore=ignored[i] or None,
            weight=weight if name == "a" or paired is False else "item",
            **options,
        )
        for i, (name, data) in enumerate({"a": a, "b": b}.items())
    )
    return first, second


def read_table_of_two(
    data: Any,
    *,
    paired: bool | None,
    score: Any,
    weight: str,
    roles: dict[str, Any],
    **options: Any,
) -> tuple[Items, Items]:
    """The two models of one table, which has a column for each or a column that names them."""
    from howsure.data.observe import observe

    found = observe(data, _OF_BOTH, roles, score=score, **options)
    if found.count("model") != 2:
        models = (
            f" It has {listing(found.labels['model'].levels)}." if found.count("model") > 2 else ""
        )
        raise InputError(
            "Give both a and b, or one table with two models: in a column, or as "
            f"score=[column_a, column_b].{models}",
            *[Fix("leaderboard")] * bool(models),
        )
    if weight == "cluster" and "cluster" not in found.labels:
        raise InputError("weight='cluster' needs cluster=.")
    model, wide = found.labels["model"], len(found.columns["score"]) > 1
    order = [0, 1] if wide else np.argsort(list(map(str, model.levels)))
    if wide:
        found = replace(found, scale=replace(found.scale, names=tuple(map(str, model.levels))))
    first, second = (_side(found, model.codes == code, wide) for code in order)
    reported = first.counted or first.summaries is not None
    if paired is not False and not (first.identified or reported):
        raise InputError(
            "No column says which rows are the same item. Name it with item=, or give "
            "paired=False if the models had different items.",
            Fix(paired=False),
        )
    return first, second


def runs_of_both(
    first: Items, second: Items, names: tuple[str, str], paired: bool
) -> Observations | None:
    """The runs of two systems, if either was run with several seeds; else None."""
    tables = [side.found for side in (first, second) if side.found is not None]
    if not any(map(has_seeds, tables)):
        return None
    import pandas as pd

    from howsure.data.runs import as_runs

    if len(tables) < 2 or not all("item" in table.labels for table in tables):
        raise InputError("One side has seeds, so both must be tables with a column of items.")
    side = np.repeat([0, 1], list(map(len, tables)))
    labels = {"model": Factor("model", side, names)}
    for role in "seed", "item", "cluster":
        if factors := [table.labels[role] for table in tables if role in table.labels]:
            is_shared = paired and len(factors) == 2
            each = [
                _texts(table, role, "" if is_shared else f"{name}: ")
                for name, table in zip(names, tables, strict=True)
            ]
            labels[role] = Factor.of(factors[0].name, np.concatenate(each))
    if paired and "cluster" in tables[0].labels and "cluster" not in tables[1].labels:
        # The first side's clusters serve for both, and an item that it lacks is its own.
        item, cluster = labels["item"], labels["cluster"]
        of_item = len(cluster.levels) + np.arange(len(item.levels))
        of_item[item.codes[side == 0]] = cluster.codes[side == 0]
        labels["cluster"] = Factor.of(cluster.name, of_item[item.codes])
    both = replace(
        tables[0],
        frame=pd.concat([table.frame for table in tables]),
        labels=labels,
        notes=(*tables[0].notes, *tables[1].notes),
        positions=np.arange(len(side)),
        total=len(side),
        values=np.concatenate([table.values for table in tables]),
        spreads=None,
    )
    return as_runs(both)


def _texts(found: Observations, role: str, prefix: str) -> np.ndarray:
    """Each row's label as text, so that 7 matches "7" from a file."""
    if role not in found.labels:
        return np.full(len(found), prefix, object)
    factor = found.labels[role]
    return np.array([prefix + label_text(x) for x in factor.levels], object)[factor.codes]


def _on_shared_tasks(a: "Source", b: "Source", where: Any) -> tuple["Source", "Source"]:
    """Two logs without the tasks that only one has, so that those need no choice of metric."""
    from howsure.data.columns import rows_where

    if isinstance(where, Mapping) and {"task", "metric", "filter"} & set(where):
        # What is picked may itself be on one side only, so the tasks are matched afterwards.
        return a, b
    chosen = (rows_where(side.frame, where)["task"].unique() for side in (a, b))
    shared, notes = shared_tasks(*chosen)
    if not notes:
        return a, b
    first, second = (
        replace(x, frame=x.frame[x.frame["task"].astype(str).isin(shared)]) for x in (a, b)
    )
    return replace(first, about={**a.about, "notes": [*a.about.get("notes", []), *notes]}), second


def _side(found: Observations, rows: np.ndarray, wide: bool) -> Items:
    side = items_of(found.take(rows))
    if wide and not (side.identified or side.counted or side.summaries):
        # Each row of a wide table is an item.
        ids = Factor.of("row", found.frame.index[rows])
        return replace(side, ids=np.array(ids.levels, dtype=object), identified=True)
    return side


def _each(labels: Any) -> tuple[Any, Any]:
    if isinstance(labels, tuple) and len(labels) == 2 and all(map(np.ndim, labels)):
        return labels
    return labels, labels
