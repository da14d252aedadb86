"""The `howsure` command. Each analysis is a subcommand with the function's own options."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence

from howsure.cli.suggestion import as_typed, refusal_as_typed
from howsure.core.errors import InferenceError, InputError
from howsure.core.refusals import Refusal


def run() -> int:
    """`main` as a process of its own, which need not search its imports for garbage."""
    gc.set_threshold(500_000)
    # A pipe's own encoding may lack the signs in the output, as on Windows.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command. Exits with 2 for bad input, and with 3 for a fit that did not converge."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="howsure", description="How sure is this machine-learning result?", allow_abbrev=False
    )
    parser.add_argument(
        "--version",
        action=_Version,
        nargs=0,
        default=argparse.SUPPRESS,
        help="show the version and exit",
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    try:
        # This loads NumPy, which is long enough for a Ctrl-C to come.
        from howsure.cli.commands import COMMANDS

        for name, command in COMMANDS.items():
            subparser = subparsers.add_parser(
                name, help=command.summary, description=command.summary, allow_abbrev=False
            )
            # Declaring options imports the analysis, so only the chosen command does it.
            if words[:1] == [name]:
                command.declare(subparser)
        options = vars(parser.parse_args(words))
        status = COMMANDS[options.pop("command")].run(options)
        sys.stdout.flush()
    except (InputError, InferenceError) as error:
        usage = subparsers.choices[words[0]].format_usage()
        text = (
            refusal_as_typed(error, words, usage)
            if isinstance(error, Refusal)
            else as_typed(str(error), usage)
        )
        print(f"howsure: {text}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 3
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would fail again on its own last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


class _Version(argparse.Action):
    """argparse's own action needs the version up front, which every command would pay for."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"howsure {version('howsure')}")
        parser.exit()
