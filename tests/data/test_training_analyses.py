"""The files that training leaves behind give the right runs, as they come."""

import json

import numpy as np
import pandas as pd
import pytest
from reading import followed
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.tree import DecisionTreeClassifier
from support import ROOT, ends, printed

import howsure as hs

TRAINING = ROOT / "tests" / "training"


def assert_runs(result, scores):
    interval = result.confidence()
    assert interval.estimate == pytest.approx(np.mean(scores))
    assert f"{len(scores)} seeds" in printed(result)


def test_trainer_states():
    last = []
    for run in sorted((TRAINING / "transformers").iterdir()):
        history = json.loads((run / "checkpoint-4/trainer_state.json").read_text())["log_history"]
        last.append([entry["eval_loss"] for entry in history if "eval_loss" in entry][-1])
    for data in (TRAINING / "transformers", hs.read(TRAINING / "transformers")):
        for analysis in (hs.seeds, lambda *given, **options: hs.report(*given, **options).result):
            assert_runs(analysis(data, score="eval_loss", better="lower"), last)


@pytest.mark.parametrize(
    ("folder", "pattern", "column"),
    [
        ("tensorboard", "*.csv", "Value"),
        ("wandb", "*.csv", "val/acc"),
        ("lightning", "metrics.csv", "val_acc"),
    ],
)
def test_a_folder_with_a_history_for_each_run(folder, pattern, column):
    last = [
        pd.read_csv(path)[column].dropna().iloc[-1] for path in (TRAINING / folder).rglob(pattern)
    ]
    options = {"score": column, "better": "lower", "ignore": ["config", "seed"]}
    assert_runs(hs.seeds(TRAINING / folder, **options), last)
    reported = hs.report(TRAINING / folder, **options).result
    assert reported.compared.estimates(0.95) == pytest.approx([np.mean(last)])


def test_lightning_runs_with_other_settings_are_not_pooled():
    result = hs.seeds(TRAINING / "lightning", score="val_acc")
    assert len(result.quantity()) == 2


def test_episodes_of_an_agent():
    path = TRAINING / "sb3/seed0/monitor.csv"
    expected = stats.ttest_1samp(pd.read_csv(path, skiprows=1)["r"], 0).confidence_interval()
    for result in (hs.mean(path), hs.report(path).result):
        assert ends(result.confidence(method="t")) == pytest.approx(tuple(expected))
    last = [np.load(path)["results"][-1].mean() for path in (TRAINING / "sb3").rglob("*.npz")]
    assert_runs(hs.seeds(TRAINING / "sb3"), last)
    assert_runs(followed("hs.mean(path)", path=TRAINING / "sb3"), last)


def test_optuna_trials():
    trials = pd.read_csv(path := TRAINING / "optuna/trials.csv")
    result = followed("hs.mean(path)", "pruned", path=path)
    complete = trials.loc[trials["state"] == "COMPLETE", "value"]
    assert result.confidence().estimate == pytest.approx(complete.mean())


def search(cv):
    grid = {"max_depth": [1, None], "class_weight": [None, {0: 2}]}
    found = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, cv=cv)
    return found.fit(*load_iris(return_X_y=True)).cv_results_


def test_cv_results(tmp_path):
    results = search(5)
    pd.DataFrame(results).to_csv(path := tmp_path / "cv.csv")
    for data in (results, pd.DataFrame(results), path):
        studies = [hs.seeds(data), hs.seeds(data, score="mean_test_score"), hs.report(data).result]
        studies.append(followed("hs.leaderboard(data)", "overlap", data=data))
        for study in studies:
            assert "4 configs × 1 seed × 5 folds" in printed(study)
            means = [study.confidence(label=str(one)).estimate for one in results["params"]]
            assert means == pytest.approx(results["mean_test_score"])
        by_depth = hs.seeds(data, config=["param_max_depth", "param_class_weight"])
        assert len(by_depth.quantity()) == 4


def test_repeated_cv_results_need_their_number_of_folds():
    results = search(RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0))
    study = followed("hs.seeds(results)", "repeats of a smaller one", results=results, N=5)
    scores = [results[f"split{i}_test_score"][1] for i in range(20)]
    # Nadeau and Bengio's standard error, with test sets a quarter the size of the training sets.
    error = np.std(scores, ddof=1) * np.sqrt(1 / 20 + 1 / 4)
    half_width = (
        study.confidence(label=str(results["params"][1])).estimate
        - study.confidence(label=str(results["params"][1])).lower
    )
    assert 1.9 * error < half_width < 3.2 * error


@pytest.mark.parametrize("steps", ["xs", "steps"])
@pytest.mark.parametrize("seeded", [True, False])
def test_records_that_hold_whole_curves(steps, seeded, tmp_path):
    last = [0.7, 0.75, 0.83]
    records = [{steps: [10, 20, 30 + seed], "ys": [0.1, 0.5, end]} for seed, end in enumerate(last)]
    if seeded:
        records = [record | {"seed": seed} for seed, record in enumerate(records)]
    (path := tmp_path / "curves.json").write_text(json.dumps(records))
    for data in (path, pd.DataFrame(records)):
        assert_runs(hs.seeds(data), last)
        with pytest.raises(hs.InputError, match="steps are not separate results"):
            hs.mean(data)


def test_scores_that_happen_to_rise_are_not_steps():
    records = [{"seed": seed, "acc": [0.1, 0.5], "f1": [0.4, 0.3]} for seed in range(3)]
    with pytest.raises(hs.InputError, match="not a plain number"):
        hs.seeds(records, score="f1")


def test_the_iterations_of_a_search_are_not_steps():
    trials = pd.DataFrame(
        {"iteration": [1, 2, 3], "batch_size": [8, 32, 16], "acc": [0.6, 0.9, 0.7]}
    )
    assert_runs(hs.seeds(trials, score="acc"), trials["acc"])


@pytest.mark.parametrize(
    "steps", [["500", "1,000", "1,500"], ["500", "1 000", "1 500"], ["0,500", "1,250", "2"]]
)
def test_the_last_step_is_found_however_steps_are_written(steps):
    last = [0.7, 0.75, 0.83]
    rows = [
        {"seed": seed, "step": step, "acc": acc}
        for seed, end in enumerate(last)
        for step, acc in zip(steps, [0.1, 0.5, end], strict=True)
    ]
    assert_runs(hs.seeds(rows), last)


@pytest.mark.parametrize("name", ["sklearn/cv_results.csv", "sb3/seed0/monitor.csv"])
def test_a_tools_header_in_capitals(name, tmp_path):
    table = pd.read_csv(TRAINING / name, comment="#")
    table.rename(columns=str.upper).to_csv(path := tmp_path / "copy.csv", index=False)
    analysis = hs.mean if "monitor" in name else hs.seeds
    estimates = [analysis(data).table()["estimate"].iloc[0] for data in (path, TRAINING / name)]
    assert estimates[0] == pytest.approx(estimates[1])
