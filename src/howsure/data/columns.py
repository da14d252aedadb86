"""Finding a column by name, and reading it as labels."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from howsure.core.errors import Fix, InputError, listing
from howsure.core.groups import Factor, tidy_label
from howsure.data.numbers import parse_numbers

# What trackers put before a name: "params.seed", "train/epoch", "params_lr", "_step".
_PREFIX = re.compile(r"(.+[./:]|(params?|hparams|config|user_attrs|tags?)_|_)(?=.)")
# The prefixes under which they list what a run was set up with.
_SETTING = re.compile(r"(params?|hparams)[._/].+|config[./].+", re.IGNORECASE)


def names_of(columns: Any) -> list[Any]:
    """An option that takes a column or a list of columns, as a list."""
    if columns is None:
        return []
    return list(columns) if isinstance(columns, list | tuple | pd.Index) else [columns]


def plain_name(column: Any) -> str:
    """A column's name in lower case, with underscores between its words."""
    return re.sub(r"[\s-]+", "_", str(column).strip().lower())


def unprefixed(column: Any) -> str:
    """`plain_name` without a tracker's prefix."""
    name = plain_name(column)
    return name[prefix.end() :] if (prefix := _PREFIX.match(name)) else name


def is_setting(column: Any) -> bool:
    """Whether a tracker lists this column among a run's settings."""
    return bool(_SETTING.fullmatch(str(column)))


def matching_columns(frame: pd.DataFrame, name: Any) -> list[Any]:
    """The columns with this name, or failing that, with this name in another letter case."""
    exact = [column for column in frame.columns if column == name]
    wanted = str(name).strip().casefold()
    return exact or [column for column in frame.columns if str(column).strip().casefold() == wanted]


def possible_columns(frame: pd.DataFrame, name: Any) -> list[Any]:
    """`matching_columns`, or failing that, those with this name behind a prefix."""
    wanted = plain_name(name)
    return matching_columns(frame, name) or [c for c in frame.columns if unprefixed(c) == wanted]


def find_column(frame: pd.DataFrame, option: str, name: Any) -> Any:
    """The column that `option=name` means."""
    if np.ndim(name):
        raise InputError(f"{option}= must name a column. Add these values to the table as one.")
    found = possible_columns(frame, name)
    if len(found) == 1:
        return found[0]
    if len(set(found)) > 1:
        raise InputError(
            f"{option}={name!r} matches {len(found)} columns, {listing(found)}. Name one in full.",
            Fix(**{option: found[0]}),
        )
    if found:
        raise InputError(f"{option}={name!r} matches {len(found)} columns. Rename all but one.")
    close = get_close_matches(str(name), map(str, frame.columns), 1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    # Only a slip of the finger is mended: "val_loss" is close to "train_loss" too.
    slips = get_close_matches(str(name), close, cutoff=0.85)
    raise InputError(
        f"{option}={name!r} is not a column.{guess} The columns are {listing(frame.columns, 20)}.",
        *[Fix(**{option: column}) for column in slips if option not in ("where", "ignore")],
    )


def factor_of(frame: pd.DataFrame, columns: Sequence[Any]) -> Factor:
    """One column's labels, or tuples from several. A blank is the level None."""
    first, *others = parts = [_factor(frame[column]) for column in columns]
    return first.joined(*others, name=" / ".join(part.name for part in parts)) if others else first


def read_labels(frame: pd.DataFrame, option: str, columns: Sequence[Any]) -> Factor:
    """`factor_of`, where every row needs a label. A setting may be None, as `max_depth` is."""
    factor = factor_of(frame, columns)
    if None in factor.levels and not is_setting(columns[0]):
        row = frame.index[factor.codes == factor.levels.index(None)][0]
        raise InputError(
            f"Column {factor.name!r} is empty in row {row}. Every row needs its {option}."
        )
    return factor


def check_where(where: Any) -> Mapping[Any, Any]:
    """Require `where=` to be absent, or a dict."""
    if where is not None and not isinstance(where, Mapping):
        raise InputError(f"where={where!r} must be a dict, such as {{'split': 'test'}}.")
    return where or {}


def rows_where(frame: pd.DataFrame, where: Mapping[Any, Any] | None) -> pd.DataFrame:
    """Keep the rows that have a given value, or one of a list of values, in each given column."""
    for name, choice in check_where(where).items():
        column = find_column(frame, "where", name)
        factor = _factor(frame[column])
        texts = np.array(list(map(str, factor.levels)), dtype=object)
        chosen = np.zeros(len(texts), bool)
        for value in choice if isinstance(choice, list | tuple | set) else [choice]:
            matches = texts == str(tidy_label(value))
            if isinstance(value, int | float) or pd.api.types.is_numeric_dtype(frame[column]):
                numbers = parse_numbers(pd.Series([value, *factor.levels], dtype=object)).to_numpy()
                matches |= numbers[1:] == numbers[0]
            if not matches.any():
                raise InputError(
                    f"where: no row has {column} = {value!r}. "
                    f"Its values are {listing(factor.levels)}."
                )
            chosen |= matches
        frame = frame[chosen[factor.codes]]
    return frame


def _factor(column: pd.Series) -> Factor:
    try:
        codes, levels = pd.factorize(column, use_na_sentinel=False)
    except TypeError:
        # A dict or a list, such as scikit-learn's parameters, goes by its text.
        codes, levels = pd.factorize(column.map(str, na_action="ignore"), use_na_sentinel=False)
    return Factor.tidied(str(column.name), codes, levels.tolist())
