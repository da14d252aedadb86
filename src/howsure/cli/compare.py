"""The `compare` subcommand."""

import re
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import howsure
from howsure.cli.analysis import Analysis
from howsure.cli.gate import add_gate_options, gate_margin, show_gated


class Compare(Analysis):
    """A side written as 873/1000 is that accuracy. The exit status can gate a build."""

    def declare(self, parser: ArgumentParser) -> None:
        super().declare(parser)
        add_gate_options(parser)

    def run(self, options: dict[str, Any]) -> int:
        if (margin := gate_margin(options)) is not None:
            options.setdefault("rope", margin or None)
        return show_gated(self.call, options)

    def call(self, **options: Any) -> "howsure.Result":
        sides = [options["a"], options["b"] or ""]
        if all(re.fullmatch(r"\d+/\d+", side) and not Path(side).exists() for side in sides):
            options["a"], options["b"] = (howsure.accuracy(*map(int, s.split("/"))) for s in sides)
        return super().call(**options)
