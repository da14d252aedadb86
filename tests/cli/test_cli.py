import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from simulated import COLUMNS, seed_study

import howsure as hs
from howsure.cli import main
from howsure.cli.commands import COMMANDS

RUNS = seed_study(np.random.default_rng(0), 3, 4)[0].astype({"config": str})


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat([RUNS.assign(split="test"), RUNS.assign(split="val", score=0)]).to_csv("runs.csv")
    for name, correct in {"new": 56, "old": 50}.items():
        pd.DataFrame({"id": range(100), "ok": np.arange(100) < correct}).to_csv(f"{name}.csv")

    def call(line):
        return main(line.split()), *capsys.readouterr()

    return call


@pytest.mark.parametrize(
    ("line", "same"),
    [
        ("accuracy 873 1000", lambda: hs.accuracy(873, 1000)),
        ("accuracy --score 87.3% --n 1000 --level 0.9", lambda: hs.accuracy(873, 1000, level=0.9)),
        ("accuracy 7 10 --prior 2 5", lambda: hs.accuracy(7, 10, prior=(2, 5))),
        (
            "accuracy new.csv --score ok --prior jeffreys",
            lambda: hs.accuracy(56, 100, prior="jeffreys"),
        ),
        ("compare 7/10 9/10", lambda: hs.compare(hs.accuracy(7, 10), hs.accuracy(9, 10))),
        (
            r"compare new.csv old.csv --score ok --item id --cluster (\d)$ --rope 0.01",
            lambda: hs.compare(
                np.arange(100) < 56, np.arange(100) < 50, cluster=np.arange(100) % 10
            ),
        ),
        (
            "seeds runs.csv --score score --config config --seed seed --where split=test "
            "--better lower --prior pooling=weak --rng 3",
            lambda: hs.seeds(RUNS, **COLUMNS, better="lower", prior={"pooling": "weak"}, rng=3),
        ),
        (
            "variance runs.csv --score score --sources config seed --where split=test",
            lambda: hs.variance(RUNS, score="score", sources=["config", "seed"]),
        ),
    ],
)
def test_json_is_the_functions_table(run, line, same):
    status, out, _ = run(f"{line} --json")
    assert status == 0
    assert json.loads(out) == [pytest.approx(row) for row in same().rows()]


def test_text_and_demo(run):
    assert run("accuracy 873 1000") == (0, f"{hs.accuracy(873, 1000)}\n", "")
    status, out, _ = run("demo")
    assert status == 0
    assert "which of mlp-64 and forest is the best" in out
    assert "of the variance comes from folds" in run("demo --details")[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("accuracy 873 800", "more than n=800"),
        ("accuracy 87.3 1000", "not a whole number"),
        ("accuracy 873 1000 --level 95", "0.95"),
        ("accuracy 873 many", "'many'"),
        ("seeds absent.csv --score x", "absent.csv"),
        ("seeds runs.csv --score acc", "'acc' is not a column"),
        ("seeds runs.csv --score score --config config", "differ in 'split'"),
    ],
)
def test_bad_input_is_named_in_the_first_line_with_status_2(run, line, cause):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert cause in err.splitlines()[0]


@pytest.mark.parametrize("words", [[], *([name] for name in COMMANDS)])
def test_help(words, capsys):
    with pytest.raises(SystemExit) as stopped:
        main([*words, "--help"])
    assert stopped.value.code == 0
    assert "usage: howsure" in capsys.readouterr().out


def test_output_is_utf_8_whatever_the_pipes_encoding():
    command = [sys.executable, "-m", "howsure", "compare", "7/10", "9/10"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "a − b" in subprocess.check_output(command, env=environment, encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("accuracy 873 1000", "87.3%"),
        ("plan --width 0.1", "<h1>381 items give a score"),
        ("table new.nc old.nc", "56.0%"),
        ("classifier rows.csv --labels y --predictions p --recall 0.8", "<h1>Flag 1 where"),
    ],
)
def test_every_kind_of_answer_has_a_page(run, tmp_path, line, expected):
    for name, correct in {"new": 56, "old": 50}.items():
        hs.accuracy(correct, 100).save(f"{name}.nc")
    pd.DataFrame({"y": np.arange(200) // 100, "p": np.arange(200) / 200}).to_csv("rows.csv")
    assert run(f"{line} -o page.html") == (0, "", "")
    assert expected in (tmp_path / "page.html").read_text()


def test_a_plan_is_drawn_and_has_no_other_files(run, tmp_path):
    assert run("plan --width 0.1 -o plan.png")[0] == 0
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")
    status, _, err = run("plan --width 0.1 -o plan.nc")
    assert status == 2
    assert ".html" in err
