"""`hs.coverage`, against closed forms and published figures."""

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import assert_rate_at_least, printed

import howsure as hs
from howsure.frequentist import bonett_price, clopper_pearson, newcombe, wald


def row(found, name="interval"):
    return next(one for one in found.rows() if one["interval"] == name)


def normal(rng):
    return rng.normal(), 0.0


def z_interval(x):
    return x - 1.96, x + 1.96


@pytest.mark.parametrize(
    ("n", "p", "published"),
    [(17, 0.5, 0.951), (40, 0.5, 0.919), (30, 0.2, 0.946), (98, 0.2, 0.928)],
)
def test_wald_matches_brown_cai_and_dasgupta(n, p, published):
    found = hs.coverage(stats.binom(n, p), lambda k: wald(k, n), truth=p)
    assert found.exact
    assert row(found)["coverage"] == pytest.approx(published, abs=6e-4)


@given(st.integers(1, 40), st.floats(0.001, 0.999))
def test_the_exact_interval_never_covers_less_and_the_shares_add_up(n, p):
    found = row(hs.coverage(stats.binom(n, p), lambda k: clopper_pearson(k, n), truth=p))
    assert found["too_low"] <= 0.025 + 1e-9 and found["too_high"] <= 0.025 + 1e-9
    assert found["coverage"] + found["too_low"] + found["too_high"] == pytest.approx(1)


def test_an_endless_distribution_gives_each_side_and_the_width():
    found = row(hs.coverage(stats.poisson(6), lambda k: (k / 2, 2 * k), truth=6))
    assert found["too_low"] == pytest.approx(stats.poisson.cdf(2, 6))
    assert found["too_high"] == pytest.approx(stats.poisson.sf(12, 6))
    assert found["width"] == pytest.approx(9)


@pytest.mark.parametrize(
    ("distribution", "draw", "analyse", "truth"),
    [
        (
            stats.multinomial(12, [0.3, 0.1, 0.6]),
            lambda rng: rng.multinomial(12, [0.3, 0.1, 0.6]),
            lambda c: bonett_price(c[0], c[1], 12, level=0.6),
            0.2,
        ),
        (
            (stats.binom(8, 0.7), stats.binom(12, 0.4)),
            lambda rng: rng.binomial([8, 12], [0.7, 0.4]),
            lambda c: (c[0] / 8 - c[1] / 12 - 0.2, c[0] / 8 - c[1] / 12 + 0.25),
            0.3,
        ),
    ],
)
def test_enumeration_agrees_with_simulation(distribution, draw, analyse, truth):
    exact = row(hs.coverage(distribution, analyse, truth=truth))
    simulated = row(hs.coverage(draw, analyse, truth=truth, repeats=3000, level=0.999))
    assert simulated["lower"] < exact["coverage"] < simulated["upper"]
    assert simulated["width"] == pytest.approx(exact["width"], rel=0.02)


def test_too_many_outcomes_are_simulated():
    sizes = stats.binom(10**6, 0.5), stats.binom(10**6, 0.5)
    found = hs.coverage(
        sizes, lambda c: (c[0] - c[1] - 707, c[0] - c[1] + 707), truth=0, repeats=400
    )
    assert not found.exact and "simulated" in found.notes[0]
    assert row(found)["coverage"] == pytest.approx(0.683, abs=0.08)


def test_its_own_interval_is_wilsons():
    found = row(hs.coverage(normal, z_interval, repeats=500))
    wilson = stats.binomtest(round(found["coverage"] * 500), 500).proportion_ci(method="wilson")
    assert (found["lower"], found["upper"]) == pytest.approx(tuple(wilson))


def test_its_own_interval_allows_for_related_intervals():
    def related(rng):
        return rng.normal(0, 0.9**0.5) + rng.normal(0, 0.1**0.5, 8), 0.0

    def analyse(xs):
        return np.column_stack([xs - 1, xs + 1])

    rows = [row(hs.coverage(related, analyse, repeats=40, rng=seed)) for seed in range(60)]
    assert_rate_at_least([r["lower"] <= 0.6827 <= r["upper"] for r in rows], 0.95)


def test_twenty_intervals_seldom_all_hold():
    found = hs.coverage(
        lambda rng: rng.normal(size=20), lambda x: list(map(z_interval, x)), truth=0
    )
    assert row(found)["coverage"] == pytest.approx(0.95, abs=0.005)
    assert row(found)["all_at_once"] == pytest.approx(0.95**20, abs=0.05)
    assert "all at once" in printed(found)


def test_a_result_gives_its_three_intervals_and_labels_find_their_truths():
    def simulate(rng):
        return {"a": rng.normal(0, 1, 30), "b": rng.normal(5, 1, 30)}

    def analyse(systems):
        return hs.metric("mean", systems, resamples=1000)

    found = hs.coverage(simulate, analyse, truth={"b": 5, "a": 0}, repeats=15)
    assert found.table()["interval"].tolist() == ["HPD", "equal-tailed", "confidence"]
    assert found.ok and len(found.intervals()) == 3 * 2 * 15
    with pytest.raises(hs.InputError, match="dict from label"):
        hs.coverage(simulate, analyse, truth=[0, 5], repeats=1)


def test_named_intervals_have_their_own_truths():
    def analyse(x):
        return {"x": z_interval(x), "moved": z_interval(x + 10)}

    table = hs.coverage(lambda rng: rng.normal(), analyse, truth={"x": 0, "moved": 10}).table()
    assert table["coverage"].nunique() == 1


def test_without_an_analysis_the_truth_may_follow_a_choice():
    def pick_the_best(rng):
        truths = np.zeros(10)
        seen = rng.normal(truths)
        return z_interval(seen.max()), truths[seen.argmax()]

    found = hs.coverage(pick_the_best, repeats=4000)
    assert row(found)["too_high"] == pytest.approx(1 - 0.975**10, abs=0.02)
    assert not found.ok and "less than it claims" in printed(found)


def test_a_refusal_or_an_absent_interval_is_a_miss_and_a_bug_is_raised():
    def analyse(outcome):
        return [lambda: hs.accuracy(3, 2), lambda: (np.nan, 1), lambda: (0, 1)][outcome]()

    found = hs.coverage({0: 0.2, 1: 0.1, 2: 0.7}, analyse, truth=0.5)
    assert (row(found)["coverage"], row(found)["failed"]) == pytest.approx((0.7, 0.3))
    assert "more than n" in found.notes[0]
    with pytest.raises(IndexError):
        hs.coverage({3: 1.0}, analyse, truth=0.5)


def test_a_gap_between_segments_is_a_miss():
    region = hs.Interval(0, -2, 2, 0.9, "credible", "hpd", segments=((-2, -1), (1, 2)))
    found = row(hs.coverage({0: 1}, lambda _: region, truth=0))
    assert (found["coverage"], found["claimed"]) == (0, 0.9)


def test_workers_and_further_repeats_change_no_data_set():
    from distributed import Client

    alone = hs.coverage(normal, z_interval, repeats=30).intervals()
    longer = hs.coverage(normal, z_interval, repeats=700).intervals()
    pd.testing.assert_series_equal(longer["lower"][:30], alone["lower"])
    with joblib.parallel_config(backend="threading"):
        threads = hs.coverage(normal, z_interval, repeats=30, n_jobs=3)
    client = Client(processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None)
    with client, joblib.parallel_config(backend="dask"):
        cluster = hs.coverage(
            lambda rng: (rng.normal(), 0.0), lambda x: (x - 1.96, x + 1.96), repeats=30
        )
    for found in (threads, cluster):
        pd.testing.assert_frame_equal(found.intervals(), alone)


def test_processes_take_functions_that_are_defined_in_place():
    def analyse(c):
        return newcombe(c[0], 3, c[1], 3)

    both = stats.binom(3, 0.5), stats.binom(3, 0.2)
    assert hs.coverage(both, analyse, truth=0.3, n_jobs=2).rows() == (
        hs.coverage(both, analyse, truth=0.3).rows()
    )


def test_the_stack_shows_misses_as_often_as_they_occur():
    found = hs.coverage({0: 0.93, 5: 0.07}, lambda x: {"$a$ <b>": z_interval(x)}, truth=0)
    (ax,) = found.plot().axes
    assert [len(lines.get_segments()) for lines in ax.collections] == [93, 7]
    assert ax.get_title().startswith(r"\$a\$") and "&lt;b&gt;" in found._repr_html_()


def test_infinite_ends_are_measured_and_drawn():
    found = hs.coverage(normal, lambda x: (x - 1.645, np.inf), repeats=50)
    assert row(found)["width"] == np.inf and row(found)["too_low"] == 0
    assert np.isfinite(found.plot().axes[0].get_xlim()).all()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((lambda rng: rng.normal(size=5), hs.mean), {}, r"must return \(data, truth\)"),
        ((lambda rng: (np.ones(5), np.ones(5)), hs.mean), {}, "must be one number"),
        ((stats.norm(), z_interval), {"truth": 0}, "frozen discrete"),
        ((stats.binom, z_interval), {"truth": 0}, "frozen discrete"),
        ((stats.binom([3, 4], 0.5), z_interval), {"truth": 0}, "tuple of distributions"),
        ((stats.binom(5, 0.5), z_interval), {}, "needs analyse and truth="),
        (({0: 0.5}, z_interval), {"truth": 0}, "sum to 0.5"),
        ((normal, "mean"), {}, "must be a function"),
        ((normal, lambda x: x), {}, "returned float"),
        ((normal, lambda x: None), {}, "no interval"),
        ((normal, lambda x: (1, 0)), {}, "lower end first"),
        ((normal, lambda x: hs.accuracy(3, 2)), {}, "Every data set was refused"),
        ((normal, lambda x: [(0, 1)] * 3), {"truth": [0, 1]}, "analysis has 3 and truth has 2"),
        ((normal, lambda x: {"a": (0, 1), "b": (0, 1)}), {"truth": {"a": 0}}, "no value for 'b'"),
        ((normal, z_interval), {"repeats": 10**7}, "past the limit"),
        ((normal, z_interval), {"n_jobs": 0}, "no worker"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.coverage(*arguments, **{"repeats": 3} | options)
