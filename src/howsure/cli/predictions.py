"""The subcommands that judge predictions."""

from argparse import ArgumentParser
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import howsure
from howsure.cli.analysis import Analysis
from howsure.cli.options import add_options
from howsure.cli.output import add_output_options


@dataclass(frozen=True)
class OfPredictions(Analysis):
    """Takes one table whose columns the options name, or .npy files in the order of `arrays`."""

    arrays: tuple[str, ...] = ()
    # The `add_argument` settings of the options that take a list of values.
    lists: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def declare(self, parser: ArgumentParser) -> None:
        order = ", ".join(self.arrays)
        text = f"a table whose columns the options name, or .npy files of {order}"
        parser.add_argument("files", nargs="*", metavar="FILE", help=text)
        for name, settings in self.lists.items():
            parser.add_argument(f"--{name}", nargs="+", **settings)
        add_options(parser, getattr(howsure, self.name), {"data", *self.lists})
        add_output_options(parser)

    def call(self, **options: Any) -> "howsure.Result":
        from howsure.data.predictions import is_array_file

        files = options.pop("files")
        free = [name for name in self.arrays if name not in options]
        if len(files) == 1 and not is_array_file(files[0]):
            options["data"] = files[0]
        elif len(files) <= len(free) and all(map(is_array_file, files)):
            options |= dict(zip(free, files, strict=False))
        else:
            raise howsure.InputError(f"Give one table, or .npy files of {', '.join(self.arrays)}.")
        return super().call(**options)
