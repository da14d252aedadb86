"""Files that are damaged or past a limit get an InputError, and nothing else."""

import gzip
import json
import shutil
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import ROOT

import howsure as hs
from howsure.data.formats import files
from howsure.data.items import read_items

LOGS = ROOT / "tests" / "logs"
RESULTS = next((LOGS / "lm_eval/toy__alpha").glob("results*"))
SAMPLES = next((LOGS / "lm_eval/toy__alpha").glob("samples_echo*"))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.json.gz", "a.jsonl.gz", "a.npy.gz"])
def test_gzip_that_expands_hugely(tmp_path, name):
    (path := tmp_path / name).write_bytes(gzip.compress(b"\n" * 2**22) * 250)
    with pytest.raises(hs.InputError, match="expands to more than 500 times"):
        hs.read(path)


@pytest.mark.parametrize("name", ["a.eval", "a.xlsx", "a.npz"])
def test_archive_that_expands_hugely(tmp_path, name):
    with zipfile.ZipFile(path := tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", b" " * 1000)
        archive.getinfo("header.json").file_size = 2**30
    with pytest.raises(hs.InputError, match="expands to more than 500 times"):
        hs.read(path)


def test_archive_that_understates_its_size(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", b" " * 2**22)
        archive.getinfo("header.json").file_size = 10
    with pytest.raises(hs.InputError, match="CRC"):
        hs.read(path)


@pytest.mark.parametrize(
    "nested",
    ["[" * 10**5 + "]" * 10**5, '{"a":' * 10**5 + "1" + "}" * 10**5],
    ids=["lists", "objects"],
)
@pytest.mark.parametrize(
    "start", ["", '{"a": 1}\n', SAMPLES.read_text()], ids=["whole", "table", "samples"]
)
def test_very_deep_json(tmp_path, start, nested):
    (path := tmp_path / "a.jsonl").write_text(f'{start}{{"doc": {nested}}}\n')
    with pytest.raises(hs.InputError, match="nested too deeply"):
        hs.read(path)


@pytest.mark.parametrize("path", [RESULTS, SAMPLES, LOGS / "inspect/alpha.eval"], ids=str)
def test_a_piece_that_is_too_large(path, monkeypatch):
    monkeypatch.setattr(files, "MOST_BYTES", 100)
    with pytest.raises(hs.InputError, match="past the limit"):
        hs.read(path)


def test_rows_that_each_bring_a_new_column(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_CELLS", 1000)
    (path := tmp_path / "a.jsonl").write_text("".join(f'{{"c{i}": 1}}\n' for i in range(100)))
    with pytest.raises(hs.InputError, match="limit of 1,000 cells"):
        hs.read(path)


def try_reading(path):
    with suppress(hs.InputError):
        assert len(hs.read(path))
    for where in (None, {"filter": "word"}, {"metric": "match"}):
        with suppress(hs.InputError):
            assert np.isfinite(read_items("a", path, where=where, missing="drop").values.max())


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["", "C", "mean"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["score", "item", "state", "data", "columns"]), inner)
    ),
    max_leaves=8,
)


@given(st.lists(VALUES, min_size=1, max_size=3))
@example([[None], None])
def test_any_json(tmp_path, values):
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, values)))
    try_reading(path)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if key not in ("configs", "doc", "arguments", "output", "plan", "reductions", "stats"):
                yield from places(value[key])


@pytest.mark.parametrize(
    "source", [RESULTS, SAMPLES, LOGS / "inspect/beta.json"], ids=["results", "samples", "inspect"]
)
@settings(max_examples=25)
@given(data=st.data())
def test_a_log_with_any_part_replaced(tmp_path, source, data):
    records = [json.loads(line) for line in source.read_text().splitlines()]
    parent, key = (found := list(places(records)))[data.draw(st.integers(0, len(found) - 1))]
    parent[key] = data.draw(VALUES)
    shutil.copy(RESULTS, tmp_path)
    (path := tmp_path / source.name).write_text("\n".join(map(json.dumps, records)))
    try_reading(path)


@pytest.mark.parametrize("name", ["a.eval", "a.xlsx", "a.parquet", "a.npy", "a.npz", "a.csv.gz"])
def test_damaged_bytes(tmp_path, name):
    table, path = pd.DataFrame({"score": [1, 0, 1]}), tmp_path / name
    {
        "a.eval": lambda path: shutil.copy(LOGS / "inspect/one_error.eval", path),
        "a.xlsx": table.to_excel,
        "a.parquet": table.to_parquet,
        "a.npy": lambda path: np.save(path, table),
        "a.npz": lambda path: np.savez_compressed(path, score=table["score"]),
        "a.csv.gz": table.to_csv,
    }[name](path)
    whole, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for turn in range(30):
        damaged = whole.copy()
        damaged[rng.integers(len(whole), size=2)] = rng.integers(256, size=2)
        path.write_bytes(damaged[: len(whole) if turn % 5 else rng.integers(len(whole))].tobytes())
        with suppress(hs.InputError):
            assert len(hs.read(path))


TEXT = [
    *[
        ",",
        ";",
        "\t",
        "|",
        "\n",
        "\n",
        '"',
        " ",
        "\0",
        "\\",
        "**",
        "#",
        "# a",
        "#{}",
        "Note: x",
        "±",
    ],
    *["|---|---|\n", "1", "0,5", "1.000", "%", "mean", "acc", "yes", "r,l,t", "a - b", "Step", "`"],
]
STARTS = ["", "a,acc\nx,0.5\ny,0.7\n", "a;acc\n", "|a|acc|\n|-|-|\n", "Step,a - b\n", "acc\n1\n"]


@pytest.mark.parametrize("name", ["a.csv", "a.md", "a.txt"])
@settings(max_examples=100)
@given(st.sampled_from(STARTS), st.lists(st.sampled_from(TEXT), max_size=20))
def test_any_text(tmp_path, name, start, pieces):
    (path := tmp_path / name).write_text(start + "".join(pieces))
    with suppress(hs.InputError):
        assert len(hs.read(path))


KEYS = st.sampled_from(["a", "b", "0", "seed1", "acc", "model", "results", "step", "log_history"])
NESTED = st.recursive(
    st.none() | st.floats() | st.integers(0, 1) | st.just("x"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=8,
)


@settings(max_examples=150)
@given(st.dictionaries(KEYS, st.dictionaries(KEYS, NESTED, max_size=2) | NESTED, max_size=2))
def test_any_nested_json(tmp_path, value):
    (path := tmp_path / "trainer_state.json").write_text(json.dumps(value))
    with suppress(hs.InputError):
        assert len(hs.read(path))


YAML = [
    "a",
    ": ",
    "\n",
    "  ",
    "- ",
    "[",
    "]",
    "{",
    "}",
    "&x ",
    "*x",
    "!!python/name:a ",
    "? ",
    "\0",
]


@given(st.lists(st.sampled_from(YAML), max_size=12))
def test_any_hyperparameters(tmp_path, pieces):
    (tmp_path / "metrics.csv").write_text("step,acc\n1,0.5\n")
    (tmp_path / "hparams.yaml").write_text("".join(pieces))
    with suppress(hs.InputError):
        assert len(hs.read(tmp_path)) == 1


def test_hyperparameters_that_expand_hugely(tmp_path):
    (tmp_path / "metrics.csv").write_text("step,acc\n1,0.5\n")
    lines = [f"k{i + 1}: &k{i + 1} [*k{i}, *k{i}]" for i in range(40)]
    (tmp_path / "hparams.yaml").write_text("\n".join(["k0: &k0 x", *lines]))
    with pytest.raises(hs.InputError, match="limit of 100,000 values"):
        hs.read(tmp_path)
