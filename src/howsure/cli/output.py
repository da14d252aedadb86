"""Printing or writing a Result."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from howsure.core.errors import InputError
from howsure.core.files import refuse_overwriting, replacing, write_text

if TYPE_CHECKING:
    from howsure.results.result import Result

_FORMATS = {".txt": "text", ".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex"}
# These are only written, and not printed.
_FILES = {".nc": "netcdf", ".html": "report", ".png": "plot", ".pdf": "plot", ".svg": "plot"}


def add_output_options(parser: ArgumentParser) -> None:
    """The options that every analysis's command has, beside the function's own."""
    group = parser.add_argument_group("output").add_mutually_exclusive_group()
    group.add_argument("--json", action="store_true", help="print the table's rows as JSON")
    group.add_argument("--format", choices=list(_FORMATS.values()), help="what to print or write")
    parser.add_argument("--details", action="store_true", help="print the further tables too")
    parser.add_argument("--plot", metavar="KIND", help="which plot -o writes, if not the main one")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="write to this file, in the format of its extension: .html is a report, .png, .pdf "
        "or .svg a plot, and .nc the whole result",
    )


def show(
    analysis: Callable[..., "Result"],
    options: dict[str, Any],
    markdown: Callable[["Result"], str] | None = None,
) -> "Result":
    """Take the output options, run the analysis on the others, and print or write its result."""
    output, form = options.pop("output"), options.pop("format")
    details, kind = options.pop("details"), options.pop("plot")
    form = "json" if options.pop("json") else form
    if output is not None:
        values = [value if isinstance(value, list) else [value] for value in options.values()]
        refuse_overwriting(output, [one for several in values for one in several])
        form = form or (_FORMATS | _FILES).get(Path(output).suffix.lower())
        if form is None:
            raise InputError(
                f"The extension of {output} names no format. Use "
                f"{', '.join(_FORMATS | _FILES)}, or give --format."
            )
    if kind is not None and form != "plot":
        raise InputError("--plot needs -o with a .png, .pdf or .svg file.")
    result = analysis(**options)
    if form in _FILES.values():
        _write(result, output, form, kind)
        return result
    if form == "markdown" and markdown:
        text = markdown(result)
    else:
        shown = result.details() if details else result
        text = repr(shown) if form in (None, "text") else getattr(result, f"to_{form}")()
    text = text.rstrip("\n")
    if output is None:
        print(text)
    else:
        write_text(output, f"{text}\n")
    if form not in (None, "text"):
        _print_notes(result)
    return result


def _write(result: "Result", output: str, form: str, kind: str | None) -> None:
    if form == "netcdf":
        result.save(output)
    elif form == "report":
        from howsure.reporting.report import report

        report(result, output=output)
    else:
        import matplotlib.pyplot as plt

        figure = result.plot(kind)
        with replacing(output) as temporary:
            figure.savefig(temporary, dpi=200)
        plt.close(figure)
        _print_notes(result)


def _print_notes(result: "Result") -> None:
    """A table or a plot has no place for what was assumed or dropped."""
    for note in result.notes:
        print(f"{'WARNING' if note in result.warnings else 'Note'}: {note}", file=sys.stderr)
