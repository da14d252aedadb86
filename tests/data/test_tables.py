"""Tables in every format, folders of them, and exports of runs."""

import gzip
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from reading import as_frame, read_scores
from support import ROOT, printed, public_data

import howsure as hs
from howsure.data.formats.nested import nested_frame

TABLE = pd.DataFrame({"arch": ["007", "1.10", "NA"], "seed": [0, 1, 2], "acc": [0.5, 0.625, 1]})
WRITERS = {
    "a.csv": lambda path: TABLE.to_csv(path, index=False),
    "a.tsv": lambda path: TABLE.to_csv(path, index=False, sep="\t"),
    "a.txt": lambda path: TABLE.to_csv(path, index=False, sep=";", decimal=","),
    "records.json": lambda path: TABLE.to_json(path, orient="records", indent=1),
    "columns.json": TABLE.to_json,
    "split.json": lambda path: TABLE.to_json(path, orient="split"),
    "lists.json": lambda path: path.write_text(json.dumps(TABLE.to_dict("list"))),
    "wrapped.json": lambda path: path.write_text(json.dumps({"results": TABLE.to_dict("records")})),
    "lines.json": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "a.JSONL": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "a.parquet": lambda path: TABLE.set_index("arch").to_parquet(path),
    "a.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "a.md": lambda path: path.write_text(TABLE.to_markdown(index=False, disable_numparse=True)),
    "a.npz": lambda path: np.savez(path, **TABLE.to_dict("list")),
    "a.npy": lambda path: np.save(path, TABLE.to_records(False, column_dtypes={"arch": "U4"})),
}


def written(folder, name, text):
    (path := folder / name).parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name, zipped):
    WRITERS[name](path := tmp_path / name)
    if zipped:
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path = tmp_path / f"{name}.gz"
    assert hs.read(path).to_dict("list") == TABLE.to_dict("list")
    found = read_scores(path, "ACC", {"config": "arch"})
    assert (found.labels["model"].levels, list(found.values)) == (
        ("007", "1.10", "NA"),
        [0.5, 0.625, 1],
    )


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("variant", ["1.10", "1.2"], ["1.10", "1.2"]),
        ("variant", ["007", "8"], ["007", "8"]),
        ("variant", ["1", "NA"], ["1", "NA"]),
        ("variant", ["1", "1.0"], ["1", "1.0"]),
        ("item", ["1", "2"], ["1", "2"]),
        ("lr", ["1e-3", "0.01"], [0.001, 0.01]),
        ("acc", ["0.80", "0.815"], [0.8, 0.815]),
        ("correct", ["TRUE", "false"], [1, 0]),
    ],
)
def test_numbers_are_read_only_where_no_label_can_change(tmp_path, name, cells, expected):
    assert list(hs.read(written(tmp_path, "a.csv", "\n".join([name, *cells])))[name]) == expected


def test_json_forms(tmp_path):
    lines = '\ufeff{"id": 1, "m": {"acc": NaN}}\n\n{"m": {"acc": 1}, "tags": ["x"]}\n'
    frame = hs.read(written(tmp_path, "a.jsonl", lines))
    assert list(frame) == ["id", "m.acc", "tags"]
    assert list(frame["id"]) == [1, None]
    assert "2 of 3" in printed(hs.accuracy(written(tmp_path, "b.json", "[true, false, true]")))
    assert "2 of 3" in printed(hs.accuracy(written(tmp_path, "c.jsonl", "1\n0\n1\n")))
    constant = written(tmp_path, "d.json", '{"model": "x", "score": [1, 0, 1]}')
    assert "2 of 3" in printed(hs.accuracy(constant))


def test_arrays(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1], [0], [1]], dtype=">i4"))
    assert "2 of 3" in printed(hs.accuracy(tmp_path / "a.npy"))
    np.save(tmp_path / "b.npy", np.array([[1, 0], [1, 1], [1, 0]]))
    assert hs.compare(tmp_path / "b.npy", score=["0", "1"]).model.counts.tolist() == [2, 0, 1, 0]
    np.save(tmp_path / "c.npy", np.array([{"a": 1}]))
    with pytest.raises(hs.InputError, match="Object arrays cannot be loaded"):
        hs.read(tmp_path / "c.npy")
    np.save(tmp_path / "d.npy", np.zeros((2, 2, 2)))
    with pytest.raises(hs.InputError, match=r"shape \(2, 2, 2\)"):
        hs.read(tmp_path / "d.npy")


def test_workbook_with_a_title_averages_and_two_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About these runs"])
    book.active.append(["None failed"])
    sheet = book.create_sheet("runs")
    for row in (["Results"], [], ["Run", "Acc"], ["a", 0.5], [], ["b\xa0c", 0.7], ["Mean", 0.6]):
        sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    found = read_scores(path, "acc")
    assert (list(found.values), list(found.frame.index)) == ([0.5, 0.7], [4, 6])
    assert "row 7" in found.notes[0]
    assert hs.read(path, sheet="runs").to_dict("list") == {"Run": ["a", "b c"], "Acc": [0.5, 0.7]}
    with pytest.raises(hs.InputError, match="several sheets"):
        hs.read(path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", "", "is empty"),
        ("a.json", "[]", "no rows"),
        ("a.json", "3", "single value"),
        ("a.json", '{"a": [1, 2], "b": [1]}', "differ in length"),
        ("a.jsonl", '{"a": 1}\n{"a": 1\n{"a": 2}\n', "Line 2 .* not valid JSON"),
        ("a.jsonl", '{"a.b": 1, "a": {"b": 2}}', "'a.b' twice"),
        ("a.parquet", "text", "cannot be read as Parquet"),
        ("a.xlsx", "text", "not a zip file"),
        ("a.eval", "text", "not a zip file"),
        ("a.csv.gz", "text", "Not a gzipped file"),
        ("a.pkl", "text", "not read"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, text, message):
    with pytest.raises(hs.InputError, match=message):
        hs.read(written(tmp_path, name, text))


def test_a_folder_of_tables(tmp_path):
    with pytest.raises(hs.InputError, match="holds no tables or logs"):
        hs.read(tmp_path)
    written(tmp_path, "new.csv", "item,ok\n1,1\n2,1\n3,0\nMean,0.667\n")
    written(tmp_path, "more/old.csv", "Item,OK\n1,0\n2,1\n3,0\n")
    written(tmp_path, ".ipynb_checkpoints/new.csv", "item,ok\n1,1\n")
    frame = hs.read(tmp_path)
    assert frame.groupby("file")["OK"].sum().to_dict() == {"new": 2, "old": 1}
    assert "new: Left out 1 summary row" in frame.attrs["notes"][0]
    with pytest.raises(hs.InputError, match="'file' has several values: 'old', 'new'"):
        hs.accuracy(tmp_path, score="ok")
    assert "2 of 3" in printed(hs.accuracy(tmp_path, score="ok", where={"file": "new"}))


def test_tables_beside_logs(tmp_path):
    log = written(tmp_path, "a.json", (ROOT / "tests/logs/inspect/beta.json").read_text())
    table = written(tmp_path, "notes.csv", "a\n1\n")
    assert hs.read(tmp_path).attrs["notes"] == ["Left out 1 file beside the logs ('notes.csv')."]
    with pytest.raises(hs.InputError, match="among evaluation logs"):
        hs.read(log, table)


def test_ids_pair_across_formats(tmp_path):
    pd.DataFrame({"item": [2, 1, 3], "score": [1, 0, 1]}).to_parquet(tmp_path / "a.parquet")
    other = written(tmp_path, "b.csv", "item,score\n1,0\n2,1\n3,0\n")
    assert hs.compare(tmp_path / "a.parquet", other).model.counts.tolist() == [1, 0, 1, 1]


WANDB = """\
"Name","State","Notes","User","Tags","Created","Runtime","Sweep","arch","reward"
"run-5","killed","-","","","2026-03-01T10:05:00.000Z","3","","","-7"
"run-4","failed","-","","","2026-03-01T10:04:00.000Z","4","","wide","-9"
"run-3","finished","-","","","2026-03-01T10:03:00.000Z","60","","deep","0.5"
"run-2","finished","-","","","2026-03-01T10:02:00.000Z","61","","wide","-1.25"
"run-1","finished","-","","","2026-03-01T10:01:00.000Z","62","","deep","-0.25"
"run-0","finished","-","","","2026-03-01T10:00:00.000Z","63","","wide","-1.5"
"""
# As the download button of MLflow's runs page writes it.
MLFLOW = """\
"Start Time","Duration","Run ID","Name","Source Type","Source Name","User","Status","arch","reward"
"2026-03-01 10:05:00","3.0s","f","run-5","LOCAL","a.py","","KILLED","deep","'-7"
"2026-03-01 10:04:00","4.0s","e","run-4","LOCAL","a.py","","FAILED","wide","'-9"
"2026-03-01 10:03:00","1.0min","d","run-3","LOCAL","a.py","","FINISHED","deep","0.5"
"2026-03-01 10:02:00","1.0min","c","run-2","LOCAL","a.py","","FINISHED","wide","'-1.25"
"2026-03-01 10:01:00","1.0min","b","run-1","LOCAL","a.py","","FINISHED","deep","'-0.25"
"2026-03-01 10:00:00","1.0min","a","run-0","LOCAL","a.py","","FINISHED","wide","'-1.5"
"""


@pytest.mark.parametrize("load", [str, hs.read, pd.read_csv])
@pytest.mark.parametrize("export", [WANDB, MLFLOW, None], ids=["wandb", "download", "command"])
def test_failed_runs_are_named_and_follow_missing(tmp_path, export, load):
    path = written(tmp_path, "a.csv", export) if export else ROOT / "tests/logs/mlflow/runs.csv"
    score, roles = ("reward", {"config": "arch"}) if export else ("metrics.reward", {})
    which = "2 runs that did not finish: 'run-5 (killed)', 'run-4 (failed)'"
    with pytest.raises(hs.InputError, match="missing='drop'") as error:
        read_scores(load(path), score, roles)
    assert which in str(error.value)
    found = read_scores(load(path), score, roles, missing="drop")
    assert (list(found.values), list(found.notes)) == (
        [0.5, -1.25, -0.25, -1.5],
        [f"Dropped {which}."],
    )


def test_read_says_what_it_kept_or_dropped(tmp_path, caplog):
    path = written(tmp_path, "a.csv", MLFLOW)
    assert list(hs.read(path)["reward"]) == [-7, -9, 0.5, -1.25, -0.25, -1.5]
    assert "Kept 2 runs that did not finish" in caplog.text
    notes = read_scores(hs.read(path, missing="drop"), "reward").notes
    assert notes[0].startswith("Dropped 2 runs")
    assert len(hs.read(path, where={"status": "FINISHED"}, missing="raise")) == 4


def test_mlflow_labels_lose_their_apostrophe(tmp_path):
    path = written(tmp_path, "a.csv", MLFLOW.replace('"deep"', '"\'+deep"'))
    assert set(hs.read(path)["arch"]) == {"+deep", "wide"}


def test_an_answers_status_is_not_a_runs():
    items = {"status": ["success", "failed", "error"], "score": [1, 0, 0]}
    assert "1 of 3" in printed(hs.accuracy(items))


def test_public_tables():
    bert = hs.read(public_data("bert_seeds"))
    assert (len(bert), bert["Overall accuracy"].mean()) == (100, pytest.approx(0.566845, abs=1e-6))
    assert len(hs.read(public_data("atari100k"))) == 2 * 26 * 5
    assert hs.read(public_data("llm_items/livebench_13012025.parquet"))["model"].nunique() == 93
    assert hs.read(public_data("calibration/cifar10_probs.npy")).shape == (10_000, 10)
    timm = hs.read(public_data("timm"))
    assert (len(timm), timm["top1"].max()) == (1556, 90.056)


def test_merged_cells_hold_in_every_row(tmp_path):
    table = pd.DataFrame({"model": ["a"] * 20 + ["b"] * 20, "item": [*range(20)] * 2})
    table["ok"] = [1] * 15 + [0] * 25
    table.set_index(["model", "item"]).to_excel(path := tmp_path / "a.xlsx")
    scores = hs.read(path, where={"model": "a"})["ok"]
    assert (scores.sum(), len(scores)) == (15, 20)


def test_a_merged_title_is_not_the_header(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Results"], ["a", "b", "acc"], ["x", "y", 1.234], ["z", "0,5", 2.345]):
        book.active.append(row)
    book.active.merge_cells("A1:C1")
    book.save(path := tmp_path / "a.xlsx")
    assert list(hs.read(path)["acc"]) == [1.234, 2.345]


def test_numbers_that_a_workbook_stores_as_text(tmp_path):
    table = pd.DataFrame({"steps": ["500", "1.000"], "y": ["0,5", "1,1"], "loss": [1.234, 2.345]})
    table.to_excel(path := tmp_path / "a.xlsx", index=False)
    assert hs.read(path).to_numpy().tolist() == [[500, 0.5, 1.234], [1000, 1.1, 2.345]]


MARKDOWN = r"""# Results

We ran these, twice:
| Model | Acc |
|:--|--:|
| [a\|b](https://example.org) | **91.2** ± 0.4 |
| `my_net_v2` | <b>90.1</b> $\pm$ 0.3 |
| c<sup>1</sup> | |
Source: our runs

Some more text.
"""


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_a_markdown_table_among_text(tmp_path, name):
    frame = as_frame(written(tmp_path, name, MARKDOWN)).fillna("")
    assert frame.to_dict("index") == {
        6: {"Model": "a|b", "Acc": "91.2 ± 0.4"},
        7: {"Model": "my_net_v2", "Acc": r"90.1 $\pm$ 0.3"},
        8: {"Model": "c<sup>1</sup>", "Acc": ""},
    }


def test_markdown_that_is_in_doubt(tmp_path):
    path = written(tmp_path, "a.md", MARKDOWN + "\n```\nModel | Loss\n--- | ---\na | 2.5\n```\n")
    assert list(as_frame(path, ["loss"])["Loss"]) == ["2.5"]
    with pytest.raises(hs.InputError, match=r"several tables .* line 4, 14"):
        hs.read(path)
    with pytest.raises(hs.InputError, match=r"Row 3 .* more values"):
        hs.read(written(tmp_path, "a.md", "|a|b|\n|-|-|\n|x|1|2|\n"))


def test_a_readme_in_a_folder_is_not_data(tmp_path):
    written(tmp_path, "README.md", MARKDOWN)
    written(tmp_path, "a.csv", "ok\n1\n")
    assert hs.read(tmp_path).to_dict("list") == {"ok": [1]}


def test_an_archive_of_arrays(tmp_path):
    np.savez(path := tmp_path / "a.npz", y=[0, 1], p=[[0.75, 0.25], [0.5, 0.5]], seed=3)
    expected = {"y": [0, 1], "p.0": [0.75, 0.5], "p.1": [0.25, 0.5], "seed": [3, 3]}
    assert hs.read(path).to_dict("list") == expected
    np.savez(path, a=[1, 2], b=[1, 2, 3])
    with pytest.raises(hs.InputError, match=r"'a \(2,\)', 'b \(3,\)'"):
        hs.read(path)
    np.savez(path, a=np.array([{"a": 1}]))
    with pytest.raises(hs.InputError, match="Object arrays cannot be loaded"):
        hs.read(path)


@pytest.mark.parametrize(
    ("nested", "columns", "rows"),
    [
        (
            {"dqn": {"Pong": [1, 2]}, "ppo": {"Pong": [3]}},
            ["model", "task", "score"],
            [["dqn", "Pong", 1], ["dqn", "Pong", 2], ["ppo", "Pong", 3]],
        ),
        (
            {"results": {"a": {"x": {"0": 1, "42": 2}}}},
            ["model", "task", "seed", "score"],
            [["a", "x", "0", 1], ["a", "x", "42", 2]],
        ),
        (
            {"a": {"seed0": {"acc": 1, "loss": 2}}},
            ["model", "seed", "acc", "loss"],
            [["a", "seed0", 1, 2]],
        ),
        (
            {"fold_1": {"a": {"test": {"f1": 1}}}},
            ["fold", "model", "split", "f1"],
            [["fold_1", "a", "test", 1]],
        ),
        (
            {"a": {"acc": [1, 2], "loss": [3, 4]}},
            ["model", "acc", "loss"],
            [["a", 1, 3], ["a", 2, 4]],
        ),
        (
            {"a": {"x": [{"seed": 7, "acc": 1}]}},
            ["model", "task", "seed", "acc"],
            [["a", "x", 7, 1]],
        ),
        ({"8": {"0": [1]}}, ["level 1", "level 2", "score"], [["8", "0", 1]]),
    ],
)
def test_nested_keys_become_a_long_table(tmp_path, nested, columns, rows):
    for frame in (nested_frame(nested), as_frame(written(tmp_path, "a.json", json.dumps(nested)))):
        assert (list(frame), frame.to_numpy().tolist()) == (columns, rows)


def test_nested_arrays_and_gaps():
    frame = nested_frame({"a": {"x": np.array([1.0, 2.0]), "y": (3,)}, "b": {"x": None, "y": []}})
    assert list(frame["task"]) == ["x", "x", "y", "x", "y"]
    assert list(frame["score"].fillna(-1)) == [1, 2, 3, -1, -1]


@pytest.mark.parametrize(
    "columns",
    [{}, {"a": [1]}, {"a": {"x": 1}}, {"a": {"0": 1}}, {"ok": {"0": 1}, "tags": {"0": ["x"]}}],
)
def test_columns_by_name_are_not_nested(columns):
    assert nested_frame(columns) is None


def test_a_nan_differs_from_an_absent_key(tmp_path):
    lines = '{"step": 1, "loss": 0.5}\n{"step": 2}\n{"step": 3, "loss": NaN}\n'
    assert list(as_frame(written(tmp_path, "a.jsonl", lines))["loss"]) == [0.5, None, "NaN"]


def test_files_keep_their_own_units(tmp_path):
    a, b = written(tmp_path, "a/x.csv", "acc\n61%\n"), written(tmp_path, "b/x.csv", "acc\n0.81\n")
    frame = as_frame(tmp_path)
    assert frame.to_dict("list") == {"acc": ["61%", "0.81"], "file": ["a", "b"]}
    assert frame.attrs["paths"] == {"a": str(a), "b": str(b)}
