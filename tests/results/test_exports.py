import csv
import io
import json
import re
import shutil
import subprocess
from html import unescape

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from simulated import COLUMNS, seed_study

import howsure as hs
from howsure.cli import main

NAMES = [
    "<b>x</b>",
    "a_b&c%",
    "$x$",
    "a|b",
    "=1+1",
    "[1]*",
    r"\input{x}#~^",
    "α=0.1 é--",
    '"q" `t`',
]
MEANS = [60, 60, *range(40, 5, -5)]
RUNS = seed_study(np.random.default_rng(0), 9, 6, means=MEANS)[0].assign(config=np.repeat(NAMES, 6))
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture(scope="module")
def result():
    return hs.seeds(RUNS, **COLUMNS)


def first_cells(markdown):
    return re.findall(r"<tr>\n<td[^>]*>(.*?)</td>", MARKDOWN.render(markdown))


def test_markdown_keeps_names_as_text_and_bolds_all_that_tie_for_best(result):
    cells = first_cells(result.to_markdown())
    bold = {unescape(cell[8:-9]) for cell in cells if cell.startswith("<strong>")}
    assert bold == set(NAMES[:2])
    assert [unescape(cell) for cell in cells[2:]] == NAMES[2:]
    assert "$x$" not in result.to_markdown()
    assert "**" not in result.to_markdown("seed_sd")


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1, max_size=12))
def test_any_name_stays_text_in_markdown(name):
    result = hs.compare([1, 0], [0, 0], names=(name, " b"))
    (cell,) = first_cells(result.to_markdown())
    assert "<" not in cell
    assert unescape(cell) == f"{name} −  b"


def test_csv_and_json_hold_the_table_and_no_formula(result):
    rows = list(csv.DictReader(io.StringIO(result.to_csv())))
    assert [float(row["lower"]) for row in rows] == result.table()["lower"].tolist()
    assert {row["label"] for row in rows} >= {"'=1+1", "a|b", '"q" `t`'}
    strict = json.loads(result.to_json(), parse_constant=pytest.fail)
    assert [row["label"] for row in strict] == result.table()["label"].tolist()


def test_latex_bolds_all_that_tie_for_best(result):
    bold = [line for line in result.to_latex().splitlines() if line.startswith(r"\textbf")]
    assert len(bold) == 2
    assert any(r"a\_b\&c\%" in line for line in bold)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
def test_latex_compiles_and_shows_the_names(result, tmp_path):
    tables = [result.to_latex(), result.to_latex("sd"), result.compare("a|b", "$x$").to_latex()]
    body = "\n\n".join(tables)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}\tiny{'\n'}{body}{'\n'}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "Missing character" not in (tmp_path / "paper.log").read_text()


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, correct in {"new": 700, "old": 750}.items():
        pd.DataFrame({"ok": np.arange(1000) < correct}).to_csv(f"{name}.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("new.csv old.csv --fail-if-worse 0", 1),
        ("new.csv old.csv --fail-if-worse 0.02", 1),
        ("new.csv old.csv --fail-if-worse 0.02 --rope 0.5", 1),
        ("new.csv old.csv --fail-if-worse 0.045", 0),
        ("new.csv old.csv --fail-if-worse 0 --better lower", 0),
        ("old.csv new.csv --fail-if-worse 0", 0),
        ("new.csv old.csv", 0),
        ("new.csv old.csv --fail-if-worse -1", 2),
    ],
)
def test_a_comparison_can_gate_a_build(files, line, status):
    assert main(["compare", *line.split()]) == status


def test_output_follows_the_extension_and_never_replaces_an_input(files, capsys):
    expected = hs.accuracy(700, 1000)
    for name in "a.tex", "a.csv", "a.nc":
        assert main(["accuracy", "new.csv", "-o", name]) == 0
    assert (files / "a.tex").read_text() == expected.to_latex() + "\n"
    assert (files / "a.csv").read_text() == expected.to_csv()
    assert repr(hs.load("a.nc")) == repr(expected)
    before = (files / "new.csv").read_bytes()
    (files / "link.csv").symlink_to("new.csv")
    for name, cause in {
        "./new.csv": "inputs",
        "link.csv": "inputs",
        "a.doc": "no format",
        "no/a.md": "written",
    }.items():
        assert main(["accuracy", "new.csv", "-o", name]) == 2
        assert cause in capsys.readouterr().err
    assert (files / "new.csv").read_bytes() == before
