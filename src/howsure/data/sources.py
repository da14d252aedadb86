"""Runs, and the level that each used of every source of variance."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from howsure.core.errors import InputError
from howsure.core.groups import Factor, crossed, label_text, repeats
from howsure.data.columns import names_of
from howsure.data.observations import Observations, Question
from howsure.data.observe import observe

# Runs that share one of these are related, so it is a source whether or not it is listed.
_SHARED = ("model", "task", "seed", "fold")


def read_sources(
    data: Any, sources: Any, varied: Any, item: Any, step: Any, **reading: Any
) -> tuple[Observations, list[Factor], list[str]]:
    """The runs, their distinct sources, and notes."""
    if bool(names_of(sources)) == (varied is not None):
        raise InputError("Give sources=, the columns of what was varied, or else varied=.")
    columns = [_columns(source) for source in names_of(sources)]
    # Roles of several columns let a blank be a level, so a single column is named twice.
    roles = {f"sources[{i}]": names * (1 + (len(names) == 1)) for i, names in enumerate(columns)}
    roles = (roles or {"varied": varied}) | {"item": item, "step": step}
    question = Question("run", _SHARED if columns else ("seed", "fold"), reads_wide=False)
    runs = observe(data, question, roles, **reading)
    if len(runs.values) < 3:
        raise InputError(f"{len(runs.values)} runs cannot show where their spread comes from.")
    notes = list(runs.notes)
    factors = _named(runs, columns, notes) if columns else _one_at_a_time(runs.labels["varied"])
    return runs, _distinct(factors, notes), notes


def _columns(source: Any) -> list[Any]:
    """A source's columns. A colon joins several; a list of one keeps a colon in a name."""
    return source.split(":") if isinstance(source, str) else names_of(source)


def _named(runs: Observations, columns: list[list[Any]], notes: list[str]) -> Iterable[Factor]:
    factors = {}
    for i, names in enumerate(columns):
        factor = runs.labels[f"sources[{i}]"]
        name = " × ".join(map(label_text, names))
        if name in factors or name == "residual":
            raise InputError(f"sources= has {name!r} twice, counting the residual. Give it once.")
        cells: Any = factor.levels
        if any(None in cell for cell in cells):
            notes.append(f"Runs with a blank {name} count as sharing one fixed value of it.")
        levels = cells if len(names) > 1 else tuple(cell[0] for cell in cells)
        factors[name] = Factor(name, factor.codes, levels)
    for role in _SHARED:
        if runs.count(role) > 1 and repeats((factor := runs.labels[role]).codes):
            notes.append(f"{factor.name!r} is taken as a source too. To leave it out, use ignore=.")
            factors[factor.name] = factor
    return factors.values()


def _one_at_a_time(varied: Factor) -> Iterable[Factor]:
    """Each run has a new level of the source that it varied, and the fixed level of the others."""
    for name, code in sorted((label_text(level), i) for i, level in enumerate(varied.levels)):
        labels = [f"row {row}" if one == code else "fixed" for row, one in enumerate(varied.codes)]
        yield Factor.of(name, labels)


def _distinct(factors: Iterable[Factor], notes: list[str]) -> list[Factor]:
    """Merge sources that always change together."""
    kept: list[Factor] = []
    for factor in factors:
        name, last = factor.name, factor.codes.max()
        if not last:
            raise InputError(f"{name!r} never changes, so its effect cannot be seen. Leave it out.")
        for i, other in enumerate(kept):
            if crossed(other.codes, factor.codes).max() == other.codes.max() == last:
                notes.append(
                    f"{other.name!r} and {name!r} always change together, so cannot be told apart."
                )
                kept[i] = replace(other, name=f"{other.name} + {name}")
                break
        else:
            kept.append(factor)
    return kept
