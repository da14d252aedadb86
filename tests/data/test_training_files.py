"""The files that training leaves behind. The expected values are those in the files."""

import json
import shutil

import pytest
from reading import as_frame
from support import ROOT

import howsure as hs

TRAINING = ROOT / "tests" / "training"


def test_a_grid_search():
    frame = hs.read(TRAINING / "sklearn/cv_results.csv")
    assert list(frame["param_max_depth"]) == ["1", "2", "None"] * 2
    assert list(frame["split2_test_score"]) == pytest.approx([20 / 30, 27 / 30, 27 / 30] * 2)


def test_optuna_trials_keep_their_state():
    frame = as_frame(TRAINING / "optuna/trials.csv")
    assert list(frame["state"][2:6]) == ["PRUNED", "FAIL", "COMPLETE", "PRUNED"]
    assert list(frame["value"].fillna("")[2:6]) == ["0.25", "", "0.94", "0.25"]


def test_lightning_runs_have_their_hyperparameters():
    last = as_frame(TRAINING / "lightning").groupby("file").last()
    assert last[["hparams.lr", "hparams.seed", "val_acc"]].T.to_dict("list") == {
        "version_0": ["0.5", "0", "0.9375"],
        "version_1": ["0.5", "1", "0.9375"],
        "version_2": ["0.05", "0", "0.3125"],
    }
    assert set(last["hparams.layers"]) == {"[2, 2]"}
    assert set(last["hparams.schedule.name"]) == {"constant"}


def test_trainer_states_are_read_once_as_logged_in_training():
    frame = hs.read(TRAINING / "transformers")
    assert frame.dropna(subset="eval_accuracy")[
        ["file", "step", "eval_accuracy"]
    ].to_numpy().tolist() == [
        ["seed0", 2, 0.625],
        ["seed0", 4, 0.8125],
        ["seed1", 2, 0.9375],
        ["seed1", 4, 0.9375],
        ["seed2", 2, 0.9375],
        ["seed2", 4, 1],
    ]
    others, copies, twice, _ = frame.attrs["notes"]
    assert "left out 4 other files" in others
    assert "Left out 5 checkpoints" in copies
    assert twice.startswith("seed0, seed1: One step has 'eval_accuracy'")


def test_checkpoints_that_are_named_are_not_runs():
    frame = hs.read(*TRAINING.glob("transformers/*/checkpoint-*/trainer_state.json"))
    assert frame.groupby("file")["step"].max().to_dict() == {"seed0": 4, "seed1": 4, "seed2": 4}


def test_a_trainer_that_diverged_and_counts_tokens(tmp_path):
    history = [
        {"step": 1, "loss": float("nan"), "num_input_tokens_seen": 8},
        {"step": 1, "eval_loss": 2.5, "num_input_tokens_seen": 8},
    ]
    (path := tmp_path / "trainer_state.json").write_text(json.dumps({"log_history": history}))
    frame = as_frame(path)
    assert (list(frame["loss"]), frame.attrs["notes"]) == (["NaN", None], [])


def test_tensorboard_downloads():
    frame = as_frame(TRAINING / "tensorboard")
    last = frame[frame["Step"] == "300"]
    assert list(last["run"]) == ["seed0", "seed1", "seed2"]
    assert list(last["Value"]) == ["0.75", "0.8125", "0.875"]
    assert set(frame["metric"]) == {"val_acc"}
    assert frame.attrs["roles"] == {"score": "Value", "step": "Step"}


def test_evaluations_of_an_agent():
    frame = as_frame(TRAINING / "sb3")
    assert frame[["step", "episode", "score"]].head(4).to_numpy().tolist() == [
        [50, 1, 122],
        [50, 2, 124],
        [50, 3, 117],
        [100, 1, 43],
    ]
    assert frame.attrs["roles"] == {"score": "score", "step": "step", "item": "episode"}
    assert "'monitor.csv', 'progress.csv'" in frame.attrs["notes"][0]


def test_monitors_are_read_where_more_runs_have_them(tmp_path):
    shutil.copytree(TRAINING / "sb3", tmp_path, dirs_exist_ok=True)
    (tmp_path / "seed1/evaluations.npz").unlink()
    frame = as_frame(tmp_path)
    assert frame[["file", "episode", "r"]].to_numpy().tolist() == [
        ["seed0", 1, "25.0"],
        ["seed0", 2, "65.0"],
        ["seed1", 1, "15.0"],
        ["seed1", 2, "63.0"],
    ]
    assert frame.attrs["roles"] == {"score": "r", "item": "episode"}


def test_parallel_environments_are_one_run(tmp_path):
    for run in ("a", "b"):
        (tmp_path / run).mkdir()
        for i in range(2):
            shutil.copy(TRAINING / f"sb3/seed{i}/monitor.csv", tmp_path / run / f"{i}.monitor.csv")
    frame = as_frame(tmp_path)
    assert list(frame["run"]) == ["a"] * 4 + ["b"] * 4
    assert list(frame["episode"]) == [3, 4, 1, 2] * 2
    assert frame.attrs["roles"]["run"] == "run"


def test_wandb_histories():
    last = as_frame(TRAINING / "wandb").groupby("file").last()
    assert last[["_step", "val/acc"]].to_numpy().tolist() == [["5", "0.75"], ["5", "0.8125"]]


CHART = """\
"Step","a - 1 - acc","a - 1 - acc__MIN","a - 1 - acc__MAX","b - acc","b - acc__MIN","b - acc__MAX"
"0","0.25","0.25","0.25","0.5","0.5","0.5"
"1","0.75","0.75","0.75","","",""
"""


def test_a_wandb_chart_is_made_long(tmp_path):
    (path := tmp_path / "wandb_export.csv").write_text(CHART)
    frame = hs.read(path)
    assert frame.to_dict("list") == {
        "run": ["a - 1", "a - 1", "b"],
        "Step": [0, 1, 0],
        "acc": [0.25, 0.75, 0.5],
    }
    assert frame.attrs["notes"] == []
    path.write_text(CHART.replace('"0.5","0.5","0.5"', '"0.5","0.4","0.6"'))
    assert "'b - acc' are averages" in hs.read(path).attrs["notes"][0]
