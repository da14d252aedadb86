import gzip
import json
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from studies import public
from studies import suite as study
from studies.harness import measure
from studies.suite import cross_validation
from support import (
    ROOT,
    assert_calibrated,
    assert_rate_at_least,
    assert_round_trips,
    ends,
    public_data,
)

import howsure as hs
from howsure.cli import main
from howsure.data.task_runs import TaskRuns
from howsure.frequentist import nadeau_bengio, t_interval
from howsure.frequentist.new_task import TaskGaps
from howsure.inference.engines import infer
from howsure.models.task_differences import TaskDifferences
from howsure.resampling.aggregates import interquartile_mean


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
    assert "the seeds of 'dreamerv3' are in order of score" in raw.notes[-2]

    low = frame[frame["agent"] == "ppo_fixhp"].groupby("game")["return"].min()
    high = frame.groupby("game")["return"].quantile(0.75) + 1
    reference = pd.DataFrame({"low": low, "high": high})
    options = {"reference": reference, "thresholds": 0.5, "method": "percentile"}
    result = hs.suite(frame, **names, **options, shared_runs=False)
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


@pytest.mark.parametrize(
    "scores",
    [
        np.random.default_rng(0).lognormal(1, 1.3, 30),
        np.array([3.1, 4.7, 3.6]),
        np.repeat([0.0, 1.0], [3, 17]),
        np.ones(20),
        np.append(np.ones(17), [0.5, 0.75, 0.0]),
    ],
    ids=["skewed", "three", "outcomes", "perfect", "mostly perfect"],
)
def test_on_one_task_the_mean_has_the_posterior_of_mean(scores):
    draws, alone = hs.suite({"a": scores[:, None]}).draws("mean"), hs.mean(scores).draws()
    assert stats.ks_2samp(draws, alone).statistic < 0.03


def test_on_one_task_the_confidence_interval_is_students_or_wilsons():
    scores, outcomes = np.random.default_rng(0).normal(5, 1, 30), np.ones(20)
    for values, expected in [
        (scores, t_interval(scores)),
        (outcomes, hs.accuracy(20, 20).confidence()),
    ]:
        interval = hs.suite({"a": values[:, None]}).confidence("mean")
        assert ends(interval) == pytest.approx(ends(expected), abs=expected.width / 50)


def test_the_posterior_does_not_depend_on_level_or_method(matrices, result):
    other = hs.suite(matrices, thresholds=[0.5, 1], level=0.5, method="percentile", resamples=1000)
    for name in study.AGGREGATES:
        np.testing.assert_array_equal(other.draws(name, "old"), result.draws(name, "old"))
    assert result.pymc_model is None and "Bayesian bootstrap" in repr(result.details())


def test_a_third_model_does_not_matter(matrices, result):
    two = hs.suite({name: matrices[name] for name in ("new", "old")})
    for name in study.AGGREGATES:
        draws = [one.compare("new", "old", quantity=name).draws() for one in (two, result)]
        assert stats.ks_2samp(*draws).statistic < 0.03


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
        assert result.compare("a", "b", over=over, rope=0.01).verdict == "unclear"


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
    assert new_task.credible().width > 1.5 * new_task.credible("typical_difference").width
    with pytest.raises(hs.InputError, match="new_task"):
        result.compare("new", "old", over="all")
    with pytest.raises(hs.InputError, match="at least 3"):
        hs.suite({"a": np.eye(2), "b": np.eye(2)}).compare("a", "b", over="new_task")


def test_a_new_task_has_one_estimate():
    leads = np.repeat([-2.0, 6.0], [14, 2])
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 3, 16))
    gap = hs.suite({"a": noise[0] + leads, "b": noise[1]}).compare("a", "b", over="new_task")
    (estimate,) = gap.table().query("quantity == 'difference'")["estimate"].unique()
    printed = gap.summary[1].header[0].split()[1]
    assert float(printed) == round(estimate, len(printed.partition(".")[2]))
    assert estimate == pytest.approx(-1, abs=0.05)


def test_a_new_task_needs_no_pymc():
    code = (
        "import sys, numpy as np, howsure as hs;"
        "a, b = np.random.default_rng(0).random((2, 3, 5));"
        "print(hs.suite({'a': a, 'b': b}, resamples=1000).compare('a', 'b', over='new_task'));"
        "assert 'pymc' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_new_task_among_many_takes_little_memory():
    rng = np.random.default_rng(0)
    model = TaskDifferences.of(TaskGaps(tuple(range(500)), *rng.random((2, 500))), np.inf)
    tracemalloc.start()
    model.reduction().log_density(rng.normal(size=(1000, 4)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_new_task_is_calibrated():
    rng, ranks = np.random.default_rng(0), []
    for _ in range(40):
        centre, spread, df = rng.normal(0, 10), abs(rng.standard_cauchy()), 1 + rng.gamma(2, 10)
        seen = rng.normal(centre + spread * rng.standard_t(df, 8), 0.5)
        model = TaskDifferences(TaskGaps(tuple(range(8)), seen, np.full(8, 0.5)), 0.0, 1.0, np.inf)
        draws = infer(model, "auto", rng).draws
        truths = {
            "difference": centre + spread * rng.standard_t(df),
            "typical_difference": centre,
            "task_spread": spread,
        }
        ranks.append([np.mean(draws[name] < truth) for name, truth in truths.items()])
    for column in np.transpose(ranks):
        assert_calibrated(column)


def test_tasks_that_go_the_other_way_are_not_put_down_to_noise():
    noise, leads = np.random.default_rng(0).normal(0, 0.3, (2, 5, 26)), np.repeat([1, -2], [22, 4])
    result = hs.suite({"a": noise[0] + leads, "b": noise[1]}, resamples=1000)
    gap = result.compare("a", "b", over="new_task")
    assert gap.probabilities()["worse"] > 0.05 and gap.verdict == "unclear"


def test_the_reduction_convolves_a_student_t_with_the_noise():
    seen, errors, truths = np.array([-3, 0.2, 1]), np.array([0.3, 0.1, 1]), np.arange(-9, 9, 1e-3)
    model = TaskDifferences(TaskGaps((0, 1, 2), seen, errors), 0.0, 1.0, np.inf)
    noise = stats.norm.pdf(seen[:, None], truths, errors[:, None])
    points, expected = np.array([[0.1, -1, 0, 0], [-0.5, 0.3, 3, 0]]), []
    for centre, spread, tails in zip(points[:, 0], *np.exp(points[:, 1:3]).T, strict=True):
        likelihood = np.trapezoid(noise * stats.t.pdf(truths, 1 + tails, centre, spread), truths)
        prior = stats.norm.pdf(centre, 0, 10) * stats.halfcauchy.pdf(spread) * spread
        expected.append(
            np.log(likelihood.prod() * prior * stats.gamma.pdf(tails, 2, 0, 10) * tails)
        )
    assert np.diff(model.reduction().log_density(points)) == pytest.approx(
        np.diff(expected), abs=0.01
    )


def test_new_task_checks(new_task):
    assert new_task.check().ok and len(new_task.sensitivity().results) == 7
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
    typical = [
        one.compare("a", "b", over="new_task").credible("typical_difference")
        for one in (found, apart)
    ]
    on_these = found.compare("a", "b", quantity="mean").credible()
    assert typical[0].width > 0.9 * on_these.width > 2 * typical[1].width


def test_three_bert_runs_on_30_subcases_give_few_false_verdicts():
    public_data("bert_seeds")
    runs, rng, covered, unclear = (
        public.bert_runs().to_numpy()[:, -30:],
        np.random.default_rng(0),
        [],
        [],
    )
    for _ in range(25):
        result = hs.suite({name: rng.choice(runs, 3) for name in "ab"}, resamples=1000)
        truth = stats.trim_mean(runs, 0.25, axis=None)
        covered += [truth in result.credible("iqm", name) for name in "ab"]
        unclear.append(result.credible("rank", "a").width == 1)
    assert_rate_at_least(covered, 0.93)
    assert_rate_at_least(unclear, 0.97)


def test_only_labels_decide_whether_runs_are_shared(matrices):
    frame = long(matrices)
    apart = hs.suite(frame, shared_runs=False, resamples=1000)
    own_seeds = frame.assign(seed=frame["task"] + frame["seed"].astype(str))
    relabelled = hs.suite(own_seeds, resamples=1000)
    pd.testing.assert_frame_equal(relabelled.table(), apart.table())
    assert "share" not in repr(relabelled)
    assert "which the tasks share" in repr(hs.suite(frame, resamples=1000))
    with pytest.raises(hs.InputError, match="shared_runs=True needs"):
        hs.suite(own_seeds, shared_runs=True)


def test_runs_stay_shared_where_one_score_is_lacking_or_two_sets_of_tasks_have_their_own():
    rng = np.random.default_rng(0)
    runs = rng.normal(0, 0.1, (10, 1)) + rng.normal(2, 0.02, (10, 8))
    frame, whole = long({"a": runs}), t_interval(runs.mean(axis=1)).width
    halves = frame.assign(seed=frame["seed"] + 10 * (frame["task"] < "task 4"))
    for rows, width in [(frame.iloc[1:], whole), (halves, whole / np.sqrt(2) * 2.10 / 2.26)]:
        result = hs.suite(rows)
        assert result.credible("mean").width == pytest.approx(width, rel=0.1)
        assert result.confidence("mean").width == pytest.approx(width, rel=0.1)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_table_that_is_sorted_by_score_is_pointed_out(matrices, result, sign):
    ranked = {name: np.sort(runs, axis=0)[::sign] for name, runs in matrices.items()}
    assert "ranks and not runs" in hs.suite(ranked, resamples=1000).notes[-1]
    assert "ranks and not runs" not in repr(result)
    tables = [
        hs.suite(one, shared_runs=False, resamples=1000).table() for one in (ranked, matrices)
    ]
    pd.testing.assert_frame_equal(*tables)


def test_the_iqm_of_weighted_runs_is_that_of_the_resample():
    rng = np.random.default_rng(0)
    runs = TaskRuns(rng.lognormal(size=2000), np.full(20, 100), np.zeros(20, int), np.arange(2000))
    weights = rng.multinomial(100, np.full(100, 0.01), (30, 20)).reshape(30, -1).T / 2000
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


def test_a_result_can_be_pickled(result, new_task):
    assert new_task.pymc_model is not None
    assert repr(pickle.loads(pickle.dumps(new_task))) == repr(new_task)
    again = pickle.loads(pickle.dumps(result))
    assert repr(again.compare("new", "old")) == repr(result.compare("new", "old"))


def test_files_of_version_1_plot_compare_and_check():
    folder = ROOT / "tests" / "saved" / "version-1"
    old, new_task = (hs.load(folder / f"suite-{name}.nc") for name in ("aggregates", "new-task"))
    gap = old.compare("new", "old")
    assert gap.confidence().method == "corrected" and gap.confidence().p_value < 0.5
    assert all(old.plot(kind).axes for kind in (None, "profile", "improvement"))
    again = old.compare("new", "old", over="new_task")
    assert ends(again.confidence()) == pytest.approx(ends(new_task.confidence()))
    assert new_task.check().ok
