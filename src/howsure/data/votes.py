"""From a table of votes to who met whom, and who won."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from howsure.core.errors import Fix, InputError, counted, listing
from howsure.core.groups import Factor, is_blank, label_text, repeats, varies_within
from howsure.core.notes import Dropped
from howsure.core.types import LOSS, TIE, WIN, Integers, Label
from howsure.data.choosing import source_of
from howsure.data.columns import (
    factor_of,
    find_column,
    matching_columns,
    read_labels,
)
from howsure.data.observations import Observations, Question
from howsure.data.observe import observe

SIDES = (("model_a", "model_b"), ("a", "b"), ("left", "right"))
WORDS = {
    **{side[0]: WIN for side in SIDES},
    **{side[1]: LOSS for side in SIDES},
    "tie": TIE,
    **dict.fromkeys(["tie (bothbad)", "both_bad", "bothbad", "both bad", "both_good", "draw"], TIE),
}
MOST_MODELS = 2000
_UNKNOWN, _EMPTY = -1, -2
_QUESTION = Question("row", ("item", "cluster", "crossed clusters", "task", "attempt"))


@dataclass(frozen=True, eq=False)
class Ballots:
    """Single votes: the two models' places in `models`, the outcome, and any clusters.

    Each of the `clusters` groups the votes in its own way, such as by prompt or by voter.
    """

    models: tuple[Label, ...]
    first: Integers
    second: Integers
    outcome: Integers
    clusters: tuple[Factor, ...]
    notes: tuple[str, ...]

    def take(self, rows: np.ndarray) -> Self:
        """Keep some votes, and only the models that are in them."""
        if rows.all():
            return self
        sides = Factor("model", np.concatenate([self.first, self.second]), self.models)
        sides = sides.take(np.tile(rows, 2))
        first, second = sides.codes.reshape(2, -1)
        clusters = tuple(cluster.take(rows) for cluster in self.clusters)
        return type(self)(sides.levels, first, second, self.outcome[rows], clusters, self.notes)


def read_votes(
    data: Any, columns: Mapping[str, Any], cluster: Any, *, independent: bool, **options: Any
) -> Ballots:
    """Read the votes. `columns` has a, b and winner, and `options` where, missing and ignore."""
    roles = {"cluster": False, "item": False} if independent else {"cluster": cluster}
    source = source_of(data, *columns.values(), "winner", cluster, options["where"])
    named = dict(zip("ab", _sides(source.frame, columns["a"], columns["b"]), strict=True))
    named["winner"] = "winner" if columns["winner"] is None else columns["winner"]
    found = observe(source, _QUESTION, roles, columns=named, **options)
    frame, notes, missing = found.frame, list(found.notes), options["missing"]
    *sides, winner = (found.columns[option][0] for option in named)
    if len({*sides, winner}) < 3:
        raise InputError("a=, b= and winner= must name three different columns.")

    a, b = (read_labels(frame, "model", [column]) for column in sides)
    # Matching by text lets 7 in one column be "7" in the other.
    models = {label_text(label): label for label in (*b.levels, *a.levels)}
    if len(models) > MOST_MODELS:
        raise InputError(f"{len(models):,} models is past the limit of {MOST_MODELS:,}.")
    places = {text: place for place, text in enumerate(models)}
    first, second = (np.array([places[label_text(x)] for x in f.levels])[f.codes] for f in (a, b))
    outcome = _outcomes(frame[winner], first, second, places)
    clusters = _clusters(found, notes)

    empty, selves = outcome == _EMPTY, first == second
    if empty.any():
        which = (
            f"{counted(empty.sum(), 'vote')} with no winner (row {listing(frame.index[empty], 5)})"
        )
        if missing == "raise":
            raise InputError(
                f"Column {winner!r} has {which}. Leave them out with missing='drop'.",
                Fix(missing="drop"),
            )
        notes.append(Dropped.of(f"Dropped {which}.", f"{empty.sum():,} of {len(empty):,} votes"))
    if (selves & ~empty).any():
        notes.append(
            f"Left out {counted((selves & ~empty).sum(), 'vote')} between a model and itself "
            f"(row {listing(frame.index[selves & ~empty], 5)})."
        )
    if (empty | selves).all():
        raise InputError("No vote has a winner and two different models.")
    ballots = Ballots(tuple(models.values()), first, second, outcome, clusters, ())
    ballots = ballots.take(~(empty | selves))
    if lost := set(models.values()) - set(ballots.models):
        notes.append(f"No vote is left for {listing(sorted(lost, key=str))}.")
    return replace(ballots, notes=tuple(notes))


def one_group(ballots: Ballots, group: Label, notes: list[str]) -> Ballots:
    """The votes among models that a chain of matches joins; `group` is any one of them."""
    size = len(ballots.models)
    met = np.zeros((size, size), bool)
    met[ballots.first, ballots.second] = True
    count, member = csgraph.connected_components(sparse.csr_array(met), directed=False)
    if group is None:
        if count == 1:
            return ballots
        groups = [
            sorted((ballots.models[i] for i in np.flatnonzero(member == k)), key=str)
            for k in range(count)
        ]
        groups.sort(key=lambda models: (-len(models), str(models)))
        shown = "; ".join(listing(models, 4) for models in groups[:5]) + "; ..." * (count > 5)
        raise InputError(
            f"The models fall into {count:,} groups that never met ({shown}), so the groups can't "
            f"be ranked against each other. Rate one at a time, such as group={groups[0][0]!r}.",
            Fix(group=groups[0][0]),
        )
    texts = list(map(label_text, ballots.models))
    if label_text(group) not in texts:
        raise InputError(f"group={group!r} is not a model. Choose from {listing(ballots.models)}.")
    inside = member == member[texts.index(label_text(group))]
    if others := sorted((ballots.models[i] for i in np.flatnonzero(~inside)), key=str):
        notes.append(f"Not rated, as they never met this group: {listing(others)}.")
    return ballots.take(inside[ballots.first])


def _sides(frame: pd.DataFrame, a: Any, b: Any) -> list[Any]:
    if a is None and b is None:
        usual = [pair for pair in SIDES if all(matching_columns(frame, name) for name in pair)]
        a, b = usual[0] if len(usual) == 1 else (None, None)
    if a is None or b is None:
        raise InputError(
            f"Name the two models' columns with a= and b=, from {listing(frame.columns, 20)}."
        )
    return [find_column(frame, "a", a), find_column(frame, "b", b)]


def _outcomes(
    column: pd.Series, first: Integers, second: Integers, places: Mapping[str, int]
) -> Integers:
    """Read each winner as a side or as a model's name. A model may be named like a side."""
    try:
        codes, values = pd.factorize(column, use_na_sentinel=False)
    except TypeError:
        raise InputError(f"Column {column.name!r} holds lists or dicts, not winners.") from None
    # A column of whole numbers with a gap in it is read as floats.
    texts = [label_text(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values]
    words = [
        _EMPTY if is_blank(value) else WORDS.get(text.strip().casefold(), _UNKNOWN)
        for value, text in zip(values, texts, strict=True)
    ]
    by_word = outcome = np.array(words)[codes]
    if any(text in places for text in texts):
        named = np.array([places.get(text, -1) for text in texts])[codes]
        by_name = np.select([named == first, named == second], [WIN, LOSS], _UNKNOWN)
        outcome = np.where(by_word == _UNKNOWN, by_name, by_word)
        if (clash := (by_name >= 0) & (by_name != outcome) & (first != second)).any():
            all_names = ((by_name >= 0) | (by_word == TIE) | (by_word == _EMPTY)).all()
            if all_names == (by_word != _UNKNOWN).all() or (by_word[clash] == TIE).any():
                row = int(np.argmax(clash))
                raise InputError(
                    f"{values[codes[row]]!r} in row {column.index[row]} of {column.name!r} could "
                    "mean an outcome or the model of that name. Rename the model, or write "
                    "'model_a' and 'model_b'."
                )
            outcome = np.where(all_names & (by_name >= 0), by_name, by_word)
    if (unknown := outcome == _UNKNOWN).any():
        row = int(np.argmax(unknown))
        raise InputError(
            f"Column {column.name!r} has {listing([values[codes[row]]])} in row "
            f"{column.index[row]}. A winner is one of {listing(WORDS)}, or the name of one of "
            "that row's two models."
        )
    return outcome


def _clusters(found: Observations, notes: list[str]) -> tuple[Factor, ...]:
    """Each way in which votes are related: by a column of `cluster=`, or by their prompt."""
    columns = found.columns.get("cluster", [])
    factors = [factor_of(found.frame, [column]) for column in columns[1:] and columns]
    factors = factors or [found.labels[role] for role in ["cluster"] if role in found.labels]
    factors += [found.labels["item"]] if "item" in found.labels else []
    kept: list[Factor] = []
    for factor in sorted(factors, key=lambda factor: len(factor.levels)):
        # A grouping that only divides a coarser one adds nothing to it.
        if repeats(factor.codes) and all(varies_within(factor.codes, k.codes) for k in kept):
            kept.append(factor)
    names = [factor.name for factor in kept]
    if len(kept) > 1:
        notes.append(f"The votes are clustered in {len(kept)} ways at once, by {listing(names)}.")
    elif kept and (not columns or "cluster" in found.inferred):
        notes.append(
            f"Column {names[0]!r} is taken as cluster=. If votes that share it are unrelated, say "
            "independent=True."
        )
    return tuple(kept)
