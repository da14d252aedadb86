"""`howsure model`, which can print a model's means or effects in place of its coefficients."""

from argparse import SUPPRESS, ArgumentParser
from dataclasses import dataclass
from typing import Any

import howsure
from howsure.cli.analysis import Analysis


@dataclass(frozen=True)
class ModelCommand(Analysis):
    def declare(self, parser: ArgumentParser) -> None:
        super().declare(parser)
        answers = parser.add_argument_group("answers on the score's own scale")
        one = answers.add_mutually_exclusive_group()
        columns: dict[str, Any] = {"default": SUPPRESS, "metavar": "COLUMN"}
        one.add_argument(
            "--means", nargs="*", help="the expected score, by these columns", **columns
        )
        one.add_argument("--effects", action="store_true", help="the effect of each factor")
        answers.add_argument(
            "--fixed", nargs="+", help="for --means, factors that keep the levels seen", **columns
        )

    def call(self, **options: Any) -> "howsure.Result":
        by, fixed = options.pop("means", None), options.pop("fixed", ())
        with_effects = options.pop("effects")
        if fixed and by is None:
            raise howsure.InputError(
                "--fixed says what --means averages over, so it needs --means."
            )
        result = super().call(**options)
        if with_effects:
            return result.effects()
        return result if by is None else result.means(by, fixed)
