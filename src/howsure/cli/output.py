"""Printing or writing a Result."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from howsure.core.errors import InputError
from howsure.core.files import refuse_overwriting, write_text

if TYPE_CHECKING:
    from howsure.results.result import Result

_FORMATS = {".txt": "text", ".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex"}


def add_output_options(parser: ArgumentParser) -> None:
    """The options that every analysis's command has, beside the function's own."""
    group = parser.add_argument_group("output").add_mutually_exclusive_group()
    group.add_argument("--json", action="store_true", help="print the table's rows as JSON")
    group.add_argument("--format", choices=list(_FORMATS.values()), help="what to print or write")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="write to this file, in the format of its extension; .nc saves the whole result",
    )


def show(
    analysis: Callable[..., "Result"],
    options: dict[str, Any],
    markdown: Callable[["Result"], str] | None = None,
) -> "Result":
    """Take the output options, run the analysis on the others, and print or write its result."""
    output, form = options.pop("output"), options.pop("format")
    form = "json" if options.pop("json") else form
    if output is not None:
        values = [value if isinstance(value, list) else [value] for value in options.values()]
        refuse_overwriting(output, [one for several in values for one in several])
        form = form or (_FORMATS | {".nc": "netcdf"}).get(Path(output).suffix.lower())
        if form is None:
            raise InputError(
                f"The extension of {output} names no format. Use {', '.join(_FORMATS)} or .nc, "
                "or give --format. For a web page, use howsure report."
            )
    result = analysis(**options)
    if form == "netcdf":
        result.save(output)
        return result
    if form == "markdown" and markdown:
        text = markdown(result)
    else:
        text = repr(result) if form in (None, "text") else getattr(result, f"to_{form}")()
    text = text.rstrip("\n")
    if output is None:
        print(text)
    else:
        write_text(output, f"{text}\n")
    if form not in (None, "text"):
        # A table has no place for what was assumed or dropped.
        for note in result.notes:
            print(f"Note: {note}", file=sys.stderr)
    return result
