"""The options by which a difference sets the exit status."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

import howsure
from howsure.cli.options import number_or_text
from howsure.cli.output import show
from howsure.core.checks import check_number

_FLAGS = {
    "--fail-if-worse": "exit with 1 if A is credibly worse than B by more than this",
    "--pass-if-no-worse": "exit with 1 unless A is shown to be at most this much worse than B",
}


def add_gate_options(parser: ArgumentParser) -> None:
    """The two forms of the gate, of which one may be given."""
    group = parser.add_argument_group("gate").add_mutually_exclusive_group()
    for flag, text in _FLAGS.items():
        text += ", in the data's units; with --by, also for each slice"
        group.add_argument(flag, type=number_or_text, metavar="MARGIN", help=text)


def gate_margin(options: dict[str, Any]) -> float | None:
    """That of whichever form was given."""
    for flag in _FLAGS:
        if (margin := options[flag[2:].replace("-", "_")]) is not None:
            return check_number(flag, margin, minimum=0)
    return None


def show_gated(analysis: Callable[..., "howsure.Result"], options: dict[str, Any]) -> int:
    """Print the result and any gate's decision, and return the exit status."""
    margin, strict = gate_margin(options), options.pop("pass_if_no_worse") is not None
    del options["fail_if_worse"]
    is_text = options["format"] in (None, "text") and not options["json"]
    if margin is None:
        show(analysis, options)
        return 0
    result = show(
        analysis, options, markdown=lambda result: result.gate(margin, strict=strict).to_markdown()
    )
    if not hasattr(result, "gate"):
        return 0
    gate = result.gate(margin, strict=strict)
    print(f"\n{gate!r}" if is_text else gate.headline, file=sys.stdout if is_text else sys.stderr)
    return int(not gate)
