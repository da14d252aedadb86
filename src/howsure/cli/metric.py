"""The `metric` subcommand: columns of a table, or text files."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

import howsure
from howsure.cli.analysis import Analysis
from howsure.cli.gate import add_gate_options, gate_margin, show_gated
from howsure.cli.options import add_options, number_or_text
from howsure.cli.output import add_output_options


def _option(word: str) -> tuple[str, Any]:
    name, equals, value = word.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{word!r} is not NAME=VALUE")
    flags = {"true": True, "false": False}
    return name.replace("-", "_"), flags.get(value.lower(), number_or_text(value))


class Metric(Analysis):
    """With --reference the files are systems' outputs, and otherwise there is one table."""

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="METRIC", help="such as f1, auc, p90, rmse or bleu")
        parser.add_argument(
            "files", nargs="+", metavar="FILE", help="a table, or a text file for each system"
        )
        for flag, metavar, text in [
            ("--score", "COLUMN", "the values or predictions: a column for each system"),
            ("--truth", "COLUMN", "the true values, or a column for each reference text"),
            ("--reference", "FILE", "for text files, one or more files of references"),
        ]:
            parser.add_argument(flag, nargs="+", action="extend", metavar=metavar, help=text)
        parser.add_argument(
            "--compare", nargs=2, metavar=("A", "B"), help="print the difference of two systems"
        )
        parser.add_argument(
            "--options",
            nargs="+",
            action="extend",
            type=_option,
            default=SUPPRESS,
            metavar="NAME=VALUE",
            help="options of a text metric's library, such as tokenize=intl lowercase=true",
        )
        add_options(parser, howsure.metric, ("name", "arrays", "data", "options"))
        add_output_options(parser)
        add_gate_options(parser)

    def run(self, options: dict[str, Any]) -> int:
        if gate_margin(options) is not None and not options["compare"]:
            raise howsure.InputError("A gate judges a difference, so give --compare NEW OLD.")
        return show_gated(self.call, options)

    def call(self, **options: Any) -> "howsure.Result":
        name, files, score, truth, reference, pair = (
            options.pop(key) for key in ("name", "files", "score", "truth", "reference", "compare")
        )
        if "options" in options:
            options["options"] = dict(options["options"])
        if "pos_label" in options:
            options["pos_label"] = _label(options["pos_label"])
        if reference and not (score or truth):
            arrays = [list(map(Path, reference)), _systems(files)]
            options |= _group_files(options)
        elif score and len(files) == 1 and not reference:
            arrays = [names[0] if len(names) == 1 else names for names in (truth, score) if names]
            options["data"] = files[0]
        else:
            raise howsure.InputError(
                "Give one table with --score and any --truth, or text files with --reference."
            )
        result = howsure.metric(name, *arrays, **options)
        return result.compare(*pair) if pair else result


def _label(word: str) -> Any:
    """A class as it is read from a table's cell."""
    return {"true": 1, "false": 0}.get(word.lower(), number_or_text(word))


def _systems(files: list[str]) -> Any:
    """Systems go by their files' names, or by their paths where two names are the same."""
    if len(set(files)) < len(files):
        raise howsure.InputError("A system's file is given twice.")
    names = [Path(file).name for file in files]
    systems = dict(zip(names if len(set(names)) == len(files) else files, files, strict=True))
    return systems if len(files) > 1 else files[0]


def _group_files(options: dict[str, Any]) -> dict[str, list[str]]:
    """Beside text files, a group is a file with a label for each line, such as a document's id."""
    from howsure.data.formats.lines import read_lines

    roles = [
        role for role in ("item", "cluster", "strata", "by") if isinstance(options.get(role), str)
    ]
    return {role: read_lines(options[role]) for role in roles}
