"""A subcommand that calls a public function and prints its Result."""

import inspect
from argparse import ArgumentParser
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import howsure
from howsure.cli.options import add_options, number_or_text
from howsure.cli.output import add_output_options, show

PATHS: dict[str, Any] = {
    "nargs": "+",
    "metavar": "PATH",
    "help": "tables or logs, or folders of them",
}


class Command(Protocol):
    """A subcommand: its line in the help, its arguments, and what it does with them."""

    @property
    def summary(self) -> str: ...

    def declare(self, parser: ArgumentParser) -> None: ...

    def run(self, options: dict[str, Any]) -> int: ...


@dataclass(frozen=True)
class Analysis:
    """Calls the public function `name`.

    `positionals` has the `add_argument` settings of each parameter that is not an option. `last`
    is the name and help of one more, which may follow them or be given as an option.
    """

    name: str
    summary: str
    positionals: Mapping[str, Mapping[str, Any]] = field(default_factory=lambda: {"data": PATHS})
    last: tuple[str, str] | None = None

    def declare(self, parser: ArgumentParser) -> None:
        declared = list(self.positionals)
        for name, settings in self.positionals.items():
            parser.add_argument(name, **settings)
        if self.last:
            name, text = self.last
            parser.add_argument(
                "last", nargs="?", type=number_or_text, metavar=name.upper(), help=text
            )
            parser.add_argument(
                f"--{name}", type=number_or_text, help=f"another way to give {name.upper()}"
            )
            declared.append(name)
        add_options(parser, getattr(howsure, self.name), declared)
        add_output_options(parser)

    def run(self, options: dict[str, Any]) -> int:
        show(self.call, options)
        return 0

    def call(self, **options: Any) -> "howsure.Result":
        """Run the analysis on the parsed arguments."""
        function = getattr(howsure, self.name)
        if isinstance(paths := options.get("data"), list):
            options["data"] = list(map(Path, paths))
        if self.last:
            name = self.last[0]
            values = options.pop("last"), options.pop(name)
            given = [value for value in dict.fromkeys(values) if value is not None]
            if len(given) > 1:
                raise howsure.InputError(f"{name} is given twice, as {given[0]} and {given[1]}.")
            if given:
                options[name] = given[0]
            elif inspect.signature(function).parameters[name].default is inspect.Parameter.empty:
                raise howsure.InputError(f"Give the {name}, as the last argument or as --{name}.")
        return function(**options)
