import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from studies import suite as study
from studies.harness import measure
from studies.suite import cross_validation
from support import (
    assert_calibrated,
    assert_rate_at_least,
    assert_round_trips,
    assert_same_posterior,
    ends,
    public_data,
)

import howsure as hs
from howsure.analyses.suite.new_task import NewTask
from howsure.analyses.suite.runs import TaskRuns
from howsure.analyses.suite.shared_runs import move_together
from howsure.analyses.suite.statistics import interquartile_mean
from howsure.cli import main
from howsure.frequentist import nadeau_bengio, t_interval


def long(matrices):
    rows = [
        (model, f"task {task}", seed, score)
        for model, matrix in matrices.items()
        for (seed, task), score in np.ndenumerate(matrix)
    ]
    return pd.DataFrame(rows, columns=["model", "task", "seed", "score"])


@pytest.fixture(scope="module")
def matrices():
    run = study.runner("skewed", 8, np.random.default_rng(0))
    return {"new": run(2.0, 5), "old": run(1.0, 5), "other": run(1.05, 4)}


@pytest.fixture(scope="module")
def result(matrices):
    return hs.suite(matrices, thresholds=[0.5, 1])


@pytest.fixture(scope="module")
def new_task(result):
    return result.compare("new", "old", over="new_task", rope=0.1)


def test_atari_matches_rliable():
    """The figures are rliable 1.2.0's, on each run's last score."""
    frame = pd.DataFrame(
        (agent, run["task"], run["seed"], run["ys"][-1])
        for agent in ("dreamerv3", "ppo_fixhp")
        for run in json.loads(
            gzip.decompress(public_data(f"atari100k/atari100k-{agent}.json.gz").read_bytes())
        )
    ).set_axis(["agent", "game", "seed", "return"], axis="columns")
    names = {"score": "return", "model": "agent", "task": "game"}
    raw = hs.suite(frame, **names)
    found = [raw.confidence(name, "dreamerv3").estimate for name in study.AGGREGATES]
    assert found == pytest.approx([2254.03030303, 1826, 9292.66923077, 0.26923077], abs=1e-7)
    assert "reference=" in raw.notes[-1]

    low = frame[frame["agent"] == "ppo_fixhp"].groupby("game")["return"].min()
    high = frame.groupby("game")["return"].quantile(0.75) + 1
    reference = pd.DataFrame({"low": low, "high": high})
    result = hs.suite(frame, **names, reference=reference, thresholds=0.5, method="percentile")
    rliable = {
        "dreamerv3": [
            (1.0018964, 0.9611, 1.0444),
            (1.05130054, 0.9791, 1.0825),
            (1.05885117, 0.9816, 1.1426),
            (0.13049369, 0.1047, 0.1575),
        ],
        "ppo_fixhp": [
            (0.05931313, 0.0431, 0.0812),
            (0.10651651, 0.0617, 0.1248),
            (0.18573696, 0.0998, 0.3265),
            (0.8758015, 0.8493, 0.9013),
        ],
    }
    for agent, rows in rliable.items():
        for name, (estimate, *limits) in zip(study.AGGREGATES, rows, strict=True):
            interval = result.confidence(name, agent)
            assert interval.estimate == pytest.approx(estimate, abs=1e-7)
            assert ends(interval) == pytest.approx(limits, abs=interval.width / 15)
    assert result.confidence("profile", ("dreamerv3", 0.5)).estimate == pytest.approx(0.93846154)
    gap = result.compare("dreamerv3", "ppo_fixhp")
    assert gap.confidence("probability_of_improvement").estimate == pytest.approx(0.96769231)
    new = result.compare("dreamerv3", "ppo_fixhp", over="new_task")
    assert gap.verdict == "better" and new.credible().width > 1.5 * gap.credible().width


@settings(max_examples=15)
@given(st.integers(1, 7), st.integers(2, 6), st.integers(2, 6), st.integers(0, 3), st.integers(0))
def test_point_values_follow_their_definitions(tasks, seeds, others, decimals, seed):
    rng = np.random.default_rng(seed)
    scores = {m: rng.normal(1, 1, (n, tasks)).round(decimals) for m, n in [(0, seeds), (1, others)]}
    result = hs.suite(scores, resamples=1000)
    for model, runs in scores.items():
        for name, value in study.aggregates(runs).items():
            assert result.confidence(name, model).estimate == pytest.approx(value, abs=1e-9)
            assert result.confidence(name, model).width > 0 < result.credible(name, model).width
    expected = stats.mannwhitneyu(*scores.values()).statistic.mean() / (seeds * others)
    chance = result.compare(0, 1).confidence("probability_of_improvement")
    assert chance.estimate == pytest.approx(expected)
    assert 0 <= chance.lower < chance.upper <= 1


def test_the_percentile_interval_is_scipys_stratified_bootstrap(matrices, result):
    def iqm(*tasks, axis):
        return stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis=axis)

    found = stats.bootstrap(matrices["new"].T, iqm, method="percentile", rng=0).confidence_interval
    interval = result.confidence("iqm", "new", "percentile")
    assert ends(interval) == pytest.approx(found, abs=interval.width / 20)
    assert result.confidence("iqm", "new").width > 1.1 * interval.width


def test_on_one_task_the_mean_is_about_students():
    runs = np.random.default_rng(0).normal(5, 1, (30, 1))
    result, student = hs.suite({"a": runs}), t_interval(runs[:, 0])
    for interval in (result.credible("mean"), result.confidence("mean")):
        assert student.width < interval.width < 1.15 * student.width


def test_tasks_count_equally_whatever_their_number_of_runs():
    frame = pd.DataFrame({"task": ["a"] * 2 + ["b"] * 20, "score": [0.1, 0.3] + [0.7, 0.9] * 10})
    result = hs.suite(frame)
    assert result.confidence("mean").estimate == pytest.approx(0.5)
    assert result.confidence("iqm").estimate == pytest.approx(0.5)


def test_order_names_units_and_form_do_not_matter(matrices, result):
    frame = long(matrices).sample(frac=1, random_state=0)
    frame = frame.assign(task=frame["task"].map(lambda task: -int(task[-1])), seed=-frame["seed"])
    pd.testing.assert_frame_equal(hs.suite(frame, thresholds=[0.5, 1]).table(), result.table())

    wide = frame.pivot(index=["model", "seed"], columns="task", values="score")
    widened = hs.suite(wide, score=list(wide.columns), columns="task", thresholds=[0.5, 1])
    pd.testing.assert_frame_equal(widened.table(), result.table())

    scaled = hs.suite(
        {m.upper(): 1000 * runs for m, runs in matrices.items()},
        target=1000,
        thresholds=[500, 1000],
    )
    for name in study.AGGREGATES:
        expected = 1000 * np.array(ends(result.credible(name, "old")))
        assert ends(scaled.credible(name, "OLD")) == pytest.approx(expected)


def test_lower_is_better_mirrors_higher(matrices, result):
    frame = long(matrices).assign(loss=lambda rows: -rows.pop("score"))
    with pytest.raises(hs.InputError, match="better="):
        hs.suite(frame, score="loss")
    mirror = hs.suite(frame, score="loss", better="lower", target=-1, thresholds=-0.5)
    assert mirror.quantity().labels == result.quantity().labels
    for ours, theirs in [
        (mirror.confidence("optimality_gap", "old"), result.confidence("optimality_gap", "old")),
        (mirror.confidence("profile", ("old", -0.5)), result.confidence("profile", ("old", 0.5))),
        [
            r.compare("new", "old").confidence("probability_of_improvement")
            for r in (mirror, result)
        ],
    ]:
        assert ours.estimate == pytest.approx(theirs.estimate)
    assert mirror.compare("new", "old").verdict == "better"
    assert result.compare("new", "old", quantity="optimality_gap").verdict == "better"


def test_normalising(matrices, result, tmp_path, capsys):
    frame, low, span = long(matrices), np.arange(8) * 10.0, 10.0 ** np.arange(8)
    place = frame["task"].str[-1].astype(int)
    frame["score"] = low[place] + span[place] * frame["score"]
    table = pd.DataFrame({"human": low + span, "task": frame["task"].unique(), "random": low})
    pairs = {row.task: (row.random, row.human) for row in table.itertuples()}
    expected = result.confidence("iqm", "new").estimate
    assert hs.suite(frame, reference=pairs).confidence("iqm", "new").estimate == pytest.approx(
        expected
    )

    frame.to_csv(runs := tmp_path / "runs.csv", index=False)
    table.to_csv(reference := tmp_path / "reference.csv", index=False)
    command = ["suite", str(runs), "--reference", str(reference), "--json"]
    assert main([*command, "--anchors", "random", "human", "--thresholds", "0.5", "1"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert rows[2]["estimate"] == pytest.approx(expected) and rows[-1]["quantity"] == "profile"
    assert main(command) == 2 and "poor one first" in capsys.readouterr().err

    for broken, message in [
        (table.iloc[1:], "no scores for the task 'task 0'"),
        (table.assign(human=low), "set no scale"),
        (pd.concat([table, table.assign(human=-5)]), "disagree"),
        (table.assign(human=np.nan), "not a finite number"),
    ]:
        with pytest.raises(hs.InputError, match=message):
            hs.suite(frame, reference=broken, anchors=["random", "human"])


def test_runs_that_all_agree_still_give_intervals():
    result = hs.suite({"a": np.ones((3, 4)), "b": np.ones((3, 4))}, thresholds=0.5)
    table = result.table().query("method != 'percentile' and quantity != 'rank'")
    assert (table["lower"] >= 0).all() and (table["upper"] <= 1).all()
    assert (table["lower"] < table["upper"]).all()
    for over in ("these_tasks", "new_task"):
        assert result.compare("a", "b", over=over).verdict == "unclear"


def test_a_task_that_one_model_lacks(matrices):
    frame = long(matrices).query("not (model == 'old' and task == 'task 3')")
    with pytest.raises(hs.InputError, match="'old' has 0 runs on 'task 3'"):
        hs.suite(frame)
    dropped, without = hs.suite(frame, missing="drop"), hs.suite(frame.query("task != 'task 3'"))
    pd.testing.assert_frame_equal(dropped.table(), without.table())
    assert "Dropped 1 task ('task 3')" in dropped.notes[-1]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows.query("seed == 0"), {}, "howsure.leaderboard"),
        (lambda rows: rows.drop(columns="task"), {}, "task="),
        (lambda rows: pd.concat([rows.assign(lr=1), rows.assign(lr=2)]), {}, "'lr'"),
        (lambda rows: rows.assign(score=rows["score"].shift()), {}, "empty score"),
        (None, {"method": "bca"}, "percentile"),
        (None, {"resamples": 10}, "at least 1000"),
        (None, {"resamples": 10**9}, "past the limit"),
        (None, {"anchors": ["a", "b"]}, "without reference="),
        (None, {"columns": "task"}, "one column"),
        (None, {"bounds": (0, 1)}, "outside"),
    ],
)
def test_bad_input(matrices, change, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.suite((change or pd.DataFrame)(long(matrices)), **options)


def test_folds_overlap_and_pair():
    frame, _ = cross_validation(np.random.default_rng(0), 1, 10, 5, 0.01)
    result, scores = hs.suite(frame), frame["score"].to_numpy().reshape(2, -1)
    gap = result.compare("a", "b", quantity="mean")
    for interval, values in [
        (result.confidence("mean", "a"), scores[0]),
        (gap.confidence(), scores[0] - scores[1]),
        (gap.credible(), scores[0] - scores[1]),
    ]:
        assert 1 < interval.width / nadeau_bengio(values, folds=10).width < 1.25
    assert "paired" in repr(gap)
    shuffled = hs.suite(frame.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(shuffled.table(), result.table())
    assert "not paired" in hs.suite(frame.iloc[1:]).notes[-1]


def test_each_comparison_says_which_tasks_it_is_about(result, new_task):
    these = result.compare("new", "old", over="these tasks")
    assert repr(these) == repr(result.compare("new", "old"))
    assert "on these 8 tasks" in repr(these) and "on a new task like these 8" in repr(new_task)
    assert sum(new_task.probabilities().values()) == pytest.approx(1)
    assert new_task.credible().width > 2 * new_task.credible("typical_difference").width
    with pytest.raises(hs.InputError, match="new_task"):
        result.compare("new", "old", over="all")
    with pytest.raises(hs.InputError, match="at least 3"):
        hs.suite({"a": np.eye(2), "b": np.eye(2)}).compare("a", "b", over="new_task")


def test_new_task_agrees_with_nuts(new_task):
    nuts = hs.Result.of(new_task.fit, 0.95, "nuts", np.random.default_rng(0))
    assert new_task.diagnostics.engine == "importance"
    assert_same_posterior(new_task, nuts)


def test_new_task_is_calibrated():
    rng, ranks = np.random.default_rng(0), []
    for _ in range(40):
        centre, spread, df = rng.normal(0, 10), abs(rng.standard_cauchy()), 1 + rng.gamma(2, 10)
        seen = rng.normal(centre + spread * rng.standard_t(df, 8), 0.5)
        fit = NewTask(tuple(range(8)), seen, np.full(8, 0.5), 0.0, 1.0, np.inf)
        found = hs.Result.of(fit, 0.95, "auto", rng)
        truths = centre + spread * rng.standard_t(df), centre, spread
        ranks.append(
            [
                found.probability(q.name, below=x)
                for q, x in zip(found.quantities, truths, strict=True)
            ]
        )
    for column in np.transpose(ranks):
        assert_calibrated(column)


def test_tasks_that_go_the_other_way_are_not_put_down_to_noise():
    noise, leads = np.random.default_rng(0).normal(0, 0.3, (2, 5, 26)), np.repeat([1, -2], [22, 4])
    result = hs.suite({"a": noise[0] + leads, "b": noise[1]}, resamples=1000)
    gap = result.compare("a", "b", over="new_task")
    assert gap.probabilities()["worse"] > 0.05 and gap.verdict == "unclear"

    # The sum over nodes is the convolution of a Student-t with the noise.
    truths, fit = np.linspace(-5, 5, 20_001), gap.fit
    shape = gap.latent["df"][0], gap.latent["centre"][0], gap.draws("task_spread")[0]
    density = stats.norm.pdf(fit.differences[:, None], truths, fit.errors[:, None])
    expected = np.log(np.trapezoid(density * stats.t.pdf(truths, *shape), truths))
    assert fit.log_likelihood(gap)[0] == pytest.approx(expected, abs=0.01)


def test_new_task_checks(new_task):
    assert new_task.check().ok and len(new_task.sensitivity().results) == 5
    assert new_task.log_likelihood()["log_likelihood"]["task_difference"].shape[-1] == 8
    noise = np.random.default_rng(0).normal(0, 0.05, (2, 5, 26))
    split = hs.suite({"a": noise[0] + np.arange(26) % 2, "b": noise[1]}, resamples=1000)
    assert "two kinds" in repr(split.compare("a", "b", over="new_task").check())


def test_runs_that_every_task_scored_are_resampled_whole(tmp_path):
    rng = np.random.default_rng(0)
    runs = rng.normal(0, 0.1, (2, 30, 1)) + rng.normal(np.linspace(1, 2, 12), 0.03, (2, 30, 12))
    scores = dict(zip("ab", runs, strict=True))
    found, apart = (hs.suite(scores, resamples=4000, shared_runs=one) for one in (None, False))
    expected = hs.frequentist.t_interval(runs[0].mean(axis=1))
    assert "shared_runs=False" in found.notes[-1]
    for interval in (found.confidence("mean", "a"), found.credible("mean", "a")):
        assert ends(interval) == pytest.approx(ends(expected), abs=expected.width / 15)
    assert apart.confidence("mean", "a").width < 0.4 * expected.width
    wide, narrow = (
        one.compare("a", "b").confidence("probability_of_improvement") for one in (found, apart)
    )
    assert wide.estimate == pytest.approx(narrow.estimate) and wide.width > 2 * narrow.width
    turned = hs.suite({"b": runs[1, ::-1], "a": runs[0, ::-1]}, resamples=4000)
    assert turned.confidence(label="a") == found.confidence(label="a")
    assert_round_trips(found, tmp_path)


def test_separate_runs_are_seldom_taken_as_shared():
    tables = np.random.default_rng(0).lognormal(size=(300, 2, 10, 4)).round()
    assert_rate_at_least([not move_together(list(one)) for one in tables], 0.99)
    with pytest.raises(hs.InputError, match="shared_runs=True needs"):
        hs.suite({"task": list("xxyy"), "seed": range(4), "score": [1, 2, 4, 7]}, shared_runs=True)


def test_the_iqm_of_weighted_runs_is_that_of_the_resample():
    rng = np.random.default_rng(0)
    runs = TaskRuns(rng.lognormal(size=2000), np.full(20, 100), np.zeros(20, int))
    weights = next(runs.resampled(20, False, rng))
    resamples = [runs.values.repeat(counts) for counts in (2000 * weights.T).round().astype(int)]
    expected = stats.trim_mean(resamples, 0.25, axis=1)
    assert interquartile_mean(runs).evaluate(weights)[0] == pytest.approx(expected, abs=1e-10)


def test_a_new_task_may_be_like_the_few_that_go_the_other_way():
    noise = np.random.default_rng(0).normal(0, 0.01, (2, 5, 26))
    result = hs.suite({"a": noise[0] + 1 - 3 * (np.arange(26) < 3), "b": noise[1]}, resamples=1000)
    assert result.compare("a", "b", over="new_task").confidence().lower < -1.95


def test_three_seeds_cover_where_the_percentile_interval_does_not():
    found = measure(study, "normal, 5 tasks × 3 seeds", 20).stacks
    assert found["iqm", study.PEER].covered.mean() < 0.9
    assert_rate_at_least(found["iqm", "confidence"].covered, 0.93)


def test_equal_models_are_not_told_apart():
    found = measure(study, "20 equal models, normal, 5 tasks × 3 seeds", 6).stacks
    for kind in ("credible", "confidence"):
        assert_rate_at_least(found["all ranks at once", kind].covered, 0.95)


def test_plots_and_saving(result, new_task, tmp_path):
    loaded = assert_round_trips(result, tmp_path)
    assert repr(loaded.compare("new", "old")) == repr(result.compare("new", "old"))
    assert_round_trips(new_task, tmp_path)
    assert len(result.plot().axes) == 4
    curve = result.plot("profile", thresholds=[0.5, 1]).axes[0].lines[0].get_ydata()
    assert curve[0] == pytest.approx(result.confidence("profile", ("new", 0.5)).estimate)
    assert len(result.plot("improvement", model="old").axes[0].get_yticks()) == 2
    with pytest.raises(hs.InputError, match="takes no model="):
        result.plot("profile", model="old")
