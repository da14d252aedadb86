import shutil
import subprocess

import numpy as np
import pytest
from awkward import long_table

import howsure as hs
from howsure.cli import main

RNG = np.random.default_rng(0)
RUNS = long_table(RNG.normal(0, 0.01, (2, 2, 4)), "mix_up", "50% & more", "seed")
RUNS = RUNS.assign(acc=0.8 + 0.1 * RUNS["mix_up"] + RUNS["score"], loss=1 - RUNS["score"])
FACTORS = ["mix_up", "50% & more"]
ACCURACY = hs.seeds(RUNS, score="acc", config=FACTORS)
LOSS = hs.seeds(
    RUNS.assign(loss=RUNS["loss"].mask(RUNS.index == 0)),
    score="loss",
    config=FACTORS,
    better="lower",
    missing="drop",
)


def test_cells_are_the_runs_mean_and_sd_under_their_factors():
    found = hs.table([ACCURACY], spread="sd")
    assert found.table.header == [*FACTORS, "runs", "acc ↑"]
    expected = RUNS.groupby(FACTORS)["acc"].agg(["mean", "std"])
    for i, (first, second, runs, cell) in enumerate(found.table.rows):
        figures = list(map(float, cell.split(" ± ")))
        assert figures == pytest.approx(expected.loc[int(first), int(second)].tolist(), abs=6e-4)
        assert runs == "4" and ((i, 3) in found.bold) == (first == "1")


def test_the_caption_says_what_was_random_and_dropped():
    found = hs.table([ACCURACY, LOSS])
    assert "The seeds were treated as random." in found.caption
    assert "loss: This holds only for what finished, without 1 of 16" in found.caption
    assert sum(row[-1].endswith("[3]") for row in found.table.rows) == 1


def test_a_column_may_hold_a_result_for_each_model():
    results = {"val": {"a": hs.accuracy(50, 100), "b": hs.accuracy(60, 100)}}
    rows = hs.table(results | {"test": {"b": hs.accuracy(873, 1000)}}).table.rows
    assert rows == [
        ["a", "50.0% (40.4% to 59.6%)", "–"],
        ["b", rows[1][1], "87.3% (85.1% to 89.3%)"],
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_it_compiles(tmp_path):
    body = hs.table({"a_b $": ACCURACY, "#2": LOSS}, spread="sd").to_latex()
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        ([], {}, "list of Results"),
        ({"a": 3}, {}, "list of Results"),
        ([ACCURACY, ACCURACY], {}, "dict of them"),
        ({"a": {"b": ACCURACY}}, {}, "several labels"),
        ([hs.accuracy(5, 9)], {"spread": "sd"}, "have runs"),
        ([ACCURACY, hs.accuracy(5, 9, level=0.9)], {}, "levels"),
    ],
)
def test_refusals(results, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.table(results, **options)


def test_the_command_takes_saved_results(tmp_path, capsys):
    ACCURACY.save(tmp_path / "cifar.nc")
    assert main(["table", str(tmp_path / "cifar.nc"), "--format", "markdown"]) == 0
    assert capsys.readouterr().out.strip() == hs.table({"cifar": ACCURACY}).to_markdown()
