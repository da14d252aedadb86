"""`metric` on tables and files, from Python and from the command line."""

import json

import numpy as np
import pandas as pd
import pytest

import howsure as hs
from howsure.cli import main

RNG = np.random.default_rng(0)
TRUTH = RNG.random(60) < 0.4
FRAME = pd.DataFrame(
    {
        "id": [f"doc{i // 3}-{i % 3}" for i in range(60)],
        "label": TRUTH,
        "new": (TRUTH ^ (RNG.random(60) < 0.1)) * 1.0,
        "old": (TRUTH ^ (RNG.random(60) < 0.3)) * 1,
        "seconds": RNG.lognormal(size=60).round(3),
        "split": ["dev", "test"] * 30,
    }
)


@pytest.fixture
def table(tmp_path):
    FRAME.to_csv(path := tmp_path / "items.csv", index=False)
    return path


def rows(capsys, *words):
    assert main(["metric", *map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_columns_give_what_arrays_give(table, capsys):
    systems, cluster = {"new": FRAME.new, "old": FRAME.old}, np.arange(60) // 3
    expected = hs.metric("f1", TRUTH, systems, cluster=cluster)
    by_name = hs.metric("f1", "label", ["new", "old"], data=FRAME, cluster=cluster)
    assert by_name.rows() == expected.rows()
    words = "f1", table, "--truth", "label", "--score", "new", "old", "--item", "id"
    assert rows(capsys, *words, "--cluster", r"doc\d+") == expected.rows()
    difference = rows(capsys, *words, "--cluster", r"doc\d+", "--compare", "old", "new")
    assert difference == expected.compare("old", "new").rows()


def test_a_series_of_clusters_follows_its_frames_index():
    shuffled = FRAME.assign(doc=np.arange(60) // 3).sample(frac=1, random_state=0)
    by_series = hs.metric("mean", "seconds", data=shuffled, cluster=shuffled.doc)
    assert by_series.rows() == hs.metric("mean", "seconds", data=shuffled, cluster="doc").rows()


def test_values_of_some_rows(table, capsys):
    found = rows(
        capsys, "p75", table, "--score", "seconds", "--where", "split=test", "--level", 0.9
    )
    assert found == hs.metric("p75", FRAME.seconds[1::2], level=0.9).rows()


def test_classes_in_a_file_are_numbers_or_words(tmp_path, capsys):
    (path := tmp_path / "classes.csv").write_text("y,p\n1,1.0\n2,2.0\n2,unsure\n1,2.0\n")
    assert rows(capsys, "accuracy", path, "--truth", "y", "--score", "p")[-1]["estimate"] == 0.5
    found = rows(capsys, "precision", path, "--truth", "y", "--score", "p", "--pos-label", "1")
    assert found[-1]["estimate"] == 1


def test_an_empty_cell_is_named_by_its_row(tmp_path, capsys):
    (path := tmp_path / "gap.csv").write_text("y,p\n1,1\n0,0\n,1\n1,0\n")
    words = "recall", str(path), "--truth", "y", "--score", "p"
    assert main(["metric", *words]) == 2
    assert "column 'y' has 1 empty score (row 4)" in capsys.readouterr().err
    assert rows(capsys, *words, "--missing", "drop")[-1]["estimate"] == 0.5


def test_several_models_in_one_column_are_not_pooled():
    with pytest.raises(hs.InputError, match="Pick one"):
        hs.metric("f1", "label", "new", data=FRAME.assign(model=FRAME.split))


def test_multilabel_columns():
    systems = {"same": ["label", "new"], "swapped": ["new", "label"]}
    result = hs.metric("f1", ["label", "new"], systems, data=FRAME, average="micro")
    assert (
        result.confidence(label="same").estimate == 1 > result.confidence(label="swapped").estimate
    )


def test_text_in_files_or_in_a_table(tmp_path, capsys):
    texts = {
        "ref": [
            "The cat sat on the mat.",
            "It is raining in town.",
            "Good night, all.",
            "So it is.",
        ],
        "a": ["the cat sat on a mat.", "", "Good night all.", "So it is."],
        "b": ["A cat is on the mat.", "It rains in town.", "Good night, all.", "It is so."],
        "docs": ["x", "x", "y", "z"],
    }
    for name, lines in texts.items():
        (tmp_path / name).write_text("\r\n".join(lines) + "\r\n", encoding="utf-8-sig", newline="")
    pd.DataFrame(texts).to_csv(tmp_path / "all.csv", index=False)
    systems, options = {"a": texts["a"], "b": texts["b"]}, {"lowercase": True, "word_order": 2}
    expected = hs.metric(
        "chrf", texts["ref"], systems, options=options, cluster=texts["docs"]
    ).rows()
    flags = "--options", "lowercase=true", "word-order=2", "--cluster"
    files = tmp_path / "a", tmp_path / "b", "--reference", tmp_path / "ref"
    assert rows(capsys, "chrf", *files, *flags, tmp_path / "docs") == expected
    columns = tmp_path / "all.csv", "--truth", "ref", "--score", "a", "b"
    assert rows(capsys, "chrf", *columns, *flags, "docs") == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--score"),
        (["--score", "new"], "the truth and then the output"),
        (["--truth", "label", "--score", "nwe"], "Did you mean 'new'"),
        (["--truth", "label", "--score", "seconds"], "not a class"),
    ],
)
def test_bad_arguments_exit_with_the_cause(table, capsys, words, message):
    assert main(["metric", "f1", str(table), *words]) == 2
    assert message in capsys.readouterr().err
