import numpy as np
import pandas as pd
import pytest
from awkward import long_table
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import assert_close, assert_round_trips, ends, printed, public_data

import howsure as hs

STEPS = np.arange(12) * 100


def history(key=0, runs=5, lead=0.3):
    """Config 1 starts behind config 0, and ends ahead."""
    rng = np.random.default_rng(key)
    means = np.log1p(STEPS / 100) + np.outer([0, 1], np.linspace(-lead, lead, len(STEPS)))
    scores = (
        means[:, None]
        + rng.normal(0, 0.03, (2, runs, 1))
        + rng.normal(0, 0.03, (2, runs, len(STEPS)))
    )
    return long_table(scores, "config", "seed", "step").eval("step = 100 * step")


ROWS = history()
SCORES = ROWS["score"].to_numpy().reshape(2, 5, -1)
RESULT = hs.curve(ROWS, target=2.0)


def test_each_step_has_its_t_interval_inside_the_band():
    for place in 0, 7:
        expected = stats.ttest_1samp(SCORES[1, :, place], 0).confidence_interval()
        label = 1, STEPS[place]
        assert ends(RESULT.confidence(label=label)) == pytest.approx(expected)
        band, alone = (
            RESULT.credible(label=label, method="simultaneous"),
            RESULT.credible(label=label),
        )
        assert band.lower < alone.lower < alone.upper < band.upper
    bonferroni = stats.ttest_1samp(SCORES[1, :, 7], 0).confidence_interval(1 - 0.05 / 12)
    assert ends(RESULT.confidence(label=(1, 700), method="simultaneous")) == pytest.approx(
        bonferroni
    )


def test_the_band_holds_the_stated_share_of_the_posteriors_curves():
    labels = [(0, step) for step in STEPS]
    draws = np.column_stack([RESULT.draws(label=label) for label in labels])
    lower, upper = np.transpose(
        [ends(RESULT.credible(label=x, method="simultaneous")) for x in labels]
    )
    assert ((lower <= draws) & (draws <= upper)).all(axis=1).mean() == pytest.approx(
        0.95, abs=0.002
    )


def test_the_final_score_and_the_area_are_seed_studies():
    assert_close(
        RESULT.credible("final", 1, "eti"),
        ends(hs.seeds(ROWS).credible(label=1, method="eti")),
        0.08,
    )
    areas = np.trapezoid(SCORES[0], STEPS) / 1100
    assert ends(RESULT.confidence("area", 0)) == pytest.approx(
        stats.ttest_1samp(areas, 0).confidence_interval()
    )


def test_more_steps_are_not_more_runs():
    fine = np.arange(0, 1101, 10)
    scores = np.array([[np.interp(fine, STEPS, run) for run in config] for config in SCORES])
    result = hs.curve(long_table(scores, "config", "seed", "step").eval("step = 10 * step"))
    assert result.confidence("area", 0).width == pytest.approx(
        RESULT.confidence("area", 0).width, rel=0.01
    )
    assert len(result.quantity()) <= 2 * 60


def test_it_says_where_each_is_ahead(tmp_path):
    gap = assert_round_trips(RESULT, tmp_path).compare(1, 0)
    assert gap.verdict == "better"
    assert (
        gap.credible("gap", 0, "simultaneous").upper
        < 0
        < gap.credible("gap", 1100, "simultaneous").lower
    )
    assert 0 in gap.credible("gap", 500, "simultaneous")
    assert "0 is ahead at step 0 to" in printed(gap)
    assert len(RESULT.plot("gap").axes[0].collections) == 1


def test_runs_that_never_reach_the_target_count_as_the_whole_budget():
    result = hs.curve(ROWS, target=2.6)
    first = np.where(SCORES >= 2.6, STEPS, 1100).min(axis=2)
    assert result.confidence("steps_to_target", 1).estimate == pytest.approx(first[1].mean())
    assert [result.confidence("reach_rate", x).estimate for x in (0, 1)] == [0, 1]
    assert result.compare(1, 0, quantity="steps_to_target").better == "lower"


def test_runs_may_be_logged_at_their_own_steps_and_stop_early():
    rows = ROWS.assign(step=ROWS["step"] + 7 * ROWS["seed"]).query("seed > 0 or step < 600")
    result = hs.curve(rows)
    step = next(x for config, x in result.quantity().labels if config == 0 and x > 800)
    expected = [
        np.interp(step, run["step"], run["score"])
        for _, run in rows.query("config == 0").groupby("seed")
    ]
    assert result.confidence(label=(0, step)).estimate == pytest.approx(np.mean(expected))
    assert "2 runs stopped early" in " ".join(result.notes)


@pytest.mark.parametrize("lost", [np.nan, np.inf])
def test_a_run_that_diverges_is_counted_and_left_out(lost):
    rows = ROWS.assign(
        score=ROWS["score"].mask(ROWS.eval("config == 1 and seed == 2 and step > 500"), lost)
    )
    result = hs.curve(rows, target=2.6)
    assert result.confidence("final", 1).estimate == pytest.approx(
        np.delete(SCORES[1, :, -1], 2).mean()
    )
    assert result.confidence("reach_rate", 1).estimate == 0.8
    assert "1 of 5 runs of 1 collapsed" in " ".join(repr(result).split())
    assert result.dropped


def test_steps_at_which_only_other_metrics_were_logged_are_skipped():
    rows = pd.concat([ROWS, ROWS.assign(step=ROWS["step"] + 50, score=np.nan)])
    pd.testing.assert_frame_equal(hs.curve(rows, target=2.0).table(), RESULT.table())


@settings(max_examples=3)
@given(st.integers(0, 99), st.sampled_from([1e-6, 1e9]))
def test_row_order_and_units_do_not_matter(key, unit):
    rows = ROWS.sample(frac=1, random_state=key).assign(score=lambda x: x["score"] * unit)
    found, expected = (
        x.credible(label=(1, 300), method="simultaneous") for x in (hs.curve(rows), RESULT)
    )
    assert_close(found, np.array(ends(expected)) * unit, 0.1)


@pytest.mark.parametrize("shared_runs", [None, False])
def test_with_tasks_the_curve_is_that_of_the_suites_aggregate(shared_runs, tmp_path):
    rows = pd.concat(
        history(task).eval(f"score = score * {1 + task}").assign(task=task) for task in range(8)
    )
    options = {"reference": {task: (0, 1 + task) for task in range(8)}, "shared_runs": shared_runs}
    result = assert_round_trips(hs.curve(rows, **options, target=2), tmp_path)
    suite = hs.suite(rows.query("step == 400"), **options, ignore="step")
    assert result.confidence(label=(1, 400)).estimate == pytest.approx(
        suite.confidence(label=1).estimate
    )
    assert result.confidence(label=(1, 400)).width == pytest.approx(
        suite.confidence(label=1).width, rel=0.35
    )
    assert_close(
        result.credible("final", 0), ends(hs.suite(rows, **options).credible(label=0)), 0.06
    )


def test_nanogpt():
    result = hs.curve(
        public_data("nanogpt/nanogpt.csv"), score="val_loss", config="record", better="lower"
    )
    assert result.quantity("final").estimates(0.95) == pytest.approx([3.27761, 3.27846], abs=1e-5)


def test_the_report_takes_runs_of_many_steps_as_curves():
    report = hs.report(ROWS)
    assert report.result.analysis == "curve"
    assert report.conclusion.startswith("On final score, 1 is better than 0")


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (ROWS.query("step == 0"), {}, "column of steps"),
        (ROWS.query("seed == 0"), {}, "at least 2"),
        (ROWS.drop(columns="seed"), {}, "tells the runs apart"),
        (ROWS, {"points": 1}, "points"),
        (ROWS, {"reference": {}}, "needs task="),
        (ROWS.rename(columns={"score": "loss"}), {}, "better="),
    ],
)
def test_bad_input_names_its_cause(rows, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.curve(rows, **options)
