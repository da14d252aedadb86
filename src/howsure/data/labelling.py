"""From the columns of each role to its labels."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import Factor, cluster_by_rule, crossed, first_rows, repeats, split_rows
from howsure.core.notes import Caution
from howsure.data.columns import factor_of, read_labels
from howsure.data.names import names_items
from howsure.data.observations import Observations
from howsure.data.rows import Rows

# pandas numbers the copies of a name as "7", "7.1", "7.2".
_COPY = re.compile(r"(.+)\.[1-9]\d?")


def labels_of(rows: Rows, roles: list[str]) -> dict[str, Factor]:
    """A role that an option names needs a label in every row, and so does a score's model."""
    labels = {}
    for role in roles:
        columns = rows.columns[role]
        is_compared = role == "model" and bool(rows.of("score"))
        # A published summary has no seed.
        may_be_blank = role in rows.inferred or (role == "seed" and bool(rows.of("sd")))
        is_taken = may_be_blank and not is_compared
        if len(columns) == 1 and (is_taken or None not in rows.factor(columns[0]).levels):
            labels[role] = rows.factor(columns[0])
        else:
            labels[role] = read_labels(rows.frame, rows.options.get(role, role), columns)
    return labels


def with_tasks_as_items(found: Observations) -> Observations:
    """Without items, a task that has one row for each model and attempt is itself the item."""
    if "item" in found.labels or found.count("task") < 2 or "task" not in found.inferred:
        return found
    others = [role for role, factor in found.labels.items() if repeats(factor.codes)]
    task = found.labels["task"]
    if repeats(found.cells("task", *others)) and not names_items(task.name):
        return found
    labels, columns = {**found.labels, "item": task}, {**found.columns}
    columns["item"] = found.columns.get("task", [])
    inferred = found.inferred | {"item"}
    return replace(
        found, labels=labels, columns=columns, inferred=inferred, tasks_are_items=True
    ).without("task")


def with_whole_labels(found: Observations, rule: Any) -> Observations:
    """Settle blanks, clusters and ids that start again. `rule` is a `cluster=` for item ids."""
    labels = dict(found.labels)
    item, task = labels.get("item"), labels.get("task")
    if item is not None and None in item.levels:
        item = labels["item"] = _blanks_apart(item, _row_numbers(found))
    for role in ("seed", "run", "cluster"):
        if role in labels and None in labels[role].levels:
            own = item.codes if role == "cluster" and item is not None else _row_numbers(found)
            labels[role] = _blanks_apart(labels[role], own)
    if rule is not None:
        if item is None and found.index is not None:
            # The rule is then for the ids in the user's index.
            item = Factor.of("item", found.index.to_flat_index()[found.frame.index])
        labels["cluster"] = cluster_by_rule(rule, item)
    elif item is not None and "cluster" not in labels and (copies := _copies(item)):
        labels["cluster"] = copies
        found = found.noting(
            f"Ids in {item.name!r} such as 1, 1.1 and 1.2 are taken as related, which makes "
            f"{counted(len(copies.levels), 'cluster')}. To have none, give cluster={item.name!r}."
        )
    if "item" in labels and item is not None and task is not None:
        # Ids may start again in each task.
        labels["item"] = _within(task, item)
        own_clusters = rule is not None or "cluster" in found.inferred
        if found.is_log and own_clusters:
            labels["cluster"] = _within(task, labels["cluster"])
    found = replace(found, labels=labels)
    # Tasks that are given as clusters are a sample, and no longer fixed.
    tasks, clusters = found.columns.get("task", []), found.columns.get("cluster", [])
    sampled = "task" in found.inferred and tasks and set(tasks) == set(clusters)
    return found.without("task") if sampled else found


def refuse_crossed_clusters(found: Observations) -> None:
    """The combinations of two groupings are finer than either, and would hide both."""
    columns = found.columns.get("cluster", [])
    if len(columns) < 2 or set(columns) & set(found.columns.get("task", [])):
        return
    counts = {column: len(factor_of(found.frame, [column]).levels) for column in columns}
    if found.count("cluster") > max(counts.values()):
        raise InputError(
            f"The clusters {listing(columns)} cross each other, which only howsure.arena allows "
            "for. Give the one that matters more, or one column of labels if the second only "
            "starts again within the first.",
            Fix(cluster=min(counts, key=counts.__getitem__)),
        )


def refuse_changed_items(found: Observations) -> None:
    """Refuse an id of a log that stands for different questions in different rows."""
    if (hashes := item_hashes(found)) is None or not repeats((item := found.labels["item"]).codes):
        return
    known = np.flatnonzero(hashes.astype(bool))
    if len(known) and len(changed := split_rows(crossed(item.codes[known]), hashes[known])):
        code = item.codes[known[changed[0]]]
        runs = listing(found.frame["run"][item.codes == code].unique(), 2)
        raise changed_item(item.levels[code], runs)


def item_hashes(found: Observations) -> np.ndarray | None:
    """Each row's hash of its question, or "" without one; None unless a log's ids are the items."""
    if not found.is_log or found.columns.get("item") != ["item"] or "item_hash" not in found.frame:
        return None
    return found.frame["item_hash"].fillna("").to_numpy(dtype=object)


def changed_item(item: object, sides: str) -> InputError:
    """The error for an id whose question differs between runs."""
    return InputError(
        f"Item {item!r} is not the same question in {sides}: its item_hash differs. Match items by "
        "content with item='item_hash'. If only the wording changed, give ignore='item_hash'.",
        Fix(item="item_hash"),
        Fix(paired=False),
    )


def label_notes(found: Observations) -> list[str]:
    """Say which columns were taken for what, and name labels that differ only in letter case."""
    taken = [
        _described(found, role, columns)
        for role, columns in found.columns.items()
        if role in found.inferred and _is_news(found, role, columns)
    ]
    notes = [f"Taken from the columns: {'; '.join(taken)}."] if taken else []
    if "item" not in found.labels and (name := _repeating_index(found)):
        notes.append(
            f"The index {name!r} repeats, and is not taken for an item. If rows that share a value "
            f"are related, give item={name!r} or cluster={name!r}."
        )
    for role in ("model", "task", "seed", "fold", "cluster"):
        notes += case_notes(found.labels[role], role) if role in found.labels else []
    return notes


def case_notes(labels: Factor, noun: str) -> list[str]:
    """A warning if some labels differ only in letter case."""
    if not (alike := _alike_but_for_case(labels)):
        return []
    return [
        Caution(
            f"{listing(alike)} in {labels.name!r} differ only in letter case, and count as "
            f"different {noun}s. If they are one, spell them alike."
        )
    ]


def _repeating_index(found: Observations) -> Any:
    """The name of the user's index, where it has one without a role and its values repeat."""
    index = found.index
    if index is None or index.name is None or index.is_unique or "cluster" in found.labels:
        return None
    return None if any(index.name in columns for columns in found.columns.values()) else index.name


def _is_news(found: Observations, role: str, columns: list[Any]) -> bool:
    """A log's own columns, and a table's only one, go without saying."""
    if role == "score":
        return columns != ["score"] and len(found.frame.columns) > 1
    return found.count(role) > 1 and bool(columns) and (not found.is_log or role == "cluster")


def _described(found: Observations, role: str, columns: list[Any]) -> str:
    if role == "score":
        return f"the score{'s' * (len(columns) > 1)} from {listing(columns, 4)}"
    return f"{counted(found.count(role), role)} from {listing(columns, 4)}"


def _alike_but_for_case(factor: Factor) -> list[Any]:
    spellings: dict[str, list[Any]] = {}
    for label in factor.levels:
        spellings.setdefault(repr(label).casefold(), []).append(label)
    return sorted((x for labels in spellings.values() if labels[1:] for x in labels), key=str)


def _row_numbers(found: Observations) -> np.ndarray:
    return found.frame.index.factorize()[0]


def _blanks_apart(factor: Factor, own: np.ndarray) -> Factor:
    """Give the rows without a label the level that `own` numbers for each."""
    blank = factor.codes == factor.levels.index(None)
    codes = crossed(np.where(blank, len(factor.levels) + own, factor.codes))
    levels = (
        f"(blank {own[row]})" if blank[row] else factor.levels[factor.codes[row]]
        for row in first_rows(codes)
    )
    return Factor(factor.name, codes, tuple(levels))


def _within(outer: Factor, inner: Factor) -> Factor:
    """Labels that start again in each level of `outer`, as pairs."""
    return outer.joined(inner, name=inner.name)


def _copies(item: Factor) -> Factor | None:
    """Clusters of ids of which each is another's with a copy's number, if all dotted ids are."""
    if type(item.levels[0]) is int:
        return None
    names = [str(label).removesuffix(".0") for label in item.levels]
    if not (dotted := [name for name in names if "." in name]):
        return None
    originals, known = {name: _COPY.fullmatch(name) for name in dotted}, set(names)
    if not all(match and match[1] in known for match in originals.values()):
        return None
    bases = Factor.of(item.name, [m[1] if (m := originals.get(name)) else name for name in names])
    return Factor(item.name, bases.codes[item.codes], bases.levels)


def lengthened(
    labels: Mapping[str, Factor], role: str, columns: list[Any], rows: int
) -> dict[str, Factor]:
    """The labels of a wide table's scores, taken column after column."""
    stacked = {other: f.take(np.tile(np.arange(rows), len(columns))) for other, f in labels.items()}
    return stacked | {role: Factor(role, np.repeat(np.arange(len(columns)), rows), tuple(columns))}
