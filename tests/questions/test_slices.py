import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score
from support import assert_close, assert_round_trips, ends, printed, public_data

import howsure as hs
from howsure.cli import main

RNG = np.random.default_rng(0)
TASK = np.repeat(["law", "maths", "code", "art"], 200)
OLD = RNG.random(800) < 0.7
NEW = np.where(RNG.random(800) < 0.3, RNG.random(800) < np.where(TASK == "maths", 0.1, 0.9), OLD)


def table(outcomes):
    return pd.DataFrame({"task": TASK, "item": np.tile(range(200), 4), "correct": outcomes * 1})


def test_a_slice_has_the_answer_that_it_would_have_alone(tmp_path):
    result, own = hs.accuracy(NEW, by=TASK), NEW[TASK == "maths"]
    assert result.quantity("slice").labels[0] == "maths"
    beta = stats.beta(own.sum() + 1, (~own).sum() + 1)
    assert_close(result.credible("slice", "maths", "eti"), beta.interval(0.95), 0.03)
    exact = stats.binomtest(own.sum(), 200).proportion_ci
    assert ends(result.confidence("slice", "maths")) == pytest.approx(exact(method="wilson"))
    together = result.credible("slice", "maths", "simultaneous")
    assert ends(together) == pytest.approx(beta.interval(1 - 0.05 / 4))
    assert ends(result.credible()) == ends(hs.accuracy(NEW).credible())
    assert "Lower than the whole (95% for all slices at once): maths." in printed(result)
    assert {"accuracy", "slice", "shrunk_slice"} < set(result.pymc_model.named_vars)
    assert_round_trips(result, tmp_path)


def test_a_slice_of_one_value_borrows_the_spread():
    values = np.r_[RNG.normal(size=400), 3]
    result = hs.mean(values, by=["a", "b"] * 200 + ["one"])
    assert_close(result.confidence("slice", "one"), stats.t.interval(0.95, 4, 3), 0.08)
    assert result.credible("shrunk_slice", "one").lower < 0.3 > result.credible("slice", "a").upper
    assert "too small" in result.notes[-1]


def test_columns_are_crossed_and_keep_their_roles():
    rows = table(NEW).assign(long=np.arange(800) % 2)
    result = hs.accuracy(rows, score="correct", by=["task", "long"])
    expected = rows.groupby(["task", "long"])["correct"].mean()
    assert result.confidence("slice", ("law", 1)).estimate == pytest.approx(expected["law", 1])
    assert "of 800)" in printed(result)


def test_compare_names_fallen_tasks_unasked():
    assert "a is worse on 1 of 4 tasks (95% for all at once): maths" in printed(
        hs.compare(table(NEW), table(OLD))
    )
    assert "worse on" not in printed(hs.compare(table(OLD), table(OLD)))


@pytest.mark.parametrize("paired", [True, False])
def test_a_slice_of_a_comparison_is_its_difference(paired):
    result = hs.compare(table(NEW), table(OLD), by="task", paired=paired)
    alone = hs.compare(NEW[TASK == "maths"], OLD[TASK == "maths"], paired=paired)
    assert ends(result.confidence("slice", "maths")) == pytest.approx(ends(alone.confidence()))
    assert_close(result.credible("slice", "maths"), ends(alone.credible()), 0.06)
    assert result.pymc_model["slice"].eval().shape == (4,)


def test_slices_of_a_metric():
    truth = (np.arange(800) % 3 > 0) & (TASK != "art")
    new, old = np.where(NEW, truth, ~truth), np.where(OLD, truth, ~truth)
    result, maths = hs.metric("f1", truth, {"new": new, "old": old}, by=TASK), TASK == "maths"
    gap = f1_score(truth[maths], new[maths]) - f1_score(truth[maths], old[maths])
    assert result.compare("new", "old").confidence("slice", "maths").estimate == pytest.approx(gap)
    assert result.compare("old", "new").confidence("slice", "maths").estimate == pytest.approx(-gap)
    assert result.compare("new", "old").gate(0.01).outcomes["maths"] == "worse"
    assert result.compare("old", "new").gate(0.01).outcomes["maths"] == "no worse"
    ranked = hs.metric("auc", truth, truth + RNG.normal(size=800), by=TASK)
    assert "art" not in ranked.quantity("slice").labels
    assert "No value for 1 slice ('art')" in ranked.notes[-1]


@settings(max_examples=3, deadline=None)
@given(st.integers(0, 99))
def test_row_order_does_not_matter(key):
    rows = table(NEW)
    tables = (
        hs.accuracy(x, by="task").table() for x in (rows, rows.sample(frac=1, random_state=key))
    )
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: hs.accuracy(NEW, by=np.zeros(800, int)), "1 slice"),
        (lambda: hs.accuracy(NEW, by=TASK[:10]), "length"),
        (lambda: hs.accuracy(8, 10, by=TASK), "by"),
        (lambda: hs.accuracy(NEW, item=np.arange(800) % 200, by=TASK), "more than one slice"),
        (lambda: hs.mean(RNG.random(3000), by=np.arange(3000)), "bands"),
        (lambda: hs.accuracy(NEW, k=2), "attempts at every item"),
        (lambda: hs.accuracy(NEW).gate(0.01), "judges a difference"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(hs.InputError, match=cause):
        call()


def test_the_gate_fails_on_a_slice_that_the_whole_hides(tmp_path, capsys):
    files = [str(tmp_path / name) for name in ("new.csv", "old.csv")]
    for file, outcomes in zip(files, (NEW, OLD), strict=True):
        table(outcomes).replace("maths", "a|b @x").to_csv(file, index=False)
    assert main(["compare", *files, "--fail-if-worse", "0.02"]) == 0
    assert main(["compare", *files, "--pass-if-no-worse", "0.1"]) == 0
    assert main(["compare", *files, "--pass-if-no-worse", "0.1", "--by", "task"]) == 1
    capsys.readouterr()
    gate = ["--fail-if-worse", "0.02", "--by", "task", "--format", "markdown"]
    assert main(["compare", *files, *gate]) == 1
    comment = capsys.readouterr().out
    assert comment.startswith("**Failed: new is worse than old by more than 2%, in 1 slice.**")
    assert r"| a\|b \@x |" in comment


def test_the_gate_of_a_metric(tmp_path):
    file = tmp_path / "errors.csv"
    pd.DataFrame({"y": 0.0, "a": RNG.normal(0, 2, 200), "b": RNG.normal(0, 1, 200)}).to_csv(file)
    words = ["metric", "rmse", str(file), "--truth", "y", "--score", "a", "b"]
    assert main([*words, "--compare", "a", "b", "--fail-if-worse", "0.1"]) == 1
    assert main([*words, "--compare", "b", "a", "--pass-if-no-worse", "0.1"]) == 0
    assert main([*words, "--fail-if-worse", "0.1"]) == 2


def test_the_further_items_settle_the_strict_gate_four_times_in_five():
    def gate(cells):
        a, b = np.repeat([[1, 0, 1], [0, 1, 1]], cells, axis=1)
        return hs.compare(a, b).gate(0.02, strict=True)

    first = gate([50, 50, 400])
    assert not first
    size, rng = 500 + first.more_items[None], np.random.default_rng(1)
    passed = [gate(rng.multinomial(size, [0.1, 0.1, 0.8])).passed for _ in range(150)]
    assert np.mean(passed) == pytest.approx(0.8, abs=0.1)


def test_pass_at_k_counts_the_sets_of_attempts(tmp_path):
    result = hs.accuracy([1, 0, 0, 1, 1, 0] * 10, item=np.arange(60) // 3, k=[1, 2])
    assert result.confidence("pass_at_k", 2).estimate == pytest.approx((2 / 3 + 1) / 2)
    assert result.confidence("pass_all_k", 2).estimate == pytest.approx((0 + 1 / 3) / 2)
    assert ends(result.confidence("pass_at_k", 1)) == pytest.approx(ends(result.confidence()))
    assert_close(result.credible("pass_all_k", 1), ends(result.credible()), 0.08)
    assert_round_trips(result, tmp_path)


def test_tau_benchs_published_values():
    result = hs.accuracy(public_data("agents/taubench_airline.csv"), k=[1, 2, 3, 4])
    found = result.quantity("pass_all_k").estimates(0.95)
    assert found == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)


@pytest.mark.parametrize(("better", "verdict"), [("higher", "worse"), ("lower", "better")])
def test_slice_verdicts_follow_the_direction(better, verdict):
    verdicts = hs.compare(NEW, OLD, by=TASK, better=better).slice_verdicts
    assert set(verdicts) == set(TASK)
    assert verdicts["maths"] == verdict
    assert set(hs.compare(OLD, OLD, by=TASK).slice_verdicts.values()) == {"unclear"}
    with pytest.raises(hs.InputError, match="no slices"):
        _ = hs.compare(NEW, OLD).slice_verdicts
