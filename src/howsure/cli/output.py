"""Printing or writing what a subcommand found."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from howsure.core.errors import InputError
from howsure.core.files import refuse_overwriting, replacing, write_text

_PRINTED = {".txt": "text", ".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex"}
_WRITTEN = {".nc": "netcdf", ".html": "report", ".png": "plot", ".pdf": "plot", ".svg": "plot"}
# A Result has every form. Other answers have some.
_OF_RESULT = frozenset((_PRINTED | _WRITTEN).values())


def add_output_options(parser: ArgumentParser, forms: Collection[str] = _OF_RESULT) -> None:
    """The options of an answer that has these forms."""
    group = parser.add_argument_group("output").add_mutually_exclusive_group()
    if "json" in forms:
        group.add_argument("--json", action="store_true", help="print the table's rows as JSON")
    printed = [form for form in _PRINTED.values() if form in forms]
    group.add_argument("--format", choices=printed, help="what to print or write")
    if forms is _OF_RESULT:
        parser.add_argument("--details", action="store_true", help="print the further tables too")
        text = "which plot -o writes, if not the main one"
        parser.add_argument("--plot", metavar="KIND", help=text)
    text = f"write to this file, in the format of its extension: {', '.join(_extensions(forms))}"
    parser.add_argument("-o", "--output", metavar="FILE", help=text)


def show(
    analysis: Callable[..., Any],
    options: dict[str, Any],
    forms: Collection[str] = _OF_RESULT,
    markdown: Callable[[Any], str] | None = None,
) -> Any:
    """Take the output options, run the analysis on the others, and print or write its answer."""
    output, form = options.pop("output"), options.pop("format")
    details, kind = options.pop("details", False), options.pop("plot", None)
    form = "json" if options.pop("json", False) else form
    if output is not None:
        values = [value if isinstance(value, list) else [value] for value in options.values()]
        refuse_overwriting(output, [one for several in values for one in several])
        if (form := form or _extensions(forms).get(Path(output).suffix.lower())) is None:
            raise InputError(
                f"The extension of {output} names no format. Use "
                f"{', '.join(_extensions(forms))}, or give --format."
            )
    if kind is not None and form != "plot":
        raise InputError("--plot needs -o with a .png, .pdf or .svg file.")
    if (form or "text") not in forms or (details and forms is not _OF_RESULT):
        raise InputError(f"This answer has no {'further tables' if details else f'{form} form'}.")
    found = analysis(**options)
    if form in _WRITTEN.values():
        _write(found, output, form, kind)
        return found
    if form == "markdown" and markdown:
        text = markdown(found)
    else:
        shown = found.details() if details else found
        text = repr(shown) if form in (None, "text") else getattr(found, f"to_{form}")()
    text = text.rstrip("\n")
    if output is None:
        print(text)
    else:
        write_text(output, f"{text}\n")
    if form not in (None, "text"):
        _print_notes(found)
    return found


def _extensions(forms: Collection[str]) -> dict[str, str]:
    return {extension: form for extension, form in (_PRINTED | _WRITTEN).items() if form in forms}


def _write(found: Any, output: str, form: str, kind: str | None) -> None:
    if form == "netcdf":
        found.save(output)
    elif form == "report":
        from howsure.reporting.report import page_of

        write_text(output, page_of(found))
    else:
        import matplotlib.pyplot as plt

        figure = found.plot() if kind is None else found.plot(kind)
        with replacing(output) as temporary:
            figure.savefig(temporary, dpi=200)
        plt.close(figure)
        _print_notes(found)


def _print_notes(found: Any) -> None:
    """A table or a plot has no place for what was assumed or dropped."""
    for note in getattr(found, "notes", ()):
        is_warning = note in getattr(found, "warnings", ())
        print(f"{'WARNING' if is_warning else 'Note'}: {note}", file=sys.stderr)
