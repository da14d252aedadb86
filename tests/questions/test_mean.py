import json

import arviz as az
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from saved.regression import RESULTS
from scipy import stats
from studies.mean import clusters, series
from support import (
    assert_calibrated,
    assert_close,
    assert_round_trips,
    ends,
)

import howsure as hs
from howsure.cli import main

VALUES = [41.2, 39.8, 40.5, 42.1, 40.9, 38.7]


def test_a_known_standard_error_gives_the_normal_interval():
    result = hs.mean(estimate=2, se=1)
    for interval in result.credible(), result.credible(method="eti"), result.confidence():
        assert ends(interval) == pytest.approx((0.04, 3.96), abs=1e-4)
    informed = hs.mean(estimate=2, se=1, prior=(0, 1))
    expected = stats.norm(1, np.sqrt(0.5)).interval(0.95)
    assert ends(informed.credible()) == pytest.approx(expected, abs=1e-3)


def test_every_form_of_input_gives_scipys_t_interval(tmp_path):
    expected = stats.ttest_1samp(VALUES, 0).confidence_interval(0.9)
    frame = pd.DataFrame({"ms": VALUES, "run": list("abcdef")})
    frame.to_csv(tmp_path / "runs.csv", index=False)
    for data, options in [
        (VALUES, {}),
        (frame["ms"], {}),
        (tmp_path / "runs.csv", {"score": "ms"}),
        (VALUES * 2, {"item": list("abcdef") * 2}),
        ([*VALUES, None], {"missing": "drop"}),
        (None, {"estimate": np.mean(VALUES), "sd": np.std(VALUES, ddof=1), "n": 6}),
    ]:
        result = hs.mean(data, **options, level=0.9)
        assert_close(result.credible(), expected, 0.08)
        assert ends(result.confidence()) == pytest.approx(expected)


@given(st.lists(st.floats(0, 1).map(lambda x: round(x, 3)), min_size=2, max_size=30), st.booleans())
def test_intervals_stay_in_range_and_have_width(values, serial):
    result = hs.mean(values, serial=serial and len(values) >= 10)
    for interval in result.credible(), result.credible(method="eti"), result.confidence():
        assert 0 <= interval.lower < interval.upper <= 1


def test_zeros_and_ones_get_the_intervals_of_an_accuracy():
    result = hs.mean([1] * 20)
    assert ends(result.credible("mean")) == ends(hs.accuracy(20, 20).credible())
    assert ends(result.confidence()) == ends(hs.accuracy(20, 20).confidence())
    informed = hs.mean([1, 0, 1], prior=(0.5, np.sqrt(1 / 20)))
    assert ends(informed.credible(method="eti")) == pytest.approx(stats.beta(4, 3).interval(0.95))


def test_equal_clusters_give_the_t_interval_of_their_means():
    values, cluster = clusters(np.random.default_rng(0), [5] * 8, 0.5)
    expected = stats.ttest_1samp(values.reshape(8, 5).mean(axis=1), 0).confidence_interval()
    result = hs.mean(values, cluster=cluster)
    assert_close(result.credible(), expected, 0.12)
    assert ends(result.confidence()) == pytest.approx(expected)


def test_a_long_series_has_the_standard_error_of_its_process():
    values = series(np.random.default_rng(0), 200_000, 0.9)
    expected = np.sqrt((1 + 0.9) / (1 - 0.9) / len(values))
    assert hs.mean(values, serial=True).about["estimate"].se == pytest.approx(expected, rel=0.1)


def test_a_series_that_has_not_settled_is_noted():
    noise = series(np.random.default_rng(0), 200, 0.5)
    assert "drifting" in hs.mean(noise + np.linspace(0, 5, 200), serial=True).notes[0]
    assert not hs.mean(noise, serial=True).notes


def test_loo_agrees_with_leaving_each_value_out():
    values = np.random.default_rng(0).normal(40, 2, 30)
    exact = 0
    for i, value in enumerate(values):
        rest = np.delete(values, i)
        exact += stats.t.logpdf(value, 28, rest.mean(), rest.std(ddof=1) * np.sqrt(1 + 1 / 29))
    assert az.loo(hs.mean(values).log_likelihood()).elpd == pytest.approx(exact, abs=0.3)


def test_the_model_is_calibrated():
    rng, ranks = np.random.default_rng(0), []
    for _ in range(200):
        truth, sd = rng.normal(50, 2), np.exp(rng.uniform(-6, 8))
        result = hs.mean(rng.normal(truth, sd, 5), prior=(50, 2), bounds=(None, None))
        ranks.append(result.probability(below=truth))
    assert_calibrated(ranks)


def test_skew_that_the_t_interval_cannot_bear_is_noted():
    values = np.random.default_rng(0).lognormal(3, 1.5, 30)
    assert "may be higher" in hs.mean(values).notes[0]
    assert not hs.mean(np.log(values)).notes


@pytest.mark.parametrize("sign", [1, -1])
def test_skew_lengthens_the_side_of_the_long_tail_only(sign):
    values = sign * np.random.default_rng(0).exponential(5, 20)
    result, plain = hs.mean(values), stats.ttest_1samp(values, 0).confidence_interval()
    assert ends(result.confidence(method="t")) == pytest.approx(plain)
    short, long = np.subtract(ends(result.confidence()), plain)[::sign] * sign
    assert short == pytest.approx(0, abs=1e-9)
    assert long > 0.05 * result.confidence().width
    below, above = np.abs(np.subtract(ends(result.credible(method="eti")), values.mean()))[::sign]
    assert above > 1.1 * below


def test_a_large_sample_has_the_posterior_of_rubins_bootstrap():
    values, rng = np.random.default_rng(0).lognormal(0, 1.5, 2000), np.random.default_rng(1)
    draws = rng.dirichlet(np.ones(len(values)), 5000) @ values
    assert_close(hs.mean(values).credible(method="eti"), np.quantile(draws, [0.025, 0.975]), 0.04)


@pytest.mark.parametrize(("top", "options"), [(100, {"percent": True}), (5, {"bounds": (1, 5)})])
def test_perfect_ratings_prove_no_more_than_right_answers(top, options):
    low = options.get("bounds", [0])[0]
    expected = low + (top - low) * 0.05 ** (1 / 21), top
    assert ends(hs.mean([top] * 20, **options).credible()) == pytest.approx(expected)
    nearly = hs.mean([top] * 19 + [top - 1e-6], **options)
    assert_close(nearly.credible(), expected, 0.06)
    assert_close(nearly.confidence(), ends(hs.mean([top] * 20, **options).confidence()), 0.01)


def test_only_a_shares_name_or_none_implies_a_range():
    values = [0.5, 0.95, 0.99]
    assert hs.mean({"speedup": values}, score="speedup").credible().upper > 1
    for result in hs.mean(values), hs.mean({"f1": values}, score="f1"):
        assert result.credible().upper == 1
        assert "stop at 1" in result.notes[-1]
    assert not hs.mean(values, bounds=(0, 1)).notes


@pytest.mark.parametrize(
    ("tied", "step"),
    [(195 / 277, 1 / 277), (np.float32(0.873), 0.001), (np.float32(13 / 277), 0.001)],
)
def test_tied_scores_are_as_uncertain_as_their_rounding(tied, step):
    for interval in hs.mean(np.full(3, tied)).credible(), hs.mean(np.full(3, tied)).confidence():
        assert step < interval.width < 4 * step


@pytest.mark.parametrize("n", [3, 30, 300])
def test_moving_a_tied_score_by_its_last_digit_changes_little(n):
    tied, moved = (hs.mean(np.r_[last, np.full(n - 1, 0.873)]) for last in (0.873, 0.874))
    assert 0.5 < moved.credible().width / tied.credible().width < 2
    assert 0.5 < moved.confidence().width / tied.confidence().width < 2


def test_a_prior_that_the_data_contradicts_is_reported():
    result = hs.mean(VALUES, prior=(30, 1))
    assert not result.check().ok
    assert not result.sensitivity().ok
    assert hs.mean(VALUES).sensitivity().ok


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (None, {}, "Give values"),
        (None, {"estimate": 2, "se": 0}, "above 0"),
        (None, {"estimate": 2, "se": 1, "serial": True}, "serial="),
        (None, {"estimate": 2, "se": 1, "bounds": (0, 1)}, "outside 0 to 1"),
        ([2.5], {}, "at least 2"),
        ([2.5, np.nan], {}, "position 1"),
        (VALUES, {"se": 1}, "se= cannot be used"),
        (VALUES, {"serial": True}, "at least 10"),
        (VALUES, {"serial": True, "cluster": [1, 1, 1, 2, 2, 2]}, "cluster="),
        (VALUES, {"cluster": [1] * 6}, "one cluster"),
        (VALUES, {"prior": (40, -1)}, "above 0"),
        ([0, 1, 1], {"prior": (0.5, 2)}, "no prior between those"),
    ],
)
def test_bad_input_names_its_cause(values, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.mean(values, **options)


def test_command(tmp_path, capsys):
    pd.DataFrame({"ms": VALUES}).to_csv(tmp_path / "runs.csv", index=False)
    for words, expected in [
        (map(str, VALUES), hs.mean(VALUES)),
        ([str(tmp_path / "runs.csv"), "--prior", "40", "1"], hs.mean(VALUES, prior=(40, 1))),
        (["--estimate", "2", "--se", "1"], hs.mean(estimate=2, se=1)),
    ]:
        assert main(["mean", *words, "--json"]) == 0
        assert json.loads(capsys.readouterr().out) == expected.rows()


@pytest.mark.parametrize("name", [name for name in RESULTS if name.startswith("mean")])
def test_round_trips(name, tmp_path):
    result = RESULTS[name]()
    loaded = assert_round_trips(result, tmp_path)
    assert repr(loaded.sensitivity()) == repr(result.sensitivity())
    assert "posterior_predictive" in result.check(log_likelihood=True).idata.children
    if name == "mean_skewed":
        for call in loaded.check, loaded.log_likelihood:
            with pytest.raises(hs.InputError, match="A loaded result cannot"):
                call()
