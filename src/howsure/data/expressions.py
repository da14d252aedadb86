"""A formula's variables, such as `log(lr)`, worked out without running them as code.

Only the arithmetic and the functions that are listed here can be reached, so a formula from a saved
file is as harmless as any other data.
"""

import ast
import keyword
import operator
import re
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from howsure.core.errors import InputError, listing
from howsure.core.types import Floats

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_ELEMENTWISE: dict[str, Callable[[Floats], Floats]] = {
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")},
    **dict.fromkeys(("I", "offset"), np.asarray),
    "logit": special.logit,
}
# formulaic's transforms that learn from the fitted rows, with their whole-number options.
_LEARNED = {
    "center": ("center", ()),
    "scale": ("scale", ()),
    "poly": ("poly", ("degree",)),
    "bs": ("basis_spline", ("df", "degree")),
    "ns": ("natural_cubic_spline", ("df",)),
}
_AS_LABELS = ("C", "factor")
MOST_BASIS_COLUMNS = 50
_BACKTICKS = re.compile(r"`([^`]*)`")


@dataclass(frozen=True)
class _Tree:
    """An expression's syntax, in which plain names stand for those that were in backticks."""

    node: ast.expr
    aliases: dict[str, str]

    def name(self, node: ast.AST) -> str | None:
        """The name that a node is, perhaps with dots; None for anything else."""
        if isinstance(node, ast.Name):
            return self.aliases.get(node.id, node.id)
        if isinstance(node, ast.Attribute) and (owner := self.name(node.value)):
            return f"{owner}.{node.attr}"
        return None


def quoted(column: object) -> str:
    """A column's name as an expression."""
    name = str(column)
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"


def shown(expression: str) -> str:
    """An expression as it is printed."""
    return expression.replace("`", "")


def column_of(expression: str) -> tuple[str | None, bool]:
    """The column that an expression only names, if any, and whether `C()` marks it as labels."""
    tree = _parsed(expression)
    match tree.node:
        case ast.Call(func=function, args=[inner], keywords=[]) if (
            tree.name(function) in _AS_LABELS
        ):
            if (name := tree.name(inner)) is None:
                raise InputError(f"{shown(expression)} must hold just a column's name.")
            return name, True
    return tree.name(tree.node), False


def columns_in(expression: str) -> list[str]:
    """The columns that an expression needs."""
    tree = _parsed(expression)

    def within(node: ast.AST) -> list[str]:
        if (name := tree.name(node)) is not None:
            return [name]
        parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
        return [name for part in parts for name in within(part)]

    if not (names := list(dict.fromkeys(within(tree.node)))):
        raise InputError(f"{shown(expression)} in the formula names no column.")
    return names


def evaluate(
    expression: str, numbers: Callable[[str], Floats], learned: MutableMapping[str, Any]
) -> Floats:
    """An expression's values, as (row, column).

    `learned` gets what a transform takes from the first rows it sees, such as a spline's knots.
    """
    tree = _parsed(expression)

    def value(node: ast.AST) -> Any:
        if (name := tree.name(node)) is not None:
            return numbers(name)
        match node:
            case ast.Constant(value=int() | float() as number):
                return np.float64(number)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(left), value(right))
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(operand))
            case ast.Call(function, [first, *_]):
                name = (tree.name(function) or "").removeprefix("np.")
                if name in _ELEMENTWISE and len(node.args) == 1 and not node.keywords:
                    return _ELEMENTWISE[name](value(first))
                if name in _LEARNED:
                    state = learned.setdefault(f"{expression}@{node.col_offset}", {})
                    return _transformed(name, _finite(expression, value(first)), node, state)
        raise InputError(
            f"{shown(expression)} is not something that a formula can hold. It has arithmetic, and "
            f"the functions {listing([*_ELEMENTWISE, *_LEARNED, 'C'], 20)}. For counts out of "
            "several trials, give trials=."
        )

    try:
        with np.errstate(all="ignore"):
            values = np.asarray(value(tree.node), dtype=float)
    except InputError:
        raise
    except (ValueError, OverflowError, RecursionError) as error:
        cause = str(error).partition(". ")[0]
        raise InputError(f"{shown(expression)} cannot be worked out: {cause}.") from None
    return _finite(expression, values).reshape(len(values), -1)


def _finite(expression: str, values: Floats) -> Floats:
    if count := int((~np.isfinite(values)).sum()):
        raise InputError(
            f"{shown(expression)} is not a finite number in {count:,} of the rows, as with the log "
            "of zero or of a negative number."
        )
    return values


def _transformed(name: str, values: Floats, call: ast.Call, state: dict[str, Any]) -> Floats:
    from formulaic import transforms

    function, allowed = _LEARNED[name]
    given = dict(zip(allowed, call.args[1:], strict=False))
    given |= {str(option.arg): option.value for option in call.keywords}
    options: dict[str, Any] = {key: getattr(node, "value", None) for key, node in given.items()}
    in_range = (type(n) is int and 1 <= n <= MOST_BASIS_COLUMNS for n in options.values())
    if len(call.args) > 1 + len(allowed) or options.keys() - set(allowed) or not all(in_range):
        takes = f"{listing(allowed)}, from 1 to {MOST_BASIS_COLUMNS}" if allowed else "no option"
        raise InputError(f"Beside its column, {name}() takes {takes}.")
    if np.ndim(values) != 1:
        raise InputError(f"{name}() needs one column of numbers.")
    if name == "ns":
        # The basis would otherwise hold a second intercept.
        options = {"df": 3, **options, "constraints": "center"}
    result = getattr(transforms, function)(values, **options, _state=state)
    result = getattr(result, "__wrapped__", result)
    return np.column_stack(list(result.values())) if isinstance(result, dict) else result


@lru_cache(1024)
def _parsed(expression: str) -> _Tree:
    aliases: dict[str, str] = {}

    def alias(found: re.Match[str]) -> str:
        aliases[name := f"_column_{len(aliases)}_"] = found[1]
        return name

    try:
        return _Tree(ast.parse(_BACKTICKS.sub(alias, expression), mode="eval").body, aliases)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"{shown(expression)[:200]} in the formula cannot be read.") from None
