"""One refusal that lists all that is unsettled, and ends with a call that works.

Each check raises an InputError with the fixes that could settle it. `refusing_once` applies a fix
and rehearses the call, which brings the next check's error, until the input passes them all.
"""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from importlib import import_module
from typing import Any, Literal

from howsure.core.errors import Fix, InputError, Placeholder, ValueOf

# Each rehearsal reads the data again, so their number is limited.
MOST_REHEARSALS = 16
# What other functions call the same parameter.
_SYNONYMS = {"model": ["config"], "config": ["model"], "data": ["correct", "values", "events"]}
# The options that say what the data is, which a call of another function keeps.
_OF_THE_DATA = (
    *("score", "model", "config", "item", "task", "seed", "fold", "step", "columns", "ignore"),
    *("where", "missing", "better", "percent", "bounds", "resolution", "level", "rng"),
)
_LONGEST_LITERAL = 200

_stage: ContextVar[Literal["outside", "calling", "rehearsing"]] = ContextVar(
    "stage", default="outside"
)


class _Accepted(Exception):
    """Ends a rehearsal whose input has passed every check."""


def end_of_input() -> None:
    """Mark the point at which an analysis has accepted its input, and the fitting starts."""
    if _stage.get() == "rehearsing":
        raise _Accepted


@dataclass(frozen=True)
class Call:
    """A public function, and the arguments that were given, by name."""

    function: Callable[..., Any]
    arguments: Mapping[str, Any]

    @property
    def bound(self) -> inspect.BoundArguments:
        """The arguments, as positional ones and keywords."""
        return inspect.BoundArguments(inspect.signature(self.function), dict(self.arguments))

    def fixed(self, fix: Fix) -> "Call | None":
        """The call with a fix applied; None where the function has no such options."""
        call = self if fix.function is None else self._of(fix.function)
        arguments = dict(call.arguments)
        for option, value in fix.options.items():
            if (name := _parameter(call.function, option)) is None:
                if value is None:
                    continue
                return None
            if isinstance(value, ValueOf):
                given = call.arguments.get(value.option)
                value = f"{given}{value.suffix}" if value.suffix else given
            elif name == "where":
                value = {**(arguments.get(name) or {}), **value}
            elif name == "ignore" and (earlier := arguments.get(name)):
                value = [*_listed(earlier), *_listed(value)]
            arguments[name] = value
        return Call(call.function, {k: v for k, v in arguments.items() if v is not None})

    def _of(self, name: str) -> "Call":
        """The same data, with what was said of it, given to another function."""
        function, given = getattr(import_module("howsure"), name), self.arguments
        kept = {option: given[option] for option in _OF_THE_DATA if option in given}
        if given.get("b") is not None:
            kept["data"] = [given["a"], given["b"]]
        elif given.get("paths"):
            kept["data"] = [given["data"], *given["paths"]]
        else:
            kept["data"] = given.get(_parameter(self.function, "data") or "a")
        renamed = {_parameter(function, option): value for option, value in kept.items()}
        return Call(function, {name: value for name, value in renamed.items() if name})

    def rehearse(self) -> InputError | None:
        """The first refusal that the call meets. Nothing is fitted or written."""
        token, bound = _stage.set("rehearsing"), self.bound
        try:
            self.function(*bound.args, **bound.kwargs)
        except InputError as error:
            return error
        except _Accepted:
            pass
        finally:
            _stage.reset(token)
        return None

    def as_python(self, variables: Mapping[str, Any]) -> str:
        """The call as source code, in which data goes by its name among the caller's variables."""

        def known_as(value: Any) -> str | None:
            names = (k for k, v in variables.items() if v is value and k[0].isalpha())
            return next(names, None)

        def spelled(value: Any, parameter: str) -> str:
            if isinstance(value, os.PathLike):
                return repr(os.fspath(value))
            if isinstance(value, str | int | float | None):
                return repr(value)
            if (name := known_as(value)) and parameter not in _OF_THE_DATA:
                return name
            if isinstance(value, list | tuple | set) and len(value) <= _LONGEST_LITERAL:
                return f"[{', '.join(spelled(part, parameter) for part in value)}]"
            if isinstance(value, dict) and len(value) <= _LONGEST_LITERAL:
                pairs = (f"{key!r}: {spelled(part, parameter)}" for key, part in value.items())
                return f"{{{', '.join(pairs)}}}"
            return name or parameter

        bound = self.bound
        names = list(bound.signature.parameters)
        words = [
            spelled(value, names[min(i, len(names) - 1)]) for i, value in enumerate(bound.args)
        ]
        words += [f"{name}={spelled(value, name)}" for name, value in bound.kwargs.items()]
        if known_as(self.function) == self.function.__name__:
            return f"{self.function.__name__}({', '.join(words)})"
        package = known_as(import_module("howsure")) or "howsure"
        return f"{package}.{self.function.__name__}({', '.join(words)})"


class Refusal(InputError):
    """An InputError with all its `problems`, the call that was `made`, and one that `works`."""

    problems: list[str]
    made: Call
    works: Call | None

    def __reduce__(self) -> tuple[Any, ...]:
        # The calls hold the user's data, which need not travel between processes.
        return InputError, (str(self),)


def refusal_text(problems: list[str], works: Call | None, spelled: str) -> str:
    """The problems, and under them the call as the interface in use spells it."""
    lines = problems
    if len(problems) > 1:
        lines = [f"{len(problems)} things are unsettled:", *(f"- {text}" for text in problems)]
    if works is None:
        return "\n".join(lines)
    blank = any(isinstance(value, Placeholder) for value in works.arguments.values())
    lead = "Fill in N, and this works:" if blank else "If that is what you mean, this works:"
    return "\n".join([*lines, lead, spelled])


def refusing_once[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make a public function raise one Refusal for all that is unsettled about its input."""

    @wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        if _stage.get() != "outside":
            return function(*args, **kwargs)
        token = _stage.set("calling")
        try:
            return function(*args, **kwargs)
        except InputError as error:
            if not error.fixes:
                raise
            # Without its traceback, the error no longer holds all that was read.
            first = error.with_traceback(None)
        finally:
            _stage.reset(token)
        made = Call(wrapper, inspect.signature(function).bind(*args, **kwargs).arguments)
        problems, works = _settle(made, first, [], iter(range(MOST_REHEARSALS)))
        spelled = works.as_python(_callers_variables()) if works else ""
        refusal = Refusal(refusal_text(problems, works, spelled))
        refusal.problems, refusal.made, refusal.works = problems, made, works
        raise refusal

    return wrapper


def _settle(
    call: Call, error: InputError, earlier: list[str], budget: Iterator[int]
) -> tuple[list[str], Call | None]:
    """Try each of an error's fixes in turn. Returns the problems met, and any call that works."""
    problems = [*earlier, str(error)]
    dead_ends = []
    for fixed in filter(None, map(call.fixed, error.fixes)):
        if next(budget, None) is None:
            break
        if (later := fixed.rehearse()) is None:
            return problems, fixed
        if str(later) not in problems:
            found, works = _settle(fixed, later.with_traceback(None), problems, budget)
            if works is not None:
                return found, works
            dead_ends.append(found)
    return (dead_ends[0] if dead_ends else problems), None


def _listed(names: Any) -> list[Any]:
    return list(names) if isinstance(names, list | tuple) else [names]


def _parameter(function: Callable[..., Any], option: str) -> str | None:
    parameters = inspect.signature(function).parameters
    return next((name for name in (option, *_SYNONYMS.get(option, ())) if name in parameters), None)


def _callers_variables() -> dict[str, Any]:
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals is globals():
        frame = frame.f_back
    return {} if frame is None else {**frame.f_globals, **frame.f_locals}
