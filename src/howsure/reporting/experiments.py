"""Tables that hold a whole experiment: a scaling study, or a search over settings."""

import re
from collections.abc import Mapping
from typing import Any

from howsure.core.errors import counted, listing
from howsure.core.scale import is_cost
from howsure.data.columns import factor_of, is_setting, names_of, unprefixed
from howsure.data.frames import Source
from howsure.data.names import columns_named, has_role_name
from howsure.data.numbers import parse_numbers
from howsure.data.trials import FEWEST_TRIALS
from howsure.reporting.design import Experiment

_SIZES = re.compile(r"n|d|((n|num)_)?(param(eter)?s|tokens)|model_size|(seen_)?examples")
_COMPUTE = re.compile(r"flops?|compute")
# A size is at least this large, so that a test set's is not taken for one, and spans this factor.
_LEAST_SIZE, _LEAST_SPAN = 1e5, 10
# In a search, at least this share of the runs have settings of their own.
_MOSTLY = 0.5


def of_experiment(source: Source, given: Mapping[str, Any]) -> Experiment | None:
    """None where rows are items, or where an option says that they are something else."""
    others = (value for name, value in given.items() if name not in ("score", "model"))
    if (
        source.is_log
        or any(x is not None for x in others)
        or columns_named(source.frame, "item", tier=0)
    ):
        return None
    return _of_sizes(source, given) or _of_settings(source, given)


def _of_sizes(source: Source, given: Mapping[str, Any]) -> Experiment | None:
    frame = source.frame
    losses = [c for c in names_of(given["score"]) or frame.columns if is_cost(c)]

    def sizes(pattern: re.Pattern[str]) -> list[Any]:
        numbers = {c: parse_numbers(frame[c]) for c in frame if pattern.fullmatch(unprefixed(c))}
        return [
            column
            for column, x in numbers.items()
            if x.nunique() > 3 and x.max() > max(_LEAST_SIZE, _LEAST_SPAN * x.min())
        ]

    if (
        given["model"] is not None
        or len(losses) != 1
        or not (x := sizes(_SIZES) or sizes(_COMPUTE))
    ):
        return None
    found = [f"The loss is column {losses[0]!r}, and the sizes are {listing(x)}."]
    return Experiment("scaling_law", (source,), {"y": losses[0], "x": x}, found)


def _of_settings(source: Source, given: Mapping[str, Any]) -> Experiment | None:
    frame = source.frame
    tracked = [c for c in frame.columns if is_setting(c) and not has_role_name(c)]
    settings = names_of(given["model"]) if len(names_of(given["model"])) > 1 else tracked
    if not settings or not set(settings) <= set(frame.columns):
        return None
    keys = [*settings, *columns_named(frame, "seed"), *columns_named(frame, "run")]
    trials, runs = (len(factor_of(frame, columns).levels) for columns in (settings, keys))
    runs = runs if columns_named(frame, "step") else len(frame)
    has_folds = any(re.fullmatch(r"split\d+_test_.*", str(column)) for column in frame.columns)
    if trials < FEWEST_TRIALS or trials <= _MOSTLY * runs or has_folds:
        return None
    found = [f"A search of {counted(trials, 'trial')}, over {listing(settings)}."]
    return Experiment("sweep", (source,), {"score": given["score"], "settings": settings}, found)
