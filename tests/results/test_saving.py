import gzip
import json
import re
import shutil
from dataclasses import fields

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from saved import examples, folder
from simulated import seed_study
from support import ROOT, assert_round_trips

import howsure as hs
from howsure.results.files.schema import RECORDS, record_type

FILES = [*sorted(folder(1).glob("*.nc")), *sorted(folder(2).glob("*.nc.gz"))]
# Their files hold no rows, or they have no likelihood.
UNCHECKED = (
    "regression-regression",
    "metric",
    "summarize",
    "aggregates",
    "results",
    "regression-rate",
)


def unpacked(file, tmp_path):
    if file.suffix != ".gz":
        return file
    (path := tmp_path / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    return path


def structure(path):
    with h5py.File(path) as file:
        return file["howsure/structure"][:].tobytes().decode()


@pytest.fixture
def path(tmp_path):
    return shutil.copy(folder(1) / "main-seeds-difference.nc", tmp_path / "result.nc")


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_saved_files_open_whole(file, tmp_path):
    path = unpacked(file, tmp_path)
    stored = xr.load_dataset(path, group="table", engine="h5netcdf").to_dataframe()
    result = hs.load(path)
    columns = ["quantity", "kind", "method", "estimate", "lower", "upper", "level", "p_value"]
    pd.testing.assert_frame_equal(
        result.table()[columns], stored[columns].reset_index(drop=True), check_dtype=False
    )
    assert result.plot().axes
    assert len(json.loads(result.to_json())) == len(result.to_csv().splitlines()) - 1 == len(stored)
    for quantity in result.quantities:
        assert result.to_latex(quantity.name).count(r"\\") == len(quantity) + 1
        assert "nan" not in result.to_markdown(quantity.name)
    # A loss's coefficients are compared only once better= says which way.
    if len(main := result.compared) > 1 and "eval/loss" not in structure(path):
        difference = result.compare(*main.labels[:2])
        np.testing.assert_array_equal(difference.draws(), main.draws[:, 0] - main.draws[:, 1])


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted(folder(1).glob("*.nc")), ids=lambda file: file.stem)
def test_files_of_version_1_are_checked_and_saved_again(file, tmp_path):
    result = hs.load(file)
    assert_round_trips(result, tmp_path)
    if not any(kind in file.stem for kind in UNCHECKED):
        assert "posterior_predictive" in result.check().idata.children


def test_every_example_has_a_file_that_names_no_class(tmp_path):
    files = sorted(folder().glob("*.nc.gz"))
    assert {file.name.removesuffix(".nc.gz") for file in files} == set(examples())
    text = "".join(structure(unpacked(file, tmp_path)) for file in files)
    assert set(re.findall(r'"record": "(.*?)"', text)) == set(RECORDS)
    assert not any(name != name.lower() for name in RECORDS)


def test_the_docs_list_every_record_with_its_fields():
    page = (ROOT / "docs" / "file-format.md").read_text("utf-8")
    documented = {
        name: re.findall(r"`(\w+)`", listed)
        for name, listed in re.findall(r'^\| `"(.*?)"` \|(.*)\|$', page, re.M)
    }
    assert documented == {
        name: [one.name for one in fields(record_type(name)) if one.metadata.get("saved", True)]
        for name in RECORDS
    }


def test_labels_of_any_kind_survive_and_arviz_opens_the_file(tmp_path):
    runs = seed_study(np.random.default_rng(0), 3, 3)[0]
    runs["name"], runs["rate"] = np.repeat(["a/b", "é 007", None], 3), np.repeat([1, 0.1, 0.1], 3)
    result = hs.seeds(runs, score="score", config=["name", "rate"], seed="seed")
    result.check()
    loaded = assert_round_trips(result, tmp_path)
    assert loaded.credible(label=(None, 0.1)) == result.credible(label=(None, 0.1))
    xr.testing.assert_equal(
        loaded.idata["posterior_predictive"]["score"], result.idata["posterior_predictive"]["score"]
    )
    with az.from_netcdf(tmp_path / "result.nc") as tree:
        assert "mean[a/b / 1.0]" in az.summary(tree, var_names="mean", kind="stats").index


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fail(self, target, **_):
        target.write_text("half")
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(xr.DataTree, "to_netcdf", fail)
    with pytest.raises(hs.InputError, match="No space left"):
        hs.accuracy(1, 2).save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(hs.InputError, match="cut short"):
        hs.load(path)


def test_foreign_newer_and_absent_files_are_refused(path):
    with h5py.File(path, "a") as file:
        file.attrs["howsure_format"] = 3
    with pytest.raises(hs.InputError, match="version 3, from a newer howsure"):
        hs.load(path)
    hs.accuracy(1, 2).idata.to_netcdf(path, engine="h5netcdf")
    with pytest.raises(hs.InputError, match="not saved by howsure"):
        hs.load(path)
    with pytest.raises(hs.InputError, match="not there"):
        hs.load(path.with_name("absent.nc"))


def test_a_file_can_name_only_the_schemas_records(tmp_path):
    text = json.dumps({"record": "pathlib.Path", "fields": {}}).encode()
    groups = {"howsure": xr.Dataset({"structure": ("byte", np.frombuffer(text, np.uint8))})}
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs={"howsure_format": 2}), **groups})
    tree.to_netcdf(tmp_path / "odd.nc", engine="h5netcdf")
    with pytest.raises(hs.InputError, match="Path', which is unknown"):
        hs.load(tmp_path / "odd.nc")


def test_damaged_draws_are_an_error_and_not_other_numbers(path):
    with h5py.File(path) as file:
        place = file["posterior/difference"].id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    content[place + 20] ^= 0xFF
    path.write_bytes(content)
    with pytest.raises(hs.InputError, match="damaged"):
        hs.load(path)
