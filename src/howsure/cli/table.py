"""The `table` subcommand."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import howsure
from howsure.cli.options import add_options
from howsure.core.files import refuse_overwriting, write_text

_FORMATS = {".txt": "text", ".md": "markdown", ".tex": "latex"}


class TableCommand:
    """Calls `table` on saved Results, each under its file's name."""

    summary = "set saved results side by side, as a table for a paper"

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", metavar="RESULT", help="saved with -o NAME.nc")
        add_options(parser, howsure.table, ["results"])
        parser.add_argument("--format", choices=list(_FORMATS.values()), help="what to print")
        parser.add_argument("-o", "--output", metavar="FILE", help="write a .tex, .md or .txt file")

    def run(self, options: dict[str, Any]) -> int:
        files, output, form = (options.pop(name) for name in ("files", "output", "format"))
        if output is not None:
            refuse_overwriting(output, files)
            if (form := form or _FORMATS.get(Path(output).suffix.lower())) is None:
                raise howsure.InputError(f"{output} must end in {', '.join(_FORMATS)}.")
        names = [Path(file).stem for file in files]
        names = names if len(set(names)) == len(names) else files
        found = howsure.table(dict(zip(names, map(howsure.load, files), strict=True)), **options)
        text = repr(found) if form in (None, "text") else getattr(found, f"to_{form}")()
        if output is None:
            print(text)
        else:
            write_text(output, f"{text}\n")
        return 0
