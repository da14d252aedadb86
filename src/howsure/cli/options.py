"""Command-line options, made from a function's signature and docstring."""

import inspect
import re
from argparse import (
    SUPPRESS,
    Action,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
)
from collections.abc import Callable, Container
from contextlib import suppress
from typing import Any


def number_or_text(word: str) -> int | float | str:
    """A number where the word is one. The analysis then says what is wrong with anything else."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return word


def _setting(word: str) -> Any:
    """NAME=VALUE as a dict, and 1,2 as a tuple."""
    name, equals, value = word.partition("=")
    if equals:
        return {name: _setting(value)}
    return tuple(map(number_or_text, word.split(","))) if "," in word else number_or_text(word)


def _condition(word: str) -> tuple[str, str]:
    column, equals, value = word.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{word!r} is not COLUMN=VALUE")
    return column, value


class _OneOrMore(Action):
    """One word stays as it is. Several, also from a repeated option, make a list or one dict."""

    def __call__(self, _: ArgumentParser, space: Namespace, words: Any, flag: Any = None) -> None:
        if hasattr(space, self.dest):
            earlier = getattr(space, self.dest)
            words = [*(earlier if isinstance(earlier, list) else [earlier]), *words]
        if all(isinstance(word, dict) for word in words):
            words = [{name: value for word in words for name, value in word.items()}]
        setattr(space, self.dest, words[0] if len(words) == 1 else words)


class _Where(Action):
    """A column that is named twice keeps the rows with either value."""

    def __call__(self, _: ArgumentParser, space: Namespace, pairs: Any, flag: Any = None) -> None:
        for column, value in pairs:
            vars(space).setdefault(self.dest, {}).setdefault(column, []).append(value)


# Options whose form their type does not tell. Each means the same in every command.
_FORMS: dict[str, dict[str, Any]] = {
    "bounds": {"nargs": 2, "type": float, "metavar": ("LOW", "HIGH")},
    "k": {"nargs": "+", "type": number_or_text, "action": _OneOrMore},
    "names": {"nargs": 2, "metavar": ("A", "B")},
    "prior": {"nargs": "+", "type": _setting, "action": _OneOrMore},
    "thresholds": {"nargs": "+", "type": float, "metavar": "SCORE"},
    "where": {"nargs": "+", "type": _condition, "action": _Where, "metavar": "COLUMN=VALUE"},
}


def add_options(parser: ArgumentParser, function: Callable[..., Any], skip: Container[str]) -> None:
    """Add an option for each parameter. One that is not given keeps the function's default."""
    documented = _documented(function)
    for name, parameter in inspect.signature(function).parameters.items():
        if name in skip:
            continue
        kind, text = documented[name]
        form: dict[str, Any] = {}
        if name in _FORMS:
            form = _FORMS[name]
        elif kind.startswith("bool"):
            form = {"action": BooleanOptionalAction}
        elif "column" in kind and not kind.startswith("{"):
            form = {"nargs": "+", "action": _OneOrMore, "metavar": "COLUMN"}
        elif kind.startswith(("int", "float")):
            form = {"type": number_or_text}
        elif choices := re.fullmatch(r"(\{.*\})(, (default.*|optional))?", kind):
            form = {"metavar": re.sub(r'[" ]', "", choices[1])}
        if all(parameter.default is not none for none in (None, False, parameter.empty)):
            text += f" (default: {parameter.default})"
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            default=SUPPRESS,
            required=parameter.default is parameter.empty,
            help=text.replace("%", "%%").replace("`", ""),
            **form,
        )


def _documented(function: Callable[..., Any]) -> dict[str, tuple[str, str]]:
    """Each parameter's type and description, from the numpydoc section."""
    section = (inspect.getdoc(function) or "").split("Parameters\n----------\n")[1].split("\n\n")[0]
    entries = re.findall(r"^(\w[\w, ]*?)(?: : (.*))?$((?:\n +.*)*)", section, re.MULTILINE)
    return {
        name: (kind, " ".join(text.split()))
        for names, kind, text in entries
        for name in names.split(", ")
    }
