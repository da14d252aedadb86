"""The `table` subcommand."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import howsure
from howsure.cli.options import add_options
from howsure.cli.output import add_output_options, show

_FORMS = ("text", "markdown", "latex", "report")


class TableCommand:
    """Calls `table` on saved Results, each under its file's name."""

    summary = "set saved results side by side, as a table for a paper"

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", metavar="RESULT", help="saved with -o NAME.nc")
        add_options(parser, howsure.table, ["results"])
        add_output_options(parser, _FORMS)

    def run(self, options: dict[str, Any]) -> int:
        show(self.call, options, _FORMS)
        return 0

    def call(self, files: list[str], **options: Any) -> Any:
        names = [Path(file).stem for file in files]
        names = names if len(set(names)) == len(names) else files
        return howsure.table(dict(zip(names, map(howsure.load, files), strict=True)), **options)
