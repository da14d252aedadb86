import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.power import TTestIndPower, TTestPower
from statsmodels.stats.proportion import samplesize_proportions_2indep_onetail
from studies import plan as study
from support import assert_rate_at_least

import howsure as hs
from howsure.cli import main


def test_the_size_for_a_width_is_the_least_that_gives_it():
    n = hs.plan(width=0.05).n
    assert hs.accuracy(n // 2, n).confidence().width <= 0.05
    assert hs.accuracy(n // 2 - 1, n - 2).confidence().width > 0.05
    assert hs.plan(width=0.02, accuracy=0.9).n == pytest.approx(3.92**2 * 0.09 / 0.02**2, rel=0.005)
    assert hs.plan(width=1, sd=5).n == pytest.approx((3.92 * 5) ** 2, abs=4)
    pair = hs.plan(width=0.04, disagreement=0.1).n
    assert hs.frequentist.bonett_price(pair // 20, pair // 20, pair).width == pytest.approx(
        0.04, 0.01
    )


def test_sizes_match_statsmodels_and_connors_formula():
    assert hs.plan(difference=0.3, sd=1).n == np.ceil(
        TTestPower().solve_power(0.3, None, 0.05, 0.8)
    )
    seeds = hs.plan(difference=0.5, sd=1, unit="seed", power=0.9)
    assert seeds.n == np.ceil(TTestIndPower().solve_power(0.5, None, 0.05, 0.9))
    expected = samplesize_proportions_2indep_onetail(0.05, 0.7, 0.8)
    assert hs.plan(difference=0.05, accuracy=0.7, paired=False).n == pytest.approx(
        expected, rel=0.01
    )
    connor = (1.96 * np.sqrt(0.2) + 0.8416 * np.sqrt(0.2 - 0.01**2)) ** 2 / 0.01**2
    assert connor < hs.plan(difference=0.01, disagreement=0.2).n < 1.02 * connor


@settings(max_examples=25)
@given(
    st.sampled_from([{}, {"accuracy": 0.97}, {"disagreement": 0.3}, {"paired": False}, {"sd": 0.1}])
    | st.just({"sd": 0.05, "unit": "seed"}),
    st.floats(0.001, 0.25),
    st.floats(0.5, 0.95),
    st.sampled_from([2, 30]),
)
def test_simulation_confirms_the_power_and_the_questions_agree(noise, difference, power, models):
    found = hs.plan(difference=difference, power=power, models=models, **noise)
    assert found.power >= power
    assert found.simulated_power == pytest.approx(found.power, abs=0.015)
    assert hs.plan(n=found.n, difference=difference, models=models, **noise).power == found.power
    if noise != {"accuracy": 0.97}:
        assert (
            hs.plan(n=found.n, power=power, models=models, **noise).difference < 1.01 * difference
        )


@pytest.mark.parametrize("name", ["paired, 15% apart, 20% disagree", "graded, 0.3 sd apart"])
def test_compare_has_the_planned_power(name):
    for hits in study.findings(name, 150).to_numpy().T:
        assert_rate_at_least(hits, 0.8)
        assert_rate_at_least(~hits, 0.1)


def test_a_pilot_gives_the_plan_of_its_figures():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 2000)) < [[0.8], [0.75]]
    x, y = rng.normal(0, 0.2, (2, 300))
    third = {"a": a, "b": b, "c": a & b}
    for pilot, figures in [
        (hs.accuracy(a), {"accuracy": a.mean()}),
        (hs.compare(a, b), {"disagreement": (a != b).mean()}),
        (hs.compare(a, b, paired=False), {"accuracy": np.mean([a, b]), "paired": False}),
        (hs.compare(x, y), {"sd": (x - y).std(ddof=1)}),
        (hs.compare(x, y, paired=False), {"sd": np.std([x, y], ddof=1), "paired": False}),
        (hs.leaderboard(third), {"disagreement": (a != b).mean()}),
        (hs.leaderboard(third).compare("a", "c"), {"disagreement": (a & ~b).mean()}),
        (hs.leaderboard({"x": x, "y": y}, columns="model"), {"sd": (x - y).std(ddof=1)}),
    ]:
        found = hs.plan(pilot, difference=0.02)
        assert found.n == pytest.approx(hs.plan(difference=0.02, **figures).n, rel=0.01)
        assert found.plausible[0] < found.n < found.plausible[1]


def test_a_clustered_pilot_asks_for_more_items():
    a, b = np.repeat(np.random.default_rng(0).random((2, 200)) < 0.7, 5, axis=1)
    cluster = np.arange(1000) // 5
    for analyse, scores in ((hs.accuracy, [a]), (hs.compare, [a, b])):
        alone, grouped = analyse(*scores), analyse(*scores, cluster=cluster)
        assert hs.plan(grouped, width=0.02).n / hs.plan(alone, width=0.02).n == pytest.approx(
            5, 0.1
        )


def test_a_seed_study_as_the_pilot():
    scores = np.random.default_rng(0).normal(0.9, 0.01, (2, 30))
    pilot = hs.seeds(
        {"config": np.repeat(["a", "b"], 30), "score": scores.ravel()},
        score="score",
        config="config",
    )
    found = hs.plan(pilot, difference=0.005)
    expected = hs.plan(difference=0.005, sd=np.sqrt(scores.var(1, ddof=1).mean()), unit="seed")
    assert found.unit == "seed" and found.n == pytest.approx(expected.n, rel=0.1)
    assert hs.plan(pilot.compare("a", "b"), difference=0.005).n == found.n


@pytest.mark.parametrize("level", [0.5, 0.95, 0.9999])
def test_paired_power_is_the_chance_that_mcnemar_rejects(level):
    found = hs.plan(n=30, difference=0.3, disagreement=0.4, level=level)
    tables = [(a, b, 30 - a - b) for a in range(31) for b in range(min(a, 31 - a))]
    rejected = [one for one in tables if hs.frequentist.mcnemar(*one[:2]) <= 1 - level]
    assert found.power == pytest.approx(
        stats.multinomial.pmf(rejected, 30, [0.35, 0.05, 0.6]).sum()
    )


def test_the_plot_passes_through_the_plan():
    found = hs.plan(difference=0.03, disagreement=0.2)
    sizes, powers = found.plot().axes[0].lines[0].get_data()
    assert np.interp(found.n, sizes, powers) == pytest.approx(0.8, abs=0.005)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give width="),
        ({"width": 0.1, "n": 50}, "n= cannot be used"),
        ({"width": 2}, "between 0 and 1"),
        ({"difference": 2}, "as a fraction"),
        ({"difference": 0}, "difference=0"),
        ({"difference": 0.2, "disagreement": 0.1}, "more than the 0.1"),
        ({"difference": 1e-9}, "needs more than"),
        ({"difference": 0.1, "unit": "seed"}, "needs the sd="),
        ({"n": 5}, "cannot detect any"),
        ({"n": 100, "accuracy": 87}, "between 0 and 1"),
        ({"n": 100, "difference": 0.1, "power": 0.9}, "power= cannot"),
        ({"pilot": 0.87, "n": 100}, "must be a Result"),
        ({"pilot": hs.accuracy(8, 10), "n": 100, "sd": 1}, "with a pilot"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.plan(**options)


def test_the_command(tmp_path, capsys):
    pilot = hs.accuracy(87, 100)
    pilot.save(tmp_path / "pilot.nc")
    assert main(["plan", str(tmp_path / "pilot.nc"), "--width", "0.02", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["n"] == hs.plan(pilot, width=0.02).n
    assert main(["plan", "--difference", "0.01", "--sd", "0.01", "--unit", "seed"]) == 0
    assert capsys.readouterr().out.startswith("17 seeds")


def test_a_mean_as_the_pilot_needs_four_times_the_items_for_half_the_width():
    pilot = hs.mean(np.random.default_rng(0).normal(size=200))
    assert hs.plan(pilot, width=pilot.confidence().width / 2).n == pytest.approx(800, rel=0.03)
