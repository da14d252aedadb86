"""One refusal lists all that is unsettled, and what it suggests runs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from reading import followed, followed_command
from support import ROOT, public_data

import howsure as hs
from howsure.cli import main
from howsure.cli.suggestion import as_typed

LOGS = ROOT / "tests" / "logs"
LEVELS = {"arch": ["x", "y"], "lr": [0.1, 0.2], "seed": range(3), "split": ["train", "test"]}
RUNS = pd.MultiIndex.from_product(LEVELS.values(), names=LEVELS).to_frame(index=False)
RUNS["val_loss"] = np.random.default_rng(0).normal(1, 0.1, len(RUNS))
RUNS["train_loss"] = RUNS["val_loss"] / 2
RUNS["State"] = ["finished"] * 23 + ["crashed"]


def test_every_problem_is_listed_at_once_with_the_callers_own_names():
    study = RUNS.copy()
    with pytest.raises(hs.InputError) as refusal:
        hs.seeds(study, level=0.9)
    text = str(refusal.value)
    assert text.startswith("5 things are unsettled:")
    for cause in ("did not finish", "could each be the score", "like a loss", "differ in 'lr'"):
        assert cause in text
    assert text.splitlines()[-1] == (
        "hs.seeds(study, score='val_loss', config=['arch', 'lr'], better='lower', "
        "where={'split': 'test'}, missing='drop', level=0.9)"
    )
    assert str(pickle.loads(pickle.dumps(refusal.value))) == text


@pytest.mark.parametrize(
    "line",
    [
        "seeds my_runs.csv",
        "seeds --missing raise my_runs.csv --score val_los --where arch=y",
        "report my_runs.csv -o page.html",
        "mean my_runs.csv --score val_loss",
        "leaderboard my_runs.csv --score val_loss",
        "variance my_runs.csv --sources lr split",
        "suite my_runs.csv --task lr",
        "regression my_runs.csv --y val_loss --x lr arch",
        "metric median my_runs.csv --score val_loss",
    ],
)
def test_the_suggested_command_runs(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    RUNS.to_csv("my runs.csv", index=False)
    words = [word.replace("my_runs", "my runs") for word in line.split()]
    assert main(words) == 2
    assert "='" not in capsys.readouterr().err
    assert not (tmp_path / "page.html").exists()
    followed_command(capsys, words, "did not finish")


@pytest.mark.parametrize(
    "function", ["accuracy", "mean", "leaderboard", "seeds", "suite", "report"]
)
@pytest.mark.parametrize("folder", ["lm_eval", "inspect"])
def test_suggestions_for_folders_of_logs_run(function, folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    followed(f"hs.{function}(path)", path=LOGS / folder)
    followed_command(capsys, [function, LOGS / folder])


def test_a_number_that_only_the_user_knows_is_left_blank(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("model,acc\nx,0.81\ny,0.76\n")
    words, _, out = followed_command(capsys, ["leaderboard", path], "--n", n=500)
    assert words[-2:] == ["--n", "500"]
    assert "on 500 items" in out


def test_no_call_is_suggested_that_would_only_hide_the_problem():
    table = {"question": [1, 1, 2, 2], "label": [0, 0, 1, 1], "p": [0.2, 0.3, 0.8, 0.7]}
    with pytest.raises(hs.InputError, match="Items repeat") as refusal:
        hs.calibration("label", "p", data=table)
    assert "works" not in str(refusal.value)


def test_report_runs_the_analysis_that_outputs_belong_to(tmp_path):
    rng = np.random.default_rng(0)
    (texts := tmp_path / "texts").mkdir()
    lines = {
        name: [" ".join(rng.choice(list("abcd"), 9)) for _ in range(30)]
        for name in ("ref", "new", "old")
    }
    for name, segments in lines.items():
        (texts / f"test.{name}.de").write_text("\n".join(segments))
    expected = hs.metric("bleu", lines.pop("ref"), lines)
    pd.testing.assert_frame_equal(hs.report(texts).result.table(), expected.table())

    p = rng.dirichlet([1, 1, 1], 200)
    y = (p.cumsum(axis=1) < rng.random((200, 1))).sum(axis=1)
    (arrays := tmp_path / "arrays").mkdir()
    np.save(arrays / "labels.npy", y)
    np.save(arrays / "probs.npy", p)
    tables = [
        pd.DataFrame(p, columns=["p_0", "p_1", "p_2"]).assign(label=y),
        {"true_label": y, "pred_label": p.argmax(axis=1), "confidence": p.max(axis=1)},
    ]
    for data in (arrays, *tables):
        assert hs.report(data).result.confidence() == hs.calibration(y, p).confidence()
    values = hs.report({"target": p[:, 0], "prediction": p[:, 1]}).result
    assert values.confidence().estimate == pytest.approx(np.sqrt(np.mean((p[:, 0] - p[:, 1]) ** 2)))


@pytest.mark.parametrize(
    "folder", ["lm_eval/all_wrong", "lm_eval/mmlu_pro_plus", "lm_eval/old_layout"]
)
def test_public_folders_are_answered_at_the_first_try(folder):
    assert "%" in hs.report(public_data(folder)).html


@pytest.mark.parametrize("folder", ["agents", "inspect", "calibration", "mt_runs", "bert_seeds"])
def test_public_folders_that_are_ambiguous_get_a_command_that_works(
    folder, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    followed_command(capsys, ["report", public_data(folder)])


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        ("Pick one, such as where={'metric': 'acc'}.", "Pick one, such as --where metric=acc."),
        ("Use missing='drop', or score=.", "Use --missing 'drop', or --score."),
        ("score='val acc' is not a column.", "--score 'val acc' is not a column."),
        ("Give score=['a', 'b'] or where={'step': 30}", "Give --score 'a' 'b' or --where step=30"),
        ("Use howsure.seeds, or paired=False.", "Use howsure seeds, or --no-paired."),
        ("runs/score= and 'score=' lack sheet='a'.", "runs/score= and 'score=' lack sheet='a'."),
    ],
)
def test_errors_name_options_as_they_are_typed(message, typed):
    assert as_typed(message, "usage: [--score X] [--where X] [--missing X] [--paired]") == typed
