"""The `compare` subcommand."""

import re
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

import howsure
from howsure.cli.analysis import Analysis
from howsure.cli.options import number_or_text
from howsure.cli.output import show
from howsure.core.checks import check_number


class Compare(Analysis):
    """A side written as 873/1000 is that accuracy. The exit status can gate a build."""

    def declare(self, parser: ArgumentParser) -> None:
        super().declare(parser)
        parser.add_argument(
            "--fail-if-worse",
            type=number_or_text,
            metavar="MARGIN",
            help="exit with 1 if A is credibly worse than B by more than this, in the data's units",
        )

    def run(self, options: dict[str, Any]) -> int:
        if (margin := options.pop("fail_if_worse")) is not None:
            margin = check_number("--fail-if-worse", margin, minimum=0)
            options.setdefault("rope", margin or None)
        result = show(self.call, options)
        if margin is None or result.contrast is None:
            return 0
        from howsure.comparisons.verdicts import check_rope

        check_rope(margin, result.scale.bounds)
        gate = replace(result.contrast, rope=margin)
        return int(gate.verdict(result.quantity(), result.better, result.level) == "worse")

    def call(self, **options: Any) -> "howsure.Result":
        sides = [options["a"], options["b"] or ""]
        if all(re.fullmatch(r"\d+/\d+", side) and not Path(side).exists() for side in sides):
            options["a"], options["b"] = (howsure.accuracy(*map(int, s.split("/"))) for s in sides)
        return super().call(**options)
