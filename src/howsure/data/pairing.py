"""Two systems on the same tasks, in the same unit, under the same weights and item by item."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.scale import Scale
from howsure.core.types import Label
from howsure.data.items import Items

_UNPAIRED = Fix(paired=False)


@dataclass(frozen=True, eq=False)
class Pair:
    """Two systems' items, which are in one order if `paired`."""

    a: Items
    b: Items
    paired: bool
    notes: tuple[str, ...]


def pair(a: Items, b: Items, paired: bool | None, missing: str) -> Pair:
    """Match the two, item by item unless `paired` is False or only summaries are known."""
    notes = [*a.notes, *b.notes]
    if a.scale.percent != b.scale.percent:
        a, b = _in_one_unit(a, b, notes)
    if a.found is not None and b.found is not None:
        a, b = _on_shared_tasks(a, b, paired, notes)
        if a.found and b.found and a.found.is_log and b.found.is_log:
            notes += _unlike_conditions(a, b)
    reported = any(side.counted or side.summaries is not None for side in (a, b))
    if reported and paired is not False:
        if paired or a.grouped or b.grouped:
            raise InputError("A results file holds no items to pair. Use paired=False.", _UNPAIRED)
        notes.append("Only summaries are known. Each item's score would give a sharper answer.")
    if paired is False or reported:
        if (
            len(a.task_sizes) > 1
            and b.task_sizes
            and sorted(a.task_sizes.values()) != sorted(b.task_sizes.values())
        ):
            notes.append(
                "The sides differ in their tasks' sizes. Both weight a task by the larger."
            )
        return Pair(a.weighted(b), b.weighted(a), False, tuple(notes))
    a, b = _matched(a, b, missing, notes)
    _refuse_changed_questions(a, b)
    a = replace(a, cluster=a.cluster or b.cluster)
    return Pair(a.weighted(b), b.weighted(a), True, tuple(notes))


def _in_one_unit(a: Items, b: Items, notes: list[str]) -> tuple[Items, Items]:
    from howsure.data.numbers import Numbers
    from howsure.data.scores import in_one_unit

    sides = {"a": a, "b": b}
    found, said = in_one_unit({k: Numbers(x.raw, x.scale.percent) for k, x in sides.items()})
    notes += said
    for (name, side), numbers in zip(sides.items(), found, strict=True):
        factor = 1 if np.allclose(numbers.values, side.raw) else 100
        summaries = side.summaries and side.summaries.times(factor)
        scale = Scale(side.scale.names, percent=True, better=side.scale.better)
        values = side.values * factor
        sides[name] = replace(
            side, values=values, raw=numbers.values, scale=scale, summaries=summaries
        )
    return sides["a"], sides["b"]


def shared_tasks(first: Iterable[Label], second: Iterable[Label]) -> tuple[set[str], list[str]]:
    """The tasks that both sides have, as text, and a note that counts any others."""
    ours, theirs = set(map(str, first)), set(map(str, second))
    shared = ours & theirs
    others = _only_in({"a": sorted(ours - theirs), "b": sorted(theirs - ours)}, "task")
    note = f"Compared on the {counted(len(shared), 'task')} that both have, without {others}."
    return shared, [note] if shared and others else []


def _on_shared_tasks(
    a: Items, b: Items, paired: bool | None, notes: list[str]
) -> tuple[Items, Items]:
    if a.task is None or b.task is None:
        return _without_task(a), _without_task(b)
    shared, said = shared_tasks(a.task.levels, b.task.levels)
    if not shared and paired is not False:
        raise InputError(
            f"a has the task {listing(a.task.levels, 3)} and b {listing(b.task.levels, 3)}, so "
            "they share no items. To compare them all the same, use paired=False.",
            _UNPAIRED,
        )
    notes += said
    return (_of_tasks(a, shared), _of_tasks(b, shared)) if said else (a, b)


def _without_task(items: Items) -> Items:
    """Ids without their task, to match a side that has none, if they still tell the items apart."""
    if items.task is None or items.found is None or "item" not in items.found.labels:
        return items
    plain = np.fromiter((item for _, item in items.ids), object, len(items))
    return replace(items, ids=plain) if len(set(plain)) == len(plain) else items


def _of_tasks(items: Items, tasks: set[str]) -> Items:
    assert items.task is not None
    kept = np.array([str(task) in tasks for task in items.task.levels])[items.task.codes]
    items = items.take(np.flatnonzero(kept))
    # The tasks that are left may be right or wrong where the others were graded.
    return replace(items, raw=items.values) if items.attempts.max() == 1 else items


def _unlike_conditions(a: Items, b: Items) -> list[str]:
    """Refuse a task that two logs score differently, and name one that they prompt differently."""
    from howsure.data.conditions import shots_notes, stated

    frames = [side.found.frame for side in (a, b) if side.found]
    kinds = (frame[["task", "metric", "filter"]].drop_duplicates().to_numpy() for frame in frames)
    first, second = ({task: measure for task, *measure in rows} for rows in kinds)
    for task, measure in first.items():
        if second.get(task, measure) != measure:
            raise InputError(
                f"Task {task!r} is scored by {listing(measure)} in a and by "
                f"{listing(second[task])} in b. Compare one metric and filter."
            )
    return shots_notes(stated(frame, "shots") for frame in frames)


def _matched(a: Items, b: Items, missing: str, notes: list[str]) -> tuple[Items, Items]:
    """Put both sides' items in one order: by id, else by a pandas index, else by position."""
    if a.identified != b.identified:
        raise InputError(
            f"Only {'a' if a.identified else 'b'} has item ids. Give both, or neither."
        )
    if not a.identified:
        a, b = _by_index(a, b) or _by_position(a, b, notes)
    if np.array_equal(a.ids, b.ids):
        return a, b
    match = _places(a.ids.tolist(), b.ids.tolist())
    if (match < 0).all():
        # A CSV file's ids are text, where those of a frame or a Parquet file are numbers.
        match = _places(*([_as_text(label) for label in side.ids.tolist()] for side in (a, b)))
    shared = np.flatnonzero(match >= 0)
    unmatched = np.ones(len(b), bool)
    unmatched[match[shared]] = False
    problem = _only_in({"a": a.ids[match < 0], "b": b.ids[unmatched]}, "item")
    if not len(shared):
        raise InputError(
            f"a and b share no items: {problem}. Check the ids, or use paired=False.", _UNPAIRED
        )
    # A task that stands as the item is left out as any task is.
    of_tasks = all(side.found and side.found.tasks_are_items for side in (a, b))
    explained = of_tasks or (_cut_by_limit(a, match < 0, b) and _cut_by_limit(b, unmatched, a))
    if problem and missing == "raise" and not explained:
        raise InputError(
            f"Pairing found {problem}. Use missing='drop' to compare the {len(shared):,} that they "
            "share, or paired=False if they are different samples.",
            Fix(missing="drop"),
        )
    if problem:
        notes.append(f"Left out {problem}.")
    return a.take(shared), b.take(match[shared])


def _only_in(alone: dict[str, np.ndarray] | dict[str, list[str]], noun: str) -> str:
    return " and ".join(
        f"{counted(len(labels), noun)} only in {side} ({listing(labels, 3)})"
        for side, labels in alone.items()
        if len(labels)
    )


def _cut_by_limit(items: Items, extra: np.ndarray, other: Items) -> bool:
    """Whether the other log says that it ran only the start of the tasks of these items."""
    if not extra.any():
        return True
    if items.task is None or other.found is None or not other.found.is_log:
        return False
    from howsure.data.conditions import stated

    return set(items.task.take(extra).levels) <= set(stated(other.found.frame, "limit")["task"])


def _places(labels: list[object], among: list[object]) -> np.ndarray:
    places = {label: place for place, label in enumerate(among)}
    return np.array([places.get(label, -1) for label in labels])


def _as_text(label: object) -> object:
    return tuple(map(str, label)) if isinstance(label, tuple) else str(label)


def _by_index(a: Items, b: Items) -> tuple[Items, Items] | None:
    """The same with their index as ids. None where that is no guide, and positions are."""
    if a.found is None or b.found is None or a.found.index is None or b.found.index is None:
        return None
    sides = a.found, b.found
    if a.found.index.equals(b.found.index):
        # Rows are then the same by their position in the whole table, even if the index repeats.
        ids = [found.frame.index.to_numpy() for found in sides]
    else:
        indexes = [found.index[found.frame.index] for found in sides]  # type: ignore[index]
        if not all(index.is_unique for index in indexes):
            raise InputError(
                "The indexes of a and b differ and repeat, so they cannot say which rows belong "
                "together. Give item=, or pass their to_numpy() to match them by position."
            )
        ids = [index.to_flat_index().to_numpy() for index in indexes]
    return replace(a, ids=ids[0][a.rows]), replace(b, ids=ids[1][b.rows])


def _by_position(a: Items, b: Items, notes: list[str]) -> tuple[Items, Items]:
    if a.task is not None and b.task is not None and (by_task := _in_task_order(a, b)):
        a, b = by_task
    if a.total != b.total:
        raise InputError(
            f"The lengths differ: a has {a.total:,} scores and b has {b.total:,}. Match them with "
            "item=, or use paired=False if they are on different items.",
            _UNPAIRED,
        )
    _note_row_order(a, b, notes)
    return a, b


def _in_task_order(a: Items, b: Items) -> tuple[Items, Items] | None:
    """Two whole tables sorted by task, as their tasks may come in different orders."""
    if any(side.found is None or len(side.found) < side.total for side in (a, b)):
        return None
    sides, names = [], []
    for side in (a, b):
        assert side.task is not None
        tasks = np.array(list(map(str, side.task.levels)))[side.task.codes]
        ordered = side.take(np.argsort(tasks, kind="stable"))
        sides.append(replace(ordered, ids=np.arange(len(side)), total=len(side)))
        names.append(np.sort(tasks))
    if not np.array_equal(names[0], names[1]):
        raise InputError(
            "The lengths differ: a and b have different numbers of rows in a task. Match them with "
            "item=, or use paired=False if they are on different items.",
            _UNPAIRED,
        )
    return sides[0], sides[1]


def _note_row_order(a: Items, b: Items, notes: list[str]) -> None:
    """Say that two tables are paired by row order, or refuse where a column says otherwise."""
    if a.found is None or b.found is None or len(a) != len(b):
        return
    first, second = a.found.frame.iloc[a.rows], b.found.frame.iloc[b.rows]
    scores = a.found.columns["score"] + b.found.columns["score"]
    for column in first.columns.drop_duplicates(keep=False).intersection(second.columns):
        ours, theirs = (side[[column]].astype(str).iloc[:, 0] for side in (first, second))
        like_ids = column not in scores and ours.is_unique and ours.isin(theirs).mean() > 0.5
        if like_ids and list(ours) != list(theirs):
            raise InputError(
                f"Column {column!r} looks like an item id, and its rows do not line up in a and b. "
                f"Match them with item={column!r}.",
                Fix(item=column),
            )
    if first.shape[1] > 1 and not first.equals(second):
        notes.append("Items are paired by row order. To pair them by id, give item=.")


def _refuse_changed_questions(a: Items, b: Items) -> None:
    """Refuse paired items of two logs whose ids match and whose questions do not."""
    if a.found is None or b.found is None:
        return
    from howsure.data.labelling import changed_item, item_hashes

    ours, theirs = item_hashes(a.found), item_hashes(b.found)
    if ours is None or theirs is None:
        return
    first, second = ours[a.rows], theirs[b.rows]
    if len(changed := np.flatnonzero((first != second) & (first != "") & (second != ""))):
        raise changed_item(a.ids[changed[0]], "a and b")
