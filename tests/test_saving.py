import json
import shutil
from dataclasses import is_dataclass
from importlib import import_module
from inspect import isabstract

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from saved import FOLDER, examples
from simulated import seed_study
from support import assert_round_trips

import howsure as hs
from howsure.questions.load import modules_by_class
from howsure.results.fit import Fit

FILES = sorted(FOLDER.glob("*.nc"))


def structure(path):
    with h5py.File(path) as file:
        return file["howsure/structure"][:].tobytes().decode()


@pytest.fixture
def path(tmp_path):
    return shutil.copy(FOLDER / "main-seeds-difference.nc", tmp_path / "result.nc")


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_files_of_version_1_open_whole(file):
    stored = xr.load_dataset(file, group="table", engine="h5netcdf").to_dataframe()
    result = hs.load(file)
    columns = ["quantity", "kind", "method", "estimate", "lower", "upper", "level", "p_value"]
    pd.testing.assert_frame_equal(
        result.table()[columns], stored[columns].reset_index(drop=True), check_dtype=False
    )
    assert result.plot().axes
    assert len(json.loads(result.to_json())) == len(result.to_csv().splitlines()) - 1 == len(stored)
    for quantity in result.quantities:
        assert result.to_latex(quantity.name).count(r"\\") == len(quantity) + 1
        assert "nan" not in result.to_markdown(quantity.name)


def test_every_kind_of_fit_has_a_file_of_version_1():
    assert {file.stem for file in FILES} == set(examples())
    text = "".join(map(structure, FILES))
    fits = [kind for kind in saved_types() if issubclass(kind, Fit) and not isabstract(kind)]
    assert [kind.__name__ for kind in fits if f'"{kind.__name__}"' not in text] == []


def saved_types():
    places = modules_by_class().items()
    kinds = [getattr(import_module(module), name) for name, some in places for module in some]
    return list(filter(is_dataclass, kinds))


def test_saved_types_have_distinct_names():
    names = [kind.__name__ for kind in saved_types()]
    assert {name for name in names if names.count(name) > 1} == set()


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
        file.attrs["howsure_format"] = 2
    with pytest.raises(hs.InputError, match="version 2, from a newer howsure"):
        hs.load(path)
    hs.accuracy(1, 2).idata.to_netcdf(path, engine="h5netcdf")
    with pytest.raises(hs.InputError, match="not saved by howsure"):
        hs.load(path)
    with pytest.raises(hs.InputError, match="not there"):
        hs.load(path.with_name("absent.nc"))


def test_a_file_can_name_only_howsures_own_data_types(tmp_path):
    text = json.dumps({"type": "Path", "fields": {}}).encode()
    groups = {"howsure": xr.Dataset({"structure": ("byte", np.frombuffer(text, np.uint8))})}
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs={"howsure_format": 1}), **groups})
    tree.to_netcdf(tmp_path / "odd.nc", engine="h5netcdf")
    with pytest.raises(hs.InputError, match="'Path', which is unknown"):
        hs.load(tmp_path / "odd.nc")


def test_damaged_draws_are_an_error_and_not_other_numbers(path):
    with h5py.File(path) as file:
        place = file["posterior/difference"].id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    content[place + 20] ^= 0xFF
    path.write_bytes(content)
    with pytest.raises(hs.InputError, match="damaged"):
        hs.load(path)
