"""A refusal in the words of the command line, with the command that works."""

import inspect
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from howsure.core.errors import Placeholder
from howsure.core.refusals import Call, Refusal, refusal_text

# missing='drop', serial=True, model=['a', 'b'], where={'metric': 'acc'}, or a bare score=.
_KEYWORD = re.compile(
    r"(?<!\S)(?P<name>\w+)="
    r"((?P<word>'[^']*')|(?P<flag>True|False)|\[(?P<words>'[^]]*')\]"
    r"|\{'(?P<column>[^']*)': (?P<choice>'[^']*'|[-\d.]+)\}|(?=[.,;]?(\s|$)))"
)
_DATA = ("data", "correct", "values", "events")


def as_typed(message: str, usage: str) -> str:
    """A message that names this usage line's options as one types them, not as Python does."""

    def flag(found: re.Match[str]) -> str:
        name = _flag(found["name"])
        if name not in re.findall(r"--[\w-]+", usage):
            return found[0]
        if found["column"]:
            return f"{name} {shlex.quote(found['column'] + '=' + found['choice'].strip("'"))}"
        if found["flag"] == "False":
            return f"--no-{name[2:]}"
        value = found["word"] or (found["words"] or "").replace("', '", "' '")
        return f"{name} {value}" if value else name

    return re.sub(r"\bhowsure\.(?=[a-z_]+\b(?!\())", "howsure ", _KEYWORD.sub(flag, message))


def refusal_as_typed(refusal: Refusal, words: Sequence[str], usage: str) -> str:
    """Its problems, and the command that settles them. `words` are the arguments as typed."""
    flags = ""
    if refusal.works and refusal.works.function is not refusal.made.function:
        # The later problems are then those of the other function.
        flags = " ".join(map(_flag, inspect.signature(refusal.works.function).parameters))
    problems = [as_typed(problem, f"{usage} {flags}") for problem in refusal.problems]
    command = refusal.works and _command(refusal.made, refusal.works, words, usage)
    if not command:
        return refusal_text(problems, None, "")
    return refusal_text(problems, refusal.works, shlex.join(["howsure", *command]))


def _command(made: Call, works: Call, words: Sequence[str], usage: str) -> list[str] | None:
    before, after = made.arguments, works.arguments
    changed = [name for name in {**before, **after} if before.get(name) is not after.get(name)]
    if works.function is not made.function or set(changed) & set(_DATA):
        return _whole_command(works)
    kept = list(words)
    for name in changed:
        if name == "formula":
            kept[kept.index(before[name])] = after[name]
            continue
        flag = _flag(name)
        # The gate's margin is the rope, unless that is given too.
        if flag == "--rope" and flag not in words:
            gates = (x for x in ("--fail-if-worse", "--pass-if-no-worse") if x in words)
            flag = next(gates, "--fail-if-worse")
        if flag not in re.findall(r"--[\w-]+", usage):
            return None
        kept = _without(kept, flag, usage) + _words(flag, after.get(name))
    return kept


def _whole_command(call: Call) -> list[str] | None:
    options = dict(call.arguments)
    data = next(options.pop(name) for name in _DATA if name in options)
    paths = [*(data if isinstance(data, list) else [data]), *options.pop("paths", ())]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        return None
    flags = [word for name, value in options.items() for word in _words(_flag(name), value)]
    return [call.function.__name__.replace("_", "-"), *map(os.fspath, paths), *flags]


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _words(flag: str, value: Any) -> list[str]:
    if value is None:
        return []
    if isinstance(value, bool):
        return [flag if value else f"--no-{flag[2:]}"]
    if isinstance(value, Mapping):
        return [flag, *(f"{key}={one}" for key, some in value.items() for one in _each(some))]
    return [
        flag,
        *(repr(one) if isinstance(one, Placeholder) else str(one) for one in _each(value)),
    ]


def _each(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set) else [value]


def _without(words: list[str], flag: str, usage: str) -> list[str]:
    """The words without a flag and its values, of which the usage line shows the number."""
    several = re.search(rf"{flag}\s+\S+\s+\[[^-]", usage)
    most = len(words) if several else int(not re.search(rf"{flag}\s+\|", usage))
    kept, left = [], 0
    for word in words:
        if word.partition("=")[0] in (flag, f"--no-{flag[2:]}"):
            left = 0 if "=" in word else most
        elif left and not word.startswith("-"):
            left -= 1
        else:
            kept.append(word)
            left = 0
    return kept
