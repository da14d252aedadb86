"""Two systems are compared on the tasks that both have, each by its own metric and one weight."""

import json

import numpy as np
import pandas as pd
import pytest
from reading import followed, followed_command, write_results
from support import ROOT, assert_rate_at_least, printed

import howsure as hs
from howsure.cli import main

LOGS = ROOT / "tests" / "logs"
HARNESS, INSPECT = LOGS / "lm_eval_settings", LOGS / "inspect_settings"
SIZES = {"easy": 2000, "hard": 12_000}


def test_a_limit_does_not_change_the_weights_of_tasks(tmp_path, capsys):
    new = write_results(
        tmp_path, "new", {"easy": ("acc", 350, 500), "hard": ("acc", 100, 500)}, SIZES
    )
    old = write_results(
        tmp_path, "old", {"easy": ("acc", 1600, 2000), "hard": ("acc", 3600, 12_000)}
    )
    gaps = [hs.compare(new, old), hs.leaderboard(tmp_path).compare("new", "old")]
    for gap in [*gaps, hs.report(tmp_path).result.compare("new", "old")]:
        assert (gap.confidence().estimate, gap.verdict) == (pytest.approx(-0.1), "worse")
        assert "'new' ran with --limit on 2 tasks" in " ".join(gap.notes)
    assert main(["compare", str(new), str(old), "--score", "acc", "--fail-if-worse", "0.01"]) == 1


def test_differences_under_common_weights_cover():
    rng, hits = np.random.default_rng(0), []
    truth = np.array([[0.9, 0.25], [0.85, 0.3]])
    sizes = np.array([[60, 60], [100, 900]])
    for _ in range(150):
        sides = (
            {"task": ["x", "y"], "acc": rng.binomial(n, p) / n, "n": n}
            for p, n in zip(truth, sizes, strict=True)
        )
        gap = hs.compare(*sides)
        hits.append([-0.04 in interval for interval in (gap.credible(), gap.confidence())])
    for column in np.transpose(hits):
        assert_rate_at_least(column, 0.94)


def test_tasks_without_the_named_metric_are_not_left_out_unsaid(tmp_path, capsys):
    def results(model, solved):
        tasks = {f"quiz{i}": ("acc", 70, 100) for i in range(2)}
        return write_results(
            tmp_path, model, tasks | {f"math{i}": ("exact_match", solved, 100) for i in range(8)}
        )

    new, old = results("new", 30), results("old", 50)
    command = ["compare", new, old, "--score", "acc", "--fail-if-worse", "0.01"]
    _, status, out = followed_command(capsys, command, "8 tasks of 10")
    assert (status, "-16" in out) == (1, True)
    assert hs.compare(new, old).confidence().estimate == pytest.approx(-0.16)
    assert followed("hs.accuracy(new, score='acc')", new=new).model.n.item() == 1000
    assert "Left out 8 tasks" in " ".join(hs.compare(new, old, where={"metric": "acc"}).notes)


def test_tasks_that_one_side_lacks_are_counted(tmp_path):
    shared = {"x": ("acc", 60, 100), "y": ("acc", 40, 100)}
    new = write_results(tmp_path, "new", shared | {"easy": ("acc", 99, 100)})
    old = write_results(tmp_path, "old", shared)
    answers = pd.DataFrame({"task": np.repeat(list("xyz"), 10), "item": [*range(10)] * 3})
    answers["score"] = (answers["item"] < 5) | (answers["task"] == "z")
    gaps = [
        hs.compare(new, old),
        hs.leaderboard(tmp_path).compare("new", "old"),
        hs.compare(answers, answers[:20]),
        hs.compare(answers.drop(columns="item"), answers.drop(columns="item")[:20]),
    ]
    for gap in gaps:
        assert gap.confidence().estimate == 0
        assert "Compared on the 2 tasks that both have" in " ".join(gap.notes)


def test_a_group_of_equal_tasks_gives_the_harness_figure():
    folder = HARNESS / "unweighted"
    results = next(folder.rglob("results*"))
    reported = json.loads(results.read_text())["groups"]["outer"]["acc,none"]
    options = {"score": "acc", "where": {"group": "outer"}}
    for data in (folder, results, hs.read(folder)):
        for analysis in (hs.accuracy, hs.mean):
            assert analysis(data, **options).confidence().estimate == pytest.approx(reported)
    for rows in (hs.read(folder), hs.read(results)):
        wrong = rows.assign(model="wrong", score=0.0, se=0.0)
        for gap in (
            hs.compare(rows, wrong, **options),
            hs.leaderboard(pd.concat([rows, wrong]), **options),
        ):
            first = gap.quantity().recommended[0]
            assert first.estimate == pytest.approx(reported)


def test_checkpoints_are_models_and_shots_are_named():
    result = hs.report(HARNESS / "revisions").result
    assert (result.analysis, len(result.quantity())) == ("leaderboard", 3)
    with pytest.raises(hs.InputError, match="No config has more than one run"):
        hs.seeds(HARNESS / "revisions", score="acc")
    runs = [HARNESS / "zero_shot", HARNESS / "two_shot"]
    for result in (hs.compare(*runs, score="acc"), hs.report(*runs).result):
        assert "0-shot against 2-shot" in " ".join(result.notes)


def test_a_declared_cluster_is_used():
    log = INSPECT / "clustered.eval"
    expected = hs.accuracy(np.repeat([1, 1, 0, 0], 10), cluster=np.repeat(range(4), 10))
    for result in (hs.accuracy(log), hs.accuracy(hs.read(log)), hs.report(log).result):
        assert result.confidence() == expected.confidence()
    assert hs.accuracy(log, cluster="passage").confidence() == expected.confidence()
    assert hs.mean(log, bounds=(None, None)).about["estimate"].se == pytest.approx(0.289, abs=5e-4)
    assert "20 of 40" in printed(hs.accuracy(log, ignore="cluster"))


@pytest.mark.parametrize("other", ["other_image.eval", "other_target.eval"])
def test_items_that_differ_only_in_image_or_target_are_not_paired(other):
    with pytest.raises(hs.InputError, match="not the same question"):
        hs.compare(INSPECT / "image.eval", INSPECT / other)


@pytest.mark.parametrize("name", ["invalidated", "grouped", "ci"])
def test_logs_with_other_metrics_or_an_invalid_sample_are_analysed(name):
    path = INSPECT / f"{name}.eval"
    assert hs.accuracy(path).confidence().estimate == pytest.approx(hs.read(path)["score"].mean())
