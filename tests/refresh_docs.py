"""Run the examples in the docs, and store their outputs and pictures: all, or the pages named.

An example that sets `figure` is saved as the next picture that the page shows from `pictures/`.
"""

import base64
import doctest
import io
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

import matplotlib.pyplot as plt
from docs_files import PAGES
from run_notebooks import in_fewer_colours

FLAGS = doctest.ELLIPSIS


def refresh(page):
    text = page.read_text("utf-8")
    lines, names, changes = text.split("\n"), {}, []
    for example in doctest.DocTestParser().get_examples(text):
        if example.exc_msg:
            continue
        with redirect_stdout(io.StringIO()) as output:
            exec(compile(example.source, str(page), "single"), names)
        start = example.lineno + example.source.count("\n")
        if not doctest.OutputChecker().check_output(example.want, output.getvalue(), FLAGS):
            fresh = [line or "<BLANKLINE>" for line in output.getvalue().splitlines()]
            changes.append((slice(start, start + example.want.count("\n")), fresh))
        following = "\n".join(lines[start:]).split("\n>>> figure")[0]
        picture = re.search(r"\]\((\S*pictures/\S+\.png)\)", following)
        if example.source.startswith("figure =") and picture:
            save(names["figure"], page.parent / picture[1])
        plt.close("all")
    for place, fresh in reversed(changes):
        lines[place] = fresh
    page.write_text("\n".join(lines), "utf-8")


def save(figure, path):
    figure.savefig(png := io.BytesIO(), format="png", dpi=90)
    path.write_bytes(base64.b64decode(in_fewer_colours(base64.b64encode(png.getvalue()))))


if __name__ == "__main__":
    plt.switch_backend("agg")
    for page in list(map(Path, sys.argv[1:])) or PAGES:
        refresh(page)
