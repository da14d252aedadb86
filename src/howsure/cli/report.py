"""The `report` subcommand."""

from argparse import ArgumentParser
from typing import Any

import howsure
from howsure.cli.analysis import PATHS
from howsure.cli.options import add_options


class Report:
    """Writes the page, and prints what was inferred and found."""

    summary = "work out the design of some files, analyse them, and write one HTML page"

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument("data", **PATHS)
        parser.add_argument(
            "-o",
            "--output",
            default="report.html",
            metavar="FILE",
            help="the page (default: report.html)",
        )
        add_options(parser, howsure.report, ("data", "paths", "output"))
        parser.add_argument("--json", action="store_true", help="print the table's rows as JSON")

    def run(self, options: dict[str, Any]) -> int:
        as_json = options.pop("json")
        found = howsure.report(**options)
        print(found.result.to_json() if as_json else f"{found}\nWrote {options['output']}.")
        return 0
