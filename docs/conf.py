"""The Sphinx site. Its source is the repository's root, so links work there and here alike."""

import shutil
from argparse import ArgumentParser
from importlib import metadata
from pathlib import Path

from howsure.cli.commands import COMMANDS

project = "howsure"
release = metadata.version("howsure")
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "sphinxarg.ext",
]
root_doc = "README"
include_patterns = [
    "README.md",
    "docs/*.md",
    "docs/methods/*.md",
    "docs/api/*.rst",
    "notebooks/*.ipynb",
]
exclude_patterns = [".*", "src", "tests", "docs/_build"]

myst_enable_extensions = ["dollarmath", "html_image"]
myst_dmath_double_inline = True
myst_heading_anchors = 4
# Notebooks show their stored outputs. The tests run them.
nb_execution_mode = "off"

# In a docstring, `name` is code.
default_role = "code"
# The members left out serve the analyses and the displays.
autodoc_default_options = {
    "members": True,
    "exclude-members": "blocks, checked, headline, derived, described, direction, fitted, "
    "generator, labelled, named_draws, noting, of, of_chains, rescaled, rows, shown, weakest, "
    "with_prior_checked",
}
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

smartquotes = False
highlight_language = "none"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_theme = "furo"
html_title = "howsure"
html_show_copyright = html_copy_source = False
copybutton_exclude = ".linenos, .gp, .go"

SIDEBAR = {
    "Start": "tutorial choosing credible-and-confidence results roles formats logs report "
    "coming-from install",
    "Analyses": "accuracy compare slices judged seeds curve sweep scaling-law variance "
    "mean-and-rate regression model metric leaderboard suite arena planning summarize",
    "Predictions": "classifier calibration uncertainty instances",
    "Methods": "methods/*",
    "Evidence": "auditing second-audit coverage performance",
    "Notebooks": "../notebooks/*",
    "Reference": "api/functions api/results api/frequentist api/recalibrate api/nn "
    "command-line file-format architecture changelog",
}


def command_line():
    """The parser with every command's options. The command itself declares only one's."""
    parser = ArgumentParser(prog="howsure")
    subparsers = parser.add_subparsers()
    for name, command in COMMANDS.items():
        summary = f"{command.summary[0].upper()}{command.summary[1:]}."
        command.declare(subparsers.add_parser(name, description=summary))
    return parser


def add_directives(app, name, source):
    """Add what only Sphinx can read, so that the Markdown stays plain."""
    if name == root_doc:
        for caption, pages in SIDEBAR.items():
            entries = "".join(f"docs/{page}\n" for page in pages.split())
            source[0] += (
                f"\n```{{toctree}}\n:caption: {caption}\n:hidden:\n:glob:\n\n{entries}```\n"
            )
    elif name == "docs/command-line":
        directive = f".. argparse::\n :filename: {__file__}\n :func: command_line\n :nodefault:"
        source[0] = f"---\ntocdepth: 3\n---\n{source[0]}\n```{{eval-rst}}\n{directive}\n```\n"


def add_index(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_directives)
    app.connect("build-finished", add_index)
