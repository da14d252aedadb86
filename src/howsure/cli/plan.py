"""The `plan` subcommand."""

from argparse import ArgumentParser
from typing import Any

import howsure
from howsure.cli.options import add_options
from howsure.cli.output import add_output_options, show

_FORMS = ("text", "json", "report", "plot")


class Plan:
    """Calls `plan`, with a saved Result as its pilot."""

    summary = "how many items or seeds an experiment needs, or what it can detect"

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument("pilot", nargs="?", metavar="PILOT", help="a saved result")
        add_options(parser, howsure.plan, ["pilot"])
        add_output_options(parser, _FORMS)

    def run(self, options: dict[str, Any]) -> int:
        show(self.call, options, _FORMS)
        return 0

    def call(self, pilot: str | None, **options: Any) -> Any:
        return howsure.plan(None if pilot is None else howsure.load(pilot), **options)
