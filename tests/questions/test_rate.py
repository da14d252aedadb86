import json
from functools import partial

import arviz as az
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.rates import confint_poisson
from studies.rate import counts
from support import (
    assert_calibrated,
    assert_round_trips,
    assert_same_posterior,
    ends,
    printed,
)

import howsure as hs
from howsure.cli import main
from howsure.frequentist.rates import variance_ratio

TABLE = pd.DataFrame({"failures": [2, 4, 1, 5], "hours": [800, 1200, 500, 1500]})


@given(st.integers(1, 10**9), st.floats(1e-9, 1e12), st.floats(0.5, 0.999))
def test_intervals_agree_with_statsmodels_and_the_gamma(events, exposure, level):
    result = hs.rate(events, exposure, level=level)
    expected = confint_poisson(events, exposure, method="exact-c", alpha=1 - level)
    np.testing.assert_allclose(ends(result.confidence()), expected, rtol=1e-7)
    mass = stats.gamma(events + 1, scale=1 / exposure).cdf(ends(result.credible()))
    assert mass[1] - mass[0] == pytest.approx(level, abs=1e-5)


def test_no_events_gives_the_rule_of_three():
    result = hs.rate(0, 1000)
    assert ends(result.credible()) == pytest.approx((0, -np.log(0.05) / 1000), rel=1e-5)
    assert hs.rate([0, 0, 0], [200, 300, 500]).credible() == result.credible()
    assert ends(result.confidence()) == pytest.approx((0, -np.log(0.025) / 1000))


@pytest.mark.parametrize(("prior", "shape", "size"), [("jeffreys", 3.5, 10), ((2, 30), 5, 40)])
def test_priors(prior, shape, size):
    interval = hs.rate(3, 10, prior=prior).credible(method="eti")
    assert ends(interval) == pytest.approx(stats.gamma(shape, scale=1 / size).interval(0.95))


def test_every_form_of_input_agrees(tmp_path, capsys):
    TABLE.to_csv(path := tmp_path / "jobs.csv", index=False)
    totals, one_rate = hs.rate(12, 4000).rows(), partial(hs.rate, overdispersed=False)
    for result in [
        one_rate(TABLE["failures"], TABLE["hours"][::-1]),
        one_rate([3, 2, 4, 3], 1000),
        one_rate(path, "hours", score="failures"),
        one_rate([7, 5, 9, None], [2000, 2000, None, 1], missing="drop"),
    ]:
        assert result.rows() == totals
    for words, expected in [
        (["12", "4000"], totals),
        (
            [str(path), "--score", "failures", "--exposure", "hours"],
            hs.rate(TABLE["failures"], TABLE["hours"]).rows(),
        ),
    ]:
        assert main(["rate", *words, "--json"]) == 0
        assert json.loads(capsys.readouterr().out) == expected


def test_the_dispersion_has_the_moments_of_simulated_counts():
    rng = np.random.default_rng(0)
    events, exposure, _ = counts(rng, 12, 0.8)
    expected = events.sum() * exposure / exposure.sum()
    simulated = rng.multinomial(events.sum(), exposure / exposure.sum(), 200_000)
    statistic = np.square(simulated - expected).sum(axis=1) / simulated.var(axis=0).sum()
    found = variance_ratio(events, exposure)[1]
    assert found == pytest.approx(statistic.var(), rel=0.02)


def test_overdispersed_counts_widen_the_intervals_and_fit_better_when_stated():
    events, exposure, _ = counts(np.random.default_rng(0), 60, 10, 0.5)
    plain, default, stated = (
        hs.rate(events, exposure, overdispersed=x) for x in (False, None, True)
    )
    assert default.credible().width == pytest.approx(stated.credible().width, rel=0.03)
    assert default.credible().width > 1.5 * plain.credible().width
    assert "widened" in default.notes[0]
    assert not default.check().ok
    assert stated.check(np.std).ok
    trees = {"one rate": plain.log_likelihood(), "varying": stated.log_likelihood()}
    assert az.compare(trees).index[0] == "varying"


@pytest.mark.slow
def test_nuts_agrees_with_the_closed_form():
    assert_same_posterior(hs.rate(3, 10, prior=(2, 5), engine="nuts"), hs.rate(3, 10, prior=(2, 5)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("events", "exposure", "options"),
    [
        ([1, 9, 0, 220, 3, 40], [1, 5, 2, 90, 4, 11], {"overdispersed": True}),
        ([31, 9, 12, 55, 20], [3, 1, 2, 4, 3], {"prior": (400, 100)}),
    ],
)
def test_nuts_agrees_with_the_grid(events, exposure, options):
    grid, nuts = (hs.rate(events, exposure, engine=e, **options) for e in ("auto", "nuts"))
    assert_same_posterior(grid, nuts)
    latent = grid.model.latent(grid.named_draws, np.random.default_rng(0))
    for name in latent.keys() & nuts.latent.keys():
        assert stats.ks_2samp(latent[name], nuts.latent[name]).statistic < 0.06


@pytest.mark.parametrize("overdispersed", [None, True])
@pytest.mark.parametrize("others", [[60], [57, 66], [50, 58, 63, 71, 60]])
def test_one_more_event_moves_the_intervals_a_little(others, overdispersed):
    results = [hs.rate([*others, last], 2, overdispersed=overdispersed) for last in range(70, 110)]
    for find in (hs.Result.credible, hs.Result.confidence):
        widths = np.array([find(result).width for result in results])
        assert np.abs(np.diff(np.log(widths))).max() < np.log(1.25)


def test_rows_that_agree_come_close_to_poisson():
    events, exposure, _ = counts(np.random.default_rng(1), 300, 8)
    widths = [hs.rate(events, exposure, overdispersed=x).credible().width for x in (False, None)]
    assert widths[0] < widths[1] < 1.1 * widths[0]


def test_stating_overdispersion_widens_few_rows():
    default, stated = (hs.rate([20, 26, 17], 1, overdispersed=x) for x in (None, True))
    assert stated.credible().width > 1.2 * default.credible().width
    assert stated.confidence().width > 1.05 * default.confidence().width


@pytest.mark.parametrize("elasticity", [-0.7, 0.3])
def test_the_rate_is_all_events_over_all_exposure_where_it_depends_on_exposure(elasticity):
    rng = np.random.default_rng(0)
    exposure = rng.lognormal(0, 1, 1000)
    events = rng.poisson(10 * exposure ** (1 + elasticity) * rng.gamma(4, 1 / 4, 1000))
    interval = hs.rate(events, exposure).credible()
    assert interval.estimate == pytest.approx(
        events.sum() / exposure.sum(), abs=interval.width / 20
    )


@pytest.mark.parametrize("scale", [1, 10**4, 10**11])
def test_units_and_row_order_do_not_matter(scale):
    events, hours = scale * np.array([3, 14, 0, 8]), np.array([2.0, 7, 1, 3])
    by_hour, by_second = hs.rate(events, hours), hs.rate(events[::-1], 3600 * hours[::-1])
    for find in (hs.Result.credible, hs.Result.confidence):
        expected = np.divide(ends(find(by_hour)), 3600)
        assert ends(find(by_second)) == pytest.approx(expected, rel=1e-4)
        assert events.sum() / hours.sum() in find(by_hour)


def test_comparing_rates_needs_a_direction():
    rates = hs.rate([3, 1, 2], 100), hs.rate([40, 31, 36], 100)
    with pytest.raises(hs.InputError, match="which way is better"):
        hs.compare(*rates)
    assert hs.compare(*rates, better="lower").verdict == "better"


def test_the_log_likelihood_follows_the_rows():
    events = np.array([4, 0, 19, 7, 2])
    result = hs.rate(events, 3, overdispersed=False)
    found = result.log_likelihood()["log_likelihood"]["events"].to_numpy()[0, 0]
    assert found == pytest.approx(stats.poisson.logpmf(events, 3 * result.draws()[0]))


def test_an_informative_prior_gives_the_estimate_and_a_clash_is_found():
    result = hs.rate([30, 36, 27, 33], 1, prior=(500, 100))
    assert result.rows()[-1]["estimate"] == result.credible().estimate
    assert "contradicts the prior" in printed(result.check())


def test_the_model_is_calibrated():
    rng = np.random.default_rng(0)
    truths = rng.gamma(2, 1 / 5, 300)
    results = (hs.rate(rng.poisson(10 * truth), 10, prior=(2, 5)) for truth in truths)
    assert_calibrated([r.probability(below=t) for r, t in zip(results, truths, strict=True)])


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((2.5, 10), {}, "events first"),
        ((-1, 10), {}, "at least 0"),
        ((3, 0), {}, "above 0"),
        ((3, "hours"), {}, "not a finite number"),
        (([1, 2.5], 10), {}, "2.5 at position 1"),
        (([1, 2], [10, 0]), {}, "exposure is 0 at position 1"),
        (([1, 2], [10, 5, 1]), {}, "events has 2 and exposure has 3"),
        (([1, 2], [10, None]), {}, "position 1"),
        ((TABLE, "hour"), {"score": "failures"}, "Did you mean 'hours'"),
        ((3, 10), {"overdispersed": True}, "several rows"),
        ((3, 10), {"prior": (0, 1)}, "above 0"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.rate(*arguments, **options)


def test_round_trips(tmp_path):
    result = hs.rate(12, 4000, prior=(50, 100))
    loaded = assert_round_trips(result, tmp_path)
    assert repr(loaded.check()) == repr(result.check())
    assert not loaded.check().ok
    assert not loaded.sensitivity().ok
    result = hs.rate(TABLE, "hours", score="failures")
    assert repr(assert_round_trips(result, tmp_path).check()) == repr(result.check())
